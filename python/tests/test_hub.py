"""Downloads, from a loopback server that answers like the Hugging Face Hub."""

import functools
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import run


@pytest.fixture
def hub(prepared, tmp_path, monkeypatch):
    shutil.copytree(prepared / "base", tmp_path / "hub/owner/tiny/resolve/main")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "hub")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in ["HF_TOKEN", "HF_HUB_OFFLINE", "GNER_PIPE_OFFLINE"]:
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("GNER_PIPE_CACHE", str(tmp_path / "cache"))
        yield
        server.shutdown()


@pytest.mark.usefixtures("hub")
def test_a_tokenizer_is_fetched_once_and_then_works_offline(prepared, tmp_path):
    tokenize = ["tokenize", prepared / "samples.parquet", "-o", tmp_path / "shards", "--tokenizer"]
    assert "downloading tokenizer.json" in run(*tokenize, "owner/tiny").stderr
    assert "downloading" not in run(*tokenize, "owner/tiny", "--offline").stderr
    fetched, local = (folder / "shards/_gner.json" for folder in [tmp_path, prepared])
    assert fetched.read_text() == local.read_text()
    assert "owner/absent: not a model" in run(*tokenize, "owner/absent", status=1).stderr
