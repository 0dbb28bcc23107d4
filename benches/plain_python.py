"""`augment` and `tokenize` at their defaults in plain Python, written from docs/method.md.

It is the baseline for their speed, and an independent check of the shards that they write. It
streams batches and caches each word's subword tokens, as a careful script would. Each row must be
one sentence with no `doc_id`, and it does not handle CJK, combining marks or oversized words.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from tokenizers import Tokenizer
from xxhash import xxh3_64_intdigest

Row = dict[str, Any]
Span = tuple[int, int]
Placed = tuple[list[int], int]

WORD = re.compile(r"[^\W_]+|\S")
PRONOUNS = re.compile(
    "i|me|my|mine|myself|we|us|ours?|ourselves|you|yours?|yourself|yourselves|he|him|his|himself"
    "|she|hers?|herself|its?|itself|they|them|theirs?|themselves|this|that|these|those|whom?"
    "|whose|which"
)
SEED = 0
BATCH_ROWS = 8192
WINDOW_ROOM = 191
NO_LOSS = -100
TOKENIZER = Tokenizer.from_file(str(Path(__file__).parents[1] / "models/starter/tokenizer.json"))
SPAN = pa.struct([("start_char", pa.int32()), ("end_char", pa.int32())])
KEYS = [("id", pa.string()), ("sentence_index", pa.int32()), ("sample_index", pa.int32())]
PIECES = [(name, pa.list_(pa.int32())) for name in ["input_ids", "decoder_input_ids", "labels"]]
MENTION = pa.struct([("label", pa.string()), ("words", pa.list_(pa.int32()))])
POSITIONS = [
    ("doc_id", pa.string()),
    ("word_starts", pa.list_(pa.int32())),
    ("mentions", pa.list_(MENTION)),
]
SHARDS = pa.schema(
    [*KEYS, ("window_index", pa.int32()), ("kind", pa.string()), *PIECES, *POSITIONS]
)


def piece(token: str) -> int:
    return int(TOKENIZER.token_to_id(token) or 0)


START, END, OPEN, CLOSE = (piece(f"<extra_id_{number}>") for number in range(4))
PADDING, END_OF_SOURCE, SPACE = map(piece, ["<pad>", "</s>", "▁"])


def batches(path: Path, columns: list[str]) -> Iterator[list[Row]]:
    for batch in pq.ParquetFile(path).iter_batches(BATCH_ROWS, columns=columns):
        yield batch.to_pylist()


def spans_of(entity: Row) -> list[Span]:
    return [(span["start_char"], span["end_char"]) for span in entity["spans"]]


def touches(word: Span, spans: list[Span]) -> bool:
    return any(start < word[1] and word[0] < end for start, end in spans)


def encloses(outer: Row, inner: Row) -> bool:
    return all(any(a <= s and e <= b for a, b in spans_of(outer)) for s, e in spans_of(inner))


def seeded_hash(*values: object) -> int:
    result = 0
    for value in values:
        result = xxh3_64_intdigest(str(value).encode(), result)
    return result >> 1


def below(bound: int, hashed: int, draw: int) -> int:
    return xxh3_64_intdigest(hashed.to_bytes(8, "little"), draw) % bound


def samples_of(row: Row, frequencies: Counter[str]) -> Iterator[tuple[str, list[Row], Row | None]]:
    entities = row["entities"]
    yield "original", entities, None
    words = [match.span() for match in WORD.finditer(row["text"])]
    for index, entity in enumerate(entities):
        text = entity["text"]
        spans = spans_of(entity)
        is_pronoun = PRONOUNS.fullmatch(text.lower()) and text not in ("US", "WHO", "IT")
        depth = sum(encloses(other, entity) for other in entities if other is not entity)
        outside = [word for word in words if not touches(word, spans)]
        if (
            frequencies[text] >= 1
            and depth <= 2
            and len(text) <= 100
            and not is_pronoun
            and outside
        ):
            word = outside[below(len(outside), seeded_hash(SEED, "intra", row["id"], index), 0)]
            yield "intra", [entity], {"start_char": word[0], "end_char": word[1]}
    if len(entities) >= 3:
        hashed = seeded_hash(SEED, "inter", row["id"], 0)
        draws = count()
        order = list(range(len(entities)))
        while order == sorted(order):
            for last in range(len(order) - 2, 0, -1):
                other = below(last + 1, hashed, next(draws))
                order[last], order[other] = order[other], order[last]
        yield "inter", [entities[index] for index in order], None


def augment(source: Path, output: Path) -> None:
    every_row = (row for rows in batches(source, ["entities"]) for row in rows)
    frequencies = Counter(entity["text"] for row in every_row for entity in row["entities"])
    fields = [("kind", pa.string()), ("text", pa.string()), ("context_word", SPAN)]
    schema = pa.schema([*KEYS, *fields, pq.read_schema(source).field("entities")])
    with pq.ParquetWriter(output, schema, compression="zstd") as writer:
        for rows in batches(source, ["id", "text", "entities"]):
            samples = [
                {**row, "sentence_index": 0, "sample_index": index, "kind": kind}
                | {"entities": entities, "context_word": context}
                for row in rows
                for index, (kind, entities, context) in enumerate(samples_of(row, frequencies))
            ]
            writer.write_table(pa.Table.from_pylist(samples, schema))


@cache
def pieces_of(word: str) -> list[int]:
    return list(TOKENIZER.encode(word, add_special_tokens=False).ids) or [piece("<unk>")]


def fitting(words: list[list[int]], room: int) -> int:
    for index, word in enumerate(words):
        room -= len(word)
        if room < 0:
            return index
    return len(words)


def windows_of(words: list[list[int]]) -> Iterator[tuple[range, range]]:
    """For each window, the range of words that it contains, and the range that it owns."""
    first = 0
    while first < len(words):
        start = first - fitting(words[:first][::-1], WINDOW_ROOM // 12)
        end = start + fitting(words[start:], WINDOW_ROOM)
        margin = 0 if end == len(words) else fitting(words[:end][::-1], WINDOW_ROOM // 4)
        yield range(start, end), range(first, end - margin)
        first = end - margin


def positions_of(
    words: list[list[int]], window: range, held: list[Placed], markers: dict[str, int]
) -> Row:
    labels = {marker: label for label, marker in markers.items()}
    lengths = (len(words[index]) for index in window[:-1])
    mentions = [
        {"label": labels[marker], "words": [word - window.start for word in chosen]}
        for chosen, marker in held
    ]
    return {"word_starts": list(accumulate(lengths, initial=0)), "mentions": mentions}


def examples_of(sample: Row, markers: dict[str, int]) -> Iterator[Row]:
    spans = [match.span() for match in WORD.finditer(sample["text"])]
    words = [pieces_of(sample["text"][start:end]) for start, end in spans]

    def touched(parts: list[Span]) -> list[int]:
        return [index for index, word in enumerate(spans) if touches(word, parts)]

    def spelled(chosen: list[int] | range) -> list[int]:
        return [each for index in chosen for each in words[index]]

    mentions: list[Placed] = [
        (touched(spans_of(entity)), markers[entity["label"]]) for entity in sample["entities"]
    ]
    for window_index, (window, owned) in enumerate(windows_of(words)):
        held = [m for m in mentions if m[0][0] in window and m[0][-1] in window]
        if sample["kind"] != "original" and not (mentions[-1] in held and held[-1][0][0] in owned):
            continue
        if context := sample["context_word"]:
            prefix = spelled(touched([(context["start_char"], context["end_char"])]))
            target = prefix + spelled(held[0][0])
            learned = range(len(prefix), len(target))
        else:
            written = [[OPEN, *spelled(chosen), label, CLOSE] for chosen, label in held]
            target = [START, *(each for mention in written for each in mention), END]
            learned = range(len(target))
            if sample["kind"] == "inter":
                first = len(target) - len(written[-1])
                learned = range(first, first + 1 + (target[first] == SPACE))
        yield {
            **sample,
            **(positions_of(words, window, held, markers) if sample["kind"] == "original" else {}),
            "window_index": window_index,
            "input_ids": [*spelled(window), END_OF_SOURCE],
            "decoder_input_ids": [PADDING, *target[:-1]],
            "labels": [each if index in learned else NO_LOSS for index, each in enumerate(target)],
        }


def tokenize(source: Path, output: Path) -> None:
    every_row = (row for rows in batches(source, ["entities.list.element.label"]) for row in rows)
    labels = sorted({entity["label"] for row in every_row for entity in row["entities"]})
    markers = {label: piece(f"<extra_id_{number}>") for number, label in enumerate(labels, 11)}
    with pq.ParquetWriter(output, SHARDS, compression="zstd") as writer:
        for rows in batches(source, pq.read_schema(source).names):
            examples = [example for sample in rows for example in examples_of(sample, markers)]
            writer.write_table(pa.Table.from_pylist(examples, SHARDS))


if __name__ == "__main__":
    entity_sets, samples_file, shards_file = map(Path, sys.argv[1:])
    augment(entity_sets, samples_file)
    tokenize(samples_file, shards_file)
