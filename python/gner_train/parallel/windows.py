"""Reads the windows that the Rust side lays out for each epoch, as shuffled batches."""

import itertools
import json
import random
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

Branch = tuple[int, ...]
"""The first words of a mention, ascending."""


@dataclass(frozen=True)
class Window:
    source: list[int]
    words: list[list[int]]
    """The start and the end of each word's pieces in `source`."""
    sentence_ends: list[int]
    """One past each sentence's last word."""
    labels: list[list[int]] = field(default_factory=list)
    """Like `words`, for the labels of the prompt."""
    mentions: list[tuple[int, list[int]]] = field(default_factory=list)
    """Each is a label, of the prompt if there is one, and words."""
    samples: int = 1
    """How many of the shards' sentences it holds."""

    def sentence_end(self, word: int) -> int:
        return next(end for end in self.sentence_ends if end > word)

    def branches(self) -> list[Branch]:
        """All that the decoder reads on its way to the mentions."""
        found = {tuple(words[: n + 1]) for _, words in self.mentions for n in range(len(words))}
        return sorted(found)


def epoch_batches(folder: Path, size: int, seed: int, epoch: int) -> Iterator[list[Window]]:
    """A batch ends once it has `size` sentences. The same arguments give the same batches."""
    with (folder / f"epoch-{epoch}.jsonl").open("rb") as file:
        offsets = array("q", itertools.accumulate(map(len, file), initial=0))
        offsets.pop()
        random.Random(f"{seed}:{epoch}").shuffle(offsets)
        batch = []
        for offset in offsets:
            file.seek(offset)
            batch.append(Window(**json.loads(file.readline())))
            if sum(window.samples for window in batch) >= size:
                yield batch
                batch = []
        if batch:
            yield batch
