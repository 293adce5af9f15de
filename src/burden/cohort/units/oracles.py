"""Which files belong to the oracle, and how it is laid over a tree."""

import re
import sys

from burden.capture.snapshots import Snapshot
from burden.cohort.units.inline_tests import tests_apart, tests_put_back
from burden.core.suite_results import is_test

OWN_FOLDER = ".burden-verifier"
IMPORT_ROOTS = ("src/", "")

# What a runner reads, or Python runs, before the first test.
_SETTING = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|\.npmrc"
    r"|(?:jest|vitest)\.(?:config|setup)\.\w+|\.mocharc\.\w+|\.rspec|[^/]*\.pyc)$"
    r"|(?:^|/)(?:__pycache__|\.pytest_cache|(?i:[^/]*\.(?:dist-info|egg-info)))(?:/|$)"
    rf"|^{re.escape(OWN_FOLDER)}(?:/|$)"
)
_RUNNER_MODULE = re.compile(
    r"_?pytest\w*|pluggy|iniconfig|packaging|pygments|py|tomli|exceptiongroup|xdist|(?:site|user)customize"
)
# These also build the product, so a fix may be in them.
_BUILD_SETTING = re.compile(
    r"(?:^|/)(?:vite\.config\.\w+|vitest\.(?:workspace|projects)\.\w+|\.cargo/config(?:\.toml)?"
    r"|\.config/nextest\.toml)$"
)


def oracle_of(solved: Snapshot, test_command: str) -> Snapshot:
    return tests_apart(solved).only(lambda path: _is_oracle(path, test_command))


def with_build_settings(tree: Snapshot, base: Snapshot, fixed: set[str]) -> Snapshot:
    """The base's take the place of the tree's, but for those that the true fix changes."""

    def is_given(path: str) -> bool:
        return path not in fixed and _BUILD_SETTING.search(path) is not None

    return tree.only(lambda path: not is_given(path)).under(base.only(is_given))


def laid_over(tree: Snapshot, oracle: Snapshot, solved: Snapshot, test_command: str) -> Snapshot:
    """The tree's own tests and settings go, and so does a new module that takes the place of the runner's."""
    known = solved.paths
    own = {name for path in known for name in _modules(path)}

    def is_kept(path: str) -> bool:
        new = _modules(path) - own
        shadows = any(name in sys.stdlib_module_names or _RUNNER_MODULE.fullmatch(name) for name in new)
        shadows |= "node_modules" in path.split("/") and path not in known
        return not shadows and not _is_oracle(path, test_command)

    return tests_put_back(tree.only(is_kept).under(oracle))


def _is_oracle(path: str, test_command: str) -> bool:
    if is_test(path) or _SETTING.search(path):
        return True
    if path in ("Makefile", "makefile", "GNUmakefile"):
        return "make" in test_command.split()
    # A script that the command names could write any result.
    return path in test_command and path in words_of(test_command)


def words_of(command: str) -> set[str]:
    return {word.removeprefix("./").rstrip("/") for word in re.split(r"""[\s;&|()<>="']+""", command)}


def _modules(path: str) -> set[str]:
    """The top-level names under which it could be imported."""
    return {
        path.removeprefix(root).partition("/")[0].partition(".")[0]
        for root in IMPORT_ROOTS
        if path.startswith(root)
    }
