import pytest

from support.plans import assert_breaks, assert_quiet, assert_warns, graded, like, places

COMMAND = "/verification/0/command"
CONTROL_ON_OTHER_ROW = {
    "/verification/0/negativeControl": None,
    "/verification/3/negativeControl": "With a wrong type, mypy fails.",
}

# What changes, then the rule's number, the code and the place.
FAULTS = {
    "indirect": (
        {"/verification/2/directness": "indirect"},
        1,
        "PROOF-WEAK",
        "/requirements/2/verificationRefs",
    ),
    "directness unknown": (
        {"/verification/2/directness": ""},
        1,
        "PROOF-WEAK",
        "/requirements/2/verificationRefs",
    ),
    "lower boundary": (
        {"/verification/2/boundary": "unit"},
        1,
        "PROOF-WEAK",
        "/requirements/2/verificationRefs",
    ),
    "higher boundary": (
        {"/requirements/2/proofBoundary": "unit", "/verification/2/boundary": "production"},
        1,
        "PROOF-WEAK",
        "/requirements/2/verificationRefs",
    ),
    "both boundaries blank": (
        {"/requirements/2/proofBoundary": "", "/verification/2/boundary": ""},
        1,
        "PROOF-WEAK",
        "/requirements/2/proofBoundary",
    ),
    "work with only indirect proof": (
        {"/verification/0/workItemRefs": [], "/workItems/0/verificationRefs": ["V4"]},
        1,
        "PROOF-WEAK",
        "/workItems/0/verificationRefs",
    ),
    "work with another requirement's proof": (
        {
            "/verification/2/workItemRefs": [],
            "/verification/0/workItemRefs/-": "W3",
            "/workItems/2/verificationRefs": ["V1"],
        },
        1,
        "PROOF-WEAK",
        "/workItems/2/verificationRefs",
    ),
    "row twice": ({"/verification/-": like("/verification/3")}, 1, "ID-DUPLICATE", "/verification/4/id"),
    "unknown row": (
        {"/requirements/0/verificationRefs/-": "V9"},
        1,
        "REF-ORPHAN",
        "/requirements/0/verificationRefs",
    ),
    "unknown work item": (
        {"/verification/0/workItemRefs/-": "W9"},
        1,
        "REF-ORPHAN",
        "/verification/0/workItemRefs",
    ),
    "requirement does not name back": (
        {"/requirements/0/verificationRefs": ["V4"]},
        1,
        "REF-ORPHAN",
        "/verification/0/requirementRefs",
    ),
    "row does not name back": (
        {"/workItems/0/verificationRefs/-": "V2"},
        1,
        "REF-ORPHAN",
        "/workItems/0/verificationRefs",
    ),
    "high with no control": ({"/verification/0/negativeControl": None}, 2, "PROOF-WEAK", "/requirements/0"),
    "critical with no control": (
        {"/verification/1/negativeControl": "none"},
        2,
        "PROOF-WEAK",
        "/requirements/1",
    ),
    "control on an indirect row": (
        CONTROL_ON_OTHER_ROW | {"/verification/3/boundary": "integration"},
        2,
        "PROOF-WEAK",
        "/requirements/0",
    ),
    "control at another boundary": (
        CONTROL_ON_OTHER_ROW | {"/verification/3/directness": "direct"},
        2,
        "PROOF-WEAK",
        "/requirements/0",
    ),
    "blank rubric": ({"/verification/2/rubric": "TBD"}, 3, "PROOF-WEAK", "/verification/2/command"),
    "expects nothing": ({"/verification/0/expected": ""}, 3, "PROOF-WEAK", "/verification/0/expected"),
}
NEAREST_GOOD = {
    "medium with no control": {"/requirements/0/risk": "medium", "/verification/0/negativeControl": None},
    "control on a second direct row": CONTROL_ON_OTHER_ROW
    | {"/verification/3/boundary": "integration", "/verification/3/directness": "direct"},
    "command that reports success": {COMMAND: "make test && echo ok"},
    "rubric for a command": {COMMAND: None, "/verification/0/rubric": "The test inbox holds one email."},
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_breaks_one_rule_alone(name):
    edits, number, code, pointer = FAULTS[name]
    assert_breaks(edits, ("verification", number), code, pointer)


@pytest.mark.parametrize("name", NEAREST_GOOD)
def test_nearest_good_plan_is_left_alone(name):
    assert_quiet(NEAREST_GOOD[name])


@pytest.mark.parametrize("command", [None, "", "TODO", "true", "echo ok", "pytest || true"])
def test_command_that_cannot_fail_is_no_command(command):
    assert_breaks({COMMAND: command}, ("verification", 3), "PROOF-WEAK", COMMAND)


def test_control_does_not_count_once_its_row_is_indirect():
    assert ("PROOF-WEAK", "/requirements/0") in places(graded({"/verification/0/directness": "indirect"}))


@pytest.mark.parametrize("text", [None, "", "n/a"])
def test_missing_limitations_only_warn(text):
    pointer = "/verification/3/limitations"
    assert_warns({pointer: text}, ("verification", 4), "PROOF-LIMITS-MISSING", pointer)


def test_work_that_serves_no_requirement_is_told_so():
    assert ("PROOF-WEAK", "/workItems/0/requirementRefs") in places(
        graded({"/workItems/0/requirementRefs": []})
    )
