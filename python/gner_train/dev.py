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


def dev_f1(request: Request, model: Path) -> float:
    """Of all the dev tables together, each of which is asked for its own labels."""
    found = str(Path(request.work) / "dev.parquet")
    flags = [f"--model={model}", f"--output={found}", f"--device={request.dev_device}"]
    flags += [f"--threads={request.threads}"] if request.threads else []
    scores = []
    for table in request.dev:
        (model / "gner.json").write_text(json.dumps(table["spec"]), encoding="utf-8")
        gner_pipe(request, "extract", table["path"], *flags)
        scores.append(
            json.loads(gner_pipe(request, "evaluate", found, "--gold", table["path"], "--json"))
        )
    precision, recall = (
        sum(it[part] for it in scores) / max(sum(it[whole] for it in scores), 1)
        for part, whole in [("correct", "predicted"), ("found", "gold")]
    )
    return 2 * precision * recall / (precision + recall) if recall else 0.0
