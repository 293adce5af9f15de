"""OpenCode: `opencode run --format json`, and `opencode export`."""

from burden.capture.transcripts.outcomes import exited_zero
from burden.capture.transcripts.reader import Reader, Record, get, need, records, type_of
from burden.capture.transcripts.timeline import COMPACTED, SUBAGENT_MISSING, Timeline
from burden.core.events import Role

_GOES_ON = ("tool-calls", "unknown")


class OpenCodeRun(Reader):
    @staticmethod
    def recognises(record: Record) -> bool:
        return type_of(record) in ("step_start", "tool_use", "text", "step_finish") and "part" in record

    def read(self, record: Record) -> None:
        if type_of(record) not in ("step_start", "tool_use", "text", "step_finish"):
            self.timeline.unknown(type_of(record))
            return
        self.begin(properly=type_of(record) == "step_start")
        part = need(record, "part", dict)
        self.unfinished = type_of(record) != "step_finish" or part.get("reason") in _GOES_ON
        _read_part(self.timeline, part, "assistant")


class OpenCodeExport(Reader):
    @staticmethod
    def recognises(record: Record) -> bool:
        return "info" in record and "messages" in record

    def read(self, record: Record) -> None:
        session = need(record, "info", dict)
        asker: Role = "system" if session.get("parentID") else "user"
        starts = {}
        for number, message in enumerate(records(record, "messages"), 1):
            self.timeline.source = f"message {number}"
            info = need(message, "info", dict)
            starts[get(info, "id", str)] = self.timeline.next_order
            asks = need(info, "role", str) == "user"
            self.begin(properly=asks)
            self.unfinished = not info.get("error") and info.get("finish") in (None, *_GOES_ON)
            for part in records(message, "parts"):
                _read_part(self.timeline, part, asker if asks else "assistant")
        if revert := get(session, "revert", dict):
            self.timeline.rewind(starts.get(get(revert, "messageID", str)))


def _read_part(timeline: Timeline, part: Record, role: Role) -> None:
    match kind := type_of(part):
        case "text":
            timeline.say("system" if part.get("synthetic") else role, get(part, "text", str))
        case "tool":
            _read_tool(
                timeline, need(part, "callID", str), need(part, "tool", str), need(part, "state", dict)
            )
        case "patch":
            timeline.changed(tuple(map(str, get(part, "files", list))))
        case "compaction":
            timeline.gap(COMPACTED)
        case "subtask":
            timeline.gap(SUBAGENT_MISSING)
        case "step-start" | "step-finish":
            pass
        case _:
            timeline.unknown(kind)


def _read_tool(timeline: Timeline, call_id: str, tool: str, state: Record) -> None:
    timeline.call(call_id, tool, get(state, "input", dict))
    if state.get("status") == "error":
        timeline.record_result(call_id, get(state, "error", str), False)
    elif state.get("status") == "completed":
        # A command that failed is "completed" too, and so is a call to a tool that does not exist.
        ok = exited_zero(get(state, "metadata", dict).get("exit")) if tool == "bash" else tool != "invalid"
        timeline.record_result(call_id, get(state, "output", str), ok)
