"""Runs the commands of docs/tutorial.md. `scripts/try-installs` tries the installation."""

import os
import re
import subprocess

from common import RELEASE_BUILD
from conftest import PROJECT

import gner_pipe


def test_the_tutorial_runs_and_its_model_beats_the_starter(tmp_path):
    page = (PROJECT / "docs/tutorial.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    path = f"{RELEASE_BUILD.parent}{os.pathsep}{os.environ['PATH']}"
    shown = subprocess.run(
        ["bash", "-euc", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert shown.returncode == 0, shown.stderr
    assert re.search(r"minutes.docx.*PER.*Kari Dahl", shown.stdout)
    assert "held in [LOC]" in (tmp_path / "workshop/inbox.csv").read_text(encoding="utf-8")
    assert re.search(r"m1/body.*Ola Berg.*2.*Berg", shown.stdout)
    assert re.search(r"\[person_\d\] of .* confirmed 40 brake pads", shown.stdout)
    assert "Fjell Tourer" in (tmp_path / "workshop/report.html").read_text(encoding="utf-8")
    before, after = (
        gner_pipe.evaluate(tmp_path / f"workshop/{it}.parquet", tmp_path / "workshop/test.parquet")
        for it in ["before", "after"]
    )
    assert after["f1"] > before["f1"] + 0.2
