"""Scores a model's labels on held-out data, and prints the `labels.json` that `labels` shows.

Usage: python score_labels.py CORPORA OUT_FOLDER MODEL
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from corpora import few_nerd_test_part
from examples import Example, read_corpus, write_table
from finders import OurModel, scores
from taxonomy import NAMED, VAGUE, Taxonomy, stored_name

LEAST_MENTIONS = 25
ASKED_TOGETHER = 5
# A label is scored on the first of these that has enough of it.
HELD_OUT = {
    "bc5cdr": "BC5CDR",
    "teacher": "model-labelled news, contracts and posts",
    "few-nerd": "Few-NERD",
    "bionlp": "BioNLP13CG",
    "multiconer2": "MultiCoNER 2, in lower case",
    "stackoverflow": "StackOverflow NER",
    "snips": "SNIPS",
    "personal": "model-written messages",
    "skillspan": "SkillSpan",
    "slurp": "SLURP",
    "sgd": "SGD",
    "annoctr": "AnnoCTR",
    "tasteset": "TASTEset",
}
# Patterns, and not the teachers, made these, so they cannot score the model.
BY_RULE = {"year": "date", "duration": "date", "age": "date", "company": "organization"}
# `extract` finds these with its patterns, and does not ask the model.
BY_PATTERN = {
    "email address",
    "url",
    "website",
    "phone number",
    "ip address",
    "iban",
    "card number",
}
PLACES = dict.fromkeys(["geopolitical entity", "facility", "address"], "location")


def held_out(corpora: Path, out: Path, taxonomy: Taxonomy) -> Iterator[tuple[str, list[Example]]]:
    plain = {stored_name(label): label.removeprefix(VAGUE) for label in taxonomy.words}
    # In a corpus with narrower labels, a broad one marks only the remainder.
    narrow = {name: label for name, label in plain.items() if label not in NAMED}
    for name, description in HELD_OUT.items():
        labels = narrow
        if name == "teacher":
            labels = {stored: (BY_RULE | PLACES).get(it, it) for stored, it in plain.items()}
        yield description, read_corpus(out / "held-out" / f"{name}.parquet", labels)
        if name == "few-nerd":
            yield "Few-NERD's test part", few_nerd_test_part(corpora / "open")[0]


def label_scores(corpora: Path, out: Path, model: str) -> Iterator[dict[str, Any]]:
    taxonomy = Taxonomy(with_later_labels=True)
    gold = out / "measured/labels.parquet"
    done = set(BY_PATTERN)
    for description, examples in held_out(corpora, out, taxonomy):
        write_table(gold, ([it] for it in examples))
        counts = Counter(mention.label for it in examples for mention in it.mentions)
        labels = [it for it in sorted(counts) if counts[it] >= LEAST_MENTIONS and it not in done]
        done.update(labels)
        Random(0).shuffle(labels)
        for first in range(0, len(labels), ASKED_TOGETHER):
            group = labels[first : first + ASKED_TOGETHER]
            words = {stored_name(label): taxonomy.words[label][0] for label in group}
            found = OurModel(model)(gold, [f"{name}={it}" for name, it in words.items()])
            for name, score in scores(found, gold, words)["labels"].items():
                figures = {"f1": round(score["f1"], 3), "mentions": score["gold"]}
                yield {"label": words[name], **figures, "data": description}


def main(corpora: str, out: str, model: str) -> None:
    found = sorted(label_scores(Path(corpora), Path(out), model), key=lambda it: -it["f1"])
    print("[\n" + ",\n".join(f"  {json.dumps(score)}" for score in found) + "\n]")


if __name__ == "__main__":
    main(*sys.argv[1:])
