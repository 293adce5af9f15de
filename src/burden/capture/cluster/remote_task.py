"""One piece of work on a worker. It lives only while its client keeps asking after it."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from burden.capture.cluster.messages import BudgetCheck, Charge, Finished
from burden.capture.gateway import Budget
from burden.capture.wire.model import Reply

LEASE_SECONDS = 20
_POLL_SECONDS = 0.5


class RemoteTask(Budget):
    """As a budget it asks the client's, so all workers draw on one and none spends behind a dead client."""

    def __init__(self, work: Callable[["RemoteTask"], object], forget: Callable[[], object]) -> None:
        super().__init__()
        self.stop = threading.Event()
        self._work, self._forget = work, forget
        self._messages: queue.SimpleQueue[BudgetCheck | Charge | Finished | Exception] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._is_asking = False
        self._heard = time.monotonic()
        self._over = threading.Event()

    def start(self) -> None:
        for target in (self._run, self._expire):
            threading.Thread(target=target, daemon=True).start()

    def follow(self, answer: str | None, stop: bool) -> BudgetCheck | Charge | Finished | None:
        """Takes the answer to the last question, and gives the next message if any comes soon."""
        self._heard = time.monotonic()
        if stop:
            self.stop.set()
        if self._is_asking:
            self._answers.put(answer)
        message = None
        with suppress(queue.Empty):
            message = self._messages.get(timeout=_POLL_SECONDS)
        self._is_asking = isinstance(message, BudgetCheck | Charge)
        if self._over.is_set():
            raise TimeoutError("the client was silent for too long")
        if isinstance(message, Finished | Exception):
            self._end()
        if isinstance(message, Exception):
            raise message
        return message

    def why_spent(self) -> str | None:
        return self._ask(BudgetCheck())

    def spend(self, reply: Reply, cost: float | None) -> str | None:
        return self._ask(Charge(Reply("", usage=reply.usage, model=reply.model), cost))

    def _ask(self, question: BudgetCheck | Charge) -> str | None:
        with self._lock:
            self._messages.put(question)
            while not self._over.is_set():
                with suppress(queue.Empty):
                    return self._answers.get(timeout=_POLL_SECONDS)
        return "The client is gone."

    def _run(self) -> None:
        try:
            self._messages.put(Finished(self._work(self)))
        except Exception as error:
            self._messages.put(error)

    def _expire(self) -> None:
        while not self._over.wait(1):
            if time.monotonic() > self._heard + LEASE_SECONDS:
                self._end()

    def _end(self) -> None:
        self._over.set()
        self.stop.set()
        self._forget()
