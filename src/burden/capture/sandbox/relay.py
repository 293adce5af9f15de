"""Serve ports of the sandbox's loopback from outside.

Each listener is made inside and handed out before the command starts, so nothing of ours stays there.
"""

import selectors
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

# A loopback may lack IPv6, and a low port needs a right that the sandbox has dropped.
HAND_OUT_LISTENERS = """
import _signal, _socket as s, posix, sys
channel = s.socket(fileno=int(sys.argv[1]))
for place in sys.argv[2].split():
    host, _, port = place.rpartition(":")
    try:
        listener = s.socket(s.AF_INET6 if ":" in host else s.AF_INET)
        listener.bind((host, int(port)))
    except OSError:
        continue
    listener.listen(128)
    channel.sendmsg([b"."], [(s.SOL_SOCKET, s.SCM_RIGHTS, listener.fileno().to_bytes(4, sys.byteorder))])
channel.close()
for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
    _signal.signal(number, _signal.SIG_DFL)
posix.execv(sys.argv[3], sys.argv[3:])
"""
_MOST_CONNECTIONS = 64
"""At once, on one port. More wait their turn."""
_LAST_SECONDS = 2

Place = tuple[str, int]
Service = Callable[[socket.socket, "Relay"], None]


def to_gateway(gateway: Path) -> Service:
    def serve(client: socket.socket, relay: Relay) -> None:
        with relay.connect(socket.AF_UNIX, str(gateway)) as server:
            join(client, server, client.recv, server.recv)

    return serve


@contextmanager
def relay_from_sandbox(services: Mapping[Place, Service]) -> Iterator[tuple[int, str]]:
    """Yields the arguments of `HAND_OUT_LISTENERS`."""
    ours, theirs = socket.socketpair()

    def receive() -> Iterator[tuple[socket.socket, Service]]:
        while descriptors := socket.recv_fds(ours, 1, 1)[1]:
            listener = socket.socket(fileno=descriptors[0])
            yield listener, services[listener.getsockname()[:2]]

    with ours, theirs, Relay(receive()):
        try:
            yield theirs.fileno(), " ".join(f"{host}:{port}" for host, port in services)
        finally:
            theirs.shutdown(socket.SHUT_RDWR)


@contextmanager
def relay_from_loopback(gateway: Path) -> Iterator[str]:
    """With no sandbox, each run needs a port of its own. Yields the URL."""
    listener = socket.create_server(("127.0.0.1", 0))
    with Relay([(listener, to_gateway(gateway))]):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


class Relay:
    """At its end every connection is cut, and what callers had sent by then is still read."""

    def __init__(self, listeners: Iterable[tuple[socket.socket, Service]]) -> None:
        self._open: set[socket.socket] = set()
        self._lock = threading.Lock()
        self._has_ended = False
        self._end, self._end_signal = socket.socketpair()
        self._threads: set[threading.Thread] = set()
        self._start(self._receive, listeners)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._has_ended = True
            for end in self._open:
                _cut(end)
        self._end_signal.close()
        # Only a name's lookup cannot be cut. Its thread connects to nothing afterwards.
        deadline = time.monotonic() + _LAST_SECONDS
        while (threads := list(self._threads)) and time.monotonic() < deadline:
            threads[0].join(deadline - time.monotonic())
        self._end.close()

    @contextmanager
    def connect(self, family: int, address: str | Place) -> Iterator[socket.socket]:
        with socket.socket(family) as server, self._holding(server):
            if self._has_ended:
                raise ConnectionAbortedError
            server.settimeout(10)
            server.connect(address)
            server.settimeout(None)
            yield server

    @contextmanager
    def _holding(self, end: socket.socket) -> Iterator[None]:
        if end.family != socket.AF_UNIX:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._lock:
            self._open.add(end)
            if self._has_ended:
                _cut(end)
        try:
            yield
        finally:
            with self._lock:
                self._open.remove(end)

    def _start(self, work: Callable[..., object], *arguments: object) -> None:
        def run() -> None:
            with suppress(OSError):
                work(*arguments)
            with self._lock:
                self._threads.remove(thread)

        thread = threading.Thread(target=run, name="relay", daemon=True)
        with self._lock:
            thread.start()
            self._threads.add(thread)

    def _receive(self, listeners: Iterable[tuple[socket.socket, Service]]) -> None:
        for listener, service in listeners:
            self._start(self._accept, listener, service)

    def _accept(self, listener: socket.socket, service: Service) -> None:
        room = threading.Semaphore(_MOST_CONNECTIONS)

        def serve(client: socket.socket) -> None:
            with client, suppress(OSError), self._holding(client):
                service(client, self)
            room.release()

        with listener, selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            selector.register(self._end, selectors.EVENT_READ)
            while room.acquire() and any(key.fileobj is listener for key, _ in selector.select()):
                self._start(serve, listener.accept()[0])


def join(
    client: socket.socket, server: socket.socket, asked: Callable[[int], bytes], told: Callable[[int], bytes]
) -> None:
    """`asked` reads from the client, and `told` from the server."""
    replies = threading.Thread(target=_pump, args=(told, client), name="relay", daemon=True)
    replies.start()
    _pump(asked, server)
    replies.join()


def _pump(read: Callable[[int], bytes], sink: socket.socket) -> None:
    with suppress(OSError):
        while data := read(65536):
            sink.sendall(data)
    _cut(sink, socket.SHUT_WR)


def _cut(end: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with suppress(OSError):
        end.shutdown(how)
