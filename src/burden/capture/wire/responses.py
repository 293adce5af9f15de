"""OpenAI Responses. A tool in a namespace is named `namespace.tool`."""

from collections.abc import Iterator

from burden.capture.wire import parts, sse
from burden.capture.wire.fields import Json, all_text, child, children, required, text
from burden.capture.wire.model import Reply, Request, ToolCall, Turn, Usage
from burden.capture.wire.parts import UsageKeys

_USAGE = UsageKeys("input_tokens", "output_tokens")
_ENDS = ("response.completed", "response.incomplete", "response.failed")
_DEFAULT_NAMESPACE = "functions"


def serves(path: str) -> bool:
    return path.endswith("/responses")


def read_request(path: str, body: Json) -> Request:
    if isinstance(body.get("input"), str):
        items = [{"role": "user", "content": body["input"]}]
    else:
        items = required(children(body, "input"), "input")
    turns = [Turn("system", system)] if (system := parts.content(body, "instructions")) else []
    for turn in filter(None, map(_turn, items)):
        # What a model says and each call that it makes are separate items of one turn.
        if turns and turns[-1].role == turn.role == "assistant":
            last = turns.pop()
            turns.append(Turn("assistant", parts.joined([last.text, turn.text]), last.calls + turn.calls))
        else:
            turns.append(turn)
    tools = parts.tool_texts(tool for holder in (body, *items) for tool in _tools(holder, ""))
    return Request("responses", text(body, "model"), body.get("stream") is True, tools, tuple(turns))


def read_whole(body: Json) -> Reply:
    if body.get("error"):
        raise sse.reported(body)
    status = text(body, "status")
    if status not in ("completed", "incomplete"):
        raise ValueError("its `status` is neither `completed` nor `incomplete`.")
    items = children(body, "output")
    said = parts.joined(parts.content(item, "content") for item in items if item.get("type") == "message")
    calls = tuple(filter(None, map(_call, items)))
    # With `end_turn` false, the words are a remark on the way, and Codex asks again.
    cut_short = status == "incomplete" or (body.get("end_turn") is False and not calls)
    usage = _USAGE.read(child(body, "usage"))
    reason = text(child(body, "incomplete_details"), "reason")
    withheld = reason if reason == "content_filter" else ""
    model, tier = text(body, "model"), text(body, "service_tier")
    return Reply(said, calls, usage, model, cut_short, tier, withheld=withheld)


def read_stream(events: list[Json]) -> Reply:
    ends = [event for event in events if event.get("type") in _ENDS]
    if not ends:
        raise ValueError("it ends before `response.completed`.")
    response = child(ends[-1], "response")
    ending = text(ends[-1], "type").removeprefix("response.")
    status = (text(response, "status") or ending) if ending == "completed" else ending
    # Hosts act on the items as they come, and some endpoints leave them out of the last event.
    items = [child(event, "item") for event in events if event.get("type") == "response.output_item.done"]
    return read_whole(response | {"status": status, "output": items or response.get("output")})


def write_whole(request: Request, reply: Reply) -> Json:
    items = [_call_item(call) for call in parts.with_ids(reply.calls)]
    if reply.text or not items:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        message = {"type": "message", "role": "assistant", "content": [part], "status": "completed"}
        items.insert(0, message | {"id": parts.reply_id("msg_", request)})
    return {
        "id": parts.reply_id("resp_", request),
        "object": "response",
        "created_at": 0,
        "model": reply.model or request.model,
        "status": "incomplete" if reply.cut_short else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_short else None,
        "output": items,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _USAGE.write(reply.usage or Usage()),
    }


def write_stream(request: Request, reply: Reply) -> bytes:
    response = write_whole(request, reply)
    begun: Json = response | {
        "status": "in_progress",
        "incomplete_details": None,
        "output": [],
        "usage": None,
    }
    events: list[tuple[str, Json]] = [("created", {"response": begun})]
    for index, item in enumerate(response["output"]):
        events += [(kind, fields | {"output_index": index}) for kind, fields in _item_events(item)]
    events.append((response["status"], {"response": response}))
    return sse.named(
        {"type": f"response.{kind}", "sequence_number": number, **fields}
        for number, (kind, fields) in enumerate(events)
    )


def _tools(holder: Json, namespace: str) -> Iterator[tuple[str, Json]]:
    for tool in children(holder, "tools"):
        name = text(tool, "name") or text(tool, "type")
        if tool.get("type") == "namespace":
            yield name, tool | {"tools": []}
            yield from _tools(tool, name)
        else:
            yield _qualified(namespace, name), tool


def _qualified(namespace: str, name: str) -> str:
    return name if namespace in ("", _DEFAULT_NAMESPACE) else f"{namespace}.{name}"


def _turn(item: Json) -> Turn | None:
    kind = text(item, "type") or "message"
    if kind == "message":
        return Turn(parts.role_of(text(item, "role")), parts.content(item, "content"))
    if call := _call(item):
        return Turn("assistant", "", (call,))
    if kind.endswith("_output"):
        output = item.get("output")
        said = all_text(output) if isinstance(output, dict) else parts.content(item, "output")
        return Turn("tool", said, call_id=text(item, "call_id"))
    if kind in ("reasoning", "additional_tools"):
        return None
    shown = all_text({key: value for key, value in item.items() if key != "encrypted_content"})
    return Turn("assistant" if kind.endswith("_call") else "system", shown)


def _call(item: Json) -> ToolCall | None:
    """A call for the host to make. One that the endpoint makes itself has no `call_id`."""
    kind, call_id = text(item, "type"), text(item, "call_id")
    name = _qualified(text(item, "namespace"), text(item, "name") or kind.removesuffix("_call"))
    if kind == "custom_tool_call":
        return ToolCall(name, text(item, "input"), call_id)
    if kind == "function_call" or (kind.endswith("_call") and call_id):
        return parts.read_call(
            name, item.get("arguments", item.get("action", item.get("operation"))), call_id
        )
    return None


def _call_item(call: ToolCall) -> Json:
    namespace, _, name = call.name.rpartition(".")
    item = {"call_id": call.id, "name": name, "status": "completed"}
    if namespace:
        item["namespace"] = namespace
    if isinstance(call.arguments, str):
        return item | {"type": "custom_tool_call", "id": f"ctc_{call.id}", "input": call.arguments}
    return item | {"type": "function_call", "id": f"fc_{call.id}", "arguments": parts.arguments_text(call)}


def _item_events(item: Json) -> Iterator[tuple[str, Json]]:
    place = {"item_id": item["id"]}
    if item["type"] == "message":
        (part,) = item["content"]
        place["content_index"] = 0
        yield "output_item.added", {"item": item | {"content": [], "status": "in_progress"}}
        yield "content_part.added", place | {"part": part | {"text": ""}}
        yield "output_text.delta", place | {"delta": part["text"], "logprobs": []}
        yield "output_text.done", place | {"text": part["text"], "logprobs": []}
        yield "content_part.done", place | {"part": part}
    else:
        key = "input" if item["type"] == "custom_tool_call" else "arguments"
        yield "output_item.added", {"item": item | {key: "", "status": "in_progress"}}
        yield f"{item['type']}_{key}.delta", place | {"delta": item[key]}
        yield f"{item['type']}_{key}.done", place | {key: item[key], "name": item["name"]}
    yield "output_item.done", {"item": item}
