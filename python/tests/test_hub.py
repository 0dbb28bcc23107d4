"""Downloads, from a loopback server that answers like the Hugging Face Hub."""

import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import PROJECT, run

TRAINED = PROJECT / "tests/data/format-2/model"


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if name not in self.server.omitted:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        server, token = self.server, self.headers["Authorization"]
        server.requests.append((self.path, token))
        _, _, model, action, revision, file = self.path.split("/")
        commit = server.revisions.get(revision, revision if server.knows_commits else None)
        fault = server.faults.pop(0) if server.faults and "tokenizer" in file else None
        if fault == "cut short":
            self.reply(200, b"{", Content_Length=1000000)
        elif fault:
            self.reply(fault[0], **fault[1])
        elif token == "Bearer revoked":
            self.reply(401)
        elif action == "large":
            self.reply(200, (server.commits[revision] / file).read_bytes())
        elif model == "renamed":
            self.reply(307, Location=self.path.replace("renamed", "tiny"))
        elif model != "tiny":
            self.reply(401, X_Error_Code="GatedRepo" if model == "gated" else "RepoNotFound")
        elif commit not in server.commits:
            self.reply(404, X_Error_Code="RevisionNotFound")
        elif not (server.commits[commit] / file).exists():
            self.reply(404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        else:
            address = f"{server.file_host}/owner/tiny/large/{commit}/{file}"
            self.reply(302, Location=address, X_Repo_Commit=commit)


@pytest.fixture
def hub(prepared, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        server.faults = []
        server.commits = {"abc123": prepared / "base", "def456": TRAINED}
        server.revisions = {"main": "abc123", "v2": "abc123"}
        server.knows_commits = True
        server.omitted = []
        server.file_host = f"http://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in [
            "HF_TOKEN",
            "HF_TOKEN_PATH",
            "HF_HUB_CACHE",
            "HF_HUB_OFFLINE",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN",
            "TRANSFORMERS_OFFLINE",
            "GNER_PIPE_OFFLINE",
        ]:
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        for name in ["NO_PROXY", "no_proxy"]:
            monkeypatch.setenv(name, "127.0.0.1,localhost")
        monkeypatch.setenv("GNER_PIPE_CACHE", str(tmp_path / "cache"))
        (tmp_path / "home").mkdir()
        yield server
        server.shutdown()


@pytest.fixture
def tokenize(prepared, tmp_path):
    """Returns what the command said, once its shards have proved to be those of the local base."""

    def with_tokenizer(name, *flags, status=0):
        output = ["-o", tmp_path / "shards", "--tokenizer", name]
        said = run("tokenize", prepared / "samples.parquet", *output, *flags, status=status).stderr
        fetched, local = (folder / "shards/_gner.json" for folder in [tmp_path, prepared])
        assert fetched.read_text() == local.read_text()
        return said

    return with_tokenizer


@pytest.mark.usefixtures("hub")
def test_a_tokenizer_is_fetched_once_and_then_works_offline(tokenize):
    assert "downloading tokenizer.json" in tokenize("owner/tiny")
    assert "downloading" not in tokenize("owner/tiny", "--offline")
    assert "has no such model" in tokenize("owner/absent", status=1)


def test_a_revision_has_files_of_its_own(hub, tokenize):
    tokenize("owner/tiny")
    tokenize("owner/tiny@v2")
    assert ("/owner/tiny/resolve/v2/tokenizer.json", None) in hub.requests


def test_what_hugging_faces_cache_has_is_not_fetched_again(hub, tokenize, prepared, tmp_path):
    shared = tmp_path / "home/hub/models--owner--tiny"
    shutil.copytree(prepared / "base", shared / "snapshots/abc123")
    (shared / "refs").mkdir()
    (shared / "refs/main").write_text("abc123")
    tokenize("owner/tiny", "--offline")
    tokenize("owner/tiny@abc123")
    assert [path for path, _ in hub.requests if not path.endswith("gner.json")] == []


def test_the_saved_token_follows_a_renamed_repository(hub, tokenize, tmp_path):
    (tmp_path / "home/token").write_text("saved\n")
    tokenize("owner/renamed")
    assert ("/owner/tiny/resolve/main/tokenizer.json", "Bearer saved") in hub.requests
    assert [token for path, token in hub.requests if "/large/" in path] == [None]


def test_a_download_is_tried_again_after_a_failure_that_may_pass(hub, tokenize):
    hub.faults += [(503, {}), "cut short", (429, {})]
    tokenize("owner/tiny")
    assert hub.faults == []


@pytest.mark.parametrize(
    "headers", [{"Retry_After": 2}, {"RateLimit": '"resolvers";r=0;t=2', "Retry_After": 1}]
)
def test_a_rate_limit_is_waited_out_for_as_long_as_the_hub_says(hub, tokenize, headers):
    hub.faults.append((429, headers))
    assert "waiting 3 s" in tokenize("owner/tiny")


def labels(name, *flags, status=0):
    done = run("labels", "--model", name, *flags, status=status)
    return done.stderr if status else done.stdout


@pytest.mark.parametrize("omitted", [[], ["X_Error_Code", "X_Repo_Commit"]], ids=["hub", "mirror"])
def test_a_tag_or_a_file_that_is_not_there_yet_is_found_later(hub, omitted):
    hub.omitted = omitted
    said = labels("owner/tiny@v3", status=1)
    assert ("no gner.json" if omitted else "no branch, tag or commit v3") in said
    assert "no gner.json" in labels("owner/tiny", status=1)
    hub.revisions = {"main": "def456", "v3": "def456"}
    assert "protein" in labels("owner/tiny@v3")
    assert "protein" in labels("owner/tiny")
    assert "protein" in labels("owner/tiny", "--offline")


def test_a_file_that_a_commit_lacks_is_asked_for_once(hub, tokenize):
    tokenize("owner/tiny")
    hub.requests.clear()
    tokenize("owner/tiny")
    assert hub.requests == []


def test_a_plain_model_from_a_mirror_works_without_the_network(hub, tokenize):
    hub.omitted = ["X_Error_Code", "X_Repo_Commit"]
    tokenize("owner/tiny")
    tokenize("owner/tiny", "--offline")
    hub.shutdown()
    hub.server_close()
    tokenize("owner/tiny")


def test_the_cache_of_an_earlier_release_opens_and_its_absences_are_checked(
    hub, tokenize, tmp_path
):
    cached = tmp_path / "cache/models/owner"
    shutil.copytree(hub.commits["abc123"], cached / "plain")
    shutil.copytree(TRAINED, cached / "trained")
    for name in ["plain", "tiny"]:
        (cached / name).mkdir(exist_ok=True)
        (cached / name / "gner.json.absent").touch()
    tokenize("owner/plain", "--offline")
    assert "protein" in labels("owner/trained", "--offline")
    hub.revisions["main"] = "def456"
    assert "protein" in labels("owner/tiny")


def test_all_of_a_models_files_come_from_one_commit(hub, tmp_path):
    hub.revisions["main"] = "def456"
    labels("owner/tiny")
    hub.revisions["main"] = "abc123"
    run("extract", "--model", "owner/tiny", "--text", "B cells")
    for file in TRAINED.iterdir():
        assert (tmp_path / "cache/models/owner/tiny" / file.name).read_bytes() == file.read_bytes()


def test_a_mirror_that_knows_only_branches_serves_a_whole_model(hub):
    hub.revisions["main"] = "def456"
    hub.knows_commits = False
    hub.omitted = ["X_Error_Code"]
    run("extract", "--model", "owner/tiny", "--text", "B cells")


@pytest.mark.usefixtures("hub")
def test_a_gated_model_says_where_to_ask_for_access():
    assert "gated; ask for access at http://127.0.0.1" in labels("owner/gated", status=1)


def test_an_expired_token_is_not_sent_and_a_revoked_one_is_done_without(hub, tokenize, tmp_path):
    (tmp_path / "home/token").write_text("old")
    (tmp_path / "home/stored_tokens").write_text(
        f"[a]\nhf_token = new\nexpires_at = {int(time.time()) + 1000}\n\n"
        "[b]\nhf_token = old\nrefresh_token = r\nexpires_at = 1\n"
    )
    tokenize("owner/tiny")
    assert {token for _, token in hub.requests} == {None}
    (tmp_path / "home/token").write_text("new")
    tokenize("owner/tiny@v2")
    assert "Bearer new" in {token for _, token in hub.requests}
    (tmp_path / "home/token").write_text("revoked")
    tokenize("owner/renamed")
