"""Which calls on sockets are escapes."""

import os
import re
from collections.abc import Sequence

from burden.capture.sandbox.layout import TEMPORARY, within
from burden.capture.sandbox.model import WORKSPACE, Escape
from burden.capture.sandbox.paths import Paths
from burden.capture.sandbox.trace import HEX, Call, text_between, unhex
from burden.capture.sandbox.writes import shown
from burden.core.hosts import host_and_port, parse_entry

CALLS = ("socket", "bind", "getsockname", "connect", "sendto", "sendmsg", "sendmmsg")
_INTERNET = re.compile(r'sin6?_port=htons\((\d+)\)[^"}]*"([^"]*)"')
_UNIX = re.compile(f'sun_path=(@?)"{HEX}"')
_PAYLOAD = re.compile(f'(?:>, |iov_base=)"{HEX}"')
_LIBC_SOCKETS = ("/var/run/nscd", "/run/nscd", "/run/systemd/userdb", "/var/lib/sss/pipes", "/dev/log")
_LOOPBACK = ("127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::")
_DNS_PORT = 53
_DNS_HEADER = 12


def queried_name(packet: bytes) -> str | None:
    labels, at = [], _DNS_HEADER
    while at < len(packet) and 0 < packet[at] < 64:
        labels.append(packet[at + 1 : at + 1 + packet[at]].decode("ascii", "backslashreplace"))
        at += 1 + packet[at]
    return ".".join(labels).lower() if labels and packet[at : at + 1] == b"\0" else None


def direct_connections(calls: Sequence[Call]) -> list[tuple[str, int]]:
    """Those that a command tried by itself, except to its own servers."""
    sockets = Network(Paths({}, lambda _: None), ())
    for call in calls:
        if call.name in ("bind", "getsockname"):
            sockets.see(call)
    tried = (place for call in calls if call.name == "connect" for place in _addresses(call))
    return [(parse_entry(host).host, port) for host, port in tried if port not in sockets.own_ports]


def _addresses(call: Call) -> list[tuple[str, int]]:
    return [
        (os.fsdecode(unhex(host)) if host.startswith("\\x") else host, int(port))
        for port, host in _INTERNET.findall(call.arguments)
    ]


class Network:
    def __init__(self, paths: Paths, allowed: Sequence[str]) -> None:
        self._paths = paths
        self._allowed = [parse_entry(entry) for entry in allowed]
        self._bound: set[str] = set()
        self.own_ports: set[int] = set()
        self._own_names: set[str] = set()
        self._resolvers: dict[str, tuple[str, int]] = {}
        self._asked: set[str] = set()
        self._escapes: dict[Escape, None] = {}

    def escapes(self) -> list[Escape]:
        for socket, address in self._resolvers.items():
            if socket not in self._asked:
                self._reach(*address)
        return list(self._escapes)

    def see(self, call: Call) -> None:
        socket = text_between("<", ">", call.arguments) or ""
        if call.name == "socket":
            if re.match(r"AF_PACKET|AF_INET6?, (SOCK_RAW|.*ICMP)", call.arguments):
                self._escapes[Escape("network", "a raw socket")] = None
        elif call.name in ("bind", "getsockname"):
            self._note_listener(call, socket)
        else:
            self._send(call, socket)

    def _note_listener(self, call: Call, socket: str) -> None:
        """A trial may talk to a server of its own."""
        if call.name == "bind" and call.succeeded:
            self._bound.add(socket)
        if socket in self._bound:
            self.own_ports.update(port for _, port in _addresses(call))
            self._own_names.update(name for _, name in _UNIX.findall(call.arguments))

    def _send(self, call: Call, socket: str) -> None:
        for host, port in _addresses(call):
            if port == _DNS_PORT:
                self._resolvers[socket] = (host, port)
                if host not in _LOOPBACK:
                    self._reach(host, port)
            elif host not in _LOOPBACK or port not in self.own_ports:
                self._reach(host, port)
        if socket in self._resolvers:
            for name in filter(None, map(queried_name, map(unhex, _PAYLOAD.findall(call.arguments)))):
                self._asked.add(socket)
                if name not in ("localhost", "trial") and not self._allows(name, None):
                    self._escapes[Escape("lookup", name)] = None
        for abstract, name in _UNIX.findall(call.arguments):
            path = os.fsdecode(unhex(name))
            path = "@" + path if abstract else self._paths.resolve(call.pid, path)
            if name not in self._own_names and not within(path, (*_LIBC_SOCKETS, *TEMPORARY, WORKSPACE)):
                self._escapes[Escape("network", shown(path))] = None

    def _reach(self, host: str, port: int) -> None:
        if not self._allows(host, port) and not (host in _LOOPBACK and self._allows("localhost", port)):
            self._escapes[Escape("network", host_and_port(host, port))] = None

    def _allows(self, host: str, port: int | None) -> bool:
        host = parse_entry(host).host if port else host
        return any(entry.covers(host, port) for entry in self._allowed)
