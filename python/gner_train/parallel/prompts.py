"""Labels at run time: which labels a training window is asked for, and in which words."""

from dataclasses import dataclass, field
from random import Random

from .label_set import LabelSet


@dataclass(frozen=True)
class Prompt:
    labels: list[str]
    pieces: list[int] = field(default_factory=list)
    """For a model of fixed labels, only what every source begins with."""
    places: list[tuple[int, int]] = field(default_factory=list)
    """The start and the end of each label's words in `pieces`."""
    answers: dict[str, str] = field(default_factory=dict)
    """For a label that is not asked, the broader one that its mentions take."""


@dataclass(frozen=True)
class PromptLayout:
    before_label: int
    end: int
    max_pieces: int
    start: int | None = None

    def prompt(self, worded: list[tuple[str, list[int]]]) -> Prompt:
        prompt = Prompt([label for label, _ in worded], [] if self.start is None else [self.start])
        for _, wording in worded:
            prompt.pieces.append(self.before_label)
            prompt.places.append((len(prompt.pieces), len(prompt.pieces) + len(wording)))
            prompt.pieces.extend(wording)
        prompt.pieces.append(self.end)
        return prompt

    def draw(self, present: set[str], label_set: LabelSet, rng: Random) -> Prompt:
        worded = []
        room = self.max_pieces - 1 - (self.start is not None)
        for label in label_set.draw(present, rng):
            wording = rng.choice(label_set.wordings[label])
            if len(wording) < room:
                worded.append((label, wording))
                room -= len(wording) + 1
        rng.shuffle(worded)
        prompt = self.prompt(worded)
        for label in present:
            if asked := [it for it in label_set.lineage(label) if it in prompt.labels]:
                prompt.answers[label] = asked[0]
        return prompt
