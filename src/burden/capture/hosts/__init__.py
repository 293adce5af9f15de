"""The agent programs that Burden can drive. To add one, write its module and list it in `PROGRAMS`."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The command line's parser reads the names, and must not wait for the rest.
    from burden.capture.hosts.base import Host
    from burden.capture.wire.model import Protocol

PROGRAMS = {
    "claude-code": "claude_code:ClaudeCode",
    "codex": "codex:Codex",
    "opencode": "opencode:OpenCode",
    "gemini": "gemini:Gemini",
}
_CLASSES = PROGRAMS | {"api": "api:Api", "command": "command:CommandHost"}
NAMES = tuple(_CLASSES)
_CLASSES["literal"] = "literal:Literal"


def load(
    name: str, protocol: "Protocol" = "chat", command: Sequence[str] = ("true",), base: Path = Path()
) -> "Host":
    """Relative paths in the command start at `base`."""
    host: Host = resolve_name(f"{__name__}.{_CLASSES[name]}")(protocol, command, base)
    return host
