"""Is all that the goal asks for planned, and nothing that it rules out?"""

from collections.abc import Iterator
from itertools import filterfalse

from burden.core.findings import Rule
from burden.plan.model import NonGoal, Requirement
from burden.plan.paths import ROOT, ForbiddenPaths, is_inside, is_plan_path
from burden.plan.rules.links import bad_ids, dangling
from burden.plan.rules.relevance import ignored_goal
from burden.plan.rules.verification import PROOF_WEAK
from burden.plan.view import CHECKABLE, Fault, PlanIndex
from burden.plan.wording import is_missing

REQ_UNCOVERED = Rule(
    "REQ-UNCOVERED",
    "Something that the goal asks for does not lead to a stated requirement, a criterion and work.",
    "Add a requirement whose `clauseRefs` names the clause, "
    "or a non-goal for one of the context's exclusions.",
)
NONGOAL_INVALID = Rule(
    "NONGOAL-INVALID",
    "A plan cannot excuse itself from work: only an exclusion that the operator decided on can.",
    "Set `exclusionRef` to one of the context's `candidateExclusions`, or plan the work, "
    "or ask the operator.",
)
SCOPE_WRONG = Rule(
    "SCOPE-WRONG",
    "Work lies outside the paths that it is allowed, or its paths do not say where it lies.",
    "Name files or folders inside `scope.allowed` that hold nothing forbidden. "
    "Only the operator can widen it.",
)
CRITERION_OPEN = Rule(
    "CRITERION-OPEN",
    "No machine and no rubric can check this criterion, so it stays open after the work.",
    "If a command or a rubric can settle it, set `check` to machine-checkable or human-rubric.",
    "warning",
)
_LIST_PATHS = "List the files or folders that each work item changes, in `paths`."
_NORMALIZE = (
    "Write it from the repository's root, as `src/api`: no glob, `./`, `..`, backslash or trailing slash."
)


def excluded_clauses(view: PlanIndex) -> set[str]:
    valid = (row for row in view.plan.non_goals if not _objection(view, row))
    return {view.exclusions[row.exclusion_ref].clause_ref for row in valid}


def coverage(view: PlanIndex) -> Iterator[Fault]:
    plan, excluded = view.plan, excluded_clauses(view)
    for index, clause in enumerate(view.context.goal.clauses):
        if clause.material and clause.id not in view.required_clauses and clause.id not in excluded:
            message = f"No requirement covers {clause.id}: {clause.text}"
            yield Fault(REQ_UNCOVERED, f"context:/goal/clauses/{index}", message)
    if not plan.requirements:
        yield Fault(REQ_UNCOVERED, "/requirements", "The plan has no requirement.")
    yield from _incomplete_requirements(view)
    yield from ignored_goal(view)
    for index, item in enumerate(plan.work_items):
        if is_missing(item.title):
            yield Fault(
                REQ_UNCOVERED,
                f"/workItems/{index}/title",
                f"{item.id} has no title.",
                "Give each work item a `title`.",
            )
    yield from view.filler("requirements") + view.filler("workItems", ending="/title")
    yield from _links(view)


def non_goals(view: PlanIndex) -> Iterator[Fault]:
    for index, row in enumerate(view.plan.non_goals):
        if objection := _objection(view, row):
            yield Fault(NONGOAL_INVALID, f"/nonGoals/{index}", f"{row.id} {objection}.")


def scope(view: PlanIndex) -> Iterator[Fault]:
    context = view.context
    given = [("/scope/allowed", context.scope.allowed), ("/scope/forbidden", context.scope.forbidden)]
    given += [
        (f"/candidateExclusions/{at}/paths", row.paths) for at, row in enumerate(context.candidate_exclusions)
    ]
    for pointer, paths in given:
        for path in filterfalse(is_plan_path, paths):
            yield Fault(SCOPE_WRONG, f"context:{pointer}", f"`{path}` is not a normalized path.", _NORMALIZE)
    left_out = (view.exclusions.get(row.exclusion_ref) for row in view.plan.non_goals)
    fence = ForbiddenPaths(
        [*context.scope.forbidden, *(path for row in left_out if row for path in row.paths)]
    )
    allowed = set(context.scope.allowed)
    for index, item in enumerate(view.plan.work_items):
        if not item.paths:
            yield Fault(SCOPE_WRONG, f"/workItems/{index}/paths", f"{item.id} names no path.", _LIST_PATHS)
        for path in item.paths:
            if problem := _path_problem(path, allowed, fence):
                yield Fault(
                    SCOPE_WRONG, f"/workItems/{index}/paths", f"{item.id}: `{path}` {problem[0]}.", problem[1]
                )
    everywhere = [index for index, item in enumerate(view.plan.work_items) if ROOT in item.paths]
    if 2 * len(everywhere) > len(view.plan.work_items) and not view.is_first_rubric:
        for index in everywhere:
            message = f"{view.plan.work_items[index].id} gives `.` as its path, which says nothing of where."
            yield Fault(SCOPE_WRONG, f"/workItems/{index}/paths", message, _LIST_PATHS)


def checkable(view: PlanIndex) -> Iterator[Fault]:
    for index, row in view.left_open.items():
        unchecked = [one for one in row.criteria if one.check not in CHECKABLE]
        pointer = f"/requirements/{index}/criteria"
        is_unsaid = not any(one.check for one in unchecked)
        is_unclosed = all(one.check not in CHECKABLE or is_missing(one.text) for one in row.criteria)
        if not (is_unsaid and is_unclosed):
            yield Fault(
                CRITERION_OPEN, pointer, f"{row.id} stays open on {', '.join(one.id for one in unchecked)}."
            )
        if is_unclosed:
            fix = (
                "Set `check` to machine-checkable or human-rubric on at least one criterion of each "
                "requirement."
            )
            yield Fault(
                PROOF_WEAK, pointer, f"Nothing can close {row.id}: none of its criteria is checkable.", fix
            )


def _incomplete_requirements(view: PlanIndex) -> Iterator[Fault]:
    worked_on = {ref for item in view.plan.work_items for ref in item.requirement_refs}
    for index, row in enumerate(view.plan.requirements):
        if is_missing(row.statement):
            yield _lacks(index, row, "/statement", "statement", "Give each requirement a `statement`.")
        if all(is_missing(criterion.text) for criterion in row.criteria):
            fix = "Give each requirement a criterion: `id`, `text`, `check`."
            yield _lacks(index, row, "/criteria", "criterion", fix)
        if not row.clause_refs:
            fix = "Name each requirement's clause in `clauseRefs`."
            yield _lacks(index, row, "/clauseRefs", "clause", fix)
        if row.id not in worked_on:
            fix = "Name the requirement in a work item's `requirementRefs`."
            yield _lacks(index, row, "", "work item", fix)


def _lacks(index: int, row: Requirement, key: str, what: str, fix: str) -> Fault:
    return Fault(REQ_UNCOVERED, f"/requirements/{index}{key}", f"{row.id} has no {what}.", fix)


def _links(view: PlanIndex) -> Iterator[Fault]:
    plan, context = view.plan, view.context
    yield from bad_ids(context.goal.clauses, "context:/goal/clauses")
    yield from bad_ids(context.candidate_exclusions, "context:/candidateExclusions")
    yield from bad_ids(plan.requirements, "/requirements")
    yield from bad_ids(plan.non_goals, "/nonGoals")
    for index, row in enumerate(plan.requirements):
        yield from bad_ids(row.criteria, f"/requirements/{index}/criteria")
    clauses = {clause.id for clause in context.goal.clauses}
    yield from dangling(plan.requirements, "/requirements", "clause_refs", clauses, "clause of the goal")
    yield from dangling(plan.requirements, "/requirements", "decision_refs", view.decisions, "decision")
    yield from dangling(plan.work_items, "/workItems", "requirement_refs", view.requirements, "requirement")
    yield from dangling(
        context.candidate_exclusions, "context:/candidateExclusions", "clause_ref", clauses, "clause"
    )


def _objection(view: PlanIndex, row: NonGoal) -> str | None:
    exclusion = view.exclusions.get(row.exclusion_ref)
    if exclusion is None:
        return "names no exclusion that the context offers"
    if exclusion.decision_ref not in view.with_authority:
        return f"rests on no decision with authority: {view.why_no_authority(exclusion.decision_ref)}"
    if exclusion.clause_ref in view.required_clauses:
        return f"excludes {exclusion.clause_ref}, which a requirement also covers"
    return "has no statement" if is_missing(row.statement) else None


def _path_problem(path: str, allowed: set[str], fence: ForbiddenPaths) -> tuple[str, str] | None:
    if path != ROOT and "/" not in path and is_missing(path):
        return "is a placeholder", _LIST_PATHS
    if not is_plan_path(path):
        return "is not a normalized path", _NORMALIZE
    if forbidden := fence.overlap(path):
        return f"overlaps `{forbidden}`, which is ruled out", ""
    if is_inside(path, allowed):
        return None
    return (
        "is outside `scope.allowed`",
        "" if allowed else "Operator: list what work may change, in `scope.allowed`.",
    )
