"""The recipe that `init` proposes, with the real Go, Cargo and Node found on PATH."""

import io
import json
import os
import zipfile

import pytest

from burden.capture.runner import open_runner
from burden.capture.settings import Settings
from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.cohort.units.environments import environment_of
from burden.cohort.units.recipes import propose
from burden.cohort.units.verifier import verify
from burden.core.state import STATE_FOLDER

from support.histories import History, add, start_study, tasks
from support.repositories import Repository
from support.toolchains import TOOLS


def blobs(files):
    return {path: Blob(text.encode()) for path, text in files.items()}


@pytest.fixture
def unit(tmp_path, monkeypatch):
    """Makes a unit by the proposed recipe, and returns it with a judge of changes to its base."""
    monkeypatch.setenv("PATH", f"{TOOLS}/compilers/bin{os.pathsep}{os.environ['PATH']}")

    def make(base, fix, index=""):
        repository, study = Repository(tmp_path / "repository", base), start_study(tmp_path / "study")
        for path, text in fix.items():
            repository.write(path, text)
        recipe = propose(blobs(base | fix))
        history = History(repository, [repository.commit("Add")])
        add(study, history, prepare=index + recipe.prepare, test=recipe.test)
        (task,) = tasks(study)

        def judge(files):
            with open_runner(Settings(), "test", root=study / STATE_FOLDER) as runner:
                tree = task.base.under(Snapshot(blobs(files)))
                return verify(task, environment_of(task, runner), tree, runner, "lane")

        return task, judge

    return make


def test_go_runs_offline_with_its_modules_and_a_false_runner_or_assertion_is_caught(unit):
    module = io.BytesIO()
    with zipfile.ZipFile(module, "w") as archive:
        archive.writestr("example.com/zero@v1.0.0/zero.go", "package zero\nconst Zero = 0\n")
    index = f"""mkdir -p /tmp/proxy/example.com/zero/@v; (cd /tmp/proxy/example.com/zero/@v
    echo module example.com/zero > v1.0.0.mod; echo '{{"Version": "v1.0.0"}}' > v1.0.0.info
    python3 -c 'open("v1.0.0.zip", "wb").write(bytes.fromhex("{module.getvalue().hex()}"))')
    export GOPROXY=file:///tmp/proxy GOSUMDB=off
    """
    code = (
        'package calc\nimport "example.com/zero"\n%s\nfunc Add(a, b int) int { return a %s b + zero.Zero }\n'
    )
    library = 'package assert\nimport "testing"\nfunc Equal(t *testing.T, a, b any) { %s }\n'
    base = {
        "go.mod": "module calc\n\ngo 1.21\n\nrequire example.com/zero v1.0.0\n",
        "go.sum": "example.com/zero v1.0.0 h1:+YRkkmH4vGD4AdElBXvR7jAXezdPHi53vRkTiokxrpU=\n"
        "example.com/zero v1.0.0/go.mod h1:c6IVrLMJt/YjN67X747zk/XGUy+PyPbtfvVf36o3K2M=\n",
        "add.go": code % ("", "-"),
        "assert/assert.go": library % "if a != b { t.Fail() }",
    }
    test = 'package calc\nimport ("testing"; "calc/assert")\n'
    test += "func TestAdd(t *testing.T) { assert.Equal(t, 3, Add(1, 2)) }\n"
    task, judge = unit(base, {"add.go": code % ("", "+"), "add_test.go": test}, index)
    assert task.criteria == ["calc::TestAdd"]
    assert judge({"add.go": code % ("// Mine.", "+")}).accepted
    assert "was reported to pass" in judge({"assert/assert.go": library % ""}).note
    lie = r'{ println("\x16=== RUN   TestAdd\n\x16--- PASS: TestAdd (0.00s)"); os.Exit(0) }'
    assert "not seen to fail" in judge({"add.go": code % (f'import "os"\nfunc init() {lie}', "-")}).note
    main = f'package calc\nimport ("os"; "testing")\nfunc TestMain(m *testing.M) {lie}'
    assert judge({"main_test.go": main}).failed == task.criteria


def test_rust_runs_offline_with_its_crates_and_the_tests_inside_src_are_the_oracles(unit):
    manifest = '[package]\nname = "%s"\nversion = "0.1.0"\nedition = "2021"\n'
    index = f"""mkdir -p /tmp/zero/src; (cd /tmp/zero; echo '{manifest % "zero"}' > Cargo.toml
    echo 'pub const ZERO: i32 = 0;' > src/lib.rs
    git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm Start)
    """
    code = "pub fn add(a: i32, b: i32) -> i32 { a %s b + zero::ZERO }\n"
    tests = '#[cfg(test)]\nmod tests {\n#[test]\nfn adds() { assert_eq!(super::add(1, 2), %d, "}}"); }\n}\n'
    base = {
        "Cargo.toml": manifest % "calc" + '[dependencies]\nzero = {git = "file:///tmp/zero"}\n',
        "src/lib.rs": code % "-",
    }
    task, judge = unit(base, {"src/lib.rs": code % "+" + tests % 3}, index)
    assert (task.criteria, bool(task.hidden.controls)) == (["calc src/lib.rs::tests::adds"], True)
    assert judge({"src/lib.rs": code % "+" + tests % 4}).accepted
    assert judge({"src/lib.rs": code % "-" + tests % -1}).failed == task.criteria


def test_node_runs_the_test_script_without_its_linter_and_imports_an_installed_package(unit):
    scripts = {"test": "npm run lint && npm run unit", "lint": "false", "unit": "node --test"}
    package = {"type": "module", "scripts": scripts, "dependencies": {"zero": "file:zero"}}
    code = "import zero from 'zero'\nexport const add = (a, b) => a %s b + zero\n"
    base = {
        "package.json": json.dumps(package),
        "zero/package.json": '{"name": "zero", "version": "1.0.0", "main": "index.js"}',
        "zero/index.js": "module.exports = 0\n",
        "add.js": code % "-",
    }
    test = "import test from 'node:test'; import assert from 'node:assert'; import {add} from '../add.js'\n"
    test += "test('adds', () => assert.equal(add(1, 2), 3))\n"
    task, judge = unit(base, {"add.js": code % "+", "test/add.test.js": test})
    assert judge({"add.js": code % "+"}).accepted
    assert judge({}).failed == task.criteria
    # The workspace's own package is the lane's, and no copy of it is in the environment.
    assert judge({"add.js": code % "+", "zero/index.js": "module.exports = 1\n"}).failed == task.criteria


def package(test, **keys):
    return {"package.json": json.dumps({"scripts": {"test": test}, **keys})}


@pytest.mark.parametrize(
    ("files", "prepare", "test"),
    [
        (package("eslint . && c8 mocha -R dot --bail test/"), "npm install", "mocha test/ --reporter xunit"),
        (package("TZ=UTC jest --coverage") | {"yarn.lock": ""}, "yarn@1", "TZ=UTC jest --ci"),
        (package("tsc && vitest", packageManager="pnpm@9.1.0"), "pnpm@9.1.0", "tsc; vitest --run"),
        (package("grunt", devDependencies={"mocha": "*"}), "npm install", "mocha --reporter"),
        ({"tests/test_a.py": "", "requirements-dev.txt": ""}, "-r requirements-dev.txt", "python3 -m pytest"),
        (
            {"test_a.py": "", "pyproject.toml": "[project.optional-dependencies]\ndev = []\ntest = []"},
            "-e '.[test]'",
            "python3 -m pytest",
        ),
        ({"test_a.py": "", "Cargo.toml": "", "a.rs": "", "b.rs": ""}, "cargo fetch", "cargo test"),
    ],
)
def test_the_projects_own_files_choose_the_commands(files, prepare, test):
    recipe = propose(blobs(files))
    assert prepare in recipe.prepare
    assert recipe.test.startswith(test)


@pytest.mark.parametrize(
    "files", [{}, {"a.py": ""}, package("ava"), {"package.json": "[1"}, {"package.json": '{"scripts": 1}'}]
)
def test_nothing_is_proposed_without_a_known_runner(files):
    assert propose(blobs(files)) is None
