"""The third run's tables of personal data."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

import pyarrow.parquet as pq

from examples import Example, Mention, read_corpus, write_table
from finders import gner_pipe
from mixed import has_word, sample
from origins import People
from personal_messages import Messages
from personal_values import Values
from raw_text import RawText, sentences
from tables import Tables
from taxonomy import read_toml
from teacher_labels import by_pattern

# Each has its files, and the words that are taken from them.
CORPORA = {
    "gretel": ("gretel-pii-en/*.gz", 30_000),
    "presidio": ("presidio/*.gz", 7_000),
    "kiji": ("kiji/*.gz", 3_000),
    "openlabels": ("openlabels/*.gz", 6_000),
}
MESSAGES = 10_000
WHOLE_ADDRESS_MESSAGES = 900
HELD_OUT_MESSAGES = 1000
PROSE_WORDS = 45_000
PROSE_ROOTS = {it: f"some {it}" for it in ["person", "location", "organization"]}
PROSE_ROOTS |= {it: it for it in ["date", "time", "money"]}
PROSE_LABELS = ["date of birth", "address", "url", "email address", "phone number"]
CHAT_WORDS = 16_000
CHAT_LINES = 4
TITLE = re.compile(r"(?:Dr|Mrs?|Ms)\.? ")
SPEAKER = re.compile(r"(?m)^\[[\d:]+\] <([^\s>]+)>")
BORN = re.compile(r"\b[Bb]orn (?:on |in )?$")
PLAIN_SENTENCE = re.compile(r"[A-Z](?:[a-z ,']|\bI\b){20,90}[.?!]")
TIME_WORD = re.compile(r"day|week|month|year|night|morning|summer|winter|spring|fall|hour")


def tidied(example: Example) -> Example:
    """Joins the parts of a name or of an address, and leaves titles out of names."""
    mentions: list[Mention] = []
    for start, end, label in sorted(example.mentions):
        if label == "some person" and (title := TITLE.match(example.text, start, end)):
            start = title.end()
        follows = mentions and example.text[mentions[-1].end : start] == " "
        if follows and label == mentions[-1].label and label in ("some person", "address"):
            start = mentions.pop().start
        if not mentions or mentions[-1].end <= start:
            mentions.append(Mention(start, end, label))
    return Example(example.text, mentions, is_sentence=False)


def hides_number(example: Example) -> bool:
    """It might be an ID, which a model should not learn to pass over."""
    return any(example.is_free(*it.span()) for it in re.finditer(r"\d{3}", example.text))


def add_corpora(folder: Path, tables: Tables) -> None:
    labels = read_toml("corpus_labels.toml")
    for name, (files, words) in CORPORA.items():
        rows = (it for path in sorted(folder.glob(files)) for it in read_corpus(path, labels[name]))
        for example in sample(
            (it for it in map(tidied, rows) if not hides_number(it)), words, tables
        ):
            found = {it.label for it in example.mentions}
            if "postal address" in found:
                whole = {it: "postal address" if it == "address" else it for it in found}
                tables.add("whole-addresses", [example.renamed(whole)], 1)
            else:
                tables.add("synthetic-forms", [example], 1)


def with_births(example: Example) -> Example:
    def is_birth(it: Mention) -> bool:
        return it.label in ("date", "year") and bool(BORN.search(example.text[: it.start]))

    return example.with_mentions(
        it._replace(label="date of birth") if is_birth(it) else it for it in example.mentions
    )


def prose(passages: Iterable[Example], tables: Tables) -> Iterator[Example]:
    """Real text, without which a prompt for passwords would mean that the text is made up."""
    for example in map(with_births, passages):
        roots = {it.label: tables.taxonomy.root(it.label) for it in example.mentions}
        broad = {label: PROSE_ROOTS[root] for label, root in roots.items() if root in PROSE_ROOTS}
        kept = example.renamed(broad | {label: label for label in PROSE_LABELS})
        if not hides_number(kept):
            yield kept


def chats(raw: RawText, tables: Tables) -> Iterator[Example]:
    """A channel's speakers are its user names. Most lines lose their speaker, who is too easy."""
    for document in raw.documents_of("irc-support"):
        nicks = sorted(set(SPEAKER.findall(document.text)), key=lambda it: (-len(it), it))
        lines = [it for it in document.text.splitlines() if SPEAKER.match(it)]
        if not lines:
            continue
        nick = re.compile(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, nicks))})(?![\w/-])")
        for line in tables.rng.sample(lines, min(CHAT_LINES, len(lines))):
            text = line if tables.rng.random() < 0.3 else SPEAKER.sub("", line).strip()
            example = Example(text, list(by_pattern(text)), is_sentence=False)
            found = [it for it in nick.finditer(text) if example.is_free(*it.span())]
            is_clear = all(
                len(it[0]) > 2 and not tables.spelling.is_ordinary(it[0]) for it in found
            )
            if is_clear and text and (found or tables.rng.random() < 0.2):
                users = [Mention(*it.span(), "user name") for it in found]
                yield example.with_mentions(example.mentions + users)


def cut_at_sentence_ends(examples: list[Example]) -> list[Example]:
    """`tokenize` would leave out an address that the splitter cuts, and so teach that its parts
    are nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        table, split = Path(scratch, "table.parquet"), Path(scratch, "split.parquet")
        write_table(table, ([it] for it in examples))
        query = "SELECT id, start_char, end_char FROM t_sentences"
        gner_pipe("sql", query, f"--table=t={table}", "-o", split)
        rows = pq.read_table(split).to_pylist()
    cut = [it.with_mentions([]) for it in examples]
    for row in rows:
        number, start, end = int(row["id"]), row["start_char"], row["end_char"]
        inside = (it for it in examples[number].mentions if it.overlaps(start, end))
        parts = (Mention(max(it.start, start), min(it.end, end), it.label) for it in inside)
        cut[number].mentions.extend(it for it in parts if has_word(examples[number], it))
    return cut


def messages(
    count: int, raw: RawText, tables: Tables, whole_addresses: bool = False, held_out: bool = False
) -> list[Example]:
    common = (word for word, _ in tables.spelling.counts.most_common(9000)[500:])
    words = [it for it in common if re.fullmatch("[a-z]{3,7}", it)]
    texts = raw.documents_of("clothing-reviews")[:1500] + raw.documents_of("stackexchange")
    said = (it for document in texts for it in sentences(document.text))
    fillers = [it for it in said if PLAIN_SENTENCE.fullmatch(it) and not TIME_WORD.search(it)]
    people = People(Random(f"{whole_addresses} {held_out}"), held_out)
    writer = Messages(Values(people, words, whole_addresses), fillers, held_out)
    return [writer.message() for _ in range(count)]


def add_personal(
    folder: Path, raw: RawText, passages: list[Example], tables: Tables
) -> list[Example]:
    """Returns messages from the lines and names that it holds out."""
    add_corpora(folder, tables)
    tables.add("personal", messages(MESSAGES, raw, tables), 1)
    whole = messages(WHOLE_ADDRESS_MESSAGES, raw, tables, whole_addresses=True)
    tables.add("whole-addresses", whole, 1)
    tables.add("chat", sample(chats(raw, tables), CHAT_WORDS, tables), 1)
    real = list(prose(passages, tables))
    births = [it for it in real if any(label == "date of birth" for _, _, label in it.mentions)]
    tables.add("personal", [*births, *sample(real, PROSE_WORDS, tables)], 1)
    for name in ["personal", "whole-addresses", "synthetic-forms"]:
        tables.rows[name] = cut_at_sentence_ends(tables.rows[name])
    return messages(HELD_OUT_MESSAGES, raw, tables, held_out=True)
