"""Asking the real endpoint."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any

import httpx

from burden.capture.gateway.credentials import VARIABLES, credential
from burden.capture.gateway.endpoint import Endpoint, is_loopback
from burden.capture.gateway.refusals import BusyError, GatewayError, refusal
from burden.capture.wire.model import Protocol
from burden.core.limits import DOCUMENT_BYTES, MIB

# The trial's own timeout bounds a slow model.
_TIMEOUT = httpx.Timeout(None, connect=10)
# A connection of its own for each request is what lets a gateway cut it.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=0)
# By OpenSSL's X509_V_ERR codes.
_CERTIFICATE_FIXES = {
    **dict.fromkeys((9, 10), "Check this machine's clock, or have the certificate renewed."),
    **dict.fromkeys((62, 64), "Give --base-url a host name that the certificate is for."),
}


@cache
def _client(*, direct: bool) -> httpx.Client:
    # Given a transport, httpx ignores the proxy variables, but still reads those for certificates.
    try:
        return httpx.Client(transport=httpx.HTTPTransport(limits=_LIMITS) if direct else None, limits=_LIMITS)
    except OSError as error:
        reason = f"SSL_CERT_FILE must name a file of PEM certificates: {_cause(error)}."
    except ImportError:
        reason = "A SOCKS proxy is set. Run `pip install socksio`, or unset it and name an HTTP proxy."
    except (ValueError, httpx.InvalidURL):  # Its message may quote a password.
        reason = (
            "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY is malformed. Use http://HOST:PORT for a proxy."
        )
    raise GatewayError(reason, lasting=True)


class Upstream:
    def __init__(self, protocol: Protocol, endpoint: Endpoint) -> None:
        self._key = credential(protocol, endpoint.base_url)
        self._variable = self._key.variable if self._key else VARIABLES[protocol][0]
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._sockets: dict[int, socket.socket] = {}
        """By the thread that asks."""

    def scrub(self, data: bytes) -> bytes:
        return self._key.scrub(data.decode("latin-1")).encode("latin-1") if self._key else data

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            for connection in self._sockets.values():
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def post(self, url: str, headers: dict[str, str], body: bytes) -> Iterator[Iterator[bytes]]:
        """The body of a successful reply, as it arrives."""
        request = httpx.Request(
            "POST",
            url,
            headers=self._key.sign(headers) if self._key else headers,
            content=body,
            extensions={"timeout": _TIMEOUT.as_dict(), "trace": self._trace},
        )
        try:
            with closing(self._send(request)) as response:
                yield _chunks(response)
        finally:
            self._watch(None)

    def _send(self, request: httpx.Request) -> httpx.Response:
        where = str(request.url.copy_with(query=None))
        try:
            response = _client(direct=is_loopback(where)).send(request, stream=True)
        except httpx.TransportError as error:
            if problem := _certificate_problem(error):
                raise GatewayError(f"{where} was sent nothing: {problem}", lasting=True) from None
            raise BusyError(
                f"{where} cannot be reached: {_cause(error)}. Check --base-url, that the server is up, "
                "and HTTPS_PROXY and SSL_CERT_FILE if your network needs them."
            ) from None
        if response.is_success:
            return response
        body = b""
        with closing(response), suppress(GatewayError):
            body = b"".join(_chunks(response))
        text = self.scrub(body).decode(errors="replace")
        raise refusal(where, response.status_code, response.headers, text, self._variable)

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A duplicate, because TLS takes the original over.
            self._watch(info["return_value"].get_extra_info("socket").dup())
            if self._closed.is_set():
                self.close()

    def _watch(self, connection: socket.socket | None) -> None:
        with self._lock:
            if earlier := self._sockets.pop(threading.get_ident(), None):
                earlier.close()
            if connection:
                self._sockets[threading.get_ident()] = connection


def _certificate_problem(error: BaseException | None) -> str | None:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if not isinstance(error, ssl.SSLCertVerificationError):
        return None
    fix = _CERTIFICATE_FIXES.get(
        error.verify_code, "Set SSL_CERT_FILE to a PEM file of the authority that signed it."
    )
    return (
        f"its certificate was refused (CERTIFICATE_VERIFY_FAILED: {error.verify_message.rstrip('.')}). {fix}"
    )


def _chunks(response: httpx.Response) -> Iterator[bytes]:
    size = 0
    try:
        for chunk in response.iter_bytes():
            size += len(chunk)
            if size > DOCUMENT_BYTES:
                raise GatewayError(f"The reply is past the limit of {DOCUMENT_BYTES // MIB} MiB.")
            yield chunk
    except httpx.RequestError as error:
        raise GatewayError(f"The reply broke off: {_cause(error)}. Run again.") from None


def _cause(error: Exception) -> str:
    return str(error).rstrip(".") or type(error).__name__
