"""An encoder, and a decoder whose step reads one branch and nothing that came before."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from .heads import LENGTHS, Heads, rms
from .layout import Layout
from .windows import Branch


@dataclass(frozen=True)
class Logits:
    starts: Tensor
    """One for each word of the batch."""
    choices: Tensor
    """A row for each branch: the labels, the next word, and a jump to each word of the batch."""
    allowed: Tensor
    """Which of `choices` exist."""
    next_column: int

    def of_step(self, row: int) -> Tensor:
        """A branch's choices, in the order in which the extractor lists them."""
        return self.choices[row][self.allowed[row]]


def shape_of(branch: Branch) -> int:
    has_gap = branch[-1] - branch[0] >= len(branch)
    return min(len(branch), LENGTHS) - 1 + LENGTHS * has_gap


def rows_at(vectors: Tensor, rows: list[int]) -> Tensor:
    return vectors.index_select(0, torch.tensor(rows, dtype=torch.long, device=vectors.device))


def means(vectors: Tensor, groups: Sequence[Sequence[int]]) -> Tensor:
    weights = torch.zeros(len(groups), len(vectors))
    for row, group in enumerate(groups):
        weights[row, list(group)] = 1 / len(group)
    return weights.to(vectors.device) @ vectors


def within(ranges: list[range], columns: int) -> Tensor:
    """A row for each range, true in the columns that it holds."""
    bounds = torch.tensor([(it.start, it.stop) for it in ranges], dtype=torch.long).view(-1, 2)
    positions = torch.arange(columns)
    return (bounds[:, :1] <= positions) & (positions < bounds[:, 1:])


class ParallelModel(nn.Module, ABC):
    def __init__(self, config: Any, label_count: int | None, discontinuous: bool) -> None:
        """With no `label_count`, the model takes its labels at run time."""
        super().__init__()
        self.config = config
        self.parallel = Heads(config.hidden_size, label_count, discontinuous)
        self.label_count = label_count
        self.discontinuous = discontinuous

    @abstractmethod
    def encode(self, sources: list[list[int]]) -> Tensor:
        """A vector for each piece of each source in turn."""

    @abstractmethod
    def decode(self, layout: Layout, states: Tensor, encoded: Tensor) -> Tensor:
        """From each branch's input to its state."""

    def forward(self, layout: Layout, bf16: bool = False) -> Logits:
        with self.precision(bf16):
            encoded = self.encode([window.source for window in layout.windows])
            pieces = rms(encoded.float())
            words = self.parallel.word_vectors(
                rows_at(pieces, [word[0] for word in layout.word_pieces]),
                rows_at(pieces, [word[-1] for word in layout.word_pieces]),
            )
        current = rows_at(words, [branch[-1] for branch in layout.branches])
        inputs = self.step_inputs(layout, words, current)
        with self.precision(bf16):
            decoded = self.decode(layout, inputs, encoded)
        states = rms(rms(decoded.float()) + current)

        parts = [self.label_choices(layout, states, pieces), self.next_choices(layout, states)]
        if self.discontinuous:
            parts.append(self.jump_choices(layout, states, words))
        return Logits(
            starts=self.parallel.start(words).squeeze(1),
            choices=torch.cat([logits for logits, _ in parts], 1),
            allowed=torch.cat([allowed for _, allowed in parts], 1).to(states.device),
            next_column=parts[0][0].shape[1],
        )

    def precision(self, bf16: bool) -> contextlib.AbstractContextManager[Any]:
        device = self.parallel.word.weight.device
        return torch.autocast(device.type, torch.bfloat16) if bf16 else contextlib.nullcontext()

    def step_inputs(self, layout: Layout, words: Tensor, current: Tensor) -> Tensor:
        branches = layout.branches
        nothing = len(words)
        following = [
            branch[-1] + 1 if branch[-1] + 1 < end else nothing
            for branch, end in zip(branches, layout.sentence_ends, strict=True)
        ]
        read = [
            current,
            rows_at(words, [branch[0] for branch in branches]),
            means(words, branches),
            rows_at(torch.cat([words, torch.zeros_like(words[:1])]), following),
        ]
        shapes = torch.tensor([shape_of(branch) for branch in branches], dtype=torch.long)
        return self.parallel.step_inputs(read, shapes.to(words.device))

    def label_choices(
        self, layout: Layout, states: Tensor, pieces: Tensor
    ) -> tuple[Tensor, Tensor]:
        if self.label_count is not None:
            logits = self.parallel.label(states)
            return logits, torch.ones(logits.shape, dtype=torch.bool)
        labels = rms(means(pieces, layout.label_pieces))
        allowed = within(layout.branch_labels, len(labels))
        return self.parallel.prompt_logits(states, labels), allowed

    def next_choices(self, layout: Layout, states: Tensor) -> tuple[Tensor, Tensor]:
        ends = zip(layout.branches, layout.sentence_ends, strict=True)
        allowed = torch.tensor([branch[-1] + 1 < end for branch, end in ends], dtype=torch.bool)
        return self.parallel.next(states), allowed.unsqueeze(1)

    def jump_choices(self, layout: Layout, states: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
        lasts = [branch[-1] for branch in layout.branches]
        distances = torch.arange(len(words)) - torch.tensor(lasts, dtype=torch.long).unsqueeze(1)
        later = [range(it + 2, end) for it, end in zip(lasts, layout.sentence_ends, strict=True)]
        logits = self.parallel.jump_logits(states, words, distances.to(words.device))
        return logits, within(later, len(words))
