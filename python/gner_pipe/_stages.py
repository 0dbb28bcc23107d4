"""The commands as functions. A keyword is the flag of that name, and `None` is its default."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import pyarrow as pa

from . import _native
from ._errors import FileError, InputError
from ._keywords import (
    Function,
    Item,
    Location,
    keywords_of,
    known_keywords,
    table_item,
    table_items,
    text_columns,
    text_of,
    with_keywords,
)
from ._tables import Rows

Table: TypeAlias = Location | Rows
"""A stored table, or one in memory."""
Inputs: TypeAlias = Table | Iterable[Table]
TableUnlessWritten: TypeAlias = pa.Table | Any
"""`None` if there is an `output`. Typed so that callers who give none need no check."""
Figures: TypeAlias = dict[str, Any]
"""What `--json` prints."""


def _stage(function: Function) -> Function:
    return with_keywords(function, known_keywords(function.__name__).values())


def _call(
    command: str, options: Mapping[str, Any], **ready: list[Item]
) -> tuple[str, TableUnlessWritten]:
    """Returns what the stage printed, and its table."""
    if "-" in (options.get(name) for name in ["output", "errors", "changes"]):
        raise InputError("-: a function does not write to standard output; name a file")
    return _native.run(command, keywords_of(command, options) | ready)


def _on_table(
    command: str, table: Table, options: Mapping[str, Any], name: str = "table"
) -> tuple[str, TableUnlessWritten]:
    return _call(command, options, input=[table_item(table, name)])


def _on_inputs(
    command: str, inputs: Inputs, options: Mapping[str, Any]
) -> tuple[str, TableUnlessWritten]:
    if not (items := table_items(inputs, text_columns(options.get("text_column"))[0])):
        raise InputError("inputs: the list is empty; give a path or a table")
    return _call(command, options, input=items)


def _figures(outcome: tuple[str, object]) -> Figures:
    return dict(json.loads(outcome[0]))


@_stage
def convert(inputs: Inputs, output: Location | None = None, **options: Any) -> TableUnlessWritten:
    """Reads a corpus into entity sets."""
    return _on_inputs("convert", inputs, options | {"output": output})[1]


@_stage
def inspect(table: Table, **options: Any) -> Figures:
    """Counts what entity sets hold, and finds their problems."""
    return _figures(_on_table("inspect", table, options))


@_stage
def augment(table: Table, output: Location | None = None, **options: Any) -> TableUnlessWritten:
    """Turns entity sets into training samples."""
    return _on_table("augment", table, options | {"output": output})[1]


@_stage
def tokenize(table: Table, output: Location, **options: Any) -> None:
    """Writes samples, or entity sets, as a folder of training shards."""
    _on_table("tokenize", table, options | {"output": output})


@_stage
def train(shards: Inputs, output: Location, **options: Any) -> Figures | Any:
    """Trains a model into the folder `output`. The same call resumes an interrupted run.

    `shards` may be a corpus or entity sets too. The dev scores are then returned, and else `None`.
    """
    printed, _ = _on_inputs("train", shards, options | {"output": output})
    return json.loads(printed) if printed else None


@_stage
def extract(inputs: Inputs, output: Location | None = None, **options: Any) -> TableUnlessWritten:
    """Finds the mentions in files or tables. With a folder as `output`, it resumes.

    A string is a path here: for texts, use `Extractor`. `shard` is `(I, N)`.
    """
    try:
        return _on_inputs("extract", inputs, options | {"output": output})[1]
    except FileError as error:
        error.add_note("Here a string is a path; for texts, use gner_pipe.Extractor().extract.")
        raise


@_stage
def pick(inputs: Inputs, output: Location | None = None, **options: Any) -> TableUnlessWritten:
    """Chooses the sentences to label next, each with the model's mentions."""
    return _on_inputs("pick", inputs, options | {"output": output})[1]


@_stage
def labels(model: Location | None = None, **options: Any) -> Figures:
    """A model's `defaults`, and under `measured` each label that has a recorded F1."""
    return _figures(_call("labels", options | {"model": model}))


@_stage
def evaluate(predictions: Table, gold: Table, **options: Any) -> Figures:
    """Scores predictions: `precision`, `recall` and `f1`, from 0 to 1, and their details."""
    return _figures(_on_table("evaluate", predictions, options | {"gold": gold}, "predictions"))


@_stage
def compare(before: Table, after: Table, **options: Any) -> Figures:
    """Counts what changed between two runs, and with `gold` tests the difference."""
    return _figures(_call("compare", options | {"before": before, "after": after}))


@_stage
def robustness(table: Table, **options: Any) -> Figures:
    """Scores a model on gold entity sets under the paper's two attacks."""
    return _figures(_on_table("robustness", table, options))


@_stage
def sql(
    query: str, tables: Mapping[str, Table] | None = None, **options: Any
) -> TableUnlessWritten:
    """Queries `tables`. Entity sets named `t` bring views, such as `t_mentions`."""
    if not isinstance(query, str):
        raise InputError(f"SQL: the query is {query!r:.80}; give a string")
    if not isinstance(tables, Mapping | None):
        raise InputError('tables: they have no names; give a dict, such as {"t": table}')
    named: list[Item] = []
    for name, table in (tables or {}).items():
        item = table_item(table, str(name))
        named.append(f"{name}={item}" if isinstance(item, str) else item)
    return _call("sql", options, query=[query], table=named)[1]


@_stage
def redact(table: Inputs, output: Location | None = None, **options: Any) -> TableUnlessWritten:
    """Replaces the personal data in documents, or the mentions of entity sets.

    `table` is any input of `extract`, or entity sets. From documents to a folder, it resumes.
    """
    return _on_inputs("redact", table, options | {"output": output})[1]


@_stage
def report(table: Table, output: Location, **options: Any) -> None:
    """Writes one HTML page with the figures, and the documents with their mentions drawn."""
    _on_table("report", table, options | {"output": output})


@_stage
def export(table: Table, output: Location, *, to: str, **options: Any) -> None:
    """Writes entity sets in another tool's format."""
    _on_table("export", table, options | {"output": output, "to": to})


@_stage
def run(
    pipeline: Location,
    parameters: Mapping[str, Location | int | float | bool] | None = None,
    **options: Any,
) -> str:
    """Runs a pipeline file, and returns what its stages printed."""
    settings: list[Item] = [
        f"{name}={str(value).lower() if isinstance(value, bool) else text_of(value)}"
        for name, value in (parameters or {}).items()
    ]
    return _call("run", options | {"pipeline": pipeline}, set=settings)[0]
