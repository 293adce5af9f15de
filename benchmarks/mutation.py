"""Mutation testing of the four judges: would the tests notice a wrong decision?

    python benchmarks/mutation.py [GATE ...] [--jobs 2] [--results FOLDER]

Mutants exist in memory only. The run fails if a survivor is not explained in mutation_survivors.txt.
"""

import argparse
import ast
import gc
import importlib.machinery
import json
import math
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol
from mutants import Probes, Rewriter

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ROOT / "src" / "burden"
# For each gate: its judge's modules, and the tests that judge in this process with no sandbox.
GATES = {
    "skill": (
        "core/status skill/judge skill/readiness skill/attestation skill/layers/* skill/evidence/integrity "
        "skill/evidence/gaps",
        "core/test_status.py skill/layers skill/evidence skill/test_gate.py skill/test_attestation.py "
        "skill/test_readiness.py",
    ),
    "cohort": (
        "cohort/study/rules cohort/study/thresholds cohort/ledger/index cohort/verdict/judge "
        "cohort/verdict/outcomes cohort/verdict/metrics cohort/verdict/floors cohort/verdict/locks "
        "cohort/verdict/conduct cohort/verdict/integrity",
        "cohort/study/test_*.py cohort/ledger/test_index.py cohort/verdict/test_conduct.py "
        "cohort/verdict/test_floors.py cohort/verdict/test_evaluate.py cohort/verdict/test_integrity.py "
        "cohort/verdict/test_locks.py cohort/verdict/test_metrics.py cohort/verdict/test_outcomes.py",
    ),
    "scorecard": (
        "scorecard/judge scorecard/chronology scorecard/derive/actions scorecard/derive/lifecycle "
        "scorecard/derive/dimensions scorecard/derive/card core/matchers/actions core/matchers/reader",
        "scorecard/test_*.py scorecard/derive core/matchers/test_happened.py core/matchers/test_actions.py "
        "core/matchers/test_reader.py",
    ),
    "plan": (
        "plan/judge plan/rubric plan/documents plan/rules/*",
        "plan/rules plan/test_judge.py plan/test_report.py plan/test_goal.py plan/test_rubric.py "
        "plan/test_documents.py",
    ),
}
PLANTED = {
    "skill": "skill/readiness checks_passed: self.layers is Status.PASS => True",
    "cohort": "cohort/verdict/judge outcome: self.status is Status.PASS => True",
    "scorecard": "scorecard/judge validate_scorecard: not findings => True",
    "plan": "plan/judge passed: self.outcome == 'pass' => True",
}
HARMLESS_SECONDS = 0.3
"""A survivor that drops no check gets only this much of its tests, so the rest might have killed it."""
probes, mutants = Probes(), []


def matching(folder, pattern):
    """A file that has moved must not drop out of the run unseen."""
    return sorted(folder.glob(pattern)) or sys.exit(f"Nothing in {folder} matches {pattern}. Correct GATES.")


def rewrite_on_import(patterns):
    paths = sorted(path for pattern in patterns.split() for path in matching(SOURCE, pattern + ".py"))
    code = {}
    for path in paths:
        rewriter = Rewriter(path.relative_to(SOURCE).with_suffix("").as_posix(), mutants)
        code[str(path)] = compile(rewriter.rewrite(path.read_text()), str(path), "exec")
    loader = importlib.machinery.SourceFileLoader
    plain = loader.get_code
    loader.get_code = lambda self, name: code.get(self.path) or plain(self, name)
    sys.modules["builtins"]._probes = probes
    sys.path.insert(0, str(SOURCE.parent))
    for path in paths:
        module = importlib.import_module(module_name(path.relative_to(SOURCE).with_suffix("").as_posix()))
        assert Path(module.__file__) == path, f"{module.__file__} was imported instead of {path}"


def module_name(module):
    return "burden." + module.removesuffix("/__init__").replace("/", ".")


def assign_again(mutant):
    """Constants were worked out at import, and other modules hold their old values."""
    home = vars(sys.modules[module_name(mutant.module)])
    before = dict(home)
    exec(compile(ast.Module(mutant.constants, []), mutant.module, "exec"), home)
    for name in [name for name in before if home[name] is not before[name]]:
        for module in list(sys.modules.values()):
            if getattr(module, "__dict__", {}).get(name) is before[name]:
                setattr(module, name, home[name])


def passes(test):
    return not any(report.failed for report in runtestprotocol(test, log=False))


class Run:
    """A pytest plugin that takes the place of the test loop."""

    def __init__(self, options, earlier, planted):
        self.options, self.earlier, self.planted, self.killers = options, earlier, planted, {}
        self.seconds, self.differs_in, self.sound = {}, defaultdict(list), set()
        self.kills, self.explained = defaultdict(Counter), explained()

    def pytest_runtestloop(self, session):
        assert not session.testsfailed, "The tests cannot be collected."
        at_import = set(probes.differed)
        self.tests = {test.nodeid: test for test in session.items}
        for name, test in self.tests.items():
            probes.differed, started = set(), time.process_time()
            assert passes(test), f"{name} fails with no mutant."
            self.seconds[name] = time.process_time() - started
            for number in probes.differed | at_import:
                self.differs_in[number].append(name)
            test.repr_failure = test._repr_failure_py = lambda *_, **__: ""
        planted = [one.name for one in mutants].index(self.planted)
        assert self.killer(planted), "The planted mutant, which passes everything, was not killed."
        gc.freeze()
        self.share_out([n for n, one in enumerate(mutants) if not self.settled(one)])
        return True

    def settled(self, mutant):
        return self.options.resume and (self.earlier.get(mutant.name) or mutant.name in self.explained)

    def share_out(self, numbers):
        with tempfile.TemporaryDirectory() as folder:
            workers = []
            for job in range(self.options.jobs):
                if not (worker := os.fork()):
                    mine = [n for n in numbers if n // 20 % self.options.jobs == job]
                    Path(folder, str(job)).write_text(json.dumps({n: self.killer(n) for n in mine}))
                    os._exit(0)
                workers.append(worker)
            for job, worker in enumerate(workers):
                os.waitpid(worker, 0)
                for number, killer in json.loads(Path(folder, str(job)).read_text()).items():
                    self.killers[mutants[int(number)].name] = killer

    def killer(self, number):
        mutant = mutants[number]
        near = self.kills[mutant.module, mutant.function]
        known = self.earlier.get(mutant.name)

        # The cases of one test function take turns with those of the others.
        turns, promise = Counter(), {}
        for name in sorted(self.differs_in[number], key=lambda one: (-near[one], self.seconds[one])):
            turns[function := name.partition("[")[0]] += 1
            promise[name] = name != known, self.seconds[name] * turns[function] / (1 + 3 * near[name])
        chosen, spent = [], 0
        is_harmless = self.explained.get(mutant.name) in ("wording", "equivalent", "stricter")
        seconds = HARMLESS_SECONDS if is_harmless else self.options.seconds
        for name in sorted(promise, key=promise.get):
            if spent < seconds:
                chosen.append(name)
                spent += self.seconds[name]
        killer = self.first_failure(number, chosen) if chosen else None
        control = killer, len(mutant.constants) and (mutant.module, mutant.function)
        if killer and control not in self.sound:
            assert not self.first_failure(number, [killer], is_on=False), f"{killer} fails with no mutant."
            self.sound.add(control)
        near[killer] += 1
        return killer

    def first_failure(self, number, names, *, is_on=True):
        """A crash, or ten times the usual processor time, is a failure too."""
        reading, writing = os.pipe()
        folder = tempfile.mkdtemp()
        if not (child := os.fork()):
            try:
                resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
                for name in names:
                    os.write(writing, b".")
                    signal.setitimer(signal.ITIMER_PROF, 2 + 10 * self.seconds[name])
                    if name == names[0]:
                        self.tests[name].config._tmp_path_factory._basetemp = Path(folder)
                        probes.on = number if is_on else None
                        assign_again(mutants[number])
                    if not passes(self.tests[name]):
                        os._exit(1)
                os._exit(0)
            finally:
                os._exit(1)
        os.close(writing)
        failed = os.waitpid(child, 0)[1]
        started = len(os.read(reading, len(names)))
        os.close(reading)
        shutil.rmtree(folder, ignore_errors=True)
        return names[started - 1] if failed else None


def explained():
    lines = Path(__file__).with_name("mutation_survivors.txt").read_text().splitlines()
    return dict(reversed(line.split(maxsplit=1)) for line in lines if line and not line.startswith("#"))


def run_gate(gate, options):
    modules, patterns = GATES[gate]
    record = options.results and options.results / f"{gate}.json"
    earlier = json.loads(record.read_text()) if record and record.exists() else {}
    started, run, classes = time.monotonic(), Run(options, earlier, PLANTED[gate]), explained()
    rewrite_on_import(modules)
    tests = [str(path) for pattern in patterns.split() for path in matching(ROOT / "tests", pattern)]
    if pytest.main([*tests, "-qq", "--assert=plain", "--capture=sys", "-p", "no:cacheprovider"], [run]):
        return 2
    killers = {one.name: run.killers.get(one.name, earlier.get(one.name)) for one in mutants}
    if record:
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(killers, indent=1))
    counts = Counter(
        "killed" if killers[one.name] else classes.get(one.name, "UNEXPLAINED") for one in mutants
    )
    for one in mutants:
        if not killers[one.name] and one.name not in classes:
            print(f"{one.line:4} {one.name}")
    print(
        f"{gate}: {len(mutants)} mutants in {time.monotonic() - started:.0f} s,", dict(counts.most_common())
    )
    return int("UNEXPLAINED" in counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gates", nargs="*", default=list(GATES), help=", ".join(GATES))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=math.inf, help="of tests for each mutant, at most")
    parser.add_argument("--results", type=Path, help="a folder that keeps each mutant's killer, to try first")
    parser.add_argument(
        "--resume", action="store_true", help="skip what is explained, or killed in --results"
    )
    options = parser.parse_args()
    failed = False
    for gate in options.gates:
        if not (child := os.fork()):
            sys.exit(run_gate(gate, options))
        failed |= bool(os.waitpid(child, 0)[1])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
