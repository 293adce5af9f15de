"""OpenAI Chat Completions, and the many servers that imitate it."""

from burden.capture.wire import parts, sse
from burden.capture.wire.fields import Json, child, children, count, required, text
from burden.capture.wire.model import Reply, Request, ToolCall, Turn, Usage
from burden.capture.wire.parts import UsageKeys

_USAGE = UsageKeys("prompt_tokens", "completion_tokens")
_CUT_SHORT = ("length", "model_length", "content_filter")
_FAILED = ("error", "abort", "insufficient_system_resource")


def serves(path: str) -> bool:
    return path.endswith("/chat/completions")


def read_request(path: str, body: Json) -> Request:
    turns = tuple(
        Turn(
            parts.role_of(text(message, "role")),
            _said(message),
            _calls(message),
            text(message, "tool_call_id"),
        )
        for message in required(children(body, "messages"), "messages")
    )
    definitions = [
        child(tool, "function") or child(tool, "custom") or tool for tool in children(body, "tools")
    ]
    tools = parts.tool_texts((text(tool, "name"), tool) for tool in definitions + children(body, "functions"))
    return Request("chat", text(body, "model"), body.get("stream") is True, tools, turns)


def read_whole(body: Json) -> Reply:
    choice = required(children(body, "choices"), "choices")[0]
    if choice.get("error"):
        raise sse.reported(choice)
    reason = text(choice, "finish_reason")
    if not reason:
        raise ValueError("it ends before a `finish_reason`.")
    if reason in _FAILED:
        raise ValueError(f"the endpoint gave up, with the reason `{reason}`.")
    message = child(choice, "message")
    if not message and reason not in _CUT_SHORT:
        raise ValueError("it has no `message`.")
    if reason == "tool_calls" and not _calls(message):
        raise ValueError("it ends with a tool call, and holds none.")
    usage = _USAGE.read(child(body, "usage"))
    model, tier = text(body, "model"), text(body, "service_tier")
    withheld = reason if reason == "content_filter" else ""
    return Reply(_said(message), _calls(message), usage, model, reason in _CUT_SHORT, tier, withheld=withheld)


def read_stream(events: list[Json]) -> Reply:
    choices = [choice for event in events for choice in children(event, "choices") if not choice.get("index")]
    deltas = [child(choice, "delta") for choice in choices]
    message = {
        "content": "".join(map(_said, deltas)),
        "tool_calls": _assembled([piece for delta in deltas for piece in _call_entries(delta)]),
    }
    return read_whole(_latest(events) | {"choices": [_latest(choices) | {"message": message}]})


def write_whole(request: Request, reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": parts.arguments_text(call)},
            }
            for call in parts.with_ids(reply.calls)
        ]
    reason = "length" if reply.cut_short else "tool_calls" if reply.calls else "stop"
    return {
        "id": parts.reply_id("chatcmpl-", request),
        "object": "chat.completion",
        "created": 0,
        "model": reply.model or request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": _USAGE.write(reply.usage or Usage()),
    }


def write_stream(request: Request, reply: Reply) -> bytes:
    chunk = write_whole(request, reply)
    chunk["object"] = "chat.completion.chunk"
    (choice,), usage = chunk.pop("choices"), chunk.pop("usage")
    delta = choice.pop("message")
    for index, call in enumerate(delta.get("tool_calls", ())):
        call["index"] = index
    first = chunk | {"choices": [choice | {"delta": delta, "finish_reason": None}]}
    last = chunk | {"choices": [choice | {"delta": {}}], "usage": usage}
    return sse.unnamed([first, last]) + sse.DONE


def _said(message: Json) -> str:
    return parts.content(message, "content") + text(message, "refusal")


def _call_entries(message: Json) -> list[Json]:
    older = child(message, "function_call")
    return children(message, "tool_calls") or ([{"function": older}] if older else [])


def _calls(message: Json) -> tuple[ToolCall, ...]:
    return tuple(map(_call, _call_entries(message)))


def _call(entry: Json) -> ToolCall:
    if custom := child(entry, "custom"):
        return ToolCall(text(custom, "name"), text(custom, "input"), text(entry, "id"))
    function = child(entry, "function")
    return parts.read_call(text(function, "name"), function.get("arguments"), text(entry, "id"))


def _latest(objects: list[Json]) -> Json:
    return {key: value for item in objects for key, value in item.items() if value}


def _assembled(pieces: list[Json]) -> list[Json]:
    calls: list[list[Json]] = []
    open_at: dict[int, list[Json]] = {}
    for piece in pieces:
        index = count(piece, "index")
        if index not in open_at or _starts_another(open_at[index][0], piece):
            open_at[index] = []
            calls.append(open_at[index])
        open_at[index].append(piece)
    return [_whole_call(call) for call in calls]


def _starts_another(first: Json, piece: Json) -> bool:
    """Some servers give every call the index 0, or none. Others repeat the name in each piece."""
    before, now = child(first, "function"), child(piece, "function")
    if not (before.get("name") and now.get("name")):
        return False
    if first.get("id") and piece.get("id"):
        return bool(first["id"] != piece["id"])
    was_whole = bool(before.get("arguments")) and isinstance(_call(first).arguments, dict)
    return was_whole or before["name"] != now["name"]


def _whole_call(pieces: list[Json]) -> Json:
    kind, key = ("custom", "input") if pieces[0].get("custom") else ("function", "arguments")
    bodies = [child(piece, kind) for piece in pieces]
    body = _latest(bodies)
    if isinstance(body.get(key), str):
        body[key] = "".join(text(piece, key) for piece in bodies)
    return {"id": _latest(pieces[::-1]).get("id"), kind: body}
