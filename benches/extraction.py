"""int8 extraction against CTranslate2's int8, on the same checkpoint, cores and run."""

import json
from dataclasses import replace
from pathlib import Path

import ctranslate2
import pyarrow.parquet as pq
from common import CORES, Run, count, gner_pipe, median, print_table, script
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
    found = work / "found.parquet"

    def extract(model: Path) -> Run:
        return gner_pipe("extract", test, "-o", found, "--model", model, "--device=cpu")

    first = next(iter(models.values()))
    peer = Peer(first, source_pieces(test, first, work), work)
    turns = [[peer.run(peer.setting), *map(extract, models.values())] for _ in range(REPEATS)]
    theirs, *ours = (median(runs) for runs in zip(*turns, strict=True))
    sentences = count(test, "t_sentences")

    runs = dict(zip(models, ours, strict=True)) | {f"CTranslate2 {ctranslate2.__version__}": theirs}
    rows = (
        [
            name,
            f"{sentences / it.seconds:,.0f}",
            f"**{theirs.seconds / it.seconds:.2f}**",
            f"{it.megabytes:.0f}",
        ]
        for name, it in runs.items()
    )
    print("Its best setting: {} workers of {} threads, and batches of {}.\n".format(*peer.setting))
    print_table(["Model", "Sentences/s", "Ratio", "Peak MB"], rows)
