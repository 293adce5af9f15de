import inspect
import re
import subprocess
import sys
from dataclasses import FrozenInstanceError
from datetime import UTC, datetime
from pathlib import Path

import pytest

import burden as api

from support.candidates import Candidate
from support.cards import STATUS, WHOSE, write_card
from support.plans import pair
from support.skills import write_skill

ROOT = Path(__file__).parents[1]
STUDY = ROOT / "tests/golden/cohort-v1"
EXAMPLES = "\n".join(
    re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/api.md").read_text(), re.DOTALL)
)

# These may be added to, and never changed.
TYPES = {"Context", "Finding", "Grade", "InputError", "Plan", "Result", "Status"}
SIGNATURES = {
    "check_skill": "(path, /, *, profile='spec', policy=None)",
    "gate_skill": "(bundle, /, *, require='production', policy=None, attestation=None, "
    "trusted_attestation_sha256=None, trusted_key=None)",
    "grade_plan": "(plan, context, *, rubric='1.1.0')",
    "validate_scorecard": "(path, /, *, require_pass=False)",
    "evaluate_cohort": "(folder, /, *, as_of=None, trusted_preregistration_sha256=None, "
    "trusted_ledger_sha256=None)",
}


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([one.replace(annotation=one.empty) for one in parameters]))


def agreed(result, command):
    """The exit code, once the function and the command are seen to say the same."""
    assert (result.render("json"), result.data) == (command.out, command.json)
    assert [finding.code for finding in result.findings] == [one["code"] for one in command.json["findings"]]
    assert bool(result) is result.passed is (command.exit == 0)
    assert result.status.exit_code == command.exit
    return command.exit


def test_the_public_names_and_signatures_are_pinned():
    assert set(api.__all__) == {*TYPES, *SIGNATURES, "__version__"}
    assert {name: signature(getattr(api, name)) for name in SIGNATURES} == SIGNATURES
    assert all(inspect.isclass(getattr(api, name)) for name in TYPES)
    members = {name for name in dir(api.Result) if not name.startswith("_")}
    assert members == {"status", "passed", "findings", "data", "render"}


def test_importing_the_package_loads_nothing_else_of_it():
    program = "import burden, sys; print([name for name in sys.modules if name.startswith('burden.')])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize(("profile", "code"), [("spec", 0), ("release", 1)])
def test_check_skill_agrees_with_its_command(burden, tmp_path, profile, code):
    skill = write_skill(tmp_path, files={"references/unused.md": "Nothing links here.\n"})
    command = burden("skill", "check", skill, "--profile", profile, "--json")
    assert agreed(api.check_skill(skill, profile=profile), command) == code


def test_gate_skill_agrees_with_its_command_and_releases_only_with_the_right_anchor(burden, tmp_path):
    candidate = Candidate(tmp_path).relabel_as_captured()
    bundle = candidate.write()
    assert agreed(api.gate_skill(bundle), burden("skill", "gate", bundle, "--json")) == 3
    assert api.gate_skill(bundle, require="local")
    *flags, right = candidate.anchor()
    for digest, code in ((right, 0), ("0" * 64, 1)):
        result = api.gate_skill(bundle, attestation=flags[1], trusted_attestation_sha256=digest)
        assert agreed(result, burden("skill", "gate", bundle, *flags, digest, "--json")) == code


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--require-pass"], 1)])
def test_validate_scorecard_agrees_with_its_command_on_a_failed_run(burden, flags, code):
    card = write_card("card.json", {STATUS: "FAIL", WHOSE: "repository defect"})
    result = api.validate_scorecard(card, require_pass=bool(flags))
    assert agreed(result, burden("scorecard", "validate", card, *flags, "--json")) == code


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("as_of", datetime(2020, 1, 1, tzinfo=UTC)),
        ("trusted_preregistration_sha256", "0" * 64),
        ("trusted_ledger_sha256", "0" * 64),
    ],
)
def test_evaluate_cohort_agrees_with_its_command(burden, option, value):
    result = api.evaluate_cohort(STUDY, **{option: value})
    command = burden("cohort", "evaluate", STUDY, "--" + option.replace("_", "-"), value, "--json")
    assert agreed(result, command) != 0
    assert result.data != api.evaluate_cohort(STUDY).data


def test_a_grade_is_true_only_if_it_passed():
    assert api.grade_plan(*pair({}))
    assert not api.grade_plan(*pair({"/requirements": []}))


def test_a_result_cannot_be_changed():
    result = api.evaluate_cohort(STUDY)
    result.data["outcome"] = "PROMOTE"
    with pytest.raises(FrozenInstanceError):
        result.passed = True
    assert result.data["outcome"] == "HOLD"


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda: api.check_skill("absent"), "FILE-MISSING"),
        (lambda: api.check_skill("x" * 5000), "FILE-UNUSABLE"),
        (lambda: api.check_skill(".", profile="Release"), "USAGE"),
        (lambda: api.gate_skill(".", require=None), "USAGE"),
        (lambda: api.gate_skill(".", trusted_attestation_sha256=""), "USAGE"),
        (lambda: api.validate_scorecard("absent.json"), "FILE-MISSING"),
        (lambda: api.evaluate_cohort(STUDY, as_of=datetime(2026, 1, 1)), "USAGE"),
        (lambda: api.evaluate_cohort(STUDY, trusted_ledger_sha256=""), "USAGE"),
        (lambda: api.evaluate_cohort(STUDY).render("pdf"), "USAGE"),
    ],
)
def test_bad_input_raises_input_error(call, code):
    with pytest.raises(api.InputError) as raised:
        call()
    assert raised.value.code == code


def test_mypy_accepts_the_manuals_examples_and_catches_a_users_mistakes(tmp_path):
    mistakes = [
        'burden.check_skil(".")',
        'burden.gate_skill(".", require="prod")',
        'burden.evaluate_cohort(".").findings[0].line + 1',
        'burden.validate_scorecard(".").passed = True',
    ]
    (tmp_path / "good.py").write_text(EXAMPLES)
    (tmp_path / "bad.py").write_text("\n".join(["import burden", *mistakes]))
    command = [sys.executable, "-m", "mypy", "--strict", "good.py", "bad.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    places = re.findall(r"^(\S+): error", done.stdout, re.MULTILINE)
    assert places == [f"bad.py:{line}" for line in range(2, 6)], done.stdout + done.stderr
