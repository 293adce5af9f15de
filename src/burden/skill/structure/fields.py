"""The frontmatter's fields, against the Agent Skills specification."""

import unicodedata
from collections.abc import Collection, Iterator
from typing import Any

from burden.core.findings import Finding, Rule
from burden.skill.layout import SKILL_FILE
from burden.skill.structure.frontmatter import CORE_FIELDS, SkillFile, identity_of, name_fault

DESCRIPTION_CHARACTERS = 1024
COMPATIBILITY_CHARACTERS = 500

NAME_INVALID = Rule(
    "NAME-INVALID",
    "Hosts use the name as a folder and as a command, so the specification limits its form.",
    "Use 1 to 64 lowercase letters and digits, with single hyphens between words.",
    under_spec="error",
)
NAME_MISMATCH = Rule(
    "NAME-MISMATCH",
    "Some hosts know a skill by its name and some by its folder, so the two must be the same.",
    "Rename the folder, or change `name`.",
    under_spec="error",
)
DESCRIPTION_INVALID = Rule(
    "DESCRIPTION-INVALID",
    "The description is all that an agent sees when it decides whether to use the skill.",
    "Say what the skill does and when to use it, as text of 1 to 1,024 characters.",
    under_spec="error",
)
FIELD_INVALID = Rule(
    "FIELD-INVALID",
    "A host may drop a core field, or the whole skill, when the field has the wrong form.",
    "Give the field the form that the specification sets, or remove it.",
    under_spec="warning",
)
EXTENSION_UNDECLARED = Rule(
    "EXTENSION-UNDECLARED",
    "A field outside the six core ones works on some hosts and is ignored or refused on others.",
    "List it under `hosts.extensions` in evals/burden.yaml. If no host needs it, move it to `metadata`.",
    under_spec="warning",
)

CLAUDE_CODE_FIELDS = (
    *("agent", "argument-hint", "arguments", "context", "disable-model-invocation", "effort", "hooks"),
    *("background", "disallowed-tools", "model", "paths", "shell", "user-invocable", "when_to_use"),
)
_FIELDS_BY_HOST = {
    "Claude Code": CLAUDE_CODE_FIELDS,
    "VS Code": ("disable-model-invocation",),
}


def judge_fields(skill: SkillFile, folder_name: str, declared: Collection[str]) -> Iterator[Finding]:
    if skill.fault:
        yield skill.fault
        return
    yield from _name(skill, folder_name)
    if fault := _text_fault(skill.fields.get("description"), DESCRIPTION_CHARACTERS):
        line = skill.lines.get("description", 1)
        yield DESCRIPTION_INVALID.finding(f"`description` {fault}.", SKILL_FILE, line)
    yield from _optional_fields(skill)
    yield from _undeclared_extensions(skill, declared)


def is_folder_name(name: str, folder_name: str) -> bool:
    """macOS may hand back a folder's accents in another Unicode form than they were typed in."""
    return unicodedata.normalize("NFC", name) == unicodedata.normalize("NFC", folder_name)


def _name(skill: SkillFile, folder_name: str) -> Iterator[Finding]:
    line = skill.lines.get("name", 1)
    name = identity_of(skill.fields).name
    if name is None:
        yield NAME_INVALID.finding(f"`name` {_text_fault(skill.fields.get('name'))}.", SKILL_FILE, line)
        return
    if fault := name_fault(name):
        yield NAME_INVALID.finding(f"The name `{name}` {fault}.", SKILL_FILE, line)
    if not is_folder_name(name, folder_name):
        message = f"The name is `{name}`, but the folder is `{folder_name}`."
        yield NAME_MISMATCH.finding(message, SKILL_FILE, line)


def _optional_fields(skill: SkillFile) -> Iterator[Finding]:
    def invalid(key: str, fault: str, fix: str | None = None) -> Finding:
        return FIELD_INVALID.finding(f"`{key}` {fault}.", SKILL_FILE, skill.lines.get(key), fix=fix)

    for key, value in skill.fields.items():
        if key == "compatibility" and (fault := _text_fault(value, COMPATIBILITY_CHARACTERS)):
            yield invalid(key, fault)
        elif key == "allowed-tools" and isinstance(value, list):
            tools = " ".join(map(str, value))
            yield invalid(key, "is a list, and must be one string", f'Write `allowed-tools: "{tools}"`.')
        elif key in ("license", "allowed-tools") and not isinstance(value, str):
            yield invalid(key, f"is {_kind(value)}, and must be text")
        elif key == "metadata" and not isinstance(value, dict):
            yield invalid(key, f"is {_kind(value)}, and must be a mapping")
        elif key == "metadata":
            for entry, held in value.items():
                if not isinstance(held, str):
                    fault = f"must hold only text, and `{entry}` is {_kind(held)}"
                    yield invalid(key, fault, "Write the value as one quoted string.")
                elif not isinstance(entry, str):
                    yield invalid(key, f"has the key `{entry}`, which is {_kind(entry)}", "Quote the key.")


def _undeclared_extensions(skill: SkillFile, declared: Collection[str]) -> Iterator[Finding]:
    for field in identity_of(skill.fields).extensions:
        if field in declared:
            continue
        hosts = [host for host, fields in _FIELDS_BY_HOST.items() if field in fields]
        known = f"It is known to {', '.join(hosts)}." if hosts else "Burden knows of no host that reads it."
        core = field.lower().replace("_", "-").replace("licence", "license")
        yield EXTENSION_UNDECLARED.finding(
            f"`{field}` is not a core field, and is not declared as a runtime extension. {known}",
            SKILL_FILE,
            skill.lines.get(field),
            fix=f"Spell it `{core}`." if core in CORE_FIELDS else None,
        )


def _text_fault(value: Any, limit: int | None = None) -> str | None:
    if value is None:
        return "is missing or empty"
    if not isinstance(value, str):
        return f"is {_kind(value)} to YAML, and must be text: put it in quotes"
    # A folded or literal block ends in a line break that its author did not write.
    length = len(value.strip())
    if limit and length > limit:
        return f"has {length:,} characters, and the limit is {limit:,}"
    return None if length else "is empty"


def _kind(value: Any) -> str:
    kinds = {type(None): "empty", bool: "a boolean", list: "a list", dict: "a mapping", str: "text"}
    return kinds.get(type(value), "a number")
