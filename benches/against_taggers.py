"""The built-in models beside spaCy and a BERT tagger: speed on raw documents, and F1."""

import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import BENCHES, CORES, RELEASE_BUILD, gner_pipe, measure, print_table, select, words_in
from matplotlib.figure import Figure

RECIPE = BENCHES.parent / "models/recipe"
# The recipe's scripts import each other, and run `gner-pipe` by name.
FOR_RECIPE = {
    "PYTHONPATH": os.pathsep.join([str(RECIPE), os.environ["PYTHONPATH"]]),
    "PATH": os.pathsep.join([str(RELEASE_BUILD.parent), os.environ["PATH"]]),
}
PLOT = BENCHES.parent / "docs/f1-and-speed.png"
REPEATS = 3
NAMES = "names"
OURS = [NAMES, "starter"]
WITH_AVX2 = ", with AVX2 alone"
SPACY = "en_core_web_sm"
BERT = "dslim/bert-base-NER"
# BERT reads one document in this many.
BERT_STRIDE = 16


@dataclass(frozen=True)
class Point:
    name: str
    words_per_second: float
    f1: float


def words_per_second(model: str, table: Path) -> float:
    if (name := model.removesuffix(WITH_AVX2)) in OURS:
        flags = ["-o", table.with_name("found.parquet"), "--model", name, "--device=cpu"]
        run = gner_pipe(
            "extract", table, *flags, variables={"GNER_PIPE_NO_AVX512": str(int(name != model))}
        )
        return words_in(table) / run.seconds

    def of_share(share: int) -> float:
        peer = [sys.executable, BENCHES / "tagger_peer.py", model, table, share, CORES]
        return float(measure(*peer, variables=FOR_RECIPE | {"OMP_NUM_THREADS": "1"}).output)

    with ThreadPoolExecutor(CORES) as pool:
        return words_in(table) / max(pool.map(of_share, range(CORES)))


def mean_f1(model: str, corpora: Path, work: Path) -> float:
    """Of CoNLL-2003 and EWT, as the starter's card has them."""
    chosen = ["--model" if model in OURS else "--peer", model]
    command = [sys.executable, RECIPE / "measure.py", corpora, work, "names", *chosen]
    printed = measure(*command, variables=FOR_RECIPE).output
    return statistics.mean(map(float, printed.strip().splitlines()[-1].split("|")[2:4]))


def draw(points: list[Point]) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for point in points:
        place = (point.words_per_second, point.f1)
        axes.scatter(*place, color="tab:blue" if point.name in OURS else "tab:gray")
        axes.annotate(point.name, place, xytext=(0, 8), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel=f"Words a second on {CORES} cores", ylabel="F1")
    axes.margins(0.2)
    axes.grid(alpha=0.3)
    figure.savefig(PLOT, dpi=110)


def speeds(documents: Path, work: Path) -> dict[str, float]:
    whole = select(documents, "SELECT text FROM t", work / "whole.parquet")
    some = f"SELECT text FROM t WHERE seeded_hash(text) % {BERT_STRIDE} = 0"
    tables = dict.fromkeys([*OURS, NAMES + WITH_AVX2, SPACY], whole)
    tables[BERT] = select(documents, some, work / "some.parquet")
    turns = [list(map(words_per_second, tables, tables.values())) for _ in range(REPEATS)]
    return dict(zip(tables, map(statistics.median, zip(*turns, strict=True)), strict=True))


def report(corpora: Path, documents: Path, work: Path) -> None:
    rates = speeds(documents, work)
    f1s = {name: mean_f1(name, corpora, work) for name in [*OURS, SPACY, BERT]}
    draw([Point(name, rates[name], f1) for name, f1 in f1s.items()])
    rows = (
        [
            name,
            f"{rate:,.0f}",
            f"{rate / rates[SPACY]:.2f}",
            f"{f1s[name.removesuffix(WITH_AVX2)]:.1f}",
        ]
        for name, rate in rates.items()
    )
    print_table(["Model", "Words/s", "Times spaCy", "F1"], rows)
