"""Answers that Amazon S3 gives and SeaweedFS does not."""

import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import run
from mock_store import mock_store

ROW = b'{"text": "Peru"}'
ALWAYS = 1000


@pytest.fixture
def store(monkeypatch):
    with mock_store() as server:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("GNER_PIPE_S3_PATIENCE", "20")
        yield server


def rows_of(path, status=0):
    done = run("sql", "FROM t", "-t", f"t=s3://bucket/{path}", "--format=jsonl", status=status)
    return done.stderr if status else [json.loads(line) for line in done.stdout.splitlines()]


def test_a_conflict_means_try_again(store):
    for number in [1, 2]:
        store.failures["PUT"] = [409] * 6
        run("sql", f"SELECT {number} AS number", "-o", "s3://bucket/a.parquet")
        stored = pq.read_table(pa.BufferReader(store.objects["a.parquet"]))
        assert stored["number"].to_pylist() == [number]

    store.objects["in.jsonl"] = ROW
    store.failures["PUT"] = [409] * 6
    run("extract", "s3://bucket/in.jsonl", "-o", "s3://bucket/job", "--no-model", "--patterns=url")
    assert [row["text"] for row in rows_of("job")] == ["Peru"]


def test_only_the_part_that_failed_is_uploaded_again_however_long_the_others_took(
    store, monkeypatch
):
    monkeypatch.setenv("GNER_PIPE_S3_PATIENCE", "2")
    store.delays["PART 1"] = 2
    store.failures["PART 2"] = [500] * 6
    run("sql", "SELECT value FROM range(2500000)", "-o", "s3://bucket/large.arrow")
    assert (store.requests.count("PART 1"), store.requests.count("PART 2")) == (1, 7)
    assert len(pa.ipc.open_file(store.objects["large.arrow"]).read_all()) == 2500000


def test_a_key_that_may_not_list_can_read_a_named_object(store):
    store.objects["in/a.jsonl"] = ROW
    store.failures["LIST"] = [403] * ALWAYS
    assert rows_of("in/a.jsonl") == [{"text": "Peru"}]


@pytest.mark.parametrize("status", [400, 403], ids=["expired token", "denied listing"])
def test_a_refusal_is_not_taken_for_an_outage(store, status):
    store.objects["in/a.jsonl"] = ROW
    store.failures["LIST"] = [status] * ALWAYS
    said = rows_of("in", status=1)
    assert "denies access" in said
    assert "does not answer" not in said


def test_the_markers_of_folders_are_not_files(store):
    store.objects |= {"in/": b"", "in/2020.01/": b"", "in/2020.01/a.jsonl": ROW, "in/new/": b""}
    done = run("extract", "s3://bucket/in", "--no-model", "--patterns=url")
    assert json.loads(done.stdout)["id"] == "2020.01/a.jsonl#1"
    assert "warning" not in done.stderr


def test_a_mistyped_bucket_is_refused_at_once(store):
    store.objects["in.jsonl"] = ROW
    rules = ["--no-model", "--patterns=url"]
    for command in [
        ["sql", "FROM t", "-t", "t=s3://bukcet/in"],
        ["sql", "SELECT 1", "-o", "s3://bukcet/a.parquet"],
        ["extract", "s3://bucket/in.jsonl", "-o", "s3://bukcet/job", *rules],
    ]:
        said = run(*command, status=1).stderr
        assert "no such bucket" in said
        assert "does not answer" not in said


def test_a_key_that_may_not_delete_is_refused_before_anything_is_spoiled(store):
    store.objects["in.jsonl"] = ROW
    run("sql", "SELECT 1 AS number", "-o", "s3://bucket/table")
    store.may_delete = False
    for command in [
        ["sql", "SELECT 2 AS number", "-o", "s3://bucket/table"],
        [
            "extract",
            "s3://bucket/in.jsonl",
            "-o",
            "s3://bucket/job",
            "--no-model",
            "--patterns=url",
        ],
    ]:
        said = run(*command, status=1).stderr
        assert "s3:DeleteObject" in said
        assert "does not answer" not in said
    assert rows_of("table") == [{"number": 1}]


@pytest.mark.parametrize("status", [301, 405, 501])
def test_a_reply_that_will_not_change_is_not_waited_out(store, status):
    store.failures["PUT"] = [status] * ALWAYS
    said = run("sql", "SELECT 1", "-o", "s3://bucket/a.parquet", status=1).stderr
    assert "does not answer" not in said


@pytest.mark.parametrize("failure", ["400 RequestTimeout", "503 SlowDown", 429, 502])
def test_a_reply_that_may_change_is_waited_out(store, failure):
    store.failures["PUT"] = [failure] * 5
    run("sql", "SELECT 1 AS number", "-o", "s3://bucket/a.parquet")
    assert rows_of("a.parquet") == [{"number": 1}]
