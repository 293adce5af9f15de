"""The three most useful things to add to a Markdown plan, written so that they can be pasted at its end."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from burden.core.report import Addition, count
from burden.plan import rubric
from burden.plan.coverage import Coverage
from burden.plan.rules.requirements import excluded_clauses
from burden.plan.view import PlanIndex
from burden.plan.wording import is_missing, says_nothing

_SHOWN = 3
"""Additions in a report, and rows in an addition."""
# Every blank starts with `TODO:`, which the rules read as missing.
_PROOF = (
    "Run: `TODO: a command that fails before the work and passes after it`",
    "Expected: TODO: what a pass looks like",
    "Does not show: TODO: what this leaves unproved",
)
_CONTROL = "Fails when: TODO: the fault that makes it fail"
_RISK = ("When: TODO: what sets it off", "Mitigation: TODO: what prevents it")
_ROLLBACK = (
    "When: TODO: the symptom to act on",
    "Steps: TODO: the files, flags or commands that take the work back",
    "Check: TODO: what shows that the old behaviour is back",
)


class _Gap(NamedTuple):
    title: str
    """With `{}` for the number of rows."""
    noun: str
    ids: Sequence[str]
    heading: str
    row: Callable[[str], Sequence[str]]
    """The lines for one id: an item, and what stands under it."""


def additions_for(view: PlanIndex, coverage: Coverage) -> list[Addition]:
    """What nothing else can refer to comes first. Then the dimensions with the most coverage to gain."""
    gaps = {
        "requirements": _requirements(view),
        "verification": _verification(view),
        "dependencies": _dependencies(view),
        "risks": _risks(view),
        "rollback": _rollback(view),
    }
    ranked = [
        (place, -rubric.DIMENSIONS[key].weight * (1 - coverage.dimensions[key]), _addition(gap))
        for key, found in gaps.items()
        for place, gap in enumerate(gap for gap in found if gap.ids)
    ]
    ranked.sort(key=lambda one: one[:2])
    return [*_foundations(view), *(addition for _, _, addition in ranked)][:_SHOWN]


def _addition(gap: _Gap) -> Addition:
    title = gap.title.replace("{}", count(len(gap.ids), gap.noun), 1)
    rows = [*islice(dict.fromkeys("- " + "\n  - ".join(gap.row(name)) for name in gap.ids), _SHOWN + 1)]
    rest = f" These are the first {_SHOWN}." if rows[_SHOWN:] else ""
    return Addition(title + rest, "\n".join([f"## {gap.heading}", *rows[:_SHOWN]]))


def _foundations(view: PlanIndex) -> Iterator[Addition]:
    if not view.plan.requirements:
        yield Addition(
            "State what must be true afterwards. The plan has no requirement for its tasks to serve.",
            "## Requirements\n- R1: TODO: what must be true when the work is done\n"
            "  - Criterion: TODO: something that a test can observe",
        )
    else:
        yield from map(_addition, (gap for gap in _goal(view) if gap.ids))
    if not view.plan.work_items:
        serves = "".join(f"- Serves: {row.id}\n" for row in view.plan.requirements[:1])
        yield Addition(
            "List the work. The plan has no task.",
            f"## Tasks\n### Task 1: TODO: the first piece of work\n{serves}"
            "- Files: TODO: the files that it changes",
        )


def _goal(view: PlanIndex) -> Iterator[_Gap]:
    settled = view.required_clauses | excluded_clauses(view)
    left = {row.id: row.text for row in view.context.goal.clauses if row.material and row.id not in settled}
    loose = [row.id for row in view.plan.requirements if not row.clause_refs]
    title = "Tie {} to the goal's clauses, such as " + _some([*left]) + "."
    label = "Covers: TODO: the ids of its clauses, or a range of them"
    yield _labelled(title, "requirement", loose if left else [], "Traceability", label)
    yield _Gap(
        "Name the requirement for {} of the goal, or add one.",
        "clause",
        [] if loose else [*left],
        "Traceability",
        lambda name: [f"For: TODO: the requirement that meets it. Covers: {name}"],
    )


def _labelled(title: str, noun: str, ids: Sequence[str], heading: str, label: str) -> _Gap:
    return _Gap(title, noun, ids, heading, lambda name: [f"For: {name}. {label}"])


def _requirements(view: PlanIndex) -> Iterator[_Gap]:
    plan = view.plan
    served = {ref for item in plan.work_items for ref in item.requirement_refs}
    idle = [row.id for row in plan.requirements if row.id not in served]
    names = _some(idle or list(view.requirements))
    loose = [item.id for item in plan.work_items if names and not item.requirement_refs]
    label = "Serves: TODO: the ids of its requirements"
    yield _labelled("Tie {} to a requirement, such as " + names + ".", "task", loose, "Traceability", label)
    yield _Gap(
        "Name the tasks for {} that no task serves.",
        "requirement",
        idle if plan.work_items and not loose else [],
        "Traceability",
        lambda name: [f"For: TODO: the tasks that build it. Serves: {name}"],
    )
    yield _labelled(
        "Name the files of {}.",
        "task",
        [item.id for item in plan.work_items if not item.paths],
        "Traceability",
        "Files: TODO: the files that it changes",
    )
    yield _labelled(
        "Give a criterion to {}.",
        "requirement",
        [row.id for row in plan.requirements if all(is_missing(one.text) for one in row.criteria)],
        "Traceability",
        "Criterion: TODO: something that a test can observe",
    )


def _verification(view: PlanIndex) -> Iterator[_Gap]:
    def lacks_control(name: str) -> bool:
        is_severe = view.requirements[name].risk in ("high", "critical")
        return is_severe and all(is_missing(row.negative_control) for row in view.proof.get(name, ()))

    methods = {row.command or row.rubric for row in view.plan.verification}
    has_one_for_all = len(methods) == 1 and len(view.requirements) > 1

    def is_proved(name: str) -> bool:
        return not (has_one_for_all or lacks_control(name)) and any(
            not (is_missing(row.expected) or (is_missing(row.command) and is_missing(row.rubric)))
            for row in view.proof.get(name, ())
        )

    yield _Gap(
        "Give a complete proof for {}.",
        "requirement",
        [name for name in view.requirements if not is_proved(name)],
        "Verification",
        lambda name: [f"For: {name}", *_PROOF, *([_CONTROL] if lacks_control(name) else [])],
    )


def _dependencies(view: PlanIndex) -> Iterator[_Gap]:
    items = view.plan.work_items
    before = {edge.to: edge.from_ for edge in view.plan.dependencies.edges}

    def row(name: str) -> list[str]:
        if name in before:
            return [f"For: {name}. Why here: TODO: what it needs from {before[name]}"]
        if name == items[0].id:
            return [f"For: {name}. Independent: TODO: why it waits for nothing"]
        return [f"For: {name}. After: TODO: the task that it waits for, because of what"]

    ids = [item.id for item in items if is_missing(item.dependency_reason)]
    yield _Gap("Explain the place of {} in the order.", "task", ids, "Order", row)


def _risks(view: PlanIndex) -> Iterator[_Gap]:
    plan = view.plan
    named = {ref for row in plan.risks for ref in row.requirement_refs}
    yield _labelled(
        "Rate the risk of {}. One line can name several.",
        "requirement",
        [row.id for row in plan.requirements if not row.risk],
        "Traceability",
        "Risk: TODO: low, medium, high or critical",
    )
    yield _Gap(
        "Say what could go wrong with {} rated high or critical.",
        "requirement",
        [row.id for row in plan.requirements if row.risk in ("high", "critical") and row.id not in named],
        "Risks",
        lambda name: ["TODO: what could go wrong", f"For: {name}", *_RISK],
    )


def _rollback(view: PlanIndex) -> Iterator[_Gap]:
    complete = {
        row.id
        for row in view.plan.rollbacks
        if not any(
            is_missing(one) or says_nothing(one)
            for one in (row.trigger, " ".join(row.steps), row.verification)
        )
    }
    ids = [item.id for item in view.plan.work_items if item.rollback_ref not in complete]
    names = "all" if len(ids) == len(view.plan.work_items) else ", ".join(ids)
    yield _Gap(
        "Give a complete rollback for {}.", "task", ids, "Rollback", lambda _: [f"For: {names}", *_ROLLBACK]
    )


def _some(names: Sequence[str]) -> str:
    return " or ".join(names[:_SHOWN])
