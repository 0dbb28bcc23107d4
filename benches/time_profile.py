"""Where extraction's time goes, by Linux's `perf`, and how much is not matrix multiplication."""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from common import RELEASE_BUILD, count, median, print_table
from extraction import REPEATS, extract, shard_column

PRODUCTS = "int8 matrix multiplications"
# A sample counts under the first entry that occurs in its library or symbol name. ONNX Runtime has
# no symbols, so any matrix multiplications that its kernels do count in its own share.
PARTS = [
    ("cpu::product", PRODUCTS),
    ("cpu::attention", "attention"),
    ("cpu::memory", "attention"),
    ("cpu::operators::Attention", "attention"),
    ("cpu::kernels", "quantizing rows"),
    ("libonnxruntime", "ONNX Runtime: normalising, adding, running the graph"),
    ("kernel.kallsyms", "the system: page faults, reading"),
    ("", "the rest: loading, copying, tokenizing, the grammar, writing"),
]


def operations(model: Path, predictions: Path, work: Path) -> float:
    """The operations in a ReLU T5's matrix multiplications, with no token or layer skipped."""
    config = json.loads((model / "config.json").read_text())
    attention = config["d_model"] * config["d_kv"] * config["num_heads"]
    feed_forward = 2 * config["d_model"] * config["d_ff"]
    encoders = config["num_layers"]
    decoders = config["num_decoder_layers"]
    per_piece = {
        "input_ids": encoders * (4 * attention + feed_forward) + decoders * 2 * attention,
        "labels": decoders * (6 * attention + feed_forward),
    }
    return 2 * sum(
        float(cost) * sum(map(len, shard_column(predictions, model, column, work)))
        for column, cost in per_piece.items()
    )


def report(model: Path, test: Path, work: Path) -> None:
    if not shutil.which("perf"):
        print("No profile: `perf` is not installed.\n")
        return
    samples = work / "perf.data"
    predictions = work / "profiled.parquet"
    seconds = median(extract(test, model, predictions) for _ in range(REPEATS)).seconds
    command = [RELEASE_BUILD, "-q", "extract", test, "-m", model, "--device=cpu", "-o", predictions]
    record = ["perf", "record", "-q", "-e", "cpu-clock", "-o", str(samples)]
    subprocess.run([*record, *map(str, command)], check=True)
    listing = ["perf", "script", "-i", str(samples), "-F", "ip,sym,dso"]
    lines = subprocess.check_output(listing, text=True, stderr=subprocess.DEVNULL).splitlines()
    parts = Counter(next(part for sign, part in PARTS if sign in line) for line in lines)
    shares = ([part, f"{number / len(lines):.0%}"] for part, number in parts.most_common())
    print_table(["Part", "Share of the time"], shares)

    sentences = count(test)
    total = operations(model, predictions, work) / 1e9
    print(f"A sentence takes {total / sentences:.2f} G operations in products.", end=" ")
    print(f"The whole process does {total / seconds:.0f} G a second.")
    if alone := seconds * parts[PRODUCTS] / len(lines):
        print(f"The products alone run at {total / alone:.0f} G a second,", end=" ")
        print(
            f"a limit of {sentences / alone:.0f} sentences/s; we reach {sentences / seconds:.0f}."
        )
    print()
