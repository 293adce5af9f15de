"""Numbers a transcript's events, and joins each result to its call."""

import re
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any, NamedTuple

from burden.capture.transcripts.outcomes import outcome
from burden.capture.transcripts.polls import STOPPED, Handle, polled, progress_of
from burden.capture.transcripts.tools import SUBAGENTS, Arguments, Effect, as_text, effect_of
from burden.core.events import Event, Kind, Role

SUBAGENT_MISSING = "A subagent's steps are not in the record."
RECORD_MISSING = "The record that this one follows is missing."
COMPACTED = "The conversation was compacted."
PERSON_RAN = "A person ran a command, and the record does not show what it did."
STILL_RUNNING = "The command was still running. Its result, and the files that changed, come where it ended."
_LONGEST_HOLD = 2000
"""In events. A command that runs for longer stays unknown."""
# What hosts say of a subagent that they never started. One that failed later may have done anything.
_NEVER_STARTED = re.compile(
    r"(?:<tool_use_error>)?(?:Error: )?(?:InputValidationError|No such tool available|PreToolUse:\w+ hook"
    r"|(?:Agent type|Subagent|Tool) ['\"].*['\"] (?:not found|has been denied)|[Uu]nknown agent.type"
    r"|Permission to use \w+ has been denied|Claude requested permissions to use"
    r"|The task tool was called with invalid arguments|The user has specified a rule which prevents"
    r"|params must have required property|Tool execution denied by policy"
    r"|failed to parse function arguments|unsupported call|Agent depth limit reached|collab spawn failed)"
)


class Recent:
    """The keys that were seen lately, each with a value, in bounded memory."""

    _KEPT = 50_000

    def __init__(self) -> None:
        self._values: OrderedDict[int, int | None] = OrderedDict()

    def __contains__(self, key: object) -> bool:
        return hash(key) in self._values

    def get(self, key: object) -> int | None:
        return self._values.get(hash(key))

    def is_new(self, key: object, value: int | None = None) -> bool:
        """Remembers it too."""
        if key in self:
            return False
        self._values[hash(key)] = value
        if len(self._values) > self._KEPT:
            self._values.popitem(last=False)
        return True


class Call(NamedTuple):
    tool: str
    effect: Effect
    text: str
    polls: Handle | None = None


@dataclass
class Running:
    """A command whose call has returned, and whose end may yet be shown."""

    call_id: str
    call: Call
    handles: set[Handle]
    output: str
    since: int


class Timeline:
    def __init__(self, *, sees_subagents: bool = False) -> None:
        self.source = ""
        """Where the next events come from."""
        self.waiting: dict[str, Call] = {}
        """The calls that have no result yet."""
        self.followed: set[str] = set()
        """The waiting calls whose subagent's steps are in the record."""
        self.running: list[Running] = []
        """While there is one, the events since its call may change, so they should not be taken."""
        self._changed: list[str] = []
        self._sees_subagents = sees_subagents
        self._events: list[Event] = []
        self._order = 0
        self._results = Recent()

    @property
    def next_order(self) -> int:
        return self._order + 1

    def take(self) -> list[Event]:
        events, self._events, self.running = self._events, [], []
        return events

    def add(self, role: Role, kind: Kind, text: str, **details: Any) -> None:
        self._order += 1
        self._events.append(Event(self._order, role, kind, text, self.source, **details))
        if kind == "gap" or (kind, role) == ("message", "user"):
            self.running = []
        elif self.running and self._order - self.running[0].since > _LONGEST_HOLD:
            del self.running[0]

    def say(self, role: Role, text: str) -> None:
        if text:
            self._end_step()
            self.add(role, "message", text)

    def call(self, call_id: str, tool: str, arguments: Arguments, effect: Effect | None = None) -> None:
        effect = effect or effect_of(tool, arguments)
        call = Call(tool, effect, as_text(arguments), polled(tool, arguments))
        if self.waiting.get(call_id) == call:
            return  # It was saved twice.
        if call_id in self.waiting:
            self.gap("A tool call has no result, and the next one has its id.")
        self._end_step()
        if tool == "write_stdin" or (tool == "exec" and "write_stdin" in call.text):
            self._note_keys(call)
        if call.polls and tool == "exec":
            tool = "write_stdin"  # The script does nothing else.
        self.waiting[call_id] = call
        self.add(
            "assistant",
            "tool-call",
            call.text,
            call_id=call_id,
            tool=tool,
            command=effect.command,
            reads=effect.reads,
            writes=effect.writes,
        )

    def result(self, call_id: str, text: str, is_error: bool | None = None) -> None:
        """A result as the model was shown it."""
        call = self.waiting.get(call_id)
        ok = outcome(call.tool, call.effect, text, is_error) if call else False if is_error else None
        self.record_result(call_id, text, ok)

    def record_result(self, call_id: str, text: str, ok: bool | None) -> None:
        """A result whose outcome the record states by itself."""
        call = self.waiting.pop(call_id, None)
        is_new = self._results.is_new((call_id, text), ok)
        if call is None:
            if not is_new and (ok is None or (ok is False) == (self._results.get((call_id, text)) is False)):
                return  # It was saved twice.
            self.gap("A tool result has no call before it.")
        elif call.tool in SUBAGENTS and not self._sees_subagents and call_id not in self.followed:
            if ok or not _NEVER_STARTED.match(text):
                self.gap(SUBAGENT_MISSING)
        elif ok and call.effect.background:
            ok = None
        self.followed.discard(call_id)
        self.add("tool", "tool-result", text, call_id=call_id, tool=call.tool if call else "", ok=ok)
        if call and ok is None:
            self._follow(call_id, call, text)

    def _follow(self, call_id: str, call: Call, text: str) -> None:
        if call.polls:
            if command := next((each for each in self.running if call.polls in each.handles), None):
                handle, code, output = progress_of(text)
                command.output += output
                command.handles |= {handle} if handle else set()
                if code is not None:
                    self.ended(command, code)
        elif (call.tool == "exec_command" or call.effect.prints_status) and not call.effect.background:
            handle, _, output = progress_of(text)
            if handle:
                # A session's number may be used again.
                self.running = [each for each in self.running if handle not in each.handles]
                self.running.append(Running(call_id, call, {handle}, output, self._order))

    def _note_keys(self, call: Call) -> None:
        """Typed keys may be what ends a command, so its status no longer speaks for it."""
        if not call.polls and call.effect.command is not None:
            named = {Handle("session", number) for number in re.findall(r"\d+", call.text)}
            self.running = [each for each in self.running if not named & each.handles]

    def ended(self, command: Running, code: str) -> None:
        """Its result and the changes to files move here: what began meanwhile did not follow it."""
        self.running.remove(command)
        if code in STOPPED:
            return
        changed: list[str] = []
        for at in reversed(range(len(self._events))):
            event = self._events[at]
            if event.call_id == command.call_id and event.kind == "tool-call":
                break
            if event.call_id == command.call_id or event.kind == "file-change":
                changed[:0] = event.writes
                self._events[at] = Event(event.order, "harness", "unknown", STILL_RUNNING, event.source)
        self._changed += changed
        details = {"call_id": command.call_id, "tool": command.call.tool, "ok": code == "0"}
        self.add("tool", "tool-result", command.output, **details)

    def _end_step(self) -> None:
        if not self.waiting:
            self.changed(())

    def changed(self, paths: tuple[str, ...]) -> None:
        if self._changed:
            paths, self._changed = tuple(dict.fromkeys((*self._changed, *paths))), []
        if paths:
            self.add("harness", "file-change", "\n".join(paths), writes=paths)

    def gap(self, why: str) -> None:
        self.changed(())
        self.add("harness", "gap", why)

    def rewind(self, first: int | None) -> None:
        """The events from `first` on were taken back. Where that is not known, any may have been."""
        self.add("harness", "gap", "The conversation was taken back to an earlier point.", undoes=first or 1)

    def unknown(self, what: str) -> None:
        self.add("harness", "unknown", what)

    def close(self) -> None:
        self.changed(())
        if self.waiting:
            self.gap("A tool call has no result.")
