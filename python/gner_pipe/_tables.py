"""Whatever holds rows in Python, as an Arrow table."""

import logging
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from ._errors import InputError

HALF_OF_A_PAIR = re.compile("[\ud800-\udfff]")


class ArrowStream(Protocol):
    """A table, frame, column or reader of pyarrow, pandas, Polars, DuckDB and others."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Rows: TypeAlias = ArrowStream | Mapping[str, Any] | Iterable[Mapping[str, Any]]
"""A table, a dict of columns, or dicts that are rows."""
Documents: TypeAlias = Rows | str | Iterable[str | None]


def is_a(value: object, module: str, name: str) -> bool:
    """Without importing a library that the user may not have."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def text_array(texts: Sequence[Any], name: str, rows_before: int) -> pa.Array:
    for number, text in enumerate(texts, rows_before + 1):
        if not isinstance(text, str) and not is_missing(text):
            problem = f"{text!r:.80} is not a string, but {type(text).__name__}"
            raise InputError(f"<{name}>, row {number}: {problem}; give strings, or a table")
    try:
        return pa.array(texts, pa.large_string(), from_pandas=True)
    except UnicodeEncodeError:
        mended = [None if is_missing(it) else HALF_OF_A_PAIR.sub("\ufffd", it) for it in texts]
        count = sum(new is not None and new != old for new, old in zip(mended, texts, strict=True))
        note = "texts in which half of a surrogate pair became U+FFFD: %d"
        logging.getLogger("gner_pipe").warning(note, count)
        return pa.array(mended, pa.large_string())


def converted(rows: Any, column: str, name: str, rows_before: int) -> pa.Table:
    if isinstance(rows, pa.Table):
        return rows
    if is_a(rows, "pandas", "DataFrame"):
        # A named index is data, but the numbers that a filter leaves behind are not.
        is_named = any(level is not None for level in rows.index.names)
        return pa.Table.from_pandas(rows, preserve_index=is_named)
    if is_a(rows, "datasets", "Dataset"):
        return rows.with_format("arrow")[:]
    if isinstance(rows, Mapping):
        return pa.table(dict(rows))
    if is_arrow(rows):
        if isinstance(rows, pa.RecordBatch | pa.RecordBatchReader):
            return pa.table(rows)
        values = pa.chunked_array(rows if hasattr(rows, "__arrow_c_stream__") else [pa.array(rows)])
        return pa.table(values if pa.types.is_struct(values.type) else {column: values})
    if isinstance(rows, bytes) or not isinstance(rows, Iterable):
        problem = f"{rows!r:.80} is no table, but {type(rows).__name__}"
        raise InputError(f"<{name}>: {problem}; give strings or a table, or a file to `extract`")
    items: list[Any] = [rows] if isinstance(rows, str) else list(rows)
    if items and all(isinstance(item, Mapping) for item in items):
        # pyarrow would take the columns from the first row alone.
        names = dict.fromkeys(key for item in items for key in item)
        return pa.table({key: [item.get(key) for item in items] for key in names})
    return pa.table({column: text_array(items, name, rows_before)})


def as_table(rows: object, name: str, column: str = "text", rows_before: int = 0) -> pa.Table:
    """Bare texts become `column`. `name` and `rows_before` place an error."""
    try:
        table = converted(rows, column, name, rows_before)
        # Rust trusts what crosses the C interface.
        table.validate(full=True)
    except (pa.ArrowException, UnicodeError, OverflowError) as error:
        remedy = "give each column values of one type, and valid Unicode"
        raise InputError(f"<{name}>: Arrow cannot hold it ({error}); {remedy}") from error
    return table
