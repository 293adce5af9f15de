"""Whether a trial's events meet a matcher."""

from collections.abc import Collection, Iterable

from burden.core.events import Event
from burden.core.matchers.actions import Action, Certainty, MatchTracker
from burden.core.matchers.calls import CallParser
from burden.core.matchers.model import Fact, Matcher, within
from burden.core.matchers.reader import ActionReader


def happened(
    matcher: Matcher,
    events: Iterable[Event],
    root: str,
    *,
    attempts: bool = False,
    servers: Collection[str] = (),
) -> tuple[Fact, str]:
    """The fact, and the event that shows it or leaves it unknown. Each change to a file must have its event.

    With `attempts`, what failed or was refused counts too, unless the matcher states an `outcome`.
    `servers` are the names of all the trial's MCP servers.
    """
    parts = [each for _, each in within((), matcher)]
    steps, tracker = (
        ActionReader(
            CallParser(parts, root, conservative=parts, servers=servers, attempts=attempts), watched=True
        ),
        MatchTracker(matcher),
    )
    suspect: Action | None = None
    for action in steps.actions(events):
        suspect = suspect or (action if action.wrote else None)
        for part in parts:
            # In a trial, what the agent's programs write is the agent's doing.
            if part.write and action.wrote.get((part.write,)) is Certainty.BY_NOW:
                action.hits[id(part)], action.since = True, suspect
        tracker.see(action)
        suspect = None if action.kind == "change" else suspect
    if tracker.sure:
        return True, f"Shown by {tracker.sure}."
    if first_uncertain := tracker.first_uncertain:
        return None, f"The record does not show {_open_question(first_uncertain)}."
    if steps.last is None or (steps.last.role, steps.last.kind) != ("assistant", "message"):
        return None, "The record stops before the agent's answer."
    return False, tracker.what_is_missing()


def _open_question(action: Action) -> str:
    if action.kind == "gap":
        return f"what happened in {action}"
    if action.is_several or action.since:
        return f"all that {action} did"
    if action.ran is None:
        return f"whether {action} ran"
    return f"how {action} ended" if action.ok is None else f"whether {action} meets it"
