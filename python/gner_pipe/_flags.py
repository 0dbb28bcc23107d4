"""Keyword arguments as the command line's flags."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, TypeAlias

from ._errors import InputError

Location: TypeAlias = str | os.PathLike[str]
"""A file, a folder, a pattern or an `s3://` URL."""
Device: TypeAlias = Literal["auto", "cpu", "cuda", "webgpu"]
Precision: TypeAlias = Literal["auto", "fp32", "fp16", "int8"]


def text_of(value: object) -> str:
    text = os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
    # No shell has done it.
    return str(Path.home()) + text[1:] if text.startswith("~/") else text


def flags_of(options: Mapping[str, object]) -> list[str]:
    """`None` and `False` leave a flag out, and a list repeats it."""
    flags = []
    for name, value in options.items():
        # `from` is a reserved word.
        flag = "--from" if name == "format" else "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif isinstance(value, Iterable) and not isinstance(value, str):
            if not (items := list(value)):
                raise InputError(f"{name}: the list is empty; fill it, or leave it out")
            flags += [f"{flag}={text_of(item)}" for item in items]
        elif value is not None and value is not False:
            flags.append(f"{flag}={text_of(value)}")
    return flags


def kept(columns: Iterable[str] | None) -> Iterable[str] | None:
    """The command line's word for no columns is an empty one."""
    return columns if columns is None or isinstance(columns, str) else list(columns) or ""
