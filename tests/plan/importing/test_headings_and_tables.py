"""Outcomes, tables of tasks, and headings that carry a remark."""

import pytest

from burden.plan.reading.blocks import read_blocks
from burden.plan.reading.feature import ParsedFeature
from burden.plan.reading.requirements import read_requirements
from burden.plan.reading.sections import read_fields
from burden.plan.reading.single import read_single
from burden.plan.reading.single_requirements import read_unnumbered
from burden.plan.reading.single_text import single_blocks

TASKS = "## Tasks\n- [ ] Send the email\n"


def read(text: str) -> ParsedFeature:
    parsed, blocks = ParsedFeature(), single_blocks(f"# Loans\n{text}", "plan.md")
    read_single(blocks, parsed)
    read_fields(blocks, parsed)
    return parsed


@pytest.mark.parametrize(
    ("heading", "count"),
    [("Success Criteria _(mandatory)_", 2), ("Success Criteria *(mandatory)*", 2), ("Notes _(optional)_", 1)],
)
def test_success_criteria_need_no_id(heading: str, count: int) -> None:
    text = f"# Loans\n## Requirements\n- **FR-001**: It MUST remind.\n## {heading}\n- Few are late\n"
    parsed, blocks = ParsedFeature(), read_blocks(text, "spec.md")
    read_requirements(blocks, parsed)
    read_unnumbered(blocks, parsed)
    assert len(parsed.requirements) == count


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("## Outcome\nFew are late.\n", ["Few are late."]),
        ("## Outcome\nIt shipped.\n## Goal\nFew are late.\n", ["Few are late."]),
        ("## Outcomes & Retrospective\nIt shipped.\n", []),
    ],
)
def test_an_outcome_stands_for_a_missing_goal(text: str, found: list[str]) -> None:
    assert [row.text for row in read(text + TASKS).requirements] == found


def test_a_task_serves_the_outcome_beside_it() -> None:
    parsed = read("".join(f"## {name}\n### Outcome\n{name} is sent.\n#{TASKS}" for name in ("Mail", "Text")))
    assert [task.requirements for task in parsed.tasks] == [["R1"], ["R2"]]


@pytest.mark.parametrize(("column", "names"), [("Task", ["T4", "T5", "T2"]), ("Field", ["T1", "T2"])])
def test_a_phase_groups_only_a_table_of_tasks(column: str, names: list[str]) -> None:
    table = f"| # | {column} |\n|---|---|\n| 4 | Add the column |\n| 5 | Fill it |\n"
    assert [task.id for task in read(f"## Phase 1: Store\n{table}## Phase 2: Send\n").tasks] == names


@pytest.mark.parametrize(
    ("heading", "count"),
    [("Verification checklist after all PRs land", 1), ("Verification log", 1), ("Decision log", 0)],
)
def test_verification_under_a_longer_heading(heading: str, count: int) -> None:
    assert len(read(f"{TASKS}## {heading}\n- `pytest tests/test_mail.py` passes\n").proofs) == count
