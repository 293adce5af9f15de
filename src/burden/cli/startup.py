"""For `skill check`, which runs on every commit and spends most of its time starting."""

import re
from importlib import import_module
from typing import Any

_compile = re.compile


class _LatePattern:
    def __init__(self, pattern: str, flags: int = 0) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        return getattr(_compile(*self._source), name)


def import_yaml_quickly() -> None:
    """PyYAML compiles patterns that libyaml's loader never uses, which is a tenth of a check of one skill.

    Here each is compiled when it is used. Call this before any thread starts.
    """
    re.compile = _LatePattern  # type: ignore[assignment]
    try:
        import_module("yaml")
    finally:
        re.compile = _compile
