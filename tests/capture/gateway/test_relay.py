import gzip
import json
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from burden.capture import wire
from burden.capture.gateway import caller, upstream
from burden.capture.gateway.streams import ToolCallBarrier, events
from burden.capture.wire.model import Reply, Request, ToolCall

from support.endpoints import HANG, Chunks, endpoint
from support.gateways import PATHS, REPLY, gateway, question

BODY = json.dumps(question("anthropic")).encode()


def stream_of(protocol, reply):
    return list(events([wire.write_reply(Request(protocol, "m", True, {}, ()), reply)[1]]))


@pytest.mark.parametrize("protocol", PATHS)
def test_reply_reaches_the_host_and_the_record(protocol):
    with gateway(protocol=protocol) as g:
        assert wire.parse_reply(protocol, g.ask().content, stream=True) == REPLY
    assert ([exchange.reply for exchange in g.exchanges], g.failures) == ([REPLY], [])


def test_chat_streams_are_asked_for_usage():
    with gateway(protocol="chat") as g:
        g.ask()
        assert wire.parse_reply("chat", g.ask(stream=False).content, stream=False) == REPLY
    assert [json.loads(r.body).get("stream_options") for r in g.requests] == [{"include_usage": True}, None]


def test_local_answer_is_recorded_and_free():
    with gateway(base_url=None, before=lambda _: REPLY) as g:
        assert "hello" in g.ask().text
    assert (g.exchanges[0].cost, g.budget.tokens) == (0, 0)


def test_unanswered_request_with_no_endpoint_is_a_failure():
    with gateway(base_url=None) as g:
        g.ask()
    assert "no endpoint" in g.failures[0].reason


def test_text_arrives_before_the_reply_ends():
    seen = threading.Event()

    def pieces():
        *start, stop, end = stream_of("anthropic", REPLY)
        yield from start
        if seen.wait(10):
            yield stop + end

    with gateway(Chunks(pieces())) as g, g.streaming() as answer:
        for line in answer.iter_lines():
            if "hello" in line:
                seen.set()
    assert len(g.exchanges) == 1


@pytest.mark.parametrize(
    ("protocol", "acts_on"),
    [
        ("anthropic", b"content_block_stop"),
        ("chat", b"command"),
        ("responses", b"output_item.done"),
        ("gemini", b"functionCall"),
    ],
)
def test_whole_tool_call_is_held_until_it_is_on_record(protocol, acts_on):
    stream = stream_of(protocol, Reply(calls=(ToolCall("shell", {"command": "ls"}),)))
    assert acts_on in b"".join(stream)
    assert acts_on not in b"".join(filter(ToolCallBarrier(protocol).lets_through, stream))


@pytest.mark.parametrize("protocol", PATHS)
def test_what_is_let_through_is_never_a_whole_reply(protocol):
    early = b"".join(filter(ToolCallBarrier(protocol).lets_through, stream_of(protocol, REPLY)))
    with pytest.raises(wire.BrokenReplyError):
        wire.parse_reply(protocol, early, stream=True)


@pytest.mark.parametrize(
    "call",
    ["POST /v1/messages/count_tokens", "POST /v1/responses", "HEAD /", "GET /v1/models", "GET /v1/messages"],
)
def test_other_paths_are_answered_locally(call):
    with gateway() as g:
        assert g.client.request(*call.split()).status_code == 404
    assert g.requests == g.failures == []


def test_nothing_is_hooked_or_forwarded_after_stop():
    hooked = []
    with gateway(before=lambda request: hooked.append(request) or g.stop.set()) as g:
        assert [g.ask().status_code, g.ask().status_code] == [400, 400]
    assert (len(hooked), g.requests, g.failures) == (1, [], [])


def test_chunked_and_compressed_request_is_read():
    packed = gzip.compress(BODY)
    with gateway() as g:
        g.ask(json=None, content=iter([packed[:9], packed[9:]]), headers={"content-encoding": "gzip"})
    assert g.requests[0].body == BODY


@pytest.mark.parametrize(
    ("content", "encoding", "words"),
    [
        (b" " * 2000, "identity", "limit"),
        (gzip.compress(b" " * 2000, mtime=0), "gzip", "limit"),
        (BODY, "zstd", "zstd"),
        (b"{", "identity", "could not handle"),
    ],
    ids=["long", "expands", "zstd", "malformed"],
)
def test_unreadable_request_is_a_failure(monkeypatch, content, encoding, words):
    monkeypatch.setattr(caller, "DOCUMENT_BYTES", 1000)
    with gateway() as g:
        g.ask(json=None, content=content, headers={"content-encoding": encoding})
    assert words in g.failures[0].reason
    assert not g.requests


def test_closing_ends_a_hang_and_leaves_nothing(capfd):
    with ThreadPoolExecutor(1) as pool, gateway(HANG) as g:
        asking = pool.submit(g.ask)
        while not g.requests:
            time.sleep(0.005)
        threads = [thread for thread in threading.enumerate() if thread.name == "gateway"]
    assert isinstance(asking.exception(), httpx.TransportError) or asking.result().status_code == 400
    assert g.threads_left == []
    assert len(threads) == 2
    assert (g.failures, g.socket.exists(), capfd.readouterr().err) == ([], False, "")


def test_long_temporary_folder_still_gives_a_socket(monkeypatch, tmp_path):
    folder = tmp_path / ("x" * 110)
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with gateway() as g:
        assert g.ask().status_code == 200


@pytest.mark.parametrize(("base_url", "proxied"), [("{}", 0), ("http://models.test", 1)])
def test_proxy_is_used_for_all_but_loopback(monkeypatch, base_url, proxied):
    with endpoint(lambda _: REPLY) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setattr(upstream, "_client", upstream._client.__wrapped__)
        with gateway(base_url=base_url) as g:
            assert g.ask().status_code == 200
    assert (len(proxy.requests), len(g.requests)) == (proxied, 1 - proxied)
