"""A user's own command as the host."""

import json
import threading
from pathlib import Path

import pytest
from msgspec.structs import replace

from burden.capture import hosts, wire
from burden.capture.actions import Read, Shell, UseSkill, Write
from burden.capture.agents import Choice, chosen_agents
from burden.capture.attempt.execute import execute
from burden.capture.gateway import Budget
from burden.capture.hosts.base import PLACEHOLDER_KEY
from burden.capture.runner import open_runner
from burden.capture.sandbox import open_sandbox
from burden.capture.scripted import Step
from burden.capture.settings import Settings
from burden.capture.trial import AttemptLimits, Trial
from burden.capture.wire.model import ToolCall
from burden.core.errors import InputError

from support.trials import SKILL, agent, attempt

AGENT = """#!/usr/bin/env python3
import json, os, sys, urllib.request
body = {
    "model": "own",
    "messages": [{"role": "user", "content": f"{os.listdir('.agents/skills')} {sys.stdin.read()}"}],
    "tools": [{"function": {"name": "read_file", "parameters": {"properties": {"path": {}}}}}],
}
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode()).read()
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agent.py").write_text(AGENT)
    (tmp_path / "agent.py").chmod(0o755)
    (tmp_path / "notes.txt").write_text("mine")


def run(*command, **trial):
    return attempt(agent("command", command=command), **trial)


def offering(name, *parameters):
    tool = {"name": name, "input_schema": {"properties": {key: {"type": "string"} for key in parameters}}}
    body = {"messages": [{"role": "user", "content": "Hello"}], "tools": [tool]}
    return wire.parse_request("anthropic", "/v1/messages", json.dumps(body).encode())


@pytest.mark.parametrize("disabled", [False, True])
@pytest.mark.parametrize("command", [["./agent.py"], ["python3", "./agent.py"], ["python3", "agent.py"]])
def test_script_outside_the_sandbox_reaches_the_model_and_can_trigger(command, disabled):
    who = agent("command", [Step(skill="tidy")], command=command)
    trial = Trial(who, ("Hello",), skills={"tidy": SKILL}, stop_on="tidy", look_for={"prompt": "Hello"})
    record = execute(
        trial, open_sandbox(disabled=disabled), AttemptLimits(60, Budget(None, None), threading.Event())
    )
    assert (record.ended, record.reason, record.picked, record.seen) == (
        "completed",
        "",
        ["tidy"],
        {"prompt": 1},
    )


def test_prompt_stays_one_word_of_plain_text():
    prompt = "$(touch a) `b` \\1 {workspace}\n'数'"
    record = run("printf", "%s|", "--ask={prompt}", "{workspace}", "{other}", prompts=[prompt])
    assert (record.output, record.changes) == (f"--ask={prompt}|/workspace|{{other}}|", [])


def test_only_the_named_file_is_visible_and_it_is_read_only(tmp_path):
    record = run("sh", "-c", 'echo changed > "$0"; ls "${0%/*}"; cat "$0"', "notes.txt")
    assert (record.output, (tmp_path / "notes.txt").read_text()) == ("notes.txt\nmine", "mine")


def test_prompt_that_names_a_file_does_not_expose_it(tmp_path):
    record = run("cat", "{prompt}", prompts=[str(tmp_path / "notes.txt")])
    assert (record.ended, record.output) == ("crashed", "")


def test_flag_may_name_a_file_and_a_bare_word_does_not(tmp_path):
    (tmp_path / "run").touch()
    host = hosts.load("command", command=["agent", "run", "--notes=notes.txt", "absent.txt"])
    assert host.argv == ["agent", "run", f"--notes={tmp_path}/notes.txt", "absent.txt"]
    assert host.files == [tmp_path / "notes.txt"]


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/notes.txt").write_text("the study's")
    (tmp_path / "study/model.yaml").write_text("scriptVersion: 1\nrules: [{steps: [{say: Done}]}]")
    return tmp_path / "study"


def test_paths_start_at_the_base_as_if_it_were_the_working_directory(study, monkeypatch):
    choice = Choice(["command"], model_script=Path("model.yaml"), command=["cat", "notes.txt", "agent.py"])
    [who] = chosen_agents(choice._replace(base=study))
    with open_runner(Settings(base=study, retries=0), "") as runner:
        assert runner.check(Trial(who, ("Hello",))).reason.endswith("agent.py: No such file or directory")
        only_notes = replace(who, command=("cat", "notes.txt"))
        assert runner.check(Trial(only_notes, ("Hello",))).output == "the study's"
    monkeypatch.chdir(study)
    assert chosen_agents(choice) == [who]


def test_program_missing_from_the_base_is_not_taken_from_the_working_directory(study):
    assert hosts.load("command", command=["./agent.py"], base=study).argv == [f"{study}/./agent.py"]


def test_script_that_is_not_executable_is_refused_with_the_fix():
    with pytest.raises(InputError, match="interpreter"):
        hosts.load("command", command=["./notes.txt"])


def test_real_keys_stay_outside(monkeypatch):
    names = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")
    for name in names:
        monkeypatch.setenv(name, "made-up-for-this-test")
    assert run("printenv", *names).output.split() == [PLACEHOLDER_KEY] * 3


@pytest.mark.parametrize(
    ("action", "tool", "arguments"),
    [
        (UseSkill("tidy"), "Skill", {"skill": "tidy"}),
        (UseSkill("tidy"), "skill", {"name": "tidy"}),
        (UseSkill("tidy"), "Read", {"file_path": "/w/.agents/skills/tidy/SKILL.md"}),
        (Read("/a"), "read-file", {"path": "/a"}),
        (Write("a", "b"), "write_file", {"filePath": "/w/a", "content": "b"}),
        (Shell("ls"), "exec_command", {"cmd": "ls"}),
    ],
)
def test_call_uses_the_names_that_the_request_offers(action, tool, arguments):
    host = hosts.load("command", command=["agent"])
    call = host.call_for(action, offering(tool, *arguments), "/w")
    assert call == ToolCall(tool, arguments)
    assert host.picked(call, ["tidy"]) == ("tidy" if isinstance(action, UseSkill) else None)


@pytest.mark.parametrize("offer", [("search", "command"), ("shell", "script")])
def test_tool_or_parameter_with_an_unknown_name_is_not_guessed(offer):
    with pytest.raises(ValueError, match="Use a `tool` step"):
        hosts.load("command", command=["agent"]).call_for(Shell("ls"), offering(*offer), "/w")
