"""Measure what Burden adds to a trial, on the real host programs and a scripted model.

    python benchmarks/trials.py [--runs 21] [--trials 1000]

All four host programs must be on PATH. Exits 1 if a target is missed.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from targets import print_targets

from burden.capture import hosts, wire
from burden.capture.agents import HERE, Choice, agent_for, scripted
from burden.capture.hosts.base import Prompt
from burden.capture.runner import Result, Runner, open_runner
from burden.capture.sandbox import open_sandbox
from burden.capture.sandbox.model import GATEWAY_URL
from burden.capture.scripted import Step
from burden.capture.settings import Settings
from burden.capture.trial import Blob, Skill, Trial
from burden.capture.trial_files import write_files
from burden.capture.wire.model import Reply

HOSTS = [name for name in hosts.NAMES if name != "command"]
PROMPT, ANSWER, DESCRIPTION = "Tidy my notes", "They are tidy.", "Tidies notes. Use when notes are a mess."
SKILL = Skill(
    DESCRIPTION, {"SKILL.md": Blob(f"---\nname: tidy\ndescription: {DESCRIPTION}\n---\nSort.\n".encode())}
)


def trial(host: str, step: Step, repeat: int = 0, stop_on: str | None = None) -> Trial:
    agent = scripted(agent_for(host, Choice()), step)
    return Trial(agent, (PROMPT,), repeat, skills={"tidy": SKILL}, stop_on=stop_on)


def completed(result: Result) -> Result:
    if result.record.ended != "completed":
        sys.exit(f"A trial ended as {result.record.ended}: {result.record.reason}")
    return result


class Answers(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if (protocol := wire.protocol_of(self.path)) is None:
            self.send_error(404)
            return
        kind, reply = wire.write_reply(wire.parse_request(protocol, self.path, body), Reply(ANSWER))
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


@contextmanager
def loopback_endpoint() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Answers) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def bare_seconds(name: str, url: str) -> float:
    """The same launch, with no sandbox, gateway or record. Only the program's own run is timed."""
    host = hosts.load(name)
    with tempfile.TemporaryDirectory() as workspace, tempfile.TemporaryDirectory() as home:
        launch = host.launch(Prompt(PROMPT, workspace, home, skills={"tidy": DESCRIPTION}))
        write_files(Path(workspace, host.skills_folder, "tidy"), SKILL.files)
        for path, data in launch.home_files.items():
            write_files(Path(home), {path: Blob(data.replace(GATEWAY_URL.encode(), url.encode()))})
        env = {key: value.replace(GATEWAY_URL, url) for key, value in launch.env.items()}
        env = {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, "LANG": "C.UTF-8", **env}
        argv = [word.replace(GATEWAY_URL, url) for word in launch.argv]
        # Claude Code does not run unattended as root.
        user = "nobody" if host.program and os.getuid() == 0 else None
        for path in (workspace, home, *Path(home).rglob("*")) if user else ():
            shutil.chown(path, user)
        start = time.perf_counter()
        run = subprocess.run(argv, input=launch.stdin, cwd=workspace, env=env, capture_output=True, user=user)
        seconds = time.perf_counter() - start
    if run.returncode or ANSWER.encode() not in run.stdout:
        sys.exit(f"{name} did not answer by itself: {run.stderr.decode(errors='replace')}")
    return seconds


def added_time(runner: Runner, host: str, runs: int) -> tuple[str, bool]:
    """Whole runs that nothing stops early, stored. The two take turns, so other load falls on both alike."""
    pairs = []
    with loopback_endpoint() as url:
        for repeat in range(runs + 1):
            one = trial(host, Step(say=ANSWER), repeat)
            start = time.perf_counter()
            completed(*runner.run([one], host))
            pairs.append((time.perf_counter() - start, bare_seconds(host, url)))
    ours, bare = (1000 * statistics.median(each) for each in zip(*pairs[1:], strict=True))
    return (
        f"{host}: {ours - bare:.0f} ms added ({ours:.0f} ms a trial, {bare:.0f} ms bare)",
        ours - bare < 50,
    )


def requests(runner: Runner, host: str) -> tuple[str, bool]:
    record = completed(*runner.run([trial(host, Step(skill="tidy"), stop_on="tidy")], host)).record
    text = f"{host}: {record.requests} model request(s) in a triggered trial"
    return text, (record.picked, record.requests) == (["tidy"], 1)


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def memory(runner: Runner, count: int) -> tuple[str, bool]:
    """The first tenth is a warm-up. Flat is under 2 kB a trial after it, with 1 MB for the allocator."""
    trials = [trial("api", Step(skill="tidy"), repeat, "tidy") for repeat in range(1, count + 1)]
    sizes = [resident_megabytes() for _ in map(completed, runner.run(trials, "memory"))]
    early, late = sizes[count // 10], sizes[-1]
    text = f"memory: {early:.1f} MB after {count // 10 + 1} trials, {late:.1f} MB after {count}"
    return text, late - early < 1 + count * 0.002


def measure(runner: Runner, runs: int, trials: int) -> Iterator[tuple[str, bool]]:
    yield memory(runner, trials)
    yield from (added_time(runner, host, runs) for host in ("api", "claude-code"))
    yield from (requests(runner, host) for host in HOSTS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21, help="timed trials for each host")
    parser.add_argument("--trials", type=int, default=1000, help="trials over which memory is followed")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    sandbox = open_sandbox()
    absent = (HERE.why_not_ready(scripted(agent_for(host, Choice()))) for host in HOSTS)
    if reason := sandbox.unavailable or next(filter(None, absent), None):
        parser.error(reason)
    if not given.offline:
        # A bare host must find no network either, or its calls home would be timed too.
        isolate = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--"]
        os.execvp("bwrap", [*isolate, sys.executable, *sys.argv, "--offline"])
    with (
        tempfile.TemporaryDirectory() as store,
        open_runner(Settings(retries=0), "", root=Path(store)) as runner,
    ):
        return print_targets(measure(runner, given.runs, given.trials))


if __name__ == "__main__":
    sys.exit(main())
