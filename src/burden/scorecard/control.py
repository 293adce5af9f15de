"""What the literal run, which is the control, says of each step: in itself, and of an agent's failure."""

from collections.abc import Iterator, Mapping

from burden.core.matchers.model import listed
from burden.core.status import Status
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive import Derived
from burden.scorecard.marks import place_of
from burden.scorecard.model import DIMENSIONS, FIXTURE_MODEL, Attribution
from burden.scorecard.protocol import Protocol, Step
from burden.scorecard.steps import DEFAULT_ATTRIBUTION, StepResult

HOST = "literal"
MODEL = f"{FIXTURE_MODEL}: the literal control, with no model"
_NO_AGENT = "The literal control has no agent."
_REDRAFT = "Draft it again with `burden scorecard init --from`."
_AS_WRITTEN: Attribution = "repository defect"
_LOST: Attribution = "documentation/discoverability defect"


def with_control(derived: Derived, protocol: Protocol, known: Circumstances) -> Derived:
    if known.model == MODEL:
        for row in derived.card.dimensions.values():
            row.status, row.notes = Status.NOT_TESTED, _NO_AGENT
        steps = dict(_as_written(protocol, derived.steps, known))
        return derived._replace(steps=steps, not_applicable=dict.fromkeys(DIMENSIONS, _NO_AGENT))
    steps, dead_ends = dict(derived.steps), derived.card.dimensions["dead_ends"]
    for step in protocol.steps:
        result, control = steps[step.id], known.control.get(step.id)
        if control and result.status is Status.FAIL:
            attribution, said = _settled(step, result, control)
            notes = result.notes.replace(f" {DEFAULT_ATTRIBUTION}", "") if attribution else result.notes
            attribution = step.attribution or attribution or result.attribution
            steps[step.id] = result._replace(attribution=attribution, notes=f"{notes} {said}")
            dead_ends.notes += f" Step `{step.id}`: {said}"
    return derived._replace(steps=steps)


def _settled(step: Step, result: StepResult, control: Status) -> tuple[Attribution | None, str]:
    source = place_of(step)
    if control is Status.FAIL:
        return _AS_WRITTEN, f"The literal run fails here too, so it is the repository or its docs{source}."
    if control is Status.PASS:
        where = f" at event {result.order}" if result.order else ""
        return _LOST, f"The literal run gets through this step{source}, so the agent lost its way{where}."
    return None, f"The literal run settles nothing, as it gave {control} here."


def _as_written(
    protocol: Protocol, results: Mapping[str, StepResult], known: Circumstances
) -> Iterator[tuple[str, StepResult]]:
    """A line that fails decides its step, whether or not a matcher names it, and nothing later ran."""
    stop, has_stopped = known.stop, False
    for step in protocol.steps:
        result = results[step.id]
        if stop and has_stopped:
            notes = f"Not reached: the run stopped at `{stop.step}`."
            result = StepResult(Status.NOT_TESTED, None, notes, stop.order, reached=False)
        elif stop and stop.step == step.id:
            has_stopped = True
            if result.status is Status.BLOCKED:
                result = result._replace(notes=f"{result.notes} {stop.said}")
            else:
                notes = (
                    f"`{stop.command}`{place_of(step)} fails as written, at event {stop.order}. {stop.said}"
                )
                result = StepResult(Status.FAIL, _AS_WRITTEN, f"{notes} Seen in one run.", stop.order)
        elif not step.run and listed(step.passes) and result.status is Status.FAIL:
            result = StepResult(Status.NOT_TESTED, None, "It has no `run`, so the control cannot take it.")
        if step.id in known.stale and result.reached:
            notes = f"The README's lines{place_of(step)} have changed since this step was drafted. {_REDRAFT}"
            result = StepResult(Status.NOT_TESTED, "evaluation-methodology defect", notes, result.order)
        if result.status is Status.FAIL:
            notes = result.notes.replace(f" {DEFAULT_ATTRIBUTION}", "")
            result = result._replace(attribution=step.attribution or _AS_WRITTEN, notes=notes)
        yield step.id, result
