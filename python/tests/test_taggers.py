"""`extract --model` with Hugging Face token classifiers."""

import itertools
import json
import math
import shutil

import pytest
import torch
from conftest import run
from published import REAL, needs_hub, write_tagger, write_with_real_tokenizer
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer

import gner_pipe

# With no prefixes and no trailing signs every sequence is legal, so a word has its likeliest tag.
PLAIN_TAGS = ["O", "A", "B1", "C"]
SENTENCES = [
    "The rear brake of (Ada&Co bicycle squeals* unaccountably",
    "Chain+ring [52T] was replaced in Zürich by Łukasz for $30",
    "a",
]


def extract(model, texts, folder, *flags):
    path = folder / "texts.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    printed = run("extract", path, "-m", model, "--device=cpu", *flags).stdout
    return [json.loads(line) for line in printed.splitlines()]


def mentions(row):
    return [
        (it["label"], it["spans"][0]["start_char"], it["spans"][0]["end_char"])
        for it in row["entities"]
    ]


def by_transformers(model, tokenizer, text):
    """Each mention with its score, where a word is a run of letters and digits or one sign."""
    encoded = tokenizer(text, return_offsets_mapping=True, return_tensors="pt")
    chances = model(encoded["input_ids"]).logits[0].softmax(-1)[1:-1]
    words = []
    for (start, end), chance in zip(
        encoded["offset_mapping"][0, 1:-1].tolist(), chances, strict=True
    ):
        start += text[start].isspace()
        if words and (
            start <= words[-1][0] or start < words[-1][1] or text[start - 1 : start + 1].isalnum()
        ):
            words[-1][1] = end
        else:
            words.append([start, end, PLAIN_TAGS[chance.argmax()], chance.max().item()])
    runs = [(label, list(run)) for label, run in itertools.groupby(words, lambda word: word[2])]
    runs = [(label, run) for label, run in runs if label != "O"]
    return {(label, run[0][0], run[-1][1]): math.prod(it[3] for it in run) for label, run in runs}


def assert_as_transformers(model, folder, texts):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    rows = extract(folder, texts, folder.parent, "--precision=fp32")
    assert sum(len(row["entities"]) for row in rows) >= 3
    for row in rows:
        expected = by_transformers(model, tokenizer, row["text"])
        assert mentions(row) == list(expected)
        scores = [it["score"] for it in row["entities"]]
        assert scores == pytest.approx(list(expected.values()), abs=2e-4)


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagger")
    write_tagger(folder)
    return folder


@needs_hub
@pytest.mark.parametrize("family", REAL)
def test_mentions_and_scores_are_those_of_transformers_with_real_tokenizers(tmp_path, family):
    model = write_with_real_tokenizer(tmp_path / "model", family, PLAIN_TAGS)
    assert_as_transformers(model, tmp_path / "model", SENTENCES)


@pytest.mark.parametrize(
    ("family", "is_uncased"), [("bert", False), ("electra", True), ("roberta", False)]
)
def test_a_sharded_checkpoint_with_no_tokenizer_json_is_read(tmp_path, family, is_uncased):
    folder = tmp_path / "model"
    model = write_tagger(folder, family, PLAIN_TAGS, is_uncased, max_shard_size="200KB")
    assert len(list(folder.glob("*.safetensors"))) > 1
    assert_as_transformers(model, folder, SENTENCES)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_weights_with_old_names_are_read(tmp_path, dtype):
    model = write_tagger(tmp_path / "model", tags=PLAIN_TAGS).to(dtype)
    old = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): weights
        for name, weights in model.state_dict().items()
    }
    save_file(old, tmp_path / "model/model.safetensors")
    assert_as_transformers(model.float(), tmp_path / "model", SENTENCES)


def tagging_everything(folder, write):
    """Makes each word a mention, with the words that touch it."""
    model = write(["O", "S-W"])
    model.classifier.bias.data[1] = 100
    model.save_pretrained(folder)
    return lambda text: [text[a:b] for _, a, b in mentions(extract(folder, [text], folder)[0])]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_text_of_any_length_is_read_to_its_end_and_stays_text(tmp_path, family):
    words = tagging_everything(tmp_path, lambda tags: write_tagger(tmp_path, family, tags))
    assert words("the rear\r\n  brake " * 400) == ["the", "rear", "brake"] * 400
    assert words("qz7" * 300 + " " + "a" * 20000)[0] == "qz7" * 300
    assert words("a [SEP] <s>") == ["a", "[SEP]", "<s>"]
    assert words("Inc., a b") == ["Inc." if family == "roberta" else "Inc.,", "a", "b"]


@needs_hub
def test_pieces_make_the_words_of_scripts_with_no_spaces(tmp_path):
    words = tagging_everything(
        tmp_path, lambda tags: write_with_real_tokenizer(tmp_path, "xlm-roberta", tags)
    )
    assert words("私は東京に住む") == ["私は", "東京", "に", "住", "む"]
    assert words("서울에서 살아요")[:2] == ["서울", "에서"]
    assert words("ฉันอยู่ที่กรุงเทพ") == ["ฉัน", "อยู่ที่", "กรุงเทพ"]
    assert words("(Zürich) ½ cafe\u0301") == ["(Zürich)", "½", "cafe\u0301"]


def test_a_row_does_not_depend_on_its_batch_or_on_the_way_in(tagger, tmp_path):
    texts = [" ".join(words) for words in itertools.permutations(SENTENCES[0].split()[:5])]
    rows = extract(tagger, texts, tmp_path)
    alone = extract(tagger, texts, tmp_path, "--batch-tokens=1", "--threads=1")
    assert rows == alone
    assert {it["label"] for row in rows for it in row["entities"]} == {"PER", "LOC"}

    places = extract(tagger, texts, tmp_path, "--labels=LOC")
    assert list(map(mentions, places)) == [
        [m for m in mentions(it) if m[0] == "LOC"] for it in rows
    ]
    in_python = gner_pipe.Extractor(tagger, device="cpu").extract(texts).to_pylist()
    assert list(map(mentions, in_python)) == list(map(mentions, rows))
    assert [
        it["name"] for it in json.loads(run("labels", "-m", tagger, "--json").stdout)["defaults"]
    ] == ["LOC", "PER"]


def test_a_job_is_refused_once_its_tagger_has_changed(tagger, tmp_path):
    model = shutil.copytree(tagger, tmp_path / "model")
    extract(model, SENTENCES, tmp_path, "-o", tmp_path / "job", "--shard=1/2")
    (model / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    command = ["extract", tmp_path / "texts.jsonl", "-m", model, "-o", tmp_path / "job"]
    assert "model" in run(*command, status=1).stderr


def set_keys(file="config.json", **keys):
    def change(folder):
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | keys))

    return change


def add_crf(folder):
    weights = load_file(folder / "model.safetensors") | {"crf.transitions": torch.ones(5, 5)}
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (set_keys(model_type="deberta-v2"), "deberta-v2"),
        (set_keys(architectures=["BertForMaskedLM"]), "train --base"),
        (set_keys(architectures=["BertCrfForTokenClassification"]), "BertCrf"),
        (set_keys(position_embedding_type="relative_key"), "relative_key"),
        (set_keys(hidden_act="silu"), "silu"),
        (set_keys(num_attention_heads=0), "make no encoder"),
        (set_keys(id2label={str(it): f"LABEL_{it}" for it in range(5)}), "id2label"),
        (set_keys(id2label={"0": "O", "1": "A"}), "classifier.weight"),
        (set_keys("tokenizer_config.json", tokenizer_class="BertJapaneseTokenizer"), "Japanese"),
        (add_crf, "crf.transitions"),
        (lambda it: (it / "model.safetensors").rename(it / "pytorch_model.bin"), "pickled"),
        (lambda it: (it / "vocab.txt").unlink(), "tokenizer.json"),
    ],
)
def test_what_cannot_run_rightly_is_refused_by_name(tagger, tmp_path, change, message):
    model = shutil.copytree(tagger, tmp_path / "model")
    change(model)
    assert message in run("extract", "--text", "a", "-m", model, status=1).stderr


@needs_hub
def test_a_published_tagger_runs_by_name_and_then_offline():
    for flags in [[], ["--offline"]]:
        text = "Ada Lovelace wrote to the Royal Society from London."
        row = json.loads(
            run("extract", "--text", text, "-m", "dslim/distilbert-NER", *flags).stdout
        )
        assert mentions(row) == [("PER", 0, 12), ("ORG", 26, 39), ("LOC", 45, 51)]
