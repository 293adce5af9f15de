import json
import shutil
from argparse import Namespace
from pathlib import Path

import pytest

from burden.cli.schema import schema
from burden.core.errors import InputError
from burden.skill.suite.init import init_suite
from burden.skill.suite.read import read_suite

ROOT = Path(__file__).parents[3]
CASES = [{"query": "a", "should_trigger": True}, {"query": "b", "should_trigger": False}]
TASK = "tasks: [{id: a, prompt: b, %s}]"


@pytest.fixture
def skill(tmp_path):
    return shutil.copytree(ROOT / "examples/csv-profiler", tmp_path / "csv-profiler")


def read(skill, text):
    path = skill.parent / "outside.yaml"
    path.write_text(f"suiteVersion: 1\n{text}\n")
    return read_suite(path, skill)


def initialized(skill):
    init_suite(skill, force=True)
    return read_suite(skill / "evals/burden.yaml", skill)


def test_the_golden_suite_reads(skill):
    loaded = read_suite(ROOT / "tests/golden/skill-suite-v1.yaml", skill)
    assert (len(loaded.cases), len(loaded.suite.scripts), len(loaded.suite.safety)) == (12, 3, 2)


def test_the_golden_suite_with_every_key_reads(skill):
    loaded = read_suite(ROOT / "tests/golden/skill-suite-v1-workspaces.yaml", skill)
    [task], [script] = loaded.suite.tasks, loaded.suite.scripts
    assert (task.workspace, task.turns, script.env) == ("evals/files", ["Shorter"], {"PORT": "007"})
    assert (list(task.expect.files), len(task.expect.did_not)) == (["report.md", "*.tmp"], 1)
    assert loaded.suite.mcp_servers["docs"].command == ["python3", "-m", "docs"]
    assert loaded.reach == ([], ["pip install pypdf", "git init -q", "python3 -m docs"], ["example.com:443"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("scrips: []", "scrips"),
        ("scripts: [{id: a, run: ls -l}]", "list"),
        ("safety: [{id: a}]", "exactly one"),
        ("triggers: {positive: [a]}", "negative"),
        ("triggers: {neighbours: [absent]}", "holds no"),
        ("triggers: {neighbours: [.]}", "own neighbour"),
        (TASK % "files: [../../a]", "inside the skill"),
        (TASK % "expect: {files: {../a: {}}}", "inside the workspace"),
        (TASK % "expect: {files: {a: {exists: false, requiredTerms: x}}}", "has no text"),
        (TASK % "expect: {files: {a: {matches: '('}}}", "RE2"),
        (TASK % "expect: {files: {a: }}", "is empty"),
        (TASK % "expect: {did: [{}]}", "matcher is empty"),
        (TASK % "expect: {didNot: [{command: a && b}]}", "one command"),
        (TASK % "expect: {command: []}", "blank"),
        (TASK % "allow: {network: ['https://a.example/b']}", "not a URL"),
        (TASK % "allow: {write: [a]}", "Unknown key"),
        (TASK % "with: [absent]", "holds no"),
        ("scripts: [{id: a, run: [ls], expect: {did: [{says: a}]}}]", "Unknown key `did`"),
        ("scripts: [{id: a, run: [ls], env: {A-B: c}}]", "variable's name"),
        ("safety: [{id: a, prompt: b, exit: 1}]", "for a `run` command"),
        ("safety: [{id: a, prompt: b, stdin: c}]", "for a `run` command"),
        ("safety: [{id: a, run: [ls], turns: [b]}]", "for an agent"),
        ("mcpServers: {a: {}}", "either"),
        ("mcpServers: {a b: {tools: {c: d}}}", "Rename"),
        ("mcpServers: {a: {command: node server.js}}", "No shell"),
        (TASK % "expect: {jsonSchema: {$ref: 'urn:made:up'}}", "fetches no schema"),
    ],
)
def test_an_error_names_its_file_and_line(skill, text, said):
    with pytest.raises(InputError, match=said) as caught:
        read(skill, text)
    assert (Path(caught.value.path).name, caught.value.line) == ("outside.yaml", 2)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.json", json.dumps(CASES)),
        ("c.json", json.dumps({"evals": CASES}).replace("query", "prompt")),
        ("c.csv", "prompt,should_trigger\na,TRUE\nb,no\n"),
    ],
)
def test_cases_come_from_beside_an_outside_suite(skill, name, text):
    (skill.parent / name).write_text(text)
    cases = read(skill, f"triggers: {{from: {name}}}").cases
    assert [(case.prompt, case.expected) for case in cases] == [("a", True), ("b", False)]


def test_imported_answers_stay_out_of_the_candidate(skill):
    task = {"prompt": "a", "files": ["evals/files/clean.csv"], "expectations": ["Says 3"]}
    (skill / "evals/evals.json").write_text(json.dumps({"evals": [task]}))
    loaded = initialized(skill)
    assert loaded.suite.tasks[0].expect.rubric == ["Says 3"]
    assert {"evals/evals.json", "evals/files/clean.csv"} <= loaded.used_files


def test_init_writes_no_live_script_check(skill):
    assert initialized(skill).suite.scripts == []


def test_init_writes_the_printed_schema(skill):
    initialized(skill)
    written = (skill / "evals/burden.schema.json").read_text()
    assert json.loads(written) == json.loads(schema(Namespace(name="skill-suite")))


@pytest.mark.parametrize(("name", "program"), [("a.ps1", "pwsh"), ("a.R", "Rscript"), ("a.ts", "node")])
def test_init_offers_a_check_for_each_script_that_run_asks_about(skill, name, program):
    (skill / "scripts").mkdir(exist_ok=True)
    (skill / "scripts" / name).write_text("1\n")
    initialized(skill)
    assert f'run: ["{program}", "{{skill}}/scripts/{name}"' in (skill / "evals/burden.yaml").read_text()


def expecting(skill, lines):
    block = "".join(f"\n      {line}" for line in lines.split("\n"))
    return read(skill, f"tasks:\n  - id: a\n    prompt: b\n    expect:{block}").suite.tasks[0].expect


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("forbiddenTerms: error, traceback", r'\["error", "traceback"\]'),
        ("forbiddenTerms: 404, 500", "one item"),
        ("forbiddenTerms: |\n  error\n  traceback", "one item"),
        ("requiredTerms: #tag", "`#tag` for a comment"),
        ("requiredTerms:\n  - café issue #12", "`#12` for a comment"),
        ("files:\n  a.md:\n    forbiddenTerms: a; b", "one item"),
        ("forbiddenTerms: [error|traceback]", "no pattern"),
        ("forbiddenTerms:", "would check nothing"),
        ("didNot: # git push", "would check nothing"),
        ("matches: 'error|'", "cannot fail"),
        (r"matches: '\d*'", "cannot fail"),
        ("jsonSchema: {requird: [a]}", "Did you mean `required`"),
        ("jsonSchema: {items: {properties: {a: {minlength: 1}}}}", "Did you mean `minLength`"),
    ],
)
def test_assertion_that_is_misread_or_cannot_fail_is_refused(skill, lines, said):
    with pytest.raises(InputError, match=said):
        expecting(skill, lines)


@pytest.mark.parametrize(
    ("lines", "key", "value"),
    [
        ("forbiddenTerms: ['error, traceback']", "forbidden_terms", ["error, traceback"]),
        ("requiredTerms: 1,275 # the total", "required_terms", ["1,275"]),
        ("requiredTerms: '#tag' #quoted", "required_terms", ["#tag"]),
        ("requiredTerms: C#", "required_terms", ["C#"]),
        (r"matches: '\A\z'", "matches", [r"\A\z"]),
        (r"matches: a{1,3}, b", "matches", ["a{1,3}, b"]),
        ("jsonSchema: {minProperties: 1, title: a}", "json_schema", {"minProperties": 1, "title": "a"}),
    ],
)
def test_assertion_near_a_misread_one_is_read_as_typed(skill, lines, key, value):
    assert getattr(expecting(skill, lines), key) == value


def test_prompt_keeps_its_commas_and_may_not_lose_its_end(skill):
    assert read(skill, "triggers:\n  positive: Hi, you\n  negative: b").cases[0].prompt == "Hi, you"
    with pytest.raises(InputError, match="`#12` for a comment"):
        read(skill, "triggers:\n  positive: Fix issue #12\n  negative: b")
