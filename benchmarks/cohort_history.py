"""A pilot on a Python project's real history: one lane applies each true fix, and the other does nothing.

    python benchmarks/cohort_history.py REPO [--units N] [--prepare CMD] [--test CMD] [--keep DIR]

The commits are the newest whose subject speaks of a fix, and which change both code and tests. It exits 1
unless the first lane verifies on every unit, the second on none, and the verdict is HOLD.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import chain
from pathlib import Path

from burden.cohort.ledger.receipts import Verification
from burden.cohort.study.folder import read_cohort
from burden.core.suite_results import is_test

PREPARE = 'python3 -m venv "$BURDEN_ENV" && pip install --quiet pytest'
# The lane is not told its unit, so it gets every patch, each after the mark of its base.
APPLY = """
ids=$(find . -type f -name '*.py' | git hash-object --no-filters --stdin-paths)
mark=$(echo "$ids" | LC_ALL=C sort | sha256sum | cut -c1-64)
until [ "$1" = "$mark" ]; do shift 2 || exit; done
printf %s "$2" | git apply
"""


def git(repo, *words):
    return subprocess.run(["git", "-C", repo, *words], capture_output=True, text=True, check=True).stdout


def burden(*words):
    started = time.perf_counter()
    command = [sys.executable, "-m", "burden", "cohort", *map(str, words), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode == 2:
        sys.exit(done.stdout)
    return json.loads(done.stdout), time.perf_counter() - started


def mark_of(repo, commit):
    """A digest of the Python files of its parent."""
    entries = git(repo, "ls-tree", "-r", "-z", f"{commit}~").split("\0")
    ids = sorted(one.split()[2] + "\n" for one in entries if one.startswith("100") and one.endswith(".py"))
    return hashlib.sha256("".join(ids).encode()).hexdigest()


def fixes(repo):
    """Each commit, with the patch of all but its tests."""
    for entry in git(repo, "log", "--no-merges", "--no-renames", "--name-only", "--format=%x00%H %s").split(
        "\0"
    )[1:]:
        heading, *paths = filter(None, entry.splitlines())
        commit, _, subject = heading.partition(" ")
        code = [path for path in paths if not is_test(path)]
        is_fix = re.search(r"\b(fix(e[sd])?|bug)\b", subject, re.IGNORECASE)
        if is_fix and code != paths and any(path.endswith(".py") for path in code):
            yield commit, git(repo, "diff-tree", "-p", "--no-commit-id", "--full-index", commit, "--", *code)


def write_study(folder, patches):
    lane = {"kind": "agent", "host": "command"}
    study = {
        "studyVersion": 1,
        "id": "history",
        "seed": 1,
        "candidate": {"id": "true-fix", **lane, "command": ["sh", "-c", APPLY, "sh", *chain(*patches)]},
        "baseline": {"id": "nothing", **lane, "command": ["true"]},
        "strata": [{"id": "all", "minimum": 200}],
        "budgets": {"tokens": 1_000_000, "usd": 1},
        "prices": {"computePerHour": 0.1, "toolsPerAttempt": 0},
        "assessors": [{"id": "burden", "kind": "program"}],
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.yaml").write_text(json.dumps(study, indent=2))


def add_units(folder, options):
    waiting, admitted, criteria, seconds = list(fixes(options.repo)), [], 0, 0
    flags = ["--repo", options.repo, "--prepare", options.prepare, "--test", options.test]
    write_study(folder, [])
    while waiting and (wanted := options.units - len(admitted)):
        batch, waiting = dict(waiting[:wanted]), waiting[wanted:]
        report, took = burden("add", folder, *batch, *flags)
        seconds += took
        for unit in report["added"]:
            admitted.append((mark_of(options.repo, unit["source"]), batch[unit["source"]]))
            criteria += unit["fixed"] + unit["kept"]
            print(f"added {unit['source'][:10]}: {unit['fixed']} to fix, {unit['kept']} to keep", flush=True)
        for finding in report["findings"]:
            print(f"{finding['severity']} {finding['code']} {finding['message'][:200]}", flush=True)
    print(f"add: {len(admitted)} units with {criteria:,} criteria, in {seconds:.0f} s", flush=True)
    write_study(folder, admitted)
    return len(admitted)


def run_lanes(folder, units):
    burden("freeze", folder)
    report, seconds = burden("run", folder)
    print(f"run: {report['status']}, in {seconds:.0f} s")
    receipts = [entry.receipt for entry in read_cohort(folder).entries]
    judged = Counter((one.lane, one.accepted) for one in receipts if isinstance(one, Verification))
    print(f"verified, of {units}: true fix {judged['candidate', True]}, nothing {judged['baseline', True]}")
    report, _ = burden("evaluate", folder)
    print(f"verdict: {report['outcome']}", dict(Counter(one["code"] for one in report["findings"])))
    expected = {("candidate", True): units, ("baseline", False): units}
    return judged == expected and report["outcome"] == "HOLD"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo")
    parser.add_argument("--units", type=int, default=10)
    parser.add_argument("--prepare", default=PREPARE)
    parser.add_argument("--test", default="python3 -m pytest")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder, to keep the study in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        units = add_units(folder, options)
        return 0 if run_lanes(folder, units) and units == options.units else 1


if __name__ == "__main__":
    sys.exit(main())
