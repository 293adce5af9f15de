"""The files that a run left, as a grader asks for them."""

import posixpath
from collections.abc import Iterable

from burden.capture.documents import NotText, text_of
from burden.capture.runner import Runner
from burden.capture.trial_files import Workspace
from burden.core.globs import covers
from burden.core.graders.base import Run, UnknownError


class LeftFiles(Run):
    def __init__(self, runner: Runner, workspace: Workspace) -> None:
        super().__init__("")
        self._runner, self._workspace = runner, workspace

    def paths(self, pattern: str) -> Iterable[str]:
        paths, (folder, name) = self._workspace.paths, posixpath.split(pattern)
        # As it is spelt first, since brackets are in real names, such as [id].tsx.
        if posixpath.normpath(posixpath.join(self._workspace.resolve(folder) or folder, name)) in paths:
            return [pattern]
        return [path for path in paths if covers(pattern.split("/"), path.split("/"))]

    def file_text(self, path: str) -> str | None:
        if (real := self._workspace.resolve(path)) is None:
            raise UnknownError(f"{path} is a link that leads out of the workspace.", "BLOCKED")
        blob = self._workspace.files.get(real)
        return self._text_of(path, blob.data) if blob else None

    def _text_of(self, name: str, data: bytes) -> str:
        try:
            return text_of(self._runner, name, data)
        except NotText as reason:
            raise UnknownError(str(reason), "BLOCKED") from None
