"""Scores a model with the Rust extractor, so that the epoch chosen is the best one in use."""

import json
import subprocess
from pathlib import Path

from .request import Request, TrainingError


def gner_pipe(request: Request, *arguments: str) -> str:
    command = [*request.command, "--quiet", *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise TrainingError(f"scoring on the dev table failed: {done.stderr.strip()}")
    return done.stdout


def dev_f1(request: Request, dev: str, model: Path) -> float:
    predictions = str(Path(request.work) / "dev.parquet")
    threads = [f"--threads={request.threads}"] if request.threads else []
    gner_pipe(request, "extract", dev, f"--model={model}", f"--output={predictions}", *threads)
    return float(
        json.loads(gner_pipe(request, "evaluate", predictions, "--gold", dev, "--json"))["f1"]
    )
