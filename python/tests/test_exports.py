"""Our exports as spaCy and seqeval read them, and Hugging Face's tables as we do."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import spacy
from conftest import PROJECT, run
from seqeval import metrics, scheme
from spacy.tokens import Doc
from spacy.training.converters import conll_ner_to_docs


def spans_of(row):
    return [
        (entity["spans"][0]["start_char"], entity["spans"][0]["end_char"], entity["label"])
        for entity in row["entities"]
    ]


def records(table, target):
    return [
        json.loads(line) for line in run("export", table, "--to", target).stdout.split("\n")[:-1]
    ]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Flat gold data, and the starter's surest predictions for it, which miss some."""
    folder = tmp_path_factory.mktemp("history")
    run("convert", PROJECT / "sample_data/history.conll", "-o", folder / "gold.parquet")
    run("extract", folder / "gold.parquet", "-o", folder / "found.parquet", "--min-score=0.9")
    return folder / "gold.parquet", folder / "found.parquet"


def test_spacy_loads_nested_spans_through_any_spacing_and_unicode(tmp_path):
    rows = [
        {"text": " 🙂  Bank of\r\nPeru ", "label": [[4, 17, "ORG"], [13, 17, "LOC"]]},
        {"text": "A Londonbased\tfirm\n", "label": [[2, 8, "LOC"]]},
        {"text": "", "label": []},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run("convert", tmp_path / "a.jsonl", "-o", tmp_path / "a.parquet")
    for row, record in zip(rows, records(tmp_path / "a.parquet", "spacy"), strict=True):
        doc = Doc(spacy.blank("en").vocab).from_json(record, validate=True)
        assert doc.text == row["text"]
        assert [[s.start_char, s.end_char, s.label_] for s in doc.spans["sc"]] == row["label"]
        assert [[s.start_char, s.end_char, s.label_] for s in doc.ents] == row["label"][:1]


def test_spacy_finds_the_same_spans_in_each_flat_export(history):
    rows = pq.read_table(history[1]).to_pylist()
    expected = [spans_of(row) for row in rows]
    docs = [Doc(spacy.blank("en").vocab).from_json(each) for each in records(history[1], "spacy")]
    assert [[(s.start_char, s.end_char, s.label_) for s in doc.ents] for doc in docs] == expected
    prodigy = records(history[1], "jsonl")
    assert [[(s["start"], s["end"], s["label"]) for s in r["spans"]] for r in prodigy] == expected
    conll = conll_ner_to_docs(run("export", history[1], "--to=conll").stdout, no_print=True)
    wanted = [(entity["text"], entity["label"]) for row in rows for entity in row["entities"]]
    assert [(span.text, span.label_) for doc in conll for span in doc.ents] == wanted


@pytest.mark.parametrize(("target", "tags"), [("conll", scheme.IOB2), ("bioes", scheme.IOBES)])
def test_seqevals_strict_scores_equal_ours(history, target, tags):
    def read(table):
        sentences = run("export", table, "--to", target).stdout.strip().split("\n\n")
        return [[line.split("\t")[1] for line in each.split("\n")] for each in sentences]

    ours = json.loads(run("evaluate", history[1], "--gold", history[0], "--json").stdout)
    assert 0 < ours["f1"] < 1
    for name in ["precision", "recall", "f1"]:
        score = getattr(metrics, f"{name}_score")
        assert score(*map(read, history), mode="strict", scheme=tags) == pytest.approx(ours[name])


@pytest.mark.parametrize("wrap", [lambda it: {"feature": it}, lambda it: [it]])
def test_tag_names_come_from_a_hugging_face_tables_metadata(tmp_path, wrap):
    features = {"ner_tags": wrap({"names": ["O", "B-LOC", "I-LOC"], "_type": "ClassLabel"})}
    table = pa.table({"tokens": [["in", "La", "Paz"]], "ner_tags": [[0, 1, 2]]})
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(table.replace_schema_metadata(metadata), tmp_path / "in.parquet")
    run("convert", tmp_path / "in.parquet", "-o", tmp_path / "out.parquet")
    assert spans_of(pq.read_table(tmp_path / "out.parquet").to_pylist()[0]) == [(3, 9, "LOC")]
