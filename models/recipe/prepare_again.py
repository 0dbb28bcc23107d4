"""Makes the third run's tables: a sample of the second run's, for rehearsal, and new ones.

Usage: python prepare_again.py CORPORA LABELLED_FOLDER OUT_FOLDER
"""

import re
import sys
from pathlib import Path

import variants
from corpora import few_nerd_test_part
from examples import Example, write_table
from many_labels import add_many_labels, as_query
from mixed import mixed_tables, sample
from origins import People
from personal import add_personal
from prepare import first_tables
from raw_text import RawText, sentences
from sampling import varied
from tables import Tables
from taxonomy import Taxonomy

# Words that are taken from each table of the second run. These are a fair sample of their text.
EVEN_WORDS = {
    "everything": 210_000,
    "coarse": 250_000,
    "teacher": 90_000,
    "definitions": 110_000,
    "definitions-people": 45_000,
    "lists": 25_000,
    "bc5cdr": 20_000,
    "wnut": 12_000,
    "lines": 22_000,
    "nested-names": 25_000,
    "nested-teacher": 10_000,
}
# In these, the rarer labels are favoured.
VARIED_WORDS = {
    "names": 120_000,
    "multiconer2": 110_000,
    "few-nerd": 60_000,
    "few-nerd-people": 25_000,
    "terms": 35_000,
    "bionlp": 15_000,
    "wfb": 15_000,
    "snips": 40_000,
    "stackoverflow": 18_000,
}
FEW_NERD_TEST_PART_WORDS = 110_000
SWAPPED_TABLES = ["everything", "coarse", "teacher", "lines", "wnut", "personal"]
SWAPPED_SHARE = 0.35
CAPITALS_SHARE = 0.08
QUERY_TABLES = ["names", "multiconer2", "terms", "lists", "few-nerd-people", "few-nerd-rest-people"]
QUERY_SHARE = 0.15
LONGEST_QUERY = 140
LEGAL_LINES = 500
LEGAL_CAPITALS_SHARE = 0.7
PLACE_TITLE = re.compile(r"(?:State|County|Republic|City) of ")
# A word in braces stands for a name with that label.
LEGAL = [
    "State of {state}", "State of {state}, County of {city}", "Republic of {country}",
    "This Agreement is governed by the laws of the State of {state}.", "City of {city}",
    "{person} v. {person}", "{person}, Plaintiff, v. {company}, Defendant",
    "State of {state} v. {person}", "{company}, a {state} corporation", "In re {company}",
    "Sworn before me in {city}, {state}, by {person}", "Made in {country}",
]  # fmt: skip


def add_rehearsal(second: Tables, third: Tables) -> None:
    for name, words in EVEN_WORDS.items():
        third.add(name, sample(second.rows[name], words, third), 1)
    for name, words in VARIED_WORDS.items():
        third.add(name, varied(second.rows[name], words, third.rng), 1)


def add_rest_of_few_nerd(folder: Path, tables: Tables) -> None:
    _, rest = few_nerd_test_part(folder)
    tables.lexicon.learn(rest)
    chosen = varied([it for it in rest if it.mentions], FEW_NERD_TEST_PART_WORDS, tables.rng)
    tables.add_partly_labelled("few-nerd-rest", chosen, whole_weight=1, weight=1)
    tables.add_plain_people("few-nerd-rest-people")


def add_legal_lines(first: Tables, third: Tables) -> None:
    names = variants.Names(first.rows["names"], third.taxonomy, third.rng)
    for _ in range(LEGAL_LINES):
        line = names.filled(third.rng.choice(LEGAL))
        titles = {it.end(): it.start() for it in PLACE_TITLE.finditer(line.text)}
        line = line.with_mentions(
            it._replace(start=titles.get(it.start, it.start)) for it in line.mentions
        )
        is_upper = third.rng.random() < LEGAL_CAPITALS_SHARE
        third.add("lines", [line.in_upper_case() if is_upper else line], 1)


def vary(tables: Tables) -> None:
    """Other people, names in capitals, and queries. They replace their originals, to save time."""
    rng = tables.rng
    people = People(rng)

    def varied_form(table: str, example: Example) -> Example:
        if table in SWAPPED_TABLES and rng.random() < SWAPPED_SHARE:
            example = people.swapped(example)
        if table in SWAPPED_TABLES and rng.random() < CAPITALS_SHARE:
            return variants.with_upper_names(example)
        is_short = len(example.text) < LONGEST_QUERY
        if table in QUERY_TABLES and is_short and rng.random() < QUERY_SHARE:
            return as_query(example)
        return example

    for table, examples in tables.rows.items():
        tables.rows[table] = [varied_form(table, it) for it in examples]


def write_third_tables(
    corpora: Path, raw: RawText, first: Tables, second: Tables, out: Path
) -> None:
    third = Tables(first.spelling, first.taxonomy)
    third.lexicon = first.lexicon
    add_rehearsal(second, third)
    add_rest_of_few_nerd(corpora / "open", third)
    add_legal_lines(first, third)
    held_out = add_many_labels(corpora / "open/many-labels", third)
    held_out["personal"] = add_personal(
        corpora / "open/personal", raw, first.rows["teacher"], third
    )
    for name, examples in held_out.items():
        write_table(out / "held-out" / f"{name}.parquet", ([it] for it in examples))
    vary(third)
    third.write(out / "third-tables")
    third.taxonomy.write(out / "third-taxonomy.toml")


def main(corpora: Path, labelled: Path, out: Path) -> None:
    raw = RawText(corpora / "raw")
    first = first_tables(corpora, raw, labelled, out, Taxonomy(with_later_labels=True))
    texts = (it for document in raw.documents_but() for it in sentences(document.text))
    write_third_tables(corpora, raw, first, mixed_tables(first, texts), out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
