"""The prompt and `extract --text`, on a real pseudo-terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

import pytest
from common import RELEASE_BUILD
from conftest import run

# Only so that a broken prompt fails instead of hanging.
PATIENCE_SECONDS = 120


class Terminal:
    def __init__(self, *arguments):
        self.screen, inside = pty.openpty()
        fcntl.ioctl(inside, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        environment = {k: v for k, v in os.environ.items() if k not in ["NO_COLOR", "CLICOLOR"]}
        self.process = subprocess.Popen(
            [RELEASE_BUILD, *map(str, arguments)],
            stdin=inside,
            stdout=inside,
            stderr=inside,
            env=environment | {"TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(inside)
        self.unread = b""

    def until(self, wanted):
        """All that is shown from now through `wanted`."""
        while wanted.encode() not in self.unread:
            assert select.select([self.screen], [], [], PATIENCE_SECONDS)[0], self.unread
            self.unread += os.read(self.screen, 65536)
        shown, _, self.unread = self.unread.partition(wanted.encode())
        return shown.decode() + wanted

    def type(self, keys, wanted):
        self.until("sql> ")
        os.write(self.screen, keys.encode())
        return self.until(wanted)


@pytest.fixture
def start():
    started = []
    yield lambda *arguments: started.append(Terminal(*arguments)) or started[-1]
    for terminal in started:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.screen)


def test_the_prompt_completes_remembers_and_outlives_errors(start, prepared, tmp_path, monkeypatch):
    monkeypatch.setenv("GNER_PIPE_CACHE", str(tmp_path))
    terminal = start("sql", "-t", f"t={prepared}/gold.parquet")
    assert "t_sentences" in terminal.type(".tab\t\r", "┘")
    assert "mark_mentions(text, entities)" in terminal.type(".functions\r", "┘")
    terminal.type("SELECT nothing;\r", "correct the query")
    terminal.type("SELECT sum(value % 7) FROM range(9000000000000);\r", "so far")
    os.write(terminal.screen, b"\x03")
    terminal.until("interrupted")
    query = "SELECT upper(text) AS name\rFROM t_men\t\rWHERE is_disc\t;\r"
    assert "B CELLS" in terminal.type(query, "┘")
    terminal.until("sql> ")
    os.write(terminal.screen, b"\x04")
    assert terminal.process.wait() == 0

    again = start("sql", "-t", f"t={prepared}/gold.parquet")
    assert "B CELLS" in again.type("\x1b[A\r", "┘")


def test_a_text_is_highlighted_on_a_terminal_and_json_in_a_pipe(start):
    text = "Ada Lovelace lived in London.\x1b]0;title\x07\x9b2J"
    shown = start("extract", "--text", text).until("┘")
    assert "\x1b[1mAda Lovelace\x1b[0m" in shown
    assert " LOC]" in shown
    assert not any(control in shown for control in ["\x1b]", "\x07", "\x9b"])
    assert run("extract", "--text", text).stdout.startswith('{"id":')


@pytest.mark.parametrize("form", ["csv", "jsonl", "table"])
def test_no_format_passes_a_control_character_to_a_terminal(start, form):
    query = "SELECT 'a' || chr(27) || ']0;' || chr(155) || chr(8238) || 'z' AS it"
    shown = start("sql", query, "--format", form).until("z")
    assert not any(control in shown for control in ["\x1b]", "\x9b", "\u202e"])
