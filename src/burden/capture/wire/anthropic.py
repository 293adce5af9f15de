"""Anthropic Messages."""

from collections.abc import Iterator
from itertools import groupby

from burden.capture.wire import parts, sse
from burden.capture.wire.fields import Json, child, children, count, required, text
from burden.capture.wire.model import Reply, Request, ToolCall, Turn, Usage

# The API keeps gaining reasons to stop early, so an unknown one is not an answer.
_FINISHED = ("end_turn", "tool_use", "stop_sequence")


def serves(path: str) -> bool:
    return path.endswith("/messages") and "/threads/" not in path


def read_request(path: str, body: Json) -> Request:
    turns = [Turn("system", system)] if (system := parts.content(body, "system")) else []
    for message in required(children(body, "messages"), "messages"):
        turns += _turns(message)
    tools = parts.tool_texts((text(tool, "name"), tool) for tool in children(body, "tools"))
    return Request("anthropic", text(body, "model"), body.get("stream") is True, tools, tuple(turns))


def read_whole(body: Json) -> Reply:
    reason = text(body, "stop_reason")
    if not reason:
        raise ValueError("it has no `stop_reason`.")
    blocks = children(body, "content")
    if reason == "tool_use" and not _calls(blocks):
        raise ValueError("it ends with a tool call, and holds none.")
    said = "".join(text(block, "text") for block in blocks if block.get("type") == "text")
    usage = child(body, "usage")
    # The totals leave out what the endpoint spent on compacting the conversation.
    bills = [usage, *(one for one in children(usage, "iterations") if one.get("type") == "compaction")]
    return Reply(
        said,
        _calls(blocks),
        _usage(bills),
        text(body, "model"),
        cut_short=reason not in _FINISHED,
        tier=text(usage, "speed"),
        cached_for_an_hour=_sum([child(one, "cache_creation") for one in bills], "ephemeral_1h_input_tokens"),
        withheld=reason if reason == "refusal" else "",
    )


def read_stream(events: list[Json]) -> Reply:
    if not any(event.get("type") == "message_stop" for event in events):
        raise ValueError("it ends before `message_stop`.")
    message: Json = {}
    usage: Json = {}
    blocks: dict[int, Json] = {}
    deltas: dict[int, list[Json]] = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                message = child(event, "message")
                usage = child(message, "usage")
            case "content_block_start":
                blocks[count(event, "index")] = child(event, "content_block")
            case "content_block_delta":
                deltas.setdefault(count(event, "index"), []).append(child(event, "delta"))
            case "message_delta":
                message |= {key: value for key, value in child(event, "delta").items() if value}
                usage |= {key: value for key, value in child(event, "usage").items() if value is not None}
    content = [_assembled(blocks.get(index), deltas.get(index, [])) for index in sorted({*blocks, *deltas})]
    return read_whole(message | {"content": children(message, "content") + content, "usage": usage})


def write_whole(request: Request, reply: Reply) -> Json:
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": parts.arguments_object(call)}
        for call in parts.with_ids(reply.calls)
    ]
    usage = reply.usage or Usage()
    return {
        "id": parts.reply_id("msg_", request),
        "type": "message",
        "role": "assistant",
        "model": reply.model or request.model,
        "content": blocks,
        "stop_reason": "max_tokens" if reply.cut_short else "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.input - usage.cached - usage.cache_written,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": usage.cache_written,
            "output_tokens": usage.output,
            "output_tokens_details": {"thinking_tokens": usage.reasoning},
        },
    }


def write_stream(request: Request, reply: Reply) -> bytes:
    message = write_whole(request, reply)
    events: list[Json] = [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    ]
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": sse.dump(block["input"]).decode()}
        events += [
            {"type": "content_block_start", "index": index, "content_block": empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    events += [{"type": "message_delta", "delta": stop, "usage": message["usage"]}, {"type": "message_stop"}]
    return sse.named(events)


def _turns(message: Json) -> Iterator[Turn]:
    role = parts.role_of(text(message, "role"))
    if isinstance(message.get("content"), str):
        yield Turn(role, message["content"])
        return
    blocks = children(message, "content")
    for are_results, group in groupby(blocks, lambda block: block.get("type") == "tool_result"):
        run = list(group)
        if are_results:
            yield from map(_result, run)
        else:
            said = parts.joined(parts.block_text(block) for block in run if block.get("type") != "tool_use")
            yield Turn(role, said, _calls(run))


def _result(block: Json) -> Turn:
    failed = None if block.get("is_error") is None else bool(block["is_error"])
    return Turn("tool", parts.content(block, "content"), call_id=text(block, "tool_use_id"), is_error=failed)


def _calls(blocks: list[Json]) -> tuple[ToolCall, ...]:
    return tuple(
        parts.read_call(text(block, "name"), block.get("input"), text(block, "id"))
        for block in blocks
        if block.get("type") == "tool_use"
    )


def _assembled(block: Json | None, deltas: list[Json]) -> Json:
    if block is None:
        raise ValueError("a block of content has no start.")
    return block | {
        "text": "".join(text(piece, "text") for piece in (block, *deltas)),
        "input": "".join(text(delta, "partial_json") for delta in deltas) or block.get("input"),
    }


def _sum(bills: list[Json], key: str) -> int:
    return sum(count(bill, key) for bill in bills)


def _usage(bills: list[Json]) -> Usage | None:
    usage = bills[0]
    if usage.get("input_tokens") is None or usage.get("output_tokens") is None:
        return None
    cached, written = _sum(bills, "cache_read_input_tokens"), _sum(bills, "cache_creation_input_tokens")
    reasoning = count(child(usage, "output_tokens_details"), "thinking_tokens")
    # This API's `input_tokens` leaves out whatever touched the cache.
    shown = _sum(bills, "input_tokens") + cached + written
    return Usage(shown, _sum(bills, "output_tokens"), cached, written, reasoning)
