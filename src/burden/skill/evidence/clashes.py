"""Telling evidence from a skill's own file at the same path, which must never be overwritten."""

from collections.abc import Mapping

from burden.core.errors import InputError
from burden.core.tree import Tree
from burden.skill import layout

_KEYS = {
    layout.CASES: ("triggerTerms", "threshold", "cases"),
    layout.ARTIFACTS: ("contract", "baseline", "withSkill"),
    layout.CHECKS: ("scriptChecks", "safetyChecks"),
    layout.HOSTS: ("requirements", "minimumNativeHosts", "hosts"),
    layout.MANIFEST: ("manifestVersion", "algorithm", "files"),
}


def is_evidence(tree: Tree, path: str, kind: str) -> bool:
    """By its keys and not by parsing, since evidence that a merge has damaged is evidence still."""
    content = tree.read(path)
    is_bare_conflict = content.startswith(b"<<<<<<<") and b"{" not in content
    return is_bare_conflict or all(f'"{key}"'.encode() in content for key in _KEYS[kind])


def refuse_clashes(tree: Tree, kinds: Mapping[str, str]) -> None:
    """`kinds` gives, for each path that is to be written, which of the five files goes there."""
    clashes = [
        path
        for path, kind in kinds.items()
        if path in tree.folders or (path in tree.files and not is_evidence(tree, path, kind))
    ]
    clashes += sorted({path.rpartition("/")[0] for path in kinds} & tree.files.keys())
    if clashes:
        also = f" The same goes for {', '.join(f'`{path}`' for path in clashes[1:])}." if clashes[1:] else ""
        message = (
            f"A release keeps its evidence at `{clashes[0]}`, and what is there is not evidence.{also} "
            "Rename it and whatever refers to it, or remove it if it need not ship."
        )
        raise InputError("EVIDENCE-CLASH", message, tree.root / clashes[0])
