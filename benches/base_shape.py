"""Grows a trained model to T5-base's shape without changing what it computes.

Random weights would write outputs of no sensible length. Here the new features are zero, and the
new heads, units and layers add nothing, but every engine still has to multiply them all.
"""

import shutil
from pathlib import Path

import torch
from transformers import T5Config, T5ForConditionalGeneration

BASE = {"d_model": 768, "d_ff": 3072, "num_heads": 12, "num_layers": 12, "num_decoder_layers": 12}
WRITING_TO_THE_STREAM = (".o.weight", ".wo.weight", "shared.weight", "lm_head.weight")


def grow(model: Path, output: Path) -> Path:
    small = T5ForConditionalGeneration.from_pretrained(model)
    torch.manual_seed(0)
    large = T5ForConditionalGeneration(T5Config.from_pretrained(model, **BASE))
    trained = small.state_dict()
    # Zeros lower the root mean square by this, and the output's scale falls by it too.
    dilution = (small.config.d_model / BASE["d_model"]) ** 0.5
    for name, parameter in large.named_parameters():
        if name.endswith(WRITING_TO_THE_STREAM):
            parameter.data.zero_()
        if name in trained:
            is_diluted = "layer_norm" in name and name != "decoder.final_layer_norm.weight"
            parameter.data[: len(trained[name])] = 0
            corner = tuple(map(slice, trained[name].shape))
            parameter.data[corner] = trained[name] * (dilution if is_diluted else 1)
    large.save_pretrained(output)
    for path in [model / "tokenizer.json", model / "gner.json"]:
        shutil.copy(path, output)
    return output
