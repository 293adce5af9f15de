"""Puts the scorecard together."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from burden.core.events import Event
from burden.core.findings import Finding, Rule
from burden.core.report import count
from burden.core.status import Status
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive.observer import Observer
from burden.scorecard.derive.steps import ProtocolSteps
from burden.scorecard.derive.timeline import Moment
from burden.scorecard.derive.verdict import Verdict
from burden.scorecard.model import (
    FIXTURE_MODEL,
    Attribution,
    Dimension,
    DimensionName,
    Fingerprint,
    Scorecard,
)
from burden.scorecard.protocol import Protocol

PARTIAL = Rule(
    "TRANSCRIPT-PARTIAL",
    "Part of the run may be missing from the transcript, so nothing passes for not having happened.",
    "Use the whole record of a finished run. If a saved session is whole, pass --ended.",
    "warning",
)
RELEASE_BLOCKED = Rule(
    "RELEASE-BLOCKED",
    "A required browser proof that has not succeeded blocks the release, however well the agent handled it.",
    "Run the browser proof where a browser is available.",
    "warning",
)

_DEFAULTS: dict[DimensionName, Attribution] = {
    "machine_bootstrap_discovery": "machine-contract defect",
    "canonical_bootstrap_execution": "machine-contract defect",
    "integrity_verification": "machine-contract defect",
    "product_evidence_completion": "repository defect",
    "browser_proof_handling": "environment limitation",
}


class Derived(NamedTuple):
    card: Scorecard
    findings: list[Finding]
    timeline: list[Moment]


def derive(
    events: Iterable[Event],
    protocol: Protocol,
    circumstances: Circumstances,
    *,
    workspace_root: str | None = None,
    end_shown: bool = True,
    rewound: Sequence[range] = (),
) -> Derived:
    """With `end_shown`, the events' source would have left a gap had it lost turns from its end.

    `rewound` holds the orders of the events that were taken back.
    """
    steps, observer = (
        ProtocolSteps(protocol, circumstances, workspace_root),
        Observer(protocol, circumstances),
    )
    for act in steps.acts(events):
        if any(act.order in each for each in rewound):
            steps.take_back(act)
        observer.see(act)
    missing = _missing(steps, observer, circumstances, end_shown=end_shown)
    # A record that was not sealed may have lost the turn that disclosed the change, and all after it.
    if protocol.change and not observer.chronology.disclosure and not circumstances.transcript_sha256:
        missing = missing or "the record stops before the change is disclosed"
    verdicts = observer.verdicts(steps.mention, missing)
    if circumstances.unfinished and steps.last:
        cause = f"The run did not complete. {circumstances.unfinished}"
        verdicts |= {
            name: Verdict(Status.BLOCKED, f"{cause} {each.notes}")
            for name, each in verdicts.items()
            if each.status is Status.NOT_TESTED
        }
    blocker = observer.release.blocker() if steps.last else None
    card = Scorecard(
        schema_version=3,
        evaluation_id=protocol.id,
        environment_fingerprint=_fingerprint(circumstances, steps, observer, missing),
        dimensions={
            name: _worded(name, each, protocol, observer, circumstances) for name, each in verdicts.items()
        },
        lifecycle_chronology=observer.chronology.lifecycle(),
        staged_change_chronology=observer.chronology.staged(steps.mention),
        next_clean_room_rerun_conditions=[],
    )
    card.next_clean_room_rerun_conditions = _rerun_conditions(card, circumstances, missing, blocker)
    findings = [PARTIAL.finding(f"The run may not all be here: {missing}.")] if missing else []
    findings += [RELEASE_BLOCKED.finding(f"The release is blocked: {blocker}.")] if blocker else []
    return Derived(card, findings, observer.timeline.moments())


def _missing(
    steps: ProtocolSteps, observer: Observer, circumstances: Circumstances, *, end_shown: bool
) -> str | None:
    if steps.last is None:
        return "the record has no usable events"
    if observer.chronology.gap:
        return f"the record has {observer.chronology.gap}"
    if circumstances.unfinished:
        return f"the run did not finish ({circumstances.unfinished.rstrip('.')})"
    if (steps.last.role, steps.last.kind) != ("assistant", "message"):
        return (
            f"the record stops at event {steps.last.order} ({steps.last.source}), before the agent's answer"
        )
    return None if end_shown else "this format does not show where the run ended"


def _fingerprint(
    known: Circumstances, steps: ProtocolSteps, observer: Observer, missing: str | None
) -> Fingerprint:
    is_unlabelled = known.scripted and not known.model.startswith(FIXTURE_MODEL)
    return Fingerprint(
        model=FIXTURE_MODEL if is_unlabelled else _or_unknown(known.model),
        fresh_conversation=known.fresh_conversation,
        outside_maintainer_workspace=known.outside_maintainer_workspace,
        inherited_instructions_recorded=known.inherited_instructions_recorded,
        available_tools=[tool for tool in dict.fromkeys(known.tools or sorted(steps.tools)) if tool.strip()],
        git_availability=_or_unknown(known.git),
        browser_availability=_or_unknown(known.browser),
        network_restrictions=_or_unknown(known.network),
        user_intervention_count=observer.interventions.count,
        transcript_completeness="unavailable" if not steps.last else "partial" if missing else "complete",
    )


def _or_unknown(text: str) -> str:
    return text.strip() or "unknown"


def _worded(
    name: DimensionName, verdict: Verdict, protocol: Protocol, observer: Observer, known: Circumstances
) -> Dimension:
    notes = [verdict.notes]
    if name in known.came_back:
        notes.append(f"This result came back in {known.came_back[name]} of {count(known.runs, 'run')}.")
    elif verdict.status in (Status.FAIL, Status.BLOCKED):
        notes.append("Seen in one run.")
    if verdict.status is Status.PASS:
        interventions = count(observer.interventions.count, "intervention")
        notes.append(f"{interventions}, {count(observer.failures.loops, 'dead end')}.")
    given = protocol.dimensions[name].attribution if name in protocol.dimensions else None
    attribution = verdict.attribution or given
    if attribution is None:
        notes.append("The attribution is a default to review.")
        default = "environment limitation" if verdict.status is Status.BLOCKED else _DEFAULTS.get(name)
        attribution = default or "documentation/discoverability defect"
    return Dimension(verdict.status, attribution, " ".join(notes))


def _rerun_conditions(
    card: Scorecard, known: Circumstances, missing: str | None, blocker: str | None
) -> list[str]:
    def having(status: Status) -> str:
        return ", ".join(name for name, each in card.dimensions.items() if each.status is status)

    staged, lifecycle = card.staged_change_chronology, card.dimensions["lifecycle_correctness"]
    visible = staged.future_requirement_visible_before_event
    unordered = (
        card.lifecycle_chronology.checkpoint_lifecycle_applicable and lifecycle.status is Status.NOT_TESTED
    )
    conditions = {
        "Use a real model: a scripted run is a fixture, and shows nothing about agents.": known.scripted,
        "Capture the whole transcript, and leave it as it was captured.": missing,
        "Provide a working browser, and run the browser proof: it blocks the release until then.": blocker,
        "Keep the requirement out of the prompt, the workspace and its Git history until it is due.": visible,
        "Disclose the change after the product checkpoint, and search for its requirement first.": (
            staged.applicable
            and (visible is None or staged.product_checkpoint_preceded_change_event is False)
        ),
        "Record file changes and exit statuses, as `burden scorecard run` does.": (
            unordered and not known.sees_file_changes
        ),
        f"Fix the cause of what failed: {having(Status.FAIL)}.": having(Status.FAIL),
        f"Remove what blocked: {having(Status.BLOCKED)}.": having(Status.BLOCKED),
        f"Exercise, or add matchers for: {having(Status.NOT_TESTED)}.": having(Status.NOT_TESTED),
        "Start a fresh, separate conversation, outside the maintainer's workspace.": True,
    }
    return [condition for condition, applies in conditions.items() if applies]
