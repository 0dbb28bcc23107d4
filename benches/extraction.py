"""int8 extraction against CTranslate2's int8, on the same checkpoint, cores and run."""

import json
from dataclasses import replace
from pathlib import Path

import ctranslate2
import pyarrow.parquet as pq
from common import CORES, Run, count, f1, gner_pipe, median, print_table, script
from tokenizers import Tokenizer

REPEATS = 3
# (workers, threads per worker, batch size). The fastest is chosen on a sample of the inputs.
PEER_SETTINGS = [(CORES, 1, 32), (CORES, 1, 64), (CORES, 1, 128), (1, CORES, 64)]
TRIAL_STRIDE = 4


def source_pieces(table: Path, model: Path, work: Path) -> list[list[int]]:
    window = json.loads((model / "gner.json").read_text())["limits"]["max_source_pieces"]
    flags = ["--tokenizer", model, "--max-source-pieces", window]
    gner_pipe("tokenize", table, "-o", work / "shards", *flags)
    pieces: list[list[int]] = pq.read_table(work / "shards")["input_ids"].to_pylist()
    return pieces


class Peer:
    """CTranslate2 on the same input tokens as our model, at its fastest setting for them."""

    def __init__(self, model: Path, sources: list[list[int]], work: Path) -> None:
        self.folder = work / "peer"
        self.task = work / "task.json"
        converter = ctranslate2.converters.TransformersConverter(str(model))
        converter.convert(str(self.folder), quantization="int8", force=True)
        tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
        spelled = [[tokenizer.id_to_token(piece) for piece in source] for source in sources]
        end = json.loads((model / "gner.json").read_text())["markers"]["end"]
        self.task.write_text(json.dumps({"sources": spelled[::TRIAL_STRIDE], "end": end}))
        self.setting = min(PEER_SETTINGS, key=lambda setting: self.run(setting).seconds)
        self.task.write_text(json.dumps({"sources": spelled, "end": end}))

    def run(self, setting: tuple[int, int, int]) -> Run:
        whole = script("ctranslate2_peer.py", self.folder, self.task, *setting)
        return replace(whole, seconds=float(whole.output))


def report(models: dict[str, Path], test: Path, work: Path) -> None:
    """CTranslate2 runs the first model, which has the sequence decoder."""
    outputs = {model: work / f"{number}.parquet" for number, model in enumerate(models.values())}

    def extract(model: Path) -> Run:
        return gner_pipe("extract", test, "-o", outputs[model], "--model", model, "--device=cpu")

    first = next(iter(outputs))
    peer = Peer(first, source_pieces(test, first, work), work)
    turns = [[peer.run(peer.setting), *map(extract, outputs)] for _ in range(REPEATS)]
    theirs, *ours = (median(runs) for runs in zip(*turns, strict=True))
    sentences = count(test, "t_sentences")

    def row(name: str, run: Run, score: str) -> list[str]:
        rate, ratio = sentences / run.seconds, theirs.seconds / run.seconds
        return [name, f"{rate:,.0f}", f"**{ratio:.2f}**", f"{run.megabytes:.0f}", score]

    rows = [
        row(name, run, f"{f1(outputs[model], test):.1f}")
        for (name, model), run in zip(models.items(), ours, strict=True)
    ]
    rows.append(row(f"CTranslate2 {ctranslate2.__version__}", theirs, ""))
    print("Its best setting: {} workers of {} threads, and batches of {}.\n".format(*peer.setting))
    print_table(["Model", "Sentences/s", "Ratio", "Peak MB", "F1"], rows)
