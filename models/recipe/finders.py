"""Our models and their peers behind one interface, and their scores by `gner-pipe evaluate`."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import pyarrow.parquet as pq

from examples import Example, Mention, write_table
from raw_text import passages
from teacher_labels import AS_BERT, trimmed

PEER_LABELS = AS_BERT | {"PER": "PER", "DATE": "date", "MONEY": "money"}


def gner_pipe(*arguments: object) -> str:
    command = ["gner-pipe", "--quiet", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def scores(found: Path, gold: Path, labels: Iterable[str]) -> dict[str, Any]:
    flags = ["--gold", gold, "--labels", ",".join(labels), "--json"]
    return dict(json.loads(gner_pipe("evaluate", found, *flags)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


class Finder(Protocol):
    def __call__(self, table: Path, labels: Sequence[str] = ()) -> Path:
        """Annotates a table. With no `labels`, it looks for PER, LOC and ORG."""


class OurModel:
    def __init__(self, model: str, min_score: float | None = None) -> None:
        self.flags = [] if model == "default" else ["--model", model]
        self.flags += [] if min_score is None else [f"--min-score={min_score}"]

    def __call__(self, table: Path, labels: Sequence[str] = ()) -> Path:
        found = table.with_suffix(".found.parquet")
        asked = [f"--labels={label}" for label in labels]
        gner_pipe("extract", table, "-o", found, *asked, *self.flags)
        return found


class Peer:
    """Its places of all kinds count as LOC, and its names lose a leading "the" and a final "'s"."""

    def __init__(self, name: str) -> None:
        # Only peers need PyTorch, which takes long to load.
        from teachers import BERT, BertTagger, SpacyTagger

        self.tagger = BertTagger() if name == BERT else SpacyTagger(name)

    def __call__(self, table: Path, labels: Sequence[str] = ()) -> Path:
        rows = pq.read_table(table, columns=["id", "text"]).to_pylist()
        wanted = [label.partition("=")[0] for label in labels] or ["PER", "LOC", "ORG"]
        examples = [Example(row["text"], []) for row in rows]
        parts = [(it, *part) for it in examples for part in short_parts(it.text)]
        tagged = self.tagger([text for _, _, text in parts])
        for (example, offset, text), found in zip(parts, tagged, strict=True):
            for mention in (trimmed(text, Mention(*it)) for it in found):
                if (label := PEER_LABELS.get(mention.label)) in wanted and label:
                    example.mentions.append(mention._replace(label=label).moved(offset))
        output = table.with_suffix(".found.parquet")
        write_table(output, ([it] for it in examples))
        written = pq.read_table(output)
        pq.write_table(written.set_column(0, "id", [[row["id"] for row in rows]]), output)
        return output


def short_parts(text: str) -> Iterable[tuple[int, str]]:
    """Each with its offset. The BERT tagger would drop the end of a long text, so a long list is
    cut at commas."""
    offset = 0
    for passage in passages(text):
        items = passage.split(", ")
        for first in range(0, len(items), 40):
            part = ", ".join(items[first : first + 40])
            offset = text.index(part, offset)
            yield offset, part
            offset += len(part)
