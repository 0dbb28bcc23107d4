"""The weights that the parallel decoder adds. Their names are part of the model format."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

LENGTHS = 8
JUMP_WIDTH = 128
JUMP_DISTANCES = 32
# Most answers are no. Starting there spares the encoder a first few huge gradients.
RARE_LOGIT = -2.0
VERY_RARE_LOGIT = -5.0


def rms(vectors: Tensor) -> Tensor:
    return vectors * torch.rsqrt(vectors.square().mean(-1, keepdim=True) + 1e-6)


def classifier(width: int, outputs: int, bias: float) -> nn.Linear:
    layer = nn.Linear(width, outputs)
    nn.init.normal_(layer.weight, std=0.1 * width**-0.5)
    nn.init.constant_(layer.bias, bias)
    return layer


def identity(width: int) -> nn.Linear:
    layer = nn.Linear(width, width, bias=False)
    nn.init.eye_(layer.weight)
    return layer


class Heads(nn.Module):
    def __init__(self, width: int, label_count: int | None, discontinuous: bool) -> None:
        """With no `label_count`, the labels are those of each source's prompt."""
        super().__init__()
        self.word = nn.Linear(2 * width, width, bias=False)
        self.start = classifier(width, 1, RARE_LOGIT)
        self.step = nn.Linear(4 * width, width, bias=False)
        self.shape = nn.Embedding(2 * LENGTHS, width)
        nn.init.normal_(self.shape.weight, std=0.1)
        self.next = classifier(width, 1, 0.0)
        if label_count is None:
            self.label_query = identity(width)
            self.label_key = identity(width)
            self.label_bias = nn.Parameter(torch.full((1,), RARE_LOGIT))
        else:
            self.label = classifier(width, label_count, RARE_LOGIT)
        if discontinuous:
            self.jump_query = nn.Linear(width, JUMP_WIDTH, bias=False)
            self.jump_key = nn.Linear(width, JUMP_WIDTH, bias=False)
            self.jump_bias = nn.Parameter(VERY_RARE_LOGIT - torch.arange(JUMP_DISTANCES) / 8)

    def word_vectors(self, first_pieces: Tensor, last_pieces: Tensor) -> Tensor:
        mixed = self.word(torch.cat([first_pieces, last_pieces], 1))
        return rms(functional.gelu(mixed, approximate="tanh") + first_pieces)

    def step_inputs(self, read: list[Tensor], shapes: Tensor) -> Tensor:
        inputs: Tensor = self.step(torch.cat(read, 1)) + self.shape(shapes)
        return inputs

    def prompt_logits(self, states: Tensor, labels: Tensor) -> Tensor:
        products: Tensor = self.label_query(states) @ self.label_key(labels).T
        return products / math.sqrt(self.label_key.out_features) + self.label_bias

    def jump_logits(self, states: Tensor, words: Tensor, distances: Tensor) -> Tensor:
        products: Tensor = self.jump_query(states) @ self.jump_key(words).T
        buckets = (distances - 2).clamp(0, JUMP_DISTANCES - 1)
        # Unlike indexing, this sums its gradient in the same order on any number of threads.
        biases = self.jump_bias.index_select(0, buckets.flatten()).view_as(buckets)
        return products / math.sqrt(JUMP_WIDTH) + biases
