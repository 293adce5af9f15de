import base64
import hashlib
import os
import shutil

import pytest

from burden.core.catalog import rules_in
from burden.core.tree import scan
from burden.skill.policy import Policy
from burden.skill.structure.frontmatter import read_skill_file
from burden.skill.structure.judge import judge_structure, levels_for
from burden.skill.structure.read import PIECE_BYTES, read_contents
from burden.skill.structure.references.bundle import PathIndex

from support.skills import BODY, write_skill

NAME = "name: good-skill\n"
NOISE = base64.b64encode(hashlib.sha512(b"not a key").digest(), b"ab").decode()
TOKEN = "ghp" + "_" + NOISE[:36]
KEY_HEADER = "-----BEGIN " + "PRIVATE KEY-----"


def tags(text):
    return "".join(chr(0xE0000 + ord(c)) for c in text)


def described(value):
    return {"frontmatter": f"{NAME}description: {value}"}


def shipping(name, content):
    return {"files": {f"evals/{name}": content}}


def whole(content):
    return {"files": {"SKILL.md": content}}


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"body": BODY + "\n---\n\nMore.\n\n---\n"},
        described(">\n  Folded\n  text"),
        described(">\n  " + "数" * 1024),
        {"name": "2048"},
        {"name": "007"},
        {"extra": 'allowed-tools: Read Bash(git:*)\nmetadata: {version: "1.0"}'},
        {"extra": "model: x", **shipping("burden.yaml", "hosts: {extensions: [model]}")},
        {"body": BODY.replace("Error handling", "3. FAILURE behaviour:")},
        shipping("a.md", "\U0001f3f4" + tags("gbsct\x7f") + " \u2067\u05d0\u05d1\u2069"),
        shipping("a.png", b"\x89PNG" + b"\0\xff" * 50 + "\u202e".encode()),
        shipping("a.docx", b"PK\x03\x04"),
        shipping(".env.example", "API_KEY=YOUR_API_KEY_GOES_IN_HERE\nID=AKIAIOSFODNN7EXAMPLE"),
        shipping("a.md", f'{KEY_HEADER}\n...\npassword = os.environ["TOKEN"]\nghp_{"x" * 36}'),
    ],
)
def test_good_skill_is_clean(burden, tmp_path, change):
    result = burden("skill", "check", write_skill(tmp_path, **change), "--profile", "release", "--json")
    assert (result.exit, result.json["findings"]) == (0, [])


@pytest.mark.parametrize(
    "change",
    [
        whole(f"\ufeff---\n{NAME}description: Counts.\n---\n{BODY}".replace("\n", "\r\n")),
        described('"Before --- after: fine"'),
        described("|\n  Literal\n  ---\n  text"),
    ],
)
def test_skill_that_only_one_host_misreads_is_clean_on_another(burden, tmp_path, change):
    root = write_skill(tmp_path, **change)
    result = burden("skill", "check", root, "--profile", "release", "--host", "opencode", "--json")
    assert (result.exit, result.json["findings"]) == (0, [])


@pytest.mark.parametrize(
    ("change", "code", "place", "in_spec"),
    [
        (described("Use when: asked"), "FRONTMATTER-INVALID", "SKILL.md:3", "error"),
        (whole(f"---\n{NAME}{BODY}"), "FRONTMATTER-INVALID", "SKILL.md:1", "error"),
        (whole(BODY.encode("utf-16")), "FRONTMATTER-INVALID", "SKILL.md:1", "error"),
        ({"extra": NAME}, "FRONTMATTER-INVALID", "SKILL.md:4", "error"),
        ({"frontmatter": "- a"}, "FRONTMATTER-INVALID", "SKILL.md:1", "error"),
        ({"name": "a--b"}, "NAME-INVALID", "SKILL.md:2", "error"),
        ({"frontmatter": "name: other\ndescription: x"}, "NAME-MISMATCH", "SKILL.md:2", "error"),
        (described("数" * 1025), "DESCRIPTION-INVALID", "SKILL.md:3", "error"),
        (described("[a]"), "DESCRIPTION-INVALID", "SKILL.md:3", "error"),
        ({"extra": "allowed-tools: [Read]"}, "FIELD-INVALID", "SKILL.md:4", "warning"),
        ({"extra": "metadata: {tags: [a]}"}, "FIELD-INVALID", "SKILL.md:4", "warning"),
        ({"extra": "model: x"}, "EXTENSION-UNDECLARED", "SKILL.md:4", "warning"),
        ({"body": "# Only a title\n"}, "BODY-EMPTY", "SKILL.md:4", "warning"),
        ({"body": BODY + "x\n" * 500}, "SIZE-LIMIT", "SKILL.md:None", "warning"),
        ({"body": f"```\n{BODY}```\n"}, "CONTRACT-MISSING", "SKILL.md:None", None),
        ({"files": {"SKILL.MD": ""}}, "TREE-UNPORTABLE", "SKILL.md:None", "warning"),
        (shipping("aux.md", ""), "TREE-UNPORTABLE", "aux.md:None", "warning"),
        (shipping("a.txt", b"\x7fELF"), "FILE-TYPE", "a.txt:None", "warning"),
        (shipping("a.tar.gz", b"\x1f\x8b\x08"), "FILE-TYPE", "a.tar.gz:None", "warning"),
        (shipping("__pycache__/a.pyc", ""), "FILE-TYPE", "__pycache__:None", "warning"),
        (shipping("a", f"\n{KEY_HEADER}\n{NOISE}"), "SECRET-FOUND", "a:2", "error"),
        (shipping("a", f'api_key = "{NOISE[:32]}"'), "SECRET-FOUND", "a:1", "error"),
        (shipping("a", TOKEN.encode("utf-16")), "SECRET-FOUND", "a:1", "error"),
        (
            shipping("a", "\n" * (PIECE_BYTES + 4090) + TOKEN),
            "SECRET-FOUND",
            f"a:{PIECE_BYTES + 4091}",
            "error",
        ),
        (shipping("a.md", "\U0001f3f4" + tags("obey me\x7f")), "TEXT-HIDDEN", "a.md:1", "error"),
        (shipping("a.rb", "\nx = 1 # \u202e"), "TEXT-HIDDEN", "a.rb:2", "error"),
    ],
)
def test_rule_fires_in_place(burden, tmp_path, change, code, place, in_spec):
    skill = write_skill(tmp_path, **change)
    found = burden("skill", "check", skill, "--profile", "release", "--json").findings(code)[0]
    assert (f"{os.path.basename(found['path'])}:{found['line']}", found["severity"]) == (place, "error")
    severities = [f["severity"] for f in burden("skill", "check", skill, "--json").findings(code)]
    assert severities == ([in_spec] if in_spec else [])


def test_quoted_line_is_shown_without_its_secret(burden, tmp_path):
    result = burden("skill", "check", write_skill(tmp_path, **described(f"Key: {TOKEN}")))
    assert 'description: "Key: [redacted]"' in result.out
    assert TOKEN not in result.out


def test_explain_gives_the_severity_under_each_profile(burden):
    assert "(off under `spec`, error under `release` in" in burden("explain", "FILE-UNREFERENCED").out
    assert "(error in" in burden("explain", "TREE-SYMLINK").out


def test_every_rule_with_a_spec_severity_is_listed_so_a_policy_can_set_it():
    with_profiles = {rule.code for rule in rules_in("burden.skill") if rule.under_spec}
    assert with_profiles == levels_for("spec", Policy()).keys()


def test_a_skill_that_was_read_is_judged_with_its_files_gone(tmp_path):
    root = write_skill(tmp_path, body=BODY + "[a](gone.md)\n", files={"stray.txt": TOKEN})
    tree, levels = scan(root), levels_for("release", Policy())
    contents = read_contents(PathIndex(tree), read_skill_file(tree), root.name, [], {}, levels)
    shutil.rmtree(root)
    codes = [finding.code for finding in judge_structure(contents, "release", Policy())]
    assert codes == ["SECRET-FOUND", "REF-BROKEN", "FILE-UNREFERENCED"]
