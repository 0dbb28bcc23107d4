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
from ._actor import ExtractActor
from ._folder import Folder
from ._plan import InputFile, Part, list_files, plan

FORMAT_VERSION = 1
REPORT_SECONDS = 30
RECORDED_OPTIONS = ["min_score", "max_document_size", "text_column", "id_column", "keep_columns"]
# The first is the default.
PRECISIONS = {"cpu": ["int8", "fp32"], "cuda": ["fp16", "fp32"], "webgpu": ["fp32", "fp16"]}
log = logging.getLogger("gner_pipe")


@dataclass(frozen=True)
class Job:
    inputs: list[str]
    output: str
    options: dict[str, Any]
    """For `ExtractActor`."""
    rows_per_part: int
    actors: int | None
    cpus_per_actor: int
    gpus_per_actor: float
    address: str | None
    overwrite: bool


def extract(actor: ExtractActor, documents: pa.Table, file: InputFile, start: int) -> pa.Table:
    """Each file has a text and an id column of its own, as it does for the command."""
    wanted = actor._options.keep_columns
    present = wanted and [name for name in wanted if name in documents.column_names]
    options = actor._options._replace(keep_columns=present)
    try:
        return actor._extractor._extract(documents, options, file.name, start)
    except InputError as error:
        raise InputError(str(error).replace("<table>", file.path, 1)) from error


class PartActor:
    def __init__(self, job: Job, folder: Folder, schema: pa.Schema, record: dict[str, Any]) -> None:
        self.job = job
        self.folder = folder
        self.schema = schema
        self.record = record
        self.actor: ExtractActor | None = None

    def load(self) -> ExtractActor:
        """Not in the constructor, where a failure would have Ray start new actors for ever."""
        if self.folder.record() != self.record:
            problem = "a worker does not see this job there"
            raise InputError(f"{self.job.output}: {problem}; give a folder that all nodes share")
        actor = ExtractActor(**self.job.options)
        if actor._extractor._native.fingerprint != self.record["model"]:
            problem = "a worker has another model by this name"
            raise InputError(f"{self.job.options['model']}: {problem}; give all nodes the same")
        return actor

    def write(self, part: Part) -> Counter[str]:
        self.actor = self.actor or self.load()
        found = extract(self.actor, part.read(), part.file, part.start)
        widened = pa.concat_tables([self.schema.empty_table(), found], promote_options="permissive")
        self.folder.put_table(part.name, widened)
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


def precision_of(job: Job) -> str:
    device = job.options["device"] or ("cuda" if job.gpus_per_actor else "cpu")
    possible = PRECISIONS[device]
    precision = str(job.options["precision"])
    if precision not in ["auto", *possible]:
        remedy = f"choose {' or '.join(possible)}"
        raise InputError(f"--precision {precision}: {device} has none; {remedy}")
    return possible[0] if precision == "auto" else precision


def output_schema(actor: ExtractActor, schemas: list[tuple[InputFile, pa.Schema]]) -> pa.Schema:
    """Columns that hold every file's rows."""
    for name in actor._options.keep_columns or []:
        if name and all(name not in schema.names for _, schema in schemas):
            remedy = f"choose from {', '.join(schemas[0][1].names)}"
            raise InputError(f"--keep-columns: no input has a column `{name}`; {remedy}")
    united: list[pa.Schema] = []
    for file, schema in schemas:
        own = extract(actor, schema.empty_table(), file, 0).schema
        try:
            united = [pa.unify_schemas([*united, own], promote_options="permissive")]
        except pa.ArrowException as error:
            problem = f"its columns do not fit those of the files before it ({error})"
            raise InputError(f"{file.path}: {problem}; leave it out with --keep-columns") from error
    return united[0]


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
    parts, schemas = plan(files, job.rows_per_part)
    # What a worker would refuse is refused here, before anything is replaced.
    precision = precision_of(job)
    trial = ExtractActor(**{**job.options, "device": "cpu", "precision": "auto"})
    schema = output_schema(trial, schemas)
    record = {
        "format_version": FORMAT_VERSION,
        "inputs": [[file.name, file.stamp] for file in files],
        "model": trial._extractor._native.fingerprint,
        "precision": precision,
        "rows_per_part": job.rows_per_part,
        **{name: job.options[name] for name in RECORDED_OPTIONS},
    }
    done = folder.finished_parts(record, job.overwrite)
    missing = [part for part in parts if part.name not in done]
    if done:
        log.info("resuming after %d of %d parts", len(parts) - len(missing), len(parts))
    totals: Counter[str] = Counter()
    if missing:
        connect(job)
        folder.begin(record, done)
        totals = write_parts(job, missing, folder, schema, record)
    folder.finish({part.name for part in parts})
    return totals
