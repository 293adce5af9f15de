"""The Unix socket that a trial's host talks to."""

import os
import selectors
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from burden.capture.gateway.budget import Budget
from burden.capture.gateway.caller import RequestHandler
from burden.capture.gateway.endpoint import Endpoint
from burden.capture.gateway.model import Hooks
from burden.capture.gateway.relay import Relay
from burden.capture.gateway.waits import EndpointWaits
from burden.capture.wire.model import Protocol

# A socket's whole path must fit in 108 bytes, or 104 on macOS.
_LONGEST_PARENT = 70
_MOST_CONNECTIONS = 128
_GRACE = 1.0


@contextmanager
def open_gateway(
    protocol: Protocol,
    endpoint: Endpoint | None,
    budget: Budget,
    hooks: Hooks,
    stop: threading.Event,
    waits: EndpointWaits | None = None,
) -> Iterator[Path]:
    """With no endpoint, `hooks.before` must answer everything. After `stop`, no new request is served."""
    relay = Relay(protocol, endpoint, budget, hooks, stop, waits or EndpointWaits())
    parent = None if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_PARENT else "/tmp"
    with tempfile.TemporaryDirectory(prefix="burden-", dir=parent) as folder:
        path = Path(folder, "gateway.sock")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
            listener.listen(_MOST_CONNECTIONS)
            server = _Server(listener, relay)
            try:
                yield path
            finally:
                relay.close()
                server.close()
    if relay.unreported:
        raise relay.unreported


class _Server:
    """Unlike socketserver, it closes without polling, and cuts the connections that are open."""

    def __init__(self, listener: socket.socket, relay: Relay) -> None:
        self._listener = listener
        self._relay = relay
        self._connections: dict[threading.Thread, socket.socket] = {}
        self._lock = threading.Lock()
        self._wake, self._woken = socket.socketpair()
        self._acceptor = threading.Thread(target=self._accept, name="gateway", daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        self._wake.close()
        self._acceptor.join()
        with self._lock:
            for connection in self._connections.values():
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        # Only a name lookup or a connect cannot be cut. It ends by itself, and then sends nothing.
        until = time.monotonic() + _GRACE
        for thread in self._connections:
            thread.join(max(0.0, until - time.monotonic()))

    def _accept(self) -> None:
        with self._woken, selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            selector.register(self._woken, selectors.EVENT_READ)
            while all(key.fileobj is self._listener for key, _ in selector.select()):
                with suppress(OSError):
                    self._admit(self._listener.accept()[0])

    def _admit(self, connection: socket.socket) -> None:
        self._connections = {thread: held for thread, held in self._connections.items() if thread.is_alive()}
        if len(self._connections) >= _MOST_CONNECTIONS:
            connection.close()
            return
        thread = threading.Thread(target=self._serve, args=(connection,), name="gateway", daemon=True)
        self._connections[thread] = connection
        thread.start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            # The host hung up, or sent a target that is no URL. Either way it asked the model nothing.
            with suppress(OSError, ValueError):
                RequestHandler(connection, self._relay.serve)
        finally:
            with self._lock:
                connection.close()
