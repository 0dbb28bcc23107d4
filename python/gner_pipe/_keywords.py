"""Keyword arguments. They are the flags of the command line, which the compiled module lists."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, TypeVar

import pyarrow as pa

from . import _native
from ._errors import InputError
from ._tables import as_row, as_table, is_arrow

Location: TypeAlias = str | os.PathLike[str]
"""A file, a folder, a pattern or an `s3://` URL."""
Item: TypeAlias = str | tuple[str, pa.Table]
"""A value as text, or a table with its name."""
Keywords: TypeAlias = dict[str, list[Item]]
Function = TypeVar("Function", bound=Callable[..., object])

# The flags that a function has in another form, or that mean nothing to one.
NO_KEYWORDS = {"input", "json", "query", "quiet", "set", "table", "text"}


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def text_of(value: object) -> str:
    text = os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
    # A shell would have expanded it.
    return str(Path.home()) + text[1:] if text.startswith("~/") else text


def text_columns(names: str | Sequence[str] | None) -> list[str]:
    """Plain strings become a column with the first of these names."""
    return [names] if names and isinstance(names, str) else list(names or ["text"])


def table_item(table: object, name: str, column: str = "text") -> Item:
    if is_path(table):
        return text_of(table)
    if isinstance(table, list | tuple) and any(map(is_path, table)):
        raise InputError(f"<{name}>: a list of paths is not one table; give a folder or a pattern")
    return name, as_table(table, name, column)


def table_items(tables: object, column: str = "text") -> list[Item]:
    """The names of tables in memory are in the ids that are made for their rows."""
    is_many = isinstance(tables, list | tuple | Iterator) and not is_arrow(tables)
    items = list(tables) if is_many and isinstance(tables, Iterable) else [tables]
    if is_many and any(isinstance(item, Mapping) or as_row(item) for item in items):
        items = [items]
    names = ["table", *(f"table-{number}" for number in range(2, len(items) + 1))]
    return [table_item(item, name, column) for item, name in zip(items, names, strict=False)]


def term_items(terms: object) -> list[Item]:
    paths = terms if isinstance(terms, list | tuple) else [terms]
    if all(map(is_path, paths)):
        return list(map(text_of, paths))
    if isinstance(terms, Mapping) and all(isinstance(it, str | None) for it in terms.values()):
        terms = {"term": list(terms), "label": list(terms.values())}
    return [("terms", as_table(terms, "terms"))]


def items_of(keyword: "_native.Keyword", value: object) -> list[Item]:
    name, kind = keyword["name"], keyword["kind"]
    if kind == "switch" and str(value) != "True":
        raise InputError(f"{name}: it is {value}; give True or False")
    if name == "terms":
        return term_items(value)
    if kind in ("table", "tables"):
        return [table_item(value, name)] if kind == "table" else table_items(value)
    if isinstance(value, Mapping):
        ways = {key: [it] if isinstance(it, str) else it for key, it in value.items()}
        return [f"{key}={','.join(it)}" for key, it in ways.items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        texts = list(map(text_of, value))
        return ["/".join(texts)] if name == "shard" else [*texts]
    return (
        [*text_of(value).split(keyword["separator"])] if keyword["separator"] else [text_of(value)]
    )


@functools.cache
def known_keywords(command: str | None) -> "dict[str, _native.Keyword]":
    """Those of a command, or with `None` of an extractor."""
    return {it["name"]: it for it in _native.keywords(command) if it["name"] not in NO_KEYWORDS}


def keywords_of(command: str | None, options: Mapping[str, object]) -> Keywords:
    """`None` and `False` leave an option at its default."""
    # The options for which an empty list has a meaning.
    empty: Keywords = {"keep_columns": [""], "kinds": ["none"], "wording": []}
    keywords: Keywords = {}
    for name, value in options.items():
        if name not in known_keywords(command):
            raise TypeError(
                f"{command or 'Extractor'}() got an unexpected keyword argument {name!r}"
            )
        if value is None or value is False:
            continue
        items = items_of(known_keywords(command)[name], value)
        if not items and name not in empty:
            raise InputError(f"{name}: the list is empty; fill it, or leave it out")
        keywords[name] = items or empty[name]
    return keywords


def with_keywords(function: Function, keywords: "Iterable[_native.Keyword]") -> Function:
    """Shows `keywords` in place of `**options` in a function's signature, and in its help."""
    signature = inspect.signature(function)
    own = [it for it in signature.parameters.values() if it.kind != it.VAR_KEYWORD]
    lines = [inspect.cleandoc(function.__doc__ or ""), ""]
    for keyword in keywords:
        name, default = keyword["name"], False if keyword["kind"] == "switch" else None
        if name not in signature.parameters:
            own.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
            lines.append(f"{name}: {keyword['help'].strip()}")
    function.__dict__["__signature__"] = signature.replace(parameters=own)
    function.__doc__ = "\n".join(lines).strip()
    return function
