"""BERT, its kin and ModernBERT: transformers' own encoders, given windows that share rows."""

import heapq
import math
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from .attention import MASKED
from .request import TrainingError

PREFIXES = ("bert.", "roberta.", "distilbert.", "electra.", "model.")
OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}
# These count positions from after their padding's number.
ROBERTAS = ("roberta", "xlm-roberta", "camembert")
# Above a piece's own bits are those of its word's letter case.
PIECE_BITS = 24
CASES = 4
ROW_PIECES = 128
DROPOUTS = ("hidden_dropout_prob", "dropout", "mlp_dropout")
# `attend` has none.
ATTENTION_DROPOUTS = ("attention_probs_dropout_prob", "attention_dropout")


def plain_name(name: str) -> str:
    name = next((name.removeprefix(it) for it in PREFIXES if name.startswith(it)), name)
    for old, new in OLD_NAMES.items():
        name = name.replace(old, new)
    return name


def attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **settings: Any
) -> tuple[Tensor, None]:
    """In bf16 on a CPU, plain products of one row at a time are twice as fast as fused ones."""
    scale = settings.get("scaling") or query.shape[-1] ** -0.5
    if query.device.type != "cpu" or not torch.is_autocast_enabled("cpu"):
        mixed = functional.scaled_dot_product_attention(query, key, value, mask, scale=scale)
        return mixed.transpose(1, 2).contiguous(), None
    biases = torch.where(mask, 0.0, MASKED).to(value.dtype)
    rows = zip(biases, query, key, value, strict=True)
    weighted = [torch.baddbmm(b, q, k.mT, alpha=scale).softmax(-1) @ v for b, q, k, v in rows]
    return torch.stack([row.transpose(0, 1) for row in weighted]), None


def bert_from(folder: Path, weights: dict[str, Tensor], dropout: float) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    transformers.AttentionInterface.register("by_rows", attend)
    config = transformers.AutoConfig.from_pretrained(folder)
    rates = dict.fromkeys(DROPOUTS, dropout) | dict.fromkeys(ATTENTION_DROPOUTS, 0.0)
    config.update({name: rate for name, rate in rates.items() if hasattr(config, name)})
    # A tagger's tags are not the new model's.
    config.id2label, config.label2id = {}, {}
    weights = {plain_name(name): tensor for name, tensor in weights.items()}
    model, loading = transformers.MODEL_MAPPING[type(config)].from_pretrained(
        None,
        config=config,
        state_dict=weights,
        dtype=torch.float32,
        attn_implementation="by_rows",
        output_loading_info=True,
    )
    model.pooler = None
    if missing := sorted(it for it in loading["missing_keys"] if not it.startswith("pooler.")):
        raise TrainingError(f"{folder}: no tensor {missing[0]}; use a whole checkpoint")
    return model


def shared_rows(lengths: list[int]) -> list[list[int]]:
    """Deals the windows out to rows of about one length, so that little is padding."""
    count = math.ceil(sum(lengths) / max(ROW_PIECES, *lengths))
    rows: list[tuple[int, list[int]]] = [(0, []) for _ in range(count)]
    for window in sorted(range(len(lengths)), key=lambda window: -lengths[window]):
        used, own = rows[0]
        heapq.heapreplace(rows, (used + lengths[window], [*own, window]))
    return [own for _, own in rows]


def encode(model: Any, sources: list[list[int]], letter_case: nn.Module | None) -> Tensor:
    """A vector for each piece of each source in turn."""
    rows = [
        [(window, *it) for window in row for it in enumerate(sources[window])]
        for row in shared_rows([len(source) for source in sources])
    ]
    width = max(map(len, rows))
    cells = [row + [(len(sources), 0, 0)] * (width - len(row)) for row in rows]
    windows, positions, pieces = torch.tensor(cells, device=model.device).unbind(2)

    embedded = model.get_input_embeddings()(pieces % 2**PIECE_BITS)
    if letter_case is not None:
        embedded = embedded + letter_case(pieces >> PIECE_BITS)
    config = model.config
    mask: Any = (windows.unsqueeze(2) == windows.unsqueeze(1)).unsqueeze(1)
    if config.model_type == "modernbert":
        distances = (positions.unsqueeze(2) - positions.unsqueeze(1)).abs().unsqueeze(1)
        is_near = distances <= config.local_attention // 2
        mask = {"full_attention": mask, "sliding_attention": mask & is_near}
    first = config.pad_token_id + 1 if config.model_type in ROBERTAS else 0
    output = model(inputs_embeds=embedded, attention_mask=mask, position_ids=positions + first)
    in_order = windows.flatten().argsort(stable=True)[: sum(map(len, sources))]
    states: Tensor = output.last_hidden_state.flatten(0, 1).index_select(0, in_order)
    return states
