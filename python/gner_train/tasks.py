"""What the training loop needs to know about each decoder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from torch import Tensor

from . import forward
from .batches import Window, count_samples, epoch_batches
from .checkpoint import keep_decoder_layers, load_model
from .parallel import loss as parallel_loss
from .parallel import windows
from .parallel.base import load_parallel_model
from .parallel.batches import Corpus, Table
from .parallel.label_set import LabelSet
from .parallel.prompts import PromptLayout
from .request import Request


class Task(Protocol):
    model: Any
    epoch_samples: int

    def batches(self, epoch: int) -> Iterator[list[Any]]:
        """Always the same for one epoch, so that a resumed run only has to skip some."""

    def samples(self, batch: list[Any]) -> int: ...

    def loss(self, batch: list[Any], bf16: bool) -> Tensor: ...


class SequenceTask:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.epoch_samples = count_samples(request.parts)
        self.model = load_model(Path(request.base), request.dropout)
        if request.decoder_layers is not None:
            keep_decoder_layers(self.model, request.decoder_layers)

    def batches(self, epoch: int) -> Iterator[list[Window]]:
        request = self.request
        return epoch_batches(request.parts, request.batch_size, request.seed, epoch)

    def samples(self, batch: list[Window]) -> int:
        return sum(len(window.targets) for window in batch)

    def loss(self, batch: list[Window], bf16: bool) -> Tensor:
        return forward.batch_loss(self.model, batch, self.request.marker_ids, bf16)


def table_of(table: dict[str, Any], data: dict[str, Any]) -> Table:
    label_set = LabelSet(
        table["wordings"], data["broader"], data["defaults"], data["few_labels"] or 0
    )
    layout = PromptLayout(**table["layout"]) if table["layout"] else None
    return Table(table["parts"], label_set, layout)


class ParallelTask:
    def __init__(self, request: Request, data: dict[str, Any]) -> None:
        self.request = request
        self.epoch_samples: int = data["samples"]
        spec = request.spec
        self.corpus = Corpus(
            tables=[table_of(table, data) for table in data["tables"]],
            room=spec["limits"]["max_source_pieces"] if spec["parallel"]["context"] else 0,
            fixed_labels=sorted(spec["labels"]),
            opening=data["opening"],
        )
        self.model = load_parallel_model(
            Path(request.base), request.spec, request.dropout, request.decoder_layers
        )

    def batches(self, epoch: int) -> Iterator[list[windows.Window]]:
        return self.corpus.epoch_batches(self.request.batch_size, self.request.seed, epoch)

    def samples(self, batch: list[windows.Window]) -> int:
        return sum(window.samples for window in batch)

    def loss(self, batch: list[windows.Window], bf16: bool) -> Tensor:
        return parallel_loss.batch_loss(self.model, batch, bf16)


def task_for(request: Request) -> Task:
    return ParallelTask(request, request.parallel) if request.parallel else SequenceTask(request)
