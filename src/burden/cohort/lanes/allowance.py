"""What is left of a unit's limits for a lane's next attempt."""

import math
from collections.abc import Sequence

from burden.capture.runner import AttemptSummary
from burden.capture.spending import Allowance
from burden.capture.wire.model import Usage
from burden.cohort.lanes.attempts import add_usage, blank_receipt, not_in_store
from burden.cohort.ledger.receipts import Attempt
from burden.cohort.study.limits import in_words
from burden.cohort.study.model import LaneName, Limits, Preregistration, Unit
from burden.cohort.verdict.outcomes import legs_of, tokens_of


def allowance_after(
    history: Sequence[AttemptSummary],
    recorded: Sequence[Attempt],
    frozen: Preregistration,
    limits: Limits,
    unit: Unit,
    lane: LaneName,
) -> Allowance:
    """Earlier attempts count whether the store or only the ledger has them, priced as the verdict will."""

    def receipt(seconds: float, usage: Usage, cost: float | None) -> Attempt:
        made = blank_receipt(frozen, unit, lane)
        made.seconds = seconds
        add_usage(made, usage, cost)
        return made

    earlier = [receipt(_own_seconds(one), one.usage or Usage(), one.cost) for one in history]
    earlier += not_in_store(history, recorded, frozen.frozen_at)
    seconds = limits.seconds - math.fsum(one.seconds or 0 for one in earlier)

    def why_spent(usage: Usage, cost: float | None) -> str | None:
        tries = [*earlier, receipt(0, usage, cost)]
        dollars = math.fsum(leg or 0 for one in tries for leg in legs_of(one, frozen.study).values())
        reached = {
            "seconds": seconds <= 0,
            "tokens": sum(tokens_of(one) or 0 for one in tries) >= limits.tokens,
            "usd": dollars >= limits.usd,
        }
        key = next((key for key, is_reached in reached.items() if is_reached), None)
        return key and f"It reached the unit's limit of {in_words(limits)[key]}."

    return Allowance(seconds, why_spent)


def _own_seconds(tried: AttemptSummary) -> float:
    """An outage must not use up the limit, or it would fail every unit that it met."""
    stalled = tried.record.waited if tried.record and tried.record.ended == "blocked" else 0
    return max(0, (tried.seconds or 0) - stalled)
