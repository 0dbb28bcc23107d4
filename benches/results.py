"""Compares variants of one experiment, from the folders that its pipeline wrote.

Folders named NAME-0, NAME-1 and so on are seeds of one variant, whose scores are averaged. The
first variant is the baseline for every difference, so all runs must be on the same corpus.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow.parquet as pq
from common import gner_pipe, print_table
from numpy.typing import NDArray

RESAMPLES = 10_000
ATTACKS = ["pre_context", "entity_order"]
READINGS = ["text", "tables"]

Sets: TypeAlias = Iterable[list[dict[str, Any]]]
Scores: TypeAlias = NDArray[np.float64]
"""F1 from 0 to 100: first on the actual rows, then on each bootstrap resample."""


def resampled_f1(gold: Sets, found: Sets) -> Scores:
    """Calls with the same number of rows draw the same resamples, so the bootstrap is paired."""
    counts = []
    for row in zip(gold, found, strict=True):
        right, given = ({(it["label"], str(it["spans"])) for it in side} for side in row)
        counts.append((2 * len(right & given), len(right) + len(given)))
    rows = len(counts)
    draws = np.random.default_rng(0).multinomial(rows, [1 / rows] * rows, RESAMPLES)
    totals = np.vstack([np.ones(rows), draws]) @ np.array(counts)
    scores: Scores = 100 * totals[:, 0] / np.maximum(totals[:, 1], 1)
    return scores


def with_interval(difference: Scores) -> str:
    low, high = np.percentile(difference[1:], [2.5, 97.5])
    return f"{difference[0]:+.2f} ({low:+.2f} to {high:+.2f})"


@dataclass(frozen=True)
class Scored:
    figures: dict[str, Any]
    """From `evaluate`."""
    f1: dict[str, Scores]
    attacks: dict[str, dict[str, Any]]
    """From `robustness`, for each attack in each reading."""


def score(run: Path, split: str, attacks: bool, work: Path) -> Scored:
    gold = run / f"{split}.parquet"
    found = run / "predictions.parquet"
    model = run / "model"
    if split != "test":
        found = work / "found.parquet"
        gner_pipe("extract", gold, "--model", model, "-o", found)
    figures = json.loads(gner_pipe("evaluate", found, "--gold", gold, "--json").output)
    sets = (pq.read_table(table)["entities"].to_pylist() for table in [gold, found])
    f1 = {"plain": resampled_f1(*sets)}
    damage = {}
    trials = work / "trials.parquet"
    for reading in READINGS if attacks else []:
        flags = ["--model", model, "--reading", reading, "-o", trials, "--json"]
        shown = json.loads(gner_pipe("robustness", gold, *flags).output)
        for attack in ATTACKS:
            name = f"{attack}, --reading {reading}"
            rows = pq.read_table(trials, filters=[("attack", "=", attack)])
            left, before, after = (
                rows[it].to_pylist() for it in ["gold", "unattacked", "entities"]
            )
            f1[f"{name} without"] = resampled_f1(left, before)
            f1[f"{name} with"] = resampled_f1(left, after)
            damage[name] = shown[attack]
    return Scored(figures, f1, damage)


def mean_f1(seeds: list[Scored], condition: str) -> Scores:
    mean: Scores = np.mean([seed.f1[condition] for seed in seeds], axis=0)
    return mean


def print_scores(variants: dict[str, list[Scored]]) -> None:
    def points(seeds: list[Scored], figure: str, kind: str | None = None) -> str:
        found = [seed.figures[kind] if kind else seed.figures for seed in seeds]
        return (
            f"{100 * statistics.mean(it[figure] for it in found):.2f}" if found[0]["gold"] else ""
        )

    baseline = mean_f1(next(iter(variants.values())), "plain")
    header = ["Variant", "Precision", "Recall", "F1", "Each seed", "Change from baseline"]
    rows = (
        [
            name,
            *(points(seeds, figure) for figure in ["precision", "recall", "f1"]),
            ", ".join(points([seed], "f1") for seed in seeds),
            with_interval(mean_f1(seeds, "plain") - baseline) if place else "",
            *(points(seeds, "f1", kind) for kind in ["nested", "discontinuous"]),
        ]
        for place, (name, seeds) in enumerate(variants.items())
    )
    print_table([*header, "Nested F1", "Discontinuous F1"], rows)


def print_attack(variants: dict[str, list[Scored]], attack: str) -> None:
    def change_in(figure: str, seeds: list[Scored]) -> str:
        runs = [seed.attacks[attack] for seed in seeds]
        changes = [it["attacked"][figure] - it["unattacked"][figure] for it in runs]
        return f"{100 * statistics.mean(changes):+.2f}"

    scores = {
        name: [mean_f1(seeds, f"{attack} {condition}") for condition in ["without", "with"]]
        for name, seeds in variants.items()
    }
    changes = [after - before for before, after in scores.values()]
    print(
        f"{attack}: {next(iter(variants.values()))[0].attacks[attack]['sentences']:,} sentences\n"
    )
    rows = (
        [
            *[name, f"{before[0]:.2f}", f"{after[0]:.2f}"],
            *(change_in(figure, variants[name]) for figure in ["precision", "recall"]),
            with_interval(changes[place]),
            with_interval(changes[place] - changes[0]) if place else "",
        ]
        for place, (name, (before, after)) in enumerate(scores.items())
    )
    header = ["Variant", "F1 without attack", "F1 with attack", "Precision", "Recall"]
    print_table([*header, "Change in F1", "Relative to baseline's"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--attacks", action="store_true")
    given = parser.parse_args()
    variants: dict[str, list[Scored]] = {}
    with tempfile.TemporaryDirectory() as work:
        for run in given.runs:
            name = run.name.rstrip("0123456789").removesuffix("-")
            variants.setdefault(name, []).append(score(run, given.split, given.attacks, Path(work)))
    print_scores(variants)
    for attack in next(iter(variants.values()))[0].attacks:
        print_attack(variants, attack)


if __name__ == "__main__":
    main()
