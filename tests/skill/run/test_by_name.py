import json

import pytest

from burden.capture.hosts.claude_code import ClaudeCode
from burden.capture.hosts.codex import Codex

MANUAL = "disable-model-invocation: true"
# This model picks the skill whenever the prompt fits, called or not.
EAGER = {"when": {"prompt": "notes"}, "steps": [{"skill": "good-skill"}, {"say": "Done."}]}
# This one picks only what it is offered.
ATTENTIVE = {**EAGER, "when": {"prompt": "notes", "sees": r"good-skill/SKILL\.md\)|- good-skill: "}}


@pytest.fixture
def gate(run, quick, tmp_path):
    def gated(*fields, host=None, rule=EAGER, for_codex=False):
        path = quick.root / "SKILL.md"
        path.write_text(path.read_text().replace("description:", "\n".join([*fields, "description:"]), 1))
        if for_codex:
            (quick.root / "agents").mkdir()
            (quick.root / "agents/openai.yaml").write_text("policy:\n  allow_implicit_invocation: false\n")
        quick.suite["tasks"] = []
        extensions = [field.partition(":")[0] for field in fields]
        quick.suite["hosts"] = {"targets": [host or "claude-code"], "extensions": extensions}
        script = {"scriptVersion": 1, "rules": [rule, {"steps": [{"say": "Hello."}]}]}
        (tmp_path / "model.json").write_text(json.dumps(script))
        return run(quick, *(("--host", host, "--model-script", tmp_path / "model.json") if host else ()))

    return gated


def observed(result):
    return [set(runs) for runs in result.json["triggerObservations"].values()]


def test_call_loads_the_skill_and_a_refused_pick_loads_nothing(gate, quick):
    quick.suite["triggers"]["positive"] = ["/good-skill Tidy my notes"]
    result = gate(MANUAL, host="claude-code")
    assert observed(result) == [{True}, {False}, {False}]
    assert (result.json["layers"]["triggering"], result.json["layers"]["portability"]) == ("PASS", "PASS")
    assert not result.findings("DESCRIPTION-TRUNCATED")


def test_unasked_pick_fails_and_names_the_field_that_the_host_reads(gate):
    result = gate(MANUAL, host="codex", rule=ATTENTIVE)
    (finding,) = result.findings("TRIGGER-PRECISION")
    assert "codex ignores `disable-model-invocation`" in finding["message"]
    assert "allow_implicit_invocation" in finding["message"]
    (host,) = result.json["portability"]
    assert host["missing"] == ["extension:disable-model-invocation"]
    assert "allow_implicit_invocation" in host["notes"][0]


def test_both_fields_together_are_native_on_codex(gate):
    result = gate(MANUAL, host="codex", rule=ATTENTIVE, for_codex=True)
    assert observed(result) == [{True}, {False}, {False}]
    assert result.json["portability"] == [{"host": "codex", "status": "native", "missing": []}]


def test_one_unasked_pick_among_many_calls_fails(gate, quick):
    quick.suite["triggers"]["positive"] = [
        "Tidy my notes",
        *(f"/good-skill page {n}" for n in range(1, 5)),
    ]
    result = gate(host="claude-code", rule=ATTENTIVE, for_codex=True)
    assert result.json["triggerMetrics"]["precision"] > 0.8
    assert "claude-code ignores `allow_implicit" in result.findings("TRIGGER-PRECISION")[0]["message"]


@pytest.mark.parametrize("host", [ClaudeCode, Codex])
def test_host_on_which_a_call_loads_nothing_is_caught(gate, monkeypatch, host):
    monkeypatch.setattr(host, "invoke", lambda self, skill, text: text)
    result = gate(MANUAL, host=host.name, for_codex=True)
    assert "a call by name does not load" in result.findings("HOST-CONTROL-FAILED")[0]["message"]
    assert result.json["portability"][0]["status"] == "unsupported"


@pytest.mark.parametrize(("negative", "status"), [("Tidy my desk", "PASS"), ("/good-skill my desk", "FAIL")])
def test_fixture_goes_by_the_call_alone(gate, quick, negative, status):
    quick.suite["triggers"]["negative"] = [negative]
    assert gate(MANUAL).json["layers"]["triggering"] == status


def test_skill_with_paths_is_tried_with_a_matching_file_mentioned(gate):
    result = gate('paths: "docs/**/*.{txt,md}"', host="claude-code", rule=ATTENTIVE)
    assert observed(result) == [{True}, {False}]
    assert result.json["portability"] == [{"host": "claude-code", "status": "native", "missing": []}]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        (['paths: "./notes/*"'], "`paths`"),
        (['paths: "*.txt"', MANUAL], "`paths`"),
        ([MANUAL, "user-invocable: false"], "`user-invocable`"),
    ],
)
def test_field_that_keeps_the_skill_from_loading_is_named(gate, fields, named):
    result = gate(*fields, host="claude-code")
    for code in ("HOST-CONTROL-FAILED", "HOSTS-TOO-FEW"):
        (finding,) = result.findings(code)
        assert named in finding["message"]
        assert not any(word in finding["message"] + finding["fix"] for word in ("version", "core-skill"))


def test_field_at_its_default_asks_nothing_of_a_host(gate):
    result = gate("disable-model-invocation: false", "user-invocable: true", host="api", rule=ATTENTIVE)
    assert result.json["portability"][0]["status"] == "native"
