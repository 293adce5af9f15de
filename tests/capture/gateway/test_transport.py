import gzip
import ssl
import sys
import threading

import pytest

from burden.capture import wire
from burden.capture.gateway import upstream
from burden.capture.gateway.refusals import GatewayError
from burden.capture.wire.model import Request

from support import endpoints
from support.certificates import server_certificate
from support.gateways import KEY, PATHS, REPLY, gateway


@pytest.fixture(autouse=True)
def _clients_read_the_environment_again():
    upstream._client.cache_clear()
    yield
    upstream._client.cache_clear()


@pytest.fixture
def certificate(request, tmp_path, monkeypatch):
    """Self-signed. The simulated endpoint serves TLS with it."""
    path = server_certificate(tmp_path, **getattr(request, "param", {}))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    start = endpoints._Server.__init__

    def start_with_tls(server, handler):
        start(server, handler)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = server.url.replace("http:", "https:")

    monkeypatch.setattr(endpoints._Server, "__init__", start_with_tls)
    return path


def test_private_certificate_is_trusted_once_it_is_named(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with gateway() as g:
        g.ask(stream=False)
    assert [exchange.reply for exchange in g.exchanges] == [REPLY]
    assert KEY in str(g.requests[0].headers)


@pytest.mark.parametrize("protocol", PATHS)
def test_stream_over_tls_arrives_as_it_is_sent(certificate, monkeypatch, protocol):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    seen = threading.Event()

    def pieces():
        yield b'data: {"type": "early"}\n\n'
        if seen.wait(20):
            yield wire.write_reply(Request(protocol, "m", True, {}, ()), REPLY)[1]

    with gateway(endpoints.Chunks(pieces()), protocol=protocol) as g, g.streaming() as answer:
        for _ in answer.iter_lines():
            seen.set()
    assert [exchange.reply for exchange in g.exchanges] == [REPLY]


@pytest.mark.parametrize(
    ("certificate", "trusted", "cause", "fix"),
    [
        ({}, False, "self-signed", "SSL_CERT_FILE"),
        ({"address": "127.0.0.2"}, True, "mismatch", "host name that the certificate is for"),
        ({"days": -1}, True, "expired", "renewed"),
    ],
    indirect=["certificate"],
)
def test_refused_certificate_names_cause_and_fix_and_gets_no_key(
    certificate, monkeypatch, trusted, cause, fix
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with gateway() as g:
        g.ask()
    [failure] = g.failures
    assert cause in failure.reason.replace("self signed", "self-signed")
    assert fix in failure.reason
    assert (failure.lasting, g.requests) == (True, [])


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("SSL_CERT_FILE", "absent.pem", "SSL_CERT_FILE"),
        ("all_proxy", "socks5://127.0.0.1:1", "socksio"),
        ("https_proxy", "ftp://me:hunter2@127.0.0.1", "HTTPS_PROXY"),
    ],
)
def test_unusable_network_setting_is_named(monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)
    monkeypatch.setitem(sys.modules, "socksio", None)
    with pytest.raises(GatewayError, match=words) as raised:
        upstream._client(direct=False)
    assert raised.value.failure.lasting
    assert "hunter2" not in str(raised.value)


def test_compressed_reply_reaches_the_host_plain(monkeypatch):
    whole = endpoints._Handler.whole

    def compressed(handler, code, headers, body):
        whole(handler, code, headers | {"Content-Encoding": "gzip"}, gzip.compress(body))

    monkeypatch.setattr(endpoints._Handler, "whole", compressed)
    with gateway() as g:
        assert g.ask(stream=False).json()["content"][0]["text"] == REPLY.text
    assert [exchange.reply for exchange in g.exchanges] == [REPLY]
