"""A fault of the harness is no result, and a format is known by what only it has."""

import json
import zipfile
from pathlib import Path

import pytest

from tests.cohort.compare.test_harnesses import HEADER, harness_report, job, log, rates, sample, trial, write

RAN = {"agent_execution": {"started_at": "2026-01-01T10:00:01Z"}}
UNSCORED = {"verifier_result": None}
USED = {"model_usage": {"m": {"total_cost": 1}}}


def raised(name):
    return {"exception_info": {"exception_type": name}}


def left_out(result):
    return [result.json["leftOut"][lane] for lane in ("baseline", "candidate")]


def jobs(compare, old, new):
    return compare(job("old", old), job("new", new))


@pytest.mark.parametrize(
    "fault",
    [
        {**UNSCORED, **raised("RuntimeError"), "agent_execution": None},
        {**UNSCORED, **raised("EnvironmentStartTimeoutError")},
        {**RAN, **raised("SomethingNew"), "reward_valid": False},
        {**RAN, **raised("ApiRateLimitError")},
        {"reward_valid": False},
        {**raised("RuntimeError"), "agent_execution": None},
    ],
)
def test_equal_agents_stay_equal_when_harbor_fails_one(compare, fault):
    old = [trial(f"t{at}", 0, **fault) if at < 8 else trial(f"t{at}", 1) for at in range(20)]
    result = jobs(compare, old, [trial(f"t{at}", 1) for at in range(20)])
    assert (rates(result), left_out(result), result.json["distinguishable"]) == ([1, 1], [8, 0], False)
    assert "8 of the baseline's 20 attempts" in result.json["conclusion"]
    assert len(result.findings("ATTEMPT-LEFT-OUT")) == 8


@pytest.mark.parametrize(
    "own",
    [
        {**RAN, **UNSCORED, **raised("AgentTimeoutError"), "reward_valid": False},
        {**RAN, **raised("NonZeroAgentExitCodeError"), "reward_valid": True},
        {**UNSCORED, "agent_execution": None, "step_results": [{**RAN, **raised("ValueError")}]},
    ],
)
def test_an_agents_own_timeout_or_crash_is_its_failure(compare, own):
    result = jobs(compare, [trial("a", 1)], [trial("a", 0, **own)])
    assert (rates(result), left_out(result)) == ([1, 0], [0, 0])


def test_a_repeat_that_never_ran_does_not_make_a_lane_faster(compare):
    lost = trial("a", 0, reward_valid=False, finished_at="2026-01-01T10:00:01Z")
    result = jobs(compare, [trial(task, 1) for task in "aab"], [trial("a", 1), lost, trial("b", 1)])
    assert (result.json["timeRatio"]["estimate"], result.json["measuredUnits"]["success"]) == (1, 2)


@pytest.mark.parametrize(("lost", "hangs"), [(1, False), (10, True)])
@pytest.mark.parametrize("recorded", [True, False])
def test_a_win_that_hangs_on_what_was_left_out_is_no_win(compare, lost, hangs, recorded):
    old = [trial(f"t{at}", int(at >= 10)) for at in range(10 + lost)]
    new = [trial(f"t{at}", 1, reward_valid=at < 10) for at in range(10 + lost * recorded)]
    result = compare(job("old", old), job("new", new, len(old)))
    assert (result.json["leftOut"]["decisive"], result.json["distinguishable"]) == (hangs, not hangs)
    assert ("hangs on them" in result.json["conclusion"]) == hangs


def test_a_finished_run_of_fewer_tasks_leaves_nothing_in_doubt(compare):
    result = jobs(compare, [trial(f"t{at}", 0) for at in range(30)], [trial(f"t{at}", 1) for at in range(10)])
    assert (result.json["distinguishable"], left_out(result)) == (True, [0, 0])


def test_an_invalidated_inspect_sample_is_left_out_in_either_format(compare):
    samples = [sample(1, 1, "C"), sample(2, 1, "I", invalidation={"author": "me"})]
    with zipfile.ZipFile("new.eval", "w") as archive:
        archive.writestr("header.json", json.dumps({**HEADER, "invalidated": True}))
        archive.writestr("summaries.json", json.dumps([sample(1, 1, "C"), sample(2, 1, "I")]))
        for one in samples:
            archive.writestr(f"samples/{one['id']}_epoch_1.json", json.dumps(one))
    result = compare(log("old.json", samples, invalidated=True), "new.eval")
    assert (rates(result), left_out(result)) == ([1, 1], [1, 1])


def test_an_invalidated_log_that_names_no_sample_proves_nothing(compare):
    result = compare(log("old.json", invalidated=True), log("new.json"))
    assert (result.json["units"], left_out(result)) == (0, [4, 0])


@pytest.mark.parametrize(
    ("usage", "error", "lost"),
    [({"model_usage": {}}, "RuntimeError()", 1), (USED, "CancelledError()", 1), (USED, "KeyError()", 0)],
)
def test_an_inspect_error_counts_once_the_model_has_answered(compare, usage, error, lost):
    good = [sample(1, 1, "C", **USED), sample(2, 1, "C", **USED)]
    bad = sample(2, 1, None, scores=None, error={"message": error}, **usage)
    result = compare(log("old.json", good), log("new.json", [good[0], bad]))
    assert (rates(result)[1], left_out(result)) == (1 if lost else 0.5, [0, lost])


def test_a_swebench_infrastructure_failure_is_left_out(compare):
    old = write("old.json", harness_report("abc", "d", infra_failure_ids=["d"]))
    result = compare(old, write("new.json", harness_report("abcd", "")))
    assert (rates(result), left_out(result)) == ([1, 1], [1, 0])


def bench(name, *trials):
    results = [{"task_id": "a", "trial_name": f"a.{at}", **one} for at, one in enumerate(trials)]
    return write(name, {"results": results, "resolved_ids": ["a"], "unresolved_ids": ["a"]})


@pytest.mark.parametrize(
    ("mode", "started", "rate"),
    [
        ("unset", "2026-01-01T10:00:00Z", 0.5),
        ("agent_timeout", "2026-01-01T10:00:00Z", 0.5),
        ("unknown_agent_error", "2026-01-01T10:00:00Z", 0.5),
        ("unknown_agent_error", None, 1),
        ("agent_installation_failed", "2026-01-01T10:00:00Z", 1),
    ],
)
def test_each_terminal_bench_trial_that_started_is_an_attempt(compare, mode, started, rate):
    won, other = (
        {"is_resolved": True},
        {"is_resolved": None, "failure_mode": mode, "agent_started_at": started},
    )
    bench("new/results.json", won, other)
    assert rates(compare(bench("old.json", won, {"is_resolved": False}), "new")) == [0.5, rate]


@pytest.mark.parametrize(("verdict", "left_out"), [(None, 1), (False, 0)])
def test_in_a_terminal_bench_file_without_times_only_a_verdict_shows_a_start(compare, verdict, left_out):
    name = bench(
        "run.json", {"is_resolved": True}, {"is_resolved": verdict, "failure_mode": "unknown_agent_error"}
    )
    assert compare(name, name).json["leftOut"]["candidate"] == left_out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"resolved_ids": ["a"], "unresolved_ids": ["b"]}', "This is not"),
        ('{"resolved": ["a"], "attempts": 5}', "This is not"),
        (json.dumps(harness_report("ab", "acd")), "both resolved and not"),
        ('{"a": {"passed": false}, "a": {"passed": true}}', "twice"),
    ],
)
def test_a_file_that_only_looks_like_a_known_format_is_refused(compare, text, words):
    Path("r.json").write_text(text)
    assert words in compare("r.json", "r.json").json["error"]["message"]


def test_a_footer_is_not_a_unit(compare):
    Path("r.csv").write_text("task,score\na,1\nb,0\nAverage,0.5\n")
    assert "sums up" in compare("r.csv", "r.csv").json["error"]["message"]
    Path("r.csv").write_text("task,score\naverage,1\nb,0\n")
    assert compare("r.csv", "r.csv").json["units"] == 2


@pytest.mark.parametrize(("column", "warned"), [("sucess", True), ("cluster_id", True), ("notes", False)])
def test_a_column_that_nearly_has_a_role_is_reported(compare, column, warned):
    Path("r.csv").write_text(f"task,lane,time,{column}\na,old,1,1\na,new,2,0\n")
    assert ("COLUMN-IGNORED" in compare("r.csv").codes) == warned


@pytest.mark.parametrize(("key", "lost"), [("install_fail", 1), ("reset_failed", 1), ("no_generation", 0)])
def test_a_leaderboard_instance_that_was_never_set_up_is_left_out(compare, key, lost):
    old = write("old.json", {"resolved": ["a"], key: ["b"]})
    result = compare(old, write("new.json", {"resolved": ["a", "b"]}), "--total", "2")
    assert (rates(result)[0], left_out(result)) == (1 if lost else 0.5, [lost, 0])


@pytest.mark.parametrize(("started", "lost"), [(None, 1), ("2026-01-01T10:00:00Z", 0)])
def test_an_unresolved_trial_that_never_started_is_left_out(compare, started, lost):
    won = {"is_resolved": True}
    other = {"is_resolved": False, "failure_mode": "unknown_agent_error", "agent_started_at": started}
    assert left_out(compare(bench("old.json", won, other), bench("new.json", won))) == [lost, 0]


@pytest.mark.parametrize(("valid", "lost"), [("False", 1), ("True", 0), ("", 0)])
def test_a_row_whose_reward_is_not_valid_is_left_out(compare, valid, lost):
    Path("r.csv").write_text(
        f"task,lane,reward,reward_valid\na,old,1,\na,new,1,\nb,old,0,{valid}\nb,new,1,\n"
    )
    assert left_out(compare("r.csv")) == [lost, 0]
