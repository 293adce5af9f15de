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
from burden.plan.view import LATEST_RUBRIC, Check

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
