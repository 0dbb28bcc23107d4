"""`Extractor` inside DuckDB, Polars and Spark. Each gives the column `entities` for `text`."""

import functools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

import gner_pipe

MENTIONS = (
    "struct<label: string, text: string, "
    "spans: array<struct<start_char: int, end_char: int>>, score: float>"
)


def entities_of(texts: Any) -> pa.ChunkedArray:
    """The model loads once in each process. A null text has no mentions."""
    return extractor().extract(pa.table({"text": texts.fill_null("")}))["entities"]


@functools.cache
def extractor() -> gner_pipe.Extractor:
    # With `strict`, a text that cannot be read fails, instead of seeming to have no mentions.
    return gner_pipe.Extractor(strict=True)


def in_duckdb(connection: Any, table: str) -> Any:
    result = connection.from_arrow(extractor().extract([]).select(["entities"])).types[0]
    connection.create_function("entities_of", entities_of, ["VARCHAR"], result, type="arrow")
    return connection.table(table).select("*, entities_of(text) AS entities")


def in_polars(frame: Any) -> Any:
    import polars as pl

    result = pl.Series(entities_of(pa.array([], pa.string()))).dtype
    found = pl.col("text").map_batches(
        lambda texts: pl.Series(entities_of(texts.to_arrow())), result, is_elementwise=True
    )
    return frame.with_columns(entities=found)


def with_entities(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield batch.append_column("entities", entities_of(batch["text"]).combine_chunks())


def in_spark(frame: Any) -> Any:
    """Each executor needs this module and gner-pipe."""
    return frame.mapInArrow(with_entities, f"{frame.schema.toDDL()}, entities array<{MENTIONS}>")
