"""The thresholds, and faults that one rule alone catches, so that the plan would pass without it."""

import pytest

from burden.plan.rubric import rubric_document

from support.plans import graded, like, places

ASKED, EXCLUSION = "context:/ambiguities/0", "context:/candidateExclusions/0"
ASSUMED = "/clarification/ambiguities/1"
ASKED_AS_LOW = {"context:/ambiguities/-": like(ASKED, id="A2", impact="low")}

# What changes, then the code and the place.
FAULTS = {
    "question twice": ({"context:/ambiguities/-": like(ASKED)}, "ID-DUPLICATE", "context:/ambiguities/1/id"),
    "exclusion twice": (
        {"context:/candidateExclusions/-": like(EXCLUSION)},
        "ID-DUPLICATE",
        "context:/candidateExclusions/1/id",
    ),
    "exclusion of no clause": (
        {"context:/candidateExclusions/-": like(EXCLUSION, id="X2", clauseRef="C9")},
        "REF-ORPHAN",
        "context:/candidateExclusions/1/clauseRef",
    ),
    "raised to material": (
        ASKED_AS_LOW | {f"{ASSUMED}/impact": "material"},
        "CLARIFICATION-REQUIRED",
        ASSUMED,
    ),
    "raised to a stop": (
        ASKED_AS_LOW | {f"{ASSUMED}/class": "proof-waiver"},
        "CLARIFICATION-REQUIRED",
        ASSUMED,
    ),
    "edge to nothing": (
        {"/dependencies/edges/-": like("/dependencies/edges/0", id="E3", to="W9", rationale="W9 reads it.")},
        "DEP-EDGE",
        "/dependencies/edges/2",
    ),
    "no title": ({"/workItems/0/title": ""}, "REQ-UNCOVERED", "/workItems/0/title"),
    "glob allowed": ({"context:/scope/allowed/-": "lib/*"}, "SCOPE-WRONG", "context:/scope/allowed"),
    "glob forbidden": ({"context:/scope/forbidden/-": "src/*"}, "SCOPE-WRONG", "context:/scope/forbidden"),
    "glob excluded": ({f"{EXCLUSION}/paths/-": "src/*"}, "SCOPE-WRONG", f"{EXCLUSION}/paths"),
    "non-goal unstated": (
        {"/nonGoals/-": like("/nonGoals/0", id="N2", statement="")},
        "NONGOAL-INVALID",
        "/nonGoals/1",
    ),
    "a long placeholder": (
        {"context:/scope/allowed": ["."], "/workItems/0/paths": ["to be determined"]},
        "SCOPE-WRONG",
        "/workItems/0/paths",
    ),
    "risk of nothing": (
        {"/risks/-": like("/risks/0", id="K3", requirementRefs=[], mitigation="Send in batches of ten.")},
        "RISK-INCOMPLETE",
        "/risks/2",
    ),
    "rollback on no decision": (
        {"/rollbacks/0/authorizationRef": "D9"},
        "REF-ORPHAN",
        "/rollbacks/0/authorizationRef",
    ),
    "compensation to come": (
        {"/rollbacks/1/compensation": "TBD"},
        "ROLLBACK-MISSING",
        "/rollbacks/1/compensation",
    ),
    "a vague step after a blank": (
        {"/rollbacks/0/steps": ["", "Revert the changes."]},
        "ROLLBACK-MISSING",
        "/rollbacks/0/steps",
    ),
    **{
        f"no {key} on either side": (
            {f"/sources/0/{key}": "", f"context:/sources/0/{key}": ""},
            "SOURCE-MISMATCH",
            f"/sources/0/{key}",
        )
        for key in ("locator", "digest")
    },
}


@pytest.mark.parametrize("name", FAULTS)
def test_one_fault_is_all_that_stops_the_plan(name):
    edits, code, pointer = FAULTS[name]
    grade = graded(edits)
    assert (grade.passed, places(grade)) == (False, {(code, pointer)})


def test_the_thresholds_are_the_documented_ones():
    assert rubric_document()["thresholds"] == {"dimension": 3, "score": 85}
