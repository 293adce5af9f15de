"""The labels and votes here are fixtures."""

import json
import random
from pathlib import Path

import jsonschema
import msgspec
import pytest
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from burden.core.documents import read_document
from burden.core.errors import InputError
from burden.core.model_judge.calibration import (
    Share,
    calibrate,
    failed_runs_needed,
    measure,
    questions_of,
    read_calibration,
    standing,
)
from burden.core.model_judge.labels import index_labels, read_labels
from burden.core.model_judge.model import JudgeId, Label, LabelledItem, Labeller, Labels, Material

GOLDEN = Path(__file__).parents[2] / "golden"
LABELS, RECORD = GOLDEN / "judge-labels-v1.yaml", GOLDEN / "judge-calibration-v1.json"
JUDGE = JudgeId("fixture", "sha256:" + "1" * 64)
PERSON = Labeller("person", "Fixture")
# A run is a list of (label, vote).
RIGHT_PASS, WRONG_FAIL = [("met", "met")], [("met", "not met")]
RIGHT_FAIL, WRONG_PASS = [("not met", "not met")], [("not met", "met")]
GOOD = [RIGHT_PASS] * 16


def record_of(runs, labeller=PERSON):
    items = [
        LabelledItem(Material("p", f"answer {at}"), [Label(f"s{n}", one[0]) for n, one in enumerate(run)])
        for at, run in enumerate(runs)
    ]
    return calibrate(Labels(1, labeller, items), JUDGE, [vote for run in runs for _, vote in run])


def verdict(runs, floor=0.2):
    status, findings = standing(record_of(runs), JUDGE, floor)
    return status, *(finding.code.removeprefix("JUDGE-") for finding in findings)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (GOOD + [RIGHT_FAIL] * 16, ("PASS",)),
        (GOOD + [RIGHT_FAIL] * 15, ("NOT TESTED", "CALIBRATION-TOO-SMALL")),
        (GOOD, ("NOT TESTED", "CALIBRATION-TOO-SMALL")),
        ([RIGHT_FAIL] * 100, ("NOT TESTED", "CALIBRATION-TOO-SMALL")),
        (GOOD + [RIGHT_FAIL] * 90 + [WRONG_PASS] * 10, ("PASS",)),
        (GOOD + [RIGHT_FAIL] * 80 + [WRONG_PASS] * 20, ("FAIL", "WRONG-PASSES")),
        ([WRONG_FAIL, RIGHT_FAIL] * 100, ("FAIL", "UNINFORMATIVE")),
        ([RIGHT_PASS, WRONG_PASS] * 100, ("FAIL", "WRONG-PASSES", "UNINFORMATIVE")),
        ([RIGHT_PASS] * 49 + [WRONG_FAIL] * 51 + [RIGHT_FAIL] * 100, ("FAIL", "UNINFORMATIVE")),
        ([RIGHT_PASS] * 50 + [WRONG_FAIL] * 50 + [RIGHT_FAIL] * 100, ("PASS",)),
        ([[("met", "cannot tell")], RIGHT_FAIL] * 100, ("FAIL", "UNINFORMATIVE")),
        ([RIGHT_PASS, WRONG_FAIL] + [RIGHT_FAIL] * 16, ("NOT TESTED", "CALIBRATION-TOO-SMALL")),
    ],
)
def test_what_earns_a_vote(runs, expected):
    assert verdict(runs) == expected


def test_no_floor_admits_a_coin():
    assert verdict([RIGHT_PASS, WRONG_FAIL, RIGHT_FAIL, WRONG_PASS] * 50, 1) == ("FAIL", "UNINFORMATIVE")
    assert verdict([RIGHT_PASS] + [RIGHT_PASS, WRONG_FAIL, RIGHT_FAIL, WRONG_PASS] * 50, 1)[0] == "NOT TESTED"
    assert verdict(GOOD, 1)[0] == verdict([], 1)[0] == "NOT TESTED"


def test_sentences_on_one_run_do_not_narrow_the_interval_or_dilute_a_mistake():
    assert measure(record_of([RIGHT_FAIL * 100])).wrong_passes == (0, 1)
    assert measure(record_of([RIGHT_FAIL * 99 + WRONG_PASS])).wrong_passes == (1, 1)
    assert measure(record_of([RIGHT_PASS * 3 + WRONG_FAIL])).right_passes == (0.75, 1)


def test_copies_of_a_run_are_one_run():
    copies = [
        Material("Do it.", "It is done."),
        Material("Do it.", "It is done."),
        Material("do \N{FULLWIDTH LATIN SMALL LETTER I}t.", "It  is\r\ndone.\n"),
        Material("Do it.", "It is done.", actions=["date"]),
    ]
    others = [Material("Do it.", "It is done.", {"a.txt": "a"}), Material("Do that.", "It is done.")]
    labels = Labels(1, PERSON, [LabelledItem(one, [Label("s", "not met")] * 2) for one in copies + others])
    assert [question.item for question in questions_of(labels)] == [0, 2, 3, 4, 5]
    assert measure(calibrate(labels, JUDGE, ["not met"] * 5)).wrong_passes == (0, 3)


def test_cannot_tell_on_failed_work_is_no_credit():
    undecided = [[("not met", "cannot tell")], [("not met", "cannot tell"), *RIGHT_FAIL]] * 100
    assert measure(record_of([*undecided, WRONG_PASS])).wrong_passes == (1, 1)
    assert verdict(GOOD + undecided) == ("NOT TESTED", "CALIBRATION-TOO-SMALL")


def test_a_question_with_no_reply_counts_as_a_mistake_and_blames_no_judge():
    lost = [[("not met", None)]]
    assert verdict(GOOD + [RIGHT_FAIL] * 16 + lost) == ("BLOCKED", "CALIBRATION-UNANSWERED")
    record = record_of(GOOD + [RIGHT_FAIL] * 40 + lost)
    status, (finding,) = standing(record, JUDGE)
    assert (status, finding.severity, measure(record).wrong_passes) == ("PASS", "warning", (1, 41))


@pytest.mark.parametrize("judge", [JudgeId("other", JUDGE.prompt_digest), JudgeId("fixture", "other")])
def test_a_record_speaks_of_one_model_and_prompt(judge):
    status, (finding,) = standing(record_of(GOOD + [RIGHT_FAIL] * 16), judge)
    assert (status, finding.code) == ("BLOCKED", "JUDGE-CALIBRATION-MISMATCH")


def test_a_record_of_a_models_labels_earns_nothing():
    status, (finding,) = standing(record_of(GOOD + [RIGHT_FAIL] * 16, Labeller("model", "m")), JUDGE)
    assert (status, finding.code) == ("BLOCKED", "JUDGE-CALIBRATION-MODEL-LABELS")


@pytest.mark.parametrize("floor", [0.05, 0.2, 0.5])
@pytest.mark.parametrize(("hits", "runs"), [(0, 0), (0, 3), (1, 25), (2, 60)])
def test_the_runs_needed_are_the_fewest_that_reach_the_floor(hits, runs, floor):
    def upper(size):
        return proportion_confint(hits / (runs or 1) * size, size, method="wilson")[1]

    fewest = next(size for size in range(runs or 1, 5000) if upper(size) <= floor)
    assert failed_runs_needed(Share(hits, runs), floor) == fewest - runs


@pytest.mark.parametrize("floor", [0, 1e-160, 1e-300])
def test_no_sample_reaches_a_floor_of_nothing(floor):
    assert failed_runs_needed(Share(0, 100), floor) is None


def test_kappa_agrees_with_statsmodels():
    chance, kinds = random.Random(1), ("met", "not met", "cannot tell")
    pairs = [(chance.choice(kinds[:2]), chance.choice(kinds)) for _ in range(50)] + RIGHT_FAIL * 30
    table = [[pairs.count((label, vote)) for vote in kinds] for label in kinds]
    assert measure(record_of([pairs])).kappa == pytest.approx(cohens_kappa(table).kappa)
    assert measure(record_of(GOOD)).kappa is None


def test_golden_files_open_with_the_same_counts(burden):
    labels, record = read_labels(LABELS), read_calibration(RECORD)
    assert calibrate(labels, JUDGE, ["met", "met", "not met", "cannot tell"]) == record
    assert standing(record, JUDGE).status == "FAIL"
    assert measure(record)[2:] == ((1, 1), (0, 1), (1, 1), (0.5, 2))
    assert index_labels(labels)[labels.items[0].material.digest, "Says how to upgrade."].note == "No steps."
    for name, path in (("judge-labels", LABELS), ("judge-calibration", RECORD)):
        jsonschema.validate(read_document(path).value, burden("schema", name).json)


def test_labels_read_the_same_from_json_and_from_windows(tmp_path):
    labels = read_labels(LABELS)
    (tmp_path / "a.json").write_bytes(msgspec.json.encode(labels))
    (tmp_path / "a.yml").write_text(LABELS.read_text(), "utf-8-sig", newline="\r\n")
    assert read_labels(tmp_path / "a.json") == read_labels(tmp_path / "a.yml") == labels


def test_a_label_may_be_repeated_but_not_contradicted(tmp_path):
    path = tmp_path / "labels.yaml"
    again = LABELS.read_text() + "      - {sentence: Names the version., answer: %s}\n"
    path.write_text(again % "not met")
    assert len(questions_of(read_labels(path))) == 4
    path.write_text(again % "met")
    with pytest.raises(InputError, match="/items/1 says `not met`") as caught:
        read_labels(path)
    assert caught.value.line == len(again.splitlines())


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"calibrationVersion": 2}, "Upgrade"),
        ({"upperBound": 0.01}, "Unknown key"),
        ({"runs": {"a": {"failed": {"met": -1}}}}, ">= 0"),
    ],
)
def test_a_record_holds_counts_and_nothing_else(tmp_path, change, said):
    (tmp_path / "record.json").write_text(json.dumps(json.loads(RECORD.read_text()) | change))
    with pytest.raises(InputError, match=said):
        read_calibration(tmp_path / "record.json")


@pytest.mark.parametrize(("padding", "runs"), [(".", 1), ("\u200b", 1), ("*", 1), ("1", 16)])
def test_copies_that_differ_only_in_marks_are_one_run(padding, runs):
    materials = [Material("p", "a" + padding * at, {f"f{n}": "" for n in range(at)}) for at in range(16)]
    labels = Labels(1, PERSON, [LabelledItem(one, [Label("s", "not met")]) for one in materials])
    assert len(calibrate(labels, JUDGE, ["not met"] * 16).runs) == runs
