"""A parallel model on an encoder that has no decoder, whose steps go through layers of our own."""

from typing import Any

from torch import Tensor, nn

from .. import bert
from .heads import rms
from .layout import Layout
from .model import ParallelModel


class StepLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.wi = nn.Linear(width, 2 * width, bias=False)
        self.wo = nn.Linear(2 * width, width, bias=False)

    def forward(self, states: Tensor) -> Tensor:
        change: Tensor = self.wo(self.wi(rms(states)).relu())
        return states + change


class OnBert(ParallelModel):
    def __init__(
        self,
        encoder: Any,
        label_count: int | None,
        discontinuous: bool,
        step_layers: int,
        has_letter_case: bool,
    ) -> None:
        super().__init__(encoder.config, label_count, discontinuous)
        self.encoder = encoder
        width = encoder.config.hidden_size
        self.parallel.layers = nn.Sequential(*[StepLayer(width) for _ in range(step_layers)])
        if has_letter_case:
            table = nn.Embedding(bert.CASES, encoder.get_input_embeddings().embedding_dim)
            nn.init.zeros_(table.weight)
            self.parallel.letter_case = table

    def encode(self, sources: list[list[int]]) -> Tensor:
        return bert.encode(self.encoder, sources, getattr(self.parallel, "letter_case", None))

    def decode(self, layout: Layout, states: Tensor, encoded: Tensor) -> Tensor:
        output: Tensor = self.parallel.get_submodule("layers")(states)
        return output
