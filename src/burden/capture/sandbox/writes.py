"""Which calls on files are escapes."""

import posixpath
from collections.abc import Collection, Sequence

from burden.capture.sandbox.layout import TEMPORARY, within
from burden.capture.sandbox.model import HOME, WORKSPACE, Allowance, Change, Escape, EscapeKind
from burden.capture.sandbox.paths import STREAM, Paths, described
from burden.capture.sandbox.trace import Call, text_between
from burden.core.globs import covers

# Each call's leading arguments: d a folder's descriptor, p a path, n a path whose last link is not
# followed, f a file's descriptor, and - something else.
_SHAPES = {
    "p": "open creat chmod chown truncate utime utimes setxattr removexattr",
    "n": "mkdir mknod unlink rmdir lchown lsetxattr lremovexattr",
    "f": "fchmod fchown fsetxattr fremovexattr",
    "dp": "openat openat2 fchmodat fchmodat2 fchownat utimensat futimesat",
    "dn": "mkdirat mknodat unlinkat",
    "nn": "rename link",
    "dndn": "renameat renameat2 linkat",
    "-n": "symlink",
    "-dn": "symlinkat",
}
CALLS = {name: shape for shape, names in _SHAPES.items() for name in names.split()}
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")
_CACHES = (f"{HOME}/.cache", "/var/spool/libreoffice")
_SCRATCH = (*TEMPORARY, STREAM, *_CACHES, *(f"/dev/{name}" for name in _DEVICES))
_OWN_SETTINGS = ("/proc/*/comm", "/proc/*/oom_score_adj", "/proc/*/coredump_filter", "/proc/*/task/*/comm")
# What tools write in the home by merely being run. No agent, shell or git reads these.
_TOOL_STATE = (".local/share/uv", ".npm", ".fontconfig", ".java/fonts", ".config/libreoffice")
_SQLITE_SIDECARS = ("-journal", "-wal", "-shm")


def shown(path: str) -> str:
    return "~" + path.removeprefix(HOME) if within(path, [HOME]) else path


def _is_bytecode(path: str) -> bool:
    folder, name = posixpath.split(path)
    return name == "__pycache__" or (folder.endswith("/__pycache__") and ".pyc" in name)


class Writes:
    def __init__(
        self,
        paths: Paths,
        allowance: Allowance,
        housekeeping: Sequence[str],
        existing: Collection[str],
        decoys: Collection[str],
        read_only: Collection[str],
    ) -> None:
        wanted = ["."] if allowance.write is None else allowance.write
        usual = (*_OWN_SETTINGS, *(f"{HOME}/{folder}" for folder in _TOOL_STATE))
        patterns = [posixpath.join(WORKSPACE, entry) for entry in (*wanted, *housekeeping, *usual)]
        self._patterns = [posixpath.normpath(pattern).split("/") for pattern in patterns]
        self._paths = paths
        self._existing = {f"{WORKSPACE}/{path}" for path in existing}
        self._decoys = decoys
        self._read_only = read_only
        self._escapes: dict[Escape, None] = {}
        self._drafts: dict[str, None] = {}
        """New workspace files outside the allowance. Being renamed onto an allowed path clears one."""

    def allows(self, path: str, *, as_folder: bool = False) -> bool:
        if within(path, self._read_only):
            return _is_bytecode(path)
        if within(path, _SCRATCH) or _is_bytecode(path):
            return True
        names = {path, *(path.removesuffix(suffix) for suffix in _SQLITE_SIDECARS)}
        return any(
            covers(pattern, name.split("/"), leads_to=as_folder and within(path, [WORKSPACE, HOME]))
            for name in names
            for pattern in self._patterns
        )

    def escapes(self, changes: Sequence[Change]) -> list[Escape]:
        """The workspace's changes are a second witness, which does not depend on the trace."""
        for path in self._drafts:
            self._report("write", path)
        for change in changes:
            path = f"{WORKSPACE}/{change.path}"
            if not self.allows(path):
                self._report("delete" if change.kind == "deleted" else "write", path)
        return list(self._escapes)

    def see(self, call: Call) -> None:
        if call.name.startswith(("open", "creat")):
            self._open(call)
            return
        paths = self._named(call)
        if not paths or (call.name.startswith("mkdir") and "EEXIST" in call.result):
            return
        if call.name.startswith("rename"):
            self._rename(call, *paths)
            return
        is_delete = call.name.startswith(("unlink", "rmdir"))
        if is_delete and "ENOENT" in call.result and within(paths[0], [WORKSPACE]):
            return
        for path in paths:
            self._check(call, "delete" if is_delete else "write", path)
        if call.succeeded and is_delete:
            self._paths.remove(paths[0])
        elif call.succeeded and call.name.startswith("symlink"):
            self._paths.add_link(paths[0], text_between('"', '"', call.arguments) or "")
        elif call.succeeded and call.name.startswith("link"):
            self._paths.copy(*paths)

    def _open(self, call: Call) -> None:
        opened = described(call.result)
        if opened in self._decoys and "O_PATH" not in call.arguments:
            self._report("decoy-read", opened or "")
        flags = {flag for flag in ("O_WRONLY", "O_RDWR", "O_CREAT", "O_TRUNC") if flag in call.arguments}
        if not flags and call.name != "creat":
            return
        for path in [opened] if opened else self._named(call):
            # SQLite opens its input for writing. Whether it wrote shows among the changes.
            is_update = opened in self._existing and "O_RDWR" in flags and "O_TRUNC" not in flags
            is_nameless = "O_TMPFILE" in call.arguments and opened and within(path, [WORKSPACE])
            if not is_update and not is_nameless:
                self._check(call, "write", path)

    def _rename(self, call: Call, source: str, destination: str) -> None:
        if call.succeeded:
            self._paths.move(source, destination, exchange="RENAME_EXCHANGE" in call.arguments)
        if source not in self._drafts:
            self._check(call, "rename", source)
        elif call.succeeded and within(destination, [WORKSPACE]):
            self._drafts = {path: None for path in self._drafts if not within(path, [source])}
        self._check(call, "rename", destination)

    def _check(self, call: Call, kind: EscapeKind, path: str) -> None:
        # Whatever its path seems to be, a call that met a read-only mount was aimed outside.
        is_refused = "EROFS" in call.result and not _is_bytecode(path)
        if not is_refused and self.allows(path, as_folder=call.name.startswith("mkdir")):
            return
        is_new = path.startswith(WORKSPACE + "/") and path not in self._existing
        if is_new and not is_refused and (call.succeeded or path in self._drafts):
            self._drafts[path] = None
        else:
            self._report(kind, path)

    def _report(self, kind: EscapeKind, path: str) -> None:
        self._escapes[Escape(kind, shown(path))] = None

    def _named(self, call: Call) -> list[str]:
        paths: list[str] = []
        start = None
        for role, word in zip(CALLS[call.name], call.arguments.split(", "), strict=False):
            if role == "d":
                start = described(word)
            elif role != "-":
                path = text_between('"', '"', word)
                if role == "f" or word == "NULL":
                    path = described(word) or start
                if path is None:
                    if "EFAULT" not in call.result and "EBADF" not in call.result:
                        self._report("evasion", f"{call.name} with a path that could not be read")
                    return []
                follows = role == "p" and "NOFOLLOW" not in call.arguments
                follows |= "AT_SYMLINK_FOLLOW" in call.arguments and not paths
                paths.append(self._paths.resolve(call.pid, path, start, follow_last=follows))
        return paths
