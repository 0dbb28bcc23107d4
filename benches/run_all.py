"""Prints the tables of docs/performance.md, and draws its plot."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import against_taggers
import data_stages
import documents
import extraction
import flat_memory
import interfaces
import published_taggers
import rules
import training
from common import processor


def sections(corpora: Path, runs: Path) -> dict[str, Callable[[Path], None]]:
    train, test = (runs / f"conll2003/{it}.parquet" for it in ["train", "test"])
    models = {
        "T5-small, sequence decoder": runs / "conll2003/model",
        "T5-small, parallel decoder": runs / "conll2003-parallel/model",
        "Four MiniLM layers, parallel decoder": runs / "small",
    }
    news = corpora / "raw/wikinews_2020.csv"
    releases = corpora / "raw/congress-press/all.jsonl.gz"
    return {
        "taggers": lambda work: against_taggers.report(corpora, news, work),
        "interfaces": lambda work: interfaces.report(releases, work),
        "published": lambda work: published_taggers.speeds(news, work),
        "extraction": lambda work: extraction.report(models, test, work),
        "rules": lambda work: rules.Bench(corpora, work).speed(),
        "documents": lambda work: documents.report(corpora / "documents", work),
        "training": lambda work: training.report(train, work),
        "data": lambda work: data_stages.report(train, work),
        "memory": lambda work: flat_memory.report(train, work),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("runs", type=Path, help="has the models that docs/performance.md names")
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
