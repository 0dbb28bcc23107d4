"""A Hugging Face tagger's speed in several runtimes, and as a script its mentions in a corpus."""

import statistics
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from common import CORES, f1, gner_pipe, print_table, script, select, words_in

MODEL = "dslim/bert-base-NER"
REPEATS = 3
# The pipeline is timed on one sentence in this many.
PIPELINE_STRIDE = 12
PEERS = {
    "ctranslate2": "CTranslate2's encoder, int8",
    "onnxruntime": "ONNX Runtime, fused, int8",
    "pipeline": "transformers' `pipeline`, fp32",
}

Mention = tuple[str, str, int, int]


def extract(table: Path, output: Path, *more: str) -> float:
    flags = ["--model", MODEL, "--device=cpu", *more]
    return gner_pipe("extract", table, "-o", output, *flags).seconds


def speeds(documents: Path, work: Path) -> None:
    found = work / "found.parquet"
    extract(documents, found)
    sentences = select(found, "SELECT text FROM t_sentences", work / "sentences.parquet")
    some = f"SELECT text FROM t WHERE seeded_hash(text) % {PIPELINE_STRIDE} = 0"
    tables = dict.fromkeys(PEERS, sentences)
    tables["pipeline"] = select(sentences, some, work / "some.parquet")

    def rate(peer: str) -> float:
        run = script("published_peers.py", peer, MODEL, tables[peer], work, CORES)
        return words_in(tables[peer]) / float(run.output.splitlines()[-1])

    words = words_in(sentences)
    # A mirror of the Hub may be asked at each start for the files that the model lacks.
    turns = [
        [words / extract(documents, found, "--offline"), *map(rate, PEERS)] for _ in range(REPEATS)
    ]
    ours, *theirs = map(statistics.median, zip(*turns, strict=True))
    rows = [["gner-pipe, int8", f"{ours:,.0f}", ""]]
    for name, peer in zip(PEERS.values(), theirs, strict=True):
        rows.append([name, f"{peer:,.0f}", f"**{ours / peer:.2f}**"])
    print_table([f"{words:,} words", "Words/s", "Ratio"], rows)


def mentions_in(table: Path) -> set[Mention]:
    return {
        (row["id"], it["label"], it["spans"][0]["start_char"], it["spans"][-1]["end_char"])
        for row in pq.read_table(table).to_pylist()
        for it in row["entities"]
    }


def agreement(gold: Path, work: Path) -> None:
    """`gold` has a sentence a row."""
    tagged = script("published_peers.py", "tags", MODEL, gold, work, CORES).output
    (work / "theirs.jsonl").write_text(tagged + "\n", encoding="utf-8")
    gner_pipe("convert", work / "theirs.jsonl", "-o", work / "theirs.parquet")
    theirs = mentions_in(work / "theirs.parquet")
    rows = [["transformers, fp32", f"{f1(work / 'theirs.parquet', gold):.2f}", ""]]
    for precision in ["fp32", "int8"]:
        extract(gold, work / "ours.parquet", f"--precision={precision}")
        share = 100 * len(mentions_in(work / "ours.parquet") & theirs) / len(theirs)
        score = f1(work / "ours.parquet", gold)
        rows.append([f"gner-pipe, {precision}", f"{score:.2f}", f"{share:.1f}"])
    print_table(["Runtime", "F1", "% of transformers' mentions"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch) / "gold.parquet"
        gner_pipe("convert", sys.argv[1], "-o", table)
        agreement(table, Path(scratch))
