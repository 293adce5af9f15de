"""What the paths and sizes alone show."""

import unicodedata
from collections.abc import Iterator

from burden.core.findings import Finding, Rule
from burden.core.tree import Tree
from burden.skill.layout import SKILL_FILE
from burden.skill.policy import Policy

TREE_UNPORTABLE = Rule(
    "TREE-UNPORTABLE",
    "A path that Windows or macOS cannot hold is lost, or overwrites another, when the skill is installed.",
    "Rename it.",
    under_spec="warning",
)
SIZE_LIMIT = Rule(
    "SIZE-LIMIT",
    "A long body crowds the agent's context, and hosts refuse large uploads.",
    "Make it smaller, or keep the data outside the skill.",
    under_spec="warning",
)

_WINDOWS_DEVICES = {"con", "prn", "aux", "nul", *(port + n for port in ("com", "lpt") for n in "123456789")}
_WINDOWS_FORBIDS = frozenset('<>:"\\|?*' + "".join(map(chr, range(32))))


def unportable_paths(tree: Tree) -> Iterator[Finding]:
    first_spelling: dict[tuple[str, str], str] = {}
    for path in sorted((*tree.folders, *tree.files)):
        folder, _, name = path.rpartition("/")
        twin = first_spelling.setdefault((folder, unicodedata.normalize("NFC", name).lower()), path)
        if twin != path:
            yield TREE_UNPORTABLE.finding(f"This differs from `{twin}` only by case or Unicode form.", path)
        if fault := _windows_fault(name):
            yield TREE_UNPORTABLE.finding(f"Windows cannot hold this name: {fault}.", path)


def oversize(tree: Tree, body: str, policy: Policy) -> Iterator[Finding]:
    lines = body.strip().count("\n") + 1
    if lines > policy.max_body_lines:
        message = f"The body has {lines:,} lines, and the limit is {policy.max_body_lines:,}."
        yield SIZE_LIMIT.finding(message, SKILL_FILE, fix="Move detail to files that SKILL.md links to.")
    for path, file in tree.files.items():
        if file.size > policy.max_file_bytes:
            message = f"The file has {file.size:,} bytes, and the limit is {policy.max_file_bytes:,}."
            yield SIZE_LIMIT.finding(message, path)
    total = sum(file.size for file in tree.files.values())
    if total > policy.max_bundle_bytes:
        yield SIZE_LIMIT.finding(
            f"The bundle has {total:,} bytes, and the limit is {policy.max_bundle_bytes:,}."
        )


def _windows_fault(name: str) -> str | None:
    if forbidden := _WINDOWS_FORBIDS.intersection(name):
        return f"it has {min(forbidden)!r}"
    if name.endswith((".", " ")):
        return "it ends in a dot or a space"
    if name.partition(".")[0].rstrip().lower() in _WINDOWS_DEVICES:
        return "it is reserved for a device"
    if not name.isascii() and any("\ud800" <= c <= "\udfff" for c in name):
        return "it is not valid Unicode"
    return None
