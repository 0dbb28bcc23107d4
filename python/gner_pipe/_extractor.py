"""A model that is loaded once, for texts and tables in memory."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import pyarrow as pa

from . import _native
from ._errors import InputError
from ._keywords import (
    Function,
    Keywords,
    Location,
    keywords_of,
    known_keywords,
    text_columns,
    with_keywords,
)
from ._tables import ArrowStream, Documents, as_row, as_table, is_a, is_arrow, is_missing, is_scalar

# How many single documents a stream gathers, which is enough to fill every core's batch.
GROUPED_DOCUMENTS = 1024
# Bounds the memory of a stream in which very many rows have one `doc_id`.
MOST_GROUPED_ROWS = 64 * GROUPED_DOCUMENTS

T = TypeVar("T")

ROW_KEYWORDS = {name: it for name, it in known_keywords(None).items() if it["heading"] == "Rows"}
"""Those that may differ from call to call."""


def with_all_keywords(method: Function) -> Function:
    return with_keywords(method, known_keywords(None).values())


def with_row_keywords(method: Function) -> Function:
    return with_keywords(method, ROW_KEYWORDS.values())


def is_one_document(item: object) -> bool:
    if type(item) is tuple:
        problem = f"the tuple {item!r:.80} could be a row or a batch"
        raise InputError(f"<table>: {problem}; give a dict for a row, or a list for a batch")
    return isinstance(item, str) or is_missing(item) or as_row(item) is not None


def whole_documents(rows: Iterable[T], doc_id: Callable[[T], object]) -> Iterator[list[T]]:
    """Gathers rows, and ends a batch only where the `doc_id` changes."""
    batch: list[T] = []
    for row in rows:
        if len(batch) >= GROUPED_DOCUMENTS:
            is_new_document = is_missing(doc_id(row)) or doc_id(row) != doc_id(batch[-1])
            if is_new_document or len(batch) >= MOST_GROUPED_ROWS:
                yield batch
                batch = []
        batch.append(row)
    if batch:
        yield batch


def slices_by_document(table: Any, doc_ids: pa.ChunkedArray) -> Iterator[Any]:
    for rows in whole_documents(range(len(table)), lambda row: doc_ids[row].as_py()):
        yield table[rows[0] : rows[-1] + 1]


def batches_of(source: Any, column: str, has_context: bool) -> Iterator[Any]:
    """If the model reads a document's rows together, the batches made here keep them together."""
    if is_a(source, "datasets", "Dataset"):
        dataset = source.with_format("arrow")
        if has_context and "doc_id" in dataset.column_names:
            yield from slices_by_document(dataset, dataset.select_columns("doc_id")[:]["doc_id"])
        else:
            yield from dataset.iter(GROUPED_DOCUMENTS)
    elif isinstance(source, pa.RecordBatchReader):
        yield from source
    elif is_scalar(source) or isinstance(source, Mapping) or is_arrow(source):
        table = as_table(source, "table", column)
        if has_context and "doc_id" in table.column_names:
            yield from slices_by_document(table, table["doc_id"])
        else:
            yield from table.to_batches(GROUPED_DOCUMENTS)
    else:
        for are_single, items in itertools.groupby(source, is_one_document):
            if not are_single:
                yield from items
            elif has_context:
                yield from whole_documents(items, lambda row: (as_row(row) or {}).get("doc_id"))
            else:
                while batch := list(itertools.islice(items, GROUPED_DOCUMENTS)):
                    yield batch


class Extractor:
    """Finds mentions with `model`: a folder, a Hugging Face name, or by default the built-in one.

    The options are the flags of `gner-pipe extract`. Threads may share an extractor, and one that
    is unpickled loads its model again.
    """

    @with_all_keywords
    def __init__(self, model: Location | None = None, **options: Any) -> None:
        self.__setstate__((keywords_of(None, options | {"model": model}), None))

    def __getstate__(self) -> tuple[Keywords, str | None]:
        # With the fingerprint, a cache that is keyed on the pickle notices a retrained model.
        return self._keywords, self._native.fingerprint

    def __setstate__(self, state: tuple[Keywords, str | None]) -> None:
        self._keywords, _ = state
        self._native = _native.Extractor(self._keywords)

    def __repr__(self) -> str:
        return f"<gner_pipe.Extractor for {', '.join(self.labels)}, on {self._native.placement}>"

    @property
    def labels(self) -> list[str]:
        """Those that its mentions may have, sorted."""
        return self._native.labels

    @with_row_keywords
    def extract(self, texts_or_table: Documents, **options: Any) -> pa.Table:
        """A table of entity sets, with a row for each text or row, in order.

        A row that cannot be processed is kept with its `error`, unless `strict` makes that an
        exception. A row with no id gets `table#N`, where N counts from 1.
        """
        return self._extract(texts_or_table, self._keywords_with(options))

    @with_row_keywords
    def stream(
        self, batches: Iterable[Documents] | ArrowStream, **options: Any
    ) -> Iterator[pa.RecordBatch]:
        """As `extract`, but takes one batch at a time, and yields one for it.

        Single texts or rows are gathered into batches. Made-up ids count on through the stream.
        """
        keywords = self._keywords_with(options)
        columns = self._text_columns(keywords)
        done = 0
        for batch in batches_of(batches, columns[0], self._native.has_context):
            found = self._extract(batch, keywords, rows_before=done)
            done += found.num_rows // len(columns)
            whole = found.combine_chunks().to_batches()
            yield from whole or [pa.RecordBatch.from_pylist([], found.schema)]

    def _keywords_with(self, options: Mapping[str, object]) -> Keywords | None:
        """`None` if a call adds nothing to the extractor's own."""
        for name in options.keys() - ROW_KEYWORDS:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
        added = keywords_of(None, options)
        return self._keywords | added if added else None

    def _text_columns(self, keywords: Keywords | None) -> list[str]:
        return text_columns([str(it) for it in (keywords or self._keywords).get("text_column", [])])

    def _extract(
        self, documents: Documents, keywords: Keywords | None, rows_before: int = 0
    ) -> pa.Table:
        """Made-up ids count on from `rows_before`."""
        table = as_table(documents, "table", self._text_columns(keywords)[0], rows_before)
        return self._native.extract(table, keywords, rows_before)
