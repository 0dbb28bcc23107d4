"""Each corpus's pipeline on made-up files in that corpus's usual form."""

import json

import pyarrow.parquet as pq
import pytest
from conftest import PROJECT, run

SPLITS = ["train", "dev", "test"]
TAGS = "Mira\tB-PERSON\npainted\tO\nBlue\tB-WORK_OF_ART\nHour\tI-WORK_OF_ART\n\nIt\tO\nsold\tO\n"
SENTENCES = [["It", "rained", "."], ["the", "mayor", "of", "Oslo", "spoke"]]
FROM_EACH_SENTENCE = {"sentences": SENTENCES, "ners": [[], [[0, 3, "PER"], [3, 3, "GPE"]]]}
FROM_THE_DOCUMENT = {"sentences": SENTENCES, "ner": [[], [[3, 6, "PER"], [6, 6, "GPE"]]]}
NESTED = [("PER", "the mayor of Oslo"), ("GPE", "Oslo")]
INLINE = (
    "left atrium is mildly dilated , no rash\n0,1,4,4 Disorder|7,7 Disorder\n\nSeen today\n\n\n"
)
DISORDERS = [("Disorder", "left atrium dilated"), ("Disorder", "rash")]
INDEXED = [{"sentence": ["neck", "and", "back", "pain"], "ner": [{"index": [0, 3], "type": "ADR"}]}]
PIPELINES = {
    "conll2003": ("", "Oslo NNP I-NP I-LOC\nwon VBD I-VP O\n", [("LOC", "Oslo")]),
    "ontonotes": ("txt", TAGS, [("PERSON", "Mira"), ("WORK_OF_ART", "Blue Hour")]),
    "ace2004": ("jsonlines", json.dumps(FROM_EACH_SENTENCE), NESTED),
    "ace2005": ("jsonlines", json.dumps(FROM_THE_DOCUMENT), NESTED),
    "genia": ("json", json.dumps(INDEXED), [("ADR", "neck pain")]),
    "cadec": ("json", json.dumps(INDEXED), [("ADR", "neck pain")]),
    "share2013": ("txt", INLINE, DISORDERS),
    "share2014": ("txt", INLINE, DISORDERS),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_a_corpus_pipeline_runs_from_its_folder_to_scores(prepared, tmp_path, name):
    extension, content, mentions = PIPELINES[name]
    files = (
        [f"{it}.{extension}" for it in SPLITS]
        if extension
        else ["eng.train", "eng.testa", "eng.testb"]
    )
    for file in files:
        (tmp_path / file).write_text(content)
    settings = {"corpus": tmp_path, "out": tmp_path / "out", "base": prepared / "base", "epochs": 1}
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    assert "overall" in run("run", PROJECT / f"pipelines/experiments/{name}.toml", *flags).stdout
    gold = pq.read_table(tmp_path / "out/test.parquet")["entities"].to_pylist()
    assert [(it["label"], it["text"]) for row in gold for it in row] == mentions
    spec = json.loads((tmp_path / "out/model/gner.json").read_text())
    assert spec["words"]["number_repeats"] == (name not in ["conll2003", "genia", "cadec"])
