"""Calls to one worker, through the scheduler, each made at most once.

Dask runs a task again when its worker dies, and also when the worker that holds its result dies. An agent
would then be paid twice with nothing on record. So nothing here is a task: `Client.run` is never repeated.
"""

import asyncio
import logging
import pickle
import threading
import time
import warnings
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client

from burden import __version__
from burden.capture.cluster.worker_service import serve_burden
from burden.capture.executor import LostError
from burden.core.errors import InputError

_POLL_SECONDS = 0.25


class SchedulerClient:
    def __init__(self, address: str) -> None:
        self.workers: dict[str, int] = {}
        """The threads of each that takes work, by address."""
        self.connect_timeout = float(parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))
        self.last_had_workers = time.monotonic()
        self._present: set[str] = set()
        self._client: Any = None
        for name in ("distributed", "distributed.client"):  # Each failure is reported in our words.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="distributed")
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda *_: None)  # Dask's own futures, cut short as we close.
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._wait(self._connect(address))
        except Exception as error:
            self.close()
            cause = error.__cause__ or error
            raise InputError(
                "CLUSTER-UNUSABLE",
                f"No Dask scheduler could be reached at {address} ({str(cause) or type(cause).__name__}). "
                "Check that `dask scheduler` runs there and, for tls://, Dask's certificate settings.",
            ) from None

    def call(self, worker: str, method: str, *arguments: object, timeout: float | None = None) -> Any:
        """Calls a method of the worker's `WorkerService`."""
        try:
            return pickle.loads(self._wait(self._call(worker, method, pickle.dumps(arguments), timeout)))
        except Exception as error:
            raise LostError(f"{type(error).__name__}: {error}") from None

    def refresh(self) -> None:
        self._wait(self._look())

    def close(self) -> None:
        with suppress(Exception):
            self._wait(self._disconnect())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _wait(self, work: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _connect(self, address: str) -> None:
        self._client = Client(address, asynchronous=True, set_as_default=False)  # type: ignore[no-untyped-call]
        await asyncio.wait_for(self._client, 2 * self.connect_timeout)
        await self._look()
        self._watching = asyncio.create_task(self._watch())

    async def _disconnect(self) -> None:
        try:
            await asyncio.wait_for(self._client.close(), 2)
        finally:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=2)

    async def _look(self) -> None:
        try:
            found = (await asyncio.wait_for(self._client.scheduler.identity(), self.connect_timeout))[
                "workers"
            ]
        except Exception:  # The scheduler is gone, and with it every worker.
            found = {}
        self._present = set(found)
        self.workers = {name: one["nthreads"] for name, one in found.items() if one["status"] == "running"}
        if self.workers:
            self.last_had_workers = time.monotonic()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._look()

    async def _call(self, worker: str, method: str, payload: bytes, timeout: float | None) -> bytes:
        asked = self._client.run(serve_burden, __version__, method, payload, workers=[worker])
        answer = asyncio.ensure_future(asyncio.wait_for(asked, timeout))
        # The scheduler would go on trying to reach a worker that it knows to be dead.
        while not (await asyncio.wait([answer], timeout=_POLL_SECONDS))[0]:
            if worker not in self._present:
                answer.cancel()
                raise ConnectionError("it left the cluster")
        return bytes(answer.result()[worker])
