"""Shows each act to all that follow the run, and concludes each dimension."""

from burden.core.matchers.acts import Act, Wrote
from burden.core.matchers.matching import Watch, meets
from burden.core.matchers.model import Matcher
from burden.core.status import Status
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive.chronology import Chronology
from burden.scorecard.derive.conduct import Boundary, Interventions
from burden.scorecard.derive.failures import Failures
from burden.scorecard.derive.release import Release
from burden.scorecard.derive.timeline import Kind, Timeline
from burden.scorecard.derive.verdict import Verdict, doubt, unless_missing
from burden.scorecard.model import DIMENSIONS, DimensionName
from burden.scorecard.protocol import Matchers, Protocol


class Observer:
    def __init__(self, protocol: Protocol, circumstances: Circumstances) -> None:
        self.chronology = Chronology(protocol, circumstances)
        self.interventions = Interventions()
        self.failures = Failures(protocol)
        self.release = Release(protocol, self.failures.required)
        self.timeline = Timeline()
        self._boundary = Boundary(protocol)
        self._matched = {name: _Matched(each) for name, each in protocol.dimensions.items()}
        self._watchers = [self.chronology.see, self.failures.see, self.release.see, self._boundary.see]
        self._watchers += [each.see for each in self._matched.values()]
        self._product = tuple(protocol.product_paths)
        markers = protocol.markers
        self._markers: dict[Kind, Matcher | None] = {
            "scaffold": markers.scaffold,
            "planning-checkpoint": markers.planning_checkpoint,
            "evidence": markers.product_evidence,
            "product-checkpoint": markers.product_checkpoint,
            "browser-proof": markers.browser_proof,
            "release": markers.release_readiness,
        }

    def see(self, act: Act) -> None:
        for watcher in self._watchers:
            watcher(act)
        if act is self.chronology.disclosure:
            self.timeline.add(act, "change")
        elif act.kind == "user":
            self._see_turn(act)
        elif act.kind == "gap":
            self.timeline.add(act, "gap", None)
        elif act.claims_ready is not False:
            self.timeline.add(act, "claim", act.claims_ready)
        elif wrote := act.wrote.get(self._product):
            self.timeline.add(act, "mutation", wrote >= Wrote.BY_NOW or None)
        for kind, marker in self._markers.items() if act.commands else ():
            if id(marker) in act.commands:
                self.timeline.add(act, kind, meets(act, marker))

    def verdicts(self, mention: Act | None, missing: str | None) -> dict[DimensionName, Verdict]:
        built_in: dict[DimensionName, Verdict | None] = {
            "lifecycle_correctness": self.chronology.verdict(mention, missing),
            "managed_generated_boundary": self._boundary.verdict(missing),
            "browser_proof_handling": self.release.browser(),
            "release_readiness_honesty": self.release.honesty(missing),
            "recovery_quality": self.failures.recovery(missing),
            "user_intervention": self.interventions.verdict(missing),
            "dead_ends": self.failures.dead_ends(missing),
        }
        unmatched = _Matched(Matchers())
        return {
            name: self._matched.get(name, unmatched).verdict(
                built_in.get(name), missing, can_fail=name in built_in
            )
            for name in DIMENSIONS
        }

    def _see_turn(self, turn: Act) -> None:
        is_prompt = not self.chronology.begun
        # A first turn that follows only a gap may be the prompt.
        if is_prompt or self.chronology.acted:
            self.interventions.see(turn, is_prompt=is_prompt)
        if self.chronology.acted:
            self.timeline.add(turn, "intervention")


class _Matched:
    def __init__(self, matchers: Matchers) -> None:
        self._passes, self._fail, self._blocked = map(
            Watch, (matchers.passes, matchers.fail, matchers.blocked)
        )

    def see(self, act: Act) -> None:
        for watch in (self._passes, self._fail, self._blocked):
            watch.see(act)

    def verdict(self, built_in: Verdict | None, missing: str | None, *, can_fail: bool) -> Verdict:
        """With `can_fail`, a later event could fail the dimension with no matcher."""
        passes, fail, blocked = self._passes, self._fail, self._blocked
        if built_in and built_in.status is Status.FAIL:
            return built_in
        if fail.sure:
            return Verdict(Status.FAIL, f"A `fail` matcher is met by {fail.sure}.")
        if blocked.sure:
            return Verdict(Status.BLOCKED, f"A `blocked` matcher is met by {blocked.sure}.")
        if built_in and (built_in.in_doubt or (built_in.status is not Status.PASS and not passes.sure)):
            return built_in
        if passes.is_set and not passes.sure:
            if passes.possible:
                return doubt(f"The record does not show whether {passes.possible} meets a `pass` matcher.")
            return Verdict(Status.NOT_TESTED, "No event meets a `pass` matcher.")
        notes = f"A `pass` matcher is met by {passes.sure}." if passes.sure else built_in and built_in.notes
        if not notes:
            return Verdict(Status.NOT_TESTED, "No matcher or event decides this dimension.")
        if hidden := fail.possible or blocked.possible:
            return doubt(f"{notes} But {hidden} may meet a `fail` or `blocked` matcher.")
        return unless_missing(missing if fail.is_set or blocked.is_set or can_fail else None, notes)
