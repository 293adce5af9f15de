"""Follows a matcher through the acts."""

from burden.core.matchers.acts import Act, Wrote, is_over_before
from burden.core.matchers.model import Fact, Matcher, describe, listed


def meets(act: Act, matcher: Matcher | None) -> Fact:
    if matcher is None:
        return False
    if act.kind == "gap":
        return None
    hit = act.hits.get(id(matcher), False)
    if matcher.write and (wrote := act.wrote.get((matcher.write,))):
        return wrote is Wrote.SURELY or hit or None
    return hit


class _Progress:
    def __init__(self, matcher: Matcher, *, lenient: bool) -> None:
        self.found: Act | None = None
        self._matcher = matcher
        self._lenient = lenient
        self._parts = [_Progress(part, lenient=lenient) for part in matcher.all or matcher.sequence]

    def see(self, act: Act) -> None:
        if self.found:
            return
        if not self._parts:
            met = meets(act, self._matcher)
            self.found = act if met or (met is None and self._lenient) else None
            return
        previous = None
        for part in self._parts:
            if previous is None or self._lenient or is_over_before(previous, act.since or act):
                part.see(act)
            if self._matcher.sequence:
                if not part.found or (
                    part.found is act and not (act.kind == "gap" or act.is_several or act.since)
                ):
                    break
                previous = part.found
        self.found = act if all(part.found for part in self._parts) else None

    def doubted(self) -> Act | None:
        """The first act that was counted without being sure."""
        if not self._parts:
            return None if self.found is None or meets(self.found, self._matcher) else self.found
        return next(filter(None, (part.doubted() for part in self._parts)), None)

    def shortfall(self) -> str:
        at = next((at for at, part in enumerate(self._parts) if not part.found), None)
        if at is None:
            return "No event shows it."
        after = f" after {self._parts[at - 1].found}" if at and self._matcher.sequence else ""
        return f"No event{after} shows the agent {describe(self._parts[at]._matcher)}."


class Watch:
    """The first act that meets any of these matchers, and the first that may."""

    def __init__(self, matchers: Matcher | list[Matcher]) -> None:
        self._strict = [_Progress(each, lenient=False) for each in listed(matchers)]
        self._lenient = [_Progress(each, lenient=True) for each in listed(matchers)]
        self.is_set = bool(self._strict)
        self.sure: Act | None = None
        self.possible: Act | None = None

    def see(self, act: Act) -> None:
        if self.sure or not (act.hits or act.wrote or act.kind == "gap"):
            return
        for progress in (*self._strict, *self._lenient):
            progress.see(act)
        self.sure = act if any(each.found for each in self._strict) else None
        self.possible = self.possible or (act if any(each.found for each in self._lenient) else None)

    @property
    def doubted(self) -> Act | None:
        """The act that keeps what is possible from being sure."""
        return next((each.doubted() or each.found for each in self._lenient if each.found), None)

    def shortfall(self) -> str:
        """What is missing, where nothing is even possible."""
        return " ".join(each.shortfall() for each in self._lenient)
