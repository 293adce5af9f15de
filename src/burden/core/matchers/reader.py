"""Turns events into actions, in the order in which they began, and attributes file changes to them."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from burden.core.events import Event
from burden.core.matchers.actions import Action, Certainty, Globs, any_of, both, clipped
from burden.core.matchers.calls import CallParser, ParsedCall
from burden.core.matchers.paths import is_among, lies_in

_HELD = 2000
_WAITING = 128


class ActionReader:
    """Holds a step's actions until its calls have their results, and the files that changed are known."""

    def __init__(self, calls: CallParser, *, watched: bool, sets: Iterable[Globs] = ()) -> None:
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
        self._others: list[Action] = []

    def actions(self, events: Iterable[Event]) -> Iterator[Action]:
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

    def _read(self, event: Event) -> Iterator[Action]:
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

    def _message(self, event: Event) -> Action:
        if event.role == "user":
            return Action("user", event.order, event.source, clipped(event.text), event.order)
        return self._calls.said(event)

    def _call(self, call: Event) -> None:
        if call.tool and len(self.tools) < _WAITING:
            self.tools.add(clipped(call.tool))
        if unanswered := self._waiting.pop(call.call_id, None):
            self._parsed_calls += self._calls.parsed_calls(unanswered, None)
        if self._calls.is_idle(call):
            self._others.append(Action("tool", call.order, call.source, clipped(call.tool), call.order))
        else:
            self._waiting[call.call_id] = call

    def _gap(self, event: Event, why: str, order: int) -> None:
        # What is missing may lie before a call that is still open.
        order = min([order, *(call.order for call in self._waiting.values())])
        gap = Action("gap", order, event.source, clipped(why), event.order, index=-1, ran=None, ok=None)
        gap.wrote = dict.fromkeys(self._sets, Certainty.MAYBE)
        self._others.append(gap)
        self._calls.note_gap()

    def _flush(self, *, watched: bool, change: Event | None = None) -> Iterator[Action]:
        for call in self._waiting.values():
            self._parsed_calls += self._calls.parsed_calls(call, None)
        self._waiting.clear()
        parsed_calls, others = (
            sorted(self._parsed_calls, key=lambda parsed: parsed.action.start),
            self._others,
        )
        self._parsed_calls, self._others = [], []
        watched = watched and not any(action.kind == "gap" for action in others)
        if change:
            others.append(Action("change", change.order, change.source, "a change", change.order))
        for globs in self._sets if parsed_calls or change else ():
            if change:
                from_file_change(parsed_calls, others[-1], change.writes, globs, self._root)
            else:
                from_calls(parsed_calls, globs, self._root, watched=watched)
        yield from sorted(
            [*others, *(parsed.action for parsed in parsed_calls)], key=lambda action: action.start
        )


def from_calls(parsed_calls: Sequence[ParsedCall], globs: Globs, root: str | None, *, watched: bool) -> None:
    """With `watched`, a change would have its own event, so only a write that was undone is in doubt."""
    for parsed in parsed_calls:
        named = both(parsed.done, any_of(lies_in(path, globs, root) for path in parsed.writes))
        if named:
            parsed.action.wrote[globs] = (
                Certainty.MAYBE if watched and parsed.action.kind == "command" else Certainty.SURELY
            )
        elif not watched and (named is None or (parsed.opaque and not parsed.is_protocol_step)):
            parsed.action.wrote[globs] = Certainty.MAYBE


def from_file_change(
    parsed_calls: Sequence[ParsedCall], change: Action, paths: Sequence[str], globs: Globs, root: str | None
) -> None:
    """Attributes each changed file to the actions that can have changed it."""
    from_calls(parsed_calls, globs, root, watched=True)
    changed = [path for path in paths if is_among(path, globs)]
    if not changed:
        return
    unexplained = set(changed)
    suspects = []
    for parsed in parsed_calls:
        writes = parsed.writes if parsed.done is not False else ()
        named = {path for path in changed if any(_is_at(path, place, root) for place in writes)}
        if named and parsed.done:
            parsed.action.wrote[globs] = Certainty.SURELY
            unexplained -= named
        elif (
            named
            or parsed.opaque
            or parsed.is_protocol_step
            or any(lies_in(p, globs, root) is not False for p in writes)
        ):
            suspects.append((parsed, bool(named)))
    if unexplained and suspects:
        others = (parsed for parsed in parsed_calls if not any(parsed is each for each, _ in suspects))
        suspects += [(parsed, False) for parsed in others if _went_elsewhere(parsed, paths, root)]
        suspects.sort(key=lambda each: each[0].action.start)
    _attribute_change(min(unexplained, default=None), suspects, parsed_calls, change, globs)


def _went_elsewhere(parsed: ParsedCall, changed: Sequence[str], root: str | None) -> bool:
    """A write in the workspace that changed nothing where it points may have gone through a link."""
    inside = [
        path for path in parsed.writes if not path.removeprefix(f"{root}/").startswith(("/", "~", ".."))
    ]
    shown = any(_is_at(path, place, root) for place in parsed.writes for path in changed)
    return (
        bool(inside) and parsed.done is not False and not shown and not parsed.action.text.startswith("rm ")
    )


def _attribute_change(
    unexplained: str | None,
    suspects: list[tuple[ParsedCall, bool]],
    parsed_calls: Sequence[ParsedCall],
    change: Action,
    globs: Globs,
) -> None:
    """Each suspect comes with whether it names a file that changed."""
    if not unexplained:
        # A script may have written the same file first.
        for parsed, names_it in suspects:
            if names_it or not parsed.is_protocol_step:
                parsed.action.wrote.setdefault(globs, Certainty.MAYBE)
    elif not suspects:
        change.text = clipped(f"a change to {unexplained}")
        change.wrote[globs] = Certainty.BY_NOW
        for parsed in parsed_calls:
            parsed.action.wrote.setdefault(globs, Certainty.MAYBE)
    elif any(names_it or not parsed.is_protocol_step for parsed, names_it in suspects):
        for parsed, _ in suspects:
            parsed.action.wrote[globs] = Certainty.MAYBE
        if all(
            names_it or not (parsed.is_protocol_step or parsed.is_protocol_program)
            for parsed, names_it in suspects
        ):
            last, names_it = suspects[-1]
            last.action.wrote[globs] = (
                Certainty.SURELY if names_it and len(suspects) == 1 else Certainty.BY_NOW
            )


def _is_at(path: str, place: str, root: str | None) -> bool:
    place = posixpath.normpath(place)
    if place.startswith("/") and root is None:
        return place.endswith("/" + path)
    place = place.removeprefix(f"{root}/")
    return path == place or path.startswith(place + "/")
