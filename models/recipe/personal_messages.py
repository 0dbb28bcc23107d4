"""Tickets, mails, chats and forms, put together from the lines of `personal.toml`."""

import re

from examples import Example, joined
from personal_values import Values
from taxonomy import read_toml

TEMPLATES = read_toml("personal.toml")
CHOICE = re.compile(r"\[([^\[\]]*)\]")
FIELD_LAYOUTS = [(": ", "\n"), (": ", "\n"), (": ", ", "), (": ", " | "), ("=", "; "), (" ", ", ")]
FORM_SHARE = 0.12
GREETING_SHARE = 0.3
CLOSING_SHARE = 0.35
LOWER_CASE_SHARE = 0.12


class Messages:
    """`fillers` are real sentences with nothing to mark."""

    def __init__(self, values: Values, fillers: list[str], held_out: bool = False) -> None:
        self.values = values
        self.rng = values.rng
        self.fillers = fillers
        templates = TEMPLATES | (TEMPLATES["held_out"] if held_out else {})
        self.lines = {
            kind: templates[kind].strip().splitlines()
            for kind in ["greetings", "closings", "frames", "sentences", "harmless"]
        }
        # There are many kinds of number, and a model learns them sooner than the rest.
        favoured = ["address", "street", "dob", "user", "password", "person"]
        self.slots = [*TEMPLATES["cues"], *favoured * 3]

    def filled(self, template: str) -> Example:
        template = CHOICE.sub(lambda it: self.rng.choice(it[1].split("|")), template)
        parts = re.split(r"(\{[\w ]+\})", template.replace("⏎", "\n").strip())
        return joined(self.values(it[1:-1]) if it[:1] == "{" else Example(it, []) for it in parts)

    def cued(self, frame: str) -> Example:
        slot = self.rng.choice(self.slots)
        cue = self.rng.choice(TEMPLATES["cues"][slot].split(", "))
        if frame.startswith("CUE") and self.rng.random() < 0.7:
            cue = cue[0].upper() + cue[1:]
        return self.filled(frame.replace("CUE", cue).replace("VALUE", f"{{{slot}}}"))

    def line(self, kind: str) -> Example:
        if kind == "fillers":
            return Example(self.rng.choice(self.fillers), [])
        template = self.rng.choice(self.lines[kind])
        return self.cued(template) if kind == "frames" else self.filled(template)

    def form(self) -> Example:
        inside, between = self.rng.choice(FIELD_LAYOUTS)
        fields = (self.cued(f"CUE{inside}VALUE") for _ in range(self.rng.randint(2, 5)))
        return joined(fields, between)

    def message(self) -> Example:
        rng = self.rng
        if rng.random() < FORM_SHARE:
            return self.form()
        kinds = ["sentences", "frames", "harmless", "fillers"]
        body = map(self.line, rng.choices(kinds, [11, 6, 1.5, 1.5], k=rng.randint(1, 3)))
        parts = [joined(body, rng.choice("  \n"))]
        if rng.random() < GREETING_SHARE:
            parts.insert(0, self.line("greetings"))
        if rng.random() < CLOSING_SHARE:
            parts.append(self.line("closings"))
        message = joined(parts, rng.choice(["\n", "\n\n", " "]))
        return message.in_lower_case() if rng.random() < LOWER_CASE_SHARE else message
