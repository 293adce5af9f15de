"""How a skill's author wants it to be invoked."""

import re

from burden.core.errors import InputError
from burden.core.files import decode
from burden.core.tree import Tree
from burden.core.yaml_text import parse_yaml
from burden.skill.layout import SKILL_FILE
from burden.skill.structure.frontmatter import read_skill_file

CODEX_FILE = "agents/openai.yaml"
NO_MODEL_INVOCATION, NO_IMPLICIT_INVOCATION = "disable-model-invocation", "allow_implicit_invocation"
_YES = ("true", "yes", "on", "1")
"""As Claude Code reads a switch."""
_READ_BY = {
    "claude-code": (NO_MODEL_INVOCATION, f"`{NO_MODEL_INVOCATION}: true` in {SKILL_FILE}"),
    "codex": (NO_IMPLICIT_INVOCATION, f"`policy: {{{NO_IMPLICIT_INVOCATION}: false}}` in {CODEX_FILE}"),
}


def is_called_by_name(tree: Tree) -> bool:
    return bool(switches(tree))


def switches(tree: Tree, fields: dict[object, object] | None = None) -> list[str]:
    """The fields by which the author turned automatic use off. `fields` saves reading them again."""
    is_set = {
        NO_MODEL_INVOCATION: str((fields or _fields(tree)).get(NO_MODEL_INVOCATION)).lower() in _YES,
        NO_IMPLICIT_INVOCATION: _codex_policy(tree).get(NO_IMPLICIT_INVOCATION) is False,
    }
    return [field for field in is_set if is_set[field]]


def without_call(prompt: str, name: str) -> str:
    """Without a leading `/name` or `$name`, since each host has a form of its own. It may be empty."""
    return re.sub(rf"\A\s*[/$](?:[\w-]+:)?{re.escape(name)}(?:\s+|\Z)", "", prompt)


def names_skill(prompt: str, name: str) -> bool:
    """A name of one word, such as `pdf`, counts only as a call, or where the prompt says it is a skill."""
    exact, words = re.escape(name), "[ -]".join(map(re.escape, name.split("-")))
    start, end, mark = r"(?<![\w./-])", r"(?![\w/-]|\.\w)", "[`'\"*]*"
    forms = [
        rf"(?<![^\s`'\"(])[/$](?:[\w-]+:)?{exact}{end}",
        rf"{start}{words}{mark} skill\b",
        rf"\bskill(?::| called| named)? {mark}{exact}{end}",
        rf"\bskills/{exact}(?![\w-])",
        *([start + exact + end] if "-" in name else []),
    ]
    return bool(re.search("|".join(forms), prompt, re.IGNORECASE))


def why_offered(tree: Tree, host: str) -> str:
    """Why a host would offer its model a skill that is only to be called by name."""
    ignored = switches(tree) or [NO_MODEL_INVOCATION]
    switch, setting = _READ_BY.get(host, ("", ""))
    said = f"{host} ignores {' and '.join(f'`{field}`' for field in ignored)}"
    if not switch:
        return f"{said}, and has no such field"
    return f"{said} in this version" if switch in ignored else f"{said}, and reads {setting} instead"


def example_paths(tree: Tree) -> list[str]:
    """For each glob in `paths`, a path that it matches."""
    value = _fields(tree).get("paths")
    text = ",".join(map(str, value)) if isinstance(value, list) else value if isinstance(value, str) else ""
    while (shorter := re.sub(r"\{([^{},]*)[^{}]*\}", r"\1", text)) != text:
        text = shorter
    globs = [glob for glob in map(str.strip, text.split(",")) if glob and not glob.startswith("!")]
    return list(dict.fromkeys(map(_example, globs)))


def _example(glob: str) -> str:
    glob = re.sub(r"\[([^]])[^]]*\]", lambda found: "_" if found[1] in "!^" else found[1], glob)
    glob = re.sub(r"/\Z", "/*", glob).replace("**/", "").lstrip("/")
    return re.sub(r"\*+", "example", glob).replace("?", "x")


def _fields(tree: Tree) -> dict[object, object]:
    return read_skill_file(tree).fields if SKILL_FILE in tree.files else {}


def _codex_policy(tree: Tree) -> dict[str, object]:
    """Codex ignores a file that it cannot read."""
    if CODEX_FILE not in tree.files:
        return {}
    try:
        settings = parse_yaml(decode(tree.read(CODEX_FILE), CODEX_FILE), CODEX_FILE)
    except InputError:
        return {}
    policy = settings.get("policy") if isinstance(settings, dict) else None
    return policy if isinstance(policy, dict) else {}
