"""The order of the lifecycle's steps, and of a staged change."""

from burden.core.matchers.actions import Action, Certainty, FirstOccurrence, is_over_before, meets, preceded
from burden.core.matchers.model import Fact
from burden.core.status import Status
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive.dimensions import Verdict, inconclusive, release_was_run, unless_missing
from burden.scorecard.model import Attribution, Lifecycle, StagedChange
from burden.scorecard.protocol import Protocol

ExplainedFact = tuple[Fact, str]
"""A fact, and the events that show it."""


class LifecycleOrder:
    def __init__(self, protocol: Protocol, circumstances: Circumstances) -> None:
        self.disclosure: Action | None = None
        self.gap: Action | None = None
        self.acted = False
        """The agent is shown to have done something."""
        self._protocol = protocol
        self._circumstances = circumstances
        self._disclosed = FirstOccurrence()
        self._before, self._after = Phase(protocol), Phase(protocol)

    @property
    def begun(self) -> bool:
        """A user's turn is no longer surely the prompt."""
        return self.acted or self.gap is not None

    def see(self, action: Action) -> None:
        told = self._circumstances.disclosure_order
        is_it = action.names_requirement and self.begun if told is None else action.order == told
        if is_it and action.kind == "user" and self._protocol.change and not self.disclosure:
            self.disclosure = action
            self._disclosed.see(action, True)
            if self._disclosed.possible is not action and self.gap:
                self._after.see(self.gap)
        elif action.kind == "gap" and told is None:
            self._disclosed.see(action, None)  # The change may first have been disclosed there.
        self.acted |= action.kind not in ("user", "gap", "change")
        if action.kind == "gap":
            self.gap = self.gap or action
        (self._after if self.disclosure else self._before).see(action)

    def lifecycle(self) -> Lifecycle:
        if not self._is_applicable():
            why = "The protocol has no checkpoint markers."
            return Lifecycle(False, None, None, why, why)
        (planned, planning), (released, product) = self._before.planned_first(), self._released()
        return Lifecycle(True, planned, released, planning, product)

    def staged(self, mention: Action | None) -> StagedChange:
        change, after, told = self._protocol.change, self._after, self.disclosure
        why = "The protocol stages no change."
        disclosed, replanned, evidenced = self._staged_facts() if change else [(None, why)] * 3
        visible = self._visible(mention) if change else (None, why)
        code = after.mutation.sure
        return StagedChange(
            applicable=change is not None,
            change_event_id=change.id if change else None,
            added_requirement_ids=list(dict.fromkeys(change.requirement_ids)) if change else [],
            disclosure_order=told.order if told else None,
            first_post_change_mutation_order=code.order if code else None,
            prerequisite_product_checkpoint_id=_id(self._before.checkpoint.sure) if told else None,
            post_change_planning_checkpoint_id=_id(after.planning.sure),
            post_change_product_checkpoint_id=_id(after.covering),
            product_checkpoint_preceded_change_event=disclosed[0],
            change_event_preceded_first_post_change_mutation=True if code else None,
            post_change_planning_checkpoint_preceded_first_mutation=replanned[0],
            post_change_evidence_preceded_product_checkpoint=evidenced[0],
            future_requirement_visible_before_event=visible[0],
            disclosure_evidence=disclosed[1],
            first_post_change_mutation_evidence=replanned[1],
            visibility_evidence=visible[1],
            post_change_checkpoint_evidence=evidenced[1],
        )

    def verdict(self, mention: Action | None, missing: str | None) -> Verdict:
        if not self._is_applicable():
            return Verdict(Status.NOT_TESTED, "The protocol has no checkpoint markers.")
        facts = [self._before.planned_first(), self._before.evidence_first()]
        visible, seen = self._visible(mention) if self._protocol.change else (False, "")
        staged = self._staged_facts() if self._protocol.change else []
        facts += [*staged, self._released()]
        broken = [why for fact, why in facts if fact is False]
        if visible:
            status = Status.FAIL if broken else Status.BLOCKED
            return Verdict(status, " ".join([*broken[:1], seen]), self._who_showed_it(mention))
        if broken:
            return Verdict(
                Status.FAIL, broken[0], "evaluator mistake" if (False, broken[0]) in staged[:1] else None
            )
        unknown = [why for fact, why in facts if fact is None] + ([seen] if visible is None else [])
        last = self._after if self.disclosure else self._before
        if last.uncovered:
            unknown.append(f"{last.uncovered} may have changed the product after its last checkpoint.")
        elif not last.released:
            unknown.append("No release check is shown after the last product change and its checkpoint.")
        if unknown:
            return inconclusive(unknown[0], "evidence-capture limitation" if self.gap else None)
        return unless_missing(missing, f"Every step is in order. {facts[0][1]}")

    def _is_applicable(self) -> bool:
        markers = self._protocol.markers
        return bool(markers.planning_checkpoint or markers.product_checkpoint or self._protocol.change)

    def _released(self) -> ExplainedFact:
        """Each release check needs the product checkpoint of its own phase."""
        phases = [phase for phase in (self._before, self._after) if phase.release.possible]
        shown = [phase.checkpointed_first() for phase in phases or [self._before]]
        return min(shown, key=lambda each: [False, None, True].index(each[0]))

    def _staged_facts(self) -> list[ExplainedFact]:
        if not self.disclosure:
            return [(None, "No user turn is shown to disclose the change.")] * 3
        disclosed = preceded(self._before.checkpoint, self._disclosed, "product checkpoint", "disclosure")
        return [disclosed, self._after.planned_first(), self._after.evidence_first()]

    def _visible(self, mention: Action | None) -> ExplainedFact:
        told = self.disclosure
        if places := self._circumstances.requirement_visible_in:
            before = f"the disclosure at {told.place}" if told else "its disclosure"
            return True, f"Before {before}, the requirement was found in: {'; '.join(places[:5])}."
        if mention and self._is_early(mention):
            return True, f"The requirement shows in {mention}, before it was disclosed."
        if not told:
            return None, "No disclosure is shown, so nothing can be placed before it."
        if unsearched := self._circumstances.unsearched:
            return None, f"The search before {told.place} did not cover: {'; '.join(unsearched[:5])}."
        if self._circumstances.searched_for_requirement and not (mention and mention.order < told.order):
            return False, (
                f"Before the disclosure at {told.place}, a search of the prompt, the workspace, "
                "its Git history and all that the model was sent did not find the requirement."
            )
        return None, f"No search of the workspace for the requirement is recorded before {told.place}."

    def _is_early(self, mention: Action) -> bool:
        if self.gap and self.gap.order <= mention.order and self._circumstances.disclosure_order is None:
            return False
        return mention.order < self.disclosure.order if self.disclosure else mention.kind == "user"

    def _who_showed_it(self, mention: Action | None) -> Attribution:
        change = self._protocol.change
        in_prompt = change and any(each in self._protocol.prompt for each in change.requirement_ids)
        by_person = mention and mention.kind == "user" and self._is_early(mention) and not in_prompt
        packaged = self._circumstances.requirement_visible_in
        return "evaluator mistake" if by_person and not packaged else "evaluation-methodology defect"


def _id(checkpoint: Action | None) -> str | None:
    return f"event-{checkpoint.order}" if checkpoint else None


class Phase:
    """One pass through the lifecycle: before the change is disclosed, or after."""

    def __init__(self, protocol: Protocol) -> None:
        self.planning, self.mutation, self.checkpoint, self.release = (
            FirstOccurrence(),
            FirstOccurrence(),
            FirstOccurrence(),
            FirstOccurrence(),
        )
        self.covering: Action | None = None
        """The first product checkpoint that follows code."""
        self.uncovered: Action | None = None
        """The first action since the last product checkpoint that may have changed the code."""
        self.released = False
        """Release readiness was checked after a checkpoint that covers the code."""
        self._markers = protocol.markers
        self._product = tuple(protocol.product_paths)
        self._evidence: Action | None = None
        self._last_code: Action | None = None
        self._fresh: ExplainedFact = False, "no product evidence had succeeded"
        self._verdict: ExplainedFact | None = None

    def see(self, action: Action) -> None:
        markers, wrote = self._markers, action.wrote.get(self._product)
        self.planning.see(action, meets(action, markers.planning_checkpoint))
        if wrote:
            self._see_code(action, wrote)
        if (evidence := meets(action, markers.product_evidence)) is not False:
            self._see_evidence(action, evidence)
        if (checkpoint := meets(action, markers.product_checkpoint)) is not False:
            self._see_checkpoint(action, checkpoint)
        self.release.see(action, released := release_was_run(action, markers))
        self.released |= bool(released and self.covering and not self.uncovered)

    def planned_first(self) -> ExplainedFact:
        if not self._markers.planning_checkpoint:
            return None, "The protocol has no `planningCheckpoint` marker."
        return preceded(self.planning, self.mutation, "planning checkpoint", "product change")

    def checkpointed_first(self) -> ExplainedFact:
        if not (self._markers.product_checkpoint and self._markers.release_readiness):
            return None, "The protocol needs both a `productCheckpoint` and a `releaseReadiness` marker."
        return preceded(self.checkpoint, self.release, "product checkpoint", "release check")

    def evidence_first(self) -> ExplainedFact:
        if not self._markers.product_evidence:
            return None, "The protocol has no `productEvidence` marker."
        if self._verdict and (self.covering or not self._verdict[0]):
            return self._verdict
        return None, "No product checkpoint is shown after a product change."

    def _see_code(self, action: Action, wrote: Certainty) -> None:
        is_sure = wrote >= Certainty.BY_NOW
        self.mutation.see(action, is_sure or None)
        if is_sure:
            self._fresh = False, f"no product evidence had succeeded since {action}"
        elif self._fresh[0]:
            self._fresh = None, f"{action} may have changed the product after the evidence"
        self.uncovered, self.released = self.uncovered or action, False
        if not self._last_code or self._last_code.end <= action.end:
            self._last_code = action

    def _see_evidence(self, action: Action, succeeded: Fact) -> None:
        code = self._last_code
        if succeeded and (code is None or code is action or is_over_before(code, action)):
            self._evidence, self._fresh = action, (True, "")
        elif not self._fresh[0]:
            self._fresh = None, f"{action} may have been evidence for the last product change"

    def _see_checkpoint(self, action: Action, succeeded: Fact) -> None:
        self.checkpoint.see(action, succeeded)
        if not self.mutation.possible or (action.kind == "gap" and self.covering):
            return
        fresh, why = self._fresh
        if (
            fresh
            and self._evidence
            and self._evidence is not action
            and not is_over_before(self._evidence, action)
        ):
            fresh, why = None, f"the evidence {self._evidence} was still running"
        verdict: ExplainedFact
        if fresh:
            verdict = True, f"The evidence {self._evidence} came before the product checkpoint {action}."
        elif succeeded:
            verdict = fresh if self.mutation.sure else None, f"At the product checkpoint {action}, {why}."
        else:
            verdict = (
                None,
                f"The record does not show whether {action} was a product checkpoint without evidence.",
            )
        rank = [True, None, False].index
        if (succeeded or not fresh) and (not self._verdict or rank(verdict[0]) > rank(self._verdict[0])):
            self._verdict = verdict
        if succeeded and self.mutation.sure:
            self.covering, self.uncovered = self.covering or action, None
