"""The training loop, which a kill at any moment only interrupts."""

import itertools
import os
import shutil
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from .added_pieces import add_pieces, learn_rows_from
from .checkpoint import is_t5, save_model
from .dev import dev_f1
from .device import free_cached_memory, is_bf16_fast, pick_device
from .dropout import use_cheap_dropout
from .encoder_layers import freeze_lowest_layers, keep_lowest_layers
from .feed_forward import store_by_hidden_unit
from .request import Request, TrainingError, emit
from .tasks import task_for

WARM_UP_SHARE = 0.05
WEIGHT_DECAY = 0.01
MAX_GRADIENT_NORM = 1.0
USUAL_WEIGHT_SIZE = 0.2
HEADS_RATE = 5e-4
LEARNED_PARTS = ("encoder.", "decoder.", "parallel.")


@dataclass
class Position:
    epoch: int = 0
    batch: int = 0
    samples: int = 0
    best_epoch: int = 0
    dev_f1: list[float] = field(default_factory=list)


def rate_factor(done: float) -> float:
    """Rises linearly to 1 over the warm-up, then falls linearly to 0."""
    return min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE))


def rate_scale(weights: torch.Tensor) -> float:
    return weights.detach().square().mean().sqrt().item() / USUAL_WEIGHT_SIZE


def scaled_groups(learned: dict[str, torch.nn.Parameter]) -> list[dict[str, Any]]:
    """T5's tensors differ a hundredfold in size, so one rate is too much for some of them."""
    return [
        {"params": [weights], "scale": 1 if name.startswith("parallel.") else rate_scale(weights)}
        for name, weights in learned.items()
    ]


def with_faster_heads(learned: dict[str, torch.nn.Parameter], rate: float) -> list[dict[str, Any]]:
    """A rate that BERT can bear is too low for weights that begin at random."""
    heads = [weights for name, weights in learned.items() if name.startswith("parallel.")]
    others = [weights for name, weights in learned.items() if not name.startswith("parallel.")]
    return [{"params": others}, {"params": heads, "scale": max(1, HEADS_RATE / rate)}]


def match_layouts(optimizer: torch.optim.Optimizer) -> None:
    """The fused optimizer ignores strides, and a saved state may be from a device with others."""
    for weights, moments in optimizer.state.items():
        for name in ["exp_avg", "exp_avg_sq"]:
            moments[name] = torch.empty_like(weights).copy_(moments[name])


class Trainer:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.state_path = Path(request.work) / "state.pt"
        self.device = pick_device(request.device)
        # For the weights that the base lacks.
        torch.manual_seed(request.seed % 2**63)
        self.task = task_for(request)
        self.total_samples = self.task.epoch_samples * request.epochs
        self.position = Position()
        self.saved = time.monotonic()
        self.model = self.task.model
        if request.encoder_layers:
            keep_lowest_layers(self.model, request.encoder_layers)
        first_added = request.first_added_piece or 0
        grown = []
        if request.tokenizer and first_added:
            grown = add_pieces(self.model, Path(request.tokenizer), first_added)
        use_cheap_dropout(self.model)
        self.model.to(self.device).train()
        store_by_hidden_unit(self.model)
        self.bf16 = is_bf16_fast(self.device) if request.bf16 is None else request.bf16
        # Pieces that the corpus lacks keep their meaning only if no piece's vector moves.
        for name, parameter in self.model.named_parameters():
            is_table = "embed_tokens" in name or ".embeddings." in name
            parameter.requires_grad = name.startswith(LEARNED_PARTS) and not is_table
        freeze_lowest_layers(self.model, request.frozen_layers)
        self.learned = {n: p for n, p in self.model.named_parameters() if p.requires_grad}
        groups: list[dict[str, Any]] = [{"params": list(self.learned.values())}]
        if request.scaled_rates:
            groups = scaled_groups(self.learned)
        elif not is_t5(self.model):
            groups = with_faster_heads(self.learned, request.learning_rate)
        for name in grown:
            matrix = self.learned[name] = self.model.get_parameter(name)
            learn_rows_from(first_added, matrix)
            groups.append({"params": [matrix], "scale": rate_scale(matrix), "weight_decay": 0})
        self.optimizer = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)

    def run(self) -> None:
        if self.state_path.exists():
            self.restore()
        position = self.position
        emit(
            "start",
            device=str(self.device),
            precision="bf16" if self.bf16 else "fp32",
            total=self.total_samples,
            done=position.samples,
        )
        while position.epoch < self.request.epochs and not self.has_stalled():
            self.train_epoch()
            self.close_epoch()
        best = self.candidate(position.best_epoch)
        emit("done", model=str(best), epoch=position.best_epoch, dev_f1=position.dev_f1)

    def has_stalled(self) -> bool:
        patience = self.request.patience
        scores = self.position.dev_f1
        if patience is None or len(scores) <= patience:
            return False
        return max(scores[-patience:]) < max(scores)

    def train_epoch(self) -> None:
        request = self.request
        position = self.position
        batches = self.task.batches(position.epoch)
        for batch in itertools.islice(batches, position.batch, None):
            self.step(batch)
            if time.monotonic() - self.saved >= request.checkpoint_seconds:
                self.save()

    def step(self, batch: list[Any]) -> None:
        request = self.request
        position = self.position
        samples = self.task.samples(batch)
        done = (position.samples + samples / 2) / self.total_samples
        for group in self.optimizer.param_groups:
            group["lr"] = request.learning_rate * rate_factor(done) * group.get("scale", 1)
        # Seeding each step makes a resumed run equal an undisturbed one.
        torch.manual_seed(hash((request.seed, position.samples)) % 2**63)
        loss = self.task.loss(batch, self.bf16)
        if not loss.isfinite():
            raise TrainingError(f"the loss became {loss.item()}; try a lower --learning-rate")
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.learned.values(), MAX_GRADIENT_NORM)
        self.optimizer.step()
        self.optimizer.zero_grad()
        position.batch += 1
        position.samples += samples
        emit("step", samples=samples, epoch=position.epoch + 1, loss=loss.item())

    def close_epoch(self) -> None:
        request = self.request
        position = self.position
        epoch = position.epoch + 1
        if not request.dev and epoch < request.epochs:
            position.epoch = epoch
            position.batch = 0
            return
        self.save()
        tokenizer = Path(request.tokenizer or Path(request.base) / "tokenizer.json")
        save_model(self.model, self.candidate(epoch), tokenizer, request.spec)
        if request.dev:
            free_cached_memory(self.device)
            position.dev_f1.append(dev_f1(request, self.candidate(epoch)))
            emit("epoch", epoch=epoch, dev_f1=position.dev_f1[-1])
        if not request.dev or position.dev_f1[-1] >= max(position.dev_f1) - request.dev_noise:
            position.best_epoch = epoch
        position.epoch = epoch
        position.batch = 0
        self.save()
        for other in set(range(1, epoch + 1)) - {position.best_epoch}:
            shutil.rmtree(self.candidate(other), ignore_errors=True)

    def candidate(self, epoch: int) -> Path:
        return Path(self.request.work) / f"epoch-{epoch}"

    def save(self) -> None:
        state = {
            "weights": self.learned,
            "optimizer": self.optimizer.state_dict(),
            "position": asdict(self.position),
        }
        scratch = self.state_path.with_suffix(".tmp")
        with scratch.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(self.state_path)
        self.saved = time.monotonic()

    def restore(self) -> None:
        state = torch.load(self.state_path, map_location=self.device, weights_only=True)
        self.model.load_state_dict(state["weights"], strict=False)
        self.optimizer.load_state_dict(state["optimizer"])
        match_layouts(self.optimizer)
        self.position = Position(**state["position"])
