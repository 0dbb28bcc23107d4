"""The corpora that the third run adds for their labels: requests, skills, recipes and more."""

import re
from collections.abc import Iterator
from pathlib import Path

from examples import Example, read_corpus
from raw_text import sentence_spans
from sampling import varied
from tables import Tables, is_broad
from taxonomy import Taxonomy, read_toml

# Each has its file, and the words that are taken from it.
CORPORA = {
    "sgd": ("sgd/all.jsonl.gz", 55_000),
    "slurp": ("slurp-hwu/all.jsonl.gz", 50_000),
    "nlupp": ("polyai/nlupp.jsonl.gz", 8_000),
    "multidogo": ("multidogo/all.jsonl.gz", 10_000),
    "annoctr": ("annoctr/all.jsonl.gz", 15_000),
    "wet-lab": ("wet-lab/all.jsonl.gz", 12_000),
    "materials": ("materials/all.jsonl.gz", 6_000),
    "tasteset": ("tasteset/all.jsonl.gz", 6_000),
    "skillspan": ("skillspan/all.jsonl.gz", 40_000),
}
REQUESTS = ["sgd", "slurp", "nlupp", "multidogo"]
WHOLE_DOCUMENTS = ["wet-lab", "materials"]
# The zero-shot benchmark's queries are about these, so no request that is about them is learned.
FILMS_AND_RESTAURANTS = re.compile(
    r"(?i)\b(?:movie|film|cinema|restaurant|cuisine|dine|dining|eat|table|pizza|burger)s?\b"
)
QUERY_SHARE = 0.5
LONGEST_MENTION_WORDS = 6
OPEN_LABEL = re.compile(r"(?!entity|pronoun)[a-z]+(?: [a-z]+){0,2}")


def flat(example: Example) -> Example:
    """Of mentions that overlap, the shortest stays."""
    kept = example.with_mentions([])
    for mention in sorted(example.mentions, key=lambda it: (it.end - it.start, it)):
        if kept.is_free(mention.start, mention.end):
            kept.mentions.append(mention)
    return kept


def in_sentences(example: Example) -> Iterator[Example]:
    return (example.part(*span) for span in sentence_spans(example.text))


def as_query(example: Example) -> Example:
    """As one types into a search box: in lower case, and with no stop at the end."""
    end = max([len(example.text.rstrip(".?! ")), *(it.end for it in example.mentions)])
    return example.part(0, end).in_lower_case()


def usable(name: str, path: Path) -> Iterator[Example]:
    labels = read_toml("corpus_labels.toml")[name]
    for row in read_corpus(path):
        has_other_slot = any(it.label not in labels for it in row.mentions)
        if name in REQUESTS and (has_other_slot or FILMS_AND_RESTAURANTS.search(row.text)):
            continue
        whole = flat(row.renamed(labels))
        for example in in_sentences(whole) if name in WHOLE_DOCUMENTS else [whole]:
            lengths = [len(example.name(it).split()) for it in example.mentions]
            if max(lengths, default=0) <= LONGEST_MENTION_WORDS and len(example.text) < 500:
                yield example


def openly_labelled(path: Path, taxonomy: Taxonomy) -> Iterator[Example]:
    """NuNER takes "she" for a person and leaves many names out, so it loses the broad labels."""
    for row in read_corpus(path):
        names = sorted({it.label for it in row.mentions if OPEN_LABEL.fullmatch(it.label)})
        labels = {name: taxonomy.add(name) for name in names}
        narrow = {
            name: label
            for name, label in labels.items()
            if not is_broad(label) and taxonomy.root(label) not in ("date", "time")
        }
        if (example := flat(row.renamed(narrow))).mentions:
            yield example


def add_many_labels(folder: Path, tables: Tables) -> dict[str, list[Example]]:
    """Returns what it holds out."""
    rng = tables.rng
    held_out = {}
    for name, (file, words) in CORPORA.items():
        names = read_toml("corpus_labels.toml")[name].values()
        labels = {it: tables.taxonomy.label(it) for it in names}
        examples = [it.renamed(labels) for it in usable(name, folder / file)]
        held_out[name] = [it for it in examples if it.is_held_out]
        for example in varied([it for it in examples if not it.is_held_out], words, rng):
            is_query = name in REQUESTS and example.mentions and rng.random() < QUERY_SHARE
            tables.add(name, [as_query(example) if is_query else example], 1)
    tables.add("nuner", openly_labelled(folder / "nuner-1k/all.jsonl.gz", tables.taxonomy), 2)
    return held_out
