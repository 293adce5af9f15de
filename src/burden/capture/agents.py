"""From what the user asked for to agents that can be tried."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from burden.capture import hosts
from burden.capture.gateway import Endpoint, credential, why_unreachable
from burden.capture.gateway.endpoint import InheritedEndpoint, inherited_url
from burden.capture.scripted import Script, ScriptRule, Step, read_script
from burden.capture.trial import Agent
from burden.capture.wire.model import Protocol
from burden.core.errors import InputError
from burden.core.typed import suggest


class Choice(NamedTuple):
    hosts: Sequence[str] = ()
    model: str | None = None
    base_url: str | None = None
    model_script: Path | None = None
    protocol: Protocol = "chat"
    command: Sequence[str] = ()
    frozen: bool = False
    """It was preregistered, so no variable may choose its endpoint."""


class Machine(NamedTuple):
    """Answers for the place where agents will run."""

    version_of: Callable[[Agent], str]
    why_not_ready: Callable[[Agent], str | None]
    inherited_url: Callable[[Protocol], str | None]


def _version_here(agent: Agent) -> str:
    return hosts.version_of(hosts.load(agent.host, agent.protocol, agent.command), agent.command) or ""


def _why_not_ready_here(agent: Agent) -> str | None:
    if not agent.version:
        return f"{agent.host} is not installed. Run: {hosts.how_to_install(hosts.load(agent.host))}"
    if agent.script:
        return None
    key = credential(agent.protocol, agent.endpoint.base_url)
    if key and key.subscription and agent.host != "claude-code":
        return "CLAUDE_CODE_OAUTH_TOKEN is for Claude Code alone. Set ANTHROPIC_API_KEY."
    return why_unreachable(agent.protocol, agent.endpoint)


HERE = Machine(_version_here, _why_not_ready_here, inherited_url)


def chosen_agents(choice: Choice, machine: Machine = HERE) -> list[Agent]:
    if not choice.hosts and (choice.model or choice.base_url or choice.model_script):
        raise InputError("USAGE", "A model needs a host to drive it. Add --host; `burden hosts` lists them.")
    if choice.model_script and choice.base_url:
        raise InputError("USAGE", "--model-script answers in an endpoint's place. Leave out --base-url.")
    if bool(choice.command) != ("command" in choice.hosts):
        raise InputError("USAGE", "--host command and --host-command go together. Give both.")
    script = choice.model_script and read_script(choice.model_script)
    agents = []
    for name in dict.fromkeys(choice.hosts):
        if name not in hosts.NAMES:
            raise InputError("USAGE", f"There is no host `{name}`. {suggest(name, list(hosts.NAMES))}")
        if hosts.load(name, command=choice.command).needs_model and not (choice.model or script):
            raise InputError("USAGE", f"The host `{name}` has no default model. Name one with --model.")
        agents.append(replace(agent_for(name, choice, machine), script=script))
    return agents


def agent_for(name: str, choice: Choice, machine: Machine = HERE) -> Agent:
    """Its version is empty if the program is not installed."""
    command = tuple(choice.command) if name == "command" else ()
    host = hosts.load(name, choice.protocol, command)
    endpoint = _endpoint(host.protocol, choice, machine) if name in choice.hosts else Endpoint(None, None)
    agent = Agent(name, "", host.protocol, endpoint, None, command)
    return replace(agent, version=machine.version_of(agent))


def _endpoint(protocol: Protocol, choice: Choice, machine: Machine) -> Endpoint:
    is_open = choice.base_url is None and not (choice.model_script or choice.frozen)
    if is_open and (url := machine.inherited_url(protocol)):
        return InheritedEndpoint(url, choice.model)
    return Endpoint(choice.base_url, choice.model)


def scripted(agent: Agent, *steps: Step) -> Agent:
    return replace(agent, script=Script(1, [ScriptRule(list(steps))]))
