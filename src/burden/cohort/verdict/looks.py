"""The looks of a `better` or `no-worse` study, each on a complete prefix of the preregistered order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.study.design import paired
from burden.cohort.study.kinds import look_sizes, margin_of
from burden.cohort.study.model import LANES, LaneName
from burden.cohort.verdict.pairs import Pair, conditions_of, pairs_of, sealed_limits
from burden.cohort.verdict.statistics import ratio_of_ratios_bound
from burden.core.status import Status, worst


class Condition(NamedTuple):
    """The candidate's figure over the baseline's. None is unbounded."""

    at_most: float
    lower: float | None
    upper: float | None

    @property
    def status(self) -> Status:
        if self.upper is not None and self.upper <= self.at_most:
            return Status.PASS
        return Status.FAIL if self.lower is not None and self.lower > self.at_most else Status.NOT_TESTED


class Look(NamedTuple):
    pairs: Sequence[Pair]
    level: float
    """Of each one-sided bound."""
    shows: paired.Outcome
    """Of success alone."""
    conditions: dict[str, Condition]

    @property
    def status(self) -> Status:
        """NOT TESTED if it decides nothing."""
        own = {"WORSE": Status.FAIL, "HOLD": Status.NOT_TESTED}.get(self.shows, Status.PASS)
        return worst([own, *(one.status for one in self.conditions.values())])


class Comparison(NamedTuple):
    pairs: list[Pair]
    sizes: list[int]
    """Of every look. The last is the study's."""
    taken: list[Look]
    """Up to the one that decides."""

    @property
    def last(self) -> Look | None:
        return self.taken[-1] if self.taken else None

    @property
    def is_decided(self) -> bool:
        return self.last is not None and self.last.status is not Status.NOT_TESTED

    @property
    def next_size(self) -> int | None:
        """None once the study is over."""
        is_over = self.is_decided or len(self.taken) == len(self.sizes)
        return None if is_over else self.sizes[len(self.taken)]

    @property
    def needed(self) -> list[Pair]:
        """The units of the next look, or of the one that ended the study."""
        return self.pairs[: self.next_size or len(self.taken[-1].pairs)]


def compare_lanes(index: LedgerIndex) -> Comparison:
    pairs = pairs_of(index)
    comparison = Comparison(pairs, look_sizes(index.study, len(pairs)), [])
    for look in complete_looks(index, comparison):
        comparison.taken.append(look)
        if comparison.is_decided:
            break
    return comparison


def complete_looks(index: LedgerIndex, comparison: Comparison, after: int = 0) -> Iterator[Look]:
    levels = paired.levels(comparison.sizes)
    for size, level in list(zip(comparison.sizes, levels, strict=True))[after:]:
        pairs = comparison.pairs[:size]
        if not pairs or any(pair.missing for pair in pairs):
            return
        conditions = {
            key: _condition(index, pairs, key, at_most, level)
            for key, at_most in conditions_of(index.study).items()
        }
        yield Look(pairs, level, shown_by(pairs, level, margin_of(index.study)), conditions)


def shown_by(pairs: Sequence[Pair], level: float, margin: float | None) -> paired.Outcome:
    """Each outcome must hold with every doubt taken against it."""
    cautious = counts_of(pairs, against="candidate")
    # Better is a stronger claim than no worse, so testing it first costs no error.
    if paired.outcome_at(cautious, level, None) == "BETTER":
        return "BETTER"
    if paired.outcome_at(cautious, level, margin) == "NO-WORSE" and not is_vacuous(pairs, level, margin):
        return "NO-WORSE"
    is_worse = paired.outcome_at(counts_of(pairs, against="baseline"), level, margin) == "WORSE"
    return "WORSE" if is_worse else "HOLD"


def is_vacuous(pairs: Sequence[Pair], level: float, margin: float | None) -> bool:
    """Whether a candidate that solved nothing would be no worse too, as it is when the oracles are broken."""
    idle = paired.Counts(len(pairs), 0, sum(pair.sides["baseline"].at_worst for pair in pairs))
    return paired.outcome_at(idle, level, margin) == "NO-WORSE"


def results_of(pairs: Sequence[Pair], against: LaneName | None) -> list[tuple[bool, bool]]:
    """Whether the candidate and the baseline solved each. With no lane named, as it is recorded."""

    def solved(pair: Pair, name: LaneName) -> bool:
        side = pair.sides[name]
        return side.solved if against is None else side.at_worst if name == against else side.at_best

    return [(solved(pair, "candidate"), solved(pair, "baseline")) for pair in pairs]


def counts_of(pairs: Sequence[Pair], against: LaneName | None) -> paired.Counts:
    results = results_of(pairs, against)
    return paired.Counts(len(results), results.count((True, False)), results.count((False, True)))


def _condition(
    index: LedgerIndex, pairs: Sequence[Pair], key: str, at_most: float, level: float
) -> Condition:
    upper, inverse = (_upper_bound(index, pairs, key, name, level) for name in LANES)
    return Condition(at_most, 1 / inverse if inverse else None, upper)


def _upper_bound(
    index: LedgerIndex, pairs: Sequence[Pair], key: str, name: LaneName, level: float
) -> float | None:
    """Of this lane's figure over the other's. It is charged for all its attempts, and the other for one."""
    other = LANES[name == LANES[0]]
    rows: list[tuple[float, float, float, float]] = []
    for over, under in ((pair.sides[name], pair.sides[other]) for pair in pairs):
        spent, own = over.spent[key], under.own[key]
        if spent is None or own is None:
            return None
        rows.append((spent, over.at_worst, own, under.at_best))
    limits = sealed_limits(index)
    limit = limits.usd if key == "costPerSolved" else limits.seconds
    # The worst unit: this lane uses its whole limit and fails, and the other solves it for nothing.
    rows.append((max(limit, *(row[0] for row in rows)), 0, 0, 1))
    return ratio_of_ratios_bound(rows, level, index.study.seed)
