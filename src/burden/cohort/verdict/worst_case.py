"""The worst unit that a study could have met under its limits, and the units that went over them."""

import math
from collections.abc import Sequence

from burden.cohort.study.model import Limits, Study
from burden.cohort.verdict.outcomes import Outcome


def worst_units(study: Study, limits: Limits, outcomes: Sequence[Outcome]) -> list[tuple[float, float]]:
    """A numerator and a denominator for quality, time, tokens, dollars and fidelity.

    A unit that went over a limit shows that the limit did not hold, and takes its place.
    """
    seconds = max([limits.seconds, *(one.attempt_seconds or 0 for one in outcomes)])
    verifying = max(((one.seconds or 0) - (one.attempt_seconds or 0) for one in outcomes), default=0)
    return [
        (0, 1),
        (seconds + max(0, verifying), 0),
        (max([limits.tokens, *(one.tokens or 0 for one in outcomes)]), study.budgets.tokens),
        (max([limits.usd, *(one.usd or 0 for one in outcomes)]), study.budgets.usd),
        (0, worst_claims([one.claims for one in outcomes if one.claims], limits.claims)),
    ]


def worst_claims(units: Sequence[tuple[int, int]], limit: int | None = None) -> float:
    """How many claims the worst unit has, none of them supported.

    Nothing stops an agent at a number of claims. So it has at least as many as the explanation that the
    average claim is in, and as any unit left unsupported.
    """
    total = sum(claims for _, claims in units)
    typical = math.fsum(claims * claims for _, claims in units) / total if total else 1
    return max([limit or 0, typical, *(claims - supported for supported, claims in units)])


def is_over(limits: Limits | None, one: Outcome) -> bool:
    return limits is not None and (
        (one.attempt_seconds or 0) > limits.seconds
        or (one.tokens or 0) > limits.tokens
        or (one.usd or 0) > limits.usd
    )
