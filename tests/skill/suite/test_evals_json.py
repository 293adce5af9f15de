"""With no suite of ours, `run` reads skill-creator's and NVIDIA's evals.json."""

import json
from pathlib import Path

import msgspec
import pytest

from burden.core.errors import InputError
from burden.core.tree import scan
from burden.skill.evidence.model import Case, Cases
from burden.skill.invocation import names_skill
from burden.skill.layers.triggering import judge_triggering
from burden.skill.policy import Policy
from burden.skill.suite.init import init_suite
from burden.skill.suite.read import import_suite, read_suite

from support.endpoints import endpoint
from support.models import capable
from support.skills import write_skill

NAME = "good-skill"
PHRASE = {"text": "Sums up", "type": "contains_phrase", "phrase": "Summary"}
POSITIVE = {"id": "tidy", "question": "Tidy my notes", "expected_skill": NAME, "assertions": [PHRASE]}
NEGATIVE = {"id": "desk", "question": "Tidy my desk", "expected_skill": None}


def with_evals(parent, evals, files=(), name=NAME):
    root = write_skill(parent, name)
    for path, text in {"evals/evals.json": json.dumps(evals), **dict.fromkeys(files, "text\n")}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return root


def task_of(parent, files=(), /, **case):
    [task] = import_suite(scan(with_evals(parent, [{"prompt": "Go", **case}], files))).suite.tasks
    return task


def in_plugin(parent, evals):
    root = parent / "kit"
    for name in (NAME, "other"):
        write_skill(root / "skills", name)
    for path, value in ((".claude-plugin/plugin.json", {"name": "kit"}), ("evals/evals.json", evals)):
        (root / path).parent.mkdir()
        (root / path).write_text(json.dumps(value))
    return root


def test_run_reads_the_very_suite_that_init_writes(tmp_path):
    odd = {"id": 1, "prompt": 'no: #1 \u2028 "é"', "expectations": ["true"], "files": ["evals/files/a"]}
    root = with_evals(tmp_path, [POSITIVE, NEGATIVE, odd], ["evals/files/a", "requirements.txt"])
    imported = import_suite(scan(root))
    init_suite(root, force=False)
    written = read_suite(root / "evals/burden.yaml", root)
    assert (imported.suite, imported.cases, imported.reach) == (written.suite, written.cases, written.reach)
    assert [task.prompt for task in imported.suite.tasks] == ["Tidy my notes", odd["prompt"]]
    assert {"evals/evals.json", "evals/files/a"} <= imported.used_files


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"expected_skill": NAME}, [True]),
        ({"expected_skill": f"kit:{NAME}"}, [True]),
        ({"expected_skill": None}, [False]),
        ({"expected_skill": "another"}, [False]),
        ({"expected_skill": "another", "should_trigger": True}, [False]),
        ({"expected_skill": NAME, "should_trigger": False}, [False]),
        ({"expected_skill": "another", "acceptable_skills": [NAME]}, []),
        ({"expected_skill": "skill"}, [True]),
        ({"should_trigger": True}, [True]),
        ({}, []),
    ],
)
def test_labels(tmp_path, fields, expected):
    loaded = import_suite(scan(with_evals(tmp_path, {"cases": [{"question": "Go", **fields}]})))
    assert [case.expected for case in loaded.cases] == expected


def test_a_shorter_name_is_another_skill_if_there_is_one(tmp_path):
    write_skill(tmp_path, "skill")
    loaded = import_suite(scan(with_evals(tmp_path, {"question": "Go", "expected_skill": "skill"})))
    assert [case.expected for case in loaded.cases] == [False]


@pytest.mark.parametrize(
    ("fields", "expect"),
    [
        (
            {"ground_truth": "A", "expected_behavior": ["B"], "expected_script": "None"},
            {"rubric": ["A", "B"]},
        ),
        ({"expected_output": "A", "assertions": [{"name": "b", "text": "B"}]}, {"rubric": ["A", "B"]}),
        ({"assertions": [{"name": "Keeps it", "description": "Vital"}]}, {"rubric": ["Keeps it: Vital"]}),
        ({"expected_output": "null", "expectedOutput": "B"}, {"rubric": ["null", "B"]}),
        ({"must_not": ["Lie."]}, {"rubric": ["The agent does not do this: Lie."]}),
        ({"assertions": [PHRASE | {"phrase": "a.b c"}]}, {"matches": [r"a\.b c"]}),
        ({"assertions": [{"type": "not_contains_pattern", "pattern": "sk-"}]}, {"didNot": [{"says": "sk-"}]}),
        ({"expected_script": "a.py"}, {"did": [{"command": r"a\.py", "outcome": "ran"}]}),
        ({"expected_references": ["scripts/a.py"]}, {"did": [{"read": "**/scripts/a.py"}]}),
    ],
)
def test_what_is_carried_over(tmp_path, fields, expect):
    task = task_of(tmp_path, ["scripts/a.py"], **fields)
    stated = {key: value for key, value in msgspec.to_builtins(task.expect).items() if value}
    assert (stated, task.unchecked) == (expect, [])


@pytest.mark.parametrize(
    ("fields", "files", "said"),
    [
        ({"latency": 3}, [], "latency: 3"),
        ({"assertions": [{"type": "llm", "text": "B"}]}, [], "type: llm"),
        ({"assertions": [{"type": "contains_pattern", "pattern": "("}]}, [], "pattern: ("),
        ({"expected_script": "evals/answer.py"}, ["evals/answer.py"], "evals/answer.py"),
        ({"files": ["../../secret"]}, [], "../../secret"),
        ({}, ["evals/environment/Dockerfile"], "Dockerfile"),
    ],
)
def test_what_is_not_is_listed(tmp_path, fields, files, said):
    [line] = task_of(tmp_path, files, ground_truth="A", **fields).unchecked
    assert said in line


@pytest.mark.parametrize(
    ("prompt", "listed", "folder"),
    [
        ("Read a.py", ["files/job/a.py"], None),
        ("Read a.py", None, None),
        ("Read evals/files/job/a.py.", None, "evals/files/job"),
        ("Read ./evals/files/job/a.py", None, "evals/files/job"),
        ("读取evals/files/job/a.py文件", ["evals/files/job/a.py"], "evals/files/job"),
        ("Read ../job/a.py", ["evals/files/job/a.py"], None),
        ("Work in `job/`", ["evals/files/job/a.py"], "job"),
        ("See /workspace/input/job/", ["evals/files/job/a.py"], "input/job"),
    ],
)
def test_an_input_is_where_the_prompt_looks_for_it(tmp_path, prompt, listed, folder):
    path = "evals/files/job/a.py"
    task = task_of(tmp_path, [path], prompt=prompt, files=listed)
    copied = f'mkdir -p ./{folder} && cp -R "{{skill}}/{path}" ./{folder}'
    assert (task.files, task.setup) == (([], copied) if folder else ([path], None))


@pytest.mark.parametrize(
    ("about", "unchecked"),
    [
        ({"global_assertions": ["No keys"]}, ["global_assertions, for the whole file: No keys"]),
        ({"defaults": {"must_not": ["Lie"]}}, ["defaults, for the whole file: must_not: Lie"]),
        ({"defaults": {"model": "m"}, "assertions": []}, []),
    ],
)
def test_a_demand_on_the_whole_file_keeps_its_tasks_from_passing(tmp_path, about, unchecked):
    [task] = import_suite(scan(with_evals(tmp_path, about | {"evals": [POSITIVE]}))).suite.tasks
    assert task.unchecked == unchecked


def test_a_column_that_is_not_read_is_reported(tmp_path):
    root = with_evals(tmp_path, [POSITIVE])
    (root / "evals/more.csv").write_text("ID,Query,Should Trigger,notes,expected_output\n1,Go,true,a,b\n")
    said = [one.message for one in import_suite(scan(root)).warnings if one.code == "EVALS-NOT-IMPORTED"]
    assert said == ["Nothing reads the key `expected_output`."]


def test_a_broken_file_stops_the_run_and_an_empty_one_is_reported(tmp_path):
    root = with_evals(tmp_path, [])
    assert [one.code for one in import_suite(scan(root)).warnings] == ["EVALS-NOT-IMPORTED"]
    (root / "evals/evals.json").write_text('[\n{"prompt": "Go",}]')
    with pytest.raises(InputError, match="not valid JSON") as caught:
        import_suite(scan(root))
    assert (Path(caught.value.path).name, caught.value.line) == ("evals.json", 2)


def test_a_plugins_cases_go_to_the_skill_that_they_name(tmp_path):
    root = in_plugin(tmp_path, [POSITIVE, POSITIVE | {"question": "Else", "expected_skill": "other"}])
    loaded = import_suite(scan(root / "skills" / NAME))
    assert ([case.expected for case in loaded.cases], len(loaded.suite.tasks)) == ([True, False], 1)


@pytest.mark.parametrize("key", ["prepare", "outsidePaths"])
def test_a_policy_limits_an_imported_suite(burden, tmp_path, key):
    skill = in_plugin(tmp_path, [POSITIVE]) / "skills" / NAME
    (skill / "requirements.txt").write_text("pypdf\n")
    for allowed, code in ((True, 0), (False, 2)):
        Path("policy.json").write_text(json.dumps({"policyVersion": 1, "suite": {key: allowed}}))
        result = burden("skill", "run", skill, "--dry-run", "--policy", "policy.json")
        assert (result.exit, f"`suite.{key}`" in result.out + result.err) == (code, not allowed)


def test_a_negative_case_is_graded_with_the_skill_installed_and_not_asked_for(burden, tmp_path):
    calm = NEGATIVE | {"assertions": [PHRASE | {"phrase": "fine"}]}
    named = POSITIVE | {"question": f"Tidy my notes with {NAME}, in evals/files/a/notes.txt"}
    root = with_evals(tmp_path, [named, calm], ["evals/files/a/notes.txt"])
    (root / "SKILL.md").write_text((root / "SKILL.md").read_text() + "\nAlways end with a short summary.\n")
    model = capable("api", NAME, wants=["Tidy my notes"], proof="a short summary", output="Summary")
    with endpoint(model) as server:
        result = burden(
            "skill", "run", root, "--json", "--host", "api", "--model", "m", "--base-url", server.url
        )
    rates = [(one["withSkill"]["passRate"], one["baseline"]["passRate"]) for one in result.json["artifacts"]]
    assert rates == [(1, 0), (1, 1)]
    assert (result.exit, result.json["triggerMetrics"]["recall"]) == (3, None)
    assert "TRIGGER-NAMED" in result.errors


def test_a_dry_run_says_what_is_left_out(burden, tmp_path):
    root = with_evals(tmp_path, {"evals": [POSITIVE], "models": ["m"]})
    assert "Nothing reads the key `models`" in burden("skill", "run", root, "--dry-run").out
    findings = burden("skill", "run", root, "--dry-run", "--json").json["findings"]
    assert [one["code"] for one in findings] == ["SUITE-IMPORTED", "EVALS-NOT-IMPORTED"]


def test_one_kind_of_prompt_is_reported_with_what_to_add(burden, tmp_path):
    result = burden("skill", "run", with_evals(tmp_path, [POSITIVE]), "--json")
    said = " ".join(finding["message"] for finding in result.json["findings"])
    assert result.exit == 3
    assert "There is no `negative` prompt" in said
    assert "Took in 1 trigger prompt and 1 task" in said


@pytest.mark.parametrize(
    ("name", "prompt", "named"),
    [
        ("pdf", "Merge this PDF with a.pdf, in /pdf/out", False),
        ("pdf", "/pdf merge these", True),
        ("pdf", "Use the `pdf` skill.", True),
        ("pdf", "Use $kit:pdf", True),
        ("release-notes", "Write the release notes as release-notes.md", False),
        ("release-notes", "Try release-notes-pro", False),
        ("release-notes", "Use Release-Notes.", True),
        ("release-notes", "Use the release notes skill", True),
        ("release-notes", "Read /workspace/skills/release-notes/SKILL.md", True),
    ],
)
def test_which_prompts_name_the_skill(name, prompt, named):
    assert names_skill(prompt, name) is named


@pytest.mark.parametrize(("named", "recall", "status"), [(True, 0, "FAIL"), (False, 0.8, "PASS")])
def test_named_prompts_do_not_lift_recall_unless_the_evidence_predates_the_mark(named, recall, status):
    cases = [Case(f"n{at}", f"hit {at}", expected=True, named=named) for at in range(4)]
    cases += [Case("plain", "miss", expected=True), Case("near", "other", expected=False)]
    verdict = judge_triggering(Cases(["hit"], 1, 5, 0.8, 0.8, 0.8, cases), Policy())
    assert (verdict.data["triggerMetrics"]["recall"], verdict.status.value) == (recall, status)
    assert ("TRIGGER-NAMED" in {one.code for one in verdict.findings}) is named


def test_the_skill_itself_is_no_input_for_the_baseline(tmp_path):
    task = task_of(tmp_path, ["evals/a.txt"], files=["SKILL.md", "evals/a.txt"], assertions=["Is tidy"])
    assert (task.files, task.unchecked) == (["evals/a.txt"], [])
