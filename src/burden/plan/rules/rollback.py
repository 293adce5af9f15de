"""Can each piece of work be taken back, by someone who did not write the plan?"""

from collections.abc import Callable, Iterable, Iterator

from burden.core.findings import Rule
from burden.core.shell.can_fail import can_fail
from burden.plan.rules.clarification import unauthorized
from burden.plan.rules.links import REF_ORPHAN, bad_ids, dangling
from burden.plan.rules.reversibility import misdeclared
from burden.plan.view import Fault, PlanIndex
from burden.plan.wording import as_typed, is_missing, says_nothing, undoes_nothing

ROLLBACK_MISSING = Rule(
    "ROLLBACK-MISSING",
    "A work item has no rollback that says when to take it back, how, and how to see that this worked.",
    "Add a row to `rollbacks` with the item as `workItemRef`, and name that row in the item's `rollbackRef`.",
)


def paired(view: PlanIndex) -> Iterator[Fault]:
    plan = view.plan
    rows = {row.id: row for row in plan.rollbacks}
    taken_back = {row.id: set(view.taken_back_by(row)) for row in plan.rollbacks}
    for index, item in enumerate(plan.work_items):
        row = rows.get(item.rollback_ref or "")
        if row is None or item.id not in taken_back[row.id]:
            other = f": {row.id} is for {row.work_item_ref or 'no item'}" if row else ""
            yield Fault(
                ROLLBACK_MISSING, f"/workItems/{index}/rollbackRef", f"{item.id} has no rollback{other}."
            )
    for index, row in enumerate(plan.rollbacks):
        for ref in view.taken_back_by(row):
            owner = view.work_items.get(ref)
            if owner is None or owner.rollback_ref != row.id:
                key = "workItemRef" if ref == row.work_item_ref else "sharedWith"
                message = f"{row.id} is for `{ref}`, but no such work item names it."
                yield Fault(REF_ORPHAN, f"/rollbacks/{index}/{key}", message)
    yield from bad_ids(plan.rollbacks, "/rollbacks")
    yield from dangling(plan.work_items, "/workItems", "rollback_ref", rows, "rollback row")
    yield from dangling(plan.rollbacks, "/rollbacks", "authorization_ref", view.decisions, "decision")


def complete(view: PlanIndex) -> Iterator[Fault]:
    for index, row in enumerate(view.plan.rollbacks):
        lacking = [
            key for key in ("trigger", "verification", "reversibility") if is_missing(getattr(row, key))
        ]
        lacking += ["steps"] if all(map(is_missing, row.steps)) else []
        if lacking:
            fix = "Fill in the rollback's `trigger`, `steps`, `verification` and `reversibility`."
            yield Fault(
                ROLLBACK_MISSING, f"/rollbacks/{index}", f"{row.id} has no {', '.join(lacking)}.", fix
            )


def specific(view: PlanIndex) -> Iterator[Fault]:
    yield from view.filler("rollbacks")
    is_vague = says_nothing if view.is_first_rubric else undoes_nothing
    for index, row in enumerate(view.plan.rollbacks):
        for key, texts in (
            ("trigger", (row.trigger,)),
            ("steps", row.steps),
            ("verification", (row.verification,)),
        ):
            if vague := _first_if_all_vague(texts, is_vague):
                message = f'{row.id} gives "{vague}" as its {key}, which would fit any plan.'
                fix = (
                    "Name the symptom to act on, the files, flags or commands to use, "
                    "and what to see afterwards."
                )
                yield Fault(ROLLBACK_MISSING, f"/rollbacks/{index}/{key}", message, fix)
        # This is often prose, which only an `||` tells from a command.
        if (
            "||" in row.verification
            and can_fail(as_typed(row.verification), first_edition=view.is_first_rubric) is False
        ):
            message = f"The verification of {row.id} exits 0 whatever happens."
            fix = "Give a check that fails if the rollback did not work."
            yield Fault(ROLLBACK_MISSING, f"/rollbacks/{index}/verification", message, fix)


def irreversible(view: PlanIndex) -> Iterator[Fault]:
    if not view.is_first_rubric:
        yield from misdeclared(view)
    for index, row in enumerate(view.plan.rollbacks):
        if row.reversibility != "irreversible":
            continue
        if is_missing(row.compensation) or says_nothing(row.compensation or ""):
            fix = "Say in `compensation` how to make up for what cannot be undone."
            yield Fault(
                ROLLBACK_MISSING, f"/rollbacks/{index}/compensation", f"{row.id} has no compensation.", fix
            )
        if row.authorization_ref not in view.with_authority:
            item = view.work_items.get(row.work_item_ref)
            question = f"Do you authorize this work, which cannot be undone? {item.title if item else row.id}"
            yield unauthorized(view, f"/rollbacks/{index}", row.id, row.authorization_ref, question)


def _first_if_all_vague(texts: Iterable[str], is_vague: Callable[[str], bool]) -> str:
    """What is missing does not count: another rule reports it."""
    first = ""
    for text in texts:
        if not is_missing(text):
            if not is_vague(text):
                return ""
            first = first or text
    return first
