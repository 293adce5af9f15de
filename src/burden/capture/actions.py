"""What a scripted model can have an agent do. Each host turns these into its own tool calls."""

from typing import Any, NamedTuple


class UseSkill(NamedTuple):
    name: str


class Read(NamedTuple):
    path: str


class Write(NamedTuple):
    path: str
    content: str


class Shell(NamedTuple):
    command: str


class Mcp(NamedTuple):
    server: str
    tool: str
    arguments: dict[str, Any]


Action = UseSkill | Read | Write | Shell | Mcp
