"""The context, which the operator owns, and the plan, which whoever plans does.

Every vocabulary also takes the empty string, for what is not yet known. That is a finding, never a pass.
Each docstring below is what an editor or an agent sees in the schema.
"""

from typing import Literal, get_args

import msgspec
from msgspec import field

from burden.core.digests import digest_bytes
from burden.core.typed import StrictModel

StopClass = Literal[
    "conflicting-decisions",
    "missing-authority",
    "goal-change",
    "non-goal-change",
    "requirement-removal",
    "dependency-bypass",
    "proof-waiver",
    "irreversible-action",
    "cloud-spend-or-live-autonomy",
    "uncertain-destructive-target",
]
STOP_CLASSES: tuple[StopClass, ...] = get_args(StopClass)

Authority = Literal["authoritative", "supporting", ""]
Boundary = Literal["static", "unit", "integration", "end-to-end", "production", "human-review", ""]
Reversibility = Literal["reversible", "irreversible", ""]


class Clause(StrictModel):
    """One thing that the goal asks for. A `material` one must be covered or validly excluded."""

    id: str
    text: str
    material: bool


class Goal(StrictModel):
    revision_id: str
    title: str
    clauses: list[Clause]


class Author(StrictModel):
    kind: Literal["human", "agent", ""]
    id: str


class Decision(StrictModel):
    """It has authority when it is accepted, by a human, and no other such decision supersedes it."""

    id: str
    subject: str
    value: str
    status: Literal["proposed", "accepted", "rejected", ""]
    by: Author
    supersedes: list[str]


class Repository(StrictModel):
    commit: str


class Source(StrictModel):
    id: str
    locator: str
    digest: str
    authority: Authority


class Exclusion(StrictModel):
    """A clause that a plan may leave out, the decision that allows it, and the paths that it rules out."""

    id: str
    clause_ref: str
    decision_ref: str
    paths: list[str]


class Scope(StrictModel):
    """Files and folders, from the repository's root. `.` is all of it."""

    allowed: list[str]
    forbidden: list[str]


class Question(StrictModel):
    """An ambiguity. One of a class other than `other` is material, whatever its `impact` says."""

    id: str
    question: str
    impact: Literal["material", "low", ""]
    class_: Literal[StopClass, "other", ""] = field(name="class")


class Located(StrictModel, kw_only=True, omit_defaults=True):
    schema: str = field(default="", name="$schema")
    origins: dict[str, str] = {}
    """Where an imported row came from: `requirements/R1` to `spec.md:12`, from this file's folder."""


class Context(Located):
    """The operator's current goal, decisions, sources and repository."""

    context_version: Literal[1]
    goal: Goal
    decisions: list[Decision]
    repository: Repository
    sources: list[Source]
    candidate_exclusions: list[Exclusion]
    scope: Scope
    ambiguities: list[Question]


class Binding(StrictModel):
    """The context that the plan was made for. `burden plan init` fills it in."""

    goal_revision_id: str
    goal_digest: str
    decision_set_digest: str
    repository_commit: str


class Criterion(StrictModel):
    id: str
    text: str
    check: Literal["machine-checkable", "human-rubric", "not-machine-checkable", ""]


class Requirement(StrictModel):
    """It needs a clause, a criterion, an authoritative source, a work item, and direct proof."""

    id: str
    statement: str
    risk: Literal["low", "medium", "high", "critical", ""]
    proof_boundary: Literal[Boundary, "any"]
    clause_refs: list[str]
    decision_refs: list[str]
    source_refs: list[str]
    verification_refs: list[str]
    criteria: list[Criterion]


class NonGoal(StrictModel):
    """`exclusionRef` names one of the context's `candidateExclusions`."""

    id: str
    exclusion_ref: str
    statement: str


class CitedSource(Source):
    """A copy of the context's row, with why it governs and the requirements that cite it."""

    basis: str
    requirement_refs: list[str]


class WorkItem(StrictModel):
    """`dependencyReason` explains its place in the order, also when it waits for nothing.

    `hazards` quotes those of its steps that drop data, force-push, destroy or spend.
    """

    id: str
    title: str
    requirement_refs: list[str]
    paths: list[str]
    incoming_edges: list[str]
    dependency_reason: str
    verification_refs: list[str]
    rollback_ref: str | None
    hazards: list[str] = []


class Edge(StrictModel):
    """`from` comes before `to`."""

    id: str
    from_: str = field(name="from")
    to: str
    type: Literal["requires", "data", "ordering", ""]
    rationale: str


class Dependencies(StrictModel):
    nodes: list[str]
    edges: list[Edge]


class Risk(StrictModel):
    """An irreversible one needs `authorizationRef`: a decision with authority."""

    id: str
    requirement_refs: list[str]
    effect: str
    trigger: str
    mitigation: str
    reversibility: Reversibility
    authorization_ref: str | None = None


class Verification(StrictModel):
    """A `command` that can fail, or a `rubric`. `negativeControl` shows it failing without the work.

    A `guard` passes already, and shows that old behaviour stays.
    """

    id: str
    requirement_refs: list[str]
    work_item_refs: list[str]
    boundary: Boundary
    directness: Literal["direct", "indirect", ""]
    expected: str
    limitations: str | None
    command: str | None = None
    rubric: str | None = None
    negative_control: str | None = None
    guard: bool = False


class Rollback(StrictModel):
    """An irreversible one needs a `compensation` and an `authorizationRef`.

    `sharedWith` lists the work items that it also takes back. Each names it in `rollbackRef`.
    """

    id: str
    work_item_ref: str
    reversibility: Reversibility
    trigger: str
    steps: list[str]
    verification: str
    compensation: str | None = None
    authorization_ref: str | None = None
    shared_with: list[str] = []


class Ambiguity(Question):
    """`clarified` needs `decisionRef`. `assumed-low` needs a `rationale`, and is only for a low one."""

    resolution: Literal["open", "assumed-low", "clarified", ""]
    rationale: str | None
    decision_ref: str | None = None


class Clarification(StrictModel):
    """`alwaysStop` lists all ten classes. `ambiguities` includes the context's, by their ids."""

    always_stop: list[StopClass]
    ambiguities: list[Ambiguity]


class Plan(Located):
    """Rows refer to each other by id, and each names the other."""

    plan_version: Literal[1]
    id: str
    binding: Binding
    requirements: list[Requirement]
    non_goals: list[NonGoal]
    sources: list[CitedSource]
    work_items: list[WorkItem]
    dependencies: Dependencies
    risks: list[Risk]
    verification: list[Verification]
    rollbacks: list[Rollback]
    clarification: Clarification


# These documents hold no number and only ASCII keys, so this is their RFC 8785 form, at a fraction of the
# cost.
_canonical = msgspec.json.Encoder(order="sorted").encode


def binding_of(context: Context) -> Binding:
    """What ties a plan to the context that it was made for."""
    return Binding(
        context.goal.revision_id,
        digest_bytes(_canonical(context.goal)),
        digest_bytes(_canonical(context.decisions)),
        context.repository.commit,
    )
