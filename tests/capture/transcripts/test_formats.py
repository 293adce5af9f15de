import copy
import json

import pytest

from burden.core.errors import InputError

from support import transcripts as made
from support.transcripts import BAD, GOOD, PATH, PROMPT, gaps, read, runs, saved


@pytest.mark.parametrize("shape", made.ALL)
def test_every_format_tells_the_same_run(tmp_path, shape):
    events = read(tmp_path, shape())
    shows_status = shape is not made.gemini_stream
    shows_prompt = shape not in (made.claude_stream, made.codex_exec, made.opencode_run)
    assert runs(events) == ([(BAD, False), (GOOD, True)] if shows_status else [(BAD, None), (GOOD, None)])
    assert [event.writes for event in events if event.writes] == [(PATH,)]
    assert [event.text for event in events if event.role == "user"] == [PROMPT] * shows_prompt
    assert [event.text for event in events if (event.role, event.kind) == ("assistant", "message")] == [
        "Done."
    ]
    assert [event.order for event in events] == list(range(1, len(events) + 1))
    assert gaps(events) == []


@pytest.mark.parametrize("shape", made.ALL)
def test_saving_on_windows_changes_nothing(tmp_path, shape):
    assert read(tmp_path, b"\xef\xbb\xbf" + saved(shape()).replace(b"\n", b"\r\n")) == read(tmp_path, shape())


@pytest.mark.parametrize("content", [made.atif(), made.opencode_export(), made.claude_stream()])
def test_one_line_of_json_is_read_too(tmp_path, content):
    assert runs(read(tmp_path, json.dumps(content).encode())) == [(BAD, False), (GOOD, True)]


@pytest.mark.parametrize("shape", made.LINES)
def test_a_cut_off_last_line_is_a_gap(tmp_path, shape):
    events = read(tmp_path, saved(shape()) + b'{"type": "assi')
    assert [(event.text, event.source) for event in events if event.kind == "gap"] == [
        ("This line is damaged, or cut off.", f"line {len(shape()) + 1}")
    ]


@pytest.mark.parametrize("shape", made.LINES)
def test_a_missing_beginning_is_a_gap_before_any_step(tmp_path, shape):
    assert read(tmp_path, shape()[1:])[0].kind == "gap"


@pytest.mark.parametrize("shape", made.CLOSED)
def test_a_missing_end_is_a_gap(tmp_path, shape):
    assert gaps(read(tmp_path, shape()[:-1])) == ["The record's end is missing."]


@pytest.mark.parametrize("shape", [made.claude_stream, made.codex_exec, made.gemini_stream])
def test_a_second_run_does_not_hide_that_the_first_was_cut(tmp_path, shape):
    assert gaps(read(tmp_path, shape()[:-1] + shape())) == ["The record's end is missing."]
    assert gaps(read(tmp_path, shape() + shape())) == []


@pytest.mark.parametrize("shape", made.LINES)
def test_an_unknown_type_is_kept(tmp_path, shape):
    events = read(tmp_path, shape({"type": "novelty"}))
    assert ("unknown", "novelty") in [(event.kind, event.text) for event in events]
    assert gaps(events) == []


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (made.claude_stream({"type": "system", "subtype": "compact_boundary"}), "compacted"),
        (made.claude_session(made.claude_says("user", "So far", isCompactSummary=True)), "compacted"),
        (made.codex_rollout({"type": "compacted", "payload": {}}), "compacted"),
        (made.opencode_export({"type": "compaction"}), "compacted"),
        (made.gemini_chat({"id": "z", "type": "user", "content": "<state_snapshot>"}), "compacted"),
        (made.atif({"source": "user", "message": "Again", "is_copied_context": True}), "compacted"),
        (made.claude_session(made.claude_call("z", "Agent"), made.claude_result("z", "Did it")), "subagent"),
        (made.codex_exec({"type": "item.started", "item": {"type": "collab_tool_call"}}), "subagent"),
        (made.opencode_export(made.opencode_tool("z", "task", {})), "subagent"),
        (
            made.atif(made.atif_step("z", "ask", {}, subagent_trajectory_ref=[{"trajectory_path": "b"}])),
            "subagent",
        ),
        (made.claude_stream(made.claude_result("z", "")), "no call"),
        (made.claude_session(made.claude_call("z", "Bash", command="ls")), "no result"),
        (made.claude_session()[:3] + made.claude_session()[5:], "follows is missing"),
        (made.claude_session(made.claude_says("user", "<bash-input>ls</bash-input>")), "person ran"),
        (made.gemini_chat({"$rewindTo": "a"}), "taken back"),
        (made.claude_stream({"type": "assistant", "message": 7}), "cannot be read"),
        (made.atif() | {"continued_trajectory_ref": "b.json"}, "another file"),
        (made.atif() | {"steps": made.atif()["steps"][1:]}, "Steps are missing"),
    ],
)
def test_missing_steps_are_a_gap(tmp_path, content, why):
    (gap,) = gaps(read(tmp_path, content))
    assert why in gap


def test_a_subagent_whose_steps_are_there_is_no_gap(tmp_path):
    inner = [
        made.claude_says("user", "Do it"),
        made.claude_call("y", "Bash", command="ls"),
        made.claude_result("y", ""),
    ]
    steps = [step | {"parent_tool_use_id": "z"} for step in inner]
    events = read(
        tmp_path, made.claude_stream(made.claude_call("z", "Task"), *steps, made.claude_result("z", ""))
    )
    assert (gaps(events), runs(events)[-1]) == ([], ("ls", True))
    assert "user" not in [event.role for event in events]


def test_a_trajectory_inside_another_is_read_in_its_place(tmp_path):
    outer = made.atif(made.atif_step("z", "Task", {}, subagent_trajectory_ref=[{"trajectory_id": "in"}]))
    events = read(tmp_path, outer | {"subagent_trajectories": [made.atif() | {"trajectory_id": "in"}]})
    assert (gaps(events), len(runs(events))) == ([], 4)
    assert [event.text for event in events if event.role == "user"] == [PROMPT]


def test_only_what_a_person_typed_is_the_users(tmp_path):
    queued = {"type": "queued_command", "prompt": "Stop.", "commandMode": "prompt"}
    session = made.claude_session(
        made.claude_says("user", "A skill's body", isMeta=True),
        made.claude_says("user", "<task-notification>1</task-notification>\nRead the output."),
        made.claude_says("user", "<system-reminder>Hi</system-reminder>"),
        made.claude_says("user", "<b>Bold</b>"),
        {"type": "attachment", "attachment": queued},
    )
    assert [event.text for event in read(tmp_path, session) if event.role == "user"] == [
        PROMPT,
        "<b>Bold</b>",
        "Stop.",
    ]


@pytest.mark.parametrize(
    ("detail", "ok"),
    [
        ({"stdout": ""}, True),
        ({"backgroundTaskId": "1"}, None),
        ({"returnCodeInterpretation": "No matches"}, False),
    ],
)
def test_claude_codes_own_detail_settles_a_command(tmp_path, detail, ok):
    result = made.claude_result("z", "", is_error=False) | {"toolUseResult": detail}
    session = made.claude_session(made.claude_call("z", "Bash", command="a && grep b c"), result)
    assert runs(read(tmp_path, session))[-1] == ("a && grep b c", ok)


def test_a_rollouts_own_word_settles_a_script_that_prints_only_output(tmp_path):
    ended = {"type": "CommandExecution", "id": "e", "command": ["/bin/bash", "-lc", "make"], "exit_code": 2}
    script = "const r = await tools.exec_command({cmd: 'make'}); text(r.output)"
    rollout = made.codex_rollout(
        made.item("custom_tool_call", call_id="z", name="exec", input=script),
        made.notice("item_completed", item=ended),
        made.item(
            "custom_tool_call_output",
            call_id="z",
            output='Script completed\nWall time\nOutput:\n{"exit_code":0}',
        ),
    )
    assert runs(read(tmp_path, rollout))[2:] == [("make", False)]


@pytest.mark.parametrize("content", [b"", b"# Notes\n", b'{"a": 1}\n', b"[1, 2]", b"\x89PNG\0"])
def test_another_kind_of_file_is_told_the_formats(tmp_path, content):
    with pytest.raises(InputError, match=r"Claude Code.*codex exec.*opencode export.*Gemini.*ATIF"):
        read(tmp_path, content)


@pytest.mark.parametrize("shape", made.LINES)
@pytest.mark.parametrize("at", [0, 3])
@pytest.mark.parametrize("damage", [b'{"type":', b'{"a": 1,', b"Warning: slow", b"\0\xff"])
def test_a_damaged_line_is_a_gap_at_that_line(tmp_path, shape, at, damage):
    events = read(tmp_path, saved(shape()[:at]) + damage + b"\n" + saved(shape()[at:]))
    assert [event.source for event in events if event.kind == "gap"] == [f"line {at + 1}"]
    assert runs(events) == runs(read(tmp_path, shape()))


def mutants(value):
    """The value with each of its parts, in turn, of another type."""
    yield from (None, 7, "x", [[]], {"type": {}})
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for mutant in mutants(value[key]):
            changed = copy.copy(value)
            changed[key] = mutant
            yield changed


@pytest.mark.parametrize("shape", made.ALL)
def test_no_malformed_record_crashes_or_turns_a_failure_into_a_success(tmp_path, shape):
    for mutant in mutants(shape()):
        try:
            events = read(tmp_path, json.dumps(mutant).encode())
        except InputError:
            continue
        assert (BAD, True) not in runs(events), mutant
