"""Runs `--device cuda` through ONNX Runtime's published CUDA build, on a GPU that computes nothing.

Falling back to the CPU is forbidden, so a session starts only if that build's kernel list has every
operator, version and type of our graphs. Numbers need a real GPU: see benches/gpu.py.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PROJECT, run
from random_parallel import write_runnable_model
from tiny import VARIANTS, write_checkpoint

RUNTIME = os.environ.get("GNER_PIPE_TEST_CUDA_RUNTIME")
LIBRARIES = ["libcudart.so.13", "libcublas.so.13", "libcublasLt.so.13", "libcurand.so.10"]
SENTENCES = 200

pytestmark = pytest.mark.skipif(RUNTIME is None, reason="GNER_PIPE_TEST_CUDA_RUNTIME is not set")


@pytest.fixture(scope="module")
def mock_libraries(tmp_path_factory):
    folder, mock = tmp_path_factory.mktemp("cuda"), Path(__file__).with_name("mock_cuda.c")
    provider = Path(RUNTIME, "libonnxruntime_providers_cuda.so")
    needed = subprocess.check_output(["nm", "-D", "--undefined-only", provider], text=True)
    names = set(re.findall(r" (_*cu\w+)", needed))
    idle = [f"__attribute__((weak)) int {name}() {{ return 0; }}" for name in sorted(names)]
    (folder / "idle.c").write_text("\n".join(idle))
    for library in [*LIBRARIES, "libcuda.so.1"]:
        (folder / "versions").write_text(f"{library} {{ global: *; }};")
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{library},--version-script,versions"]
        subprocess.run(["cc", *flags, mock, "idle.c", "-o", library], cwd=folder, check=True)
    return folder


@pytest.fixture
def documents(mock_libraries, monkeypatch, tmp_path):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(mock_libraries))
    monkeypatch.setenv("ORT_DYLIB_PATH", str(next(Path(RUNTIME).glob("libonnxruntime.so*"))))
    monkeypatch.setenv("MOCK_GPU_BYTES", str(1 << 33))
    path = tmp_path / "documents.csv"
    path.write_text("text\n" + "Ada Lovelace met Charles Babbage in London.\n" * SENTENCES)
    return path


def sentences_answered(done):
    return sum(json.loads(line)["confidence"] is not None for line in done.stdout.splitlines())


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_cuda_has_a_kernel_for_every_node(documents, tmp_path, variant, precision):
    model = shutil.copytree(PROJECT / "tests/data/format-1/model", tmp_path / "model")
    write_checkpoint(model, variant, json.loads((model / "config.json").read_text())["vocab_size"])
    done = run("extract", documents, "-m", model, "--device=cuda", "--precision", precision)
    assert sentences_answered(done) == SENTENCES


@pytest.mark.parametrize(("kind", "precision"), [("fixed", "fp32"), ("overflowing", "fp16")])
def test_cuda_has_a_kernel_for_every_node_of_a_parallel_model(documents, tmp_path, kind, precision):
    model = write_runnable_model(tmp_path, kind)
    done = run("extract", documents, "-m", model, "--device=cuda", "--precision", precision)
    assert sentences_answered(done) == SENTENCES


def test_auto_picks_the_gpu_and_only_pieces_and_logits_cross_to_it(documents):
    def traffic(*arguments):
        done = run("extract", *arguments)
        assert "running on cuda (Mock GPU) in fp16" in done.stderr
        return map(int, re.search(r"sent (\d+), fetched (\d+)", done.stderr).groups())

    (weights, _), (sent, fetched) = traffic("--text", "Ada"), traffic(documents)
    # One position of one cache is 1,024 bytes, and a sentence has about a hundred.
    assert sent - weights + fetched < 4096 * SENTENCES


def test_running_out_of_device_memory_halves_the_batch(documents, monkeypatch):
    monkeypatch.setenv("MOCK_GPU_BYTES", str(190 << 20))
    done = run("extract", documents, "--device=cuda")
    assert "out of device memory; going on" in done.stderr
    assert sentences_answered(done) == SENTENCES

    monkeypatch.setenv("MOCK_GPU_BYTES", str(20 << 20))
    assert "--device cpu" in run("extract", documents, "--device=cuda", status=1).stderr


def test_a_gpu_beside_the_cpu_build_of_the_runtime_says_how_to_get_the_other(
    documents, monkeypatch
):
    monkeypatch.delenv("ORT_DYLIB_PATH")
    assert "onnxruntime-gpu" in run("extract", documents, "--device=cuda", status=1).stderr
    said = run("extract", "--text", "Ada").stderr
    assert "Mock GPU needs the CUDA build" in said
    assert "running on cpu" in said
