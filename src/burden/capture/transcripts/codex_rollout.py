"""Codex: the rollout files under `~/.codex/sessions`."""

import re

from burden.capture.transcripts.codex_exec import spawned_nothing
from burden.capture.transcripts.outcomes import exited_zero
from burden.capture.transcripts.polls import Handle
from burden.capture.transcripts.reader import Reader, Record, get, need, records, text_of, texts, type_of
from burden.capture.transcripts.timeline import (
    COMPACTED,
    PERSON_RAN,
    RECORD_MISSING,
    SUBAGENT_MISSING,
    Timeline,
)
from burden.capture.transcripts.tools import as_arguments, unwrapped

_INJECTED = re.compile(r"\s*+(?:# AGENTS\.md instructions|<(?:\w+_\w+|skill|image|/image)\b)")
_BARE_ITEMS = ("message", "function_call", "local_shell_call", "custom_tool_call")
"""Until September 2025, a rollout was a header and then items, with no envelope."""


class CodexRollout(Reader):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self._ordinal: int | None = None
        self._is_subagent = False
        self._prompt_came_as = ""
        self._outcomes: dict[str, bool | None] = {}
        self._turns: list[int] = []
        """The first event of each of the user's turns that still stands."""

    @staticmethod
    def recognises(record: Record) -> bool:
        if "payload" in record:
            return type_of(record) in ("session_meta", "response_item", "event_msg")
        return record.get("record_type") == "state" or _is_header(record) or _is_whole_session(record)

    def read(self, record: Record) -> None:
        if type(ordinal := record.get("ordinal")) is int:
            if self._ordinal is not None and ordinal > self._ordinal + 1:
                self.timeline.gap(RECORD_MISSING)
            self._ordinal = ordinal
        match kind := type_of(record):
            case "session_meta":
                meta = need(record, "payload", dict)
                self.begin(properly=not meta.get("history_base"))
                # A fork repeats its parent's header after its own.
                self._is_subagent |= isinstance(source := meta.get("source"), dict) and "subagent" in source
            case "response_item":
                self.begin(properly=False)
                self._item(need(record, "payload", dict))
            case "event_msg":
                self.begin(properly=False)
                self._event(need(record, "payload", dict))
            case "compacted":
                self.timeline.gap(COMPACTED)
            case _ if kind.removesuffix("_output") in _BARE_ITEMS:
                self.begin(properly=False)
                self._item(record)
            case "" if _is_header(record):
                self.begin(properly=True)
            case "" if _is_whole_session(record):
                for number, item in enumerate(records(record, "items"), 1):
                    self.timeline.source = f"item {number}"
                    self._item(item)
            case _:
                self.timeline.unknown(kind)

    def _item(self, item: Record) -> None:
        match kind := type_of(item):
            case "message":
                self._message(need(item, "role", str), texts(item, "content"))
            case "function_call":
                arguments = as_arguments(need(item, "arguments", str))
                name = need(item, "name", str).replace("container.exec", "shell")
                self.timeline.call(need(item, "call_id", str), name, arguments)
            case "custom_tool_call":
                self.timeline.call(
                    need(item, "call_id", str), need(item, "name", str), need(item, "input", str)
                )
            case "local_shell_call":
                call_id = get(item, "call_id", str) or need(item, "id", str)
                self.timeline.call(call_id, "shell", need(item, "action", dict))
            case "function_call_output" | "custom_tool_call_output" | "local_shell_call_output":
                call_id, text = need(item, "call_id", str), text_of(item, "output")
                if call_id in self._outcomes:
                    self.timeline.record_result(call_id, text, self._outcomes.pop(call_id))
                else:
                    self.timeline.result(call_id, text)
            case _:
                self.timeline.unknown(kind)

    def _message(self, role: str, said: list[str]) -> None:
        if role != "user":
            self.timeline.say("assistant" if role == "assistant" else "system", "\n".join(said))
            return
        self.timeline.say("system", "\n".join(filter(_INJECTED.match, said)))
        self._prompt("\n".join(text for text in said if not _INJECTED.match(text)), "item")
        if any(text.startswith("<user_shell_command>") for text in said):
            self.timeline.gap(PERSON_RAN)

    def _prompt(self, text: str, form: str) -> None:
        """A prompt is saved twice, as an item and as an event, in either order."""
        if not text:
            return
        if self._prompt_came_as not in ("", form):
            self._prompt_came_as = ""
        else:
            self._prompt_came_as = form
            self._turns.append(self.timeline.next_order)
            self.timeline.say("system" if self._is_subagent else "user", text)

    def _event(self, event: Record) -> None:
        if type_of(event) == "item_completed":
            event = need(event, "item", dict)
        match kind := type_of(event):
            case "task_started":
                self.unfinished, self._prompt_came_as = True, ""
            case "task_complete" | "turn_aborted":
                self.unfinished = False
            case "user_message" | "UserMessage":
                self._prompt(text_of(event, "message") or text_of(event, "content"), "event")
            case "exec_command_end" | "CommandExecution":
                self._command_ended(event)
            case "patch_apply_end" | "FileChange" if (
                event.get("success") or event.get("status") == "completed"
            ):
                self.timeline.changed(tuple(get(event, "changes", dict)))
            case "thread_rolled_back":
                kept = max(0, len(self._turns) - (get(event, "num_turns", int) or len(self._turns)))
                self.timeline.rewind(min(self._turns[kept:], default=None))
                del self._turns[kept:]
            case "CollabAgentToolCall" | "SubAgentActivity" if not spawned_nothing(event):
                self.timeline.gap(SUBAGENT_MISSING)
            case _:
                self.timeline.unknown(kind)

    def _command_ended(self, event: Record) -> None:
        """The host's own word on a command. It may come from inside a script, or long after its call."""
        command, ok = unwrapped(event.get("command")), exited_zero(event.get("exit_code"))
        own_id = get(event, "call_id", str) or need(event, "id", str)
        session = Handle("session", str(event.get("process_id")))
        for each in self.timeline.running if ok is not None else ():
            in_script = each.call.effect.command == command and all(
                one.kind == "cell" for one in each.handles
            )
            if each.call_id == own_id or session in each.handles or in_script:
                each.output = get(event, "aggregated_output", str) or each.output
                self.timeline.ended(each, "0" if ok else str(event["exit_code"]))
                return
        for call_id, call in self.timeline.waiting.items():
            ran_it = call_id == own_id or (call.effect.command == command and not call.effect.writes)
            if ran_it and call_id not in self._outcomes:
                self._outcomes[call_id] = ok
                return
        self.timeline.call(f"{own_id}-ended", "shell", {"command": command})
        self.timeline.record_result(f"{own_id}-ended", get(event, "aggregated_output", str), ok)


def _is_header(record: Record) -> bool:
    return {"id", "timestamp"} <= record.keys() <= {"id", "timestamp", "instructions", "git", "cwd", "model"}


def _is_whole_session(record: Record) -> bool:
    """The first Codex saved one document."""
    return isinstance(session := record.get("session"), dict) and "timestamp" in session and "items" in record
