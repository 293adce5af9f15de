"""Gemini's generateContent and streamGenerateContent."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from burden.capture.wire import parts, sse
from burden.capture.wire.fields import Json, all_text, child, children, count, required, text
from burden.capture.wire.model import Reply, Request, ToolCall, Turn, Usage

_PATH = re.compile(r"/(?:models|tunedModels)/([^:]+):(generateContent|streamGenerateContent)$")
_NOT_TEXT = ("functionCall", "functionResponse", "inlineData", "fileData", "thought")


def serves(path: str) -> bool:
    return _PATH.search(unquote(path)) is not None


def read_request(path: str, body: Json) -> Request:
    route = _PATH.search(unquote(path))
    if route is None:
        raise ValueError("its path names no model.")
    body = _camel(body)
    system = parts.joined(map(_shown, _parts(child(body, "systemInstruction"))))
    turns = [Turn("system", system)] if system else []
    waiting: list[ToolCall] = []
    for message in required(children(body, "contents"), "contents"):
        role, pieces = parts.role_of(text(message, "role") or "user"), _parts(message)
        results = [
            _result(child(part, "functionResponse"), waiting)
            for part in pieces
            if part.get("functionResponse")
        ]
        said, calls = parts.joined(map(_shown, pieces)), parts.with_ids(_calls(pieces))
        turns += results
        if said or calls or not results:
            turns.append(Turn(role, said, calls))
        if calls:
            waiting = list(calls)
    tools = parts.tool_texts(_tools(body))
    return Request("gemini", route[1], route[2] == "streamGenerateContent", tools, tuple(turns))


def read_whole(body: Json) -> Reply:
    return read_stream([body])


def read_stream(events: list[Json]) -> Reply:
    candidates = [item for event in events for item in children(event, "candidates") if not item.get("index")]
    reasons = [text(child(event, "promptFeedback"), "blockReason") for event in events]
    reasons += [text(candidate, "finishReason") for candidate in candidates]
    endings = set(reasons) - {"", "FINISH_REASON_UNSPECIFIED"}
    if not endings:
        raise ValueError("it ends before a `finishReason`.")
    pieces = [part for candidate in candidates for part in _parts(child(candidate, "content"))]
    bills = [child(event, "usageMetadata") for event in reversed(events)]
    return Reply(
        text="".join(text(part, "text") for part in pieces if not part.get("thought")),
        calls=_calls(pieces),
        usage=next(filter(None, map(_usage, bills)), None),
        model=next(filter(None, (text(event, "modelVersion") for event in reversed(events))), ""),
        cut_short=endings != {"STOP"},
        tier=next(filter(None, (text(bill, "serviceTier") for bill in bills)), ""),
        withheld=min(endings - {"STOP", "MAX_TOKENS"}, default=""),
    )


def write_whole(request: Request, reply: Reply) -> Json:
    pieces: list[Json] = [{"text": reply.text}] if reply.text or not reply.calls else []
    pieces += [
        {"functionCall": {"id": call.id, "name": call.name, "args": parts.arguments_object(call)}}
        for call in parts.with_ids(reply.calls)
    ]
    usage = reply.usage or Usage()
    reason = "MAX_TOKENS" if reply.cut_short else "STOP"
    return {
        "responseId": parts.reply_id("", request),
        "modelVersion": reply.model or request.model,
        "candidates": [{"index": 0, "content": {"role": "model", "parts": pieces}, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cached,
            "candidatesTokenCount": usage.output - usage.reasoning,
            "thoughtsTokenCount": usage.reasoning,
            "totalTokenCount": usage.input + usage.output,
        },
    }


def write_stream(request: Request, reply: Reply) -> bytes:
    return sse.unnamed([write_whole(request, reply)])


def _camel(value: Json) -> Json:
    """The API takes `system_instruction` as well as `systemInstruction`."""
    return {re.sub("_([a-z])", lambda match: match[1].upper(), key): item for key, item in value.items()}


def _parts(message: Json) -> list[Json]:
    return [_camel(part) for part in children(message, "parts")]


def _tools(body: Json) -> Iterator[tuple[str, Json]]:
    for tool in map(_camel, children(body, "tools")):
        yield from ((text(function, "name"), function) for function in children(tool, "functionDeclarations"))
        yield from ((name, {name: setup}) for name, setup in tool.items() if name != "functionDeclarations")


def _shown(part: Json) -> str:
    if any(part.get(key) for key in _NOT_TEXT):
        return ""
    if "text" in part:
        return text(part, "text")
    return all_text({key: value for key, value in part.items() if key != "thoughtSignature"})


def _calls(pieces: list[Json]) -> tuple[ToolCall, ...]:
    calls = filter(None, (child(part, "functionCall") for part in pieces))
    return tuple(parts.read_call(text(call, "name"), call.get("args"), text(call, "id")) for call in calls)


def _result(result: Json, waiting: list[ToolCall]) -> Turn:
    """Takes its call out of `waiting`: the one with its id, else the first with its name."""
    call_id = text(result, "id")
    matches = [call for call in waiting if call.id == call_id]
    if matches := matches or [call for call in waiting if call.name == result.get("name")]:
        call_id = matches[0].id
        waiting.remove(matches[0])
    response = child(result, "response")
    is_plain = response.keys() <= {"output", "error"}
    said = parts.joined(map(all_text, filter(None, response.values()))) if is_plain else all_text(response)
    return Turn("tool", said, call_id=call_id, is_error=True if response.get("error") else None)


def _usage(usage: Json) -> Usage | None:
    if usage.get("promptTokenCount") is None:
        return None
    thoughts = count(usage, "thoughtsTokenCount")
    return Usage(
        input=count(usage, "promptTokenCount") + count(usage, "toolUsePromptTokenCount"),
        output=count(usage, "candidatesTokenCount") + thoughts,
        cached=count(usage, "cachedContentTokenCount"),
        reasoning=thoughts,
    )
