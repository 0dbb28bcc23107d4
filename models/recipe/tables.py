"""The training tables. A table is asked only for its own labels, so an example goes into one in
which all its mentions of those labels are marked."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

import variants
from alphabet import with_few_unknown
from examples import Example, write_table
from lexicon import Lexicon, with_elections
from spelling import Spelling
from taxonomy import NAMED, VAGUE, Taxonomy

GROUP_SIZES = [1, 2, 3, 4, 6, 8]


def is_broad(label: str) -> bool:
    return label.removeprefix(VAGUE) in (*NAMED, "nationality")


def vague_labels(example: Example) -> list[str]:
    return sorted({it.label for it in example.mentions if it.label.startswith(VAGUE)})


class Tables:
    def __init__(self, spelling: Spelling, taxonomy: Taxonomy) -> None:
        self.spelling = spelling
        self.rng = Random(0)
        self.taxonomy = taxonomy
        self.lexicon = Lexicon(self.taxonomy)
        self.rows: dict[str, list[Example]] = {}

    def add(self, table: str, examples: Iterable[Example], weight: float) -> None:
        """Each example is repeated `weight` times on average."""
        rows = self.rows.setdefault(table, [])
        for example in examples:
            rows += [example] * int(weight + self.rng.random())

    def add_partly_labelled(
        self, table: str, examples: Iterable[Example], whole_weight: float, weight: float
    ) -> None:
        """An example keeps a broad label, such as `person`, only if it marks all such names."""
        root = self.taxonomy.root
        for example in map(with_elections, examples):
            roots = {root(it.label) for it in example.mentions if example.name(it)[0].isupper()}
            whole = self.lexicon.completed(example, self.spelling)
            mentions = self.lexicon.narrowed(example).mentions
            narrow = [it for it in mentions if not is_broad(it.label)]
            if whole and roots <= self.taxonomy.listed:
                self.add("names", [whole], whole_weight)
            elif "person" in roots and self.lexicon.has_all_people(example, self.spelling):
                people = [it for it in mentions if root(it.label) == "person"]
                self.add(f"{table}-people", [example.with_mentions(narrow + people)], whole_weight)
            else:
                self.add(table, [example.with_mentions(narrow)] if narrow else [], weight)

    def add_plain_people(self, *tables: str) -> None:
        """The tables that mark all their people need a few of no kind, to be asked for `person`."""
        names = self.rows["names"]
        plain = [it for it in names if {label for _, _, label in it.mentions} == {"some person"}]
        for table in tables:
            self.add(table, plain[:50], 1)

    def windows(self, examples: list[Example]) -> Iterator[list[Example]]:
        """Sentences share a window to share its prompt. Those with the same vague labels go
        together, since one such mention rules out the narrower labels for all the window."""
        self.rng.shuffle(examples)
        examples.sort(key=vague_labels)
        start = 0
        while start < len(examples):
            group = examples[start : start + self.rng.choice(GROUP_SIZES)]
            start += len(group)
            yield [variants.in_any_case(it, self.rng) for it in group]

    def write(self, folder: Path) -> None:
        for name, examples in self.rows.items():
            write_table(folder / f"{name}.parquet", with_few_unknown(self.windows(examples)))
            words = sum(len(it.text.split()) for it in examples)
            labels = len({mention.label for it in examples for mention in it.mentions})
            print(f"{name}: {len(examples):,} examples, {words:,} words, {labels:,} labels")
