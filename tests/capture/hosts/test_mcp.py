"""MCP servers, and a prepared environment, on the real programs."""

import json
import sys

import pytest

from burden.capture.sandbox import Allowance
from burden.capture.scripted import Script, ScriptRule, Step, When
from burden.capture.trial import Blob, CannedTool, McpServer

from support.mcp import ECHO
from support.trials import BODY, PROGRAMS, SKILL, agent, attempt, scripted

HOSTS = [*PROGRAMS, "api"]
CRM = McpServer(tools={"find-one.now": CannedTool("Ada Lovelace", "Finds a customer.")})
FIND = Step(mcp={"server": "my-crm", "tool": "find-one.now", "arguments": {"id": 7}})


def program(text):
    return Blob(f"#!/bin/sh\n{text}\n".encode(), executable=True)


@pytest.mark.parametrize("host", HOSTS)
def test_servers_and_commands_get_the_trials_environment_in_every_turn(host):
    echo = McpServer(("serve", "{files}/echo.py"), {"OWN": "${HOME}"}, {"echo.py": Blob(ECHO)})
    expand = {
        "server": "echo",
        "tool": "expand",
        "arguments": {"text": "$API_TOKEN, $OWN, $TMPDIR, $HTTPS_PROXY"},
    }
    second = [Step(mcp=expand), Step(shell='node; echo "$API_TOKEN in a shell"')]
    script = Script(1, [ScriptRule(second, When(prompt="second")), ScriptRule([Step(skill="tidy"), FIND])])
    look_for = {
        "canned tool": "Finds a customer.",
        "slow tool": "Expands variables.",
        "canned reply": "Ada Lovelace",
        "reply": "s3cret, ${HOME}, /tmp, http://127.",
        "shell": "prepared node s3cret in a shell",
        "body": BODY,
    }
    record = scripted(
        host,
        script,
        prompts=["The first", "The second"],
        files={"bin/serve": program('exec python3 "$1" 2'), "bin/node": program("printf 'prepared node '")},
        env={"PATH": "/workspace/bin", "API_TOKEN": "s3cret"},
        skills={"tidy": SKILL},
        activate="tidy",
        mcp_servers={"my-crm": CRM, "echo": echo},
        network=("example.invalid",),
        look_for=look_for,
        watch=Allowance(write=[]),
    )
    assert (record.ended, record.reason, record.escapes, record.changes) == ("completed", "", [], [])
    assert record.seen.keys() == look_for.keys()
    assert (record.seen["canned tool"], record.seen["slow tool"]) == (1, 1)


@pytest.mark.parametrize("host", HOSTS)
def test_server_that_does_not_start_blocks_the_trial_with_its_cause(host):
    servers = {"my-crm": CRM, "broken": McpServer(("python3", "-c", "import no_such_sdk"))}
    record = scripted(host, [Step(say="Hi.")], mcp_servers=servers)
    assert (record.ended, record.requests) == ("blocked", 0)
    assert "`broken` did not start. ModuleNotFoundError: No module named 'no_such_sdk'" in record.reason


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("no-such-server",), "no-such-server: No such file or directory"),
        (("sh", "-c", "exit 4"), "sh exited 4."),
        (("echo", "Usage: serve --stdio"), "Usage: serve --stdio"),
        (("true",), "true exited 0."),
    ],
)
def test_command_that_is_no_server_says_why(command, cause):
    record = scripted("api", [], mcp_servers={"it": McpServer(command)})
    assert (record.ended, record.reason) == ("blocked", f"The MCP server `it` did not start. {cause}")


@pytest.mark.parametrize(
    "who", [agent("codex", [FIND], model="gpt-5.4"), agent("api", [FIND], protocol="anthropic")]
)
def test_tool_is_reached_by_a_hosts_other_way_of_calling(who):
    record = attempt(who, mcp_servers={"my-crm": CRM}, look_for={"reply": "Ada Lovelace"})
    assert (record.ended, record.seen) == ("completed", {"reply": 2})


def test_users_own_agent_is_given_the_usual_file():
    start = (
        "import json, os, subprocess as s; it = json.load(open(os.environ['BURDEN_MCP_CONFIG']))"
        "['mcpServers']['my-crm']; s.run([it['command'], *it['args']])"
    )
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    record = attempt(
        agent("command", command=[sys.executable, "-c", start]), [request], mcp_servers={"my-crm": CRM}
    )
    assert (record.ended, "Finds a customer." in record.output) == ("completed", True)


def test_users_own_agent_that_starts_no_server_is_blocked():
    record = attempt(agent("command", command=["true"]), mcp_servers={"my-crm": CRM})
    assert (record.ended, "`my-crm`" in record.reason) == ("blocked", True)


def test_host_that_would_not_start_shows_its_own_cause():
    start = "import sys; print('noise ' * 99, file=sys.stderr); import no_such_sdk"
    record = attempt(agent("command", command=[sys.executable, "-c", start]), mcp_servers={"my-crm": CRM})
    assert record.reason == "command exited 1. ModuleNotFoundError: No module named 'no_such_sdk'"
