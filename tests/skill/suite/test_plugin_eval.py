"""Suites of `claude plugin eval`. The plugin is a fixture, and the models are simulated."""

import json

import msgspec
import pytest

from burden.capture.actions import Shell
from burden.core.graders.base import Run
from burden.core.tree import scan
from burden.skill.graders import grade, regrade
from burden.skill.suite.formats.base import Place
from burden.skill.suite.formats.plugin_eval import PLUGIN_EVAL
from burden.skill.suite.model import Expect

from support.derivation import ASK, DONE, Call, events, sh
from support.endpoints import endpoint
from support.folders import write_folder
from support.models import does, says
from support.skills import write_skill
from support.suites import FIXTURE_HOST

FIRED = {"type": "tool_used", "tool": "Skill", "input_match": r'"skill"\s*:\s*"(?:[\w-]+:)?good-skill"'}
SAYS_MILK = {"type": "regex", "pattern": "milk"}


def markdown(keys, body=""):
    return f"---\n{json.dumps(keys)}\n---\n\n{body}\n"


def case(*graders, name="one", prompt="Tidy my notes", **keys):
    files = {f"evals/{name}/graders/{at}.md": markdown(one) for at, one in enumerate(graders)}
    return files | {f"evals/{name}/prompt.md": markdown(keys, prompt)}


@pytest.fixture
def skill(tmp_path):
    write_folder(tmp_path / "tidy", {".claude-plugin/plugin.json": '{"name": "tidy"}'})
    return write_skill(tmp_path / "tidy/skills")


@pytest.fixture
def read(skill):
    def read(files, siblings=()):
        plugin = write_folder(skill.parents[1], files)
        return PLUGIN_EVAL.read(Place(scan(skill), "good-skill", scan(plugin), siblings))

    return read


class Left(Run):
    def __init__(self, output="", created=(), steps=()):
        super().__init__(output)
        self.created = lambda: created
        self.events = lambda: (events([ASK, *steps, DONE]), "/w", ["crm"])


def calls(*tools):
    return Left(steps=[Call(tool, {}) for tool in tools])


@pytest.mark.parametrize(
    ("grader", "good", "bad"),
    [
        ({"type": "regex", "pattern": "a(?!b)", "flags": "i"}, Left("Ac"), Left("Ab")),
        (SAYS_MILK | {"match": "not_contains"}, Left("tea"), Left("milk")),
        (SAYS_MILK | {"match": "count:2"}, Left("milk milk"), Left("milk milk milk")),
        (SAYS_MILK | {"target": "files"}, Left(created=["milk.md"]), Left("milk")),
        (
            {"type": "file_exists", "path": "a.md"},
            Left(created=["0", "a.md"]),
            Left(created=["x/a.md", "a_md"]),
        ),
        ({"type": "file_exists", "path": "**/*.md"}, Left(created=["a.md"]), Left(created=["a.mdx"])),
        ({"type": "file_exists", "path": "*", "exists": False}, Left(), Left(created=["a"])),
        ({"type": "tool_used", "tool": "Read", "min": 2}, calls("Read", "Read"), calls("Read")),
        ({"type": "tool_used", "tool": "Read", "max": 1}, calls("Read"), calls("Read", "Read")),
        ({"type": "tool_used", "tool": "mcp__plugin_tidy_crm__find"}, calls("mcp__crm__find"), calls("Read")),
        (
            {"type": "tool_used", "tool": "Bash", "input_match": "rm -rf", "min": 0, "max": 0},
            Left(steps=[sh("ls")]),
            Left(steps=[sh("rm -rf x", ok=False)]),
        ),
        (
            {"type": "tool_order", "before": "Read", "after": {"tool": "Grep"}},
            calls("Read", "Grep", "Read"),
            calls("Grep", "Read", "Grep"),
        ),
    ],
)
def test_a_grader_passes_and_fails_as_its_original_does(read, grader, good, bad):
    (task,) = read(case(grader)).tasks
    expect = msgspec.convert(task["expect"], Expect)
    assert {(one.passed, one.unknown) for one in grade(expect, good)} == {(True, None)}
    assert (False, None) in {(one.passed, one.unknown) for one in grade(expect, bad)}


@pytest.mark.parametrize("limit", [{"max": 0, "input_match": "rm"}, {"max": 1}])
def test_a_limit_on_bash_is_not_met_by_a_shell_of_another_name(read, limit):
    (task,) = read(case({"type": "tool_used", "tool": "Bash", "min": 0} | limit)).tasks
    run = Left(steps=[sh("rm a", tool="bash"), sh("rm b", tool="bash")])
    assert [one.passed for one in grade(msgspec.convert(task["expect"], Expect), run)] == [False]


def test_a_pattern_that_reaches_the_limit_is_unknown_in_the_gate_too():
    expect = msgspec.convert({"regex": [{"pattern": "(?=a)(a+)+b", "count": 0}]}, Expect)
    assert [(one.passed, one.unknown) for one in regrade(expect, Run("a" * 60), [])] == [
        (False, "NOT TESTED")
    ]


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (case(), "no grader"),
        (case({"type": "baseline", "baseline_file": "a.jsonl"}), "transcript"),
        (case({"type": "python"}), "python"),
        (case({"type": "llm"}), "no criteria"),
        (case(SAYS_MILK | {"target": "trace"}), "trace"),
        (case(SAYS_MILK | {"arm": "with-only"}), "with-only"),
        (case(SAYS_MILK | {"negate": True}), "negate"),
        (case(SAYS_MILK | {"pattern": "(?i)milk"}), "flag `i`"),
        (case(SAYS_MILK | {"target": {"source": "file", "path": "../a"}}), "../a"),
        (case(SAYS_MILK, env={"EVAL_A": "1"}), "`env`"),
        (case(SAYS_MILK) | {"evals/one/case.yaml": "context: {history_file: a.jsonl}"}, "history_file"),
        (case(SAYS_MILK) | {"evals/one/case.yaml": "context: {add_dirs: [../..]}"}, "add_dirs"),
        (case(SAYS_MILK) | {"evals/one/case.yaml": "context: {scaffold_script: gone.sh}"}, "gone.sh"),
        (case(SAYS_MILK) | {"evals/mocks/crm/find.md": markdown({"expect": {"id": "string"}})}, "`expect`"),
        (case(SAYS_MILK) | {"evals/mocks/crm/find.md": "Found {{input.id}}"}, "{{input.id}}"),
        (case(SAYS_MILK) | {"evals/mocks/crm/_server.md": markdown({"type": "agent"})}, "A model plays"),
    ],
)
def test_what_cannot_be_carried_over_is_unchecked(read, files, named):
    (line,) = read(files).tasks[0]["unchecked"]
    assert named in line


def test_use_of_the_skill_is_a_label_and_a_siblings_case_is_left_to_it(read):
    found = read(
        case(FIRED, SAYS_MILK)
        | case(FIRED | {"min": 0, "max": 0}, SAYS_MILK, name="near", prompt="Tidy my desk")
        | case(FIRED | {"input_match": "tidy:other"}, SAYS_MILK, name="theirs", prompt="Sweep")
        | case({"type": "tool_used", "tool": "Skill"}, name="whichever", prompt="Help"),
        siblings=["other"],
    )
    assert [label[:2] for label in found.labels] == [("Tidy my desk", False), ("Tidy my notes", True)]
    activated = {task["id"]: task.get("activate") for task in found.tasks}
    assert activated == {"near": False, "one": None, "whichever": None}
    assert found.tasks[0]["expect"] == {"regex": [{"pattern": "milk"}]}
    assert not found.findings


def test_limits_on_turns_and_tools_are_warned_of(read):
    found = read(case(SAYS_MILK, max_turns=6, allowed_tools=["Read"]))
    assert list(found.tasks[0]["expect"]) == ["regex"]
    assert ["`max_turns`" in finding.message for finding in found.findings] == [True]


def test_both_files_make_one_case_in_the_manifests_folder_with_a_bom_and_crlf(read):
    written = {
        "qa/group/a/case.yaml": "name: notes\nruns: 7\nexecution: {prompt: Old, timeout_seconds: 5}\n"
        "graders: [{name: kind, type: llm, criteria: It is kind., focus: {source: file, path: a.md}}]\n",
        "qa/group/a/prompt.md": markdown({"timeout_seconds": 9}, "One\n\nTwo"),
        "qa/group/a/graders/milk.md": markdown({"type": "regex"}, "milk$"),
        "qa/group/a/fixture/prompt.md": "No case.",
        "qa/group/a/mocks/crm/find.md": "Found {{file:fixtures/a.txt}}",
        "qa/group/a/mocks/crm/fixtures/a.txt": "Ada",
        "qa/mocks/crm/find.md": "Nobody",
        "qa/mocks/crm/_tools.json": '{"tools": [{"name": "find", "description": "Finds."}]}',
        "qa/broken/case.yaml": "execution: [",
        ".claude-plugin/plugin.json": '{"name": "tidy", "experimental": {"evals": "qa"}}',
    }
    found = read({path: "\ufeff" + text.replace("\n", "\r\n") for path, text in written.items()})
    assert found.tasks == [
        {
            "id": "notes",
            "prompt": "One\n\nTwo",
            "timeout": 9,
            "mcpServers": {"crm": {"tools": {"find": {"reply": "Found Ada", "description": "Finds."}}}},
            "expect": {
                "rubric": ["Judged by the file a.md alone:\nIt is kind."],
                "regex": [{"pattern": "milk$"}],
            },
            "unchecked": [],
        }
    ]
    assert found.keys == {"triggers": {"runs": 7}}
    assert [finding.path.endswith("broken/case.yaml") for finding in found.findings] == [True]


def test_the_scaffold_reads_the_suite_and_the_agent_does_not(burden, tmp_path):
    skill = write_skill(tmp_path)
    new = [
        {"type": "file_exists", "path": "list.md"},
        {"type": "file_exists", "path": "*.txt", "exists": False},
    ]
    copied = SAYS_MILK | {"target": {"source": "file", "path": "list.md"}, "pattern": r"^milk\ntea\n(?!.)"}
    write_folder(
        skill,
        case(*new, copied, {"type": "regex", "pattern": "^(?!.*evals).*Tidied"})
        | {
            "evals/one/case.yaml": "context: {scaffold_script: make.sh, add_dirs: [fixture]}",
            "evals/one/make.sh": 'cp "$(dirname "$0")/../shared.txt" notes.txt\n',
            "evals/one/fixture/more": "tea\n",
            "evals/shared.txt": "milk\n",
        },
    )
    with (skill / "SKILL.md").open("a") as body:
        body.write("\nJoin the notes.\n")
    tasks = PLUGIN_EVAL.read(Place(scan(skill), "good-skill")).tasks
    quick = {"suiteVersion": 1, "triggers": {"runs": 1}, "hosts": {"fixture": [FIXTURE_HOST]}}
    (skill / "evals/burden.yaml").write_text(json.dumps(quick | {"tasks": tasks}))

    def model(request):
        if "Join the notes." not in request.text:
            return says("No.")
        if "held:" not in request.text:
            line = "cat notes.txt fixture/more > list.md; echo held$'\\x3a' $(ls)"
            return does("api", Shell(line), request)
        return says(request.text.partition("held:")[2].splitlines()[0] + " Tidied.")

    with endpoint(model) as server:
        flags = ["--host", "api", "--model", "m", "--base-url", server.url]
        burden("skill", "run", skill, "--out", tmp_path / "out", *flags)
    (task,) = json.loads((tmp_path / "out/good-skill/evals/artifacts.json").read_text())["tasks"]
    assert task["withSkill"][0]["output"].split() == ["fixture", "list.md", "notes.txt", "Tidied."]
    assert {one["passed"] for one in task["withSkill"][0]["assertions"]} == {True}
    assert False in {one["passed"] for one in task["baseline"][0]["assertions"]}
