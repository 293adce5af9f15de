"""The `skill-check` hook: `burden skill check` on each skill that a commit touches."""

import os
import sys
from pathlib import Path

from burden.capture.git.command import git_records
from burden.cli.main import main
from burden.skill.layout import SKILL_FILE
from burden.skill.plugin import ROOT_VARIABLE, plugin_around

_OPTIONS_WITH_A_VALUE = ("--profile", "--policy", "--baseline", "--format", "--output", "--report")


def check_changed(words: list[str]) -> int:
    """pre-commit passes the hook's `args`, then the changed files."""
    options, files = [], _deleted()
    remaining = iter(words)
    for word in remaining:
        if word.startswith("--") and not os.path.lexists(word):
            options += [word, next(remaining, "")] if word in _OPTIONS_WITH_A_VALUE else [word]
        else:
            files.append(word)
    skills = sorted({skill for file in files if (skill := _skill_of(Path(file)))})
    return main(["skill", "check", *options, "--", *skills]) if skills else 0


def _skill_of(file: Path) -> str | None:
    """The outermost, since a SKILL.md within a skill may be only a template. Or the plugin that it needs."""
    folders = [*reversed(file.parents), file]
    skill = next((folder for folder in folders if os.path.lexists(folder / SKILL_FILE)), None)
    if (
        skill
        and (skill / SKILL_FILE).is_file()
        and ROOT_VARIABLE.encode() in (skill / SKILL_FILE).read_bytes()
    ):
        skill = plugin_around(skill) or skill
    return str(skill) if skill else None


def _deleted() -> list[str]:
    """pre-commit leaves these out, and a deletion is the likeliest way to break a link."""
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    change = f"{start}...{end}" if start and end else "--cached"
    words = ("diff", "--name-only", "--no-renames", "--diff-filter=D", "-z", change, "--")
    # `git commit -a` stages into an index of its own.
    return list(map(os.fsdecode, git_records(Path(), *words, index=os.environ.get("GIT_INDEX_FILE", ""))))


if __name__ == "__main__":
    sys.exit(check_changed(sys.argv[1:]))
