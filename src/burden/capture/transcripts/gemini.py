"""Gemini CLI: `-o stream-json`, and saved chats."""

from burden.capture.transcripts.reader import Reader, Record, get, need, records, text_of, type_of
from burden.capture.transcripts.timeline import COMPACTED, Recent, Timeline

_INJECTED = ("<session_context>", "<hook_context>", "<state_snapshot>", "System: Please continue.")


class GeminiStream(Reader):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self._deltas: list[str] = []
        self._deltas_began = ""

    @staticmethod
    def recognises(record: Record) -> bool:
        if type_of(record) == "init":
            return "session_id" in record
        return type_of(record) in ("tool_use", "tool_result") and "tool_id" in record

    def read(self, record: Record) -> None:
        kind = type_of(record)
        if kind in ("init", "message", "tool_use", "tool_result"):
            if kind == "init" and self.unfinished:
                self.close()
            self.begin(properly=kind == "init")
            self.unfinished = True
        if kind == "message" and record.get("role") == "assistant" and record.get("delta"):
            self._deltas_began = self._deltas_began if self._deltas else self.timeline.source
            self._deltas.append(get(record, "content", str))
            return
        self._join_deltas()
        match kind:
            case "message":
                role = need(record, "role", str)
                self.timeline.say("user" if role == "user" else "assistant", get(record, "content", str))
            case "tool_use":
                call_id, tool = need(record, "tool_id", str), need(record, "tool_name", str)
                self.timeline.call(call_id, tool, need(record, "parameters", dict))
            case "tool_result":
                self._result(need(record, "tool_id", str), record)
            case "result":
                self.unfinished = False
            case _ if kind != "init":
                self.timeline.unknown(kind)

    def close(self) -> None:
        self._join_deltas()
        super().close()

    def _result(self, call_id: str, record: Record) -> None:
        ok = {"success": True, "error": False}.get(get(record, "status", str))
        # A command that failed is a "success" too, and its exit status is not printed.
        if ok and (call := self.timeline.waiting.get(call_id)) and call.tool == "run_shell_command":
            ok = None
        text = get(record, "output", str) or get(get(record, "error", dict), "message", str)
        self.timeline.record_result(call_id, text, ok)

    def _join_deltas(self) -> None:
        source, self.timeline.source = self.timeline.source, self._deltas_began
        self.timeline.say("assistant", "".join(self._deltas))
        self.timeline.source, self._deltas = source, []


class GeminiChat(Reader):
    """One document, or a log in which a message is saved again each time it grows."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self._seen = Recent()
        self._is_subagent = False

    @staticmethod
    def recognises(record: Record) -> bool:
        return ("sessionId" in record and "projectHash" in record) or type_of(record) == "gemini"

    def read(self, record: Record) -> None:
        if "projectHash" in record:
            self.begin(properly=True)
            self._is_subagent = record.get("kind") == "subagent"
            source = self.timeline.source
            for number, message in enumerate(records(record, "messages"), 1):
                self.timeline.source = f"message {number}"
                self._message(message)
            self.timeline.source = source
        elif "$set" in record:
            for message in records(need(record, "$set", dict), "messages"):
                self._message(message)
        elif "$rewindTo" in record:
            self.timeline.rewind(self._seen.get(("start", need(record, "$rewindTo", str))))
        else:
            self._message(record)

    def _message(self, message: Record) -> None:
        kind = type_of(message)
        self._seen.is_new(("start", get(message, "id", str)), self.timeline.next_order)
        if kind not in ("user", "gemini"):
            self.timeline.unknown(kind)
            return
        self.begin(properly=False)
        own_id, text = (
            need(message, "id", str),
            text_of(message, "displayContent") or text_of(message, "content"),
        )
        if text and self._seen.is_new(own_id):
            if "<state_snapshot>" in text:
                self.timeline.gap(COMPACTED)
            injected = self._is_subagent or text.lstrip().startswith(_INJECTED)
            self.timeline.say("assistant" if kind == "gemini" else "system" if injected else "user", text)
        calls = records(message, "toolCalls")
        for call in calls:
            if self._seen.is_new(f"{own_id} {need(call, 'id', str)}"):
                self.timeline.call(call["id"], need(call, "name", str), need(call, "args", dict))
        for call in calls:
            if call["id"] in self.timeline.waiting and call.get("status") in (
                "success",
                "error",
                "cancelled",
            ):
                self._result(call)

    def _result(self, call: Record) -> None:
        responses = [
            get(get(part, "functionResponse", dict), "response", dict) for part in records(call, "result")
        ]
        text = "".join(text_of(response, "output") + text_of(response, "error") for response in responses)
        failed = call["status"] != "success" or any(response.get("error") for response in responses)
        self.timeline.result(call["id"], text, failed)
