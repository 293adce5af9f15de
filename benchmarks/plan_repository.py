"""What `plan grade --repo` says of public plans, each in its own repository.

    python benchmarks/plan_repository.py PLANS/INDEX.tsv [--when-added]

The index has `form`, `path`, `commit`, `path_in_repository` and `mirror`, a local clone. With `--when-added`,
each plan is graded as it was first committed, which is nearer to when it was written. Every finding is
printed, for a reader to judge.
"""

import argparse
import csv
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from burden.core.errors import InputError
from burden.plan.rubric import VERSION
from burden.plan.run.live import check_against_repository
from burden.plan.run.loading import load


def git(folder, *words):
    return subprocess.run(["git", "-C", folder, *words], capture_output=True, text=True).stdout.split()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("--when-added", action="store_true")
    arguments = parser.parse_args()
    totals = Counter()
    for row in csv.DictReader(arguments.index.read_text().splitlines(), delimiter="\t"):
        commit, path = row["commit"], row["path_in_repository"]
        if arguments.when_added:
            # A folder's plan is whole once its tasks are there.
            last = path if path.endswith(".md") else f"{path}/tasks.md"
            added = git(row["mirror"], "log", "--diff-filter=A", "--format=%H", commit, "--", last)
            commit = added[-1] if added else commit
        with TemporaryDirectory() as folder:
            git(folder, "clone", "--shared", "--no-checkout", row["mirror"], ".")
            git(folder, "checkout", commit)
            try:
                plan = load(Path(folder, path), repo=Path(folder))
            except InputError as error:
                print("not read", row["path"], error.message, sep="\t")
                continue
            findings = check_against_repository(plan, Path(folder), VERSION)
        totals["plans"] += 1
        totals["paths"] += sum(len(item.paths) for item in plan.plan.work_items)
        totals["commands"] += sum(bool(proof.command) for proof in plan.plan.verification)
        totals.update(f"{one.code} {one.severity}" for one in findings)
        totals.update({f"plans with {one.severity}" for one in findings})
        for one in findings:
            print(one.severity, row["path"], commit[:8], plan.locate(one).line, one.message, sep="\t")
    print(dict(totals))


if __name__ == "__main__":
    main()
