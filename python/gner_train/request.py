"""What the Rust side asks for, and the events that go back to it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Request:
    parts: list[str]
    base: str
    work: str
    """Holds the resumable state and each epoch's candidate model."""
    spec: dict[str, Any]
    """The model's `gner.json`."""
    marker_ids: list[int]
    dev: list[dict[str, Any]]
    """Each table's `path`, and the `spec` that asks for its labels."""
    device: str
    dev_device: str
    command: list[str]
    """What starts `gner-pipe`."""
    epochs: int
    learning_rate: float
    batch_size: int
    dropout: float
    decoder_layers: int | None
    seed: int
    bf16: bool | None
    """`None` leaves it to the processor."""
    threads: int | None
    checkpoint_seconds: float
    encoder_layers: int | None = None
    frozen_layers: int = 0
    scaled_rates: bool = False
    patience: int | None = None
    """Training stops after this many epochs with no better score on `dev`."""
    dev_noise: float = 0
    """A later epoch is kept if its score on `dev` is within this of the best."""
    tokenizer: str | None = None
    """The model's `tokenizer.json`, unless it is the base's."""
    first_added_piece: int | None = None
    parallel: dict[str, Any] | None = None
    """For the parallel decoder: its `tables`, their `samples`, and how labels are asked for."""

    @staticmethod
    def read(path: Path) -> "Request":
        return Request(**json.loads(path.read_text(encoding="utf-8")))


class TrainingError(Exception):
    """A failure whose message is enough for the user, with no traceback."""


def emit(event: str, **fields: object) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)
