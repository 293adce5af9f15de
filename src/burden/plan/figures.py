"""A plan's scores, its order of work, and the way from each clause to its proof, for a page."""

import re
from collections.abc import Iterator, Sequence

from burden.core.figures import Chain, Figure, Graph, Link, Node, Score, Scores, Trace
from burden.core.report import Table
from burden.core.status import Status, pass_if
from burden.plan import rubric
from burden.plan.coverage import Coverage
from burden.plan.judge import Grade
from burden.plan.model import Requirement
from burden.plan.rules.requirements import excluded_clauses
from burden.plan.view import PlanIndex


def figures(grade: Grade, coverage: Coverage, view: PlanIndex, tables: Sequence[Table]) -> Iterator[Figure]:
    note = "The line marks what a pass needs. One blocker fails the plan, whatever it scores."
    yield Figure("Scores", note, Scores(list(_scores(grade, coverage))), replaces=tables[0])
    note = "An arrow leads from a work item to one that waits for it."
    yield Figure("Dependencies", note, Graph(_nodes(view, _blockers(grade, "workItems"))))
    note = "Proof is a direct check at the requirement's own boundary. It is planned here, not run."
    chains = list(_chains(view, _blockers(grade, "requirements")))
    yield Figure("Clause to proof", note, Trace(("Clause", "Requirement", "Work", "Proof"), chains))


def _scores(grade: Grade, coverage: Coverage) -> Iterator[Score]:
    least = rubric.MINIMUM_SCORE
    yield Score(
        "Total", pass_if(grade.score >= least), grade.score, 100, least, f"coverage {coverage.overall:.2f}"
    )
    least = rubric.MINIMUM_DIMENSION
    for key, one in grade.dimensions.items():
        note = f"weight {one['weight']}, coverage {coverage.dimensions[key]:.2f}"
        yield Score(key.title(), pass_if(one["score"] >= least), one["score"], 4, least, note)


def _blockers(grade: Grade, rows: str) -> dict[int, str]:
    """The first code for each row of one of the plan's lists."""
    row = re.compile(rf"/{rows}/(\d+)")
    return {
        int(found[1]): finding.code
        for finding in reversed(grade.findings)
        if (finding.severity, finding.path) == ("error", "plan")
        and (found := row.match(finding.pointer or ""))
    }


def _nodes(view: PlanIndex, blockers: dict[int, str]) -> list[Node]:
    after: dict[str, list[str]] = {}
    for edge in view.plan.dependencies.edges:
        after.setdefault(edge.to, []).append(edge.from_)
    return [
        Node(item.id, item.title, after.get(item.id, ()), blockers.get(index, ""))
        for index, item in enumerate(view.plan.work_items)
    ]


def _chains(view: PlanIndex, blockers: dict[int, str]) -> Iterator[Chain]:
    work: dict[str, list[Link]] = {}
    for item in view.plan.work_items:
        for ref in item.requirement_refs:
            work.setdefault(ref, []).append(Link(item.id, item.title))
    covering: dict[str, list[tuple[Requirement, str]]] = {}
    for index, row in enumerate(view.plan.requirements):
        for ref in dict.fromkeys(row.clause_refs):
            covering.setdefault(ref, []).append((row, blockers.get(index, "")))
    excluded = excluded_clauses(view)
    for clause in view.context.goal.clauses:
        start = [Link(clause.id, clause.text)]
        for row, blocker in covering.get(clause.id, ()):
            items = work.get(row.id, [])
            proof = [Link(one.id, one.command or one.rubric or "") for one in view.proof.get(row.id, ())]
            gap = "no work item" if not items else "no direct proof" if not proof else blocker
            yield Chain(
                pass_if(not gap), gap or "traced", (start, [Link(row.id, row.statement)], items, proof)
            )
        if clause.id in covering:
            continue
        if clause.id in excluded or not clause.material:
            yield Chain(None, "excluded by a decision" if clause.material else "not material", [start])
        else:
            yield Chain(Status.FAIL, "no requirement", (start, [], [], []))
