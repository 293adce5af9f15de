"""Each gate's page opens with a session at a terminal. In its output, `...` stands for what is left out."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXITS = {"PASS": 0, "FAIL": 1, "NOT TESTED": 3}


def steps_of(page):
    session = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    return [step.partition("\n")[::2] for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]]


def shows(shown, printed):
    """Line breaks and runs of spaces do not matter, so that a page can wrap a long line."""
    parts = [re.escape(" ".join(part.split())) for part in shown.split("...")]
    return re.fullmatch(".*".join(parts), " ".join(printed.split())) is not None


def test_output_may_differ_only_where_the_page_leaves_it_out():
    assert shows("PASS  one\n...\nthree", "PASS one two three\n")
    assert not shows("PASS one three", "PASS one two three")
    assert not shows("PASS one ... two", "PASS one two three")


@pytest.mark.parametrize("gate", ["plan", "scorecard", "cohort"])
def test_worked_example_prints_what_its_page_shows(gate, tmp_path):
    page = (ROOT / "docs" / gate / "README.md").read_text(encoding="utf-8")
    assert "```console" in re.split(r"^## ", page, flags=re.MULTILINE)[1]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    folder, statuses = tmp_path, set()
    for command, shown in steps_of(page):
        if command.startswith("cd "):
            folder /= command.removeprefix("cd ")
            continue
        done = subprocess.run(["sh", "-ec", command], cwd=folder, env=env, capture_output=True, text=True)
        assert shows(shown, done.stdout), f"$ {command}\n{done.stdout}{done.stderr}"
        status = shown.partition("  ")[0]
        assert done.returncode == EXITS.get(status, 0), command
        statuses.add(status)
    assert {"PASS", "FAIL"} <= statuses
