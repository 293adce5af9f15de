"""`plan grade`: a grade, with each finding placed in the file where it can be mended."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from burden.core.documents import Document, read_document
from burden.core.findings import Finding
from burden.core.report import Case, Drawn, Figures, Report, Table, count
from burden.core.status import pass_if
from burden.core.yaml_text import Lines
from burden.plan import rubric
from burden.plan.documents import as_context, as_plan
from burden.plan.judge import Grade, grade_plan, with_live_findings
from burden.plan.model import Context
from burden.plan.view import PlanIndex

_VERDICTS = {
    "pass": "is fit to start",
    "revise": "needs revising",
    "clarify": "needs the operator's answers",
    "stale": "is stale",
}


def grade_files(
    plan_path: Path, context_path: Path, inspect: Callable[[Context], list[Finding]], command: Sequence[str]
) -> Report:
    """`inspect` checks the context against the live repository. `command` is what was run."""
    documents = {"plan": read_document(plan_path), "context": read_document(context_path)}
    plan, context = as_plan(documents["plan"]), as_context(documents["context"])
    grade = with_live_findings(grade_plan(plan, context), inspect(context))
    lines = cache(lambda name: Lines(documents[name].text))
    findings = [_located(finding, documents, lines) for finding in grade.findings]
    # What only the operator can do comes first, since the planner has to wait for it.
    findings.sort(key=lambda finding: not finding.fix.startswith("Operator:"))
    blockers = sum(finding.severity == "error" for finding in findings)
    tally = f"score {grade.score:g} of 100, {count(blockers, 'blocker')}"
    data = {
        "outcome": grade.outcome,
        "passed": grade.passed,
        "score": grade.score,
        "dimensions": grade.dimensions,
        "open": grade.open,
        "questions": grade.questions,
        "assumptions": grade.assumptions,
        "rubric": {"version": rubric.VERSION, "digest": rubric.rubric_digest()},
    }

    def draw() -> Drawn:
        from burden.plan.figures import figures

        return figures(grade, PlanIndex(plan, context), _tables(grade))

    return Report(
        "plan.grade",
        pass_if(grade.passed),
        f"The plan {plan.id or plan_path.name} {_VERDICTS[grade.outcome]}: {tally}.",
        findings,
        data,
        _tables(grade),
        ("burden", "plan", "diff", str(plan_path), "--repo", ".") if grade.passed else command,
        grouped=True,
        figures=Figures(draw),
        cases=_cases(grade),
    )


def _cases(grade: Grade) -> list[Case]:
    """A dimension has a score and no status: it fails where it lost points in a plan that failed."""
    return [
        Case("Dimension", name, pass_if(grade.passed or one["score"] == 4), f"score {one['score']} of 4")
        for name, one in grade.dimensions.items()
    ]


def _tables(grade: Grade) -> list[Table]:
    scores = [(key, str(one["weight"]), f"{one['score']} of 4") for key, one in grade.dimensions.items()]
    return [
        Table(("Dimension", "Weight", "Score"), scores),
        Table(("Ask the operator",), [(question,) for question in grade.questions]),
        Table(("Stays open",), [(name,) for name in grade.open]),
        Table(("Assumed", "Because"), [(one["question"], one["rationale"]) for one in grade.assumptions]),
    ]


def _located(finding: Finding, documents: dict[str, Document], lines: Callable[[str], Lines]) -> Finding:
    if finding.path not in documents:
        return finding
    document, steps = documents[finding.path], (finding.pointer or "").split("/")[1:]
    if origin := re.fullmatch(r"(.+):(\d{1,9})", _origin(document.value, steps)):
        path = os.path.normpath(os.path.join(os.path.dirname(document.path), origin[1]))
        return finding._replace(path=path, line=int(origin[2]))
    return finding._replace(path=document.path, line=lines(finding.path).of(steps) if steps else None)


def _origin(value: dict[str, Any], steps: list[str]) -> str:
    """Of the innermost row on the way that has one. Its key is the list's name and the row's id."""
    origins, origin, name = value.get("origins", {}), "", ""
    node: Any = value
    for step in steps if origins else ():
        if isinstance(node, list) and step.isdigit() and isinstance(node := node[int(step)], dict):
            origin = origins.get(f"{name}/{node.get('id')}", origin)
        elif isinstance(node, dict):
            node, name = node.get(step), step
    return origin
