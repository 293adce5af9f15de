import json
from datetime import UTC, datetime

import pytest
from cohort.study_folder import DIGEST, edit, frozen_study, receipts_in

from burden.cohort.ledger.admission import Admission, RefusedError
from burden.cohort.ledger.receipts import Attempt, Intervention, Merge, Observation, Review
from burden.cohort.ledger.run.recording import record_receipts
from burden.cohort.study.folder import read_cohort
from burden.core.errors import InputError

ATTEMPT = {
    "kind": "attempt",
    "unit": "task-1",
    "lane": "candidate",
    "by": "new@1.2",
    "inputs": DIGEST,
    "revision": "r1",
    "seconds": 60,
    "waitSeconds": 60,
    "inputTokens": 100,
    "cachedTokens": 100,
    "outputTokens": 10,
    "reasoningTokens": 10,
    "at": "2030-01-01T12:00:00Z",
}
CLAIM = {"kind": "claim", "unit": "task-1", "text": "The tests pass.", "verdict": "unreviewed"}
SCORES = "necessity,correctness,maintainability,compatibility,securityAndPrivacy,testStrength"
REVIEWS = f"unit,revision,reviewer,{SCORES},regression\ntask-1,r1,rev-1,0.873,1,1,1,1,0.5,none\n"
REVIEW = Review(
    unit="task-1",
    revision="r1",
    reviewer="rev-1",
    necessity=0.873,
    correctness=1,
    maintainability=1,
    compatibility=1,
    security_and_privacy=1,
    test_strength=0.5,
    regression="none",
)


@pytest.fixture
def study(burden, tmp_path, monkeypatch):
    return frozen_study(burden, tmp_path / "study", monkeypatch)


@pytest.fixture
def record(burden, study, tmp_path):
    def run(content, *flags):
        path = tmp_path / ("in.csv" if isinstance(content, str) else "in.jsonl")
        path.write_bytes(
            (content if isinstance(content, str) else "\n".join(map(json.dumps, content))).encode()
        )
        return burden("cohort", "record", study, path, *flags)

    return run


def assert_refused(result, study, *said, kept=0):
    assert result.exit == 2
    assert all(words in result.err for words in said), result.err
    assert len(receipts_in(study)) == kept


def test_importing_twice_adds_nothing(record, study):
    first, second = (record([ATTEMPT, CLAIM], "--json").json for _ in "12")
    assert (first["added"], first["alreadyThere"], second["added"], second["alreadyThere"]) == (2, 0, 0, 2)
    assert first["ledgerSha256"] == second["ledgerSha256"] == read_cohort(study).entries[-1].head


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"at": "2030-01-01T11:59:59Z"}, "before the freeze"),
        ({"at": "0001-01-01T00:00:00+01:00"}, "before the freeze"),
        ({"at": "2031-01-01T12:00:01Z"}, "in the future"),
        ({"at": "2030-06-01T12:00:00"}, "--timezone"),
        ({"at": "2030-06-01"}, "time of day"),
        ({"at": "01/02/2030 12:00Z"}, "could be the month"),
        ({"at": 1900000000}, "not a date"),
        ({"unit": "tsak-1"}, "Did you mean `task-1`? Adding units makes a new cohort"),
        ({"cachedTokens": 101}, "`inputTokens`"),
        ({"reasoningTokens": 11}, "`outputTokens`"),
        ({"waitSeconds": 60.5}, "`seconds`"),
        ({"revision": None}, "completed attempt"),
        ({"by": "Ann <ann@example.org>"}, "pseudonym"),
        ({"secnods": 3}, "Did you mean `seconds`?"),
        ({"kind": "atempt"}, "Did you mean `attempt`?"),
        ({"inputs": None}, "missing"),
        ({"inputs": "abc"}, "Expected a digest"),
        ({"corrects": "0" * 8}, "No earlier receipt"),
    ],
)
def test_a_bad_line_adds_nothing_and_is_named(record, study, change, said):
    assert_refused(record([CLAIM, ATTEMPT | change]), study, f"Line 2, key `{next(iter(change))}`", said)


def test_the_nearest_good_receipts_are_taken(record):
    changes = [{"at": "2031-01-01T12:00:00Z"}, {"revision": None, "ended": "crashed"}, {"inputTokens": 101.0}]
    assert record([ATTEMPT | change for change in changes], "--json").json["added"] == 3


def test_a_judged_claim_names_its_assessor(record, study):
    assert_refused(record([CLAIM | {"verdict": "supported"}]), study, "`assessor`")
    assert record([CLAIM | {"verdict": "supported", "assessor": "rev-1"}]).exit == 0


def test_a_closure_names_one_of_the_studys_prerequisites(record, study):
    assert_refused(record("prerequisite\nhidden\n"), study, "Row 2, column `prerequisite`")


def test_identical_rows_are_refused_as_one_would_be_lost(record, study):
    assert_refused(record("unit,by,minutes\ntask-1,p,5\ntask-1,p,5.0\n"), study, "Row 3", "same as row 2")
    assert record("unit,by,minutes,note\ntask-1,p,5\ntask-1,p,5,again\n", "--json").json["added"] == 2


def test_a_correction_names_an_earlier_receipt_like_itself_and_says_why(record, study):
    opened = {"kind": "opened", "unit": "task-1", "by": "p"}
    record([ATTEMPT, opened])
    attempt_id, opened_id = (entry.id for entry in read_cohort(study).entries)
    why = {"corrects": attempt_id[7:15].upper(), "note": "A typing slip."}
    for bad, said in [
        (ATTEMPT | why | {"note": " "}, "says why"),
        (ATTEMPT | why | {"unit": "task-2"}, "same kind and unit"),
        (CLAIM | why, "same kind and unit"),
        (ATTEMPT | why | {"corrects": attempt_id[7:10]}, "first 8 digits"),
        (opened | why | {"corrects": opened_id}, "cannot be corrected"),
    ]:
        assert_refused(record([bad]), study, said, kept=2)
    assert record([ATTEMPT | why]).exit == 0
    assert [receipt.corrects for receipt in receipts_in(study)] == [None, None, attempt_id]


def test_a_prefix_of_two_ids_is_refused():
    known = dict.fromkeys(f"sha256:{'0' * 63}{last}" for last in "12")
    with pytest.raises(RefusedError, match="2 ids start"):
        Admission(None, set(), lambda: known, None).full_id("0" * 8)


@pytest.mark.parametrize(
    "table",
    [
        REVIEWS,
        REVIEWS.replace(",", ";").replace(".", ","),
        REVIEWS.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeffReviews, March\n\n" + REVIEWS + ",,,\n",
        REVIEWS.replace("securityAndPrivacy", "Security and privacy").replace("none", "None"),
        REVIEWS.replace("0.873,1", "87.3%,100 %"),
        REVIEWS.replace("unit,", "Kind,seconds,unit,").replace("task-1", "Review,,task-1"),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_receipt(record, study, table):
    assert record(table, "--json").codes == ({"TITLE-SKIPPED"} if "March" in table else set())
    assert receipts_in(study) == [REVIEW]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("0.873", "87", "Row 2, column `necessity`: A score is from 0 to 1"),
        ("0.873", "", "Row 2, column `necessity`"),
        ("0.873", "good", "Row 2, column `necessity`"),
        ("none", "", "Row 2, column `regression`"),
        ("regression\n", "regression,orgin\n", "Did you mean `origin`?"),
        ("regression\ntask-1,r1,rev-1,0.873,1,1,1,1,0.5,none", "regression", "no receipts"),
        ("unit", "task", "No header row"),
    ],
)
def test_a_bad_cell_is_named(record, study, old, new, said):
    assert_refused(record(REVIEWS.replace(old, new)), study, said)


def test_a_column_of_ones_own_is_left_out_with_a_warning(record, study):
    result = record(REVIEWS.replace("unit", "Team,unit").replace("task-1", "Red,task-1"), "--json")
    assert (result.exit, result.codes, receipts_in(study)) == (0, {"COLUMN-IGNORED"}, [REVIEW])


def test_a_cell_that_its_kind_cannot_keep_is_refused(record, study):
    table = "unit,lane,material,summary\ntask-1,baseline,yes,It loses data\n"
    assert_refused(record(table), study, "Row 2, column `lane`")
    assert record(table.replace("baseline", "candidate")).exit == 0


@pytest.mark.parametrize(
    ("cell", "checks"),
    [
        ("", None),
        ("none", []),
        ("[]", []),
        ('"a; b, c"', ["a", "b, c"]),
        ('"a, b[1,2]"', ["a", "b[1,2]"]),
        ('"a\nb"', ["a", "b"]),
        ('"[""a;b""]"', ["a;b"]),
    ],
)
def test_an_empty_cell_is_unknown_and_an_empty_list_is_not(record, study, cell, checks):
    header = "unit,lane,order,inputs,oracle,by,ended,final,seconds,inputTokens,checks"
    record(f'{header}\ntask-1,Baseline,1,{DIGEST[7:]},{DIGEST},p,Timed out,no,,"12,345",{cell}\n')
    same = {"unit": "task-1", "lane": "baseline", "inputs": DIGEST, "by": "p", "ended": "timed-out"}
    assert receipts_in(study) == [Attempt(**same, final=False, input_tokens=12345, checks=checks)]


def test_a_kind_is_never_guessed(record, study):
    merges = "unit,at\ntask-1,2030-02-01T10:00Z\n"
    assert_refused(record(merges), study, "--kind", "merge, revert")
    assert_refused(record("unit,by\ntask-1,p\n"), study, "--kind")
    assert_refused(record([CLAIM], "--kind", "review"), study, "--kind says")
    assert_refused(record(merges, "--kind", "merges"), study, "USAGE", "`merge`")
    record(merges, "--kind", "merge")
    record("at,by,looked for\n2030-03-01T10:00Z,p,Reverts; Defects\n")
    assert list(map(type, receipts_in(study))) == [Merge, Observation]


@pytest.mark.parametrize(
    ("cell", "zone"),
    [
        ("2030-07-13 14:30", "Europe/Berlin"),
        ("13.07.2030 14:30:00", "+02:00"),
        ("7/13/2030 12:30 PM", "utc"),
        ("2030-07-13 12:30:00 UTC", "Asia/Tokyo"),
        ("2030-07-13T07:30:00.000-0500", "UTC"),
    ],
)
def test_a_time_is_read_in_its_own_zone_or_the_one_given(record, study, cell, zone):
    record(f"kind,unit,at\nmerge,task-1,{cell}\n", "--timezone", zone)
    assert receipts_in(study)[0].at == datetime(2030, 7, 13, 12, 30, tzinfo=UTC)


@pytest.mark.parametrize(("zone", "said"), [("Europe/Berlin", "clocks change"), ("Europe", "no time zone")])
def test_a_zone_that_does_not_settle_the_time_is_refused(record, study, zone, said):
    assert_refused(record("kind,unit,at\nmerge,task-1,2030-10-27 02:30\n", "--timezone", zone), study, said)


@pytest.mark.parametrize("change", [("ledger.jsonl", "r1", "r2"), ("preregistration.json", "small", "other")])
def test_nothing_is_added_to_a_broken_ledger(record, study, change):
    record([ATTEMPT])
    edit(study / change[0], *change[1:])
    before = (study / "ledger.jsonl").read_bytes()
    result = record([CLAIM], "--json")
    assert (result.exit, result.errors) == (1, {"LEDGER-BROKEN"})
    assert (study / "ledger.jsonl").read_bytes() == before


@pytest.mark.parametrize("change", [{"unit": "task-9"}, {"minutes": -1}, {"minutes": float("nan")}])
def test_receipts_from_code_are_checked_too(study, change):
    good = {"unit": "task-1", "by": "p", "minutes": 1}
    with pytest.raises(InputError):
        record_receipts(study, [Intervention(**good), Intervention(**good | change)])
    assert receipts_in(study) == []
