"""What `check` makes of a skill's plugin and of its suite."""

import json
from pathlib import Path

import pytest

from burden.core.errors import InputError
from burden.core.tree import scan
from burden.skill.check import check
from burden.skill.plugin import plugin_around, read_plugin, uses_plugin_root

SECTIONS = "\n## Output\nA table.\n## Errors\nSay so.\n"
MANIFEST = ".claude-plugin/plugin.json"
ROOT = "${CLAUDE_PLUGIN_ROOT}"


def skill_file(name, text="Do it.", sections=SECTIONS):
    return f"---\nname: {name}\ndescription: Does it.\n---\n{text}\n{sections}"


@pytest.fixture
def plugin(tmp_path):
    def write(text="Do it.", files=None):
        base = {MANIFEST: '{"name": "kit"}', "scripts/make.py": "", "bin/make": ""}
        for path, content in {
            **base,
            "skills/one/SKILL.md": skill_file("one", text),
            **(files or {}),
        }.items():
            (tmp_path / "kit" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "kit" / path).write_text(content)
        return tmp_path / "kit"

    return write


def errors(path, profile="release"):
    return [finding for finding in check([path], profile).findings if finding.severity == "error"]


def codes(path, profile="release"):
    return [finding.code for finding in errors(path, profile)]


USES = [
    f"Run `python3 {ROOT}/scripts/make.py`.",
    '```bash\npython3 "$CLAUDE_PLUGIN_ROOT"/scripts/make.py\n```',
    f"```bash\n{ROOT}/bin/make --all\n```",
    f"[It]({ROOT}/scripts/make.py)",
    "[It](../../scripts/make.py)",
    "`python ../../scripts/make.py`",
    "`python {baseDir}/../../scripts/make.py`",
]


@pytest.mark.parametrize("text", USES)
def test_plugins_file_resolves_in_the_whole_and_escapes_alone(plugin, text):
    root = plugin(text)
    assert check([root], "release").findings == check([root.parent], "release").findings == []
    (finding,) = errors(root / "skills/one")
    assert finding.code == "REF-ESCAPES"
    assert f"the file is {root}/" in finding.message
    assert f"burden skill run {root}`" in finding.fix


@pytest.mark.parametrize("text", USES)
def test_file_that_the_plugin_lacks_is_broken(plugin, text):
    (finding,) = errors(plugin(text.replace("make", "gone")))
    assert (finding.code, "not in the plugin" in finding.message) == ("REF-BROKEN", True)


@pytest.mark.parametrize("text", ["[It](../../../a.md)", f"`python {ROOT}/../a.py`"])
def test_path_out_of_the_plugin_escapes(plugin, text):
    assert codes(plugin(text)) == ["REF-ESCAPES"]


def test_plugin_root_escapes_with_no_plugin_in_sight(plugin):
    root = plugin(USES[0])
    (root / MANIFEST).unlink()
    assert codes(root) == ["REF-ESCAPES"]


def test_own_file_by_way_of_the_plugin_root_needs_the_plugin(plugin):
    root = plugin(f"`python {ROOT}/skills/one/a.py`", {"skills/one/a.py": ""})
    assert (codes(root), codes(root / "skills/one")) == ([], ["REF-ESCAPES"])


def test_sample_of_plugin_settings_is_no_reference(plugin):
    root = plugin(f'```json\n{{"command": "bash {ROOT}/scripts/lint.sh"}}\n```')
    assert codes(root) == codes(root / "skills/one") == []


def test_plugins_file_written_as_the_skills_is_broken_and_says_where_it_is(plugin):
    root = plugin("`python {baseDir}/scripts/make.py`")
    assert [f"write {ROOT}/scripts/make.py" in finding.fix for finding in errors(root)] == [True]
    assert sorted(codes(root / "skills/one")) == ["REF-BROKEN", "REF-ESCAPES"]


@pytest.mark.parametrize(
    ("path", "text", "leads"),
    [
        ("agents/a.md", "Read `{baseDir}/references/x.md`.", True),
        ("hooks/hooks.json", f'"{ROOT}/skills/one/references/x.md"', True),
        ("commands/a.md", f"See {ROOT}/skills/one/references/.", True),
        ("skills/two/SKILL.md", skill_file("two", "[x](../one/references/x.md)"), True),
        ("skills/two/SKILL.md", skill_file("two", "Like one, keep your references/x.md."), False),
        ("commands/a.md", "Use skills/one/ and skills/one/SKILL.md.", False),
        ("README.md", "skills/one/references/x.md", False),
        ("docs/plan.md", "skills/one/references/x.md", False),
    ],
)
def test_plugins_parts_lead_to_a_skills_file(plugin, path, text, leads):
    root = plugin(files={"skills/one/references/x.md": "", path: text})
    assert codes(root) == ([] if leads else ["FILE-UNREFERENCED"])
    assert codes(root / "skills/one") == ["FILE-UNREFERENCED"]


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("[A case](evals/a.json)", "skills/one/evals/a.json"),
        ("[Cases](evals/)", "skills/one/evals/a.json"),
        ("`python evals/a.py`", "skills/one/evals/a.py"),
        ("[A case](../../evals/a.json)", "evals/a.json"),
    ],
)
def test_reference_into_evals_says_that_the_file_does_not_ship(plugin, text, path):
    root = plugin(text, {path: ""})
    assert ["is there, but does not ship" in finding.message for finding in errors(root)] == [True]
    assert codes(root, "spec") == []


def test_excluded_files_are_not_judged_and_do_not_ship(plugin):
    files = {"skills/one/evals/burden.yaml": "exclude: [drafts/]", "skills/one/drafts/a.md": "[x](gone.md)"}
    assert codes(plugin(files=files)) == []
    (finding,) = errors(plugin("[A draft](drafts/a.md)", files))
    assert "is there, but does not ship" in finding.message


@pytest.mark.parametrize(
    ("exclude", "policy", "found"),
    [
        ("drafts/", None, ["warning"]),
        ("drafts/", "", ["error"]),
        ("drafts/", "exemptions: [{rule: FILES-EXCLUDED, skill: one, reason: Read}]", []),
        ("other/", "", []),
    ],
)
def test_a_skill_cannot_exempt_itself_by_exclude(plugin, tmp_path_factory, exclude, policy, found):
    root = plugin(files={"skills/one/evals/burden.yaml": f"exclude: [{exclude}]", "skills/one/drafts/a": ""})
    path = tmp_path_factory.mktemp("owner") / "policy.yaml"
    path.write_text(f"policyVersion: 1\n{policy}")
    report = check([root], "spec", None if policy is None else path)
    assert [one.severity for one in report.findings if one.code == "FILES-EXCLUDED"] == found
    assert (report.status.value == "FAIL") == (found == ["error"])


@pytest.mark.parametrize("path", ["evals/burden.yaml", "assets/hosts.json"])
def test_contracts_are_read_from_the_suite_or_the_evidence(plugin, path):
    files = {"skills/one/SKILL.md": skill_file("one", sections="## Salida\nTabla.\n## Fallos\nDilo.\n")}
    assert codes(plugin(files=files)) == ["CONTRACT-MISSING"] * 2
    named = json.dumps({"contracts": {"output": "Salida", "failure": "Fallos"}})
    assert codes(plugin(files={**files, f"skills/one/{path}": named})) == []


def test_manifests_paths_add_to_the_skills_folder(plugin):
    manifest = json.dumps({"name": "kit", "skills": ["./more/", "./solo"]})
    files = {MANIFEST: manifest, **dict.fromkeys(["more/b/SKILL.md", "solo/SKILL.md", "x/c/SKILL.md"], "")}
    assert read_plugin(scan(plugin(files=files))) == (
        "kit",
        {"b": "more/b", "one": "skills/one", "solo": "solo"},
    )


@pytest.mark.parametrize(
    ("manifest", "fault"),
    [
        ("{", "not valid JSON"),
        ("[]", "is an object"),
        ('{"name": "../x"}', "a `name`"),
        ('{"name": "kit", "skills": [1]}', "a list of paths"),
        ('{"name": "kit", "skills": "../out"}', "not a folder of the plugin"),
        ('{"name": "kit", "skills": "./more"}', "Two skills"),
    ],
)
def test_bad_manifest_is_explained_and_is_no_pass(plugin, manifest, fault):
    root = plugin(files={MANIFEST: manifest, "more/one/SKILL.md": skill_file("one")})
    with pytest.raises(InputError, match=fault):
        read_plugin(scan(root))
    assert check([root]).status.value == ("BLOCKED" if fault == "Two skills" else "FAIL")


def test_plugin_is_looked_for_within_the_repository(plugin, monkeypatch):
    root = plugin()
    monkeypatch.chdir(root / "skills")
    assert plugin_around(Path("one")) == Path("..")
    (root / "skills/.git").mkdir()
    assert plugin_around(Path("one")) is None


def test_use_of_the_plugin_root_is_seen_in_the_instructions(plugin):
    assert not uses_plugin_root(scan(plugin(files={"skills/one/evals/a.md": ROOT}) / "skills/one"))
    assert uses_plugin_root(scan(plugin(USES[0]) / "skills/one"))
