"""Labels Wikinews paragraphs with a public BERT tagger, as model-labelled training data.

Usage: python label_news.py OUT.parquet ARTICLES.csv...
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from transformers import pipeline

TEACHER = "dslim/bert-base-NER"
# Keeps a paragraph inside the teacher's 512 pieces; the few longer ones are left out.
MAX_PARAGRAPH_CHARS = 1500


def paragraphs(path: Path) -> Iterator[tuple[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        for article, row in enumerate(csv.DictReader(file)):
            lines = [row["title"], *row["text"].splitlines()]
            for number, line in enumerate(line.strip() for line in lines):
                if 0 < len(line) <= MAX_PARAGRAPH_CHARS:
                    yield f"{path.stem}:{article}:{number}", line


def entity(text: str, found: dict[str, Any]) -> dict[str, Any]:
    start = found["start"]
    end = found["end"]
    return {
        "label": found["entity_group"],
        "text": text[start:end],
        "spans": [{"start_char": start, "end_char": end}],
        "score": float(found["score"]),
    }


def main(output: str, *inputs: str) -> None:
    tagger = pipeline("token-classification", model=TEACHER, aggregation_strategy="first")
    rows = [
        {"id": key, "text": text, "entities": [entity(text, found) for found in tagger(text)]}
        for path in inputs
        for key, text in paragraphs(Path(path))
    ]
    pq.write_table(pa.Table.from_pylist(rows), output)


if __name__ == "__main__":
    main(*sys.argv[1:])
