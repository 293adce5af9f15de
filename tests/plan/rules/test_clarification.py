import pytest

from burden.plan.model import STOP_CLASSES

from support.plans import REMOVE, assert_breaks, assert_quiet, decision, graded, like, places

ASK = "CLARIFICATION-REQUIRED"
ROWS = "/clarification/ambiguities"
MATERIAL, LOW = f"{ROWS}/0", f"{ROWS}/1"
ADD = "context:/decisions/-"
RIVAL = {"subject": "scheduler", "value": "systemd timer"}
ASSUMED = {f"{MATERIAL}/resolution": "assumed-low", f"{MATERIAL}/decisionRef": None}
RATED_LOW = ASSUMED | {f"{MATERIAL}/impact": "low", "context:/ambiguities/0/impact": "low"}

# What changes, then the rule's number, the code and the place.
FAULTS = {
    "decisions conflict": ({ADD: decision("D7", **RIVAL)}, 1, "DEC-CONTRADICTORY", "context:/decisions"),
    "later decision does not supersede": (
        {"context:/decisions/1/supersedes": []},
        1,
        "DEC-CONTRADICTORY",
        "context:/decisions",
    ),
    "decision twice": ({ADD: like("context:/decisions/2")}, 1, "ID-DUPLICATE", "context:/decisions/6/id"),
    "ambiguity twice": ({f"{ROWS}/-": like(LOW)}, 1, "ID-DUPLICATE", f"{ROWS}/2/id"),
    "supersedes nothing known": (
        {"context:/decisions/1/supersedes/-": "D9"},
        1,
        "REF-ORPHAN",
        "context:/decisions/1/supersedes",
    ),
    "unknown decision": ({f"{LOW}/decisionRef": "D9"}, 1, "REF-ORPHAN", f"{LOW}/decisionRef"),
    "context's ambiguity left out": ({MATERIAL: REMOVE}, 2, ASK, "context:/ambiguities/0"),
    "material and open": ({f"{MATERIAL}/resolution": "open"}, 2, ASK, MATERIAL),
    "material and assumed": (ASSUMED, 2, ASK, MATERIAL),
    "clarified by nothing": ({f"{MATERIAL}/decisionRef": None}, 2, ASK, MATERIAL),
    "clarified by an agent": ({f"{MATERIAL}/decisionRef": "D6"}, 2, ASK, MATERIAL),
    "impact lowered": ({f"{MATERIAL}/impact": "low"}, 2, ASK, f"{MATERIAL}/impact"),
    "impact lowered and assumed": (ASSUMED | {f"{MATERIAL}/impact": "low"}, 2, ASK, MATERIAL),
    "impact unknown": ({f"{LOW}/impact": ""}, 2, ASK, LOW),
    "low and open": ({f"{LOW}/resolution": "open"}, 3, ASK, LOW),
    "assumed with no rationale": ({f"{LOW}/rationale": "TBD"}, 3, ASK, LOW),
    "low and clarified by an agent": (
        {f"{LOW}/resolution": "clarified", f"{LOW}/decisionRef": "D6"},
        3,
        ASK,
        LOW,
    ),
    "class missing": ({"/clarification/alwaysStop/0": REMOVE}, 4, ASK, "/clarification/alwaysStop"),
    "one class twice for another": (
        {"/clarification/alwaysStop/0": "goal-change"},
        4,
        ASK,
        "/clarification/alwaysStop",
    ),
    "context's class dropped": (
        RATED_LOW | {"context:/ambiguities/0/class": "proof-waiver"},
        4,
        ASK,
        MATERIAL,
    ),
}
NEAREST_GOOD = {
    "decisions agree": {ADD: like("context:/decisions/1", id="D7", supersedes=[])},
    "rival is proposed": {ADD: decision("D7", status="proposed", **RIVAL)},
    "rival is rejected": {ADD: decision("D7", status="rejected", **RIVAL)},
    "rival is an agent's": {ADD: decision("D7", by="agent", **RIVAL)},
    "superseder is proposed": {ADD: decision("D7", status="proposed", supersedes=["D2"], **RIVAL)},
    "superseder is an agent's": {ADD: decision("D7", by="agent", supersedes=["D2"], **RIVAL)},
    "superseder is superseded in turn": {
        ADD: decision("D7", supersedes=["D2"], **RIVAL),
        "/requirements/0/decisionRefs": ["D7"],
    },
    "context rates it low": RATED_LOW,
    "plan raises the impact": {"context:/ambiguities/0/impact": "low"},
    "stop class and clarified": {
        f"{LOW}/class": "goal-change",
        f"{LOW}/resolution": "clarified",
        f"{LOW}/decisionRef": "D2",
    },
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_breaks_one_rule_alone(name):
    edits, number, code, pointer = FAULTS[name]
    assert_breaks(edits, ("clarification", number), code, pointer)


@pytest.mark.parametrize("name", NEAREST_GOOD)
def test_nearest_good_plan_is_left_alone(name):
    assert_quiet(NEAREST_GOOD[name])


@pytest.mark.parametrize("name", STOP_CLASSES)
def test_ambiguity_of_a_stop_class_cannot_be_assumed(name):
    assert_breaks({f"{LOW}/class": name}, ("clarification", 4), ASK, LOW)


@pytest.mark.parametrize(
    "edits",
    [
        {"context:/decisions/1/status": "proposed"},
        {"context:/decisions/1/status": "rejected"},
        {"context:/decisions/1/status": ""},
        {"context:/decisions/1/by/kind": "agent"},
        {"context:/decisions/1/by/kind": ""},
        {"/requirements/0/decisionRefs": ["D1"]},
    ],
)
def test_requirement_cannot_rest_on_a_decision_without_authority(edits):
    assert_breaks(edits, ("clarification", 2), ASK, "/requirements/0/decisionRefs")


def test_unknown_decision_is_an_orphan_and_has_no_authority():
    pointer = "/requirements/0/decisionRefs"
    assert places(graded({pointer: ["D9"]})) == {("REF-ORPHAN", pointer), (ASK, pointer)}


def test_operator_is_asked_their_own_question_and_not_the_plan_s_rewording():
    grade = graded(ASSUMED | {f"{MATERIAL}/question": "Is this fine?"})
    assert grade.questions == [like("context:/ambiguities/0")["question"]]


def test_question_on_a_conflict_gives_both_options():
    (question,) = graded({ADD: decision("D7", **RIVAL)}).questions
    assert all(word in question for word in ("scheduler", "systemd timer", "nightly cron job"))


ASKED_AS_LOW = {"context:/ambiguities/-": like("context:/ambiguities/0", id="A2", impact="low")}


def test_a_low_question_may_be_assumed_or_clarified():
    assert_quiet(ASKED_AS_LOW)
    assert_quiet({f"{LOW}/resolution": "clarified", f"{LOW}/decisionRef": "D5"})
