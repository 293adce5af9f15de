"""Reading a library: what a host would list of each skill, and the prompts of its suite."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from burden.core.errors import InputError, from_os_error
from burden.core.files import read_bytes
from burden.core.findings import Finding, Rule
from burden.core.status import Status
from burden.core.tree import Tree, scan
from burden.skill.invocation import names_skill, switches
from burden.skill.layout import EVALS, NO_PART_OF_A_SOURCE, SKILL_FILE, SUITE
from burden.skill.plugin import MANIFESTS, plugin_around
from burden.skill.structure.file_types import LITTER_FOLDERS
from burden.skill.structure.frontmatter import identity_of, read_skill_file
from burden.skill.suite.existing import find_existing
from burden.skill.suite.read import read_trigger_cases

SUITE_UNREAD = Rule(
    "CATALOG-SUITE-UNREAD",
    "A suite could not be read, so its prompts say nothing of which skills compete.",
    "Correct the file. `burden skill run --dry-run` on the skill reads it in full.",
    "warning",
)
_SHORTEST_LINE = 16
"""A shorter one is a fence or a stock heading."""


class Entry(NamedTuple):
    name: str
    path: str
    status: Status
    description: str = ""
    when_to_use: str = ""
    switches: Sequence[str] = ()
    """The fields that turn automatic use off."""
    lines: NDArray[np.uint32] = np.empty(0, np.uint32)
    """A checksum of each distinct line of its body."""
    prompts: Sequence[str] = ()
    """Those that should trigger it, and do not name it."""
    named: int = 0
    """How many more name it."""

    @property
    def file(self) -> str:
        return f"{self.path}/{SKILL_FILE}"


def tree_of(entry: Entry) -> Tree:
    return scan(Path(entry.path), skip=NO_PART_OF_A_SOURCE | LITTER_FOLDERS)


def read_entry(entry: Entry, findings: list[Finding]) -> Entry:
    """`entry` is what `check` said of the skill. It has also said why one cannot be read."""
    try:
        tree = tree_of(entry)
        if SKILL_FILE not in tree.files:
            return entry
        skill = read_skill_file(tree)
        turned_off = switches(tree, skill.fields)
    except (InputError, OSError):
        return entry
    lines = {line.strip() for line in (skill.body or "").lower().encode().split(b"\n")}
    when = skill.fields.get("when_to_use")
    positive = _positive_prompts(tree, findings)
    prompts = [prompt for prompt in positive if not _names(prompt, entry.name)]
    return entry._replace(
        description=identity_of(skill.fields).description or "",
        when_to_use=when.strip() if isinstance(when, str) else "",
        switches=turned_off,
        lines=np.array(sorted({crc32(line) for line in lines if len(line) >= _SHORTEST_LINE}), np.uint32),
        prompts=prompts,
        named=len(positive) - len(prompts),
    )


def _names(prompt: str, name: str) -> bool:
    """The first test spares most skills a pattern of their own, which is slow to compile."""
    is_spelled = name.casefold().replace("-", " ") in prompt.casefold().replace("-", " ")
    return is_spelled and names_skill(prompt, name)


def _positive_prompts(tree: Tree, findings: list[Finding]) -> list[str]:
    try:
        if os.path.lexists(tree.root / SUITE):
            return [case.prompt for case in read_trigger_cases(tree.root / SUITE, tree.root) if case.expected]
        existing = find_existing(tree, at_plugin_root=_may_share_a_suite(tree.root), for_a_suite=False)
    except (InputError, OSError) as error:
        fault = error if isinstance(error, InputError) else from_os_error(error, tree.root)
        findings.append(SUITE_UNREAD.finding(fault.message, fault.path, fault.line))
        return []
    errors = (one for one in existing.findings if one.severity == "error")
    findings += [SUITE_UNREAD.finding(one.message, one.path, one.line) for one in errors]
    return [label.prompt for label in existing.cases if label.expected]


def _may_share_a_suite(skill: Path) -> bool:
    """Else a plugin of a thousand skills would be listed a thousand times."""
    root = plugin_around(skill)
    if root is None:
        return False
    manifests = (root / name for name in MANIFESTS)
    return (root / EVALS).is_dir() or any(
        one.is_file() and b'"evals"' in read_bytes(one) for one in manifests
    )
