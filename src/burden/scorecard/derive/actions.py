"""A run's actions, with what only a protocol asks: the change's requirement, and claims of readiness."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from burden.core.claims import outcome_of
from burden.core.events import Event
from burden.core.matchers.actions import Action, any_of, clipped
from burden.core.matchers.calls import CallParser, ParsedCall
from burden.core.matchers.reader import ActionReader
from burden.core.matchers.tools import output_of
from burden.core.shell import commands_in
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive.edits import Edits
from burden.scorecard.derive.environment import Shortages
from burden.scorecard.protocol import Protocol, matchers_in

_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|npx|npm|uv|perl|ruby")
_ONLY_PRINTS = re.compile(r"(?:cd|echo|printf|true|:|exit|head|tail|tee|cat|grep)(?: |$)")
_GAVE_UP = re.compile(
    r"(?m)^(?:ERROR: No matching distribution|npm (?:error|ERR!) code |error: could not compile|fatal: )"
    r"|^make: \*\*\* |: (?:command )?not found$"
)
_PASSED = re.compile(r"(?im)\b(?:tests?|\d+) pass|^(?:ok|pass)\b")
_TAIL = 2000


@dataclass(slots=True)
class Answer(Action):
    successes: tuple[str, ...] = ()
    """Its clauses that say that something worked."""
    follows_tests: bool = False
    """Some earlier command succeeded, and printed that tests passed."""


class _OutputReader(CallParser):
    """Actions keep no output, so what it shows of a failure is noted here."""

    shortages: Shortages
    edits: Edits
    saw_tests = False

    def parsed_calls(self, call: Event, result: Event | None) -> list[ParsedCall]:
        parsed_calls = super().parsed_calls(call, result)
        output = output_of(call, result).text
        commands = [parsed.action for parsed in parsed_calls if parsed.action.kind == "command"]
        self.edits.see_call(call, result, parsed_calls, output)
        programs = {action.text.partition(" ")[0] for action in commands}
        for action in commands:
            self.shortages.see(action, output, call.command or "", programs)
        if commands[1:] and commands[-1].line_ok is False and commands[-1].ok is None:
            commands[-1].ends_failed_chain = all(one.ok for one in commands_in(call.command or "", True))
        workers = [action for action in commands if not _ONLY_PRINTS.match(action.text)]
        self.saw_tests |= bool(workers and result and result.ok and _PASSED.search(output[-_TAIL:]))
        if len(workers) == 1 and workers[0].ok is None:
            workers[0].shows_failure = bool(workers[0].lacked or _GAVE_UP.search(output[-_TAIL:]))
        return parsed_calls


class ProtocolActionReader(ActionReader):
    def __init__(self, protocol: Protocol, circumstances: Circumstances, root: str | None) -> None:
        found = list(matchers_in(protocol))
        commands = [each.command or "" for steps, each in found if steps[0] == "markers"]
        programs = {command.lstrip("^").partition(" ")[0].rpartition("/")[2] for command in commands}
        calls = _OutputReader(
            [each for _, each in found],
            root,
            conservative=[each for steps, each in found if "fail" in steps],
            protocol_steps=[each for steps, each in found if "fail" not in steps],
            programs={program for program in programs if not _INTERPRETER.fullmatch(program)},
        )
        calls.shortages = Shortages(protocol.id)
        self.edits = calls.edits = Edits(protocol, root)
        self._outputs = calls
        sets = tuple(protocol.product_paths), tuple(protocol.managed_paths)
        super().__init__(calls, watched=circumstances.sees_file_changes, sets=sets)
        self.mention: Action | None = None
        """The first event that shows the change's requirement."""
        self._claim = protocol.markers.ready_claim
        self._credited = {id(each) for steps, each in found if steps[0] == "markers" or "pass" in steps}
        change = protocol.change
        names = [rf"{re.escape(each)}(?![\w-]|\.\w)" for each in change.requirement_ids] if change else []
        names += [re.escape(change.text.strip())] if change and change.text else []
        self._requirement = [re.compile(name) for name in names]

    def undo_credit(self, action: Action) -> None:
        """A rewind may have undone what the action achieved. What it wrote and broke still counts."""
        action.hits.update(dict.fromkeys(self._credited & action.hits.keys()))
        action.line_ok = action.line_ok and None

    def _names_requirement(self, event: Event) -> bool:
        return any(each.search(event.text) for each in self._requirement)

    def _read(self, event: Event) -> Iterator[Action]:
        if not self.mention and self._names_requirement(event):
            text = clipped(event.text) if event.role == "user" else f"the {event.role}'s text"
            self.mention = Action(
                "user" if event.role == "user" else "change", event.order, event.source, text, event.order
            )
        self.edits.see(event)
        return super()._read(event)

    def _message(self, event: Event) -> Action:
        action = super()._message(event)
        if action.kind == "user":
            action.names_requirement = self._names_requirement(event)
            return action
        answer = Answer("says", action.order, action.source, action.text, action.end, hits=action.hits)
        ready, succeeded, answer.admits_failure, answer.successes = outcome_of(event.text)
        answer.claims_ready = id(self._claim) in answer.hits if self._claim else ready
        answer.claims_success = any_of((answer.claims_ready, succeeded))
        answer.follows_tests = self._outputs.saw_tests
        return answer
