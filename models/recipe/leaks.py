"""What can still be read of a text's marked items once a model's mentions are hidden."""

from collections import Counter
from dataclasses import dataclass, field

from examples import Example, Mention


def letters(text: str, mentions: list[Mention]) -> set[int]:
    """The places of their letters and digits."""
    return {at for start, end, _ in mentions for at in range(start, end) if text[at].isalnum()}


@dataclass
class Leaks:
    items: Counter[str] = field(default_factory=Counter)
    leaked: Counter[str] = field(default_factory=Counter)
    other_letters: int = 0
    other_letters_lost: int = 0

    def add(self, gold: Example, found: list[Mention]) -> None:
        """An item leaks if any of it can be read."""
        hidden = letters(gold.text, found)
        for item in gold.mentions:
            self.items[item.label] += 1
            self.leaked[item.label] += not letters(gold.text, [item]) <= hidden
        everything = letters(gold.text, [Mention(0, len(gold.text), "")])
        others = everything - letters(gold.text, gold.mentions)
        self.other_letters += len(others)
        self.other_letters_lost += len(others & hidden)

    def percent(self, label: str | None = None) -> float:
        if label is None:
            return 100 * self.leaked.total() / self.items.total()
        return 100 * self.leaked[label] / self.items[label]

    def percent_lost(self) -> float:
        return 100 * self.other_letters_lost / self.other_letters
