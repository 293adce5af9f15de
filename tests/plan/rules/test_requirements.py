import pytest

from support.plans import (
    SOFT_FAULTS,
    assert_breaks,
    assert_quiet,
    assert_warns,
    graded,
    like,
    places,
)

CLAUSE = {"id": "C9", "text": "Reminders name the branch.", "material": True}
PATHS = "/workItems/0/paths"

# What changes, then the rule's number, the code and the place.
FAULTS = {
    "uncovered clause": ({"context:/goal/clauses/-": CLAUSE}, 1, "REQ-UNCOVERED", "context:/goal/clauses/5"),
    "exclusion not taken up": ({"/nonGoals": []}, 1, "REQ-UNCOVERED", "context:/goal/clauses/3"),
    "no statement": ({"/requirements/0/statement": "TBD"}, 1, "REQ-UNCOVERED", "/requirements/0/statement"),
    "no criterion": ({"/requirements/0/criteria": []}, 1, "REQ-UNCOVERED", "/requirements/0/criteria"),
    "blank criterion": (
        {"/requirements/2/criteria/0/text": " "},
        1,
        "REQ-UNCOVERED",
        "/requirements/2/criteria",
    ),
    "no clause": ({"/requirements/0/clauseRefs": []}, 1, "REQ-UNCOVERED", "/requirements/0/clauseRefs"),
    "no work": (
        {
            "/requirements/-": like(
                "/requirements/2", id="R4", criteria=[like("/requirements/2/criteria/0", id="R4.1")]
            ),
            "/sources/1/requirementRefs/-": "R4",
            "/verification/2/requirementRefs/-": "R4",
        },
        1,
        "REQ-UNCOVERED",
        "/requirements/3",
    ),
    "requirement twice": (
        {"/requirements/-": like("/requirements/2")},
        1,
        "ID-DUPLICATE",
        "/requirements/3/id",
    ),
    "criterion twice": (
        {"/requirements/0/criteria/1/id": "R1.1"},
        1,
        "ID-DUPLICATE",
        "/requirements/0/criteria/1/id",
    ),
    "clause twice": ({"context:/goal/clauses/4/id": "C1"}, 1, "ID-DUPLICATE", "context:/goal/clauses/4/id"),
    "non-goal twice": ({"/nonGoals/-": like("/nonGoals/0")}, 1, "ID-DUPLICATE", "/nonGoals/1/id"),
    "unknown clause": ({"/requirements/0/clauseRefs/-": "C9"}, 1, "REF-ORPHAN", "/requirements/0/clauseRefs"),
    "unknown requirement": (
        {"/workItems/0/requirementRefs/-": "R9"},
        1,
        "REF-ORPHAN",
        "/workItems/0/requirementRefs",
    ),
    "invented exclusion": (
        {"/nonGoals/-": like("/nonGoals/0", id="N2", exclusionRef="X9")},
        2,
        "NONGOAL-INVALID",
        "/nonGoals/1",
    ),
    "exclusion without authority": (
        {"context:/decisions/2/status": "proposed", "context:/goal/clauses/3/material": False},
        2,
        "NONGOAL-INVALID",
        "/nonGoals/0",
    ),
    "excluded and required": ({"/requirements/0/clauseRefs/-": "C4"}, 2, "NONGOAL-INVALID", "/nonGoals/0"),
    "no path": ({PATHS: []}, 3, "SCOPE-WRONG", PATHS),
    "placeholder path": ({"context:/scope/allowed": ["."], PATHS: ["TBD"]}, 3, "SCOPE-WRONG", PATHS),
    "nothing allowed": ({"context:/scope/allowed": []}, 3, "SCOPE-WRONG", PATHS),
    "fence that would match nothing": (
        {"context:/scope/forbidden/0": "src/fines/"},
        3,
        "SCOPE-WRONG",
        "context:/scope/forbidden",
    ),
}
NEAREST_GOOD = {
    "uncovered clause is not material": {"context:/goal/clauses/-": CLAUSE | {"material": False}},
    "one requirement covers two clauses": {
        "context:/goal/clauses/-": CLAUSE,
        "/requirements/0/clauseRefs/-": "C9",
    },
    "excludable work is done anyway": {
        "/nonGoals": [],
        "/requirements/0/clauseRefs/-": "C4",
        PATHS: ["src/loans/sms"],
    },
    "neighbours of fenced paths": {PATHS: ["src/fines-old", "src/loans/sms.py", "tests"]},
    "route with brackets": {PATHS: ["src/app/[id]/page.tsx"]},
    "everything allowed": {"context:/scope/allowed": ["."], PATHS: ["README.md"]},
    "Chinese": {"/requirements/0/statement": "到期前三天发送提醒", PATHS: ["docs/手册.md"]},
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_breaks_one_rule_alone(name):
    edits, number, code, pointer = FAULTS[name]
    assert_breaks(edits, ("requirements", number), code, pointer)


@pytest.mark.parametrize("name", NEAREST_GOOD)
def test_nearest_good_plan_is_left_alone(name):
    assert_quiet(NEAREST_GOOD[name])


@pytest.mark.parametrize(
    "path",
    [
        "src-old/a.py",
        "README.md",
        "src/fines",
        "src/fines/a.py",
        "src/Fines/a.py",
        "src",
        ".",
        "src/loans/sms/a.py",
        "src/loans",
        "src/loans/../fines",
        "/src/a.py",
        "src\\a.py",
        "src/f*",
        "",
    ],
)
def test_path_outside_the_scope_or_over_a_fence_is_wrong(path):
    assert_breaks({f"{PATHS}/-": path}, ("requirements", 3), "SCOPE-WRONG", PATHS)


def test_invalid_non_goal_does_not_excuse_its_clause():
    assert ("REQ-UNCOVERED", "context:/goal/clauses/3") in places(
        graded({"context:/decisions/2/by/kind": "agent"})
    )


def test_uncheckable_criterion_only_warns():
    assert_warns(
        SOFT_FAULTS["requirements"], ("requirements", 4), "CRITERION-OPEN", "/requirements/0/criteria"
    )


@pytest.mark.parametrize("check", ["not-machine-checkable", ""])
def test_requirement_that_nothing_can_wholly_check_stays_open(check):
    assert graded({"/requirements/0/criteria/1/check": check}).open == ["R1"]


@pytest.mark.parametrize(
    "edits",
    [
        {"/requirements/0/criteria/0/check": "not-machine-checkable"},
        {"/requirements/0/criteria/0/text": "TODO"},
    ],
)
def test_requirement_with_no_checkable_criterion_is_blocked(edits):
    assert_breaks(
        SOFT_FAULTS["requirements"] | edits, ("requirements", 4), "PROOF-WEAK", "/requirements/0/criteria"
    )


def test_a_criterion_with_no_check_stays_open_beside_one_that_has():
    grade = graded({"/requirements/0/criteria/1/check": ""})
    assert (places(grade), grade.score) == ({("CRITERION-OPEN", "/requirements/0/criteria")}, 95)


@pytest.mark.parametrize(("checks", "is_open"), [(["", ""], False), (["", "not-machine-checkable"], True)])
def test_a_requirement_that_nothing_closes_is_open_only_if_it_says_so(checks, is_open):
    grade = graded({f"/requirements/0/criteria/{at}/check": check for at, check in enumerate(checks)})
    assert {code for code, _ in places(grade)} == {"PROOF-WEAK", *["CRITERION-OPEN"] * is_open}
