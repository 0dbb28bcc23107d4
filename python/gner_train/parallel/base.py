"""Makes a parallel model from a pretrained checkpoint or one of our models."""

import copy
import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..bert import bert_from
from ..checkpoint import keep_decoder_layers, read_weights, t5_from
from .model import ParallelModel
from .on_bert import OnBert
from .on_t5 import OnT5

PREFIX = "parallel."
DEFAULT_DECODER_LAYERS = 1
FIRST_BERT_FORMAT = 3


def load_parallel_model(
    base: Path, spec: dict[str, Any], dropout: float = 0.0, decoder_layers: int | None = None
) -> ParallelModel:
    """`spec` is the new model's `gner.json`. Heads that the base lacks begin at random."""
    weights = read_weights(base)
    heads = {n.removeprefix(PREFIX): w for n, w in weights.items() if n.startswith(PREFIX)}
    labels = None if spec["parallel"]["prompt"] else sorted(spec["labels"])
    label_count = len(labels) if labels else None
    discontinuous = spec["structure"] == "discontinuous"
    model: ParallelModel
    if spec["format_version"] >= FIRST_BERT_FORMAT:
        inherited = sum(name.endswith(".wi.weight") for name in heads)
        layers = decoder_layers or inherited or DEFAULT_DECODER_LAYERS
        has_case = spec["words"].get("letter_case", False)
        encoder = bert_from(base, weights, dropout)
        model = OnBert(encoder, label_count, discontinuous, layers, has_case)
    else:
        t5 = t5_from(base, weights, dropout, needs_self_attention=False)
        if heads and decoder_layers is not None and decoder_layers > len(t5.decoder.block):
            repeat_last_layer(t5, decoder_layers)
        elif decoder_layers is not None or not heads:
            keep_decoder_layers(t5, decoder_layers or DEFAULT_DECODER_LAYERS)
        model = OnT5(t5, label_count, discontinuous)
    if labels and "label.weight" in heads:
        known = sorted(json.loads((base / "gner.json").read_text(encoding="utf-8"))["labels"])
        for name, fresh in model.parallel.label.state_dict(prefix="label.").items():
            heads[name] = rows_by_label(labels, fresh, dict(zip(known, heads[name], strict=True)))
    model.parallel.load_state_dict(heads, strict=False)
    return model


def repeat_last_layer(t5: Any, count: int) -> None:
    """A parallel base has lost T5's other layers, so a deeper decoder begins with copies."""
    blocks = t5.decoder.block
    blocks.extend([copy.deepcopy(blocks[-1]) for _ in range(count - len(blocks))])
    t5.config.num_decoder_layers = count


def rows_by_label(labels: list[str], fresh: Tensor, learned: dict[str, Tensor]) -> Tensor:
    return torch.stack([learned.get(label, row) for label, row in zip(labels, fresh, strict=True)])
