"""Adds up tokens and dollars, for a run and for each attempt."""

import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from burden.capture.gateway import Budget
from burden.capture.store import Store
from burden.capture.wire.model import Reply, Usage
from burden.core.report import Report, Table

_SECONDS_BETWEEN_NOTES = 5


class Spent:
    """By this run: attempts that did not complete included, and reused records left out."""

    def __init__(self) -> None:
        self.attempts = self.reused = 0
        self.usage = Usage()
        self.cost: float | None = 0.0

    def add(self, usage: Usage, cost: float | None) -> None:
        self.usage, self.cost = total_usage([self.usage, usage]), total_cost([self.cost, cost])

    def added_to(self, report: Report) -> Report:
        if not self.attempts and not self.reused:
            return report
        usage = msgspec.structs.asdict(self.usage)
        usage["cacheWritten"] = usage.pop("cache_written")
        spent = {"attempts": self.attempts, "reused": self.reused, "tokens": usage, "costUsd": self.cost}
        counts = (self.attempts, self.reused, self.usage.input, self.usage.output)
        row = (
            *(f"{number:,}" for number in counts),
            "unpriced" if self.cost is None else f"${self.cost:.2f}",
        )
        table = Table(("Trials run", "Reused", "Tokens in", "Tokens out", "Cost"), [row])
        return report._replace(data={**report.data, "spent": spent}, tables=[*report.tables, table])


class Account(NamedTuple):
    """One command's limits and spending, for runners that take turns."""

    budget: Budget
    spent: Spent


class Allowance(NamedTuple):
    """What is left of a trial's own limits. To reach one is the trial's result, as a timeout is."""

    seconds: float
    why_spent: Callable[[Usage, float | None], str | None]
    """Given what this attempt has used and cost so far."""


class Journal(Budget):
    """One attempt's view of the run's budget. Keeps its time and spending on disk, in case it is lost."""

    def __init__(
        self, budget: Budget, store: Store, begun: Path | None, allowance: Allowance | None = None
    ) -> None:
        super().__init__()
        self._allowance = allowance
        self.limit_reached: str | None = None
        self.usage = Usage()
        self.known_cost: float | None = 0.0
        self._budget, self._store, self._begun = budget, store, begun
        self._started = time.monotonic()
        self._over = threading.Event()

    def __enter__(self) -> "Journal":
        threading.Thread(target=self._keep_time, daemon=True).start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self._note()
        with self._lock:
            self._over.set()

    def why_spent(self) -> str | None:
        if self._allowance:
            self.limit_reached = self._allowance.why_spent(self.usage, self.known_cost)
        return self.limit_reached or self._budget.why_spent()

    def spend(self, reply: Reply, cost: float | None) -> str | None:
        with self._lock:
            self.usage = total_usage([self.usage, reply.usage or Usage()])
            self.known_cost = total_cost([self.known_cost, cost])
        self._note()
        return self._budget.spend(reply, cost)

    def _keep_time(self) -> None:
        while not self._over.wait(_SECONDS_BETWEEN_NOTES):
            self._note()

    def _note(self) -> None:
        with self._lock:
            if self._begun and not self._over.is_set():
                seconds = round(time.monotonic() - self._started, 3)
                self._store.amend(self._begun, seconds=seconds, usage=self.usage, cost=self.known_cost)


def total_usage(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*map(msgspec.structs.astuple, usages), strict=True)))


def total_cost(costs: Iterable[float | None]) -> float | None:
    known = list(costs)
    return None if None in known else sum(cost or 0.0 for cost in known)
