"""The host's side of one HTTP request."""

import socket
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

import msgspec

from burden.capture.gateway.refusals import GatewayError
from burden.core.limits import DOCUMENT_BYTES, MIB

KEEP_ALIVE_SECONDS = 20.0
_LINE_BYTES = 1024
# Only these pass, so neither a placeholder key nor a header that reroutes a request can.
_FORWARDED = (
    "anthropic-",
    "openai-beta",
    "user-agent",
    "originator",
    "session",
    "x-app",
    "x-stainless-",
    "x-claude-code-",
    "x-codex-",
    "x-openai-",
    "x-goog-api-client",
)


class RequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, connection: socket.socket, serve: Callable[["RequestHandler"], None]) -> None:
        self.content_type = "application/json"
        self._serve = serve
        self._streaming = False
        self._writing = threading.Lock()
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def do_POST(self) -> None:
        self.close_connection = True
        self._serve(self)

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_POST  # noqa: N815

    def log_message(self, *_: Any, **__: Any) -> None:
        """The terminal belongs to the report."""

    def forwarded_headers(self) -> dict[str, str]:
        headers = {"content-type": "application/json", "accept": self.headers.get("accept", "*/*")}
        for name in map(str.lower, self.headers):
            value = ",".join(self.headers.get_all(name, ()))
            if name.startswith(_FORWARDED) and value.isascii():
                headers[name] = value
        return headers

    def read_body(self) -> bytes:
        """Raises ConnectionError if the host hung up, and so asked for nothing."""
        try:
            if "chunked" in self.headers.get("transfer-encoding", "").lower():
                return self._decompress(self._read_chunks())
            return self._decompress(self._read(int(self.headers.get("content-length", "0")), DOCUMENT_BYTES))
        except (ValueError, zlib.error) as error:
            raise GatewayError(f"The host's request cannot be read: {error}.") from None

    def stream(self, data: bytes) -> None:
        # A host that hung up does not stop the reply from being read and paid for.
        with self._writing, suppress(OSError):
            if not self._streaming:
                self._streaming = True
                self._start(200, "Transfer-Encoding", "chunked")
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        """Sends blank lines, which mean nothing between events or before JSON."""
        done = threading.Event()

        def send_blanks() -> None:
            while not done.wait(KEEP_ALIVE_SECONDS):
                self.stream(b"\n\n")

        thread = threading.Thread(target=send_blanks, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def has_hung_up(self) -> bool:
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def pass_on(self, status: int, error: bytes) -> None:
        """An error of the endpoint's. A stream that has begun takes no status, and is left unfinished."""
        if status == 200:
            self.complete(error)
        elif not self._streaming:
            self.content_type = "application/json"
            self._send(status, error)

    def complete(self, data: bytes) -> None:
        if not self._streaming:
            self._send(200, data)
            return
        if data:
            self.stream(data)
        self.stream(b"")

    def refuse(self, message: str, status: int = 400) -> None:
        """With a status that hosts do not retry. A stream that has begun is left unfinished."""
        if not self._streaming:
            kind = "not_found_error" if status == 404 else "invalid_request_error"
            error = {"type": kind, "code": status, "message": message}
            self.content_type = "application/json"
            self._send(status, msgspec.json.encode({"type": "error", "error": error}))

    def not_found(self) -> None:
        # A host that is still sending would see a reset instead of the answer.
        with suppress(GatewayError):
            self.read_body()
        self.refuse("Burden's gateway serves only this trial's generation endpoint.", 404)

    def _send(self, status: int, body: bytes) -> None:
        with suppress(OSError):
            self._start(status, "Content-Length", str(len(body)))
            if self.command != "HEAD":
                self.wfile.write(body)

    def _start(self, status: int, framing: str, value: str) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", self.content_type)
        self.send_header("Connection", "close")
        self.send_header(framing, value)
        self.end_headers()

    def _read(self, size: int, room: int) -> bytes:
        if size < 0:
            raise ValueError("its length is negative")
        _check_size(size, room)
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionError
        return data

    def _read_chunks(self) -> bytes:
        body = bytearray()
        while line := self.rfile.readline(_LINE_BYTES):
            size = int(line.partition(b";")[0], 16)
            body += self._read(size, DOCUMENT_BYTES - len(body))
            self.rfile.readline(_LINE_BYTES)
            if not size:
                return bytes(body)
        raise ConnectionError

    def _decompress(self, body: bytes) -> bytes:
        encoding = self.headers.get("content-encoding", "identity").lower()
        if encoding == "identity":
            return body
        if encoding not in ("gzip", "deflate"):
            raise ValueError(f"it is compressed with {encoding}; set the host to use gzip or none")
        body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, DOCUMENT_BYTES + 1)
        _check_size(len(body), DOCUMENT_BYTES)
        return body


def _check_size(size: int, room: int) -> None:
    if size > room:
        raise ValueError(f"it is past the limit of {DOCUMENT_BYTES // MIB} MiB")
