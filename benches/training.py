"""`train` against a plain transformers `Trainer`, in turn on the same shards and cores."""

import sys
from pathlib import Path

from common import BENCHES, gner_pipe, measure, print_table, select

PEER = BENCHES.parent / "examples/train_with_transformers.py"
BASE = "google-t5/t5-small"
SENTENCES = 2000
SETTINGS = [f"--base={BASE}", "--epochs=1", "--learning-rate=7e-4", "--batch-size=16"]


def report(train: Path, work: Path) -> None:
    query = f"SELECT * FROM t ORDER BY seeded_hash(id) LIMIT {SENTENCES}"
    shards = work / "shards"
    gner_pipe(
        "tokenize", select(train, query, work / "some.parquet"), "-o", shards, "--tokenizer", BASE
    )
    peer = measure(sys.executable, PEER, shards, work / "theirs", *SETTINGS)
    runs = {
        f"`train --precision {it}`": gner_pipe(
            "train", shards, "-o", work / it, *SETTINGS, "--precision", it
        )
        for it in ["fp32", "bf16"]
    }
    rows = (
        [
            name,
            f"{run.seconds:.0f}",
            f"**{peer.seconds / run.seconds:.1f}**",
            f"{run.megabytes:,.0f}",
        ]
        for name, run in (runs | {"`Trainer`, fp32": peer}).items()
    )
    print_table(["Trainer", "Seconds", "Ratio", "Peak MB"], rows)
