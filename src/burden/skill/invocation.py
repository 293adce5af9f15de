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


def is_called_by_name(tree: Tree) -> bool:
    return bool(switches(tree))


def switches(tree: Tree) -> list[str]:
    """The fields by which the author turned automatic use off."""
    fields = read_skill_file(tree).fields if SKILL_FILE in tree.files else {}
    is_set = {
        NO_MODEL_INVOCATION: str(fields.get(NO_MODEL_INVOCATION)).lower() == "true",
        NO_IMPLICIT_INVOCATION: _codex_policy(tree).get(NO_IMPLICIT_INVOCATION) is False,
    }
    return [field for field in is_set if is_set[field]]


def without_call(prompt: str, name: str) -> str:
    """Without a leading `/name` or `$name`, since each host has a form of its own. It may be empty."""
    return re.sub(rf"\A\s*[/$](?:[\w-]+:)?{re.escape(name)}(?:\s+|\Z)", "", prompt)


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
