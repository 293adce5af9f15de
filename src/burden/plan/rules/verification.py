"""Will anything show that the work was done, and could it show otherwise?"""

from collections.abc import Iterator

from burden.core.findings import Rule
from burden.core.lazy import regex
from burden.core.shell.can_fail import can_fail as command_can_fail
from burden.core.shell.script import UnreadableError
from burden.core.shell.syntax import parse
from burden.plan.model import Verification
from burden.plan.rules.links import bad_ids, dangling, one_sided
from burden.plan.view import Fault, PlanIndex
from burden.plan.wording import as_typed, is_missing, same_words

PROOF_WEAK = Rule(
    "PROOF-WEAK",
    "The planned proof is missing, indirect, at another boundary than the requirement's, or cannot fail.",
    "Add a `verification` row that names the requirement, is `direct`, "
    "and has its `proofBoundary` as `boundary`.",
)
PROOF_LIMITS_MISSING = Rule(
    "PROOF-LIMITS-MISSING",
    "Every proof leaves something out, and one that does not say what will be trusted too far.",
    "Say in `limitations` what the row does not show.",
    "warning",
)
_VIEWERS = ("cat", "ls", "head", "tail", "less", "more", "tree", "wc")
_ABOUT_ITSELF = ("--version", "--help")
_MAY_ONLY_SHOW = regex(rf"(?:cd \S++ && )?(?:{'|'.join(_VIEWERS)})\b")


def direct(view: PlanIndex) -> Iterator[Fault]:
    plan = view.plan
    for index, row in enumerate(plan.requirements):
        if not row.proof_boundary:
            fix = (
                "Set each `proofBoundary`: static, unit, integration, end-to-end, production or human-review."
            )
            yield Fault(PROOF_WEAK, f"/requirements/{index}/proofBoundary", f"{row.id} has no boundary.", fix)
        elif row.id not in view.proof:
            message = f"{row.id} has no direct proof at {row.proof_boundary}."
            yield Fault(PROOF_WEAK, f"/requirements/{index}/verificationRefs", message)
    yield from _unproven_work(view)
    yield from _one_proof_for_all(view)
    yield from _links(view)


def negative_controls(view: PlanIndex) -> Iterator[Fault]:
    for index, row in enumerate(view.plan.requirements):
        proof = view.proof.get(row.id, ())
        if row.risk in ("high", "critical") and all(is_missing(one.negative_control) for one in proof):
            fix = (
                "On its direct row, say in `negativeControl` how the proof is seen to fail without the work."
            )
            yield Fault(
                PROOF_WEAK,
                f"/requirements/{index}",
                f"{row.id} is {row.risk}, and has no negative control.",
                fix,
            )


def can_fail(view: PlanIndex) -> Iterator[Fault]:
    yield from view.filler("verification")
    for index, row in enumerate(view.plan.verification):
        if is_missing(row.rubric) and (message := _why_no_proof(view, row)):
            fix = "Give a `command` whose exit status depends on the result, or a `rubric` for a person."
            yield Fault(PROOF_WEAK, f"/verification/{index}/command", message, fix)
        if is_missing(row.expected):
            fix = "Say in `expected` what a pass looks like."
            yield Fault(PROOF_WEAK, f"/verification/{index}/expected", f"{row.id} expects nothing.", fix)


def limitations(view: PlanIndex) -> Iterator[Fault]:
    for index, row in enumerate(view.plan.verification):
        if is_missing(row.limitations):
            yield Fault(
                PROOF_LIMITS_MISSING, f"/verification/{index}/limitations", f"{row.id} states no limitations."
            )


def _why_no_proof(view: PlanIndex, row: Verification) -> str | None:
    if not row.command or is_missing(row.command):
        return f"{row.id} has no command or rubric."
    fails = command_can_fail(as_typed(row.command), first_edition=view.is_first_rubric)
    if fails is None:
        return (
            f"The command of {row.id} cannot be read as bash. Mend it, or move it to a script and name that."
        )
    if fails and not view.is_first_rubric and _only_shows(view, row, as_typed(row.command)):
        return f"The command of {row.id} only shows something, and passes whatever that says."
    return None if fails else f"The command of {row.id} exits 0 whatever happens."


def _only_shows(view: PlanIndex, row: Verification, line: str) -> bool:
    """`--version` does prove a requirement that asks for that flag."""
    if "--version" not in line and "--help" not in line and not _MAY_ONLY_SHOW.match(line):
        return False
    asked = " ".join(one.statement for one in view.plan.requirements if one.id in row.requirement_refs)
    flags = [flag for flag in _ABOUT_ITSELF if flag not in asked]
    try:
        stages = [one for pipelines, _ in parse(line) for pipeline in pipelines for one in pipeline.stages]
    except UnreadableError:
        return False
    commands = [[word.text for word in one.words] if one.kind == "simple" else [] for one in stages]
    return all(
        words
        and (
            words[0] in (*_VIEWERS, "cd", "echo")
            or (words[-1] in flags and "grep" not in words[0] and words[0] != "rg")
        )
        for words in commands
    )


def _one_proof_for_all(view: PlanIndex) -> Iterator[Fault]:
    plan = view.plan
    if view.is_first_rubric or len(view.proof) < 2 or len(plan.requirements) + len(plan.work_items) < 4:
        return
    rows = [row for rows in view.proof.values() for row in rows]
    proofs = {same_words(as_typed(row.command or row.rubric or "")) for row in rows}
    if len(proofs) == 1 and len(view.proof) == len(view.requirements) and not is_missing(*proofs):
        message = f"{rows[0].id} is the one proof of everything, so it cannot show which part is not done."
        fix = "Give requirements proofs of their own, such as the test file or the test of each."
        yield Fault(PROOF_WEAK, f"/verification/{plan.verification.index(rows[0])}", message, fix)


def _unproven_work(view: PlanIndex) -> Iterator[Fault]:
    served = {item.id: set(item.requirement_refs) for item in view.plan.work_items}
    proves: dict[int, set[str]] = {}
    for ref, rows in view.proof.items():
        for row in rows:
            proves.setdefault(id(row), set()).add(ref)
    proven = {
        ref
        for row in view.plan.verification
        for ref in row.work_item_refs
        if id(row) in proves and not proves[id(row)].isdisjoint(served.get(ref, ()))
    }
    for index, item in enumerate(view.plan.work_items):
        if not item.requirement_refs:
            fix = "Name the requirement that the work item serves, in `requirementRefs`."
            yield Fault(
                PROOF_WEAK, f"/workItems/{index}/requirementRefs", f"{item.id} serves no requirement.", fix
            )
        elif item.id not in proven:
            fix = (
                "Link the work item and a direct row for one of its requirements: "
                "`verificationRefs`, `workItemRefs`."
            )
            yield Fault(PROOF_WEAK, f"/workItems/{index}/verificationRefs", f"Nothing proves {item.id}.", fix)


def _links(view: PlanIndex) -> Iterator[Fault]:
    plan = view.plan
    rows = plan.verification
    yield from bad_ids(rows, "/verification")
    for others, pointer, field, by_id, kind in (
        (plan.requirements, "/requirements", "requirement_refs", view.requirements, "requirement"),
        (plan.work_items, "/workItems", "work_item_refs", view.work_items, "work item"),
    ):
        # The usual case, in one comparison.
        forward = {(row.id, ref) for row in rows for ref in getattr(row, field)}
        if forward != {(ref, other.id) for other in others for ref in other.verification_refs}:
            known = {row.id for row in rows}
            yield from dangling(others, pointer, "verification_refs", known, "verification row")
            yield from dangling(rows, "/verification", field, by_id, kind)
            yield from one_sided(others, pointer, "verification_refs", rows, field)
            yield from one_sided(rows, "/verification", field, others, "verification_refs")
