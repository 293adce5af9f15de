"""`plan hook`, by itself and in the real Claude Code with a simulated model."""

import io
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from burden.capture.wire.model import Reply, ToolCall

from support.endpoints import endpoint
from support.models import USAGE, says
from support.repositories import Repository

WEAK = "# Export\n\n## Tasks\n1. Do stuff\n"
MENDED = """\
# Export orders

## Requirements
- R1: Orders download as CSV.
  - A name that holds a comma stays in one cell.
  - Risk: low

## Tasks
### Task 1: Write the rows as CSV
- Files: `src/export/writer.py`, `tests/test_writer.py` (new)
- Independent: it needs only the orders table as it is today
- Run: `pytest tests/test_writer.py`
- Expected: two orders give a header and two rows
- Does not show: that a spreadsheet opens the file

## Rollback
- When: a customer reports a broken download
- Steps: restore `src/export/writer.py` from the last release, and deploy it
- Check: the orders page offers the old download again
"""
SETTINGS = Path(".claude/settings.json")


@pytest.fixture
def repo(burden, tmp_path, monkeypatch):
    repo = Repository(tmp_path / "project")
    monkeypatch.chdir(repo.root)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return repo


@pytest.fixture
def hook(burden, repo, monkeypatch):
    def run(plan, *flags, session="one", payload=None):
        event = {"session_id": session, "tool_name": "ExitPlanMode", "tool_input": {"plan": plan}}
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(payload or json.dumps(event).encode())))
        result = burden("plan", "hook", *flags)
        assert result.exit == 0
        return result.json.get("hookSpecificOutput", {}).get("permissionDecision"), result.json[
            "systemMessage"
        ]

    return run


def test_it_gives_up_after_its_rounds_in_each_session(hook):
    assert [hook(WEAK, "--rounds", 2)[0] for _ in range(3)] == ["deny", "deny", "ask"]
    assert "gave up after 2 rounds" in hook(WEAK, "--rounds", 2)[1]
    assert hook(WEAK, "--rounds", 2, session="../two")[0] == "deny"
    hook(MENDED)
    assert hook(WEAK, "--rounds", 2)[0] == "deny"


def test_advice_blocks_nothing(hook):
    decision, message = hook(WEAK, "--mode", "advise")
    assert decision == "ask"
    assert "ROLLBACK-MISSING" in message


def test_no_blocker_is_never_an_approval(hook, repo):
    repo.write("goal.md", "# Export\n\n- Orders download as CSV.\n")
    assert hook(MENDED)[0] is hook(MENDED, "--goal", "goal.md")[0] is None
    assert "NOT TESTED" in hook(MENDED)[1]
    assert "PASS" in hook(MENDED, "--goal", "goal.md")[1]
    assert hook(MENDED.replace("pytest tests/test_writer.py", "./ci/check"))[0] == "deny"


def test_prose_with_no_task_is_sent_back(hook):
    assert hook("I will look around, then fix it.")[0] == "deny"


def test_it_says_when_it_fails_itself(hook, tmp_path):
    (tmp_path / "state").write_text("not a folder")
    for decision, message in (hook("", payload=b"[1"), hook(""), hook(WEAK, "--goal", "gone.md"), hook(WEAK)):
        assert decision == "ask"
        assert "hook failed" in message


def test_install_keeps_the_rest_and_twice_is_once(burden, repo, tmp_path):
    theirs = {"matcher": "ExitPlanMode", "hooks": [{"type": "command", "command": "notify"}]}
    before = {"env": {"NAME": "Zoë"}, "hooks": {"Stop": [], "PreToolUse": [theirs]}}
    real = tmp_path / "dotfile.json"
    real.write_bytes(b"\xef\xbb\xbf" + json.dumps(before).encode())
    real.chmod(0o600)
    SETTINGS.parent.mkdir()
    SETTINGS.symlink_to(real)
    assert burden("plan", "hook", "--install").exit == 0
    once = real.read_bytes()
    assert "already" in burden("plan", "hook", "--install").out
    assert real.read_bytes() == once
    burden("plan", "hook", "--install", "--mode", "advise")
    after = json.loads(real.read_bytes())
    assert "--mode advise" in after["hooks"]["PreToolUse"].pop()["hooks"][0]["command"]
    assert (after, SETTINGS.is_symlink(), real.stat().st_mode & 0o777) == (before, True, 0o600)


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": {"PreToolUse": {}}}', '{"a": 1, "a": 2}'])
def test_settings_that_cannot_be_merged_are_left_alone(burden, repo, text):
    repo.write(SETTINGS, text)
    assert (burden("plan", "hook", "--install").exit, SETTINGS.read_text()) == (2, text)


def plan_mode(home, model):
    """Runs Claude Code as a person would who approves what reaches them. Gives those requests."""
    command = ["claude", "--print", "--verbose", "--permission-mode=plan", "--permission-prompt-tool=stdio"]
    command += ["--input-format=stream-json", "--output-format=stream-json", "--max-turns=8"]
    asked = []
    with endpoint(model) as server:
        variables = {
            **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
            "HOME": str(home),
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": "placeholder",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=variables, **pipes) as claude:

            def send(**message):
                print(json.dumps(message), file=claude.stdin, flush=True)

            send(type="user", message={"role": "user", "content": "Plan the export."})
            for event in map(json.loads, claude.stdout):
                if event["type"] == "control_request":
                    asked.append(event["request"])
                    answer = {"behavior": "allow", "updatedInput": event["request"]["input"]}
                    response = {"subtype": "success", "request_id": event["request_id"], "response": answer}
                    send(type="control_response", response=response)
                elif event["type"] == "result":
                    claude.stdin.close()
    return asked, server.requests[-1].request.text


def mends_when_told(request):
    done = sum(len(turn.calls) for turn in request.turns)
    if "has approved your plan" in request.text:
        return says("Starting.")
    file = re.search(r"/\S+/plans/[\w-]+\.md", request.text)[0]
    plan = MENDED if "ROLLBACK-MISSING" in request.text else WEAK
    call = ("ExitPlanMode", {}) if done % 2 else ("Write", {"file_path": file, "content": plan})
    return Reply(calls=(ToolCall(*call, f"call_{done}"),), usage=USAGE, model="simulated")


@pytest.mark.parametrize(("mode", "plan"), [("block", MENDED), ("advise", WEAK)], ids=["block", "advise"])
def test_in_claude_code_the_person_gets_the_mended_plan_unless_it_only_advises(
    burden, repo, tmp_path, mode, plan
):
    assert burden("plan", "hook", "--install", "--mode", mode).exit == 0
    asked, seen = plan_mode(tmp_path / "home", mends_when_told)
    assert [(one["tool_name"], one["input"]["plan"]) for one in asked] == [("ExitPlanMode", plan)]
    assert "ROLLBACK-MISSING" in seen
    assert ("ROLLBACK-MISSING" in asked[0].get("hook_ask_reason", "")) == (mode == "advise")
    assert ("sent the plan back (round 1 of 3)" in seen) == (mode == "block")
