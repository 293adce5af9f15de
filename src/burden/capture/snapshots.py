"""A tree of files held in memory, and the one tar that stands for it."""

import io
import tarfile
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from msgspec import Struct

from burden.capture.trial import Blob
from burden.core import limits
from burden.core.archives import BoundedIndex
from burden.core.errors import InputError

TOOL_CACHES = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}


class Snapshot(Struct, frozen=True):
    files: dict[str, Blob] = {}
    links: dict[str, str] = {}

    @property
    def paths(self) -> set[str]:
        return {*self.files, *self.links}

    @property
    def entries(self) -> dict[str, Blob | str]:
        return {**self.files, **self.links}

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple(sorted({folder for path in self.paths for folder in folders_of(path)}))

    def only(self, is_kept: Callable[[str], bool]) -> "Snapshot":
        return Snapshot(
            {path: blob for path, blob in self.files.items() if is_kept(path)},
            {path: target for path, target in self.links.items() if is_kept(path)},
        )

    def changed_from(self, base: "Snapshot") -> "Snapshot":
        """What is new or different here. `base.paths - self.paths` is the rest of the change."""
        old, new = base.entries, self.entries
        return self.only(lambda path: new[path] != old.get(path))

    def under(self, top: "Snapshot", deleted: Collection[str] = ()) -> "Snapshot":
        """With `top` laid over it. Whatever is in the way goes, so nothing is written through a link."""
        taken = top.paths
        gone = {*taken, *top.folders, *deleted}
        kept = self.only(lambda path: path not in gone and taken.isdisjoint(folders_of(path)))
        return Snapshot(kept.files | top.files, kept.links | top.links)

    def to_tar(self, comment: str = "") -> bytes:
        """Equal trees give equal bytes."""
        stream = io.BytesIO()
        headers = {"comment": comment} if comment else {}
        with tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT, pax_headers=headers) as tar:
            for path in sorted(self.paths):
                member = tarfile.TarInfo(path)
                if path in self.links:
                    member.type, member.linkname = tarfile.SYMTYPE, self.links[path]
                    tar.addfile(member)
                else:
                    blob = self.files[path]
                    member.size, member.mode = len(blob.data), 0o755 if blob.executable else 0o644
                    tar.addfile(member, io.BytesIO(blob.data))
        return stream.getvalue()

    @classmethod
    def from_tar(cls, data: bytes, source: str | Path = "") -> "Snapshot":
        return cls.read_tar(io.BytesIO(data), source)

    @classmethod
    def read_tar(cls, archive: BinaryIO, source: str | Path) -> "Snapshot":
        """Every header is measured before the first file is read."""
        tree, size, bounded = cls({}, {}), 0, BoundedIndex(archive, source)
        try:
            with tarfile.open(fileobj=bounded, mode="r:") as tar:
                for number, member in enumerate(tar, 1):
                    size += abs(member.size)
                    limits.check_bundle_size(number, size, source)
                bounded.listed()
                for member in tar:
                    if member.issym():
                        tree.links[member.name] = member.linkname
                    elif member.isfile() and (stream := tar.extractfile(member)):
                        tree.files[member.name] = Blob(stream.read(), bool(member.mode & 0o100))
                    elif not member.isdir():
                        raise tarfile.TarError(f"{member.name} is neither a file nor a link")
        except MemoryError:
            raise limits.out_of_memory(source) from None
        except (tarfile.TarError, ValueError, OverflowError) as error:
            if _is_comment_alone(archive):
                return cls({}, {})
            raise InputError("SOURCE-INVALID", f"This archive cannot be read: {error}.", source) from None
        return tree.checked(source)

    def checked(self, source: str | Path) -> "Snapshot":
        """Itself, if laying it out in a folder can write nowhere else."""
        paths = self.paths
        for path in sorted(paths):
            is_odd = "\0" in path + self.links.get(path, "") or any(
                part.lower() in ("", ".", "..", ".git") for part in path.split("/")
            )
            is_twice = path in self.files and path in self.links
            if is_odd or is_twice or not paths.isdisjoint(folders_of(path)):
                raise InputError("SOURCE-INVALID", f"`{path}` is not safe to unpack.", source)
        return self


def _is_comment_alone(archive: BinaryIO) -> bool:
    """`tarfile` writes a comment with no entry after it, and then cannot read that."""
    archive.seek(0)
    data = archive.read(limits.MIB)
    comment = data[tarfile.BLOCKSIZE :].partition(b" comment=")[2].rpartition(b"\n")[0]
    return data == Snapshot().to_tar(comment.decode(errors="replace"))


def folders_of(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents[:-1]]
