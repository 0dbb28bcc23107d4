"""The mentions that transformers' `generate` finds under the decoding constraint.

The constraint is written here a second time, by brute force and from docs/method.md, so that the
two share no code. It reads each row as one window, and does not handle CJK.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import T5ForConditionalGeneration

WORD = re.compile(r"[^\W_]+|\S")
BATCH = 32

Place = tuple[int, ...]
Mention = tuple[str, tuple[tuple[int, int], ...]]


class Sentence:
    """One sentence's constraint, and the mentions written so far."""

    def __init__(self, text: str, tokenizer: Any, spec: dict[str, Any]) -> None:
        self.spans = [match.span() for match in WORD.finditer(text)]
        self.words: list[list[int]] = [
            tokenizer.encode(text[start:end], add_special_tokens=False).ids
            or [tokenizer.token_to_id("<unk>")]
            for start, end in self.spans
        ]
        self.source = [p for word in self.words for p in word] + [tokenizer.token_to_id("</s>")]
        self.structure = spec["structure"]
        self.keeps_punctuation = spec.get("punctuation_mentions", True)
        self.is_punctuation = [not text[start].isalnum() for start, _ in self.spans]
        self.markers = {name: tokenizer.token_to_id(m) for name, m in spec["markers"].items()}
        self.labels = {tokenizer.token_to_id(m): name for name, m in spec["labels"].items()}
        self.written: list[tuple[Place, int]] = []
        self.repeatable: list[list[int]] = []
        self.open: list[int] = []

    def longer(self, place: Place) -> list[Place]:
        first = place[-1] + 1 if place else 0
        words = range(first, len(self.words))
        if place and self.structure != "discontinuous":
            words = words[:1]
        covered = {w for used, _ in self.written for w in used} if self.structure == "flat" else ()
        return [(*place, word) for word in words if word not in covered]

    def free_labels(self, place: Place) -> list[int]:
        return [label for label in self.labels if place and (place, label) not in self.written]

    def can_finish(self, place: Place) -> bool:
        return bool(self.free_labels(place)) or any(map(self.can_finish, self.longer(place)))

    def matches(self, place: Place = ()) -> Iterator[tuple[Place, list[int]]]:
        """Each word sequence that starts with the open mention's pieces, and what remains of it."""
        pieces = [piece for word in place for piece in self.words[word]]
        if pieces[: len(self.open)] != self.open[: len(pieces)] or not self.can_finish(place):
            return
        if len(pieces) >= len(self.open):
            yield place, pieces[len(self.open) :]
        if len(pieces) <= len(self.open):
            for longer in self.longer(place):
                yield from self.matches(longer)

    def preference(self, place: Place) -> tuple[bool, bool, int, int, Place]:
        return (
            any(place == used for used, _ in self.written),
            bool(self.written) and place[0] < self.written[-1][0][0],
            len(self.spans_of(place)),
            place[-1] - place[0],
            place,
        )

    def after(self, piece: int) -> list[int]:
        """Takes the piece just written, and returns those that may follow it."""
        markers = self.markers
        if piece in (0, markers["end"]):
            return [markers["start"]]
        if piece in (markers["start"], markers["mention_end"]):
            return [markers["end"], *([markers["mention_start"]] if self.can_finish(()) else [])]
        if piece in self.labels:
            places = [p for p, rest in self.matches() if not rest and piece in self.free_labels(p)]
            if places:
                self.written.append((min(places, key=self.preference), piece))
                self.repeatable.append([*self.open, piece])
            else:
                self.repeatable.remove([*self.open, piece])
            return [markers["mention_end"]]
        self.open = [] if piece == markers["mention_start"] else [*self.open, piece]
        new = [n for place, rest in self.matches() for n in rest[:1] or self.free_labels(place)]
        done = len(self.open)
        return new + [pieces[done] for pieces in self.repeatable if pieces[:done] == self.open]

    def spans_of(self, place: Place) -> tuple[tuple[int, int], ...]:
        starts = [self.spans[word][0] for word in place if word - 1 not in place]
        ends = [self.spans[word][1] for word in place if word + 1 not in place]
        return tuple(zip(starts, ends, strict=True))

    def mentions(self) -> set[Mention]:
        return {
            (self.labels[label], self.spans_of(place))
            for place, label in self.written
            if self.keeps_punctuation or not all(self.is_punctuation[word] for word in place)
        }


def generate(model: Any, batch: list[Sentence], max_pieces: int) -> None:
    longest = max(len(sentence.source) for sentence in batch)
    sources = torch.tensor([s.source + [0] * (longest - len(s.source)) for s in batch])
    written = model.generate(
        input_ids=sources,
        attention_mask=sources != 0,
        prefix_allowed_tokens_fn=lambda row, written: batch[row].after(int(written[-1])),
        eos_token_id=batch[0].markers["end"],
        max_new_tokens=max_pieces,
    )
    # At the step limit, the last piece may be a label that the constraint has not seen.
    for sentence, pieces in zip(batch, written, strict=True):
        sentence.after(int(pieces[-1]))


def reference_mentions(folder: Path, texts: list[str]) -> list[set[Mention]]:
    spec = json.loads((folder / "gner.json").read_text())
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    model = T5ForConditionalGeneration.from_pretrained(folder)
    sentences = [Sentence(text, tokenizer, spec) for text in texts]
    by_length = sorted(sentences, key=lambda sentence: len(sentence.source))
    for start in range(0, len(by_length), BATCH):
        generate(model, by_length[start : start + BATCH], spec["limits"]["max_target_pieces"])
    return [sentence.mentions() for sentence in sentences]


def mentions_of(row: dict[str, Any]) -> set[Mention]:
    return {
        (entity["label"], tuple((s["start_char"], s["end_char"]) for s in entity["spans"]))
        for entity in row["entities"]
    }
