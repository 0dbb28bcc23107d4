"""Schedules a job on Ray. The compiled module plans it, writes its parts and finishes its folder.

Each actor reads its own rows and writes its own parts, so no document passes through Ray.
"""

import json
import logging
import os
import pickle
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import ray

from .. import _native
from .._errors import Error
from ._attempts import MOST_ATTEMPTS, AttemptsActor, fatal_part

REPORT_SECONDS = 30
log = logging.getLogger("gner_pipe")


@dataclass(frozen=True)
class Job:
    arguments: list[str]
    """The inputs and flags of `gner-pipe extract`, or with `redact` of that command."""
    output: str
    rows_per_part: int
    actors: int | None
    cpus_per_actor: int
    gpus_per_actor: float
    address: str | None
    redact: bool = False


class PartActor:
    def __init__(self, briefing: str, attempts: Any = None) -> None:
        self.briefing = briefing
        self.attempts = attempts
        self.worker: _native.Worker | None = None

    def outcome(self, assignment: str) -> str | Error:
        """A receipt. An error is returned too, since Ray would bury its message in tracebacks."""
        try:
            # Not in the constructor, where a failure would have Ray start new actors for ever.
            self.worker = self.worker or _native.Worker(self.briefing)
            return self.worker.write(assignment)
        except Error as error:
            return error

    def __call__(self, batch: pa.Table) -> pa.Table:
        [row] = batch.to_pylist()
        is_fatal = ray.get(self.attempts.begin.remote(row["number"])) > MOST_ATTEMPTS
        outcome = fatal_part(row["assignment"]) if is_fatal else self.outcome(row["assignment"])
        return pa.table({"outcome": [pickle.dumps(outcome)]})


def connect(job: Job) -> None:
    if ray.is_initialized():
        return
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(job.address, logging_level=logging.WARNING)
    if job.actors is None:
        return
    wanted = {"CPU": job.actors * job.cpus_per_actor, "GPU": job.actors * job.gpus_per_actor}
    for resource, amount in wanted.items():
        if amount > (present := ray.cluster_resources().get(resource, 0)):
            log.warning(
                "the job asks for %g %ss, and the cluster has %g", amount, resource, present
            )


def most_actors(job: Job) -> int:
    """As many as fit now; one, for an autoscaler to see, if none does."""
    present = ray.cluster_resources()
    needs = {"CPU": job.cpus_per_actor, "GPU": job.gpus_per_actor}
    fitting = min(int(present.get(name, 0) // need) for name, need in needs.items() if need)
    if not fitting:
        log.warning("no node has %s yet; waiting for one", needs)
    return max(fitting, 1)


def totals_of(receipts: list[str]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for receipt in receipts:
        summary = json.loads(receipt)["summary"]
        totals.update({name: summary[name] for name in ["rows", "mentions", "errors"]})
    return totals


def write_parts(job: Job, briefing: str, assignments: list[str]) -> list[str]:
    """Returns a receipt for each assignment."""
    connect(job)
    actors = min(job.actors or most_actors(job), len(assignments))
    ray.data.DataContext.get_current().enable_progress_bars = False
    items = [{"number": number, "assignment": it} for number, it in enumerate(assignments)]
    attempts = AttemptsActor.remote()
    written = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
        PartActor,
        fn_constructor_args=(briefing, attempts),
        batch_format="pyarrow",
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=1),
        num_cpus=job.cpus_per_actor,
        num_gpus=job.gpus_per_actor,
    )
    receipts: list[str] = []
    log.info("parts to do: %d; actors: %d", len(assignments), actors)
    started = reported = time.monotonic()
    for row in written.iter_rows():
        outcome = pickle.loads(row["outcome"])
        if isinstance(outcome, Error):
            raise outcome
        receipts.append(outcome)
        if time.monotonic() - reported >= REPORT_SECONDS:
            reported = time.monotonic()
            rate = totals_of(receipts)["rows"] / (reported - started)
            log.info("%d of %d parts, %.0f rows/s", len(receipts), len(assignments), rate)
    return receipts


def run(job: Job) -> Counter[str]:
    """Returns the rows, mentions and errors of the parts that this run wrote."""
    arguments = [f"--output={job.output}", *job.arguments]
    has_gpu = job.gpus_per_actor > 0
    coordinator = _native.Coordinator(arguments, has_gpu, job.cpus_per_actor, job.redact)
    if coordinator.would_replace:
        # A cluster that cannot be reached must not cost the earlier job.
        connect(job)
    totals: Counter[str] = Counter()
    while work := coordinator.begin_round(job.rows_per_part):
        briefing, assignments = work
        receipts = write_parts(job, briefing, assignments) if assignments else []
        coordinator.finish_round(receipts)
        totals += totals_of(receipts)
    return totals
