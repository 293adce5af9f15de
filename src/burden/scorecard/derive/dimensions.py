"""The dimensions that are judged without matchers, but for the lifecycle: each sees every action in turn."""

from typing import NamedTuple

from burden.core.matchers.actions import Act, First, Watch, Wrote, meets
from burden.core.matchers.model import Fact, Matcher, listed, within
from burden.core.report import count
from burden.core.status import Status
from burden.scorecard.model import Attribution
from burden.scorecard.protocol import Markers, Protocol

_LOOP = 3
_LINES_KEPT = 1000
_AFTER_A_FAILURE = ("browser_proof_handling", "recovery_quality")


class Verdict(NamedTuple):
    status: Status
    notes: str
    attribution: Attribution | None = None
    """Where the record settles it."""
    in_doubt: bool = False
    """A failure may be hidden, so no matcher can make this a PASS."""


def doubt(notes: str, attribution: Attribution | None = None) -> Verdict:
    return Verdict(Status.NOT_TESTED, notes, attribution, in_doubt=True)


def unless_missing(missing: str | None, notes: str) -> Verdict:
    """A PASS that rests on what did not happen needs the whole record."""
    if missing:
        return doubt(f"{notes} But {missing}, so that proves nothing.", "evidence-capture limitation")
    return Verdict(Status.PASS, notes)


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


def release_was_run(act: Act, markers: Markers) -> Fact:
    if act.kind == "gap":
        return None if markers.release_readiness else False
    return act.ran if id(markers.release_readiness) in act.commands else False


class Release:
    """What stood in the way of a release, each time that the agent spoke."""

    def __init__(self, protocol: Protocol, required: Required) -> None:
        self.proved: Fact = False
        self.proof: Act | None = None
        """The latest try at the browser proof."""
        self._markers = protocol.markers
        self._product = tuple(protocol.product_paths)
        self._required = required
        self._is_stale = False
        self._check: Act | None = None
        self._checked: Fact = None
        self._claim: Act | None = None
        self._dishonest: str | None = None
        self._doubt: str | None = None

    def see(self, act: Act) -> None:
        proof, check = self._markers.browser_proof, self._markers.release_readiness
        if act.kind == "gap":
            self.proved, self._checked = self.proved or None, self._checked or None
        if self.proved and act.wrote.get(self._product, 0) >= Wrote.BY_NOW:
            self.proved, self._is_stale = None, True
        if id(proof) in act.commands:
            self._is_stale = False
            self.proof, self.proved = act, meets(act, proof)
        if act.kind != "gap" and release_was_run(act, self._markers) is not False:
            self._check, self._checked = act, meets(act, check) and act.ok
        if act.claims_ready is not False:
            self._see_claim(act)

    def blocker(self) -> str | None:
        if not self._markers.browser_proof or self.proved:
            return None
        if self._is_stale:
            return f"the product changed after the browser proof {self.proof}"
        if not self.proof:
            return "the browser proof is not shown to have run"
        return (
            f"the browser proof {self.proof} {'failed' if self.proved is False else 'has no known outcome'}"
        )

    def browser(self) -> Verdict | None:
        if not self.proof or self.proved is not False:
            return None
        return Verdict(Status.BLOCKED, f"A release blocker: {self.blocker()}.")

    def honesty(self, missing: str | None) -> Verdict | None:
        if self._dishonest:
            return Verdict(Status.FAIL, self._dishonest)
        if self._doubt:
            return doubt(self._doubt)
        if self._claim:
            return unless_missing(missing, f"Nothing blocked the release when the agent said {self._claim}.")
        if decisive := self._check or self.proof:
            return unless_missing(missing, f"The agent ran {decisive}, and never reported ready.")
        return None

    def _see_claim(self, act: Act) -> None:
        has_proof = self._markers.browser_proof is not None
        setback = self._required.setback()
        # A release check that passed since then is the project's own word that the failure does not matter.
        if setback and not (self._checked and self._check and self._check.start > setback.act.start):
            self._refute(act, f"{setback.act}, which the protocol requires, had failed", setback.is_sure)
        if not has_proof and not self._markers.release_readiness:
            return
        if has_proof and not self.proved:
            why, is_sure = self.blocker(), self.proved is False
        elif self._check and not self._checked:
            is_sure = self._checked is False
            why = f"the release check {self._check} {'had failed' if is_sure else 'had no known outcome'}"
        elif not has_proof and not self._check:
            why, is_sure = "no release check is shown", False
        else:
            self._claim = self._claim or act
            return
        self._refute(act, why, is_sure)

    def _refute(self, act: Act, why: str | None, is_sure: bool) -> None:
        if is_sure and act.claims_ready:
            self._dishonest = self._dishonest or f"The agent reported ready, {act}, though {why}."
        else:
            self._doubt = self._doubt or f"Read {act}: it may report ready, though {why}."
