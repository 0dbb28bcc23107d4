"""Tiny parallel models, trained and used through the real stages."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import PROJECT, run

import gner_pipe

LEARNING = ["--decoder=parallel", "--learning-rate=5e-3", "--threads=1"]
NEEDS_WEBGPU = pytest.mark.skipif(
    not os.environ.get("GNER_PIPE_TEST_WEBGPU"), reason="needs a WebGPU adapter"
)


def spec_of(model):
    return json.loads((model / "gner.json").read_text())


def found(model, text, *flags):
    row = json.loads(run("extract", "--model", model, "--text", text, *flags).stdout)
    return [(entity["label"], entity["text"]) for entity in row["entities"]]


@pytest.fixture(scope="module")
def model(prepared, tmp_path_factory):
    """Trained on documents of three sentences each."""
    folder = tmp_path_factory.mktemp("parallel")
    gold = pq.read_table(prepared / "gold.parquet")
    gold = gold.set_column(1, "doc_id", [list("aaabbb")])
    pq.write_table(gold, folder / "gold.parquet")
    base = prepared / "base"
    run("augment", folder / "gold.parquet", "-o", folder / "samples.parquet")
    run("tokenize", folder / "samples.parquet", "-o", folder / "shards", "--tokenizer", base)
    run(
        "train",
        folder / "shards",
        "-o",
        folder / "model",
        "--base",
        base,
        *LEARNING,
        "--epochs=120",
    )
    return folder / "model"


@pytest.mark.parametrize("device", ["cpu", pytest.param("webgpu", marks=NEEDS_WEBGPU)])
def test_a_tiny_model_gives_back_its_nested_and_discontinuous_mentions(model, tmp_path, device):
    gold = model.parent / "gold.parquet"
    run("extract", gold, "--model", model, "--device", device, "-o", tmp_path / "found.parquet")
    scores = json.loads(
        run("evaluate", tmp_path / "found.parquet", "--gold", gold, "--json").stdout
    )
    assert (scores["f1"], scores["nested"]["found"], scores["discontinuous"]["found"]) == (1, 8, 1)


@NEEDS_WEBGPU
def test_threads_may_each_load_and_run_a_model_on_webgpu(model):
    texts = pq.read_table(model.parent / "gold.parquet")["text"].to_pylist()

    def mentions(device):
        extractor = gner_pipe.Extractor(model, device=device, precision="fp32")
        rows = [extractor.extract([text])["entities"][0].as_py() for text in texts * 5]
        return [(entity["label"], entity["spans"]) for row in rows for entity in row]

    expected = mentions("cpu")
    assert expected
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(mentions, ["webgpu"] * 6)) == [expected] * 6


def test_gner_json_says_what_the_model_was_trained_on(model):
    spec = spec_of(model)
    assert (spec["format_version"], spec["parallel"]) == (2, {"context": True, "prompt": None})
    assert (spec["structure"], spec["punctuation_mentions"]) == ("discontinuous", False)
    assert spec["min_score"] == 0.4


def test_a_parallel_base_stays_parallel_and_keeps_its_labels_beside_a_new_one(model, tmp_path):
    (tmp_path / "new.conll").write_text("The O\nbone B-Organ\n\nbone B-Organ\n. B-Stop\n")
    run("convert", tmp_path / "new.conll", "-o", tmp_path / "new.parquet")
    run("tokenize", tmp_path / "new.parquet", "-o", tmp_path / "shards", "--tokenizer", model)
    flags = ["--base", model, "--epochs=1", "--learning-rate=1e-6", "--no-context"]
    run("train", tmp_path / "shards", "-o", tmp_path / "tuned", *flags, "--storage=int8")
    spec = spec_of(tmp_path / "tuned")
    assert (spec["parallel"]["context"], spec["punctuation_mentions"]) == (False, True)
    assert list(spec["labels"]) == ["DNA", "Organ", "Stop", "cell", "protein"]
    text = "The insulin gene is active in beta cells ."
    assert found(tmp_path / "tuned", text) == found(model, text) != []


def test_shards_without_positions_train_the_model_that_new_shards_do(tmp_path):
    stored = PROJECT / "tests/data/format-1"
    base = stored / "model"
    run("tokenize", stored / "samples.parquet", "-o", tmp_path / "shards", "--tokenizer", base)
    for name, shards in [("old", stored / "shards"), ("new", tmp_path / "shards")]:
        run("train", shards, "-o", tmp_path / name, "--base", base, *LEARNING, "--epochs=2")
    for file in ["model.safetensors", "gner.json"]:
        assert (tmp_path / "old" / file).read_bytes() == (tmp_path / "new" / file).read_bytes()


def test_labels_at_run_time_are_learned_from_tables_with_different_labels(prepared, tmp_path):
    base = prepared / "base"
    corpus = PROJECT / "sample_data/biology.json"
    # The same sentences, so that fixed labels would contradict each other.
    for name, labels in [("cells", "cell"), ("molecules", "DNA,protein")]:
        run("convert", corpus, "--keep-labels", labels, "-o", tmp_path / f"{name}.parquet")
        run("tokenize", tmp_path / f"{name}.parquet", "-o", tmp_path / name, "--tokenizer", base)
    model = tmp_path / "model"
    command = ["train", tmp_path / "cells", tmp_path / "molecules", "-o", model, "--base", base]
    command += [*LEARNING, "--label-mode=run-time", "--wording=DNA=gene,bone"]
    run(*command, "--default-labels=DNA", "--epochs=200")
    assert spec_of(model)["parallel"]["prompt"]["labels"] == {"DNA": "gene"}
    text = "The insulin gene is active in beta cells ."
    assert found(model, text) == [("DNA", "insulin gene")]
    assert found(model, text, "--labels=cell") == [("cell", "beta cells")]
    both = found(model, text, "--labels=G=bone,protein")
    assert both == [("G", "insulin gene"), ("protein", "insulin")]

    # The dev table is asked for its own labels, whatever the default is.
    command = ["train", tmp_path / "cells", "-o", tmp_path / "tuned", "--base", model]
    flags = ["--epochs=1", "--learning-rate=1e-6", "--dev", tmp_path / "cells.parquet"]
    assert re.search(r"epoch 1: dev F1 100", run(*command, *flags).stderr)
    labels = spec_of(tmp_path / "tuned")["parallel"]["prompt"]["labels"]
    assert labels == {"DNA": "gene", "cell": "cell"}


def shards_of(folder, base, text, mentions):
    """`mentions` has a label for each name in the text."""
    entities = [
        {"label": label, "spans": [{"start_char": start, "end_char": start + len(name)}]}
        for name, label in mentions.items()
        for start in [text.index(name)]
    ]
    table = pa.table({"id": ["a"], "text": [text], "entities": [entities]})
    gner_pipe.tokenize(table, folder, tokenizer=base, positions_only=True)
    return folder


def test_one_model_learns_flat_and_nested_mentions_and_broader_labels(prepared, tmp_path):
    base = prepared / "base"
    text = "The insulin gene is active in beta cells ."
    outer = {"insulin gene": "gene", "beta cells": "some cell"}
    flat = shards_of(tmp_path / "flat", base, text, outer | {"active": "molecule"})
    nested = shards_of(tmp_path / "nested", base, text, outer | {"insulin": "protein"})
    (tmp_path / "labels.toml").write_text(
        """molecule = { words = ["bone"] }
        gene = { broader = "molecule" }
        cell = {}
        "some cell" = { words = [], broader = "cell" }"""
    )
    model = tmp_path / "model"
    command = ["train", flat, nested, "-o", model, "--base", base]
    assert "--positions-only" in run(*command, status=1).stderr
    command += [*LEARNING, "--label-mode=run-time", "--taxonomy", tmp_path / "labels.toml"]
    run(*command, "--flat-by-default", "--few-labels=0.5", "--scaled-rates", "--epochs=500")
    assert list(spec_of(model)["parallel"]["prompt"]["labels"]) == [
        "cell",
        "gene",
        "molecule",
        "protein",
    ]
    assert found(model, text, "--labels=gene,cell") == [
        ("gene", "insulin gene"),
        ("cell", "beta cells"),
    ]
    broad = [("molecule", "insulin gene"), ("molecule", "active")]
    assert found(model, text, "--labels=molecule=bone") == broad
    assert found(model, text, "--labels=molecule") == broad[1:]
    inner = [("gene", "insulin gene"), ("protein", "insulin")]
    assert found(model, text, "--labels=gene=gene,protein", "--nested") == inner


def test_shards_of_positions_alone_take_any_number_of_labels(prepared, tmp_path):
    labels = {f"w{number:03}": f"L{number}" for number in range(120)}
    shards = shards_of(tmp_path / "shards", prepared / "base", " ".join(labels), labels)
    rows = pq.read_table(shards).to_pylist()
    assert {it["label"] for row in rows for it in row["mentions"]} == set(labels.values())
    assert all(row["labels"] == [] for row in rows)
