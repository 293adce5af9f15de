"""`plan grade`: a grade, with each finding placed in the file where it can be mended."""

from collections.abc import Sequence

from burden.core.findings import Finding, Rule
from burden.core.report import Case, Drawn, Figures, Report, Table, count
from burden.core.status import Status, pass_if
from burden.plan.coverage import Coverage, coverage_of
from burden.plan.judge import Grade, grade_plan, with_live_findings
from burden.plan.loaded import LoadedPlan
from burden.plan.rubric import VERSION, rubric_digest
from burden.plan.suggestions import additions_for
from burden.plan.view import PlanIndex

GOAL_MISSING = Rule(
    "GOAL-MISSING",
    "With no goal from its operator, a plan is graded against its own requirements, and cannot pass.",
    "Write what is wanted in a file of its own, and give it as --goal. Or give a --context.",
    "note",
)
PLAN_UNPINNED = Rule(
    "PLAN-UNPINNED",
    "A Markdown plan that does not say which goal and commit it is for is never found stale.",
    "If the work will not start now, add the line to the plan, as a paragraph of its own.",
    "note",
)
_VERDICTS = {
    "pass": "is fit to start",
    "revise": "needs revising",
    "clarify": "needs the operator's answers",
    "stale": "is stale",
}


def grade_loaded(
    loaded: LoadedPlan,
    live: Sequence[Finding] = (),
    *,
    rubric: str = VERSION,
    again: Sequence[str] = (),
    after: Sequence[str] = (),
) -> Report:
    """`live` is what a look at the repository found. `after` follows a pass, and `again` anything else."""
    plan, context = loaded.plan, loaded.context
    grade = with_live_findings(grade_plan(plan, context, rubric=rubric), list(live))
    status = Status.NOT_TESTED if grade.passed and loaded.own_context else pass_if(grade.passed)
    findings = [*map(loaded.locate, grade.findings), *loaded.warnings, *_notes(loaded, grade)]
    # What only the operator can do comes first, since the planner has to wait for it.
    findings.sort(key=lambda finding: not finding.fix.startswith("Operator:"))
    view = PlanIndex(plan, context, rubric)
    coverage = coverage_of(view, own_context=loaded.own_context)
    data = {
        "outcome": "not-tested" if status is Status.NOT_TESTED else grade.outcome,
        "passed": status is Status.PASS,
        "score": grade.score,
        "coverage": coverage.overall,
        "dimensions": {
            key: {**one, "coverage": coverage.dimensions[key]} for key, one in grade.dimensions.items()
        },
        "open": grade.open,
        "questions": grade.questions,
        "assumptions": grade.assumptions,
        "rubric": {"version": rubric, "digest": rubric_digest(rubric)},
        "form": loaded.form,
        "counts": {"requirements": len(plan.requirements), "tasks": len(plan.work_items)},
    }

    def draw() -> Drawn:
        from burden.plan.figures import figures

        return figures(grade, coverage, view, _tables(grade, coverage))

    return Report(
        "plan.grade",
        status,
        _headline(loaded, grade),
        findings,
        data,
        _tables(grade, coverage),
        after if status is Status.PASS else again,
        grouped=True,
        figures=Figures(draw),
        cases=_cases(grade, status),
        additions=additions_for(view, coverage) if loaded.is_markdown and not grade.passed else (),
    )


def _headline(loaded: LoadedPlan, grade: Grade) -> str:
    blockers = sum(finding.severity == "error" for finding in grade.findings)
    verdict = "breaks no rule" if grade.passed and loaded.own_context else _VERDICTS[grade.outcome]
    against = " It has no goal but its own, so it was graded against its own requirements, and cannot pass."
    return (
        f"The plan {loaded.plan.id or loaded.path.name} {verdict}: score {grade.score:g} of 100, "
        f"{count(blockers, 'blocker')}.{against if loaded.own_context else ''}"
    )


def _notes(loaded: LoadedPlan, grade: Grade) -> list[Finding]:
    path = loaded.documents["plan"].path
    if loaded.own_context:
        message = "No goal was given but the plan's own words, and a plan cannot grant itself authority."
        return [GOAL_MISSING.finding(message, path)]
    if loaded.is_markdown and grade.passed and "binding" not in loaded.plan.origins:
        from burden.plan.reading.pin import pin_line

        return [PLAN_UNPINNED.finding(f"To pin it: `{pin_line(loaded.plan.binding)}`", path)]
    return []


def _cases(grade: Grade, status: Status) -> list[Case]:
    """A dimension has a score and no status: it fails where it lost points in a plan that failed."""
    return [
        Case(
            "Dimension",
            name,
            status if grade.passed else pass_if(one["score"] == 4),
            f"score {one['score']} of 4",
        )
        for name, one in grade.dimensions.items()
    ]


def _tables(grade: Grade, coverage: Coverage) -> list[Table]:
    scores = [
        (key, str(one["weight"]), f"{one['score']} of 4", f"{coverage.dimensions[key]:.2f}")
        for key, one in grade.dimensions.items()
    ]
    scores.append(("overall", "100", f"{grade.score:g}", f"{coverage.overall:.2f}"))
    return [
        Table(("Dimension", "Weight", "Score", "Coverage"), scores),
        Table(("Ask the operator",), [(question,) for question in grade.questions]),
        Table(("Stays open",), [(name,) for name in grade.open]),
        Table(("Assumed", "Because"), [(one["question"], one["rationale"]) for one in grade.assumptions]),
    ]
