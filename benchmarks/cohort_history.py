"""From a repository to a verdict, with one lane that applies each true fix and one that does nothing.

    python benchmarks/cohort_history.py REPO [--units N] [--since DATE] [--prepare CMD] [--test CMD]
                                             [--keep DIR]

It runs `git clone`, then `cohort init`, `mine`, `freeze`, `run` and `evaluate`, and edits no file. A second
study has the same units and the lanes swapped. It exits 1 unless the true fix verifies on every unit,
the idle lane on none, and the outcomes are BETTER and WORSE. Under 6 units, both must be HOLD.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from burden.capture.git.command import git_output
from burden.capture.git.commits import read_changes, read_commit
from burden.cohort.ledger.receipts import Verification
from burden.cohort.study.folder import read_cohort
from burden.cohort.units.drafts import brief_from
from burden.cohort.units.mining import why_skipped
from burden.core.suite_results import is_test

# The lane is not told its unit. It has every likely fix, and picks by the brief and the files before it.
AGENT = """
import json, subprocess, sys

prompt = sys.stdin.read()
for brief, before, patch in json.load(open(sys.argv[1])):
    ask, ids = ["git", "hash-object", "--no-filters", "--", *before], [*before.values()]
    if brief in prompt and subprocess.run(ask, capture_output=True).stdout.decode().split() == ids:
        sys.exit(subprocess.run(["git", "apply"], input=patch.encode("latin-1")).returncode)
sys.exit("No patch fits.")
"""
FEWEST_TO_DECIDE = 6


def fixes(repo):
    for change in read_changes(repo, "HEAD"):
        if why_skipped(change, None) is None:
            commit, code = change.commit, [path for path in change.paths if not is_test(path)]
            listing = git_output(repo, "ls-tree", "-r", "-z", f"{commit}~", "--", *code).decode().split("\0")
            before = {one.partition("\t")[2]: one.split()[2] for one in listing if one.startswith("100")}
            patch = git_output(repo, "diff-tree", "-p", "--binary", "--no-commit-id", commit, "--", *code)
            yield brief_from(read_commit(repo, commit).message).strip(), before, patch.decode("latin-1")


def true_fix_lane(repo, folder):
    (folder / "agent.py").write_text(AGENT)
    (folder / "fixes.json").write_text(json.dumps(sorted(fixes(repo), key=lambda fix: -len(fix[0]))))
    return shlex.join(["python3", str(folder / "agent.py"), str(folder / "fixes.json")])


def cohort(verb, folder, *words):
    started = time.perf_counter()
    command = [sys.executable, "-m", "burden", "cohort", verb, *map(str, (folder, *words))]
    done = subprocess.run(
        command + ["--json"] * (verb != "init"), stdout=subprocess.PIPE, text=True, check=False
    )
    if done.returncode == 2:
        sys.exit(done.stdout or 2)
    print(f"{verb} {folder.name}: exit {done.returncode}, {time.perf_counter() - started:.0f} s", flush=True)
    if verb == "init":
        return print(done.stdout)
    report = json.loads(done.stdout)
    print("  ", dict(Counter(one["code"] for one in report["findings"])), flush=True)
    folder.with_name(f"{folder.name}-{verb}.json").write_text(done.stdout)
    return report


def verdict(folder):
    """With how many units each lane solved."""
    digest = cohort("freeze", folder)["preregistrationSha256"]
    cohort("run", folder)
    outcome = cohort("evaluate", folder, "--trusted-preregistration-sha256", digest)["outcome"]
    receipts = [entry.receipt for entry in read_cohort(folder).entries]
    solved = Counter(one.lane for one in receipts if isinstance(one, Verification) and one.accepted)
    print(f"{outcome}: the candidate solved {solved['candidate']}, and the baseline {solved['baseline']}")
    return outcome, solved["candidate"], solved["baseline"]


def measure(options, root):
    def given(*names):
        return [f"--{name}={value}" for name in names if (value := getattr(options, name))]

    repo, forward, reverse = root / "repository", root / "forward", root / "reverse"
    subprocess.run(["git", "clone", "--quiet", "--", options.repo, repo], check=True)
    fixer = true_fix_lane(repo, root)
    for folder, candidate, baseline in ((forward, fixer, "true"), (reverse, "true", fixer)):
        lanes = ["--candidate-command", candidate, "--baseline-command", baseline]
        cohort("init", folder, "--repo", repo, "--decides", "better", *lanes, *given("prepare", "test"))
    mined = cohort("mine", forward, "--repo", repo, *given("units", "since"))
    criteria = sum(unit["fixed"] + unit["kept"] for unit in mined["added"])
    print(f"{mined['units']} units with {criteria:,} criteria; {len(mined['refusals'])} commits refused")
    if (units := options.units) != mined["units"]:
        sys.exit(mined["findings"][0]["message"])
    for name in ("units", ".burden"):
        shutil.copytree(forward / name, reverse / name)
    shutil.copy(forward / "units.csv", reverse)
    better, worse = ("BETTER", "WORSE") if units >= FEWEST_TO_DECIDE else ("HOLD", "HOLD")
    return [verdict(forward), verdict(reverse)] == [(better, units, 0), (worse, 0, units)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo")
    parser.add_argument("--units", type=int, default=20)
    parser.add_argument("--since")
    parser.add_argument("--prepare")
    parser.add_argument("--test")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder, to keep the studies in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if measure(options, (options.keep or Path(scratch)).resolve()) else 1


if __name__ == "__main__":
    sys.exit(main())
