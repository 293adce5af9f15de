"""The rubric, frozen. A change to a weight, a threshold or what a rule means is a new version."""

from functools import cache
from typing import Any, NamedTuple

from burden.core.digests import digest_document
from burden.plan.rules import (
    clarification,
    dependencies,
    requirements,
    risks,
    rollback,
    sources,
    verification,
)
from burden.plan.view import LATEST_RUBRIC, Check, PlanIndex

VERSION = LATEST_RUBRIC
MINIMUM_DIMENSION = 3
MINIMUM_SCORE = 85


class Dimension(NamedTuple):
    weight: int
    rules: tuple[Check, Check, Check, Check]


DIMENSIONS = {
    "requirements": Dimension(
        20, (requirements.coverage, requirements.non_goals, requirements.scope, requirements.checkable)
    ),
    "sources": Dimension(15, (sources.authoritative, sources.matching, sources.reciprocal, sources.basis)),
    "dependencies": Dimension(
        15, (dependencies.nodes, dependencies.edges, dependencies.acyclic, dependencies.reasons)
    ),
    "risks": Dimension(15, (risks.covered, risks.complete, risks.authorized, risks.distinct)),
    "verification": Dimension(
        20,
        (
            verification.direct,
            verification.negative_controls,
            verification.can_fail,
            verification.limitations,
        ),
    ),
    "rollback": Dimension(10, (rollback.paired, rollback.complete, rollback.specific, rollback.irreversible)),
    "clarification": Dimension(
        5, (clarification.consistent, clarification.material, clarification.low, clarification.always_stop)
    ),
}


def empty_dimensions(view: PlanIndex) -> set[str]:
    """Those with nothing to judge, which earn nothing. Each also has a blocker that says what to add."""
    plan = view.plan
    if view.is_first_rubric:
        return set()
    has_content = {
        "requirements": plan.requirements,
        "sources": plan.requirements and plan.sources,
        "dependencies": plan.dependencies.edges or any(item.dependency_reason for item in plan.work_items),
        "risks": plan.risks or any(row.risk in ("low", "medium") for row in plan.requirements),
        "verification": plan.verification,
        "rollback": plan.rollbacks,
        "clarification": plan.requirements or plan.work_items,
    }
    return {key for key, content in has_content.items() if not content}


def rubric_document(version: str = VERSION) -> dict[str, Any]:
    return {
        "version": version,
        "thresholds": {"dimension": MINIMUM_DIMENSION, "score": MINIMUM_SCORE},
        "dimensions": {
            key: {"weight": weight, "rules": [rule.__name__ for rule in rules]}
            for key, (weight, rules) in DIMENSIONS.items()
        },
    }


@cache
def rubric_digest(version: str = VERSION) -> str:
    return digest_document(rubric_document(version))
