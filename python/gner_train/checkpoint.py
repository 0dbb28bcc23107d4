"""Reads and writes model folders."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import T5Config, T5ForConditionalGeneration

from .request import TrainingError

EMBEDDING_COPIES = ["encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]
DECODER_SELF_ATTENTION = re.compile(r"decoder\.block\.\d+\.layer\.0\.")


def keep_decoder_layers(model: Any, count: int) -> None:
    """Keeps evenly spaced layers. The first always stays: it holds the position bias."""
    blocks = model.decoder.block
    if count > len(blocks):
        raise TrainingError(f"--decoder-layers {count}: the base has {len(blocks)}; ask for fewer")
    spacing = (len(blocks) - 1) / max(count - 1, 1)
    model.decoder.block = torch.nn.ModuleList(blocks[int(i * spacing + 0.5)] for i in range(count))
    model.config.num_decoder_layers = count


def read_weights(folder: Path) -> dict[str, Tensor]:
    files = {"model.safetensors"}
    if not (folder / "model.safetensors").exists():
        index = json.loads((folder / "model.safetensors.index.json").read_text(encoding="utf-8"))
        files = set(index["weight_map"].values())
    stored = {name: it for file in files for name, it in load_file(folder / file).items()}
    for name in [name for name, weight in stored.items() if weight.dtype == torch.int8]:
        stored[name] = stored[name] * stored.pop(name + "_scale").unsqueeze(1)
    return {name: weight.float() for name, weight in stored.items()}


def load_model(folder: Path, dropout: float = 0.0) -> Any:
    return t5_from(folder, read_weights(folder), dropout, needs_self_attention=True)


def t5_from(
    folder: Path, weights: dict[str, Tensor], dropout: float, needs_self_attention: bool
) -> Any:
    """A parallel model's decoder has no self-attention; if none is needed, it is left empty."""
    settings = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    # transformers ties every head and can lose the scaling flag, so both are settled here.
    scaled = settings.get("scale_decoder_outputs", settings.get("tie_word_embeddings", True))
    # mT5 is T5 v1.1 under another name, and is never scaled, whatever its flags say.
    if settings.get("model_type") == "mt5":
        scaled = False
        settings.setdefault("feed_forward_proj", "gated-gelu")
    config = T5Config.from_dict({**settings, "model_type": "t5", "dropout_rate": dropout})
    config.scale_decoder_outputs = scaled
    weights = (
        dict.fromkeys([*EMBEDDING_COPIES, "lm_head.weight"], weights["shared.weight"]) | weights
    )
    with torch.device("meta"):
        model = T5ForConditionalGeneration(config)
    missing, _ = model.load_state_dict(weights, strict=False, assign=True)
    missing = [n for n in missing if needs_self_attention or not DECODER_SELF_ATTENTION.match(n)]
    if missing:
        raise TrainingError(f"{folder}: no tensor {missing[0]}; use a whole T5 checkpoint")
    return model


def is_t5(model: Any) -> bool:
    return bool(model.config.model_type == "t5")


def save_model(model: Any, folder: Path, tokenizer: Path, spec: dict[str, Any]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    weights = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    if is_t5(model):
        weights = {name: it for name, it in weights.items() if name not in EMBEDDING_COPIES}
    else:
        weights = {name.removeprefix("encoder."): it for name, it in weights.items()}
    head = weights.get("lm_head.weight")
    if head is not None and torch.equal(head, weights["shared.weight"]):
        del weights["lm_head.weight"]
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})

    settings = model.config.to_diff_dict()
    settings.pop("task_specific_params", None)
    if spec.get("parallel"):
        # No class of transformers can run these weights.
        settings.pop("architectures", None)
    if is_t5(model):
        # transformers reads the scaling from this flag, and finds an untied head by itself.
        settings["tie_word_embeddings"] = model.config.scale_decoder_outputs
    for name, content in [("config.json", settings), ("gner.json", spec)]:
        (folder / name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    shutil.copyfile(tokenizer, folder / "tokenizer.json")
