"""Runs every CPU benchmark, and prints the tables of docs/performance.md."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import against_transformers
import data_stages
import extraction
import flat_memory
import from_python
import time_profile
from common import processor

METHOD = """\
Ratios are the baseline's time divided by ours, on the same cores in the same run. Our time covers
the whole process, and a baseline's only its decoding call. Against CTranslate2, each time is the
median of three runs."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the folder that pipelines/conll2003.toml wrote")
    parser.add_argument("documents", type=Path, help="a table of raw documents, in a column `text`")
    parser.add_argument("--only", nargs="+", metavar="SECTION")
    given = parser.parse_args()
    model, train, test = (given.run / name for name in ["model", "train.parquet", "test.parquet"])
    sections: dict[str, Callable[[Path], None]] = {
        "extraction": lambda work: extraction.report(model, test, given.documents, work),
        "profile": lambda work: time_profile.report(model, test, work),
        "transformers": lambda work: against_transformers.report(model, test, work),
        "python": lambda work: from_python.report(given.documents, work),
        "data": lambda work: data_stages.report(train, work),
        "memory": lambda work: flat_memory.report(train, work),
    }
    if unknown := set(given.only or []) - set(sections):
        parser.error(f"no section {min(unknown)}; choose from {', '.join(sections)}")
    print(f"{processor()}\n\n{METHOD}\n")
    for name in given.only or sections:
        print(f"## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as work:
            sections[name](Path(work))


if __name__ == "__main__":
    main()
