"""The prices that a study needs if Burden is to run its lanes."""

from collections.abc import Iterator

from burden.cohort.study.layout import STUDY_FILE
from burden.cohort.study.model import Study
from burden.cohort.verdict.locks import LEG_UNPRICED
from burden.core.findings import Finding


def unpriced(study: Study) -> Iterator[Finding]:
    prices = study.prices
    legs = {"computePerHour": prices.compute_per_hour, "toolsPerAttempt": prices.tools_per_attempt}
    if missing := [f"`{key}`" for key, price in legs.items() if price is None]:
        message = (
            f"The study's prices have no {' and no '.join(missing)}, and Burden cannot measure that cost."
        )
        yield LEG_UNPRICED.finding(message, STUDY_FILE, severity="warning")
