"""Labelled text, as the recipe's scripts hand it to each other and to `gner-pipe`."""

import subprocess
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from taxonomy import stored_name

HELD_OUT_PERCENT = 6
SPAN = pa.struct([("start_char", pa.int32()), ("end_char", pa.int32())])
ENTITY = pa.struct([("label", pa.string()), ("spans", pa.list_(SPAN))])
TEXTS = [(name, pa.string()) for name in ["id", "doc_id", "text"]]
SCHEMA = pa.schema([*TEXTS, ("sentences", pa.list_(SPAN)), ("entities", pa.list_(ENTITY))])


class Mention(NamedTuple):
    start: int
    end: int
    label: str

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end

    def moved(self, distance: int) -> "Mention":
        return Mention(self.start + distance, self.end + distance, self.label)


@dataclass(frozen=True)
class Example:
    text: str
    mentions: list[Mention]
    is_sentence: bool = True
    """Otherwise it is a passage, which `gner-pipe` splits as it does a user's documents."""

    def name(self, mention: Mention) -> str:
        return self.text[mention.start : mention.end]

    def with_mentions(self, mentions: Iterable[Mention]) -> "Example":
        return replace(self, mentions=sorted(set(mentions)))

    def renamed(self, labels: dict[str, str]) -> "Example":
        """Mentions of other labels are left out."""
        kept = [it._replace(label=labels[it.label]) for it in self.mentions if it.label in labels]
        return replace(self, mentions=kept)

    def part(self, start: int, end: int) -> "Example":
        inside = [it.moved(-start) for it in self.mentions if start <= it.start and it.end <= end]
        return replace(self, text=self.text[start:end], mentions=inside)

    def respelled(self, old: Mention, name: str) -> "Example":
        """With `name` in the place of a mention that overlaps no other."""
        growth = len(name) - (old.end - old.start)
        others = [it.moved(growth * (it.start > old.start)) for it in self.mentions if it != old]
        text = self.text[: old.start] + name + self.text[old.end :]
        return replace(self, text=text).with_mentions([*others, old._replace(end=old.end + growth)])

    def recased(self, text: str) -> "Example":
        """It stays as it is if the other case has another length, as "ß" has."""
        return replace(self, text=text) if len(text) == len(self.text) else self

    def in_lower_case(self) -> "Example":
        return self.recased(self.text.lower())

    def in_upper_case(self) -> "Example":
        return self.recased(self.text.upper())

    def is_free(self, start: int, end: int) -> bool:
        return not any(mention.overlaps(start, end) for mention in self.mentions)

    @property
    def is_held_out(self) -> bool:
        return zlib.crc32(self.text.lower().encode()) % 100 < HELD_OUT_PERCENT


def joined(parts: Iterable[Example], between: str = "") -> Example:
    text = ""
    mentions: list[Mention] = []
    for part in parts:
        text += between if text else ""
        mentions += [it.moved(len(text)) for it in part.mentions]
        text += part.text
    return Example(text, mentions, is_sentence=False)


def read_table(path: Path) -> list[Example]:
    """A row that does not give its sentences is a passage."""
    examples = []
    for row in pq.read_table(path).to_pylist():
        mentions = [
            Mention(it["spans"][0]["start_char"], it["spans"][-1]["end_char"], it["label"])
            for it in row["entities"]
        ]
        examples.append(Example(row["text"], mentions, is_sentence=bool(row.get("sentences"))))
    return examples


def read_corpus(path: Path, labels: dict[str, str] | None = None) -> list[Example]:
    """`labels` gives our name for each label that is kept. Without it, all stay as they are."""
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "corpus.parquet")
        subprocess.run(["gner-pipe", "--quiet", "convert", path, "-o", table], check=True)
        examples = [replace(it, is_sentence=True) for it in read_table(table)]
    return examples if labels is None else [it.renamed(labels) for it in examples]


def write_table(path: Path, documents: Iterable[list[Example]]) -> None:
    """The examples of a document may share a window."""
    rows: list[dict[str, object]] = []
    for number, document in enumerate(documents):
        for example in document:
            entities = [
                {"label": stored_name(label), "spans": [{"start_char": start, "end_char": end}]}
                for start, end, label in sorted(set(example.mentions))
            ]
            whole = [{"start_char": 0, "end_char": len(example.text)}]
            row = {"id": str(len(rows)), "doc_id": str(number), "text": example.text}
            sentences = whole if example.is_sentence else None
            rows.append(row | {"sentences": sentences, "entities": entities})
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), path)
