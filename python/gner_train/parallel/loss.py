"""Each start and each choice is a question of its own: does some mention go this way?"""

import torch
from torch import Tensor
from torch.nn import functional

from .layout import Layout
from .model import Logits, ParallelModel
from .windows import Window


def answers(layout: Layout, logits: Logits) -> tuple[Tensor, Tensor]:
    """Ones and zeros, shaped like the logits of the starts and like those of the choices."""
    starts = torch.zeros(logits.starts.shape)
    choices = torch.zeros(logits.choices.shape)
    rows = {branch: row for row, branch in enumerate(layout.branches)}
    for branch in layout.branches:
        if len(branch) == 1:
            starts[branch[0]] = 1
        elif branch[-1] == branch[-2] + 1:
            choices[rows[branch[:-1]], logits.next_column] = 1
        else:
            choices[rows[branch[:-1]], logits.next_column + 1 + branch[-1]] = 1
    for index, window in enumerate(layout.windows):
        for label, words in window.mentions:
            branch = tuple(layout.word_ranges[index][word] for word in words)
            choices[rows[branch], layout.label_ranges[index].start + label] = 1
    return starts.to(logits.starts.device), choices.to(logits.starts.device)


def batch_loss(model: ParallelModel, batch: list[Window], bf16: bool) -> Tensor:
    """The sum over all questions, for each sentence."""
    layout = Layout(batch, [window.branches() for window in batch])
    logits = model(layout, bf16)
    starts, choices = answers(layout, logits)
    total = functional.binary_cross_entropy_with_logits(
        torch.cat([logits.starts, logits.choices[logits.allowed]]),
        torch.cat([starts, choices[logits.allowed]]),
        reduction="sum",
    )
    return total / sum(window.samples for window in batch)
