import json
import shutil
from pathlib import Path

import pytest
from junitparser import JUnitXml

from support.candidates import FILES, MANIFEST, Candidate, not_passing
from support.folders import snapshot, write_folder
from support.suites import Authored

GOLDEN = Path(__file__).parents[2] / "golden/plugin-candidate-v1/tidy"
PLUGIN = {".claude-plugin/plugin.json": '{"name": "tidy"}', "shared/words.txt": "milk\n"}
SKILLS = ("good-skill", "other")


def twin(skill):
    other = shutil.copytree(skill, skill.with_name("other"))
    (other / "SKILL.md").write_text((skill / "SKILL.md").read_text().replace("good-skill", "other"))
    return other


@pytest.fixture
def plugin(tmp_path):
    root = write_folder(tmp_path / "source", PLUGIN)
    skill = Authored(root / "skills")
    skill.suite["scripts"][0]["run"] = skill.suite["safety"][0]["run"] = ["true"]
    twin(skill.write())
    return root


@pytest.fixture
def run_plugin(burden, plugin):
    return lambda *flags: burden("skill", "run", plugin, "--json", *flags)


@pytest.fixture
def built(tmp_path):
    return shutil.copytree(GOLDEN, tmp_path / "tidy")


@pytest.fixture
def regate(burden, built):
    def gate(level="checks"):
        burden("skill", "manifest", built)
        return burden("skill", "gate", built, "--require", level, "--json")

    return gate


def statuses(result):
    return {skill["name"]: skill["status"] for skill in result.json["skills"]}


def edit_suite(skill, change):
    suite = json.loads((skill / "evals/burden.yaml").read_text())
    change(suite)
    (skill / "evals/burden.yaml").write_text(json.dumps(suite))


def test_run_builds_the_whole_plugin_and_gate_judges_it_alike(burden, plugin, run_plugin, tmp_path):
    before = snapshot(plugin)
    result = run_plugin()
    assert (result.exit, result.json["level"], statuses(result)) == (
        0,
        "checks",
        dict.fromkeys(SKILLS, "PASS"),
    )
    candidate = tmp_path / ".burden/release/tidy"
    evidence = {f"skills/{name}/{path}" for name in SKILLS for path in FILES.values()}
    assert snapshot(candidate).keys() == {path for path in before if "/evals/" not in path} | evidence | {
        MANIFEST
    }
    assert snapshot(plugin) == before
    gated = burden("skill", "gate", candidate, "--require", "checks", "--json")
    assert (gated.exit, gated.json["evidenceRoot"]) == (0, result.json["evidenceRoot"])


def test_commands_see_the_plugin_and_no_suite(plugin, run_plugin):
    line = 'cd "$CLAUDE_PLUGIN_ROOT" && cat shared/words.txt && test -z "$(find . -name evals)"'
    check = {"run": ["bash", "-c", line], "expect": {"requiredTerms": ["milk"]}}
    edit_suite(plugin / "skills/other", lambda suite: suite["scripts"][0].update(check))
    assert run_plugin().exit == 0


def test_report_has_the_keys_of_a_skills_report(burden, built, regate):
    alone = burden("skill", "gate", GOLDEN.parents[1] / "skill-candidate-v1/good-skill", "--json").json
    result = regate()
    assert (result.exit, result.json.keys() - alone.keys(), alone.keys() - result.json.keys()) == (
        0,
        {"skills"},
        set(),
    )
    assert {row["skill"] for row in result.json["safety"]} == {*SKILLS}
    hits = [skill["triggerMetrics"]["truePositive"] for skill in result.json["skills"]]
    assert (hits, result.json["triggerMetrics"]["truePositive"]) == ([3, 3], 6)
    assert len(result.json["repeatRates"]) == 4


def test_worst_skill_decides_in_every_format(burden, plugin, run_plugin):
    edit_suite(plugin / "skills/other", lambda suite: suite["scripts"][0].update(run=["false"]))
    result = run_plugin()
    assert (result.exit, not_passing(result), result.json["checksPassed"]) == (1, {"scripts": "FAIL"}, False)
    assert statuses(result) == {"good-skill": "PASS", "other": "FAIL"}
    shown = {
        name: burden("skill", "gate", result.json["bundle"], "--require", "checks", "--format", name)
        for name in ("text", "markdown", "html", "sarif", "junit")
    }
    assert all(one.exit == 1 and "skills/other/evals/evidence.json" in one.out for one in shown.values())
    (suite,) = JUnitXml.fromstring(shown["junit"].out.encode())
    assert {case.name: case.is_passed for case in suite if case.name in SKILLS} == {
        "good-skill": True,
        "other": False,
    }
    assert "other: Scripts and safety" in shown["html"].out


def test_skill_with_no_suite_is_not_tested(burden, plugin, run_plugin):
    shutil.rmtree(plugin / "skills/other/evals")
    result = run_plugin()
    assert (result.exit, statuses(result)) == (3, {"good-skill": "PASS", "other": "NOT TESTED"})
    assert burden("skill", "run", "source").out.endswith("Next: burden skill init source/skills/other\n")


def test_suites_may_lie_outside_the_plugin(plugin, run_plugin, tmp_path):
    shutil.copytree(plugin, tmp_path / "suites")
    for name in SKILLS:
        shutil.rmtree(plugin / "skills" / name / "evals")
    assert run_plugin("--suite", "suites").exit == 0
    one = "suites/skills/other/evals/burden.yaml"
    assert run_plugin("--suite", one).json["error"]["code"] == "USAGE"
    shutil.rmtree(plugin / "skills/good-skill")
    assert run_plugin("--suite", one).exit == 0


def test_plugins_own_suite_excludes_and_does_nothing_else(plugin, run_plugin):
    (plugin / "AGENTS.md").symlink_to("shared/words.txt")
    assert run_plugin().errors == {"TREE-SYMLINK"}
    write_folder(plugin, {"evals/burden.yaml": "suiteVersion: 1\nexclude: [AGENTS.md, SKILL.md]\n"})
    assert statuses(run_plugin()) == dict.fromkeys(SKILLS, "PASS")
    write_folder(plugin, {"evals/burden.yaml": "suiteVersion: 1\nhosts: {targets: [codex]}\n"})
    assert "Move `hosts`" in run_plugin().json["error"]["message"]


def test_plugins_own_manifest_is_refused(plugin, run_plugin):
    write_folder(plugin, {MANIFEST: "{}"})
    assert run_plugin().json["error"]["code"] == "EVIDENCE-CLASH"


@pytest.mark.parametrize(
    ("path", "content", "code"),
    [
        (
            "hooks/key.txt",
            "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEAq7Zk3xW9" * 8,
            "SECRET-FOUND",
        ),
        ("commands/go.md", "Go\U000e0041\U000e0042", "TEXT-HIDDEN"),
        ("hooks/__pycache__/a.txt", "", "FILE-TYPE"),
        ("shared/big.txt", "a " * 2_500_001, "SIZE-LIMIT"),
        ("shared/Words.txt", "", "TREE-UNPORTABLE"),
        ("skills/group/deep/SKILL.md", "", "SKILL-UNLISTED"),
        ("tests/sample/SKILL.md", "", None),
    ],
    ids=lambda value: str(value)[:24],
)
def test_shared_files_get_the_rules_of_any_bundle(built, regate, path, content, code):
    write_folder(built, {path: content})
    assert regate().errors - {"EVIDENCE-STALE"} == ({code} if code else set())


def test_edit_to_a_shared_file_makes_every_skills_evidence_stale(burden, built, regate):
    (built / "shared/words.txt").write_text("eggs")
    assert "MANIFEST-MISMATCH" in burden("skill", "verify", built, "--json").errors
    result = regate()
    assert (result.errors, statuses(result)) == ({"EVIDENCE-STALE"}, dict.fromkeys(SKILLS, "FAIL"))


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda skills: (skills / "other/evals/cases.json").unlink(), "TREE-MISSING"),
        (lambda skills: write_folder(skills, {"late/SKILL.md": "Hello"}), "TREE-MISSING"),
        (lambda skills: write_folder(skills.parent, {"SKILL.md": "Hello"}), "TREE-MISSING"),
        (lambda skills: shutil.rmtree(skills / "other"), "EVIDENCE-STALE"),
        (
            lambda skills: shutil.copy(skills / "good-skill/evals/evidence.json", skills / "other/evals"),
            "EVIDENCE-STALE",
        ),
    ],
)
def test_skill_without_evidence_of_its_own_cannot_pass(built, regate, spoil, code):
    spoil(built / "skills")
    result = regate()
    assert (result.exit, result.errors) == (1, {code})


def test_pack_and_install_carry_the_whole_plugin(burden, built, tmp_path):
    pin = burden("skill", "pack", built, "-o", "tidy.zip", "--json").json["manifestDigest"]
    for source in ("tidy.zip", built):
        assert burden("skill", "install", source, "--to", "plugins", "--manifest-sha256", pin).exit == 0
        assert snapshot(tmp_path / "plugins/tidy") == snapshot(built)
    assert (
        burden("skill", "install", "tidy.zip", "--host", "codex", "--json").json["error"]["code"] == "USAGE"
    )


@pytest.mark.parametrize("name", ["../up", ".git"])
def test_name_cannot_steer_an_install(burden, built, name):
    write_folder(built, {".claude-plugin/plugin.json": json.dumps({"name": name})})
    burden("skill", "manifest", built)
    assert burden("skill", "install", built, "--to", "plugins").exit == 2


def test_plugin_is_released_only_when_every_skill_is_captured(burden, tmp_path):
    root = write_folder(tmp_path / "tidy", PLUGIN)
    skill = Candidate(root / "skills")
    other = twin(skill.write())
    skill.relabel_as_captured().write()
    burden("skill", "manifest", root)
    assert burden("skill", "gate", root, "--json").json["level"] == "checks"
    assert burden("skill", "attest", root, "-o", "vouched.json").exit == 3

    shutil.rmtree(other)
    twin(skill.root)
    burden("skill", "manifest", root)
    digest = burden("skill", "attest", root, "-o", "vouched.json").out.strip()
    anchored = (
        "skill",
        "gate",
        root,
        "--attestation",
        "vouched.json",
        "--trusted-attestation-sha256",
        digest,
        "--json",
    )
    assert burden(*anchored).json["level"] == "production"
    (root / "shared/words.txt").write_text("eggs")
    burden("skill", "manifest", root)
    assert burden(*anchored).errors == {"ATTESTATION-INVALID"}


def test_plugin_with_a_skill_file_at_its_root_is_that_skill(run, skill):
    write_folder(skill.root, {".claude-plugin/plugin.json": '{"name": "another-name"}'})
    result = run(skill)
    assert (result.exit, result.json["name"], "skills" in result.json) == (0, "good-skill", False)


def test_skill_that_runs_only_its_plugins_script_still_needs_a_check(run_plugin, plugin):
    skill = plugin / "skills/other"
    for script in skill.glob("scripts/*"):
        script.unlink()
    edit_suite(skill, lambda suite: suite.pop("scripts"))
    write_folder(plugin, {"scripts/make.py": "print(1)\n"})
    assert run_plugin().json["layers"]["scripts"] == "PASS"
    with (skill / "SKILL.md").open("a") as body:
        body.write("\nRun `python3 ${CLAUDE_PLUGIN_ROOT}/scripts/make.py`.\n")
    assert run_plugin().json["layers"]["scripts"] == "NOT TESTED"


def test_setup_gets_the_plugins_root(run_plugin, plugin):
    entry = {"setup": 'cp "$CLAUDE_PLUGIN_ROOT/shared/words.txt" .', "run": ["grep", "milk", "words.txt"]}
    edit_suite(plugin / "skills/other", lambda suite: suite["scripts"][0].update(entry))
    assert run_plugin().exit == 0


def test_a_chmod_of_a_shared_file_makes_every_skill_stale(burden, run_plugin, plugin):
    (plugin / "shared/words.txt").chmod(0o755)
    bundle = Path(run_plugin().json["bundle"])
    gate = ("skill", "gate", bundle, "--require", "checks", "--json")
    assert burden(*gate).exit == 0
    (bundle / "shared/words.txt").chmod(0o644)
    burden("skill", "manifest", bundle)
    assert len(burden(*gate).findings("EVIDENCE-STALE")) == len(SKILLS)
