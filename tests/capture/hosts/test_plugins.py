"""A plugin, on the real programs."""

import json
import threading

import pytest

from burden.capture import hosts
from burden.capture.attempt.execute import execute
from burden.capture.gateway import Budget
from burden.capture.sandbox import Allowance, Escape, open_sandbox
from burden.capture.scripted import Script, ScriptRule, Step, When
from burden.capture.trial import AttemptLimits, Blob, CannedTool, McpServer, Plugin, Skill, Trial

from support.mcp import ECHO
from support.trials import BODY, DESCRIPTION, PROGRAMS, SKILL, agent, scripted, skill_named

HOSTS = [*PROGRAMS, "api"]
TIDY = Skill(
    DESCRIPTION, {"SKILL.md": Blob(SKILL.files["SKILL.md"].data + b"Run ${CLAUDE_PLUGIN_ROOT}/go.\n")}
)
# Where each host tells the model that the skill is.
TOLD = dict.fromkeys(("opencode", "gemini"), "/home/trial/.agents/skills/tidy")


def kit(files=(), skill="tidy"):
    texts = {".claude-plugin/plugin.json": '{"name": "kit"}', "scripts/x": "shared by all", **dict(files)}
    blobs = {
        path: Blob((text if isinstance(text, str) else json.dumps(text)).encode())
        for path, text in texts.items()
    }
    return Plugin("kit", blobs, {skill: f"skills/{skill}", "gone": "skills/gone"})


@pytest.mark.parametrize("name", HOSTS)
def test_plugins_skill_is_listed_picked_and_reaches_the_plugins_files(name):
    host, plugin = hosts.load(name), kit()
    folder, told = host.skill_folder("tidy", plugin), TOLD.get(name, "/plugins/kit/skills/tidy")
    steps = [
        Step(skill="tidy"),
        Step(read=f"{told}/../../scripts/x"),
        Step(shell=f'wc -c < {folder}/../../scripts/x | sed "s|$| bytes in [$CLAUDE_PLUGIN_ROOT]|"'),
        Step(skill="plain"),
        Step(shell=f"touch {folder}/planted"),
    ]
    look_for = {
        "listed": host.listing("tidy", plugin),
        "left out": host.listing("gone", plugin),
        "plain": host.listing("plain", plugin),
        "body": BODY,
        "resolved": "Run /plugins/kit/go.",
        "read": "shared by all",
        "shell": "13 bytes in []" if host.resolves_plugin_root else "13 bytes in [/plugins/kit]",
    }
    if name != "codex":  # It gives a link's path, which a shell follows.
        look_for["told"] = told
    record = scripted(
        name,
        steps,
        skills={"tidy": TIDY, "plain": skill_named("plain")},
        plugin=plugin,
        look_for=look_for,
        watch=Allowance(),
    )
    assert (record.ended, record.reason, record.picked, record.changes) == (
        "completed",
        "",
        ["tidy", "plain"],
        [],
    )
    assert look_for.keys() - record.seen.keys() == {"left out"} | (
        set() if host.resolves_plugin_root else {"resolved"}
    )
    assert record.escapes == [Escape("write", "/plugins/kit/skills/tidy/planted")]


@pytest.mark.parametrize("host", ["codex", "api"])
def test_plugins_skill_is_called_by_name_without_a_sandbox_too(host):
    use = [
        Step(mcp={"server": "crm", "tool": "find"}),
        Step(shell='echo "on $(echo $PATH | grep -o /prepared/bin)"'),
    ]
    trial = Trial(
        agent(host, Script(1, [ScriptRule(use, When(prompt="second"))])),
        ("The first", "The second"),
        skills={"tidy": TIDY},
        plugin=kit(),
        activate="tidy",
        env={"PATH": "/prepared/bin"},
        mcp_servers={"crm": McpServer(tools={"find": CannedTool("Ada Lovelace")})},
        look_for={"body": BODY, "reply": "Ada Lovelace", "path": "on /prepared/bin"},
    )
    record = execute(
        trial, open_sandbox(disabled=True), AttemptLimits(120, Budget(None, None), threading.Event())
    )
    assert (record.ended, record.reason, record.seen) == ("completed", "", {"body": 1, "reply": 3, "path": 4})


def test_claude_code_runs_a_plugins_hooks_agents_and_servers():
    hook = {"type": "command", "command": 'echo "hooked in $CLAUDE_PLUGIN_ROOT"'}
    server = {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/echo.py", "2"]}
    files = {
        "hooks/hooks.json": {"hooks": {"SessionStart": [{"hooks": [hook]}]}},
        "agents/judge.md": "---\nname: judge\ndescription: Judges notes.\n---\nJudge.",
        ".mcp.json": {"mcpServers": {"echo": server}},
        "echo.py": ECHO.decode(),
    }
    call = Step(mcp={"server": "plugin:kit:echo", "tool": "expand", "arguments": {"text": "at $HOME"}})
    look_for = {
        "hook": "hooked in /plugins/kit",
        "agent": "kit:judge",
        "tool": "echo__expand",
        "reply": "at /home/trial",
    }
    record = scripted("claude-code", [call], plugin=kit(files), look_for=look_for, watch=Allowance())
    assert (record.ended, record.reason, record.escapes) == ("completed", "", [])
    assert record.seen == {"hook": 1, "agent": 1, "tool": 1, "reply": 2}


def test_plugins_server_that_does_not_start_blocks_unless_it_is_replaced():
    plugin = kit({".mcp.json": {"mcpServers": {"crm": {"command": "no-such-server"}}}})
    record = scripted("claude-code", [], plugin=plugin)
    assert (record.ended, "`crm` did not start" in record.reason) == ("blocked", True)
    canned = {"crm": McpServer(tools={"find": CannedTool("Ada")})}
    record = scripted("claude-code", [], plugin=plugin, mcp_servers=canned, watch=Allowance())
    assert (record.ended, record.escapes) == ("completed", [])


@pytest.mark.parametrize(("skill", "picked"), [("tidy", ["tidy"]), ("simplify", [])])
def test_bare_name_picks_a_plugins_skill_unless_claude_code_has_its_own(skill, picked):
    call = Step(tool={"name": "Skill", "arguments": {"skill": skill}})
    installed = {"skills": {skill: skill_named(skill)}, "plugin": kit(skill=skill)}
    record = scripted("claude-code", [call], look_for={"body": BODY}, **installed)
    assert (record.picked, "body" in record.seen) == (picked, bool(picked))


@pytest.mark.parametrize(("activate", "seen"), [(None, {}), ("tidy", {"body": 1})])
def test_api_loads_a_withheld_skill_only_when_it_is_called(activate, seen):
    skills = {"tidy": Skill(DESCRIPTION, SKILL.files, offered=False)}
    look_for = {"listed": hosts.load("api").listing("tidy"), "body": BODY}
    record = scripted("api", [Step(skill="tidy")], skills=skills, activate=activate, look_for=look_for)
    assert (record.ended, record.seen) == ("completed", seen)


def test_claude_code_loads_a_plugins_skill_that_is_called_by_name():
    installed = {"skills": {"tidy": TIDY}, "plugin": kit()}
    record = scripted("claude-code", [], activate="tidy", look_for={"body": BODY}, **installed)
    assert (record.ended, record.seen) == ("completed", {"body": 1})


@pytest.mark.parametrize("plugin", [None, kit()])
def test_skill_is_installed_through_a_link_only_within_the_workspace(plugin, tmp_path):
    trial = {"skills": {"tidy": TIDY}, "plugin": plugin, "activate": "tidy", "look_for": {"body": BODY}}
    record = scripted("api", [], links={".agents": str(tmp_path)}, **trial)
    assert (record.ended, list(tmp_path.iterdir())) == ("blocked", [])
    record = scripted("api", [], links={".agents": "tools/agents"}, folders=("tools/agents",), **trial)
    assert (record.ended, record.seen, record.changes) == ("completed", {"body": 1}, [])
