"""waza's and skillgrade's suites. The files are made up, in the shapes that those tools read."""

import json
import subprocess

import pytest

from burden.core.errors import InputError
from burden.core.events import Event
from burden.core.graders.base import Run
from burden.core.tree import scan
from burden.skill.graders import grade
from burden.skill.suite.formats import FORMATS
from burden.skill.suite.formats.base import Place
from burden.skill.suite.inputs import Repository
from burden.skill.suite.read import import_suite

from support.endpoints import endpoint
from support.folders import write_folder
from support.models import capable
from support.skills import write_skill

WAZA = "skill: good-skill\nconfig: {trials_per_task: 1, timeout_seconds: 90}\ntasks: [tasks/*.yaml]\n"


class Said(Run):
    """An agent's messages, the last of which is its answer. Commands really run, in `folder`."""

    def __init__(self, *messages, calls=0, folder=None, gap=False):
        super().__init__(messages[-1])
        self.folder = folder
        kinds = [("tool-call", "")] * calls + [("gap", "")] * gap + [("message", one) for one in messages]
        self._events = [Event(at, "assistant", *kind, "") for at, kind in enumerate(kinds, 1)]

    def events(self):
        return self._events, "/workspace", []

    def command(self, argv, stdin=None):
        done = subprocess.run(
            argv, input=stdin or self.output, cwd=self.folder, capture_output=True, text=True
        )
        return done.returncode == 0, done.stderr

    def paths(self, pattern):
        return [pattern] if (self.folder / pattern).exists() else []

    def file_text(self, path):
        return (self.folder / path).read_text()

    def meets(self, sentence):
        return True, ""


def load(root, repository=None):
    return import_suite(scan(root), repository and Repository(repository, lambda folder: frozenset()))


def passes(task, run):
    assertions = grade(task.expect, run)
    assert assertions
    return all(one.passed for one in assertions)


def waza_task(tmp_path, files=(), **keys):
    task = json.dumps({"id": "one", "inputs": {"prompt": "Count"}, **keys})
    return load(write_skill(tmp_path, files={"eval.yaml": WAZA, "tasks/one.yaml": task, **dict(files)}))


def graded_by(tmp_path, kind, config):
    return waza_task(tmp_path, graders=[{"type": kind, "name": "g", "config": config}]).suite.tasks[0]


def skillgrade(*graders, defaults=(), **keys):
    task = {"name": "one", "instruction": "Count", "graders": graders, **keys}
    return json.dumps({"version": "1", "defaults": dict(defaults), "tasks": [task]})


def prints(score, weight=1):
    return {"type": "deterministic", "run": f"""echo 'Checked. {{"score": {score}}}'""", "weight": weight}


@pytest.mark.parametrize(
    ("kind", "config", "good", "bad"),
    [
        ("text", {"contains": ["a.b"]}, ["xA.By"], ["a-b"]),
        ("text", {"contains_cs": ["Join"]}, ["Joins"], ["join"]),
        ("text", {"not_contains": ["err"]}, ["fine"], ["An ERROR"]),
        ("text", {"not_contains": ["err"]}, ["fine", "fine"], ["An error", "fine"]),
        ("text", {"not_contains_cs": ["TODO"]}, ["todo"], ["TODOs"]),
        ("text", {"regex_match": ["^Yes$"]}, ["Yes"], ["No\nYes"]),
        ("text", {"regex_not_match": [r"^\s*$"]}, ["a\n\nb"], [" "]),
        ("code", {"assertions": ["len(output) > 3", "all(c in output for c in 'ab')"]}, ["abcd"], ["abc"]),
        ("code", {"assertions": ["'oops' not in output.lower()"]}, ["fine"], ["Oops", "fine"]),
        ("json_schema", {"schema": {"type": "array", "minItems": 1}}, ["[1]"], ["```json\n[1]\n```"]),
        ("program", {"command": "grep", "args": ["-q", "yes"]}, ["yes"], ["no"]),
        ("code", {"assertions": ["len(output) < 6"]}, ["ab", "cd"], ["abcd", "ef"]),
        ("program", {"command": "sh", "args": ["-c", "! grep -q key"]}, ["a", "b"], ["The key", "b"]),
        ("json_schema", {"schema": {"type": "array"}}, ["[1]"], ["I will look.", "[1]"]),
        ("text", {"regex_match": ["^Yes"]}, ["Yes", "Yes"], ["No", "Yes"]),
    ],
)
def test_a_waza_grader_is_no_weaker_and_takes_a_good_answer(tmp_path, kind, config, good, bad):
    task = graded_by(tmp_path, kind, config)
    assert not task.unchecked
    assert passes(task, Said(*good))
    assert not passes(task, Said(*bad))


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("file", {"content_patterns": [{"path": "a.txt", "must_match": ["new"], "must_not_match": ["old"]}]}),
        ("diff", {"expected_files": [{"path": "a.txt", "contains": ["+ new", "- old"]}]}),
        ("diff", {"expected_files": [{"path": "a.txt", "snapshot": "want.txt"}]}),
    ],
)
def test_waza_graders_of_files(tmp_path, kind, config):
    [task] = waza_task(tmp_path, {"want.txt": "new"}, graders=[{"type": kind, "config": config}]).suite.tasks
    for text in ("new", "new and older", "other"):
        (tmp_path / "a.txt").write_text(text)
        assert passes(task, Said("Done", folder=tmp_path)) is (text == "new")


def test_a_readme_that_names_the_suite_does_not_ship_its_answers(tmp_path):
    readme = {"README.md": "Run eval.yaml, which lists tasks/one.yaml."}
    loaded = waza_task(tmp_path, readme, expected={"output_contains": ["a"]})
    assert {"eval.yaml", "tasks/one.yaml"} <= loaded.used_files


@pytest.mark.parametrize("referrer", ["README.md", "guide.md"])
@pytest.mark.parametrize(
    "suite",
    [
        skillgrade(
            {"type": "deterministic", "run": "sh graders/check.sh"},
            {"type": "llm_rubric", "rubric": "want.md"},
            workspace=["fixtures/a.txt"],
        ),
        "config: {executor: mock}\ntasks: [{inputs: {prompt: Count, files: [{path: a.txt}]}}]\n"
        "graders: [{type: program, config: {command: sh, args: [graders/check.sh]}},"
        " {type: diff, config: {expected_files: [{path: a.txt, snapshot: want.md}]}}]",
    ],
    ids=["skillgrade", "waza"],
)
def test_graders_rubrics_and_fixtures_ship_only_for_the_skills_own_use(tmp_path, suite, referrer):
    answers = dict.fromkeys(("graders/check.sh", "want.md", "fixtures/a.txt"), "true")
    loaded = load(write_skill(tmp_path, files={"eval.yaml": suite, referrer: " ".join(answers), **answers}))
    assert loaded.used_files - {"eval.yaml"} == (set(answers) if referrer == "README.md" else set())


def test_rows_of_a_table_are_tasks(tmp_path):
    suite = "config: {executor: mock}\ntasks_from: a.csv\ngraders: [{type: text, config: {contains: [b]}}]"
    rows = "\ufeffid,prompt\r\none,Count\r\n,Count {{.Vars.what}}\r\n"
    root = write_skill(tmp_path, files={"eval.yaml": suite, "a.csv": rows})
    first, second = load(root).suite.tasks
    assert (first.id, first.prompt, first.expect.matches, first.unchecked) == ("one", "Count", ["(?i)b"], [])
    assert second.id == "row-2"
    assert "template" in second.unchecked[0]
    assert "a.csv" in load(root).used_files
    (root / "a.csv").unlink()
    with pytest.raises(InputError, match="missing"):
        load(root)


def test_missing_messages_decide_nothing(tmp_path):
    task = graded_by(tmp_path, "code", {"assertions": ["len(output) < 6"]})
    assert grade(task.expect, Said("Done", gap=True))[0].unknown


def test_limits_on_calls_and_time(tmp_path):
    task = graded_by(tmp_path, "behavior", {"max_tool_calls": 2, "max_duration_ms": 30_000})
    assert task.timeout == 30
    assert passes(task, Said("Done", calls=2))
    assert not passes(task, Said("Done", calls=3))
    assert grade(task.expect, Said("Done", calls=2, gap=True))[0].unknown


@pytest.mark.parametrize(
    ("kind", "config", "named"),
    [
        ("behavior", {"max_tokens": 500}, "max_tokens"),
        ("behavior", {"forbidden_tools": ["web_fetch"]}, "web_fetch"),
        ("code", {"assertions": ["len(errors) == 0"]}, "errors"),
        ("text", {"regex_match": ["("]}, "`(`"),
        ("text", {"regex_not_match": [".*"]}, "any text"),
        ("text", {"contains": {"a": "b"}}, "contains"),
        ("prompt", {"prompt": "Which is better?", "mode": "pairwise"}, "pairwise"),
        ("skill_invocation", {"required_skills": ["another"]}, "another"),
        ("file", {"content_patterns": [{"path": "a", "must_not_match": ["[[:digit:]]"]}]}, "only Go"),
        ("novel", {}, "novel"),
    ],
)
def test_what_waza_asks_and_nothing_checks_is_listed(tmp_path, kind, config, named):
    assert named in "".join(graded_by(tmp_path, kind, config).unchecked)


@pytest.mark.parametrize("folder", ["good-skill", "named-by-its-key"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_waza_beside_the_skill_as_it_is_really_saved(tmp_path, folder, line_end):
    files = {
        "eval.yaml": WAZA + "graders: [{type: prompt, config: {prompt: Is it polite?}}]\n",
        "tasks/a.yaml": "id: a\ninputs: {prompt_file: a.md}\nexpected: {output_contains: [1.10]}\ngraders:",
        "tasks/a.md": "Count them",
        "tasks/b.yaml": "id: b\ninputs: {prompt: Sing}\nexpected: {should_trigger: false}\n",
        "tasks/c.yaml": "id: c\nenabled: false\n",
        "trigger_tests.yaml": "skill: good-skill\nshould_trigger_prompts:\n  - prompt: How many lines?\n",
    }
    files = {
        f"checks/{folder}/{path}": "\ufeff" + text.replace("\n", line_end) for path, text in files.items()
    }
    write_folder(tmp_path, {".git/HEAD": "", ".waza.yaml": "paths: {evals: checks/}", **files})
    loaded = load(write_skill(tmp_path / "skills"), tmp_path)
    first, second = loaded.suite.tasks
    assert (first.prompt, first.expect.matches, first.activate) == ("Count them", [r"(?i)1\.10"], None)
    assert "Is it polite?" in first.expect.rubric[0]
    assert second.activate is False
    assert {case.prompt: case.expected for case in loaded.cases} == {"How many lines?": True, "Sing": False}
    assert loaded.suite.triggers.minimum_repeat_rate == 1
    assert not load(write_skill(tmp_path / "skills", "other"), tmp_path).suite.tasks


@pytest.mark.parametrize("text", ["id: [", "id: two\n", "- a\n", "inputs: {prompt: a, files: 3}"])
def test_a_task_that_cannot_be_read_is_not_passed_over(tmp_path, text):
    with pytest.raises(InputError) as raised:
        waza_task(tmp_path, {"tasks/two.yaml": text}, expected={"output_contains": ["a"]})
    assert str(raised.value.path).endswith("two.yaml")


@pytest.mark.parametrize(
    ("graders", "wanted"),
    [
        ([prints(1)], True),
        ([prints('"0.8"')], True),
        ([prints(0)], False),
        ([prints(0.79)], False),
        ([prints("true")], False),
        ([prints("NaN")], False),
        ([{"type": "deterministic", "run": "true"}], False),
        ([prints(1, 0.8), prints(0, 0.2)], True),
        ([prints(1, 0.7), prints(0, 0.3)], False),
        ([prints(5), prints(0)], False),
        ([prints(0.7, 0.1), {"type": "llm_rubric", "rubric": "Polite?", "weight": 0.9}], False),
    ],
)
def test_skillgrade_goes_by_the_printed_score(tmp_path, graders, wanted):
    [task] = load(write_skill(tmp_path, files={"eval.yaml": skillgrade(*graders)})).suite.tasks
    assert passes(task, Said("Done")) is wanted


def test_another_tools_eval_yaml_is_neither(tmp_path):
    other = "executor: local\nitems:\n  - instruction: Count\n"
    place = Place(scan(write_skill(tmp_path, files={"eval.yaml": other})), "good-skill")
    assert not any(one.read(place).sources for one in FORMATS)


def test_an_edited_grader_does_not_pass(tmp_path):
    grader = {"graders/check.sh": """test -f done && echo '{"score": 1}'"""}
    suite = skillgrade({"type": "deterministic", "run": "bash graders/check.sh"})
    [task] = load(write_skill(tmp_path, files={"eval.yaml": suite, **grader})).suite.tasks
    assert task.files == ["graders"]
    assert passes(task, Said("Done", folder=write_folder(tmp_path / "a", {**grader, "done": ""})))
    edited = write_folder(tmp_path / "b", {"graders/check.sh": prints(1)["run"]})
    assert not passes(task, Said("Done", folder=edited))


def test_skillgrade_installs_programs_and_lists_what_it_cannot(tmp_path):
    workspace = [{"src": "lint", "dest": "/usr/local/bin/lint"}, {"src": "lint", "dest": "/etc/lint"}, "gone"]
    defaults = {"docker": {"setup": "apt-get install jq"}}
    suite = skillgrade(
        prints(1) | {"setup": "npm i ajv"}, {"type": "x"}, defaults=defaults, workspace=workspace
    )
    loaded = load(write_skill(tmp_path, files={"eval.yaml": suite, "lint": "#!/bin/sh"})).suite
    assert loaded.environment.prepare == 'install -- lint "$BURDEN_ENV"/bin/lint\nnpm i ajv'
    for line, word in zip(loaded.tasks[0].unchecked, ("/etc/lint", "gone", "apt-get", "`x`"), strict=True):
        assert word in line


def test_skillgrade_above_the_skill_reads_no_private_file(tmp_path):
    repository = write_folder(tmp_path / "repo", {".git/HEAD": "", ".env": "KEY=1", "ask.md": "Count!"})
    (tmp_path / "outside.md").write_text("Private")
    root = write_skill(repository / "skills")

    def prompt(instruction):
        (repository / "eval.yaml").write_text(skillgrade(prints(1), instruction=instruction))
        return load(root, repository).suite.tasks[0].prompt

    assert (prompt("ask.md"), prompt("../outside.md")) == ("Count!", "../outside.md")
    assert not load(write_skill(repository / "elsewhere"), repository).suite.tasks
    with pytest.raises(InputError, match="hidden"):
        prompt(".env")


def test_inputs_reach_their_places_in_a_real_run(burden, tmp_path):
    check = """[ "$(cat one/a.txt two/b.txt all/a.txt)" = 121 ] && [ ! -e data ] && echo '{"score": 1}'"""
    places = {"data/x/a.txt": "one/", "data/y/a.txt": "/workspace/two/b.txt", "data/x": "all"}
    workspace = [{"src": source, "dest": to} for source, to in places.items()]
    suite = skillgrade({"type": "deterministic", "run": check}, workspace=workspace)
    root = write_skill(tmp_path, files={"eval.yaml": suite, "data/x/a.txt": "1", "data/y/a.txt": "2"})
    with endpoint(capable("api", "good-skill", wants=["Count"], proof="count.py", output="Done")) as server:
        flags = ["--host", "api", "--model", "m", "--base-url", server.url, "--out", tmp_path / "out"]
        burden("skill", "run", root, *flags)
    [evidence] = (tmp_path / "out").rglob("artifacts.json")
    [task] = json.loads(evidence.read_text())["tasks"]
    assert task["baseline"][0]["assertions"] == [{"name": "the command succeeds", "passed": True}]
    assert not list((tmp_path / "out").rglob("eval.yaml"))


def test_a_program_that_is_kept_out_still_grades_in_a_real_run(burden, tmp_path):
    grader = {"type": "program", "config": {"command": "sh", "args": ["graders/check.sh"]}}
    task = json.dumps({"id": "one", "inputs": {"prompt": "Count"}, "graders": [grader]})
    files = {"eval.yaml": WAZA, "tasks/one.yaml": task, "graders/check.sh": "grep -q ."}
    root = write_skill(tmp_path, files=files | {"README.md": "See graders/check.sh."})
    with endpoint(capable("api", "good-skill", wants=["Count"], proof="count.py", output="Done")) as server:
        flags = ["--host", "api", "--model", "m", "--base-url", server.url, "--out", tmp_path / "out"]
        burden("skill", "run", root, *flags)
    [evidence] = (tmp_path / "out").rglob("artifacts.json")
    [task] = json.loads(evidence.read_text())["tasks"]
    assert [one["passed"] for one in task["baseline"][0]["assertions"]] == [True]
    assert not list((tmp_path / "out").rglob("check.sh"))
