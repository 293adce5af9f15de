import json
from pathlib import Path

import pytest

from burden.capture.store import Store
from burden.capture.trial import Record
from burden.skill.evidence.model import DECISION_RULE, Case
from burden.skill.sufficiency import distinct_prompts

from support.candidates import RELEASED, outcome

THIN = (3, {"EVIDENCE-THIN"}, {})


def policy(**keys):
    Path("policy.json").write_text(json.dumps({"policyVersion": 1, **keys}))
    return "--policy", "policy.json"


def case(prompt, expected, **more):
    return {"prompt": prompt, "expected": expected, "observedPredictions": [expected] * 3, **more}


def with_prompts(candidate, cases):
    candidate.cases["cases"] = [one | {"id": str(index)} for index, one in enumerate(cases)]


def prompts(positive, negative, **more):
    return [case(f"Tidy note {n}", True, **more) for n in range(positive)] + [
        case(f"Tidy desk {n}", False, **more) for n in range(negative)
    ]


def with_tasks(candidate, *transcripts):
    def runs(key, transcript=""):
        return [{"output": candidate.artifacts[key], "assertions": [], "transcriptDigest": transcript}] * 3

    shared = {"contract": candidate.artifacts["contract"], "baseline": runs("baseline")}
    candidate.artifacts["tasks"] = [
        {"id": str(index), "withSkill": runs("withSkill", one), **shared}
        for index, one in enumerate(transcripts)
    ]


@pytest.fixture
def new(candidate):
    """Under the decision rule, and just at the floors."""
    candidate.cases["decisionRule"] = DECISION_RULE
    candidate.artifacts |= {"decisionRule": DECISION_RULE, "plannedRuns": 3, "minimumRepeatRate": 1.0}
    with_prompts(candidate, prompts(5, 5))
    with_tasks(candidate, "a")
    return candidate


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        (prompts(5, 5), RELEASED),
        (prompts(4, 5), THIN),
        (prompts(5, 4), THIN),
        ([*prompts(4, 5), case(" tidy  NOTE, 0!", True)], THIN),
        ([*prompts(4, 5), case("Use good-skill", True)], THIN),
        ([*prompts(5, 4), case("Do not use good-skill", False)], THIN),
        (prompts(5, 5, observedOn="a") + prompts(5, 5, observedOn="b"), RELEASED),
        (prompts(5, 5, observedOn="a") + prompts(1, 5, observedOn="b"), THIN),
    ],
)
def test_a_release_needs_enough_different_prompts(gate, new, cases, expected):
    with_prompts(new, cases)
    assert outcome(gate(new)) == expected


def test_calls_count_for_a_skill_that_is_only_called():
    calls = [Case(text, f"/deploy {text}", True, called=True) for text in ("staging", "the docs")]
    assert distinct_prompts(calls, "deploy", expected=True) == 2


def test_thin_evidence_is_a_warning_at_local_and_is_not_attested(burden, gate, new):
    with_prompts(new, prompts(2, 1))
    local = gate(new, "--require", "local")
    (finding,) = local.findings("EVIDENCE-THIN")
    assert (local.exit, local.json["level"], finding["severity"]) == (0, "local", "warning")
    assert "2 positive prompts of the 5 needed and 1 negative prompt" in finding["message"]
    refused = burden("skill", "attest", new.root, "-o", "a.json")
    assert (refused.exit, Path("a.json").exists()) == (3, False)
    assert "burden explain EVIDENCE-THIN" in refused.out
    assert outcome(gate(new, *policy(floors={"positivePrompts": 2, "negativePrompts": 1}))) == RELEASED


@pytest.mark.parametrize(("transcripts", "expected"), [("a", THIN), ("aa", THIN), ("ab", RELEASED)])
def test_tasks_that_share_their_trials_count_once(gate, new, transcripts, expected):
    with_tasks(new, *transcripts)
    assert outcome(gate(new, *policy(floors={"tasks": 2}))) == expected


def test_old_evidence_keeps_its_verdict_whatever_the_floors(gate, candidate):
    assert outcome(gate(candidate, *policy(floors={"positivePrompts": 50, "tasks": 9}))) == RELEASED


@pytest.mark.parametrize(
    ("file", "layers"), [("cases", ["triggering", "stability"]), ("artifacts", ["artifact"])]
)
def test_deleting_the_mark_is_no_way_past_a_policy_that_demands_the_rule(gate, new, file, layers):
    demand = policy(decisionRule=DECISION_RULE)
    assert outcome(gate(new, *demand)) == RELEASED
    del getattr(new, file)["decisionRule"]
    expected = (3, {"DECISION-RULE-REQUIRED"}, dict.fromkeys(layers, "NOT TESTED"))
    assert outcome(gate(new, *demand, "--require", "local")) == expected


@pytest.mark.parametrize("provenance", [{"earlierCaptures": 2}, {"tries": 3}])
def test_tries_are_shown_with_their_chance_and_a_policy_limits_them(gate, new, provenance):
    new.artifacts["provenance"] |= provenance
    allowed = gate(new, *policy(maxTries=3))
    assert (outcome(allowed), allowed.json["tries"]) == (RELEASED, 3)
    message = allowed.findings("CAPTURE-REPEATED")[0]["message"]
    assert "try 3" in message
    assert "up to 15%" in message
    assert outcome(gate(new, *policy(maxTries=2))) == (3, {"TRIES-EXCEEDED"}, {"artifact": "NOT TESTED"})


def test_the_store_counts_each_different_look_once(tmp_path):
    store = Store(tmp_path / "store")

    def capture():
        store.end(store.begin("key", ""), "", Record("completed"))

    capture()
    assert [store.note_look("key", runs) for runs in (3, 3, 5, 3)] == [1, 1, 2, 2]
    capture()
    capture()
    assert store.note_look("key", 5) == 4
