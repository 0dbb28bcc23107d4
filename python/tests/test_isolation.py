"""Calls in one process share no limits, cancellation or warnings."""

import logging
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import gner_pipe
from gner_pipe.ray import ExtractActor

GERMANY = {"id": ["a"], "text": ["Germany"]}


def error_of(table):
    return table["error"][0].as_py()


def test_an_actors_limit_is_its_own():
    limited = ExtractActor(max_document_size=5)
    assert "larger than 5 bytes" in error_of(limited(GERMANY))
    assert error_of(ExtractActor()(GERMANY)) is None
    assert error_of(gner_pipe.extract(GERMANY)) is None


def test_an_extractors_limit_survives_a_pickle():
    limited = pickle.loads(pickle.dumps(gner_pipe.Extractor(max_document_size=5)))
    assert "larger than 5 bytes" in error_of(limited.extract(GERMANY))
    assert "larger than 5 bytes" in error_of(limited.extract(GERMANY, keep_columns=[]))


def test_ctrl_c_stops_the_main_threads_call_and_no_other():
    extractor = gner_pipe.Extractor(device="cpu", threads=1)
    endless = pa.table({"text": pa.repeat("We flew to Germany. " * 40, 200_000)})
    stopped = threading.Event()

    def work_until_stopped():
        while not stopped.is_set():
            assert len(extractor.extract(endless[:2])) == 2

    threading.Timer(
        1.5, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]
    ).start()
    with ThreadPoolExecutor(2) as pool:
        others = [pool.submit(work_until_stopped) for _ in range(2)]
        try:
            with pytest.raises(KeyboardInterrupt):
                extractor.extract(endless)
        finally:
            stopped.set()
    assert [other.exception() for other in others] == [None, None]


def test_a_warning_is_logged_by_the_call_that_caused_it(tmp_path, caplog):
    def convert(number):
        path = tmp_path / f"corpus-{number}.conll"
        path.write_bytes(b"caf\xe9 B-LOC\n")
        gner_pipe.convert(path)
        return path.name, threading.get_ident()

    with caplog.at_level(logging.WARNING, "gner_pipe"), ThreadPoolExecutor(4) as pool:
        callers = dict(pool.map(convert, range(12)))
    for name, thread in callers.items():
        assert [record.thread for record in caplog.records if name in record.message] == [thread]


def test_a_path_that_is_named_like_a_table_in_memory_is_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "<a>").write_text('{"n": 2}\n')
    found = gner_pipe.sql("SELECT a.n + b.n AS n FROM a, b", {"a": {"n": [1]}, "b": "<a>"})
    assert found.to_pylist() == [{"n": 3}]
