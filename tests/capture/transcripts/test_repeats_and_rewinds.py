import json

import pytest

from support import transcripts as made
from support.transcripts import BAD, GOOD, PROMPT, claude_call, claude_result, claude_says, gaps, read, runs


def after(parent, own, record, **message):
    return {**record, "parentUuid": parent, "uuid": own, "message": record.get("message", {}) | message}


def taken_back(events):
    spans = [range(event.undoes, event.order) for event in events if event.undoes]
    return [e.command for e in events if e.command and any(e.order in span for span in spans)]


def reverted():
    export = made.opencode_export()
    later = {"info": {"role": "assistant", "id": "m", "finish": "stop"}}
    export["messages"].append(later | {"parts": [made.opencode_tool("z", "bash", {"command": "x"}, exit=0)]})
    export["info"]["revert"] = {"messageID": "m"}
    return export


@pytest.mark.parametrize(
    ("content", "commands"),
    [
        ([*made.claude_session(), after("u4", "n", claude_says("user", "Again."))], [GOOD]),
        ([*made.claude_session(), after(None, "n", claude_says("user", "Again."))], [BAD, GOOD]),
        (made.gemini_chat({"$rewindTo": "c"}), [GOOD]),
        (made.codex_rollout(made.notice("thread_rolled_back", num_turns=1)), [BAD, GOOD]),
        (
            made.codex_rollout(
                made.notice("user_message", message="More."), made.notice("thread_rolled_back", num_turns=1)
            ),
            [],
        ),
        (reverted(), ["x"]),
    ],
)
def test_a_rewind_says_which_steps_it_took_back(tmp_path, content, commands):
    events = read(tmp_path, content)
    assert (taken_back(events), len(gaps(events))) == (commands, 1)


def test_parallel_calls_progress_and_an_edited_prompt_are_no_rewind(tmp_path):
    session = [
        *made.claude_session(),
        after("u7", "typo", claude_says("user", "Mroe.")),
        after("u7", "more", claude_says("user", "More.")),
        after("more", "x", claude_call("x", "Bash", command="ls"), id="m"),
        after("x", "y", claude_call("y", "Bash", command="pwd"), id="m"),
        after("y", "y2", claude_result("y", "")),
        after("x", "x2", claude_result("x", "")),
        after("x", "p", {"type": "progress"}),
        after("p", "end", claude_says("assistant", "Done."), id="n"),
    ]
    assert gaps(read(tmp_path, session)) == []


@pytest.mark.parametrize(
    ("text", "is_gap"),
    [
        ("<tool_use_error>InputValidationError: Task failed</tool_use_error>", False),
        ("Agent type 'x' not found. Available agents: Plan", False),
        ("[Request interrupted by user for tool use]", True),
        ("API Error: 500", True),
    ],
)
def test_only_a_subagent_that_may_have_started_is_a_gap(tmp_path, text, is_gap):
    session = made.claude_session(claude_call("z", "Task"), claude_result("z", text, is_error=True))
    assert bool(gaps(read(tmp_path, session))) is is_gap


@pytest.mark.parametrize(("status", "threads"), [("failed", []), ("completed", ["t"])])
def test_codex_spawn_is_a_gap_only_with_a_thread(tmp_path, status, threads):
    item = {"type": "collab_tool_call", "status": "in_progress", "receiver_thread_ids": []}
    ended = item | {"status": status, "receiver_thread_ids": threads}
    records = made.codex_exec(
        {"type": "item.started", "item": item}, {"type": "item.completed", "item": ended}
    )
    assert len(gaps(read(tmp_path, records))) == len(threads)


@pytest.mark.parametrize("shape", [made.claude_stream, made.codex_rollout, made.gemini_stream])
def test_a_call_or_a_result_saved_twice_is_read_once(tmp_path, shape):
    twice = [r for r in shape() for _ in range(2 if "tool_" in str(r) or "call_id" in str(r) else 1)]
    events = read(tmp_path, twice)
    assert (gaps(events), runs(events)) == ([], runs(read(tmp_path, shape())))


def test_a_second_result_that_differs_is_a_gap(tmp_path):
    assert gaps(read(tmp_path, made.claude_session(claude_result("c", "yes", is_error=True))))


def bare_items():
    return [record["payload"] for record in made.codex_rollout() if record["type"] == "response_item"]


HEADER = {"id": "s", "timestamp": "2025-08-01T00:00:00Z", "instructions": None}


@pytest.mark.parametrize(
    "content",
    [
        [HEADER, {"record_type": "state"}, *bare_items()],
        [HEADER, *bare_items()],
        {"session": HEADER, "items": bare_items()},
        json.dumps({"session": HEADER, "items": bare_items()}).encode(),
    ],
)
def test_codex_rollouts_of_2025_are_read(tmp_path, content):
    events = read(tmp_path, content)
    assert (gaps(events), runs(events)) == ([], [(BAD, False), (GOOD, True)])
    assert [event.text for event in events if event.role == "user"] == [PROMPT]
