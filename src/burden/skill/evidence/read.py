"""Reads the evidence files, and refuses those that are not in the format."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from burden.core.documents import Document, Steps, parse_json
from burden.core.files import decode
from burden.core.typed import convert, convert_versioned
from burden.skill import layout
from burden.skill.evidence.model import CAPTURE_VERSION, Artifacts, Cases, Checks, EvidenceFile, Hosts, Layer

F = TypeVar("F", bound=EvidenceFile)


class Evidence(NamedTuple):
    cases: Cases
    artifacts: Artifacts
    checks: Checks
    hosts: Hosts
    values: dict[str, Any]
    """All five files as parsed, by path. Digests are over these, unknown keys included."""


def parse_evidence(documents: Mapping[str, Document]) -> Evidence:
    return Evidence(
        _cases(documents[layout.CASES]),
        _artifacts(documents[layout.ARTIFACTS]),
        _checks(documents[layout.CHECKS]),
        _hosts(documents[layout.HOSTS]),
        {path: document.value for path, document in documents.items()},
    )


def parse_held(path: str, document: Document) -> EvidenceFile:
    parsers = {
        layout.CASES: _cases,
        layout.ARTIFACTS: _artifacts,
        layout.CHECKS: _checks,
        layout.HOSTS: _hosts,
    }
    return parsers[path](document)


def parse_file(data: bytes, path: str) -> Document:
    return parse_json(decode(data, path), path)


def _typed(document: Document, kind: type[F], *layers: Layer) -> F:
    if isinstance(document.value, dict) and "captureVersion" in document.value:
        file = convert_versioned(document, kind, "captureVersion", CAPTURE_VERSION)
    else:
        file = convert(document, kind)
    for index, gap in enumerate(file.gaps):
        # No layer would report it, and yet it would excuse what is missing from this one.
        if gap.layer not in layers:
            message = f"This file holds no evidence for `{gap.layer}`. Name {' or '.join(layers)}."
            raise document.error(("gaps", index, "layer"), message)
    return file


def _cases(document: Document) -> Cases:
    cases = _typed(document, Cases, "triggering")
    _require_unique(document, "cases", [case.id for case in cases.cases])
    _require_some(document, cases, "cases", "triggering")
    cannot_pass = any(gap.layer == "triggering" for gap in cases.gaps)
    for host in dict.fromkeys(case.observed_on for case in cases.cases):
        if len({case.expected for case in cases.cases if case.observed_on == host}) < 2 and not cannot_pass:
            raise document.error(("cases",), "Give at least one positive case and one near-miss negative.")
    captured = cases.evaluation_mode == "captured-observations"
    for index, case in enumerate(cases.cases):
        predictions = case.observed_predictions if captured else case.scripted_predictions
        extra = len(predictions or ()) - cases.runs
        if (captured or predictions is not None) and (extra < 0 or (extra and not cases.decision_rule)):
            steps: Steps = ("cases", index, "observedPredictions" if captured else "scriptedPredictions")
            raise document.error(steps, f"Give exactly one boolean for each of the {cases.runs} runs.")
    return cases


def _artifacts(document: Document) -> Artifacts:
    artifacts = _typed(document, Artifacts, "artifact")
    if artifacts.tasks is not None:
        _require_unique(document, "tasks", [task.id for task in artifacts.tasks])
        _require_some(document, artifacts, "tasks", "artifact")
    for key in ("tasks", "plannedRuns", "minimumRepeatRate") if artifacts.decision_rule else ():
        if document.value.get(key) is None:
            raise document.error(("decisionRule",), f"This rule needs `{key}`. Capture the evidence again.")
    return artifacts


def _checks(document: Document) -> Checks:
    checks = _typed(document, Checks, "scripts", "safety")
    _require_unique(document, "scriptChecks", [check.id for check in checks.script_checks])
    _require_unique(document, "safetyChecks", [check.id for check in checks.safety_checks])
    _require_some(document, checks, "scriptChecks", "scripts")
    _require_some(document, checks, "safetyChecks", "safety")
    return checks


def _hosts(document: Document) -> Hosts:
    hosts = _typed(document, Hosts, "portability")
    _require_unique(document, "hosts", [host.name.strip().casefold() for host in hosts.hosts])
    _require_some(document, hosts, "hosts", "portability")
    return hosts


def _require_unique(document: Document, key: str, names: Sequence[str]) -> None:
    seen: set[str] = set()
    for index, name in enumerate(names):
        if name in seen:
            raise document.error((key, index), f"`{name}` appears twice. Give each entry its own name.")
        seen.add(name)


def _require_some(document: Document, file: EvidenceFile, key: str, layer: Layer) -> None:
    if not document.value[key] and not any(gap.layer == layer for gap in file.gaps):
        raise document.error((key,), "The list is empty. Give at least one entry.")
