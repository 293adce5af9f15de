"""Picks a worker for each task, and runs the task there."""

import os
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from burden.capture.cluster.client import SchedulerClient
from burden.capture.cluster.messages import BudgetCheck, Charge, Finished, Requirements, TrialRequest
from burden.capture.executor import LostError, NoSlotError
from burden.capture.gateway import Budget
from burden.capture.store import Store
from burden.capture.trial import INTERRUPTED

_SILENCE_SECONDS = 120
"""After which a worker that the scheduler still lists is given up. A large record must arrive within it."""
NO_WORKERS = "The cluster has no workers, or its scheduler is gone. Start one with `dask worker ADDRESS`."


class Workers:
    def __init__(self, client: SchedulerClient, stores: Sequence[Store], *, keeps_to_threads: bool) -> None:
        self.client, self._stores, self._keeps_to_threads = client, stores, keeps_to_threads
        self._busy: Counter[str] = Counter()
        self._freed = threading.Condition()
        self._sending: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._warned: set[str] = set()

    def present(self, stop: threading.Event) -> dict[str, int]:
        """Waits a while if there are none, since one may be starting."""
        while not (workers := self.client.workers):
            with self._freed:
                if time.monotonic() > self.client.last_had_workers + self.client.connect_timeout:
                    raise NoSlotError(NO_WORKERS)
                if stop.is_set():
                    raise NoSlotError(INTERRUPTED)
                self._freed.wait(0.1)
        return workers

    @contextmanager
    def acquire(self, needs: Requirements, stop: threading.Event) -> Iterator[str]:
        """A slot on a worker that meets the needs, and by now holds their files."""
        refused: dict[str, str] = {}
        while True:
            worker = self._take(refused, stop)
            try:
                if reason := self.why_unfit(worker, needs):
                    refused[worker] = reason
                    continue
                for other, why in refused.items():
                    self.warn(f"Worker {other} is left out. {why}")
                yield worker
                return
            finally:
                with self._freed:
                    self._busy[worker] -= 1
                    self._freed.notify_all()

    def why_unfit(self, worker: str, needs: Requirements) -> str | None:
        try:
            self.send(worker, [needs.command_files.digest] if needs.command_files else [])
            reason: str | None = self.client.call(worker, "why_unfit", needs, timeout=_SILENCE_SECONDS)
            if reason is None:
                self.send(worker, needs.shared)
        except LostError as error:
            return cannot_serve(error)
        return reason

    def send(self, worker: str, digests: Sequence[str]) -> None:
        if not digests:
            return
        with self._freed:
            one_at_a_time = self._sending[worker]
        with one_at_a_time:
            for digest in self.client.call(worker, "lacks", tuple(digests), timeout=_SILENCE_SECONDS):
                # If it is missing here too, the attempt says so.
                if data := next(filter(None, (store.get(digest) for store in self._stores)), None):
                    self.client.call(worker, "put", data)

    def run_task(
        self,
        worker: str,
        needs: Requirements,
        request: TrialRequest,
        budget: Budget,
        stop: threading.Event,
    ) -> Any:
        name, answer = os.urandom(16).hex(), None
        self.client.call(worker, "start", name, needs, request, timeout=_SILENCE_SECONDS)
        while True:
            try:
                message = self.client.call(
                    worker, "follow", name, answer, stop.is_set(), timeout=_SILENCE_SECONDS
                )
            except KeyboardInterrupt:  # A script case is waited for on the main thread.
                with suppress(LostError):
                    self.client.call(worker, "follow", name, INTERRUPTED, True, timeout=2)
                raise
            if isinstance(message, Finished):
                return message.result
            if isinstance(message, Charge):
                answer = budget.spend(message.reply, message.cost)
            elif isinstance(message, BudgetCheck):
                answer = budget.why_spent()

    def warn(self, message: str) -> None:
        with self._freed:
            if message not in self._warned:
                self._warned.add(message)
                print(message, file=sys.stderr, flush=True)

    def _take(self, refused: dict[str, str], stop: threading.Event) -> str:
        with self._freed:
            while not stop.is_set():
                workers = self.present(stop)
                load = {
                    name: self._busy[name] / size for name, size in workers.items() if name not in refused
                }
                if not load:
                    # One that has just died is still listed for a moment, and its successor is not yet.
                    self.client.refresh()
                    if self.client.workers == workers:
                        raise NoSlotError(no_worker_can({name: refused[name] for name in workers}))
                elif load[best := min(load, key=load.__getitem__)] < 1 or not self._keeps_to_threads:
                    self._busy[best] += 1
                    return best
                else:
                    self._freed.wait(0.25)
        raise NoSlotError(INTERRUPTED)


def cannot_serve(error: LostError) -> str:
    return f"It does not answer as this Burden would ({error}). Install the same release on every worker."


def no_worker_can(reasons: dict[str, str]) -> str:
    examples = {reason: worker for worker, reason in sorted(reasons.items())}
    return " ".join(["No worker can run it.", *(f"On {worker}: {why}" for why, worker in examples.items())])
