"""Reads ATIF: Burden's own to the last field, and others' for what they show."""

import msgspec

from burden.capture.transcripts.atif import EXTRA_VERSION
from burden.capture.transcripts.outcomes import exited_zero
from burden.capture.transcripts.reader import MalformedError, Reader, Record, get, need, records, text_of
from burden.capture.transcripts.timeline import COMPACTED, SUBAGENT_MISSING
from burden.capture.transcripts.tools import as_text
from burden.core.errors import InputError
from burden.core.events import Event, Role

_STEPS_MISSING = "Steps are missing here, or are out of order."


class Atif(Reader):
    @staticmethod
    def recognises(record: Record) -> bool:
        return isinstance(version := record.get("schema_version"), str) and version.startswith("ATIF-")

    def read(self, record: Record) -> None:
        version = get(get(record, "extra", dict), "burdenVersion", int)
        if version > EXTRA_VERSION or not need(record, "schema_version", str).startswith("ATIF-v1."):
            raise InputError("VERSION-NEWER", "This trajectory is of a newer version. Upgrade Burden.")
        need(record, "steps", list)
        if version:
            self._own(record)
        else:
            self._foreign(record, "", "user")

    def _own(self, trajectory: Record) -> None:
        events = [event for step in records(trajectory, "steps") for event in _own_events(step)]
        last = 0
        for event in sorted(events, key=lambda event: event.order):
            self.timeline.source = event.source
            if event.order != last + 1:
                self.timeline.gap(_STEPS_MISSING)
            last = event.order
            details = msgspec.structs.asdict(event)
            del details["order"], details["source"]
            self.timeline.add(**details)
        self.unfinished = last != get(trajectory["extra"], "burdenEvents", int)

    def _foreign(self, trajectory: Record, within: str, asker: Role) -> None:
        subagents = {
            get(each, "trajectory_id", str): each for each in records(trajectory, "subagent_trajectories")
        }
        last = 0
        for step in records(trajectory, "steps"):
            self.timeline.source = f"{within}step {need(step, 'step_id', int)}"
            if step["step_id"] != last + 1:
                self.timeline.gap(_STEPS_MISSING)
            last = step["step_id"]
            self._step(step, asker, subagents)
        if subagents:
            self.timeline.gap("No step says when one of the subagents ran.")
        if trajectory.get("continued_trajectory_ref"):
            self.timeline.gap("The trajectory goes on in another file.")

    def _step(self, step: Record, asker: Role, subagents: dict[str, Record]) -> None:
        extra = get(step, "extra", dict)
        if step.get("is_copied_context") or extra.get("context_management"):
            self.timeline.gap(COMPACTED)
            self.timeline.say("system", text_of(step, "message"))
            return
        roles: dict[str, Role] = {
            "agent": "assistant",
            "user": "system" if extra.get("is_sidechain") else asker,
        }
        self.timeline.say(roles.get(need(step, "source", str), "system"), text_of(step, "message"))
        calls = records(step, "tool_calls")
        for call in calls:
            arguments = need(call, "arguments", dict)
            self.timeline.call(need(call, "tool_call_id", str), need(call, "function_name", str), arguments)
        results = records(get(step, "observation", dict), "results")
        for result in results:
            self._result(result, subagents)
        if any(not result.get("source_call_id") for result in results):
            # One observation, such as a terminal's screen, answers all the step's calls.
            for call in calls:
                if call["tool_call_id"] in self.timeline.waiting:
                    self.timeline.record_result(call["tool_call_id"], "", None)

    def _result(self, result: Record, subagents: dict[str, Record]) -> None:
        call_id, text, source = (
            get(result, "source_call_id", str),
            text_of(result, "content"),
            self.timeline.source,
        )
        for reference in records(result, "subagent_trajectory_ref"):
            if subagent := subagents.pop(get(reference, "trajectory_id", str), None):
                self.timeline.followed.add(call_id)
                self._foreign(subagent, f"{source}, subagent ", "system")
                self.timeline.source = source
            else:
                self.timeline.gap(SUBAGENT_MISSING)
        extra = get(result, "extra", dict)
        if not call_id:
            self.timeline.say("tool", text)
        elif (ok := exited_zero(extra.get("exit_code"))) is not None:
            self.timeline.record_result(call_id, text, ok)
        else:
            failed = extra.get("tool_result_is_error", extra.get("is_error"))
            self.timeline.result(call_id, text, failed if isinstance(failed, bool) else None)


def _own_events(step: Record) -> list[Event]:
    said = [as_text(need(call, "arguments", dict)) for call in records(step, "tool_calls")] or [
        text_of(step, "message")
    ]
    said += [text_of(result, "content") for result in records(get(step, "observation", dict), "results")]
    details = records(need(step, "extra", dict), "burden")
    if details or any(said):
        try:
            return [
                msgspec.convert({"text": text} | each, Event)
                for text, each in zip(said, details, strict=True)
            ]
        except (msgspec.ValidationError, ValueError):
            raise MalformedError("a step's `extra.burden` does not describe it") from None
    return []
