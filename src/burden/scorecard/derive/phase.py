"""One pass through the lifecycle: before the change is disclosed, or after."""

from burden.core.matchers.acts import Act, First, Wrote, is_over_before, preceded
from burden.core.matchers.matching import meets
from burden.core.matchers.model import Fact
from burden.scorecard.protocol import Markers, Protocol

Shown = tuple[Fact, str]
"""A fact, and the events that show it."""


def release_was_run(act: Act, markers: Markers) -> Fact:
    if act.kind == "gap":
        return None if markers.release_readiness else False
    return act.ran if id(markers.release_readiness) in act.commands else False


class Phase:
    def __init__(self, protocol: Protocol) -> None:
        self.planning, self.mutation, self.checkpoint, self.release = First(), First(), First(), First()
        self.covering: Act | None = None
        """The first product checkpoint that follows code."""
        self.uncovered: Act | None = None
        """The first act since the last product checkpoint that may have changed the code."""
        self.released = False
        """Release readiness was checked after a checkpoint that covers the code."""
        self._markers = protocol.markers
        self._product = tuple(protocol.product_paths)
        self._evidence: Act | None = None
        self._last_code: Act | None = None
        self._fresh: Shown = False, "no product evidence had succeeded"
        self._verdict: Shown | None = None

    def see(self, act: Act) -> None:
        markers, wrote = self._markers, act.wrote.get(self._product)
        self.planning.see(act, meets(act, markers.planning_checkpoint))
        if wrote:
            self._see_code(act, wrote)
        if (evidence := meets(act, markers.product_evidence)) is not False:
            self._see_evidence(act, evidence)
        if (checkpoint := meets(act, markers.product_checkpoint)) is not False:
            self._see_checkpoint(act, checkpoint)
        self.release.see(act, released := release_was_run(act, markers))
        self.released |= bool(released and self.covering and not self.uncovered)

    def planned_first(self) -> Shown:
        if not self._markers.planning_checkpoint:
            return None, "The protocol has no `planningCheckpoint` marker."
        return preceded(self.planning, self.mutation, "planning checkpoint", "product change")

    def checkpointed_first(self) -> Shown:
        if not (self._markers.product_checkpoint and self._markers.release_readiness):
            return None, "The protocol needs both a `productCheckpoint` and a `releaseReadiness` marker."
        return preceded(self.checkpoint, self.release, "product checkpoint", "release check")

    def evidence_first(self) -> Shown:
        if not self._markers.product_evidence:
            return None, "The protocol has no `productEvidence` marker."
        if self._verdict and (self.covering or not self._verdict[0]):
            return self._verdict
        return None, "No product checkpoint is shown after a product change."

    def _see_code(self, act: Act, wrote: Wrote) -> None:
        is_sure = wrote >= Wrote.BY_NOW
        self.mutation.see(act, is_sure or None)
        if is_sure:
            self._fresh = False, f"no product evidence had succeeded since {act}"
        elif self._fresh[0]:
            self._fresh = None, f"{act} may have changed the product after the evidence"
        self.uncovered, self.released = self.uncovered or act, False
        if not self._last_code or self._last_code.end <= act.end:
            self._last_code = act

    def _see_evidence(self, act: Act, succeeded: Fact) -> None:
        code = self._last_code
        if succeeded and (code is None or code is act or is_over_before(code, act)):
            self._evidence, self._fresh = act, (True, "")
        elif not self._fresh[0]:
            self._fresh = None, f"{act} may have been evidence for the last product change"

    def _see_checkpoint(self, act: Act, succeeded: Fact) -> None:
        self.checkpoint.see(act, succeeded)
        if not self.mutation.possible or (act.kind == "gap" and self.covering):
            return
        fresh, why = self._fresh
        if fresh and self._evidence and self._evidence is not act and not is_over_before(self._evidence, act):
            fresh, why = None, f"the evidence {self._evidence} was still running"
        verdict: Shown
        if fresh:
            verdict = True, f"The evidence {self._evidence} came before the product checkpoint {act}."
        elif succeeded:
            verdict = fresh if self.mutation.sure else None, f"At the product checkpoint {act}, {why}."
        else:
            verdict = (
                None,
                f"The record does not show whether {act} was a product checkpoint without evidence.",
            )
        rank = [True, None, False].index
        if (succeeded or not fresh) and (not self._verdict or rank(verdict[0]) > rank(self._verdict[0])):
            self._verdict = verdict
        if succeeded and self.mutation.sure:
            self.covering, self.uncovered = self.covering or act, None
