"""The tables of the second run, in which labels from different tables are asked together.

After the first run, a prompt's labels tell the model which table a window is from: asked for people
and job titles at once, it takes the text for one in which no job title is marked.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import open_labels
import variants
from examples import Example, Mention
from lexicon import Terms
from tables import Tables, vague_labels

# Words of each table of the first run that the second reads again.
REPEATED_WORDS = {
    "coarse": 400_000,
    "teacher": 230_000,
    "names": 190_000,
    "multiconer2": 200_000,
    "definitions": 180_000,
    "definitions-people": 80_000,
    "few-nerd": 90_000,
    "few-nerd-people": 40_000,
    "lists": 30_000,
    "terms": 45_000,
    "bc5cdr": 35_000,
    "bionlp": 30_000,
    "wnut": 30_000,
    "wfb": 25_000,
    "lines": 45_000,
    "snips": 60_000,
    "stackoverflow": 25_000,
    "nested-names": 55_000,
    "nested-teacher": 30_000,
}
NUMBERS = ("number", "ordinal", "quantity", "percentage", "time")
MAY_HAVE_DATE = re.compile(
    r"(?i)\b(?:\d{4}|\d+(?:th|s)|(?:year|month|week|day|decade|season)s?|century|today|\w+day"
    r"|january|february|march|april|june|july|august|\w+ember|october)\b|[$£€]"
)
CAPITALISED_TERM_SHARE = 0.15
LOWER_CASE_QUERY_SHARE = 0.6
# Each is a name with another inside it, and the outer name's label.
COMPOUND_NAMES = [
    ("Bank of {country}", "bank"),
    ("National Bank of {country}", "bank"),
    ("University of {city}", "university"),
    ("{state} State University", "university"),
    ("{city} City Council", "government agency"),
    ("Supreme Court of {country}", "court"),
    ("Communist Party of {country}", "political party"),
    ("{city} Symphony Orchestra", "band"),
    ("{city} Stock Exchange", "organization"),
    ("{person} Foundation", "organization"),
    ("{company} Research Institute", "organization"),
    ("Air {country}", "airline"),
]


def sample(examples: Iterable[Example], words: int, tables: Tables) -> Iterator[Example]:
    """Distinct examples at random, until they have that many words."""
    distinct = list({example.text: example for example in examples}.values())
    tables.rng.shuffle(distinct)
    for example in distinct:
        words -= len(example.text.split())
        if words < 0:
            return
        yield example.with_mentions(it for it in example.mentions if has_word(example, it))


def has_word(example: Example, mention: Mention) -> bool:
    return any(character.isalnum() for character in example.name(mention))


def with_some_capitals(example: Example, tables: Tables) -> Example:
    """Text that comes from links and headings has capitals on ordinary terms too."""
    text = example.text
    if tables.rng.random() < CAPITALISED_TERM_SHARE:
        for start, _, _ in example.mentions:
            text = text[:start] + text[start].upper()[0] + text[start + 1 :]
    return replace(example, text=text)


def fully_labelled(examples: Iterable[Example], tables: Tables) -> Iterator[Example]:
    """Those that hide no date, amount or unknown name, and so can be asked for any label."""
    for example in examples:
        if not MAY_HAVE_DATE.search(example.text):
            whole = tables.lexicon.completed(example, tables.spelling)
            yield from [whole] if whole else []


def add_everything(first: Tables, texts: Iterable[str], second: Tables) -> None:
    terms = Terms(open_labels.everyday_terms(first.taxonomy))

    def add(examples: Iterable[Example], words: int) -> None:
        for example in sample(examples, words, first):
            example = open_labels.with_terms(example, terms)
            kept = example.with_mentions(it for it in example.mentions if it.label not in NUMBERS)
            second.add("everything", [kept], 1)

    teacher = first.rows["teacher"]
    add((it for it in teacher if "some organization" not in vague_labels(it)), 150_000)
    add((it for it in teacher if "some organization" in vague_labels(it)), 70_000)
    add(fully_labelled(first.rows["names"], first), 150_000)
    add(fully_labelled(first.rows["bc5cdr"], first), 20_000)
    add(fully_labelled(first.rows["wfb"], first), 15_000)
    listed = open_labels.with_listed_terms(texts, terms, first.rng)
    whole = fully_labelled([*listed, *first.rows["terms"]], first)
    add((with_some_capitals(it, first) for it in whole), 110_000)


def add_compound_names(first: Tables, second: Tables) -> None:
    """Puts them in the place of other organisations, once flat and once nested."""
    names = variants.Names(first.rows["names"], first.taxonomy, first.rng)
    for example in sample(first.rows["names"], 110_000, first):
        root = first.taxonomy.root
        old = next((it for it in example.mentions if root(it.label) == "organization"), None)
        if old is None or len(example.text) > 160:
            continue
        template, label = first.rng.choice(COMPOUND_NAMES)
        new = names.filled(template)
        growth = len(new.text) - (old.end - old.start)
        others = [it.moved(growth * (it.start > old.start)) for it in example.mentions if it != old]
        text = example.text[: old.start] + new.text + example.text[old.end :]
        flat = Example(text, [*others, Mention(old.start, old.end + growth, label)])
        nested = variants.with_inner_names(Example(text, others), first.lexicon, first.spelling)
        inner = [it.moved(old.start) for it in new.mentions]
        second.add("names", [flat], 0.5)
        second.add("nested-names", [flat.with_mentions(flat.mentions + nested.mentions + inner)], 1)


def mixed_tables(first: Tables, texts: Iterable[str]) -> Tables:
    second = Tables(first.spelling, first.taxonomy)
    for name, words in REPEATED_WORDS.items():
        second.add(name, sample(first.rows[name], words, first), 1)
    second.rows["snips"] = [
        replace(it, text=it.text.lower())
        if it.text.isascii() and first.rng.random() < LOWER_CASE_QUERY_SHARE
        else it
        for it in second.rows["snips"]
    ]
    add_everything(first, texts, second)
    add_compound_names(first, second)
    return second
