"""A streamed reply, event by event, and how much of it a host may have before it is on record."""

import re
from collections.abc import Iterable, Iterator

from burden.capture.wire.model import Protocol

_EVENT_END = re.compile(rb"\n\r?\n")
# Hosts run a tool as soon as its call is whole, without waiting for the stream to end.
_CALL_STARTS: dict[Protocol, bytes] = {
    "anthropic": b'"tool_use"',
    "chat": b'"function"',
    "responses": b'"call_id"',
    "gemini": b'"functionCall"',
}
_CALL_MAY_BE_WHOLE: dict[Protocol, bytes] = {
    "anthropic": b"content_block_stop",
    "chat": b'"function"',
    "responses": b'.done"',
    "gemini": b'"functionCall"',
}
_REPLY_ENDS = re.compile(
    rb'"message_(delta|stop)"|"finish_?[rR]eason":\s*"\w|\[DONE\]|"response\.(completed|incomplete|failed)"'
    rb'|"blockReason"'
)
_ERROR = re.compile(rb'"error":\s*[{"]|"type":\s*"error"')
_IDLE = re.compile(rb'\A\s*(:[^\n]*\s*)*\Z|"type":\s*"(ping|keepalive)"')
_OPENING = re.compile(
    rb'"(message_start|response\.(created|in_progress))"|"role":\s*"assistant",\s*"content":\s*""'
)
# Responses reports its usage only in the event that ends it.
_ENDINGS: dict[Protocol, bytes] = {
    "anthropic": b'data: {"type":"message_delta","delta":{"stop_reason":"max_tokens"}}\n\n'
    b'data: {"type":"message_stop"}\n\n',
    "chat": b'data: {"choices":[{"index":0,"delta":{},"finish_reason":"length"}]}\n\ndata: [DONE]\n\n',
    "responses": b"",
    "gemini": b'data: {"candidates":[{"finishReason":"MAX_TOKENS"}]}\n\n',
}


def events(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only between server-sent events, so that no key lies across a cut."""
    pending = bytearray()
    for chunk in chunks:
        searched = max(0, len(pending) - 2)
        pending += chunk
        while end := _EVENT_END.search(pending, searched):
            yield bytes(pending[: end.end()])
            del pending[: end.end()]
            searched = 0
    if pending:
        yield bytes(pending)


def as_if_ended(protocol: Protocol, body: bytes) -> bytes:
    """A broken stream, mended only so that the usage which it did report can be read."""
    return b"".join(event for event in events([body]) if _is_sound(event)) + _ENDINGS[protocol]


def is_idle(event: bytes) -> bool:
    """It only keeps the connection open."""
    return _IDLE.search(event) is not None


def is_opening(event: bytes) -> bool:
    """It comes before the model has said anything."""
    return is_idle(event) or _OPENING.search(event) is not None


def error_in(body: bytes) -> bytes:
    """The last event that reports one, if any."""
    return next(filter(_ERROR.search, reversed([*events([body])])), b"")


def _is_sound(event: bytes) -> bool:
    return _EVENT_END.search(event) is not None and _ERROR.search(event) is None


class ToolCallBarrier:
    """Lets events through up to the first that a host could act on."""

    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._calling = False
        self._holding = False

    def lets_through(self, event: bytes) -> bool:
        self._calling = self._calling or _CALL_STARTS[self._protocol] in event
        self._holding = (
            self._holding
            or (self._calling and _CALL_MAY_BE_WHOLE[self._protocol] in event)
            or _REPLY_ENDS.search(event) is not None
            or not _is_sound(event)
        )
        return not self._holding
