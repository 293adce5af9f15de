"""A trial's transcript, from what the gateway saw. No host can leave a step out of it."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from burden.capture.gateway.model import Exchange
from burden.capture.transcripts import code_mode
from burden.capture.transcripts.formats import events_of, reader_for
from burden.capture.transcripts.timeline import Timeline
from burden.capture.transcripts.tools import unwrapped
from burden.capture.wire.model import Request, ToolCall, Turn
from burden.core.errors import InputError
from burden.core.events import Event
from burden.core.json_lines import parse_lines
from burden.core.matchers.tools import plain, read_script

_NO_SUCH_TOOL = "invalid"
"""What OpenCode renames a call that it cannot make."""
_Run = tuple[str, int]
"""A command or a tool, and how many times it was used before."""


class Step(NamedTuple):
    prompt: str | None
    """The user's new prompt, on the first exchange of a turn."""
    changed_before: Sequence[str]
    """The workspace's paths that changed since the request before."""
    exchange: Exchange


def events_from_exchanges(steps: Sequence[Step], changed_after: Sequence[str] = ()) -> list[Event]:
    timeline = Timeline(sees_subagents=True)
    waiting: dict[str, ToolCall] = {}
    used: set[str] = set()
    for number, step in enumerate(steps, 1):
        request, reply = step.exchange.request, step.exchange.reply
        timeline.source = f"request {number}"
        for echoed, turn in _newest_results(request):
            if (call_id := _answered(echoed, waiting)) is not None:
                is_error = _is_error(request, waiting.pop(call_id), turn)
                timeline.result(call_id, turn.text, echoed.name == _NO_SUCH_TOOL or is_error)
        timeline.changed(tuple(step.changed_before))
        timeline.say("user", step.prompt or "")
        timeline.say("assistant", reply.text)
        for position, call in enumerate(reply.calls, 1):
            # Gemini gives no ids, and some local servers give the same one every time.
            call_id = call.id if call.id and call.id not in used else f"request-{number}-{position}"
            used.add(call_id)
            waiting[call_id] = call
            timeline.call(call_id, call.name, call.arguments)
    timeline.source = "after the last request"
    timeline.changed(tuple(changed_after))
    timeline.close()
    return timeline.take()


def _newest_results(request: Request) -> Iterator[tuple[ToolCall, Turn]]:
    """The last run of results, each with its call as the request repeats it."""
    calls: list[ToolCall] = []
    results: list[Turn] = []
    for turn in request.turns:
        if turn.calls and results:
            calls, results = [], []
        calls += turn.calls
        if turn.role == "tool":
            results.append(turn)
    for turn in results:
        call = next((call for call in calls if call.id in (turn.call_id, "")), None)
        if call is not None:
            calls.remove(call)
            yield call, turn


def _answered(echoed: ToolCall, waiting: dict[str, ToolCall]) -> str | None:
    """A host may tidy a call's arguments, or make up its id, but not both."""
    if echoed.name == _NO_SUCH_TOOL and echoed.id in waiting:
        return echoed.id
    alike = [key for key, call in waiting.items() if call.name == echoed.name and call.id in (echoed.id, "")]
    same = [key for key in alike if waiting[key].arguments == echoed.arguments]
    return next(iter(same or [key for key in alike if key == echoed.id]), None)


def _is_mcp(tool: str) -> bool:
    return tool.startswith("mcp__")


def _is_error(request: Request, call: ToolCall, turn: Turn) -> bool | None:
    """An unmarked result is a success only from a host that is known to mark every failure."""
    if turn.is_error is not None:
        return turn.is_error
    is_claude_code = request.protocol == "anthropic" and (call.name[:1].isupper() or _is_mcp(call.name))
    is_gemini = request.protocol == "gemini" and "run_shell_command" in request.tools
    is_api = {name for name in request.tools if not _is_mcp(name)} - {"skill"} == {"read", "write", "shell"}
    if is_api and turn.text.startswith("Error: "):
        # A file may start so too.
        return None if call.name == "read" and not turn.text.startswith("Error: [Errno ") else True
    return False if is_claude_code or is_gemini or is_api else None


def with_printed_outcomes(events: Sequence[Event], stdout: bytes) -> list[Event]:
    """Fill in the outcomes that the gateway could not see from the host's own output, over all its turns."""
    # OpenCode never shows the model how a call ended, and Codex's scripts need not. Both print it.
    try:
        reader = reader_for(parse_lines(io.BytesIO(stdout), "stdout"), "stdout")
        printed, times_printed = _calls(
            events_of(reader, parse_lines(io.BytesIO(stdout), "stdout"), "stdout")
        )
    except InputError:
        return list(events)
    told = {run: (call, result) for call, result, runs in printed for run in runs}
    seen, times_seen = _calls(events)
    mended = {}
    for call, result, runs in seen:
        # With another number of runs, there is no telling which is which.
        if result.ok is None and runs and all(times_seen[name] == times_printed[name] for name, _ in runs):
            # A command that ended after later steps had not ended where the gateway saw its result.
            oks = [
                end.ok if call.command is None or end.order - start.order < 2 * len(runs) else None
                for start, end in (told[run] for run in runs if run in told)
            ]
            # Commands read as one line, whose status is its last one's. With `&&`, it is each one's.
            if len(oks) == len(runs) and None not in oks and (call.command or len(set(oks)) == 1):
                mended[result.order] = replace(result, ok=oks[-1])
                if call.command and len(runs) > 1 and all(oks):
                    line = " && ".join(f"(\n{name.removeprefix('$ ')}\n)" for name, _ in runs)
                    mended[call.order] = replace(call, command=line)
    return [mended.get(event.order, event) for event in events]


def _calls(events: Iterable[Event]) -> tuple[list[tuple[Event, Event, list[_Run]]], dict[str, int]]:
    """Each answered call with its result and what it ran, and how often each thing was run."""
    calls = []
    times: dict[str, int] = defaultdict(int)
    waiting: dict[str, tuple[Event, list[_Run]]] = {}
    for event in events:
        if event.kind == "tool-call":
            waiting[event.call_id] = event, (runs := [])
            for name in _names(event):
                runs.append((name, times[name]))
                times[name] += 1
        elif event.kind == "tool-result" and event.call_id in waiting:
            call, runs = waiting.pop(event.call_id)
            calls.append((call, event, runs))
    return calls, times


def _names(call: Event) -> list[str]:
    if call.command is None:
        tools = read_script(call.text).tools if call.tool == "exec" else [call.tool]
        return [plain(tool.replace("__.", ".").replace(".", "__")) for tool in tools]
    scripted = code_mode.commands(call.text) if call.tool == "exec" else None
    commands = map(unwrapped, scripted) if scripted else [call.command]
    return [] if call.writes else [f"$ {command}" for command in commands]
