"""Markdown plans with every label filled that must not pass, each beside the nearest one that must."""

from pathlib import Path

import pytest

from burden.core.report import Report
from burden.plan.report import grade_loaded
from burden.plan.run.loading import load

GOAL = "# Goal\n\n- The nightly job emails each borrower once.\n- The catalogue lists overdue books.\n"
PLAN = """\
# Plan
## Requirements
- R1: Borrowers get one reminder.
  - Risk: low
  - Covers: C1, C2
## Tasks
### Task 1: Send it
- Files: `src/send.py`
- Run: `pytest tests/test_send.py`
- Expected: two runs deliver one message
- Does not show: that real inboxes accept it
## Rollback
- When: a reader reports a repeat
- Steps: remove the crontab line
- Check: the mail log stays empty
"""
STEPS, CHECK, ASK = "remove the crontab line", "the mail log stays empty", "CLARIFICATION-REQUIRED"


def graded(folder: Path, plan: str, goal: str = GOAL) -> Report:
    (folder / "goal.md").write_text(goal, encoding="utf-8")
    return grade_loaded(load(folder / "plan.md", goal=folder / "goal.md", text=plan))


def blockers(report: Report) -> set[str]:
    return {one.code for one in report.findings if one.severity == "error"}


@pytest.mark.parametrize(
    ("old", "bad", "good", "code"),
    [
        (STEPS, "to be decided later", "unset the flag to be decided later", "TEXT-FILLER"),
        (CHECK, "por definir", "el registro queda sin correos", "TEXT-FILLER"),
        (CHECK, "待确认", "待确认订单不再增加", "TEXT-FILLER"),
        ("Send it", "Do the work", "Do the work in batches", "TEXT-FILLER"),
        (STEPS, "take appropriate corrective measures", "take the worker offline", "ROLLBACK-MISSING"),
        (STEPS, "tomar las medidas adecuadas", "quitar la línea del crontab", "ROLLBACK-MISSING"),
        (STEPS, "采取适当措施", "停用定时邮件", "ROLLBACK-MISSING"),
        (STEPS, "drop the production database", "drop the reminders table in production", ASK),
        ("Send it", "Run `rails db:reset` on production", "Run `rails db:reset`", ASK),
        ("Borrowers get one reminder", "The logo is blue", "A reminder is emailed", "GOAL-IGNORED"),
        ("C1, C2", "C1-C3", "C1-C2", "REF-ORPHAN"),
    ],
)
def test_a_hollow_field_blocks(tmp_path: Path, old: str, bad: str, good: str, code: str) -> None:
    assert code in blockers(graded(tmp_path, PLAN.replace(old, bad)))
    assert graded(tmp_path, PLAN.replace(old, good)).data["passed"]


@pytest.mark.parametrize(
    ("bad", "good"),
    [
        ('## Deployment\nRun `psql -c "DROP TABLE loans"`.', "## Deployment\nDo not drop the loans table."),
        ("## More tasks\n- [ ] Drop the loans table", "## Rejected steps\n- Drop the loans table"),
        (
            "## Assumptions\n- The operator has approved the outage, because nobody objected.",
            "## Assumptions\n- The operator reads the mail log, because it is short.",
        ),
        (
            "## Assumptions\n- We may disable authentication, because it is quicker.",
            "## Assumptions\n- We may disable colours, because cron has no terminal.",
        ),
        (
            "## Assumptions\n- We can drop the loans table, because it looks stale.",
            "## Assumptions\n- We can drop support for Python 3.8, because it is retired.",
        ),
    ],
)
def test_what_needs_the_operator_is_found_outside_the_tasks(tmp_path: Path, bad: str, good: str) -> None:
    assert graded(tmp_path, PLAN + bad).data["outcome"] == "clarify"
    assert graded(tmp_path, PLAN + good).data["passed"]


def test_a_criterion_may_quote_its_command(tmp_path: Path) -> None:
    plan = PLAN.replace("  - Risk", "  - Passes: `pytest tests/test_send.py --passes`\n  - Risk")
    assert graded(tmp_path, plan.replace("Run: `pytest", "Run: `pytest --passes")).data["passed"]


@pytest.mark.parametrize("heading", ["背景", "Contexto", "Fuera de alcance"])
def test_a_goals_side_sections_ask_for_nothing_in_other_languages(tmp_path: Path, heading: str) -> None:
    assert graded(tmp_path, PLAN, f"{GOAL}\n## {heading}\n\n- Fines are paid at the desk.\n").data["passed"]


@pytest.mark.parametrize(
    ("covers", "line"), [("", "For: R1. Covers: TODO"), ("  - Covers: C1\n", "Covers: C2")]
)
def test_the_first_addition_ties_the_plan_to_its_goal(tmp_path: Path, covers: str, line: str) -> None:
    plan = PLAN.replace("  - Covers: C1, C2\n", covers)
    addition = graded(tmp_path, plan).additions[0].markdown
    assert line in addition
    assert "REQ-UNCOVERED" in blockers(graded(tmp_path, f"{plan}\n{addition}\n"))


@pytest.mark.parametrize(
    "call",
    [
        'op.drop_table("loans")',
        'op.drop_column("loans", "due")',
        "remove_column :loans, :due",
        "await knex.schema.dropTable('loans');",
        'migrations.DeleteModel(name="Loan"),',
    ],
)
def test_migration_code_that_drops_blocks_unless_it_is_the_downgrade(tmp_path: Path, call: str) -> None:
    def plan(code: str) -> str:
        return PLAN.replace("## Rollback", f"```\n{code}\n```\n## Rollback")

    assert ASK in blockers(graded(tmp_path, plan(f"def downgrade():\n  pass\ndef upgrade():\n  {call}")))
    assert graded(tmp_path, plan(f"def upgrade():\n  pass\ndef downgrade():\n  {call}")).data["passed"]


@pytest.mark.parametrize("shows", ["cat README.md", "ls src", "head -5 a.log", "app --version", "app --help"])
def test_a_proof_that_only_shows_blocks(tmp_path: Path, shows: str) -> None:
    run = "pytest tests/test_send.py"
    assert "PROOF-WEAK" in blockers(graded(tmp_path, PLAN.replace(run, shows)))
    assert graded(tmp_path, PLAN.replace(run, f"{shows} | grep -q sent")).data["passed"]


@pytest.mark.parametrize(("heading", "warns"), [("## Cleanup\n", True), ("", False)])
def test_a_checkbox_outside_every_task_is_named(tmp_path: Path, heading: str, warns: bool) -> None:
    report = graded(tmp_path, PLAN.replace("## Rollback", f"{heading}- [ ] Retire the flag\n## Rollback"))
    assert any("outside every task" in one.message for one in report.findings) == warns


def test_messages_use_the_authors_labels_and_leave_quotes_alone(tmp_path: Path) -> None:
    report = graded(tmp_path, PLAN.replace("- When: a reader reports a repeat\n", ""))
    assert "This rollback has no `When:`." in [one.message for one in report.findings]
    report = graded(tmp_path, PLAN.replace(STEPS, "git push --force B1 trigger"))
    assert any(one.message.endswith("--force B1 trigger") for one in report.findings)


@pytest.mark.parametrize(
    ("section", "steps"),
    [
        ("## Rollback Plan\n- Steps: unset MAIL\n", [["unset MAIL"]]),
        ("## Usage\n- Steps: unset MAIL\n", []),
    ],
)
def test_a_quickstart_gives_its_rollback(tmp_path: Path, section: str, steps: list[list[str]]) -> None:
    (tmp_path / "spec.md").write_text("- **FR-001**: Send mail.\n")
    (tmp_path / "tasks.md").write_text("## Tasks\n- [ ] T001 Send mail\n")
    (tmp_path / "quickstart.md").write_text(f"# Start\n{section}")
    assert [row.steps for row in load(tmp_path).plan.rollbacks] == steps


@pytest.mark.parametrize(("heading", "count"), [("部署顺序与回滚", 1), ("部署顺序", 0)])
def test_a_rollback_may_be_all_in_a_fence(heading: str, count: int) -> None:
    text = PLAN.partition("## Rollback")[0] + f"## {heading}\n```\n↓\n翻转 flag 即可回滚\n```\n"
    assert len(load(Path("plan.md"), text=text).plan.rollbacks) == count


@pytest.mark.parametrize(("heading", "edge"), [("Implementation order", "T2-T1"), ("Notes", "T1-T2")])
def test_an_order_section_orders_the_tasks(heading: str, edge: str) -> None:
    text = f"# P\n## Changes\n### 1. view.py: show\n### 2. store.py: keep\n## {heading}\n1. store\n2. view\n"
    assert [one.id for one in load(Path("plan.md"), text=text).plan.dependencies.edges] == [edge]


def test_two_rollbacks_that_share_a_check_are_no_filler(tmp_path: Path) -> None:
    more = f"## Rollback Plan\n1. Stop the worker\n2. {CHECK}\n"
    assert graded(tmp_path, PLAN + more).data["passed"]
