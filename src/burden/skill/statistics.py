"""The test of a gain, and the rule for more runs. Capture, the judge and the benchmarks share this code.

Stored evidence names these rules (`DECISION_RULE`), so a change to one of them needs a new name.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import count
from typing import Literal, NamedTuple

from burden.core.intervals import wilson

LEVEL = Fraction(1, 20)
"""Of the one-sided tests."""
NEGLIGIBLE_GAIN = 0.1
"""A gain that is not shown, and whose interval ends under this, is ruled out."""
MOST_EXTRA_RUNS = 95
_HOPELESS = Fraction(1, 100)
"""A case stops once one that is truly at its rate would do as badly less often than this."""
_BITS = 128


class Stratum(NamedTuple):
    """One case in two arms. A gain is the first arm's."""

    passes: int
    runs: int
    baseline_passes: int
    baseline_runs: int

    @property
    def swapped(self) -> "Stratum":
        return Stratum(self.baseline_passes, self.baseline_runs, self.passes, self.runs)


class Gain(NamedTuple):
    """A difference of pass rates, with its two-sided 95% interval."""

    estimate: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"{self.estimate:+.2f} [{self.lower:+.2f}, {self.upper:+.2f}]"


def p_value(strata: Iterable[Stratum]) -> Fraction:
    """The exact Cochran-Mantel-Haenszel test, one-sided. For one stratum it is Fisher's."""
    strata = list(strata)
    margins = sorted((one.runs, one.baseline_runs, one.passes + one.baseline_passes) for one in strata)
    least, weights = _null_distribution(tuple(margins))
    return Fraction(sum(weights[max(0, sum(one.passes for one in strata) - least) :]), sum(weights))


def shows_gain(strata: Iterable[Stratum], level: Fraction = LEVEL) -> bool:
    return p_value(strata) <= level


def harmed(strata: Sequence[Stratum]) -> list[int]:
    """The positions of those that do worse than their baseline, with Bonferroni's correction."""
    return [index for index, one in enumerate(strata) if shows_gain([one.swapped], LEVEL / len(strata))]


def gain(strata: Sequence[Stratum]) -> Gain:
    """The mean over the cases, with Newcombe's interval. It is about these cases, not about others."""

    def arm(counts: list[tuple[int, int]]) -> tuple[float, float, float]:
        rate = math.fsum(passes / runs for passes, runs in counts) / len(counts)
        lower, upper = wilson(rate, round(len(counts) ** 2 / math.fsum(1 / runs for _, runs in counts)))
        return rate, rate - lower, upper - rate

    rate, below, above = arm([(one.passes, one.runs) for one in strata])
    base, base_below, base_above = arm([(one.baseline_passes, one.baseline_runs) for one in strata])
    estimate = round(rate - base, 12) + 0.0  # Equal arms give 0, not -0.
    return Gain(estimate, estimate - math.hypot(below, base_above), estimate + math.hypot(above, base_below))


def rules_out_gain(strata: Sequence[Stratum]) -> bool:
    """A baseline that passes every run leaves no room for one."""
    no_room = all(one.baseline_passes == one.baseline_runs for one in strata)
    return not shows_gain(strata) and (no_room or gain(strata).upper < NEGLIGIBLE_GAIN)


def runs_to_tell(strata: Sequence[Stratum]) -> int:
    """The multiple of today's runs in an arm that would show a gain or rule one out, if the rates held."""

    def tells(times: int) -> bool:
        scaled = [Stratum(*(number * times for number in one)) for one in strata]
        return shows_gain(scaled) or rules_out_gain(scaled)

    return next(filter(tells, count(1))) * max(one.runs for one in strata)


@lru_cache(maxsize=4096)
def _null_distribution(margins: tuple[tuple[int, int, int], ...]) -> tuple[int, list[int]]:
    """Of the first arm's passes in all: the least value, and a weight for each value from there on."""
    least, weights = 0, [1]
    for runs, others, passes in margins:
        values = range(max(0, passes - others), min(runs, passes) + 1)
        skipped, own = _rounded([math.comb(runs, one) * math.comb(others, passes - one) for one in values])
        product = [0] * (len(weights) + len(own) - 1)
        for shift, factor in enumerate(own):
            for value, weight in enumerate(weights, shift):
                product[value] += factor * weight
        also_skipped, weights = _rounded(product)
        least += values.start + skipped + also_skipped
    return least, weights


def _rounded(weights: list[int]) -> tuple[int, list[int]]:
    """Exact up to 38 digits, past which the work would grow with the cube of the runs."""
    shift = max(0, max(weights).bit_length() - _BITS)
    kept = [index for index, weight in enumerate(weights) if weight >> shift]
    return kept[0], [weight >> shift for weight in weights[kept[0] : kept[-1] + 1]]


State = Literal["reached", "cannot", "open"]


class Progress(NamedTuple):
    state: State
    runs: int
    """The run at which the rule stops. While it is open, the first at which it could."""


class StoppingRule(NamedTuple):
    """After its planned runs, a case runs on until it is at its rate, or cannot get there."""

    planned: int
    rate: float

    @property
    def cap(self) -> int:
        return self.planned + MOST_EXTRA_RUNS

    def progress(self, outcomes: Sequence[bool]) -> Progress:
        """Outcomes after the stop are ignored."""
        for runs in range(self.planned, len(outcomes) + 1):
            if (state := _state(self, sum(outcomes[:runs]), runs)) != "open":
                return Progress(state, runs)
        passes, made = sum(outcomes), len(outcomes)
        could_stop = (
            runs
            for runs in range(max(made + 1, self.planned), self.cap + 1)
            if _state(self, passes, runs) != "open" or _state(self, passes + runs - made, runs) != "open"
        )
        return Progress("open", next(could_stop))

    def more(self, outcomes: Sequence[bool]) -> int:
        """How many runs are needed whatever their outcomes, so that they can be made at once."""
        return max(0, self.progress(outcomes).runs - len(outcomes))

    def drive(
        self, cases: int, run: Callable[[Mapping[int, range]], Mapping[int, Sequence[bool]]]
    ) -> list[list[bool]]:
        """Every case's outcomes. `run` gets, by case, the repeats to make, and says which went right."""
        outcomes: list[list[bool]] = [[] for _ in range(cases)]
        while wanted := {
            case: range(len(so_far), len(so_far) + more)
            for case, so_far in enumerate(outcomes)
            if (more := self.more(so_far))
        }:
            made = run(wanted)
            for case, repeats in wanted.items():
                outcomes[case] += [passed for _, passed in zip(repeats, made[case], strict=True)]
        return outcomes


@lru_cache(maxsize=4096)
def _state(rule: StoppingRule, passes: int, runs: int) -> State:
    if passes / runs >= rule.rate:
        return "reached"
    if (passes + rule.cap - runs) / rule.cap < rule.rate:
        return "cannot"
    hit, whole = Fraction(rule.rate).limit_denominator(10_000).as_integer_ratio()
    as_bad = sum(math.comb(runs, one) * hit**one * (whole - hit) ** (runs - one) for one in range(passes + 1))
    return "cannot" if as_bad < _HOPELESS * whole**runs else "open"
