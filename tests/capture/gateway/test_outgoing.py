import json

import pytest

from burden.capture.gateway import Endpoint
from burden.capture.gateway.relay import outgoing
from burden.capture.wire.model import Request

from support.gateways import gateway, question


@pytest.mark.parametrize(
    ("protocol", "asks", "named"),
    [
        ("anthropic", {"tools": [{"type": "web_fetch_20260318", "name": "get"}]}, "web_fetch_20260318"),
        ("anthropic", {"mcp_servers": [{"type": "url", "name": "notes"}]}, "mcp_servers"),
        ("chat", {"web_search_options": {}}, "web_search_options"),
        ("responses", {"tools": [{"type": "web_search"}]}, "web_search"),
        ("responses", {"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]}, "mcp"),
        ("gemini", {"tools": [{"urlContext": {}}]}, "urlContext"),
        ("gemini", {"tools": [{"google_search": {}}]}, "google_search"),
    ],
)
def test_provider_is_never_asked_to_reach_the_web(protocol, asks, named):
    with gateway(protocol=protocol) as g:
        assert g.ask(json=question(protocol) | asks).status_code == 400
    [failure] = g.failures
    assert f"`{named}`" in failure.reason
    assert g.requests == []


@pytest.mark.parametrize(
    ("protocol", "tool"),
    [
        ("anthropic", {"name": "web_search", "input_schema": {}}),
        ("chat", {"type": "function", "function": {"name": "web_search"}}),
        ("responses", {"type": "function", "name": "web_search"}),
        ("gemini", {"functionDeclarations": [{"name": "web_fetch"}], "googleSearch": None}),
    ],
)
def test_hosts_own_tool_may_have_any_name(protocol, tool):
    with gateway(protocol=protocol) as g:
        g.ask(json=question(protocol) | {"tools": [tool]})
    assert (g.failures, len(g.exchanges)) == ([], 1)


@pytest.mark.parametrize(
    ("base_url", "name"), [(None, "max_completion_tokens"), ("http://h.test", "max_tokens")]
)
def test_output_limit_has_the_name_that_the_endpoint_takes(base_url, name):
    sent = outgoing(Request("chat", "m", False, {}, ()), b'{"max_tokens": 9}', Endpoint(base_url))
    assert json.loads(sent) == {name: 9}
