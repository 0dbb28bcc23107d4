"""Makes the fourth run's tables: a sample of the third's, and what that run got worse at.

Street addresses teach that a name before a number is a place, and names in capitals that any
capitals are a name.

Usage: python prepare_last.py OUT_FOLDER
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

import variants
from alphabet import with_few_unknown
from examples import Example, read_table, write_table
from tables import GROUP_SIZES
from taxonomy import DEFAULT_NAMES, VAGUE, Taxonomy

USUAL_SHARE = 0.06
SHARES = {"skillspan": 0.4, "personal": 0.1, "whole-addresses": 0.1, "chat": 0.1}
LEAST_EXAMPLES = 60
LINES = 4000
SENTENCES_IN_CAPITALS = 2000
SHORT_NAMES_SHARE = 0.5
CAPITALS_SHARE = 0.25
NUMBERED_LINES = [
    "{person} #", "{person} #-#", "{person} #, {person} #, {person} #",
    "{person} #-#-#, {person} #-#-#", "{sports team} # ({person} #, {person} #)",
    "{person}, {person}, {person}, {person}, {person}",
    "# - {person} ({country})", "{city} @", "{country} @", "{city}, {country} @",
]  # fmt: skip


def with_short_names(example: Example, rng: Random) -> Example:
    """As in "Lovelace" or "A. Lovelace"."""
    form = rng.choice([r"\2", r"\1. \2"])
    for mention in sorted(example.mentions, reverse=True):
        if mention.label == "some person":
            name = re.sub(r"^(\w)\w+ (\w+)$", form, example.name(mention))
            example = example.respelled(mention, name)
    return example


def lines(named: list[Example], count: int, rng: Random) -> Iterator[Example]:
    taxonomy = Taxonomy(with_later_labels=True)
    plain = {stored: label for label, stored in DEFAULT_NAMES.items()}
    labels = {it: it for it in taxonomy.words} | plain
    names = variants.Names([it.renamed(labels) for it in named], taxonomy, rng)
    roots = {it: taxonomy.root(it) for it in taxonomy.words}
    broad = {label: VAGUE + root for label, root in roots.items() if root in DEFAULT_NAMES}
    for _ in range(count):
        line = names.filled(rng.choice(rng.choice([variants.LINES, NUMBERED_LINES]))).renamed(broad)
        if rng.random() < SHORT_NAMES_SHARE:
            line = with_short_names(line, rng)
        yield line.in_upper_case() if rng.random() < CAPITALS_SHARE else line


def windows(examples: list[Example], rng: Random) -> Iterator[list[Example]]:
    while examples:
        size = rng.choice(GROUP_SIZES)
        yield examples[:size]
        examples = examples[size:]


def main(out: Path) -> None:
    rng = Random(0)
    third = {it.stem: read_table(it) for it in sorted(out.glob("third-tables/*.parquet"))}
    short = [it for it in third["coarse"] if len(it.text) < variants.LONGEST_UPPER]
    headings = [it for it in third["lines"] if not it.mentions]
    capitals = [it.in_upper_case() for it in rng.sample(short, SENTENCES_IN_CAPITALS) + headings]
    added = [*lines(third["names"] + third["teacher"], LINES, rng), *capitals]
    rng.shuffle(added)
    for name, examples in third.items():
        count = max(round(SHARES.get(name, USUAL_SHARE) * len(examples)), LEAST_EXAMPLES)
        # Their order stays, which has those with the same vague labels together.
        chosen = [examples[it] for it in sorted(rng.sample(range(len(examples)), count))]
        chosen += added if name == "coarse" else []
        table = out / "fourth-tables" / f"{name}.parquet"
        write_table(table, with_few_unknown(windows(chosen, rng)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
