from collections.abc import Callable
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from burden.plan.coverage import Coverage, coverage_of
from burden.plan.model import Plan, WorkItem
from burden.plan.run.loading import load
from burden.plan.sample import sample
from burden.plan.view import PlanIndex

PLAN, CONTEXT = sample()


def covered(plan: Plan) -> Coverage:
    return coverage_of(PlanIndex(plan, CONTEXT))


def bare_task(name: str, title: str) -> WorkItem:
    return WorkItem(name, title, [], [], [], "", [], None)


def test_a_complete_plan_has_all_of_every_dimension() -> None:
    assert covered(PLAN).overall == 1
    assert set(covered(PLAN).dimensions.values()) == {1}


def test_a_plan_is_no_source_for_itself() -> None:
    found = coverage_of(PlanIndex(PLAN, CONTEXT), own_context=True)
    assert (found.overall, found.dimensions["sources"]) == (0.85, 0)


@pytest.mark.parametrize(
    ("dimension", "emptied"),
    [
        ("sources", replace(PLAN, sources=[])),
        ("risks", replace(PLAN, risks=[])),
        ("verification", replace(PLAN, verification=[])),
        ("rollback", replace(PLAN, rollbacks=[])),
        ("dependencies", replace(PLAN, work_items=[])),
        ("requirements", replace(PLAN, requirements=[], work_items=[])),
        ("clarification", replace(PLAN, clarification=replace(PLAN.clarification, ambiguities=[]))),
    ],
)
def test_an_empty_dimension_earns_nothing(dimension: str, emptied: Plan) -> None:
    assert covered(emptied).dimensions[dimension] == 0


def test_a_partly_complete_row_earns_its_part() -> None:
    def rollback(**blanks: str) -> float:
        return covered(
            replace(PLAN, rollbacks=[replace(row, **blanks) for row in PLAN.rollbacks])
        ).dimensions["rollback"]

    assert 0 < rollback(trigger="", verification="") < rollback(trigger="") < 1


@pytest.mark.parametrize(
    "text", ["x", "TODO: say how", "revert if needed", "se hará lo que haga falta", "按照需要进行处理"]
)
def test_filler_earns_nothing(text: str) -> None:
    plan = replace(
        PLAN,
        risks=[replace(row, effect=text, trigger=text, mitigation=text) for row in PLAN.risks],
        rollbacks=[replace(row, trigger=text, steps=[text], verification=text) for row in PLAN.rollbacks],
    )
    assert covered(plan) == covered(replace(PLAN, risks=[], rollbacks=[]))


def test_a_command_that_cannot_fail_earns_what_none_does() -> None:
    def having(command: str | None) -> Coverage:
        return covered(
            replace(PLAN, verification=[replace(row, command=command) for row in PLAN.verification])
        )

    assert having("pytest || true") == having(None) != having("pytest")


def test_dropping_a_requirement_of_the_goal_lowers_coverage() -> None:
    assert covered(replace(PLAN, requirements=PLAN.requirements[:1])).overall < 0.7


@pytest.mark.parametrize(
    "title",
    [lambda _: "TBD", "Task {}".format, "Do more stuff {}".format, "Do the stuff in src/a{}.py".format],
)
def test_empty_tasks_add_nothing(title: Callable[[int], str]) -> None:
    weak = replace(PLAN, work_items=PLAN.work_items[:1])
    padding = [replace(PLAN.work_items[1], id=f"P{at}", title=title(at)) for at in range(20)]
    assert covered(replace(weak, work_items=weak.work_items + padding)) == covered(weak)


def test_tasks_that_name_no_requirement_still_rank_plans() -> None:
    titles = ("Add the column", "Send the reminder", "Describe the reminder")
    tasks = [bare_task(f"T{at}", title) for at, title in enumerate(titles)]
    values = [covered(replace(PLAN, work_items=tasks[:size])).overall for size in range(4)]
    assert values == sorted(set(values))


@given(st.data())
def test_taking_rows_out_never_raises_coverage(data: st.DataObject) -> None:
    def some(rows: list) -> list:
        return [row for row in rows if data.draw(st.booleans())]

    def less(plan: Plan) -> Plan:
        return replace(
            plan,
            work_items=some(plan.work_items),
            verification=some(plan.verification),
            rollbacks=some(plan.rollbacks),
            risks=some(plan.risks),
            dependencies=replace(plan.dependencies, edges=some(plan.dependencies.edges)),
        )

    more = less(replace(PLAN, work_items=[*PLAN.work_items, bare_task("W9", "Tidy the loans page")]))
    before, after = covered(more).dimensions, covered(less(more)).dimensions
    assert all(after[key] <= before[key] for key in before)


def test_one_proof_for_everything_is_traced_to_nothing() -> None:
    def proving(names: list[str]) -> float:
        rows = [replace(PLAN.verification[0], requirement_refs=names)]
        return covered(replace(PLAN, verification=rows)).dimensions["verification"]

    names = [row.id for row in PLAN.requirements]
    assert 0 < proving(names) < proving(names[:-1])


GOAL = "# Reminders\n\n**Goal:** The nightly job emails each borrower once.\n\n## Tasks\n\n"
TITLES = ("Add the column", "Send the reminder", "Describe the reminder", "Log each delivery")


def written(folder: Path, text: str, name: str = "plan.md") -> dict[str, float]:
    (folder / name).write_text(text, encoding="utf-8")
    loaded = load(folder if name == "tasks.md" else folder / name)
    return coverage_of(PlanIndex(loaded.plan, loaded.context), own_context=True).dimensions


def test_halves_of_proofs_earn_less_than_one_whole_proof() -> None:
    def proving(rows: list) -> float:
        return covered(replace(PLAN, verification=rows)).dimensions["verification"]

    halves = [replace(row, expected="") for row in PLAN.verification]
    whole = replace(PLAN.verification[0], requirement_refs=[], expected="PASS", limitations=None)
    assert 0 < proving(halves[:1]) < proving(halves) < proving([whole]) == proving([whole, *halves])


def test_deleting_a_proof_does_not_lend_a_better_criterion(tmp_path: Path) -> None:
    first = GOAL + "### Task 1: Send the reminder\n"
    terse = "- Run: `pytest tests/a.py`\n- Expected: PASS\n"
    full = "- Run: `pytest tests/b.py`\n- Expected: two runs deliver one email\n"
    both, one, other = (
        written(tmp_path, first + text)["requirements"] for text in (terse + full, full, terse)
    )
    assert both == one > other


def test_being_the_only_task_is_no_order(tmp_path: Path) -> None:
    assert written(tmp_path, GOAL + "- [ ] Send the reminder\n")["dependencies"] == 0


def test_finer_headings_are_no_more_order_and_a_statement_is(tmp_path: Path) -> None:
    (tmp_path / "spec.md").write_text("# Reminders\n\n- **FR-001**: The job emails each borrower once.\n")

    def ordered(size: int, more: str = "") -> float:
        lines = (
            f"## Phase {at + 1}\n" * (at % size == 0) + f"- [ ] T00{at + 1} {title}\n"
            for at, title in enumerate(TITLES)
        )
        return written(tmp_path, "".join(lines) + more, "tasks.md")["dependencies"]

    assert 0 < ordered(1) == ordered(2) < ordered(2, "## Dependencies\n- T001 before T002\n")


def test_tasks_still_count_under_a_single_requirement(tmp_path: Path) -> None:
    proof = "- Files: `src/a.py`\n- Run: `pytest`\n- Expected: two runs deliver one email\n"
    tasks = [f"### Task {at}: {title}\n{proof}" for at, title in enumerate(TITLES, 1)]
    few, many = (written(tmp_path, GOAL + "".join(rows))["requirements"] for rows in (tasks[:2], tasks))
    assert 0.9 < few < many
