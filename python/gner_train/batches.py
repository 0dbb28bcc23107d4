"""Streams shards as shuffled batches of like length."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow.parquet as pq

NO_LOSS = -100
# Bounds memory: a corpus with fewer windows than this is shuffled whole.
SHUFFLE_WINDOWS = 100_000
# Sorting few batches at a time keeps them varied in content as well as alike in length.
SORTED_BATCHES = 8
COLUMNS = ["id", "sentence_index", "input_ids", "decoder_input_ids", "labels"]


@dataclass(frozen=True)
class Target:
    inputs: list[int]
    labels: list[int]


@dataclass(frozen=True)
class Window:
    """A source with all its targets, which share one pass through the encoder."""

    source: list[int]
    targets: list[Target]

    def pieces(self) -> int:
        return len(self.source) + sum(len(target.inputs) for target in self.targets)


def count_samples(parts: list[str]) -> int:
    return sum(pq.ParquetFile(part).metadata.num_rows for part in parts)


def trimmed(inputs: list[int], labels: list[int]) -> Target:
    """Positions after the last loss cannot change any gradient."""
    end = max((i + 1 for i, label in enumerate(labels) if label != NO_LOSS), default=1)
    return Target(inputs[:end], labels[:end])


def read_windows(part: str, row_group: int) -> Iterator[Window]:
    rows = pq.ParquetFile(part).read_row_group(row_group, columns=COLUMNS).to_pylist()
    for _, sentence in itertools.groupby(rows, lambda row: (row["id"], row["sentence_index"])):
        by_source: dict[tuple[int, ...], list[Target]] = {}
        for row in sentence:
            target = trimmed(row["decoder_input_ids"], row["labels"])
            by_source.setdefault(tuple(row["input_ids"]), []).append(target)
        for source, targets in by_source.items():
            yield Window(list(source), targets)


def slices(windows: list[Window], size: int) -> list[list[Window]]:
    return [windows[start : start + size] for start in range(0, len(windows), size)]


def epoch_batches(parts: list[str], size: int, seed: int, epoch: int) -> Iterator[list[Window]]:
    """The same arguments give the same batches, so a resumed run only has to skip some."""
    rng = random.Random(f"{seed}:{epoch}")
    groups = [(part, i) for part in parts for i in range(pq.ParquetFile(part).num_row_groups)]
    rng.shuffle(groups)
    stream = itertools.chain.from_iterable(read_windows(*group) for group in groups)
    while windows := list(itertools.islice(stream, SHUFFLE_WINDOWS)):
        rng.shuffle(windows)
        batches = [
            batch
            for pool in slices(windows, size * SORTED_BATCHES)
            for batch in slices(sorted(pool, key=Window.pieces), size)
        ]
        rng.shuffle(batches)
        yield from batches
