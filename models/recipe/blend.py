"""Averages the weights of the second, third and fourth runs, and stores them as int8.

The mean keeps most of what the later runs taught, and regains much of what they forgot.

Usage: python blend.py OUT_FOLDER SECOND_MODEL MODEL
"""

import shutil
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import save_file

from finders import gner_pipe
from gner_train.checkpoint import read_weights

WEIGHTS = "model.safetensors"


def main(out: Path, second: Path, model: Path) -> None:
    """`model` is a copy of the second run's but for its weights."""
    runs = [read_weights(it) for it in [second, out / "third-model", out / "fourth-model"]]
    weights = {name: torch.stack([run[name] for run in runs]).mean(0) for name in runs[0]}
    shutil.copytree(second, model, dirs_exist_ok=True)
    save_file(weights, model / WEIGHTS, metadata={"format": "pt"})
    # Only `train` rounds weights as the kernels need them. At this rate it changes nothing else.
    flags = ["--base", model, "--epochs=1", "--learning-rate=1e-30", "--storage=int8"]
    with tempfile.TemporaryDirectory() as scratch:
        rounded = Path(scratch, "model")
        gner_pipe("train", out / "fourth-shards/tasteset", "-o", rounded, *flags)
        shutil.copy(rounded / WEIGHTS, model)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
