"""Fixtures written here, in the shapes that SWE-bench, Harbor and Inspect write."""

import json
import sys
from pathlib import Path

import pytest

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def write(name, value):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps(value))
    return name


def rates(result):
    return [result.json["success"][lane]["estimate"] for lane in ("baseline", "candidate")]


def harness_report(resolved, unresolved, **more):
    return {"total_instances": 4, "resolved_ids": list(resolved), "unresolved_ids": list(unresolved), **more}


def test_leaderboard_files_need_the_total(compare):
    old = write("old.json", {"no_generation": ["d"], "no_logs": [], "resolved": ["a", "b", "b"]})
    new = write("new.json", {"no_generation": [], "no_logs": [], "resolved": ["b", "c", "d"]})
    result = compare(old, new, "--total", 10)
    assert (result.json["units"], rates(result), result.codes) == (10, [0.2, 0.3], set())
    assert "Pass --total" in compare(old, new).json["error"]["message"]
    assert "name 4 instances" in compare(old, new, "--total", 3).json["error"]["message"]


def test_errors_and_empty_patches_stay_in_the_denominator(compare):
    old = write("old.json", harness_report("a", "b", error_ids=["c"], empty_patch_ids=["d"]))
    result = compare(old, write("new.json", harness_report("abc", "d")))
    assert (result.json["units"], rates(result)) == (4, [0.25, 0.75])
    assert [finding["path"] for finding in result.findings("ATTEMPT-CRASHED")] == [old]


def test_a_harness_report_gives_a_leaderboard_file_its_total(compare):
    result = compare(write("old.json", {"resolved": ["a"]}), write("new.json", harness_report("abc", "d")))
    assert rates(result) == [0.25, 0.75]


def test_an_instance_never_submitted_is_a_failure_only_under_total(compare):
    old = write("old.json", harness_report("ab", "", incomplete_ids=["c", "d"]))
    new = write("new.json", harness_report("abc", "d"))
    result = compare(old, new)
    assert (rates(result), result.codes) == ([1, 1], {"LANE-UNPAIRED", "RUN-INCOMPLETE"})
    assert rates(compare(old, new, "--total", 4)) == [0.5, 0.75]


def trial(task, reward, agent="old", **more):
    return {
        "task_name": task,
        "task_checksum": "abc",
        "agent_info": {"name": agent, "version": "1", "model_info": None},
        "agent_result": {"cost_usd": 0.5},
        "verifier_result": {"rewards": {"reward": reward}},
        "exception_info": None,
        "started_at": "2026-01-01T10:00:00.000000Z",
        "finished_at": "2026-01-01T10:01:00.000000Z",
        **more,
    }


def job(name, trials, planned=None):
    write(f"{name}/result.json", {"n_total_trials": planned or len(trials)})
    for at, result in enumerate(trials):
        write(f"{name}/{result['task_name']}__{at}/result.json", result)
    return name


def test_harbor_trials_of_a_task_are_repeats(compare):
    steps = {"agent_result": None, "step_results": [{"agent_result": {"cost_usd": 0.5}}] * 2}
    slow = {"finished_at": "2026-01-01T10:03:00Z", **steps}
    old = job("old", [trial("a", 1), trial("a", 0), trial("b", 0)])
    result = compare(old, job("new", [trial(task, 1.0, **slow) for task in "aab"]))
    assert (result.json["units"], rates(result), result.codes) == (2, [0.25, 1], {"INTERVAL-NARROW"})
    assert [result.json[key]["estimate"] for key in ("timeRatio", "costRatio")] == [3, 2]


def test_one_harbor_job_can_hold_both_agents(compare):
    assert rates(compare(job("both", [trial("a", 0), trial("a", 1, "new")]))) == [0, 1]


@pytest.mark.parametrize(
    ("change", "planned", "code", "rate"),
    [
        ({"verifier_result": None, "exception_info": {"exception_type": "E"}}, 2, "ATTEMPT-CRASHED", 0.5),
        ({"verifier_result": None}, 2, "VALUE-MISSING", 1),
        ({"task_checksum": "def"}, 2, "INPUTS-DIFFER", 1),
        ({}, 3, "RUN-INCOMPLETE", 1),
    ],
)
def test_trouble_in_a_harbor_job_is_reported(compare, change, planned, code, rate):
    old = job("old", [trial("a", 1), trial("b", 1)])
    result = compare(old, job("new", [trial("a", 1), trial("b", 1, **change)], planned))
    assert (result.codes - {"INTERVAL-NARROW"}, rates(result)) == ({code}, [1, rate])


def sample(unit, epoch, value, **more):
    return {"id": unit, "epoch": epoch, "scores": {"match": {"value": value}}, **more}


HEADER = {"version": 2, "status": "success", "eval": {"task": "quiz", "model": "m"}}
SAMPLES = [sample(1, 1, "C"), sample(1, 2, "I"), sample(2, 1, "P"), sample(2, 2, True)]


def log(name, samples=SAMPLES, **more):
    return write(name, {**HEADER, "samples": samples, **more})


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_inspect_epochs_are_repeats_in_either_format(compare, compression):
    with zipfile.ZipFile("new.eval", "w", compression) as archive:
        archive.writestr("header.json", json.dumps(HEADER))
        archive.writestr("summaries.json", json.dumps([sample(1, 2, "C"), *SAMPLES]))
    result = compare(log("old.json"), "new.eval")
    assert (result.json["units"], rates(result), result.codes) == (2, [0.625] * 2, {"INTERVAL-NARROW"})


def test_a_damaged_inspect_archive_is_refused(compare):
    Path("new.eval").write_bytes(b"PK\x03\x04 cut off")
    assert compare(log("old.json"), "new.eval").json["error"]["code"] == "SOURCE-INVALID"


@pytest.mark.parametrize(
    ("last", "code", "rate"),
    [
        (sample(2, 2, None, scores=None, error={"message": "boom"}), "ATTEMPT-CRASHED", 0.375),
        (sample(2, 2, float("nan")), "VALUE-MISSING", 0.5),
    ],
)
def test_an_inspect_sample_with_no_score_is_reported(compare, last, code, rate):
    result = compare(log("old.json"), log("new.json", [*SAMPLES[:3], last]))
    assert (result.codes - {"INTERVAL-NARROW"}, rates(result)[1]) == ({code}, rate)


def test_a_cancelled_inspect_log_of_another_task_is_reported(compare):
    result = compare(log("old.json"), log("new.json", status="cancelled", eval={"task": "other"}))
    assert result.codes >= {"RUN-INCOMPLETE", "INPUTS-DIFFER"}


def test_one_of_several_inspect_scores_must_be_chosen(compare):
    path = log("log.json", [sample(1, 1, {"right": "yes", "words": 120}, metadata={"topic": "maps"})])
    assert "match.right, match.words" in compare(path, path).json["error"]["message"]
    assert "not from 0 to 1" in compare(path, path, "--success", "match.words").json["error"]["message"]
    result = compare(path, path, "--success", "match.right", "--stratum", "topic")
    assert (rates(result), list(result.json["strata"])) == ([1, 1], ["maps"])


def test_per_instance_details_are_rows_by_unit(compare):
    old = write("old.json", {"a": {"resolved": False, "cost": 0.125}, "b": {"resolved": True, "cost": 1.875}})
    new = write("new.json", {"b": {"resolved": True, "cost": 0.5}, "a": {"resolved": True, "cost": 0.5}})
    result = compare(old, new)
    assert (rates(result), result.json["costRatio"]["estimate"]) == ([0.5, 1], 0.5)


@pytest.mark.parametrize(
    ("name", "options", "differs"),
    [("match", {}, False), ("match", {"location": "any"}, True), ("includes", {}, True)],
)
def test_inspect_logs_must_share_a_scorer(compare, name, options, differs):
    def scored(path, name, options):
        header = {"task": "quiz", "scorers": [{"name": name, "options": options}]}
        return log(path, [{"id": 1, "scores": {name: {"value": "C"}}}], eval=header)

    result = compare(scored("old.json", "match", None), scored("new.json", name, options))
    assert ("INPUTS-DIFFER" in result.codes) == differs


def entry(folder, last=None, layout="{}/results.json"):
    """Three runs of two tasks. Only the first run resolves `b`."""
    for run in range(3):
        trials = [
            {"id": f"{task}{run}", "task_id": task, "is_resolved": task == "a" or not run} for task in "ab"
        ]
        write(f"{folder}/{layout.format(run)}", {"results": trials})
        if last is not None:
            metadata = {"agent_name": "x", "model_name": "m", "run_id": run} | (last if run == 2 else {})
            write(f"{folder}/{run}/run_metadata.json", metadata)
    return folder


@pytest.mark.parametrize(
    ("last", "layout", "codes"),
    [
        ({}, "{}/results.json", set()),
        ({"model_name": None}, "{}/results.json", {"RUNS-UNNAMED"}),
        (None, "{}/results.json", {"RUNS-UNNAMED"}),
        (None, "{}_results.json", {"RUNS-UNNAMED"}),
    ],
)
def test_a_folders_terminal_bench_runs_are_repeats(compare, last, layout, codes):
    result = compare(entry("old", {}), entry("new", last, layout))
    assert (result.json["units"], result.codes - {"INTERVAL-NARROW"}) == (2, codes)
    assert rates(result) == pytest.approx([2 / 3] * 2)


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ({"agent_name": "y"}, "agents differ: `x` in 1, `y` in 2"),
        ({"model_name": "n"}, "models differ: `m` in 1, `n` in 2"),
        ({"model_name": None, "agent_kwargs": {"model_name": "n"}}, "models differ"),
    ],
)
def test_runs_of_two_agents_or_models_are_not_repeats(compare, last, words):
    assert words in compare(entry("old", {}), entry("new", last)).json["error"]["message"]


def test_a_copied_empty_or_unfinished_run_is_named(compare):
    path = Path(entry("runs", {}), "2/results.json")
    path.write_text(Path("runs/0/results.json").read_text())
    assert "Remove the copy" in compare("runs", "runs").json["error"]["message"]
    write(path, {"results": []})
    assert "no Terminal-Bench trials" in compare("runs", "runs").json["error"]["message"]
    path.unlink()
    assert "RUN-INCOMPLETE" in compare("runs", "runs").codes
