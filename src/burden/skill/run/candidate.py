"""Writing a release candidate's evidence files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from burden import __version__
from burden.core.documents import json_bytes
from burden.core.files import write_bytes
from burden.core.tree import scan
from burden.skill import layout
from burden.skill.evidence.digests import MODES, capture_digest, content_digests, is_captured
from burden.skill.evidence.model import CAPTURE_VERSION, EvidenceFile
from burden.skill.manifest import build_manifest
from burden.skill.verify import is_untouched


def sealed(path: str, file: EvidenceFile, circumstances: Mapping[str, Any]) -> dict[str, Any]:
    """The file as it is stored: labelled, versioned and, if it was captured, under its digests."""
    labels = MODES[path]
    value = {"captureVersion": CAPTURE_VERSION, labels.key: labels.fixture, **msgspec.to_builtins(file)}
    if is_captured(path, value):
        source = {"source": f"burden {__version__}", **circumstances, **(file.provenance or {})}
        value["provenance"] = source | content_digests(path, value)
        value["provenance"]["captureDigest"] = capture_digest(path, value)
    return value


def write_evidence(candidate: Path, contents: Mapping[str, bytes]) -> None:
    for path, content in contents.items():
        write_bytes(candidate / path, content, force=False)
    manifest = build_manifest(scan(candidate))
    write_bytes(candidate / layout.MANIFEST, json_bytes(manifest), force=False)


def is_untouched_candidate(folder: Path) -> bool:
    """Whether `run` made this folder, and nobody has worked in it since."""
    has_suite = (folder / layout.SUITE).is_file() or any(folder.glob(f"skills/*/{layout.SUITE}"))
    return not has_suite and is_untouched(folder)
