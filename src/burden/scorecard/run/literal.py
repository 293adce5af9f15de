"""The literal run: each step's `run`, as a script for a host that has one shell and asks no model."""

from collections.abc import Iterator
from pathlib import Path
from posixpath import dirname, join, normpath

from msgspec.structs import replace

from burden import __version__
from burden.capture.causes import cause_of
from burden.capture.gateway import Endpoint
from burden.capture.scripted import Script, ScriptRule, Step
from burden.capture.trial import Agent, Record, Trial
from burden.core.errors import InputError
from burden.core.matchers.actions import clipped
from burden.core.report import Report
from burden.core.shell.lines import whole_commands
from burden.scorecard.circumstances import Circumstances, Stop
from burden.scorecard.control import HOST, MODEL
from burden.scorecard.marks import stale_steps
from burden.scorecard.protocol import Protocol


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


def as_literal(known: Circumstances, protocol: Protocol, trial: Trial, record: Record) -> Circumstances:
    files = {name: blob.data for name, blob in trial.files.items()}
    files |= {link: files.get(normpath(join(dirname(link), to)), b"") for link, to in trial.links.items()}
    known = replace(known, model=MODEL, stale=list(stale_steps(protocol.steps, files)))
    results = (event for event in record.events if event.kind == "tool-result")
    for (step, command), event in zip(_commands(protocol), results, strict=False):
        if not event.ok:
            return replace(known, stop=Stop(step, clipped(command), event.order, _said(event.text, record)))
    return known


def _said(result: str, record: Record) -> str:
    status, _, output = result.strip().partition("\n")
    said = f"{status}." + (f" It said: {cause.removesuffix('.')}." if (cause := cause_of(output)) else "")
    refused = ", ".join(sorted({one.target for one in record.connections if one.problem == "not allowed"}))
    return said + f" The room refused {refused}, which `allow.network` does not list." * bool(refused)


def labelled(report: Report) -> Report:
    result = report.headline.partition(" This is a fixture")[0]
    headline = f"The literal control, not an agent's run: the commands ran as written. {result}"
    tables = [table for table in report.tables if table.columns[0] not in ("Dimension", "Chronology")]
    return report._replace(
        headline=headline, tables=tables, closing=None, data={**report.data, "literal": True}
    )
