"""Each way in, on one sentence and on a large collection, with both built-in models."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq
from common import RELEASE_BUILD, gner_pipe, measure, print_table, select, words_in

MODELS = {"names": 300, "starter": 150}
"""With the number of documents that each reads."""
CALLS = 300
EXAMPLE = RELEASE_BUILD.parent / "examples/timed"
SENTENCE = "Mira Daelstrom of the Harbour Board met {} officials in Lisbon on Tuesday, and left."
# Each prints the median seconds for one sentence, and then the seconds for the collection.
IN_PYTHON = """
import sys, time, statistics, pyarrow.parquet as pq
model, path, sentence, calls = sys.argv[1:]
texts = pq.read_table(path)["text"].to_pylist()
{}
def seconds(work, given):
    started = time.perf_counter()
    work(given)
    return time.perf_counter() - started
singles = [seconds(one, sentence.format(it)) for it in range(int(calls))]
print(statistics.median(singles), seconds(many, texts))
"""
EXTRACTOR = "import gner_pipe; one = many = gner_pipe.Extractor(model).extract"
COMPONENT = """import spacy, gner_pipe._spacy
one = spacy.blank("en"); one.add_pipe("gner_pipe", config={"model": model})
many = lambda texts: list(one.pipe(texts))"""
PEER = """import spacy
one = spacy.load(model, enable="ner"); many = lambda texts: None"""

Times = tuple[float, float]
"""The seconds for one sentence, and for the collection."""


def by_command(model: str, table: Path) -> Times:
    one = gner_pipe("extract", "--text", SENTENCE, "--model", model)
    return one.seconds, gner_pipe(
        "extract", table, "-o", table.with_name("found.parquet"), "--model", model
    ).seconds


def by_sql(model: str, table: Path) -> Times:
    one = gner_pipe("sql", f"SELECT extract_entities('{SENTENCE}')", "--model", model)
    query = ["SELECT text, extract_entities(text) FROM t", f"--table=t={table}"]
    return one.seconds, gner_pipe(
        "sql", *query, "-o", table.with_name("found.parquet"), "--model", model
    ).seconds


def by_pipe(model: str, table: Path) -> Times:
    """One sentence is timed from a line's writing to its answer."""
    command = [str(RELEASE_BUILD), "--quiet", "extract", "-", "--model", model]
    waits = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        for call in range(CALLS):
            started = time.perf_counter()
            print(json.dumps({"text": SENTENCE.format(call)}), file=process.stdin, flush=True)
            process.stdout.readline()
            waits.append(time.perf_counter() - started)
    lines = select(table, "SELECT text FROM t", table.with_suffix(".jsonl"))
    whole = measure(
        "sh", "-c", 'file=$1; shift; cat "$file" | "$@" > /dev/null', "sh", lines, *command
    )
    return statistics.median(waits), whole.seconds


def printed_times(*command: object) -> Times:
    one, many = map(float, measure(*command).output.split())
    return one, many


def in_python(opening: str) -> Callable[[str, Path], Times]:
    program = IN_PYTHON.replace("{}", opening, 1)
    return lambda model, table: printed_times(
        sys.executable, "-c", program, model, table, SENTENCE, CALLS
    )


def in_rust(model: str, table: Path) -> Times:
    texts = table.with_suffix(".json")
    texts.write_text(json.dumps(pq.read_table(table)["text"].to_pylist()), encoding="utf-8")
    return printed_times(EXAMPLE, model, texts, SENTENCE, CALLS)


WAYS = {
    "the command": by_command,
    "SQL": by_sql,
    "a pipe": by_pipe,
    "Python": in_python(EXTRACTOR),
    "spaCy": in_python(COMPONENT),
    "Rust": in_rust,
}


def report(collection: Path, work: Path) -> None:
    rows: dict[str, list[str]] = {way: [] for way in WAYS}
    for model, documents in MODELS.items():
        table = select(collection, f"SELECT text FROM t LIMIT {documents}", work / "texts.parquet")
        times = [run(model, table) for run in WAYS.values()]
        words = words_in(table)
        print(f"{model}: {words:,} words, at {words / times[0][1]:,.0f} a second by the command")
        for way, (one, many) in zip(WAYS, times, strict=True):
            rows[way] += [f"{1000 * one:.1f}", f"{times[0][1] / many:.2f}"]
    peer, _ = in_python(PEER)("en_core_web_sm", table)
    print(f"spaCy's en_core_web_sm, with NER alone, takes {1000 * peer:.1f} ms for the sentence\n")
    header = [f"{model}: {it}" for model in MODELS for it in ["ms for one", "ratio on many"]]
    print_table(["Way in", *header], ([way, *cells] for way, cells in rows.items()))
