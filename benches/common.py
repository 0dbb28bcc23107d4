"""What the benchmarks share: their arguments, and running the release build."""

import argparse
import json
import os
import subprocess
from pathlib import Path

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1")

RELEASE_BUILD = Path(__file__).resolve().parents[1] / "target/release/gner-pipe"


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model", type=Path, help="a folder that `gner-pipe train` wrote")
    parser.add_argument("table", type=Path, help="gold entity sets, a sentence in each row")
    return parser


def gner_pipe(*arguments: object) -> str:
    command = [str(RELEASE_BUILD), "--quiet", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def f1(predictions: Path, gold: Path) -> float:
    return 100 * float(
        json.loads(gner_pipe("evaluate", predictions, "--gold", gold, "--json"))["f1"]
    )
