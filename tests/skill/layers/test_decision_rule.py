"""Evidence that names its decision rule, and the warning on evidence that does not. `x` is a right run."""

import json
import shutil
from pathlib import Path

import pytest

from burden.skill.evidence.model import DECISION_RULE

from support.candidates import FILES, RELEASED, outcome

GOLDEN = Path(__file__).parents[2] / "golden/skill-candidate-sequential/good-skill"
UNSURE = (3, {"ARTIFACT-INCONCLUSIVE"}, {"artifact": "NOT TESTED"})
GAINS = ("xxxxx", ".....")


def failed(code, layer="artifact"):
    return 1, {code}, {layer: "FAIL"}


@pytest.fixture
def judged(gate, candidate):
    def run(*tasks, prompt="xxxxx", marked=True):
        good, bad = "## Summary\nTidy.", "Looks fine."
        unknown = [{"name": "did", "passed": False, "unknown": "BLOCKED"}]

        def runs(marks):
            return [
                {"output": bad if one == "." else good, "assertions": unknown * (one == "?")} for one in marks
            ]

        contract = candidate.artifacts["contract"]
        made = [
            {"id": f"t{n}", "contract": contract, "withSkill": runs(with_skill), "baseline": runs(baseline)}
            for n, (with_skill, baseline) in enumerate(tasks)
        ]
        candidate.artifacts.update({arm: made[0][arm][0]["output"] for arm in ("withSkill", "baseline")})
        candidate.artifacts["tasks"] = made
        cases = [
            {"id": f"c{n}", "prompt": f"Prompt {n}", "expected": n < 10, "observedPredictions": [n < 10] * 5}
            for n in range(20)
        ]
        cases[0]["observedPredictions"] = [one == "x" for one in prompt]
        candidate.cases.update(runs=5, minimumRepeatRate=0.8, cases=cases)
        if marked:
            candidate.cases["decisionRule"] = DECISION_RULE
            candidate.artifacts.update(decisionRule=DECISION_RULE, plannedRuns=5, minimumRepeatRate=0.8)
        return gate(candidate, "--require", "local")

    return run


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([("xxxxx", "x....")], RELEASED),
        ([("xxxxx", "xx...")], UNSURE),
        ([("xxxxx", "xx...")] * 2, RELEASED),
        ([("xxxx.", "xxxx.")], UNSURE),
        ([("xxxx.", "xxxx.")] * 30, failed("ARTIFACT-NO-GAIN")),
        ([("xxxxx", "xxxxx")], failed("ARTIFACT-NO-GAIN")),
        ([GAINS, GAINS, ("xxxx.", "xxxxx")], RELEASED),
        ([GAINS, GAINS, ("xxx..xxxxx", "xxxxx")], RELEASED),
        ([GAINS, ("xxx......", ".....")], failed("ARTIFACT-FAILED")),
        # With the extra runs it would be 8 of 10 against 0 of 5, which is a gain.
        ([("xxx..xxxxx", ".....")], UNSURE),
        ([GAINS, ("xxx..", ".....")], failed("RUNS-IRREGULAR")),
        ([GAINS, ("xxxxxx", ".....")], failed("RUNS-IRREGULAR")),
        ([GAINS, ("xxxxx", "....")], failed("RUNS-IRREGULAR")),
        ([GAINS, ("xxxxx", "......")], failed("RUNS-IRREGULAR")),
        ([GAINS, ("xxx??xxxxx", ".....")], RELEASED),
        ([GAINS, ("x????", ".....")], (3, {"ASSERTION-UNKNOWN"}, {"artifact": "BLOCKED"})),
        ([("xxxxx", "??...")], (3, {"ARTIFACT-INCONCLUSIVE", "ASSERTION-UNKNOWN"}, UNSURE[2])),
    ],
)
def test_tasks(judged, tasks, expected):
    assert outcome(judged(*tasks)) == expected


def test_a_harmed_task_is_named(judged):
    [harm] = judged(GAINS, (".....", "xxxxx")).findings("ARTIFACT-NO-GAIN")
    assert harm["pointer"] == "/tasks/1/baseline"


def test_an_unsure_gain_says_how_many_runs_would_tell(judged):
    result = judged(("xxxxx", "xx..."))
    assert "5 more runs" in result.findings("ARTIFACT-INCONCLUSIVE")[0]["message"]
    [row] = result.json["gains"]
    assert (row["gain"], row["pValue"]) == pytest.approx((0.6, 1 / 12))
    assert outcome(judged(("x" * 5, "xx..."), ("x" * 5, "xx..."))) == RELEASED


@pytest.mark.parametrize(
    ("prompt", "errors"),
    [
        ("xxx..xxxxx", set()),
        ("xxx......", {"TRIGGER-UNSTABLE"}),
        ("xxx..", {"TRIGGER-UNSTABLE", "RUNS-IRREGULAR"}),
        ("x...." + "x" * 15, {"RUNS-IRREGULAR"}),
    ],
)
def test_prompts(judged, prompt, errors):
    result = judged(GAINS, prompt=prompt)
    assert result.errors == errors
    assert result.json["triggerMetrics"]["recall"] == (45 + prompt[:5].count("x")) / 50


@pytest.mark.parametrize(
    ("task", "prompt", "code", "is_disputed"),
    [
        (GAINS, "xxxxx", 0, False),
        (("xxxxx", "xxxx."), "xxxxx", 0, True),
        (("xxx..", "....."), "xxxxx", 1, True),
        (("x....", "....."), "xxxxx", 1, False),
        (GAINS, "xxx..", 1, True),
        (GAINS, "x....", 1, False),
    ],
)
def test_unmarked_evidence_keeps_its_verdict(judged, task, prompt, code, is_disputed):
    result = judged(task, prompt=prompt, marked=False)
    assert (result.exit, "VERDICT-DISPUTED" in result.codes) == (code, is_disputed)


def test_extra_runs_need_the_rule_and_the_rule_needs_its_keys(judged, gate, candidate):
    assert judged(GAINS, prompt="xxx..xxxxx", marked=False).exit == 2
    judged(GAINS)
    del candidate.artifacts["plannedRuns"]
    assert "plannedRuns" in gate(candidate).json["error"]["message"]


def test_the_golden_capture_passes_and_its_rule_cannot_be_taken_off(burden, tmp_path):
    built = shutil.copytree(GOLDEN, tmp_path / "good-skill")
    gate = ("skill", "gate", built, "--require", "local", "--json")
    assert outcome(burden(*gate)) == RELEASED
    path = built / FILES["artifacts"]
    value = json.loads(path.read_bytes())
    del value["decisionRule"]
    path.write_text(json.dumps(value))
    burden("skill", "manifest", built)
    assert burden(*gate).errors == {"PROVENANCE-INVALID"}
