"""Codex: `codex exec --json`."""

from burden.capture.transcripts.outcomes import exited_zero
from burden.capture.transcripts.reader import Reader, Record, get, need, records, text_of, type_of
from burden.capture.transcripts.timeline import COMPACTED, SUBAGENT_MISSING
from burden.capture.transcripts.tools import Effect

_STATUSES = {"completed": True, "failed": False, "declined": False}


def spawned_nothing(item: Record) -> bool:
    return item.get("status") == "failed" and item.get("receiver_thread_ids") == []


class CodexExec(Reader):
    _spawning = False

    def close(self) -> None:
        if self._spawning:
            self.timeline.gap(SUBAGENT_MISSING)
        self._spawning = False
        super().close()

    @staticmethod
    def recognises(record: Record) -> bool:
        return type_of(record) in ("thread.started", "turn.started", "item.started", "item.completed")

    def read(self, record: Record) -> None:
        match kind := type_of(record):
            case "thread.started":
                self.close()
                self.timeline.waiting.clear()
                self.begin(properly=True)
                self.unfinished = True
            case "turn.started":
                self.unfinished = True
            case "turn.completed" | "turn.failed":
                self.unfinished = False
            case "item.started" | "item.completed":
                self.begin(properly=False)
                self.unfinished = True
                self._item(need(record, "item", dict), done=kind == "item.completed")
            case _:
                self.timeline.unknown(kind)

    def _item(self, item: Record, *, done: bool) -> None:
        kind = type_of(item)
        if kind in ("command_execution", "file_change", "mcp_tool_call"):
            call_id = need(item, "id", str)
            if call_id not in self.timeline.waiting:
                self._call(call_id, item)
            if done:
                self._result(call_id, item)
        elif kind == "agent_message":
            self.timeline.say("assistant", get(item, "text", str) if done else "")
        elif "collab" in kind or "agent" in kind:
            self._spawning = not done and item.get("receiver_thread_ids") == []
            if not self._spawning and not spawned_nothing(item):
                self.timeline.gap(SUBAGENT_MISSING)
        elif "compact" in kind:
            self.timeline.gap(COMPACTED)
        else:
            self.timeline.unknown(kind)

    def _call(self, call_id: str, item: Record) -> None:
        match type_of(item):
            case "command_execution":
                self.timeline.call(call_id, "shell", {"command": need(item, "command", str)})
            case "file_change":
                changes = records(item, "changes")
                paths = tuple(need(change, "path", str) for change in changes)
                self.timeline.call(call_id, "apply_patch", {"changes": changes}, Effect(writes=paths))
            case _:
                tool = f"mcp__{get(item, 'server', str)}__{get(item, 'tool', str)}"
                self.timeline.call(call_id, tool, get(item, "arguments", dict))

    def _result(self, call_id: str, item: Record) -> None:
        ok = _STATUSES.get(get(item, "status", str))
        if type_of(item) == "command_execution" and ok is not False:
            ok = exited_zero(item.get("exit_code"))
        text = get(item, "aggregated_output", str) or text_of(get(item, "result", dict), "content")
        self.timeline.record_result(call_id, text, ok)
