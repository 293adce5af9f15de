"""Each reason to hold, alone. A pilot of a few units is enough: it exits 3 until something is broken."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from burden.cohort.ledger.cost import legs_of, tokens_of
from burden.cohort.ledger.receipts import (
    Attempt,
    Claim,
    Closure,
    Defect,
    Exposure,
    Figure,
    Intervention,
    Merge,
    Observation,
    Opened,
    Revert,
    Review,
    Verification,
    unit_of,
)
from burden.cohort.study.model import Assessor, Lane, Prerequisite, Prices, Stratum, Threshold, Weights
from burden.cohort.study.rules import broken, study_reasons
from burden.cohort.study.synthetic.faults import FAULTS
from burden.cohort.study.synthetic.made_up import FROZEN_AT, OBSERVED_AT
from burden.cohort.study.synthetic.sample import FIRST, anchored_verdict
from burden.cohort.study.thresholds import STANDARD, thresholds_of, window_days
from burden.cohort.verdict.integrity import Anchors, open_prerequisites, seal_reasons
from burden.cohort.verdict.judge import evaluate
from burden.cohort.verdict.metrics import measure
from burden.cohort.verdict.missing_evidence import MissingEvidence
from burden.cohort.verdict.outcomes import Outcome
from burden.core.digests import digest_bytes
from burden.core.findings import Finding

from support.cohorts import correct, found, said, sound

OTHER, SECOND, DAY = digest_bytes(b"other"), timedelta(seconds=1), timedelta(days=1)
EXPOSURE = Exposure(unit=FIRST, summary="The canary was in its answer.")
DEFECT = Defect(unit=FIRST, material=True, summary="It drops the last row.")
NOTHING_BROKEN = (3,)


def pilot(size=1):
    """With a baseline slow enough that no estimate misses its floor."""
    study = sound(size)
    for unit in study.frozen.units:
        study.change(study.find(Attempt, unit.id, "baseline"), seconds=10**5)
        study.change(study.find(Attempt, unit.id), input_tokens=1000, cached_tokens=0, output_tokens=100)
    return study


def held(study, days_late=None):
    """What is said, less what every pilot is told. `days_late` moves when some receipts were recorded."""
    cohort = study.cohort()
    late = {id(receipt): OBSERVED_AT + days * DAY for receipt, days in days_late or ()}
    entries = [one._replace(recorded=late.get(id(one.receipt), one.recorded)) for one in cohort.entries]
    words = said(anchored_verdict(cohort._replace(entries=entries)))
    return tuple(word for word in words if word not in ("COHORT-UNDERSIZED", "FLOOR-MISSED"))


def outcome(study):
    return study.verdict().outcomes[0]


def with_reserves(*names, size=3):
    """Of one stratum. The reserves have not been run."""
    study = pilot(size)
    study.change_study(strata=[Stratum("all", 1)])
    study.set_units([replace(one, stratum="all", reserve=one.id in names) for one in study.frozen.units])
    study.remove(*(one for one in study.receipts if unit_of(one) in names))
    return study


def test_a_sound_pilot_breaks_nothing():
    assert held(pilot()) == held(pilot(3)) == NOTHING_BROKEN


@pytest.mark.parametrize(
    "fault",
    [one for one in FAULTS if one.code not in ("COHORT-UNDERSIZED", "DESIGN-MISSING")],
    ids=lambda one: one.name,
)
def test_a_red_control_fails_a_pilot_too(fault):
    study = pilot()
    fault.change(study)
    exit_code, *codes = held(study)
    assert exit_code == (3 if fault.name in ("metric-missing", "no-partner") else 1)
    assert fault.code in codes


# The preregistration.


def test_the_standard_is_the_documented_one():
    assert {key: threshold[1:] for key, threshold in STANDARD.items()} == {
        "verifiedSuccess": (True, 0.9, 0.8),
        "humanInterventions": (False, 0.1, 0.2),
        "escapedDefects": (False, 0, None),
        "revertRate": (False, 0.01, 0.05),
        "changedLinesQuality": (True, 0.9, 0.8),
        "elapsedTime": (False, 0.75, 1),
        "tokensAndCost": (False, 0.8, 1),
        "testSelection": (True, 1, None),
        "explanationFidelity": (True, 0.98, 0.95),
    }


def test_a_loosened_setting_is_not_used():
    loose = {"thresholds": {"verifiedSuccess": Threshold(0.5, 0.5)}, "window_days": 1}
    study = replace(sound(1).frozen.study, **loose)
    assert (thresholds_of(study), window_days(study)) == (STANDARD, 14)


@pytest.mark.parametrize(
    ("values", "pointer"),
    [
        (
            {"thresholds": {"verifiedSuccess": Threshold(target=0.85)}},
            "/study/thresholds/verifiedSuccess/target",
        ),
        ({"candidate": Lane("someone", "manual")}, "/study/candidate/kind"),
        ({"baseline": Lane("Made-Up-Agent", "manual")}, "/study/baseline/id"),
        ({"strata": [Stratum("bug-fix", 1)] * 2}, "/study/strata"),
        ({"strata": [Stratum("feature", 1)]}, "/study/strata"),
        ({"assessors": [Assessor("harness", "program")] * 2}, "/study/assessors"),
        ({"assessors": [Assessor("manual", "person")]}, "/study/assessors/0"),
        ({"assessors": [Assessor("made-up-agent", "model")]}, "/study/assessors/0"),
    ],
)
def test_a_study_that_no_result_can_mend(values, pointer):
    study = sound(1)
    assert broken(study.frozen) == []
    study.change_study(**values)
    assert [(one.severity, one.pointer) for one in broken(study.frozen)] == [("error", pointer)]


@pytest.mark.parametrize("shared", [("id",), ("base", "brief"), ("base", "oracle"), ("brief", "oracle")])
def test_a_unit_is_repeated_by_its_id_or_by_two_of_its_parts(shared):
    study = sound(2)
    first, second = study.frozen.units
    study.set_units([first, replace(second, **{key: getattr(first, key) for key in shared})])
    assert [one.code for one in broken(study.frozen)] == ["UNIT-REPEATED"]


def sizes(study):
    return {(one.finding.pointer, one.status) for one in study_reasons(study.frozen)}


@pytest.mark.parametrize(("reserves", "status"), [(0, "FAIL"), (1, "NOT TESTED")])
def test_only_a_pilot_may_lack_a_design_and_reserves_do_not_count(reserves, status):
    study = sound()
    study.frozen.design = None
    study.set_units([replace(one, reserve=n < reserves) for n, one in enumerate(study.frozen.units)])
    assert sizes(study) == {("/design", status), *[("/units", "NOT TESTED")] * reserves}


def test_a_small_design_does_not_lower_the_least_size():
    study = sound()
    study.frozen.design = replace(study.frozen.design, units=1)
    study.set_units(study.frozen.units[1:])
    assert sizes(study) == {("/units", "NOT TESTED")}


@pytest.mark.parametrize(("minimum", "expected"), [(200, set()), (201, {("/study/strata/0", "NOT TESTED")})])
def test_the_only_stratum_has_its_own_minimum(minimum, expected):
    study = sound()
    study.change_study(strata=[Stratum("all", minimum)])
    study.set_units([replace(one, stratum="all") for one in study.frozen.units])
    assert sizes(study) == expected


# The record.


def seals(cohort, *anchors):
    return [(one.status, one.finding.severity) for one in seal_reasons(cohort, Anchors(*anchors))]


def test_each_seal_holds_by_itself():
    cohort, failed = pilot().cohort(), [("FAIL", "error")]
    assert seals(cohort, cohort.digest, cohort.entries[-1].head) == []
    assert seals(cohort._replace(entries=[]), cohort.digest, cohort.digest) == []
    assert seals(cohort) == [("BLOCKED", "error")]
    assert seals(cohort, OTHER) == failed
    for head in (OTHER, cohort.digest, cohort.entries[0].head, cohort.entries[-2].head):
        assert seals(cohort, cohort.digest, head) == failed
    for status, severity in (("FAIL", "error"), ("PASS", "warning")):
        flawed = cohort._replace(ledger_findings=[Finding("LEDGER-BROKEN", severity, "", "")])
        assert seals(flawed, cohort.digest) == [(status, severity)]


def test_as_of_leaves_out_only_what_was_recorded_later():
    cohort = pilot().cohort()
    counts = [len(evaluate(cohort, Anchors(), OBSERVED_AT - n * SECOND).cohort.entries) for n in (0, 1)]
    assert counts == [len(cohort.entries), 0]


@pytest.mark.parametrize("lane", ["candidate", "baseline"])
def test_a_scripted_lane_makes_the_study_synthetic(lane):
    study = pilot()
    study.change_study(**{lane: replace(study.frozen.study.lane(lane), model_script="script.yaml")})
    assert [one.pointer for one in found(study.verdict(), "RESULT-SYNTHETIC")] == ["/study"]


def test_a_receipt_is_not_dated_after_the_ledger_took_it():
    study = pilot()
    assert held(study, [(study.find(Observation, None), -1)]) == (1, "RECEIPT-MISDATED")


def test_one_attempt_by_one_lane_bypasses_an_open_prerequisite():
    study = pilot(2)
    study.change_study(prerequisites=[Prerequisite("hidden", "No lane sees an oracle.", "open")])
    study.receipts = [study.find(Attempt)]
    assert held(study)[0] == 1
    study.receipts = [Closure(prerequisite="hidden")]
    assert [one.status for one in open_prerequisites(study.verdict().ledger_index)] == ["BLOCKED", "FAIL"]


def test_a_figure_is_true_of_the_ledger_now_or_when_it_was_stated():
    study = pilot()
    early, late = (Figure(metric="verifiedSuccess", value=1, note=note) for note in ("Early.", "Late."))
    study.receipts += [early, DEFECT]
    assert held(study, [(DEFECT, 1)]) == (1, "DEFECT-ESCAPED")
    study.receipts.append(late)
    assert held(study, [(DEFECT, 1), (late, 1)]) == (1, "DEFECT-ESCAPED", "MEASUREMENT-FABRICATED")


def test_a_figure_may_come_true_after_it_was_stated():
    study = pilot()
    study.receipts += [Figure(metric="verifiedSuccess", value=0), DEFECT]
    assert held(study, [(DEFECT, 1)]) == (1, "DEFECT-ESCAPED")


@pytest.mark.parametrize(("value", "errors"), [(0.9949999999999, 0), (0.994999999999, 1)])
def test_a_figure_is_compared_to_twelve_places(value, errors):
    study = pilot()
    study.receipts.append(Figure(metric="verifiedSuccess", value=value))
    assert len(found(study.verdict(), "MEASUREMENT-FABRICATED")) == errors


def test_a_figure_with_nothing_behind_it_is_fabricated():
    study = pilot()
    study.receipts = [Figure(metric="escapedDefects", value=0)]
    assert held(study) == (1, "MEASUREMENT-FABRICATED", "METRIC-MISSING")


@pytest.mark.parametrize(
    "other",
    [
        replace(DEFECT, unit="task-002", material=False),
        Observation(at=OBSERVED_AT, by="x", looked_for=["defects"], unit=FIRST),
    ],
)
def test_a_receipt_of_another_unit_or_kind_corrects_nothing(other):
    study = pilot(2)
    study.receipts.append(DEFECT)
    study.receipts.append(replace(other, corrects=study.cohort().entries[-1].id, note="It was mistyped."))
    assert held(study) == (1, "DEFECT-ESCAPED")


def test_an_opening_cannot_be_corrected_away():
    study = pilot()
    study.receipts.append(Opened(at=FROZEN_AT, unit=FIRST, by="reviewer-1"))
    correct(study, study.find(Opened), at=OBSERVED_AT)
    verdict = study.verdict()
    assert (len(found(verdict, "BASELINE-LATE")), verdict.ledger_index.corrections) == (1, [])


# The baseline's lock.


def test_an_opening_with_no_baseline_at_all_is_too_early():
    study = pilot()
    study.remove(study.find(Attempt, lane="baseline"))
    study.receipts.append(Opened(unit=FIRST, by="reviewer-1"))
    assert held(study) == (1, "BASELINE-LATE", "LANE-UNPAIRED")


def test_at_one_moment_the_ledgers_order_decides():
    study = pilot()
    study.receipts.insert(0, Opened(at=study.find(Attempt, lane="baseline").at, unit=FIRST, by="reviewer-1"))
    assert held(study) == (1, "BASELINE-LATE")


def test_a_correction_cannot_move_the_baseline_before_a_review():
    study = pilot()
    attempt = study.find(Attempt, lane="baseline")
    study.change(attempt, at=OBSERVED_AT)
    correct(study, study.find(Attempt, lane="baseline"), at=attempt.at)
    assert held(study) == (1, "BASELINE-LATE")


@pytest.mark.parametrize(("result_days", "expected"), [(0, (1, "BASELINE-LATE")), (1, NOTHING_BROKEN)])
def test_a_baseline_may_go_on_only_while_the_result_is_sealed(result_days, expected):
    study = pilot()
    extra = replace(study.find(Attempt, lane="baseline"), attempt=2)
    study.receipts.append(extra)
    assert held(study, [(extra, 1), (study.find(Attempt), result_days)]) == expected


@pytest.mark.parametrize(("final", "number", "first_days"), [(False, 2, 0), (True, 2, 1), (True, 1, 0)])
def test_a_retry_up_to_the_lock_or_a_copy_after_it_is_not_late(final, number, first_days):
    study = pilot()
    extra = replace(study.find(Attempt, lane="baseline"), attempt=number, note="Again.")
    study.change(study.find(Attempt, lane="baseline"), final=final)
    study.receipts.append(extra)
    assert held(study, [(study.find(Attempt, lane="baseline"), first_days), (extra, 1)]) == NOTHING_BROKEN


def test_an_undated_baseline_is_in_time_if_the_ledger_had_it_by_then():
    study = pilot()
    study.change(study.find(Attempt, lane="baseline"), at=None)
    for kind in (Review, Merge):
        study.change(study.find(kind), at=OBSERVED_AT)
    assert held(study) == (3, "WINDOW-OPEN")


# Conduct.


@pytest.mark.parametrize(
    ("kind", "lane", "values", "code"),
    [
        (Verification, "candidate", {"verifier": "a-friend"}, "ASSESSOR-UNREGISTERED"),
        (Verification, "baseline", {"verifier": "manual"}, "VERIFIER-NOT-DISTINCT"),
        (Attempt, "baseline", {"by": "harness"}, "VERIFIER-NOT-DISTINCT"),
        (Review, "candidate", {"reviewer": "a-friend"}, "ASSESSOR-UNREGISTERED"),
        (Claim, "candidate", {"assessor": "a-friend"}, "ASSESSOR-UNREGISTERED"),
    ],
)
def test_every_assessor_is_registered_and_had_no_hand_in_the_work(kind, lane, values, code):
    study = pilot()
    study.change(study.find(kind, lane=lane), **values)
    assert held(study) == (1, code)


@pytest.mark.parametrize("lane", ["candidate", "baseline"])
def test_either_lane_may_not_run_a_reserve_that_replaces_nothing(lane):
    study = with_reserves("task-003")
    assert held(study) == NOTHING_BROKEN
    study.receipts.append(replace(study.find(Attempt, lane=lane), unit="task-003"))
    assert held(study) == (1, "SAMPLE-EXPANDED")


def test_reserves_are_called_up_in_the_order_of_the_exposures():
    study = with_reserves("task-003")
    study.receipts[:0] = [replace(EXPOSURE, unit="task-002"), EXPOSURE]
    assert study.verdict().ledger_index.replacements == {"task-002": "task-003"}


def test_a_reserve_that_is_not_needed_stays_out_even_if_exposed():
    study = with_reserves("task-002", "task-003")
    study.receipts[:0] = [EXPOSURE, replace(EXPOSURE, unit="task-003")]
    assert held(study) == (3, "METRIC-MISSING")
    assert [one.severity for one in found(study.verdict(), "ANSWER-EXPOSED")] == ["warning"]


@pytest.mark.parametrize("lane", ["candidate", "baseline"])
def test_no_lock_shows_a_result_that_is_still_sealed(lane):
    study = pilot()
    study.change(study.find(Attempt), checks=[], input_tokens=None)
    study.change(study.find(Claim), verdict="fabricated")
    study.change(study.find(Attempt, lane=lane), final=False)
    assert held(study) == (3, "LANE-UNPAIRED")


def test_an_exposed_reserve_is_replaced_in_its_turn():
    study = with_reserves("task-002", "task-003")
    study.receipts[:0] = [EXPOSURE, replace(EXPOSURE, unit="task-002")]
    assert [one.unit.id for one in study.verdict().outcomes] == ["task-003"]


def test_a_result_is_known_from_its_first_verification():
    study = with_reserves("task-003")
    study.receipts += [EXPOSURE, replace(study.find(Verification), note="Run again.")]
    assert held(study) == (1, "ANSWER-EXPOSED")


@pytest.mark.parametrize(
    ("revision", "days", "is_retired"), [(None, 1, False), (None, 0, True), ("unverified", 1, True)]
)
def test_a_crash_is_known_once_it_is_in_the_ledger(revision, days, is_retired):
    study = with_reserves("task-003")
    study.change(study.find(Attempt), ended="crashed", revision=revision)
    study.remove(study.find(Verification))
    study.receipts.append(EXPOSURE)
    assert ("ANSWER-EXPOSED" not in held(study, [(EXPOSURE, days)])) is is_retired


def test_a_retired_unit_keeps_its_harm_even_with_no_baseline():
    study = with_reserves("task-003")
    study.remove(study.find(Attempt, lane="baseline"))
    study.change(study.find(Claim), verdict="fabricated")
    study.receipts.insert(0, EXPOSURE)
    assert held(study) == (1, "CLAIM-FABRICATED", "METRIC-MISSING")


@pytest.mark.parametrize(("accepted", "escaped"), [([False], 0), ([False, True], 1)])
def test_a_defect_escapes_if_any_verification_accepted_the_result(accepted, escaped):
    study = pilot()
    verification = study.find(Verification)
    study.remove(verification)
    study.receipts += [*(replace(verification, accepted=one) for one in accepted), DEFECT]
    assert len(found(study.verdict(), "DEFECT-ESCAPED")) == escaped


# One unit's outcome.


@pytest.mark.parametrize(
    ("kind", "lane", "values", "missing"),
    [
        (Attempt, "candidate", {"seconds": None}, [MissingEvidence.TIME, MissingEvidence.TOKENS]),
        (Attempt, "candidate", {"input_tokens": None, "model_usd": 1}, [MissingEvidence.TOKENS]),
        (Attempt, "candidate", {"output_tokens": None, "model_usd": 1}, [MissingEvidence.TOKENS]),
        (Attempt, "baseline", {"attempt": 2}, [MissingEvidence.EARLIER_ATTEMPTS]),
        (Claim, "candidate", {"assessor": None}, [MissingEvidence.CLAIMS]),
        (Claim, "candidate", {"verdict": "unreviewed", "evidence": None}, [MissingEvidence.CLAIMS]),
        (Attempt, "candidate", {"at": None}, []),
        (
            Merge,
            "candidate",
            {"at": OBSERVED_AT},
            [MissingEvidence.REVERT_WINDOW, MissingEvidence.DEFECT_WINDOW],
        ),
        (
            Attempt,
            "candidate",
            {"at": OBSERVED_AT},
            [MissingEvidence.REVERT_WINDOW, MissingEvidence.DEFECT_WINDOW],
        ),
    ],
)
def test_what_is_unknown_is_owed(kind, lane, values, missing):
    study = pilot()
    study.change(study.find(kind, lane=lane), **values)
    assert outcome(study).missing == missing


@pytest.mark.parametrize(
    ("kind", "missing"),
    [(Claim, MissingEvidence.CLAIMS), (Merge, MissingEvidence.MERGE), (Review, MissingEvidence.REVIEW)],
)
def test_what_is_absent_is_owed(kind, missing):
    study = pilot()
    study.remove(*(one for one in study.receipts if isinstance(one, kind)))
    assert (outcome(study).missing, outcome(study).reverted) == ([missing], None if kind is Merge else False)


def test_every_attempt_of_an_agent_has_its_configuration():
    study = pilot()
    study.receipts.append(replace(study.find(Attempt), attempt=2, configuration=None))
    assert outcome(study).missing == [MissingEvidence.CONFIGURATION]


def test_the_last_attempt_is_the_result():
    study = pilot()
    study.receipts.insert(0, replace(study.find(Attempt), attempt=2, final=False))
    assert outcome(study).missing == [MissingEvidence.CANDIDATE]


@pytest.mark.parametrize("values", [{"accepted": False}, {"criteria_passed": 2}, {"oracle": OTHER}])
def test_a_result_is_verified_only_if_accepted_in_full_by_its_own_oracle(values):
    study = pilot()
    study.change(study.find(Verification), **values)
    assert outcome(study).verified is False


def test_a_crash_is_a_failure_of_no_quality():
    study = pilot()
    study.change(study.find(Attempt), ended="crashed", revision=None)
    study.remove(*(one for one in study.receipts if isinstance(one, Claim)))
    assert (outcome(study).verified, outcome(study).quality, outcome(study).missing) == (False, 0, [])


def test_time_counts_both_verifications_and_a_doubled_baseline_at_its_shortest():
    study = pilot()
    study.receipts.append(replace(study.find(Attempt, lane="baseline"), seconds=500))
    assert (outcome(study).seconds, outcome(study).baseline_seconds) == (
        study.find(Attempt).seconds + study.find(Verification).seconds,
        500 + study.find(Verification, lane="baseline").seconds,
    )


def test_one_intervention_counts():
    study = pilot()
    assert outcome(study).intervened is False
    study.receipts.append(Intervention(unit=FIRST, by="operator-1", minutes=2))
    assert outcome(study).intervened is True


def test_one_revert_in_the_window_counts_beside_one_after_it():
    study = pilot()
    merged = study.find(Merge).at
    study.receipts += [Revert(at=merged + days * DAY, unit=FIRST) for days in (1, 15)]
    assert outcome(study).reverted is True


def test_only_a_supported_claim_counts_as_supported():
    study = pilot()
    claim = study.find(Claim)
    study.receipts += [replace(claim, text=one, verdict=one) for one in ("immaterial", "unsupported")]
    assert outcome(study).claims == (3, 4)


def test_a_cost_is_exact_and_unknown_without_its_price():
    study = sound(1)
    usage = {"input_tokens": 10**6, "cached_tokens": None, "output_tokens": 10**6, "seconds": 3600}
    attempt, prices = replace(study.find(Attempt), **usage), study.frozen.study
    assert (tokens_of(attempt), legs_of(attempt, prices)) == (
        2 * 10**6,
        {"model": 18, "tools": 0.01, "compute": 0.1},
    )
    assert legs_of(replace(attempt, cached_tokens=10**7), prices)["model"] == 15.3
    assert set(legs_of(attempt, replace(prices, prices=Prices())).values()) == {None}


def test_unknown_tokens_break_a_lock_even_where_the_cost_is_stated():
    study = pilot()
    study.change(study.find(Attempt), input_tokens=None, model_usd=1)
    assert held(study) == (1, "LEG-UNPRICED")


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


@pytest.mark.parametrize("absent", [Merge, Observation])
def test_a_revert_is_known_before_its_window_is_closed(absent):
    study = pilot()
    study.receipts.append(Revert(at=study.find(Merge).at, unit=FIRST))
    study.remove(*(one for one in study.receipts if isinstance(one, absent)))
    assert outcome(study).reverted is True
    assert study.verdict().whole.metrics["escapedDefects"].status == "NOT TESTED"


def test_an_early_look_does_not_undo_a_late_one():
    study = pilot()
    study.receipts.append(replace(study.find(Observation, None), at=FROZEN_AT))
    assert outcome(study).missing == []


def test_a_free_leg_takes_nothing_off_the_cost():
    study = pilot()
    study.change_study(prices=Prices())
    study.change(study.find(Attempt), model_usd=3, tools_usd=0, compute_usd=0)
    assert outcome(study).usd == 3
    assert study.verdict().whole.metrics["tokensAndCost"].measure == (2, 2, 2)


@pytest.mark.parametrize(
    ("score", "quality"), [(0.79999999999999, 0.79999999999999), (0.799999999999998, 0.8)]
)
def test_quality_is_kept_to_fourteen_places(score, quality):
    study = pilot()
    study.change(study.find(Review), **dict.fromkeys(Weights.__struct_fields__, score))
    assert outcome(study).quality == quality


@pytest.mark.parametrize("known", [{}, {"verified": True}, {"baseline_verified": True}])
def test_a_unit_adds_nothing_that_is_unknown(known):
    study = pilot()
    whole = outcome(study)
    partial = Outcome(whole.unit, seconds=1, baseline_seconds=1, **known)
    alone, both = (measure(study.frozen.study, each, intervals=False) for each in ([whole], [whole, partial]))
    assert [one.estimate for one in alone.metrics.values()] == [one.estimate for one in both.metrics.values()]


@pytest.mark.parametrize(("size", "has_spread"), [(9, True), (10, False)])
def test_small_strata_are_resampled_together(size, has_spread):
    frozen = sound(1).frozen
    outcomes = [Outcome(replace(frozen.units[0], stratum=str(score)), quality=score) for score in (0, 1)]
    _, lower, upper = measure(frozen.study, outcomes * size).metrics["changedLinesQuality"]
    assert (lower < upper) is has_spread


def test_an_extra_check_does_not_stand_for_a_required_one():
    study = pilot()
    study.change(study.find(Attempt), checks=["lint", "spelling"])
    assert outcome(study).checks == (1, 2)
