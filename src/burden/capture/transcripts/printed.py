"""OpenCode never shows the model how a call ended, and Codex's scripts need not. Both print it."""

import io
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from burden.capture.transcripts import code_mode
from burden.capture.transcripts.formats import events_of, reader_for
from burden.capture.transcripts.tools import unwrapped
from burden.core.errors import InputError
from burden.core.events import Event
from burden.core.json_lines import parse_lines
from burden.core.matchers.tools import plain, read_script

_Run = tuple[str, int]
"""A command or a tool, and how many times it was used before."""


def with_printed_outcomes(events: Sequence[Event], stdout: bytes) -> list[Event]:
    """Fill in the outcomes that the gateway could not see from the host's own output, over all its turns."""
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
