"""Drops or freezes the layers of any encoder."""

from typing import Any

from torch import nn

from .request import TrainingError


def layers_of(encoder: nn.Module, flag: str, count: int) -> nn.ModuleList:
    """`flag` asks for `count` of them."""
    layers = next(module for module in encoder.modules() if isinstance(module, nn.ModuleList))
    if count > len(layers):
        raise TrainingError(f"{flag} {count}: the base's encoder has {len(layers)}; ask for fewer")
    return layers


def keep_lowest_layers(model: Any, count: int) -> None:
    del layers_of(model.encoder, "--encoder-layers", count)[count:]
    if getattr(model.config, "layer_types", None):
        model.config.layer_types = model.config.layer_types[:count]
    model.config.num_hidden_layers = count


def freeze_lowest_layers(model: Any, count: int) -> None:
    for layer in list(layers_of(model.encoder, "--frozen-layers", count))[:count]:
        layer.requires_grad_(False)
