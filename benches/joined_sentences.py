"""What models lose when sentences are joined into long rows, with no sentence ends given."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from common import f1, gner_pipe, print_table

Row = dict[str, Any]


def moved(span: Row, offset: int) -> Row:
    return {"start_char": span["start_char"] + offset, "end_char": span["end_char"] + offset}


def joined(rows: list[Row]) -> Row:
    """The row is declared to be one sentence, so that `extract` does not split it."""
    entities = []
    offset = 0
    for row in rows:
        for entity in row["entities"]:
            spans = [moved(span, offset) for span in entity["spans"]]
            entities.append({"label": entity["label"], "spans": spans})
        offset += len(row["text"]) + 1
    text = " ".join(row["text"] for row in rows)
    whole = {"start_char": 0, "end_char": len(text)}
    return {"id": rows[0]["id"], "text": text, "sentences": [whole], "entities": entities}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", type=Path, help="entity sets, with a row for each sentence")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--sentences", type=int, default=25, metavar="N", help="in a joined row")
    given = parser.parse_args()
    rows = pq.read_table(given.gold).to_pylist()
    starts = range(0, len(rows), given.sentences)
    long_rows = pa.Table.from_pylist([joined(rows[it : it + given.sentences]) for it in starts])
    with tempfile.TemporaryDirectory() as work:
        unsplit = Path(work, "unsplit.parquet")
        split = Path(work, "split.parquet")
        found = Path(work, "found.parquet")
        pq.write_table(long_rows, unsplit)
        pq.write_table(long_rows.drop_columns("sentences"), split)

        def score(model: Path, gold: Path) -> str:
            gner_pipe("extract", gold, "--model", model, "-o", found)
            return f"{f1(found, gold):.2f}"

        tables = [given.gold, split, unsplit]
        header = ["Model", "A row each", "Joined, split by `extract`", "Joined, never split"]
        print_table(header, ([it, *(score(it, gold) for gold in tables)] for it in given.models))


if __name__ == "__main__":
    main()
