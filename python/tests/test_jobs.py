"""Jobs as other tools see them, on a disk and in S3."""

import gzip
import json
import os
import subprocess
import time

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from common import RELEASE_BUILD
from conftest import PROJECT, run
from s3_server import BUCKET, Server

WEED = os.environ.get("GNER_PIPE_TEST_WEED")
# Several parts' worth for the starter, on one thread of any processor.
ROWS = 5000
MODEL = ["--model=starter", "--device=cpu"]
needs_s3 = pytest.mark.skipif(WEED is None, reason="GNER_PIPE_TEST_WEED is not set")


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    """A file of documents, and the rows of an undisturbed run."""
    path = tmp_path_factory.mktemp("documents") / "in.jsonl.gz"
    lines = (json.dumps({"text": f"On day {n}, Ada Lovelace left Peru."}) for n in range(ROWS))
    path.write_bytes(gzip.compress("\n".join(lines).encode()))
    run("extract", path, "-o", path.with_name("expected.parquet"), *MODEL)
    return path, pq.read_table(path.with_name("expected.parquet"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(WEED, tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in server.environment.items():
            patch.setenv(name, value)
        try:
            server.start()
            yield server
        finally:
            server.stop()


def start_until_a_new_part(source, output, names):
    def parts():
        return sum(name.startswith("part-") for name in names())

    before = parts()
    command = [RELEASE_BUILD, "extract", source, "-o", output, "--threads=1", *MODEL]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")
    while parts() == before:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    return process


def test_pyarrow_and_duckdb_see_only_whole_parts_of_a_half_finished_folder(documents, tmp_path):
    source, expected = documents
    process = start_until_a_new_part(source, tmp_path, lambda: [p.name for p in tmp_path.iterdir()])
    process.kill()
    process.communicate()
    (tmp_path / "_tmp-part-000000009999-00000000.parquet.abc123").write_bytes(b"PAR1 cut short")
    found = pq.read_table(tmp_path)
    assert 0 < len(found) < ROWS
    assert found.equals(expected.slice(0, len(found)))
    for pattern in [tmp_path / "*.parquet", tmp_path / "**/*.parquet"]:
        ids = duckdb.read_parquet(str(pattern)).select("id").fetchall()
        assert [row[0] for row in ids] == found["id"].to_pylist()


def test_pyarrow_reads_our_arrow_and_we_read_its(tmp_path):
    table = pa.table({"text": ["Oslo", "Peru"], "topic": pa.array(["a", "b"]).dictionary_encode()})
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_file(tmp_path / "in.feather", table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=1)
    for name, open_it in [("out.arrow", pa.ipc.open_file), ("out.arrows", pa.ipc.open_stream)]:
        run("extract", tmp_path / "in.feather", "-o", tmp_path / name)
        found = open_it(tmp_path / name).read_all()
        assert found.select(["text", "topic"]).to_pylist() == table.to_pylist()


@needs_s3
def test_a_job_in_s3_survives_a_kill_and_the_stores_absence(documents, server):
    source, expected = documents
    server.write("in/in.jsonl.gz", source.read_bytes())
    job = [f"s3://{BUCKET}/in/*.gz", f"s3://{BUCKET}/out", lambda: server.names("out")]
    process = start_until_a_new_part(*job)
    process.kill()
    process.communicate()
    assert "unfinished" in run("inspect", job[1], status=1).stderr

    process = start_until_a_new_part(*job)
    server.stop()
    assert any("does not answer" in line for line in process.stderr)
    server.start()
    said = process.stderr.read()
    assert process.wait() == 0, said
    assert "_SUCCESS" in server.names("out")
    assert pq.read_table(f"{BUCKET}/out", filesystem=server.files).equals(expected)


@needs_s3
def test_without_locks_two_processes_on_one_share_still_write_each_row_once(documents, server):
    source, expected = documents
    output = f"s3://{BUCKET}/contested"
    rivals = [start_until_a_new_part(source, output, lambda: server.names("contested"))]
    rivals.append(subprocess.Popen(rivals[0].args, stderr=subprocess.PIPE, encoding="utf-8"))
    said = [process.communicate()[1] for process in rivals]
    assert sorted(process.returncode for process in rivals) == [0, 1], said
    assert "another process is writing these rows" in "".join(said)
    assert pq.read_table(f"{BUCKET}/contested", filesystem=server.files).equals(expected)


@needs_s3
def test_a_folder_in_s3_that_is_not_its_tables_rows_is_refused(server):
    root = f"s3://{BUCKET}/partial"
    server.write("partial/in/a.txt", b"ada@example.org")
    server.write("partial/in/b.png", b"PNG")
    job = ["extract", f"{root}/in", "-o", f"{root}/all/out", "--labels=email"]
    count = ["sql", "SELECT count(*), count(error) FROM t", "--format=csv", "-t"]
    run(*job, "--shard=0/2")
    for table in ["all", "all/out", "all/out/*.parquet"]:
        assert "out is unfinished" in run(*count, f"t={root}/{table}", status=1).stderr
    assert run(*count, f"t={root}/all", "--unfinished").stdout.endswith("\n1,0\n")
    run(*job, "--shard=1/2")
    assert run(*count, f"t={root}/all").stdout.endswith("\n2,1\n")
    server.write("partial/all/_delta_log/0.json", b"{}")
    assert "Delta Lake" in run(*count, f"t={root}/all", status=1).stderr


@needs_s3
def test_mixed_documents_in_s3_give_the_rows_that_they_give_on_a_disk(server, tmp_path):
    formats = PROJECT / "tests/data/formats"
    inbox = (PROJECT / "sample_data/inbox").iterdir()
    for path in [*inbox, formats / "mbox/one.mbox", formats / "warc/one.warc"]:
        server.write(f"mixed/in/{path.name}.gz", gzip.compress(path.read_bytes()))
        (tmp_path / path.name).write_bytes(path.read_bytes())
    root = f"s3://{BUCKET}/mixed"
    local = tmp_path.with_suffix(".parquet")
    for command in ["extract", "redact"]:
        run(command, f"{root}/in", "-o", f"{root}/{command}", "--labels=phone,iban")
        expected = run(command, tmp_path, "-o", local, "--labels=phone,iban")
        rows = pq.read_table(f"{BUCKET}/mixed/{command}", filesystem=server.files).to_pylist()
        assert "in 8 rows" in expected.stderr
        assert rows == pq.read_table(local).to_pylist()


@needs_s3
def test_every_table_stage_reads_and_writes_s3(prepared, server):
    root = f"s3://{BUCKET}/stages"
    run("sql", "FROM t", "-t", f"t={prepared}/gold.parquet", "-o", f"{root}/gold.parquet")
    run("augment", f"{root}/gold.parquet")
    for _ in range(2):
        flags = ["-o", f"{root}/shards", "--tokenizer", prepared / "base"]
        run("tokenize", f"{root}/gold.augmented.parquet", *flags)
    shards = pq.read_table(f"{BUCKET}/stages/shards", filesystem=server.files)
    assert shards.equals(pq.read_table(prepared / "shards"))
    assert "check the path" in run("augment", f"{root}/absent.parquet", status=1).stderr

    # Large enough to be uploaded in parts, and read in many blocks.
    numbers = "SELECT seeded_hash(value) AS n FROM range(2500000)"
    run("sql", numbers, "-o", f"{root}/large.arrow")
    total = "SELECT sum(n % 1000) FROM {}"
    stored = run("sql", total.format("t"), "-t", f"t={root}/large.arrow").stdout
    assert stored == run("sql", total.format(f"({numbers}) t")).stdout
