"""Each stage on ten times the rows, and `sql` sorting more than its memory limit holds."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq
from common import Run, gner_pipe, print_table, repeated

ROWS = 100_000
EXTRACTED_ROWS = 3_000
SQL_LIMIT = "128MB"


def write_w2ner(train: Path, rows: int, output: Path) -> Path:
    records = []
    for row in pq.read_table(train).to_pylist():
        starts = [word["start_char"] for word in row["words"]]
        ner = [
            {
                "type": entity["label"],
                "index": [i for i, at in enumerate(starts) if start <= at < end],
            }
            for entity in row["entities"]
            for start, end in map(dict.values, entity["spans"])
        ]
        records.append(json.dumps({"sentence": row["text"].split(), "ner": ner}))
    output.write_text(f"[{','.join(records[index % len(records)] for index in range(rows))}]")
    return output


def run_stages(train: Path, scale: int, work: Path) -> dict[str, Run]:
    work.mkdir()
    corpus = write_w2ner(train, scale * ROWS, work / "corpus.json")
    documents = repeated(train, scale * EXTRACTED_ROWS, work / "documents.parquet")
    gold = work / "gold.parquet"
    samples = work / "samples.parquet"

    return {
        "convert": gner_pipe("convert", corpus, "-o", gold),
        "augment": gner_pipe("augment", gold, "-o", samples),
        "tokenize": gner_pipe("tokenize", samples, "-o", work / "shards"),
        "extract": gner_pipe("extract", documents, "--device=cpu", "-o", work / "predictions"),
        "evaluate": gner_pipe("evaluate", gold, "--gold", gold),
    }


def report(train: Path, work: Path) -> None:
    small = run_stages(train, 1, work / "small")
    large = run_stages(train, 10, work / "large")

    def rows() -> Iterator[list[object]]:
        for stage, (few, many) in ((name, (small[name], large[name])) for name in small):
            size = EXTRACTED_ROWS if stage == "extract" else ROWS
            yield [
                f"`{stage}`",
                f"{size:,} → {10 * size:,}",
                f"{few.seconds:.1f} → {many.seconds:.1f} ({many.seconds / few.seconds:.1f} times)",
                f"{few.megabytes:.0f} → {many.megabytes:.0f} "
                f"({many.megabytes / few.megabytes:.2f} times)",
            ]

    print_table(["Stage", "Sentences", "Seconds", "Peak MB"], rows())

    def sort(*flags: str) -> list[object]:
        table = work / "large/samples.parquet"
        query = "SELECT * FROM t ORDER BY text, id"
        run = gner_pipe("sql", query, "-t", f"t={table}", "-o", work / "sorted.parquet", *flags)
        return [flags[-1] if flags else "none", f"{run.seconds:.1f}", f"{run.megabytes:.0f}"]

    header = ["`sql` sorting those samples, with `--memory-limit`", "Seconds", "Peak MB"]
    print_table(header, [sort(), sort("--memory-limit", SQL_LIMIT)])
