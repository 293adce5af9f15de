"""A plan and its context, indexed once for all the rules."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from burden.core.findings import Rule
from burden.plan.filler import TEXT_FILLER, find_filler
from burden.plan.model import Context, Plan, Rollback, Verification

CHECKABLE = ("machine-checkable", "human-rubric")
FIRST_RUBRIC, LATEST_RUBRIC = RUBRICS = ("1.0.0", "1.1.0")


class Fault(NamedTuple):
    rule: Rule
    pointer: str
    """Into the plan; into the context if it starts with `context:`."""
    message: str
    fix: str = ""
    """The same for every fault that the same edit mends, since reports group by it."""
    question: str = ""
    """For the operator, where only they can settle it."""


class PlanIndex:
    def __init__(self, plan: Plan, context: Context, rubric: str = LATEST_RUBRIC) -> None:
        self.plan, self.context = plan, context
        self.is_first_rubric = rubric == FIRST_RUBRIC
        self.requirements = {row.id: row for row in plan.requirements}
        self.work_items = {row.id: row for row in plan.work_items}
        self.decisions = {row.id: row for row in context.decisions}
        self.known_sources = {row.id: row for row in context.sources}
        self.exclusions = {row.id: row for row in context.candidate_exclusions}
        self.required_clauses = {ref for row in plan.requirements for ref in row.clause_refs}

        self.left_open = {
            index: row
            for index, row in enumerate(plan.requirements)
            for criterion in row.criteria
            if criterion.check not in CHECKABLE
        }
        """By position: the requirements with a criterion that nothing can check."""

        asked = {row.id: row for row in context.ambiguities}
        self.ambiguities = [
            (f"/clarification/ambiguities/{index}", row, asked.get(row.id, row))
            for index, row in enumerate(plan.clarification.ambiguities)
        ]
        """Each with its pointer, and the context's version of it, or itself if the plan raised it."""

        accepted = [row for row in context.decisions if row.status == "accepted" and row.by.kind == "human"]
        superseded = {old for row in accepted for old in row.supersedes if old != row.id}
        self.in_force = [row for row in accepted if row.id not in superseded]
        self.with_authority = {row.id for row in self.in_force}

        self.proof: dict[str, list[Verification]] = {}
        """By requirement: its direct rows at exactly its boundary."""
        for row in plan.verification:
            for ref in row.requirement_refs if row.directness == "direct" and row.boundary else ():
                if ref in self.requirements and self.requirements[ref].proof_boundary in (
                    row.boundary,
                    "any",
                ):
                    self.proof.setdefault(ref, []).append(row)

    @cached_property
    def _filler(self) -> dict[str, list[tuple[str, str]]]:
        return {} if self.is_first_rubric else find_filler(self.plan)

    def filler(self, key: str, *, ending: str = "") -> list[Fault]:
        """Under one of the plan's keys, in the fields whose pointers end so."""
        if key not in self._filler:
            return []
        return [Fault(TEXT_FILLER, *one) for one in self._filler[key] if one[0].endswith(ending)]

    def taken_back_by(self, row: Rollback) -> list[str]:
        return [row.work_item_ref, *(() if self.is_first_rubric else row.shared_with)]

    def why_no_authority(self, ref: str | None) -> str:
        decision = self.decisions.get(ref or "")
        if decision is None:
            return f"`{ref}` is not a decision in the context" if ref else "it names no decision"
        if decision.status != "accepted":
            return f"{ref} is {decision.status or 'not accepted'}"
        return f"{ref} is superseded" if decision.by.kind == "human" else f"{ref} was not made by a human"


Check = Callable[[PlanIndex], Iterator[Fault]]
