"""`plan grade` on Markdown: what is derived, and what only the operator can give."""

from pathlib import Path

import pytest

from burden.plan.run.loading import load

from support.features import KIRO, SPEC_KIT, write_feature
from support.repositories import Repository

GOAL = "# Reminders\n\n- The nightly job emails each borrower once.\n"
PLAN = """\
# Remind borrowers

## Requirements
Risk: low

- R1: The nightly job emails each borrower once.

## Tasks
### Task 1: Add the reminded_on column
- Files: `src/loans/schema.py`
- Run: `pytest tests/test_schema.py`
- Expected: a new loan has no reminder date

### Task 2: Send reminders
- Files: `src/loans/nightly.py`
- After: Task 1
- Review: a volunteer starts the job twice, and reads the test inbox
- Expected: two runs deliver one email

## Rollback
- When: a borrower reports a repeated reminder
- Steps: remove loans.nightly from the crontab
- Check: the mail log shows no reminder on the following night
"""
DECISION = (
    "- {id: D1, subject: sent mail, value: cannot be recalled, status: accepted, by: {kind: human, id: ana}}"
)


@pytest.fixture
def grade(burden, tmp_path):
    (tmp_path / "goal.md").write_text(GOAL)

    def run(*flags, plan=PLAN):
        (tmp_path / "plan.md").write_bytes(plan.encode())
        return burden("plan", "grade", "plan.md", *flags, "--json")

    return run


@pytest.mark.parametrize("plan", [PLAN, "\ufeff" + PLAN.replace("\n", "\r\n")])
def test_a_plan_passes_with_a_goal(grade, plan):
    result = grade("--goal", "goal.md", plan=plan)
    assert (result.exit, result.json["passed"], result.json["form"]) == (0, True, "markdown")
    assert result.json["counts"] == {"requirements": 1, "tasks": 2}


@pytest.mark.parametrize("flags", [(), ("--goal", "plan.md"), ("--goal", "./link.md"), ("--goal", "copy.md")])
def test_its_own_words_give_no_pass(grade, tmp_path, flags):
    (tmp_path / "link.md").symlink_to("plan.md")
    (tmp_path / "copy.md").write_text(PLAN)
    result = grade(*flags)
    assert (result.exit, result.json["status"], result.json["passed"]) == (3, "NOT TESTED", False)
    assert result.json["outcome"] == "not-tested"
    assert "GOAL-MISSING" in result.codes


def test_with_no_goal_a_reference_to_one_is_no_fault(grade):
    plan = PLAN.replace("once.\n", "once.\n  - Covers: C9\n")
    assert grade(plan=plan).json["outcome"] == "not-tested"
    assert "REF-ORPHAN" in grade("--goal", "goal.md", plan=plan).codes


def test_a_clause_that_is_not_covered_is_found_in_the_goal(grade, tmp_path):
    (tmp_path / "goal.md").write_text(GOAL + "- Old loans lose their borrower.\n")
    excused = PLAN + "\n## Non-goals\n- Old loans lose their borrower.\n- Text messages\n"
    result = grade("--goal", "goal.md", plan=excused)
    [uncovered], [invalid] = result.findings("REQ-UNCOVERED"), result.findings("NONGOAL-INVALID")
    assert (uncovered["path"], uncovered["line"], invalid["path"]) == ("goal.md", 4, "plan.md")
    assert "`Covers: C1`" in uncovered["fix"]


def test_only_an_id_that_the_author_wrote_names_a_clause(grade, tmp_path):
    (tmp_path / "goal.md").write_text("- R1: Borrowers hear from us before a loan is due.\n")
    assert grade("--goal", "goal.md").exit == 0
    assert "REQ-UNCOVERED" in grade("--goal", "goal.md", plan=PLAN.replace("- R1: ", "- ")).codes


def test_a_plan_with_no_requirements_takes_the_goals(grade):
    plan = PLAN.replace("- R1: The nightly job emails each borrower once.\n", "")
    assert grade("--goal", "goal.md", plan=plan).exit == 0


def test_only_the_operators_decision_approves(grade, tmp_path):
    plan = (
        PLAN + "- Irreversible: a sent email stays sent\n- Compensation: write an apology to each borrower\n"
    )
    plan += "- Approved: D1\n"
    assert grade("--goal", "goal.md", plan=plan).json["outcome"] == "clarify"
    (tmp_path / "decisions.yaml").write_text(DECISION)
    assert grade("--goal", "goal.md", "--decisions", "decisions.yaml", plan=plan).exit == 0


def test_an_assumption_does_not_answer_the_operators_question_of_the_same_id(grade, tmp_path):
    (tmp_path / "d.yaml").write_text(
        "decisions: []\nambiguities: [{id: A1, question: Which sender?, impact: low, class: other}]"
    )
    plan = PLAN + "\n## Assumptions\n- The email is plain text, because that reads everywhere\n"
    assert grade("--goal", "goal.md", plan=plan).exit == 0
    assert grade("--goal", "goal.md", "--decisions", "d.yaml", plan=plan).json["outcome"] == "clarify"


@pytest.mark.parametrize("flags", [("--forbid", "src/loans/schema.py"), ("--allow", "src/loans/nightly.py")])
def test_the_scope_is_the_operators(grade, flags):
    [finding] = grade("--goal", "goal.md", *flags).findings("SCOPE-WRONG")
    assert (finding["path"], finding["line"]) == ("plan.md", 9)


def test_a_context_takes_no_goal_beside_it(grade):
    assert grade("--goal", "goal.md", "--context", "context.yaml").exit == 2


def test_an_empty_file_is_bad_input(grade):
    assert grade("--goal", "goal.md", plan="\n").exit == 2


def test_a_pin_holds_the_plan_to_its_goal(grade, tmp_path):
    pin = grade("--goal", "goal.md").findings("PLAN-UNPINNED")[0]["message"].split("`")[1]
    plan = PLAN.replace("\n\n", f"\n\n{pin}\n\n", 1)
    result = grade("--goal", "goal.md", plan=plan)
    assert (result.exit, "PLAN-UNPINNED" in result.codes) == (0, False)
    (tmp_path / "goal.md").write_text(GOAL + "\n## Nice to have\n- Text messages\n")
    [stale] = grade("--goal", "goal.md", plan=plan).findings("PLAN-STALE")
    assert (stale["path"], stale["line"]) == ("plan.md", 3)
    assert grade("--goal", "goal.md", plan=plan.replace(pin, "Pinned: goal soon")).exit == 2


def test_a_pin_holds_the_plan_to_its_commit(grade, tmp_path):
    Repository(tmp_path)
    plan = PLAN.replace("\n\n", "\n\nPinned: commit 0123456\n\n", 1)
    [stale] = grade("--goal", "goal.md", "--repo", ".", plan=plan).findings("PLAN-STALE")
    assert (stale["path"], stale["line"]) == ("plan.md", 3)
    assert "PLAN-STALE" not in grade("--goal", "goal.md", "--repo", ".").codes


@pytest.mark.parametrize(("files", "form"), [(SPEC_KIT, "speckit"), (KIRO, "kiro")])
def test_a_folder_is_graded_in_the_words_of_markdown(burden, tmp_path, files, form):
    write_feature(tmp_path / "loans", files)
    report = burden("plan", "grade", "loans", "--json").json
    assert report["form"] == form
    assert burden("plan", "grade", "loans/tasks.md", "--json").json["counts"] == report["counts"]
    for finding in report["findings"]:
        assert finding["path"].endswith(".md")
        assert not any(key in finding["fix"] for key in ("Ref`", "Refs`", "proofBoundary", "`paths`"))


def test_text_is_loaded_as_its_file_is(tmp_path):
    path = tmp_path / "plan.md"
    from_text = load(path, text=PLAN).plan
    path.write_text(PLAN)
    assert load(path).plan == from_text


def test_import_takes_one_file(burden, tmp_path):
    (tmp_path / "plan.md").write_text(PLAN)
    assert burden("plan", "import", "plan.md", "-o", "out").exit == 0
    report = burden("plan", "grade", "out/plan.yaml", "--context", "out/context.yaml", "--json").json
    assert (report["passed"], report["counts"]["tasks"]) == (False, 2)


@pytest.mark.parametrize(
    ("title", "is_cut"),
    [
        ("Close issue #12 and tell its author", True),
        ("Close issue # 12", True),
        ('"Close issue #12"', False),
        ("Close the issue  # a comment", False),
        ("Port it to C#", False),
    ],
)
def test_a_yaml_value_cut_at_a_hash_is_reported(burden, tmp_path, title, is_cut):
    (tmp_path / "plan.md").write_text(PLAN)
    burden("plan", "import", "plan.md", "-o", "out")
    path = Path("out/plan.yaml")
    path.write_text(path.read_text().replace("Send reminders", title))
    assert ("VALUE-CUT" in burden("plan", "grade", path, "--json").codes) == is_cut
