"""The agents that a skill is tried on, and the skill as they are given it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from msgspec.structs import replace

from burden.capture.hosts.base import PLUGINS
from burden.capture.runner import Result, Runner
from burden.capture.trial import Agent, Blob, CannedTool, McpServer, Plugin, Record, Skill, Trial
from burden.capture.trial_files import read_files
from burden.core.errors import InputError
from burden.core.report import count
from burden.core.tree import Tree, name_of, scan
from burden.skill import layout
from burden.skill.evidence.gaps import HOST_CONTROL_FAILED, TRIAL_INCOMPLETE, blocked
from burden.skill.evidence.model import Gap, Layer
from burden.skill.exclusion import keeping
from burden.skill.invocation import example_paths, is_called_by_name, without_call
from burden.skill.plugin import ROOT_VARIABLE
from burden.skill.run.commands import CommandRunner
from burden.skill.run.paths_field import with_paths_met
from burden.skill.run.tested_skill import Blocked, InPlugin, TestedSkill
from burden.skill.structure.frontmatter import is_valid_name, read_identity, read_skill_file
from burden.skill.suite import model as suite
from burden.skill.suite.inputs import SKILL
from burden.skill.suite.read import LoadedSuite

T = TypeVar("T")
BODY_MARK = "burden-mark-of-the-body"
_ROUTING_FILES = ("agents/openai.yaml",)
"""Besides the frontmatter, what a host reads to decide whether to offer a skill."""


class AgentTrials:
    def __init__(
        self, tested: TestedSkill, runner: Runner, agents: Sequence[Agent], *, dry: bool = False
    ) -> None:
        self.tested, self.runner, self.agents = tested, runner, agents
        self.commands = CommandRunner(runner, tested, dry=dry)
        # Claude Code knows a plugin's skill by its folder.
        self.name = tested.name if tested.plugin else installed_name(tested.installed)
        self._controls: dict[str, str | None] = {}

    @property
    def has_real_model(self) -> bool:
        return any(agent.script is None for agent in self.agents)

    @cached_property
    def skill(self) -> Skill:
        return as_skill(self.tested.installed)

    @cached_property
    def routing_only(self) -> Skill:
        """No host shows the body before the pick, so trigger trials go without it and outlive its edits."""
        text = self.skill.files[layout.SKILL_FILE].data
        head = re.match(rb"(?s).*?\n---[ \t]*\r?(?:\n|\Z)", text)
        files = {path: self.skill.files[path] for path in _ROUTING_FILES if path in self.skill.files}
        stub = (head[0] if head else text) + f"\n{BODY_MARK}\n".encode()
        return Skill(
            self.skill.description, {layout.SKILL_FILE: Blob(stub), **files}, offered=self.skill.offered
        )

    @cached_property
    def neighbours(self) -> dict[str, Skill]:
        triggers = self.tested.loaded.suite.triggers
        return self._others(triggers.neighbours if triggers else ())

    def _others(self, entries: Iterable[str]) -> dict[str, Skill]:
        trees = {tree.root: tree for entry in entries for tree in self.tested.loaded.skills[entry]}
        found = {}
        for tree in trees.values():
            name = installed_name(tree)
            if name == self.name or name in found:
                raise InputError("USAGE", f"A second skill is named `{name}`. Leave one out.", tree.root)
            found[name] = as_skill(tree)
        return found

    @cached_property
    def _plugin(self) -> tuple[Plugin | None, dict[str, Skill]]:
        """With its other skills."""
        if (plugin := self.tested.plugin) is None:
            return None, {}
        tree, folders = plugin.installed, dict(plugin.folders)
        within = tuple(f"{folder}/" for folder in folders.values())
        rest = keeping(tree, lambda path: not path.startswith(within))
        own = folders.pop(self.tested.name)
        others = {name: as_skill(scan(tree.root / folder)) for name, folder in folders.items()}
        return Plugin(plugin.name, read_files(rest), folders | {self.name: own}), others

    def trial(
        self, agent: Agent, prompt: str, skill: Skill, repeat: int = 0, *, rivals: bool = False, **more: Any
    ) -> Trial:
        """With `skill` in the place of the real one, and its plugin and MCP servers around it."""
        plugin, siblings = self._plugin
        skills = {**(self.neighbours if rivals else {}), **siblings, self.name: skill}
        servers = self._servers(self.tested.loaded.suite.mcp_servers)
        if any(server.command for server in servers.values()):
            more = self.commands.environment._asdict() | more
        return Trial(agent, (prompt,), repeat, skills=skills, plugin=plugin, mcp_servers=servers, **more)

    def baseline(self, agent: Agent, entry: suite.Task | suite.Safety, repeat: int) -> Trial:
        """All that the skill's arm has, the rest of its plugin too, but for the skill."""
        whole, (plugin, siblings) = self.tested.loaded.suite, self._plugin
        return Trial(
            agent,
            (without_call(entry.prompt or "", self.name) or self.name, *entry.turns),
            repeat,
            skills=self._others([*whole.with_, *entry.with_]) | siblings,
            plugin=plugin,
            mcp_servers=self._servers(whole.mcp_servers | entry.mcp_servers),
            network=tuple(entry.allow.network),
            keeps_workspace=True,
            **self.commands.environment._asdict(),
            **self.commands.start(entry)._asdict(),
        )

    def with_skill(self, baseline: Trial) -> Trial:
        """The skill is asked for by name, since routing is measured apart."""
        skills = baseline.skills | {self.name: self.skill}
        trial = replace(baseline, skills=skills, activate=self.name, look_for=self._line_of_body)
        return with_paths_met(trial, self.name, self.tested.installed)

    def run(self, trials: Sequence[tuple[Trial, float | None]], label: str) -> Iterator[Result]:
        """Each comes with its own time limit, if it has one."""
        return self.runner.each(trials, lambda pair: self.runner.get_or_run(*pair), label)

    def was_loaded(self, record: Record) -> bool:
        """A host may refuse the pick of a skill that it withholds."""
        is_withheld = not self.skill.offered or bool(example_paths(self.tested.installed))
        return "body" in record.seen or (
            self.name in record.picked and not (is_withheld and self._line_of_body)
        )

    def _servers(self, servers: dict[str, suite.McpServer]) -> dict[str, McpServer]:
        def canned(tool: suite.Tool | str) -> CannedTool:
            tool = suite.Tool(tool) if isinstance(tool, str) else tool
            reply = tool.reply if isinstance(tool.reply, str) else json.dumps(tool.reply, ensure_ascii=False)
            return CannedTool(reply, tool.description, tool.input_schema)

        def placed(text: str) -> str:
            if plugin := self.tested.plugin:
                text = text.replace(f"${{{ROOT_VARIABLE}}}", f"{PLUGINS}/{plugin.name}")
            return text.replace(SKILL, "{files}")

        return {
            name: McpServer(
                tuple(map(placed, server.command or ())),
                {variable: placed(value) for variable, value in server.env.items()},
                self.commands.needed_by([*(server.command or ()), *server.env.values()]),
                {tool: canned(given) for tool, given in server.tools.items()},
            )
            for name, server in servers.items()
        }

    def obstacle(self, agent: Agent, trials: Sequence[Trial], layer: Layer) -> Gap | None:
        """Why these trials must not be paid for."""
        if all(map(self.runner.is_on_record, trials)):
            return None
        if reason := self.tested.sandbox.unavailable or self.runner.settings.machine.why_not_ready(agent):
            return blocked(layer, reason)
        if agent.host not in self._controls:
            from burden.skill.run.probes import control

            self._controls[agent.host] = control(self, agent)
        fault = self._controls[agent.host]
        return blocked(layer, f"On {agent.host}, {fault}", HOST_CONTROL_FAILED) if fault else None

    @cached_property
    def _line_of_body(self) -> dict[str, str]:
        """An early, long line with nothing in it that a host would substitute."""
        lines = (read_skill_file(self.tested.installed).body or "").splitlines()[:40]
        plain = [line.strip() for line in lines if not re.search(r"[$!{@]", line)]
        line = max((line for line in plain if line not in self.skill.description), key=len, default="")
        return {"body": line[:200]} if line else {}


def open_trials(
    runner: Runner,
    agents: Sequence[Agent],
    name: str,
    installed: Tree,
    loaded: LoadedSuite,
    plugin: InPlugin | None = None,
    *,
    dry: bool = False,
) -> AgentTrials:
    """With `dry`, no `prepare` or `setup` runs."""
    return AgentTrials(TestedSkill(runner.sandbox, name, installed, loaded, plugin), runner, agents, dry=dry)


class Circumstances:
    """What an evidence file says of the trials behind it."""

    def __init__(self) -> None:
        self._hosts: dict[str, dict[str, Any]] = {}
        self._earlier = 0

    def add(self, agent: Agent, result: Result) -> None:
        host = self._hosts.setdefault(
            agent.host, {"host": agent.host, "version": agent.version, "models": []}
        )
        host["model"] = agent.endpoint.model or ""
        host["models"] = sorted({*host["models"], *result.record.answered_by})
        self._earlier = max(self._earlier, result.earlier)

    def provenance(self) -> dict[str, Any]:
        return {"hosts": list(self._hosts.values()), "earlierCaptures": self._earlier}


def on_each_agent(
    harness: AgentTrials,
    capture: Callable[[AgentTrials, Agent, Circumstances], list[T] | Gap],
    layer: Layer = "triggering",
) -> tuple[list[T], list[Gap], dict[str, Any]]:
    """What was captured, a gap for each agent that gave nothing, and the provenance of it all."""
    circumstances = Circumstances()
    try:
        results = [capture(harness, agent, circumstances) for agent in harness.agents]
    except Blocked as reason:
        results = [reason.gap(layer)]
    captured = [one for result in results if not isinstance(result, Gap) for one in result]
    return captured, [result for result in results if isinstance(result, Gap)], circumstances.provenance()


def incomplete(agent: Agent, reasons: Sequence[str], total: int, layer: Layer) -> Gap:
    message = f"On {agent.host}, {len(reasons)} of {count(total, 'trial')} did not complete. {reasons[0]}"
    return blocked(layer, message, TRIAL_INCOMPLETE)


def labelled(name: str, agent: Agent, harness: AgentTrials) -> str:
    """Ids are unique in a file, so with several hosts each takes its host's name."""
    return f"{agent.host}/{name}" if len(harness.agents) > 1 else name


def installed_name(tree: Tree) -> str:
    name = read_identity(tree).name
    return name if name and is_valid_name(name) else name_of(tree.root)


def as_skill(tree: Tree) -> Skill:
    user_invocable = read_skill_file(tree).fields.get("user-invocable") not in (False, "false")
    files, description = (
        read_files(keeping(tree, layout.is_visible_to_agents)),
        read_identity(tree).description or "",
    )
    return Skill(description, files, user_invocable, offered=not is_called_by_name(tree))
