"""How often `skill tune` offers a patch: its real split, selection and test, on simulated routing.

Run: python benchmarks/skill_tune.py [RUNS]
"""

import random
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from burden.skill.suite.imports import Case
from burden.skill.tune.search import Proposal, Score, search, split

Draw = Callable[[random.Random, float], float]
"""A prompt's chance of being routed rightly, from the mean of such chances."""
RUNS, PROPOSALS = 5, 4


def alike(_: random.Random, mean: float) -> float:
    return mean


def spread(rng: random.Random, mean: float) -> float:
    return rng.betavariate(2 * mean, 2 * (1 - mean))


def all_or_none(rng: random.Random, mean: float) -> float:
    return float(rng.random() < mean)


class Scenario(NamedTuple):
    current: tuple[float, float]
    """The share of runs that are routed rightly, for positive prompts and for negative ones."""
    proposed: tuple[float, float]
    draw: Draw = alike
    redrawn: bool = False
    """Each description has hard prompts of its own."""
    learns_seen: bool = False


POOR = (0.4, 0.95)
CANNOT_HELP = {
    "No better, prompts alike": Scenario(POOR, POOR),
    "No better, at 0.6 on both kinds": Scenario((0.6, 0.6), (0.6, 0.6)),
    "No better, prompts differ in difficulty": Scenario(POOR, POOR, spread),
    "No better, but suits other prompts": Scenario(POOR, POOR, spread, redrawn=True),
    "The same, and each prompt always or never fires": Scenario(POOR, POOR, all_or_none, redrawn=True),
    "Learns the seen prompts by heart": Scenario(POOR, POOR, spread, redrawn=True, learns_seen=True),
    "Fires on everything, where the current one fires on 0.1": Scenario((0.1, 0.95), (1, 0)),
}
HELPS = {
    "Recall from 0.2 to 0.9": Scenario((0.2, 0.95), (0.9, 0.95)),
    "Recall from 0.4 to 0.9": Scenario(POOR, (0.9, 0.95)),
    "The same, and prompts differ in difficulty": Scenario(POOR, (0.9, 0.95), spread, redrawn=True),
}


def offers_patch(scenario: Scenario, of_each_kind: int, rng: random.Random) -> bool:
    cases = [Case(str(n), f"prompt {n}", n < of_each_kind) for n in range(2 * of_each_kind)]
    prompts = split(cases, "skill", "")
    chances: dict[object, float] = {}

    def chance(description: str, case: Case) -> float:
        is_new = description != "current"
        if is_new and scenario.learns_seen and case in prompts.seen:
            return 1
        mean = (scenario.proposed if is_new else scenario.current)[not case.expected]
        key = (case, mean, scenario.redrawn and description)
        return chances.setdefault(key, scenario.draw(rng, mean))

    def route(description: str, part: Sequence[Case]) -> Score:
        rates = [chance(description, case) for case in part]
        return Score(part, [sum(rng.random() < rate for _ in range(RUNS)) for rate in rates], RUNS)

    outcome = search("current", prompts, PROPOSALS, route, lambda so_far, _: Proposal(str(len(so_far))))
    return outcome.verdict == "wins"


def patch_rate(scenario: Scenario, of_each_kind: int, runs: int) -> float:
    rng = random.Random(0)
    return sum(offers_patch(scenario, of_each_kind, rng) for _ in range(runs)) / runs


def main() -> None:
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    print("| The proposals | 10 + 10 prompts | 20 + 20 prompts |\n|---|---|---|")
    for name, scenario in (CANNOT_HELP | HELPS).items():
        print(f"| {name} |", *(f"{patch_rate(scenario, size, runs):.1%} |" for size in (10, 20)), flush=True)


if __name__ == "__main__":
    main()
