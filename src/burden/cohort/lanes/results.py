"""Each lane's exact result, kept in the study's folder as changes against the unit's base."""

from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.cohort.study.model import Digest, LaneName
from burden.core.digests import digest_bytes, digest_document
from burden.core.errors import InputError, from_os_error
from burden.core.files import write_bytes
from burden.core.typed import StrictModel

RESULTS_FOLDER = "results"


class KeptResult(StrictModel):
    result_version: Literal[1]
    unit: str
    lane: LaneName
    revision: Digest
    explanation: str
    files: dict[str, Blob]
    """Those that are new, or differ from the base's."""
    links: dict[str, str]
    deleted: list[str]


class _Versioned(msgspec.Struct, rename="camel"):
    result_version: int


class LaneResult(NamedTuple):
    tree: Snapshot
    explanation: str


def revision_of(tree: Snapshot) -> str:
    files = {path: (digest_bytes(blob.data), blob.executable) for path, blob in tree.files.items()}
    return digest_bytes(msgspec.json.encode({"files": files, "links": tree.links}, order="sorted"))


def keep_result(
    folder: Path, unit_id: str, lane: LaneName, tree: Snapshot, base: Snapshot, explanation: str
) -> str:
    """Returns the revision."""
    revision, changed = revision_of(tree), tree.changed_from(base)
    deleted = sorted((base.files.keys() - tree.files.keys()) | (base.links.keys() - tree.links.keys()))
    kept = KeptResult(1, unit_id, lane, revision, explanation, changed.files, changed.links, deleted)
    data = msgspec.json.encode(kept, order="sorted")
    write_bytes(result_path(folder, unit_id, lane, revision), data, force=True)
    return revision


def load_result(folder: Path, unit_id: str, lane: LaneName, revision: str, base: Snapshot) -> LaneResult:
    path = result_path(folder, unit_id, lane, revision)
    if not path.exists():
        message = f"The {lane}'s result for {unit_id} is not kept here. Restore it, if Burden ran this lane."
        raise InputError("FILE-MISSING", message, path)
    kept = _read(path)
    deleted = set(kept.deleted)
    rest = base.only(lambda name: name not in deleted)
    tree = Snapshot(rest.files | kept.files, rest.links | kept.links)
    if revision_of(tree) != revision:
        message = f"This is no longer the {lane}'s result for {unit_id} that the ledger names. Restore it."
        raise InputError("DOCUMENT-INVALID", message, path)
    return LaneResult(tree, kept.explanation)


def result_path(folder: Path, unit_id: str, lane: LaneName, revision: str) -> Path:
    """A unit's id may be any text, so it is no part of the name."""
    name = digest_document([unit_id, lane, revision]).removeprefix("sha256:")
    return folder / RESULTS_FOLDER / f"{name}.json"


def _read(path: Path) -> KeptResult:
    try:
        data = path.read_bytes()
        if msgspec.json.decode(data, type=_Versioned).result_version > 1:
            raise InputError("VERSION-NEWER", "A newer Burden wrote this result. Upgrade Burden.", path)
        return msgspec.json.decode(data, type=KeptResult)
    except OSError as error:
        raise from_os_error(error, path) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError("DOCUMENT-INVALID", f"This result is damaged ({error}). Restore it.", path) from None
