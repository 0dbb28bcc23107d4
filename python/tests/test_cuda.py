"""Runs `--device cuda` through ONNX Runtime's published CUDA build, on a GPU that computes nothing.

Falling back to the CPU is forbidden, so a session starts only if that build's kernel list has every
operator, version and type of our graphs. Numbers need a real GPU: see `gner-pipe check-gpu`.
"""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path
from random import Random

import mock_cuda
import pytest
from conftest import PROJECT, run
from published import write_tagger
from random_parallel import write_runnable_model
from tiny import VARIANTS, write_checkpoint
from transformers import T5Config, T5ForConditionalGeneration

RUNTIME = os.environ.get("GNER_PIPE_TEST_CUDA_RUNTIME")
SENTENCES = 200

pytestmark = pytest.mark.skipif(RUNTIME is None, reason="GNER_PIPE_TEST_CUDA_RUNTIME is not set")


@pytest.fixture(scope="module")
def mock_variables(tmp_path_factory):
    return mock_cuda.build(Path(RUNTIME), tmp_path_factory.mktemp("cuda"))


@pytest.fixture
def documents(mock_variables, monkeypatch, tmp_path):
    for name, value in mock_variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("GNER_PIPE_NO_REUSE", "1")
    path = tmp_path / "documents.csv"
    path.write_text("text\n" + "Ada Lovelace met Charles Babbage in London.\n" * SENTENCES)
    return path


def sequence_model(folder):
    """With heads of the usual width."""
    model = shutil.copytree(PROJECT / "tests/data/format-1/model", folder / "model")
    T5ForConditionalGeneration(T5Config.from_pretrained(model, d_kv=64)).save_pretrained(model)
    return model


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


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("family", ["electra", "modernbert"])
def test_cuda_has_a_kernel_for_every_node_of_a_tagger(documents, tmp_path, family, precision):
    write_tagger(tmp_path, family)
    done = run("extract", documents, "-m", tmp_path, "--device=cuda", "--precision", precision)
    assert sentences_answered(done) == SENTENCES


@pytest.mark.parametrize("model", ["starter", "sequence"])
@pytest.mark.parametrize("sm", ["80", "90"])
def test_all_attention_is_fused_and_none_is_cudnns(documents, tmp_path, monkeypatch, model, sm):
    model = sequence_model(tmp_path) if model == "sequence" else model
    monkeypatch.setenv("MOCK_GPU_SM", sm)
    monkeypatch.setenv("ORT_ENABLE_ATTENTION_KERNEL_DEBUG_INFO", "1")
    printed = run("extract", documents, "-m", model, "-o", tmp_path / "found.parquet").stdout
    assert set(re.findall(r"SdpaKernel=(\w+)", printed)) == {"EFFICIENT_ATTENTION"}


def test_auto_picks_the_gpu_and_only_pieces_and_logits_cross_to_it(documents):
    def traffic(*arguments):
        done = run("extract", *arguments)
        assert "running on cuda (Mock GPU) in fp16" in done.stderr
        return map(mock_cuda.counts(done.stderr).get, ["sent", "fetched"])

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


def test_a_batch_is_sized_from_the_memory_that_is_free(documents, monkeypatch):
    documents.write_text("text\n" + "Ada Lovelace met Charles Babbage in London.\n" * 2000)
    monkeypatch.setenv("MOCK_GPU_TAKEN", str(7 << 30))
    done = run("extract", documents, "--device=cuda")
    assert sentences_answered(done) == 2000
    assert mock_cuda.counts(done.stderr)["refusals"] == 0


def test_halving_a_batch_frees_its_memory(documents, tmp_path, monkeypatch):
    documents.write_text("text\n" + "Ada Lovelace met Charles Babbage in London.\n" * 1000)
    command = ["extract", documents, "-m", sequence_model(tmp_path), "--device=cuda"]
    needed = mock_cuda.counts(run(*command).stderr)["peak"]
    # The encoder's memory fits, and the rest does not.
    monkeypatch.setenv("MOCK_GPU_BYTES", str(needed * 2 // 3))
    done = run(*command)
    assert sentences_answered(done) == 1000
    assert done.stderr.count("out of device memory") == 1


def test_device_memory_does_not_grow_with_the_number_of_batches(documents, tmp_path):
    def peak(rows):
        random = Random(0)
        lines = ("Ada met Charles in London and " * random.randint(1, 9) for _ in range(rows))
        documents.write_text("\n".join(["text", *lines]))
        flags = ["--device=cuda", "--batch-tokens=8192", "-o", tmp_path / "found.parquet"]
        return mock_cuda.counts(run("extract", documents, *flags).stderr)["peak"]

    assert peak(40_000) < 1.25 * peak(8000)


def test_a_gpu_beside_the_cpu_build_of_the_runtime_says_how_to_get_the_other(
    documents, monkeypatch
):
    monkeypatch.delenv("ORT_DYLIB_PATH")
    assert "install-cuda" in run("extract", documents, "--device=cuda", status=1).stderr
    said = run("extract", "--text", "Ada").stderr
    assert "Mock GPU needs the CUDA build" in said
    assert "running on cpu" in said


def test_a_driver_that_is_too_old_is_found_out_and_auto_says_why(documents, monkeypatch):
    monkeypatch.setenv("MOCK_GPU_DRIVER", "12")
    done = run("extract", documents)
    assert "driver version is insufficient" in done.stderr
    assert "running on cpu" in done.stderr
    assert sentences_answered(done) == SENTENCES
    assert "install-cuda" in run("extract", documents, "--device=cuda", status=1).stderr
    report = run("doctor").stdout.splitlines()
    assert next(line for line in report if "device cuda" in line).startswith("missing")


def test_a_gpu_is_chosen_by_its_number_and_no_other_is_touched(documents):
    said = run("extract", documents, "--device=cuda:1").stderr
    assert "running on cuda:1 (Mock GPU)" in said
    assert mock_cuda.counts(said)["devices"] == 0b10
    assert "shows no GPU 2" in run("extract", documents, "--device=cuda:2", status=1).stderr
    assert "possible values" in run("extract", documents, "--device=cuda:x", status=2).stderr


@pytest.mark.parametrize("model", ["starter", PROJECT / "tests/data/format-1/model"])
def test_a_gpu_with_wrong_numbers_writes_no_row(documents, monkeypatch, tmp_path, model):
    monkeypatch.delenv("GNER_PIPE_SKIP_GPU_CHECK")
    said = run("extract", documents, "-m", model, "-o", tmp_path / "job", status=1).stderr
    assert "cuda (Mock GPU) in fp16: it computes wrong results" in said
    assert not (tmp_path / "job").exists()


@pytest.mark.usefixtures("documents")
def test_the_check_of_a_gpu_fails_if_its_mentions_differ():
    done = run("check-gpu", "--documents=8", status=1)
    assert "cpu in int8" in done.stdout
    assert "cuda (Mock GPU) in fp32: too many documents" in done.stderr


@pytest.mark.usefixtures("documents")
@pytest.mark.parametrize(
    ("driver", "cards", "version"),
    [
        ("12", ["90", "90"], "1.26.0"),
        ("13", ["90", "120"], "1.32.0"),
        ("13", ["70", "70"], "1.26.0"),
        ("13", ["100", "100"], "1.26.0"),
        ("13", ["86", "61"], "1.26.0"),
    ],
)
def test_one_command_installs_the_runtime_that_suits_the_driver_and_cards(
    monkeypatch, tmp_path, driver, cards, version
):
    name = f"onnxruntime_gpu-{version}"
    # There is no wheel for every Python, so one version's is taken whichever runs pip.
    with zipfile.ZipFile(tmp_path / f"{name}-cp312-none-any.whl", "w") as wheel:
        wheel.writestr(f"onnxruntime/capi/libonnxruntime.so.{version}", "")
        wheel.writestr(
            f"{name}.dist-info/METADATA",
            f"Metadata-Version: 2.1\nName: onnxruntime-gpu\nVersion: {version}",
        )
        wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{name}.dist-info/RECORD", "")
    monkeypatch.delenv("ORT_DYLIB_PATH")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("GNER_PIPE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("MOCK_GPU_DRIVER", driver)
    monkeypatch.setenv("MOCK_GPU_SM", cards[0])
    monkeypatch.setenv("MOCK_GPU_SECOND_SM", cards[1])
    run("install-cuda")
    # That library is tried first, and this one is empty.
    assert f"cache/cuda/onnxruntime/capi/libonnxruntime.so.{version}" in run("doctor").stderr


@pytest.mark.usefixtures("documents")
def test_nothing_is_installed_for_a_card_that_no_build_runs_on(monkeypatch):
    monkeypatch.setenv("MOCK_GPU_SM", "52")
    assert "sm 52" in run("install-cuda", "--offline", status=1).stderr
