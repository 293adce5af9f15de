"""What each kind of study takes. A key that its kind would ignore is refused."""

from collections.abc import Iterator

from msgspec import UNSET

from burden.cohort.study.design import paired
from burden.cohort.study.limits import limits_of
from burden.cohort.study.model import NO_BUDGETS, Study, Weights
from burden.cohort.study.thresholds import LEAST_WINDOW_DAYS

MOST_LOOKS = 10
MOST_MARGIN = 0.4
"""The error rates are measured up to it, and a wider one would call a far worse lane no worse."""


def margin_of(study: Study) -> float | None:
    return study.margin or None if study.decides == "no-worse" else None


def look_sizes(study: Study, units: int) -> list[int]:
    """The last is the study's size."""
    return [*sorted({size for size in study.looks or () if size < units}), units]


def could_pass(study: Study, units: int) -> bool:
    level = paired.levels(look_sizes(study, units))[-1]
    return paired.outcome_at(paired.Counts(units, units, 0), level, margin_of(study)) != "HOLD"


def misused_keys(study: Study, units: int) -> Iterator[tuple[str, str]]:
    """Each with what is wrong."""
    if study.decides != "no-worse" and study.margin is not UNSET:
        yield "margin", "`margin` is only for `decides: no-worse`."
    if study.decides == "no-worse" and not 0 < (study.margin or 0) <= MOST_MARGIN:
        yield (
            "margin",
            f"`decides: no-worse` needs a `margin` of up to {MOST_MARGIN}, such as 0.1.",
        )
    if study.promotes:
        for key in (key for key in ("looks", "conditions") if getattr(study, key) is not UNSET):
            yield key, f"`{key}` is only for `decides: better` or `no-worse`."
        return
    stated = {
        "thresholds": bool(study.thresholds),
        "combination": study.combination != "floors",
        "windowDays": study.window_days > LEAST_WINDOW_DAYS,
        "reviewWeights": study.review_weights != Weights(),
        "spotCheck": study.spot_check is not UNSET,
    }
    stated |= {f"strata/{index}/primary": one.primary for index, one in enumerate(study.strata)}
    for key in (key for key, is_stated in stated.items() if is_stated):
        yield key, f"`{key.rpartition('/')[2]}` is only for `decides: promote`, and would do nothing here."
    looks = study.looks or []
    if looks != look_sizes(study, units)[:-1] or len(looks) > MOST_LOOKS:
        yield (
            "looks",
            f"`looks` takes up to {MOST_LOOKS} rising counts, each below the study's size of {units:,}.",
        )
    if study.conditions and study.conditions.cost_per_solved and limits_of(study).usd >= NO_BUDGETS.usd:
        yield "limits", "A cost condition needs `limits.usd`: nothing can bound a cost that has no limit."
