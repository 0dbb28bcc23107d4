import itertools
import logging
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import datasets
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import run

import gner_pipe

TEXTS = ["🙂 Ada Lovelace lived in London.", "", "We flew to Germany. Then NASA called."]


@pytest.fixture(scope="module")
def extractor():
    return gner_pipe.Extractor(device="cpu")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    output = tmp_path_factory.mktemp("expected") / "found.parquet"
    output.with_name("table").write_text("\n".join(TEXTS), encoding="utf-8")
    run("extract", output.with_name("table"), "--from=lines", "-o", output, "--device=cpu")
    return pq.read_table(output)


ROWS = [{"text": text} for text in TEXTS]
FORMS = {
    "list": lambda: TEXTS,
    "generator": lambda: iter(TEXTS),
    "numpy": lambda: np.array(TEXTS),
    "rows": lambda: ROWS,
    "named tuples": lambda: pd.DataFrame(ROWS).itertuples(index=False),
    "pandas objects": lambda: pd.DataFrame(ROWS, dtype=object),
    "columns": lambda: {"text": TEXTS},
    "table": lambda: pa.table({"text": pa.chunked_array([TEXTS[:1], [], TEXTS[1:]], pa.string())}),
    "slice": lambda: pa.table({"text": ["Peru", *TEXTS, "Chad"]})[1:4],
    "batch": lambda: pa.record_batch({"text": TEXTS}),
    "reader": lambda: pa.table({"text": TEXTS}).to_reader(2),
    "array": lambda: pa.array(TEXTS),
    "pandas": lambda: pd.DataFrame(ROWS, index=[7, 3, 9]),
    "pandas column": lambda: pd.Series(TEXTS, dtype="category"),
    "polars": lambda: pl.DataFrame(ROWS),
    "polars column": lambda: pl.Series(TEXTS),
    "duckdb": lambda: duckdb.from_arrow(pa.table({"text": TEXTS})),
    "dataset": lambda: datasets.Dataset.from_list(ROWS[::-1]).select([2, 1, 0]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_input_gives_the_commands_rows(extractor, expected, form):
    assert extractor.extract(FORMS[form]()).equals(expected)
    assert pa.Table.from_batches(extractor.stream(FORMS[form]())).equals(expected)


def test_one_string_is_one_document_with_pythons_offsets(extractor):
    [row] = extractor.extract(TEXTS[0]).to_pylist()
    spans = [entity["spans"][0] for entity in row["entities"]]
    assert TEXTS[0][spans[-1]["start_char"] : spans[-1]["end_char"]] == "London"
    assert extractor.labels == ["LOC", "ORG", "PER"]


def test_one_dict_is_one_row(extractor):
    row = {"id": "ab", "text": "Hi", "tags": ["x", "y"]}
    for found in [extractor.extract(row), next(extractor.stream(row))]:
        assert found.select(["id", "text", "tags"]).to_pylist() == [row]


@pytest.mark.parametrize("source", [[("Peru", "id-1")], 5, pl.LazyFrame({"text": ["Peru"]})])
def test_a_stream_refuses_what_it_would_have_to_guess_at(extractor, source):
    with pytest.raises(gner_pipe.InputError, match=r"a row or a batch|is no table"):
        next(extractor.stream(source))


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA])
def test_a_missing_or_broken_text_costs_only_its_row_in_every_form(extractor, missing):
    texts = ["a \ud83d", missing]
    rows = [{"text": text} for text in texts]
    for form in [texts, rows, [rows[0], missing], pd.DataFrame(rows, dtype=object)]:
        assert extractor.extract(form)["text"].to_pylist() == ["a \ufffd", None]


def test_no_rows_still_have_the_columns(extractor, expected):
    assert extractor.extract([]).equals(expected[:0])
    assert [batch.num_rows for batch in extractor.stream([[], ["Peru"]])] == [0, 1]


def test_columns_pass_through_without_a_copy(extractor):
    table = pa.table({"key": [5, 6, 7], "body": TEXTS, "size": [0.5, None, 2.0], "other": TEXTS})
    found = extractor.extract(table, id_column="key", keep_columns=["size"])
    assert found["id"].to_pylist() == ["5", "6", "7"]
    assert found.column_names[-2:] == ["confidence", "size"]
    for given, made, buffer in [("body", "text", 2), ("size", "size", 1)]:
        before, after = table[given].chunk(0), found[made].chunk(0)
        assert before.buffers()[buffer].address == after.buffers()[buffer].address
    assert extractor.extract(table, keep_columns=[]).column_names[-1] == "confidence"


def test_a_named_index_and_late_keys_are_not_lost(extractor):
    frame = pd.DataFrame({"text": ["Peru"]}, index=pd.Index(["a"], name="id"))
    for indexed in [frame, frame["text"]]:
        assert extractor.extract(indexed)["id"].to_pylist() == ["a"]
    rows = [{"text": "Peru"}, {"text": "Chad", "late": 1}]
    assert extractor.extract(rows)["late"].to_pylist() == [None, 1]


def test_texts_beyond_two_gibibytes_into_their_column_are_read(extractor):
    start = 2**31 + 10
    content = np.zeros(start + 13, np.uint8)
    content[start:] = list(b"We left Peru.")
    offsets = np.array([start, start + 13])
    texts = pa.LargeStringArray.from_buffers(1, pa.py_buffer(offsets), pa.py_buffer(content))
    assert extractor.extract(texts)["text"].to_pylist() == ["We left Peru."]


def test_a_stream_is_read_only_as_far_as_it_is_asked(extractor):
    endless = (["Peru", "Chad"] for _ in itertools.count())
    batches = itertools.islice(extractor.stream(endless), 2)
    assert [it["id"].to_pylist() for it in batches] == [
        ["table#1", "table#2"],
        ["table#3", "table#4"],
    ]


def test_a_bad_row_is_kept_and_logged_unless_strict(extractor, caplog):
    with caplog.at_level(logging.WARNING, "gner_pipe"):
        found = extractor.extract(["Peru", None, float("nan"), "a \ud83d in Chad"])
    assert [error is not None for error in found["error"].to_pylist()] == [False, True, True, False]
    assert found["text"][3].as_py() == "a \ufffd in Chad"
    assert "rows kept with an error: 2" in caplog.text
    assert "U+FFFD: 1" in caplog.text
    with pytest.raises(gner_pipe.InputError, match='"table#2": the text is null'):
        extractor.extract(["Peru", None], strict=True)


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        (["Peru", 7], "row 2: 7 is not a string"),
        (b"Peru", "is no table, but bytes"),
        ({"title": ["Peru"]}, "no column of text among title"),
        ({"text": [["Peru"]]}, "column `text` is list<string>"),
        ({"text": ["Peru", 7]}, "column `text`, row 2: 7 is not a string"),
        ({"text": ["Peru"], "n": [1, 2]}, "Arrow cannot hold it"),
        ([{"text": "Peru", "n": object()}], "column `n`: Arrow cannot hold it"),
        ({"text": pa.array([b"\xff"]).view(pa.string())}, "Invalid UTF8"),
    ],
)
def test_bad_input_is_refused_with_its_place(extractor, documents, message):
    with pytest.raises(gner_pipe.InputError, match=message):
        extractor.extract(documents)


@pytest.mark.parametrize(
    "options", [{"model": "./absent"}, {"threads": 0}, {"device": "cpu", "precision": "fp16"}]
)
def test_a_bad_option_has_the_commands_message(options):
    with pytest.raises(ValueError) as raised:  # noqa: PT011
        gner_pipe.Extractor(**options)
    flags = [f"--{name}={value}" for name, value in options.items()]
    said = run("extract", "--text=a", *flags, status=2 if "threads" in options else 1).stderr
    assert f"error: {raised.value}\n" in said
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), gner_pipe.InputError)


def test_threads_share_an_extractor(extractor, expected):
    with ThreadPoolExecutor(4) as pool:
        assert all(found.equals(expected) for found in pool.map(extractor.extract, [TEXTS] * 8))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_extractor_works_in_a_forked_process_and_a_stage_says_why_it_cannot(extractor, expected):
    gner_pipe.sql("SELECT 1")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(extractor.extract, [TEXTS]).get(120).equals(expected)
        with pytest.raises(gner_pipe.InputError, match="spawn"):
            pool.apply_async(gner_pipe.sql, ["SELECT 1"]).get(120)


@pytest.mark.parametrize(("repeats", "rows"), [(20, 200_000), (600_000, 1)])
def test_other_threads_run_meanwhile_and_ctrl_c_stops_the_work(extractor, expected, repeats, rows):
    # An hour of work, so only another thread's signal ends it.
    documents = pa.table({"text": pa.repeat(f"{TEXTS[2]} " * repeats, rows)})
    main = threading.main_thread().ident
    threading.Timer(1.5, signal.pthread_kill, [main, signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        extractor.extract(documents)
    assert extractor.extract(TEXTS).equals(expected)


def test_the_command_starts_without_pyarrow_and_no_stage_but_train_needs_pytorch():
    code = """
import sys, gner_pipe.__main__
assert "pyarrow" not in sys.modules
import gner_pipe, onnxruntime
assert len(gner_pipe.Extractor().extract("Peru")) == 1 and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    command = [sys.executable, "-m", "gner_pipe", "augment"]
    for arguments, status in [(["--help"], 0), (["absent.parquet"], 1), ([], 2)]:
        assert subprocess.run([*command, *arguments], capture_output=True).returncode == status
