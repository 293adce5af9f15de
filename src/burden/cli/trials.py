"""The options of every command that runs agents."""

import argparse
import os
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from burden.cli.parser import Arguments, Parser, number
from burden.core.report import Table, count

if TYPE_CHECKING:
    from burden.capture.agents import Choice
    from burden.capture.runner import Planned
    from burden.capture.settings import Settings
    from burden.capture.trial import Agent
    from burden.core.findings import Finding
    from burden.skill.run.forecast import Forecast
    from burden.skill.suite.read import Reach

_REACH_TITLES = {
    "paths": "Paths outside the skill that the suite reads",
    "commands": "Commands that run with the network on",
    "hosts": "Hosts that the suite opens",
}


def add_agent_options(parser: Parser) -> None:
    add = parser.add_argument_group("agent").add_argument
    add("--host", action="append", default=[], metavar="NAME", help="one that `burden hosts` lists")
    add("--model", metavar="NAME", help="default: the host's own")
    add(
        "--base-url",
        metavar="URL",
        help="the model's endpoint; default: $OPENAI_BASE_URL or the like, else the provider's",
    )
    add("--model-script", type=Path, metavar="FILE", help="answer from a script: free, and always a fixture")
    add("--protocol", choices=("openai", "anthropic"), default="openai", help="for the hosts api and command")
    add("--host-command", type=shlex.split, default=[], metavar="LINE", help="for the host command")


def add_judge_options(parser: Parser) -> None:
    add = parser.add_argument_group("model judge").add_argument
    add("--judge-model", metavar="NAME", help="the model that judges sentences")
    add("--judge-base-url", metavar="URL", help="default: $OPENAI_BASE_URL or the like, else the provider's")
    add("--judge-protocol", choices=("openai", "anthropic"), help="default: openai")
    add(
        "--judge-host",
        choices=("api", "claude-code"),
        help="claude-code lets a subscription serve; default: api",
    )


def add_trial_options(parser: Parser) -> None:
    add = parser.add_argument_group("trials").add_argument
    add(
        "--jobs",
        type=number(int, 1, 1024),
        metavar="N",
        help="trials at a time; default: up to 4, or all a cluster's",
    )
    add("--scheduler", type=_address, metavar="ADDRESS", help="run the trials on this Dask cluster's workers")
    add("--timeout", type=number(float, 0.001, 86_400), default=600, metavar="SECONDS", help="default: 600")
    add(
        "--retries",
        type=number(int, 0, 100),
        default=2,
        metavar="N",
        help="if one does not complete; default: 2",
    )
    add("--max-cost", type=number(float, 0, 10**9), metavar="DOLLARS", help="ask the model nothing past this")
    add("--max-tokens", type=number(int, 0, 10**15), metavar="N", help="ask the model nothing past this")
    add("--fresh", action="store_true", help="capture again what is on record; the report says so")
    add("--dry-run", action="store_true", help="count the trials, and run nothing")
    add("--no-sandbox", action="store_true", help="run unconfined; safety is then BLOCKED")
    parser.set_defaults(handler=partial(_on_its_executor, parser.get_default("handler")))


def _on_its_executor(handler: Callable[[Arguments], object], arguments: Arguments) -> object:
    from burden.capture.agents import HERE
    from burden.capture.settings import open_machine

    arguments.machine = HERE
    with open_machine(settings_of(arguments)) as arguments.machine:
        return handler(arguments)


def _address(text: str) -> str:
    # Given none, Dask would start a cluster of its own, and an unset variable would pass unnoticed.
    if not text.strip():
        raise argparse.ArgumentTypeError("is empty; give an address such as tls://host:8786")
    return text.strip()


def choice_of(arguments: Arguments) -> "Choice":
    from burden.capture.agents import Choice

    return Choice(
        arguments.host,
        arguments.model,
        arguments.base_url,
        arguments.model_script,
        "anthropic" if arguments.protocol == "anthropic" else "chat",
        arguments.host_command,
    )


def judge_of(arguments: Arguments) -> "Agent | None":
    from burden.capture.agents import HERE, Choice, agent_for
    from burden.capture.gateway.endpoint import check_url
    from burden.core.errors import InputError

    host, model = arguments.judge_host, arguments.judge_model
    url, protocol = arguments.judge_base_url, arguments.judge_protocol
    if (host, model, url, protocol) == (None,) * 4:
        return None
    if host != "claude-code" and not (model or "").strip():
        raise InputError("USAGE", "The judge has no default model. Name one with --judge-model.")
    if host == "claude-code" and protocol == "openai":
        raise InputError("USAGE", "--judge-host claude-code speaks anthropic. Leave out --judge-protocol.")
    if url is not None:
        check_url(url, "--judge-base-url")
    choice = Choice([host or "api"], model, url, protocol="anthropic" if protocol == "anthropic" else "chat")
    return agent_for(choice.hosts[0], choice, getattr(arguments, "machine", HERE))


def settings_of(arguments: Arguments) -> "Settings":
    from burden.capture.settings import Settings

    return Settings(
        arguments.jobs or (0 if arguments.scheduler else min(4, os.cpu_count() or 1)),
        arguments.timeout,
        arguments.retries,
        arguments.max_cost,
        arguments.max_tokens,
        arguments.fresh,
        arguments.no_sandbox,
        arguments.scheduler,
        arguments.machine,
    )


def plan_text(
    plan: Sequence["Planned"],
    format_name: str,
    reach: "Reach | None" = None,
    findings: Sequence["Finding"] = (),
    forecast: "Forecast | None" = None,
) -> str:
    """No report, since nothing was judged. `reach` is what a suite asks of the machine."""
    from burden.capture.gateway.endpoint import shown_url
    from burden.cli.plain_lines import plain_lines
    from burden.core.errors import place
    from burden.render.json import dump
    from burden.render.text import table_lines

    trials, on_record = sum(one.trials for one in plan), sum(one.on_record for one in plan)
    asked = {key: [*map(str, values)] for key, values in reach._asdict().items()} if reach else {}
    urls = [
        None if one.agent.script else shown_url(one.agent.protocol, one.agent.endpoint.base_url)
        for one in plan
    ]
    if format_name == "json":
        rows = [
            {
                "host": one.host,
                "kind": one.kind,
                "trials": one.trials,
                "onRecord": one.on_record,
                "endpoint": url,
            }
            for one, url in zip(plan, urls, strict=True)
        ]
        data = {"dryRun": True, "trials": trials, "onRecord": on_record, "plan": rows}
        data |= forecast.data if forecast else {}
        data |= {"findings": [one._asdict() for one in findings]} if findings else {}
        return dump(data | ({"reach": asked} if asked else {})).rstrip()
    cells = [(*map(str, one[:4]), url or "a model script") for one, url in zip(plan, urls, strict=True)]
    table = Table(("Host", "Kind", "Trials", "On record", "Endpoint"), cells)
    lines = [
        f"{count(trials, 'trial')} with a model: {on_record:,} on record, {trials - on_record:,} to run."
    ]
    lines += table_lines(table) if plan else ()
    lines += [plain_lines(forecast.lines)] if forecast else ()
    for key, values in asked.items():
        if values:
            lines += ["", f"{_REACH_TITLES[key]}:", plain_lines(f"  {value}" for value in values)]
    for one in findings:
        lines += [
            "",
            plain_lines([f"{one.severity} {one.code}  {place(one.path, one.line)}", f"  {one.message}"]),
        ]
    return "\n".join(lines)
