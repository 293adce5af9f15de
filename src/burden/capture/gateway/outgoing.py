"""A host's request, as the endpoint is sent it."""

import re
from collections.abc import Iterator

import msgspec

from burden.capture.gateway.endpoint import Endpoint, is_providers_own
from burden.capture.gateway.refusals import GatewayError
from burden.capture.wire.fields import Json, children, load_object, text
from burden.capture.wire.model import Request

# Without `_`, which Gemini's keys may have or not.
_WEB_TOOL = re.compile(
    r"web(search|fetch)|^mcp|urlcontext|google(search|maps)|aisearch|^retrieval", re.IGNORECASE
)
_WEB_OPTIONS = ("mcp_servers", "web_search_options")


def outgoing(request: Request, body: bytes, endpoint: Endpoint) -> bytes:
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
