"""Where attempts run. This is the user's own machine; `cluster` has the other kind."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from burden.capture.attempt.execute import execute
from burden.capture.sandbox import Sandbox
from burden.capture.shared_mounts import SharedMounts
from burden.capture.trial import Bounds, Record, Trial

MOST_LOSSES = 3
"""After which the trial itself is taken to be what kills its workers."""

Slot = Callable[[Bounds], Record]
"""Makes one attempt."""


class NoSlotError(Exception):
    """Nothing was started, and waiting will not help."""


class LostError(Exception):
    """The attempt may have started, and its record will never come."""


class Executor:
    def __init__(self, sandbox: Sandbox, shared_mounts: SharedMounts, jobs: int, base: Path) -> None:
        self.sandbox, self.shared_mounts, self.jobs, self.base = sandbox, shared_mounts, jobs, base

    @property
    def slots(self) -> int:
        return self.jobs

    @contextmanager
    def slot(self, trial: Trial, stop: threading.Event) -> Iterator[Slot]:
        yield lambda bounds: execute(trial, self.sandbox, bounds, self.shared_mounts, self.base)
