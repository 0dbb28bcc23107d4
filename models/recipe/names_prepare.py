"""Makes the tables of one run of `names`, one for each language, and those that are held out.

Usage: python names_prepare.py CORPORA TAUGHT_FOLDER OUT_FOLDER RUN SHARE
"""

import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

import variants
from corpora import read_corpora
from examples import Example, write_table
from lexicon import Lexicon
from names_languages import LANGUAGES, Capitals, read_language, untokenized, written
from names_teachers import taught
from origins import People
from prepare_last import lines
from raw_text import RawText
from spelling import Spelling
from tables import GROUP_SIZES
from taxonomy import DEFAULT_NAMES, VAGUE, Taxonomy

ENGLISH = {"ewt": 1.5, "wikigold": 2, "btc": 0.8, "multiner": 0.25, "gum": 1, "wnut": 0.7}
# The share that is read of the sentences with no name.
NAMELESS_SHARE = 0.4
UNTOKENIZED_SHARE = 0.65
SWAPPED_SHARE = 0.2
WRITTEN_SENTENCES = 2200
LINES = 16_000
LISTS = 1200
HEADINGS = 2000
CAPITALS = 5000
HELD_OUT_SENTENCES = 400


class Run:
    """Draws the examples of a run. Each run has other draws."""

    def __init__(self, name: str, share: float) -> None:
        self.rng = Random(name)
        self.share = share
        self.taxonomy = Taxonomy(with_later_labels=True)

    def count(self, whole: int) -> int:
        return round(whole * self.share)

    def broad(self, example: Example, prefix: str = VAGUE) -> Example:
        roots = {it.label: self.taxonomy.root(it.label) for it in example.mentions}
        return example.renamed({k: prefix + it for k, it in roots.items() if it in DEFAULT_NAMES})

    def drawn(self, examples: list[Example], weight: float) -> Iterator[Example]:
        """In their order, so that a sentence has its neighbours beside it where a corpus has."""
        weight *= self.share
        for _ in range(passes := int(weight) + 1):
            for example in examples:
                chance = weight / passes * (1 if example.mentions else NAMELESS_SHARE)
                if self.rng.random() < chance:
                    is_plain = self.rng.random() < UNTOKENIZED_SHARE
                    yield untokenized(example) if is_plain else example

    def windows(self, examples: Iterable[Example]) -> Iterator[list[Example]]:
        stream = (self.broad(it, prefix="") for it in examples)
        while first := next(stream, None):
            more = self.rng.choice(GROUP_SIZES) - 1 if first.is_sentence else 0
            yield [first, *itertools.islice(stream, more)]


def made_up(
    corpora: dict[str, list[Example]], raw: RawText, spelling: Spelling, run: Run
) -> list[Example]:
    """Lists, headings, and lines such as a letter's or a table's."""
    lexicon = Lexicon(run.taxonomy)
    labelled = (it for name in ["few-nerd", "wfb", "wikigold", "ewt"] for it in corpora[name])
    towns = {it: it for it in run.taxonomy.words} | {"some geopolitical entity": "city"}
    named = [lexicon.narrowed(it).renamed(towns) for it in labelled]
    names = variants.Names(named, run.taxonomy, run.rng)
    texts = [it.text for it in raw.documents_but("wikipedia")]
    headings = list(variants.headings(texts, spelling, run.rng))
    return [
        *lines(named, run.count(LINES), run.rng),
        *(names.listing() for _ in range(run.count(LISTS))),
        *run.rng.sample(headings, run.count(HEADINGS)),
    ]


def english(folder: Path, taught_folder: Path, run: Run) -> list[Example]:
    rng = run.rng
    raw = RawText(folder / "raw")
    spelling = Spelling(it.text for it in raw.documents_but("sec-contracts"))
    corpora = read_corpora(folder / "open")
    gold = [it for name, weight in ENGLISH.items() for it in run.drawn(corpora[name], weight)]
    passages = [it for it in taught(taught_folder, spelling) if rng.random() < run.share]
    short = [it for it in gold + passages if len(it.text) < variants.LONGEST_UPPER]
    capitals = [it.in_upper_case() for it in rng.sample(short, run.count(CAPITALS))]
    others = made_up(corpora, raw, spelling, run) + capitals
    rng.shuffle(others)
    people = People(rng)
    examples = (run.broad(it) for it in gold + others + passages)
    swapped = (people.swapped(it) if rng.random() < SWAPPED_SHARE else it for it in examples)
    return [variants.in_any_case(it, rng) for it in swapped]


def main(corpora: Path, taught_folder: Path, out: Path, name: str, share: float) -> None:
    run = Run(name, share)
    tables = out / f"{name}-tables"
    capitals = Capitals()
    for code, language in LANGUAGES.items():
        examples: list[Example] = []
        held_out: list[Example] = []
        for file, weight in language.files.items():
            corpus = read_language(corpora / "open", code, file, capitals)
            # The two Chinese corpora have the same sentences.
            is_held = [at % 200 < 10 for at in range(len(corpus))]
            held_out += itertools.compress(corpus, is_held)
            examples += run.drawn(
                list(itertools.compress(corpus, (not it for it in is_held))), weight
            )
        if language.locales:
            examples += written(code, run.count(WRITTEN_SENTENCES), run.rng)
        write_table(tables / f"{code}.parquet", run.windows(examples))
        if held_out:
            sample = Random(0).sample(held_out, min(len(held_out), HELD_OUT_SENTENCES))
            alone = ([run.broad(it, prefix="")] for it in sample)
            write_table(out / "held-out" / f"{code}.parquet", alone)
    write_table(tables / "en.parquet", run.windows(english(corpora, taught_folder, run)))


if __name__ == "__main__":
    corpora, taught_folder, out = map(Path, sys.argv[1:4])
    main(corpora, taught_folder, out, sys.argv[4], float(sys.argv[5]))
