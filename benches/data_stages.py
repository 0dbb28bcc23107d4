"""`augment` and `tokenize` against plain_python.py, whose shards must equal ours."""

from pathlib import Path

import pyarrow.parquet as pq
from common import count, gner_pipe, print_table, repeated, script

SENTENCES = 100_000


def report(train: Path, work: Path) -> None:
    table = repeated(train, SENTENCES, work / "many.parquet")
    samples = work / "samples.parquet"
    shards = work / "shards"
    expected = work / "plain.parquet"
    ours = [
        gner_pipe("augment", table, "-o", samples),
        gner_pipe("tokenize", samples, "-o", shards),
    ]
    theirs = script("plain_python.py", table, work / "plain-samples.parquet", expected)
    found = pq.read_table(shards)
    wanted = pq.read_table(expected)
    if not found.cast(wanted.schema).equals(wanted):
        raise SystemExit("our shards differ from those of plain_python.py")
    seconds = sum(run.seconds for run in ours)
    megabytes = max(run.megabytes for run in ours)
    row = [
        f"{SENTENCES:,} sentences to {count(shards):,} examples, all equal",
        f"**{theirs.seconds / seconds:.1f}**",
        f"{ours[0].seconds:.1f} + {ours[1].seconds:.1f} / {theirs.seconds:.0f}",
        f"{megabytes:.0f} / {theirs.megabytes:.0f}",
    ]
    print("gner-pipe / plain Python\n")
    print_table(["`augment` + `tokenize`", "Ratio", "Seconds", "Peak MB"], [row])
