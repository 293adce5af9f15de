"""action.yml's scripts, run as GitHub's runner runs a composite step with `shell: bash`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.cards import STATUS, write_card
from support.formats import junit_suite, markdown_page, sarif_run, words
from support.repositories import Repository
from support.skills import write_skill

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


class Runner:
    def __init__(self, temp):
        self.temp = temp
        self.summary = temp / "summary"
        self.values = {f"inputs.{name}": one.get("default") for name, one in ACTION["inputs"].items()}
        self.values["steps.python.outputs.python-path"] = sys.executable
        self.values["steps.install.outputs.python"] = sys.executable

    def expand(self, text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: self.values.get(found[1], ""), text)

    def step(self, name):
        script, output = self.temp / "step.sh", self.temp / "output"
        script.write_text(STEPS[name]["run"], encoding="utf-8")
        output.write_text("")
        env = os.environ | {key: self.expand(value) for key, value in STEPS[name]["env"].items()}
        env |= {"GITHUB_OUTPUT": output, "GITHUB_STEP_SUMMARY": self.summary}
        env |= {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": self.temp}
        done = subprocess.run(["bash", "--noprofile", "--norc", "-eo", "pipefail", script], env=env)
        for line in output.read_text().splitlines():
            key, _, value = line.partition("=")
            self.values[f"steps.{name}.outputs.{key}"] = value
        return done.returncode

    def judge(self, **inputs):
        self.values |= {f"inputs.{name}": value for name, value in inputs.items()}
        code = self.step("judge")
        return code, {name: self.expand(one["value"]) for name, one in ACTION["outputs"].items()}


@pytest.fixture
def runner(tmp_path, monkeypatch):
    for name in ("temp", "workspace"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "workspace")
    write_skill("my skills")
    return Runner(tmp_path / "temp")


def test_no_input_is_written_into_a_script():
    assert not [step for step in STEPS.values() if "${{" in step.get("run", "")]


def test_documented_workflow_may_upload_from_a_private_repository():
    page = (ROOT / "docs/reference/ci.md").read_text(encoding="utf-8")
    (workflow,) = [block for block in re.findall(r"```yaml\n(.*?)```", page, re.S) if "upload-sarif" in block]
    assert yaml.safe_load(workflow)["permissions"] == {
        "actions": "read",
        "contents": "read",
        "security-events": "write",
    }


def moved_python(folder):
    """Stands in for a Python that starts only if the loader is told of its `lib`, as in a container job."""
    python = folder / "bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(
        f'#!/bin/sh\ncase ":$LD_LIBRARY_PATH:" in *":{folder}/lib:"*) ;; *) exit 127;; esac\n'
        f'exec "{sys.executable}" "$@"\n'
    )
    python.chmod(0o755)
    return str(python)


def test_python_finds_its_library_when_it_judges(runner):
    python = moved_python(runner.temp / "tool cache")
    runner.values |= {"steps.python.outputs.python-path": python, "steps.install.outputs.python": python}
    assert runner.judge(command="skill check 'my skills'")[1]["status"] == "PASS"


def test_only_what_changed_is_judged(runner):
    write_skill("my skills", "old", frontmatter="name: old")
    Repository(Path.cwd())
    assert runner.judge(command="skill check 'my skills'", **{"changed-since": "main"})[0] == 0
    assert "No skill has changed" in runner.summary.read_text(encoding="utf-8")


def test_action_installs_its_own_checkout_and_passes_a_good_skill(runner):
    runner.values["steps.python.outputs.python-path"] = moved_python(runner.temp / "tool cache")
    assert runner.step("install") == 0
    assert runner.values["steps.install.outputs.python"].startswith(str(runner.temp))
    code, outputs = runner.judge(command="skill check\n'my skills'", sarif="true")
    assert (code, outputs["status"]) == (0, "PASS")
    assert sarif_run(Path(outputs["sarif-file"]).read_text())["results"] == []
    assert junit_suite(Path(outputs["junit-file"]).read_text()).tests == 2
    assert os.listdir() == ["my skills"]


@pytest.mark.parametrize(
    ("command", "code", "status"),
    [
        ("scorecard validate FAIL.json --require-pass", 1, "FAIL"),
        ("scorecard validate BLOCKED.json --require-pass", 3, "BLOCKED"),
        ("skill check nowhere", 2, "ERROR"),
        ("skill check --help", 2, "ERROR"),
        ("skill check 'unclosed", 2, "ERROR"),
        ("skill check $(touch made) `touch made`; touch made", 2, "ERROR"),
    ],
)
def test_step_fails_by_the_exit_code_and_the_summary_says_why(runner, command, code, status):
    for name in ("FAIL", "BLOCKED"):
        write_card(f"{name}.json", {STATUS: name})
    Path("shlex.py").write_text("open('made', 'w')")
    got, outputs = runner.judge(command=command)
    assert (got, outputs["exit-code"], outputs["status"], outputs["sarif-file"]) == (
        code,
        str(code),
        status,
        "",
    )
    assert f" {status}: " in words(markdown_page(runner.summary.read_text(encoding="utf-8"))[0])
    assert not Path("made").exists()
