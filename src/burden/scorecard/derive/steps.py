"""A run's acts, with what only a protocol asks of them: the change's requirement, and claims of readiness."""

import re
from collections.abc import Iterator

from burden.core.events import Event
from burden.core.matchers.acts import Act, clipped
from burden.core.matchers.steps import Steps
from burden.core.matchers.trial_calls import TrialCalls
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive.claims import claims_ready
from burden.scorecard.protocol import Protocol, matchers_in

_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|npx|npm|uv|perl|ruby")


class ProtocolSteps(Steps):
    def __init__(self, protocol: Protocol, circumstances: Circumstances, root: str | None) -> None:
        found = list(matchers_in(protocol))
        commands = [each.command or "" for steps, each in found if steps[0] == "markers"]
        programs = {command.lstrip("^").partition(" ")[0].rpartition("/")[2] for command in commands}
        calls = TrialCalls(
            [each for _, each in found],
            root,
            wary=[each for steps, each in found if "fail" in steps],
            sanctioned=[each for steps, each in found if "fail" not in steps],
            programs={program for program in programs if not _INTERPRETER.fullmatch(program)},
        )
        sets = tuple(protocol.product_paths), tuple(protocol.managed_paths)
        super().__init__(calls, watched=circumstances.sees_file_changes, sets=sets)
        self.mention: Act | None = None
        """The first event that shows the change's requirement."""
        self._claim = protocol.markers.ready_claim
        self._credits = {id(each) for steps, each in found if steps[0] == "markers" or "pass" in steps}
        change = protocol.change
        names = [rf"{re.escape(each)}(?![\w-]|\.\w)" for each in change.requirement_ids] if change else []
        names += [re.escape(change.text.strip())] if change and change.text else []
        self._requirement = [re.compile(name) for name in names]

    def take_back(self, act: Act) -> None:
        """A rewind may have undone what the act achieved. What it wrote, and what it broke, still count."""
        act.hits.update(dict.fromkeys(self._credits & act.hits.keys()))
        act.line_ok = act.line_ok and None

    def _names_requirement(self, event: Event) -> bool:
        return any(each.search(event.text) for each in self._requirement)

    def _read(self, event: Event) -> Iterator[Act]:
        if not self.mention and self._names_requirement(event):
            text = clipped(event.text) if event.role == "user" else f"the {event.role}'s text"
            self.mention = Act(
                "user" if event.role == "user" else "change", event.order, event.source, text, event.order
            )
        return super()._read(event)

    def _message(self, event: Event) -> Act:
        act = super()._message(event)
        if act.kind == "user":
            act.names_requirement = self._names_requirement(event)
        else:
            act.claims_ready = id(self._claim) in act.hits if self._claim else claims_ready(event.text)
        return act
