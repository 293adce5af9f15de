"""What a correction, a torn ledger or an earlier view cannot hide."""

from datetime import timedelta

import pytest
from cohort.verdict.test_evaluate import STUDY, Owner, verdict
from msgspec.structs import replace

from burden import evaluate_cohort
from burden.cohort.ledger.receipts import Attempt, Claim, Defect, Intervention, Revert, Review, Verification
from burden.cohort.study.model import Assessor, Weights
from burden.cohort.study.synthetic.selfcheck import FIRST
from burden.cohort.study.synthetic.simulate import OBSERVED_AT
from burden.cohort.verdict.integrity import Anchors
from burden.cohort.verdict.judge import evaluate
from burden.render import FORMATS

from support.cohorts import PROMOTE, change_all, correct, found, names, said, sound

LATER = OBSERVED_AT + timedelta(days=1)
DEFECT = Defect(unit=FIRST, material=True, summary="It drops the last row.")
BOTH = ["reviewer-1", "reviewer-2"]
LEDGER = STUDY / "ledger.jsonl"


def with_two_people():
    study = sound()
    study.change_study(assessors=[*study.frozen.study.assessors, Assessor("reviewer-2", "person")])
    return study


@pytest.mark.parametrize(
    ("kind", "broken", "code"),
    [
        (Defect, {"material": True}, "DEFECT-ESCAPED"),
        (Review, {"regression": "security"}, "REGRESSION-FOUND"),
        (Claim, {"verdict": "fabricated"}, "CLAIM-FABRICATED"),
        (Attempt, {"checks": []}, "CHECK-MISSED"),
    ],
)
@pytest.mark.parametrize("names", [None, ["reviewer-1", "Reviewer-1", "harness", "nobody"], BOTH])
def test_lifting_a_lock_takes_two_registered_people(kind, broken, code, names):
    study = with_two_people()
    study.receipts.append(replace(DEFECT, material=False))
    good = study.find(kind)
    study.change(good, **broken)
    correct(study, study.find(kind), approved_by=names, **{key: getattr(good, key) for key in broken})
    held = (1, *sorted(["CORRECTION-UNAPPROVED", code]))
    assert said(study.verdict()) == (PROMOTE if names == BOTH else held)


def test_a_lock_between_corrections_is_not_lost():
    study = with_two_people()
    study.receipts.append(last := replace(DEFECT, material=False))
    for material in (True, False, False):
        last = correct(study, last, material=material)
    assert said(study.verdict()) == (1, "CORRECTION-UNAPPROVED", "DEFECT-ESCAPED")


@pytest.mark.parametrize(("names", "expected"), [(None, (3, "CORRECTION-UNAPPROVED")), (BOTH, PROMOTE)])
def test_a_correction_that_lifts_a_floor_takes_two_as_well(names, expected):
    study = with_two_people()
    study.change(study.find(Attempt), seconds=1e7)
    correct(study, study.find(Attempt), seconds=100, approved_by=names)
    assert said(study.verdict()) == expected


def test_a_correction_that_decides_nothing_or_fills_a_blank_takes_one():
    study = sound()
    correct(study, study.find(Verification), seconds=1)
    study.change(study.find(Attempt), seconds=None)
    correct(study, study.find(Attempt), seconds=100)
    assert said(study.verdict()) == PROMOTE


def test_a_further_attempt_after_the_lock_lifts_nothing():
    study = sound()
    attempt = study.find(Attempt)
    study.change(attempt, checks=[])
    study.receipts.append(replace(attempt, attempt=2, at=LATER))
    assert {"CHECK-MISSED", "CORRECTION-UNAPPROVED"} <= set(said(study.verdict()))


def test_an_earlier_view_hides_no_later_reverts():
    study = sound()
    study.receipts += [Revert(unit=unit, at=study.find(Review, unit).at) for unit in names(study, 9)]
    cohort = study.cohort()
    entries = [*cohort.entries[:-9], *(one._replace(recorded=LATER) for one in cohort.entries[-9:])]
    earlier = evaluate(cohort._replace(entries=entries), Anchors(cohort.digest), OBSERVED_AT)
    assert said(earlier) == (1, "FLOOR-MISSED", "VERDICT-SUPERSEDED")


def test_a_pilots_wide_interval_is_unproven_and_not_missed():
    pilot = sound(12).verdict()
    assert pilot.whole.metrics["verifiedSuccess"].status == "NOT TESTED"
    assert found(pilot, "FLOOR-UNPROVEN")[0].severity == "warning"
    assert not found(pilot, "FLOOR-MISSED")


@pytest.fixture
def owner(burden, monkeypatch):
    owner = Owner(burden, monkeypatch)
    owner.freeze()
    owner.head = owner.record(OBSERVED_AT, *owner.work, owner.observation)
    return owner


def mend(owner, name="reviewer-1"):
    return owner.burden("cohort", "mend", STUDY, "--by", name, "--note", "The power failed.")


def test_an_earlier_view_tells_of_a_later_defect_everywhere(owner):
    owner.record(LATER, DEFECT)
    also = [word for name in FORMATS for word in ("--report", f"{name}=report.{name}")]
    result = owner.evaluate("--as-of", OBSERVED_AT.isoformat(), "--trusted-ledger-sha256", owner.head, *also)
    assert verdict(result) == ("HOLD", 1, "DEFECT-ESCAPED", "VERDICT-SUPERSEDED")
    for name in FORMATS:
        assert "VERDICT-SUPERSEDED" in STUDY.with_name(f"report.{name}").read_text()
    assert not evaluate_cohort(STUDY, as_of=OBSERVED_AT, trusted_preregistration_sha256=owner.digest).passed


@pytest.mark.parametrize("left", [0, 40])
def test_a_cut_defect_holds_until_it_is_back(owner, left):
    size = LEDGER.stat().st_size
    owner.record(LATER, DEFECT)
    LEDGER.write_bytes(LEDGER.read_bytes()[: size + left])
    assert verdict(owner.evaluate()) == ("HOLD", 3, "LEDGER-TORN")
    assert owner.run("status").exit == 3
    owner.record(LATER, replace(DEFECT, material=False))
    assert "takes 2" in mend(owner).err
    assert verdict(owner.evaluate()) == ("HOLD", 3, "LEDGER-TORN")
    owner.record(LATER, DEFECT)
    assert verdict(owner.evaluate()) == ("HOLD", 1, "DEFECT-ESCAPED")


@pytest.mark.parametrize("how", ["again", "mend"])
def test_a_crash_in_a_write_is_mended_and_stays_on_record(owner, how):
    end, receipt = STUDY / "ledger.end", Intervention(unit=FIRST, by="operator-1", minutes=1)
    before = end.read_bytes()
    owner.record(LATER, receipt)
    LEDGER.write_bytes(LEDGER.read_bytes()[:-30])
    end.write_bytes(before)
    assert verdict(owner.evaluate()) == ("HOLD", 3, "LEDGER-TORN")
    if how == "again":
        owner.record(LATER, receipt)
    else:
        assert (mend(owner, "harness").exit, mend(owner).exit) == (2, 0)
    result = owner.evaluate()
    assert verdict(result) == ("PROMOTE", 0)
    (kept,) = STUDY.glob("ledger.torn-*")
    assert kept.name in result.findings("LEDGER-TORN")[0]["message"]


@pytest.mark.parametrize(
    ("again", "expected"),
    [
        ({}, (3, "CORRECTION-UNAPPROVED")),
        ({"approved_by": BOTH}, PROMOTE),
        ({"reviewer": "reviewer-2"}, PROMOTE),
    ],
)
def test_a_reviewer_who_scores_again_makes_a_correction(again, expected):
    study = with_two_people()
    change_all(study, Review, **dict.fromkeys(Weights.__struct_fields__, 0.75))
    assert said(study.verdict())[0] == 1
    best = dict.fromkeys(Weights.__struct_fields__, 1.0)
    study.receipts += [replace(one, **best, **again) for one in study.receipts if isinstance(one, Review)]
    assert said(study.verdict()) == expected


def test_a_ledger_without_its_end_mark_keeps_its_verdict_and_says_so(owner):
    assert "LEDGER-END-MISSING" not in owner.evaluate().codes
    (STUDY / "ledger.end").unlink()
    result = owner.evaluate()
    assert (verdict(result), "LEDGER-END-MISSING" in result.codes) == (("PROMOTE", 0), True)
    assert "LEDGER-END-MISSING" not in owner.evaluate("--trusted-ledger-sha256", owner.head).codes


def test_an_unreadable_table_of_units_may_hide_added_ones(owner):
    units = STUDY / "units.csv"
    units.write_bytes(b"late,someone,x\n" + units.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    (finding,) = owner.evaluate().findings("SOURCE-STALE")
    assert "units may have been added: Row 1 is above the header" in finding["message"]


@pytest.mark.parametrize(("above", "titles"), [("u1 lost data\n", 1), ("sep=,\n", 0), ("", 0)])
def test_record_names_each_title_that_it_skips(owner, above, titles):
    table = STUDY.with_name("defects.csv")
    table.write_text(f"{above}unit,material,summary\n{FIRST},FALSE,typo\n")
    result = owner.run("record", table)
    assert result.exit == 0
    assert ["u1 lost data" in one["message"] for one in result.findings("TITLE-SKIPPED")] == [True] * titles
