"""Parquet to Parquet. Ray Data hands out the parts; each actor reads and writes its own.

So the rows keep their order and their ids, a part that Ray runs twice is stored once, and the
same command resumes.
"""

import logging
import os
import pickle
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray

from .._errors import Error, FileError, InputError
from .._extractor import Extractor
from .._stages import set_limits
from ._actor import ExtractActor
from ._folder import Folder
from ._plan import Part, list_files, plan

FORMAT_VERSION = 1
REPORT_SECONDS = 30
log = logging.getLogger("gner_pipe")


@dataclass(frozen=True)
class Job:
    inputs: list[str]
    output: str
    options: dict[str, Any]
    """For `ExtractActor`."""
    max_document_size: str | None
    rows_per_part: int
    actors: int | None
    cpus_per_actor: int
    gpus_per_actor: float
    address: str | None
    overwrite: bool


class PartActor:
    def __init__(self, job: Job, folder: Folder, schema: pa.Schema, record: dict[str, Any]) -> None:
        self.job, self.folder, self.schema, self.record = job, folder, schema, record
        self.actor: ExtractActor | None = None

    def load(self) -> ExtractActor:
        """Not in the constructor, where a failure would have Ray start new actors for ever."""
        if self.folder.record() != self.record:
            problem = "a worker does not see this job there"
            raise InputError(f"{self.job.output}: {problem}; give a folder that all nodes share")
        set_limits(max_document_size=self.job.max_document_size)
        actor = ExtractActor(**self.job.options)
        if actor._extractor._native.fingerprint != self.record["model"]:
            problem = "a worker has another model by this name"
            raise InputError(f"{self.job.options['model']}: {problem}; give all nodes the same")
        return actor

    def write(self, part: Part) -> Counter[str]:
        self.actor = self.actor or self.load()
        rows = [self.schema.empty_table(), part.read()]
        documents = pa.concat_tables(rows, promote_options="permissive")
        extractor, columns = self.actor._extractor, self.actor._columns
        found = extractor._extract(documents, part.file.name, part.start, *columns)
        self.folder.put_table(part.name, found)
        mentions = sum(len(chunk.flatten()) for chunk in found["entities"].chunks)
        errors = len(found) - found["error"].null_count
        return Counter(parts=1, rows=len(found), mentions=mentions, errors=errors)

    def outcome(self, part: Part) -> Counter[str] | Error:
        """An error is returned, since Ray would bury its message in tracebacks."""
        try:
            return self.write(part)
        except Error as error:
            return error
        except (OSError, pa.ArrowException) as error:
            place = f"{part.file.path}, rows {part.start + 1} to {part.stop}"
            return FileError(f"{place}: {error}; once that is mended, the same command resumes")

    def __call__(self, batch: pa.Table) -> pa.Table:
        outcomes = map(self.outcome, map(pickle.loads, batch["part"].to_pylist()))
        return pa.table({"outcome": [pickle.dumps(outcome) for outcome in outcomes]})


def with_model_found(job: Job) -> Job:
    """Workers have working folders of their own."""
    model = job.options["model"]
    if model != "starter" and Path(model).is_dir():
        return replace(job, options={**job.options, "model": str(Path(model).resolve())})
    return job


def describe(job: Job, schema: pa.Schema, stamps: list[list[str]]) -> dict[str, Any]:
    """All that decides the job's rows. What a worker would refuse is refused here, at once."""
    options = job.options
    device = options["device"] or ("cuda" if job.gpus_per_actor else "cpu")
    usual = {"cpu": "int8", "cuda": "fp16", "webgpu": "fp32"}[device]
    set_limits(max_document_size=job.max_document_size)
    trial = Extractor(
        options["model"],
        device="cpu",
        precision=options["precision"] if device == "cpu" else "auto",
        min_score=options["min_score"],
        batch_tokens=options["batch_tokens"],
        offline=options["offline"],
    )
    columns = {name: options[name] for name in ["text_column", "id_column", "keep_columns"]}
    trial.extract(schema.empty_table(), **columns)
    return {
        "format_version": FORMAT_VERSION,
        "inputs": stamps,
        "model": trial._native.fingerprint,
        "precision": usual if options["precision"] == "auto" else options["precision"],
        "min_score": options["min_score"],
        "max_document_size": job.max_document_size,
        "rows_per_part": job.rows_per_part,
        **columns,
    }


def connect(job: Job) -> None:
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


def write_parts(job: Job, parts: list[Part], *shared: object) -> Counter[str]:
    actors = min(job.actors or most_actors(job), len(parts))
    ray.data.DataContext.get_current().enable_progress_bars = False
    items = [{"part": pickle.dumps(part)} for part in parts]
    written = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
        PartActor,
        fn_constructor_args=(job, *shared),
        batch_format="pyarrow",
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=1),
        num_cpus=job.cpus_per_actor,
        num_gpus=job.gpus_per_actor,
    )
    totals: Counter[str] = Counter()
    log.info("parts to do: %d; actors: %d", len(parts), actors)
    started = reported = time.monotonic()
    for row in written.iter_rows():
        outcome = pickle.loads(row["outcome"])
        if isinstance(outcome, Error):
            raise outcome
        totals.update(outcome)
        if time.monotonic() - reported >= REPORT_SECONDS:
            reported = time.monotonic()
            rate = totals["rows"] / (reported - started)
            log.info("%d of %d parts, %.0f rows/s", totals["parts"], len(parts), rate)
    return totals


def run(job: Job) -> Counter[str]:
    """Returns the rows, mentions and errors of the parts that this run wrote."""
    job, folder = with_model_found(job), Folder(job.output)
    files = [file for location in job.inputs for file in list_files(location, folder.path)]
    parts, schema = plan(files, job.rows_per_part)
    record = describe(job, schema, [[file.name, file.stamp] for file in files])
    done = folder.begin(record, job.overwrite)
    missing = [part for part in parts if part.name not in done]
    if done:
        log.info("resuming after %d of %d parts", len(parts) - len(missing), len(parts))
    totals: Counter[str] = Counter()
    if missing:
        folder.resume()
        connect(job)
        totals = write_parts(job, missing, folder, schema, record)
    folder.finish({part.name for part in parts})
    return totals
