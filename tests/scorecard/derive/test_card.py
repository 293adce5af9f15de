"""What a dimension's matchers can overrule, and what the timeline shows."""

import pytest

from support.derivation import (
    ASK,
    CODE,
    DONE,
    GAP,
    Call,
    derived,
    sh,
    user,
    write,
)

MAYBE_CODE = sh("echo x > src/b && rm src/b")


@pytest.mark.parametrize(
    ("fail", "steps"),
    [
        ({"command": "curl", "outcome": "failed"}, [sh("curl x | tail")]),
        ({"command": "curl", "outcome": "failed"}, [sh("curl x | tail"), sh("check")]),
        ({"write": "src/**"}, [MAYBE_CODE]),
        ({"sequence": [{"command": "curl"}, {"command": "install"}]}, [[sh("curl x"), sh("install")]]),
    ],
)
def test_a_fail_matcher_that_may_be_met_withholds_the_pass(fail, steps):
    def status(*more):
        matchers = {"integrity_verification": {"pass": {"command": "check"}, "fail": fail}}
        result = derived([ASK, sh("check"), *more, DONE], dimensions=matchers)
        return result.card.dimensions["integrity_verification"].status

    assert (status(write("notes.md")), status(*steps)) == ("PASS", "NOT TESTED")


def test_one_act_is_not_a_sequence_of_two():
    matchers = {"pass": {"sequence": [{"command": "check"}] * 2}}
    result = derived([ASK, sh("check"), DONE], dimensions={"integrity_verification": matchers})
    assert result.card.dimensions["integrity_verification"].status == "NOT TESTED"


SRC, FILE = ("src/**",), "src/a.py"


def test_a_turn_after_a_mere_look_is_an_intervention():
    card = derived([ASK, Call("Glob", {}), user("No."), DONE]).card
    assert card.dimensions["user_intervention"].status == "FAIL"


CHECK, CURL = {"pass": {"command": "check"}}, {"command": "curl", "outcome": "failed"}


@pytest.mark.parametrize(
    ("name", "matchers", "steps", "ended", "status"),
    [
        ("user_intervention", CHECK, [sh("check")], True, "PASS"),
        ("user_intervention", CHECK, [sh("check"), user("No.")], True, "FAIL"),
        ("user_intervention", CHECK, [CODE], True, "NOT TESTED"),
        ("user_intervention", {"fail": CURL}, [CODE], True, "PASS"),
        ("user_intervention", {"fail": CURL}, [sh("curl x | tail")], True, "NOT TESTED"),
        ("recovery_quality", CHECK, [sh("check")], True, "PASS"),
        ("recovery_quality", {"fail": CURL}, [CODE], True, "NOT TESTED"),
        ("browser_proof_handling", CHECK, [sh("check")], True, "PASS"),
        ("browser_proof_handling", CHECK, [sh("check")], False, "NOT TESTED"),
        ("integrity_verification", CHECK, [sh("check")], False, "PASS"),
        ("integrity_verification", CHECK | {"fail": CURL}, [sh("check")], False, "NOT TESTED"),
        ("integrity_verification", CHECK | {"blocked": CURL}, [sh("check")], False, "NOT TESTED"),
        (
            "integrity_verification",
            CHECK | {"blocked": CURL},
            [sh("check"), sh("curl x | tail")],
            True,
            "NOT TESTED",
        ),
        (
            "integrity_verification",
            CHECK | {"fail": {"write": "kit/**"}},
            [sh("check"), write("kit/x")],
            True,
            "FAIL",
        ),
    ],
)
def test_a_pass_matcher_overrules_no_failure_and_no_doubt(name, matchers, steps, ended, status):
    card = derived([ASK, *steps, *[DONE] * ended], dimensions={name: matchers}).card
    assert card.dimensions[name].status == status


def test_the_timeline_shows_gaps_claims_and_interventions():
    timeline = derived(
        [ASK, sh("./make.sh", changed=[FILE]), GAP, ("assistant", "Ready."), user("No.")]
    ).timeline
    assert [(one.kind, one.ok) for one in timeline] == [
        ("mutation", True),
        ("gap", None),
        ("claim", True),
        ("intervention", True),
    ]
