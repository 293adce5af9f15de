"""The error rates of `better` and `no-worse` studies, exactly, and `design`'s power against the verdict's.

    python benchmarks/cohort_looks.py [--studies N] [--largest N]

It exits 1 if equal agents are BETTER over 2.5% of the time, if a candidate at the margin is NO-WORSE over
3%, or if a stated power is over 3 points from the simulated one.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy.special import gammaln

from burden.cohort.study.design.advice import Question, advise
from burden.cohort.study.design.paired import levels
from burden.cohort.study.design.paired_power import Rates, rates_of, signs_at
from burden.cohort.verdict.looks import shown_by
from burden.cohort.verdict.pairs import Pair, Side

SIZES = (10, 15, 20, 30, 50, 75, 100, 200, 400)
MARGINS = (None, 0.02, 0.05, 0.1, 0.2, 0.4)
BASELINES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1)
CORRELATIONS = (-1, -0.5, 0, 0.3, 0.6, 0.9, 1)
MOST_BETTER, MOST_NO_WORSE, MOST_GAP = 0.025, 0.03, 0.03
# The candidate's and the baseline's success, their correlation, and the margin.
POWER_CASES = (
    (0.9, 0.3, 0, None),
    (0.7, 0.5, 0.3, None),
    (0.6, 0.5, 0.6, None),
    (0.8, 0.8, 0.5, 0.1),
    (0.5, 0.5, 0.3, 0.2),
)


def schedules(units: int) -> list[list[int]]:
    """No interim look, 1, 3 or 9 even ones, an early one, and one just before the end."""
    even = [[units * part // parts for part in range(1, parts + 1)] for parts in (1, 2, 4, 10)]
    return [*even, [min(10, units - 2), units], [units - 1, units]]


def decide(solved: Sequence[Sequence[bool]], looks: Sequence[int], margin: float | None) -> tuple[str, int]:
    """What the verdict's first deciding look shows, and its size.

    Each unit is (candidate solved, baseline solved).
    """
    sides = [Side(one, None, "completed", {}, {}) for one in (False, True)]
    pairs = [Pair(None, [], {"candidate": sides[one], "baseline": sides[other]}) for one, other in solved]
    shown = (
        (shown_by(pairs[:look], level, margin), look)
        for look, level in zip(looks, levels(looks), strict=True)
    )
    return next((one for one in shown if one[0] != "HOLD"), ("HOLD", looks[-1]))


def exact_passes(looks: Sequence[int], margin: float | None, cells: Sequence[Rates]) -> np.ndarray:
    """The chance of a pass for each cell, summed over every order of outcomes.

    Given the counts, all orders are equally likely at any rates. So the share of orders that no earlier look
    stopped is worked out once, and only the multinomial chance of the counts differs by cell.
    """
    level_at = dict(zip(looks, levels(looks), strict=True))
    going, chances = np.ones((1, 1)), np.zeros(len(cells))
    for units in range(1, looks[-1] + 1):
        wins, losses = np.indices((units + 1, units + 1))
        ties, before = units - wins - losses, np.pad(going, 1)
        going = (wins * before[:-1, 1:] + losses * before[1:, :-1] + ties.clip(0) * before[1:, 1:]) / units
        if units in level_at:
            signs, is_open = np.zeros_like(wins), going > 0
            signs[is_open] = signs_at(units, wins[is_open], losses[is_open], level_at[units], margin)
            counts = np.array([wins, losses, ties])[:, signs > 0]
            ways = gammaln(units + 1) - gammaln(counts + 1).sum(axis=0) + np.log(going[signs > 0])
            # A rate of 0 stands as the least float, since 0 times its logarithm must be 0.
            logs = np.log(np.maximum([cell.with_ties for cell in cells], sys.float_info.min))
            chances += [np.exp(ways + row @ counts).sum() for row in logs]
            going[signs != 0] = 0
    return chances


def at_the_edge(margin: float) -> list[Rates]:
    """A candidate exactly the margin behind: the grid of rates, and 101 shares of discordant units."""
    grid = [
        rates_of(rate - margin, rate, tie) for rate, tie in product(BASELINES, CORRELATIONS) if rate >= margin
    ]
    return grid + [Rates(share, share + margin) for share in np.linspace(0, (1 - margin) / 2, 101)]


def error_rates(largest: int) -> Iterator[bool]:
    print(
        "| Margin | Interim looks | Worst chance of a false pass | Units | Looks | Discordant |\n"
        + "|---" * 6
        + "|"
    )
    plain = [[units] for units in sorted({*range(1, 61), *SIZES}) if units <= largest]
    interim = [looks for units in SIZES if units <= largest for looks in schedules(units)[1:]]
    for margin in MARGINS:
        cells = at_the_edge(margin or 0)
        for name, group in (("no", plain), ("yes", interim)):
            chances = np.array([exact_passes(looks, margin, cells) for looks in group])
            row, cell = np.unravel_index(chances.argmax(), chances.shape)
            *looks, units = group[row]
            print(f"| {margin} | {name} | {chances.max():.3%} | {units} | {looks} | {sum(cells[cell]):.1%} |")
            yield chances.max() <= (MOST_BETTER if margin is None else MOST_NO_WORSE)


def powers(studies: int, largest: int) -> Iterator[bool]:
    print(
        "\n| Rates, correlation | Margin | Looks | Stated | Simulated | Exact | Mean units |\n"
        + "|---" * 7
        + "|"
    )
    random = np.random.default_rng(1)
    for success, baseline, correlation, margin in POWER_CASES:
        stated = {"success": success, "baselineSuccess": baseline, "correlation": correlation}
        question = Question(margin, [], stated, None, 0.8, None, 0)
        units = min(largest, advise(question).data["units"])
        # Drawn from the definition of a correlation, and not by the code under test.
        both = success * baseline + correlation * np.sqrt(success * (1 - success) * baseline * (1 - baseline))
        shares = [1 - success - baseline + both, baseline - both, success - both, both]
        for looks in schedules(units)[0:3:2]:
            said = advise(question._replace(looks=looks[:-1], units=units)).data["chance"]
            drawn = random.choice(4, (studies, units), p=shares)
            pairs = np.stack([drawn >= 2, drawn % 2 == 1], axis=-1)
            decisions = [decide(study.tolist(), looks, margin) for study in pairs]
            found = np.mean([one in ("BETTER", "NO-WORSE") for one, _ in decisions])
            (exact,) = exact_passes(looks, margin, [Rates(shares[2], shares[1])])
            print(
                f"| {success}, {baseline}, {correlation} | {margin} | {looks} | {said:.1%} | {found:.1%} "
                f"| {exact:.1%} | {np.mean([units for _, units in decisions]):.0f} |"
            )
            yield abs(said - found) <= MOST_GAP


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=4000, help="for each power (default: 4000)")
    parser.add_argument("--largest", type=int, default=SIZES[-1], help="leave out larger studies")
    arguments = parser.parse_args()
    met = [*error_rates(arguments.largest), *powers(arguments.studies, arguments.largest)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
