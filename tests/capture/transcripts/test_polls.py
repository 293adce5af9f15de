"""Codex's slow commands: on made-up results in its own words, and on the real program."""

import json
import threading

import pytest

from burden.capture.attempt.agent import AgentAttempt
from burden.capture.gateway import Budget
from burden.capture.hosts import codex
from burden.capture.scripted import Step, ToolStep
from burden.capture.transcripts import events_from_exchanges, read_events
from burden.capture.transcripts.timeline import Timeline
from burden.capture.trial import AttemptLimits, Trial
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive import derive

from support.derivation import protocol
from support.trials import SANDBOX, agent


def said(status, output=""):
    return f"Chunk ID: 1\nWall time: 1 seconds\nProcess {status}\nOriginal token count: 1\nOutput:\n{output}"


def printed(**fields):
    return "Script completed\nWall time 1 seconds\nOutput:\n\n" + json.dumps(fields, separators=(",", ":"))


def poll(code, session=4, **more):
    return "write_stdin", {"session_id": session, **more}, said(f"exited with code {code}", "b")


RUNNING = "running with session ID 4"
START = ("exec_command", {"cmd": "make"}, said(RUNNING, "a"))
AGAIN = ("write_stdin", {"session_id": 4, "chars": ""}, said(RUNNING, said("exited with code 0")))
SCRIPT = 'text(await tools.exec_command({cmd: "make"}))'
POLL = 'text(await tools.write_stdin({session_id: 4, chars: ""}))'
IN_CELL = ("exec", SCRIPT, "Script running with cell ID 2\nWall time 1 seconds\nOutput:\n")
WAITED = ("wait", {"cell_id": "2"}, printed(session_id=4, output="a"))
ZERO = printed(exit_code=0, output="b")


def events_of(*calls):
    timeline = Timeline()
    timeline.say("user", "Build it.")
    for number, (tool, arguments, text, *changed) in enumerate(calls):
        timeline.call(str(number), tool, arguments)
        timeline.result(str(number), text)
        timeline.changed(tuple(changed))
    timeline.say("assistant", "That is all.")
    timeline.close()
    return timeline.take()


def results(events):
    commands = {event.call_id for event in events if event.command}
    return [event for event in events if event.kind == "tool-result" and event.call_id in commands]


@pytest.mark.parametrize(
    ("calls", "ok"),
    [
        ([START, poll(0)], True),
        ([START, poll(2)], False),
        ([START, poll(0), poll(2)], True),
        ([IN_CELL, WAITED, ("exec", POLL, ZERO)], True),
        ([START], None),
        ([START, AGAIN], None),
        ([START, poll(0, session=5)], None),
        ([START, poll(143)], None),
        ([START, ("write_stdin", {"session_id": 4, "chars": "\x03"}, said(RUNNING)), poll(0)], None),
        ([IN_CELL, ("wait", {"cell_id": "2", "terminate": True}, ZERO)], None),
        ([IN_CELL, WAITED, ("exec", POLL.replace("}))", "}).output)"), ZERO)], None),
        ([("exec_command", {"cmd": "make &"}, said(RUNNING)), poll(0)], None),
    ],
)
def test_a_command_has_the_status_that_its_polls_show(calls, ok):
    (result,) = (one for one in results(events_of(*calls)) if one.call_id == "0")
    assert (result.ok, result.text == "ab") == (ok, ok is not None)


def test_what_began_while_a_command_ran_did_not_follow_it():
    install = ("exec_command", {"cmd": "tool"}, said("exited with code 0"))
    steps = [
        {"id": "build", "pass": {"command": "make"}},
        {"id": "then", "pass": {"sequence": [{"command": "make"}, {"command": "tool"}]}},
    ]
    for calls, status in (([poll(0), install], "PASS"), ([install, poll(0)], "NOT TESTED")):
        events = events_of((*START, "out/a"), *calls)
        found = derive(events, protocol(steps=steps), Circumstances(sees_file_changes=True)).steps
        assert (found["build"].status, found["then"].status) == ("PASS", status)


def test_what_a_slow_scaffold_writes_is_not_the_agents_coding():
    scaffold = ("exec", SCRIPT.replace("make", "kit init"), printed(session_id=4, output=""), ".kit/a")
    events = events_of(scaffold, ("exec", POLL, ZERO, ".kit/b"))
    assert [event.writes for event in events if event.writes] == [(".kit/a", ".kit/b")]
    card = derive(events, protocol(), Circumstances(sees_file_changes=True)).card
    assert card.dimensions["managed_generated_boundary"].status == "PASS"


@pytest.mark.parametrize("model", ["gpt-5.5", None], ids=["tools", "code mode"])
def test_a_script_waits_for_a_slow_command_on_the_real_program(monkeypatch, tmp_path, model):
    monkeypatch.setattr(codex, "_LONGEST_WAIT_MS", 250)
    endless = {"cmd": "sleep 600", "yield_time_ms": 250}
    script = f"text(await tools.exec_command({json.dumps(endless)}))"
    steps = [
        Step(shell="echo a; sleep 1; echo b; touch made"),
        Step(shell="rm made && sleep 1 && exit 3"),
        Step(tool=ToolStep("exec_command", endless) if model else ToolStep("exec", script)),
    ]
    limits = AttemptLimits(120, Budget(None, None), threading.Event())
    attempt = AgentAttempt(Trial(agent("codex", steps, model=model), ("Go",)), SANDBOX, limits, tmp_path, {})
    record = attempt.run()
    (rollout,) = attempt.home.glob(".codex/sessions/**/rollout-*.jsonl")
    for events in (record.events, events_from_exchanges(attempt.observer.steps), list(read_events(rollout))):
        found = results(events)
        assert [one.ok for one in found] == [True, False, None]
        assert [one.text for one in found[:2]] == ["a\nb\n", ""]
