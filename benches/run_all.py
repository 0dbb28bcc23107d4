"""Prints the tables of docs/performance.md, and draws its plot."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import against_taggers
import against_transformers
import data_stages
import documents
import extraction
import flat_memory
import from_python
import gpu_calls
import interfaces
import published_taggers
import repeats
import rules
import time_profile
import training
from common import processor

COLLECTIONS = {
    "news": "raw/wikinews_2020.csv",
    "contracts": "raw/sec-contracts/openings.jsonl.gz",
}


def sections(corpora: Path, runs: Path) -> dict[str, Callable[[Path], None]]:
    sequence = runs / "conll2003/model"
    parallel = runs / "conll2003-parallel/model"
    models = {"sequence": sequence, "parallel": parallel}
    train, dev, test = (runs / f"conll2003/{it}.parquet" for it in ["train", "dev", "test"])
    collections = {name: corpora / path for name, path in COLLECTIONS.items()}
    news = collections["news"]
    return {
        "taggers": lambda work: against_taggers.report(corpora, news, work),
        "published": lambda work: published_taggers.report(news, dev, work),
        "extraction": lambda work: extraction.report(sequence, parallel, test, news, work),
        "transformers": lambda work: against_transformers.report(sequence, test, work),
        "profile": lambda work: time_profile.report(models, test, work),
        "repeats": lambda work: repeats.report(collections, work),
        "rules": lambda work: rules.Bench(corpora, work).speed(),
        "documents": lambda work: documents.report(corpora / "documents", work),
        "interfaces": lambda work: interfaces.report(
            corpora / "raw/congress-press/all.jsonl.gz", work
        ),
        "python": lambda work: from_python.report(corpora / "raw/wikinews_2019.csv", work),
        "gpu": lambda work: gpu_calls.report(models, test, news, work),
        "training": lambda work: training.report(runs / "cadec", work),
        "data": lambda work: data_stages.report(train, work),
        "memory": lambda work: flat_memory.report(train, work),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument(
        "runs",
        type=Path,
        help="has conll2003, conll2003-parallel and cadec, as their pipelines write them",
    )
    parser.add_argument("--only", nargs="+", metavar="SECTION")
    given = parser.parse_args()
    known = sections(given.corpora, given.runs)
    if unknown := set(given.only or []) - set(known):
        parser.error(f"no section {min(unknown)}; choose from {', '.join(known)}")
    print(f"{processor()}\n")
    for name in given.only or known:
        print(f"## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as work:
            known[name](Path(work))


if __name__ == "__main__":
    main()
