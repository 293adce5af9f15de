"""The options that name the model that writes descriptions and prompts."""

from typing import TYPE_CHECKING

from burden.cli.parser import Arguments, Parser
from burden.cli.trials import choice_of
from burden.core.errors import InputError

if TYPE_CHECKING:
    from burden.capture.trial import Agent


def add_proposer_options(parser: Parser) -> None:
    add = parser.add_argument_group(
        "proposer", "By default, the agent's own model and endpoint."
    ).add_argument
    add("--proposer-model", metavar="NAME", help="the model that writes")
    add("--proposer-base-url", metavar="URL", help="its endpoint")
    add("--proposer-protocol", choices=("openai", "anthropic"), help="what that endpoint speaks")
    add("--proposer-host", choices=("api", "claude-code"), help="claude-code lets a subscription serve")


def proposer_of(arguments: Arguments) -> "Agent":
    """For a command that also has the agent's options."""
    from msgspec.structs import replace

    from burden.capture.agents import HERE, Choice, agent_for, chosen_agents
    from burden.capture.gateway.endpoint import check_url

    machine = getattr(arguments, "machine", HERE)
    own = next(iter(chosen_agents(choice_of(arguments), machine)), None)
    host, model = arguments.proposer_host, arguments.proposer_model
    url, protocol = arguments.proposer_base_url, arguments.proposer_protocol
    if own and (host, url, protocol) == (None,) * 3:
        return replace(own, endpoint=replace(own.endpoint, model=model), script=None) if model else own
    if host == "claude-code" and protocol == "openai":
        message = "--proposer-host claude-code speaks anthropic. Leave out --proposer-protocol."
        raise InputError("USAGE", message)
    if url is not None:
        check_url(url, "--proposer-base-url")
    spoken = own and {"anthropic": "anthropic", "chat": "openai", "responses": "openai"}.get(own.protocol)
    protocol = protocol or ("anthropic" if host == "claude-code" else spoken if url is None else None)
    # One provider's key must not go to an endpoint that was named for another's.
    if own and url is None and protocol == spoken:
        url, model = arguments.base_url, model or own.endpoint.model
    if host != "claude-code" and not (model or "").strip():
        fix = "--proposer-model" if own else "--host and --model, or with --proposer-model"
        raise InputError("USAGE", f"The proposer has no default model. Name one with {fix}.")
    choice = Choice([host or "api"], model, url, protocol="anthropic" if protocol == "anthropic" else "chat")
    return agent_for(choice.hosts[0], choice, machine)
