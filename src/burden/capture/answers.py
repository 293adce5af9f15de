"""Tells a model's answer from a reply that only has the form of one, and so shows nothing about the agent."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import pairwise

from burden.capture.scripted import MODEL as SCRIPTED
from burden.capture.transcripts import Step
from burden.capture.trial import Record
from burden.capture.wire.fields import load_object
from burden.capture.wire.model import Reply, Request, ToolCall, Usage
from burden.core.events import SKILL_TOOLS

_FIX = "Run again. If it goes on, check that the endpoint and --model can use tools."
EMPTY = f"The endpoint's reply was empty, so the model gave no whole answer. {_FIX}"
PRINTED = f"The endpoint printed a tool call as text, so it was never made. {_FIX}"
MALFORMED = f"The endpoint sent a tool call whose arguments cannot be read. {_FIX}"

_ERROR = re.compile(r"(?i)\W*(?:\w+ )?error\W+(?:code\W+)?[45]\d\d\b")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_THINKING = re.compile(r"\A(?:\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)|.*?</think>)", re.DOTALL)
# What a server leaves in the text when it lacks the parser for its model's chat template.
_CALL_MARKUP = re.compile(
    r"<tool_call>\s*(\{|<function|[\w.-]+\s*<arg_key>)|<function=[\w.-]+>|<(\w+:)?invoke name=\""
    r"|\[TOOL_CALLS\]\s*[\[\w]|<\|python_tag\|>\S|<\Wtool.calls?.(section.)?begin\W>|\|>commentary to=\w"
)
_SCHEMA = re.compile(r"^(parameters\w*|input_schema)$", re.MULTILINE)
_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)


def conversation_of(request: Request) -> str:
    """The same for all of one agent's requests, and another for each subagent that opens in other words."""
    said = (_REMINDER.sub("", turn.text).strip() for turn in request.turns if turn.role == "user")
    return next(filter(None, said), "")


def is_empty(reply: Reply) -> bool:
    # A proxy may pass its own error off as the answer, and then no model has read a token.
    is_proxys = not (reply.usage or Usage()).input and reply.model != SCRIPTED and _ERROR.match(reply.text)
    return not reply.calls and (bool(is_proxys) or not _THINKING.sub("", reply.text).strip())


def why_unanswered(steps: Sequence[Step]) -> str | None:
    """Of one turn. A bad reply does no harm if the host asked again, and got a good one."""
    conversations: dict[str, list[Step]] = {}
    for step in steps:
        if step.exchange.request.tools or step is steps[-1]:
            conversations.setdefault(conversation_of(step.exchange.request), []).append(step)
    # What changed before the first request is not the model's doing.
    has_worked = any(step.changed_before for step in steps[1:])
    return next(filter(None, (_why_unfinished(own, has_worked) for own in conversations.values())), None)


def _why_unfinished(steps: list[Step], has_worked: bool) -> str | None:
    exchanges = [step.exchange for step in steps]
    request, reply = exchanges[-1].request, exchanges[-1].reply
    calling = next((one for one in reversed(exchanges) if one.reply.calls), None)
    if reply.withheld:
        return (
            f"The endpoint withheld the model's whole answer, with the reason `{reply.withheld}`. Run again."
        )
    if calling and any(_is_malformed(call, calling.request) for call in calling.reply.calls):
        return MALFORMED
    if is_empty(reply):
        # A model may have nothing to add to its work. But one that read no tokens was never run.
        was_run = (reply.usage or Usage()).input or not (exchanges[0].reply.usage or Usage()).input
        return None if calling and has_worked and was_run else EMPTY
    return PRINTED if not reply.calls and _prints_call(reply.text, request.tools) else None


def may_have_meant(skill: str, call: ToolCall, request: Request) -> bool:
    """Whether a call that did not load this skill could be a failed try at that."""
    if isinstance(call.arguments, str):
        return _is_malformed(call, request) and (call.name in SKILL_TOOLS or skill in call.arguments)
    if call.name in SKILL_TOOLS:
        return not any(isinstance(call.arguments.get(key), str) for key in ("skill", "name")) and (
            not call.arguments or skill in str(call.arguments)
        )
    return call.name not in request.tools and (call.name == skill or skill in call.arguments.values())


def why_record_unanswered(record: Record) -> str | None:
    """As much of `why_unanswered` as a record shows, for those that were stored without that check."""
    if not record.requests or record.answered_by == [SCRIPTED]:
        return None
    events = [event for event in record.events if event.source.startswith("request ")]
    number = {event: int(event.source.split()[1]) for event in events}
    calls = [event for event in events if event.kind == "tool-call"]
    spoke = {number[event] for event in events if event.role == "assistant" and event.text.strip()}
    spoke |= {number[event] for event in calls}
    changed = {number[event] for event in events if event.kind == "file-change"}
    starts = [number[event] for event in events if event.role == "user"]
    for first, following in pairwise([*starts, record.requests + 1]):
        if following - 1 not in spoke and changed.isdisjoint(range(first + 1, following)):
            return EMPTY
    if calls and calls[-1].tool in SKILL_TOOLS and not record.picked and _as_object(calls[-1].text) is None:
        return MALFORMED
    ends_with_call = bool(calls) and number[calls[-1]] == record.requests
    return PRINTED if not ends_with_call and _prints_call(record.output, SKILL_TOOLS) else None


def _is_malformed(call: ToolCall, request: Request) -> bool:
    """A tool with no schema takes free text."""
    takes_text = call.name in request.tools and not _SCHEMA.search(request.tools[call.name])
    takes_text |= request.protocol == "responses" and call.name not in request.tools
    return not call.name or (isinstance(call.arguments, str) and not takes_text)


def _prints_call(text: str, tools: Collection[str]) -> bool:
    whole = _as_object(text.strip().removeprefix("```json").strip("`").strip().strip("[]")) or {}
    is_call = str(whole.get("name")) in tools and not whole.keys().isdisjoint(("arguments", "parameters"))
    return (is_call and "description" not in whole) or _CALL_MARKUP.search(_CODE.sub("", text)) is not None


def _as_object(text: str) -> dict[str, object] | None:
    with suppress(ValueError):
        return load_object(text)
    return None
