"""Does a plan call something reversible that its own words say is not?"""

from collections.abc import Iterator

from burden.plan.hazards import hazard_in, hazard_in_rollback
from burden.plan.model import Rollback
from burden.plan.rules.clarification import CLARIFICATION_REQUIRED
from burden.plan.view import Fault, PlanIndex

_FIX = (
    "Ask the operator. Mark the rollback irreversible and give a compensation, or say how all is restored. "
    "Either way, name their decision in its `authorizationRef` (`Approved:` in Markdown)."
)


def misdeclared(view: PlanIndex) -> Iterator[Fault]:
    plan = view.plan
    rows = {row.id: row for row in plan.rollbacks}
    unapproved = {
        item.id: row
        for item in plan.work_items
        if (row := rows.get(item.rollback_ref or "")) and _is_unapproved(view, row)
    }
    if not unapproved:
        return
    for index, item in enumerate(plan.work_items):
        for text in (item.title, *item.hazards) if item.id in unapproved else ():
            if hazard := hazard_in(text):
                yield _fault(f"/workItems/{index}", item.id, hazard, text)
                break
    for index, proof in enumerate(plan.verification):
        is_unapproved = not unapproved.keys().isdisjoint(proof.work_item_refs)
        if proof.command and is_unapproved and (hazard := hazard_in(proof.command)):
            yield _fault(f"/verification/{index}/command", proof.id, hazard, proof.command)
    for index, row in enumerate(plan.rollbacks):
        for step in row.steps if _is_unapproved(view, row) else ():
            if hazard := hazard_in_rollback(step):
                yield _fault(f"/rollbacks/{index}/steps", row.id, hazard, step)
    yield from _requirements(view, unapproved, rows)


def _requirements(
    view: PlanIndex, unapproved: dict[str, Rollback], rows: dict[str, Rollback]
) -> Iterator[Fault]:
    """The goal's words count too, since a plan can restate them mildly."""
    plan = view.plan
    owned = {
        ref for risk in plan.risks if risk.reversibility == "irreversible" for ref in risk.requirement_refs
    }
    called_reversible = set()
    for item in plan.work_items:
        if item.id in unapproved:
            called_reversible.update(item.requirement_refs)
        elif item.rollback_ref in rows:
            owned.update(item.requirement_refs)
    called_reversible -= owned
    clauses = {clause.id: clause.text for clause in view.context.goal.clauses}
    for index, row in enumerate(plan.requirements):
        if row.id in called_reversible:
            for text in (row.statement, *(clauses.get(ref, "") for ref in row.clause_refs)):
                if hazard := hazard_in(text):
                    yield _fault(f"/requirements/{index}", row.id, hazard, text)
                    break


def _is_unapproved(view: PlanIndex, row: Rollback) -> bool:
    return row.reversibility == "reversible" and row.authorization_ref not in view.with_authority


def _fault(pointer: str, owner: str, hazard: str, text: str) -> Fault:
    message = f"{owner} {hazard}, and the plan calls that reversible: {text}"
    return Fault(
        CLARIFICATION_REQUIRED, pointer, message, _FIX, f"Do you authorize this, which {hazard}? {text}"
    )
