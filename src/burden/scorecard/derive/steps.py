"""Follows a protocol's own steps through a run, and gives the verdict on each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from burden.core.matchers.actions import Action, MatchTracker, meets
from burden.core.matchers.model import listed, within
from burden.core.report import count
from burden.core.status import Status, worst
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive.edits import Edits
from burden.scorecard.derive.environment import why_blocked
from burden.scorecard.model import Attribution
from burden.scorecard.protocol import Protocol, Step
from burden.scorecard.steps import DEFAULT_ATTRIBUTION, StepResult

_ENVIRONMENT: Attribution = "environment limitation"
_CAPTURE: Attribution = "evidence-capture limitation"
_METHOD: Attribution = "evaluation-methodology defect"
_PREPARES = ("cd ", "mkdir ")


def is_work(action: Action) -> bool:
    """It does more than look around."""
    return action.may_change or (action.line is not None and not action.line_is_read_only)


class _Progress:
    def __init__(self, step: Step) -> None:
        self.step = step
        self.passes, self.fail, self.blocked = map(MatchTracker, (step.passes, step.fail, step.blocked))
        self._commands = [
            part for each in listed(step.passes) for _, part in within((), each) if part.command
        ]
        self._misses: dict[int, Action] = {}
        self._worked: set[str] = set()
        self.has_failed = False
        """A try failed before the step was met."""
        self.relapses: dict[str, Action] = {}
        """The commands that had met it, and whose latest try failed."""
        self._failed_lines: dict[int, str | None] = {}
        """Those that hide which command failed, by order. With the text, if it can only be this step's."""

    def see_failed_line(self, line: Sequence[Action]) -> None:
        own, last = set(map(id, self._commands)), line[-1]
        if any(own & one.commands for one in line):
            is_own = all(own & one.commands or one.text.startswith(_PREPARES) for one in line)
            self._failed_lines[last.order] = last.line_text if is_own and last.ends_failed_chain else None

    @property
    def failed_line(self) -> str | None:
        """The line of its miss, if that failed and all its commands are this step's."""
        return self._failed_lines.get(self.miss.order) if self.miss else None

    @property
    def may_have_failed(self) -> bool:
        """Its miss is in a line that failed, at a command that the record does not name."""
        return bool(self.miss and self.miss.ok is None and self.miss.order in self._failed_lines)

    def see(self, action: Action) -> None:
        self.fail.see(action)
        self.blocked.see(action)
        self.passes.see(self._without_unmet(action) if action.ends_failed_chain else action)
        for part in self._commands:
            if id(part) in action.commands and action.ran is not False:
                self._misses.pop(id(part), None)
                if meets(action, part):
                    self._worked.add(action.text)
                    self.relapses.pop(action.text, None)
                    continue
                self._misses[id(part)] = action
                if action.ok is not True and not self.passes.sure:
                    self.has_failed = True
                # A failure that the protocol asks for is no relapse.
                elif action.ok is False and action.text in self._worked and not any(action.hits.values()):
                    self.relapses[action.text] = action

    def _without_unmet(self, action: Action) -> Action:
        """It failed or never ran, so it leaves no doubt about a matcher that asks for success."""
        unmet = {id(part) for part in self._commands if part.outcome not in ("failed", "ran")}
        return replace(action, hits={key: hit for key, hit in action.hits.items() if hit or key not in unmet})

    @property
    def miss(self) -> Action | None:
        """The first of its commands whose latest try did not meet its matcher."""
        return next(iter(self._misses.values()), None)

    @property
    def is_left_to_checks(self) -> bool:
        """Its commands ran and only their status is hidden, as by `| tail`, so the checks decide."""
        is_hidden = all(one.ran and one.ok is None and not why_blocked(one) for one in self._misses.values())
        is_plain = not any(part.output or part.outcome == "failed" for part in self._commands)
        has_run = self.miss and self.miss is self.passes.first_uncertain
        return bool((self.step.command or self.step.files) and has_run and is_hidden and is_plain)


class StepWatcher:
    def __init__(self, protocol: Protocol, known: Circumstances) -> None:
        self._steps, self._known = list(map(_Progress, protocol.steps)), known
        self._last: Action | None = None
        self._line: list[Action] = []
        self._has_worked = False
        self._shortage: Action | None = None
        """A command that the machine blocked, and that has not succeeded since."""

    def see(self, action: Action) -> None:
        for each in self._steps:
            each.see(action)
        if action.kind == "command":
            self._see_command(action)
        self._last = action
        self._has_worked |= is_work(action)
        if why_blocked(action) and not action.line_is_read_only:
            self._shortage = action
        elif self._shortage and action.ok and action.text == self._shortage.text:
            self._shortage = None

    def _see_command(self, action: Action) -> None:
        self._line.append(action)
        if action.line is not None:
            line, self._line = self._line, []
            if action.line_ok is False and not (action.ran and action.ok is False):
                for each in self._steps:
                    each.see_failed_line(line)

    def results(self, missing: str | None, edits: Edits) -> dict[str, StepResult]:
        results: dict[str, StepResult] = {}
        stop: str | None = None
        for each in self._steps:
            step, parts = each.step, [*self._matched(each, missing), *self._checked(each)]
            parts += self._doubts(each, edits)
            status = worst(part.status for part in parts)
            deciding = [part for part in parts if part.status is status]
            result = deciding[0]._replace(notes=" ".join(part.notes for part in deciding))
            got_through = each.passes.sure or (status is Status.PASS and step.has_checks)
            # What a `fail` matcher forbids was done, whatever came before.
            if stop and not got_through and not each.fail.sure:
                stopped = "may have stopped" if results[stop].status is Status.NOT_TESTED else "stopped"
                notes = f"Not reached: the run {stopped} at `{stop}`."
                result = StepResult(Status.NOT_TESTED, None, notes, results[stop].order, reached=False)
            elif status in (Status.FAIL, Status.BLOCKED):
                stop = stop or step.id
            elif got_through:
                stop = None
            elif each.may_have_failed:
                stop = step.id
            results[step.id] = self._worded(step, result)
        return results

    def _matched(self, each: _Progress, missing: str | None) -> Iterator[StepResult]:
        if action := each.fail.sure:
            notes = f"A `fail` matcher is met by {action}."
            yield _failure(notes, action, action if action.ok is False else None)
        elif action := each.blocked.sure:
            yield StepResult(Status.BLOCKED, None, f"A `blocked` matcher is met by {action}.", action.order)
        elif action := each.fail.possible or each.blocked.possible:
            yield _unknown(f"{action} may meet a `fail` or `blocked` matcher.", action)
        elif missing and (each.fail.is_set or each.blocked.is_set):
            yield self._cut_short("No `fail` or `blocked` matcher is met.", missing, self._last)
        if action := each.passes.sure:
            yield StepResult(Status.PASS, None, f"A `pass` matcher is met by {action}.", action.order)
        elif each.passes.is_set:
            if not each.is_left_to_checks:
                yield self._unmet(each, missing)
        elif each.fail.is_set and self._last:
            notes = f"Up to {self._last.place}, no `fail` matcher is met."
            yield StepResult(Status.PASS, None, notes, self._last.order)

    def _doubts(self, each: _Progress, edits: Edits) -> Iterator[StepResult]:
        """Why a step that is met may not show that the project works."""
        step, met = each.step, each.passes.sure
        if not (step.command or step.files) and (relapse := next(iter(each.relapses.values()), None)):
            notes = f"It was met by {met}, but then {relapse} failed. A `command` would settle it."
            yield StepResult(Status.NOT_TESTED, _METHOD, notes, relapse.order)
        for path, edit in edits.before(met) if met and each.has_failed else ():
            notes = f"It was met only after the agent changed the project's `{path}`, by {edit}."
            notes += " If that file is the agent's to edit, list it in `productPaths`."
            yield StepResult(Status.NOT_TESTED, "repository defect", notes, edit.order)
            break
        is_idle = not self._has_worked and not any(one.passes.sure for one in self._steps)
        if is_idle and self._last and not step.rubric:
            notes = f"Up to {self._last.place}, the agent only looked around."
            yield StepResult(Status.NOT_TESTED, _METHOD, notes, self._last.order)

    def _unmet(self, each: _Progress, missing: str | None) -> StepResult:
        miss = each.miss
        if (doubt := each.passes.first_uncertain) and not (miss and why_blocked(miss)):
            return _unknown(f"The record does not show whether {doubt} meets a `pass` matcher.", doubt)
        if miss and each.may_have_failed and not each.failed_line and not why_blocked(miss):
            return _unknown(
                f"The line of {miss} failed, and the record does not show at which command.", miss
            )
        if miss and each.failed_line:
            notes = f"`{each.failed_line}` at {miss.place} failed."
        elif miss:
            notes = (
                f"{miss} {'failed' if miss.ran and miss.ok is False else 'did not meet the `pass` matcher'}."
            )
        else:
            notes = each.passes.what_is_missing() + self._ending()
        if missing and not (miss and why_blocked(miss)):
            return self._cut_short(notes, missing, miss or self._last)
        if miss:
            return _failure(notes, miss, miss, "repository defect")
        return _failure(notes, self._last, self._shortage)

    def _checked(self, each: _Progress) -> Iterator[StepResult]:
        step, last = each.step, self._last
        if not step.has_checks:
            return
        checked = self._known.checked.get(step.id)
        if self._known.unfinished:
            notes = f"The run did not complete, so nothing was checked. {self._known.unfinished}"
            yield StepResult(Status.BLOCKED, _ENVIRONMENT, notes, last.order if last else None)
        elif not (last and checked and checked.assertions and checked.checks_sha256 == step.checks_digest):
            yield _unknown(
                "These checks need the final workspace of a `burden scorecard run` that has them.", last
            )
        else:
            judge = f" The judge was `{checked.judge}`." if checked.judge else ""
            if all(one.passed for one in checked.assertions):
                held = "; ".join(one.name for one in checked.assertions)
                yield StepResult(Status.PASS, None, f"After {last.place}: {held}.{judge}", last.order)
            for one in (one for one in checked.assertions if not one.passed):
                found = "unknown" if one.unknown else "not met"
                notes = f"After {last.place}, {found}: {one.name}. {one.detail}".strip()
                if one.unknown:
                    yield StepResult(Status(one.unknown), _METHOD, notes, last.order)
                elif checked.lacked:
                    yield StepResult(
                        Status.BLOCKED, _ENVIRONMENT, f"{notes} The cause: {checked.lacked}.", last.order
                    )
                else:
                    # A step whose own commands went through was not held up by the machine.
                    cause = None if each.passes.sure else each.miss or self._shortage
                    yield _failure(notes + judge, last, cause, "repository defect")

    def _cut_short(self, notes: str, missing: str, action: Action | None) -> StepResult:
        result = _unknown(f"{notes} But {missing}.", action)
        if self._known.unfinished:
            return result._replace(status=Status.BLOCKED, attribution=_ENVIRONMENT)
        return result

    def _ending(self) -> str:
        return f" The run ends with {self._last}." if self._last else ""

    def _worded(self, step: Step, result: StepResult) -> StepResult:
        known, notes, attribution = self._known, [result.notes], result.attribution
        if step.id in known.steps_came_back:
            notes.append(
                f"This result came back in {known.steps_came_back[step.id]} of {count(known.runs, 'run')}."
            )
        else:
            notes.append("Seen in one run.")
        if result.status is Status.FAIL:
            attribution = step.attribution or attribution or "documentation/discoverability defect"
            notes += [DEFAULT_ATTRIBUTION] * (step.attribution is None)
        elif result.status is Status.BLOCKED:
            attribution = attribution or _ENVIRONMENT
        return result._replace(attribution=attribution, notes=" ".join(notes))


def _failure(
    notes: str, action: Action | None, cause: Action | None, attribution: Attribution | None = None
) -> StepResult:
    """`cause` is the command that the machine may have blocked."""
    if cause and (why := why_blocked(cause)):
        where = "" if cause is action else f" for {cause}"
        return StepResult(Status.BLOCKED, _ENVIRONMENT, f"{notes} The cause{where}: {why}.", cause.order)
    return StepResult(Status.FAIL, attribution, notes, action.order if action else None)


def _unknown(notes: str, action: Action | None) -> StepResult:
    return StepResult(Status.NOT_TESTED, _CAPTURE, notes, action.order if action else None)
