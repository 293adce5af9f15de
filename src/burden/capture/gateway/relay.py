"""One trial's model requests: hooked, forwarded, metered and recorded."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from itertools import count
from typing import TYPE_CHECKING, TypeVar

import msgspec

from burden.capture import wire
from burden.capture.gateway.budget import Budget, price
from burden.capture.gateway.caller import RequestHandler
from burden.capture.gateway.credentials import why_unreachable
from burden.capture.gateway.endpoint import Endpoint, is_providers_own, upstream_url
from burden.capture.gateway.model import Exchange, Failure, Hooks
from burden.capture.gateway.refusals import BusyError, GatewayError, RejectedError, refusal_in_reply
from burden.capture.gateway.streams import ToolCallBarrier, as_if_ended, error_in, events, is_idle, is_opening
from burden.capture.gateway.waits import EndpointWaits
from burden.capture.wire.fields import Json, children, load_object, text
from burden.capture.wire.model import Protocol, Reply, Request

if TYPE_CHECKING:
    from burden.capture.gateway.upstream import Upstream

RETRIES = 3
UNGUIDED_WAIT = 0.5
MOST_AT_ONCE = 10
"""As many subagents as Claude Code runs. It bounds how far one trial can overshoot a budget."""
MOST_REJECTIONS = 6
"""In a row. A host drops one capability for each."""
_OPENING_SECONDS = 5

_Given = TypeVar("_Given")
_Result = TypeVar("_Result")
# Without `_`, which Gemini's keys may have or not.
_WEB_TOOL = re.compile(
    r"web(search|fetch)|^mcp|urlcontext|google(search|maps)|aisearch|^retrieval", re.IGNORECASE
)
_WEB_OPTIONS = ("mcp_servers", "web_search_options")


class _OverError(Exception):
    """The trial has ended, so there is nobody to tell."""


class Relay:
    def __init__(
        self,
        protocol: Protocol,
        endpoint: Endpoint | None,
        budget: Budget,
        hooks: Hooks,
        stop: threading.Event,
        waits: EndpointWaits,
    ) -> None:
        self.unreported: Exception | None = None
        """What `hooks.failed` itself raised."""
        self._protocol = protocol
        self._endpoint = endpoint
        self._budget = budget
        self._hooks = hooks
        self._stop = stop
        self._waits = waits
        self._rejections = 0
        self._slots = threading.Semaphore(MOST_AT_ONCE)
        self._hooking = threading.Lock()
        self._closed = False
        self._upstream: Upstream | None = None
        if endpoint is not None:
            from burden.capture.gateway import upstream

            self._upstream = upstream.Upstream(protocol, endpoint)

    def close(self) -> None:
        """No hook runs after this returns."""
        with self._hooking:
            self._closed = True
        if self._upstream:
            self._upstream.close()

    def serve(self, caller: RequestHandler) -> None:
        if caller.command != "POST" or wire.protocol_of(caller.path) != self._protocol:
            caller.not_found()
            return
        # Read before taking a slot, so that a stalled sender holds nobody up.
        try:
            body = caller.read_body()
        except GatewayError as error:
            self._fail(caller, error.failure)
            return
        with self._slots:
            try:
                self._exchange(caller, body)
            except _OverError:
                caller.refuse("The trial is over.")
            except GatewayError as error:
                self._fail(caller, error.failure)
            except Exception as error:
                reason = f"Burden could not handle a model request: {type(error).__name__}: {error}"
                self._fail(caller, Failure(reason))

    def _exchange(self, caller: RequestHandler, body: bytes) -> None:
        self._check_running()
        request = wire.parse_request(self._protocol, caller.path, body)
        reply = self._hook(self._hooks.before, request)
        if reply is None:
            self._forward(caller, request, body)
        else:
            caller.content_type, answer = wire.write_reply(request, reply)
            self._hook(self._hooks.after, Exchange(request, reply, 0.0))
            caller.complete(answer)

    def _forward(self, caller: RequestHandler, request: Request, body: bytes) -> None:
        caller.content_type = "text/event-stream" if request.stream else "application/json"
        try:
            # Gemini CLI sends a request again if it has had no headers for 60 s.
            with caller.kept_alive() if self._protocol == "gemini" else nullcontext():
                rest = self._ask_patiently(caller, request, body)
        except RejectedError as error:
            self._rejections += 1
            if self._rejections > MOST_REJECTIONS:
                raise
            self._hook(self._hooks.failed, Failure(error.failure.reason, request=request))
            caller.pass_on(error.status, error.body)
        else:
            self._rejections = 0
            caller.complete(rest)

    def _ask_patiently(self, caller: RequestHandler, request: Request, body: bytes) -> bytes:
        """Returns the end of the reply, which the host has not had yet."""
        retries = count()
        while True:
            began, sent, held = time.monotonic(), bytearray(), bytearray()
            try:
                self._ask(caller, request, body, sent, held)
                return bytes(held)
            except BusyError as busy:
                retry = next(retries)
                self._check_running()
                # The runner retries whole trials too, so a guess at the wait is made only once.
                if retry >= (1 if busy.wait is None else RETRIES):
                    self._waits.lose(began)
                    raise
                self._wait_out(caller, began, UNGUIDED_WAIT if busy.wait is None else busy.wait)
                if sent:  # A second reply cannot follow the start of the first, so the host must ask.
                    raise RejectedError(busy.failure.reason, 200, error_in(bytes(held))) from None

    def _wait_out(self, caller: RequestHandler, began: float, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not (self._closed or self._stop.is_set()):
            time.sleep(0.02)
        self._waits.lose(began)
        if caller.has_hung_up():  # Nobody would read the reply, and the host has asked again by now.
            raise _OverError

    def _ask(
        self, caller: RequestHandler, request: Request, body: bytes, sent: bytearray, held: bytearray
    ) -> None:
        """Once. Fills `sent` with what the host has had of the reply, and `held` with the rest."""
        self._check_running()
        if self._endpoint is None or self._upstream is None:
            raise GatewayError("Nothing answered a model request, and there is no endpoint.", lasting=True)
        if reason := why_unreachable(self._protocol, self._endpoint) or self._budget.why_spent():
            raise GatewayError(reason, lasting=True)
        url = upstream_url(self._protocol, self._endpoint.base_url, caller.path)
        body = outgoing(request, body, self._endpoint)
        barrier = ToolCallBarrier(self._protocol)
        # An overload mostly follows the opening at once. Until the host has that, it is free to ask again.
        opens_by = time.monotonic() + _OPENING_SECONDS
        try:
            with (
                self._waits.listening() as heard,
                self._upstream.post(url, caller.forwarded_headers(), body) as chunks,
            ):
                for event in map(self._upstream.scrub, events(chunks)):
                    if not is_idle(event):
                        heard()
                    held += event
                    may_wait = not sent and is_opening(event) and time.monotonic() < opens_by
                    if request.stream and barrier.lets_through(event) and not may_wait:
                        caller.stream(bytes(held))
                        sent += held
                        held.clear()
            reply = wire.parse_reply(self._protocol, bytes(sent + held), stream=request.stream)
        except (GatewayError, wire.BrokenReplyError) as error:
            self._charge_broken(url, bytes(sent + held))
            reported = error_in(bytes(held)).decode(errors="replace")
            if refused := refusal_in_reply(url.partition("?")[0], reported):
                raise refused from None
            if isinstance(error, GatewayError):
                raise
            raise GatewayError(f"{str(error).rstrip('.')}. Run again, or check --base-url.") from None
        self._record(request, url, reply)

    def _record(self, request: Request, url: str, reply: Reply) -> None:
        # A key that came in pieces is whole only now.
        reply = msgspec.json.decode(self._scrub(msgspec.json.encode(reply)), type=Reply)
        cost = price(reply, url)
        unenforceable = self._budget.spend(reply, cost)
        self._hook(self._hooks.after, Exchange(request, reply, cost))
        if unenforceable:
            raise GatewayError(unenforceable, lasting=True)

    def _charge_broken(self, url: str, body: bytes) -> None:
        with suppress(wire.BrokenReplyError):
            reply = wire.parse_reply(self._protocol, as_if_ended(self._protocol, body), stream=True)
            if reply.usage and reply.usage.input:
                self._budget.spend(reply, price(reply, url))

    def _fail(self, caller: RequestHandler, failure: Failure) -> None:
        reason = self._scrub(failure.reason.encode(errors="replace")).decode()
        try:
            self._hook(self._hooks.failed, Failure(reason, failure.lasting))
        except _OverError:
            pass
        except Exception as error:
            self.unreported = error
        caller.refuse(reason)

    def _hook(self, hook: Callable[[_Given], _Result], given: _Given) -> _Result:
        with self._hooking:
            if self._closed:
                raise _OverError
            return hook(given)

    def _check_running(self) -> None:
        if self._closed or self._stop.is_set():
            raise _OverError

    def _scrub(self, data: bytes) -> bytes:
        return self._upstream.scrub(data) if self._upstream else data


def outgoing(request: Request, body: bytes, endpoint: Endpoint) -> bytes:
    """A host's request, as the endpoint is sent it."""
    document = load_object(body)
    if tool := next(_web_tools(document), None):
        raise GatewayError(
            f"The agent asked the model's provider to reach the web for it (`{tool}`), which would be a way "
            "out of the sandbox. Turn that tool off in the agent."
        )
    if request.protocol != "chat":
        return body
    if request.stream:
        document["stream_options"] = (document.get("stream_options") or {}) | {"include_usage": True}
    if document.get("max_tokens") is None:  # Not every server takes a null.
        document.pop("max_tokens", None)
    # OpenAI's reasoning models refuse the older name, which is the only one that some other servers know.
    if "max_tokens" in document and is_providers_own("chat", endpoint.base_url):
        document.setdefault("max_completion_tokens", document.pop("max_tokens"))
    return msgspec.json.encode(document)


def _web_tools(document: Json) -> Iterator[str]:
    """A provider's own tool is known by its type, or for Gemini its key. A host's may have any name."""
    yield from (option for option in _WEB_OPTIONS if document.get(option) not in (None, []))
    items = children(document, "input") if isinstance(document.get("input"), list) else []
    for tool in (tool for holder in (document, *items) for tool in children(holder, "tools")):
        kinds = [text(tool, "type"), *(key for key, setup in tool.items() if setup is not None)]
        yield from (kind for kind in kinds if _WEB_TOOL.search(kind.replace("_", "")))
