"""From what the user asked for to agents that can be tried."""

from collections.abc import Sequence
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
    base: Path = Path()
    """Where relative paths in `command` and `model_script` start."""


class Machine:
    """Answers for the place where agents will run. This is the user's own; a cluster is the other kind."""

    def version_of(self, agent: Agent, base: Path = Path()) -> str:
        return hosts.load(agent.host, agent.protocol, agent.command, base).version() or ""

    def why_not_ready(self, agent: Agent, base: Path = Path()) -> str | None:
        if not agent.version:
            return f"{agent.host} is not installed. Run: {hosts.load(agent.host).install_command}"
        if agent.script:
            return None
        key = credential(agent.protocol, agent.endpoint.base_url)
        if key and key.subscription and agent.host != "claude-code":
            return "CLAUDE_CODE_OAUTH_TOKEN is for Claude Code alone. Set ANTHROPIC_API_KEY."
        return why_unreachable(agent.protocol, agent.endpoint)

    def inherited_url(self, protocol: Protocol) -> str | None:
        return inherited_url(protocol)


HERE = Machine()


def needs_key(agent: Agent) -> bool:
    """A command that names no model may need none. If it asks for one after all, the gateway stops it."""
    return hosts.load(agent.host).always_asks_model or bool(agent.endpoint.model or agent.endpoint.base_url)


def chosen_agents(choice: Choice, machine: Machine = HERE) -> list[Agent]:
    if not choice.hosts and (choice.model or choice.base_url or choice.model_script):
        raise InputError("USAGE", "A model needs a host to drive it. Add --host; `burden hosts` lists them.")
    if choice.model_script and choice.base_url:
        raise InputError("USAGE", "--model-script answers in an endpoint's place. Leave out --base-url.")
    if bool(choice.command) != any(
        hosts.load(name).takes_command for name in choice.hosts if name in hosts.NAMES
    ):
        raise InputError("USAGE", "--host command and --host-command go together. Give both.")
    script = choice.model_script and read_script(choice.base / choice.model_script)
    agents = []
    for name in dict.fromkeys(choice.hosts):
        if name not in hosts.NAMES:
            raise InputError("USAGE", f"There is no host `{name}`. {suggest(name, list(hosts.NAMES))}")
        if hosts.load(name).needs_model and not (choice.model or script):
            raise InputError("USAGE", f"The host `{name}` has no default model. Name one with --model.")
        agents.append(replace(agent_for(name, choice, machine), script=script))
    return agents


def agent_for(name: str, choice: Choice, machine: Machine = HERE) -> Agent:
    """Its version is empty if the program is not installed."""
    command = tuple(choice.command) if hosts.load(name).takes_command else ()
    host = hosts.load(name, choice.protocol, command, choice.base)
    endpoint = _endpoint(host.protocol, choice, machine) if name in choice.hosts else Endpoint(None, None)
    agent = Agent(name, "", host.protocol, endpoint, None, command)
    return replace(agent, version=machine.version_of(agent, choice.base))


def _endpoint(protocol: Protocol, choice: Choice, machine: Machine) -> Endpoint:
    is_open = choice.base_url is None and not (choice.model_script or choice.frozen)
    if is_open and (url := machine.inherited_url(protocol)):
        return InheritedEndpoint(url, choice.model)
    return Endpoint(choice.base_url, choice.model)


def scripted(agent: Agent, *steps: Step) -> Agent:
    return replace(agent, script=Script(1, [ScriptRule(list(steps))]))
