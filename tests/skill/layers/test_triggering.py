import msgspec
import pytest

from burden.core.status import Status
from burden.skill.evidence.model import Cases
from burden.skill.layers.triggering import judge_triggering
from burden.skill.policy import Policy

from support.candidates import not_passing


def observe(candidate, positives, negatives, **minima):
    """One case for each string of runs, in which `x` is a pick."""
    rows = [(runs, True) for runs in positives] + [(runs, False) for runs in negatives]
    candidate.cases.update(runs=len(positives[0]), minimumPrecision=0.8, minimumRepeatRate=0.6)
    candidate.cases.update(minima)
    candidate.cases["cases"] = [
        {
            "id": f"c{n}",
            "prompt": f"p{n}",
            "expected": expected,
            "observedPredictions": [r == "x" for r in runs],
        }
        for n, (runs, expected) in enumerate(rows)
    ]
    return candidate


def test_router_counts_distinct_whole_terms_in_any_case(gate, fixture_candidate):
    observations = gate(fixture_candidate).json["triggerObservations"]
    assert observations == {"yes-1": [True] * 3, "yes-2": [True] * 3, "no-1": [False] * 3}


def test_rates_exactly_at_their_minima_pass(gate, candidate):
    result = gate(observe(candidate, ["xxxx."], ["x...."], minimumRepeatRate=0.8))
    assert result.exit == 0
    counts = {"truePositive": 4, "falsePositive": 1, "trueNegative": 4, "falseNegative": 1}
    assert result.json["triggerMetrics"].items() >= (counts | {"precision": 0.8, "recall": 0.8}).items()


@pytest.mark.parametrize(
    ("positives", "negatives", "code", "pointer"),
    [
        (["xxx.."], ["....."], "TRIGGER-RECALL", "/cases/0"),
        (["xxxxx"], ["xx..."], "TRIGGER-PRECISION", "/cases/1"),
    ],
)
def test_triggering_alone_fails(gate, candidate, positives, negatives, code, pointer):
    result = gate(observe(candidate, positives, negatives))
    assert (result.exit, result.errors, not_passing(result)) == (1, {code}, {"triggering": "FAIL"})
    assert result.findings(code)[0]["pointer"] == pointer


def test_one_flip_in_the_last_run_fails_stability_alone(gate, candidate):
    candidate.cases["cases"][1]["observedPredictions"][-1] = False
    result = gate(candidate)
    assert (result.exit, not_passing(result)) == (1, {"stability": "FAIL"})
    assert result.findings("TRIGGER-UNSTABLE")[0]["pointer"] == "/cases/1"
    assert result.json["repeatRates"]["yes-2"] == 2 / 3


def test_skill_that_is_never_picked_has_no_precision(gate, candidate):
    result = gate(observe(candidate, ["..."], ["..."]))
    assert result.json["triggerMetrics"]["precision"] is None
    assert result.errors == {"TRIGGER-RECALL", "TRIGGER-UNSTABLE"}


def test_more_repeats_do_not_narrow_an_interval_but_more_cases_do(gate, candidate):
    def lower(positives):
        result = gate(observe(candidate, positives, ["." * len(positives[0])]))
        return result.json["triggerMetrics"]["recallInterval"]["lower"]

    assert lower(["xxx"]) == lower(["x" * 30]) == pytest.approx(0.206549, abs=1e-6)
    assert lower(["xxx"] * 10) == pytest.approx(0.722467, abs=1e-6)


def test_each_host_must_pass_by_itself(gate, candidate):
    observe(candidate, ["xxxxx", "xxx.."], [".....", "....."])
    assert gate(candidate).exit == 0
    for case, host in zip(candidate.cases["cases"], "abab", strict=True):
        case["observedOn"] = host
    assert "Recall on b is 0.6" in gate(candidate).findings("TRIGGER-RECALL")[0]["message"]


@pytest.mark.parametrize(
    ("key", "floor", "below"),
    [
        ("runs", 3, 2),
        ("minimumPrecision", 0.8, 0.79),
        ("minimumRecall", 0.8, 0),
        ("minimumRepeatRate", 0.6, 0.59),
    ],
)
def test_author_cannot_set_the_bar_under_the_floor(gate, fixture_candidate, key, floor, below):
    fixture_candidate.cases[key] = floor
    assert gate(fixture_candidate, "--require", "checks").exit == 0
    fixture_candidate.cases[key] = below
    result = gate(fixture_candidate, "--require", "checks")
    assert (result.exit, result.findings("THRESHOLD-WEAK")[0]["pointer"]) == (1, f"/{key}")


def test_a_fixture_is_judged_by_its_own_predictions(gate, fixture_candidate):
    case = fixture_candidate.cases["cases"][2]
    case |= {"observedPredictions": [False] * 3, "scriptedPredictions": [True] * 3}
    result = gate(fixture_candidate, "--require", "checks")
    assert (result.exit, not_passing(result)) == (1, {"triggering": "FAIL", "stability": "FAIL"})


def test_a_host_that_never_picks_the_skill_has_no_precision(candidate):
    cases = candidate.cases["cases"]
    silent = {"observedOn": "codex", "observedPredictions": [False] * 3}
    cases += [case | silent | {"id": case["id"] + "-codex"} for case in cases]
    observed = msgspec.convert(candidate.cases | {"minimumRecall": 0}, Cases)
    assert judge_triggering(observed, Policy(minimum_recall=0)).status is Status.NOT_TESTED
