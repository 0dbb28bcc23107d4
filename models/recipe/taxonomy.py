"""The labels of `taxonomy.toml`, together with those that raw text adds."""

import json
import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
VAGUE = "some "
NAMED = ("person", "location", "organization", "creative work", "product", "event")
DEFAULT_NAMES = {"person": "PER", "location": "LOC", "organization": "ORG"}
NO_PLURAL = ("s", "ed", "ing", "ware", "ics", "money", "ism", "people", "gpe", "norp", "craft")


def read_toml(name: str) -> dict[str, Any]:
    return tomllib.loads((HERE / name).read_text(encoding="utf-8"))


def read_terms(name: str) -> dict[str, str]:
    """Each term of a file of lists, with its label."""
    lists = read_toml(name).items()
    return {term.strip(): label for label, terms in lists for term in terms.split(",")}


def word_set(name: str) -> frozenset[str]:
    return frozenset(read_toml("nouns.toml")["sets"][name].split())


def stored_name(label: str) -> str:
    """The model's default labels have the names that every release has given them."""
    return DEFAULT_NAMES.get(label, label)


def plural(words: str) -> str:
    if words.endswith(NO_PLURAL) or " of " in words or " or " in words:
        return words
    if words.endswith("y") and words[-2] not in "aeiou":
        return words[:-1] + "ies"
    return words + ("es" if words.endswith(("ch", "sh", "x")) else "s")


class Taxonomy:
    def __init__(self, with_later_labels: bool = False) -> None:
        entries = read_toml("taxonomy.toml")
        entries |= read_toml("later_taxonomy.toml") if with_later_labels else {}
        self.words: dict[str, list[str]] = {k: it.get("words", [k]) for k, it in entries.items()}
        self.broader = {label: it["broader"] for label, it in entries.items() if "broader" in it}
        self.listed = set(entries)
        self.owners = {way: label for label, ways in self.words.items() for way in ways}

    def add(self, words: str, broader: str | None = None) -> str:
        """The label that has this wording, which is new if none has."""
        if words not in self.owners:
            self.owners[words] = words
            self.words[words] = [words]
            if broader:
                self.broader[words] = broader
        return self.owners[words]

    def label(self, name: str) -> str:
        """The label that has this name, or else this wording."""
        return name if name in self.words else self.add(name)

    def lineage(self, label: str) -> list[str]:
        return [label, *self.lineage(self.broader[label])] if label in self.broader else [label]

    def root(self, label: str) -> str:
        return self.lineage(label)[-1]

    def nearest_listed(self, label: str) -> str | None:
        return next((it for it in self.lineage(label) if it in self.listed), None)

    def write(self, path: Path) -> None:
        """Users type plurals too, so each label gets one as its rarest wording."""
        lines = []
        taken = set(self.owners)
        for label, ways in self.words.items():
            many = [it for it in map(plural, ways[:1]) if it not in taken]
            taken.update(many)
            fields = [f"words = {json.dumps(ways * (3 if len(ways) > 2 else 6) + many)}"]
            if label in self.broader:
                fields.append(f"broader = {json.dumps(stored_name(self.broader[label]))}")
            lines.append(f"{json.dumps(stored_name(label))} = {{ {', '.join(fields)} }}\n")
        path.write_text("".join(lines), encoding="utf-8")
