"""Makes one attempt, at an agent's trial or at a job."""

from pathlib import Path
from tempfile import TemporaryDirectory

from burden.capture.attempt.agent import AgentAttempt
from burden.capture.attempt.job import run_job, unrecordable
from burden.capture.sandbox import Sandbox
from burden.capture.shared_mounts import SharedMounts
from burden.capture.store import Store
from burden.capture.trial import (
    Bounds,
    Record,
    Trial,
)
from burden.core.errors import InputError


def execute(
    trial: Trial,
    sandbox: Sandbox,
    bounds: Bounds,
    shared_mounts: SharedMounts | None = None,
    base: Path = Path(),
) -> Record:
    with TemporaryDirectory(prefix="burden-trial-") as folder:
        scratch = Path(folder).resolve()
        shared_mounts = shared_mounts or SharedMounts(Store(scratch / "store"))
        try:
            mounts = shared_mounts.mounts(trial.shared)
            attempt = None if trial.job else AgentAttempt(trial, sandbox, bounds, scratch, mounts, base)
        except InputError as error:
            return Record("blocked", error.message, lasting=True)
        try:
            record = attempt.run() if attempt else run_job(trial, sandbox, bounds, shared_mounts, scratch)
        except InputError as error:
            outcomes = attempt.outcomes if attempt else []
            record = unrecordable(error, [escape for one in outcomes for escape in one.escapes])
        return attempt.let_stand(record) if attempt and (trial.clean_room or trial.stands) else record
