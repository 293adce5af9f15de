"""What a gateway is given, and what it records."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from burden.capture.wire.model import Reply, Request


class Exchange(Struct, frozen=True):
    """A request whose reply arrived whole."""

    request: Request
    reply: Reply
    cost: float | None
    """In US dollars. None is unpriced, which is never 0."""


class Failure(Struct, frozen=True):
    """Why the model could not be asked. The trial stops, and shows nothing about the model."""

    reason: str
    lasting: bool = False
    """No retry and no other trial can help: a refused key, an unknown model, a spent budget."""
    request: Request | None = None
    """Set if the host is handed the endpoint's own error. It may mend this request, and the trial go on."""


class Hooks(NamedTuple):
    """One runs at a time, though requests are served side by side."""

    before: Callable[[Request], Reply | None]
    """May answer in the endpoint's place, for free."""
    after: Callable[[Exchange], None]
    """Every whole exchange, local answers included, before the host can act on the reply."""
    failed: Callable[[Failure], None]
