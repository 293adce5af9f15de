"""Whether a trial's events meet a matcher."""

from collections.abc import Collection, Iterable

from burden.core.events import Event
from burden.core.matchers.actions import Act, Watch, Wrote
from burden.core.matchers.calls import TrialCalls
from burden.core.matchers.model import Fact, Matcher, within
from burden.core.matchers.reader import Steps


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
    steps, watch = (
        Steps(TrialCalls(parts, root, wary=parts, servers=servers, attempts=attempts), watched=True),
        Watch(matcher),
    )
    suspect: Act | None = None
    for act in steps.acts(events):
        suspect = suspect or (act if act.wrote else None)
        for part in parts:
            # In a trial, what the agent's programs write is the agent's doing.
            if part.write and act.wrote.get((part.write,)) is Wrote.BY_NOW:
                act.hits[id(part)], act.since = True, suspect
        watch.see(act)
        suspect = None if act.kind == "change" else suspect
    if watch.sure:
        return True, f"Shown by {watch.sure}."
    if doubted := watch.doubted:
        return None, f"The record does not show {_open_question(doubted)}."
    if steps.last is None or (steps.last.role, steps.last.kind) != ("assistant", "message"):
        return None, "The record stops before the agent's answer."
    return False, watch.shortfall()


def _open_question(act: Act) -> str:
    if act.kind == "gap":
        return f"what happened in {act}"
    if act.is_several or act.since:
        return f"all that {act} did"
    if act.ran is None:
        return f"whether {act} ran"
    return f"how {act} ended" if act.ok is None else f"whether {act} meets it"
