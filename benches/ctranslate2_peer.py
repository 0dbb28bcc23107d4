"""Runs CTranslate2 in int8 with unconstrained decoding, and times only its translate call."""

import json
import sys
import time
from pathlib import Path

import ctranslate2

# Without a constraint, some outputs never end. The cap keeps them from inflating the time.
MAX_OUTPUT_PIECES = 256


def main(folder: str, task_file: str, workers: int, threads: int, batch: int) -> None:
    task = json.loads(Path(task_file).read_text())
    translator = ctranslate2.Translator(
        folder, compute_type="int8", inter_threads=workers, intra_threads=threads
    )
    started = time.perf_counter()
    translator.translate_batch(
        task["sources"],
        max_batch_size=batch,
        beam_size=1,
        end_token=task["end"],
        return_end_token=True,
        max_decoding_length=MAX_OUTPUT_PIECES,
    )
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
