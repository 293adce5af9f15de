"""What an attempt used."""

from burden.cohort.ledger.receipts import Attempt
from burden.cohort.study.model import Study


def tokens_of(attempt: Attempt) -> int | None:
    if attempt.input_tokens is None or attempt.output_tokens is None:
        return None
    return attempt.input_tokens + attempt.output_tokens


def legs_of(attempt: Attempt, study: Study) -> dict[str, float | None]:
    """Dollars for each leg, and None where it is unpriced."""
    prices = study.prices
    hourly, seconds = prices.compute_per_hour, attempt.seconds
    compute = None if hourly is None or seconds is None else hourly * seconds / 3600
    return {
        "model": _higher(attempt.model_usd, _model_cost(attempt, study)),
        "tools": _higher(attempt.tools_usd, prices.tools_per_attempt),
        "compute": _higher(attempt.compute_usd, compute),
    }


def _model_cost(attempt: Attempt, study: Study) -> float | None:
    price = study.prices.models.get(attempt.model or study.lane(attempt.lane).model or "")
    if price is None or attempt.input_tokens is None or attempt.output_tokens is None:
        return None
    cached = min(attempt.cached_tokens or 0, attempt.input_tokens)
    fresh = attempt.input_tokens - cached
    return (fresh * price.input + cached * price.cached + attempt.output_tokens * price.output) / 1e6


def _higher(stated: float | None, priced: float | None) -> float | None:
    return max((cost for cost in (stated, priced) if cost is not None), default=None)
