"""One complete plan and seven faults, each graded on its own copy through the public function."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import NamedTuple

from msgspec import to_builtins
from msgspec.structs import replace

import burden
from burden.core.findings import Finding, Rule
from burden.core.report import Report, Table
from burden.core.status import pass_if
from burden.core.typed import StrictModel
from burden.plan.model import Context, Plan, binding_of
from burden.plan.rubric import VERSION
from burden.plan.sample import sample

SELFCHECK_FAILED = Rule(
    "SELFCHECK-FAILED",
    "Burden misjudged a case whose answer is known, so its other verdicts cannot be trusted.",
    "Install Burden again. If this stays, report it with the output of `burden plan selfcheck --json`.",
)


class Case(NamedTuple):
    name: str
    change: Callable[[Plan, Context], None]
    outcome: str
    code: str = ""
    places: tuple[str, ...] = ()
    """The code must be found at each of these pointers, so that one half of a fault cannot hide the other."""


class CaseResult(StrictModel):
    name: str
    outcome: str
    score: float
    codes: list[str]
    as_expected: bool


def _uncover_a_clause(plan: Plan, context: Context) -> None:
    context.goal.clauses[4].material = True
    plan.binding = binding_of(context)


def _contradict_a_decision(plan: Plan, context: Context) -> None:
    context.decisions.append(replace(context.decisions[1], id="D7", value="hourly timer", supersedes=[]))
    plan.binding = binding_of(context)


def _enter_a_forbidden_path(plan: Plan, context: Context) -> None:
    plan.work_items[0].paths.append(f"{context.scope.forbidden[0]}/rates.py")


def _weaken_the_proof(plan: Plan, _: Context) -> None:
    plan.verification[0].directness = "indirect"
    plan.verification[1].boundary = "unit"


def _move_the_base(_: Plan, context: Context) -> None:
    context.repository.commit = context.repository.commit[::-1]


def _empty_a_rollback(plan: Plan, _: Context) -> None:
    plan.rollbacks[0].steps.clear()


def _assume_a_material_answer(plan: Plan, _: Context) -> None:
    ambiguity = plan.clarification.ambiguities[0]
    ambiguity.resolution, ambiguity.decision_ref = "assumed-low", None


CASES = (
    Case("complete", lambda _plan, _context: None, "pass"),
    Case("uncovered-clause", _uncover_a_clause, "revise", "REQ-UNCOVERED", ("/goal/clauses/4",)),
    Case("conflicting-decisions", _contradict_a_decision, "clarify", "DEC-CONTRADICTORY", ("/decisions",)),
    Case("forbidden-path", _enter_a_forbidden_path, "revise", "SCOPE-WRONG", ("/workItems/0/paths",)),
    Case(
        "weak-proof",
        _weaken_the_proof,
        "revise",
        "PROOF-WEAK",
        ("/requirements/0/verificationRefs", "/requirements/1/verificationRefs"),
    ),
    Case("old-base", _move_the_base, "stale", "PLAN-STALE", ("/binding/repositoryCommit",)),
    Case("incomplete-rollback", _empty_a_rollback, "revise", "ROLLBACK-MISSING", ("/rollbacks/0",)),
    Case(
        "assumed-ambiguity",
        _assume_a_material_answer,
        "clarify",
        "CLARIFICATION-REQUIRED",
        ("/clarification/ambiguities/0",),
    ),
)


def run_cases(rubric: str = VERSION) -> list[CaseResult]:
    pair = sample()
    return [_run(case, *deepcopy(pair), rubric) for case in CASES]


def misjudged(results: list[CaseResult]) -> list[Finding]:
    return [
        SELFCHECK_FAILED.finding(
            f"The case {case.name} gave {result.outcome} at {result.score:g}, with "
            f"{', '.join(result.codes) or 'no finding'}. It must give {case.outcome}"
            + (f", with only {case.code}, at {' and '.join(case.places)}." if case.code else " at 100.")
        )
        for case, result in zip(CASES, results, strict=True)
        if not result.as_expected
    ]


def cases_table(results: list[CaseResult]) -> Table:
    rows = [(pass_if(one.as_expected), one.name, one.outcome, ", ".join(one.codes)) for one in results]
    return Table(("Status", "Case", "Outcome", "Code"), rows)


def selfcheck() -> Report:
    results = run_cases()
    findings = misjudged(results)
    return Report(
        "plan.selfcheck",
        pass_if(not findings),
        f"The grader judged {len(results) - len(findings)} of {len(results)} known cases rightly.",
        findings,
        {"cases": to_builtins(results)},
        [cases_table(results)],
    )


def _run(case: Case, plan: Plan, context: Context, rubric: str) -> CaseResult:
    case.change(plan, context)
    grade_plan = burden.grade_plan if rubric == VERSION else partial(burden.grade_plan, rubric=rubric)
    grade = grade_plan(plan, context)
    codes = sorted({finding.code for finding in grade.findings})
    if case.code:
        is_right = codes == [case.code] and {one.pointer for one in grade.findings}.issuperset(case.places)
    else:
        is_right = not codes and grade.score == 100
    return CaseResult(
        case.name, grade.outcome, grade.score, codes, is_right and grade.outcome == case.outcome
    )
