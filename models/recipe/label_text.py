"""Labels passages of raw text with two public models, and writes what each found.

Usage: python label_text.py RAW_FOLDER OUT_FOLDER [--third-run]
"""

import argparse
import json
import math
import random
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from raw_text import PASSAGE_WORDS, passages, read_documents
from teachers import BertTagger, SpacyTagger


@dataclass(frozen=True)
class Source:
    files: str
    words: int
    is_edited_prose: bool
    """The BERT tagger learned from news alone, and its opinion of other text is worth little."""


SOURCES = {
    "contracts": Source("sec-contracts/*.gz", 110_000, False),
    "news": Source("wikinews_*.csv", 125_000, True),
    "reports": Source("financial-reports/*.gz", 50_000, False),
    "wikipedia": Source("wikipedia/2018.jsonl.gz", 120_000, True),
    "blogs": Source("globalvoices/*.gz", 55_000, True),
    "forums": Source("stackexchange/*.gz", 30_000, False),
    "government": Source("oanc/government.jsonl.gz", 35_000, False),
    "inquiry": Source("oanc/911report.jsonl.gz", 15_000, True),
    "travel": Source("oanc/travel-nonfiction.jsonl.gz", 20_000, True),
    "briefings": Source("whitehouse/*.gz", 20_000, False),
    "technology": Source("18f-blog/*.gz", 20_000, False),
}
THIRD_RUN_SOURCES = {name: replace(it, words=it.words // 2) for name, it in SOURCES.items()} | {
    "congress": Source("congress-press/*.gz", 35_000, True),
    "courts": Source("us-courts/*.gz", 15_000, False),
}
NAME_OR_NUMBER = re.compile(r"(?<=[a-z,;] )[A-Z]\w+|\d+")
SECTION_NUMBER = re.compile(r"(?im)^(?:section |article )?[\dIVX]+\.?\d*\b")
MONEY = re.compile(r"[$£€¥] ?\d|\d (?:million|billion|dollars|euros|pounds|cents|yen)\b")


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raw", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--third-run", action="store_true", help="fewer words, of more sources")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    spacy_tagger = SpacyTagger()
    bert_tagger = BertTagger()
    for name, source in (THIRD_RUN_SOURCES if given.third_run else SOURCES).items():
        output = given.out / f"{name}.json"
        if output.exists():
            continue
        rows = chosen_passages(given.raw, source)
        texts = [row["text"] for row in rows]
        for row, found in zip(rows, spacy_tagger(texts), strict=True):
            row["spacy"] = found
        if source.is_edited_prose:
            for row, found in zip(rows, bert_tagger(texts), strict=True):
                row["bert"] = found
        output.write_text(json.dumps(rows), encoding="utf-8")
        print(f"{name}: {len(rows)} passages", flush=True)


if __name__ == "__main__":
    main()
