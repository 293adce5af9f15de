import subprocess

import pytest

from burden.capture.git.work_tree import ignored, repository_of
from burden.core.tree import scan
from burden.skill.exclusion import excluded, unused_patterns

FILES = [
    "SKILL.md",
    "README.md",
    "a.log",
    "tests/t.py",
    "tests/keep.py",
    "scripts/tests/deep.py",
    "scripts/run.py",
    "scripts/b.log",
    "docs/a.txt",
    "docs/img/b.png",
    "references/docs/c.txt",
    "references/tests",
]


def git(folder, *words):
    subprocess.run(["git", "-C", folder, *words], check=True, capture_output=True)


def without(folder, patterns):
    return scan(folder, skip=excluded(folder, patterns) | {".git"})


def fill(folder, paths=FILES):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("x")
    return folder


@pytest.mark.parametrize(
    "patterns",
    [
        ["tests/"],
        ["tests"],
        ["/tests"],
        ["*.log"],
        ["/*.log"],
        ["docs/**"],
        ["**/docs"],
        ["docs/*.txt"],
        ["scripts/**/*.py"],
        ["*.log", "!a.log"],
        ["tests/*", "!tests/keep.py"],
        ["tests/", "!tests/keep.py"],
        ["docs/**", "!docs/a.txt"],
        ["[^a].log"],
        ["scripts/*/"],
        ["docs/*/*"],
        ["*.py", "!scripts"],
    ],
    ids=" ".join,
)
def test_patterns_leave_out_what_git_would(tmp_path, patterns):
    git(fill(tmp_path), "init")
    (tmp_path / ".git/info/exclude").write_text("\n".join(patterns))
    by_git = scan(tmp_path, skip=ignored(tmp_path) | {".git"}).files
    assert by_git.keys() < set(FILES)
    assert without(tmp_path, patterns).files == by_git


def test_the_skill_file_cannot_be_excluded(tmp_path):
    assert list(without(fill(tmp_path), ["*"]).files) == ["SKILL.md"]


def test_links_go_with_their_folder(tmp_path):
    (fill(tmp_path) / "tests/link").symlink_to("/")
    assert without(tmp_path, ["./tests/"]).links == []


def test_only_a_pattern_that_leaves_nothing_out_is_reported(tmp_path):
    patterns = ["tests/", "tests/t.py", "tets/", "*.log", "!a.log", "SKILL.md"]
    findings = unused_patterns(patterns, excluded(fill(tmp_path), patterns), "suite.yaml")
    assert [finding.pointer for finding in findings] == ["/exclude/2", "/exclude/5"]
    assert "always ships" in findings[1].message


@pytest.mark.parametrize("tracked", [[], ["skills/s/SKILL.md"]])
def test_what_git_ignores_is_listed_from_the_folder(tmp_path, tracked):
    skill = fill(tmp_path / "skills/s", ["SKILL.md", ".venv/lib/a.py", "new/b.log", "new/c.txt"])
    (tmp_path / ".gitignore").write_text(".venv/\n*.log\n")
    git(tmp_path, "init")
    git(tmp_path, "add", ".gitignore", *tracked)
    assert ignored(skill) == {".venv", "new/b.log"}
    assert repository_of(skill) == tmp_path.resolve()
    git(tmp_path, "add", "-f", "skills/s/new/b.log")
    assert ignored(skill) == {".venv"}


@pytest.mark.parametrize("pattern", ["skills/", "s/", "*"])
def test_a_folder_that_is_itself_ignored_loses_nothing(tmp_path, pattern):
    skill = fill(tmp_path / "skills/s")
    (tmp_path / ".gitignore").write_text(pattern)
    git(tmp_path, "init")
    assert ignored(skill) == frozenset()


def test_the_users_own_ignore_file_counts(tmp_path, monkeypatch):
    (fill(tmp_path, ["config/git/ignore"]) / "config/git/ignore").write_text("a.log\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    git(fill(tmp_path / "s"), "init")
    assert ignored(tmp_path / "s") == {"a.log"}


def test_nothing_is_ignored_outside_a_repository_or_without_git(tmp_path, monkeypatch):
    (fill(tmp_path) / ".gitignore").write_text("*.log")
    assert (ignored(tmp_path), repository_of(tmp_path)) == (frozenset(), None)
    git(tmp_path, "init")
    monkeypatch.setenv("PATH", "")
    assert (ignored(tmp_path), repository_of(tmp_path)) == (frozenset(), None)
