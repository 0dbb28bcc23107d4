import inspect
import json
import logging
import re
import signal
import subprocess
import sys
import threading

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import PROJECT, run

import gner_pipe

CORPUS = PROJECT / "sample_data/biology.json"
# Flags that a function has in another form, or that mean nothing to one.
NO_KEYWORD = {
    "extract": {"text"},
    "redact": {"text", "with"},
    "run": {"set"},
    "sql": {"table", "format"},
    "every": {"json", "quiet", "help"},
}


@pytest.fixture(scope="module")
def gold():
    return gner_pipe.convert(CORPUS)


def test_every_command_is_a_function_with_every_flag():
    listed = run("--help").stdout.split("Commands:")[1].split("\n\n")[0]
    commands = set(re.findall(r"^  (\w[\w-]*)", listed, re.M)) - {
        "help",
        "doctor",
        "check-gpu",
        "install-cuda",
        "init",
        "completions",
    }
    assert len(commands) == 16
    for command in commands:
        flags = set(re.findall(r"^ +(?:-\w, )?--([\w-]+)", run(command, "-h").stdout, re.M))
        keywords = inspect.signature(getattr(gner_pipe, command)).parameters
        known = {"from" if name == "format" else name.replace("_", "-") for name in keywords}
        assert flags - known <= NO_KEYWORD["every"] | NO_KEYWORD.get(command, set()), command


def test_tables_in_memory_give_what_files_give(gold, prepared, tmp_path):
    assert gold.equals(pq.read_table(prepared / "gold.parquet"))
    samples = gner_pipe.augment(gold.to_pandas())
    assert samples.equals(pq.read_table(prepared / "samples.parquet"))
    gner_pipe.tokenize(pl.from_arrow(samples), tmp_path / "shards", tokenizer=prepared / "base")
    assert pq.read_table(tmp_path / "shards").equals(pq.read_table(prepared / "shards"))
    assert len(gner_pipe.augment(gold, kinds=[])) == 6

    stored = prepared / "gold.parquet"
    assert gner_pipe.inspect(gold) == json.loads(run("inspect", stored, "--json").stdout)
    gner_pipe.export(gold, tmp_path / "gold.json", to="w2ner")
    assert (tmp_path / "gold.json").read_text() == run("export", stored, "--to=w2ner").stdout
    assert gner_pipe.convert([CORPUS], tmp_path / "gold.parquet") is None
    assert (tmp_path / "gold.parquet").read_bytes() == stored.read_bytes()


def test_a_token_table_in_memory_is_a_corpus():
    rows = [{"tokens": ["In", "New", "York"], "ner_tags": [0, 1, 2]}]
    [row] = gner_pipe.convert(rows, tag_names=["O", "B-LOC", "I-LOC"]).to_pylist()
    assert (row["id"], row["entities"][0]["text"]) == ("table#1", "New York")


def test_predictions_are_scored_compared_queried_and_drawn(tmp_path):
    gold = gner_pipe.convert(PROJECT / "sample_data/history.conll")
    found = gner_pipe.extract(gold, device="cpu")
    f1 = gner_pipe.evaluate(found, gold, train=gold)["f1"]
    assert 0.5 < f1 <= 1
    assert gner_pipe.compare(gold, found, gold=gold)["difference"]["f1"] == pytest.approx(f1 - 1)
    # `robustness` reads each sentence without its neighbours.
    alone = gner_pipe.evaluate(gner_pipe.extract(gold.drop("doc_id"), device="cpu"), gold)["f1"]
    assert gner_pipe.robustness(gold, device="cpu")["pre_context"]["unattacked"]["f1"] == alone
    query = "SELECT count(*) AS n FROM a_mentions JOIN b USING (label)"
    counted = gner_pipe.sql(query, {"a": found, "b": {"label": ["LOC"]}})
    labels = [entity["label"] for row in found["entities"].to_pylist() for entity in row]
    assert counted.to_pylist() == [{"n": labels.count("LOC")}]
    assert gner_pipe.sql("SELECT id FROM t WHERE false", {"t": gold}).column_names == ["id"]
    gner_pipe.report(found, tmp_path / "page.html", gold=gold)
    assert (tmp_path / "page.html").read_text().startswith("<!doctype html>")


def test_a_job_knows_a_table_in_memory_by_its_content(tmp_path):
    for _ in range(2):
        gner_pipe.extract({"text": ["Peru"]}, tmp_path / "found", shard=(0, 1))
    assert pq.read_table(tmp_path / "found")["text"].to_pylist() == ["Peru"]
    with pytest.raises(gner_pipe.InputError, match="--overwrite"):
        gner_pipe.extract({"text": ["Chad"]}, tmp_path / "found", shard=(0, 1))


def test_errors_are_exceptions_with_the_commands_messages(gold, tmp_path):
    with pytest.raises(OSError, match="absent") as raised:
        gner_pipe.augment(tmp_path / "absent.parquet")
    assert (
        f"error: {raised.value}\n" in run("augment", tmp_path / "absent.parquet", status=1).stderr
    )
    with pytest.raises(gner_pipe.InputError, match=r"<gold>.* no `entities`"):
        gner_pipe.evaluate(gold, gold.drop_columns("entities"))
    with pytest.raises(
        gner_pipe.InputError, match="possible values: none, intra, inter, swap, case"
    ):
        gner_pipe.augment(gold, kinds=["outer"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda gold: gner_pipe.sql("SELECT 1", gold), "give a dict"),
        (lambda gold: gner_pipe.sql("SELECT 1", {"t": ["a.csv", "b.csv"]}), "a list of paths"),
        (lambda gold: gner_pipe.extract(gold, nested="no"), "give True or False"),
        (lambda gold: gner_pipe.extract(gold, shard=1), "write I/N"),
        (lambda gold: gner_pipe.robustness(gold, output="-"), "standard output"),
        (lambda gold: gner_pipe.convert(CORPUS, keep_labels=[]), "keep_labels: the list is empty"),
    ],
)
def test_a_slip_in_a_call_is_named(gold, call, message):
    with pytest.raises(gner_pipe.InputError, match=message):
        call(gold)


def test_inputs_may_be_several_and_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    table = pa.table({"text": ["Peru"]})
    gner_pipe.extract([table, table], "~/found.parquet")
    found = gner_pipe.extract(tmp_path.glob("*.parquet"))
    assert found["id"].to_pylist() == ["table#1", "table-2#1"]


def test_a_limit_holds_for_its_own_call():
    limited = gner_pipe.extract({"text": ["Germany"]}, max_document_size=5)
    assert "larger than 5 bytes" in limited["error"][0].as_py()
    assert gner_pipe.extract({"text": ["Germany"]})["error"].null_count == 1


def test_an_item_of_a_list_is_one_value_and_a_string_is_split_at_its_commas():
    assert gner_pipe.Extractor(labels=["PLACE=city, town"]).labels == ["PLACE"]
    assert gner_pipe.Extractor(labels="city,river").labels == ["city", "river"]
    table = {"text": ["Peru"], "a,b": [1], "a": [2]}
    assert gner_pipe.extract(table, keep_columns=["a,b"]).column_names[-1] == "a,b"


def test_keywords_are_listed_with_their_help_and_others_are_refused():
    assert "epochs: Passes over the data" in gner_pipe.train.__doc__
    assert "strict" in inspect.signature(gner_pipe.Extractor.extract).parameters
    with pytest.raises(TypeError, match="'epoch'"):
        gner_pipe.train("corpus", "model", epoch=1)
    with pytest.raises(TypeError, match="'labels'"):
        gner_pipe.Extractor(no_model=True, patterns="email").extract("Peru", labels="PER")


def test_a_pipeline_returns_what_it_prints_and_logs_the_rest(tmp_path, caplog, capfd):
    with caplog.at_level(logging.INFO, "gner_pipe"):
        printed = gner_pipe.run(PROJECT / "pipelines/quickstart.toml", {"out": tmp_path})
    assert "NASA" in printed
    assert "[1/6] convert" in caplog.text
    assert capfd.readouterr() == ("", "")


def test_training_scores_a_dev_table_in_memory(gold, prepared, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "gner_pipe"):
        gner_pipe.train(
            prepared / "shards", tmp_path / "m", base=prepared / "base", dev=gold, epochs=1
        )
    assert "epoch 1: dev F1" in caplog.text
    assert "DNA" in gner_pipe.Extractor(tmp_path / "m").labels


@pytest.mark.parametrize("stage", ["sql", "extract", "train"])
def test_ctrl_c_stops_endless_work_and_leaves_no_output(prepared, tmp_path, stage):
    output, shards = tmp_path / "out.parquet", prepared / "shards"
    documents = pa.table({"text": pa.repeat("We flew to Germany. " * 40, 200_000)})
    query = "SELECT sum(value % 7) FROM range(1000000000000000)"
    work = {
        "sql": lambda: gner_pipe.sql(query, output=output),
        "extract": lambda: gner_pipe.extract(documents, output),
        "train": lambda: gner_pipe.train(shards, output, base=prepared / "base", epochs=10**7),
    }[stage]
    threading.Timer(2, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert {path.name for path in tmp_path.iterdir()} <= {"out.parquet.training"}
    assert gner_pipe.sql("SELECT 1 AS n").to_pylist() == [{"n": 1}]


def test_the_recipe_trains_with_transformers_and_extracts(prepared, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    gold = pq.read_table(prepared / "gold.parquet")
    first = gold.to_pylist()[0]
    command = [
        *[sys.executable, PROJECT / "examples/train_with_transformers.py"],
        *[prepared / "shards", tmp_path / "model", "--base", prepared / "base"],
        *["--epochs=250", "--learning-rate=5e-3", "--batch-size=64", "--text", first["text"]],
    ]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    found = gner_pipe.Extractor(tmp_path / "model").extract(gold)
    assert gner_pipe.evaluate(found, gold)["f1"] > 0.8
    assert str([(it["label"], it["text"]) for it in found["entities"][0].as_py()]) in printed
