"""Prints what `redact` leaves with no flags, beside what Presidio's defaults leave.

The test sets and the speed need presidio-analyzer and spaCy's en_core_web_lg.
"""

import argparse
import csv
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from examples import Example, Mention, joined, read_corpus, read_table
from finders import gner_pipe, print_table
from leaks import Leaks, letters
from origins import ORIGINS, People
from taxonomy import HERE

ITEM = re.compile(r"⟦(\w+)\|([^⟧]*)⟧")
TAB_KINDS = {it: it for it in ["PERSON", "CODE", "LOC", "DATETIME"]}
ORIGIN_SENTENCES = 200
TIMED_ARTICLES = 40
REPEATS = 3

Hider = Callable[[list[str]], list[list[Mention]]]
"""Gives what is hidden in each text."""


def by_redact(texts: list[str]) -> list[list[Mention]]:
    with tempfile.TemporaryDirectory() as scratch:
        documents, safe = Path(scratch, "1.parquet"), Path(scratch, "2.parquet")
        pq.write_table(pa.table({"text": texts}), documents)
        gner_pipe("redact", documents, "-o", safe, "--with=mask")
        rows = zip(read_table(safe), texts, strict=True)
    # A row with an error loses all its text.
    return [[Mention(0, len(text), "")] if it.text is None else it.mentions for it, text in rows]


def presidio() -> Hider:
    from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine

    engine = BatchAnalyzerEngine(AnalyzerEngine())

    def hide(texts: list[str]) -> list[list[Mention]]:
        found = engine.analyze_iterator(texts, language="en", batch_size=32)
        return [[Mention(it.start, it.end, it.entity_type) for it in row] for row in found]

    return hide


def leaks_of(hide: Hider, examples: list[Example]) -> Leaks:
    leaks = Leaks()
    for example, hidden in zip(examples, hide([it.text for it in examples]), strict=True):
        leaks.add(example, hidden)
    return leaks


def development_messages() -> list[Example]:
    def unmarked(message: str) -> Example:
        plain, *rest = ITEM.split(message)
        parts = [Example(plain, [])]
        for kind, item, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            parts += [Example(item, [Mention(0, len(item), kind)]), Example(after, [])]
        return joined(parts)

    _, *messages = (HERE / "development_messages.txt").read_text(encoding="utf-8").split("\n---\n")
    return [unmarked(it) for it in messages]


def origin_gap(hide: Hider, corpora: Path) -> float:
    """Each origin's held-out names are put into the same sentences of two dev sets."""
    texts: list[Example] = []
    for source in ["open/uner-en-ewt/en_ewt-ud-dev.iob2", "conll2003/eng.testa"]:
        rows = read_corpus(corpora / source, {"PER": "some person"})
        texts += Random(0).sample([it for it in rows if it.mentions], ORIGIN_SENTENCES)
    people = [People(Random(0), held_out=True) for _ in ORIGINS]
    swapped = (
        [own.swapped(it, origin) for it in texts]
        for own, origin in zip(people, ORIGINS, strict=True)
    )
    english, _words, *others = (leaks_of(hide, it).percent() for it in swapped)
    return statistics.mean(others) - english


def print_leaks(name: str, examples: list[Example], hiders: dict[str, Hider]) -> None:
    leaks = [leaks_of(hide, examples) for hide in hiders.values()]
    items = leaks[0].items
    rows: list[list[object]] = [
        [kind, count, *(it.percent(kind) for it in leaks)] for kind, count in items.most_common()
    ]
    rows.append(["All", items.total(), *(it.percent() for it in leaks)])
    rows.append(
        ["Other letters lost", leaks[0].other_letters, *(it.percent_lost() for it in leaks)]
    )
    print_table([name, "Count", *hiders], rows)


def development(corpora: Path) -> None:
    messages = development_messages()
    for example, hidden in zip(messages, by_redact([it.text for it in messages]), strict=True):
        for item in example.mentions:
            if not letters(example.text, [item]) <= letters(example.text, hidden):
                print(f"leaks: {example.name(item)!r}")
    ours: dict[str, Hider] = {"redact": by_redact}
    print_leaks("Model-written messages", messages, ours)
    print_leaks("EWT dev", read_corpus(corpora / "open/uner-en-ewt/en_ewt-ud-dev.iob2"), ours)


def tests(corpora: Path) -> None:
    def read(pattern: str, labels: dict[str, str] | None = None) -> list[Example]:
        return [it for path in sorted(corpora.glob(pattern)) for it in read_spans(path, labels)]

    hiders = {"redact": by_redact, "Presidio": presidio()}
    print_leaks("SPY", read("test/spy/*.gz"), hiders)
    print_leaks("TAB, to mask", read("test/tab/to-mask*.gz", TAB_KINDS), hiders)
    print_leaks("TAB, all mentions", read("test/tab/all-mentions*.gz"), hiders)
    print_leaks("World news", read("test/worldwide-news/*.gz"), hiders)
    print_table(
        ["Gap by origin", *hiders], [["", *(origin_gap(it, corpora) for it in hiders.values())]]
    )


def read_spans(path: Path, labels: dict[str, str] | None) -> list[Example]:
    """The offsets as they stand, since some of these items end inside a word."""
    rows = pyarrow.json.read_json(path).to_pylist()
    examples = [
        Example(row["text"], [Mention(it["start"], it["end"], it["label"]) for it in row["spans"]])
        for row in rows
    ]
    return examples if labels is None else [it.renamed(labels) for it in examples]


def speed(corpora: Path) -> None:
    """Our whole process beside Presidio's analysis alone. Run it on one core, as Presidio is."""
    with (corpora / "raw/wikinews_2020.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)][:TIMED_ARTICLES]
    hiders = [by_redact, presidio()]

    def seconds(hide: Hider) -> float:
        started = time.perf_counter()
        hide(texts)
        return time.perf_counter() - started

    turns = [[seconds(it) for it in hiders] for _ in range(REPEATS)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    words = sum(len(it.split()) for it in texts)
    print_table(
        ["Words", "redact, words/s", "Presidio", "Ratio"],
        [[words, round(words / ours), round(words / theirs), f"{theirs / ours:.2f}"]],
    )


def main() -> None:
    tables = {it.__name__: it for it in [development, tests, speed]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("table", choices=tables)
    given = parser.parse_args()
    tables[given.table](given.corpora)


if __name__ == "__main__":
    main()
