"""Flat, nested and discontinuous named entities, with exact offsets.

    found = gner_pipe.Extractor().extract(["Ada Lovelace lived in London."])

Each command is a function too. Progress and warnings go to the `gner_pipe` logger.
"""

import importlib
import os
from typing import TYPE_CHECKING

from ._errors import Error, FileError, InputError
from ._native import __version__

if TYPE_CHECKING:
    from ._extractor import Extractor
    from ._stages import (
        augment,
        compare,
        convert,
        evaluate,
        export,
        extract,
        inspect,
        labels,
        pick,
        redact,
        report,
        robustness,
        run,
        sql,
        tokenize,
        train,
    )
else:

    def __getattr__(name: str) -> object:
        """The command starts through this module, and should not wait for pyarrow."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "._extractor" if name == "Extractor" else "._stages"
        return getattr(importlib.import_module(home, __name__), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Error",
    "Extractor",
    "FileError",
    "InputError",
    "__version__",
    "augment",
    "compare",
    "convert",
    "evaluate",
    "export",
    "extract",
    "inspect",
    "labels",
    "pick",
    "redact",
    "report",
    "robustness",
    "run",
    "sql",
    "tokenize",
    "train",
]

# ONNX Runtime reads this when it is loaded.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
