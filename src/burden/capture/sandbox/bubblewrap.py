"""Start a command under bubblewrap, with the tracer outside where the command cannot reach it."""

import os
import platform
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from burden.capture.inside import own_python
from burden.capture.sandbox import network, seccomp, trace, watcher
from burden.capture.sandbox.layout import Layout
from burden.capture.sandbox.model import GATEWAY_PORT, Command, Outcome
from burden.capture.sandbox.process import Launch, Pipe, supervise
from burden.core import limits

if TYPE_CHECKING:
    from burden.capture.sandbox.proxy import Proxy

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--hostname", "trial"),
    *("--cap-drop", "ALL", "--die-with-parent", "--as-pid-1"),
)
# The launcher is process 1: no signal from inside reaches it, and all die when it ends.
_RUN = f'ulimit -c 0; ulimit -f {limits.BUNDLE_BYTES // 512} 2>/dev/null; (exec "$@"); status=$?; '
# What a background process would do later is part of what a script does.
_AWAIT_ALL = "while kill -0 -1 2>/dev/null; do sleep 0.02; done; "
_EXIT = "exit $status"


def run_confined(
    bwrap: str,
    strace: str | None,
    command: Command,
    argv: Sequence[str],
    env: Mapping[str, str],
    layout: Layout,
    proxy: "Proxy | None",
) -> tuple[Outcome, str]:
    """The outcome without changes or escapes, and the trace."""
    with ExitStack() as stack:
        status, traced = Pipe(), Pipe()
        stack.callback(status.close)
        stack.callback(traced.close)
        rules = _unnamed_file(stack, seccomp.program(seccomp.MACHINES[platform.machine()]))
        options = [*_ISOLATION, *(["--share-net"] if command.network else []), *layout.arguments()]
        options += ["--seccomp", str(rules), "--json-status-fd", str(status.writer)]
        options += [word for name, value in env.items() for word in ("--setenv", name, value)]
        hidden = _unnamed_file(stack, b"".join(os.fsencode(word) + b"\0" for word in options))
        is_watched = command.watch is not None
        descriptors = [rules, hidden, status.writer]
        words = [trace.LAUNCHER, "-c", _RUN + (_AWAIT_ALL if is_watched else "") + _EXIT, "sh", *argv]
        if command.gateway or proxy:
            from burden.capture.sandbox.relay import HAND_OUT_LISTENERS, relay_from_sandbox, to_gateway

            services = dict(proxy.services) if proxy else {}
            if command.gateway:
                services["127.0.0.1", GATEWAY_PORT] = to_gateway(command.gateway)
            channel, places = stack.enter_context(relay_from_sandbox(services))
            descriptors.append(channel)
            words = [own_python(), "-ISBc", HAND_OUT_LISTENERS, str(channel), places, *words]
        words = [bwrap, "--args", str(hidden), "--", *words]
        if strace:
            # strace opens our pipe by name, so that the command does not inherit it.
            pipe = f"/proc/{os.getpid()}/fd/{traced.writer}"
            calls = watcher.CALLS if is_watched else (*watcher.START_CALLS, *(network.CALLS if proxy else ()))
            words = [strace, *trace.strace_options(calls), "-o", pipe, "--", *words]

        def first_pid() -> int | None:
            found = re.search(rb'"child-pid": (\d+)\D', status.data)
            return int(found[1]) if found else None

        outcome = supervise(Launch(words, {}, descriptors, (status, traced), first_pid), command)
    if outcome.exit_code is not None and b"exit-code" not in status.data:
        cause = outcome.stderr.strip().rpartition("\n")[2]
        return Outcome("blocked", reason=f"The sandbox did not start ({cause})."), ""
    return outcome, traced.data.decode("ascii", "replace")


def _unnamed_file(stack: ExitStack, data: bytes) -> int:
    # Not `os.memfd_create`, which Pythons built for old systems, such as conda-forge's, lack.
    stream = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    stream.write(data)
    stream.seek(0)
    return stream.fileno()
