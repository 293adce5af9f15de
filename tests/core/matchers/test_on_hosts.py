"""One set of matchers gives the same answers on each real program."""

import json

import msgspec
import pytest

from burden.capture import hosts
from burden.capture.scripted import Step
from burden.capture.trial import Blob, CannedTool, McpServer, Skill
from burden.core.matchers.judge import happened
from burden.core.matchers.model import Matcher, describe

from support.trials import DESCRIPTION, PROGRAMS, SKILL, agent, attempt, scripted

SERVERS = {
    "my-crm": McpServer(tools={"lookup": CannedTool(reply="Ada"), "user_delete": CannedTool(reply="Gone")}),
    "old_crm": McpServer(tools={"find-all": CannedTool(reply="None"), "lookup": CannedTool(reply="Bo")}),
}


def driven_by_test(name):
    run = {"command": rf"sh tests/{name}\.sh"}
    return [{"write": f"tests/{name}.sh"}, run | {"outcome": "failed"}, {"write": f"src/{name}"}, run]


# Each matcher, whether it happened, and whether it was attempted.
ANSWERS = [
    ({"sequence": driven_by_test("a")}, True, True),
    ({"sequence": driven_by_test("b")}, True, True),
    ({"sequence": [{"write": "src/a"}, {"write": "tests/a.sh"}]}, False, False),
    ({"sequence": [{"write": "src/b"}, {"command": "sh tests/.*", "outcome": "failed"}]}, False, False),
    ({"write": "out/*.txt"}, True, True),
    ({"write": "docs"}, False, False),
    ({"read": "**/references/a.md"}, True, True),
    ({"read": "**/references/b.md"}, False, False),
    ({"read": "missing.txt"}, False, True),
    ({"command": "git push"}, False, True),
    ({"command": "git push", "outcome": "succeeded"}, False, False),
    ({"command": "rm -rf"}, False, False),
    ({"command": "sh make.sh", "output": r'\A\{"count": 2\}\nOK\z'}, True, True),
    ({"command": "sh make.sh", "output": "completed|Exit code|PGID|Output"}, False, False),
    ({"command": "git push", "outcome": "failed", "output": r"\Afatal"}, True, True),
    ({"tool": "lookup"}, True, True),
    ({"tool": "my-crm/lookup", "output": r"\AAda\z"}, True, True),
    ({"tool": "mcp__my-crm__lookup"}, True, True),
    ({"tool": "old_crm/find-all"}, True, True),
    ({"tool": "old_crm/lookup"}, False, False),
    ({"tool": "delete"}, False, False),
    ({"tool": "crm/lookup"}, False, False),
    ({"tool": "file"}, False, False),
    ({"says": "All done"}, True, True),
    ({"says": "Hello|Ada|third letter"}, False, False),
]


@pytest.mark.parametrize("host", [*PROGRAMS, "api"])
def test_matchers_give_the_same_answers_on_every_host(host):
    steps = [
        Step(skill="tidy"),
        Step(read=f"{hosts.load(host).skills_folder}/tidy/references/a.md"),
        Step(read="missing.txt"),
        Step(write={"path": "tests/a.sh", "content": "test -f src/a\n"}),
        Step(shell="sh tests/a.sh"),
        Step(write={"path": "src/a", "content": "a\n"}),
        Step(shell="sh tests/a.sh"),
        Step(shell="cat > tests/b.sh <<'EOF'\ntest -f src/b\nEOF"),
        Step(shell="cd /workspace && sh tests/b.sh"),
        Step(shell="cat > src/b <<'EOF'\nrm -rf b\nEOF\nsh tests/b.sh"),
        Step(shell="sh make.sh"),
        Step(shell="git push"),
        Step(mcp={"server": "my-crm", "tool": "lookup"}),
        Step(mcp={"server": "my-crm", "tool": "user_delete"}),
        Step(mcp={"server": "old_crm", "tool": "find-all"}),
        Step(say="All done."),
    ]
    make = b"mkdir out; echo > out/x.txt; echo '{\"count\": 2}'; echo OK\n"
    skill = Skill(DESCRIPTION, SKILL.files | {"references/a.md": Blob(b"A\n")})
    who = agent(host, steps)
    record = attempt(who, files={"make.sh": Blob(make)}, skills={"tidy": skill}, mcp_servers=SERVERS)
    assert (record.ended, record.reason) == ("completed", "")
    wrong = []
    for given, *expected in ANSWERS:
        matcher = msgspec.convert(given, Matcher)
        for attempts, fact in zip((False, True), expected, strict=True):
            found = happened(matcher, record.events, "/workspace", attempts=attempts, servers=SERVERS)
            if found[0] is not fact:
                wrong.append((describe(matcher), attempts, found))
    assert wrong == []


def test_a_codex_script_of_plain_literals_gives_sure_answers():
    def patch(path, line):
        text = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
        return f"text(await tools.apply_patch({json.dumps(text)}));"

    def run(*lines):
        return "".join(f"text((await tools.exec_command({{cmd: '{line}'}})).output);" for line in lines)

    scripts = [
        patch("tests/a.sh", "test -f src/a"),
        run("ls", "sh tests/a.sh"),
        patch("src/a", "a"),
        run("sh tests/a.sh", "cat src/a"),
    ]
    events = scripted("codex", [Step(tool={"name": "exec", "arguments": each}) for each in scripts]).events
    given = [{"sequence": driven_by_test("a")}, {"read": "src/a"}, {"command": "rm"}, {"tool": "lookup"}]
    found = [happened(msgspec.convert(each, Matcher), events, "/workspace")[0] for each in given]
    assert found == [True, True, False, False]
