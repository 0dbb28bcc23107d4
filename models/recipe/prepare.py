"""Makes the starter's training tables, its taxonomy, and the held-out tables that score it.

Usage: python prepare.py CORPORA LABELLED_FOLDER OUT_FOLDER
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import open_labels
import variants
from corpora import add_corpora, read_corpora
from definitions import Definition, definitions, lists, load_tagger
from examples import Example, Mention, write_table
from lexicon import Terms, with_elections
from mixed import mixed_tables
from raw_text import Document, RawText, sentences
from spelling import Spelling
from tables import Tables
from taxonomy import Taxonomy, read_terms
from teacher_labels import read_passages

# The corpora whose labels are sure enough to carry over to the same names elsewhere.
LEXICON_CORPORA = ["few-nerd", "wfb", "multiconer2", "wikigold"]


def learn_titles(
    labelled: list[tuple[Definition, str]], everyday: dict[str, str], tables: Tables
) -> Terms:
    """Of places, only the countries are kept, since only they are nearly all known."""
    titles = open_labels.titles(labelled, tables.spelling)
    tables.lexicon.learn(Example(it, [Mention(0, len(it), label)]) for it, label in titles.items())
    countries = {it: label for it, label in read_terms("places.toml").items() if label == "country"}
    others = {
        title: everyday.get(title, label)
        for title, label in titles.items()
        if tables.taxonomy.root(label) != "location"
    }
    return Terms(others | countries)


def add_wikipedia(
    articles: list[Document], labelled: list[tuple[Definition, str]], terms: Terms, tables: Tables
) -> None:
    def add(examples: Iterable[Example], whole_weight: float, weight: float) -> None:
        tables.add_partly_labelled("definitions", examples, whole_weight, weight)

    add(open_labels.openings(labelled, terms), 1.3, 1)
    add(open_labels.later_mentions(labelled, terms), 1, 0.2)
    skipped = open_labels.OPENING_SENTENCES
    later = [it for article in articles for it in sentences(article.text)[skipped:]]
    short = (it for it in later if "election" in it and len(it) < open_labels.LONGEST_SENTENCE)
    elections = (with_elections(Example(it, [])) for it in short)
    add((it for it in elections if it.mentions), 1, 1)
    mentioning = open_labels.with_listed_terms(later, terms, tables.rng)
    add((it for it in mentioning if len(list(tables.spelling.unlabelled_names(it))) <= 1), 1, 1)


def add_open_labels(raw: RawText, tables: Tables) -> None:
    tagger = load_tagger()
    articles = raw.documents_of("wikipedia")
    everyday = open_labels.everyday_terms(tables.taxonomy)
    defined = list(definitions(articles, tagger))
    kinds = open_labels.KindLabels(tables.taxonomy, defined)
    labelled = [(it, label) for it in defined if (label := kinds.label(it.kind))]
    add_wikipedia(articles, labelled, learn_titles(labelled, everyday, tables), tables)

    for example, kind in lists(raw.documents_but("sec-contracts", "whitehouse"), tagger):
        if label := kinds.label(kind):
            mentions = [it._replace(label=label) for it in example.mentions]
            tables.add("lists", [example.with_mentions(mentions)], 3)

    texts = (it for document in raw.documents_but() for it in sentences(document.text))
    tables.add("terms", open_labels.with_listed_terms(texts, Terms(everyday), tables.rng), 1.2)


def add_lines(raw: RawText, teacher: list[Example], tables: Tables) -> None:
    names = variants.Names(tables.rows["names"] + teacher, tables.taxonomy, tables.rng)
    tables.add("lines", (names.line() for _ in range(6000)), 1)
    tables.add("lines", (names.listing() for _ in range(1500)), 1)
    texts = [document.text for document in raw.documents_but()]
    headings = list(variants.headings(texts, tables.spelling, tables.rng))
    tables.add("lines", headings, min(1, 2500 / len(headings)))


def add_nested(table: str, flat: list[Example], tables: Tables) -> None:
    for example in flat:
        nested = variants.with_inner_names(example, tables.lexicon, tables.spelling)
        tables.add(table, [nested], 0.6 if nested.mentions != example.mentions else 0.02)


def first_tables(
    corpora_folder: Path, raw: RawText, labelled: Path, out: Path, taxonomy: Taxonomy
) -> Tables:
    """Also writes what it holds out."""
    tables = Tables(Spelling(it.text for it in raw.documents_but("sec-contracts")), taxonomy)
    corpora = read_corpora(corpora_folder / "open")
    passages = list(read_passages(labelled, tables.spelling))

    held_out = {name: [it for it in found if it.is_held_out] for name, found in corpora.items()}
    held_out["teacher"] = [it.example for it in passages if it.is_held_out]
    for name, examples in held_out.items():
        write_table(out / "held-out" / f"{name}.parquet", ([it] for it in examples))
    corpora = {name: [it for it in found if not it.is_held_out] for name, found in corpora.items()}
    teacher = [it.example for it in passages if not it.is_held_out]

    for examples in [teacher, *(corpora[name] for name in LEXICON_CORPORA)]:
        tables.lexicon.learn(examples)
    add_open_labels(raw, tables)
    add_corpora(corpora, tables)
    tables.add_plain_people("few-nerd-people", "definitions-people")
    teacher = [tables.lexicon.narrowed(with_elections(it)) for it in teacher]
    tables.add("teacher", teacher, 2.1)
    add_lines(raw, teacher, tables)
    add_nested("nested-teacher", teacher, tables)
    add_nested("nested-names", tables.rows["names"], tables)
    return tables


def main(corpora_folder: Path, labelled: Path, out: Path) -> None:
    raw = RawText(corpora_folder / "raw")
    tables = first_tables(corpora_folder, raw, labelled, out, Taxonomy())
    tables.write(out / "tables")
    texts = (it for document in raw.documents_but() for it in sentences(document.text))
    mixed_tables(tables, texts).write(out / "mixed-tables")
    tables.taxonomy.write(out / "taxonomy.toml")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
