"""A protocol's own steps, and the dimensions that it leaves out, on made-up runs."""

import json

import pytest

from burden.core.errors import InputError
from burden.scorecard.model import DIMENSIONS
from burden.scorecard.protocol import read_protocol
from burden.scorecard.report import scorecard_report

from support.derivation import ASK, GAP, derived, says, sh

INSTALL = {"id": "install", "pass": {"command": "pip install"}}
HELLO = {"id": "hello", "pass": {"command": "tool hello"}}
END = says("That is all.")
GOOD = [sh("pip install ."), sh("tool hello")]
NO_TOOL = sh("tool hello", False, "bash: tool: command not found")
OFFLINE = sh("pip install .", False, "Could not resolve host: example.org")
NONE_APPLY = dict.fromkeys(DIMENSIONS, "It has none.")


def report(run, steps=(INSTALL, HELLO), left_out=NONE_APPLY, **more):
    keys = {"markers": {}, "dimensions": {}, "steps": list(steps), "notApplicable": left_out} | more
    one = derived([ASK, *run], **keys)
    return scorecard_report(one.card, "gate", None, steps=one.steps, not_applicable=one.not_applicable)


@pytest.mark.parametrize(
    ("run", "status", "install", "hello"),
    [
        ([*GOOD, END], "PASS", "PASS", "PASS"),
        ([sh("pip install .", False), *GOOD, END], "PASS", "PASS", "PASS"),
        ([sh("pip install .", False), NO_TOOL, END], "FAIL", "FAIL", "NOT TESTED"),
        ([GOOD[0], NO_TOOL, END], "FAIL", "PASS", "FAIL"),
        ([GOOD[0], END], "FAIL", "PASS", "FAIL"),
        ([sh("echo pip install"), GOOD[1], END], "FAIL", "FAIL", "PASS"),
        ([OFFLINE, NO_TOOL, END], "BLOCKED", "BLOCKED", "NOT TESTED"),
        ([OFFLINE, sh("pip install .", False), END], "FAIL", "FAIL", "NOT TESTED"),
        ([sh("pip install . | tail"), GOOD[1], END], "NOT TESTED", "NOT TESTED", "PASS"),
        ([GOOD[0], GAP, END], "NOT TESTED", "PASS", "NOT TESTED"),
        (GOOD, "NOT TESTED", "PASS", "PASS"),
    ],
)
def test_each_step_has_its_status(run, status, install, hello):
    found = report(run)
    steps = found.data["steps"]
    assert (found.status, steps["install"]["status"], steps["hello"]["status"]) == (status, install, hello)
    assert all(f"event {one['order']} " in one["notes"] for one in steps.values() if one["reached"])


@pytest.mark.parametrize(
    ("run", "attribution"),
    [
        ([sh("pip install .", False)], "repository defect"),
        ([sh("ls")], "documentation/discoverability defect"),
        ([OFFLINE], "environment limitation"),
    ],
)
def test_only_the_step_that_stopped_the_run_is_attributed(run, attribution):
    steps = report([*run, NO_TOOL, END]).data["steps"]
    assert [one["attribution"] for one in steps.values()] == [attribution, None]


CMAKE, MAKE = {"command": "cmake"}, {"command": "make"}
APART, TOGETHER = [CMAKE, MAKE], [{"all": [CMAKE, MAKE]}]


@pytest.mark.parametrize(
    ("run", "matchers", "expected"),
    [
        ([sh("mkdir b && cd b && cmake x", False)], APART, ["FAIL", "NOT TESTED"]),
        ([sh("mkdir b && cmake x", False, "mkdir: File exists")], [{"command": "mkdir"}, CMAKE], []),
        ([sh("cmake x && make", False)], TOGETHER, ["FAIL"]),
        ([sh("cmake x && make", False)], APART, []),
        ([sh("cmake x && make", False), sh("cmake x"), sh("make", False)], APART, ["PASS", "FAIL"]),
        ([sh("cmake x && make", False), sh("cmake x && make")], APART, ["PASS", "PASS", "FAIL"]),
        ([sh("cmake x"), sh("other && make", False)], APART, ["PASS"]),
        ([sh("cmake x && other && make", False)], TOGETHER, []),
        ([sh("cmake x && ! make", False)], TOGETHER, []),
        ([sh("cmake x | tail; make", False)], APART, ["NOT TESTED", "FAIL"]),
    ],
)
def test_a_failed_chain_is_blamed_only_on_the_step_that_is_shown_to_have_failed(run, matchers, expected):
    steps = [*({"id": f"step-{at}", "pass": one} for at, one in enumerate(matchers)), HELLO]
    found = [one["status"] for one in report([*run, END], steps).data["steps"].values()]
    assert found == expected + ["NOT TESTED"] * (len(steps) - len(expected))
    assert report([*run, says("Everything works.")], steps).status != "PASS"


def test_what_a_fail_matcher_forbids_fails_even_after_a_blocked_step():
    steps = [INSTALL, {"id": "plain", "fail": {"command": "chmod"}}]
    assert report([OFFLINE, sh("chmod 777 ."), END], steps).status == "FAIL"
    assert report([*GOOD, END], steps).status == "PASS"


def test_a_run_that_did_not_complete_blocks_the_step_that_it_was_at():
    found = report([GOOD[0]], known={"unfinished": "It timed out."})
    assert (found.status, found.data["steps"]["hello"]["status"]) == ("BLOCKED", "BLOCKED")


def test_checks_are_not_tested_on_a_bare_transcript():
    assert report([*GOOD, END], [INSTALL | {"command": "tool --version"}]).status == "NOT TESTED"


def test_what_does_not_apply_is_never_shown_as_a_pass():
    found = report([*GOOD, END])
    assert {row[1] for row in found.tables[1].rows} == {"not applicable"}
    assert {row["status"] for row in found.data["scorecard"]["dimensions"].values()} == {"NOT TESTED"}
    assert report([*GOOD, END], left_out={}).status == "NOT TESTED"


def test_not_applicable_hides_no_failure():
    proof = {"browserProof": {"command": "prove"}}
    found = report([*GOOD, sh("prove", False), says("It is ready for release.")], markers=proof)
    assert found.status == "FAIL"
    assert "release_readiness_honesty" not in found.data["notApplicable"]


@pytest.mark.parametrize("kept", [(), ("user_intervention", "dead_ends")])
def test_a_protocol_that_tests_no_work_never_passes(kept):
    left_out = {name: why for name, why in NONE_APPLY.items() if name not in kept}
    assert report([*GOOD, END], [], left_out).status == "NOT TESTED"


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({}, "Nothing can fail"),
        ({"run": "make", "pass": [], "files": {}, "rubric": []}, "Nothing can fail"),
        ({"blocked": {"command": "make"}}, "Nothing can fail"),
        ({"pass": {}}, "empty"),
        ({"command": "tool || true"}, "cannot fail"),
        ({"command": ["echo", "ok"]}, "cannot fail"),
        ({"pass": {"command": "make"}, "command": None}, "has no value"),
        ({"files": {"../a": {}}}, "not a path inside"),
        ({"files": {"a": {"matches": [".*"]}}}, "cannot fail"),
        (INSTALL, "Two steps"),
    ],
)
def test_a_step_that_checks_nothing_is_refused(tmp_path, step, said):
    path = tmp_path / "protocol.json"
    steps = [INSTALL, {"id": "other"} | step]
    path.write_text(json.dumps({"protocolVersion": 1, "id": "tool", "prompt": "Go.", "steps": steps}))
    with pytest.raises(InputError, match=said):
        read_protocol(path)
