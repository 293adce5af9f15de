"""What an endpoint's error means: the cause, the fix, and whether and when to ask again."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

import msgspec

from burden.capture.gateway.model import Failure

LONGEST_WAIT = 120
# Not the bare word "quota": Gemini uses that for limits that pass within a minute.
_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit|credit balance|usage.limit|PerDay")
_NO_QUOTA = "The quota is used up: add credit, or wait for it."
_BUSY = re.compile(
    r'overloaded|rate.?limit|slow_down|"(api|server)_error"|RESOURCE_EXHAUSTED|UNAVAILABLE|"code":\s*"?(429|5\d\d)\b',
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r'(?:"retryDelay":\s*"|try again in )([\d.]+)(m?s)\b')


class GatewayError(Exception):
    def __init__(self, reason: str, *, lasting: bool = False) -> None:
        super().__init__(reason)
        self.failure = Failure(reason, lasting)


class RejectedError(GatewayError):
    """The host may recover, if it is shown the error in the endpoint's own words."""

    def __init__(self, reason: str, status: int, body: bytes) -> None:
        super().__init__(reason)
        self.status, self.body = status, body


class BusyError(GatewayError):
    """Asking again may help: after `wait` seconds, if the endpoint named a time."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


def refusal(where: str, status: int, headers: Mapping[str, str], body: str, variable: str) -> GatewayError:
    cause = f"{where} answered HTTP {status}{_message(body)}."
    if status == 402 or (status in (400, 403, 429) and _QUOTA.search(body)):
        return GatewayError(f"{cause} {_NO_QUOTA}", lasting=True)
    if status in (401, 403) or "API_KEY_INVALID" in body:
        return GatewayError(f"{cause} Set {variable} to a key that may use this model.", lasting=True)
    if "/v1/responses" in body and "/responses" not in where:
        return GatewayError(f"{cause} Name another --model, or use --host codex for this one.", lasting=True)
    if status in (404, 405):
        return GatewayError(f"{cause} Check --model and --base-url.", lasting=True)
    if status < 400:
        return GatewayError(
            f"{cause} Redirects are not followed: give --base-url the final URL.", lasting=True
        )
    if status < 500 and status not in (408, 409, 429):
        reason = f"{cause} Check that this endpoint and --model suit this host."
        return RejectedError(reason, status, body.encode())
    return _busy(cause, headers, body)


def refusal_in_reply(where: str, event: str) -> GatewayError | None:
    """A limit or an overload that came after the status 200 had been sent."""
    data = event[max(0, event.find("{")) :]
    cause = f"{where} answered HTTP 200, and then an error{_message(data)}."
    error = _error_of(data)
    data = error if isinstance(error, str) else msgspec.json.encode(error).decode()
    if _QUOTA.search(data):
        return GatewayError(f"{cause} {_NO_QUOTA}", lasting=True)
    return _busy(cause, {}, data) if _BUSY.search(data) else None


def _busy(cause: str, headers: Mapping[str, str], body: str) -> GatewayError:
    wait = _wait(headers, body)
    if wait is not None and wait > LONGEST_WAIT:
        return GatewayError(f"{cause} It asks for a wait of {wait:.0f} s. Run again then.", lasting=True)
    return BusyError(f"{cause} Run again later, or with fewer --jobs.", wait)


def _error_of(body: str) -> object:
    """Without what surrounds it: Responses repeats the whole request there."""
    with suppress(msgspec.DecodeError, LookupError, TypeError, AttributeError, RecursionError):
        document = msgspec.json.decode(body)
        document = document[0] if isinstance(document, list) else document
        return document.get("response", document)["error"]
    return body


def _message(body: str) -> str:
    error = _error_of(body)
    body = str(error.get("message", body) if isinstance(error, dict) else error)
    words = "".join(filter(str.isprintable, " ".join(body.split())))[:400].rstrip(".")
    return f": {words}" if words else ""


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    in_body = _RETRY_DELAY.search(body)
    value = headers.get("retry-after", in_body[1] if in_body else "")
    in_milliseconds = in_body and in_body[2] == "ms" and "retry-after" not in headers
    with suppress(ValueError):
        return max(0.0, float(value) / (1000 if in_milliseconds else 1))
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(value)
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    return None
