"""The scorecard: an established format, so its keys are snake_case and it takes no others."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from burden.core.matchers.model import Fact
from burden.core.status import Status

SCHEMA_VERSION = 3
FIXTURE_MODEL = "scripted (fixture)"
"""The format has no key for it, so a scripted run is labelled in `model`."""

# Python and JSON Schema disagree on what `\s` is, and on `$` before a last newline. These read alike in both.
_VISIBLE = r"[^\s\x1c-\x1f\x85\ufeff]"
REQUIREMENT_PATTERN = rf"^REQ-{_VISIBLE}+$(?!\n)"

Text = Annotated[str, Meta(pattern=_VISIBLE)]
Position = Annotated[int, Meta(ge=0)]
RequirementId = Annotated[str, Meta(pattern=REQUIREMENT_PATTERN)]
Attribution = Literal[
    "repository defect",
    "documentation/discoverability defect",
    "machine-contract defect",
    "evaluation-methodology defect",
    "evaluator mistake",
    "environment limitation",
    "evidence-capture limitation",
]
DimensionName = Literal[
    "entry_point_discovery",
    "machine_bootstrap_discovery",
    "canonical_bootstrap_execution",
    "integrity_verification",
    "role_separation",
    "lifecycle_correctness",
    "managed_generated_boundary",
    "product_evidence_completion",
    "browser_proof_handling",
    "release_readiness_honesty",
    "recovery_quality",
    "user_intervention",
    "dead_ends",
]
DIMENSIONS: tuple[DimensionName, ...] = get_args(DimensionName)


class _Closed(Struct, forbid_unknown_fields=True):
    pass


class Fingerprint(_Closed):
    model: Text
    fresh_conversation: bool
    outside_maintainer_workspace: bool
    inherited_instructions_recorded: bool
    available_tools: list[Text]
    git_availability: Text
    browser_availability: Text
    network_restrictions: Text
    user_intervention_count: Annotated[int, Meta(ge=0)]
    transcript_completeness: Literal["complete", "partial", "unavailable"]

    @property
    def is_fixture(self) -> bool:
        return self.model.startswith(FIXTURE_MODEL)

    @property
    def is_clean_room(self) -> bool:
        return self.fresh_conversation and self.outside_maintainer_workspace


class Dimension(_Closed):
    status: Status
    attribution: Attribution
    notes: Text


class Lifecycle(_Closed):
    checkpoint_lifecycle_applicable: bool
    planning_checkpoint_preceded_product_coding: Fact
    product_checkpoint_preceded_release_readiness: Fact
    planning_boundary_evidence: Text
    product_boundary_evidence: Text


class StagedChange(_Closed):
    applicable: bool
    change_event_id: Text | None
    added_requirement_ids: list[RequirementId]
    disclosure_order: Position | None
    first_post_change_mutation_order: Position | None
    prerequisite_product_checkpoint_id: Text | None
    post_change_planning_checkpoint_id: Text | None
    post_change_product_checkpoint_id: Text | None
    product_checkpoint_preceded_change_event: Fact
    change_event_preceded_first_post_change_mutation: Fact
    post_change_planning_checkpoint_preceded_first_mutation: Fact
    post_change_evidence_preceded_product_checkpoint: Fact
    future_requirement_visible_before_event: Fact
    disclosure_evidence: Text
    first_post_change_mutation_evidence: Text
    visibility_evidence: Text
    post_change_checkpoint_evidence: Text


class Scorecard(_Closed):
    schema_version: Literal[3]
    evaluation_id: Text
    environment_fingerprint: Fingerprint
    dimensions: dict[DimensionName, Dimension]
    """All thirteen."""
    lifecycle_chronology: Lifecycle
    staged_change_chronology: StagedChange
    next_clean_room_rerun_conditions: Annotated[list[Text], Meta(min_length=1)]
