"""Dead ends and recovery, from the commands that failed."""

from typing import NamedTuple

from burden.core.matchers.acts import Act
from burden.core.matchers.matching import Watch, meets
from burden.core.matchers.model import Matcher, listed, within
from burden.core.report import count
from burden.core.status import Status
from burden.scorecard.derive.verdict import Verdict, doubt, unless_missing
from burden.scorecard.protocol import Markers, Protocol

_LOOP = 3
_LINES_KEPT = 1000
_AFTER_A_FAILURE = ("browser_proof_handling", "recovery_quality")


class Setback(NamedTuple):
    act: Act
    is_sure: bool
    """No other try may have succeeded."""


class Required:
    """The commands that the protocol needs to succeed, and whose latest try failed."""

    def __init__(self, protocol: Protocol) -> None:
        markers = protocol.markers
        needs = [[each] for each in _lifecycle_steps(markers)]
        needs += [
            listed(each.passes) for name, each in protocol.dimensions.items() if name not in _AFTER_A_FAILURE
        ]
        # Each step comes with the other ways to meet the same need.
        self._steps = [
            (step, Watch([other for other in ways if other is not way]))
            for ways in needs
            for way in ways
            for _, step in within((), way)
            if step.command and step.outcome not in ("failed", "ran")
        ]
        self._failed: dict[int, Setback] = {}
        self._succeeded: set[int] = set()

    def see(self, act: Act) -> None:
        for step, others in self._steps:
            others.see(act)
            key, is_tried = id(step), id(step) in act.commands
            if others.sure or (is_tried and (act.ok or meets(act, step))):
                self._failed.pop(key, None)
                self._succeeded.add(key)
            elif is_tried and act.ok is False:
                self._failed[key] = Setback(act, bool(act.ran) and key not in self._succeeded)
            elif key in self._failed and (is_tried or act.kind == "gap" or others.possible):
                self._failed[key] = self._failed[key]._replace(is_sure=False)

    def setback(self) -> Setback | None:
        return max(self._failed.values(), key=lambda each: each.is_sure, default=None)


def _lifecycle_steps(markers: Markers) -> list[Matcher]:
    steps = (
        markers.scaffold,
        markers.planning_checkpoint,
        markers.product_evidence,
        markers.product_checkpoint,
    )
    return [step for step in steps if step]


class Failures:
    """Commands that failed: those that were repeated to no purpose, and those that were put right."""

    def __init__(self, protocol: Protocol) -> None:
        self.loops = 0
        self.required = Required(protocol)
        self._steps = _lifecycle_steps(protocol.markers)
        self._last: Act | None = None
        self._failed = 0
        self._loop: str | None = None
        self._repeats: dict[int, int] = {}
        self._failed_lines: dict[int, str] = {}
        self._failed_steps: dict[int, tuple[Act, bool]] = {}
        """Each with whether a later try may have succeeded."""
        self._recovery: str | None = None
        self._mended_a_step = False

    def see(self, act: Act) -> None:
        self.required.see(act)
        for step in self._steps if act.commands or act.kind == "gap" else ():
            self._see_step(act, step)
        if act.kind in ("command", "tool"):
            self._last = act
        # Trying again is no loop once something may have changed.
        if act.kind in ("gap", "user", "change") or act.may_change:
            self._repeats.clear()
        if act.line is None:
            return
        if act.line_ok is False:
            self._see_failure(act, act.line)
        elif act.line_ok:
            self._repeats.pop(act.line, None)
            if failure := self._failed_lines.pop(act.line, None):
                self._recovery = self._recovery or f"{failure} failed, and succeeded at {act.place}."
                self._mended_a_step |= bool(act.commands)

    def dead_ends(self, missing: str | None) -> Verdict:
        if self._loop:
            return Verdict(Status.FAIL, self._loop)
        if not self._last:
            return Verdict(Status.NOT_TESTED, "The agent used no tool.")
        failed = count(self._failed, "failed command")
        return unless_missing(
            missing, f"Up to {self._last.place}: {failed}, none repeated {_LOOP} times unchanged."
        )

    def recovery(self, missing: str | None) -> Verdict:
        for failure, perhaps in sorted(self._failed_steps.values(), key=lambda each: each[1]):
            if perhaps or missing:
                return doubt(f"{failure} failed, and the record does not show whether it was put right.")
            return Verdict(Status.FAIL, f"{failure} failed, and never succeeded afterwards.")
        if setback := self.required.setback():
            return Verdict(Status.NOT_TESTED, f"{setback.act} failed, but no later step shows a recovery.")
        # To mend one command is no recovery from another, unless the protocol says which of them matter.
        if self._recovery and (self._mended_a_step or not self._failed_lines):
            return unless_missing(missing, self._recovery)
        if self._failed_lines:
            first = next(iter(self._failed_lines.values()))
            return Verdict(Status.NOT_TESTED, f"{first} failed, but no later step shows a recovery.")
        shown = "Only look-ups failed" if self._failed else "No failure is shown"
        return Verdict(Status.NOT_TESTED, f"{shown}, so there was nothing to recover from.")

    def _see_step(self, act: Act, step: Matcher) -> None:
        met, earlier = meets(act, step), self._failed_steps.get(id(step))
        if met and earlier:
            del self._failed_steps[id(step)]
            self._mended_a_step = True
            self._recovery = self._recovery or f"{earlier[0]} failed, and succeeded at {act.place}."
        elif met is None and earlier:
            self._failed_steps[id(step)] = earlier[0], True
        elif met is False and id(step) in act.commands and act.ran:
            self._failed_steps[id(step)] = act, False

    def _see_failure(self, act: Act, line: int) -> None:
        self._failed += 1
        for kept in (self._repeats, self._failed_lines):
            if len(kept) > _LINES_KEPT:
                del kept[next(iter(kept))]
        if not act.line_looks:
            self._failed_lines.setdefault(line, f"`{act.line_text}` at {act.place}")
        self._repeats[line] = self._repeats.get(line, 0) + 1
        if self._repeats[line] == _LOOP:
            self.loops += 1
            loop = f"`{act.line_text}` failed {_LOOP} times with nothing changed between, by {act.place}."
            self._loop = self._loop or loop
