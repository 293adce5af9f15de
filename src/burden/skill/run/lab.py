"""The agents that a skill is tried on, and the skill as they are given it."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from burden.capture.agents import why_not_ready
from burden.capture.runner import Result, Runner
from burden.capture.trial import Agent, Blob, Record, Skill, Trial
from burden.capture.trial_files import read_files
from burden.core.errors import InputError
from burden.core.files import read_bytes
from burden.core.report import count
from burden.core.tree import Tree, name_of, scan
from burden.skill import layout
from burden.skill.evidence.gaps import HOST_CONTROL_FAILED, TRIAL_INCOMPLETE, blocked
from burden.skill.evidence.model import Gap, Layer
from burden.skill.run.bench import Bench
from burden.skill.structure.frontmatter import is_valid_name, read_identity, read_skill_file

T = TypeVar("T")
BODY_MARK = "burden-mark-of-the-body"
_ROUTING_FILES = ("agents/openai.yaml",)
"""Besides the frontmatter, what a host reads to decide whether to offer a skill."""


class Lab:
    def __init__(self, bench: Bench, runner: Runner, agents: Sequence[Agent]) -> None:
        self.bench, self.runner, self.agents = bench, runner, agents
        self.name = installed_name(bench.installed)
        self._controls: dict[str, str | None] = {}

    @property
    def has_real_model(self) -> bool:
        return any(agent.script is None for agent in self.agents)

    @cached_property
    def skill(self) -> Skill:
        return as_skill(self.bench.installed)

    @cached_property
    def routing_only(self) -> Skill:
        """No host shows the body before the pick, so trigger trials go without it and outlive its edits."""
        text = self.skill.files[layout.SKILL_FILE].data
        head = re.match(rb"(?s).*?\n---[ \t]*\r?(?:\n|\Z)", text)
        files = {path: self.skill.files[path] for path in _ROUTING_FILES if path in self.skill.files}
        stub = (head[0] if head else text) + f"\n{BODY_MARK}\n".encode()
        return Skill(self.skill.description, {layout.SKILL_FILE: Blob(stub), **files})

    @cached_property
    def neighbours(self) -> dict[str, Skill]:
        loaded, found = self.bench.loaded, {}
        for entry in loaded.suite.triggers.neighbours if loaded.suite.triggers else ():
            tree = scan(loaded.file(entry), skip=layout.NO_PART_OF_A_SOURCE)
            name = installed_name(tree)
            if name == self.name or name in found:
                raise InputError(
                    "USAGE", f"A second skill is named `{name}`. Remove this neighbour.", tree.root
                )
            found[name] = as_skill(tree)
        return found

    def trial(
        self, agent: Agent, prompt: str, skill: Skill, repeat: int = 0, *, rivals: bool = False, **more: Any
    ) -> Trial:
        """With `skill` in the place of the real one, and its plugin and MCP servers around it."""
        skills = {**(self.neighbours if rivals else {}), self.name: skill}
        return Trial(agent, (prompt,), repeat, skills=skills, **more)

    def with_skill(self, agent: Agent, prompt: str, files: Sequence[str], repeat: int, **more: Any) -> Trial:
        """The skill is asked for by name, since routing is measured apart."""
        skills, inputs = {self.name: self.skill}, self.inputs(files)
        return Trial(agent, (prompt,), repeat, inputs, skills, self.name, look_for=self._line_of_body, **more)

    def was_loaded(self, record: Record) -> bool:
        return self.name in record.picked or "body" in record.seen

    def inputs(self, files: Sequence[str]) -> dict[str, Blob]:
        return {Path(file).name: Blob(read_bytes(self.bench.loaded.file(file))) for file in files}

    def obstacle(self, agent: Agent, trials: Sequence[Trial], layer: Layer) -> Gap | None:
        """Why these trials must not be paid for."""
        if all(map(self.runner.is_on_record, trials)):
            return None
        if reason := self.bench.sandbox.unavailable or why_not_ready(agent):
            return blocked(layer, reason)
        if agent.host not in self._controls:
            from burden.skill.run.probes import control

            self._controls[agent.host] = control(self, agent)
        fault = self._controls[agent.host]
        return blocked(layer, f"On {agent.host}, {fault}", HOST_CONTROL_FAILED) if fault else None

    @cached_property
    def _line_of_body(self) -> dict[str, str]:
        """An early, long line with nothing in it that a host would substitute."""
        lines = (read_skill_file(self.bench.installed).body or "").splitlines()[:40]
        plain = [line.strip() for line in lines if not re.search(r"[$!{@]", line)]
        line = max((line for line in plain if line not in self.skill.description), key=len, default="")
        return {"body": line[:200]} if line else {}


class Circumstances:
    """What an evidence file says of the trials behind it."""

    def __init__(self) -> None:
        self._hosts: dict[str, dict[str, Any]] = {}
        self._earlier = 0

    def add(self, agent: Agent, result: Result) -> None:
        host = self._hosts.setdefault(
            agent.host, {"host": agent.host, "version": agent.version, "models": []}
        )
        host["models"] = sorted({*host["models"], *result.record.answered_by})
        self._earlier = max(self._earlier, result.earlier)

    def provenance(self) -> dict[str, Any]:
        return {"hosts": list(self._hosts.values()), "earlierCaptures": self._earlier}


def on_each_agent(
    lab: Lab, capture: Callable[[Lab, Agent, Circumstances], list[T] | Gap]
) -> tuple[list[T], list[Gap], dict[str, Any]]:
    """What was captured, a gap for each agent that gave nothing, and the provenance of it all."""
    circumstances = Circumstances()
    results = [capture(lab, agent, circumstances) for agent in lab.agents]
    captured = [one for result in results if not isinstance(result, Gap) for one in result]
    return captured, [result for result in results if isinstance(result, Gap)], circumstances.provenance()


def incomplete(agent: Agent, reasons: Sequence[str], total: int, layer: Layer) -> Gap:
    message = f"On {agent.host}, {len(reasons)} of {count(total, 'trial')} did not complete. {reasons[0]}"
    return blocked(layer, message, TRIAL_INCOMPLETE)


def labelled(name: str, agent: Agent, lab: Lab) -> str:
    """Ids are unique in a file, so with several hosts each takes its host's name."""
    return f"{agent.host}/{name}" if len(lab.agents) > 1 else name


def installed_name(tree: Tree) -> str:
    name = read_identity(tree).name
    return name if name and is_valid_name(name) else name_of(tree.root)


def as_skill(tree: Tree) -> Skill:
    visible = {path: file for path, file in tree.files.items() if layout.is_visible_to_agents(path)}
    user_invocable = read_skill_file(tree).fields.get("user-invocable") not in (False, "false")
    return Skill(
        read_identity(tree).description or "", read_files(tree._replace(files=visible)), user_invocable
    )
