"""A cluster as a place to run attempts."""

import os
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from burden.capture.agents import HERE, Machine, needs_key
from burden.capture.cluster.client import SchedulerClient
from burden.capture.cluster.messages import CommandFiles, Requirements, TrialRequest
from burden.capture.cluster.workers import Workers, cannot_serve, no_worker_can
from burden.capture.executor import Executor, Installed, LostError, NoSlotError, Slot
from burden.capture.hosts.command import CommandHost
from burden.capture.sandbox import Sandbox
from burden.capture.sandbox.programs import interpreter_of
from burden.capture.shared_mounts import SharedMounts
from burden.capture.store import Store
from burden.capture.trial import Agent, AttemptLimits, Record, Trial
from burden.capture.wire.model import Protocol
from burden.core.errors import InputError

_NEVER = threading.Event()


@contextmanager
def open_cluster(
    address: str, shared_mounts: SharedMounts | None, jobs: int, base: Path, *, no_sandbox: bool
) -> Iterator["Cluster"]:
    with closing(SchedulerClient(address)) as client, TemporaryDirectory(prefix="burden-outbox-") as folder:
        uploads = SharedMounts(Store(Path(folder)))
        shared_mounts = shared_mounts or uploads
        workers = Workers(client, [uploads.store, shared_mounts.store], keeps_to_threads=not jobs)
        yield Cluster(RemoteSandbox(workers, uploads, no_sandbox=no_sandbox), shared_mounts, jobs, base)


class RemoteSandbox(Sandbox):
    """What the workers' sandbox is, and whether it works. Commands reach it as trials."""

    def __init__(self, workers: Workers, uploads: SharedMounts, *, no_sandbox: bool) -> None:
        super().__init__(disabled=no_sandbox)
        self.workers, self.uploads = workers, uploads
        found = _ask_all(workers, lambda worker: workers.client.call(worker, "describe_sandbox", no_sandbox))
        self.description = _commonest(name for name, fault in found.values() if not fault) or "none"
        faults = {worker: fault for worker, (_, fault) in found.items() if fault}
        self.unavailable = no_worker_can(faults) if len(faults) == len(found) else None
        self.needs = Requirements(no_sandbox, self.description)

    @cached_property
    def _proof(self) -> str | None:
        try:
            with self.workers.acquire(self.needs._replace(watcher=True), _NEVER):
                return None
        except NoSlotError as error:
            return str(error)


class Cluster(Executor, Machine):
    def __init__(self, sandbox: RemoteSandbox, shared_mounts: SharedMounts, jobs: int, base: Path) -> None:
        super().__init__(sandbox, shared_mounts, jobs, base)
        self._workers, self._uploads, self._needs = sandbox.workers, sandbox.uploads, sandbox.needs
        self._packed: dict[tuple[tuple[str, ...], Path], CommandFiles | None] = {}
        self._lock = threading.Lock()

    @property
    def slots(self) -> int:
        return self.jobs or max(1, sum(self._workers.client.workers.values()))

    def version_of(self, agent: Agent, base: Path = Path()) -> str:
        command_files = self._command_files(agent, base)

        def version_on(worker: str) -> Any:
            self._workers.send(worker, [command_files.digest] if command_files else [])
            return self._workers.client.call(worker, "version_of", agent, command_files)

        return _commonest(_ask_all(self._workers, version_on).values())

    def inherited_url(self, protocol: Protocol) -> str | None:
        """That of most workers, since the keys are theirs. The others are then unfit."""
        ask = self._workers.client.call
        found = _ask_all(self._workers, lambda worker: ask(worker, "inherited_url", protocol) or "-")
        url = _commonest(found.values())
        return None if url == "-" else url

    def installed(self) -> Installed:
        """What most workers have. The others are then unfit for a trial that depends on it."""
        ask = self._workers.client.call
        found = _ask_all(self._workers, lambda worker: ask(worker, "installed", self._needs.no_sandbox))
        return Installed(*map(_commonest, zip(*found.values(), strict=True)))

    def why_not_ready(self, agent: Agent, base: Path = Path()) -> str | None:
        if not agent.version:
            return f"On the workers, {HERE.why_not_ready(agent)}"
        try:
            with self._workers.acquire(self._needs_of(Trial(agent, ()), base)._replace(key=True), _NEVER):
                return None
        except NoSlotError as error:
            return str(error)

    @contextmanager
    def slot(self, trial: Trial, stop: threading.Event) -> Iterator[Slot]:
        needs, workers = self._needs_of(trial, self.base), self._workers

        def attempt(bounds: AttemptLimits) -> Record:
            request = TrialRequest(trial, bounds.timeout)
            try:
                record: Record = workers.run_task(worker, needs, request, bounds.budget, bounds.stop)
                if record.built:
                    self.shared_mounts.store.put(workers.client.call(worker, "get", record.built) or b"")
            except LostError as error:
                workers.warn(f"An attempt on worker {worker} was lost ({error}). It stays on record.")
                raise
            return record

        with workers.acquire(needs, stop) as worker:
            yield attempt

    def _needs_of(self, trial: Trial, base: Path) -> Requirements:
        return self._needs._replace(
            key=bool(trial.job) or needs_key(trial.agent),
            agent=None if trial.job else trial.agent,
            command_files=self._command_files(trial.agent, base),
            shared=tuple(dict.fromkeys(trial.shared.values())),
            packages=trial.packages,
            watcher=trial.watch is not None,
        )

    def _command_files(self, agent: Agent, base: Path) -> CommandFiles | None:
        with self._lock:
            if (key := (agent.command, base)) not in self._packed:
                self._packed[key] = self._pack(CommandHost(agent.protocol, *key)) if agent.command else None
            return self._packed[key]

    def _pack(self, host: CommandHost) -> CommandFiles | None:
        words = {}
        with TemporaryDirectory(prefix="burden-") as folder:
            for place, word in enumerate(host.argv):
                flag = word[: word.find("=") + 1] if word.startswith("-") else ""
                path = Path(word.removeprefix(flag))
                # A compiled program needs its libraries, so the worker's own is used.
                if path in host.files and (place or interpreter_of(path)):
                    os.makedirs(f"{folder}{path.parent}", exist_ok=True)
                    shutil.copy2(path, f"{folder}{path}")
                    words[place] = (flag, str(path))
            return CommandFiles(self._uploads.pack(Path(folder)), words) if words else None


def _ask_all(workers: Workers, question: Callable[[str], Any]) -> dict[str, Any]:
    answers, faults = {}, {}
    try:
        present = workers.present(_NEVER)
    except NoSlotError as error:
        raise InputError("CLUSTER-UNUSABLE", str(error)) from None
    with ThreadPoolExecutor(32) as pool:
        asked = {worker: pool.submit(question, worker) for worker in present}
    for worker, answer in asked.items():
        try:
            answers[worker] = answer.result()
        except LostError as error:
            faults[worker] = cannot_serve(error)
    if not answers:
        raise InputError("CLUSTER-UNUSABLE", no_worker_can(faults))
    return answers


def _commonest(values: Iterable[str]) -> str:
    """A tie goes the same way each time, so that a second run finds the first one's records."""
    counts = Counter(filter(None, values))
    return max(counts, key=lambda value: (counts[value], value), default="")
