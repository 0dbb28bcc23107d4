"""The Ray job and actor. Tests that start Ray do so where no packet can leave the machine."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import PROJECT, run

import gner_pipe
from gner_pipe.ray import ExtractActor
from gner_pipe.ray.__main__ import main
from gner_pipe.ray._job import PartActor

ROWS = 1500
STORED = PROJECT / "tests/data/format-1/ray-job"
needs_namespace = pytest.mark.skipif(
    "GNER_PIPE_TEST_RAY" not in os.environ, reason="GNER_PIPE_TEST_RAY is not set"
)


def write_documents(folder):
    texts = [f"On day {n}, Ada Lovelace left Peru for the café in Oslo." for n in range(ROWS)]
    (folder / "documents").mkdir()
    first = pa.table({"text": texts, "day": pa.array(range(ROWS), pa.int32())})
    pq.write_table(first, folder / "documents/a.parquet", row_group_size=330)
    second = pa.table({"Body": ["We flew to Germany.", None], "day": [2**40, 1], "by": ["x", None]})
    pq.write_table(second, folder / "documents/b.parquet")
    ids = [f"{n:05}" for n in range(600)]
    pq.write_table(first[:600].append_column("id", [ids]), folder / "named.parquet")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    write_documents(folder)
    # The process namespace ends every process of Ray's when the script ends.
    apart = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    apart += ["--map-root-user"] if os.geteuid() else []
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    environment |= {"RAY_USAGE_STATS_ENABLED": "0"}
    environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory() as short:
        script = [sys.executable, Path(__file__).with_name("ray_cluster.py"), folder, short]
        subprocess.run([*apart, *script], check=True, env=environment, timeout=1200)
    return folder, json.loads((folder / "events.json").read_text())


def alone(source):
    return gner_pipe.extract(source, device="cpu")


@needs_namespace
def test_a_job_whose_actor_is_killed_has_exactly_the_rows_of_one_process(cluster):
    folder, events = cluster
    said, status = events["killed"]["outcome"]
    assert status == 0, said
    assert events["own"]["node_cpus"] == [0, 2]
    assert 2 <= events["killed"]["parts_at_the_kill"] < ROWS // 100
    expected = alone(folder / "documents")
    assert pq.read_table(folder / "killed").equals(expected)
    assert f"new rows: {ROWS + 2:,}; with an error: 1;" in said

    assert gner_pipe.evaluate(folder / "killed", expected)["f1"] == 1
    assert (
        gner_pipe.sql("SELECT * FROM t", {"t": folder / "killed"}).to_pylist()
        == expected.to_pylist()
    )
    assert "1,502 rows" in run("report", folder / "killed", "-o", folder / "page.html").stderr


@needs_namespace
def test_an_interrupted_job_resumes(cluster):
    folder, events = cluster
    (_, first), (said, second) = events["resumed"]["first"], events["resumed"]["second"]
    assert (first, second) == (130, 0), events["resumed"]
    assert "resuming after" in said
    assert pq.read_table(folder / "resumed").equals(pq.read_table(folder / "killed"))


@needs_namespace
def test_a_workers_error_ends_the_job_with_its_message_and_no_mark_of_success(cluster):
    folder, events = cluster
    said, status = events["strict"]
    assert status == 1
    assert 'error: row with id "b.parquet#2": the text is null' in said
    assert not (folder / "strict/_SUCCESS").exists()


@needs_namespace
def test_a_part_that_kills_every_actor_ends_the_job_and_is_named(cluster):
    folder, events = cluster
    said, status = events["fatal"]
    assert status == 1
    assert "b.parquet, rows 1 to 2: 4 actors died" in said
    assert not (folder / "fatal/_SUCCESS").exists()


@needs_namespace
@pytest.mark.skipif(
    "GNER_PIPE_TEST_WEED" not in os.environ, reason="GNER_PIPE_TEST_WEED is not set"
)
def test_a_job_reads_and_writes_s3(cluster):
    folder, events = cluster
    assert events["s3"][1] == 0, events["s3"]
    expected = alone(folder / "documents/b.parquet").to_pylist()
    assert pq.read_table(folder / "from-s3.parquet").to_pylist() == expected


@needs_namespace
def test_the_actor_in_a_users_own_pipeline_survives_a_kill(cluster):
    folder, events = cluster
    assert len(events["own"]["killed"]) == 1
    found = gner_pipe.sql("SELECT * FROM t ORDER BY id", {"t": folder / "own"})
    assert found.to_pylist() == alone(folder / "named.parquet").to_pylist()


def test_the_actor_refuses_rows_that_it_could_not_tell_apart():
    actor = ExtractActor()
    assert actor({"ID": [7], "text": ["Peru"]})["id"].to_pylist() == ["7"]
    for batch in [{"text": ["Peru"]}, {"id": ["a", None], "text": ["Peru", "Chad"]}]:
        with pytest.raises(gner_pipe.InputError, match="not every row has an `id`"):
            actor(batch)
    with pytest.raises(gner_pipe.InputError, match="column `id` is binary"):
        actor({"id": [b"\xff"], "text": ["Peru"]})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--device=cuda", "--precision=int8"], "cuda has none"),
        (["--device=cuda:1", "--precision=int8"], "cuda:1 has none"),
        (["--shard=0/2"], "a cluster has no use for it"),
        (["--nestde"], "unexpected argument"),
        (["--id-column=url"], "a.parquet: there is no column `url`"),
        (["--keep-columns=url"], "no input has a column `url`"),
        (["--labels=PER,wine", f"--model={STORED.with_name('model')}"], "the model has no label"),
        (["--model=./absent"], "no such folder"),
    ],
)
def test_a_job_that_cannot_run_replaces_nothing(tmp_path, monkeypatch, caplog, flags, message):
    write_documents(tmp_path)
    output = shutil.copytree(STORED, tmp_path / "out")
    arguments = ["job", tmp_path / "documents", "-o", output, "--overwrite", *flags]
    monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was started"))
    assert main() == 1
    assert message in caplog.text
    assert {it.name for it in output.iterdir()} == {it.name for it in STORED.iterdir()}


def test_workers_apply_the_rules_to_each_text_column(tmp_path, monkeypatch):
    def in_another_folder(job, briefing, assignments):
        actor = PartActor(briefing)
        with contextlib.chdir(PROJECT):
            return [actor.outcome(assignment) for assignment in assignments]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gner_pipe.ray._job.write_parts", in_another_folder)
    shutil.copy(PROJECT / "sample_data/terms.csv", "terms.csv")
    inputs = [shutil.copy(PROJECT / "sample_data/mail.csv", name) for name in ["a.csv", "b.csv"]]
    flags = ["--text-column=subject", "--text-column=body", "--terms=terms.csv", "--patterns=all"]
    monkeypatch.setattr(sys, "argv", ["job", *inputs, "-o", "out", "--rows-per-part=3", *flags])
    assert main() == 0
    run("extract", *inputs, "-o", "alone.parquet", *flags)
    assert pq.read_table("out").to_pylist() == pq.read_table("alone.parquet").to_pylist()

    actor = ExtractActor(no_model=True, terms={"Peru": "LAND"}, text_column=["a", "b"])
    found = actor({"id": ["x"], "a": ["Chad"], "b": ["Peru"]})
    assert [len(it) for it in found["entities"]] == [0, 1]


def test_a_stored_job_of_format_1_still_opens():
    assert json.loads((STORED / "_ray-job.json").read_text())["format_version"] == 1
    assert gner_pipe.inspect(STORED)["rows"] == 2
