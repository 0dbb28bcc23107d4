"""Forms of text that corpora of edited prose lack: other cases, lists, headings, nested names."""

import re
from collections.abc import Iterator
from random import Random

from examples import Example, Mention
from lexicon import Lexicon
from spelling import WORD, Spelling
from taxonomy import NAMED, Taxonomy, word_set

LOWER_SHARE = 0.07
UPPER_SHARE = 0.05
LONGEST_UPPER = 110
TITLE_SHARE = 0.03
UPPER_NAMES_SHARE = 0.02
SMALL_WORDS = word_set("small_words")
SEPARATORS = [", "] * 6 + ["; ", "\n", " | ", " / ", " - ", ","]
INTRODUCTIONS = ["", "", "", "They include ", "Present: ", "See also: ", "Thanks to ", "Cc: "]
# A word in braces stands for a name with that label, # for a number, and @ for a date.
LINES = [
    "{person}", "{person}", "{location}", "{organization}", "Dear {person},", "Hi {person},",
    "Thanks, {person}", "- {person}", "From: {person}", "To: {person}; {person}", "By {person}",
    "/s/ {person}", "Name: {person}", "{person}, {organization}", "{person} ({organization})",
    "{organization}, {city}, {country}", "{city}, {state}", "{city} @", "{city}, {country} @",
    "#. {person} ({country}) #.#", "# {person} ({country}) #", "{person} # # # #",
    "{country} # # #", "{person} ({country}) beat {person} ({country}) #-# #-#",
    "{sports team} # {sports team} #", "{sports team} # # # # # #",
    "{sports team} v {sports team}", "{sports team} at {city}",
    "{sports team}: {person}, {person}, {person}, {person}", "{company} #.# #.#%",
    "{country} # {country} #", "{town team} # {town team} #", "{town team} # # # # # #",
]  # fmt: skip
FILE_ENDINGS = ["pdf", "docx", "txt", "xlsx", "jpg", "csv", "html", "zip"]


def title_case(text: str) -> str:
    return WORD.sub(
        lambda it: it[0] if it[0] in SMALL_WORDS else it[0][0].upper() + it[0][1:], text
    )


def with_upper_names(example: Example) -> Example:
    text = example.text
    for start, end, _ in (it for it in example.mentions if text[it.start].isupper()):
        text = text[:start] + text[start:end].upper() + text[end:]
    return example.recased(text)


def in_any_case(example: Example, rng: Random) -> Example:
    text = example.text
    is_short = len(text) < LONGEST_UPPER
    if rng.random() < LOWER_SHARE:
        text = text.lower()
    elif is_short and rng.random() < UPPER_SHARE:
        text = text.upper()
    elif is_short and rng.random() < TITLE_SHARE:
        text = title_case(text)
    elif rng.random() < UPPER_NAMES_SHARE:
        return with_upper_names(example)
    return example.recased(text)


def with_capitals(example: Example, taxonomy: Taxonomy, spelling: Spelling) -> Example:
    """For a corpus that is all in lower case."""
    text = WORD.sub(lambda it: spelling.usual.get(it[0], it[0]), example.text)
    if len(text) != len(example.text):
        return example
    for start, end, label in example.mentions:
        name = text[start:end]
        is_thing = taxonomy.root(label) == "product" and spelling.is_all_ordinary(name)
        if taxonomy.root(label) in NAMED and not is_thing:
            name = title_case(name)
            text = text[:start] + name[0].upper() + name[1:] + text[end:]
    text = text[0].upper() + text[1:]
    return example.recased(text)


class Names:
    """The names of the training data, by label, from which lists and lines are made up."""

    def __init__(self, examples: list[Example], taxonomy: Taxonomy, rng: Random) -> None:
        self.rng = rng
        found: dict[str, dict[str, str]] = {}
        for example in examples:
            for mention in example.mentions:
                name = example.name(mention)
                if name[0].isupper() and len(name) < 40 and not re.search(r"[,;\n(]", name):
                    for label in taxonomy.lineage(mention.label):
                        found.setdefault(label, {})[name] = mention.label
        self.pools = {label: sorted(names.items()) for label, names in found.items()}
        large = [label for label, pool in self.pools.items() if len(pool) > 60]
        self.listable = [label for label in large if taxonomy.root(label) in NAMED]
        self.pools["town team"] = [(name, "sports team") for name, _ in self.pools["city"]]

    def filled(self, template: str) -> Example:
        text = ""
        mentions = []
        for part in re.split(r"(\{[\w ]+\}|#|@)", template):
            if part.startswith("{"):
                part, label = self.rng.choice(self.pools[part[1:-1]])
                mentions.append(Mention(len(text), len(text) + len(part), label))
            elif part == "#":
                part = str(int(self.rng.expovariate(0.1)))
            elif part == "@":
                year, month, day = (
                    self.rng.randint(*it) for it in [(1980, 2030), (1, 12), (1, 28)]
                )
                part = self.rng.choice([f"{year}-{month:02}-{day:02}", f"{month}/{day}/{year}"])
                mentions.append(Mention(len(text), len(text) + len(part), "date"))
            text += part
        return Example(text, mentions, is_sentence="\n" not in text)

    def line(self) -> Example:
        return self.filled(self.rng.choice(LINES))

    def listing(self) -> Example:
        rng = self.rng
        broad = ["person", "location", "organization"]
        kinds = rng.choice([broad, ["person"], [rng.choice(broad)], [rng.choice(self.listable)]])
        items = [f"{{{rng.choice(kinds)}}}" for _ in range(rng.choice([3, 5, 8, 12, 20, 40]))]
        return self.filled(rng.choice(INTRODUCTIONS) + rng.choice(SEPARATORS).join(items))


def headings(texts: list[str], spelling: Spelling, rng: Random) -> Iterator[Example]:
    """Short lines of ordinary words, as they are or as the name of a file."""
    lines = {line.strip() for text in texts for line in text.splitlines()}
    for line in sorted(lines):
        if re.fullmatch(r"[A-Z][A-Za-z ]{5,45}[.:]?", line) and spelling.is_all_ordinary(line):
            if rng.random() < 0.2:
                name = rng.choice("_-").join(WORD.findall(title_case(line)))
                name += "." + rng.choice(FILE_ENDINGS)
                yield Example(name, [Mention(0, len(name), "file name")])
            else:
                yield Example(rng.choice([line, title_case(line)]), [])


def with_inner_names(example: Example, lexicon: Lexicon, spelling: Spelling) -> Example:
    """Adds the known people, places and organisations inside longer names."""
    inner = []
    for outer in example.mentions:
        if {"person", "geopolitical entity"} & set(lexicon.taxonomy.lineage(outer.label)):
            continue
        words = list(re.finditer(r"[^\s,]+", example.name(outer)))
        free_from = 0
        for first in range(len(words)):
            for last in reversed(range(first, min(first + 4, len(words)))):
                start, end = words[first].start(), words[last].end()
                name = example.name(outer)[start:end]
                if start < free_from or name == example.name(outer) or not name[0].isupper():
                    continue
                kind = next(iter(lexicon.known(name)), "date")
                roots = ["location"] if first == last else NAMED[:3]
                is_name = name.lower() in lexicon.places or not spelling.is_all_ordinary(name)
                if lexicon.taxonomy.root(kind) in roots and is_name:
                    inner.append(Mention(outer.start + start, outer.start + end, kind))
                    free_from = end
    return example.with_mentions(example.mentions + inner)
