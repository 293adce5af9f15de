"""The most that one unit may take. No method can bound a tail that has no end, so every new study has one."""

from collections.abc import Iterator

import msgspec

from burden.cohort.study.layout import STUDY_FILE
from burden.cohort.study.model import NO_BUDGETS, Limits, Preregistration, Study
from burden.core.findings import Finding, Rule

DEFAULT_SECONDS = {"agent": 600, "manual": 3600}
"""By the kind of baseline. A limit has to suit the baseline's pace, and a person's is slower."""
DEFAULT_BUDGETS = 5

LIMIT_DEFAULTED = Rule(
    "LIMIT-DEFAULTED",
    "The study left out a limit for one unit, so a default was sealed. It may not suit this work.",
    f"State `limits` in {STUDY_FILE}, and freeze again with --force, before the first receipt.",
    "warning",
)


def limits_of(study: Study) -> Limits:
    """What a freeze seals."""
    stated, budgets = study.limits, study.budgets
    return Limits(
        stated.seconds or DEFAULT_SECONDS[study.baseline.kind],
        stated.tokens or min(DEFAULT_BUDGETS * budgets.tokens, 10**15),
        stated.usd or min(DEFAULT_BUDGETS * budgets.usd, 1e15),
        stated.claims,
    )


def in_words(limits: Limits) -> dict[str, str]:
    return {
        "seconds": f"{limits.seconds:,g} s",
        "tokens": f"{limits.tokens:,} tokens",
        "usd": f"${limits.usd:,g}",
    }


def as_json(frozen: Preregistration) -> dict[str, float] | None:
    """Without those that a study with no budgets left open."""
    sealed: dict[str, float] | None = msgspec.to_builtins(frozen.limits)
    if frozen.study.promotes or sealed is None:
        return sealed
    return {key: value for key, value in sealed.items() if value < NO_BUDGETS.usd}


def defaulted(study: Study) -> Iterator[Finding]:
    sealed = in_words(limits_of(study))
    if not study.promotes:
        used = ("seconds",) if study.budgets == NO_BUDGETS else sealed
        if left_out := [sealed[key] for key in used if getattr(study.limits, key) is None]:
            message = f"By default, each lane is limited to {', '.join(left_out)} for one unit."
            yield LIMIT_DEFAULTED.finding(message, pointer="/study/limits")
    elif left_out := [words for key, words in sealed.items() if getattr(study.limits, key) is None]:
        message = (
            f"By default, one unit of the candidate's is limited to {', '.join(left_out)}. Too low a limit "
            "fails its units, and with one far above what a unit takes it cannot be promoted."
        )
        yield LIMIT_DEFAULTED.finding(message, pointer="/study/limits")
