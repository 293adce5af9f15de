"""A seeded simulation of `skill compare`: runs are drawn at known rates, and the real verdict judges them.

python benchmarks/skill_compare.py [--comparisons N] [--seed S]
"""

import argparse
from collections import Counter
from random import Random
from typing import NamedTuple

from burden.skill.compare.judge import judge, runs_wanted
from burden.skill.compare.model import MARGIN, Case, Evidence, Run

PASSED, FAILED = Run(True), Run(False)
PAST = MARGIN + 0.001


class Scenario(NamedTuple):
    """Each case is its true rates: (old, new)."""

    tasks: list[tuple[float, float]]
    prompts: list[tuple[float, float]] = []
    """Every second one is a near miss."""
    runs: int = 5


def alike(old, new, cases=10):
    return [(old, new)] * cases


MIXED = (0.3, 0.5, 0.7, 0.8, 0.9, 0.9, 0.95, 1, 1, 1)
ROUTING = alike(0.95, 0.95, 20)
SCENARIOS = {
    "Equal at 1.0": Scenario(alike(1, 1)),
    "Equal at 0.9": Scenario(alike(0.9, 0.9)),
    "Equal at 0.9, 10 runs": Scenario(alike(0.9, 0.9), runs=10),
    "Equal at 0.9, 3 tasks": Scenario(alike(0.9, 0.9, 3)),
    "Equal at 0.5": Scenario(alike(0.5, 0.5)),
    "Equal at 0.5, 40 runs": Scenario(alike(0.5, 0.5), runs=40),
    "Equal, tasks from 0.3 to 1": Scenario([(rate, rate) for rate in MIXED]),
    "Equal at 0.9, and 20 prompts at 0.95": Scenario(alike(0.9, 0.9), ROUTING),
    "Equal at 0.9, and 20 prompts at 0.95, 10 runs": Scenario(alike(0.9, 0.9), ROUTING, 10),
    "0.9 to 0.6": Scenario(alike(0.9, 0.6)),
    "0.9 to 0.6, and 20 prompts at 0.95": Scenario(alike(0.9, 0.6), ROUTING),
    "0.9 to 0.6, tasks from 0.7 to 1": Scenario([(rate, rate - 0.3) for rate in (0.7, 0.85, 0.95, 1, 1) * 2]),
    "0.6 to 0.9": Scenario(alike(0.6, 0.9)),
    "Just past the margin, from 1.0": Scenario(alike(1, 1 - PAST)),
    "Just past the margin, from 0.9": Scenario(alike(0.9, 0.9 - PAST)),
    "Just past the margin, from 0.9, 20 runs": Scenario(alike(0.9, 0.9 - PAST), runs=20),
    "Just past the margin, tasks from 0.3 to 1": Scenario([(rate, rate - PAST) for rate in MIXED]),
    "One task of 20 from 0.95 to 0": Scenario([(0.95, 0), *alike(0.95, 1, 19)]),
    "One task of 20 from 0.9 to 0.3": Scenario([(0.9, 0.3), *alike(0.95, 1, 19)]),
    "Recall from 0.95 to 0.65, near misses up as much": Scenario([], [(0.95, 0.65), (0.65, 0.95)] * 10),
}


def simulate(scenario: Scenario, comparisons: int, seed: int = 0) -> tuple[dict[str, float], float]:
    """The share of each verdict, and the mean number of runs of a case in one arm."""
    random, runs = Random(seed), scenario.runs
    truth = [("success", rates) for rates in scenario.tasks]
    truth += [(("recall", "nearMisses")[at % 2], rates) for at, rates in enumerate(scenario.prompts)]

    def draw(rate, number):
        return [PASSED if random.random() < rate else FAILED for _ in range(number)]

    verdicts, made = Counter(), 0
    for _ in range(comparisons):
        cases = [Case(kind, "", draw(old, runs), draw(new, runs)) for kind, (old, new) in truth]
        for case, (_, (old, new)), wanted in zip(cases, truth, runs_wanted(cases, runs), strict=True):
            case.old.extend(draw(old, wanted - runs))
            case.new.extend(draw(new, wanted - runs))
            made += wanted
        verdicts[judge(Evidence(cases, runs)).verdict] += 1
    shares = {name: verdicts[name] / comparisons for name in ("better", "no worse", "cannot tell", "worse")}
    return shares, made / comparisons / len(truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Truth | Better | Worse | Cannot tell | Exit 0 | Runs a case |\n|---|---|---|---|---|---|")
    for name, scenario in SCENARIOS.items():
        share, runs = simulate(scenario, arguments.comparisons, arguments.seed)
        cells = (share["better"], share["worse"], share["cannot tell"], share["better"] + share["no worse"])
        print(f"| {name} | {' | '.join(f'{cell:.1%}' for cell in cells)} | {runs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
