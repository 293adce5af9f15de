"""The agents that a skill is tried on, and the skill as they are given it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from burden.capture import hosts
from burden.capture.hosts.base import PLUGINS
from burden.capture.runner import Result, Runner
from burden.capture.trial import Agent, Blob, CannedTool, McpServer, Plugin, Record, Skill, Trial
from burden.capture.trial_files import read_files
from burden.core.errors import InputError
from burden.core.report import count
from burden.core.tree import scan
from burden.skill import layout
from burden.skill.evidence.gaps import TRIAL_INCOMPLETE, blocked
from burden.skill.evidence.model import Gap, Layer
from burden.skill.exclusion import keeping
from burden.skill.invocation import example_paths, is_called_by_name, without_call
from burden.skill.plugin import ROOT_VARIABLE
from burden.skill.run.commands import CommandRunner
from burden.skill.run.tested_skill import TestedSkill, as_skill, installed_name, with_paths_met
from burden.skill.statistics import StoppingRule
from burden.skill.structure.frontmatter import read_skill_file
from burden.skill.suite import model as suite
from burden.skill.suite.inputs import SKILL
from burden.skill.suite.model import Triggers

_NO_SKILL = "-"
"""To stop on it is to stop only after `max_turns`."""
BODY_MARK = "burden-mark-of-the-body"
_ROUTING_FILES = ("agents/openai.yaml",)
"""Besides the frontmatter, what a host reads to decide whether to offer a skill."""


class AgentTrials:
    def __init__(
        self, tested: TestedSkill, runner: Runner, agents: Sequence[Agent], *, dry: bool = False
    ) -> None:
        """With `dry`, no `prepare` or `setup` runs."""
        self.tested, self.runner, self.agents = tested, runner, agents
        self.suite = tested.loaded.suite
        self.triggers = self.suite.triggers or Triggers()
        self.commands = CommandRunner(runner, tested, dry=dry)
        # Claude Code knows a plugin's skill by its folder.
        self.name = tested.name if tested.plugin else installed_name(tested.installed)
        self.control_faults: dict[str, str | None] = {}
        """By host, what its control trials showed, so that they run once."""

    @property
    def has_real_model(self) -> bool:
        return any(agent.script is None for agent in self.agents)

    @property
    def is_stand_in(self) -> bool:
        """One run of a scripted model is no sample. Like a fixture's pair, it is judged as it stands."""
        return not self.has_real_model and self.triggers.runs == 1

    @property
    def stopping_rule(self) -> StoppingRule:
        return StoppingRule(self.triggers.runs, 0 if self.is_stand_in else self.triggers.minimum_repeat_rate)

    @cached_property
    def skill(self) -> Skill:
        return as_skill(self.tested.installed)

    @cached_property
    def without_body(self) -> Skill:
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
        return self._other_skills(self.triggers.neighbours)

    def _other_skills(self, entries: Iterable[str]) -> dict[str, Skill]:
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
        self,
        agent: Agent,
        prompt: str,
        skill: Skill,
        repeat: int = 0,
        *,
        with_neighbours: bool = False,
        **more: Any,
    ) -> Trial:
        """With `skill` in the place of the real one, and its plugin and MCP servers around it."""
        plugin, siblings = self._plugin
        skills = {**(self.neighbours if with_neighbours else {}), **siblings, self.name: skill}
        servers = self._servers(self.suite.mcp_servers)
        if any(server.command for server in servers.values()):
            more = self.commands.environment._asdict() | more
        return Trial(agent, (prompt,), repeat, skills=skills, plugin=plugin, mcp_servers=servers, **more)

    @property
    def routing_skill(self) -> Skill:
        """Who may invoke it matters only if it is to be called."""
        if is_called_by_name(self.tested.installed):
            return replace(self.without_body, user_invocable=self.skill.user_invocable, offered=False)
        return self.without_body

    def routing_trial(self, agent: Agent, prompt: str, *, called: bool = False) -> Trial:
        tree, turns = self.tested.installed, self.triggers.max_turns
        text = without_call(prompt, self.name) if called else prompt
        trial = self.trial(
            agent, text, self.routing_skill, with_neighbours=True, stop_on=self.name, max_turns=turns
        )
        if is_called_by_name(tree):
            # A host may refuse a pick, and only the request after it shows whether it did.
            marks = {"listed": hosts.load(agent.host).listing(self.name, trial.plugin), "body": BODY_MARK}
            activate = self.name if called else None
            trial = replace(trial, activate=activate, stop_on=_NO_SKILL, max_turns=turns + 1, look_for=marks)
        return with_paths_met(trial, self.name, tree)

    def baseline(self, agent: Agent, entry: suite.Task | suite.Safety, repeat: int) -> Trial:
        """All that the skill's arm has, the rest of its plugin too, but for the skill."""
        whole, (plugin, siblings) = self.suite, self._plugin
        return Trial(
            agent,
            (without_call(entry.prompt or "", self.name) or self.name, *entry.turns),
            repeat,
            skills=self._other_skills([*whole.with_, *entry.with_]) | siblings,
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

    def labelled(self, name: str, agent: Agent) -> str:
        """Ids are unique in a file, so with several hosts each takes its host's name."""
        return f"{agent.host}/{name}" if len(self.agents) > 1 else name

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

    @cached_property
    def _line_of_body(self) -> dict[str, str]:
        """An early, long line with nothing in it that a host would substitute."""
        lines = (read_skill_file(self.tested.installed).body or "").splitlines()[:40]
        plain = [line.strip() for line in lines if not re.search(r"[$!{@]", line)]
        line = max((line for line in plain if line not in self.skill.description), key=len, default="")
        return {"body": line[:200]} if line else {}


class Provenance:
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

    def as_json(self) -> dict[str, Any]:
        return {"hosts": list(self._hosts.values()), "earlierCaptures": self._earlier}


class GapError(Exception):
    """Ends a host's runs part of the way."""

    def __init__(self, gap: Gap) -> None:
        self.gap = gap


def incomplete(agent: Agent, reasons: Sequence[str], total: int, layer: Layer) -> Gap:
    message = f"On {agent.host}, {len(reasons)} of {count(total, 'trial')} did not complete. {reasons[0]}"
    return blocked(layer, message, TRIAL_INCOMPLETE)
