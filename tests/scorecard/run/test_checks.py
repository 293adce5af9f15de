"""A step's `command`, `files` and `rubric` on a real room's final workspace. The models are scripted."""

import pytest

from burden.scorecard.model import DIMENSIONS

from support import judges

BUILD = {"shell": "mkdir -p out && echo hello > out/a.txt"}
STEP = {
    "id": "build",
    "command": "grep -q hello out/a.txt",
    "files": {"out/*.txt": {"requiredTerms": ["hello"]}},
}
RUBRIC = {"id": "explain", "rubric": ["The answer names the `folder`."]}


def onboard(burden, evaluation, steps, *flags, does=BUILD):
    evaluation.protocol = {key: evaluation.protocol[key] for key in ("protocolVersion", "id", "workspace")}
    left_out = dict.fromkeys(set(DIMENSIONS) - {"dead_ends", "user_intervention"}, "It has none.")
    evaluation.protocol |= {"prompt": "Build it.", "steps": steps, "notApplicable": left_out}
    evaluation.script["rules"] = [{"steps": [does, {"say": "It works. See the folder out."}]}]
    return evaluation.run(burden, *flags, host="api")


def again(burden, evaluation):
    evaluation.save()
    return evaluation.derive(burden, evaluation.out / "run-1.json", "-o", "again.json", "--force")


def test_an_onboarding_that_succeeds_exits_0_and_derives_the_same_offline(burden, evaluation):
    with judges.judge() as server:
        ran = onboard(burden, evaluation, [dict(STEP), RUBRIC], *judges.flags(server))
    derived = again(burden, evaluation)
    assert (ran.exit, derived.exit) == (0, 0), ran.json
    for name, step in derived.json["steps"].items():
        assert step.items() <= ran.json["steps"][name].items()
    evaluation.protocol["steps"][0]["command"] = "test -f other"
    assert again(burden, evaluation).json["steps"]["build"]["status"] == "NOT TESTED"
    with (evaluation.out / "run-1.json").open("a") as transcript:
        transcript.write("\n")
    assert again(burden, evaluation).json["steps"]["explain"]["status"] == "NOT TESTED"


@pytest.mark.parametrize(("key", "runs"), [("command", 1), ("files", 2)])
def test_a_check_that_is_not_met_fails_the_step(burden, evaluation, key, runs):
    wrong = {"shell": "mkdir out && echo bye > out/a.txt"}
    ran = onboard(burden, evaluation, [{"id": "build", key: STEP[key]}], "--runs", str(runs), does=wrong)
    assert (ran.exit, "STEP-FAILED" in ran.codes) == (1, True)
    assert ("came back in 2 of 2 runs" if runs > 1 else "Seen in one run") in ran.json["steps"]["build"][
        "notes"
    ]


@pytest.mark.parametrize(("word", "exit_code"), [("hello", 0), ("bye", 1)])
def test_the_checks_decide_a_step_whose_status_a_pipe_hid(burden, evaluation, word, exit_code):
    piped = {"shell": f"mkdir out | tail -1; echo {word} > out/a.txt"}
    ran = onboard(burden, evaluation, [STEP | {"pass": {"command": "mkdir out"}}], does=piped)
    assert ran.exit == exit_code, ran.json


def test_a_rubric_with_no_judge_is_not_tested(burden, evaluation):
    ran = onboard(burden, evaluation, [RUBRIC])
    assert (ran.exit, ran.json["steps"]["explain"]["status"]) == (3, "NOT TESTED")


def test_a_judge_that_fails_its_controls_passes_nothing(burden, evaluation):
    with judges.judge(judges.always_passes) as server:
        ran = onboard(burden, evaluation, [RUBRIC], *judges.flags(server))
    assert (ran.exit, ran.json["steps"]["explain"]["status"]) == (3, "BLOCKED")


def test_a_check_that_lacks_a_program_is_blocked(burden, evaluation):
    step = onboard(burden, evaluation, [{"id": "build", "command": "PATH=/none helm lint"}]).json["steps"][
        "build"
    ]
    assert (step["status"], step["attribution"]) == ("BLOCKED", "environment limitation")
