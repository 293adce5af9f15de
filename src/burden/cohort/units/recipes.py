"""The prepare and test commands that a repository's own files suggest."""

from collections.abc import Mapping
from typing import NamedTuple

from burden.capture.trial import Blob


class Recipe(NamedTuple):
    language: str
    prepare: str
    test: str


def propose(files: Mapping[str, Blob]) -> Recipe | None:
    """From the files of one revision, by path. None if it is in no language that has a recipe."""
    if "go.mod" in files:
        prepare = 'GOMODCACHE="$BURDEN_ENV/go" go mod download'
        return Recipe("Go", prepare, 'go test -json ./... | tee "$BURDEN_JUNIT"')
    if any(path.endswith(".py") for path in files):
        prepare = 'python3 -m venv "$BURDEN_ENV" && pip install --quiet pytest'
        if not files.keys().isdisjoint(("pyproject.toml", "setup.py")):
            prepare += " -e ."
        return Recipe("Python", prepare, "python3 -m pytest")
    return None
