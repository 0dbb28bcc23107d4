"""What the benchmarks share: running and measuring processes, and printing tables."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1"
)

BENCHES = Path(__file__).resolve().parent
RELEASE_BUILD = BENCHES.parent / "target/release/gner-pipe"
# Child processes import the Python package that `scripts/test` builds in the source tree.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(BENCHES.parent / "python"), os.environ.get("PYTHONPATH")])
)
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# A child inherits its parent's peak memory figure, so commands are started by this small launcher.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""
# A peer computes every sentence, so we do too.
NO_REUSE = {"GNER_PIPE_NO_REUSE": "1"}
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Run:
    seconds: float
    processor_seconds: float
    megabytes: float
    output: str


def measure(*command: object, variables: dict[str, str] | None = None) -> Run:
    launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    printed = subprocess.check_output(
        launch, env=os.environ | NO_REUSE | (variables or {}), encoding="utf-8"
    )
    output, _, last_line = printed.rstrip().rpartition("\n")
    seconds, processor_seconds, peak = map(float, last_line.split())
    return Run(seconds, processor_seconds, peak * MAXRSS_BYTES / 1e6, output)


def gner_pipe(*arguments: object, variables: dict[str, str] | None = None) -> Run:
    return measure(RELEASE_BUILD, "--quiet", *arguments, variables=variables)


def script(name: str, *arguments: object) -> Run:
    return measure(sys.executable, BENCHES / name, *arguments)


def median(runs: Iterable[Run]) -> Run:
    ordered = sorted(runs, key=lambda run: run.seconds)
    return ordered[len(ordered) // 2]


def select(table: Path, query: str, output: Path) -> Path:
    gner_pipe("sql", query, "-t", f"t={table}", "-o", output)
    return output


def count(table: Path, view: str = "t") -> int:
    query = f"SELECT count(*) AS n FROM {view}"
    return int(
        json.loads(gner_pipe("sql", query, "-t", f"t={table}", "--format=jsonl").output)["n"]
    )


def words_in(table: Path) -> int:
    return sum(len(text.split()) for text in pq.read_table(table)["text"].to_pylist())


def repeated(table: Path, rows: int, output: Path) -> Path:
    """Repeats a table of entity sets up to `rows` rows, with unique ids."""
    times = -(-rows // count(table))
    copies = f"(SELECT id AS own_id, text, sentences, entities FROM t), range({times})"
    query = f"""SELECT concat(own_id, '/', value) AS id, text, sentences, entities
        FROM {copies} ORDER BY value, own_id LIMIT {rows}"""
    return select(table, query, output)


def f1(predictions: Path, gold: Path) -> float:
    scores = json.loads(gner_pipe("evaluate", predictions, "--gold", gold, "--json").output)
    return 100 * float(scores["f1"])


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    doctor = gner_pipe("doctor").output.splitlines()
    features = next(line.split("device cpu")[1].strip() for line in doctor if "device cpu" in line)
    return f"{next(names, platform.processor())} ({features})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
