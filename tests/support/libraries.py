"""Made-up libraries of skills."""

import json
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

from burden.capture.attempt.agent import AgentAttempt
from burden.capture.gateway import Budget
from burden.capture.scripted import Step
from burden.capture.trial import AttemptLimits, Blob, Skill, Trial

from support.trials import SANDBOX, agent


def skill_text(name, description, extra="", body="Do it.\n"):
    return f"---\nname: {name}\ndescription: {json.dumps(description)}\n{extra}---\n{body}"


def add_skill(parent, name, description, *, prompts=(), **more):
    folder = Path(parent, name)
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(skill_text(name, description, **more), encoding="utf-8")
    if prompts:
        (folder / "evals").mkdir()
        cases = [{"query": prompt, "should_trigger": True} for prompt in prompts]
        (folder / "evals/triggers.json").write_text(json.dumps(cases))
    return folder


def first_request(host, files, model=None):
    """All that the real program shows its model, with these SKILL.md files installed, by name."""
    skills = {name: Skill("", {"SKILL.md": Blob(text.encode())}) for name, text in files.items()}
    trial = Trial(agent(host, [Step(say="Hi.")], model=model), ("Hello",), skills=skills)
    with TemporaryDirectory() as scratch:
        bounds = AttemptLimits(120, Budget(None, None), threading.Event())
        attempt = AgentAttempt(trial, SANDBOX, bounds, Path(scratch), {})
        assert attempt.run().ended == "completed"
        return attempt.observer.steps[0].exchange.request.text


def shown_in(request, entry):
    for opening in (f"\n- {entry.name}: ", f"<name>{entry.name}</name>\n    <description>"):
        if opening + entry.description in request:
            return "whole"
        if opening + entry.description[:40] in request:
            return "cut"
    is_named = f"\n- {entry.name}\n" in request or f"\n- {entry.name}: (file" in request
    return "name only" if is_named else "dropped"
