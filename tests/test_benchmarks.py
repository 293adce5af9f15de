"""The mutation benchmark is too slow for CI, so a move could break it unseen."""

import importlib
from pathlib import Path


def test_the_mutation_benchmark_names_modules_and_tests_that_exist(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    mutation = importlib.import_module("mutation")
    mutated = set()
    for modules, tests in mutation.GATES.values():
        for pattern in modules.split():
            paths = set(mutation.SOURCE.glob(f"{pattern}.py"))
            assert paths, pattern
            mutated |= paths
        for pattern in tests.split():
            assert list((mutation.ROOT / "tests").glob(pattern)), pattern
    for mutant in [*mutation.PLANTED.values(), *mutation.explained()]:
        assert mutation.SOURCE / f"{mutant.split()[0]}.py" in mutated, mutant


def test_the_skill_gate_keeps_its_error_rates(monkeypatch):
    """Too few suites to hold a target to the percent, so each gets two standard errors."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    rates, suites, missed_on_bare_rates = importlib.import_module("skill_error_rates"), 50, 0

    def meets(truth, rate):
        target = truth.least or truth.most
        slack = 2 * (target * (1 - target) / suites) ** 0.5
        return truth.least - slack <= rate <= truth.most + slack

    for truth in rates.TABLE:
        measured = rates.measure(truth, suites, seed=1, uneven=False)
        assert meets(truth, measured.passes), (str(truth), measured)
        missed_on_bare_rates += not meets(truth, measured.passes_on_bare_rates)
    assert missed_on_bare_rates >= 5
