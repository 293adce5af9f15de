"""Programs of a prepared environment come before the machine's."""

import subprocess
import sys

import pytest

from burden.capture.sandbox import Command, open_sandbox

INSIDE = "/opt/environment"
BOXES = pytest.mark.parametrize("disabled", [False, True], ids=["sandbox", "bare"])


def executable(path, text):
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    next(folder.glob("lib/*/site-packages")).joinpath("only_here.py").write_text("print('imported')")
    executable(folder / "bin/console", f"#!{INSIDE}/bin/python3\nimport only_here")
    executable(folder / "bin/own-language", "#!/bin/sh\necho imported")
    executable(folder / "bin/bash", "#!/bin/sh\necho replaced")
    return folder


def run_in(environment, workspace, argv, disabled=False, path=f"{INSIDE}/bin"):
    return open_sandbox(disabled=disabled).run(Command(argv, workspace, {INSIDE: environment}, path=[path]))


@BOXES
@pytest.mark.parametrize(
    "argv",
    [["python3", "-c", "import only_here"], ["console"], [f"{INSIDE}/bin/console"], ["./py"], ["./own"]],
)
def test_first_word_and_interpreter_are_found_in_the_environment(environment, tmp_path, argv, disabled):
    executable(tmp_path / "py", "#!/usr/bin/env python3\nimport only_here")
    executable(tmp_path / "own", "#!/usr/bin/env own-language\n")
    outcome = run_in(environment, tmp_path, argv, disabled)
    assert (outcome.reason, outcome.stderr, outcome.stdout) == ("", "", "imported\n")


@BOXES
def test_shell_is_always_the_machines(environment, tmp_path, disabled):
    assert run_in(environment, tmp_path, ["bash", "-c", "echo real"], disabled).stdout == "real\n"


def test_program_that_the_workspace_holds_does_not_replace_the_first_word(environment, tmp_path):
    executable(tmp_path / "python3", "#!/bin/sh\necho replaced")
    outcome = run_in(environment, tmp_path, ["python3", "-c", "print('real')"], path="/workspace")
    assert outcome.stdout == "real\n"


def test_link_in_the_environment_shows_nothing_more_of_the_machine(tmp_path):
    (tmp_path / "environment/bin").mkdir(parents=True)
    (tmp_path / "workspace").mkdir()
    executable(tmp_path / "private", "#!/bin/sh\necho private")
    (tmp_path / "environment/bin/tool").symlink_to(tmp_path / "private")
    outcome = run_in(tmp_path / "environment", tmp_path / "workspace", ["tool"])
    assert (outcome.exit_code, outcome.stdout) == (127, "")
