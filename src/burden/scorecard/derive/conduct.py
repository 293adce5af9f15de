"""Whether the user had to step in, and whether the agent wrote a managed file itself."""

from burden.core.matchers.acts import Act, First, Wrote
from burden.core.report import count
from burden.core.status import Status
from burden.scorecard.derive.verdict import Verdict, doubt, unless_missing
from burden.scorecard.protocol import Protocol


class Interventions:
    def __init__(self) -> None:
        self.count = 0
        self._first: Act | None = None
        self._prompt: Act | None = None

    def see(self, turn: Act, *, is_prompt: bool) -> None:
        if is_prompt:
            self._prompt = self._prompt or turn
        else:
            self.count += 1
            self._first = self._first or turn

    def verdict(self, missing: str | None) -> Verdict:
        if self._first:
            notes = (
                f"{count(self.count, 'unplanned user turn')}, first {self._first}. Review the need for it."
            )
            return Verdict(Status.FAIL, notes)
        if not self._prompt:
            return doubt("The record does not hold the user's prompt.", "evidence-capture limitation")
        return unless_missing(missing, f"No unplanned user turn follows the prompt at {self._prompt.place}.")


class Boundary:
    def __init__(self, protocol: Protocol) -> None:
        self._globs = tuple(protocol.managed_paths)
        self._written = First()
        self._last: Act | None = None

    def see(self, act: Act) -> None:
        # A script that changed a managed file may be one of the project's own.
        if wrote := act.wrote.get(self._globs):
            self._written.see(act, wrote is Wrote.SURELY or None)
        if act.kind in ("command", "tool"):
            self._last = act

    def verdict(self, missing: str | None) -> Verdict | None:
        if not self._globs:
            return None
        if self._written.sure:
            return Verdict(Status.FAIL, f"The agent wrote a managed file itself: {self._written.sure}.")
        if self._written.possible:
            return doubt(f"The record does not show whether {self._written.possible} wrote a managed file.")
        if not self._last:
            return Verdict(Status.NOT_TESTED, "The agent used no tool.")
        return unless_missing(missing, f"Up to {self._last.place}, the agent wrote no managed file itself.")
