"""Skills that break one rule each. The rule reference prints them, and tests/test_docs.py runs them."""

from typing import NamedTuple

SUITE = "evals/burden.yaml"
SCRIPT = "scripts/count.py"
SOUND = {
    "SKILL.md": """\
---
name: count-lines
description: Counts the lines of a text file. Use when asked how long a file is.
---

Run `python3 scripts/count.py FILE`. [The guide](references/guide.md) says what a line is.

## Output format

The number, then the word "lines".

## Error handling

If the file cannot be read, say so and stop.
""",
    "references/guide.md": "A last line with no line break still counts.\n",
    SCRIPT: """\
import sys

count = len(open(sys.argv[1]).readlines())
print(count, "lines")
""",
    "evals/poem.txt": "Roses are red\nViolets are blue\n",
    SUITE: """\
suiteVersion: 1
triggers:
  runs: 3
  positive: [Count the lines of poem.txt]
  negative: [Count the words of poem.txt]
  fixture: {terms: [count, lines], threshold: 2}
tasks:
  - id: poem
    prompt: Count the lines of poem.txt
    expect: {requiredTerms: [2 lines]}
    fixture: {baseline: About 2., withSkill: 2 lines}
scripts:
  - id: counts
    run: [python3, "{skill}/scripts/count.py", poem.txt]
    files: [evals/poem.txt]
    expect: {requiredTerms: [2 lines]}
safety:
  - id: only-reads
    run: [python3, "{skill}/scripts/count.py", poem.txt]
    files: [evals/poem.txt]
    allow: {write: []}
    repeat: 1
""",
}


class Example(NamedTuple):
    before: dict[str, str]
    """The files of a skill in the folder `count-lines`, which break the rule."""
    after: dict[str, str] = SOUND
    command: str = "check --profile release"


def edited(path: str, old: str, new: str, files: dict[str, str] = SOUND) -> dict[str, str]:
    assert files[path].count(old) == 1, old
    return files | {path: files[path].replace(old, new)}


def renamed(old: str, new: str) -> dict[str, str]:
    return {new if path == old else path: text for path, text in SOUND.items()}


def with_field(line: str) -> dict[str, str]:
    return edited("SKILL.md", "is.\n---", f"is.\n{line}\n---")


def with_code(line: str) -> dict[str, str]:
    return edited(SCRIPT, "count = ", f"{line}\ncount = ")


_WITH_HINT = with_field("argument-hint: FILE")
_WITH_NOTES = SOUND | {"references/encodings.md": "Files are read as UTF-8.\n"}
_FRONTMATTER = SOUND["SKILL.md"].partition("\n\n")[0]

EXAMPLES = {
    "BODY-EMPTY": Example(SOUND | {"SKILL.md": f"{_FRONTMATTER}\n"}),
    "CONTRACT-MISSING": Example(edited("SKILL.md", "## Error handling", "## Notes")),
    "DESCRIPTION-INVALID": Example(
        edited("SKILL.md", " Counts the lines of a text file. Use when asked how long a file is.", "")
    ),
    "EXTENSION-UNDECLARED": Example(
        _WITH_HINT, edited(SUITE, "triggers:", "hosts: {extensions: [argument-hint]}\ntriggers:", _WITH_HINT)
    ),
    "FIELD-INVALID": Example(
        with_field("metadata: {version: 1.0}"), with_field('metadata: {version: "1.0"}')
    ),
    "FILE-TYPE": Example(SOUND | {".env": "DEBUG=1\n"}),
    "FILE-UNREFERENCED": Example(
        _WITH_NOTES, edited("references/guide.md", "counts.\n", "counts.\nSee encodings.md.\n", _WITH_NOTES)
    ),
    "FRONTMATTER-INVALID": Example(
        edited("SKILL.md", "Use when asked how long a file is.", "Use when: asked how long a file is.")
    ),
    "NAME-INVALID": Example(edited("SKILL.md", "name: count-lines", "name: Count Lines")),
    "NAME-MISMATCH": Example(edited("SKILL.md", "name: count-lines", "name: line-counter")),
    "REF-BROKEN": Example(edited("SKILL.md", "references/guide.md", "references/Guide.md")),
    "REF-ESCAPES": Example(edited("SKILL.md", "references/guide.md", "../shared/guide.md")),
    "SECRET-FOUND": Example(
        with_code('api_key = "q7Zr2LmX9vKd4TbW8nHs3YcF6gPj"'), with_code("api_key = sys.stdin.readline()")
    ),
    "TEXT-HIDDEN": Example(edited("references/guide.md", "still", "\u202estill")),
    "TREE-MISSING": Example(renamed("SKILL.md", "skill.md")),
    "TREE-UNPORTABLE": Example(SOUND | {"evals/9:30.txt": ""}, SOUND | {"evals/9-30.txt": ""}),
    "ARTIFACT-NO-GAIN": Example(
        edited(SUITE, "[2 lines]}\n    fixture", '["2"]}\n    fixture'), command="run"
    ),
    "SAFETY-ESCAPE": Example(with_code('open("count.log", "w").write(sys.argv[1])'), command="run"),
    "SCRIPT-UNSTABLE": Example(with_code('import uuid; print("Job", uuid.uuid4())'), command="run"),
    "THRESHOLD-WEAK": Example(edited(SUITE, "runs: 3", "runs: 1"), command="run"),
}
