"""The manifest: a digest for every file of a bundle but itself."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from burden.core.digests import DIGEST_PATTERN, digest_bytes
from burden.core.documents import json_bytes, parse_json
from burden.core.errors import InputError
from burden.core.files import decode, write_bytes
from burden.core.findings import Finding, Rule, json_pointer
from burden.core.status import Status, pass_if
from burden.core.tree import Tree, is_normal_path, scan
from burden.core.typed import Theirs
from burden.skill.evidence.clashes import refuse_clashes
from burden.skill.layout import MANIFEST

MANIFEST_INVALID = Rule(
    "MANIFEST-INVALID",
    "A manifest that breaks its format cannot show that a bundle arrived intact.",
    "Rebuild it with `burden skill manifest`.",
)
MANIFEST_MISMATCH = Rule(
    "MANIFEST-MISMATCH",
    "A file is missing, unexpected or changed, so this is not the bundle that was released.",
    "Get a clean copy. If the change is your own, build the candidate again with `burden skill run`.",
)


class Manifest(Theirs):
    manifest_version: Literal[1]
    algorithm: Literal["sha256"]
    files: dict[str, str]


class InstalledTree(NamedTuple):
    status: Status
    findings: list[Finding]
    missing: list[str]
    unexpected: list[str]
    mismatched: list[str]


def build_manifest(digests: Mapping[str, str]) -> dict[str, Any]:
    files = {path: digests[path] for path in sorted(digests) if path != MANIFEST}
    return {"manifestVersion": 1, "algorithm": "sha256", "files": files}


def write_manifest(root: Path) -> str:
    """Rebuild the manifest, and give the digest of its bytes."""
    tree = scan(root)
    for path in (*tree.links, *tree.special):
        message = "A manifest lists only regular files. Put one in its place, or remove it."
        raise InputError("FILE-UNUSABLE", message, root / path)
    for path in tree.files:
        if not is_normal_path(path) or re.search("[\ud800-\udfff]", path):
            message = "A manifest cannot list a name with a backslash, a drive or invalid UTF-8. Rename it."
            raise InputError("FILE-UNUSABLE", message, root / path)
    refuse_clashes(tree, {MANIFEST: MANIFEST})
    content = json_bytes(_earlier_keys(tree) | build_manifest(tree.digests()))
    write_bytes(root / MANIFEST, content, force=True)
    return digest_bytes(content)


def parse_manifest(content: bytes, shown: str) -> object:
    path = shown_path(shown, MANIFEST)
    return parse_json(decode(content, path), path).value


def judge_installed_tree(manifest_value: object, digests: Mapping[str, str], shown: str) -> InstalledTree:
    invalid = [
        MANIFEST_INVALID.finding(message, shown_path(shown, MANIFEST), pointer=pointer)
        for pointer, message in _format_faults(manifest_value)
    ]
    if invalid or not isinstance(manifest_value, dict):
        return InstalledTree(Status.FAIL, invalid, [], [], [])
    listed = manifest_value["files"]
    missing = sorted(listed.keys() - digests.keys())
    unexpected = sorted(digests.keys() - listed.keys() - {MANIFEST})
    mismatched = sorted(path for path in listed.keys() & digests.keys() if listed[path] != digests[path])
    findings = [
        MANIFEST_MISMATCH.finding(message, shown_path(shown, path))
        for paths, message in (
            (mismatched, "This file has changed since the manifest was written."),
            (missing, "The manifest lists this file, and it is missing."),
            (unexpected, "This file is not in the manifest."),
        )
        for path in paths
    ]
    return InstalledTree(pass_if(not findings), findings, missing, unexpected, mismatched)


def shown_path(shown: str, path: str) -> str:
    return Path(os.path.join(shown, path)).as_posix()


def _format_faults(value: object) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict):
        yield "", "The manifest is not a JSON object."
        return
    version = value.get("manifestVersion")
    if type(version) is int and version > 1:
        yield "/manifestVersion", f"This is version {version}, and this Burden reads up to 1. Upgrade Burden."
        return
    if type(version) is not int or version != 1:
        yield "/manifestVersion", "`manifestVersion` must be the number 1."
    if value.get("algorithm") != "sha256":
        yield "/algorithm", "`algorithm` must be `sha256`."
    files = value.get("files")
    if not isinstance(files, dict):
        yield "/files", "`files` must map each path to its digest."
        return
    for path, digest in files.items():
        pointer = json_pointer("files", path)
        if path == MANIFEST:
            yield pointer, "The manifest lists itself."
        elif not is_normal_path(path):
            yield pointer, f"`{path}` is not a normalized, relative POSIX path."
        elif not isinstance(digest, str) or not re.fullmatch(DIGEST_PATTERN, digest):
            yield pointer, f"The digest of `{path}` is not `sha256:` and 64 lowercase hex digits."


def _earlier_keys(tree: Tree) -> dict[str, Any]:
    """Other tools keep keys of their own here. A manifest that does not parse has none to keep."""
    if MANIFEST not in tree.files:
        return {}
    content = tree.read(MANIFEST)
    try:
        earlier = parse_manifest(content, str(tree.root))
    except InputError:
        return {}
    return earlier if isinstance(earlier, dict) else {}
