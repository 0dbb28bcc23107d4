"""Attention over sequences that lie end to end, padded only within groups of like length."""

import itertools
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .dropout import dropout

MASKED = -1e9


def ranges(lengths: list[int]) -> list[range]:
    """Where sequences of these lengths lie when they are put end to end."""
    ends = itertools.accumulate(lengths)
    return [range(end - length, end) for length, end in zip(lengths, ends, strict=True)]


def padded(sequences: list[range]) -> Tensor:
    """A row of positions for each sequence, filled up with -1."""
    longest = max(map(len, sequences))
    return torch.tensor([[*sequence, *[-1] * (longest - len(sequence))] for sequence in sequences])


@dataclass(frozen=True)
class Pairing:
    """Which positions attend to which, for all layers of one kind."""

    queries: Tensor
    keys: Tensor
    biases: list[Tensor]
    """One `[sequences, heads or 1, queries, keys]` for each group."""
    unpadded: Tensor

    @staticmethod
    def of(
        queries: list[range], keys: list[range], device: torch.device, bias: Tensor | None = None
    ) -> "Pairing":
        groups: dict[tuple[int, int], list[int]] = {}
        for index, pair in enumerate(zip(queries, keys, strict=True)):
            sizes = (len(pair[0]).bit_length(), len(pair[1]).bit_length())
            groups.setdefault(sizes, []).append(index)
        query_grids = [padded([queries[i] for i in group]) for group in groups.values()]
        key_grids = [padded([keys[i] for i in group]) for group in groups.values()]
        biases = []
        for query_grid, key_grid in zip(query_grids, key_grids, strict=True):
            rows = query_grid.shape[1]
            columns = key_grid.shape[1]
            mask = torch.where(key_grid < 0, MASKED, 0.0).to(device)
            mask = mask[:, None, None, :].expand(-1, 1, rows, -1)
            biases.append(mask if bias is None else mask + bias[:, :, :rows, :columns])
        all_queries = torch.cat([grid.flatten() for grid in query_grids])
        all_keys = torch.cat([grid.flatten() for grid in key_grids])
        unpadded = all_queries.argsort()[int((all_queries < 0).sum()) :]
        return Pairing(
            all_queries.clamp(min=0).to(device),
            all_keys.clamp(min=0).to(device),
            biases,
            unpadded.to(device),
        )

    def attend(self, layer: Any, states: Tensor, memory: Tensor) -> Tensor:
        """`layer` is one of transformers' `T5Attention` modules."""

        def grouped(packed: Tensor, positions: Tensor, axis: int) -> list[Tensor]:
            shapes = [(bias.shape[0], bias.shape[axis]) for bias in self.biases]
            parts = packed.index_select(0, positions).split([n * length for n, length in shapes])
            return [
                part.view(*shape, layer.n_heads, -1).transpose(1, 2)
                for part, shape in zip(parts, shapes, strict=True)
            ]

        outputs = []
        for queries, keys, values, bias in zip(
            grouped(layer.q(states), self.queries, 2),
            grouped(layer.k(memory), self.keys, 3),
            grouped(layer.v(memory), self.keys, 3),
            self.biases,
            strict=True,
        ):
            weights = (queries @ keys.transpose(2, 3) + bias).softmax(-1)
            weights = dropout(weights, layer.dropout, layer.training)
            outputs.append((weights @ values).transpose(1, 2).flatten(2).flatten(0, 1))
        output: Tensor = layer.o(torch.cat(outputs).index_select(0, self.unpadded))
        return output
