"""Streams shards as shuffled batches of windows."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any

import pyarrow.parquet as pq

from .label_set import LabelSet
from .prompts import Prompt, PromptLayout
from .windows import Sentence, Window, passages, window_of

# Bounds memory: a corpus with fewer windows than this is shuffled whole.
SHUFFLE_WINDOWS = 200_000
COLUMNS = ["id", "doc_id", "sample_index", "window_index", "input_ids", "word_starts", "mentions"]


@dataclass(frozen=True)
class Table:
    """One folder of shards."""

    parts: list[str]
    label_set: LabelSet
    layout: PromptLayout | None
    """`None` for a model of fixed labels."""


def document_of(row: dict[str, Any]) -> tuple[str, str]:
    return ("id", row["id"]) if row["doc_id"] is None else ("doc_id", row["doc_id"])


def read_documents(part: str, row_group: int) -> Iterator[list[Sentence]]:
    """Runs of sentences that may share a window."""
    rows = pq.ParquetFile(part).read_row_group(row_group, columns=COLUMNS).to_pylist()
    # Intra and inter samples have no positions: they are for the sequence decoder alone.
    placed = (row for row in rows if row["word_starts"])
    for _, document in itertools.groupby(placed, document_of):
        run: list[Sentence] = []
        for row in document:
            mentions = [(mention["label"], mention["words"]) for mention in row["mentions"]]
            sentence = Sentence(row["input_ids"], row["word_starts"], mentions)
            # A variant of a sentence, or a later window of it, would repeat its neighbour's words.
            if row["sample_index"] > 0 or row["window_index"] > 0:
                yield [sentence]
            else:
                run.append(sentence)
        yield run


@dataclass(frozen=True)
class Corpus:
    tables: list[Table]
    room: int
    """The pieces that a window's sentences may share; 0 keeps each sentence alone."""
    fixed_labels: list[str]
    opening: list[int] = field(default_factory=list)
    """What every source begins with."""

    def prompt(self, passage: list[Sentence], table: Table, rng: Random) -> Prompt:
        if table.layout is None:
            return Prompt(self.fixed_labels, self.opening)
        present = {label for sentence in passage for label, _ in sentence.mentions}
        return table.layout.draw(present, table.label_set, rng)

    def windows(self, rng: Random) -> Iterator[Window]:
        groups = [
            (table, part, row_group)
            for table in self.tables
            for part in table.parts
            for row_group in range(pq.ParquetFile(part).num_row_groups)
        ]
        rng.shuffle(groups)
        for table, part, row_group in groups:
            for document in read_documents(part, row_group):
                for passage in passages(document, self.room, rng):
                    yield window_of(passage, self.prompt(passage, table, rng), rng)

    def epoch_batches(self, size: int, seed: int, epoch: int) -> Iterator[list[Window]]:
        """A batch ends once it has `size` sentences. The same arguments give the same batches."""
        rng = Random(f"{seed}:{epoch}")
        stream = self.windows(rng)
        batch = []
        while windows := list(itertools.islice(stream, SHUFFLE_WINDOWS)):
            rng.shuffle(windows)
            for window in windows:
                batch.append(window)
                if sum(window.samples for window in batch) >= size:
                    yield batch
                    batch = []
        if batch:
            yield batch
