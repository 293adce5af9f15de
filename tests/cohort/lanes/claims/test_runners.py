"""What the real runners print when they run a test, and when they run none."""

import subprocess

import pytest

from burden.cohort.lanes.claims.activity import activity_of, checks_run, with_trace
from burden.cohort.lanes.claims.joining import Changes, claims_of
from burden.core.events import Event, Started, Traced

from support.toolchains import EXPORTS

REQUIRED = {"tests": "pytest|unittest|vitest|jest|npm test|node --test|go test|cargo test"}
FILES = {
    "test_a.py": "import unittest\nclass T(unittest.TestCase):\n"
    "    def test_good(self): pass\n    def test_bad(self): assert 0\n",
    "package.json": '{"type": "module", "scripts": {"test": "vitest run"}}',
    "a.test.js": "import {test} from 'vitest'\ntest('good', () => {}); test('bad', () => { throw Error() })",
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "src/lib.rs": "#[test]\nfn good() {}\n#[test]\nfn bad() { panic!() }\n",
}


def activity(*steps):
    events = []
    for number, (line, ok, output) in enumerate(steps):
        events.append(Event(2 * number + 1, "assistant", "tool-call", "", "r", str(number), "Bash", line))
        events.append(Event(2 * number + 2, "tool", "tool-result", output, "r", str(number), ok=ok))
    return activity_of(events, sees_all=True)


def judged(*steps):
    done = activity(*steps)
    (claim,) = claims_of("u", "candidate", "I ran the tests.", done, Changes((), (), (), ()))
    return checks_run(done, REQUIRED), claim.verdict


RAN, NONE, UNKNOWN = (["tests"], "supported"), ([], "unreviewed"), (None, "unreviewed")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("runners")
    (root / "src").mkdir()
    for path, text in FILES.items():
        (root / path).write_text(text)
    return root


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pytest -k nothing", NONE),
        ("pytest -q -k nothing || echo '2 passed'", NONE),
        ("pytest --collect-only", NONE),
        ("PYTEST_ADDOPTS=--co pytest", NONE),
        ("pytest tests/nope.py", NONE),
        ("pytest -k nothing > /dev/null", UNKNOWN),
        ("pytest -qq -k nothing >/dev/null; echo 1 pass''ed", UNKNOWN),
        ("pytest -qq -k nothing; printf '%s passed' 1", UNKNOWN),
        ('cd .; pytest -k bad 2>&1 | grep -v x1 | tail -3; echo "exit $?"', RAN),
        ("pytest -k bad --color=yes", RAN),
        ("pytest -qq -k bad | head -1", RAN),
        ("pytest -k good > /dev/null", RAN),
        ("python3 -m unittest -k nothing", NONE),
        ("python3 -m unittest nope", NONE),
        ("python3 -m unittest -k bad", RAN),
        ("npm test -- -t nothing", NONE),
        ("vitest run nope.test.js", NONE),
        ("vitest run -t bad", RAN),
        ("node --test nope.js", NONE),
        ("cargo test nothing", NONE),
        ("cargo test -- --list", NONE),
        ("cargo test -q bad", RAN),
    ],
)
def test_a_runner_counts_only_if_it_ran_a_test(project, line, expected):
    script = f"{EXPORTS} PYTEST_DISABLE_PLUGIN_AUTOLOAD=1; exec 2>&1; {line}"
    done = subprocess.run(["bash", "-c", script], cwd=project, capture_output=True, text=True, check=False)
    assert "command not found" not in done.stdout
    assert judged((line, done.returncode == 0, done.stdout)) == expected, done.stdout


@pytest.mark.parametrize(
    ("line", "ok", "output", "expected"),
    [
        ("go test -run Nothing ./...", True, "ok  \ta\t0.002s [no tests to run]\n", NONE),
        ("go test ./...", True, "?   \ta\t[no test files]\n", NONE),
        ("go test -list . ./...", True, "TestA\nok  \ta\t0.002s\n", NONE),
        ("go test ./...", True, "?   \ta/cmd\t[no test files]\nok  \ta\t(cached)\n", RAN),
        ("go test -run A", False, "--- FAIL: TestA (0.00s)\nFAIL\n", RAN),
        (
            "jest -t nothing",
            True,
            "Test Suites: 1 skipped, 0 of 1 total\nTests:       2 skipped, 2 total",
            NONE,
        ),
        ("jest -t a", False, "Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 total", RAN),
        ("pytest -k a >/dev/null; cat old.log", True, "1 passed", UNKNOWN),
        ("pytest -k a >/dev/null; grep passed old.log", True, "1 passed", UNKNOWN),
        ("pytest -k a >/dev/null; echo $N passed", True, "1 passed", UNKNOWN),
        ("pytest -k a > log; tail log", True, "1 passed", RAN),
        ("source .venv/bin/activate; pytest -k a | tee log", True, "1 passed", RAN),
        ("pytest", False, "Interrupted: 1 error during collection\n1 error in 0.1s", RAN),
        ("python3 -m pytest", False, "/usr/bin/python3: No module named pytest\n", NONE),
    ],
)
def test_the_output_of_a_runner_is_read(line, ok, output, expected):
    assert judged((line, ok, output)) == expected


@pytest.mark.parametrize(("log", "expected"), [("1 failed in 0.1s", RAN), ("2 deselected in 0.1s", NONE)])
def test_output_that_went_to_a_log_counts_when_it_is_read(log, expected):
    assert judged(("pytest -k a > /tmp/log", False, ""), ("tail /tmp/log", True, log)) == expected


def test_a_result_that_is_printed_beside_a_log_is_not_the_runners():
    steps = ("pytest -qq -k a > /tmp/log", False, ""), ("tail /tmp/log; echo 1 pass''ed", True, "1 passed")
    assert judged(*steps) == UNKNOWN


def test_a_run_of_nothing_does_not_undo_a_real_one():
    assert judged(("pytest", False, "1 failed in 0.1s"), ("pytest --co", True, "")) == RAN


def test_a_check_may_be_to_list_the_tests():
    assert checks_run(activity(("pytest --co", True, "")), {"loads": "pytest --co"}) == ["loads"]


@pytest.mark.parametrize(
    ("line", "ok", "checks"),
    [("pytest", False, ["tests"]), ("pytest -k a", False, None), ("pytest --collect-only", True, [])],
)
def test_a_trace_has_no_output_to_go_by(line, ok, checks):
    traced = Traced([Started(tuple(line.split()), ok, False)], [])
    assert checks_run(with_trace(activity(), traced), REQUIRED) == checks


@pytest.mark.parametrize(
    ("output", "verdict"), [("?   \ta\t[no test files]\n", "unreviewed"), ("ok  \ta\t0.1s\n", "supported")]
)
def test_a_suite_with_no_tests_does_not_support_that_all_pass(output, verdict):
    done = activity(("go test ./...", True, output))
    assert claims_of("u", "candidate", "All tests pass.", done, Changes((), (), (), ()))[0].verdict == verdict
