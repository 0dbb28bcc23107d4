"""The labelled corpora: which files are read, and how much weight each has."""

from pathlib import Path
from random import Random

import variants
from examples import Example, Mention, read_corpus
from tables import Tables
from taxonomy import read_toml

# Each has its files, its section of corpus_labels.toml, and how often a sentence is read.
CORPORA = {
    "ewt": ("uner-en-ewt-train/train.jsonl.gz", "coarse", 2.3),
    "wikigold": ("wikigold/wikigold.conll.txt", "coarse", 2.5),
    "btc": ("btc/[abegh].conll", "coarse", 1),
    "multiner": ("multiner-lk/english.jsonl.gz", "coarse", 0.25),
    "gum": ("gum/proper-names.jsonl.gz", "gum", 1),
    "wnut": ("wnut17/wnut17train.conll", "wnut", 1),
    "few-nerd": ("few-nerd/inter-train-part.jsonl.gz", "few-nerd", 1),
    "wfb": ("wfb-1k/all.jsonl.gz", "wfb", 4),
    "multiconer1": ("multiconer1-en/train.jsonl.gz", "multiconer1", 0.5),
    "multiconer2": ("multiconer2-en/train.jsonl.gz", "multiconer2", 1.8),
    "snips": ("snips/all.jsonl.gz", "snips", 0.5),
    "stackoverflow": ("stackoverflow-ner/all.jsonl.gz", "stackoverflow", 0.3),
    "bc5cdr": ("biomedical/BC5CDR.train-dev.jsonl.gz", "bc5cdr", 0.35),
    "ncbi": ("biomedical/NCBI-disease.train-dev.jsonl.gz", "ncbi", 0.1),
    "anatem": ("biomedical/AnatEM.train-dev.jsonl.gz", "anatem", 0.05),
    "bionlp": ("biomedical/BioNLP13CG.train-dev.jsonl.gz", "bionlp", 0.6),
}
# These label people, places and organisations alone, and share one table.
COARSE = ["ewt", "wikigold", "btc", "multiner", "gum"]
LOWER_CASE = ["multiconer1", "multiconer2"]
RECASED_SHARE = 0.8
SCORED_FEW_NERD_ROWS = 1500


def outermost(example: Example) -> Example:
    """GUM marks whole noun phrases, of which a leading article is no part of the name."""
    flat = example.with_mentions([])
    for start, end, label in sorted(example.mentions, key=lambda it: it.start - it.end):
        start += 4 if example.text[start:end].lower().startswith("the ") else 0
        if flat.is_free(start, end):
            flat.mentions.append(Mention(start, end, label))
    return flat


def read_corpora(folder: Path) -> dict[str, list[Example]]:
    labels = read_toml("corpus_labels.toml")
    found = {}
    for name, (files, section, _) in CORPORA.items():
        paths = sorted(folder.glob(files))
        found[name] = [it for path in paths for it in read_corpus(path, labels[section])]
    # BTC labels @handles as names, which the other corpora do not.
    found["btc"] = [it for it in found["btc"] if "@" not in it.text]
    found["gum"] = [outermost(it) for it in found["gum"]]
    return found


def few_nerd_test_part(folder: Path) -> tuple[list[Example], list[Example]]:
    """A sample that scores its labels, and the sentences that are not in the sample."""
    labels = read_toml("corpus_labels.toml")["few-nerd-test"]
    examples = read_corpus(folder / "few-nerd/inter-test.jsonl.gz", labels)
    scored = Random(0).sample(examples, SCORED_FEW_NERD_ROWS)
    texts = {it.text for it in scored}
    return scored, [it for it in examples if it.text not in texts]


def recased(example: Example, tables: Tables) -> Example:
    if tables.rng.random() >= RECASED_SHARE:
        return example
    return variants.with_capitals(example, tables.taxonomy, tables.spelling)


def add_corpora(corpora: dict[str, list[Example]], tables: Tables) -> None:
    for name, examples in corpora.items():
        weight = CORPORA[name][2]
        if name in COARSE:
            tables.add("coarse", examples, weight)
        elif name == "few-nerd":
            tables.add_partly_labelled(name, examples, whole_weight=1.7, weight=weight)
        else:
            tables.add(name, map(tables.lexicon.narrowed, examples), weight)
        if name in LOWER_CASE:
            tables.rows[name] = [recased(it, tables) for it in tables.rows[name]]
