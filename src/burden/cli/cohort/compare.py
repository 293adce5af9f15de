"""`burden cohort compare`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from burden.cli.parser import Arguments, Commands, add_judging_command
from burden.core.report import Report

T = TypeVar("T")

# Fewer rows, or chunks of resamples, take too little time to watch.
_LONG_WORK = 10_000
_COLUMNS = {
    "unit": "the task",
    "lane": "the agent or person",
    "success": "pass or fail, or a score from 0 to 1; for Inspect the scorer, and for Harbor the reward",
    "time": "the time taken",
    "cost": "the cost",
    "stratum": "groups to report apart; for Inspect, a metadata key",
    "cluster": "groups whose units are not independent; for Inspect, a metadata key",
}


def register(commands: Commands) -> None:
    summary = "Compare results that already exist. Exploratory: it gives no verdict."
    compare = add_judging_command(commands, "compare", _compare, summary)
    compare.add_argument(
        "results",
        type=Path,
        nargs="+",
        metavar="RESULTS",
        help="one table, or the baseline's results and then the candidate's: "
        "CSV, JSON Lines, results of SWE-bench, Terminal-Bench, promptfoo or skill-creator, "
        "Harbor job folders or Inspect logs",
    )
    compare.add_argument("--baseline", metavar="LANE", help="the lane to compare with")
    compare.add_argument("--candidate", metavar="LANE", help="the lane in question")
    compare.add_argument("--unpaired", action="store_true", help="each unit was randomized to one lane")
    compare.add_argument("--total", type=int, metavar="N", help="the instances in the SWE-bench dataset")
    columns = compare.add_argument_group("columns", "Those with an obvious name are found without a flag.")
    for role, meaning in _COLUMNS.items():
        columns.add_argument(f"--{role}", metavar="NAME", help=meaning)


def _compare(arguments: Arguments) -> Report:
    # The products are too thin to share out, so more threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from burden.cohort.compare.model import Request
    from burden.cohort.compare.report import compare_files

    columns = {role: getattr(arguments, role) for role in _COLUMNS if getattr(arguments, role)}
    return compare_files(
        Request(
            arguments.results,
            columns,
            arguments.baseline,
            arguments.candidate,
            arguments.total,
            arguments.unpaired,
            _with_progress,
        )
    )


def _with_progress(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    from burden.capture.progress import Progress

    if total < _LONG_WORK:
        yield from items
        return
    step = total // 100
    with Progress(label, 100) as progress:
        for done, item in enumerate(items, 1):
            yield item
            if not done % step and done <= 100 * step:
                progress.advance()
