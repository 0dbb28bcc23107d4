"""Pads a trained model to T5-base's dimensions without changing what it computes.

A T5-base with random weights would generate sequences of unrealistic length. Here the added
dimensions are zero, and the added heads, units and layers contribute nothing to the output, but an
inference engine still has to compute them all.
"""

import shutil
from pathlib import Path

import torch
from transformers import T5Config, T5ForConditionalGeneration

BASE = {"d_model": 768, "d_ff": 3072, "num_heads": 12, "num_layers": 12, "num_decoder_layers": 12}
RESIDUAL_STREAM_WRITERS = (".o.weight", ".wo.weight", "shared.weight", "lm_head.weight")


def grow(model: Path, output: Path) -> Path:
    small = T5ForConditionalGeneration.from_pretrained(model)
    torch.manual_seed(0)
    large = T5ForConditionalGeneration(T5Config.from_pretrained(model, **BASE))
    trained = small.state_dict()
    # Padding with zeros lowers the RMS by this factor, so the norms' weights are scaled to match.
    # The decoder's final norm is not, since T5's 1/sqrt(d_model) output scale already does that.
    dilution = (small.config.d_model / BASE["d_model"]) ** 0.5
    for name, parameter in large.named_parameters():
        if name.endswith(RESIDUAL_STREAM_WRITERS):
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
