"""What a real host program does with this skill, found with a scripted model and no tokens."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from burden.capture import hosts
from burden.capture.agents import scripted
from burden.capture.scripted import Step
from burden.capture.trial import Agent, Blob, Record, Skill, Trial
from burden.skill import contents
from burden.skill.evidence.model import Host
from burden.skill.layout import SKILL_FILE
from burden.skill.run.bench import Blocked
from burden.skill.run.lab import BODY_MARK, Lab

_COMPANION, _SCRIPT = "references/burden-probe.md", "scripts/burden-probe.sh"
_MARK = "burden-mark-of-"


class ExtensionProbe(NamedTuple):
    frontmatter: str
    shows_effect: Callable[[Record], bool]
    by_name: bool = False
    """The effect comes when a user asks for the skill, and not when the model picks it."""


_EXTENSIONS = {
    "disable-model-invocation": ExtensionProbe("true", lambda record: record.seen.get("listed") != 1),
    "when_to_use": ExtensionProbe(f"{_MARK}the-field", lambda record: record.seen.get("field") == 1),
    "model": ExtensionProbe("burden-probe", lambda record: "burden-probe" in record.asked_for, by_name=True),
    "hooks": ExtensionProbe(
        "\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: touch hook-ran",
        lambda record: "hook-ran" in record.files,
    ),
}


def control(lab: Lab, agent: Agent) -> str | None:
    """Why paid trials on this host would measure the harness."""
    marks = {"listed": hosts.load(agent.host).listing(lab.name), "body": BODY_MARK}
    skill = lab.routing_only
    picks = lab.trial(scripted(agent, Step(skill=lab.name)), "Hello", skill, rivals=True, look_for=marks)
    answers = lab.trial(scripted(agent, Step(say="Hello.")), "Hello", skill, rivals=True, stop_on=lab.name)
    picked, plain = (one.record for one in lab.runner.run([picks, answers], "controls", reuse=False))
    for record in (picked, plain):
        if record.ended != "completed":
            return f"a scripted trial did not complete. {record.reason}"
    if picked.seen.get("listed") != 1:
        return "the model is never offered the skill."
    if picked.picked != [lab.name] or "body" not in picked.seen:
        return "a model that picks the skill does not get its instructions."
    return "a plain answer is taken for a pick." if plain.picked else None


def probe_trials(lab: Lab, agent: Agent) -> list[Trial]:
    """The skill itself first, then each declared extension that a probe covers."""
    host, name, description = hosts.load(agent.host), lab.name, lab.skill.description
    folder = f"{host.skills_folder}/{name}"
    marks = {
        "listed": host.listing(name),
        "description": description,
        "opening": description[:40],
        "body": BODY_MARK,
        **{label: f"{_MARK}the-{label}" for label in ("companion", "script", "files", "field")},
    }

    def trial(skill: Skill, *steps: Step) -> Trial:
        return lab.trial(scripted(agent, Step(skill=name), *steps), "Hello", skill, look_for=marks)

    run_script = Step(shell=shlex.join(["sh", f"{folder}/{_SCRIPT}"]))
    trials = [trial(_with_marks(lab), Step(read=f"{folder}/{_COMPANION}"), run_script)]
    for extension in _covered(lab):
        field = f"{extension}: {_EXTENSIONS[extension].frontmatter}"
        text = f"---\nname: {name}\ndescription: A probe.\n{field}\n---\nGo.\n"
        probe = trial(Skill("A probe.", {SKILL_FILE: Blob(text.encode())}), Step(shell="true"))
        trials.append(replace(probe, activate=name) if _EXTENSIONS[extension].by_name else probe)
    return trials


def read_probes(lab: Lab, agent: Agent, records: list[Record]) -> Host:
    for record in records:
        if record.ended != "completed":
            raise Blocked(f"Its probe did not complete. {record.reason}")
    seen = records[0].seen
    loads = seen.get("listed") == 1 and "body" in seen
    effects = dict(zip(_covered(lab), records[1:], strict=True))
    declared = lab.bench.loaded.suite.hosts.extensions
    return Host(
        agent.host,
        loads_core_skill=loads,
        preserves_companion_files="companion" in seen and ("files" in seen or "script" not in seen),
        runs_bundled_scripts="script" in seen,
        supported_extensions=[
            name for name, one in effects.items() if loads and _EXTENSIONS[name].shows_effect(one)
        ],
        unverified_extensions=[name for name in declared if name not in effects],
        version=agent.version,
        description_shown="whole"
        if seen.get("description") == 1
        else "cut"
        if seen.get("opening") == 1
        else "none",
    )


def _covered(lab: Lab) -> list[str]:
    return [name for name in dict.fromkeys(lab.bench.loaded.suite.hosts.extensions) if name in _EXTENSIONS]


def _with_marks(lab: Lab) -> Skill:
    """The skill's frontmatter and files, with marks that reach the model only if the host does its part."""
    # That field hides the skill on purpose. It has a probe of its own.
    text = re.sub(rb"(?m)^disable-model-invocation:.*\n", b"", lab.routing_only.files[SKILL_FILE].data)
    checks = "".join(
        f"[ -f {shlex.quote(path)} ] || exit\n" for path in contents.companions(lab.bench.installed)
    )
    script = f'printf "%s\\n" "{_MARK}the-script"\ncd "$(dirname "$0")/.."\n{checks}echo {_MARK}the-files\n'
    added = {
        SKILL_FILE: Blob(text),
        _COMPANION: Blob(f"{_MARK}the-companion\n".encode()),
        _SCRIPT: Blob(script.encode(errors="surrogateescape"), executable=True),
    }
    return Skill(lab.skill.description, lab.skill.files | added)
