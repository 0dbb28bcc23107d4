"""A parallel model whose steps go through T5's decoder."""

from typing import Any

from torch import Tensor, nn

from ..attention import Pairing
from ..forward import run_stack
from .layout import Layout
from .model import ParallelModel

# T5's embeddings, which its decoder expects as input, are about this large.
INPUT_SCALE = 30.0


class OnT5(ParallelModel):
    def __init__(self, t5: Any, label_count: int | None, discontinuous: bool) -> None:
        """Takes `t5` apart."""
        super().__init__(t5.config, label_count, discontinuous)
        self.shared = t5.shared
        self.encoder = t5.encoder
        self.decoder = t5.decoder
        for block in self.decoder.block:
            # A step has no earlier steps to attend to.
            block.layer[0] = nn.Identity()
        # A run's saved state knows the weights by their order, in which the heads are last.
        self._modules["parallel"] = self._modules.pop("parallel")

    def encode(self, sources: list[list[int]]) -> Tensor:
        return run_stack(self.encoder, sources)

    def decode(self, layout: Layout, states: Tensor, encoded: Tensor) -> Tensor:
        if not layout.branches:
            return states
        busy = [index for index, branches in enumerate(layout.branch_ranges) if branches]
        to_source = Pairing.of(
            [layout.branch_ranges[index] for index in busy],
            [layout.piece_ranges[index] for index in busy],
            encoded.device,
        )
        states = self.decoder.dropout(INPUT_SCALE * states)
        for block in self.decoder.block:
            cross = block.layer[1]
            attended = to_source.attend(cross.EncDecAttention, cross.layer_norm(states), encoded)
            states = block.layer[2](states + cross.dropout(attended))
        output: Tensor = self.decoder.dropout(self.decoder.final_layer_norm(states))
        return output
