"""What a real host program does with this skill, found with a scripted model and no tokens."""

import re
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from burden.capture import hosts
from burden.capture.agents import scripted
from burden.capture.scripted import Step
from burden.capture.trial import Agent, Blob, Record, Skill, Trial
from burden.core.findings import Rule
from burden.core.tree import Tree
from burden.skill import contents
from burden.skill.evidence.gaps import HOST_CONTROL_FAILED, blocked
from burden.skill.evidence.model import Gap, Host, Layer
from burden.skill.invocation import (
    CODEX_FILE,
    NO_MODEL_INVOCATION,
    example_paths,
    is_called_by_name,
    switches,
    why_offered,
)
from burden.skill.layout import SKILL_FILE
from burden.skill.plugin import ROOT_VARIABLE, uses_plugin_root
from burden.skill.run.agent_trials import BODY_MARK, AgentTrials
from burden.skill.run.tested_skill import READS_PATHS, with_paths_met
from burden.skill.structure import hosts as predictions
from burden.skill.structure.frontmatter import read_skill_file
from burden.skill.structure.read import markdown_texts
from burden.skill.structure.references.bundle import read_text_of
from burden.skill.structure.secrets import redact

_COMPANION, _SCRIPT = "references/burden-probe.md", "scripts/burden-probe.sh"
_MARK = "burden-mark-of-"
_ITSELF, _PLAIN = "the skill itself", "a skill with no extension"
_BODY = f"{BODY_MARK} all=$ARGUMENTS; named=$first; effort=${{CLAUDE_EFFORT}};"
_FILLED_IN = {"all": "all=Hello;", "named": "named=Hello;", "effort": "effort=low;"}
_LOAD_COMMANDS = "load-commands"
"""What a host must have if the body runs a command on loading."""


class ExtensionProbe(NamedTuple):
    frontmatter: str
    shows_effect: Callable[[Record], bool]
    by_name: bool = False
    """The effect comes when a user asks for the skill, and not when the model picks it."""
    files: dict[str, Blob] = {}
    before: tuple[Step, ...] = ()
    """What the model does before it picks the skill."""


def _is_no_command(record: Record) -> bool:
    """Claude Code prints the commands that a user has. The probe's would be named as its skill is."""
    commands = re.search(r'"slash_commands":\[(.*?)\]', record.stdout)
    names = re.findall(r'([^":]+)"(?:,|$)', commands[1]) if commands else []
    return bool(names and record.picked) and record.picked[0] not in names


_FORK = ExtensionProbe(
    "context: fork\nagent: burden-probe",
    lambda record: "field" in record.seen,
    files={
        ".claude/agents/burden-probe.md": Blob(
            f"---\nname: burden-probe\ndescription: A probe.\n---\n{_MARK}the-field\n".encode()
        )
    },
)
_HINT = "argument-hint"
"""Only a menu shows it. A host that fills in the arguments counts; of another, nothing is known."""
_EXTENSIONS = {
    NO_MODEL_INVOCATION: ExtensionProbe(
        f"{NO_MODEL_INVOCATION}: true", lambda record: "listed" not in record.seen, by_name=True
    ),
    "when_to_use": ExtensionProbe(
        f"when_to_use: {_MARK}the-field", lambda record: record.seen.get("field") == 1
    ),
    "model": ExtensionProbe(
        "model: burden-probe", lambda record: "burden-probe" in record.asked_for, by_name=True
    ),
    "hooks": ExtensionProbe(
        "hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: touch hook-ran",
        lambda record: "hook-ran" in record.files,
    ),
    _HINT: ExtensionProbe(f"{_HINT}: FILE", lambda record: "all" in record.seen, by_name=True),
    "arguments": ExtensionProbe("arguments: [first]", lambda record: "named" in record.seen, by_name=True),
    "effort": ExtensionProbe("effort: low", lambda record: "effort" in record.seen, by_name=True),
    "user-invocable": ExtensionProbe("user-invocable: false", _is_no_command),
    "disallowed-tools": ExtensionProbe(
        "disallowed-tools: Bash", lambda record: record.requests > 2 and "shell-ran" not in record.files
    ),
    "paths": ExtensionProbe(
        'paths: "*.probe"',
        lambda record: record.seen.get("listed") == 2,
        files={"burden.probe": Blob(b"A probe.\n")},
        before=(Step(read="burden.probe"),),
    ),
    "context": _FORK,
    "agent": _FORK,
}
_DEFAULTS = {NO_MODEL_INVOCATION: False, "user-invocable": True}
"""With these values, a field asks nothing of a host."""


def why_blocked(harness: AgentTrials, agent: Agent, trials: Sequence[Trial], layer: Layer) -> Gap | None:
    """Why these trials must not be paid for."""
    if all(map(harness.runner.is_on_record, trials)):
        return None
    if reason := harness.tested.sandbox.unavailable or harness.runner.settings.machine.why_not_ready(agent):
        return blocked(layer, reason)
    if agent.host not in harness.control_faults:
        harness.control_faults[agent.host] = _control(harness, agent)
    fault = harness.control_faults[agent.host]
    return blocked(layer, f"On {agent.host}, {fault}", HOST_CONTROL_FAILED) if fault else None


def _control(harness: AgentTrials, agent: Agent) -> str | None:
    """Why paid trials on this host would measure the harness."""
    by_name = is_called_by_name(harness.tested.installed)
    picks = _load_trial(harness, agent, harness.routing_skill, with_neighbours=True)
    answers = harness.routing_trial(scripted(agent, Step(say="Hello.")), "Hello")
    picked, plain = (one.record for one in harness.runner.run([picks, answers], "controls", reuse=False))
    for record in (picked, plain):
        if record.ended != "completed":
            return f"a scripted trial did not complete. {record.reason}"
    if plain.picked or "body" in plain.seen:
        return "a plain answer is taken for a pick."
    if _loads(picked, called=by_name) and (by_name or picked.picked[:1] == [harness.name]):
        return None
    if cause := _blocking_field(harness, agent):
        (result,) = harness.runner.run([_extension_trial(harness, agent, _PLAIN)], "controls", reuse=False)
        if _loads(result.record):
            return cause
    if by_name:
        fault = "a call by name does not load the skill."
    elif picked.seen.get("listed") != 1:
        fault = "the model is never offered the skill."
    else:
        fault = "a model that picks the skill does not get its instructions."
    return f"{fault} docs/running-agents/hosts.md names the host's tested version."


def probe_trials(harness: AgentTrials, agent: Agent) -> dict[str, Trial]:
    """The skill itself, and each declared extension that a probe covers."""
    plugin = harness.trial(agent, "Hello", harness.without_body).plugin
    folder = hosts.load(agent.host).skill_folder(harness.name, plugin)
    steps = Step(read=f"{folder}/{_COMPANION}"), Step(shell=shlex.join(["sh", f"{folder}/{_SCRIPT}"]))
    labels = [name for name in _required_extensions(harness) if name in _EXTENSIONS]
    labels += [_PLAIN] if _blocking_field(harness, agent) else []
    view = _view(harness.tested.installed)
    itself = _load_trial(harness, agent, _with_marks(harness, view), *steps)
    marks = {f"variable {n}": f"{_MARK}variable-{n}=/" for n, _ in enumerate(view.variables)}
    itself = replace(itself, look_for=itself.look_for | marks | {_LOAD_COMMANDS: f"{_MARK}the-command"})
    if view.commands:
        # They are written for a user's project, so they get the programs and files that a task would.
        itself = replace(itself, **harness.commands.environment._asdict())
        for task in harness.suite.tasks[:1]:
            itself = replace(itself, **harness.commands.start(task)._asdict())
    return {_ITSELF: itself} | {label: _extension_trial(harness, agent, label) for label in labels}


def needs_of_body(tree: Tree) -> list[str]:
    """What the instructions ask of a host, though no field declares it."""
    view = _view(tree)
    names = [use.name for use in view.variables] + [_LOAD_COMMANDS] * _has_load_command(view)
    return list(dict.fromkeys([ROOT_VARIABLE] * uses_plugin_root(tree) + names))


def read_probes(harness: AgentTrials, agent: Agent, records: dict[str, Record]) -> Host:
    tree, seen = harness.tested.installed, records[_ITSELF].seen
    loads, asked = _loads(records[_ITSELF], called=is_called_by_name(tree)), _required_extensions(harness)
    effects = {
        name: "body" in record.seen and _EXTENSIONS[name].shows_effect(record)
        for name, record in records.items()
        if name in _EXTENSIONS
    }
    supported = [name for name in harness.suite.hosts.extensions if effects.get(name) or name not in asked]
    notes = []
    if effects.get(NO_MODEL_INVOCATION) is False and "listed" in records[NO_MODEL_INVOCATION].seen:
        notes.append(f"{why_offered(tree, agent.host)}.")
    if uses_plugin_root(tree):
        if hosts.load(agent.host).resolves_plugin_root:
            supported.append(ROOT_VARIABLE)
        else:
            notes.append(
                f"{agent.host} does not itself fill in `${{{ROOT_VARIABLE}}}`, which the skill uses."
            )
    view = _view(tree)
    unfilled = [use for n, use in enumerate(view.variables) if f"variable {n}" not in seen]
    supported += [use.name for use in view.variables if all(use.name != one.name for one in unfilled)]
    notes += [f"{agent.host} does not fill in `{use.written}` ({use.path}:{use.line})." for use in unfilled]
    if _LOAD_COMMANDS in seen:
        supported.append(_LOAD_COMMANDS)
    else:
        notes += _predicted(view, agent, predictions.HOST_SKIPS_COMMAND)
    unstartable = _predicted(view, agent, predictions.SCRIPT_NOT_EXECUTABLE, predictions.SCRIPT_CANNOT_START)
    notes += unstartable
    if not loads:
        is_the_field = _PLAIN in records and _loads(records[_PLAIN])
        notes = [f"On {agent.host}, {_blocking_field(harness, agent)}"] if is_the_field else []
    host = Host(
        agent.host,
        loads_core_skill=loads,
        preserves_companion_files="companion" in seen and ("files" in seen or "script" not in seen),
        runs_bundled_scripts="script" in seen and not unstartable,
        supported_extensions=list(dict.fromkeys(supported)) if loads else [],
        unverified_extensions=[
            name for name in asked if name not in effects or (name == _HINT and not effects[name])
        ],
        version=agent.version,
        notes=notes,
    )
    if is_called_by_name(tree):  # Nothing is routed by its description.
        return host
    if seen.get("description") == 1:
        return replace(host, description_shown="whole")
    return replace(host, description_shown="cut" if seen.get("opening") == 1 else "none")


def _loads(record: Record, *, called: bool = False) -> bool:
    """The host loaded it on a call, or offered it and loaded it on a pick. Any model can open a file."""
    seen = record.seen
    return (called and seen.get("body") == 1) or (seen.get("listed") == 1 and "body" in seen)


def _blocking_field(harness: AgentTrials, agent: Agent) -> str | None:
    """What would keep this skill from loading on a host that loads others."""
    tree = harness.tested.installed
    off, paths = switches(tree), example_paths(tree) if agent.host == READS_PATHS else []
    if paths and NO_MODEL_INVOCATION in off:
        return (
            f"`paths` hides the skill from a call that opens a session, and `{NO_MODEL_INVOCATION}` hides "
            "it from the model. Remove `paths`, which only says when the model is offered it."
        )
    if paths:
        return (
            f"`paths` hides the skill until a matching file is read, and {paths[0]} did not bring it up. "
            "Give `paths` a glob that matches a text file, with no leading `./`, or remove it."
        )
    if off and not harness.skill.user_invocable:
        return f"`{off[0]}` hides the skill from the model, and `user-invocable` from the user. Remove one."
    view = _view(tree)
    if causes := _predicted(view, agent, predictions.HOST_ENCODING, predictions.HOST_REFUSES):
        return causes[0]
    if view.commands and agent.host == predictions.CLAUDE_CODE:
        places = ", ".join(f"`{one.command}` ({SKILL_FILE}:{one.line})" for one in view.commands)
        return redact(
            f"a command that fails on loading stops the skill, and it runs {places}. Move an example out of "
            f"{SKILL_FILE}. A real command has the files of the suite's first task, and no network."
        )
    return None


def _view(tree: Tree) -> predictions.HostView:
    markdown = markdown_texts(tree, partial(read_text_of, tree))
    return predictions.read_host_view(tree, read_skill_file(tree), markdown)


def _predicted(view: predictions.HostView, agent: Agent, *rules: Rule) -> list[str]:
    codes = [rule.code for rule in rules]
    found = (one for one in predictions.predict(view, [agent.host]) if one.code in codes)
    return [redact(f"{one.path}{f':{one.line}' if one.line else ''}: {one.message}") for one in found]


def _has_load_command(view: predictions.HostView) -> bool:
    return any(not one.is_example for one in view.commands)


def _required_extensions(harness: AgentTrials) -> list[str]:
    fields = read_skill_file(harness.tested.installed).fields
    idle = [name for name, value in _DEFAULTS.items() if fields.get(name) is value]
    return [name for name in dict.fromkeys(harness.suite.hosts.extensions) if name not in idle]


def _marked_trial(harness: AgentTrials, agent: Agent, skill: Skill, *steps: Step, **more: Any) -> Trial:
    trial = harness.trial(scripted(agent, *steps), "Hello", skill, **more)
    marks = {
        "listed": hosts.load(agent.host).listing(harness.name, trial.plugin),
        "description": skill.description,
        "opening": skill.description[:40],
        "body": BODY_MARK,
        **_FILLED_IN,
        **{label: f"{_MARK}the-{label}" for label in ("companion", "script", "files", "field")},
    }
    return replace(trial, look_for=marks)


def _load_trial(
    harness: AgentTrials, agent: Agent, skill: Skill, *then: Step, with_neighbours: bool = False
) -> Trial:
    """The skill is loaded the way that its author means it to be. On some hosts, a call needs a pick too."""
    tree = harness.tested.installed
    activate = harness.name if is_called_by_name(tree) else None
    trial = _marked_trial(
        harness,
        agent,
        skill,
        Step(skill=harness.name),
        *then,
        with_neighbours=with_neighbours,
        activate=activate,
    )
    return with_paths_met(trial, harness.name, tree)


def _extension_trial(harness: AgentTrials, agent: Agent, label: str) -> Trial:
    probe = _EXTENSIONS.get(label) or ExtensionProbe("", _loads)
    text = f"---\nname: {harness.name}\ndescription: A probe.\n{probe.frontmatter}\n---\n{_BODY}\n"
    skill = Skill("A probe.", {SKILL_FILE: Blob(text.encode())})
    if label == NO_MODEL_INVOCATION:  # An author asks the same of Codex in a file of its own.
        for_codex = {path: file for path, file in harness.skill.files.items() if path == CODEX_FILE}
        skill = replace(skill, files=skill.files | for_codex, offered=False)
    steps = *probe.before, Step(skill=harness.name), Step(shell="touch shell-ran")
    return _marked_trial(
        harness, agent, skill, *steps, files=probe.files, activate=harness.name if probe.by_name else None
    )


def _with_marks(harness: AgentTrials, view: predictions.HostView) -> Skill:
    """The whole skill, with marks that reach the model only if the host does its part."""
    checks = "".join(
        f"[ -f {shlex.quote(path)} ] || exit\n" for path in contents.companions(harness.tested.installed)
    )
    # A variable works if the host fills it in, which it does only in SKILL.md, or sets it for its shell.
    marks, echoes = "", ""
    for n, use in enumerate(view.variables):
        echoes += f'echo "{_MARK}variable-{n}=${use.name}"\n'
        marks += f"{_MARK}variable-{n}={use.written.partition('/')[0]}\n" * (use.path == SKILL_FILE)
    marks += f"!`printf %s%s {_MARK} the-command`\n" * _has_load_command(view)
    head = harness.without_body.files[SKILL_FILE].data
    body = harness.skill.files[SKILL_FILE].data[len(head) - len(f"\n{BODY_MARK}\n") :]
    script = f'printf "%s\\n" "{_MARK}the-script"\n{echoes}'
    script += f'cd "$(dirname "$0")/.."\n{checks}echo {_MARK}the-files\n'
    added = {
        SKILL_FILE: Blob(head + marks.encode() + body),
        _COMPANION: Blob(f"{_MARK}the-companion\n".encode()),
        _SCRIPT: Blob(script.encode(errors="surrogateescape"), executable=True),
    }
    return replace(harness.routing_skill, files=harness.skill.files | added)
