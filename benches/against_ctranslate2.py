"""Times int8 extraction against CTranslate2's int8 on the same checkpoint, cores and run.

Ours is the whole process: loading, reading, decoding and writing. The peer's is its translate
call alone, on our input pieces, with no constraint, at the best of several settings.
"""

import json
import os
import platform
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import ctranslate2
import pyarrow.parquet as pq
from common import argument_parser, f1, gner_pipe
from tokenizers import Tokenizer

BATCH_SIZES = [32, 64, 128]
# The peer's setting is chosen on one sentence in this many.
TRIAL_STRIDE = 4
# Spares the peer the time of outputs that never end.
MAX_OUTPUT_PIECES = 256


@dataclass(frozen=True)
class Peer:
    folder: Path
    end_marker: str
    workers: int
    threads: int
    batch: int

    def run(self, sources: list[list[str]]) -> tuple[float, float]:
        """Returns the seconds taken, and the mean number of output pieces."""
        translator = ctranslate2.Translator(
            str(self.folder),
            compute_type="int8",
            inter_threads=self.workers,
            intra_threads=self.threads,
        )
        started = time.perf_counter()
        results = translator.translate_batch(
            sources,
            max_batch_size=self.batch,
            beam_size=1,
            end_token=self.end_marker,
            return_end_token=True,
            max_decoding_length=MAX_OUTPUT_PIECES,
        )
        seconds = time.perf_counter() - started
        return seconds, statistics.mean(len(result.hypotheses[0]) for result in results)


def shard_column(table: Path, model: Path, column: str, work: Path) -> list[list[int]]:
    window = json.loads((model / "gner.json").read_text())["limits"]["max_source_pieces"]
    flags = ["--tokenizer", model, "--max-source-pieces", window]
    gner_pipe("tokenize", table, "-o", work / "shards", *flags)
    pieces: list[list[int]] = pq.read_table(work / "shards")[column].to_pylist()
    return pieces


def best_peer(model: Path, sources: list[list[str]], cores: int, work: Path) -> Peer:
    converter = ctranslate2.converters.TransformersConverter(str(model))
    converter.convert(str(work / "peer"), quantization="int8")
    end_marker = json.loads((model / "gner.json").read_text())["markers"]["end"]
    settings = [(cores, 1, batch) for batch in BATCH_SIZES] + [(1, cores, BATCH_SIZES[1])]
    peers = [Peer(work / "peer", end_marker, *setting) for setting in settings]
    return min(peers, key=lambda peer: peer.run(sources[::TRIAL_STRIDE])[0])


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())


def main(model: Path, table: Path, repeats: int, cores: int, work: Path) -> None:
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    inputs = shard_column(table, model, "input_ids", work)
    sources = [[str(tokenizer.id_to_token(piece)) for piece in source] for source in inputs]
    peer = best_peer(model, sources, cores, work)

    predictions = work / "predictions.parquet"
    extract = ["extract", table, "--model", model, "-o", predictions, "--threads", cores]
    our_seconds, peer_runs = [], []
    for _ in range(repeats):
        started = time.perf_counter()
        gner_pipe(*extract, "--precision", "int8")
        our_seconds.append(time.perf_counter() - started)
        peer_runs.append(peer.run(sources))

    sentences = pq.ParquetFile(table).metadata.num_rows
    ours = sentences / statistics.median(our_seconds)
    theirs = sentences / statistics.median(seconds for seconds, _ in peer_runs)
    our_pieces = statistics.mean(map(len, shard_column(predictions, model, "labels", work)))
    setting = f"{peer.workers} worker(s) of {peer.threads} thread(s), batch {peer.batch}"
    print(f"{processor()}, {cores} cores, {sentences} sentences, median of {repeats}\n")
    print("| Engine | Sentences/s | Ratio | Output pieces per sentence |\n|---|---|---|---|")
    print(f"| gner-pipe, int8 | {ours:.0f} | {ours / theirs:.2f} | {our_pieces:.1f} |")
    print(
        f"| CTranslate2 {ctranslate2.__version__}, int8, {setting} "
        f"| {theirs:.0f} | 1.00 | {peer_runs[0][1]:.1f} |"
    )
    print(f"\ngner-pipe's F1: {f1(predictions, table):.2f}")


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(given.model, given.table, given.repeats, given.cores, Path(scratch))
