"""`skill compare` from the command line, against a simulated model."""

import json
import shutil
from pathlib import Path

import pytest

from support import judges
from support.endpoints import Status, endpoint
from support.models import says
from support.repositories import Repository
from support.skills import write_skill
from support.suites import Authored


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


@pytest.fixture
def skill(repo):
    skill = Authored(repo.root / "skills")
    skill.suite["triggers"]["runs"] = 1
    del skill.suite["safety"]
    skill.write()
    repo.commit()
    return skill


@pytest.fixture
def compare(burden, skill):
    def run(*flags, server=None, old="git:HEAD"):
        host = ("--host", "api", "--model", "m", "--base-url", server.url) if server else ()
        return burden("skill", "compare", old, skill.write(), "--json", *host, *flags)

    return run


def edit(skill, old, new):
    path = skill.root / "SKILL.md"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_a_fall_is_found_on_the_old_suite_and_the_store_serves_both_commands(
    compare, skill, model, on_api, tmp_path
):
    with endpoint(model) as server:
        on_api(skill, server)
        edit(skill, "Run `scripts/tool.py`.", "")
        skill.suite["tasks"][0]["expect"] = {"requiredTerms": ["fine"]}
        plan = compare("--dry-run", "--runs", "1", server=server).json["plan"]
        assert [(one["kind"], one["onRecord"]) for one in plan] == [
            ("task, none", 1),
            ("task, old", 1),
            ("task, new", 0),
        ]
        result = compare("--report", f"html={tmp_path / 'page.html'}", server=server)
        assert on_api(skill, server).json["spent"]["attempts"] == 0
    assert (result.exit, result.json["verdict"]) == (1, "worse")
    assert "0 of 15" in result.findings("COMPARE-WORSE")[0]["message"]
    assert result.json["suite"] == {"used": "the suite of git:HEAD", "changes": ["changes the task `notes`"]}
    digest = result.json["cases"][0]["new"][0]["transcript"].removeprefix("sha256:")
    assert "Looks fine." in Path(".burden/store/objects", digest).read_text()
    assert "Looks fine." in (tmp_path / "page.html").read_text()


def test_a_description_is_routed_and_more_runs_are_advised(compare, skill, model):
    edit(skill, "Counts", "Adds up")
    with endpoint(model) as server:
        result = compare(server=server)
    assert (result.exit, "COMPARE-UNSETTLED" in result.codes) == (3, True)
    assert result.json["runsToTell"] > 20
    assert [(one["kind"], one["new"]["passes"]) for one in result.json["measures"]] == [
        ("recall", 1),
        ("nearMisses", 1),
        ("success", 1),
    ]
    assert result.json["costs"][0]["new"] == 110


def test_identical_bytes_need_no_trial_but_a_changed_suite_is_shown(compare, skill):
    assert compare().json["findings"] == []
    del skill.suite["tasks"]
    result = compare()
    assert (result.exit, result.json["identical"], "spent" in result.json) == (0, True, False)
    assert "removes the task `notes`" in result.findings("COMPARE-SUITES-DIFFER")[0]["message"]
    (skill.root / "scripts/count.py").chmod(0o755)
    assert compare().json["changedFiles"] == ["scripts/count.py"]


def test_a_file_that_only_one_version_ships_is_not_identical(compare, skill, repo):
    (skill.root / "notes.md").write_text("An answer")
    del skill.suite["tasks"]
    skill.suite["scripts"][0]["files"] = ["notes.md"]
    skill.write()
    repo.commit()
    assert compare().json["identical"]
    del skill.suite["scripts"][0]["files"]
    result = compare()
    assert (result.exit, result.json["changedFiles"]) == (3, ["notes.md"])
    assert any("ships notes.md" in one["message"] for one in result.findings("COMPARE-UNCOVERED"))


def test_a_task_listed_twice_gets_its_own_runs_in_both_commands(compare, skill, repo, model, on_api):
    skill.suite["tasks"].append(skill.suite["tasks"][0] | {"id": "again"})
    skill.write()
    repo.commit()
    with endpoint(model) as server:
        assert on_api(skill, server).json["spent"]["reused"] == 0
        edit(skill, "Run `scripts/tool.py`.", "Run `scripts/tool.py`. Be brief.")
        spent = compare(server=server).json["spent"]
    assert (spent["attempts"], spent["reused"]) == (2, 4)


def test_a_revision_has_its_neighbours_and_line_endings_and_leaves_the_tree_alone(compare, skill, repo):
    repo.write(".gitattributes", "*.md text eol=crlf\n")
    skill.suite["tasks"][0]["workspace"] = "../../docs"
    skill.write()
    repo.commit()
    shutil.rmtree(skill.root)
    repo.git("checkout", "--", ".")
    assert b"\r\n" in (skill.root / "SKILL.md").read_bytes()
    assert (compare().json["identical"], repo.git("status", "--porcelain")) == (True, "")


def test_a_script_change_goes_by_script_checks(compare, skill, repo):
    del skill.suite["tasks"]
    skill.write()
    repo.commit()
    skill.script = "print('milk')"
    assert compare().exit == 0
    skill.script = "raise SystemExit(1)"
    skill.suite["scripts"][0]["expect"] = {"exit": 1}
    assert compare().exit == 1
    assert compare("--suite", skill.root / "evals/burden.yaml").exit == 0
    (skill.root / "scripts/count.py").write_text("import sys\nprint(sys.argv)\n")
    result = compare("--suite", skill.root / "evals/burden.yaml")
    assert result.exit == 3
    assert "scripts/count.py changed" in result.findings("COMPARE-UNCOVERED")[0]["message"]


def test_a_version_cannot_bring_its_own_grader(compare, skill, repo, model):
    skill.script = "raise SystemExit(1)"
    skill.suite["tasks"][0]["expect"] = {"command": ["python3", "{skill}/scripts/tool.py"]}
    del skill.suite["scripts"]
    skill.write()
    repo.commit()
    skill.script = "pass"
    with endpoint(model) as server:
        assert compare(server=server).json["measures"][0]["new"]["passes"] == 0


def test_a_change_that_no_case_meets_is_no_pass(compare, skill, repo):
    edit(skill, "One line", "Two lines")
    assert "There is no model" in compare().findings("LAYER-UNTESTED")[0]["message"]
    del skill.suite["tasks"], skill.suite["triggers"]
    skill.write()
    repo.commit()
    edit(skill, "Two lines", "One line")
    edit(skill, "Counts", "Adds up")
    assert len(compare().findings("COMPARE-UNCOVERED")) == 2


def test_a_rubric_needs_a_judge_and_one_judge_serves_all_arms(compare, skill, repo, model):
    skill.suite["tasks"][0]["expect"] = {"rubric": ['It has a "Summary".']}
    skill.write()
    repo.commit()
    edit(skill, "One line", "Two lines")
    with endpoint(model) as server, judges.judge() as judge:
        assert "RUBRIC-UNJUDGED" in compare(server=server).codes
        (measure,) = compare(*judges.flags(judge), server=server).json["measures"]
    assert [measure[arm]["passes"] for arm in ("none", "old", "new")] == [0, 1, 1]


def test_an_endpoint_fault_is_no_fall_and_two_models_are_no_comparison(compare, skill):
    edit(skill, "One line", "Two lines")
    answers = [Status(401)]
    with endpoint(lambda request: answers[0] if "Two lines" in request.text else says("# Summary")) as server:
        result = compare("--retries", "0", "--jobs", "1", server=server)
        assert (result.json["status"], result.json["verdict"]) == ("BLOCKED", "cannot tell")
        answers[0] = type(says(""))("# Summary", model="another")
        assert "COMPARE-MODELS-DIFFER" in compare(server=server).codes


def test_a_scripted_model_is_a_fixture(compare, skill, tmp_path):
    edit(skill, "One line", "Two lines")
    script = tmp_path / "model.json"
    script.write_text(json.dumps({"scriptVersion": 1, "rules": [{"steps": [{"say": "# Summary"}]}]}))
    result = compare("--host", "api", "--model-script", script)
    assert (result.exit, result.json["fixture"]) == (3, True)


def test_a_plugin_is_compared_skill_by_skill_with_what_they_share(burden, skill, repo):
    repo.write(".claude-plugin/plugin.json", '{"name": "kit"}')
    write_skill(repo.root / "skills", "other")
    repo.commit()
    repo.write("scripts/shared.sh")
    write_skill(repo.root / "skills", "added")
    result = burden("skill", "compare", "git:HEAD", repo.root, "--json")
    assert (result.exit, result.json["runs"]) == (3, 1)
    assert [one["message"].split()[0] for one in result.findings("COMPARE-UNCOVERED")] == [
        "skills/added",
        "scripts/shared.sh",
    ]


def test_bad_arguments(burden, compare, repo, tmp_path):
    def message(result):
        assert result.exit == 2
        return result.json["error"]["message"]

    assert "not one commit" in message(compare(old="git:--output=x"))
    assert "is not in" in message(compare(old=f"git:{repo.first}"))
    assert "No such folder" in message(compare(old=tmp_path / "missing"))
    assert "Give one folder" in message(burden("skill", "compare", "git:a", "git:b", "--json"))
    assert "no Git repository" in message(burden("skill", "compare", "git:a", tmp_path, "--json"))
