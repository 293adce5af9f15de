import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from burden.capture import wire
from burden.capture.gateway import Budget, caller, relay

from support.endpoints import Chunks, Status
from support.gateways import KEY, PATHS, REPLY, gateway


def stream(*events):
    return Chunks([b"data: %b\n\n" % json.dumps(event).encode() for event in events])


START = {"type": "message_start", "message": {"model": "m", "usage": {"input_tokens": 7, "output_tokens": 1}}}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
LIMITED = {"code": "rate_limit_exceeded", "message": "Please try again in 12ms."}
BUSY = {
    "anthropic": stream(START, {"type": "ping"}, OVERLOADED),
    "chat": stream({"error": {"code": 429, "message": "Slow."}}),
    "responses": stream(
        {"type": "response.created", "response": {"error": None}},
        {"type": "response.failed", "response": {"instructions": "Mind the usage limit.", "error": LIMITED}},
    ),
    "gemini": stream({"error": {"code": 503, "status": "UNAVAILABLE", "message": "Later."}}),
}


@pytest.mark.parametrize("protocol", PATHS)
def test_limit_inside_a_stream_is_waited_out_unseen(protocol):
    with gateway(BUSY[protocol], REPLY, protocol=protocol) as g:
        assert wire.parse_reply(protocol, g.ask().content, stream=True) == REPLY
    assert (len(g.requests), len(g.exchanges), g.failures) == (2, 1, [])


def test_other_error_inside_a_stream_is_not_asked_again():
    with gateway(stream(START, {"type": "error", "error": {"message": "Bad tool."}}), REPLY) as g:
        g.ask()
    assert (len(g.requests), len(g.failures)) == (1, 1)


def test_overload_after_content_is_charged_and_handed_on_without_the_call():
    call = {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": "Bash"}}
    with gateway(stream(START, call, {"type": "content_block_stop", "index": 0}, OVERLOADED)) as g:
        text = g.ask().text
    assert "overloaded_error" in text
    assert "content_block_stop" not in text
    assert (len(g.requests), g.budget.tokens, g.failures[0].request is not None) == (1, 8, True)


def test_rejection_reaches_the_host_whole_but_for_the_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with gateway(Status(413, body=f'{{"error": "too long for {KEY}"}}')) as g:
        answer = g.ask()
    assert (answer.status_code, answer.json()["error"][:12]) == (413, "too long for")
    assert KEY not in answer.text + g.failures[0].reason


def test_host_that_keeps_being_rejected_is_stopped():
    with gateway(Status(400)) as g:
        for _ in range(relay.MOST_REJECTIONS + 1):
            g.ask()
    assert [failure.request is None for failure in g.failures[-2:]] == [False, True]


@pytest.mark.parametrize("streams", [True, False])
def test_gemini_hears_from_the_gateway_during_a_wait(monkeypatch, streams):
    monkeypatch.setattr(caller, "KEEP_ALIVE_SECONDS", 0.01)
    heard = threading.Event()
    path = PATHS["gemini"] if streams else "/v1beta/models/m:generateContent"
    answers = Status(429, {"Retry-After": "0"}), lambda: REPLY if heard.wait(10) else Status(401)
    with (
        gateway(*answers, protocol="gemini") as g,
        g.client.stream("POST", path, json={"contents": [{"parts": [{"text": "hi"}]}]}) as answer,
    ):
        heard.set()
        assert wire.parse_reply("gemini", answer.read(), stream=streams) == REPLY


def test_request_that_the_host_gave_up_on_is_not_sent_again():
    gone = threading.Event()
    with gateway(lambda: gone.wait(10) and Status(429, {"Retry-After": "0"}), REPLY) as g:
        with pytest.raises(Exception, match="timed out"):
            g.ask(timeout=0.3)
        while not g.requests:
            time.sleep(0.005)
        gone.set()
        while sum(thread.name == "gateway" for thread in threading.enumerate()) > 1:
            time.sleep(0.005)
    assert (len(g.requests), g.budget.tokens) == (1, 0)


def test_parallel_requests_are_served_together_and_all_counted():
    together = threading.Barrier(4, timeout=10)
    budget = Budget(max_tokens=4400)
    with gateway(lambda: (together.wait(), REPLY)[1], budget=budget) as g, ThreadPoolExecutor(4) as pool:
        assert [answer.status_code for answer in pool.map(g.ask, [True] * 4)] == [200] * 4
        assert g.ask().status_code == 400
    assert (len(g.requests), len(g.exchanges), budget.tokens) == (4, 4, 4400)


def test_hooks_of_parallel_requests_never_overlap():
    order = []

    def hook(_):
        order.append("in")
        time.sleep(0.01)
        order.append("out")

    with gateway(before=hook, after=hook) as g, ThreadPoolExecutor(4) as pool:
        list(pool.map(g.ask, [True] * 4))
    assert order == ["in", "out"] * 8
