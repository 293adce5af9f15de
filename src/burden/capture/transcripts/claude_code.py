"""Claude Code: `--output-format stream-json`, and saved sessions."""

from burden.capture.transcripts.outcomes import moved_to_background
from burden.capture.transcripts.reader import (
    Reader,
    Record,
    get,
    need,
    records,
    text_of,
    texts,
    type_of,
)
from burden.capture.transcripts.timeline import (
    COMPACTED,
    PERSON_RAN,
    RECORD_MISSING,
    SUBAGENT_MISSING,
    Recent,
    Timeline,
)
from burden.capture.transcripts.tools import SUBAGENTS

_NOT_TYPED = ("isMeta", "isSynthetic", "isSidechain", "isCompactSummary", "parent_tool_use_id")
_INJECTED = (
    "<local-command-",
    "<task-notification>",
    "<bash-stdout>",
    "<ide_",
    "<user-prompt-submit-hook>",
    "[Request interrupted by user",
    # A person types these to the host, and they ask nothing of the agent.
    *(f"<command-name>/{name}<" for name in ("clear", "exit", "cost", "context", "status", "usage")),
)
_SETTINGS = tuple(f"<command-name>/{name}<" for name in ("model", "effort", "login", "config", "permissions"))


class ClaudeCode(Reader):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self._seen = Recent()
        """Each record has the number of replies that lead up to it."""
        self._replies: list[int] = []
        """The first event of each reply of the model."""
        self._session: str | None = None
        """That of the latest record with a parent."""
        self._compacting = False
        self._prompted = False

    @staticmethod
    def recognises(record: Record) -> bool:
        if type_of(record) in ("user", "assistant"):
            return isinstance(message := record.get("message"), dict) and "content" in message
        return type_of(record) == "system" and record.get("subtype") == "init"

    def read(self, record: Record) -> None:
        kind = type_of(record)
        if "parentUuid" in record:
            if not self._follow_chain(record):
                return
        elif kind in ("user", "assistant"):
            if (own := get(record, "uuid", str)) and not self._seen.is_new(own):
                return
            self.begin(properly=False)
            self.unfinished = True
        match kind, record.get("subtype"):
            case "assistant", _:
                self._assistant(record)
            case "user", _:
                self._user(record)
            case "system", "init":
                if self.unfinished:
                    self.close()
                self.begin(properly=True)
                self.unfinished = True
            case "system", "compact_boundary":
                self.timeline.gap(COMPACTED)
                self._compacting = True
            case "result", _:
                self.unfinished = False
            case "attachment", _ if type_of(queued := get(record, "attachment", dict)) == "queued_command":
                typed = queued.get("commandMode", "prompt") == "prompt" and _is_typed(queued | record)
                self._prompt(texts(queued, "prompt"), typed=typed)
            case _:
                self.timeline.unknown(kind)

    def _follow_chain(self, record: Record) -> bool:
        """Each saved record names the one before it. False for one that was saved twice."""
        parent, own = get(record, "parentUuid", str), get(record, "uuid", str)
        if own and own in self._seen:
            return False
        if parent and parent not in self._seen:
            self.timeline.gap(RECORD_MISSING)
        self._seen.is_new(own, None if record.get("isSidechain") else self._follow_branch(record, parent))
        return True

    def _follow_branch(self, record: Record, parent: str) -> int | None:
        """A rewind leaves no mark but a message whose parent lies before the latest reply."""
        session = get(record, "sessionId", str)
        self._session = session if parent else self._session
        is_summary = record.get("isCompactSummary") or record.get("subtype") == "compact_boundary"
        starts_again = session == self._session and not is_summary
        kept = self._seen.get(parent) if parent else 0 if starts_again else None
        if type_of(record) not in ("user", "assistant"):
            return kept
        message, is_reply = need(record, "message", dict), type_of(record) == "assistant"
        # Results of parallel calls, and the parts of one reply, branch with no rewind.
        if is_reply:
            reply = get(message, "id", str)
            goes_on = bool(reply) and not self._seen.is_new(("reply", reply))
        else:
            goes_on = any(type_of(block) == "tool_result" for block in _blocks(record))
        if not goes_on and kept is not None and kept < len(self._replies):
            self.timeline.rewind(self._replies[kept])
        if is_reply and not goes_on and message.get("model") != "<synthetic>":
            self._replies.append(self.timeline.next_order)
        return len(self._replies)

    def _assistant(self, record: Record) -> None:
        self._note_subagent(record)
        self._compacting = False
        reply = get(need(record, "message", dict), "id", str)
        for block in _blocks(record):
            match type_of(block):
                case "text":
                    self.timeline.say("assistant", get(block, "text", str))
                case "tool_use":
                    call = need(block, "id", str), need(block, "name", str), need(block, "input", dict)
                    if not reply or self._seen.is_new((reply, str(call))):
                        self.timeline.call(*call)
                case other:
                    self.timeline.unknown(other)

    def _note_subagent(self, record: Record) -> None:
        waiting = self.timeline.waiting
        if (parent := get(record, "parent_tool_use_id", str)) in waiting:
            self.timeline.followed.add(parent)
        elif record.get("isSidechain") and len(waiting) == 1:
            self.timeline.followed.update(waiting)

    def _user(self, record: Record) -> None:
        if record.get("isCompactSummary") and not self._compacting:
            self.timeline.gap(COMPACTED)
        blocks = _blocks(record)
        for block in blocks:
            if type_of(block) == "tool_result":
                self._result(block, record.get("toolUseResult", record.get("tool_use_result")))
        said = [get(block, "text", str) for block in blocks if type_of(block) == "text"]
        self._prompt(said, typed=_is_typed(record))

    def _prompt(self, said: list[str], *, typed: bool) -> None:
        if not self._prompted and said and said[0].startswith(_SETTINGS):
            typed = False  # Before the prompt it is setup. Later it is an intervention.
        own = [text for text in said if typed and not _is_injected(text)]
        self._prompted |= bool(own)
        self.timeline.say("system", "\n".join(text for text in said if not typed or _is_injected(text)))
        self.timeline.say("user", "\n".join(own))
        if any(text.startswith("<bash-input>") for text in own):
            self.timeline.gap(PERSON_RAN)

    def _result(self, block: Record, detail: object) -> None:
        call_id, text = need(block, "tool_use_id", str), text_of(block, "content")
        failed = get(block, "is_error", bool)
        call = self.timeline.waiting.get(call_id)
        if block.get("is_error") is None and text.startswith("Exit code "):
            self.timeline.record_result(call_id, text, None)  # It reads as a failure that has lost its flag.
            return
        if call and isinstance(detail, dict):
            if call.tool == "Bash" and not failed:
                self.timeline.record_result(call_id, text, _bash_outcome(detail, text))
                return
            if detail.get("agentId") and call.tool not in SUBAGENTS and call_id not in self.timeline.followed:
                self.timeline.gap(SUBAGENT_MISSING)
        self.timeline.result(call_id, text, failed)


def _bash_outcome(detail: Record, text: str) -> bool | None:
    if detail.get("backgroundTaskId") or moved_to_background(text):
        return None
    # An interpretation, such as "No matches found", stands for an exit status of 1.
    return not (detail.get("interrupted") or detail.get("returnCodeInterpretation"))


def _blocks(record: Record) -> list[Record]:
    message = need(record, "message", dict)
    if isinstance(content := message.get("content"), str):
        return [{"type": "text", "text": content}]
    need(message, "content", list)
    return records(message, "content")


def _is_typed(record: Record) -> bool:
    origin = record.get("origin")
    by_person = not isinstance(origin, dict) or origin.get("kind", "human") == "human"
    return by_person and not any(record.get(flag) for flag in _NOT_TYPED)


def _is_injected(text: str) -> bool:
    """What a person typed may follow a reminder in the same block."""
    if text.startswith("<system-reminder>"):
        return text.rstrip().endswith("</system-reminder>")
    return text.startswith(_INJECTED)
