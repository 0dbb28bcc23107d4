"""The Python API and the Ray job against the command, on the same documents and cores."""

import os
import sys
from pathlib import Path

import pyarrow.parquet as pq
from common import CORES, count, gner_pipe, measure, median, print_table, select

REPEATS = 3
API = """
import sys, gner_pipe, pyarrow.parquet as pq
pq.write_table(gner_pipe.Extractor().extract(pq.read_table(sys.argv[1])), sys.argv[2])
"""


def report(documents: Path, work: Path) -> None:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    query = "SELECT concat('', row_number() OVER ()) AS id, text FROM t"
    table = select(documents, query, work / "documents.parquet")
    command = work / "command.parquet"
    api = work / "api.parquet"
    ray = work / "ray"
    job = ["-m", "gner_pipe.ray", table, "-o", ray, "--overwrite", "--rows-per-part=5"]
    turns = [
        [
            gner_pipe("extract", table, "-o", command, "--device=cpu"),
            measure(sys.executable, "-c", API, table, api),
            measure(sys.executable, *job),
        ]
        for _ in range(REPEATS)
    ]
    if not all(pq.read_table(other).equals(pq.read_table(command)) for other in [api, ray]):
        raise SystemExit("the rows differ from the command's")
    seconds = [median(runs).seconds for runs in zip(*turns, strict=True)]
    sentences = count(command, "t_sentences")
    print(f"{count(table):,} documents, {sentences:,} sentences\n")
    rows = (
        [name, f"{seconds[0] / time:.2f}", f"{time:.1f}", f"{sentences / time / CORES:.0f}"]
        for name, time in zip(["the command", "`Extractor`", "the Ray job"], seconds, strict=True)
    )
    print_table(["Whole process", "Ratio", "Seconds", "Sentences/s per core"], rows)
