import os
from pathlib import Path

from burden.skill.policy import Policy
from burden.skill.policy_file import read_policy
from burden.skill.structure.preflight import linked_root

from support.skills import write_skill

POLICY = Path(__file__).parents[1] / "golden/skill-policy-v1.yaml"


def test_each_skill_is_found_once(burden, tmp_path):
    for parent in ("r/.claude/skills", "r/node_modules", "r/.burden", "elsewhere"):
        write_skill(tmp_path / parent)
    write_skill(write_skill(tmp_path / "r", "outer"), "inner")
    for link, target in {"loop": ".", "again": "outer", "linked": "../elsewhere/good-skill"}.items():
        (tmp_path / "r" / link).symlink_to(target)
    (tmp_path / "r/skill.md").write_text("# A page about skills\n")
    result = burden("skill", "check", "r", "--json")
    paths = [skill["path"] for skill in result.json["skills"]]
    assert (result.exit, paths) == (
        0,
        ["r/.claude/skills/good-skill", "r/linked", "r/outer", "r/outer/inner"],
    )
    assert str(tmp_path / "r/outer") in linked_root(Path("r/again/inner"))[0].message


def test_no_skill_is_an_error(burden):
    assert burden("skill", "check", ".").exit == 2


def test_unreadable_skill_does_not_stop_the_others(burden, tmp_path):
    os.truncate(write_skill(tmp_path, "huge") / "SKILL.md", 65 * 2**20)
    write_skill(tmp_path, "small")
    result = burden("skill", "check", ".", "--json")
    assert (result.exit, [skill["status"] for skill in result.json["skills"]]) == (3, ["BLOCKED", "PASS"])


def test_preflight_refuses_links_pipes_and_lower_case(burden, tmp_path):
    skill = write_skill(tmp_path)
    (skill / "SKILL.md").rename(skill / "skill.md")
    (skill / "link").symlink_to("skill.md")
    os.mkfifo(skill / "pipe")
    assert burden("skill", "check", ".", "--json").errors == {"TREE-SYMLINK", "TREE-SPECIAL", "TREE-MISSING"}


def test_golden_policy_is_read():
    severities = {"FILE-TYPE": "error", "BODY-EMPTY": "off"}
    expected = Policy(800, 1000, 2000, severities, ("vendor",), 5, 0.9, 0.7, 0.5)
    expected = expected._replace(vouched_extensions={"claude-code": ("hooks",)})
    assert read_policy(POLICY, None) == expected


def test_policy_sets_severities_and_ignores_paths(burden, tmp_path):
    skill = write_skill(tmp_path, body="", files={".DS_Store": "", "vendor/.DS_Store": ""})
    findings = burden("skill", "check", skill.name, "--policy", POLICY, "--json").json["findings"]
    assert [(f["path"], f["severity"]) for f in findings] == [("good-skill/.DS_Store", "error")]


def test_policy_cannot_be_inside_or_switch_off_the_preflight(burden, tmp_path):
    skill = write_skill(tmp_path, files={"p.yaml": "policyVersion: 1"})
    (tmp_path / "p.yaml").write_text("policyVersion: 1\nseverities: {TREE-SYMLINK: off}")
    assert "POLICY-INSIDE-BUNDLE" in burden("skill", "check", skill, "--policy", skill / "p.yaml").err
    assert "p.yaml:2" in burden("skill", "check", skill, "--policy", "p.yaml").err
