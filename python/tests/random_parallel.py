"""Random parallel models with a real tokenizer, which `extract` can run."""

import json
import shutil
from pathlib import Path

import torch
from conftest import PROJECT
from tiny import write_checkpoint
from tiny_parallel import KINDS, spec_of

from gner_train.checkpoint import save_model
from gner_train.parallel.base import load_parallel_model

STORED = PROJECT / "tests/data/format-1/model"


def write_runnable_model(folder: Path, kind: str) -> Path:
    variant, has_prompt, structure, layers = KINDS[kind]
    base = folder / "base"
    write_checkpoint(base, variant, json.loads((STORED / "config.json").read_text())["vocab_size"])
    shutil.copy(STORED / "tokenizer.json", base)
    spec = spec_of(has_prompt, structure)
    spec["vocabulary"] = json.loads((STORED / "gner.json").read_text())["vocabulary"]
    spec["min_score"] = 0.3
    model = load_parallel_model(base, spec, decoder_layers=layers)
    # With the trainer's initial biases, nothing would be found.
    with torch.no_grad():
        for name, parameter in model.parallel.named_parameters():
            if name in {"start.bias", "label.bias", "label_bias"}:
                parameter.fill_(1)
            elif name == "next.bias":
                parameter.fill_(-2)
    save_model(model, folder / "model", base / "tokenizer.json", spec)
    return folder / "model"
