import json
import shutil
from pathlib import Path

import pytest

from burden.render import FORMATS

from support.candidates import Candidate, not_passing
from support.folders import write_folder


def on(*models, host="codex", **more):
    return {"host": host, "version": "1.2", "models": list(models), **more}


def captured_on(candidate, cases, artifacts=None):
    candidate.cases["provenance"]["hosts"] = cases
    candidate.artifacts["provenance"]["hosts"] = artifacts or cases
    return candidate


@pytest.mark.parametrize(
    ("cases", "artifacts"),
    [
        ([on("a")], [on("b")]),
        ([on("a", "small")], [on("b", "small")]),
        ([on("small", model="small")], [on("big", "small", model="big")]),
        ([on("a-1", model="a")], [on("a-2", model="a")]),
        ([on("local", model="x")], [on("local", model="y")]),
        ([on("a")], [on("a", host="gemini")]),
        ([on("a"), on("a", host="gemini")], [on("a")]),
    ],
)
def test_files_from_different_agents_are_no_release(gate, candidate, cases, artifacts):
    result = gate(captured_on(candidate, cases, artifacts))
    assert (result.exit, result.errors, result.json["level"]) == (1, {"EVIDENCE-MIXED"}, None)


@pytest.mark.parametrize(
    ("cases", "artifacts"),
    [
        ([on("a")], [on("a", "small")]),
        ([on("a", "tiny", model="")], [on("a", "small", model="")]),
        ([on("big-1", model="big")], [on("big-1", "small", model="big-1")]),
        ([on("a"), on("b", host="gemini")], [on("b", host="gemini"), on("a")]),
        ([on("a")], "another tool's own shape"),
    ],
)
def test_side_models_aliases_and_several_hosts_are_one_release(gate, candidate, cases, artifacts):
    assert gate(captured_on(candidate, cases, artifacts)).exit == 0


def test_a_skill_may_pick_its_own_model(gate, candidate):
    candidate.hosts["requirements"]["runtimeExtensions"] = ["model"]
    candidate.hosts["hosts"][0]["supportedExtensions"] = ["model"]
    assert gate(captured_on(candidate, [on("x", model="x")], [on("big", model="x")])).exit == 0


@pytest.mark.parametrize(("model", "errors"), [("a", set()), ("b", {"EVIDENCE-MIXED"})])
def test_a_plugins_skills_share_one_model(burden, tmp_path, model, errors):
    root = write_folder(tmp_path / "tidy", {".claude-plugin/plugin.json": '{"name": "tidy"}'})
    candidate = Candidate(root / "skills").relabel_as_captured()
    other = shutil.copytree(captured_on(candidate, [on(model)]).write(), root / "skills/other")
    (other / "SKILL.md").write_text((other / "SKILL.md").read_text().replace("good-skill", "other"))
    for skill in (other, captured_on(candidate, [on("a")]).write()):
        (skill / "assets/manifest.json").unlink()
    burden("skill", "manifest", root)
    result = burden("skill", "gate", root, "--require", "local", "--json")
    assert result.errors == errors
    assert {(row["skill"], *row["models"]) for row in result.json["agents"]} == {
        ("good-skill", "a"),
        ("other", model),
    }


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_names_the_host_and_the_model(burden, candidate, name):
    root = captured_on(candidate, [on("bigmodel7")]).write()
    result = burden("skill", "gate", root, "--require", "local", "--format", name)
    assert (result.exit, "codex" in result.out, "bigmodel7" in result.out) == (0, True, True)


@pytest.mark.parametrize(
    ("required", "hosts", "is_met"),
    [
        ({"host": "codex", "model": "big-*"}, [on("big-1", "small", model="big")], True),
        ({"host": "codex"}, [on("a", host="gemini"), on("a")], True),
        ({"model": "small"}, [on("big-1", "small", model="big")], False),
        ({"model": "big"}, [on("other", model="big")], False),
        ({"host": "codex", "model": "b"}, [on("b", host="gemini"), on("a")], False),
        ({"model": "*"}, [], False),
    ],
)
def test_a_policy_requires_a_host_and_its_main_model(gate, candidate, required, hosts, is_met):
    Path("policy.json").write_text(json.dumps({"policyVersion": 1, "requiredAgents": [required]}))
    result = gate(captured_on(candidate, hosts), "--policy", "policy.json")
    untested = dict.fromkeys(("triggering", "stability", "artifact"), "NOT TESTED")
    expected = (0, set(), {}) if is_met else (3, {"AGENT-UNTESTED"}, untested)
    assert (result.exit, result.errors, not_passing(result)) == expected


def test_a_scripted_models_evidence_cannot_be_relabelled(gate, candidate):
    assert gate(captured_on(candidate, [on("scripted")])).errors == {"PROVENANCE-INVALID"}


def test_a_gap_in_another_layers_name_excuses_nothing(gate, candidate):
    candidate.hosts["minimumNativeHosts"] = 2
    gap = {"layer": "safety", "status": "BLOCKED", "code": "X", "message": "", "fix": ""}
    candidate.hosts["gaps"] = [gap]
    assert gate(candidate).exit == 2
    gap["layer"] = "portability"
    assert not_passing(gate(candidate)) == {"portability": "BLOCKED"}
