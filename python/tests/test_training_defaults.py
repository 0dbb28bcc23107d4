"""What `train` does with data and machines that are out of the ordinary."""

import json
import os
import subprocess
import time
from types import SimpleNamespace

import pytest
import torch
from common import RELEASE_BUILD
from conftest import PROJECT, run
from tiny import write_checkpoint

from gner_train import trainer
from gner_train.checkpoint import load_model
from gner_train.device import pick_device
from gner_train.request import TrainingError


def found(model, text, *flags):
    row = json.loads(run("extract", "--text", text, "--model", model, *flags).stdout)
    return [(entity["label"], entity["text"]) for entity in row["entities"]]


def write_corpus(path, rows):
    """Each row is a document, a text, and a label for each name in it."""
    documents = {}
    for document, text, labels in rows:
        tagged = [
            f"{word} {'B-' + labels[word] if word in labels else 'O'}" for word in text.split()
        ]
        documents.setdefault(document, []).append("\n".join(tagged) + "\n\n")
    path.write_text(
        "".join(f"# newdoc id = {name}\n" + "".join(own) for name, own in documents.items()),
        encoding="utf-8",
    )
    return path


@pytest.fixture
def train(prepared, tmp_path):
    def on(*arguments, status=0):
        flags = ["--base", prepared / "base", "--decoder=parallel", "--threads=1", "--dropout=0"]
        flags += ["-o", tmp_path / "model", "--learning-rate=5e-3"]
        return run("train", *arguments, *flags, status=status)

    return on


def test_each_corpus_is_asked_and_scored_for_its_own_labels(tmp_path):
    # The same sentences, each time with the other's mentions unmarked.
    corpora = [tmp_path / "parts.parquet", tmp_path / "others.parquet"]
    for corpus, labels in zip(corpora, ["PART", "FAULT,TOOL"], strict=True):
        run("convert", PROJECT / "sample_data/repairs.jsonl", "--keep-labels", labels, "-o", corpus)
    flags = ["--epochs=2", "--no-rehearsal", "--frozen-layers=3", "--json"]
    done = run("train", *corpora, "-o", tmp_path / "model", *flags)
    assert "warning" not in done.stderr
    scores = json.loads(done.stdout)["dev"]["labels"]
    assert set(scores) == {"FAULT", "PART", "TOOL"}
    # Were both corpora asked for it, half of what is found would count as wrong.
    assert scores["PART"]["precision"] > 0.6
    mentions = found(tmp_path / "model", "Tightened the loose chain with a wrench.")
    assert {"PART", "TOOL"} <= {label for label, _ in mentions}


@pytest.mark.parametrize("decoder", ["sequence", "parallel"])
def test_shards_with_different_added_pieces_train_one_model(prepared, tmp_path, decoder):
    base, model = prepared / "base", tmp_path / "model"
    # Each folder numbers its mention as the other numbers a word that is none.
    for name, (mention, other) in {"first": "ÆØ", "second": "þð"}.items():
        rows = [
            (1, text, {mention: "cell"}) for text in [f"{mention} {other}", f"{other} {mention}"]
        ]
        corpus = write_corpus(tmp_path / f"{name}.conll", rows)
        run("tokenize", corpus, "-o", tmp_path / name, "--tokenizer", base)
    flags = [f"--decoder={decoder}", "--epochs=100", "--learning-rate=5e-3", "--no-context"]
    run("train", tmp_path / "first", tmp_path / "second", "-o", model, "--base", base, *flags)
    assert found(model, "Ø Æ") == [("cell", "Æ")]
    assert found(model, "þ ð") == found(model, "ð þ") == [("cell", "þ")]


def sentences(document, numbers):
    return [(document, f"{n} is in bone", {"bone": "cell"}) for n in numbers]


def test_no_text_is_both_learned_and_scored(train, tmp_path):
    # Every document has one sentence of its own, and one that all have.
    rows = [row for n in range(1, 41) for row in sentences(n, [n, 0])]
    corpus = write_corpus(tmp_path / "corpus.conll", rows)
    figures = json.loads(train(corpus, "--epochs=1", "--json").stdout)
    assert (figures["training_sentences"], figures["dev"]["rows"]) == (68, 12)
    assert figures["caveat"] is None

    dev = write_corpus(tmp_path / "dev.conll", sentences("dev", range(38, 45)))
    assert (
        json.loads(train(corpus, "--dev", dev, "--epochs=1", "--json").stdout)["dev"]["rows"] == 4
    )


def test_a_score_from_the_training_documents_says_so_and_the_files_follow_the_umask(
    train, tmp_path
):
    corpus = write_corpus(tmp_path / "corpus.conll", sentences("only", range(40)))
    before = os.umask(0o027)
    try:
        printed = train(corpus, "--epochs=1", "--device=cpu").stdout
    finally:
        os.umask(before)
    files = {path.name: path for path in (tmp_path / "model").iterdir()}
    for text in [printed, files["README.md"].read_text(), files["labels.json"].read_text()]:
        assert "sentences of the documents that it learned from" in text
    assert {path.stat().st_mode & 0o777 for path in files.values()} == {0o640}


def test_a_run_resumes_only_with_its_own_flags_and_data(prepared, tmp_path):
    corpus = write_corpus(tmp_path / "corpus.conll", sentences("only", range(40)))
    command = ["train", corpus, "-o", tmp_path / "model", "--base", prepared / "base"]
    command += ["--epochs=1000", "--checkpoint-seconds=0.001", "--threads=1"]
    with subprocess.Popen([RELEASE_BUILD, *command, "--frozen-layers=1"]) as process:
        while not (tmp_path / "model.training/state.pt").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    record = (tmp_path / "model.training/run.json").read_text()

    def refusal(*flags):
        return run(*command, *flags, status=1).stderr

    assert "frozen layers 1, not none; repeat its --frozen-layers to" in refusal()
    assert "--decoder to resume" in refusal("--frozen-layers=1", "--decoder=parallel")
    assert "repeat its --dev-share" in refusal("--frozen-layers=1", "--dev-share=0.3")
    write_corpus(corpus, sentences("only", range(41)))
    assert f"other training data than {corpus} gives now" in refusal("--frozen-layers=1")
    assert (tmp_path / "model.training/run.json").read_text() == record


def test_an_mt5_is_never_scaled(tmp_path):
    write_checkpoint(tmp_path, "flan")
    config = json.loads((tmp_path / "config.json").read_text())
    config.pop("scale_decoder_outputs", None)
    config |= {"model_type": "mt5", "tie_word_embeddings": True}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert not load_model(tmp_path).config.scale_decoder_outputs


@pytest.fixture
def two_cards(monkeypatch):
    """The first is too old for this PyTorch. Returns the cards that were made current."""
    current = []

    def ones(size, device):
        if device == "cuda:0":
            raise RuntimeError("CUDA error: no kernel image is available\nCUDA kernel errors might")
        return torch.zeros(size)

    monkeypatch.setattr(torch, "ones", ones)
    for name, fake in {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "set_device": current.append,
        "get_device_name": lambda _: "Tesla V100",
        "get_device_capability": lambda _: (7, 0),
        "get_arch_list": lambda: ["sm_80", "sm_90"],
    }.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    return current


def test_the_device_that_is_named_is_the_only_one_touched(two_cards):
    assert [str(pick_device(name)) for name in ["cpu", "cuda:1"]] == ["cpu", "cuda:1"]
    assert two_cards == [1]
    with pytest.raises(TrainingError, match="--device cuda:2: PyTorch sees 2"):
        pick_device("cuda:2")


@pytest.mark.usefixtures("two_cards")
def test_a_card_that_pytorch_has_no_kernels_for_is_named():
    with pytest.raises(TrainingError, match=r"V100 \(sm_70\).* for sm_80, sm_90.*--device"):
        pick_device("auto")


def test_a_gpu_that_is_not_there_is_refused(train, prepared, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    said = train(prepared / "shards", "--device=cuda", status=1).stderr
    assert "sees no such GPU" in said
    assert "Traceback" not in said


def test_the_gpus_cache_is_freed_before_dev_is_scored(monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: calls.append("free"))
    monkeypatch.setattr(trainer, "dev_f1", lambda *_: calls.append("score") or 1.0)
    monkeypatch.setattr(trainer, "save_model", lambda *_: None)
    fake = SimpleNamespace(
        request=SimpleNamespace(dev=[{}], base="", spec={}, tokenizer=None, dev_noise=0),
        position=trainer.Position(),
        device=torch.device("cuda"),
        model=None,
        save=lambda: None,
        candidate=lambda _: tmp_path,
    )
    trainer.Trainer.close_epoch(fake)
    assert calls == ["free", "score"]
