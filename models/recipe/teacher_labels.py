"""Settles what the two teachers found into examples, and leaves out sentences in doubt."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from examples import Example, Mention
from raw_text import sentence_spans
from spelling import Spelling

SPACY_LABELS = {
    "PERSON": "some person",
    "ORG": "some organization",
    "GPE": "some geopolitical entity",
    "LOC": "some location",
    "FAC": "some facility",
    "NORP": "nationality",
    "PRODUCT": "some product",
    "WORK_OF_ART": "some creative work",
    "EVENT": "some event",
    "LAW": "law",
    "LANGUAGE": "language",
    "DATE": "date",
    "TIME": "time",
    "MONEY": "money",
    "PERCENT": "percentage",
    "QUANTITY": "quantity",
    "CARDINAL": "number",
    "ORDINAL": "ordinal",
}
BERT_LABELS = {"PER": "some person", "LOC": "some location", "ORG": "some organization"}
AS_BERT = {"PERSON": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC", "FAC": "LOC"}
NUMERIC = ("DATE", "TIME", "MONEY", "PERCENT", "QUANTITY", "CARDINAL", "ORDINAL")
LEGAL_SOURCES = ("contracts", "reports", "courts")

CURRENCY_SIGN = re.compile(r"(?:\b[A-Z]{1,3})?[$£€¥] ?$")
DURATION = re.compile(
    r"(?i)^(?!.*\b(?:ago|last|next|end\w*|this|\d{4})\b).*(?:year|month|week|day)s\b"
    r"|(?<!ju)ly$|^annual$"
)
LAW_NOUN = re.compile(
    r"(?i)\b(?:act|code|law|treaty|constitution|convention|regulation|directive)\b"
)
ROLE = re.compile(
    r"""(?ix) (?:^|\b) (?:
    board(?:\ of\ \w+)? | committee | agents? | agreement | plan | officers? | president
    | directors? | stock | part(?:y|ies) | lenders? | borrowers? | licens(?:ee|or)s? | guarantors?
    | purchasers? | subsidiar(?:y|ies) | affiliates? | grant(?:ee|or) | less(?:ee|or)
    | optionee | indemnitee | hereto | witnesseth | recitals | whereas | notes? | statements?
    | shares | date | exhibit | operations | sheets? | segments? | units?
    | (?:book)?runners? | arrangers? | holding\ company | party\ [ab]
    ) $"""
)
ALWAYS_GENERIC = re.compile(
    r"(?i)company|executive|employee|employer|corporation|board(?: of directors)?|committee"
    r"|commission|government|agency|department|administration|council|association|university"
)
NAME_WORD = r"(?:[A-Z0-9][\w&.'’-]*|&|of|OF)"
COMPANY = re.compile(
    rf"\b(?:{NAME_WORD} ){{0,6}}{NAME_WORD},? "
    r"(?i:inc\b\.?|corp\b\.?|l\.?l\.?[cp]\b\.?|l\.?p\b\.?|ltd\b\.?|plc\b|n\.a\."
    r"|national association)"
)
NOT_OF_A_NAME = re.compile(
    r"(?i)^(?:.*\b(?:between|among|by|with|agreement|and|to|is)\b:?|the|of) "
)
PATTERNS = {
    "email address": re.compile(r"\b[\w.+-]+@[\w-]+(?:\.[\w-]+)+"),
    "url": re.compile(r"\b(?:https?://|www\.)[^\s<>()\"]*[\w/]"),
    "phone number": re.compile(r"(?:\(\d{3}\) ?|\b\d{3}[-./])\d{3}[-.]\d{4}\b"),
    "address": re.compile(
        r"\b\d{1,5} (?:[A-Z][\w.]* ){1,3}"
        r"(?:Street|Avenue|Road|Drive|Boulevard|Parkway|Way|Lane|Plaza)\b"
    ),
}


@dataclass(frozen=True)
class Passage:
    source: str
    is_held_out: bool
    example: Example


def trimmed(text: str, mention: Mention) -> Mention:
    """OntoNotes counts "the" and "'s" as parts of a name, but often not "$" as part of a sum."""
    start, end, label = mention
    if label == "MONEY" and (sign := CURRENCY_SIGN.search(text, max(start - 5, 0), start)):
        start = sign.start()
    article = (
        "" if label in NUMERIC else "(?:the |an? )?" if label == "WORK_OF_ART" else "(?i:the )?"
    )
    ending = "" if label in NUMERIC else r"(?:['’]s?)?"
    core = re.fullmatch(rf"(?s)\s*{article}[“\"]?(.+?){ending}[”\"]?\s*", text[start:end])
    return Mention(start + core.start(1), start + core.end(1), label) if core else mention


def is_no_name(name: str, label: str, is_legal: bool, spelling: Spelling) -> bool:
    """Contracts and reports write their defined terms with capitals."""
    if label in NUMERIC or label in ("NORP", "LANGUAGE"):
        return False
    if label == "LAW":
        return not LAW_NOUN.search(name) or " " not in name
    if ALWAYS_GENERIC.fullmatch(name) or re.search(r"\.(?:txt|pdf|docx?|html?|xlsx?|jpg)$", name):
        return True
    if not is_legal:
        return False
    is_ordinary = spelling.is_all_ordinary(name)
    is_role = ROLE.search(name) is not None and (is_ordinary or " " not in name)
    is_thing = label in ("WORK_OF_ART", "EVENT", "PRODUCT")
    return is_role or (is_ordinary and (" " not in name or is_thing))


def by_pattern(text: str) -> Iterator[Mention]:
    for label, pattern in PATTERNS.items():
        yield from (Mention(*found.span(), label) for found in pattern.finditer(text))


def companies(text: str, found: list[Mention]) -> Iterator[Mention]:
    """spaCy often cuts a company's legal form off its name, but it knows where the name begins."""
    for company in COMPANY.finditer(text):
        start, end = company.span()
        starts = [it.start for it in found if it.label == "ORG" and start <= it.start < end - 5]
        name = text[starts[0] : end] if starts else NOT_OF_A_NAME.sub("", company.group())
        if " " in name:
            yield Mention(end - len(name), end, "some company")


def our_label(name: str, label: str) -> str:
    if label == "DATE" and re.fullmatch(r"1\d{3}|20\d\d", name):
        return "year"
    if label == "DATE" and re.search(r"(?i)\bold\b|^age|^\d\d$", name):
        return "age"
    return "duration" if label == "DATE" and DURATION.search(name) else SPACY_LABELS[label]


def second_opinion(
    first: list[Mention], bert: list[Mention]
) -> tuple[list[Mention], list[Mention]]:
    """spaCy's mentions with the BERT tagger's corrections, and the places where they disagree."""
    kept = []
    doubts = []
    for mention in first:
        others = [it for it in bert if it.overlaps(mention.start, mention.end)]
        theirs = {it.label for it in others}
        is_same_span = [it[:2] for it in others] == [mention[:2]]
        if mention.label == "GPE" and theirs == {"ORG"} and is_same_span:
            # A team that goes by its town's name.
            mention = mention._replace(label="ORG")
        elif mention.label in AS_BERT and AS_BERT[mention.label] not in theirs:
            doubts.append(mention)
        kept.append(mention)
    for mention in bert:
        is_missed = not any(it.overlaps(mention.start, mention.end) for it in first)
        if is_missed and mention.label in BERT_LABELS and mention.end - mention.start > 2:
            doubts.append(mention)
    return kept, doubts


def settled(
    row: dict[str, Any], is_legal: bool, spelling: Spelling
) -> tuple[Example, list[Mention]]:
    text = row["text"]

    def names(found: list[Mention]) -> list[Mention]:
        return [
            it
            for it in found
            if not is_no_name(text[it.start : it.end], it.label, is_legal, spelling)
        ]

    found = names([trimmed(text, Mention(*it)) for it in row["spacy"]])
    doubts: list[Mention] = []
    if "bert" in row:
        found, doubts = second_opinion(found, names([Mention(*it) for it in row["bert"]]))
    example = Example(text, [], is_sentence=False)
    for mention in [*by_pattern(text), *(companies(text, found) if is_legal else [])]:
        if example.is_free(mention.start, mention.end):
            example.mentions.append(mention)
    for start, end, label in found:
        if example.is_free(start, end):
            example.mentions.append(Mention(start, end, our_label(text[start:end], label)))
    # spaCy takes line breaks and no-break spaces for words, and errs around them.
    doubts += [it for it in example.mentions if "\n" in example.name(it)]
    doubts += [Mention(*it.span(), "") for it in re.finditer(r"\S\xa0\S", text)]
    return example.with_mentions(example.mentions), doubts


def sure_parts(example: Example, doubts: list[Mention]) -> Iterator[Example]:
    """The runs of sentences that have no doubt."""

    def is_sure(sentence: tuple[int, int]) -> bool:
        return not any(doubt.overlaps(*sentence) for doubt in doubts)

    for sure, run in groupby(sentence_spans(example.text), is_sure):
        spans = list(run)
        if sure:
            yield example.part(spans[0][0], spans[-1][1])


def read_passages(folder: Path, spelling: Spelling) -> Iterator[Passage]:
    """`folder` is the one that `label_text.py` wrote."""
    for path in sorted(folder.glob("*.json")):
        for row in json.loads(path.read_text(encoding="utf-8")):
            example, doubts = settled(row, path.stem in LEGAL_SOURCES, spelling)
            for part in sure_parts(example, doubts):
                yield Passage(path.stem, row["held_out"], part)
