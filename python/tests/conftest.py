import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from common import RELEASE_BUILD
from tiny import write_checkpoint, write_tokenizer

PROJECT = Path(__file__).resolve().parents[2]
os.environ["GNER_PIPE_PYTHON"] = sys.executable
# A shell has its background jobs ignore Ctrl-C, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def run(*arguments, status=0):
    command = [RELEASE_BUILD, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """A tiny random base, and sample data taken through the real stages as far as shards."""
    folder = tmp_path_factory.mktemp("prepared")
    corpus = PROJECT / "sample_data/biology.json"
    write_checkpoint(folder / "base", "v1.0", write_tokenizer(folder / "base", corpus.read_text()))
    run("convert", corpus, "-o", folder / "gold.parquet")
    run("augment", folder / "gold.parquet", "-o", folder / "samples.parquet")
    run(
        "tokenize",
        folder / "samples.parquet",
        "-o",
        folder / "shards",
        "--tokenizer",
        folder / "base",
    )
    return folder
