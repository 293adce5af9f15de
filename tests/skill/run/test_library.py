import shutil
from pathlib import Path

import pytest

from support.endpoints import endpoint
from support.repositories import Repository
from support.skills import write_skill


@pytest.fixture
def library(burden, quick):
    shutil.copytree(quick.write(), "skills/good-skill")
    return lambda *flags: burden("skill", "run", "skills", "--json", *flags)


def statuses(result):
    return {skill["path"]: skill["status"] for skill in result.json["skills"]}


def test_one_report_has_the_worst_status(library):
    write_skill("skills", "a-bad-suite", files={"evals/burden.yaml": "["})
    write_skill("skills", "empty", body="")
    result = library()
    assert statuses(result) == {
        "skills/a-bad-suite": "BLOCKED",
        "skills/empty": "FAIL",
        "skills/good-skill": "PASS",
    }
    assert (result.exit, result.json["passed"], "SKILL-NOT-RUN" in result.errors) == (1, False, True)
    assert Path(".burden/release/good-skill/SKILL.md").is_file()


def test_only_changed_skills_are_run(library, tmp_path):
    write_skill("skills", "empty", body="")
    repository = Repository(tmp_path)
    assert (library("--changed-since", "main").exit, Path(".burden").exists()) == (0, False)
    repository.write("skills/good-skill/evals/notes.md")
    assert list(statuses(library("--changed-since", "main"))) == ["skills/good-skill"]


def test_a_misnamed_skill_fails_the_folder(library):
    Path("skills/good-skill/SKILL.md").rename("skills/good-skill/SKILLS.md")
    assert statuses(library()) == {"skills/good-skill": "FAIL"}


def test_two_skills_cannot_share_a_candidate(library):
    write_skill("skills/more")
    assert "would both be" in library().json["error"]["message"]


def test_trials_add_up_and_share_one_budget(library, model):
    with endpoint(model) as server:
        flags = ("--host", "api", "--model", "m", "--base-url", server.url)
        one = library(*flags, "--dry-run").json["trials"]
        twin = Path(shutil.copytree("skills/good-skill", "skills/twin"), "SKILL.md")
        twin.write_text(twin.read_text().replace("good-skill", "twin"))
        assert library(*flags, "--dry-run").json["trials"] == 2 * one > 0
        result = library(*flags, "--max-tokens", "300", "--jobs", "1")
    assert (result.json["status"], len(server.requests)) == ("BLOCKED", 3)
