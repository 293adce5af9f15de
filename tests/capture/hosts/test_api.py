"""The built-in agent, in the sandbox, against scripted and simulated models."""

import json
import threading

import pytest

from burden.capture.attempt.execute import execute
from burden.capture.gateway import Budget
from burden.capture.hosts.api import Api
from burden.capture.inside.api_agent import MOST_OUTPUT_TOKENS, MOST_RESULT_BYTES, MOST_TURNS
from burden.capture.sandbox import open_sandbox
from burden.capture.scripted import Step, WriteStep
from burden.capture.trial import AttemptLimits, Blob, Trial
from burden.capture.wire.model import Reply, ToolCall
from burden.core.errors import InputError

from support.endpoints import Status, endpoint
from support.trials import BODY, DESCRIPTION, SKILL, agent, attempt, scripted

both_protocols = pytest.mark.parametrize("protocol", ["chat", "anthropic"])
DONE = Reply("Done.")


def converse(*replies, protocol="chat", **trial):
    """The record, and what the endpoint received."""
    answers = iter(replies)
    with endpoint(lambda _: next(answers)) as server:
        who = agent("api", url=server.url, model="small", protocol=protocol)
        return attempt(who, skills={"tidy": SKILL}, **trial), server.requests


def results(record):
    return [(event.text, event.ok) for event in record.events if event.kind == "tool-result"]


def chat_message(**message):
    choice = {"finish_reason": "stop", "message": {"role": "assistant", **message}}
    return Status(200, {"Content-Type": "application/json"}, json.dumps({"choices": [choice]}))


@pytest.mark.parametrize(
    ("protocol", "limit"), [("chat", "max_completion_tokens"), ("anthropic", "max_tokens")]
)
def test_request_names_the_model_the_tools_and_the_skills_but_holds_no_body(protocol, limit):
    _, (first,) = converse(DONE, protocol=protocol)
    assert (first.request.model, first.request.stream) == ("small", False)
    assert list(first.request.tools) == ["skill", "read", "write", "shell"]
    assert DESCRIPTION in first.request.text
    assert BODY not in first.request.text
    assert json.loads(first.body)[limit] == MOST_OUTPUT_TOKENS


@both_protocols
def test_each_of_several_calls_in_a_reply_is_answered(protocol):
    calls = (ToolCall("shell", {"command": "echo a; echo b >&2"}), ToolCall("shell", {"command": "exit 3"}))
    record, _ = converse(Reply(calls=calls), DONE, protocol=protocol)
    assert results(record) == [("Exit code: 0\na\nb\n", True), ("Exit code: 3\n", False)]
    assert (record.ended, record.stdout) == ("completed", "Done.\n")


@both_protocols
@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (ToolCall("shell", '{"command": "ls'), "strings: command"),
        (ToolCall("shell", '["ls"]'), "strings: command"),
        (ToolCall("shell", {"command": "a\0b"}), "null byte"),
        (ToolCall("write", {"path": "a", "content": 3}), "strings: path, content"),
        (ToolCall("run", {}), "no tool 'run'"),
        (ToolCall("skill", {"name": "../tidy"}), "no skill '../tidy'"),
        (ToolCall("read", {"path": "absent"}), "No such file"),
    ],
)
def test_mistaken_call_is_explained_to_the_model_and_the_run_goes_on(protocol, call, hint):
    record, _ = converse(Reply(calls=(call,)), DONE, protocol=protocol)
    # Arguments that do not parse may be the endpoint's doing, so such a run is no result.
    ended = "blocked" if protocol == "chat" and isinstance(call.arguments, str) else "completed"
    assert (record.ended, record.output, record.picked, record.changes) == (ended, "Done.", [], [])
    ((text, ok),) = results(record)
    assert hint in text
    assert ok is not True


def test_broken_arguments_are_not_sent_back_to_the_server():
    _, received = converse(Reply(calls=(ToolCall("shell", '{"command'),)), DONE)
    assert received[1].request.turns[-2].calls[0].arguments == {}


def test_call_with_null_content_no_id_and_unquoted_arguments_runs():
    call = {"function": {"name": "shell", "arguments": {"command": "echo hi"}}}
    record, received = converse(chat_message(content=None, tool_calls=[call]), DONE)
    asked, answered = received[1].request.turns[-2:]
    assert (answered.text, answered.call_id) == ("Exit code: 0\nhi\n", asked.calls[0].id)
    assert results(record) == [("Exit code: 0\nhi\n", True)]


@both_protocols
def test_empty_reply_is_not_counted_as_no_trigger(protocol):
    record, _ = converse(Reply(""), protocol=protocol, stop_on="tidy")
    assert record.ended != "completed"


@both_protocols
def test_second_prompt_follows_the_first_conversation(protocol):
    _, received = converse(Reply("One."), DONE, protocol=protocol, prompts=["A", "B"], activate="tidy")
    first, *rest = (turn.text for turn in received[1].request.turns[1:])
    assert BODY in first
    assert first.endswith("\nA")
    assert rest == ["One.", "B"]


def test_prompt_that_starts_with_a_path_loads_no_skill():
    _, (first,) = converse(DONE, prompts=["/tidy/notes.txt is a mess"])
    assert first.request.turns[-1].text == "/tidy/notes.txt is a mess"


def test_model_that_never_stops_does_not_complete():
    record = scripted("api", [Step(skill="tidy")] * MOST_TURNS, skills={"tidy": SKILL})
    assert (record.ended, record.requests) == ("crashed", MOST_TURNS)
    assert f"after {MOST_TURNS} turns" in record.reason


@pytest.mark.parametrize("step", [Step(read="long"), Step(shell="cat long")])
def test_long_result_keeps_both_ends(step):
    data = b"start" + b"\xff" + b"x" * MOST_RESULT_BYTES + b"end"
    ((text, _),) = results(scripted("api", [step], files={"long": Blob(data)}))
    assert "start" in text
    assert "[9 bytes left out]" in text
    assert text.endswith("end")


def test_background_process_does_not_hold_up_the_shell():
    record = scripted("api", [Step(shell="sleep 600 & echo started")], timeout=30)
    assert results(record) == [("Exit code: 0\nstarted\n", True)]


def test_it_runs_without_a_sandbox():
    who = agent("api", [Step(skill="tidy"), Step(write=WriteStep("a/b", "数"))])
    trial = Trial(who, ("One", "Two"), skills={"tidy": SKILL}, look_for={"body": BODY})
    record = execute(
        trial, open_sandbox(disabled=True), AttemptLimits(60, Budget(None, None), threading.Event())
    )
    assert (record.ended, record.seen, record.files) == (
        "completed",
        {"body": 2},
        {"a/b": Blob("数".encode())},
    )


def test_protocol_that_it_does_not_speak_is_refused():
    with pytest.raises(InputError, match="chat or anthropic"):
        Api("gemini")
