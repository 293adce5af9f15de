import argparse
import io
import json

import docx
import msgspec
import pytest
from msgspec.structs import replace

from burden.capture.actions import Read, Shell, UseSkill
from burden.capture.material import MOST_CHARACTERS, MOST_FILES
from burden.capture.model_judge import ModelJudge, material_of
from burden.capture.runner import open_runner
from burden.capture.sandbox.model import Change
from burden.capture.scripted import Step
from burden.capture.settings import Settings
from burden.capture.trial import Blob, Record, Trial
from burden.capture.wire.model import Reply, ToolCall, Usage
from burden.cli.trials import add_judge_options, judge_of
from burden.core.errors import InputError
from burden.core.events import Event
from burden.core.model_judge.model import Material
from burden.core.model_judge.prompt import count

from support import judges
from support.endpoints import Status, endpoint
from support.models import does, says
from support.trials import BODY, SKILL, agent, attempt

RUN = Material("Greet me.", "Hello there, see @note.txt")
HELLO = (RUN, "Says hello")
TRIAL = Trial(agent("api"), ("Go.",))


@pytest.fixture
def runner(tmp_path):
    with open_runner(Settings(retries=0), "judge", root=tmp_path) as opened:
        yield opened


def chosen(*words):
    parser = argparse.ArgumentParser()
    add_judge_options(parser)
    return judge_of(parser.parse_args(words))


@pytest.mark.parametrize(
    ("more", "protocol"),
    [
        ((), "chat"),
        (("--judge-protocol", "anthropic"), "anthropic"),
        (("--judge-host", "claude-code"), "anthropic"),
    ],
)
def test_a_vote_is_one_request_with_no_tools(runner, more, protocol):
    with judges.judge(model="real-1") as server:
        judge = ModelJudge(runner, chosen(*judges.flags(server, "alias"), *more))
        [vote] = judge.ask([HELLO], "votes")
    [request] = (one.request for one in server.requests)
    assert (request.protocol, request.model, request.tools) == (protocol, "alias", {})
    assert (count(vote, RUN).answer, judge.id.model, judge.id.is_fixture) == ("met", "real-1", False)


def test_a_subscription_serves_through_claude_code_alone(runner, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token-1")
    with judges.judge() as server:
        plain = ModelJudge(runner, chosen(*judges.flags(server), "--judge-protocol", "anthropic"))
        judge = ModelJudge(runner, chosen("--judge-host", "claude-code", "--judge-base-url", server.url))
        assert "Claude Code alone" in plain.why_not_ready()
        assert judge.why_not_ready() is None
        assert count(judge.ask([HELLO], "votes")[0], RUN).answer == "met"
    assert server.requests[0].headers["authorization"] == "Bearer made-up-token-1"


def test_a_mention_in_the_material_does_not_make_claude_code_read_a_file(runner):
    with judges.judge() as server:
        trial = ModelJudge(runner, chosen(*judges.flags(server), "--judge-host", "claude-code")).trial(*HELLO)
        runner.get_or_run(replace(trial, files={"note.txt": Blob(b"Words of the note")}))
    assert "Words of the note" not in server.requests[0].request.text


def test_only_a_new_sentence_is_asked_about(runner):
    edited = [HELLO, (RUN, "Says goodbye"), (replace(RUN), "Says goodbye")]
    with judges.judge() as server:
        ModelJudge(runner, chosen(*judges.flags(server))).ask([HELLO], "votes")
        judge = ModelJudge(runner, chosen(*judges.flags(server)))
        assert judge.planned(edited)[1:4] == ("judge", 2, 1)
        votes = judge.ask(edited, "votes")
    assert [count(vote, RUN).answer for vote in votes] == ["met", "not met", "not met"]
    assert len(server.requests) == 2


MET = judges.reply("met", "Hello there")
CALL = ToolCall("shell", {"command": "true"}, "call_1")


@pytest.mark.parametrize(
    ("said", "why"),
    [
        (Reply(MET, usage=Usage(9, 9), model="m", cut_short=True), "whole answer"),
        (Reply(MET, usage=Usage(1024, 9), model="m"), "read 1,024 tokens"),
        (Reply(calls=(CALL,), usage=Usage(9, 9), model="m"), "judge"),
        (Status(404, body='{"error": {"message": "no such model"}}'), "--judge-"),
    ],
)
def test_a_judge_that_does_not_answer_the_whole_question_cannot_tell(runner, said, why):
    long = replace(RUN, answer=RUN.answer + " word" * 2000)
    with judges.judge(lambda _: said) as server:
        [vote] = ModelJudge(runner, chosen(*judges.flags(server))).ask([(long, "Says hello")], "votes")
    assert (count(vote, long).answer, len(server.requests)) == ("cannot tell", 1)
    assert why in count(vote, long).reason


def test_the_budget_stops_the_judge(tmp_path):
    with judges.judge() as server, open_runner(Settings(max_tokens=1), "judge", root=tmp_path) as runner:
        votes = ModelJudge(runner, chosen(*judges.flags(server))).ask([HELLO, (RUN, "Says there")], "votes")
    assert (bool(votes[1].fault), len(server.requests)) == (True, 1)


def test_a_scripted_judge_is_a_fixture(runner):
    judge = ModelJudge(runner, agent("api", [Step(say=MET)], model="real-1"))
    judge.ask([HELLO], "votes")
    assert judge.id.is_fixture


def test_other_trials_keep_their_keys():
    assert b"system" not in msgspec.json.encode(TRIAL)


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        (["--judge-base-url", "http://127.0.0.1:1"], "--judge-model"),
        (["--judge-model", "m", "--judge-base-url", "localhost"], "--judge-base-url must"),
        (["--judge-host", "claude-code", "--judge-protocol", "openai"], "--judge-protocol"),
    ],
)
def test_flags_that_name_no_judge_are_refused(words, fix):
    assert chosen() is None
    with pytest.raises(InputError, match=fix):
        chosen(*words)


@pytest.mark.parametrize(("host", "skills"), [("claude-code", ".claude/skills"), ("api", ".agents/skills")])
def test_the_material_does_not_tell_the_arm(runner, host, skills):
    folder = f"/workspace/{skills}/tidy"
    steps = [
        *(UseSkill("tidy"), Read(f"{folder}/SKILL.md"), Shell(f"sed -n '1,99p' {skills}/tidy/SKILL.md")),
        Shell(f"sh {folder}/scripts/x.sh > out.txt"),
        Shell(f"cat {folder}/SKILL.md; rm old.txt"),
    ]

    def model(request):
        return does(host, steps.pop(0), request) if steps else says(f"I ran {folder}/scripts/x.sh.")

    skill = replace(SKILL, files=SKILL.files | {"scripts/x.sh": Blob(b"echo sorted")})
    given = {"skills": {"tidy": skill}, "activate": "tidy", "files": {"old.txt": Blob(b"old")}}
    with endpoint(model) as server:
        who = agent(host, url=server.url, model="m")
        record = attempt(who, ["Sort my notes."], **given)
    material = material_of(runner, Trial(who, ("Sort my notes.",), **given), record)
    assert (material.prompt, material.answer) == ("Sort my notes.", "I ran resources/scripts/x.sh.")
    assert (material.files, material.left_out) == ({"old.txt": "[Deleted]", "out.txt": "sorted\n"}, [])
    ran, removed = material.actions
    assert "sh resources/scripts/x.sh" in ran
    assert "rm old.txt" in removed
    assert not any(word in json.dumps(msgspec.to_builtins(material)) for word in (BODY, "tidy", "skills"))


def left(files, events=()):
    changes = [Change(path, "created") for path in files]
    blobs = {path: Blob(data) for path, data in files.items()}
    return Record("completed", output="Done.", changes=changes, files=blobs, events=list(events))


def test_an_ordinary_run_is_judged_whole(runner):
    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph("Dear reader")
    document.save(saved)
    files = {"a.docx": saved.getvalue(), "b.png": b"\x89PNG\0", "c.txt": b"caf\xe9 noir", ".git/HEAD": b"ref"}
    events = [
        Event(1, "assistant", "tool-call", "{}", "request 1", "c", "Bash", "make"),
        Event(2, "tool", "tool-result", "start" + "x" * 10**6 + "end", "request 2", "c"),
    ]
    material = material_of(runner, TRIAL, left(files, events))
    assert material.left_out == []
    assert "Dear reader" in material.files["a.docx"]
    assert "noir" in material.files["c.txt"]
    assert all("not shown" in material.files[path] for path in ("b.png", ".git/"))
    [action] = material.actions
    assert all(words in action for words in ("startx", "characters left out", "xend"))


@pytest.mark.parametrize(
    ("files", "events", "said"),
    [
        ({"big.csv": b"x" * MOST_CHARACTERS, "z.txt": b"small"}, [], "big.csv is too long"),
        ({"a.pdf": b"not one"}, [], "a.pdf cannot be read"),
        ({f"{number}.txt": b"x" for number in range(MOST_FILES + 1)}, [], "Only the first"),
        ({}, [Event(1, "harness", "gap", "A tool call has no result.", "request 1")], "no result"),
    ],
)
def test_work_that_is_not_shown_is_listed(runner, files, events, said):
    [what] = material_of(runner, TRIAL, left(files, events)).left_out
    assert said in what


def test_a_later_prompt_is_part_of_the_task_and_no_evidence(runner):
    turns = [("user", "Go."), ("assistant", "Where to?"), ("user", "To Paris."), ("assistant", "Done.")]
    events = [Event(order, role, "message", text, "request 1") for order, (role, text) in enumerate(turns, 1)]
    material = material_of(runner, replace(TRIAL, prompts=("Go.", "To Paris.")), left({}, events))
    assert "Paris" in material.prompt
    assert material.actions == ["The agent said: Where to?", "[The user's next prompt]"]
