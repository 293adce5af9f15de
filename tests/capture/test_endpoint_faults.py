"""Real hosts before an endpoint that fails in the ways that real ones do."""

import json
import threading

import pytest
from msgspec.structs import replace

from burden.capture import wire
from burden.capture.actions import Shell, UseSkill
from burden.capture.attempt.agent import AgentAttempt
from burden.capture.gateway import caller
from burden.capture.store import Store
from burden.capture.wire.model import Reply, ToolCall, Usage

from support.endpoints import HANG, Chunks, Status, endpoint
from support.models import USAGE, does, says
from support.trials import PROGRAMS, SKILL, agent, attempt

TRIGGER = {"skills": {"tidy": SKILL}, "stop_on": "tidy"}
KEY = "sha256:" + "1" * 64
WORK, LOOK, DONE, EMPTY = Shell("echo a > a.txt"), Shell("ls"), says("Done."), says("")
PRINTED = '<tool_call>\n{"name": "skill", "arguments": {"name": "tidy"}}\n</tool_call>'
FILTERED = {"choices": [{"message": {"content": "I"}, "finish_reason": "content_filter"}]}


def calls(name, arguments):
    return Reply(calls=(ToolCall(name, arguments, "call_x"),), usage=USAGE)


def run(host, *answers, **trial):
    """The endpoint gives the answers in turn, and repeats the last."""
    queue = list(answers)

    def handler(request):
        due = queue.pop(0) if len(queue) > 1 else queue[0]
        return does(host, due, request) if isinstance(due, Shell | UseSkill) else due

    with endpoint(handler) as server:
        return attempt(agent(host, url=server.url, model="some-model"), **trial), server.requests


def stored(tmp_path, record):
    store = Store(tmp_path)
    store.end(store.begin(KEY, ""), "", record)
    return store.find(KEY)


@pytest.mark.parametrize("host", PROGRAMS)
def test_empty_reply_is_the_endpoints_fault_on_every_host(host):
    record, _ = run(host, EMPTY, stands=True)
    assert (record.ended, record.lasting, record.is_final) == ("blocked", False, False)
    assert "empty" in record.reason


LOST_CALL = {"choices": [{"message": {"content": "I will look."}, "finish_reason": "tool_calls"}]}
SHOWN_BY_A_RECORD = {
    "empty": ([EMPTY], {}),
    "blank": ([says(" \n")], {}),
    "after only looking": ([LOOK, EMPTY], {}),
    "to an earlier turn": ([EMPTY, DONE], {"prompts": ["One", "Two"]}),
    "printed call": ([says(PRINTED)], TRIGGER),
    "printed as JSON": ([says('{"name": "skill", "arguments": {"name": "tidy"}}')], TRIGGER),
    "arguments cut off": ([calls("skill", '{"name": "ti'), DONE], TRIGGER),
}
FAULTS = SHOWN_BY_A_RECORD | {
    "only thinking": ([says("<think>Hm.</think>")], {}),
    "only the end of thinking": ([says("Hm.</think>")], {}),
    "a proxy's error": ([Reply("Error: 503 overloaded", usage=Usage())], {}),
    "lost call": ([Status(200, body=json.dumps(LOST_CALL))] * 2, {}),
    "never run after work": ([WORK, Reply(usage=Usage())], {}),
    "filtered": ([Status(200, body=json.dumps(FILTERED))], {}),
    "broken call, then gives up": ([calls("shell", "{ls"), DONE], {}),
    "broken skill call, then others": ([calls("skill", '{"name": "ti'), LOOK], TRIGGER),
    "wrong parameter": ([calls("skill", {"id": "tidy"}), DONE], TRIGGER),
    "skill called as a tool": ([calls("tidy", {}), DONE], TRIGGER),
    "rejected": ([LOOK, Status(400, body="No.")], {}),
}
SOUND = {
    "reports an error": ([says("Error: 503 is what the page gives.")], {}),
    "nothing to add to its work": ([WORK, EMPTY], {}),
    "broken call, then mended": ([calls("shell", "{ls"), LOOK, DONE], {}),
    "broken skill call, then mended": ([calls("skill", '{"name": "ti'), UseSkill("tidy")], TRIGGER),
    "another skill": ([calls("skill", {"name": "other", "about": "tidy"}), DONE], TRIGGER),
    "quotes a call": ([says(f"It looks like this:\n```\n{PRINTED}\n```")], TRIGGER),
    "answers in JSON": ([says('{"name": "Ada", "arguments": []}')], {}),
    "declines": ([says("I will not do that.")], {}),
}


@pytest.mark.parametrize("case", FAULTS)
def test_reply_that_is_no_answer_is_no_result(case):
    answers, trial = FAULTS[case]
    record, _ = run("api", *answers, **trial)
    assert (record.ended, record.lasting) == ("blocked", False)


@pytest.mark.parametrize("case", SOUND)
def test_odd_but_real_answer_is_a_result_and_is_reused(case, tmp_path):
    answers, trial = SOUND[case]
    record, _ = run("api", *answers, **trial)
    assert (record.ended, record.waited) == ("completed", 0)
    assert stored(tmp_path, record) == (record, 1)


@pytest.mark.parametrize("case", SHOWN_BY_A_RECORD)
def test_stored_record_of_no_answer_is_not_reused(case, tmp_path, monkeypatch):
    monkeypatch.setattr(AgentAttempt, "_endpoint_fault", lambda *_: None)
    answers, trial = SHOWN_BY_A_RECORD[case]
    record, _ = run("api", *answers, **trial)
    assert record.ended == "completed"
    assert stored(tmp_path, record) == (None, 0)


@pytest.mark.parametrize("fault", [HANG, Status(429, {"Retry-After": "100"})], ids=["stall", "limit"])
def test_timeout_while_waiting_on_the_endpoint_is_its_fault(fault):
    record, _ = run("api", fault, timeout=5)
    assert (record.ended, record.lasting) == ("blocked", False)
    assert "stalled" in record.reason
    assert 1 < record.waited <= record.seconds


def test_timeout_in_the_agents_own_command_is_its_own():
    record, _ = run("api", Shell("sleep 60"), timeout=5)
    assert (record.ended, record.waited) == ("timed-out", 0)


def test_gemini_takes_the_gateways_blank_lines_and_asks_once(monkeypatch):
    monkeypatch.setattr(caller, "KEEP_ALIVE_SECONDS", 0.1)
    record, requests = run("gemini", Status(429, {"Retry-After": "1"}), DONE)
    assert (record.ended, record.output, len(requests)) == ("completed", "Done.", 2)
    assert record.waited >= 1


def test_claude_code_recovers_from_rejections_and_from_an_overload_in_mid_reply():
    faults = ["Overloaded"]

    def handler(request):
        if "thinking" in json.loads(server.requests[-1].body) and len(server.requests) == 1:
            message = "thinking.type: Input tag 'adaptive' is not supported on this model"
        elif any(turn.role == "system" for turn in request.turns[1:]):
            message = (
                'messages: Unexpected role "system". The input message roles are "user" and "assistant".'
            )
        elif faults:
            error = {"type": "error", "error": {"type": "overloaded_error", "message": faults.pop()}}
            start = wire.write_reply(request, DONE)[1].partition(b"event: content_block_stop")[0]
            return Chunks([start, b"event: error\ndata: %b\n\n" % json.dumps(error).encode()])
        else:
            return DONE
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
        return Status(400, body=json.dumps(error))

    with endpoint(handler) as server:
        record = attempt(agent("claude-code", url=server.url, model="some-model"))
    assert (record.ended, record.reason, record.output, record.requests) == ("completed", "", "Done.", 1)
    assert len(server.requests) >= 3


@pytest.mark.parametrize(("last_word", "ended"), [(DONE, "completed"), (EMPTY, "blocked")])
def test_claude_codes_subagents_are_served_side_by_side(last_word, ended):
    together = threading.Barrier(2, timeout=60)

    def handler(request):
        own = next((name for name in "AB" if f"Do part {name}" in request.text), None)
        is_first = not any(turn.role == "assistant" for turn in request.turns)
        is_main = any("Split it" in turn.text for turn in request.turns if turn.role == "user")
        if is_main and is_first:
            task = {"description": "part", "subagent_type": "general-purpose", "run_in_background": False}
            both = (ToolCall("Agent", task | {"prompt": f"Do part {n}"}, f"call_{n}") for n in "AB")
            return Reply(calls=tuple(both), usage=USAGE)
        if is_main:
            return says("Both done.")
        if not is_first:
            return last_word if own == "A" else DONE
        together.wait()
        reply = does("claude-code", UseSkill("tidy") if own == "A" else LOOK, request)
        return replace(reply, calls=(replace(reply.calls[0], id=f"inner_{own}"),))

    with endpoint(handler) as server:
        who = agent("claude-code", url=server.url, model="some-model")
        record = attempt(who, ["Split it"], skills={"tidy": SKILL})
    assert (record.ended, record.picked) == (ended, ["tidy"])
    assert record.usage.input == USAGE.input * len(server.requests)
    for call_id in ("call_A", "call_B", "inner_A", "inner_B"):
        assert [one.kind for one in record.events if one.call_id == call_id] == ["tool-call", "tool-result"]
