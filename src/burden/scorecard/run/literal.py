"""The literal run: each step's `run`, as a script for a host that has one shell and asks no model."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from burden import __version__
from burden.capture.gateway import Endpoint
from burden.capture.scripted import Script, ScriptRule, Step
from burden.capture.trial import Agent, Record
from burden.core.errors import InputError
from burden.core.matchers.actions import clipped
from burden.core.report import Report
from burden.core.shell.lines import whole_commands
from burden.scorecard.circumstances import Circumstances, Stop
from burden.scorecard.control import HOST, MODEL
from burden.scorecard.protocol import Protocol

_LAST_LINES = 3


def literal_agent(protocol: Protocol, path: Path) -> Agent:
    calls = [Step(shell=command) for _, command in _commands(protocol)]
    if not calls:
        message = (
            "No step has a `run`. Add some, or draft them with `burden scorecard init --from README.md`."
        )
        raise InputError("DOCUMENT-INVALID", message, path)
    script = Script(1, [ScriptRule([*calls, Step(say="That was the last command.")])])
    return Agent(HOST, __version__, "chat", Endpoint(), script)


def _commands(protocol: Protocol) -> Iterator[tuple[str, str]]:
    """Each has a call of its own, so that the next cannot hide its failure."""
    for step in protocol.steps:
        for _, command in whole_commands((step.run or "").splitlines()):
            if not command.startswith("#"):
                yield step.id, command


def as_literal(known: Circumstances, protocol: Protocol, record: Record) -> Circumstances:
    results = (event for event in record.events if event.kind == "tool-result")
    for (step, command), event in zip(_commands(protocol), results, strict=False):
        if not event.ok:
            status, *lines = filter(None, map(str.strip, event.text.splitlines()))
            said = " / ".join(map(clipped, lines[-_LAST_LINES:]))
            stop = Stop(step, clipped(command), event.order, f"{status}." + f" It ends: {said}" * bool(said))
            return replace(known, model=MODEL, stop=stop)
    return replace(known, model=MODEL)


def labelled(report: Report) -> Report:
    result = report.headline.partition(" This is a fixture")[0]
    headline = f"The literal control, not an agent's run: the commands ran as written. {result}"
    tables = [table for table in report.tables if table.columns[0] not in ("Dimension", "Chronology")]
    return report._replace(
        headline=headline, tables=tables, closing=None, data={**report.data, "literal": True}
    )
