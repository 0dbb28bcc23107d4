"""Prints one of the tables on training from a corpus in one command. Finished runs are kept."""

import argparse
import json
import shutil
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import count, gner_pipe, print_table, script, select

DOMAINS = ["ai", "literature", "music", "politics", "science"]
SEEDS = [0, 1, 2]
CURVE_SENTENCES = [50, 200, 1000]
FIRST_ROUND_SENTENCES = 50
PICKED_SENTENCES = 100
POOL_SENTENCES = 2000


@dataclass(frozen=True)
class Outcome:
    f1: float
    unseen_f1: float
    minutes: float
    ewt_f1: float | None
    """For PER, LOC and ORG on EWT's dev set, which shows what the model has forgotten."""


def spread(values: Sequence[float]) -> str:
    return f"{statistics.mean(values):.1f} ± {statistics.stdev(values):.1f}"


@dataclass(frozen=True)
class Runs:
    corpora: Path
    work: Path
    flags: list[str]

    def table(self, source: str) -> Path:
        table = self.work / f"{source.replace('/', '-')}.parquet"
        if not table.exists():
            gner_pipe("convert", self.corpora / source, "-o", table)
        return table

    def sample(self, source: str, rows: int, seed: int, skipped: int = 0) -> Path:
        table = self.table(source)
        query = f"SELECT * FROM t ORDER BY seeded_hash({seed}, id) LIMIT {rows} OFFSET {skipped}"
        return select(table, query, table.with_suffix(f".{seed}-{skipped}-{rows}.parquet"))

    def scores(self, gold: Path, extracting: list[object], *evaluating: object) -> dict[str, Any]:
        found = gold.with_suffix(".found.parquet")
        gner_pipe("extract", gold, "-o", found, *extracting)
        printed = gner_pipe("evaluate", found, "--gold", gold, "--json", *evaluating).output
        return dict(json.loads(printed))

    def ewt_f1(self, model: Path | str) -> float:
        gold = self.table("open/uner-en-ewt/en_ewt-ud-dev.iob2")
        return 100 * float(self.scores(gold, ["--model", model, "--labels=PER,LOC,ORG"])["f1"])

    def trained(self, training: Path, scored: Path, *flags: str, with_ewt: bool = False) -> Outcome:
        name = " ".join([training.stem, scored.stem, *flags, *self.flags])
        record = self.work / f"{name}.json"
        if not record.exists():
            model = self.work / name
            run = gner_pipe("train", training, "-o", model, *flags, *self.flags)
            found = self.scores(scored, ["--model", model], "--train", training)
            f1s = [100 * found["f1"], 100 * found["unseen"]["f1"]]
            ewt_f1 = self.ewt_f1(model) if with_ewt else None
            record.write_text(json.dumps([*f1s, run.seconds / 60, ewt_f1]))
            shutil.rmtree(model)
        return Outcome(*json.loads(record.read_text()))

    def crossner(self) -> None:
        def row(domain: str) -> list[float]:
            training, test = (
                self.table(f"open/crossner/{domain}.{it}.txt") for it in ["train", "test"]
            )
            ours = self.trained(training, test, with_ewt=True)
            spacy = json.loads(script("spacy_peer.py", training, test).output)
            return [ours.f1, ours.minutes, ours.ewt_f1 or 0, spacy["f1"], spacy["minutes"]]

        rows = {domain: row(domain) for domain in DOMAINS}
        rows["mean"] = [statistics.mean(column) for column in zip(*rows.values(), strict=True)]
        header = ["Domain", "F1", "Minutes", "EWT dev F1", "spaCy's F1", "spaCy's minutes"]
        print_table(header, ([name, *(f"{it:.1f}" for it in row)] for name, row in rows.items()))
        print(f"The starter's EWT dev F1 is {self.ewt_f1('starter'):.1f}.")

    def genia(self, training: Path, *flags: str) -> Outcome:
        return self.trained(training, self.table("genia/dev.json"), *flags)

    def curve(self) -> None:
        outcomes = {
            it: self.genia(self.sample("genia/train.json", it, 0)) for it in CURVE_SENTENCES
        }
        rows = ([size, f"{it.f1:.1f}", f"{it.minutes:.1f}"] for size, it in outcomes.items())
        print_table(["Sentences", "F1", "Minutes"], rows)

    def augmentation(self) -> None:
        training, dev = (self.table(f"open/crossner/ai.{it}.txt") for it in ["train", "dev"])

        def row(kinds: str) -> list[str]:
            runs = [self.trained(training, dev, f"--kinds={kinds}", f"--seed={it}") for it in SEEDS]
            return [kinds, spread([it.f1 for it in runs]), spread([it.unseen_f1 for it in runs])]

        print_table(["Kinds", "F1", "F1 on unseen names"], map(row, ["none", "swap", "case"]))

    def second_rounds(self, seed: int) -> dict[str, Path]:
        """The first round's sentences with as many more, picked or at random."""
        source = "genia/train.json"
        first = self.sample(source, FIRST_ROUND_SENTENCES, seed)
        pool = self.sample(source, POOL_SENTENCES, seed, FIRST_ROUND_SENTENCES)
        picked = self.work / f"picked-{seed}.parquet"
        if not picked.exists():
            model = self.work / f"first-round-{seed}"
            picks = self.work / f"picks-{seed}.parquet"
            gner_pipe("train", first, "-o", model, f"--seed={seed}", *self.flags)
            gner_pipe("pick", pool, "--model", model, "-n", PICKED_SENTENCES, "-o", picks)
            query = "SELECT * FROM a UNION ALL SELECT * FROM b WHERE id IN (SELECT id FROM picks)"
            tables = [f"--table=a={first}", f"--table=b={pool}", f"--table=picks={picks}"]
            gner_pipe("sql", f"{query} ORDER BY id", *tables, "-o", picked)
        random = self.sample(source, FIRST_ROUND_SENTENCES + PICKED_SENTENCES, seed)
        return {"`pick`": picked, "random": random}

    def picking(self) -> None:
        rounds = [self.second_rounds(seed) for seed in SEEDS]

        def row(way: str) -> list[str]:
            tables = [it[way] for it in rounds]
            f1s = [self.genia(it, f"--seed={seed}").f1 for seed, it in enumerate(tables)]
            words = [count(it, "(SELECT unnest(words) FROM t)") / count(it) for it in tables]
            return [way, spread(f1s), f"{statistics.mean(words):.1f}"]

        print_table(["Sentences", "F1", "Words per sentence"], map(row, rounds[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `train`.")
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    tables = ["crossner", "curve", "augmentation", "picking"]
    parser.add_argument("table", choices=tables)
    given, flags = parser.parse_known_args()
    given.work.mkdir(parents=True, exist_ok=True)
    getattr(Runs(given.corpora, given.work, flags), given.table)()


if __name__ == "__main__":
    main()
