"""Folders that many trials share: each a tar in a store, unpacked once per machine."""

import io
import os
import tarfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from burden.capture.store import Store
from burden.core.errors import InputError

NODE_MODULES = "/node_modules"
"""Node looks here from a script at any path. A tar shared here shows only its folder of that name."""


class SharedMounts:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._unpacked: dict[str, TemporaryDirectory[str]] = {}
        self._lock = threading.Lock()

    def mounts(self, shared: Mapping[str, str]) -> dict[str, Path]:
        with self._lock:
            return {
                inside: self._folder(digest) / (inside[1:] if inside == NODE_MODULES else "")
                for inside, digest in shared.items()
            }

    def pack(self, folder: Path) -> str:
        return self.store.put(pack_folder(folder))

    def close(self) -> None:
        while self._unpacked:
            self._unpacked.popitem()[1].cleanup()

    def _folder(self, digest: str) -> Path:
        if digest not in self._unpacked:
            data = self.store.get(digest)
            if data is None:
                raise InputError(
                    "USAGE", f"The shared folder {digest} is missing from the store, or damaged."
                )
            folder = TemporaryDirectory(prefix="burden-shared-")
            try:
                unpack_folder(data, Path(folder.name))
            except tarfile.TarError as error:
                folder.cleanup()
                raise InputError(
                    "USAGE", f"The shared folder {digest} cannot be unpacked: {error}."
                ) from None
            self._unpacked[digest] = folder
        return Path(self._unpacked[digest].name)


def pack_folder(folder: Path) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        tar.add(folder, ".", filter=_anonymous)
    return data.getvalue()


def unpack_folder(data: bytes, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        # The `data` filter refuses a virtual environment's link to its interpreter, and 3.11.2 has none.
        tar.extraction_filter = lambda member, _: member
        tar.extractall(folder, _staying_within(tar, folder.resolve()))


def _staying_within(tar: tarfile.TarFile, folder: Path) -> Iterator[tarfile.TarInfo]:
    """Each is checked once those before it are in place, so nothing is written through a link."""
    for member in tar:
        names = [member.name, *([member.linkname] if member.islnk() else [])]
        if not all(Path(os.path.realpath(folder / name)).is_relative_to(folder) for name in names):
            raise tarfile.TarError(f"{member.name} leads out of it")
        if plain := _anonymous(member):
            plain.uid, plain.gid = os.getuid(), os.getgid()
            yield plain


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Times are kept, since bytecode caches and build tools go by them."""
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    member.mtime = int(member.mtime)
    member.mode = member.mode & 0o755 | (0o700 if member.isdir() else 0o600)
    return None if member.isdev() else member
