"""`train --base` with BERT and its kin."""

import json
import shutil

import pytest
import torch
from conftest import PROJECT, run
from published import write_tagger
from tiny_taggers import FAMILIES, tiny_tagger

from gner_train import bert
from gner_train.checkpoint import read_weights

CORPUS = PROJECT / "sample_data/biology.json"
QUICK = ["--dev-share=0", "--learning-rate=0.003", "--dropout=0", "--threads=1", "--precision=fp32"]


def f1_on(corpus, model):
    run("extract", corpus, "-m", model, "-o", model.with_name("found.parquet"))
    scores = run("evaluate", model.with_name("found.parquet"), "--gold", corpus, "--json")
    return json.loads(scores.stdout)["f1"]


@pytest.mark.parametrize("family", FAMILIES)
def test_windows_that_share_a_row_are_encoded_as_if_alone(tmp_path, family):
    tagger = tiny_tagger(family)
    tagger.save_pretrained(tmp_path)
    encoder = bert.bert_from(tmp_path, read_weights(tmp_path), 0).eval()
    sources = [torch.randint(2, 64, (length,)) for length in [5, 161, 30, 1, 40, 77]]
    alone = [tagger.base_model(it.unsqueeze(0)).last_hidden_state[0] for it in sources]
    together = bert.encode(encoder, [it.tolist() for it in sources], None)
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-4, rtol=0)


def test_a_tagger_as_base_learns_nested_mentions_and_can_be_a_base_again(tmp_path):
    write_tagger(tmp_path / "base", "roberta", max_shard_size="200KB")
    run("convert", CORPUS, "-o", tmp_path / "gold.parquet")
    model = tmp_path / "model"
    flags = ["--epochs=40", "--encoder-layers=2", "--storage=int8", "--max-source-pieces=128"]
    run("train", CORPUS, "-o", model, "--base", tmp_path / "base", *QUICK, *flags)
    spec = json.loads((model / "gner.json").read_text())
    assert (spec["format_version"], spec["structure"]) == (3, "discontinuous")
    assert not [name for name in read_weights(model) if "layer.2" in name or "classifier" in name]
    assert f1_on(tmp_path / "gold.parquet", model) > 0.8

    flags = ["--epochs=1", "--learning-rate=1e-6"]
    run("train", CORPUS, "-o", tmp_path / "next", "--base", model, "--dev-share=0", *flags)
    assert f1_on(tmp_path / "gold.parquet", tmp_path / "next") > 0.8


def test_an_uncased_base_is_told_letter_case_and_takes_labels_at_run_time(tmp_path):
    write_tagger(tmp_path / "base", is_uncased=True)
    rows = [
        {"text": f"the {word} fell", "label": [[4, 4 + len(word), "NAME"]] * word.istitle()}
        for name in ["rear", "brake", "chain", "wheel"]
        for word in [name, name.title()]
    ]
    corpus = tmp_path / "corpus.jsonl"
    corpus.write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = ["--epochs=60", "--label-mode=run-time", "--max-source-pieces=64", "--frozen-layers=1"]
    run("train", corpus, "-o", tmp_path / "model", "--base", tmp_path / "base", *QUICK, *flags)
    run("convert", corpus, "-o", tmp_path / "gold.parquet")
    assert f1_on(tmp_path / "gold.parquet", tmp_path / "model") == 1


def test_what_an_encoder_cannot_do_is_refused(tmp_path):
    write_tagger(tmp_path / "base")

    def refusal(*flags, corpus=CORPUS, base=tmp_path / "base"):
        return run(
            "train", corpus, "-o", tmp_path / "model", "--base", base, *flags, status=1
        ).stderr

    assert "an encoder alone" in refusal("--decoder=sequence")
    assert "--max-source-pieces 162" in refusal("--max-source-pieces=200")
    assert "has 3" in refusal("--encoder-layers=4", "--max-source-pieces=64")
    chinese = tmp_path / "chinese.jsonl"
    chinese.write_text(json.dumps({"text": "我在北京", "label": [[2, 4, "LOC"]]}))
    assert "cannot spell" in refusal("--dev-share=0", corpus=chinese)
    other = shutil.copytree(tmp_path / "base", tmp_path / "other")
    (other / "config.json").write_text('{"model_type": "deberta-v2"}')
    assert "deberta-v2" in refusal(base=other)
