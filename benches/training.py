"""`train` against a plain transformers `Trainer`, in turn on the same shards and cores."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from common import BENCHES, CORES, count, f1, gner_pipe, measure, print_table, processor

PEER = BENCHES.parent / "examples/train_with_transformers.py"
BATCH_SENTENCES = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a folder that a corpus's pipeline wrote")
    parser.add_argument("--base", default="google-t5/t5-small")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--threads", type=int, default=CORES)
    given = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(given.threads)
    shards = given.run / "shards"
    dev = given.run / "dev.parquet"
    # Our batch size counts sentences and Trainer's counts samples; this equalises the step counts.
    batch = round(BATCH_SENTENCES * count(shards) / count(given.run / "train.parquet"))
    shared = ["--base", given.base, f"--epochs={given.epochs}", "--learning-rate=7e-4"]
    own = [f"--batch-size={BATCH_SENTENCES}", f"--threads={given.threads}"]
    with tempfile.TemporaryDirectory() as work:
        ours, theirs, found = (Path(work, name) for name in ["ours", "theirs", "found.parquet"])
        runs = {
            ours: gner_pipe("train", shards, "-o", ours, *shared, *own),
            theirs: measure(sys.executable, PEER, shards, theirs, *shared, f"--batch-size={batch}"),
        }
        scores = []
        for model in runs:
            gner_pipe("extract", dev, "--model", model, "-o", found)
            scores.append(f1(found, dev))
    row = [
        f"{count(shards):,} samples, {given.epochs} epoch(s), {given.threads} thread(s)",
        f"**{runs[theirs].seconds / runs[ours].seconds:.1f}**",
        " / ".join(f"{run.seconds:.0f}" for run in runs.values()),
        " / ".join(f"{run.megabytes:.0f}" for run in runs.values()),
        " / ".join(f"{score:.2f}" for score in scores),
    ]
    print(f"{processor()}\n\ngner-pipe / Trainer\n")
    print_table(["Task", "Ratio", "Seconds", "Peak MB", "Dev F1"], [row])


if __name__ == "__main__":
    main()
