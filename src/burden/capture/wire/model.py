"""A model request and its reply, whichever API carried them."""

from typing import Any, Literal

from msgspec import Struct

Protocol = Literal["anthropic", "chat", "responses", "gemini"]
Role = Literal["system", "user", "assistant", "tool"]


class ToolCall(Struct, frozen=True):
    name: str
    arguments: dict[str, Any] | str
    """Text for a free-form tool, and for arguments that are not a JSON object."""
    id: str = ""


class Turn(Struct, frozen=True):
    role: Role
    text: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    """On a `tool` turn: the call that it answers."""
    is_error: bool | None = None


class Request(Struct, frozen=True):
    protocol: Protocol
    model: str
    stream: bool
    tools: dict[str, str]
    """By name, all the text of each tool's definition."""
    turns: tuple[Turn, ...]

    @property
    def text(self) -> str:
        """All that the model is shown."""
        return "\n".join((*self.tools.values(), *(turn.text for turn in self.turns)))


class Usage(Struct, frozen=True, omit_defaults=True, rename="camel"):
    input: int = 0
    """Cached tokens included."""
    output: int = 0
    """Reasoning tokens included."""
    cached: int = 0
    cache_written: int = 0
    reasoning: int = 0


class Reply(Struct, frozen=True):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    usage: Usage | None = None
    """None if the endpoint reported none."""
    model: str = ""
    """The model that really answered."""
    cut_short: bool = False
    """The model ran out of output tokens, paused, or was filtered, so it never finished its turn."""
    tier: str = ""
    """The class of service that it was billed at, such as `flex` or `fast`."""
    cached_for_an_hour: int = 0
    """The part of `usage.cache_written` that has the higher price."""
    withheld: str = ""
    """Why the endpoint kept the answer back, in its own word, such as `content_filter`."""
