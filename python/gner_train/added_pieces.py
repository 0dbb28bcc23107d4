"""Vectors for the pieces that `tokenize` gave the tokenizer."""

import unicodedata
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

# A new vector is this much of a related one, so that å begins near a; the rest is noise.
RELATED_SHARE = 0.7


def related_pieces(tokenizer_file: Path, first: int) -> list[int]:
    """For each added piece, the same without its accent, or else `<unk>`."""
    tokenizer = Tokenizer.from_file(str(tokenizer_file))
    unknown = tokenizer.token_to_id("<unk>") or 0
    related = []
    for piece in range(first, tokenizer.get_vocab_size()):
        decomposed = unicodedata.normalize("NFD", tokenizer.id_to_token(piece) or "")
        plain = tokenizer.token_to_id(
            "".join(c for c in decomposed if not unicodedata.combining(c))
        )
        related.append(unknown if plain is None or plain >= first else plain)
    return related


def extended(matrix: Tensor, first: int, related: list[int]) -> nn.Parameter:
    """T5's rows past its last piece are padding, and are dropped."""
    known = matrix.detach()[:first]
    noise = torch.randn(len(related), known.shape[1]) * known.std(0)
    added = RELATED_SHARE * known[related] + (1 - RELATED_SHARE**2) ** 0.5 * noise
    return nn.Parameter(torch.cat([known, added]))


def add_pieces(model: Any, tokenizer_file: Path, first: int) -> list[str]:
    """Returns the names of the matrices that have grown."""
    related = related_pieces(tokenizer_file, first)
    head = getattr(model, "lm_head", None)
    is_tied = head is not None and torch.equal(head.weight, model.shared.weight)
    shared = extended(model.shared.weight, first, related)
    for module in [model.shared, model.encoder.embed_tokens, model.decoder.embed_tokens]:
        module.weight = shared
    model.config.vocab_size = len(shared)
    if head is None:
        return ["shared.weight"]
    head.weight = shared if is_tied else extended(head.weight, first, related)
    return ["shared.weight"] if is_tied else ["shared.weight", "lm_head.weight"]


def learn_rows_from(first: int, matrix: nn.Parameter) -> None:
    """Without weight decay, Adam leaves a row whose gradient is always zero exactly as it is."""

    def clear_known_rows(parameter: Tensor) -> None:
        if parameter.grad is not None:
            parameter.grad[:first] = 0

    matrix.requires_grad = True
    matrix.register_post_accumulate_grad_hook(clear_known_rows)
