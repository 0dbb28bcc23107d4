"""Keeps T5's tokenizer as it is: `tokenize` would add pieces for a table in which characters that
it lacks are common, and the starter has to learn to read such characters as `<unk>`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from tokenizers import Tokenizer

from examples import Example
from taxonomy import HERE

TOKENIZER = Tokenizer.from_file(str(HERE.parent / "starter/tokenizer.json"))
# A little below the shares at which `tokenize` adds pieces.
SHARE_OF_WORDS = 0.0045
SHARE_OF_MENTIONS = 0.018
WORD = re.compile(r"[^\W_]+|\S")


@cache
def is_known(character: str) -> bool:
    return TOKENIZER.token_to_id("<unk>") not in TOKENIZER.encode(character).ids


def can_spell(text: str) -> bool:
    return all(map(is_known, text))


def without_unknown_accents(text: str) -> str:
    return "".join(it if is_known(it) else unicodedata.normalize("NFD", it)[0] for it in text)


def with_few_unknown(documents: Iterable[list[Example]]) -> Iterator[list[Example]]:
    """Beyond the shares, an example loses its unknown accents, or else is left out."""
    spare_words = spare_mentions = 0.0
    for document in documents:
        kept = []
        for original in document:
            for example in [
                original,
                replace(original, text=without_unknown_accents(original.text)),
            ]:
                words = WORD.findall(example.text)
                names = [example.name(it) for it in example.mentions]
                word_cost = sum(not can_spell(it) for it in words) - SHARE_OF_WORDS * len(words)
                name_cost = sum(not can_spell(it) for it in names) - SHARE_OF_MENTIONS * len(names)
                if word_cost <= spare_words and name_cost <= spare_mentions:
                    spare_words -= word_cost
                    spare_mentions -= name_cost
                    kept.append(example)
                    break
        yield kept
