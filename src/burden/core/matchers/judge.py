"""Whether a trial's events meet a matcher."""

from collections.abc import Iterable

from burden.core.events import Event
from burden.core.matchers.calls import Calls
from burden.core.matchers.matching import Watch
from burden.core.matchers.model import Fact, Matcher, within
from burden.core.matchers.steps import Steps


def happened(
    matcher: Matcher, events: Iterable[Event], root: str, *, attempts: bool = False
) -> tuple[Fact, str]:
    """The fact, and the event that shows it or leaves it unknown."""
    calls = Calls([each for _, each in within((), matcher)], root)
    watch = Watch(matcher)
    for act in Steps(calls, watched=True).acts(events):
        watch.see(act)
    if watch.sure:
        return True, f"Shown by {watch.sure}."
    if watch.possible:
        return None, f"The record does not settle {watch.possible}."
    return False, "No event shows it."
