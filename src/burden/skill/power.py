"""What a suite can detect, worked out before it is run."""

import math
from bisect import bisect_left
from collections import Counter
from itertools import combinations_with_replacement, product
from statistics import NormalDist

from burden.skill.statistics import LEVEL, Stratum, shows_gain

POWER = 0.8
_MOST_ENUMERATED = 12
"""Runs in an arm, over all tasks. Past this the outcomes are too many to list, and near enough to normal."""


def detectable_gain(tasks: int, runs: int) -> float | None:
    """The least that the test finds with `POWER`, to 0.01. None if no outcome would pass it.

    The two arms lie either side of one half, where runs are noisiest.
    """
    if not tasks:
        return None
    total = tasks * runs
    ways = _ways_to_show_gain(tasks, runs) if total <= _MOST_ENUMERATED else None

    def is_found(hundredths: int) -> bool:
        high, low = (100 + hundredths) / 200, (100 - hundredths) / 200
        if ways is not None:
            return sum(many * high**won * low ** (2 * total - won) for won, many in ways.items()) >= POWER
        # Of the difference in passes: its spread given the margins, as the test has it, and its true spread.
        null = math.sqrt(tasks * (runs**2 - 2 * runs * high * low) / (2 * runs - 1))
        true, quantile = math.sqrt(2 * total * high * low), NormalDist().inv_cdf
        return total * (high - low) - 1 >= quantile(float(1 - LEVEL)) * null + quantile(POWER) * true

    least = bisect_left(range(101), True, key=is_found)
    return least / 100 if least <= 100 else None


def _ways_to_show_gain(tasks: int, runs: int) -> Counter[int]:
    """By how many runs go the skill's way: passes with it, and failures without."""
    each = [Stratum(one, runs, other, runs) for one, other in product(range(runs + 1), repeat=2)]
    ways: Counter[int] = Counter()
    for strata in combinations_with_replacement(each, tasks):
        lead = sum(one.passes - one.baseline_passes for one in strata)
        if lead > 0 and shows_gain(strata):
            orders = math.factorial(tasks) // math.prod(map(math.factorial, Counter(strata).values()))
            ways[tasks * runs + lead] += orders * math.prod(
                math.comb(runs, one.passes) * math.comb(runs, one.baseline_passes) for one in strata
            )
    return ways
