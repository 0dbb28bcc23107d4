"""The model inside other programs: spaCy, DuckDB, Polars and Spark."""

import os
import subprocess
import sys

import duckdb
import polars as pl
import pyarrow as pa
import pytest
import spacy
from conftest import PROJECT
from in_engines import in_duckdb, in_polars, in_spark

import gner_pipe
from gner_pipe._spacy import Component

TEXTS = ["🙂 Ada Lovelace lived in London.", None, "Angela Merkel besuchte Paris.", ""]
NAMES = [["Ada Lovelace", "London"], [], ["Angela Merkel", "Paris"], []]
TABLE = pa.table({"n": range(len(TEXTS)), "text": TEXTS})


def names_in(table):
    return [[it["text"] for it in row or []] for row in table.sort_by("n")["entities"].to_pylist()]


def test_duckdb_and_polars_give_each_rows_mentions():
    connection = duckdb.connect()
    connection.from_arrow(TABLE).create("documents")
    assert names_in(pa.table(in_duckdb(connection, "documents"))) == NAMES
    assert names_in(in_polars(pl.from_arrow(TABLE).lazy()).collect().to_arrow()) == NAMES


@pytest.mark.skipif(not os.environ.get("GNER_PIPE_TEST_SPARK"), reason="needs Spark and Java")
def test_spark_gives_each_rows_mentions(monkeypatch):
    from pyspark.sql import SparkSession

    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv(
        "PYTHONPATH", os.pathsep.join(str(PROJECT / it) for it in ["python", "examples"])
    )
    with (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", False)
        .getOrCreate() as spark
    ):
        assert names_in(in_spark(spark.createDataFrame(TABLE)).toArrow()) == NAMES


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("gner_pipe", config=config)
    return nlp


def test_the_component_sets_entities_alone_and_in_batches_and_after_saving(tmp_path):
    nlp = pipeline()
    nlp.to_disk(tmp_path)
    texts = [text or "" for text in TEXTS]
    for docs in [map(nlp, texts), nlp.pipe(texts, batch_size=3), spacy.load(tmp_path).pipe(texts)]:
        assert [[it.text for it in doc.ents] for doc in docs] == NAMES
    assert nlp.get_pipe("gner_pipe").labels == ("LOC", "ORG", "PER")


def test_mentions_that_overlap_are_spans_and_earlier_entities_stay():
    nlp = pipeline(options={"no_model": True, "pattern": {"A": "Bank of Peru", "B": "Peru|Lima"}})
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "CITY", "pattern": "Lima"}])
    doc = nlp("The Bank of Peru is in Lima.")
    assert [(it.text, it.label_) for it in doc.ents] == [("Bank of Peru", "A"), ("Lima", "CITY")]
    assert [it.text for it in doc.spans["sc"]] == ["Bank of Peru", "Peru", "Lima"]


def test_the_parts_of_a_discontinuous_mention_share_an_id():
    doc = spacy.blank("en")("neck and back pain")
    parts = [{"start_char": 0, "end_char": 4}, {"start_char": 14, "end_char": 18}]
    Component(None, "sc").annotate(doc, [{"label": "ADR", "spans": parts, "score": 0.5}])
    assert [(it.text, it.id_) for it in doc.spans["sc"]] == [("neck", "0"), ("pain", "0")]
    assert not doc.ents


def test_a_text_that_cannot_be_read_is_an_error():
    with pytest.raises(gner_pipe.InputError, match="cannot spell"):
        pipeline(model="starter")("東京は日本の首都です。")


def test_the_package_does_not_import_spacy():
    program = "import sys, gner_pipe; gner_pipe.Extractor(); assert 'spacy' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], cwd=PROJECT / "python", check=True)


def test_sql_from_python_runs_the_models():
    query = "SELECT n, extract_entities(text) AS entities, redact_text(text) AS safe FROM t"
    found = gner_pipe.sql(query, {"t": TABLE})
    assert names_in(found) == NAMES
    assert found["safe"].to_pylist()[1:] == [None, "[PER] besuchte [LOC].", ""]
