"""Dropout with cheap random numbers: on a CPU, drawing PyTorch's takes a sixth of a step."""

import torch
from torch import Tensor, nn
from torch.nn import functional

LEVELS = 2**16


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    if values.device.type != "cpu" or not (training and rate):
        return functional.dropout(values, rate, training)
    # One draw of 64 bits decides four values.
    draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    levels = draws.view(torch.int16)[: values.numel()].view(values.shape)
    dropped = min(round(rate * LEVELS), LEVELS - 1)
    kept = levels.ge_(dropped - LEVELS // 2).to(values.dtype)
    return values * kept.mul_(LEVELS / (LEVELS - dropped))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)


def use_cheap_dropout(model: nn.Module) -> None:
    for module in list(model.modules()):
        if isinstance(slow := getattr(module, "dropout", None), nn.Dropout):
            module.dropout = Dropout(slow.p)
