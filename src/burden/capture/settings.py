"""How the user asked for trials to be run, and the executor that this picks."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from burden.capture.agents import HERE, Machine
from burden.capture.executor import Executor
from burden.capture.sandbox import open_sandbox
from burden.capture.shared_mounts import SharedMounts
from burden.core.errors import InputError

if TYPE_CHECKING:
    from burden.capture.cluster.executor import Cluster


class Settings(NamedTuple):
    jobs: int = 1
    """With a scheduler, 0 is as many as its workers have threads."""
    timeout: float = 600
    retries: int = 2
    max_cost: float | None = None
    max_tokens: int | None = None
    fresh: bool = False
    no_sandbox: bool = False
    scheduler: str | None = None
    machine: Machine = HERE


def open_executor(settings: Settings, shared_mounts: SharedMounts) -> AbstractContextManager[Executor]:
    if settings.scheduler is None:
        return nullcontext(Executor(open_sandbox(disabled=settings.no_sandbox), shared_mounts, settings.jobs))
    return _open_cluster(settings.scheduler, settings, shared_mounts)


@contextmanager
def open_machine(settings: Settings) -> Iterator[Machine]:
    """An agent's version, endpoint and key are looked for where its trials will run."""
    if settings.scheduler is None:
        yield HERE
        return
    with _open_cluster(settings.scheduler, settings, None) as cluster:
        yield Machine(cluster.version_of, cluster.why_not_ready, cluster.inherited_url)


def _open_cluster(
    address: str, settings: Settings, shared_mounts: SharedMounts | None
) -> AbstractContextManager["Cluster"]:
    if find_spec("distributed") is None:
        raise InputError("CLUSTER-UNUSABLE", "--scheduler needs Dask. Run: pip install 'burden[cluster]'")
    from burden.capture.cluster.executor import open_cluster

    return open_cluster(address, shared_mounts, settings.jobs, no_sandbox=settings.no_sandbox)
