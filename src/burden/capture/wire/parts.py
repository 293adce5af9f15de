"""What the APIs have in common: roles, content, tool calls, ids and token counts."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from burden.capture.wire.fields import Json, all_text, child, children, count, load_object, text
from burden.capture.wire.model import Request, Role, ToolCall, Usage

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_MEDIA = {"image", "image_url", "input_image", "input_audio", "file", "input_file", "base64"}
_REASONING = {"thinking", "redacted_thinking", "reasoning"}


def role_of(name: str) -> Role:
    if name not in _ROLES:
        raise ValueError("a message has no known `role`.")
    return _ROLES[name]


def content(parent: Json, key: str) -> str:
    """Content that is either text or a list of typed blocks."""
    if isinstance(parent.get(key), str):
        return text(parent, key)
    return joined(map(block_text, children(parent, key)))


def block_text(block: Json) -> str:
    """A block of an unknown type gives all its text, so that nothing shown to a model is missed."""
    kind, source = text(block, "type"), block.get("source")
    if kind in _MEDIA | _REASONING or (isinstance(source, dict) and source.get("type") == "base64"):
        return ""
    if kind in ("text", "input_text", "output_text"):
        return text(block, "text")
    return text(block, "refusal") if kind == "refusal" else all_text(block)


def joined(pieces: Iterable[str]) -> str:
    return "\n".join(filter(None, pieces))


def tool_texts(definitions: Iterable[tuple[str, Json]]) -> dict[str, str]:
    tools: dict[str, list[str]] = {}
    for name, definition in definitions:
        tools.setdefault(name, []).append(all_text(definition))
    return {name: joined(texts) for name, texts in tools.items()}


def read_call(name: str, arguments: Any, call_id: str) -> ToolCall:
    """Arguments come as an object or as JSON text. What a model got wrong is kept as text."""
    if arguments is None or isinstance(arguments, dict):
        return ToolCall(name, arguments or {}, call_id)
    if not isinstance(arguments, str):
        return ToolCall(name, json.dumps(arguments), call_id)
    try:
        return ToolCall(name, load_object(arguments.strip() or "{}"), call_id)
    except ValueError:
        return ToolCall(name, arguments, call_id)


def arguments_text(call: ToolCall) -> str:
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def arguments_object(call: ToolCall) -> Json:
    """For the APIs that have no free-form tools."""
    return {"input": call.arguments} if isinstance(call.arguments, str) else call.arguments


def with_ids(calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
    """One turn's calls. A missing id is made from the call, so it is the same in every request."""
    seen: Counter[str] = Counter()
    named = []
    for call in calls:
        digest = _digest([call.name, call.arguments])
        seen[digest] += 1
        named.append(call if call.id else replace(call, id=f"call_{digest}_{seen[digest]}"))
    return tuple(named)


def reply_id(prefix: str, request: Request) -> str:
    """Differs at each step of a conversation, since hosts merge messages that share an id."""
    return prefix + _digest([len(request.turns), request.text])


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class UsageKeys(NamedTuple):
    """OpenAI's two APIs lay out token counts alike, under different names."""

    input: str
    output: str

    def read(self, usage: Json) -> Usage | None:
        if usage.get(self.input) is None or usage.get(self.output) is None:
            return None
        shown, cache = count(usage, self.input), child(usage, f"{self.input}_details")
        return Usage(
            input=shown,
            # Some compatible servers count reasoning in the total alone.
            output=max(count(usage, self.output), count(usage, "total_tokens") - shown),
            cached=count(cache, "cached_tokens"),
            cache_written=count(cache, "cache_write_tokens"),
            reasoning=count(child(usage, f"{self.output}_details"), "reasoning_tokens"),
        )

    def write(self, usage: Usage) -> Json:
        return {
            self.input: usage.input,
            f"{self.input}_details": {
                "cached_tokens": usage.cached,
                "cache_write_tokens": usage.cache_written,
            },
            self.output: usage.output,
            f"{self.output}_details": {"reasoning_tokens": usage.reasoning},
            "total_tokens": usage.input + usage.output,
        }
