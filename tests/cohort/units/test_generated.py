"""A project whose code imports a file that its build writes."""

import pytest

from burden.capture.settings import Settings
from burden.cohort.units.adding import AddOptions, add_units

from support.histories import TEST, History, add, start_study, tasks
from support.repositories import Repository

CODE = "from p._version import v\ndef add(a, b): return a %s b\n"


@pytest.fixture
def history(tmp_path):
    repository = Repository(tmp_path / "repository", {"src/p/__init__.py": CODE % "-"})
    repository.write("src/p/__init__.py", CODE % "+")
    repository.write("tests/test_a.py", "from p import add\ndef test_add(): assert add(1, 2) == 3\n")
    return History(repository, [repository.commit("Add")])


def test_a_generated_file_that_the_tests_need_is_part_of_the_base(history, tmp_path):
    study = start_study(tmp_path / "study")
    add(study, history, prepare="echo v=1 > src/p/_version.py; mkdir node_modules; touch node_modules/x")
    (task,) = tasks(study)
    assert task.base.paths == {"src/p/__init__.py", "src/p/_version.py"}
    assert "src/p/_version.py" not in task.reference.paths


def test_a_refusal_names_the_cause_without_colour_codes(history, tmp_path):
    add_options = AddOptions(history.commits, history.repository.root, "true", f"{TEST} --color=yes")
    (finding,) = add_units(start_study(tmp_path / "study"), add_options, Settings()).findings
    assert "No module named 'p._version'" in finding.message
    assert "\x1b" not in finding.message
