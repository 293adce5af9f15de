import hashlib
from itertools import combinations

import pytest
import rfc8785

from burden import InputError, grade_plan
from burden.plan.sample import sample

from support.plans import REMOVE, SOFT_FAULTS, decision, graded, like, pair, places

STALE = {"/binding/repositoryCommit": "0" * 40}
CLARIFY = {"/clarification/ambiguities/0/resolution": "open"}
REVISE = {"/rollbacks/0/steps": []}
WEIGHTS = {
    "requirements": 20,
    "sources": 15,
    "dependencies": 15,
    "risks": 15,
    "verification": 20,
    "rollback": 10,
    "clarification": 5,
}


def soft(names):
    return {pointer: value for name in names for pointer, value in SOFT_FAULTS[name].items()}


def test_complete_plan_scores_100_typed_or_plain():
    grade = grade_plan(*sample())
    assert (grade.outcome, grade.passed, grade.score, grade.findings) == ("pass", True, 100, [])
    assert grade.dimensions == {key: {"weight": weight, "score": 4} for key, weight in WEIGHTS.items()}
    assert grade == graded()


@pytest.mark.parametrize("names", list(combinations(SOFT_FAULTS, 3)))
def test_any_three_soft_rules_pass(names):
    grade = graded(soft(names))
    assert grade.broken == {(name, 4) for name in names}
    assert (grade.outcome, grade.score) == ("pass", 100 - sum(WEIGHTS[name] for name in names) / 4)


def test_all_four_soft_rules_fall_short_on_the_score_alone():
    grade = graded(soft(SOFT_FAULTS))
    assert (grade.outcome, grade.passed, grade.score) == ("revise", False, 82.5)
    assert [finding.code for finding in grade.findings if finding.severity == "error"] == ["SCORE-LOW"]


def test_score_low_is_not_said_beside_a_blocker():
    assert "SCORE-LOW" not in {finding.code for finding in graded(soft(SOFT_FAULTS) | REVISE).findings}


def test_rule_broken_many_times_counts_once():
    grade = graded({f"/sources/{at}/basis": "" for at in range(3)})
    assert (len(grade.findings), grade.score) == (3, 96.25)


@pytest.mark.parametrize(
    ("edits", "outcome"),
    [
        (STALE | CLARIFY | REVISE, "stale"),
        (CLARIFY | REVISE, "clarify"),
        (REVISE, "revise"),
        (CLARIFY | soft(SOFT_FAULTS), "clarify"),
    ],
)
def test_stale_comes_before_clarify_and_clarify_before_revise(edits, outcome):
    grade = graded(edits, rebound=False)
    assert (grade.outcome, grade.passed) == (outcome, False)


@pytest.mark.parametrize(
    ("edits", "keys"),
    [
        ({"context:/goal/revisionId": "loans-r3"}, ["goalRevisionId", "goalDigest"]),
        ({"context:/goal/clauses/0/text": "A borrower gets two emails."}, ["goalDigest"]),
        ({"context:/decisions/-": decision("D7", status="proposed")}, ["decisionSetDigest"]),
        ({"context:/repository/commit": "0" * 40}, ["repositoryCommit"]),
        ({"/binding/goalDigest": ""}, ["goalDigest"]),
    ],
)
def test_each_part_of_the_binding_can_go_stale(edits, keys):
    grade = graded(edits, rebound=False)
    assert places(grade) == {("PLAN-STALE", f"/binding/{key}") for key in keys}
    assert grade.outcome == "stale"


@pytest.mark.parametrize("pointer", ["context:/repository/commit", "context:/goal/revisionId"])
def test_binding_to_a_blank_is_no_pass(pointer):
    assert not graded({pointer: ""}).passed


@pytest.mark.parametrize(
    "text",
    ['"\\/', "".join(map(chr, range(32))), "\x7f\x80\u2028\u2029\ufeff\uffff", "é e\u0301 借书 😀", "</a>&'"],
)
def test_binding_digests_are_those_of_rfc_8785(text):
    plan, context = pair({"context:/goal/title": text, "context:/decisions/0/value": text}, rebound=False)
    for key, part in (("goalDigest", "goal"), ("decisionSetDigest", "decisions")):
        plan["binding"][key] = "sha256:" + hashlib.sha256(rfc8785.dumps(context[part])).hexdigest()
    assert grade_plan(plan, context).passed


@pytest.mark.parametrize(
    "edits",
    [
        {"/risks": REMOVE},
        {"/risks": {}},
        {"/risks": None},
        {"/score": 100},
        {"/planVersion": 2},
        {"/planVersion": True},
        {"/requirements/0/risk": "severe"},
        {"/requirements/0/statement": 3},
        {"/workItems/0/paths": "src"},
        {"context:/goal/clauses/0/material": "yes"},
        {"context:/goal/title": "\ud800"},
    ],
)
def test_wrong_shape_is_an_input_error(edits):
    with pytest.raises(InputError):
        graded(edits, rebound=False)


@pytest.mark.parametrize(
    "pointer",
    [
        "/requirements",
        "/nonGoals",
        "/sources",
        "/workItems",
        "/dependencies/nodes",
        "/dependencies/edges",
        "/risks",
        "/verification",
        "/rollbacks",
        "/clarification/alwaysStop",
        "/clarification/ambiguities",
        "context:/goal/clauses",
        "context:/decisions",
        "context:/sources",
    ],
)
def test_empty_list_is_a_finding(pointer):
    grade = graded({pointer: []})
    assert grade.broken
    assert not grade.passed


def test_empty_plan_for_an_empty_goal_is_no_pass():
    plan, context = pair(
        {"context:/goal/clauses": [], "context:/candidateExclusions": [], "context:/ambiguities": []}
    )
    plan |= {key: [] for key, value in plan.items() if isinstance(value, list)}
    plan["dependencies"] = {"nodes": [], "edges": []}
    assert places(grade_plan(plan, context)) == {("REQ-UNCOVERED", "/requirements")}


def with_chain(length, *, closed):
    plan, context = pair()
    item, rollback = like("/workItems/0", verificationRefs=["V1"]), like("/rollbacks/0")
    names = [f"N{at}" for at in range(length)]
    for at, name in enumerate(names):
        incoming = [f"E-{name}"] if at or closed else []
        plan["workItems"].append(item | {"id": name, "incomingEdges": incoming, "rollbackRef": f"B-{name}"})
        plan["rollbacks"].append(rollback | {"id": f"B-{name}", "workItemRef": name})
        plan["dependencies"]["edges"] += [
            {
                "id": edge,
                "from": names[at - 1],
                "to": name,
                "type": "data",
                "rationale": f"It reads batch {at}.",
            }
            for edge in incoming
        ]
    plan["dependencies"]["nodes"] += names
    plan["verification"][0]["workItemRefs"] += names
    return grade_plan(plan, context)


def test_chain_of_ten_thousand_items_passes():
    assert with_chain(10_000, closed=False).findings == []


def test_cycle_of_ten_thousand_items_is_one_short_finding():
    (finding,) = with_chain(10_000, closed=True).findings
    assert finding.code == "DEP-CYCLE"
    assert len(finding.message) < 400


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("python3 - <<EOF || true\nassert f()\nEOF", "exits 0 whatever happens"),
        ("trap 'exit 0' EXIT; pytest", "exits 0 whatever happens"),
        ("`pytest || true`", "exits 0 whatever happens"),
        ("$ echo ok", "exits 0 whatever happens"),
        ("`pytest -q`", None),
        ("$ pytest -q", None),
        ("pytest | grep 'passed", "cannot be read as bash"),
        ("python3 - <<EOF\nassert f()\nEOF", None),
        ("trap 'rm -f log' EXIT; pytest", None),
    ],
)
def test_proof_counts_only_if_its_command_is_seen_to_be_able_to_fail(command, why):
    grade = graded({"/verification/0/command": command})
    assert [(one.code, why in one.message) for one in grade.findings] == (
        [("PROOF-WEAK", True)] if why else []
    )


@pytest.mark.parametrize(
    ("check", "codes"),
    [("pytest || true", ["ROLLBACK-MISSING"]), ("pytest || exit 1", []), ("date column shows UTC", [])],
)
def test_rollback_is_not_verified_by_a_command_whose_failure_is_thrown_away(check, codes):
    assert [one.code for one in graded({"/rollbacks/0/verification": check}).findings] == codes
