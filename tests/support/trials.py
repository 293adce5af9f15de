"""Trials on a real host program, answered by a scripted model."""

import threading

from burden.capture import hosts
from burden.capture.attempt.execute import execute
from burden.capture.gateway import Budget, Endpoint
from burden.capture.sandbox import open_sandbox
from burden.capture.scripted import Script, ScriptRule
from burden.capture.trial import Agent, AttemptLimits, Blob, Skill, Trial

PROGRAMS = ["claude-code", "codex", "opencode", "gemini"]
DESCRIPTION = "Tidies notes & lists. Use when the user's notes are a mess."
BODY = "Sort every line of the notes by its third letter."
SANDBOX = open_sandbox()


def skill_named(name):
    text = f"---\nname: {name}\ndescription: {DESCRIPTION}\n---\n{BODY}\n"
    return Skill(DESCRIPTION, {"SKILL.md": Blob(text.encode())})


SKILL = skill_named("tidy")


def agent(host, steps=(), *, url=None, model=None, protocol="chat", command=()):
    script = None if url else steps if isinstance(steps, Script) else Script(1, [ScriptRule(list(steps))])
    speaks = hosts.load(host, protocol, command).protocol
    return Agent(host, "test", speaks, Endpoint(url, model), script, tuple(command))


def attempt(who, prompts=("Hello",), timeout=120, **trial):
    bounds = AttemptLimits(timeout, Budget(None, None), threading.Event())
    return execute(Trial(who, tuple(prompts), **trial), SANDBOX, bounds)


def scripted(host, steps, **trial):
    """`steps` is one rule's steps, or a whole Script."""
    return attempt(agent(host, steps), **trial)
