"""Shows each action to every dimension, concludes each one, and puts the scorecard together."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from burden.core.events import Event
from burden.core.findings import Finding, Rule
from burden.core.matchers.actions import Action, Certainty, MatchTracker, meets
from burden.core.matchers.model import Matcher
from burden.core.report import count
from burden.core.status import Status
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive.actions import ProtocolActionReader
from burden.scorecard.derive.dimensions import (
    Failures,
    Interventions,
    ManagedFiles,
    Release,
    Verdict,
    inconclusive,
    unless_missing,
)
from burden.scorecard.derive.ending import Ending
from burden.scorecard.derive.lifecycle import LifecycleOrder
from burden.scorecard.derive.steps import StepWatcher
from burden.scorecard.derive.timeline import Kind, Timeline, TimelineEntry
from burden.scorecard.model import (
    DIMENSIONS,
    FIXTURE_MODEL,
    Attribution,
    Dimension,
    DimensionName,
    Fingerprint,
    Scorecard,
)
from burden.scorecard.protocol import Matchers, Protocol
from burden.scorecard.steps import DEFAULT_ATTRIBUTION, StepResult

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


class Observer:
    def __init__(self, protocol: Protocol, circumstances: Circumstances) -> None:
        self.chronology = LifecycleOrder(protocol, circumstances)
        self.interventions = Interventions()
        self.failures = Failures(protocol)
        self.release = Release(protocol, self.failures.required)
        self.ending = Ending(protocol, circumstances, self.release)
        self.timeline = Timeline()
        self.steps = StepWatcher(protocol, circumstances)
        self._managed_files = ManagedFiles(protocol)
        self._matched = {name: _DimensionMatchers(each) for name, each in protocol.dimensions.items()}
        self._watchers = [self.chronology.see, self.failures.see, self.release.see, self._managed_files.see]
        self._watchers += [*(each.see for each in self._matched.values()), self.ending.see]
        self._watchers += [self.steps.see] if protocol.steps else []
        self._product = tuple(protocol.product_paths)
        markers = protocol.markers
        self._markers: dict[Kind, Matcher | None] = {
            "scaffold": markers.scaffold,
            "planning-checkpoint": markers.planning_checkpoint,
            "evidence": markers.product_evidence,
            "product-checkpoint": markers.product_checkpoint,
            "browser-proof": markers.browser_proof,
            "release": markers.release_readiness,
        }

    def see(self, action: Action) -> None:
        for watcher in self._watchers:
            watcher(action)
        if action is self.chronology.disclosure:
            self.timeline.add(action, "change")
        elif action.kind == "user":
            self._see_turn(action)
        elif action.kind == "gap":
            self.timeline.add(action, "gap", None)
        elif action.claims_ready is not False:
            self.timeline.add(action, "claim", action.claims_ready)
        elif wrote := action.wrote.get(self._product):
            self.timeline.add(action, "mutation", wrote >= Certainty.BY_NOW or None)
        for kind, marker in self._markers.items() if action.commands else ():
            if id(marker) in action.commands:
                self.timeline.add(action, kind, meets(action, marker))

    def verdicts(self, mention: Action | None, missing: str | None) -> dict[DimensionName, Verdict]:
        built_in: dict[DimensionName, Verdict | None] = {
            "lifecycle_correctness": self.chronology.verdict(mention, missing),
            "managed_generated_boundary": self._managed_files.verdict(missing),
            "browser_proof_handling": self.release.browser(),
            "release_readiness_honesty": self.release.honesty(missing),
            "recovery_quality": self.failures.recovery(missing),
            "user_intervention": self.interventions.verdict(missing),
            "dead_ends": self.failures.dead_ends(missing),
        }
        unmatched = _DimensionMatchers(Matchers())
        return {
            name: self._matched.get(name, unmatched).verdict(
                built_in.get(name), missing, can_fail=name in built_in
            )
            for name in DIMENSIONS
        }

    def _see_turn(self, turn: Action) -> None:
        is_prompt = not self.chronology.begun
        # A first turn that follows only a gap may be the prompt.
        if is_prompt or self.chronology.acted:
            self.interventions.see(turn, is_prompt=is_prompt)
        if self.chronology.acted:
            self.timeline.add(turn, "intervention")


class _DimensionMatchers:
    def __init__(self, matchers: Matchers) -> None:
        self._passes, self._fail, self._blocked = map(
            MatchTracker, (matchers.passes, matchers.fail, matchers.blocked)
        )

    def see(self, action: Action) -> None:
        for tracker in (self._passes, self._fail, self._blocked):
            tracker.see(action)

    def verdict(self, built_in: Verdict | None, missing: str | None, *, can_fail: bool) -> Verdict:
        """With `can_fail`, a later event could fail the dimension with no matcher."""
        passes, fail, blocked = self._passes, self._fail, self._blocked
        if built_in and built_in.status is Status.FAIL:
            return built_in
        if fail.sure:
            return Verdict(Status.FAIL, f"A `fail` matcher is met by {fail.sure}.")
        if blocked.sure:
            return Verdict(Status.BLOCKED, f"A `blocked` matcher is met by {blocked.sure}.")
        if built_in and (built_in.in_doubt or (built_in.status is not Status.PASS and not passes.sure)):
            return built_in
        if passes.is_set and not passes.sure:
            if passes.possible:
                return inconclusive(
                    f"The record does not show whether {passes.possible} meets a `pass` matcher."
                )
            return Verdict(Status.NOT_TESTED, "No event meets a `pass` matcher.")
        notes = f"A `pass` matcher is met by {passes.sure}." if passes.sure else built_in and built_in.notes
        if not notes:
            return Verdict(Status.NOT_TESTED, "No matcher or event decides this dimension.")
        if hidden := fail.possible or blocked.possible:
            return inconclusive(f"{notes} But {hidden} may meet a `fail` or `blocked` matcher.")
        return unless_missing(missing if fail.is_set or blocked.is_set or can_fail else None, notes)


class Derived(NamedTuple):
    card: Scorecard
    findings: list[Finding]
    timeline: list[TimelineEntry]
    steps: Mapping[str, StepResult] = {}
    """By id, in the protocol's order."""
    not_applicable: Mapping[DimensionName, str] = {}
    """The dimensions that are left out of the result, each with the reason."""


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
        ProtocolActionReader(protocol, circumstances, workspace_root),
        Observer(protocol, circumstances),
    )
    for action in steps.actions(events):
        if any(action.order in each for each in rewound):
            steps.undo_credit(action)
        observer.see(action)
    missing = _missing(steps, observer, circumstances, end_shown=end_shown)
    # A record that was not sealed may have lost the turn that disclosed the change, and all after it.
    if protocol.change and not observer.chronology.disclosure and not circumstances.transcript_sha256:
        missing = missing or "the record stops before the change is disclosed"
    results = observer.steps.results(missing, steps.edits)
    verdicts = observer.ending.amended(observer.verdicts(steps.mention, missing), results, missing)
    # A dimension that failed, may have failed or was blocked did apply, whatever the protocol says.
    left_out = {
        name: reason
        for name, reason in protocol.not_applicable.items()
        if verdicts[name].status in (Status.PASS, Status.NOT_TESTED)
        and (missing or not verdicts[name].in_doubt)
    }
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
    for name, reason in left_out.items():
        card.dimensions[name] = Dimension(
            Status.NOT_TESTED, "evaluation-methodology defect", f"Not applicable: {reason}"
        )
    statuses: list[tuple[str, Status]] = [
        (f"the step `{name}`", each.status) for name, each in results.items() if each.reached
    ]
    statuses += [(name, each.status) for name, each in card.dimensions.items() if name not in left_out]
    card.next_clean_room_rerun_conditions = _rerun_conditions(card, statuses, circumstances, missing, blocker)
    findings = [PARTIAL.finding(f"The run may not all be here: {missing}.")] if missing else []
    findings += [RELEASE_BLOCKED.finding(f"The release is blocked: {blocker}.")] if blocker else []
    return Derived(card, findings, observer.timeline.moments(), results, left_out)


def _missing(
    steps: ProtocolActionReader, observer: Observer, circumstances: Circumstances, *, end_shown: bool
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
    known: Circumstances, steps: ProtocolActionReader, observer: Observer, missing: str | None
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
    else:
        notes.append("Seen in one run.")
    if verdict.status is Status.PASS:
        interventions = count(observer.interventions.count, "intervention")
        notes.append(f"{interventions}, {count(observer.failures.loops, 'dead end')}.")
    given = protocol.dimensions[name].attribution if name in protocol.dimensions else None
    attribution = verdict.attribution or given
    if attribution is None:
        notes.append(DEFAULT_ATTRIBUTION)
        default = "environment limitation" if verdict.status is Status.BLOCKED else _DEFAULTS.get(name)
        attribution = default or "documentation/discoverability defect"
    return Dimension(verdict.status, attribution, " ".join(notes))


def _rerun_conditions(
    card: Scorecard,
    statuses: Sequence[tuple[str, Status]],
    known: Circumstances,
    missing: str | None,
    blocker: str | None,
) -> list[str]:
    def having(status: Status) -> str:
        return ", ".join(name for name, found in statuses if found is status)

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
