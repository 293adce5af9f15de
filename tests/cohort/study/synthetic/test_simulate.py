import json
import shlex
from pathlib import Path

import pytest


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_simulated_study_shows_its_metrics_labelled_and_holds(burden):
    command = shlex.split(burden("cohort", "simulate", "my sim").out.split("Next: ")[1])[1:]
    result = burden(*command, "--json")
    assert (result.exit, result.json["outcome"], result.errors) == (3, "HOLD", {"RESULT-SYNTHETIC"})
    assert (result.json["synthetic"], result.json["completeUnits"]) == (True, 200)
    metrics = result.json["metrics"]
    assert {metric["status"] for metric in metrics.values()} == {"PASS"}
    assert 0 < metrics["humanInterventions"]["estimate"] < metrics["verifiedSuccess"]["estimate"] < 1
    assert result.json["alongside"]["candidate"]["attempts"] > 200
    assert "Metric (synthetic)" in burden(*command).out
    lines = files("my sim")["ledger.jsonl"].splitlines()[1:]
    assert {json.loads(line)["receipt"]["origin"] for line in lines} == {"synthetic"}


def test_a_seed_gives_the_same_bytes(burden):
    for folder, seed in (("a", 5), ("b", 5), ("c", 6)):
        assert burden("cohort", "simulate", folder, "--units", 12, "--seed", seed).exit == 0
    assert files("a") == files("b") != files("c")


def test_one_unit_is_a_pilot(burden):
    burden("cohort", "simulate", "sim", "--units", 1)
    assert "COHORT-UNDERSIZED" in burden("cohort", "evaluate", "sim", "--json").errors


@pytest.mark.parametrize("target", ["mine", "mine/notes.txt"])
def test_nothing_of_the_users_is_overwritten(burden, target):
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    result = burden("cohort", "simulate", target)
    assert (result.exit, "FILE-EXISTS" in result.err, files("mine")) == (2, True, {"notes.txt": b"keep"})


@pytest.mark.parametrize("words", [("--units", 0), ("--units", 20_001), ("--seed", -1), ("--units", "many")])
def test_a_bad_number_writes_nothing(burden, words):
    assert burden("cohort", "simulate", "sim", *words).exit == 2
    assert not Path("sim").exists()


@pytest.mark.parametrize("command", ["evaluate", "status"])
def test_a_broken_ledger_is_named_by_a_path_that_opens(burden, command):
    burden("cohort", "simulate", "study", "--units", 2)
    with open("study/ledger.jsonl", "a") as ledger:
        ledger.write('{"added": "by hand"}\n')
    (finding,) = burden("cohort", command, "study", "--json").findings("LEDGER-BROKEN")
    assert finding["path"] == "study/ledger.jsonl"
