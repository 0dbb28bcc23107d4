"""Has the starter and a BERT tagger label raw English for `names`, and settles what they found.

Usage: python names_teachers.py RAW_FOLDER OUT_FOLDER [--second-run]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from choosing import Source, chosen_passages
from examples import Example, Mention
from finders import gner_pipe
from spelling import Spelling
from teacher_labels import BERT_LABELS, LEGAL_SOURCES, is_no_name, sure_parts

SOURCES = {
    "news": Source("wikinews_*.csv", 200_000, True),
    "blogs": Source("globalvoices/*.gz", 170_000, True),
    "wikipedia": Source("wikipedia/*.gz", 650_000, True),
    "congress": Source("congress-press/*.gz", 110_000, True),
    "inquiry": Source("oanc/911report.jsonl.gz", 50_000, True),
    "travel": Source("oanc/travel-nonfiction.jsonl.gz", 60_000, False),
    "contracts": Source("sec-contracts/*.gz", 130_000, False),
    "reports": Source("financial-reports/*.gz", 35_000, False),
    "courts": Source("us-courts/*.gz", 35_000, False),
    "government": Source("oanc/government.jsonl.gz", 40_000, False),
    "science": Source("oanc/science.jsonl.gz", 15_000, False),
    "briefings": Source("whitehouse/*.gz", 50_000, False),
    "technology": Source("18f-blog/*.gz", 30_000, False),
    "forums": Source("stackexchange/*.gz", 35_000, False),
    "clinical": Source("clinical/*.gz", 20_000, False),
}
SECOND_RUN_SOURCES = {
    "more-wikipedia": Source("wikipedia/*.gz", 1_650_000, False),
    "more-congress": Source("congress-press/*.gz", 220_000, False),
    "more-blogs": Source("globalvoices/*.gz", 230_000, False),
}
BERT = "dslim/bert-base-NER"
# The starter's scores are spread out, and the BERT tagger's are nearly all high.
STARTER_IS_SURE = 0.8
STARTER_LEANS = 0.5
STARTER_CONSIDERS = 0.2
BERT_IS_SURE = 0.97

Scored = dict[Mention, float]


def label(raw: Path, out: Path, sources: dict[str, Source]) -> None:
    """Passages that `out` has already are left out."""
    out.mkdir(parents=True, exist_ok=True)
    known = {text for path in out.glob("*.starter.parquet") for text, _ in read_scored(path)}
    for name, source in sources.items():
        rows = (it for it in chosen_passages(raw, source) if not it["held_out"])
        texts = [it["text"] for it in rows if it["text"] not in known]
        table = out / f"{name}.parquet"
        pq.write_table(pa.table({"text": texts}), table)
        flags = ["--model", "starter", "--min-score", STARTER_CONSIDERS]
        gner_pipe("extract", table, "-o", out / f"{name}.starter.parquet", *flags)
        if source.is_edited_prose:
            gner_pipe("extract", table, "-o", out / f"{name}.bert.parquet", "--model", BERT)


def read_scored(path: Path) -> Iterator[tuple[str, Scored]]:
    for row in pq.read_table(path, columns=["text", "entities"]).to_pylist():
        spans = ((it, it["spans"][0]) for it in row["entities"])
        scored = {
            Mention(span["start_char"], span["end_char"], it["label"]): it["score"]
            for it, span in spans
        }
        yield row["text"], scored


def alone(starter: Scored) -> tuple[list[Mention], list[Mention]]:
    """The mentions, and the places in doubt."""
    kept = [it for it, score in starter.items() if score >= STARTER_LEANS]
    return kept, [it for it in starter if it not in kept]


def together(starter: Scored, bert: Scored) -> tuple[list[Mention], list[Mention]]:
    """Where they differ, the one that is sure wins."""

    def rivals(mention: Mention, others: Scored) -> list[Mention]:
        return [it for it in others if it.overlaps(mention.start, mention.end)]

    # A team that goes by its town's name is one thing that the BERT tagger knows better.
    teams = [it for it in bert if it.label == "ORG" and it._replace(label="LOC") in starter]
    kept = [it for it in bert if it in starter or (it in teams and bert[it] >= BERT_IS_SURE)]
    candidates = [it for it, score in starter.items() if score >= STARTER_IS_SURE]
    candidates += [it for it, score in bert.items() if score >= BERT_IS_SURE]
    for mention in candidates:
        if not any(it.overlaps(mention.start, mention.end) for it in kept):
            kept.append(mention)
    doubts = [it for it, score in starter.items() if score >= STARTER_LEANS]
    doubts += [it for it in bert if it.label != "MISC" and rivals(it, starter)]
    settled = dict.fromkeys(kept, 1.0)
    return kept, [it for it in doubts if not rivals(it, settled)]


def taught(folder: Path, spelling: Spelling) -> Iterator[Example]:
    """Runs of sentences with no place in doubt. `folder` is the one that `label` wrote."""
    for name, source in (SOURCES | SECOND_RUN_SOURCES).items():
        if not (folder / f"{name}.parquet").exists():
            continue
        rows = list(read_scored(folder / f"{name}.starter.parquet"))
        opinions = [alone(scored) for _, scored in rows]
        if source.is_edited_prose:
            seconds = read_scored(folder / f"{name}.bert.parquet")
            opinions = [
                together(one[1], other[1]) for one, other in zip(rows, seconds, strict=True)
            ]
        is_legal = name in LEGAL_SOURCES
        for (text, _), found in zip(rows, opinions, strict=True):
            kept, doubts = (
                [
                    it
                    for it in part
                    if not is_no_name(text[it.start : it.end], "", is_legal, spelling)
                ]
                for part in found
            )
            example = Example(text, sorted(kept), is_sentence=False).renamed(BERT_LABELS)
            yield from sure_parts(example, doubts)


if __name__ == "__main__":
    label(
        Path(sys.argv[1]),
        Path(sys.argv[2]),
        SECOND_RUN_SOURCES if "--second-run" in sys.argv else SOURCES,
    )
