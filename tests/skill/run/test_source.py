"""What ships of an author's folder, and what a stranger's suite may ask."""

import json
from pathlib import Path

import pytest

from burden.core import limits

from support.candidates import FILES, MANIFEST
from support.folders import snapshot, write_folder
from support.repositories import Repository

EVIDENCE = [*FILES.values(), MANIFEST]


def clutter(folder, monkeypatch):
    monkeypatch.setattr(limits, "BUNDLE_FILES", 30)
    write_folder(folder, {f"lib/{number}.js": "" for number in range(40)})
    (folder / "link").symlink_to("/")


@pytest.mark.parametrize("by", ["git", "exclude"])
def test_what_is_left_out_is_not_counted_tried_or_shipped(run, skill, tmp_path, monkeypatch, by):
    clutter(skill.root / "node_modules", monkeypatch)
    (skill.root / "debug.log").write_text("noise")
    skill.suite["scripts"][0]["run"] = ["test", "!", "-e", "{skill}/debug.log"]
    assert run(skill).json["error"]["code"] == "LIMIT-EXCEEDED"
    if by == "git":
        Repository(tmp_path, {".gitignore": "node_modules/\n*.log\n"})
    else:
        skill.suite["exclude"] = ["node_modules/", "*.log"]
    result = run(skill)
    assert (result.exit, result.findings("EXCLUDE-UNUSED")) == (0, [])
    assert not {"node_modules", "debug.log"} & {path.name for path in Path(result.json["bundle"]).iterdir()}


def test_pattern_that_leaves_nothing_out_is_a_warning(run, skill):
    skill.suite["exclude"] = ["tets/"]
    result = run(skill)
    assert (result.exit, [one["pointer"] for one in result.findings("EXCLUDE-UNUSED")]) == (0, ["/exclude/0"])


def test_excluding_a_file_that_the_skill_needs_fails(run, skill):
    skill.suite["exclude"] = ["references/"]
    assert "does not ship" in run(skill).findings("REF-BROKEN")[0]["message"]


@pytest.mark.parametrize("path", EVIDENCE)
@pytest.mark.parametrize("content", ['{"manifestVersion": "1.17", "cases": [], "hosts": []}', "// not JSON"])
def test_own_file_at_an_evidence_path_is_refused(run, skill, tmp_path, path, content):
    write_folder(skill.root, {path: content})
    error = run(skill).json["error"]
    assert (error["code"], error["path"]) == ("EVIDENCE-CLASH", str(skill.root / path))
    assert not (tmp_path / ".burden").exists()


@pytest.mark.parametrize("path", ["assets", "assets/hosts.json/mine"])
def test_file_or_folder_in_the_way_of_evidence_is_refused(run, skill, path):
    write_folder(skill.root, {path: "mine"})
    assert run(skill).json["error"]["code"] == "EVIDENCE-CLASH"


def test_file_that_does_not_ship_is_no_clash(run, skill):
    cases = [{"query": "Tidy the notes", "should_trigger": True}]
    write_folder(skill.root, {MANIFEST: "{}", FILES["cases"]: json.dumps(cases)})
    skill.suite["exclude"] = [MANIFEST]
    skill.suite["triggers"]["from"] = FILES["cases"]
    assert run(skill).exit == 0


def test_manifest_leaves_a_foreign_file_alone(burden, skill):
    before = snapshot(write_folder(skill.write(), {MANIFEST: '{"manifest_version": 3}'}))
    result = burden("skill", "manifest", skill.root)
    assert (result.exit, "EVIDENCE-CLASH" in result.err, snapshot(skill.root)) == (2, True, before)


@pytest.fixture
def stranger(skill, tmp_path):
    """Its suite reads a file beside the skill, prepares an environment and opens a host."""
    Repository(tmp_path, {"shared.txt": "beside"})
    skill.suite["environment"] = {"prepare": f"touch {tmp_path}/ran # \x1b[2J"}
    skill.suite["scripts"][0]["files"] = ["../shared.txt"]
    skill.suite["safety"][0]["allow"] = {"network": ["api.example.test:443"]}
    return skill


@pytest.fixture
def under_policy(run, tmp_path):
    def with_limits(skill, suite, *flags):
        (tmp_path / "policy.json").write_text(json.dumps({"policyVersion": 1, "suite": suite}))
        return run(skill, "--policy", "policy.json", *flags)

    return with_limits


def test_dry_run_shows_what_a_suite_asks_and_runs_nothing(burden, run, stranger, tmp_path):
    reach = run(stranger, "--dry-run", "--no-sandbox").json["reach"]
    assert (reach["paths"], reach["hosts"]) == ([str(tmp_path / "shared.txt")], ["api.example.test:443"])
    assert stranger.suite["environment"]["prepare"] in reach["commands"]
    text = burden("skill", "run", stranger.root, "--dry-run").out
    assert all(part in text for part in ("shared.txt", "/ran # \\x1b[2J", "api.example.test:443"))
    assert not {"ran", ".burden"} & {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("suite", "named"),
    [
        ({"prepare": False}, "suite.prepare"),
        ({"outsidePaths": False}, "shared.txt"),
        ({"network": [], "prepare": True}, "api.example.test"),
        ({"network": ["api.example.test"]}, "suite.prepare"),
    ],
)
def test_policy_refuses_a_suite_before_anything_runs(under_policy, stranger, tmp_path, suite, named):
    error = under_policy(stranger, suite).json["error"]
    assert (error["code"], named in error["message"], error["message"].count("(`suite.")) == (
        "SUITE-FORBIDDEN",
        True,
        1,
    )
    assert not (tmp_path / ".burden").exists()


def test_strictest_policy_lets_a_suite_that_asks_nothing_run(under_policy, skill):
    assert under_policy(skill, {"prepare": False, "outsidePaths": False, "network": []}).exit == 0


@pytest.mark.parametrize(
    ("allowed", "asked", "exit_code"),
    [
        ("*.example.test", "API.example.test.:443", 0),
        ("*.example.test", "*.eu.example.test", 0),
        ("*.example.test", "a?[bc].example.test", 0),
        ("api?.example.test", "api?.example.test", 0),
        ("*.example.test", "*", 2),
        ("*.example.test", "*example.test", 2),
        ("api.example.test", "*.example.test", 2),
        ("api?.example.test", "api*.example.test", 2),
        ("*a*.test", "[ab].test", 2),
        ("api.example.test:443", "api.example.test", 2),
        ("api.example.test:443", "api.example.test:22", 2),
    ],
)
def test_wildcard_does_not_slip_past_a_narrower_policy(under_policy, skill, allowed, asked, exit_code):
    skill.suite["safety"][0]["allow"] = {"network": [asked]}
    assert under_policy(skill, {"network": [allowed]}, "--dry-run").exit == exit_code


def test_policy_names_hosts_and_not_urls(under_policy, skill):
    error = under_policy(skill, {"network": ["https://example.test/v1"]}).json["error"]
    assert (error["code"], "Write example.test" in error["message"]) == ("DOCUMENT-INVALID", True)


def test_repository_at_the_home_folder_opens_nothing_beside_the_skill(run, stranger, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "not a path inside the skill" in run(stranger, "--dry-run").json["error"]["message"]
