import json
import random

import pytest

from burden.capture.runner import Runner
from burden.capture.trial import Record
from burden.skill.power import detectable_gain
from burden.skill.statistics import MOST_EXTRA_RUNS, Stratum, shows_gain

from support.suites import Authored


@pytest.mark.parametrize(("tasks", "runs"), [(1, 3), (4, 3), (5, 3), (3, 5), (10, 5)])
def test_the_real_test_finds_the_detectable_gain_four_times_in_five(tasks, runs):
    draw, gain = random.Random(1), detectable_gain(tasks, runs)

    def arm(rate):
        return sum(draw.random() < rate for _ in range(runs)), runs

    def is_found():
        return shows_gain(Stratum(*arm(0.5 + gain / 2), *arm(0.5 - gain / 2)) for _ in range(tasks))

    assert sum(is_found() for _ in range(800)) / 800 == pytest.approx(0.8, abs=0.06)


def test_too_few_runs_detect_nothing():
    assert [detectable_gain(0, 5), detectable_gain(1, 2)] == [None, None]


@pytest.fixture
def skill(tmp_path):
    return Authored(tmp_path)


@pytest.fixture
def dry_run(burden, skill):
    agent = ["--host", "api", "--model", "m", "--base-url", "http://127.0.0.1:9"]
    return lambda *flags: burden("skill", "run", skill.write(), "--dry-run", *agent, *flags)


def test_a_dry_run_says_what_the_suite_can_detect(dry_run, skill, tmp_path):
    skill.suite["triggers"]["positive"] += ["tidy my notes!", "Use good-skill", "Sort out my notes"]
    skill.suite["tasks"].append(skill.suite["tasks"][0] | {"id": "again"})
    (power,) = dry_run("--json").json["power"]
    assert power["cases"] == {"positivePrompts": 2, "negativePrompts": 1, "tasks": 1}
    assert (power["detectableGain"], power["meetsFloors"]) == (0.74, False)
    assert power["recallInterval"]["width"] == pytest.approx(0.76, abs=0.01)
    assert "no release: 2 positive prompts of the 5 needed" in dry_run().out
    policy = tmp_path / "policy.json"
    policy.write_text(json.dumps({"policyVersion": 1, "floors": power["cases"]}))
    assert "Floors: met." in dry_run("--policy", policy).out


def test_a_dry_run_prices_what_is_left_by_the_trials_on_record(dry_run, monkeypatch):
    unknown = dry_run("--json").json
    assert (unknown["mostTrials"], unknown["costUsd"]["most"]) == (12 + 3 * MOST_EXTRA_RUNS, None)
    priced = Record("completed", cost=0.5)
    monkeypatch.setattr(Runner, "on_record", lambda _, trial: None if trial.repeat else priced)
    assert dry_run("--json").json["costUsd"] == {"planned": 4.0, "most": 4 + 1.5 * MOST_EXTRA_RUNS}
    assert "about $4.00" in dry_run().out
