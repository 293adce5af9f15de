import os
import shlex
from pathlib import Path

import pytest

from burden.core.errors import InputError
from burden.plan.documents import read_context, read_plan

from support.features import KIRO, SPEC_KIT, write_feature
from support.repositories import Repository

IMPORT = ("plan", "import", "specs/loans", "-o", "out")
GRADE = ("plan", "grade", "out/plan.yaml", "--context", "out/context.yaml", "--json")


@pytest.fixture
def folder(tmp_path):
    return write_feature(tmp_path / "specs/loans", SPEC_KIT)


def test_it_gives_counts_and_ends_with_a_grade_command_that_runs(burden, folder):
    result = burden(*IMPORT)
    first, *_, last = result.out.splitlines()
    assert result.exit == 0
    assert first == (
        "Imported loans (Spec Kit): 5 requirements, 4 criteria, 4 tasks, 4 paths, 3 dependencies, "
        "1 non-goal and 1 open question."
    )
    assert burden(*shlex.split(last)[2:]).exit == 1


@pytest.mark.parametrize("files", [SPEC_KIT, KIRO])
def test_what_the_source_does_not_state_stays_empty(burden, tmp_path, files):
    # A test task states a proof, so this one is made a task of another kind.
    files = {name: text.replace("1.2 Test it", "1.2 Document it") for name, text in files.items()}
    write_feature(tmp_path / "specs/loans", files)
    Repository(tmp_path)
    burden(*IMPORT)
    plan, context = read_plan(Path("out/plan.yaml")), read_context(Path("out/context.yaml"))
    assert {(row.risk, row.proof_boundary) for row in plan.requirements} == {("", "")}
    assert {one.check for row in plan.requirements for one in row.criteria} == {""}
    assert {row.authority for row in [*plan.sources, *context.sources]} == {""}
    assert [row.decision_ref for row in context.candidate_exclusions] == [""]
    assert (
        plan.risks == plan.verification == plan.rollbacks == context.decisions == context.scope.allowed == []
    )
    assert not burden(*GRADE).codes & {"PLAN-STALE", "REF-ORPHAN", "ID-DUPLICATE", "DEP-EDGE", "DEP-NODES"}


@pytest.mark.parametrize(
    ("code", "file", "line"),
    [
        ("ROLLBACK-MISSING", "tasks.md", 5),
        ("RISK-MISSING", "spec.md", 5),
        ("NONGOAL-INVALID", "spec.md", 32),
        ("CLARIFICATION-REQUIRED", "spec.md", 24),
    ],
)
def test_the_grade_points_at_the_markdown(burden, folder, code, file, line):
    burden(*IMPORT)
    first = burden(*GRADE).findings(code)[0]
    assert (Path(first["path"]), first["line"]) == (Path("specs/loans", file), line)


def test_the_reason_for_a_stated_order_is_the_line_that_states_it(burden, folder):
    burden(*IMPORT)
    plan = read_plan(Path(GRADE[2]))
    edge = next(one for one in plan.dependencies.edges if one.rationale.startswith("tasks.md:10 "))
    assert plan.origins[f"edges/{edge.id}"].endswith("specs/loans/tasks.md:10")


def test_in_a_repository_an_edit_to_the_markdown_makes_the_plan_stale(burden, folder, tmp_path):
    repository = Repository(tmp_path)
    burden(*IMPORT)
    assert read_plan(Path("out/plan.yaml")).binding.repository_commit == repository.first
    assert "PLAN-STALE" not in burden(*GRADE, "--repo", ".").codes
    repository.write("specs/loans/tasks.md")
    assert "PLAN-STALE" in burden(*GRADE, "--repo", ".").codes


def test_outside_a_repository_the_operator_is_asked_for_a_commit(burden, folder):
    burden(*IMPORT)
    (stale,) = burden(*GRADE).findings("PLAN-STALE")
    assert "repository.commit" in stale["fix"]


def test_a_warning_has_its_place_and_no_terminal_escape(burden, folder):
    write_feature(folder, SPEC_KIT, "tasks.md", "", "- [ ] Print \x1b[2J labels\n")
    out = burden(*IMPORT).out
    assert "warning IMPORT-UNPLACED\n  specs/loans/tasks.md:19  " in out
    assert "\x1b" not in out


def test_a_folder_with_no_tasks_yet_is_imported_with_a_warning(burden, folder):
    (folder / "tasks.md").unlink()
    assert "warning IMPORT-EMPTY\n  specs/loans/tasks.md" in burden(*IMPORT).out


@pytest.mark.parametrize("name", ["plan.yaml", "context.yaml"])
def test_nothing_is_replaced_without_force(burden, folder, name):
    mine = write_feature(Path("out"), {name: "mine"}) / name
    assert "FILE-EXISTS" in burden(*IMPORT).err
    assert (os.listdir("out"), mine.read_text()) == ([name], "mine")
    assert burden(*IMPORT, "--force").exit == 0
    assert mine.read_text() != "mine"


def test_a_failed_write_leaves_neither_document(burden, folder, monkeypatch):
    def full_disk(path, plan, *, force):
        raise InputError("FILE-UNUSABLE", "No space left on device.", path)

    monkeypatch.setattr("burden.plan.run.importing.write_plan", full_disk)
    assert burden(*IMPORT).exit == 2
    assert os.listdir("out") == []


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (".", "such as specs/loans"),
        ("specs/loans/spec.md", "Give its folder: specs/loans"),
        ("nowhere", "FILE-MISSING"),
        ("prose", "There is no requirement here"),
    ],
)
def test_the_wrong_folder_is_refused_with_the_way_out(burden, folder, given, said):
    if given == "prose":
        write_feature(Path("prose"), {"spec.md": "# Some thoughts\n"})
    result = burden("plan", "import", given, "-o", "out")
    assert (result.exit, Path("out").exists()) == (2, False)
    assert said in result.err
