"""Chooses the examples that a short run has time for."""

import math
from collections import Counter
from random import Random

from examples import Example


def varied(examples: list[Example], words: float, rng: Random) -> list[Example]:
    """Examples with that many words in all. One is likelier if it has a rare label."""
    counts = Counter(mention.label for it in examples for mention in it.mentions)
    commonest = max(counts.values())

    def rank(example: Example) -> float:
        rarest = min((counts[it.label] for it in example.mentions), default=2 * commonest)
        return -math.log(1 - rng.random()) * math.sqrt(rarest)

    chosen = []
    for example in sorted(examples, key=rank):
        words -= len(example.text.split())
        if words < 0:
            break
        chosen.append(example)
    return chosen
