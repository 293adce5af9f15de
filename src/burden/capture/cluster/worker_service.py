"""Burden on a worker: its own sandbox, gateway, key and shared mounts."""

import asyncio
import logging
import pickle
import queue
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from burden import __version__
from burden.capture.agents import HERE
from burden.capture.attempt.execute import execute
from burden.capture.cluster.messages import (
    BudgetCheck,
    Charge,
    CommandFiles,
    Finished,
    Requirements,
    TrialRequest,
)
from burden.capture.executor import Installed, installed_in
from burden.capture.gateway import Budget
from burden.capture.sandbox import open_sandbox
from burden.capture.sandbox.process import after_death
from burden.capture.shared_mounts import SharedMounts
from burden.capture.store import Store
from burden.capture.trial import Agent, AttemptLimits, Record
from burden.capture.wire.model import Protocol, Reply


async def serve_burden(version: str, method: str, payload: bytes) -> bytes:
    """Every release must keep this name and its first argument, so that any two can tell that they differ."""
    if version != __version__:
        raise RuntimeError(f"it has Burden {__version__}, not {version}")
    service = _service()

    def answer() -> bytes:
        return pickle.dumps(getattr(service, method)(*pickle.loads(payload)))

    return await asyncio.get_running_loop().run_in_executor(service.threads, answer)


LEASE_SECONDS = 20
_POLL_SECONDS = 0.5


class RemoteTask(Budget):
    """One attempt on a worker. It lives only while its client keeps asking after it.

    As a budget it asks the client's, so all workers draw on one and none spends behind a dead client.
    """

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


class WorkerService:
    """Each public method is a call that a client can make."""

    def __init__(self, folder: Path) -> None:
        self.threads = ThreadPoolExecutor(2048)  # Made as needed. Most only wait for a message.
        self._cleanup = after_death('sleep 1; chmod -R u+rwX "$1"; rm -rf "$1"', str(folder))
        self._shared_mounts = SharedMounts(Store(folder / "store"))
        self._sandboxes = {disabled: open_sandbox(disabled=disabled) for disabled in (False, True)}
        self._tasks: dict[str, RemoteTask] = {}
        self._installed: dict[bool, Installed] = {}

    def describe_sandbox(self, no_sandbox: bool) -> tuple[str, str | None]:
        sandbox = self._sandboxes[no_sandbox]
        return sandbox.description, sandbox.unavailable

    def version_of(self, agent: Agent, command_files: CommandFiles | None) -> str:
        return HERE.version_of(self._with_command_files(agent, command_files))

    def inherited_url(self, protocol: Protocol) -> str | None:
        return HERE.inherited_url(protocol)

    def installed(self, no_sandbox: bool) -> Installed:
        """Measured again for each run, since a worker outlives many."""
        self._installed[no_sandbox] = installed_in(self._sandboxes[no_sandbox])
        return self._installed[no_sandbox]

    def why_unfit(self, needs: Requirements) -> str | None:
        description, unavailable = self.describe_sandbox(needs.no_sandbox)
        if unavailable or description != needs.sandbox:
            return unavailable or f"Its sandbox is {description}, not {needs.sandbox}."
        if needs.watcher and (fault := self._sandboxes[needs.no_sandbox].prove_watcher()):
            return fault
        if needs.packages and needs.packages not in (
            self._installed.get(needs.no_sandbox) or self.installed(needs.no_sandbox)
        ):
            return "Its Python, Node or Python packages are not the others'. Install the same everywhere."
        if (agent := needs.agent) is None:
            return None
        version = self.version_of(agent, needs.command_files)
        if version and version != agent.version:
            return f"Its {agent.host} is version {version}, not {agent.version}. Install the same everywhere."
        return HERE.why_not_ready(replace(agent, version=version)) if needs.key or not version else None

    def lacks(self, digests: tuple[str, ...]) -> list[str]:
        return [digest for digest in digests if not self._shared_mounts.store.has(digest)]

    def put(self, data: bytes) -> None:
        self._shared_mounts.store.put(data)

    def get(self, digest: str) -> bytes | None:
        return self._shared_mounts.store.get(digest)

    def start(self, name: str, needs: Requirements, request: TrialRequest) -> None:
        # Again, since another worker may have taken this address in the meantime.
        if reason := self.why_unfit(needs):
            raise RuntimeError(reason)

        work = partial(self._try, request, needs)
        task = self._tasks[name] = RemoteTask(work, lambda: self._tasks.pop(name, None))
        task.start()

    def follow(self, name: str, answer: str | None, stop: bool) -> object:
        if name not in self._tasks:
            raise LookupError("it was restarted, or the client was silent for too long")
        return self._tasks[name].follow(answer, stop)

    def _try(self, request: TrialRequest, needs: Requirements, task: RemoteTask) -> Record:
        trial = replace(
            request.trial, agent=self._with_command_files(request.trial.agent, needs.command_files)
        )
        bounds = AttemptLimits(request.timeout, task, task.stop)
        return execute(trial, self._sandboxes[needs.no_sandbox], bounds, self._shared_mounts)

    def _with_command_files(self, agent: Agent, command_files: CommandFiles | None) -> Agent:
        if command_files is None:
            return agent
        root = self._shared_mounts.mounts({"": command_files.digest})[""]
        words = dict(enumerate(agent.command))
        words |= {place: f"{flag}{root}{path}" for place, (flag, path) in command_files.words.items()}
        return replace(agent, command=tuple(words.values()))


@cache
def _service() -> WorkerService:
    # All that a trial writes goes under one folder, which can then be removed however the worker ends.
    tempfile.tempdir = tempfile.mkdtemp(prefix="burden-")
    # Dask logs each call, and there are two a second for each running trial.
    logging.getLogger("distributed.worker").addFilter(lambda line: line.args != (serve_burden.__name__,))
    return WorkerService(Path(tempfile.tempdir))
