"""Scores a model with the Rust extractor, so that the epoch chosen is the best one in use."""

import json
import subprocess
from pathlib import Path

from .job import Job, TrainingError


def gner_pipe(job: Job, *arguments: str) -> str:
    command = [*job.command, "--quiet", *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise TrainingError(f"scoring on the dev table failed: {done.stderr.strip()}")
    return done.stdout


def dev_f1(job: Job, dev: str, model: Path) -> float:
    predictions = str(Path(job.work) / "dev.parquet")
    threads = [f"--threads={job.threads}"] if job.threads else []
    gner_pipe(job, "extract", dev, f"--model={model}", f"--output={predictions}", *threads)
    return float(json.loads(gner_pipe(job, "evaluate", predictions, "--gold", dev, "--json"))["f1"])
