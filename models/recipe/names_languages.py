"""The corpora in other languages, made to look like the text that people write."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random

from faker import Faker
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from examples import Example, Mention, joined, read_corpus
from names_base import BASE
from spelling import WORD
from taxonomy import read_toml

PERSON, PLACE, GROUP = "some person", "some location", "some organization"
KINDS = {
    PERSON: "PER Artist Athlete Cleric OtherPER Politician Scientist SportsManager",
    PLACE: "LOC FAC FACILITY Facility HumanSettlement OtherLOC Station",
    GROUP: "ORG GRP CORP POLITICAL_GROUP AerospaceManufacturer CarManufacturer MusicalGRP "
    "PrivateCorp PublicCorp SportsGRP",
}
LABELS = {theirs: ours for ours, names in KINDS.items() for theirs in names.split()}
TITLES = ("CW",)
NEEDLESS_SPACE = re.compile(r" (?=[,.;:!?)\]%،؛؟।]|['’]s\b)|(?<=[(\[¿¡]) ")
APOSTROPHE_SPACE = re.compile(r"(?<=\b\w['’]) |(?<=qu['’]) | (?=['’])")
# Turkish parts a name from its suffix with an apostrophe, and French from its article.
SUFFIX = re.compile(r"(.+)['’][a-zçğ\u0131öşü]+")
ARTICLE = re.compile(r"\W*(?:[ldLD]['’] ?)?(\w.*)")
DUTCH_ADJECTIVE = re.compile(r"(?:se|sche?|[^aeiou]s|aans|ees)$")
# How much likelier, as a logarithm, a word must be with a capital if it is in no mention.
CLEARLY_CAPITALISED = 2.5
# Articles and prepositions are this much likelier in lower case.
CLEARLY_SMALL = 1.5
LONGEST_SMALL_WORD = 4
OCR_NOISE = re.compile(r"[^\w\s,.;:!?'’()«»-]|[a-z][A-Z]|\d[a-z]{2}|[a-z]\d|(?:\b\w\b\W+){4}")
FAMILY_NAME_SHARE = 0.3


@dataclass(frozen=True)
class Language:
    files: dict[str, float]
    """Each below `open/`, with how often a sentence is read."""
    is_lower_case: bool = False
    locales: list[str] = field(default_factory=list)
    """Faker's, for a language that has model-written sentences."""


LANGUAGES = {
    "ar": Language({"languages/ar-anercorp": 1.3}),
    "bn": Language({"languages/bn-multiconer2": 0.6}),
    "da": Language({"uner-da-ddt/da_ddt-ud-train.iob2.gz": 1}),
    "de": Language({"languages/de-germeval": 1}),
    "es": Language({"languages/es-multiconer1": 0.8}, True, ["es_ES", "es_MX", "es_CO"]),
    "fa": Language({"languages/fa-parstwiner": 0.5}),
    "fi": Language({"languages/fi-turku": 0.6}),
    "fr": Language({"languages/fr-europeana": 0.8}, locales=["fr_FR", "fr_CA"]),
    "hi": Language({"languages/hi-hiner": 0.35}),
    "id": Language({"languages/id-news": 1}),
    "it": Language({}, locales=["it_IT"]),
    "ja": Language({"languages/ja-gsd": 1.6, "languages/ja-stockmark": 1.1}),
    "ko": Language({"languages/ko-klue": 1, "languages/ko-multiconer1": 0.15}),
    "nl": Language({"languages/nl-multiconer1": 0.8}, True, ["nl_NL", "nl_BE"]),
    "pl": Language({"languages/pl-kpwr": 2.2}),
    "pt": Language({"languages/pt-bosque": 0.9, "languages/pt-wikiner": 0.35}),
    "ru": Language({"languages/ru-wikiner": 0.6}),
    "sv": Language({"languages/sv-talbanken": 0.8}),
    "th": Language({"languages/th-thainer": 0.7}),
    "tr": Language({"languages/tr-wiki": 0.4}),
    "zh": Language({"languages/zh-gsd": 0.7, "uner-zh-gsdsimp/zh_gsdsimp-ud-train.iob2.gz": 1}),
}


class Capitals:
    """The base's tokenizer knows how often each piece is written with a capital."""

    def __init__(self) -> None:
        path = Path(hf_hub_download(BASE, "tokenizer.json"))
        self.tokenizer = Tokenizer.from_file(str(path))
        self.scores = dict(json.loads(path.read_text(encoding="utf-8"))["model"]["vocab"])
        self.likelihood = cache(self.log_probability)

    def log_probability(self, word: str) -> float:
        pieces = self.tokenizer.encode(word, add_special_tokens=False).tokens
        return float(sum(self.scores.get(piece, -30) for piece in pieces))

    def restored(self, example: Example, code: str) -> Example:
        """The corpus misses names, so only Dutch adjectives get a capital outside a mention."""

        def spelled(found: re.Match[str]) -> str:
            word = found[0]
            holder = next((it for it in example.mentions if it.overlaps(*found.span())), None)
            odds = self.likelihood(word.capitalize()) - self.likelihood(word)
            others = max(self.likelihood(word), self.likelihood(word.capitalize()))
            if holder and self.likelihood(word.upper()) > others:
                return word.upper()
            if holder and holder.label in LABELS:
                is_small = len(word) <= LONGEST_SMALL_WORD and odds < -CLEARLY_SMALL
                is_capital = found.start() == holder.start or not is_small
            elif holder:
                is_capital = odds > 0 or (holder.label in TITLES and found.start() == holder.start)
            else:
                is_adjective = code == "nl" and DUTCH_ADJECTIVE.search(word) is not None
                is_capital = is_adjective and odds > CLEARLY_CAPITALISED
            return word.capitalize() if is_capital or found.start() == 0 else word

        return example.recased(WORD.sub(spelled, example.text))


def without(example: Example, spaces: re.Pattern[str]) -> Example:
    gaps = [it.start() for it in spaces.finditer(example.text)]

    def moved(at: int) -> int:
        return at - sum(gap < at for gap in gaps)

    mentions = [Mention(moved(start), moved(end), label) for start, end, label in example.mentions]
    return Example(spaces.sub("", example.text), mentions, example.is_sentence)


def untokenized(example: Example) -> Example:
    """Most corpora have a space around each punctuation mark, and that changes its piece."""
    return without(example, NEEDLESS_SPACE)


def trimmed(example: Example, name: re.Pattern[str]) -> Example:
    """Each mention becomes the group of `name`, where that matches."""
    matches = ((it, name.fullmatch(example.text, it.start, it.end)) for it in example.mentions)
    return example.with_mentions(
        Mention(*core.span(1), it.label) if core else it for it, core in matches
    )


def is_legible(example: Example) -> bool:
    """For scanned newspapers, whose labels miss many names too."""
    names = re.finditer(r"(?<=[a-zé,] )[A-Z]\w\w", example.text)
    missed = sum(example.is_free(*it.span()) for it in names)
    return missed == 0 and len(example.text) > 25 and not OCR_NOISE.search(example.text)


def read_language(folder: Path, code: str, file: str, capitals: Capitals) -> list[Example]:
    path = folder / file
    examples = read_corpus(path / "all.jsonl.gz" if path.is_dir() else path)
    if LANGUAGES[code].is_lower_case:
        examples = [capitals.restored(it, code) for it in examples]
    examples = [it.renamed(LABELS) for it in examples]
    if code == "tr":
        return [trimmed(it, SUFFIX) for it in examples]
    if code == "fr":
        return [
            without(trimmed(it, ARTICLE), APOSTROPHE_SPACE) for it in examples if is_legible(it)
        ]
    return examples


def written(code: str, count: int, rng: Random) -> Iterator[Example]:
    """Sentences in the style of news, for the languages whose corpora have none."""
    lists = read_toml("names_sentences.toml")[code]
    sentences = lists["sentences"].strip().splitlines()
    pools = {key: re.split(r",\s+", it.strip()) for key, it in lists.items() if key != "sentences"}
    fakers = [Faker(locale) for locale in LANGUAGES[code].locales]
    for faker in fakers:
        faker.seed_instance(rng.random())

    def filled(slot: str) -> Example:
        faker = rng.choice(fakers)
        if slot == "person":
            given = "" if rng.random() < FAMILY_NAME_SHARE else f"{faker.first_name()} "
            text, label = given + faker.last_name(), PERSON
        else:
            text = rng.choice(pools[slot])
            label = {"town": PLACE, "land": PLACE, "thing": ""}.get(slot, GROUP)
        # An article stands before a bar.
        start = max(text.find("|"), 0)
        text = text.replace("|", "")
        return Example(text, [Mention(start, len(text), label)] if label else [])

    for _ in range(count):
        parts = re.split(r"[{}]", rng.choice(sentences))
        whole = joined(filled(it) if at % 2 else Example(it, []) for at, it in enumerate(parts))
        yield Example(whole.text[0].upper() + whole.text[1:], whole.mentions)
