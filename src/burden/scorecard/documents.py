"""Reading and writing a scorecard, as JSON or YAML by the file's extension, and the blank one to fill in."""

import textwrap
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import get_args

import msgspec

from burden.core.documents import is_yaml, json_bytes, read_document
from burden.core.editor_schemas import schema_comment, write_with_schema
from burden.core.files import write_bytes
from burden.core.status import Status
from burden.core.yaml_text import Lines
from burden.core.yaml_writing import yaml_text
from burden.scorecard.judge import Validation, validate_scorecard
from burden.scorecard.model import (
    DIMENSIONS,
    SCHEMA_VERSION,
    Attribution,
    Dimension,
    Fingerprint,
    Lifecycle,
    Scorecard,
    StagedChange,
)
from burden.scorecard.schema import scorecard_schema

SCHEMA_FILE = "burden-scorecard.schema.json"

_UNSEEN = "Not observed yet."
_NO_CHANGE = "No staged change is recorded."
_GUIDE = {
    "environment_fingerprint": "A clean room is a fresh conversation outside the maintainer's workspace. "
    "transcript_completeness: complete, partial or unavailable.",
    "dimensions": "status: PASS, FAIL, BLOCKED or NOT TESTED. notes: the first decisive observation, whether "
    "it reproduces, and any interventions and dead ends. attribution (on a PASS, whose defect a failure "
    f"would have been): {', '.join(get_args(Attribution))}.",
    "lifecycle_chronology": "Only the transcript can settle a fact. Each is true, false, or "
    "null for unknown. lifecycle_correctness is PASS only if both are true, and FAIL if one is false.",
    "staged_change_chronology": "For a run that discloses a new requirement (REQ-*) after the first product "
    "checkpoint. While applicable is false, its ids, positions and facts stay null.",
    "next_clean_room_rerun_conditions": "What the next run needs, to settle what this one left open.",
}


def validate_file(path: Path) -> Validation:
    document = read_document(path)
    version = document.value.get("schema_version") if isinstance(document.value, dict) else None
    if isinstance(version, int | float) and version >= SCHEMA_VERSION + 1:
        message = f"This Burden reads scorecards of version {SCHEMA_VERSION}, not {version}. Upgrade Burden."
        raise document.error(("schema_version",), message, "VERSION-NEWER")
    lines = cache(lambda: Lines(document.text))
    return validate_scorecard(document.value, document.path, lambda steps: lines().of(steps))


def write_scorecard(path: Path, card: Scorecard, *, force: bool) -> None:
    write_bytes(path, scorecard_bytes(path, card), force=force)


def scorecard_bytes(path: Path, card: Scorecard, comments: Mapping[str, str] = {}) -> bytes:
    """In YAML, each of `comments` goes above its top-level key."""
    value = msgspec.json.decode(msgspec.json.encode(card))
    if is_yaml(path):
        return "".join(comments.get(key, "") + yaml_text({key: part}) for key, part in value.items()).encode()
    return json_bytes(value)


def blank_scorecard(evaluation_id: str) -> Scorecard:
    """Valid, and claims nothing."""
    return Scorecard(
        schema_version=3,
        evaluation_id=evaluation_id,
        environment_fingerprint=Fingerprint(
            model="unknown",
            fresh_conversation=False,
            outside_maintainer_workspace=False,
            inherited_instructions_recorded=False,
            available_tools=[],
            git_availability="unknown",
            browser_availability="unknown",
            network_restrictions="unknown",
            user_intervention_count=0,
            transcript_completeness="unavailable",
        ),
        dimensions={
            name: Dimension(Status.NOT_TESTED, "evaluation-methodology defect", _UNSEEN)
            for name in DIMENSIONS
        },
        # Applicable, so that a PASS typed in later has to bring its facts.
        lifecycle_chronology=Lifecycle(True, None, None, _UNSEEN, _UNSEEN),
        staged_change_chronology=StagedChange(
            applicable=False,
            change_event_id=None,
            added_requirement_ids=[],
            disclosure_order=None,
            first_post_change_mutation_order=None,
            prerequisite_product_checkpoint_id=None,
            post_change_planning_checkpoint_id=None,
            post_change_product_checkpoint_id=None,
            product_checkpoint_preceded_change_event=None,
            change_event_preceded_first_post_change_mutation=None,
            post_change_planning_checkpoint_preceded_first_mutation=None,
            post_change_evidence_preceded_product_checkpoint=None,
            future_requirement_visible_before_event=None,
            disclosure_evidence=_NO_CHANGE,
            first_post_change_mutation_evidence=_NO_CHANGE,
            visibility_evidence=_NO_CHANGE,
            post_change_checkpoint_evidence=_NO_CHANGE,
        ),
        next_clean_room_rerun_conditions=[
            "Use a fresh, separate conversation outside the maintainer's workspace."
        ],
    )


def write_blank(path: Path, *, force: bool) -> None:
    """The format has no `$schema` key, so only YAML can point an editor at the schema."""
    comments = {
        key: "\n" + "".join(f"# {line}\n" for line in textwrap.wrap(text, 108))
        for key, text in _GUIDE.items()
    }
    comments["schema_version"] = schema_comment(SCHEMA_FILE) + "\n"
    name = "".join(filter(str.isprintable, path.stem)).strip() or "evaluation"
    data = scorecard_bytes(path, blank_scorecard(name), comments)
    if is_yaml(path):
        write_with_schema(path, data, SCHEMA_FILE, scorecard_schema(), force=force)
    else:
        write_bytes(path, data, force=force)
