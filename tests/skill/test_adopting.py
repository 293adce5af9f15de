"""Baselines, exemptions, ignored paths and `--changed-since`."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.repositories import Repository
from support.skills import BODY, write_skill

GOLDEN = Path(__file__).parents[1] / "golden"
BROKEN = BODY + "\n[more](missing.md)\n"
KEYS = ["ghp_" + tail * 4 for tail in ("a8Kq3Zr7Lm", "Xw4Tn9Bc2V")]
UPDATE = ("--baseline", "known.json", "--update-baseline")


@pytest.fixture
def check(burden):
    write_skill("skills", "a", body=BROKEN)
    write_skill("skills", "b")
    return lambda *flags, path="skills": burden("skill", "check", path, "--json", *flags)


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def policy(**keys):
    Path("p.json").write_text(json.dumps({"policyVersion": 1, **keys}))
    return "--policy", "p.json"


def names(result):
    return [skill["name"] for skill in result.json["skills"]]


def test_golden_baseline_is_read_and_written(check):
    assert check().exit == 1
    assert check(*UPDATE).exit == 0
    assert Path("known.json").read_bytes() == (GOLDEN / "skill-baseline-v1.json").read_bytes()
    result = check(*UPDATE[:2])
    assert (result.exit, result.codes, result.json["baseline"]["known"]) == (0, set(), 1)


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("# Count", "Moved.\n\n\n# Count", 0),
        ("\n", "\r\n", 0),
        ("[more](missing.md)", "[more](missing.md)\n\n[again](missing.md)", 1),
        ("missing.md", "other.md", 1),
    ],
)
def test_only_a_new_finding_fails(check, old, new, code):
    check(*UPDATE)
    edit("skills/a/SKILL.md", old, new)
    assert check(*UPDATE[:2]).exit == code


def test_a_figure_may_change_but_not_a_digit_in_a_name(check):
    flags = (*policy(limits={"maxBodyLines": 1}), *UPDATE)
    edit("skills/a/SKILL.md", "missing.md", "step-1.md")
    check(*flags)
    edit("skills/a/SKILL.md", "(step-1.md)", "(step-2.md)\nLonger.")
    assert check(*flags[:-1]).codes == {"REF-BROKEN", "BASELINE-STALE"}


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ("<a>", "<a> and <b>", 1),
        ("<a>", "<a> and <a>", 1),
        ("<a> <b>", "<a> <c>", 1),
        (f"<{'a' * 50}>", f"<{'b' * 50}>", 1),
        ("<a> <b>", "<a> or, if 1 < 2, <b>", 0),
    ],
)
def test_another_tag_in_a_description_is_new(check, before, after, code):
    edit("skills/b/SKILL.md", "description: ", f"description: Reads {before}. ")
    flags = ("--host", "claude-ai", *UPDATE)
    assert check(*flags).exit == 0
    edit("skills/b/SKILL.md", before, after)
    result = check(*flags[:-1])
    assert (result.exit, result.errors) == (code, {"HOST-REFUSES"} if code else set())


def test_baseline_holds_from_another_folder(check, monkeypatch):
    check(*UPDATE)
    monkeypatch.chdir("skills")
    assert check("--baseline", "../known.json", path="a").exit == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_another_secret_is_new_and_none_is_stored(check, encoding):
    file = Path("skills/b/scripts/env.sh")
    file.write_text(f"T={KEYS[0]}\n", encoding)
    assert "SECRET-FOUND" in check().errors
    check(*UPDATE)
    assert KEYS[0][4:14] not in Path("known.json").read_text()
    file.write_text(f"\n\nT={KEYS[0]}\n", encoding)
    assert check(*UPDATE[:2]).exit == 0
    file.write_text(f"T={KEYS[1]}\n", encoding)
    assert check(*UPDATE[:2]).errors == {"SECRET-FOUND"}


def test_a_secret_past_those_that_are_reported_is_new(check):
    file = Path("skills/b/scripts/env.sh")
    file.write_text(f"T={KEYS[0]}\n" * 25)
    check(*UPDATE)
    file.write_text(f"T={KEYS[0]}\n" * 25 + f"T={KEYS[1]}\n")
    assert check(*UPDATE[:2]).errors == {"SECRET-FOUND"}


def test_another_private_key_is_new(check):
    def write(key):
        marks = [f"-----{word} PRIVATE KEY-----" for word in ("BEGIN", "END")]
        Path("skills/b/key.txt").write_text(f"\n{key[4:] * 2}Qp5Hy1\n".join(marks))

    write(KEYS[0])
    check(*UPDATE)
    assert check(*UPDATE[:2]).exit == 0
    write(KEYS[1])
    assert check(*UPDATE[:2]).errors == {"SECRET-FOUND"}


def test_what_was_not_read_is_never_baselined_nor_forgotten(check):
    check(*UPDATE)
    before = Path("known.json").read_bytes()
    Path("skills/a/link").symlink_to("SKILL.md")
    os.truncate("skills/b/SKILL.md", 65 * 2**20)
    assert check(*UPDATE).errors == {"TREE-SYMLINK", "SKILL-UNREADABLE"}
    assert Path("known.json").read_bytes() == before


def test_an_update_keeps_other_skills_and_drops_what_is_mended(check):
    check(*UPDATE)
    check(*UPDATE, path="skills/b")
    assert check(*UPDATE[:2]).codes == set()
    shutil.rmtree("skills/a")
    assert check(*UPDATE[:2]).codes == {"BASELINE-STALE"}
    check(*UPDATE)
    assert json.loads(Path("known.json").read_text())["findings"] == []


def test_unusable_baselines(check, burden):
    Path("mine.json").write_text("{}")
    for flags, code in [
        (UPDATE[:2], "FILE-MISSING"),
        (UPDATE[2:], "USAGE"),
        (("--baseline", "mine.json", UPDATE[2]), "DOCUMENT-INVALID"),
        (("--baseline", "skills/a/known.json", UPDATE[2]), "POLICY-INSIDE-BUNDLE"),
    ]:
        assert check(*flags).json["error"]["code"] == code
    for verb in ("gate", "run"):
        assert "--baseline" in burden("skill", verb, "skills/a", *UPDATE[:2]).err


@pytest.mark.parametrize(
    "subject",
    [{"skill": "a"}, {"path": "skills/a"}, {"path": "skills/*/SKILL.md"}, {"skill": "a", "path": "*.md"}],
)
def test_an_exemption_is_counted(check, subject):
    result = check(*policy(exemptions=[{"rule": "REF-BROKEN", "reason": "Built later.", **subject}]))
    assert (result.exit, result.codes, result.json["exempted"]) == (0, set(), 1)
    assert result.json["exemptions"][0]["reason"] == "Built later."


@pytest.mark.parametrize(
    "entry", [{"skill": "b"}, {"skill": "typo"}, {"path": "SKILL.md"}, {"skill": "a", "rule": "BODY-EMPTY"}]
)
def test_an_unused_exemption_is_reported(check, entry):
    result = check(*policy(exemptions=[{"rule": "REF-BROKEN", "reason": "r", **entry}]))
    assert (result.exit, result.codes) == (1, {"REF-BROKEN", "EXEMPTION-UNUSED"})


def test_an_entry_for_a_skill_that_was_not_checked_is_not_unused(check):
    flags = policy(exemptions=[{"rule": "REF-BROKEN", "reason": "r", "skill": "a"}], ignore=["skills/a"])
    assert check(*flags, path="skills/b").codes == set()


def test_a_skill_cannot_take_an_exemption_by_its_name_or_a_nested_folder(check):
    flags = policy(exemptions=[{"rule": "REF-BROKEN", "reason": "r", "skill": "a"}])
    edit("skills/b/SKILL.md", "name: b", "name: a")
    edit("skills/b/SKILL.md", "guide.md", "gone.md")
    write_skill(write_skill("skills", "c"), "a", body=BROKEN)
    paths = {one["path"] for one in check(*flags).findings("REF-BROKEN")}
    assert paths == {"skills/b/SKILL.md", "skills/c/a/SKILL.md"}


@pytest.mark.parametrize(
    "entry",
    [
        {},
        {"path": "*"},
        {"skill": "skills/a"},
        {"skill": "a", "reason": " "},
        {"skill": "a", "rule": "TREE-SYMLINK"},
    ],
)
def test_unusable_exemptions(check, entry):
    assert check(*policy(exemptions=[{"rule": "REF-BROKEN", "reason": "r", **entry}])).exit == 2


@pytest.mark.parametrize("subject", [{"skill": "good-skill"}, {"path": "skills/good-skill/SKILL.md"}])
def test_the_gate_shows_what_it_exempts(burden, subject):
    def gate(**keys):
        flags = policy(limits={"maxBodyLines": 1}, **keys)
        return burden(
            "skill", "gate", GOLDEN / "skill-candidate-v1/good-skill", "--require", "checks", "--json", *flags
        )

    assert gate(exemptions=[{"rule": "SIZE-LIMIT", "reason": "r", "skill": "other"}]).exit == 1
    result = gate(exemptions=[{"rule": "SIZE-LIMIT", "reason": "A table.", **subject}])
    assert (result.exit, result.findings("SIZE-LIMIT")[0]["message"][-8:]) == (0, "A table.")


def test_ignore_works_from_the_root(check, tmp_path, monkeypatch):
    flags = policy(ignore=["skills/a", "skills/a/SKILL.md", "SKILL.md"])
    assert (check(*flags).codes, check(*flags).json["ignored"]) == (set(), 1)
    assert check(*policy(ignore=["skills/c", "*kills*"])).codes == {"REF-BROKEN", "IGNORE-UNUSED"}
    Repository(tmp_path, {})
    policy(ignore=["skills/a"])
    monkeypatch.chdir("skills")
    assert check("--policy", "../p.json", path="a").exit == 0


def test_any_file_names_its_skill(check):
    write_skill("skills/a/assets", "template")
    write_skill("skills/a", "inner")
    assert names(check(path="skills/a/assets/template/scripts/count.py")) == ["a", "inner"]
    assert names(check(path="skills/a/inner/scripts/count.py")) == ["inner"]
    Path("README.md").touch()
    assert check(path="README.md").exit == check(path="skills/a/typo.md").exit == 2


@pytest.fixture
def repository(check, tmp_path):
    return Repository(tmp_path, {".gitignore": "private\n"})


def test_no_change_passes_and_says_so(burden, check, repository):
    repository.write("README.md")
    result = burden("skill", "check", "skills", "--changed-since", "main")
    assert (result.exit, "No skill has changed since main" in result.out) == (0, True)


def test_each_kind_of_change_counts(check, repository):
    for name in "cdef":
        write_skill("skills", name)
    repository.commit()
    repository.git("switch", "-c", "work")
    repository.git("mv", "skills/b/references/guide.md", "skills/c/guide.md")
    repository.commit()
    os.remove("skills/d/references/guide.md")
    shutil.rmtree("skills/f")
    repository.write("skills/e/new.md")
    write_skill("skills", "private")
    result = check("--changed-since", "main")
    assert (result.exit, names(result)) == (1, ["b", "c", "d", "e", "private"])


def test_what_the_other_branch_gained_is_no_change(check, repository):
    repository.git("branch", "work")
    repository.write("skills/a/new.md")
    repository.commit()
    repository.git("switch", "work")
    assert names(check("--changed-since", "main")) == []


def test_a_shared_file_or_the_policy_changes_every_skill(check, repository):
    repository.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    for name in "xy":
        write_skill("kit/skills", name)
    flags = ("--changed-since", "HEAD", *policy())
    repository.commit()
    repository.write("kit/skills/x/new.md")
    assert names(check(*flags, path=".")) == ["x"]
    repository.write("kit/shared.md")
    assert names(check(*flags, path=".")) == ["x", "y"]
    policy(maxTries=1)
    assert names(check(*flags, path=".")) == ["x", "y", "a", "b"]


def test_a_manifest_is_judged_when_the_change_bears_on_it(check, repository):
    market = {"name": "m", "owner": {"name": "o"}, "plugins": [{"name": "k", "source": "./kit"}]}
    repository.write(".claude-plugin/marketplace.json", json.dumps(market))
    repository.write("kit/.claude-plugin/plugin.json", '{"name": "k"}')
    repository.commit()
    shutil.rmtree("kit")
    assert check("--changed-since", "HEAD", path=".").errors == {"MARKETPLACE-INVALID"}
    repository.commit()
    repository.write("README.md")
    assert check("--changed-since", "HEAD", path=".").exit == 0
    assert check(*UPDATE, path=".").exit == 0


def test_a_ref_that_cannot_be_used_is_an_error(check, repository, tmp_path):
    for ref in ("nowhere", "", "--all"):
        assert "Git knows no commit" in check(f"--changed-since={ref}").json["error"]["message"]
    repository.commit()
    repository.git("clone", "--depth=1", tmp_path.as_uri(), "clone")
    assert "fetch-depth: 0" in check("--changed-since", "HEAD~1", path="clone").json["error"]["message"]
    shutil.rmtree(".git")
    assert check("--changed-since", "main").exit == 2


@pytest.mark.parametrize(
    "line", ["`cat $SKILL_DIR/references/guide.md`", "!`date`", "${CLAUDE_PLUGIN_ROOT}/"]
)
def test_one_more_place_of_a_host_finding_is_new(check, line):
    write_skill("skills", "c", body=BODY + f"\n{line}\n" * 2)
    flags = ("--host", "codex", *UPDATE)
    (merged,) = (one for one in check(*flags[:2]).json["findings"] if one["code"].startswith("HOST-"))
    assert len(merged["places"]) == 2
    check(*flags)
    edit("skills/c/SKILL.md", "# Count", f"{line}\n\n# Count")
    assert any(code.startswith("HOST-") for code in check(*flags[:-1]).errors)


@pytest.mark.parametrize(
    ("old", "new", "errors"),
    [
        ("# Count", "Moved.\n\n# Count", set()),
        ("name: b", "name: B!", {"FRONTMATTER-INVALID"}),
        ("# Count", "`cat $SKILL_DIR/references/guide.md`\n\n# Count", {"HOST-VARIABLE"}),
    ],
)
def test_known_unreadable_frontmatter_hides_no_new_fault(check, old, new, errors):
    edit("skills/b/SKILL.md", "description: ", "description: Use when: ")
    flags = ("--host", "codex", *UPDATE)
    check(*flags)
    edit("skills/b/SKILL.md", old, new)
    assert set(check(*flags[:-1]).errors) == errors


def test_a_new_skill_takes_the_name_that_an_unchanged_one_gives_itself(check, repository):
    edit("skills/b/SKILL.md", "name: b", "name: c")
    repository.commit()
    write_skill("skills", "c", body=BODY + "\nOther.\n")
    assert "NAME-REPEATED" in check("--changed-since", "HEAD").errors
