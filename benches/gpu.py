"""Checks a GPU's mentions against the CPU's, and measures its speed. Fails if they disagree."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import count, gner_pipe, print_table, processor

# The largest share of sentences that may differ from the CPU in fp32, and between batch sizes.
ALLOWED = 0.001
SMALL_BATCH = 512
SENTENCES = "SELECT entities FROM t_sentences ORDER BY row_index, sentence_index"


def mentions(table: Path) -> list[list[tuple[str, object]]]:
    lines = gner_pipe("sql", SENTENCES, "-t", f"t={table}", "--format=jsonl").output.split("\n")
    sentences = (json.loads(line)["entities"] for line in lines)
    return [[(entity["label"], entity["spans"]) for entity in found] for found in sentences]


def differing(ours: Path, theirs: Path) -> int:
    return sum(a != b for a, b in zip(mentions(ours), mentions(theirs), strict=True))


def main(device: str, model: str, documents: Path, work: Path) -> None:
    def extract(name: str, *flags: object) -> tuple[Path, float]:
        output = work / f"{name}.parquet"
        return output, gner_pipe("extract", documents, "-m", model, "-o", output, *flags).seconds

    _, cpu_seconds = extract("int8", "--device=cpu", "--precision=int8")
    reference, _ = extract("reference", "--device=cpu", "--precision=fp32")
    sentences = count(reference, "t_sentences")
    failures = []

    def rows() -> Iterator[list[object]]:
        for precision in ["fp32", "fp16"]:
            flags = ["--device", device, "--precision", precision]
            found, seconds = extract("large", *flags)
            rebatched, _ = extract("small", *flags, "--batch-tokens", SMALL_BATCH)
            from_cpu = differing(found, reference)
            by_batch = differing(found, rebatched)
            if max(by_batch, from_cpu if precision == "fp32" else 0) > ALLOWED * sentences:
                failures.append(precision)
            speeds = [f"{sentences / seconds:.1f}", f"{cpu_seconds / seconds:.2f}"]
            yield [precision, *speeds, from_cpu, by_batch]

    print(f"{device} beside {processor()}, {sentences:,} sentences\n")
    speeds = ["Sentences/s", "Ratio to the CPU's int8"]
    print_table(["Precision", *speeds, "Differ from the CPU's fp32", "Differ by batch"], rows())
    if failures:
        raise SystemExit(f"more than 1 sentence in 1,000 differs in {' and '.join(failures)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cuda", "webgpu"])
    parser.add_argument("documents", type=Path, help="an input for `extract`")
    parser.add_argument("--model", default="starter")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(given.device, given.model, given.documents, Path(scratch))
