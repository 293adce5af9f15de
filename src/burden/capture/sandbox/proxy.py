"""Open a command's `hosts` from outside the sandbox, and record each connection."""

import base64
import os
import re
import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import getproxies, proxy_bypass

from burden.capture.sandbox import online
from burden.capture.sandbox.addresses import LOCALHOST, is_covered, is_named, literal_addresses, opens
from burden.capture.sandbox.model import GATEWAY_PORT, PROXY_PORT, Connection, Escape
from burden.capture.sandbox.relay import Place, Relay, Service, join
from burden.core.hosts import Address, address_of, host_and_port, parse_entry

_NOT_ALLOWED = "not allowed"
_PROBLEMS: dict[type, str] = {
    ConnectionRefusedError: "refused",
    TimeoutError: "timed out",
    ConnectionAbortedError: "the run ended first",
}
_REQUEST = re.compile(r"(\S+) (?:(\w+)://(?:[^/?#\s]*@)?)?([^/?#\s]+)(\S*) (HTTP/1\.[01])\r?\n")
_HOP_BY_HOP = re.compile(rb"(?i)(connection|keep-alive|proxy-[\w-]+|host) *:")
_LINE_BYTES, _MOST_HEADERS = 65536, 256
_FIRST_FREE_PORT = 1024
_BUNDLE = "/etc/ssl/trusted.pem"
_BUNDLE_NAMES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "PIP_CERT", "GIT_SSL_CAINFO"),
)
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")


class _NotMadeError(Exception):
    """Why a connection was not made."""


class Proxy:
    def __init__(self, hosts: Sequence[str], scratch: Path) -> None:
        self._entries = [parse_entry(host) for host in hosts]
        self._asked: list[list[str]] = []
        """Each target, and its problem so far."""
        url = f"http://127.0.0.1:{PROXY_PORT}"
        # The gateway and the command's own servers are on the sandbox's loopback.
        names = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1,0.0.0.0,trial"}
        self.variables = {**names, **{name.upper(): names[name] for name in names}, "NODE_USE_ENV_PROXY": "1"}
        self.files: dict[str, Path] = {}
        if certificates := _trusted_certificates():
            self.files[_BUNDLE] = scratch / "trusted.pem"
            self.files[_BUNDLE].write_bytes(certificates)
            self.variables |= dict.fromkeys(_BUNDLE_NAMES, _BUNDLE)
        # Tools skip a proxy for loopback, so a service of the machine's gets its very port inside.
        # A port with no service stays free for a server of the command's own.
        self.services: dict[Place, Service] = {("127.0.0.1", PROXY_PORT): self._serve}
        self.may_miss = False
        """A connection may go to an allowed port with no listener, and show only in a trace."""
        for entry in self._entries:
            for address in (one for one in literal_addresses(entry.host) if one.is_loopback):
                ports = [port for port in _listening_ports() if entry.port in (None, port)]
                self.may_miss |= entry.port not in ports
                for port in ports:
                    self.services.setdefault((str(address), port), partial(self._forward, entry.host, port))

    def connections(self, direct: Iterable[Place]) -> list[Connection]:
        """`direct` is what a trace shows the command to have tried by itself."""
        missed = [
            Connection(
                host_and_port(host, port), "refused" if port >= _FIRST_FREE_PORT else "a port below 1024"
            )
            for host, port in direct
            if (host, port) not in self.services and port != GATEWAY_PORT
            if (address := address_of(host)) and address.is_loopback
            if opens(self._entries, host, port, address)
        ]
        return [*(Connection(*one) for one in self._asked), *missed]

    def escapes(self) -> list[Escape]:
        return [Escape("network", target) for target, why in self._asked if why.startswith(_NOT_ALLOWED)]

    def _forward(self, host: str, port: int, client: socket.socket, relay: Relay) -> None:
        with ExitStack() as stack, suppress(_NotMadeError):
            server = self._open(host, port, None, relay, stack)
            join(client, server, client.recv, server.recv)

    def _serve(self, client: socket.socket, relay: Relay) -> None:
        """A connection is tied to the host of its first request, so no later one reaches another."""
        with ExitStack() as stack:
            asked = stack.enter_context(client.makefile("rb"))
            request = _REQUEST.fullmatch(asked.readline(_LINE_BYTES).decode("latin-1"))
            headers = _headers(asked)
            if not request:
                return _refuse(client, "400 Bad Request", "Send CONNECT or a whole URL.")
            method, scheme, authority, path, version = request.groups("")
            host, port = parse_entry(authority)
            port = port if port is not None else 80 if scheme.lower() == "http" else 443
            way = "tunnel" if method == "CONNECT" else scheme.lower()
            try:
                server = self._open(host, port, way, relay, stack)
            except _NotMadeError as error:
                status = "403 Forbidden" if str(error).startswith(_NOT_ALLOWED) else "502 Bad Gateway"
                return _refuse(client, status, f"{host_and_port(host, port)}: {error}")
            if method == "CONNECT":
                client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
                return join(client, server, asked.read1, server.recv)
            line = f"{method} /{path.removeprefix('/')} {version}\r\nHost: {authority}\r\n"
            server.sendall(_closing(line.encode("latin-1"), headers))
            reply = _reply(stack.enter_context(server.makefile("rb")))
            return join(client, server, asked.read1, lambda _: next(reply, b""))

    def _open(self, host: str, port: int, way: str | None, relay: Relay, stack: ExitStack) -> socket.socket:
        record = [host_and_port(host, port), _PROBLEMS[ConnectionAbortedError]]
        self._asked.append(record)
        try:
            if not is_covered(self._entries, host, port) or not 0 < port < 65536:
                raise _NotMadeError(_NOT_ALLOWED)
            found = _resolve(host)
            addresses = [address for address in found if opens(self._entries, host, port, address)]
            if found and not addresses:
                raise _NotMadeError(f"{_NOT_ALLOWED}: only an entry that names {found[0]} opens that address")
            if way not in (None, "tunnel", "http"):
                raise _NotMadeError("it must be asked for with CONNECT, or as an http:// URL")
            upstream = None if any(one.is_loopback for one in found) else _upstream(host, port, way)
            # The machine's proxy may be alone in knowing a name, and often goes by names.
            is_by_name = upstream and is_named(self._entries, host, port) and addresses == found
            if not addresses and not is_by_name:
                raise _NotMadeError("name not found")
            if upstream:
                target = host_and_port(host if is_by_name else str(addresses[0]), port)
                server = _tunnel(upstream, target, relay, stack)
            else:
                server = _connect(addresses, port, relay, stack)
        except _NotMadeError as error:
            record[1] = str(error)
            raise
        record[1] = ""
        return server


def _resolve(host: str) -> list[Address]:
    if known := LOCALHOST if host.endswith(".localhost") else literal_addresses(host):
        return list(known)
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        return []
    return list(filter(None, (address_of(str(one[4][0])) for one in found)))


def _connect(addresses: Sequence[Address], port: int, relay: Relay, stack: ExitStack) -> socket.socket:
    problems = []
    for address in addresses:
        family = socket.AF_INET if address.version == 4 else socket.AF_INET6
        try:
            return stack.enter_context(relay.connect(family, (str(address), port)))
        except OSError as error:
            problems.append(_PROBLEMS.get(type(error)) or str(error.strerror).lower())
    raise _NotMadeError(problems[0] if problems else "name not found")


def _upstream(host: str, port: int, way: str | None) -> str | None:
    proxies = getproxies()
    url = proxies.get("http" if way == "http" else "https") or proxies.get("all")
    return None if proxy_bypass(host_and_port(host, port)) else url


def _tunnel(upstream: str, target: str, relay: Relay, stack: ExitStack) -> socket.socket:
    """Always by CONNECT, and only the status is passed on: a proxy's error page may quote its password."""
    try:
        url = urlsplit(upstream if "://" in upstream else f"http://{upstream}")
        if url.scheme != "http" or not url.hostname:
            raise ValueError(url.scheme)
        server = _connect(_resolve(url.hostname), url.port or 80, relay, stack)
        head = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n".encode()
        if url.username:
            secret = base64.b64encode(unquote_to_bytes(f"{url.username}:{url.password or ''}"))
            head += b"Proxy-Authorization: Basic %s\r\n" % secret
        server.sendall(head + b"\r\n")
        with BufferedReader(server.makefile("rb", buffering=0), 1) as answer:  # What follows is the host's.
            status = re.match(rb"HTTP/\S+ (\d{3})", answer.readline(_LINE_BYTES))
            _headers(answer)
    except ValueError:
        raise _NotMadeError("this machine's proxy must be set as http://HOST:PORT") from None
    except (_NotMadeError, OSError) as error:
        raise _NotMadeError(f"this machine's proxy was not reached: {error}") from None
    if not status or not status[1].startswith(b"2"):
        raise _NotMadeError(f"this machine's proxy answered {status[1].decode() if status else 'nothing'}")
    return server


def _headers(stream: BufferedIOBase) -> list[bytes]:
    lines: list[bytes] = []
    while len(lines) < _MOST_HEADERS and (line := stream.readline(_LINE_BYTES)).strip():
        lines.append(line)
    return lines


def _closing(start: bytes, headers: Iterable[bytes]) -> bytes:
    kept = (line for line in headers if not _HOP_BY_HOP.match(line))
    return b"".join([start, *kept, b"Connection: close\r\n\r\n"])


def _reply(told: BufferedIOBase) -> Iterator[bytes]:
    """It tells the client to make a new connection for its next request."""
    while re.match(rb"HTTP/\S+ 1", start := told.readline(_LINE_BYTES)):
        yield b"".join([start, *_headers(told), b"\r\n"])
    if start:
        yield _closing(start, _headers(told))
        yield from iter(told.read1, b"")


def _refuse(client: socket.socket, status: str, reason: str) -> None:
    body = f"Burden's proxy: {reason}\n".encode()
    client.sendall(_closing(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n".encode(), ()) + body)
    client.shutdown(socket.SHUT_WR)
    while client.recv(_LINE_BYTES):  # To close on an unread body would reset the connection.
        pass


def _listening_ports() -> set[int]:
    tables = "".join(_read(f"/proc/net/{name}").decode() for name in ("tcp", "tcp6"))
    ports = {int(port, 16) for port in re.findall(r":([0-9A-F]{4}) 0+:0000 0A ", tables)}
    return {port for port in ports if port >= _FIRST_FREE_PORT}


def _trusted_certificates() -> bytes:
    """Certificates alone, since such a file may also hold a private key."""
    given = {**online.variables(), **os.environ}
    named = map(given.get, (*_BUNDLE_NAMES, "npm_config_cafile"))
    paths = dict.fromkeys([*filter(None, named), *_SYSTEM_BUNDLES])
    pattern = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
    return b"\n".join(dict.fromkeys(one for path in paths for one in pattern.findall(_read(path))))


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""
