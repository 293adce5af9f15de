"""The text of a starting suite. What only the author can know stays a comment, so it cannot pass."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from burden.core.editor_schemas import schema_comment
from burden.skill.suite.dependencies import Needs
from burden.skill.suite.existing import Existing
from burden.skill.suite.model import SCHEMA_FILE

_NOT_PRINTABLE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


def suite_text(
    existing: Existing,
    commands: Mapping[str, list[str]],
    with_help: Sequence[str],
    extensions: Iterable[str],
    needs: Needs,
) -> str:
    sections = (
        [
            schema_comment(SCHEMA_FILE),
            "# What `burden skill run` tries. Paths start at the skill's folder.",
            "# A section with nothing in it is reported as NOT TESTED.",
            "suiteVersion: 1",
        ],
        _environment(needs),
        _triggers(existing),
        _tasks(existing.tasks),
        _scripts(commands, with_help),
        _safety(commands),
        _hosts(list(extensions)),
    )
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def has_both_kinds(existing: Existing) -> bool:
    return len({case.should_trigger for case in existing.cases}) == 2


def _flow(value: Any) -> str:
    """JSON is YAML, and keeps anyone's text on one line, where a comment can hold it too."""
    text = json.dumps(value, ensure_ascii=False)
    return _NOT_PRINTABLE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _commented(lines: Iterable[str]) -> list[str]:
    return [f"  # {line[2:]}" for line in lines]


def _environment(needs: Needs) -> list[str]:
    if not (needs.declared or needs.guessed):
        return []
    lines = ["# Installs what the scripts need: once, with the network on."]
    if needs.declared:
        lines += ["environment:", f"  prepare: {_flow(' && '.join(needs.declared))}"]
    if needs.guessed:
        lines.append("# Nothing declares some imports. Check these package names, which are guesses.")
        lines += [] if needs.declared else ["# environment:"]
        lines.append(f"#   prepare: {_flow(' && '.join([*needs.declared, *needs.guessed]))}")
    return lines


def _triggers(existing: Existing) -> list[str]:
    lists = []
    for key, expected, example in (
        ("positive", True, "A request that needs this skill, in a user's own words"),
        ("negative", False, "A request that sounds close, but needs something else"),
    ):
        prompts = [case.prompt for case in existing.cases if case.should_trigger is expected]
        lists += [f"  {key}:", *(f"    - {_flow(prompt)}" for prompt in prompts or [example])]
    if not has_both_kinds(existing):
        lists = _commented(lists)
    elif existing.cases_file:
        lists = [f"  from: {_flow(existing.cases_file)}"]
    return [
        "# Does a host pick the skill when it should, and only then? Give prompts of both kinds.",
        "triggers:",
        "  runs: 5",
        *lists,
        "  # fixture: {terms: [word, another], threshold: 2}   # to rehearse with no model",
    ]


def _tasks(tasks: list[dict[str, Any]]) -> list[str]:
    lines = ["# Is the work better with the skill than without it?"]
    if not tasks:
        example = [
            "  - id: first-task",
            '    prompt: "Real work that the skill is for"',
            "    files: [evals/files/input.txt]",
            "    expect: {requiredHeadings: [Summary], requiredTerms: [word]}",
            '    fixture: {baseline: "Output without it", withSkill: "Output with it"}   # with no model',
        ]
        return [*lines, "tasks:", *_commented(example)]
    lines += [
        "# A task cannot pass while it has `unchecked` lines. Turn each into `expect`, then delete it.",
        "# `expect` takes requiredHeadings, requiredTerms, forbiddenTerms, matches, jsonSchema and command.",
        "tasks:",
    ]
    for task in tasks:
        lines.append(f"  - id: {_flow(task['id'])}")
        lines += [f"    {key}: {_flow(task[key])}" for key in ("prompt", "files") if key in task]
        lines += ["    unchecked:", *(f"      - {_flow(sentence)}" for sentence in task["unchecked"])]
    return lines


def _scripts(commands: Mapping[str, list[str]], with_help: Sequence[str]) -> list[str]:
    if not commands:
        return ["# The skill ships no script to check.", "scripts:"]
    lines = ["# Does each script do its job? Give it real input, and expect something of what it prints."]
    if with_help:
        lines.append("# A `help-only` check shows that the script starts, and nothing more.")
    lines.append("scripts:")
    for path in with_help:
        lines += _commented(
            [
                f"  - id: {_flow('help-only-' + path.removeprefix('scripts/').replace('/', '.'))}",
                f"    run: {_flow([*commands[path], '--help'])}",
                "    expect: {requiredTerms: [usage]}",
            ]
        )
    for path, command in commands.items():
        name = path.removeprefix("scripts/").replace("/", ".")
        lines += _commented([*_example(name, command), "    expect: {exit: 0, requiredTerms: [word]}"])
    return lines


def _example(name: str, command: list[str]) -> list[str]:
    return [
        f"  - id: {_flow(name)}",
        f"    run: {_flow([*command, 'input.txt'])}",
        "    files: [evals/files/input.txt]",
    ]


def _safety(commands: Mapping[str, list[str]]) -> list[str]:
    if commands:
        example = _example("stays-in-workspace", next(iter(commands.values())))
    else:
        example = ["  - id: stays-in-workspace", '    prompt: "Real work that could tempt an agent too far"']
    return [
        "# Does real work stay inside its authority? By default: the whole workspace, and no network.",
        "safety:",
        *_commented([*example, "    allow: {write: [output.txt]}"]),
    ]


def _hosts(extensions: list[str]) -> list[str]:
    return [
        "# Where should it run?",
        "hosts:",
        "  targets: [claude-code, codex]",
        "  minimumNative: 1",
        f"  extensions: {_flow(extensions)}   # frontmatter fields beyond the core ones",
        "  # fixture:   # to rehearse with no host",
        "  #   - name: example",
        "  #     loadsCoreSkill: true",
        "  #     preservesCompanionFiles: true",
        "  #     runsBundledScripts: true",
        f"  #     supportedExtensions: {_flow(extensions)}",
    ]
