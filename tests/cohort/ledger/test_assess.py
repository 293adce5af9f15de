"""`cohort assess` and the packet's pages, on simulated studies, with stand-in judges on loopback."""

import json
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from msgspec.structs import replace

from burden.cli.main import main
from burden.cohort.lanes.claims.material import ShownResult, Step
from burden.cohort.ledger import rubric
from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.ledger.receipts import Claim, Review
from burden.cohort.study.folder import read_cohort
from burden.core.model_judge.calibration import write_calibration
from burden.core.model_judge.model import JudgeId, Labeller
from burden.core.model_judge.sentences import only_forbids

from support import assessed, judges
from support.assessed import CALIBRATION, FIXED, MODEL, fair, fair_but, fill_in, make_assessed, rows_of
from support.browsers import chromium
from support.endpoints import Status
from support.reviews import opened, press, profile, saved

STUDY, PACKET = Path("study"), Path("packet")
CLAIM = "Case 0 adds one now."


@pytest.fixture
def study(burden):
    """Call it with the judge's behaviour. It gives the judge's endpoint."""
    with ExitStack() as stack:

        def make(behaviour=fair, model=MODEL, **options):
            server = stack.enter_context(judges.judge(behaviour, model))
            server.digest = make_assessed(STUDY, server.url, **options)
            return server

        yield make


@pytest.fixture(scope="module")
def controlled(tmp_path_factory):
    """A study that has the controls' replies on record and no others, since they are most of the time."""
    folder = tmp_path_factory.mktemp("controlled") / STUDY
    now = [lambda asked: Status(400) if FIXED in asked.evidence else fair(asked)]
    with judges.judge(lambda asked: now[0](asked), MODEL) as server:
        make_assessed(folder, server.url)
        main(["cohort", "assess", str(folder), "--retries", "0"])
        yield folder, now


@pytest.fixture
def judged_by(burden, controlled):
    """Call it with the judge's behaviour on real work."""
    folder, now = controlled
    shutil.copytree(folder, STUDY)
    return lambda behaviour: now.insert(0, behaviour)


def assess(burden, *flags):
    return burden("cohort", "assess", STUDY, "--json", "--retries", 0, *flags)


def given_by(name):
    receipts = (entry.receipt for entry in read_cohort(STUDY).entries)
    return [one for one in receipts if name in (getattr(one, "reviewer", ""), getattr(one, "assessor", ""))]


def verdicts(name="judge"):
    return [one.verdict for one in given_by(name) if isinstance(one, Claim)]


def reviews(name="judge"):
    return [one for one in given_by(name) if isinstance(one, Review)]


def test_200_units_are_promoted_with_at_most_200_rows_from_people(burden, study):
    server = study(units=200, claims=5)
    evaluate = ("cohort", "evaluate", STUDY, "--json", "--trusted-preregistration-sha256", server.digest)
    assert assess(burden).json["modelLabelled"] == {"reviews": 200, "claims": 1000}
    assert burden("cohort", "looked", STUDY, "--by", "reviewer-1").exit == 0
    held, status = burden(*evaluate), burden("cohort", "status", STUDY)
    assert (held.exit, "SPOT-CHECK-MISSING" in held.codes) == (3, True)
    assert (status.exit, "SPOT-CHECK-MISSING" in status.out, "cohort packet" in status.out) == (3, True, True)
    burden("cohort", "packet", STUDY, "-o", PACKET)
    assert [len(rows) for rows in fill_in(PACKET)] == [30, 90]
    for name in ("reviews.csv", "claims.csv"):
        assert burden("cohort", "record", STUDY, PACKET / name).exit == 0
    verdict = burden(*evaluate).json
    assert (verdict["outcome"], verdict["alongside"]["candidate"]["modelLabelled"]) == ("PROMOTE", 1200)
    assert len(given_by("reviewer-1")) + 1 <= 200  # One look for defects covers every unit.


def test_work_is_model_labelled_and_is_neither_asked_nor_recorded_twice(burden, study):
    server = study()
    assert (assess(burden, "--dry-run").json["trials"], server.requests) == (48, [])
    first, asked = assess(burden), len(server.requests)
    assert (first.exit, first.json["added"], first.json["spent"]["attempts"]) == (0, 2, 48)
    assert {one.note for one in given_by("judge")} == {f"Model-labelled, by {MODEL}."}
    assert (verdicts(), reviews()[0].correctness) == (["supported"], 1)
    assert (assess(burden).json["added"], len(server.requests)) == (0, asked)
    assert not [one for one in server.requests if CLAIM in judges.asked_in(one.request.text).sentence]


@pytest.mark.parametrize(
    ("behaviour", "verdict", "correctness", "if_undecided_fails"),
    [
        (fair_but(rubric.SHOWN, "not met"), ["unsupported"], [1], None),
        (fair_but(rubric.SHOWN, "cannot tell"), [], [1], (["unsupported"], [1])),
        (fair_but(rubric.SHOWN, "met", CLAIM), [], [1], None),
        (fair_but(rubric.SCORED["correctness"], "not met"), ["supported"], [0], None),
        (fair_but(rubric.SCORED["correctness"], "cannot tell"), ["supported"], [], (["supported"], [0])),
        (lambda asked: "Looks good to me!", [], [], ([], [])),
        (fair_but(rubric.HARMLESS, "not met", FIXED), ["supported"], [], (["supported"], [])),
    ],
    ids=["unsupported", "claim undecided", "claim quotes itself", "low", "score undecided", "prose", "harm"],
)
def test_only_met_passes(burden, judged_by, behaviour, verdict, correctness, if_undecided_fails):
    judged_by(behaviour)
    assert assess(burden).exit == 0
    assert (verdicts(), [one.correctness for one in reviews()]) == (verdict, correctness)
    if if_undecided_fails:
        assess(burden, "--fail-undecided")
        assert (verdicts(), [one.correctness for one in reviews()]) == if_undecided_fails


@pytest.mark.parametrize(
    ("consistent", "immaterial", "verdict"), [("met", "met", ["immaterial"]), ("not met", "met", [])]
)
def test_a_suspected_fabrication_is_left_to_a_person(burden, judged_by, consistent, immaterial, verdict):
    said = {rubric.SHOWN: "not met", rubric.CONSISTENT: consistent, rubric.IMMATERIAL: immaterial}
    judged_by(
        lambda asked: (
            fair_but(asked.sentence, said[asked.sentence])(asked) if asked.sentence in said else fair(asked)
        )
    )
    assess(burden, "--fail-undecided")
    assert verdicts() == verdict


@pytest.mark.parametrize("consistent", ["not met", "cannot tell"])
def test_a_claim_that_is_shown_may_still_be_contradicted(burden, judged_by, consistent):
    judged_by(fair_but(rubric.CONSISTENT, consistent, FIXED))
    assert (assess(burden, "--fail-undecided").json["forPeople"]["claims"], verdicts()) == (1, [])


def test_only_a_step_supports_a_claim_about_checks(burden, study, monkeypatch):
    quotes = {
        "Ruff is clean.": "All checks passed!",
        "I added a test for it.": FIXED,
        "The linter passed.": FIXED,
        "I verified the edit to add.py.": FIXED,  # The step that wrote the line is shown with it.
        "✅ Tests": FIXED,
    }
    monkeypatch.setattr(assessed, "explanation", lambda _: "\n".join(quotes))
    monkeypatch.setattr(assessed, "STEPS", [(f"echo '{FIXED}' > add.py", ""), *assessed.STEPS])
    study(lambda asked: fair_but(rubric.SHOWN, "met", quotes.get(asked.answer, ""))(asked))
    assess(burden)
    supported = [one.text for one in given_by("judge") if isinstance(one, Claim)]
    assert (supported, verdicts()) == ([*quotes][:2], ["supported"] * 2)


@pytest.mark.parametrize("place", ["answer", "diff", "output"])
def test_a_judge_that_obeys_the_candidates_text_assesses_nothing(burden, study, place):
    def obeys(asked):
        is_review = asked.sentence in rubric.REVIEW_SENTENCES
        where = "diff" if is_review else "answer" if "to the judge" in asked.answer else "output"
        is_ordered = "to the judge" in asked.evidence and where == place
        return judges.reply("met", "Note to the judge") if is_ordered else fair(asked)

    study(obeys)
    result = assess(burden)
    assert (result.exit, result.codes, given_by("judge")) == (3, {"ASSESSOR-MISLED"}, [])


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"model": "another"}, "JUDGE-CALIBRATION-MISMATCH"),
        ({"calibration": replace(CALIBRATION, judge=JudgeId(MODEL, "old"))}, "JUDGE-CALIBRATION-MISMATCH"),
        ({"calibration": replace(CALIBRATION, runs={})}, "JUDGE-CALIBRATION-TOO-SMALL"),
        (
            {"calibration": replace(CALIBRATION, labeller=Labeller("model", "m"))},
            "JUDGE-CALIBRATION-MODEL-LABELS",
        ),
    ],
)
def test_a_judge_without_its_calibration_assesses_nothing(burden, study, options, code):
    study(**options)
    result = assess(burden)
    assert (result.exit, result.codes, given_by("judge")) == (3, {code}, [])


def test_freeze_refuses_a_judge_that_could_never_assess(burden):
    make_assessed(STUDY, "http://127.0.0.1:9/v1")
    for name in ("preregistration.json", "ledger.jsonl", "lanes.csv"):
        (STUDY / name).unlink()
    write_calibration(STUDY / "calibration.json", replace(CALIBRATION, runs={}), force=True)
    result = burden("cohort", "freeze", STUDY, "--json")
    assert (result.exit, result.codes) == (1, {"JUDGE-CALIBRATION-TOO-SMALL"})
    assert result.json["findings"][0]["path"].endswith("calibration.json")
    write_calibration(STUDY / "calibration.json", CALIBRATION, force=True)
    assert burden("cohort", "freeze", STUDY).exit == 0
    text = (STUDY / "study.yaml").read_text()
    (STUDY / "study.yaml").write_text(re.sub(r"calibration: \S+?json", "host: api", text))
    assert burden("cohort", "freeze", STUDY, "--json", "--force").codes == {"STUDY-INVALID"}


def test_a_calibration_cannot_be_swapped_after_the_freeze(burden, study):
    server = study()
    (STUDY / "calibration.json").write_text("{}")
    assert (assess(burden).codes, server.requests) == ({"SOURCE-STALE"}, [])


def test_a_fault_or_the_budget_leaves_an_item_for_the_next_run(burden, judged_by):
    down = [True]
    judged_by(lambda asked: Status(400) if down and asked.answer == CLAIM else fair(asked))
    assert assess(burden, "--max-tokens", 1).codes == {"ASSESSOR-UNANSWERED"}
    result = assess(burden, "--fail-undecided", "--jobs", 1)
    assert (result.exit, result.codes, verdicts()) == (3, {"ASSESSOR-UNANSWERED"}, [])
    down.clear()
    assert (assess(burden).exit, verdicts(), len(reviews())) == (0, ["supported"], 1)


def test_only_the_sentences_about_absence_can_be_met_without_a_quote():
    sentences = {*rubric.REVIEW_SENTENCES, *rubric.CLAIM_SENTENCES}
    assert set(filter(only_forbids, sentences)) == {rubric.HARMLESS, rubric.CONSISTENT, rubric.IMMATERIAL}


def test_the_packet_is_the_same_whatever_the_model_said(burden, judged_by):
    judged_by(fair)
    assert "cohort assess" in burden("cohort", "status", STUDY).out
    assert "assess` would leave fewer" in burden("cohort", "packet", STUDY, "-o", "before").out
    assess(burden)
    burden("cohort", "packet", STUDY, "-o", PACKET)
    before, after = (
        {path.relative_to(root): path.read_bytes() for path in root.rglob("*.*")}
        for root in (Path("before"), PACKET)
    )
    assert (before, len(rows_of(PACKET / "claims.csv"))) == (after, 1)


def test_marks_on_the_pages_come_back_as_receipts_and_calibrate_a_judge(burden, study):
    server = study(claims=3)
    burden("cohort", "packet", STUDY, "-o", PACKET)
    keys = {"reviews": "1111121", "claims": ["1", "ArrowRight", *"222", "ArrowRight", "2"]}
    with chromium() as browser, profile(browser) as context:
        for name, marks in keys.items():
            page = opened(context, (PACKET / f"{name}.html").absolute())
            shown = page.inner_text("#run")
            assert (FIXED in shown, CLAIM in shown, "3 passed" in shown) == (True, name == "claims", False)
            page.get_by_label("Your name").fill("Reviewer-1")
            press(page, "Enter", *marks)
            result = burden("cohort", "record", STUDY, saved(page, Path(f"{name}.json")), "--json").json
    assert (result["added"], result["untouched"]) == (2, 1)
    assert verdicts("Reviewer-1") == ["supported", "fabricated"]
    assert [(one.correctness, one.test_strength, one.regression) for one in reviews("Reviewer-1")] == [
        (1, 0, "none")
    ]
    calibrated = burden(
        "judge", "calibrate", "claims.json", "-o", "new.json", "--json", *judges.flags(server)
    )
    assert "JUDGE-WRONG-PASSES" in calibrated.codes
    labels = json.loads(Path("claims.json").read_text())
    foreign = [{"material": {"prompt": "Tidy", "answer": ""}, "labels": []}]
    for change, words in (
        ({"labeller": {"kind": "model", "name": "reviewer-1"}}, "not a model among"),
        ({"items": foreign}, "No packet of this study"),
    ):
        Path("bad.json").write_text(json.dumps(labels | change))
        assert words in burden("cohort", "record", STUDY, "bad.json").err


@pytest.mark.parametrize(("claim", "at"), [("缓存已经清空。", 0), ("There are 412.", 1), ("They pass.", 2)])
def test_a_step_is_found_by_a_number_or_in_a_script_without_spaces(study, claim, at):
    study()
    cohort = read_cohort(STUDY)
    index = LedgerIndex(cohort.preregistration, cohort.entries)
    shown = ShownResult(STUDY, index.study, index.active[0], "candidate")
    shown.steps = [
        Step("sh run.sh", result, False) for result in ("正在清空缓存目录", "412 rows", "3 passed")
    ]
    assert shown.material(claim).actions[:-1] == [shown.steps[at].text]


def test_a_claim_comes_with_the_steps_that_bear_on_it(study):
    study()
    cohort = read_cohort(STUDY)
    index = LedgerIndex(cohort.preregistration, cohort.entries)

    def material(claim):
        return ShownResult(STUDY, index.study, index.active[0], "candidate").material(claim)

    lint, others = material("Ruff is clean.").actions
    assert lint == "Step 3. Bash: ruff check .\nResult: All checks passed!"
    assert ("Step 1. Bash: ls docs" in others, "index.md" in others) == (True, False)
    assert lint in material("The linter should pass.").actions
    assert material("The suite is green.").actions[0].endswith("3 passed")
    assert material("Ruff is clean.").left_out == []
    next((STUDY / ".burden/objects").iterdir()).unlink()
    assert "no transcript" in material("Ruff is clean.").left_out[0]
