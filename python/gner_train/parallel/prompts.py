"""Labels at run time: which labels a training window is asked for, and in which words."""

from dataclasses import dataclass, field
from random import Random

LEFT_OUT_SHARE = 0.1
MOST_ABSENT_LABELS = 6
# Users often ask for a corpus's whole label set.
WHOLE_SET_SHARE = 0.25

Wordings = dict[str, list[list[int]]]
"""Each label of a table, with the pieces of each way to say it."""


@dataclass(frozen=True)
class Prompt:
    labels: list[str]
    pieces: list[int] = field(default_factory=list)
    """Empty for a model of fixed labels."""
    places: list[tuple[int, int]] = field(default_factory=list)
    """The start and the end of each label's words in `pieces`."""


@dataclass(frozen=True)
class PromptLayout:
    before_label: int
    end: int
    max_pieces: int

    def prompt(self, worded: list[tuple[str, list[int]]]) -> Prompt:
        prompt = Prompt([label for label, _ in worded])
        for _, wording in worded:
            prompt.pieces.append(self.before_label)
            prompt.places.append((len(prompt.pieces), len(prompt.pieces) + len(wording)))
            prompt.pieces.extend(wording)
        prompt.pieces.append(self.end)
        return prompt

    def draw(self, present: set[str], wordings: Wordings, rng: Random) -> Prompt:
        """Never asks for a label of another table: this one may have left its mentions unmarked."""
        worded = []
        room = self.max_pieces - 1
        for label in draw_labels(present, set(wordings) - present, rng):
            wording = rng.choice(wordings[label])
            if len(wording) < room:
                worded.append((label, wording))
                room -= len(wording) + 1
        rng.shuffle(worded)
        return self.prompt(worded)


def draw_labels(present: set[str], absent: set[str], rng: Random) -> list[str]:
    """At least one label. Those that the window has come first, in case not all fit."""
    own = rng.sample(sorted(present), len(present))
    kept = [label for label in own if rng.random() >= LEFT_OUT_SHARE]
    others = rng.sample(sorted(absent), len(absent))
    if rng.random() >= WHOLE_SET_SHARE:
        others = others[: rng.randint(0 if kept else 1, MOST_ABSENT_LABELS)]
    return kept + others or own
