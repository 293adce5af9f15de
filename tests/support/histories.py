"""A small real history of bug fixes, and a study whose units are made from it."""

import json
from typing import NamedTuple

from burden.capture.settings import Settings
from burden.cohort.study.sealing import Sealer
from burden.cohort.study.units_table import read_units
from burden.cohort.units.adding import AddOptions, add_units
from burden.cohort.units.task import load_task

from support.repositories import Repository

# The sandbox sees the pytest that runs these tests. Its plugins would only make each start slower.
TEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest -q"
CODE = "def add_{n}(value):\n    return value {sign} {n}\n"
TESTS = "from calc.part{n} import add_{n}\n\n\ndef test_adds_{n}():\n    assert add_{n}(10) == 10 + {n}\n"
FILES = {
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
    "calc/__init__.py": "NAME = 'calc'\n",
    "tests/test_name.py": "import calc\n\n\ndef test_name():\n    assert calc.NAME == 'calc'\n",
}
FIX = ["sh", "-c", "sed -i 's/value - /value + /' calc/part*.py"]
"""A `command` agent that solves every unit."""
IDLE = ["true"]


class History(NamedTuple):
    repository: Repository
    commits: list[str]
    """Commit N, from 1, makes `add_N` of calc/partN.py add, and brings tests/test_partN.py."""


def make_history(root, fixes=1):
    numbers = range(1, fixes + 1)
    repository = Repository(root, FILES | {f"calc/part{n}.py": CODE.format(n=n, sign="-") for n in numbers})
    commits = []
    for n in numbers:
        repository.write(f"calc/part{n}.py", CODE.format(n=n, sign="+"))
        repository.write(f"tests/test_part{n}.py", TESTS.format(n=n))
        commits.append(repository.commit(f"Make add_{n} add, where it subtracts"))
    return History(repository, commits)


def command_lane(name, command):
    return {"id": name, "kind": "agent", "host": "command", "command": command}


def start_study(folder, **changes):
    """With no units. `changes` replace keys of study.yaml."""
    study = {
        "studyVersion": 1,
        "id": "calc",
        "seed": 7,
        "candidate": command_lane("fixer", FIX),
        "baseline": command_lane("idler", IDLE),
        "strata": [{"id": "all", "minimum": 1}],
        "budgets": {"tokens": 1_000_000, "usd": 10},
        "prices": {"computePerHour": 0.1, "toolsPerAttempt": 0},
        "assessors": [{"id": "burden", "kind": "program"}, {"id": "reviewer-1", "kind": "person"}],
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.yaml").write_text(json.dumps(study | changes, indent=2))
    return folder


def add(folder, history, commits=None, **options):
    """Returns the new units' ids. `options` are fields of `AddOptions`, such as `reserve` and `prepare`."""
    add_options = AddOptions(commits or history.commits, history.repository.root, **{"test": TEST} | options)
    report = add_units(folder, add_options, Settings(jobs=2))
    assert not report.data["refused"], report.findings
    return [unit["id"] for unit in report.data["added"]]


def make_study(root, fixes=1, **changes):
    """The folder of an unfrozen study, its history, and its units' ids. Make it once, and copy the folder."""
    history = make_history(root / "repository", fixes)
    folder = start_study(root / "study", **changes)
    return folder, history, add(folder, history)


def tasks(folder):
    return [load_task(folder, unit) for unit in read_units(folder / "units.csv", Sealer(folder))]
