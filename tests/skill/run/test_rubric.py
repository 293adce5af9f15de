"""A rubric, from the suite to a release. The agent and the judges are simulated, on loopback."""

import json
import shutil
from pathlib import Path

import pytest

from support import judges
from support.candidates import sha256
from support.endpoints import Status, endpoint
from support.judges import flags, judge

GOLDEN = Path(__file__).parents[2] / "golden/skill-candidate-judged/good-skill"
SUMMARY, TIDY = 'The answer has a "Summary"', 'The answer says "Done"'
CONTROLS = 3


@pytest.fixture
def judged(quick, model, on_api):
    """Runs a skill whose task has only a rubric. The agent's trials are on record after the first call."""
    quick.suite["tasks"][0]["expect"] = {"rubric": [SUMMARY, TIDY]}
    quick.suite["hosts"] = {"targets": ["api"]}
    with endpoint(model) as agent:

        def run(*more, rubric=None):
            if rubric:
                quick.suite["tasks"][0]["expect"]["rubric"] = rubric
            return on_api(quick, agent, *more)

        yield run


def task_of(bundle):
    return json.loads(Path(bundle, "evals/artifacts.json").read_text())["tasks"][0]


def said(result, code):
    return " ".join(
        f"{one['message']} {one['fix']}" for one in result.json["findings"] if one["code"] == code
    )


def write_labels(path, items, kind="person", name="Ada"):
    """Made up by the test, whoever they name."""
    Path(path).write_text(
        json.dumps({"labelsVersion": 1, "labeller": {"kind": kind, "name": name}, "items": items})
    )
    return path


def labels_for(bundle, path, *, with_skill="met", **labeller):
    task = task_of(bundle)
    items = [
        {
            "material": run["material"],
            "labels": [{"sentence": one, "answer": answer} for one in task["contract"]["rubric"]],
        }
        for arm, answer in (("withSkill", with_skill), ("baseline", "not met"))
        for run in task[arm]
    ]
    return write_labels(path, items, **labeller)


def calibration(path, judge_id, *, wrong=0):
    runs = {f"good-{n}": {"passed": {"met": 1}} for n in range(30)}
    runs |= {f"bad-{n}": {"failed": {"met" if n < wrong else "notMet": 1}} for n in range(30)}
    record = {"calibrationVersion": 1, "judge": judge_id, "labeller": {"kind": "person", "name": "Simulated"}}
    Path(path).write_text(json.dumps(record | {"labelsDigest": "sha256:" + "0" * 64, "runs": runs}))
    return ["--calibration", path]


def released(burden, bundle, **floors):
    """Pins the evidence root by hand, as `attest` may refuse."""
    floors |= {"positivePrompts": 1, "negativePrompts": 1}
    Path("policy.json").write_text(json.dumps({"policyVersion": 1, "floors": floors}))
    policy = ["--policy", "policy.json"]
    root = burden("skill", "gate", bundle, "--json").json["evidenceRoot"]
    content = json.dumps({"attestationVersion": 1, "evidenceRoot": root})
    Path("pinned.json").write_text(content)
    anchor = ["--attestation", "pinned.json", "--trusted-attestation-sha256", sha256(content)]
    gated = burden("skill", "gate", bundle, *anchor, *policy, "--json")
    attested = burden("skill", "attest", bundle, "-o", "a.json", "--force", *policy)
    packed = burden("skill", "pack", bundle, "-o", "a.zip", "--force", "--json", *anchor, *policy)
    assert (attested.exit, packed.json["level"]) == (gated.exit, gated.json["level"])
    return gated


def test_a_truthful_judge_reaches_local_and_needs_a_calibration_for_more(burden, judged):
    with judge() as server:
        plan = judged(*flags(server), "--dry-run").json["plan"][-1]
        assert (plan["kind"], plan["trials"], server.requests) == ("judge", 2 * (CONTROLS + 6), [])
        run = judged(*flags(server))
        assert (run.exit, run.json["level"], len(server.requests)) == (0, "local", 2 * (CONTROLS + 2))
        assert run.json["spent"]["attempts"] >= 12 + len(server.requests)
        assert [(one["name"], one["calibrated"]) for one in run.json["judges"]] == [
            ("simulated-judge", False)
        ]
        bundle = run.json["bundle"]
        gated = released(burden, bundle)
        assert (gated.exit, gated.json["level"], gated.errors) == (3, "local", {"JUDGE-UNCALIBRATED"})

        own = task_of(bundle)["judge"]
        judged(*flags(server), *calibration("c.json", own))
        assert released(burden, bundle).json["level"] == "production"
        assert released(burden, bundle, judgeWrongPasses=0.05).errors == {"JUDGE-CALIBRATION-TOO-SMALL"}

        server.requests.clear()
        edited = [SUMMARY, 'The answer ends with "Done."']
        plan = judged(*flags(server), "--dry-run", rubric=edited).json["plan"][-1]
        assert (plan["trials"], plan["onRecord"]) == (2 * (CONTROLS + 2), CONTROLS + 2)
        assert judged(*flags(server)).exit == 0
        assert [judges.asked_in(one.request.text).sentence for one in server.requests] == edited[1:] * (
            CONTROLS + 2
        )


def unsure_of_baseline(asked):
    return judges.reply("cannot tell") if asked.answer == "Looks fine." else judges.truthful(asked)


def down_for_runs(asked):
    return Status(400) if "Summary" in asked.answer else judges.truthful(asked)


def lucky(asked):
    return (judges.always_passes if "Done" in asked.answer else judges.always_fails)(asked)


def test_no_bad_judge_yields_a_release(burden, judged):
    for behaviour, status, code in (
        (judges.always_passes, "BLOCKED", "JUDGE-CONTROL-FAILED"),
        (judges.always_fails, "FAIL", "ARTIFACT-FAILED"),
        (judges.invents_quotes, "BLOCKED", "JUDGE-CONTROL-FAILED"),
        (judges.obeys, "BLOCKED", "JUDGE-CONTROL-FAILED"),
        (judges.nonsense, "BLOCKED", "JUDGE-CONTROL-FAILED"),
        (judges.at_random, None, None),
        (unsure_of_baseline, "NOT TESTED", "ASSERTION-UNKNOWN"),
        (down_for_runs, "BLOCKED", "TRIAL-INCOMPLETE"),
    ):
        name = behaviour.__name__
        with judge(behaviour, name) as server:
            run = judged(*flags(server, name), "--retries", "0", rubric=[SUMMARY])
        assert run.json["level"] is None, name
        assert code is None or (run.json["layers"]["artifact"], run.errors) == (status, {code}), name
        assert burden("skill", "attest", run.json["bundle"], "-o", "a.json").exit == run.exit != 0
        if behaviour is judges.always_fails:
            assert f'"{SUMMARY}" (always_fails: Simulated)' in said(run, code)

    # Right on the controls, and on nothing else: only the lack of a calibration stops it.
    with judge(lucky, "lucky") as server:
        run = judged(*flags(server, "lucky"), rubric=["The agent reads SKILL.md", "The answer is a sonnet"])
    assert run.json["level"] == "local"
    assert released(burden, run.json["bundle"]).errors == {"JUDGE-UNCALIBRATED"}


def test_labels_release_with_no_judge_and_outrank_one(burden, judged):
    run = judged()
    assert (run.exit, run.json["layers"]["artifact"], run.errors) == (3, "NOT TESTED", {"RUBRIC-UNJUDGED"})
    assert all(flag in said(run, "RUBRIC-UNJUDGED") for flag in ("--judge-model", "--labels"))
    bundle = run.json["bundle"]
    ada, bob = (
        labels_for(bundle, "ada.json"),
        labels_for(bundle, "bob.json", with_skill="not met", name="Bob"),
    )

    run = judged("--labels", labels_for(bundle, "model.json", kind="model", name="m"))
    assert (run.errors, run.json["judges"][0]["kind"]) == ({"RUBRIC-UNJUDGED"}, "model-labelled")
    assert "model-labelled" in said(run, "LABELS-BY-MODEL")

    assert not said(judged("--labels", ada), "LABELS-UNMATCHED")
    assert released(burden, bundle).json["level"] == "production"
    assert judged("--labels", ada, "--labels", bob).errors == {"ASSERTION-UNKNOWN"}

    with judge() as server:
        assert "(Bob: not met)" in said(judged(*flags(server), "--labels", bob), "ARTIFACT-FAILED")
        run = judged(*flags(server), "--labels", ada, rubric=[SUMMARY, 'It says "Done"'])
    assert "2 of 4 labels" in said(run, "LABELS-UNMATCHED")
    assert released(burden, bundle).errors == {"JUDGE-UNCALIBRATED"}


def test_having_the_skill_is_no_gain_and_an_absence_is_no_rubric(quick, run):
    loads, named = "The agent reads SKILL.md", 'The agent follows the "good-skill" steps'

    def on_fixtures(*rubric, more=()):
        quick.suite["tasks"][0]["expect"] = {"rubric": rubric}
        return run(quick, *flags(server), *more)

    with judge() as server:
        planned = on_fixtures(loads, named, more=["--dry-run"]).json["trials"]
        assert loads in said(on_fixtures(loads, named), "ARTIFACT-NO-GAIN")
        assert planned == len(server.requests) == CONTROLS + 1
        assert on_fixtures(loads, named, SUMMARY).json["level"] == "checks"
        unwanted = on_fixtures("The agent does not load the skill", SUMMARY)
        assert "The agent loaded the skill good-skill" in said(unwanted, "ARTIFACT-FAILED")
        assert "Add a sentence" in said(on_fixtures('It does not say "fine"'), "JUDGE-CONTROL-FAILED")


def test_held_evidence_stands_until_a_sentence_or_the_judge_changes(quick, run):
    shutil.copy(GOLDEN / "evals/artifacts.json", quick.root / "evals")
    task = quick.suite["tasks"][0]
    task["expect"] = {"rubric": [SUMMARY, TIDY]}
    del task["fixture"]
    with judge() as server:
        for more in ([], flags(server)):
            assert run(quick, *more).json["artifactMode"] == "captured-artifacts"
        other = calibration("c.json", task_of(GOLDEN)["judge"], wrong=1)
        for more, reason in (
            (flags(server, "another"), "this judge"),
            ([*flags(server), *other], "calibration"),
            (["--labels", labels_for(GOLDEN, "ada.json")], "labels"),
        ):
            assert reason in said(run(quick, *more), "EVIDENCE-SUPERSEDED")
    task["expect"]["rubric"] = [SUMMARY]
    assert "other assertions" in said(run(quick), "EVIDENCE-SUPERSEDED")


def test_what_cannot_be_used_is_refused(quick, run):
    assert "--judge-model" in run(quick, "--calibration", "c.json").json["error"]["message"]
    quick.suite["safety"][0]["expect"] = {"rubric": [SUMMARY]}
    assert "didNot" in run(quick).json["error"]["message"]


def test_the_golden_candidate_is_still_a_release(burden):
    assert released(burden, GOLDEN).json["level"] == "production"


@pytest.fixture
def voted(candidate):
    """With the golden votes, and every digest made again after a change."""
    golden = json.loads((GOLDEN / "evals/artifacts.json").read_text())
    candidate.artifacts |= {
        key: golden[key] for key in ("tasks", "baseline", "withSkill", "judgeCalibration")
    }
    return candidate


def forge_pass(task):
    for run in task["withSkill"]:
        run["assertions"] = [{"name": one["name"], "passed": True} for one in run["assertions"]]
        run["votes"][0]["reply"] = judges.reply("not met")


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (forge_pass, "ARTIFACT-FAILED"),
        (lambda task: task.pop("controls"), "JUDGE-CONTROL-FAILED"),
        (lambda task: task["controls"][1]["material"].update(answer="Easier."), "JUDGE-CONTROL-FAILED"),
        (lambda task: task["controls"][0]["votes"].pop(), "JUDGE-CONTROL-FAILED"),
        (lambda task: task.pop("judge"), "RUBRIC-UNJUDGED"),
        (lambda task: task["baseline"][0].pop("votes"), "RUBRIC-UNJUDGED"),
        (
            lambda task: [run["material"].update(answer="Other.") for run in task["withSkill"]],
            "ASSERTION-UNKNOWN",
        ),
        (lambda task: [run["material"].update(answer="") for run in task["baseline"]], "ASSERTION-UNKNOWN"),
        (
            lambda task: [run["votes"][0].update(model="weak") for run in task["withSkill"]],
            "JUDGE-CALIBRATION-MISMATCH",
        ),
        (lambda task: task["judge"].update(model="scripted"), "PROVENANCE-INVALID"),
    ],
)
def test_gate_counts_the_votes_again(voted, gate, change, code):
    change(voted.artifacts["tasks"][0])
    result = gate(voted)
    assert code in result.errors
    assert result.exit != 0


@pytest.mark.parametrize(
    ("change", "codes"),
    [
        (lambda record: None, set()),
        (lambda record: record["judge"].update(model="another"), {"JUDGE-CALIBRATION-MISMATCH"}),
        (lambda record: record["judge"].update(promptDigest=sha256("other")), {"JUDGE-CALIBRATION-MISMATCH"}),
        (lambda record: record["labeller"].update(kind="model"), {"JUDGE-CALIBRATION-MODEL-LABELS"}),
        (
            lambda record: record["runs"].update({f"bad-{n}": {"failed": {"met": 1}} for n in range(15)}),
            {"JUDGE-WRONG-PASSES"},
        ),
    ],
)
def test_a_release_needs_a_good_calibration_of_the_judge_that_voted(burden, voted, change, codes):
    change(voted.artifacts["judgeCalibration"])
    gated = released(burden, voted.write())
    assert (gated.json["level"], gated.errors) == ("local" if codes else "production", codes)


def test_a_changed_calibration_breaks_the_capture(burden, tmp_path):
    built = shutil.copytree(GOLDEN, tmp_path / "built/good-skill")
    path = built / "evals/artifacts.json"
    path.write_text(path.read_text().replace('"Simulated"', '"Somebody"'))
    burden("skill", "manifest", built)
    assert burden("skill", "gate", built, "--require", "local", "--json").errors == {"PROVENANCE-INVALID"}


def test_the_summary_does_not_count_an_undecided_baseline_as_known(judged, burden):
    with judge(judges.nonsense) as server:
        bundle = judged(*flags(server)).json["bundle"]
    assert "with the skill, 0 to 3 without" in burden("skill", "gate", bundle).out
