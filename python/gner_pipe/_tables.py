"""Converts strings, dicts, data frames and other Python collections to an Arrow table."""

import logging
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from ._errors import InputError

HALF_OF_A_PAIR = re.compile("[\ud800-\udfff]")
CONVERSION_ERRORS = (pa.ArrowException, UnicodeError, OverflowError, TypeError)


class ArrowStream(Protocol):
    """A table, frame, column or reader of pyarrow, pandas, Polars, DuckDB and others."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Rows: TypeAlias = ArrowStream | Mapping[str, Any] | Iterable[Mapping[str, Any]]
"""A table, a dict of columns, or dicts or named tuples that are rows."""
Documents: TypeAlias = Rows | str | Iterable[str | None]


def is_a(value: object, module: str, name: str) -> bool:
    """Like `isinstance`, without importing a library that the user may not have."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")


def is_missing(value: object) -> bool:
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or value is getattr(sys.modules.get("pandas"), "NA", None)


def as_row(value: object) -> Mapping[str, Any] | None:
    """`value` as one row, if it is a named tuple or a dict with a scalar value."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, Mapping) and any(map(is_scalar, value.values())):
        return value
    return None


def is_scalar(value: object) -> bool:
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def text_array(texts: Sequence[Any], place: str, rows_before: int) -> pa.Array:
    for number, text in enumerate(texts, rows_before + 1):
        if not isinstance(text, str) and not is_missing(text):
            problem = f"{text!r:.80} is not a string, but {type(text).__name__}"
            raise InputError(f"{place}, row {number}: {problem}; give values of one type")
    try:
        return pa.array(texts, pa.large_string(), from_pandas=True)
    except UnicodeEncodeError:
        mended = [None if is_missing(it) else HALF_OF_A_PAIR.sub("\ufffd", it) for it in texts]
        count = sum(new is not None and new != old for new, old in zip(mended, texts, strict=True))
        note = "texts in which half of a surrogate pair became U+FFFD: %d"
        logging.getLogger("gner_pipe").warning(note, count)
        return pa.array(mended, pa.large_string())


def column_of(values: Any, place: str, rows_before: int) -> pa.Array | pa.ChunkedArray:
    """Strings go through `text_array`, which repairs surrogates and names a bad value's row."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    is_python = isinstance(values, list | tuple) or str(getattr(values, "dtype", "")) == "object"
    if is_python and any(isinstance(value, str) for value in values):
        return text_array(list(values), place, rows_before)
    try:
        return pa.array(values, from_pandas=is_a(values, "pandas", "Series") or None)
    except CONVERSION_ERRORS as error:
        raise unfit(place, error) from error


def of_columns(columns: Iterable[tuple[Any, Any]], name: str, rows_before: int) -> pa.Table:
    named = [(str(key), values) for key, values in columns]
    arrays = [column_of(values, f"<{name}>, column `{key}`", rows_before) for key, values in named]
    return pa.Table.from_arrays(arrays, [key for key, _ in named])


def of_items(items: list[Any], column: str, name: str, rows_before: int) -> pa.Table:
    rows = [{} if is_missing(item) else as_row(item) or item for item in items]
    if not any(rows) or not all(isinstance(row, Mapping) for row in rows):
        return pa.table({column: text_array(items, f"<{name}>", rows_before)})
    # pyarrow would take the columns from the first row alone.
    keys = dict.fromkeys(key for row in rows for key in row)
    return of_columns(((key, [row.get(key) for row in rows]) for key in keys), name, rows_before)


def converted(rows: Any, column: str, name: str, rows_before: int) -> pa.Table:
    if isinstance(rows, pa.Table):
        return rows
    if is_a(rows, "pandas", "Series"):
        rows = rows.to_frame(column)
    if is_a(rows, "pandas", "DataFrame"):
        # Named index levels become columns. An unnamed index holds only row numbers.
        levels = [it for it in rows.index.names if it is not None and it not in rows.columns]
        return of_columns((rows.reset_index(levels) if levels else rows).items(), name, rows_before)
    if is_a(rows, "datasets", "Dataset"):
        return rows.with_format("arrow")[:]
    if isinstance(rows, str) or as_row(rows):
        return of_items([rows], column, name, rows_before)
    if isinstance(rows, Mapping):
        return of_columns(rows.items(), name, rows_before)
    if is_arrow(rows):
        if isinstance(rows, pa.RecordBatch | pa.RecordBatchReader):
            return pa.table(rows)
        values = pa.chunked_array(rows if hasattr(rows, "__arrow_c_stream__") else [pa.array(rows)])
        return pa.table(values if pa.types.is_struct(values.type) else {column: values})
    if is_scalar(rows):
        problem = f"{rows!r:.80} is no table, but {type(rows).__name__}"
        raise InputError(f"<{name}>: {problem}; give strings or a table, or a file to `extract`")
    return of_items(list(rows), column, name, rows_before)


def unfit(place: str, error: Exception) -> InputError:
    remedy = "give columns of one length, each with values of one type, and valid Unicode"
    return InputError(f"{place}: Arrow cannot hold it ({error}); {remedy}")


def as_table(rows: object, name: str, column: str = "text", rows_before: int = 0) -> pa.Table:
    """Plain strings become the column `column`. `name` and `rows_before` are for errors."""
    try:
        table = converted(rows, column, name, rows_before)
        # Rust does not validate data that arrives through Arrow's C interface.
        table.validate(full=True)
    except pa.ArrowException as error:
        raise unfit(f"<{name}>", error) from error
    return table
