"""The Ray job's folder is `extract`'s. Here the job's actor runs in this process, without Ray."""

import logging
import os
import shutil
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import PROJECT, run

import gner_pipe
from gner_pipe.ray import _job
from gner_pipe.ray.__main__ import main

STORED = PROJECT / "tests/data/format-1"
TEXTS = [f"On day {n}, Ada left Peru." for n in range(10)]
WORD = "Москва"


@pytest.fixture
def job(tmp_path, monkeypatch, caplog):
    """Runs the job in `tmp_path`, and returns its status. Ctrl-C comes after `parts` parts."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_job, "connect", lambda _: None)
    caplog.set_level(logging.INFO, "gner_pipe")
    pq.write_table(pa.table({"text": TEXTS}), "a.parquet", row_group_size=4)

    def start(*arguments, parts=None, rows_per_part=3):
        def write_parts(job, briefing, assignments):
            actor = _job.PartActor(briefing)
            # Out of order and twice over, as Ray may do them.
            chosen = assignments[::-1][:parts]
            receipts = [[actor.outcome(it) for it in chosen] for _ in range(2)][-1]
            for error in (it for it in receipts if isinstance(it, Exception)):
                raise error
            if parts is not None:
                raise KeyboardInterrupt
            return receipts

        monkeypatch.setattr(_job, "write_parts", write_parts)
        monkeypatch.setattr(sys, "argv", ["job", *arguments, f"--rows-per-part={rows_per_part}"])
        caplog.clear()
        return main()

    return start


def alone(*inputs):
    return gner_pipe.extract(list(inputs), device="cpu").to_pylist()


def rows(folder):
    return pq.read_table(folder).to_pylist()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_mixed_documents_are_read_and_redacted_as_by_one_process(job, tmp_path):
    shutil.copytree(PROJECT / "sample_data/inbox", "in")
    shutil.copy(PROJECT / "tests/data/formats/mbox/one.mbox", "in")
    chats = {"doc_id": ["a"] * 3, "text": ["Berg left.", "Hello.", "I met Kari Dahl and Ola Berg."]}
    pq.write_table(pa.table(chats), "in/chats.parquet")
    assert job("in", "-o", "found", rows_per_part=1) == 0
    assert rows("found") == alone("in")

    redacting = ["in", "-o", "safe", "--redact", "--with", "pseudonym"]
    assert job(*redacting, rows_per_part=1, parts=4) == 130
    assert job(*redacting, rows_per_part=2) == 0
    assert rows("safe") == gner_pipe.redact("in", with_="pseudonym", device="cpu").to_pylist()
    assert "I met [PER_2] and [PER_1]." in [row["text"] for row in rows("safe")]
    assert "from" not in rows("safe")[0]
    assert "order.eml" not in (tmp_path / "safe/_job.json").read_text()


@pytest.mark.parametrize("most_rows", [1, 7, 330, 1025, 10**6])
def test_the_parts_hold_every_row_once_and_in_order(job, tmp_path, most_rows):
    count = 40 if most_rows < 10 else 2500
    (tmp_path / "in").mkdir()
    table = pa.table({"text": [""] * (count + 1), "n": range(count + 1)})
    pq.write_table(table[:count], "in/a.parquet", row_group_size=1100)
    pq.write_table(table[:0], "in/b.parquet")
    pq.write_table(table[count:], "in/c.parquet")
    assert job("in", "-o", "out", rows_per_part=most_rows) == 0
    assert rows("out") == alone("in")
    for part in (tmp_path / "out").glob("part-*"):
        numbers = pq.read_table(part)["n"].to_pylist()
        assert int(part.name.split("-")[1]) == numbers[0]
        assert len(numbers) <= most_rows


@pytest.mark.parametrize(
    "name", ["mixed-types", "partitioned", "int96.parquet", "uuid-ids.parquet"]
)
def test_other_tools_tables_are_read_as_extract_reads_them(job, name):
    source = PROJECT / "tests/data/faults" / name
    assert job(str(source), "-o", "out") == 0
    assert rows("out") == alone(source)


def test_a_file_that_cannot_be_read_is_a_row_with_an_error(job, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy("a.parquet", "in")
    (tmp_path / "in/b.png").write_bytes(b"\x89PNG")
    assert job("in", "-o", "out") == 0
    assert [row["id"] for row in rows("out") if row["error"]] == ["b.png"]
    assert job("in", "-o", "strict", "--strict") == 1


def test_a_link_that_leads_nowhere_is_not_passed_over(job, tmp_path, caplog):
    (tmp_path / "in").mkdir()
    shutil.copy("a.parquet", "in")
    (tmp_path / "in/b.parquet").symlink_to(tmp_path / "gone")
    assert job("in", "-o", "out") == 1
    assert "b.parquet" in caplog.text


def test_a_folder_is_resumed_by_the_same_job_and_replaced_only_on_request(job, tmp_path, caplog):
    assert job("a.parquet", "-o", "out", parts=2) == 130
    assert "unfinished" in run("sql", "SELECT 1", "-t", "t=out", status=1).stderr
    begun = contents(tmp_path / "out")
    assert job("a.parquet", "-o", "out", "--min-score=0.9") == 1
    assert "had --min-score" in caplog.text
    (tmp_path / "out/mine.parquet").touch()
    assert job("a.parquet", "-o", "out", "--min-score=0.9", "--overwrite") == 1
    assert "mine.parquet" in caplog.text
    (tmp_path / "out/mine.parquet").unlink()
    assert contents(tmp_path / "out") == begun

    # Inputs are known by their content, so a new time does not matter.
    os.utime("a.parquet", (0, 0))
    assert job("a.parquet", "-o", "out", "--overwrite") == 0
    assert "resuming after 4 of 10 rows" in caplog.text
    assert job("a.parquet", "-o", "out", "--keep-columns=", "--overwrite") == 0
    assert "new rows: 10;" in caplog.text
    assert rows("out") == alone("a.parquet")


def test_extract_finishes_what_ray_began(job, tmp_path):
    assert job("a.parquet", "-o", "out", parts=2) == 130
    assert "resuming after 4 of 10 rows" in run("extract", "a.parquet", "-o", "out").stderr
    assert rows("out") == alone("a.parquet")
    assert job("a.parquet", "-o", "whole") == 0
    assert (tmp_path / "whole/_SUCCESS").read_text() == (tmp_path / "out/_SUCCESS").read_text()


def test_ray_finishes_what_a_share_began_and_appends_other_formats(job, tmp_path, caplog):
    run("extract", "a.parquet", "-o", "out", "--shard=1/2")
    assert job("a.parquet", "-o", "out") == 0
    assert "resuming after" in caplog.text
    (tmp_path / "b.csv").write_bytes(f"text~id\n{WORD}~x\nChad~y\n".encode("cp1251"))
    (tmp_path / "c.csv").write_text("text,id\nMali,z\n")
    assert job("a.parquet", "c.csv", "-o", "out", "--append") == 0
    assert rows("out") == alone("a.parquet", "c.csv")
    assert job("b.csv", "-o", "other", "--encoding=cp1251", "--delimiter=~", rows_per_part=1) == 0
    assert [row["text"] for row in rows("other")] == [WORD, "Chad"]


def test_a_ray_job_of_format_1_is_refused_untouched(job, tmp_path, caplog):
    shutil.copytree(STORED / "unfinished-ray-job", tmp_path, dirs_exist_ok=True)
    before = contents(tmp_path / "out")
    assert job("in.parquet", "-o", "out") == 1
    assert "format 1" in caplog.text
    assert contents(tmp_path / "out") == before
