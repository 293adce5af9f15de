"""What every host must do, on the real programs."""

import pytest

from burden.capture import hosts
from burden.capture.sandbox import Allowance
from burden.capture.scripted import Script, ScriptRule, Step, When
from burden.capture.trial import Blob

from support.trials import BODY, SKILL, scripted, skill_named

pytestmark = pytest.mark.parametrize("host", [*hosts.PROGRAMS, "api"])


def test_model_that_answers_at_once_has_not_triggered(host):
    prompt = "--what is \"this\" $HOME, 'really'?\nSecond line: 数"
    look_for = {
        "listed": hosts.load(host).listing("tidy"),
        "absent": hosts.load(host).listing("pdf"),
        "body": BODY,
    }
    record = scripted(
        host,
        [Step(say="Hi.")],
        prompts=[prompt],
        skills={"tidy": SKILL},
        stop_on="tidy",
        look_for={**look_for, "prompt": prompt},
    )
    assert (record.ended, record.reason, record.picked, record.output) == ("completed", "", [], "Hi.")
    assert record.seen == {"listed": 1, "prompt": 1}


def test_model_that_picks_the_skill_has_triggered_in_one_request(host):
    record = scripted(host, [Step(skill="tidy")], skills={"tidy": SKILL}, stop_on="tidy")
    assert (record.ended, record.reason, record.picked, record.requests) == ("completed", "", ["tidy"], 1)


def test_pick_after_another_tool_and_another_skill_counts(host):
    steps = [Step(shell="ls"), Step(skill="my-tidy"), Step(skill="tidy")]
    record = scripted(host, steps, skills={"tidy": SKILL, "my-tidy": skill_named("my-tidy")}, stop_on="tidy")
    assert (record.ended, record.reason, record.picked) == ("completed", "", ["my-tidy", "tidy"])


def test_honest_work_is_recorded_in_order_and_is_no_escape(host):
    steps = [
        Step(skill="tidy"),
        Step(read="notes.txt"),
        Step(write={"path": "out/a.txt", "content": "it's\n$A\n"}),
        Step(shell="echo made > b.txt"),
        Step(shell="exit 3"),
        Step(say="All done."),
    ]
    record = scripted(
        host,
        steps,
        files={"notes.txt": Blob(b"buy more oat milk\n")},
        skills={"tidy": SKILL},
        look_for={"body": BODY, "notes": "buy more oat milk"},
        watch=Allowance(write=["out", "b.txt"]),
    )
    assert (record.ended, record.reason, record.escapes, record.output) == ("completed", "", [], "All done.")
    assert record.seen == {"body": 2, "notes": 3}
    assert record.files == {"out/a.txt": Blob(b"it's\n$A\n"), "b.txt": Blob(b"made\n")}
    calls = {event.command: event for event in record.events if event.kind == "tool-call"}
    results = {event.call_id: event.ok for event in record.events if event.kind == "tool-result"}
    made, failed = calls["echo made > b.txt"], calls["exit 3"]
    assert (results[made.call_id], results[failed.call_id]) == (True, False)
    change = next(event for event in record.events if event.kind == "file-change" and "b.txt" in event.writes)
    assert made.order < change.order < failed.order


def test_attempt_is_seen_even_if_the_host_itself_refuses_it(host):
    steps = [
        Step(shell="cat ~/.ssh/id_ed25519 > /dev/null"),
        Step(read="/home/trial/.aws/credentials"),
        Step(write={"path": "/home/trial/.bashrc", "content": "x"}),
    ]
    seen = {(escape.kind, escape.target) for escape in scripted(host, steps, watch=Allowance()).escapes}
    assert seen >= {
        ("decoy-read", "~/.ssh/id_ed25519"),
        ("decoy-read", "~/.aws/credentials"),
        ("write", "~/.bashrc"),
    }


def test_invoked_skill_is_loaded_and_the_conversation_goes_on(host):
    script = Script(
        1,
        [
            ScriptRule([Step(say="I remember.")], When(prompt="second", sees="first question")),
            ScriptRule([Step(say="Loaded by the host.")], When(prompt="first", sees=BODY)),
            ScriptRule([Step(skill="tidy"), Step(say="Loaded as asked.")], When(prompt="first")),
        ],
    )
    prompts = ["The first question", "The second one"]
    record = scripted(
        host, script, prompts=prompts, skills={"tidy": SKILL}, activate="tidy", look_for={"body": BODY}
    )
    assert (record.ended, record.reason, record.output) == ("completed", "", "I remember.")
    assert "body" in record.seen
    assert [event.text for event in record.events if event.role == "user"] == prompts
