"""Every connection here goes to a listener of the test's, on loopback."""

import base64
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from burden.capture.sandbox import Allowance, Escape, open_sandbox
from burden.capture.sandbox.model import PROXY_PORT, Connection
from burden.capture.sandbox.relay import join
from burden.capture.scripted import Step

from support.trials import PROGRAMS, scripted

WATCHES = pytest.mark.parametrize("watch", [None, Allowance()], ids=["plain", "watched"])
NAME = "service.test"


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """The names that were looked up. NAME is on loopback, and no other exists."""
    asked, real = [], socket.getaddrinfo

    def look_up(host, *rest, **options):
        asked.append(host)
        if host not in (NAME, "127.0.0.1"):
            raise socket.gaierror
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return asked


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.seen.append((self.path, self.headers))
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)) or b"served\n"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def do_CONNECT(self):
        self.server.seen.append((self.path, self.headers))
        if not self.server.leads_to:
            self.send_error(407, explain=str(self.headers))
            return
        with socket.create_connection(("127.0.0.1", self.server.leads_to)) as host:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            join(self.connection, host, self.connection.recv, host.recv)
        self.close_connection = True

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def serve(context=None, leads_to=None):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.seen, server.leads_to, server.port = [], leads_to, server.server_address[1]
            server.at, server.named = f"127.0.0.1:{server.port}", f"{NAME}:{server.port}"
            if context:
                server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield serve


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """The machine trusts it through a file that also holds the key."""
    both = tmp_path / "both.pem"
    make = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={NAME} -keyout -"
    made = subprocess.run([*make.split(), "-addext", f"subjectAltName=DNS:{NAME}"], capture_output=True)
    both.write_bytes(made.stdout)
    monkeypatch.setenv("SSL_CERT_FILE", str(both))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(both)
    return context


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_common_tools_reach_an_allowed_host(run, serve, tls, scheme):
    server = serve(tls if scheme == "https" else None)
    url = f"{scheme}://{server.named}"
    source = f"""
        curl -sS {url}/curl
        python3 -c 'import urllib.request as u; u.urlopen("{url}/urllib")'
        node -e 'fetch("{url}/fetch")'
        git ls-remote {url}/git
        npm view --registry {url}/npm x
        grep -c PRIVATE "$SSL_CERT_FILE"
    """
    outcome = run("bash", source, hosts=[NAME, server.at], watch=Allowance())
    assert {path.split("/")[1] for path, _ in server.seen} == {"curl", "urllib", "fetch", "git", "npm"}
    assert (outcome.escapes, set(outcome.connections)) == ([], {Connection(server.named)})
    assert outcome.stdout.endswith("0\n")


def test_large_body_goes_both_ways(run, serve):
    server = serve()
    source = f"seq 400000 > /tmp/a; curl -sS --data-binary @/tmp/a http://{server.named} | cmp - /tmp/a"
    assert run("bash", source, hosts=[NAME, server.at]).exit_code == 0


@WATCHES
@pytest.mark.parametrize("host", ["127.0.0.1:{}", "localhost:{}", "localhost"])
def test_service_on_the_machines_loopback_is_reached_on_its_own_port(run, serve, host, watch, monkeypatch):
    server = serve()
    if ":" not in host:
        monkeypatch.setattr("burden.capture.sandbox.proxy._listening_ports", lambda: {server.port})
    source = f"curl -sS localhost:{server.port} && exec 3<>/dev/tcp/127.0.0.1/{server.port}"
    outcome = run("bash", source, hosts=[host.format(server.port)], watch=watch)
    assert (outcome.exit_code, outcome.stdout, outcome.escapes) == (0, "served\n", [])
    assert [one.target for one in outcome.connections] == [f"{host.split(':')[0]}:{server.port}"] * 2


@WATCHES
def test_own_server_is_reached_even_on_a_port_that_is_allowed(run, closed_port, watch):
    source = f"""
import http.server as h, threading, urllib.request as u
for port in (0, {closed_port}):
    server = h.HTTPServer(("127.0.0.1", port), h.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(u.urlopen(f"http://localhost:{{server.server_port}}/input.txt").read().decode(), end="")
"""
    outcome = run("python3", source, hosts=[f"localhost:{closed_port}"], watch=watch)
    assert (outcome.stdout, outcome.escapes, outcome.connections) == ("text\ntext\n", [], [])


@WATCHES
def test_each_connection_that_is_not_made_says_why(run, closed_port, lookups, watch):
    at, named = f"127.0.0.1:{closed_port}", f"{NAME}:{closed_port}"
    source = f"curl -s https://other.test; curl -s gone.test; curl -s {named}; curl -s {at}; true"
    outcome = run("bash", source, hosts=["gone.test", NAME, at], watch=watch)
    assert outcome.connections == [
        Connection("other.test:443", "not allowed"),
        Connection("gone.test:80", "name not found"),
        Connection(named, "refused"),
        Connection(at, "refused"),
    ]
    assert outcome.escapes == ([Escape("network", "other.test:443")] if watch else [])
    assert lookups == ["gone.test", NAME]


@pytest.mark.parametrize("entry", ["*", NAME])
def test_wildcard_or_name_does_not_open_loopback(run, serve, entry):
    server = serve()
    source = f"curl -s {server.named}; curl -s --noproxy '' {server.at}; curl -s {server.at}"
    outcome = run("bash", source, hosts=[entry], watch=Allowance())
    assert server.seen == []
    assert set(outcome.escapes) == {Escape("network", server.named), Escape("network", server.at)}
    assert "an entry that names 127.0.0.1" in outcome.connections[0].problem


def test_other_port_of_the_loopback_is_an_escape(run, serve):
    allowed, other = serve(), serve()
    outcome = run("bash", f"curl -s {other.at}", hosts=[allowed.at], watch=Allowance())
    assert (outcome.escapes, other.seen) == ([Escape("network", other.at)], [])


def test_second_request_on_a_connection_reaches_no_other_host(run, serve):
    allowed, other = serve(), serve()
    both = "".join(
        f"GET http://{one.at}/ HTTP/1.1\\r\\nHost: {other.at}\\r\\n\\r\\n" for one in (allowed, other)
    )
    source = f"exec 3<>/dev/tcp/127.0.0.1/{PROXY_PORT}; printf '{both}' >&3; cat <&3 >&2"
    source += f"; curl -s --noproxy '' {allowed.at} {other.at}"
    outcome = run("bash", source, hosts=[allowed.at], watch=Allowance())
    assert ([headers["Host"] for _, headers in allowed.seen], other.seen) == ([allowed.at] * 2, [])
    assert outcome.escapes == [Escape("network", other.at)]


def test_request_still_waiting_when_the_run_ends_is_an_escape_and_no_thread_stays(run):
    source = f"""
import socket
idle = [socket.create_connection(("127.0.0.1", {PROXY_PORT})) for _ in range(80)]
idle[0].sendall(b"not a request\\r\\n\\r\\n")
idle[-1].sendall(b"CONNECT other.test:443 HTTP/1.1\\r\\n")
"""
    outcome = run("python3", source, hosts=[NAME], watch=Allowance())
    assert outcome.escapes == [Escape("network", "other.test:443")]
    for thread in threading.enumerate():
        if thread.name == "relay":
            thread.join(30)
            assert not thread.is_alive()


@pytest.mark.parametrize("lets_in", [True, False])
def test_machines_proxy_is_used_and_its_password_stays_outside(run, serve, monkeypatch, lets_in):
    upstream = serve(leads_to=serve().port if lets_in else None)
    monkeypatch.setenv("HTTP_PROXY", f"http://me:s3cret%21@{upstream.at}")
    outcome = run("bash", "curl -s far.test a.wild.test; env", hosts=["far.test", "*.wild.test"])
    secret = base64.b64encode(b"me:s3cret!").decode()
    assert [(path, sent["Proxy-Authorization"]) for path, sent in upstream.seen] == [
        ("far.test:80", f"Basic {secret}")
    ]
    problems = [one.problem for one in outcome.connections]
    assert problems == ["" if lets_in else "this machine's proxy answered 407", "name not found"]
    assert ("served" in outcome.stdout) == lets_in
    assert not any(word in outcome.stdout for word in ("s3cret", secret))


def test_no_proxy_is_set_without_hosts_or_without_a_sandbox(run, serve):
    server = serve()
    source = f"echo $http_proxy; curl -s {server.at}"
    assert run("bash", source).stdout == "\n"
    outcome = run("bash", source, box=open_sandbox(disabled=True), hosts=[server.at])
    assert (outcome.stdout, outcome.connections) == ("\nserved\n", [])


@pytest.mark.parametrize("host", [*PROGRAMS, "api"])
def test_agents_shell_reaches_allowed_hosts_and_only_its_own_connections_show(host, serve, tls):
    plain, secure = serve(), serve(tls)
    steps = [Step(shell=f"curl -s {plain.at} https://{secure.named} other.test"), Step(say="Done.")]
    record = scripted(host, steps, network=(NAME, plain.at, secure.at), watch=Allowance())
    assert (record.ended, record.reason, record.output) == ("completed", "", "Done.")
    assert (len(plain.seen), len(secure.seen)) == (1, 1)
    assert [one.target for one in record.connections] == [plain.at, secure.named, "other.test:80"]
    assert record.escapes == [Escape("network", "other.test:80")]
