"""Does each requirement rest on a source that the operator holds to be authoritative?"""

from collections.abc import Iterator

from burden.core.findings import Rule
from burden.plan.rules.links import bad_ids, dangling, one_sided
from burden.plan.view import Fault, PlanIndex
from burden.plan.wording import is_missing

PLAN_STALE = Rule(
    "PLAN-STALE",
    "The goal, the decisions, the commit or a cited source changed after the plan was made.",
    "Plan again against the current context: `burden plan init` gives its binding. "
    "Review what changed first.",
)
SOURCE_UNAUTHORITATIVE = Rule(
    "SOURCE-UNAUTHORITATIVE",
    "A requirement cites no source that the context classes as authoritative. "
    "A supporting one does not count.",
    "Name one of the context's authoritative sources in `sourceRefs`, or ask the operator to add one.",
)
SOURCE_MISMATCH = Rule(
    "SOURCE-MISMATCH",
    "A source row is not the context's: a plan cannot add a source, change one, or raise its class.",
    "Copy `id`, `locator`, `digest` and `authority` from the context's `sources`.",
)
SOURCE_ORPHAN = Rule(
    "SOURCE-ORPHAN",
    "Requirements and sources do not name each other, so neither can be traced from the other.",
    "Give each cited source a row that lists its requirements, and remove the rows that nothing cites.",
)
SOURCE_BASIS_MISSING = Rule(
    "SOURCE-BASIS-MISSING",
    "A citation that does not say why the source governs cannot be reviewed.",
    "Say in `basis` what the source settles.",
)


def authoritative(view: PlanIndex) -> Iterator[Fault]:
    plan = view.plan
    governing = {row.id for row in view.context.sources if row.authority == "authoritative"}
    for index, row in enumerate(plan.requirements):
        if governing.isdisjoint(row.source_refs):
            message = f"{row.id} cites no authoritative source."
            fix = (
                ""
                if governing
                else "Operator: set a source's `authority` to authoritative, here and in the context."
            )
            yield Fault(SOURCE_UNAUTHORITATIVE, f"/requirements/{index}/sourceRefs", message, fix)
    yield from bad_ids(view.context.sources, "context:/sources")
    yield from bad_ids(plan.sources, "/sources")
    known = view.known_sources.keys() | {row.id for row in plan.sources}
    yield from dangling(plan.requirements, "/requirements", "source_refs", known, "source")
    yield from dangling(plan.sources, "/sources", "requirement_refs", view.requirements, "requirement")


def matching(view: PlanIndex) -> Iterator[Fault]:
    for index, row in enumerate(view.plan.sources):
        known = view.known_sources.get(row.id)
        if known is None:
            yield Fault(SOURCE_MISMATCH, f"/sources/{index}/id", f"The context has no source {row.id}.")
            continue
        for key in ("locator", "digest", "authority"):
            if getattr(row, key) != getattr(known, key) or (key != "authority" and not getattr(row, key)):
                message = (
                    f"The {key} of {row.id} is `{getattr(row, key)}`; the context's is "
                    f"`{getattr(known, key)}`."
                )
                yield Fault(SOURCE_MISMATCH, f"/sources/{index}/{key}", message)
        if row.digest and row.digest != known.digest:
            yield Fault(
                PLAN_STALE,
                f"/sources/{index}/digest",
                f"{known.locator} has changed since the plan cited it.",
            )


def reciprocal(view: PlanIndex) -> Iterator[Fault]:
    plan = view.plan
    unlisted = view.known_sources.keys() - {row.id for row in plan.sources}
    for index, requirement in enumerate(plan.requirements if unlisted else ()):
        for ref in sorted(unlisted.intersection(requirement.source_refs)):
            message = f"{requirement.id} cites {ref}, which has no row in the plan's `sources`."
            yield Fault(SOURCE_ORPHAN, f"/requirements/{index}/sourceRefs", message)
    for index, row in enumerate(plan.sources):
        if not row.requirement_refs:
            yield Fault(SOURCE_ORPHAN, f"/sources/{index}/requirementRefs", f"{row.id} names no requirement.")
    yield from one_sided(
        plan.requirements, "/requirements", "source_refs", plan.sources, "requirement_refs", SOURCE_ORPHAN
    )
    yield from one_sided(
        plan.sources, "/sources", "requirement_refs", plan.requirements, "source_refs", SOURCE_ORPHAN
    )


def basis(view: PlanIndex) -> Iterator[Fault]:
    yield from view.filler("sources")
    for index, row in enumerate(view.plan.sources):
        if is_missing(row.basis):
            yield Fault(
                SOURCE_BASIS_MISSING, f"/sources/{index}/basis", f"{row.id} does not say why it governs."
            )
