"""A seeded simulation of how often the skill gate passes a skill whose true rates are known.

    python benchmarks/skill_error_rates.py [--suites N] [--seed S] [--only TEXT]

Only the agent is simulated. The runs are those that the runner's stopping rule asks for, and the verdicts are
the layers' own. The same planned runs, with no decision rule named, give the verdict on bare rates.
It exits 1 if a row misses its target.
"""

import argparse
import random
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unittest.mock import patch

from burden.core.status import Status, worst
from burden.skill.evidence.model import (
    DECISION_RULE,
    Artifacts,
    Case,
    Cases,
    Contract,
    Task,
    TaskContract,
    TaskRun,
)
from burden.skill.layers.artifact import Scored, judge_artifact, score
from burden.skill.layers.triggering import judge_stability, judge_triggering
from burden.skill.policy import Policy
from burden.skill.statistics import StoppingRule
from burden.skill.suite.model import Triggers

SUITE, POLICY = Triggers(), Policy()
DEFAULT = StoppingRule(SUITE.runs, SUITE.minimum_repeat_rate)
LOWEST = StoppingRule(POLICY.minimum_runs, POLICY.minimum_repeat_rate)
CONTRACT = TaskContract(required_terms=["right"])
RUNS = {True: TaskRun("right", []), False: TaskRun("wrong", [])}
WEAK = 0.3
_SCORED: dict[tuple[str, ...], Scored] = {}


class Truth(NamedTuple):
    cases: int
    rate: float
    baseline: float | None = None
    """None for prompts, of which every second one is negative."""
    one_is_weak: bool = False
    """Its baseline never succeeds, so that only its own rate can fail it."""
    rule: StoppingRule = DEFAULT
    least: float = 0.0
    most: float = 1.0

    def __str__(self) -> str:
        noun = "prompt" if self.baseline is None else "task"
        against = "" if self.baseline is None else f" against {self.baseline}"
        text = f"{self.cases} {noun}{'s' * (self.cases > 1)} at {self.rate}{against}"
        text += f", but one at {WEAK}" * self.one_is_weak
        return text + f"; {self.rule.planned} runs, rate {self.rule.rate}" * (self.rule != DEFAULT)


TABLE = [
    *(Truth(tasks, rate, rate, most=0.05) for rate in (0.8, 0.9) for tasks in (1, 3, 10)),
    Truth(10, 0.9, 0.6, least=0.88),
    Truth(20, 0.95, 0.7, least=0.95),
    Truth(10, 0.95, 0.6, one_is_weak=True, most=0.05),
    Truth(20, 0.95, least=0.97),
    Truth(20, 0.95, one_is_weak=True, most=0.05),
]
WITHOUT_TARGET = [
    Truth(3, 0.9, 0.6),
    Truth(10, 0.8),
    Truth(10, 0.7),
    Truth(20, 0.95, one_is_weak=True, rule=LOWEST),
]


class Measured(NamedTuple):
    passes: float
    fails: float
    passes_on_bare_rates: float
    runs: float
    """For each case; of a task, in the arm with the skill."""


def measure(truth: Truth, suites: int, seed: int, *, uneven: bool) -> Measured:
    draw = random.Random(f"{seed} {truth} {uneven}")
    with patch("burden.skill.layers.artifact.score", _score_once):
        verdicts, bare, runs = zip(*(_one_suite(truth, draw, uneven) for _ in range(suites)), strict=True)
    counts = verdicts.count(Status.PASS), verdicts.count(Status.FAIL), bare.count(Status.PASS)
    return Measured(*(one / suites for one in counts), sum(runs) / suites / truth.cases)


def _score_once(task: Task, pointer: str, *, hopeful: bool = False) -> Scored:
    """Grading the same two outputs again would take most of the time. None is ever undecided."""
    key = (pointer, *(run.output for run in (*task.with_skill, *task.baseline)))
    if key not in _SCORED:
        _SCORED[key] = score(task, pointer, hopeful=hopeful)
    return _SCORED[key]


def _one_suite(truth: Truth, draw: random.Random, uneven: bool) -> tuple[Status, Status, int]:
    """A case's difficulty multiplies its failure rate in both arms by 0 to 2, which keeps the means."""
    difficulties = [draw.uniform(0, 2) if uneven else 1 for _ in range(truth.cases)]
    rates = [(1 - one * (1 - truth.rate), 1 - one * (1 - (truth.baseline or 0))) for one in difficulties]
    if truth.one_is_weak:
        rates[draw.randrange(truth.cases)] = WEAK, 0
    rule = truth.rule
    outcomes = rule.drive(
        truth.cases,
        lambda wanted: {case: [draw.random() < rates[case][0] for _ in wanted[case]] for case in wanted},
    )
    # The order of the planned runs means nothing, and one order lets tasks share their grading.
    planned, runs = [sorted(own[: rule.planned]) for own in outcomes], sum(map(len, outcomes))
    outcomes = [first + own[rule.planned :] for first, own in zip(planned, outcomes, strict=True)]
    if truth.baseline is None:
        return _routing(outcomes, rule, DECISION_RULE), _routing(planned, rule, None), runs
    baselines = [sorted(draw.random() < rate for _ in range(rule.planned)) for _, rate in rates]
    return (
        _artifact(outcomes, baselines, rule, DECISION_RULE),
        _artifact(planned, baselines, rule, None),
        runs,
    )


def _routing(outcomes: list[list[bool]], rule: StoppingRule, named: str | None) -> Status:
    prompts = [
        Case(str(index), f"prompt {index}", index % 2 == 0, [right == (index % 2 == 0) for right in own])
        for index, own in enumerate(outcomes)
    ]
    minimums = SUITE.minimum_precision, SUITE.minimum_recall, rule.rate
    cases = Cases([], 1, rule.planned, *minimums, prompts, "captured-observations", decision_rule=named)
    return worst(judge(cases, POLICY).status for judge in (judge_triggering, judge_stability))


def _artifact(
    outcomes: list[list[bool]], baselines: list[list[bool]], rule: StoppingRule, named: str | None
) -> Status:
    tasks = [
        Task(str(index), CONTRACT, *([RUNS[passed] for passed in arm] for arm in arms))
        for index, arms in enumerate(zip(outcomes, baselines, strict=True))
    ]
    # A fixture is judged on bare rates as an old capture is, without the work of a second opinion.
    mode = "captured-artifacts" if named else "fixture"
    design = {"decision_rule": named, "planned_runs": rule.planned, "minimum_repeat_rate": rule.rate}
    return judge_artifact(Artifacts(Contract(), "", "", mode, tasks, **design), rule.rate, POLICY).status


def _rows(truths: Sequence[Truth], suites: int, seed: int) -> Iterator[tuple[str, bool]]:
    for truth in truths:
        both = [measure(truth, suites, seed, uneven=uneven) for uneven in (False, True)]
        met = all(truth.least <= one.passes <= truth.most for one in both)
        target = (
            f"at least {truth.least:.0%}" if truth.least else f"at most {truth.most:.0%}" * (truth.most < 1)
        )
        cells = [" / ".join(f"{one[column]:.1%}" for one in both) for column in range(3)]
        runs = " / ".join(f"{one.runs:.1f}" for one in both)
        yield f"| {' | '.join([str(truth), target + ' (missed)' * (not met), *cells, runs])} |", met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=1000, help="simulated for each figure")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="TEXT", help="the rows whose truth has this text")
    arguments = parser.parse_args()
    truths = [truth for truth in TABLE + WITHOUT_TARGET if arguments.only in str(truth)]
    print("Each cell: cases that are alike / cases that differ in difficulty.\n")
    print("| Truth | Must pass | PASS | FAIL | PASS on bare rates | Runs a case |\n" + "|---" * 6 + "|")
    missed = False
    for row, met in _rows(truths, arguments.suites, arguments.seed):
        print(row, flush=True)
        missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
