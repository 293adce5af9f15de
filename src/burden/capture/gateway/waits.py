"""The time that an attempt loses to its endpoint."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class EndpointWaits:
    def __init__(self, stall: float = float("inf")) -> None:
        self.stall = stall
        """In seconds. A shorter silence is taken for the model's thinking."""
        self._lost: list[tuple[float, float]] = []
        self._last_heard: dict[object, float] = {}
        self._lock = threading.Lock()

    def lose(self, since: float) -> None:
        with self._lock:
            self._lost.append((since, time.monotonic()))

    @contextmanager
    def listening(self) -> Iterator[Callable[[], None]]:
        """For one request. Gives what to call whenever its reply gets further."""

        def heard() -> None:
            with self._lock:
                now = time.monotonic()
                if now - self._last_heard.get(heard, now) >= self.stall:
                    self._lost.append((self._last_heard[heard], now))
                self._last_heard[heard] = now

        heard()
        try:
            yield heard
        finally:
            heard()
            with self._lock:
                del self._last_heard[heard]

    def seconds(self, since: float = 0.0) -> float:
        """By the clock: requests that wait side by side count once."""
        with self._lock:
            now = time.monotonic()
            silent = [(last, now) for last in self._last_heard.values() if now - last >= self.stall]
            spans = sorted(self._lost + silent)
        total = 0.0
        for start, end in spans:
            total += max(0.0, end - max(start, since))
            since = max(since, end)
        return total
