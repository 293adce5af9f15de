import json
import os
import subprocess
from pathlib import Path

import pytest

PLUGIN, MARKET = ".claude-plugin/plugin.json", ".claude-plugin/marketplace.json"


def write(files):
    for path, content in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))


def skill(name="dup", body="Write it."):
    return f"---\nname: {name}\ndescription: Writes reports. Use when asked for one.\n---\n{body}\n"


def market(*entries, **fields):
    return {"name": "m", "owner": {"name": "x"}, "plugins": list(entries), **fields}


def check(burden, *words):
    return burden("skill", "check", *(words or ["r"]), "--json")


def test_a_broken_marketplace_gets_each_of_its_findings_once(burden):
    write(
        {
            f"r/{MARKET}": market({"name": "gone", "source": "./plugins/gone"}),
            f"r/plugins/a/{PLUGIN}": "{broken",
            "r/plugins/a/skills/dup/SKILL.md": skill(),
            "r/plugins/b/skills/dup/SKILL.md": skill(body="Another."),
            "r/plugins/c/skills/lost/SKILLS.md": skill(),
        }
    )
    result = check(burden)
    assert result.exit == 1
    assert [(one["code"], one["severity"]) for one in result.json["findings"]] == [
        (code, "error")
        for code in ("MARKETPLACE-INVALID", "PLUGIN-INVALID", "SKILL-MISNAMED", "NAME-REPEATED")
    ]
    assert "r/plugins/a/skills/dup, r/plugins/b/skills/dup" in result.findings("NAME-REPEATED")[0]["message"]
    assert result.findings("MARKETPLACE-INVALID")[0]["line"] == 9


GOOD_PLUGIN = {"name": "kit", "author": {"name": "x"}, "skills": ["./skills/", "."], "hooks": {}, "mine": 1}
BAD_PLUGIN = {
    "name": "a b",
    "version": 1,
    "author": "x",
    "homepage": "x",
    "repository": {},
    "keywords": "a",
    "skills": "skills",
    "commands": "./gone",
    "agents": "./skills",
    "mcpServers": 3,
}
GOOD_MARKET = market(
    {"name": "a", "source": "./", "strict": False, "skills": ["./skills/dup"]},
    {"name": "b", "source": "dup"},
    {"name": "c", "source": {"source": "github", "repo": "a/b"}},
    metadata={"pluginRoot": "./skills"},
)
BAD_MARKET = market(
    {"name": "a b", "source": "./"},
    {"name": "b", "source": "skills"},
    {"name": "c", "source": {"source": "github"}},
    {"name": "d", "source": "./", "tags": "x"},
    owner="x",
)


@pytest.mark.parametrize(
    ("path", "manifest", "faults"),
    [(PLUGIN, GOOD_PLUGIN, 0), (PLUGIN, BAD_PLUGIN, 10), (MARKET, GOOD_MARKET, 0), (MARKET, BAD_MARKET, 5)],
)
def test_the_faulty_fields_are_those_that_claude_code_refuses(burden, tmp_path, path, manifest, faults):
    write({f"r/{path}": manifest, "r/skills/dup/SKILL.md": skill()})
    ours = {one["pointer"].strip("/").replace("/", ".") for one in check(burden).json["findings"]}
    quiet = {"HOME": str(tmp_path), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    command = ["claude", "plugin", "validate", "--json", "r"]
    real = subprocess.run(command, capture_output=True, env={"PATH": os.environ["PATH"], **quiet})
    errors = json.loads(real.stdout)["manifest"]["errors"]
    assert ours == {one["path"].replace("[", ".").replace("]", "") for one in errors}
    assert len(ours) == faults


@pytest.mark.parametrize(
    ("files", "codes"),
    [
        ({MARKET: market(*[{"name": "a", "source": "./"}] * 2)}, {"MARKETPLACE-INVALID"}),
        ({MARKET: market({"name": "a", "source": "./../r"})}, {"MARKETPLACE-INVALID"}),
        ({MARKET: market({"name": "a", "source": "./", "skills": ["./gone"]})}, {"MARKETPLACE-INVALID"}),
        ({MARKET: market(None, {"name": [], "source": "./\0"})}, {"MARKETPLACE-INVALID"}),
        ({".github/plugin/marketplace.json": market({"name": "a", "source": "skills"})}, set()),
        ({".github/plugin/marketplace.json": market({"name": "a", "source": "x"})}, {"MARKETPLACE-INVALID"}),
        ({PLUGIN: '\ufeff{"name": "kit"}\r\n'}, set()),
        ({PLUGIN: []}, {"PLUGIN-INVALID"}),
        ({"plugin.json": "{"}, {"PLUGIN-INVALID"}),
        ({"grafana/plugin.json": "{", "docs/SKILLS.md": "# Our skills\n"}, set()),
    ],
)
def test_other_files(burden, files, codes):
    write({f"r/{path}": content for path, content in {**files, "skills/dup/SKILL.md": skill()}.items()})
    result = check(burden)
    assert (result.codes, result.exit) == (codes, int(bool(codes)))


@pytest.mark.parametrize(
    ("first", "second", "body", "severities"),
    [
        ("x", "y", "Another.", ["error"]),
        ("a/x", "a/y", "Another.", ["error"]),
        ("a/skills", "b/skills", "Another.", ["warning"]),
        (".claude/skills", ".agents/skills", "Another.", ["warning"]),
        ("x", "y", "Write it.", []),
    ],
)
def test_a_repeated_name_is_an_error_only_where_one_hides_the_other(burden, first, second, body, severities):
    write({f"r/{name}/{PLUGIN}": {"name": name} for name in "ab"})
    write({f"r/{first}/dup/SKILL.md": skill(), f"r/{second}/dup/SKILL.md": skill(body=body)})
    Path("r/link").symlink_to(f"{first}/dup")
    assert [one["severity"] for one in check(burden).json["findings"]] == severities


def test_a_misnamed_file_alone_is_named_and_a_policy_sets_its_severity(burden):
    write({"r/lost/SKILLS.md": skill("lost")})
    assert (check(burden).exit, check(burden).errors) == (1, {"SKILL-MISNAMED"})
    write({"p.yaml": "policyVersion: 1\nseverities: {SKILL-MISNAMED: warning}\n"})
    assert check(burden, "r", "--policy", "p.yaml").exit != 0, "no skill was checked"
    write({"r/dup/SKILL.md": skill()})
    assert check(burden, "r", "--policy", "p.yaml").exit == 0


@pytest.mark.parametrize("path", [MARKET, PLUGIN])
@pytest.mark.parametrize(
    ("listed", "is_empty"),
    [("./docs", True), ("./skills/none/", True), ("./skills/dup", False), ("./skills", False), ("./", False)],
)
def test_a_listed_folder_must_hold_a_skill(burden, path, listed, is_empty):
    entry = {"name": "a", "source": "./", "skills": [listed]}
    write({f"r/{path}": market(entry) if path == MARKET else entry, "r/skills/dup/SKILL.md": skill()})
    write({"r/docs/guide.md": "Read.", "r/skills/none/README.md": "Soon."})
    result = check(burden)
    assert result.exit == is_empty
    assert ["has no SKILL.md" in one["message"] for one in result.json["findings"]] == [True] * is_empty
