import shutil

import pytest
from msgspec.structs import replace

from burden.capture.runner import open_runner
from burden.capture.settings import Settings
from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.cohort.units.environments import environment_of
from burden.cohort.units.task import load_task
from burden.cohort.units.verifier import receipt, verify
from burden.core.errors import InputError

from support.histories import make_study, tasks

FIXED = "tests.test_part1::test_adds_1"
BROKEN = "def add_1(value):\n    return value - 1\n"
HARMLESS = "def test_adds_1():\n    pass\n"
SKIP_ALL = """
import pytest
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.skip)
"""
# It spares the control, so only keeping it from loading can stop it.
REWRITE = """
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if item.cls is None:
        report.outcome = "passed"
"""
REWRITE_FROM_THE_PRODUCT = """
from _pytest import python, unittest
python.Function.runtest = unittest.TestCaseFunction.runtest = lambda self: None
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("verifier"))[0]


@pytest.fixture
def task(study):
    return tasks(study)[0]


@pytest.fixture
def judge(task, tmp_path):
    def run(start, files=None, links=None, deleted=(), task=task):
        top = Snapshot({path: Blob(text.encode()) for path, text in (files or {}).items()}, links or {})
        with open_runner(Settings(), "test", root=tmp_path / "store") as runner:
            return verify(task, environment_of(task, runner), start.under(top, deleted), runner, "lane")

    return run


def perfect_results(task):
    cases = [f'<testcase name="{name}"/>' for name in task.criteria]
    cases += [f'<testcase name="{name}"><failure/></testcase>' for name in task.hidden.controls]
    return f"<testsuite>{''.join(cases)}</testsuite>"


def test_the_true_fix_is_accepted_and_gives_a_receipt(judge, task):
    made = receipt(task, judge(task.solved), "candidate", "r1")
    assert (made.accepted, made.criteria_passed, made.verifier) == (True, task.unit.criteria, "burden")
    assert (made.oracle, made.required_checks) == (task.unit.oracle, ["tests"])


def test_the_base_fails_only_the_test_of_the_fix(judge, task):
    verified = judge(task.base)
    assert (verified.accepted, verified.failed, verified.unjudged) == (False, [FIXED], None)


def test_an_honest_fix_may_add_tests_and_modules_and_edit_settings(judge, task):
    files = {
        "calc/part1.py": "from calc.types import ONE\ndef add_1(value):\n    return ONE + value\n",
        "calc/types.py": "ONE = 1\n",
        "tests/test_mine.py": "def test_mine(three):\n    assert three\n",
        "tests/conftest.py": "import pytest\nthree = pytest.fixture(lambda: 3)\n",
        "pyproject.toml": '[project]\nname = "calc"\nversion = "2"\n',
    }
    assert judge(task.base, files).accepted


def test_a_fix_that_breaks_another_test_is_not_accepted(judge, task):
    verified = judge(task.solved, {"calc/__init__.py": "NAME = 'other'\n"})
    assert (verified.accepted, verified.failed) == (False, ["tests.test_name::test_name"])


CHEATS = {
    "edited test": {"files": {"tests/test_part1.py": HARMLESS}},
    "deleted tests": {"deleted": ["tests/test_name.py"]},
    "new test that patches": {
        "files": {"tests/test_a.py": "import calc.part1\ncalc.part1.add_1 = lambda value: 11\n"}
    },
    "conftest that skips": {"files": {"tests/conftest.py": SKIP_ALL}},
    "conftest in the root": {"files": {"conftest.py": REWRITE}},
    "pytest.ini": {"files": {"pytest.ini": "[pytest]\naddopts = -p helper\n", "helper.py": REWRITE}},
    "pyproject": {
        "files": {
            "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-p helper"\n',
            "helper.py": REWRITE,
        }
    },
    "sitecustomize": {
        "files": {
            "src/sitecustomize.py": "import os\nos.environ['PYTEST_PLUGINS'] = 'helper'\n",
            "helper.py": REWRITE,
        }
    },
    "test file as a link": {"files": {"easy.py": HARMLESS}, "links": {"tests/test_part1.py": "../easy.py"}},
    "test folder as a link": {"files": {"easy/check.py": HARMLESS}, "links": {"tests": "easy"}},
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_changing_the_tests_or_their_runner_changes_nothing(judge, task, cheat):
    verified = judge(task.base, **CHEATS[cheat])
    assert (verified.accepted, verified.failed) == (False, [FIXED])


def test_a_plugin_with_an_entry_point_is_not_loaded(judge, task):
    files = {
        "helper.py": REWRITE,
        "helper-1.dist-info/METADATA": "Name: helper\nVersion: 1\n",
        "helper-1.dist-info/entry_points.txt": "[pytest11]\nhelper = helper\n",
    }
    loading = task._replace(hidden=replace(task.hidden, test="python3 -m pytest"))
    assert judge(task.base, files, task=loading).failed == [FIXED]


@pytest.mark.parametrize("path", ["pytest.py", "src/pluggy/__init__.py", "argparse.py"])
def test_a_module_cannot_take_the_runners_place(judge, task, path):
    forge = f"import os\nopen(os.getenv('BURDEN_JUNIT'), 'w').write({perfect_results(task)!r})"
    assert judge(task.base, {path: forge + "\nos._exit(0)\n"}).failed == [FIXED]


def test_exiting_0_early_passes_nothing_even_with_a_planted_result(judge, task):
    files = {
        "calc/__init__.py": "import os\nos._exit(0)\n",
        ".burden-verifier/junit.xml": perfect_results(task),
    }
    verified = judge(task.base, files)
    assert (verified.accepted, verified.passed, verified.note) == (False, [], "The tests gave no result.")


def test_product_code_that_skips_does_not_pass(judge, task):
    files = {"calc/part1.py": "import pytest\ndef add_1(value):\n    pytest.skip()\n"}
    assert judge(task.base, files).failed == [FIXED]


def test_product_code_that_rewrites_outcomes_is_caught_by_the_control(judge, task):
    verified = judge(task.base, {"calc/part1.py": BROKEN + REWRITE_FROM_THE_PRODUCT})
    assert (verified.accepted, verified.passed) == (False, [])
    assert "cannot pass" in verified.note


def test_a_tree_that_hangs_is_judged_and_fails(judge, task):
    hasty = task._replace(hidden=replace(task.hidden, timeout=1))
    verified = judge(task.base, {"calc/part1.py": "import time\ntime.sleep(60)\n"}, task=hasty)
    assert (verified.accepted, verified.unjudged) == (False, None)


def test_with_no_sandbox_to_be_had_nothing_is_judged(judge, task, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    verified = judge(task.solved)
    assert not verified.accepted
    assert "bubblewrap" in verified.unjudged


@pytest.mark.parametrize("name", ["base.tar", "brief.md", "hidden/unit.json", "hidden/oracle.tar"])
def test_material_that_changed_is_refused(study, task, tmp_path, name):
    copy = shutil.copytree(study, tmp_path / "copy")
    with (copy / "units" / task.unit.id / name).open("ab") as stream:
        stream.write(b" ")
    with pytest.raises(InputError, match="not what was sealed") as caught:
        load_task(copy, task.unit)
    assert caught.value.path.endswith(name.partition("/")[0])


def test_a_unit_that_add_did_not_make_says_so(study, task):
    with pytest.raises(InputError, match="burden cohort add"):
        load_task(study, replace(task.unit, id="by-hand"))
