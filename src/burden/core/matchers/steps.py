"""Turns events into acts, in the order in which they began."""

from collections.abc import Iterable, Iterator

from burden.core.events import Event
from burden.core.matchers.acts import Act, Globs, Wrote, clipped
from burden.core.matchers.calls import Calls, ParsedCall
from burden.core.matchers.changes import from_calls, from_file_change

_HELD = 2000
_WAITING = 128


class Steps:
    """Holds a step's acts until its calls have their results, and the files that changed are known."""

    def __init__(self, calls: Calls, *, watched: bool, sets: Iterable[Globs] = ()) -> None:
        """With `watched`, every change to a file has an event. Writes are also followed in `sets`."""
        self.last: Event | None = None
        """The last event that is part of the conversation."""
        self.tools: set[str] = set()
        self._calls = calls
        self._root = calls.root
        self._watched = watched
        written = [(each.write,) for each in calls.matchers if each.write]
        self._sets: list[Globs] = [globs for globs in {*sets, *written} if globs]
        self._waiting: dict[str, Event] = {}
        self._parsed_calls: list[ParsedCall] = []
        self._others: list[Act] = []

    def acts(self, events: Iterable[Event]) -> Iterator[Act]:
        order = 0
        for event in events:
            if event.order != order + 1:
                self._gap(
                    event, "Steps are missing here." if order else "The beginning is missing.", order + 1
                )
            order = event.order
            if event.kind != "unknown":
                yield from self._read(event)
            if len(self._parsed_calls) + len(self._others) > _HELD or len(self._waiting) > _WAITING:
                yield from self._flush(watched=False)
        if self.last and self._waiting:
            self._gap(self.last, "A tool call has no result.", order)
        yield from self._flush(watched=False)

    def _read(self, event: Event) -> Iterator[Act]:
        is_said = event.kind == "message" and event.role in ("user", "assistant")
        if (is_said or event.kind == "tool-call") and not self._waiting:
            yield from self._flush(watched=self._watched)
        if is_said or event.kind in ("tool-call", "tool-result"):
            self.last = event
        match event.kind:
            case "message" if is_said:
                self._others.append(self._message(event))
            case "tool-call":
                self._call(event)
            case "tool-result" if call := self._waiting.pop(event.call_id, None):
                self._parsed_calls += self._calls.parsed_calls(call, event)
            case "file-change":
                yield from self._flush(watched=self._watched, change=event)
            case "gap":
                self._gap(event, event.text, event.order)

    def _message(self, event: Event) -> Act:
        if event.role == "user":
            return Act("user", event.order, event.source, clipped(event.text), event.order)
        return self._calls.said(event)

    def _call(self, call: Event) -> None:
        if call.tool and len(self.tools) < _WAITING:
            self.tools.add(clipped(call.tool))
        if unanswered := self._waiting.pop(call.call_id, None):
            self._parsed_calls += self._calls.parsed_calls(unanswered, None)
        if self._calls.is_idle(call):
            self._others.append(Act("tool", call.order, call.source, clipped(call.tool), call.order))
        else:
            self._waiting[call.call_id] = call

    def _gap(self, event: Event, why: str, order: int) -> None:
        # What is missing may lie before a call that is still open.
        order = min([order, *(call.order for call in self._waiting.values())])
        gap = Act("gap", order, event.source, clipped(why), event.order, index=-1, ran=None, ok=None)
        gap.wrote = dict.fromkeys(self._sets, Wrote.MAYBE)
        self._others.append(gap)
        self._calls.lose_track()

    def _flush(self, *, watched: bool, change: Event | None = None) -> Iterator[Act]:
        for call in self._waiting.values():
            self._parsed_calls += self._calls.parsed_calls(call, None)
        self._waiting.clear()
        parsed_calls, others = sorted(self._parsed_calls, key=lambda parsed: parsed.act.start), self._others
        self._parsed_calls, self._others = [], []
        watched = watched and not any(act.kind == "gap" for act in others)
        if change:
            others.append(Act("change", change.order, change.source, "a change", change.order))
        for globs in self._sets if parsed_calls or change else ():
            if change:
                from_file_change(parsed_calls, others[-1], change.writes, globs, self._root)
            else:
                from_calls(parsed_calls, globs, self._root, watched=watched)
        yield from sorted([*others, *(parsed.act for parsed in parsed_calls)], key=lambda act: act.start)
