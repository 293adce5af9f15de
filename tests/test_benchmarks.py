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
