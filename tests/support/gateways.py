"""A gateway before a simulated endpoint, and a client that calls it as a host does."""

import threading
from contextlib import contextmanager

import httpx

from burden.capture.gateway import Budget, Endpoint, open_gateway
from burden.capture.gateway.model import Hooks
from burden.capture.wire.model import Reply, Usage

from support.endpoints import endpoint

KEY = "sk-test/0123456789abcdef"
REPLY = Reply("hello", usage=Usage(input=1000, output=100), model="claude-sonnet-4-5")
PATHS = {
    "anthropic": "/v1/messages",
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "gemini": "/v1beta/models/m:streamGenerateContent?alt=sse",
}


def question(protocol, stream=True):
    if protocol == "gemini":
        return {"contents": [{"role": "user", "parts": [{"text": "hi"}]}]}
    turns = "input" if protocol == "responses" else "messages"
    return {"model": "m", "stream": stream, turns: [{"role": "user", "content": "hi"}]}


class Session:
    def __init__(self, protocol, budget):
        self.protocol, self.budget = protocol, budget or Budget()
        self.exchanges, self.failures = [], []
        self.stop = threading.Event()

    def ask(self, stream=True, **options):
        options = {"url": PATHS[self.protocol], "json": question(self.protocol, stream)} | options
        return self.client.post(**options)

    def streaming(self):
        return self.client.stream("POST", PATHS[self.protocol], json=question(self.protocol))


@contextmanager
def gateway(*answers, protocol="anthropic", budget=None, base_url="{}", **hooks):
    """The endpoint gives the answers in turn, and repeats the last. A function is called for its answer."""
    queue = list(answers or [REPLY])
    session = Session(protocol, budget)
    hooks = Hooks(lambda _: None, session.exchanges.append, session.failures.append)._replace(**hooks)

    def answer(_):
        due = queue.pop(0) if len(queue) > 1 else queue[0]
        return due() if callable(due) else due

    with endpoint(answer) as server:
        session.requests = server.requests
        target = base_url and Endpoint(base_url.format(server.url))
        with open_gateway(protocol, target, session.budget, hooks, session.stop) as session.socket:
            transport = httpx.HTTPTransport(uds=str(session.socket), verify=False)
            session.client = httpx.Client(transport=transport, base_url="http://gateway", timeout=30)
            yield session
        session.threads_left = [thread for thread in threading.enumerate() if thread.name == "gateway"]
        session.client.close()
