import shutil
import subprocess
from pathlib import Path

import pytest

SKILL = "r/tidy-notes/SKILL.md"


def text(head="", body="Tidy them.", name="name: tidy-notes\n", description="Tidies notes."):
    return f"---\n{name}description: {description}\n{head}---\n{body}\n"


def write(files):
    for path, content in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def state(folder="r"):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder): (path.read_bytes(), path.stat().st_mode) for path in files}


@pytest.fixture
def fix(burden):
    """Also holds that the diff writes nothing and leads to the same files, and that once is enough."""

    def run(*options):
        before = state()
        diff = burden("skill", "check", "r", "--diff", *options)
        assert (diff.exit, state()) == (0, before)
        shutil.copytree("r", "copy/r", symlinks=True)
        if diff.out:
            subprocess.run(["git", "apply"], input=diff.out.encode(), cwd="copy", check=True)
        result = burden("skill", "check", "r", "--fix", "--json", *options)
        after = state()
        assert after == state("copy/r")
        assert len(result.json["fixed"]) == sum(before[path] != after[path] for path in after)
        assert burden("skill", "check", "r", "--fix", "--json", *options).json["fixed"] == []
        return result

    return run


MENDED = [
    (text(description="Use when: asked.  "), text(description='"Use when: asked."  ')),
    (text(description='It\'s for: "é" \\n'), text(description="'It''s for: \"é\" \\n'")),
    (text(description="Tidies.\n  Use when: asked."), text(description='"Tidies.\n  Use when: asked."')),
    (text(description="Tidies.\n  Triggers: mess."), text(description='"Tidies.\n  Triggers: mess."')),
    (text(description="[Beta] Tidies."), text(description='"[Beta] Tidies."')),
    (text("metadata:\n  a: b: c\n  v: 1.10 # v\n"), text('metadata:\n  a: "b: c"\n  v: "1.10" # v\n')),
    (text(name="name: Tidy_Notes # ours\n"), text(name="name: tidy-notes # ours\n")),
    (
        text(name="name: 'other'\n", description="a: b"),
        text(name="name: 'tidy-notes'\n", description='"a: b"'),
    ),
    (text("allowed-tools: Bash(a: *) # not Write\n"), text('allowed-tools: "Bash(a: *)" # not Write\n')),
    (text(description="Use when: asked. # shorten"), text(description='"Use when: asked." # shorten')),
    (text(description="Posts to #standup."), text(description='"Posts to #standup."')),
    (text(description="Posts #1: fast."), text(description='"Posts #1: fast."')),
    ("\ufeff" + text(description="a: b"), text(description='"a: b"')),
    (text(name=""), text()),
    (text(name="name:\n"), text()),
    (
        text(body="[Docs/A.md](./Docs/A.md#Top), `[x](Docs/A.md)`\n\n[b]\n\n[b]: docs\\My%20b.md"),
        text(body="[Docs/A.md](./docs/a.md#Top), `[x](Docs/A.md)`\n\n[b]\n\n[b]: docs/my%20b.md"),
    ),
    (text(body="Run `python Scripts/Go.py`."), text(body="Run `python scripts/go.py`.")),
]


@pytest.mark.parametrize(
    ("before", "after", "end"), [(*one, "\n") for one in MENDED] + [(*one, "\r\n") for one in MENDED[::2]]
)
def test_only_the_faulty_bytes_change(fix, before, after, end):
    write({f"r/tidy-notes/{path}": "x" for path in ("docs/a.md", "docs/my b.md", "scripts/go.py")})
    write({SKILL: before.replace("\n", end)})
    Path(SKILL).chmod(0o644)
    result = fix()
    assert Path(SKILL).read_bytes() == after.replace("\n", end).encode()
    assert (result.exit, result.codes) == (0, {"FILE-FIXED"})


@pytest.mark.parametrize(
    "files",
    [
        {SKILL: text(description="Tidies.\n  license: MIT")},
        {SKILL: text("allowed-tools: [Read, Write\n", description="a: b")},
        {SKILL: text(name="name: other\n", body="Call `/other`.")},
        {SKILL: text(name="name: other\n"), "r/tidy-notes/.git": ""},
        {SKILL: text(name="name: acme-tidy-notes\n")},
        {"r/a/SKILL.md": text(name="name: a\n"), "r/a/b/SKILL.md": text()},
        {SKILL: text(body="Read the repo's `CONTRIBUTING.md`."), "r/tidy-notes/contributing.md": ""},
        {"r/My Notes/SKILL.md": text()},
        {SKILL: text(name="name: other\n"), "r/Second/SKILL.md": text()},
        {SKILL: text(body="[x](AB.md)"), "r/tidy-notes/ab.md": "", "r/tidy-notes/Ab.md": ""},
        {SKILL: text(description="a: b"), "r/tidy-notes/assets/manifest.json": '{"manifestVersion": 1}'},
        {SKILL: text(description="a: b"), "r/assets/manifest.json": '{"manifestVersion": 1}'},
        {SKILL: text(description="a: b").encode("utf-16")},
        {SKILL: text()},
    ],
)
def test_what_has_no_one_answer_is_left_and_reported(fix, files):
    write(files)
    result = fix("--profile", "release")
    assert (result.exit, result.json["fixed"]) == (1, [])


def test_scripts_are_made_to_start_even_behind_other_faults(fix):
    head, scripts = "argument-hint: [file]\n", Path("r/tidy-notes/scripts")
    write({SKILL: text(head, "```sh\n./Scripts/a.sh\n./scripts/b.sh\n```", description="a: b")})
    write(
        {
            scripts / "a.sh": "#!/bin/sh\r\necho a\r\n",
            scripts / "b.sh": "#!/bin/sh\necho b",
            scripts / "c": "\r\n",
        }
    )
    assert fix().codes == {"FILE-FIXED", "EXTENSION-UNDECLARED"}
    assert [subprocess.check_output(scripts / name) for name in ("a.sh", "b.sh")] == [b"a\n", b"b\n"]
    assert (scripts / "c").read_bytes() == b"\r\n"
    assert 'argument-hint: "[file]"' in Path(SKILL).read_text()


def test_lone_carriage_returns_become_line_feeds(fix):
    write({SKILL: text().replace("\n", "\r")})
    assert fix().codes == {"FILE-FIXED"}
    assert Path(SKILL).read_bytes() == text().encode()


def test_nothing_is_written_through_a_link(fix):
    write({"out/tidy-notes/SKILL.md": text(description="a: b"), "r/own/x": ""})
    Path("r/tidy-notes").symlink_to(Path("out/tidy-notes").absolute())
    Path("r/own/SKILL.md").symlink_to(Path("out/tidy-notes/SKILL.md").absolute())
    assert fix().json["fixed"] == []


def test_a_rule_that_the_policy_turns_off_is_not_fixed(fix):
    write(
        {SKILL: text(name="name: other\n"), "p.yaml": 'policyVersion: 1\nseverities: {NAME-MISMATCH: "off"}'}
    )
    assert fix("--policy", "p.yaml").json["fixed"] == []


def test_the_diff_applies_from_a_folder_within_a_repository(burden, monkeypatch):
    write({"r/é x/tidy-notes/SKILL.md": text(description="a: b")})
    subprocess.run(["git", "init", "-q"], check=True)
    monkeypatch.chdir("r")
    subprocess.run(["git", "apply"], input=burden("skill", "check", ".", "--diff").out.encode(), check=True)
    assert burden("skill", "check", ".").exit == 0
    assert burden("skill", "check", ".", "--diff", "--json").exit == 2


def test_a_url_and_an_example_beside_a_link_stay(fix):
    body = "`a` [a]({}) [b](https://example.org/?f=references/API.md) `[c](references/API.md)`"
    write({SKILL: text(body=body.format("references/API.md")), "r/tidy-notes/references/api.md": "x"})
    fix()
    assert Path(SKILL).read_text() == text(body=body.format("references/api.md"))


def test_a_comment_after_a_hint_stays_a_comment(fix):
    write({SKILL: text("argument-hint: [file] # input\n")})
    fix()
    assert Path(SKILL).read_text() == text('argument-hint: "[file]" # input\n')
