"""Chooses the passages of raw text that teachers have time to label."""

import math
import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from raw_text import PASSAGE_WORDS, passages, read_documents

NAME_OR_NUMBER = re.compile(r"(?<=[a-z,;] )[A-Z]\w+|\d+")
SECTION_NUMBER = re.compile(r"(?im)^(?:section |article )?[\dIVX]+\.?\d*\b")
MONEY = re.compile(r"[$£€¥] ?\d|\d (?:million|billion|dollars|euros|pounds|cents|yen)\b")


@dataclass(frozen=True)
class Source:
    files: str
    words: int
    is_edited_prose: bool
    """The BERT tagger learned from news alone, and its opinion of other text is worth little."""


def interest(passage: str) -> float:
    """Teachers are slow, so passages with varied names, numbers and amounts are likelier picks."""
    names = min(len(set(NAME_OR_NUMBER.findall(passage))), 10)
    return (1.0 + names) ** 2 * (6 if MONEY.search(passage) else 1)


def is_usable(passage: str) -> bool:
    """Tables of contents and rows of dots are long, and the teachers get them wrong."""
    is_short = len(re.findall(r"\w+|\S", passage)) <= 1.6 * PASSAGE_WORDS
    return is_short and len(SECTION_NUMBER.findall(passage)) < 4


def chosen_passages(raw: Path, source: Source) -> list[dict[str, Any]]:
    rng = random.Random(source.files)
    ranked = {}
    for path in sorted(raw.glob(source.files)):
        for document in read_documents(path):
            for passage in passages(document.text):
                row = {"doc": document.id, "held_out": document.is_held_out, "text": passage}
                if is_usable(passage):
                    ranked[passage] = (-math.log(1 - rng.random()) / interest(passage), row)
    rows = []
    words = 0
    for _, row in sorted(ranked.values(), key=lambda pair: pair[0]):
        if words < source.words:
            rows.append(row)
            words += len(str(row["text"]).split())
    return rows
