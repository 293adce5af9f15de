"""Lanes that differ by skills or instructions, on the real hosts. Every model here is simulated."""

import json
import os
import shutil

import pytest

from burden.capture import hosts
from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob, Skill
from burden.capture.wire.model import Reply
from burden.cohort.lanes.guidance import Guidance
from burden.cohort.lanes.results import load_result
from burden.cohort.ledger.receipts import Attempt
from burden.cohort.study.folder import read_cohort
from burden.cohort.study.model import configuration_digest

from support.endpoints import endpoint
from support.histories import CODE, FILES, FIX, TESTS, History, add, command_lane, start_study, tasks
from support.repositories import Repository

OURS, THEIRS, ABOUT = "Prefer the walrus.", "Prefer the heron.", "Adds as an otter does."
GIVEN = {"instructions": "guide.md", "skills": ["skills/adding"]}
SKILL = "skills/adding/SKILL.md"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """One unit, whose base has its own instructions for each host."""
    root = tmp_path_factory.mktemp("guidance")
    own = dict.fromkeys(("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/style.md"), THEIRS)
    repository = Repository(root / "repository", FILES | own | {"calc/part1.py": CODE.format(n=1, sign="-")})
    repository.write("calc/part1.py", CODE.format(n=1, sign="+"))
    repository.write("tests/test_part1.py", TESTS.format(n=1))
    folder = start_study(root / "study")
    add(folder, History(repository, [repository.commit("Make add_1 add, where it subtracts")]))
    (folder / "guide.md").write_text(OURS)
    (folder / "skills/adding/evals").mkdir(parents=True)
    (folder / "skills/adding/evals/burden.yaml").write_text("The answers.")
    (folder / SKILL).write_text(f"---\nname: adding\ndescription: {ABOUT}\n---\nAdd.\n")
    return folder


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made, tmp_path / "study")


def freeze(burden, folder, *flags, **lanes):
    return burden("cohort", "freeze", start_study(folder, **lanes), "--json", *flags)


def fixer(**keys):
    return command_lane("fixer", FIX) | keys


def result_of(folder, lane):
    receipts = (entry.receipt for entry in read_cohort(folder).entries)
    (attempt,) = (one for one in receipts if isinstance(one, Attempt) and one.lane == lane)
    return load_result(folder, attempt.unit, lane, attempt.revision, tasks(folder)[0].base)


def sent(burden, folder, host, **lanes):
    """By lane, which of the two instructions its model was sent, and whether the skill."""
    marks = {OURS: OURS, THEIRS: THEIRS, SKILL: hosts.load(host).listing("adding")}
    with (
        endpoint(lambda _: Reply("Nothing to do.")) as one,
        endpoint(lambda _: Reply("Nothing to do.")) as other,
    ):
        servers = {"candidate": one, "baseline": other}
        agent = {"kind": "agent", "host": host, "model": "simulated"}
        lanes = {name: agent | {"id": name, "baseUrl": servers[name].url} | lanes[name] for name in servers}
        assert freeze(burden, folder, **lanes).exit == 0
        assert burden("cohort", "run", folder).exit == 0
    return {
        name: {key for key, mark in marks.items() for got in server.requests if mark in got.request.text}
        for name, server in servers.items()
    }


@pytest.mark.parametrize("host", ["claude-code", "codex", "api"])
def test_the_model_is_sent_instructions_and_skills_in_one_lane_and_not_the_other(burden, folder, host):
    found = sent(burden, folder, host, candidate=GIVEN, baseline={"instructions": "none"})
    assert found == {"candidate": {OURS, SKILL}, "baseline": set()}
    assert result_of(folder, "candidate").tree == result_of(folder, "baseline").tree == tasks(folder)[0].base
    assert "CONFIGURATION-CHANGED" not in burden("cohort", "evaluate", folder, "--json").errors


def test_a_lane_that_states_no_instructions_has_the_repositorys(burden, folder):
    found = sent(burden, folder, "codex", candidate={}, baseline={"instructions": "none"})
    assert found == {"candidate": {THEIRS}, "baseline": set()}


def test_what_the_agent_does_to_its_instructions_and_skills_is_no_part_of_its_result(burden, folder):
    (folder / "skills/adding/.DS_Store").write_text("Not sealed.")
    line = f"find .agents -type f; {FIX[-1]}; echo x | tee AGENTS.md CLAUDE.md .agents/{SKILL} >/dev/null"
    assert freeze(burden, folder, candidate=command_lane("editor", ["sh", "-c", line]) | GIVEN).exit == 0
    assert burden("cohort", "run", folder, "--json").json["lanes"]["candidate"]["verified"] == 1
    (tree, said), base = result_of(folder, "candidate"), tasks(folder)[0].base
    assert (tree.paths, tree.changed_from(base).paths) == (base.paths, {"calc/part1.py"})
    assert said.split() == [f".agents/{SKILL}"]


def test_a_skill_installed_through_a_link_replaces_the_repositorys_and_stays_out_of_the_result():
    links = {".claude/skills": "../.agents/skills"}
    base = Snapshot({".agents/skills/adding/old.md": Blob(b"old"), "AGENTS.md": Blob(b"theirs")}, links)
    guidance = Guidance("claude-code", {"adding": Skill(ABOUT, {})}, None, replaces_instructions=False)
    assert guidance.start_from(base).paths == {"AGENTS.md", ".claude/skills"}
    left = Snapshot({f".agents/{SKILL}": Blob(b"edited"), "AGENTS.md": Blob(b"edited")}, links)
    assert guidance.result_of(left, base) == base.under(Snapshot({"AGENTS.md": Blob(b"edited")}))


@pytest.mark.parametrize("name", ["guide.md", SKILL])
def test_the_files_are_sealed_and_are_part_of_the_configuration(burden, folder, name):
    def configuration():
        assert freeze(burden, folder, "--force", candidate=fixer(**GIVEN)).exit == 0
        return configuration_digest(read_cohort(folder).preregistration.study.candidate)

    before = configuration()
    assert before in (folder / "lanes.csv").read_text()
    (folder / "study.yaml").write_text(json.dumps(json.loads((folder / "study.yaml").read_text())))
    assert not read_cohort(folder).changed_sources
    with (folder / name).open("a") as stream:
        stream.write("More.\n")
    assert burden("cohort", "run", folder, "--json").errors == {"SOURCE-STALE"}
    assert configuration() != before


@pytest.mark.parametrize(
    ("lane", "said"),
    [
        (fixer(instructions="nowhere.md"), "names nothing"),
        (fixer(instructions="skills"), "must name a file"),
        (fixer(skills=["skills"]), "a folder with a SKILL.md"),
        (fixer(skills=["../study"]), "not a path inside"),
        ({"id": "people", "kind": "manual", "instructions": "none"}, "a person's"),
    ],
)
def test_a_freeze_refuses_what_cannot_be_given_to_a_lane(burden, folder, lane, said):
    error = freeze(burden, folder, baseline=lane | {"id": "other"}).json["error"]
    assert "The baseline's" in error["message"]
    assert said in error["message"]


def test_a_link_in_a_skill_is_refused(burden, folder):
    os.symlink("../../guide.md", folder / "skills/adding/more.md")
    assert "has a link" in freeze(burden, folder, candidate=fixer(**GIVEN)).json["error"]["message"]


@pytest.mark.parametrize(
    ("text", "said"),
    [("Add.\n", "No host would offer"), ("---\nname: adding\ndescription: a\n---\n", "two skills")],
)
def test_a_skill_that_would_not_be_offered_stops_the_run(burden, folder, text, said):
    (folder / "other").mkdir()
    (folder / "other/SKILL.md").write_text(text)
    assert freeze(burden, folder, candidate=fixer(skills=["skills/adding", "other"])).exit == 0
    assert said in burden("cohort", "run", folder, "--json").json["error"]["message"]
    assert not read_cohort(folder).entries
