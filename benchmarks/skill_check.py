"""Time `burden skill check` beside its rivals, process start included.

    python benchmarks/skill_check.py ONE_SKILL CORPUS...

`burden` and `agnix` must be on PATH. `agentskills` and `skillcheck` are timed too if they are there.
Exits 1 if a target is missed.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from targets import print_targets

CHECK = ["burden", "skill", "check"]


def run_once(command: list[str]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exited {process.returncode}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(commands: list[list[str]], runs: int) -> list[tuple[float, ...]]:
    """Medians after a warm-up. The commands take turns, so that other load falls on all alike."""
    rounds = [[run_once(command) for command in commands] for _ in range(runs + 1)][1:]
    medians = [tuple(map(statistics.median, zip(*each, strict=True))) for each in zip(*rounds, strict=True)]
    for command, (wall, cpu, peak) in zip(commands, medians, strict=True):
        print(
            f"{wall * 1000:7.0f} ms {cpu * 1000:7.0f} ms CPU {peak:4.0f} MB  {' '.join(command)}", flush=True
        )
    return medians


def race(path: str, rivals: dict[str, tuple[list[str], float]], runs: int) -> dict[str, bool]:
    """Each rival has its command, and how many times its speed is the target."""
    present = {name: rival for name, rival in rivals.items() if shutil.which(rival[0][0])}
    ours, *others = compare([[*CHECK, path], *([*command, path] for command, _ in present.values())], runs)
    return {
        f"{path}: {theirs[0] / ours[0]:.2f}x the speed of {name}": theirs[0] >= factor * ours[0]
        for (name, (_, factor)), theirs in zip(present.items(), others, strict=True)
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skill")
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--before", metavar="PROGRAM", help="an earlier `burden`, to time on the one skill")
    given = parser.parse_args()
    needed = filter(None, ("burden", "agnix", given.before))
    if missing := [name for name in needed if not shutil.which(name)]:
        parser.error(f"not on PATH: {', '.join(missing)}")

    # An installed package has its bytecode. A checkout gets it in the warm-up run, if it may be written.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    rivals = {"skills-ref": (["agentskills", "validate"], 1.5)}
    if given.before:
        rivals["the earlier Burden"] = ([given.before, *CHECK[1:]], 1.0)
    targets = race(given.skill, rivals, given.runs * 5)
    for corpus in given.corpus:
        targets |= race(corpus, {"agnix": (["agnix"], 1.0), "skillcheck": (["skillcheck"], 1.0)}, given.runs)
    with tempfile.TemporaryDirectory() as scratch:
        for copy in range(10):
            shutil.copytree(given.corpus[0], Path(scratch, str(copy)), ignore=shutil.ignore_patterns(".git"))
        one, ten = compare([[*CHECK, f"{scratch}/0"], [*CHECK, scratch]], given.runs)
    growth = f"ten times the skills: {ten[0] / one[0]:.1f}x the time, {ten[2]:.0f} MB"
    targets[growth] = ten[0] <= 11 * one[0] and ten[2] < 200
    return print_targets(targets.items())


if __name__ == "__main__":
    sys.exit(main())
