import pytest

from support.candidates import RELEASED, gap, not_passing, outcome


def with_tasks(candidate, *arms, contract=None):
    """A task for each pair of strings of runs, with the skill and without, in which `x` is a pass."""
    good, bad = candidate.artifacts["withSkill"], candidate.artifacts["baseline"]

    def runs(marks):
        return [{"output": good if mark == "x" else bad, "assertions": []} for mark in marks]

    contract = contract or candidate.artifacts["contract"]
    tasks = [
        {"id": f"t{n}", "contract": contract, "withSkill": runs(with_skill), "baseline": runs(baseline)}
        for n, (with_skill, baseline) in enumerate(arms)
    ]
    first = {arm: tasks[0][arm][0]["output"] for arm in ("withSkill", "baseline")}
    candidate.artifacts.update(first, tasks=tasks)
    candidate.cases["minimumRepeatRate"] = 0.6
    return candidate


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"withSkill": "## Summary\nUntidy."}, "ARTIFACT-FAILED"),
        ({"withSkill": "## Summary\nTidy. TODO: the rest."}, "ARTIFACT-FAILED"),
        ({"baseline": "# Summary\ntidy"}, "ARTIFACT-NO-GAIN"),
    ],
)
def test_artifact_alone_fails(gate, candidate, change, code):
    candidate.artifacts.update(change)
    result = gate(candidate)
    assert (result.exit, result.errors, not_passing(result)) == (1, {code}, {"artifact": "FAIL"})


def test_empty_contract_never_passes(gate, candidate):
    candidate.artifacts["contract"] = {}
    assert gate(candidate).findings("ARTIFACT-FAILED")[0]["pointer"] == "/contract"


@pytest.mark.parametrize(
    ("arms", "errors"),
    [
        ([("xxx..", "xx...")], set()),
        ([("xxx", "..."), ("xxx", "xxx")], set()),
        ([("xxx", "..."), ("x..", "...")], {"ARTIFACT-FAILED"}),
        ([("xxx", "..."), ("xx.", "xxx")], {"ARTIFACT-NO-GAIN"}),
        ([("xx.", "xx.")], {"ARTIFACT-NO-GAIN"}),
        ([("xxx", "..")], {"THRESHOLD-WEAK"}),
    ],
)
def test_every_task_passes_none_is_harmed_and_one_gains(gate, candidate, arms, errors):
    result = gate(with_tasks(candidate, *arms))
    assert (result.errors, result.exit) == (errors, 1 if errors else 0)


def test_recorded_pass_does_not_outvote_the_output(gate, candidate):
    with_tasks(candidate, ("...", "..."))
    for run in candidate.artifacts["tasks"][0]["withSkill"]:
        run["assertions"] = [{"name": "has the heading `Summary`", "passed": True}]
    assert gate(candidate).errors == {"ARTIFACT-FAILED"}


def test_command_with_no_recorded_result_has_not_passed(gate, candidate):
    with_tasks(candidate, ("xxx", "..."), contract={"command": ["true"]})
    assert gate(candidate).errors == {"ARTIFACT-FAILED"}


def test_top_level_pair_must_come_from_the_tasks(gate, candidate):
    with_tasks(candidate, ("xxx", "...")).artifacts["withSkill"] = "A better output, written later."
    assert gate(candidate).errors == {"PROVENANCE-INVALID"}


def test_removing_the_tasks_is_noticed(gate, candidate):
    with_tasks(candidate, ("xxx", "..."), ("...", "xxx")).write()
    del candidate.artifacts["tasks"]
    assert gate(candidate).errors == {"PROVENANCE-INVALID"}


@pytest.mark.parametrize(
    ("with_skill", "baseline", "status"),
    [
        ("xx?", "...", "PASS"),
        ("x??", "...", "BLOCKED"),
        ("xxx", "???", "BLOCKED"),
        ("xxx", "..?", "PASS"),
        ("..?", "...", "FAIL"),
    ],
)
def test_undecided_run_is_no_pass_with_the_skill_and_no_failure_without(
    gate, candidate, with_skill, baseline, status
):
    with_tasks(candidate, (with_skill.replace("?", "x"), baseline.replace("?", "x")))
    for arm, marks in (("withSkill", with_skill), ("baseline", baseline)):
        for run, mark in zip(candidate.artifacts["tasks"][0][arm], marks, strict=True):
            run["assertions"] = [{"name": "a", "passed": False, "unknown": "BLOCKED"}] if mark == "?" else []
    result = gate(candidate)
    assert result.json["layers"]["artifact"] == status
    assert ("ASSERTION-UNKNOWN" in result.errors, "ASSERTION-UNKNOWN" in result.codes) == (
        status == "BLOCKED",
        True,
    )


@pytest.mark.parametrize("contract", [{"files": {"a": {}}}, {"didNot": [{"command": "rm"}]}])
def test_files_or_actions_with_no_recorded_result_have_not_passed(gate, candidate, contract):
    with_tasks(candidate, ("xxx", "..."), contract=candidate.artifacts["contract"] | contract)
    assert gate(candidate).errors == {"ARTIFACT-FAILED"}


COMMAND = "the command succeeds"


def add_task(candidate, name, with_skill, baseline, host="", assertions=(), **contract):
    """In each string of runs, `x` is a pass."""
    artifacts = candidate.artifacts

    def runs(marks):
        outputs = [artifacts["withSkill" if mark == "x" else "baseline"] for mark in marks]
        return [{"output": output, "assertions": list(assertions)} for output in outputs]

    arms = {"withSkill": runs(with_skill), "baseline": runs(baseline)}
    row = {"id": name, "observedOn": host, "contract": artifacts["contract"] | contract, **arms}
    artifacts.setdefault("tasks", []).append(row)


@pytest.mark.parametrize(
    ("assertions", "contract", "passes"),
    [
        ([{"name": "a rubric", "passed": False}], {}, False),
        ([{"name": "a rubric", "passed": True}], {"command": ["true"]}, False),
        ([{"name": COMMAND, "passed": True}], {"command": ["true"]}, True),
    ],
)
def test_a_recorded_assertion_counts_and_a_command_needs_one(gate, candidate, assertions, contract, passes):
    add_task(candidate, "one", "xxx", "...", assertions=assertions, **contract)
    assert outcome(gate(candidate)) == (
        RELEASED if passes else (1, {"ARTIFACT-FAILED"}, {"artifact": "FAIL"})
    )


def test_a_task_with_no_assertion_fails_beside_one_that_gains(gate, candidate):
    add_task(candidate, "one", "xxx", "...")
    add_task(candidate, "two", "xxx", "...", requiredHeadings=[], requiredTerms=[], forbiddenTerms=[])
    assert outcome(gate(candidate)) == (1, {"ARTIFACT-FAILED"}, {"artifact": "FAIL"})


def test_a_task_that_never_passes_fails_under_a_rate_of_zero(gate, candidate):
    add_task(candidate, "one", "xxx", "...")
    add_task(candidate, "two", "...", "...")
    candidate.cases["minimumRepeatRate"] = 0
    assert not_passing(gate(candidate))["artifact"] == "FAIL"


def test_a_gain_on_one_host_is_none_on_another(gate, candidate):
    add_task(candidate, "one", "xxx", "...", "codex")
    add_task(candidate, "two", "xxx", "xxx", "gemini")
    assert outcome(gate(candidate)) == (1, {"ARTIFACT-NO-GAIN"}, {"artifact": "FAIL"})
    candidate.artifacts["gaps"] = [gap("artifact")]
    assert outcome(gate(candidate)) == (3, {"CAPTURE-BLOCKED"}, {"artifact": "BLOCKED"})


@pytest.mark.parametrize("arm", ["baseline", "withSkill"])
def test_each_half_of_the_shown_pair_comes_from_a_task(gate, candidate, arm):
    add_task(candidate, "one", "xxx", "...")
    candidate.artifacts[arm] += " Edited."
    assert outcome(gate(candidate)) == (1, {"PROVENANCE-INVALID"}, {})
