"""SWE-bench: the harness's report, and the leaderboard's results.json, which names only some instances."""

from collections.abc import Sequence
from typing import Any

import msgspec

from burden.cohort.compare.model import Attempt, Request, Source
from burden.cohort.compare.read.harness import RUN_INCOMPLETE, refuse_other_columns
from burden.core.documents import Document
from burden.core.errors import InputError
from burden.core.report import count
from burden.core.typed import convert

# The report's total makes rows that no file holds, so the size of the file does not bound them.
_MOST_INSTANCES = 1_000_000
_LEADERBOARD_KEYS = {
    "resolved",
    "no_generation",
    "generated",
    "no_logs",
    "with_logs",
    "install_fail",
    "reset_failed",
    "no_apply",
    "applied",
    "test_errored",
    "test_timeout",
}


class _Results(msgspec.Struct):
    resolved: list[str] = []
    resolved_ids: list[str] = []
    unresolved_ids: list[str] = []
    empty_patch_ids: list[str] = []
    error_ids: list[str] = []
    infra_failure_ids: list[str] = []
    incomplete_ids: list[str] = []
    no_generation: list[str] = []
    no_logs: list[str] = []
    install_fail: list[str] = []
    reset_failed: list[str] = []
    total_instances: int | None = None

    def outcomes(self) -> dict[str, float]:
        failed = self.unresolved_ids + self.empty_patch_ids + self.error_ids + self.no_generation
        return dict.fromkeys(
            failed + self.no_logs + self.install_fail + self.reset_failed, 0.0
        ) | dict.fromkeys(self.resolved + self.resolved_ids, 1.0)

    def names_every_instance(self) -> bool:
        named = self.outcomes().keys() | self.incomplete_ids
        return self.total_instances is not None and len(named) >= self.total_instances


def is_swebench(value: Any) -> bool:
    """Other harnesses list what was resolved too, and mean something else by it."""
    if not isinstance(value, dict):
        return False
    if isinstance(value.get("resolved_ids"), list):
        return "total_instances" in value
    return isinstance(value.get("resolved"), list) and (
        "no_generation" in value or value.keys() <= _LEADERBOARD_KEYS
    )


def read_swebench(documents: Sequence[Document], request: Request) -> list[Source]:
    """The files are read together, since an instance that one resolved is one that the other may omit."""
    refuse_other_columns(request, (), "SWE-bench results", documents[0].path)
    runs = [convert(document, _Results) for document in documents]
    instances = None
    if request.total is not None or not all(run.names_every_instance() for run in runs):
        instances = _all_instances(runs, request.total, documents[0].path)
    return [_source(run, instances, document.path) for run, document in zip(runs, documents, strict=True)]


def _all_instances(runs: list[_Results], total: int | None, path: str) -> list[str]:
    if total is None:
        stated = {run.total_instances for run in runs if run.total_instances is not None}
        if len(stated) != 1:
            message = "The files do not settle how many instances there were. Pass --total: 500 for Verified."
            raise InputError("USAGE", message, path)
        (total,) = stated
    named = sorted({unit for run in runs for unit in run.outcomes()})
    if not len(named) <= total <= _MOST_INSTANCES:
        message = (
            f"The files name {count(len(named), 'instance')}, so the total cannot be {total:,}. "
            "Check --total, and that both runs are of one dataset."
        )
        raise InputError("USAGE", message, path)
    return named + [f"(unnamed {number})" for number in range(total - len(named))]


def _source(run: _Results, instances: list[str] | None, path: str) -> Source:
    if both := sorted(set(run.resolved_ids) & set(run.unresolved_ids)):
        message = f"`{both[0]}` is both resolved and not. Give one run's report, or a row for each attempt."
        raise InputError("DOCUMENT-INVALID", message, path)
    faults = dict.fromkeys(run.infra_failure_ids, "the report lists an infrastructure failure")
    unbuilt = set(run.install_fail + run.reset_failed) - set(run.resolved)
    faults |= dict.fromkeys(unbuilt, "its environment could not be set up")
    outcomes = dict.fromkeys(instances or (), 0.0) | run.outcomes()
    crashed = set(run.error_ids) - set(run.resolved_ids)
    attempts = [
        Attempt(unit, path, success=won, crashed=unit in crashed).left_out(faults.get(unit))
        for unit, won in outcomes.items()
    ]
    fate = "They count as failures." if instances else "They are left out; --total counts them as failures."
    message = f"No prediction was submitted for {count(len(run.incomplete_ids), 'instance')}. {fate}"
    findings = [RUN_INCOMPLETE.finding(message, path)] if run.incomplete_ids else []
    return Source(attempts, {"unit": "instance", "success": "resolved"}, findings)
