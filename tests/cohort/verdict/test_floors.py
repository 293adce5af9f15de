"""Each floor and each hard lock, alone, at its exact edge."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from burden.cohort.ledger.receipts import (
    Attempt,
    Claim,
    Defect,
    Intervention,
    Merge,
    Observation,
    Revert,
    Review,
    Verification,
)
from burden.cohort.study.model import Budgets, Prices, Stratum, Threshold, Weights
from burden.cohort.study.synthetic.simulate import CHECKS

from support.cohorts import PROMOTE, change_all, fail, found, names, said, sound
from support.pilots import held, pilot

FORTNIGHT, SECOND = timedelta(days=14), timedelta(seconds=1)
SCORES = Weights.__struct_fields__


def failures(study, number):
    for unit in names(study, number):
        fail(study, unit)


def interventions(study, number):
    study.receipts += [Intervention(unit=unit, by="operator-1", minutes=2) for unit in names(study, number)]


def reverts(study, number, after=FORTNIGHT):
    study.receipts += [
        Revert(at=study.find(Merge, unit).at + after, unit=unit) for unit in names(study, number)
    ]


def quality(study, score):
    change_all(study, Review, **dict.fromkeys(SCORES, score))


def seconds(study, candidate):
    change_all(study, Attempt, seconds=candidate)
    change_all(study, Attempt, "baseline", seconds=1000)
    for lane in ("candidate", "baseline"):
        change_all(study, Verification, lane, seconds=60)


def tokens(study, used):
    change_all(study, Attempt, input_tokens=used - 1000, output_tokens=1000, cached_tokens=used // 2)


def dollars(study, spent):
    study.change_study(prices=Prices(), budgets=Budgets(400_000, 2))
    change_all(study, Attempt, model_usd=spent, tools_usd=0.25, compute_usd=0.25)


def fidelity(study, supported):
    """Each unit has 19 or 18 supported claims, and one that is not."""
    for unit in names(study):
        claim = study.find(Claim, unit)
        study.receipts += [replace(claim, text=f"Claim {n}.") for n in range(supported - 3)]
        study.receipts.append(replace(claim, text="It is faster.", verdict="unsupported"))


def failed_metrics(verdict):
    return [key for key, one in verdict.whole.metrics.items() if one.status != "PASS"]


@pytest.mark.parametrize(
    ("key", "change", "last_good", "first_bad"),
    [
        ("verifiedSuccess", failures, 28, 29),
        ("humanInterventions", interventions, 28, 29),
        ("revertRate", reverts, 3, 4),
        ("changedLinesQuality", quality, 0.8, 0.7999999999),
        ("elapsedTime", seconds, 1000, 1000.000001),
        ("tokensAndCost", tokens, 400_000, 400_001),
        ("tokensAndCost", dollars, 1.5, 1.500000001),
        ("explanationFidelity", fidelity, 19, 18),
    ],
)
def test_a_floor_holds_from_its_first_bad_value(key, change, last_good, first_bad):
    good, bad = sound(), sound()
    change(good, last_good)
    change(bad, first_bad)
    good.frozen.limits = None  # The interval's own edge. A worst-case unit would tip it over.
    assert said(good.verdict()) == PROMOTE
    verdict = bad.verdict()
    assert said(verdict) == (1, "FLOOR-MISSED")
    assert failed_metrics(verdict) == [key]
    assert [one.message.split(":")[0] for one in found(verdict, "FLOOR-MISSED")] == [key]


def defect(study, material):
    study.receipts.append(Defect(unit="task-001", material=material, summary="It drops the last row."))


def changing(kind, key):
    return lambda study, value: study.change(study.find(kind), **{key: value})


def tools_cost(study, cost):
    study.change_study(prices=replace(study.frozen.study.prices, tools_per_attempt=None))
    change_all(study, Attempt, tools_usd=0)
    study.change(study.find(Attempt), tools_usd=cost)


@pytest.mark.parametrize(
    ("code", "keys", "change", "good", "bad"),
    [
        ("DEFECT-ESCAPED", ["escapedDefects", "explanationFidelity"], defect, False, True),
        *[
            ("REGRESSION-FOUND", ["changedLinesQuality"], changing(Review, "regression"), "none", kind)
            for kind in ("critical", "security", "privacy")
        ],
        ("LEG-UNPRICED", ["tokensAndCost"], tools_cost, 0, None),
        ("LEG-UNPRICED", ["tokensAndCost"], changing(Attempt, "model"), None, "unlisted"),
        ("LEG-UNPRICED", ["tokensAndCost"], changing(Attempt, "output_tokens"), 0, None),
        ("CHECK-MISSED", ["testSelection"], changing(Attempt, "checks"), [*CHECKS, "x"], [CHECKS[0], "x"]),
        (
            "CLAIM-FABRICATED",
            ["explanationFidelity"],
            changing(Claim, "verdict"),
            "unsupported",
            "fabricated",
        ),
    ],
)
def test_one_receipt_breaks_a_hard_lock(code, keys, change, good, bad):
    kept, broken = sound(), sound()
    change(kept, good)
    change(broken, bad)
    assert said(kept.verdict()) == PROMOTE
    verdict = broken.verdict()
    assert said(verdict) == (1, code)
    assert failed_metrics(verdict) == keys
    [finding] = found(verdict, code)
    assert (finding.path, broken.receipts[finding.line - 2].unit) == ("ledger.jsonl", "task-001")


def test_an_escaped_defect_is_a_false_success():
    study = sound()
    defect(study, True)
    assert study.verdict().whole.metrics["verifiedSuccess"].measure.estimate == 199 / 200


def test_a_revert_after_the_window_is_not_counted():
    study = sound()
    reverts(study, 4, FORTNIGHT + SECOND)
    assert said(study.verdict()) == PROMOTE


@pytest.mark.parametrize(
    ("wait", "expected"), [(FORTNIGHT, PROMOTE), (FORTNIGHT - SECOND, (3, "WINDOW-OPEN"))]
)
def test_the_last_window_closes_after_14_days_to_the_second(wait, expected):
    study = sound()
    last = max(one.at for one in study.receipts if isinstance(one, Merge))
    study.change(study.find(Observation, None), at=last + wait)
    assert said(study.verdict()) == expected


@pytest.mark.parametrize("looked_for", ["reverts", "defects"])
def test_a_window_needs_a_look_for_both_reverts_and_defects(looked_for):
    study = sound()
    study.change(study.find(Observation, None), looked_for=[looked_for])
    assert said(study.verdict()) == (3, "WINDOW-OPEN")


def test_a_look_at_one_unit_closes_no_other():
    study = sound()
    study.change(study.find(Observation, None), unit="task-001")
    assert [one.unit.id for one in study.verdict().outcomes if not one.missing] == ["task-001"]


def test_a_longer_window_is_kept():
    study = sound()
    study.change_study(window_days=30)
    assert said(study.verdict()) == (3, "WINDOW-OPEN")


def test_a_missed_target_decides_only_when_the_study_says_so():
    study = sound()
    study.change_study(combination="floors-and-targets")
    failures(study, 20)
    assert said(study.verdict()) == PROMOTE
    fail(study, "task-021")
    assert said(study.verdict()) == (1, "TARGET-MISSED")
    study.change_study(combination="floors")
    verdict = study.verdict()
    assert said(verdict) == PROMOTE
    assert [one.severity for one in found(verdict, "TARGET-MISSED")] == ["warning"]


def test_a_tightened_floor_is_the_one_that_counts():
    study = sound()
    study.change_study(thresholds={"verifiedSuccess": Threshold(floor=0.98)})
    assert said(study.verdict()) == PROMOTE
    failures(study, 1)
    assert said(study.verdict()) == (1, "FLOOR-MISSED")


def test_only_a_bootstrap_with_no_spread_is_flagged():
    flat = found(sound().verdict(), "BOOTSTRAP-ZERO-WIDTH")
    assert [one.message.split()[0] for one in flat] == ["explanationFidelity"]


def test_a_primary_stratum_meets_each_floor_by_itself():
    study = sound(400)
    for unit in names(study, 29, "bug-fix"):
        fail(study, unit)
    assert said(study.verdict()) == PROMOTE
    study.change_study(strata=[Stratum("bug-fix", 1, True), *study.frozen.study.strata[1:]])
    verdict = study.verdict()
    assert said(verdict) == (1, "FLOOR-MISSED")
    assert found(verdict, "FLOOR-MISSED")[0].message.startswith("verifiedSuccess in bug-fix:")


@pytest.mark.parametrize(("size", "expected"), [(400, PROMOTE), (399, (3, "COHORT-UNDERSIZED"))])
def test_a_primary_stratum_has_200_units_by_itself(size, expected):
    study = sound(400)
    study.set_units(study.frozen.units[-size:])
    study.change_study(strata=[Stratum("bug-fix", 1, True), *study.frozen.study.strata[1:]])
    assert said(study.verdict()) == expected


def test_a_broken_lock_shows_in_its_primary_stratum():
    study = sound(12)
    study.change_study(strata=[replace(one, primary=True) for one in study.frozen.study.strata])
    defect(study, True)
    statuses = [one.metrics["escapedDefects"].status for one in study.verdict().primaries.values()]
    assert statuses == ["FAIL", "PASS", "PASS"]


def test_an_interim_look_neither_passes_nor_fails_a_floor():
    study = sound()
    failures(study, 60)
    study.remove(study.find(Verification, "task-200"))
    assert said(study.verdict()) == (3, "METRIC-MISSING")


def test_a_retry_stays_in_time_and_cost_and_waiting_is_not_subtracted():
    study = sound()
    before, last = study.verdict().outcomes[0], study.find(Attempt)
    study.change(last, attempt=2, wait_seconds=10)
    assert said(study.verdict()) == (3, "METRIC-MISSING")
    study.receipts.append(replace(last, final=False, ended="crashed", revision=None))
    after = study.verdict().outcomes[0]
    assert (after.seconds, after.tokens) == (before.seconds + last.seconds, 2 * before.tokens)
    assert after.usd == pytest.approx(2 * before.usd)


def test_a_crash_with_no_result_stays_in_the_denominator():
    study = sound()
    study.change(study.find(Attempt), ended="crashed", revision=None, checks=None)
    study.remove(*(study.find(kind) for kind in (Verification, Review, Merge)))
    verdict = study.verdict()
    assert said(verdict) == PROMOTE
    assert (verdict.whole.metrics["verifiedSuccess"].measure.estimate, verdict.outcomes[0].quality) == (
        0.995,
        0,
    )


def test_cost_is_the_higher_of_what_is_stated_and_what_the_prices_give():
    study = sound()
    usage = {"input_tokens": 100_000, "cached_tokens": 50_000, "output_tokens": 10_000, "seconds": 3600}
    study.change(study.find(Attempt), **usage, model_usd=0, tools_usd=1)
    assert study.verdict().outcomes[0].usd == pytest.approx(0.15 + 0.015 + 0.15 + 1 + 0.1)


def test_review_weights_are_used():
    study = sound()
    study.change_study(review_weights=Weights(correctness=5))
    study.change(study.find(Review), **dict.fromkeys(SCORES, 1) | {"correctness": 0})
    assert study.verdict().outcomes[0].quality == 0.5


def test_a_metric_with_no_value_is_not_met():
    study = pilot()
    study.receipts = [
        replace(one, verdict="immaterial") if isinstance(one, Claim) else one for one in study.receipts
    ]
    assert held(study) == (3, "METRIC-MISSING")
    assert study.verdict().whole.metrics["explanationFidelity"].status == "NOT TESTED"


def test_a_pilot_fails_a_floor_only_by_its_estimate():
    study = pilot()
    assert study.verdict().whole.metrics["verifiedSuccess"].status == "NOT TESTED"
    study.change(study.find(Verification), accepted=False)
    assert study.verdict().whole.metrics["verifiedSuccess"].status == "FAIL"
