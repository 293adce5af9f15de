import re
from pathlib import Path
from xml.sax.saxutils import unescape

import pytest

from burden.core.report import Report
from burden.core.status import Status
from burden.plan.report import grade_loaded
from burden.plan.run.loading import load
from burden.render import html, json, markdown, text

PLAN = """\
# Remind borrowers

## Requirements
- R1: The nightly job emails each borrower once.
  - A second run on the same night sends nothing.
- R2: The handbook says when reminders go out.
  - The loans page gives the number of days.

## Tasks
### Task 1: Send reminders
- Files: `src/loans/nightly.py`
- Serves: R1
### Task 2: Update the handbook
- Files: `docs/handbook.md`
"""
ANSWERS = {
    "Run": "`pytest tests/test_{}.py`",
    "Expected": "two runs deliver one email",
    "Does not show": "that real inboxes accept the message",
    "Serves": "R2",
    "Risk": "low",
    "When": "a borrower reports a repeated reminder",
    "Steps": "remove loans.nightly from the crontab",
    "Check": "the mail log shows no reminder on the following night",
}


def graded(plan: str) -> Report:
    return grade_loaded(load(Path("plan.md"), text=plan))


def pasted(plan: str, report: Report) -> str:
    return "\n\n".join([plan, *(one.markdown for one in report.additions)]) + "\n"


def test_the_additions_with_most_to_gain_come_first_and_use_the_plans_ids() -> None:
    additions = graded(PLAN).additions
    assert [one.markdown.splitlines()[:2] for one in additions] == [
        ["## Verification", "- For: R1"],
        ["## Traceability", "- For: R1. Risk: TODO: low, medium, high or critical"],
        ["## Rollback", "- For: all"],
    ]


@pytest.mark.parametrize(
    "plan", [PLAN, "# Plan\n\n## Tasks\n1. Send the reminders\n2. Update the handbook\n"]
)
def test_additions_pasted_unedited_earn_nothing(plan: str) -> None:
    first = report = graded(plan)
    for _ in range(3):
        plan = pasted(plan, report)
        report = graded(plan)
        assert report.status is Status.FAIL
        assert report.data["coverage"] <= first.data["coverage"]


def test_filling_in_the_additions_leads_to_a_plan_that_breaks_no_rule() -> None:
    plan, report = PLAN, graded(PLAN)
    for _ in range(2):
        plan = re.sub(
            r"([A-Z][a-z ]+): `?TODO: .*",
            lambda m: f"{m[1]}: {ANSWERS[m[1]].format(m.start())}",
            pasted(plan, report),
        )
        before, report = report, graded(plan)
        assert report.data["coverage"] > before.data["coverage"]
    assert [one.message for one in report.findings if one.severity == "error"] == []
    assert (report.status, report.additions) == (Status.NOT_TESTED, ())


@pytest.mark.parametrize("render", [text.render, markdown.render, html.render, json.render])
def test_additions_stand_before_the_scores_in_each_format(render) -> None:
    shown = unescape(render(graded(PLAN)))
    assert shown.index("Steps: TODO") < shown.lower().index("clarification")


def test_a_stated_order_earns_more_than_a_list_and_a_reason_more_again() -> None:
    orders = ("", "- After: Task 1\n", "- After: Task 1, because it describes the job\n")
    values = [graded(PLAN + order).data["dimensions"]["dependencies"]["coverage"] for order in orders]
    assert values == sorted(set(values))


def test_one_proof_for_everything_asks_for_a_proof_of_each_requirement() -> None:
    proof = "## Verification\n- Run: `make test`\n- Expected: the reminder tests pass\n"
    assert any("- For: R2\n  - Run:" in one.markdown for one in graded(PLAN + proof).additions)
