"""Endpoints, keys and headers as providers and company gateways have them. Every server is on loopback."""

import json

import msgspec
import pytest
from msgspec.structs import replace

from burden.capture.agents import Choice, chosen_agents
from burden.capture.gateway import Budget, Endpoint, credential, why_unreachable
from burden.capture.gateway.budget import price
from burden.capture.gateway.endpoint import PROVIDERS, upstream_url
from burden.capture.trial import Trial
from burden.capture.wire.model import Reply, ToolCall, Usage
from burden.core.errors import InputError

from support.clean_rooms import Evaluation
from support.endpoints import Status, endpoint
from support.gateways import KEY, PATHS, REPLY, gateway
from support.histories import add, make_history, start_study
from support.trials import agent, attempt

TOKEN = "header-token-0123456789"
AZURE = "https://r.openai.azure.com"


@pytest.fixture(autouse=True)
def provider(monkeypatch):
    """Stands where each provider is, so that a request that goes astray is seen, and stays here."""
    with endpoint(lambda _: REPLY) as server:
        for protocol in PROVIDERS:
            monkeypatch.setitem(PROVIDERS, protocol, server.url)
        yield server
    assert not server.requests


def chosen(host="api", **choice):
    return chosen_agents(Choice([host], "m", **choice))[0]


def key_of(who):
    return Trial(who, ("Hello",)).key("")


@pytest.mark.parametrize(
    ("host", "variable", "key"),
    [
        ("claude-code", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
        ("codex", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        ("api", "OPENAI_API_BASE", "OPENAI_API_KEY"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    ],
)
def test_key_goes_to_the_endpoint_beside_it(monkeypatch, host, variable, key):
    with endpoint(lambda _: REPLY) as server:
        monkeypatch.setenv(variable, f"{server.url}/team")
        monkeypatch.setenv(key, KEY)
        assert attempt(chosen(host)).output == "hello"
    assert server.requests[0].path.startswith("/team/v1")
    assert KEY in str(server.requests[0].headers)


def test_store_key_holds_the_endpoint_in_use_however_it_was_named(monkeypatch):
    plain, typed = key_of(chosen()), key_of(chosen(base_url="http://a.test"))
    monkeypatch.setenv("OPENAI_API_BASE", "http://b.test")
    assert key_of(chosen(base_url="http://a.test")) == typed
    assert key_of(chosen()) not in (plain, typed)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://a.test")
    assert key_of(chosen()) == typed


@pytest.mark.parametrize("value", ["", " ", "https://provider.test", "https://provider.test/v1/"])
def test_variable_that_names_nothing_new_keeps_stored_keys(monkeypatch, value):
    monkeypatch.setitem(PROVIDERS, "chat", "https://provider.test")
    monkeypatch.setenv("OPENAI_BASE_URL", value)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert msgspec.json.encode(chosen().endpoint) == b'{"base_url":null,"model":"m"}'
    assert why_unreachable("chat", chosen().endpoint) is None


@pytest.mark.parametrize(
    "url", [f"https://me:{TOKEN}@a.test", f"https://a.test?key={TOKEN}", TOKEN, "http://["]
)
def test_unusable_variable_is_named_but_not_shown_and_matters_only_if_used(monkeypatch, tmp_path, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(InputError, match="OPENAI_BASE_URL") as error:
        chosen()
    assert TOKEN not in str(error.value)
    assert why_unreachable("chat", chosen(base_url="http://b.test").endpoint) is None
    evaluation = Evaluation(tmp_path)
    evaluation.save()
    assert chosen(model_script=evaluation.script_file).endpoint.base_url is None


def test_gateways_token_comes_before_a_personal_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", TOKEN)
    assert credential("anthropic", None).secret == KEY
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://a.test")
    assert credential("anthropic", "https://a.test").secret == TOKEN
    assert credential("anthropic", None) is None


def test_scorecards_dry_run_names_the_endpoint_without_its_query(burden, monkeypatch, tmp_path):
    evaluation = Evaluation(tmp_path)
    evaluation.save()
    words = ["scorecard", "run", evaluation.protocol_file, "--dry-run", "--host", "api", "--model", "m"]
    words += ["--out", evaluation.out]
    monkeypatch.setenv("OPENAI_BASE_URL", f"https://a.test/v1?code={TOKEN}")
    assert burden(*words, "--json").json["plan"][0]["endpoint"] == "https://a.test/v1"
    text = burden(*words).out
    assert "https://a.test/v1" in text
    assert TOKEN not in text
    scripted = burden(*words, "--model-script", evaluation.script_file, "--json")
    assert scripted.json["plan"][0]["endpoint"] is None


def test_skills_dry_run_names_each_hosts_endpoint(burden, monkeypatch, provider, tmp_path):
    (tmp_path / "tidy").mkdir()
    (tmp_path / "tidy/SKILL.md").write_text(
        "---\nname: tidy\ndescription: Use when notes are a mess.\n---\nSort.\n"
    )
    (tmp_path / "tidy/evals").mkdir()
    suite = {"suiteVersion": 1, "triggers": {"positive": ["Tidy my notes."], "negative": ["Hello."]}}
    (tmp_path / "tidy/evals/burden.yaml").write_text(json.dumps(suite))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://a.test")
    words = ["skill", "run", "tidy", "--dry-run", "--host", "api", "--host", "claude-code", "--model", "m"]
    named = {row["host"]: row["endpoint"] for row in burden(*words, "--json").json["plan"]}
    assert named == {"api": provider.url, "claude-code": "https://a.test"}
    assert "https://a.test" in burden(*words).out


def test_frozen_lane_is_not_redirected_and_keeps_the_key_from_the_provider(
    burden, monkeypatch, provider, tmp_path
):
    history, folder = make_history(tmp_path / "repository", 1), start_study(tmp_path / "study")
    add(folder, history, history.commits[:1])
    lane = {"id": "agent", "kind": "agent", "host": "api", "model": "m"}
    start_study(folder, candidate=lane, baseline=lane | {"id": "other", "model": "n"})
    assert burden("cohort", "freeze", folder).exit == 0
    with endpoint(lambda _: REPLY) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        assert (
            burden("cohort", "run", folder, "--dry-run", "--json").json["plan"][0]["endpoint"] == provider.url
        )
        result = burden("cohort", "run", folder)
    assert result.exit != 0
    assert "OPENAI_BASE_URL" in result.out
    assert not server.requests


def test_custom_headers_reach_the_endpoint_and_nothing_else(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    lines = f"Anthropic-Workspace-Id: wrkspc_0123\r\n\nX-Auth: Bearer {TOKEN}\nanthropic-beta: mine\n"
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", lines)
    replies = [Reply("", (ToolCall("Bash", {"command": "env"}),)), Reply(f"I saw {TOKEN}")]
    with endpoint(lambda _: replies.pop(0)) as server:
        record = attempt(agent("claude-code", url=server.url))
    last = server.requests[-1]
    assert (last.headers["x-auth"], last.headers["x-api-key"]) == (f"Bearer {TOKEN}", KEY)
    assert last.headers["anthropic-workspace-id"] == "wrkspc_0123"
    assert last.headers["anthropic-beta"].endswith(",mine")
    assert b"ANTHROPIC_BASE_URL=" in last.body
    assert record.output == "I saw [redacted]"
    assert TOKEN not in f"{last.body}{record}{credential('anthropic', None)!r}"


@pytest.mark.parametrize(("protocol", "name"), [("anthropic", "ANTHROPIC"), ("chat", "OPENAI")])
def test_custom_header_needs_no_key_beside_it_and_is_scrubbed_from_an_error(monkeypatch, protocol, name):
    monkeypatch.setenv(f"{name}_CUSTOM_HEADERS", f"X-Auth: {TOKEN}")
    with gateway(Status(401, body=f"bad {TOKEN}"), protocol=protocol) as g:
        g.ask()
    assert g.requests[0].headers["x-auth"] == TOKEN
    assert not {"authorization", "x-api-key"} & set(map(str.lower, g.requests[0].headers))
    assert "bad [redacted]" in g.failures[0].reason
    assert "no key" in why_unreachable(protocol, Endpoint())


@pytest.mark.parametrize(
    "line", [TOKEN, f"A b: {TOKEN}", f"A: é{TOKEN}", f"A: {TOKEN}\rB: c", "Content-Length: 1"]
)
def test_malformed_custom_header_is_refused_and_not_shown(monkeypatch, line):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"Fine: yes\n{line}")
    with gateway() as g:
        g.ask()
    assert "ANTHROPIC_CUSTOM_HEADERS needs" in g.failures[0].reason
    assert TOKEN not in g.failures[0].reason
    assert not g.requests


@pytest.mark.parametrize("model", ["gpt-4o", "gpt-5.5"])
def test_opencode_leaves_the_length_of_a_reply_to_the_endpoint(model):
    with endpoint(lambda _: REPLY) as server:
        assert attempt(agent("opencode", url=server.url, model=model)).output == "hello"
    assert not json.loads(server.requests[0].body).keys() & {"max_tokens", "max_completion_tokens"}


def test_api_hands_reasoning_details_back_as_they_came():
    details = [{"type": "reasoning.encrypted", "data": "c2ln", "id": "a", "index": 0}]
    call = {"id": "a", "type": "function", "function": {"name": "shell", "arguments": '{"command": "true"}'}}
    message = {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_details": details}
    replies = [
        Status(200, body=json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]})),
        REPLY,
    ]
    with endpoint(lambda _: replies.pop(0)) as server:
        assert attempt(agent("api", url=server.url, model="m")).output == "hello"
    assert json.loads(server.requests[1].body)["messages"][2]["reasoning_details"] == details


@pytest.mark.parametrize(
    ("protocol", "base", "expected"),
    [
        ("chat", "", "/openai/v1/chat/completions"),
        ("chat", "/openai/v1/", "/openai/v1/chat/completions"),
        ("chat", "/openai/deployments/d/", "/openai/deployments/d/chat/completions"),
        ("responses", "/openai", "/openai/v1/responses"),
        ("responses", "/openai?api-version=2025-04-01", "/openai/responses?api-version=2025-04-01"),
        ("responses", "/openai/deployments/d?api-version=1", "/openai/responses?api-version=1"),
        ("anthropic", "/anthropic", "/anthropic/v1/messages"),
    ],
)
def test_azure_url_is_joined_in_azures_way(protocol, base, expected):
    assert upstream_url(protocol, AZURE + base, PATHS[protocol]) == AZURE + expected


def test_azure_deployment_is_asked_with_its_version_and_its_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", TOKEN)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    with endpoint(lambda _: REPLY) as server:
        for path in ("/openai/deployments/d?api-version=2024-10-21", ""):
            assert attempt(agent("api", url=server.url + path, model="d")).output == "hello"
    azure, other = server.requests
    assert azure.path == "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    assert (azure.headers["api-key"], other.headers["api-key"]) == (KEY, None)
    assert KEY not in str(other.headers)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "eyJ.entra.token")
    assert credential("chat", AZURE).sign({}) == {"authorization": "Bearer eyJ.entra.token"}


@pytest.mark.parametrize("model", ["deepseek-r1:8b", "deepseek-r1", "gpt-oss-20b", "command-r", "kimi-k2"])
def test_model_that_anyone_can_run_is_unpriced_and_stops_max_cost(model):
    with gateway(replace(REPLY, model=model), protocol="chat", budget=Budget(max_cost=5)) as g:
        g.ask(stream=False)
    assert g.exchanges[0].cost is None
    assert "--max-cost cannot be held" in g.failures[0].reason


@pytest.mark.parametrize(
    ("model", "url"),
    [
        ("deepseek-r1", "https://api.deepseek.com/v1"),
        *(
            (model, "http://127.0.0.1:4000")
            for model in ("claude-sonnet-4-5", "gpt-4o", "o3", "gemini-2.5-pro")
        ),
    ],
)
def test_hosted_model_has_its_price_at_its_seller_or_behind_a_proxy(model, url):
    assert price(replace(REPLY, model=model), url) > 0


@pytest.mark.parametrize("limit", [{"max_cost": 5}, {"max_tokens": 5000}])
def test_count_of_zero_tokens_is_unknown_and_cannot_outlast_a_limit(limit):
    uncounted = replace(REPLY, usage=Usage())
    assert price(uncounted, "http://h.test") is None
    assert "no token use" in Budget(**limit).spend(uncounted, None)
