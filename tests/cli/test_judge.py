"""`burden judge calibrate`, with simulated judges on loopback. The labels are fixtures."""

import json
from pathlib import Path

import pytest

from burden.core.model_judge.calibration import read_calibration, standing
from burden.core.model_judge.model import JudgeId
from burden.core.model_judge.prompt import PROMPT_DIGEST

from support import judges

FLOOR = ("--max-wrong-passes", "0.5")
"""Four runs of each kind can meet it."""


def write_labels(each=4, kind="person"):
    items = [
        {
            "material": {"prompt": "Name a fruit.", "answer": f"Number {at} on my list is the {word}."},
            "labels": [{"sentence": "Names the `apple`.", "answer": answer}],
        }
        for at in range(each)
        for word, answer in (("apple", "met"), ("brick", "not met"))
    ]
    labels = {"labelsVersion": 1, "labeller": {"kind": kind, "name": "Fixture"}, "items": items}
    Path("labels.json").write_text(json.dumps(labels))


@pytest.fixture
def calibrate(burden):
    def run(server, *words, to="record.yaml"):
        return burden("judge", "calibrate", "labels.json", "-o", to, *judges.flags(server), *words)

    return run


def test_a_good_judge_earns_a_vote_and_is_asked_once(calibrate):
    write_labels()
    with judges.judge() as server:
        assert calibrate(server, "--dry-run", "--json").json["trials"] == 8
        assert not server.requests
        assert not Path("record.yaml").exists()
        result = calibrate(server, *FLOOR, "--json")
        assert (result.exit, result.json["kappa"], result.json["wrongPasses"]["runs"]) == (0, 1, 4)
        judge = JudgeId("simulated-judge", PROMPT_DIGEST)
        assert standing(read_calibration(Path("record.yaml")), judge, 0.5).status == "PASS"
        assert calibrate(server, "--json").json["error"]["code"] == "FILE-EXISTS"
        formats = [f"--report={name}={name}" for name in ("html", "sarif", "junit", "markdown", "json")]
        strict = calibrate(server, "--force", *formats)
        assert len(server.requests) == 8
    assert (strict.exit, json.loads(Path("json").read_text())["failedRunsNeeded"]) == (3, 12)
    for name in ("html", "sarif", "junit", "markdown"):
        assert "12 more runs" in Path(name).read_text()


@pytest.mark.parametrize(
    ("behaviour", "code"),
    [
        (judges.always_passes, "JUDGE-WRONG-PASSES"),
        (judges.always_fails, "JUDGE-UNINFORMATIVE"),
        (judges.invents_quotes, "JUDGE-UNINFORMATIVE"),
        (judges.nonsense, "JUDGE-UNINFORMATIVE"),
    ],
)
def test_a_bad_judge_is_refused_and_so_is_its_record(calibrate, behaviour, code):
    write_labels(each=1)
    with judges.judge(behaviour) as server:
        result = calibrate(server, "--json")
    record = read_calibration(Path("record.yaml"))
    assert (result.exit, standing(record, record.judge).status) == (1, "FAIL")
    assert code in result.errors
    assert result.json["disagreements"][0]["pointer"] in ("/items/0", "/items/1")


def test_a_fault_leaves_no_record(calibrate):
    write_labels(each=1)
    with judges.judge() as server:
        result = calibrate(server, "--max-tokens", "0", "--json")
    assert (result.exit, result.errors) == (3, {"JUDGE-CALIBRATION-UNANSWERED"})
    assert not Path("record.yaml").exists()


def test_unusable_labels_cost_nothing(burden, calibrate):
    with judges.judge() as server:
        write_labels(kind="model")
        result = calibrate(server, "--json")
        assert (result.exit, result.errors) == (3, {"JUDGE-CALIBRATION-MODEL-LABELS"})
        write_labels(each=0)
        assert "nothing to measure" in calibrate(server).err
        write_labels()
        assert "would replace the labels" in calibrate(server, "--force", to="labels.json").err
        assert not server.requests
    assert "--judge-model" in burden("judge", "calibrate", "labels.json", "-o", "record.yaml").err
    assert not Path("record.yaml").exists()
