"""The grade. A plan passes only with 3 or more in every dimension, 85 or more in all, and no blocker."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from burden.core.errors import InputError
from burden.core.findings import Finding, Rule
from burden.plan.documents import as_context, as_plan, from_plain
from burden.plan.model import Context, Plan, binding_of
from burden.plan.rubric import DIMENSIONS, MINIMUM_DIMENSION, MINIMUM_SCORE, VERSION, empty_dimensions
from burden.plan.rules.clarification import CLARIFICATION_REQUIRED, DEC_CONTRADICTORY
from burden.plan.rules.sources import PLAN_STALE
from burden.plan.view import RUBRICS, Fault, PlanIndex

Outcome = Literal["pass", "revise", "clarify", "stale"]

SCORE_LOW = Rule(
    "SCORE-LOW",
    "No rule blocks the plan, but too many soft ones are broken.",
    "Mend any one of the warnings.",
)


class Grade(Struct, frozen=True, kw_only=True):
    outcome: Outcome
    score: float
    dimensions: dict[str, dict[str, int]]
    """By key: `weight`, and `score` out of 4."""
    findings: list[Finding]
    """Each `path` is `plan` or `context`."""
    open: list[str]
    """The requirements with a criterion that nothing can check."""
    questions: list[str]
    """For the operator, ready to send."""
    assumptions: list[dict[str, str]]
    broken: frozenset[tuple[str, int]]
    """Each broken rule, as its dimension and its number from 1."""
    rubric: str = VERSION

    @property
    def passed(self) -> bool:
        return self.outcome == "pass"

    def __bool__(self) -> bool:
        return self.passed


def grade_plan(
    plan: Plan | Mapping[str, Any], context: Context | Mapping[str, Any], *, rubric: str = VERSION
) -> Grade:
    """Grade a plan against its context, by rubric 1.1.0 or 1.0.0.

    Raises `burden.InputError` if a document has the wrong shape. Neither argument is changed.
    """
    if rubric not in RUBRICS:
        raise InputError("USAGE", f"There is no rubric `{rubric}`. Choose {' or '.join(RUBRICS)}.")
    view = PlanIndex(
        plan if isinstance(plan, Plan) else from_plain(plan, "plan", as_plan),
        context if isinstance(context, Context) else from_plain(context, "context", as_context),
        rubric,
    )
    faults, broken, dimensions = list(_unbound(view)), [], {}
    score, lowest = 0.0, 4
    empty = empty_dimensions(view)
    for key, (weight, rules) in DIMENSIONS.items():
        kept = len(rules)
        for number, rule in enumerate(rules, 1):
            if (found := [*rule(view)]) or key in empty:
                faults += found
                broken.append((key, number))
                kept -= 1
        dimensions[key] = {"weight": weight, "score": kept}
        score += weight * kept / 4
        lowest = min(lowest, kept)
    findings = [*map(_finding, faults)]
    is_blocked = any(finding.severity == "error" for finding in findings)
    if not is_blocked and (score < MINIMUM_SCORE or lowest < MINIMUM_DIMENSION):
        findings.append(
            SCORE_LOW.finding(f"The score is {score:g}, and a pass needs {MINIMUM_SCORE}.", "plan")
        )
    return Grade(
        outcome=_outcome(findings),
        score=score,
        dimensions=dimensions,
        findings=findings,
        open=sorted(row.id for row in view.left_open.values()),
        questions=sorted({fault.question for fault in faults if fault.question}),
        assumptions=[
            {"id": row.id, "question": row.question, "rationale": row.rationale or ""}
            for row in view.plan.clarification.ambiguities
            if row.resolution == "assumed-low"
        ],
        broken=frozenset(broken),
        rubric=rubric,
    )


def with_live_findings(grade: Grade, live: list[Finding]) -> Grade:
    """Add what a look at the real repository found."""
    findings = live + grade.findings
    return replace(grade, findings=findings, outcome=_outcome(findings))


def _unbound(view: PlanIndex) -> Iterator[Fault]:
    bound, current = view.plan.binding, binding_of(view.context)
    if not (current.goal_revision_id.strip() and current.repository_commit.strip()):
        fix = (
            "Operator: set `goal.revisionId` and `repository.commit`, so that a change to either can be seen."
        )
        pointer = (
            "context:/repository/commit" if current.goal_revision_id.strip() else "context:/goal/revisionId"
        )
        yield Fault(PLAN_STALE, pointer, "The context does not say what it is current for.", fix)
    if bound == current:
        return
    for key, what, theirs, ours in (
        ("goalRevisionId", "revision of the goal", bound.goal_revision_id, current.goal_revision_id),
        ("goalDigest", "text of the goal", bound.goal_digest, current.goal_digest),
        ("decisionSetDigest", "set of decisions", bound.decision_set_digest, current.decision_set_digest),
        ("repositoryCommit", "commit", bound.repository_commit, current.repository_commit),
    ):
        if theirs != ours:
            yield Fault(
                PLAN_STALE, f"/binding/{key}", f"The plan is for another {what}. The context's is `{ours}`."
            )


def _finding(fault: Fault) -> Finding:
    pointer = fault.pointer.removeprefix("context:")
    path = "plan" if pointer == fault.pointer else "context"
    return fault.rule.finding(fault.message, path, pointer=pointer, fix=fault.fix)


def _outcome(findings: list[Finding]) -> Outcome:
    blockers = {finding.code for finding in findings if finding.severity == "error"}
    if PLAN_STALE.code in blockers:
        return "stale"
    if DEC_CONTRADICTORY.code in blockers or CLARIFICATION_REQUIRED.code in blockers:
        return "clarify"
    return "revise" if blockers else "pass"
