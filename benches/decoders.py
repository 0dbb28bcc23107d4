"""The parallel decoder's extraction speed against the sequence decoder's, in the same run."""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import Run, count, f1, gner_pipe, print_table, processor

METHOD = """\
Each time covers the whole process, in int8, and is the median of alternating runs. Ratios are the
sequence model's time divided by that row's."""


def extract(test: Path, model: Path, output: Path, threads: int | None) -> Run:
    flags = ["--threads", threads] if threads else []
    return gner_pipe("extract", test, "-o", output, "--model", model, "--device=cpu", *flags)


def report(
    test: Path, models: dict[str, Path], repeats: int, threads: int | None, work: Path
) -> None:
    """The first of `models` is the baseline."""
    runs: dict[str, list[Run]] = {name: [] for name in models}
    for model in models.values():
        # Builds the model's graphs, which later runs find in the cache.
        gner_pipe("extract", "--text", "Ada", "--model", model, "--device=cpu")
    for _ in range(repeats):
        for name, model in models.items():
            runs[name].append(extract(test, model, work / f"{name}.parquet", threads))

    def medians(own: list[Run]) -> tuple[float, float]:
        seconds = statistics.median(run.seconds for run in own)
        return seconds, statistics.median(run.processor_seconds for run in own)

    base_seconds, base_processor_seconds = medians(next(iter(runs.values())))

    def row(name: str) -> list[object]:
        seconds, processor_seconds = medians(runs[name])
        found = work / f"{name}.parquet"
        return [
            name,
            f"**{base_seconds / seconds:.2f}**",
            f"**{base_processor_seconds / processor_seconds:.2f}**",
            f"{count(found, 't_sentences') / processor_seconds:.0f}",
            f"{max(run.megabytes for run in runs[name]):.0f}",
            f"{f1(found, test):.2f}",
        ]

    header = ["Decoder", "Ratio", "Ratio in processor time", "Sentences per processor second"]
    print_table([*header, "Peak MB", "F1"], map(row, models))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path, help="gold entity sets")
    parser.add_argument("sequence", type=Path, help="a model with the sequence decoder")
    parser.add_argument("parallel", type=Path, help="one with the parallel decoder")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    parser.add_argument("--threads", type=int, metavar="N", help="[default: all cores]")
    given = parser.parse_args()
    print(f"{processor()}\n\n{METHOD}\n")
    models = {"sequence": given.sequence, "parallel": given.parallel}
    with tempfile.TemporaryDirectory() as work:
        report(given.test, models, given.repeats, given.threads, Path(work))


if __name__ == "__main__":
    main()
