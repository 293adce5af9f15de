"""A run that is stopped from outside, or that shares its store."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from support.endpoints import HANG, endpoint


def start(skill, server, **options):
    words = ["skill", "run", skill.root, "--host", "api", "--model", "m", "--base-url", server.url, "--json"]
    return subprocess.Popen([sys.executable, "-m", "burden", *words, "--jobs=1"], **options)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stop_keeps_the_attempt_and_leaves_no_folder(quick, tmp_path, ending):
    asked, scratch = threading.Event(), tmp_path / "scratch"
    scratch.mkdir()
    quick.write()
    with endpoint(lambda _: asked.set() or HANG) as server:
        env = os.environ | {"TMPDIR": str(scratch)}
        heed = lambda: signal.signal(ending, signal.SIG_DFL)  # noqa: E731
        process = start(quick, server, cwd=tmp_path, env=env, preexec_fn=heed)
        assert asked.wait(120)
        process.send_signal(ending)
        assert process.wait(60) == 128 + ending
    states = [json.loads(path.read_text())["state"] for path in tmp_path.glob(".burden/store/trials/*/*")]
    assert (states, list(scratch.iterdir())) == (["incomplete"], [])


def test_two_runs_on_one_store_pay_once_and_prepare_once(quick, model, tmp_path):
    quick.suite["environment"] = {"prepare": 'head -c 9 /dev/urandom > "$BURDEN_ENV/seed"'}
    quick.write()
    second, first_is_asking = threading.Event(), threading.Event()

    def slow_at_first(request):
        if first_is_asking.is_set():
            second.set()
        first_is_asking.set()
        second.wait(3)
        second.set()
        return model(request)

    with endpoint(slow_at_first) as server:
        runs = [start(quick, server, cwd=tmp_path, stdout=subprocess.PIPE) for _ in range(2)]
        reports = [json.loads(process.communicate(timeout=300)[0]) for process in runs]
    assert [report["status"] for report in reports] == ["PASS", "PASS"]
    assert (sum(report["spent"]["attempts"] for report in reports), len(server.requests)) == (12, 12)


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize(("path", "code"), [("good-skill", 0), ("absent", 2)])
def test_closed_stream_changes_no_exit_code(quick, tmp_path, closed, path, code):
    quick.write()
    line = f"{sys.executable} -m burden skill run {path} {closed}"
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stdout + done.stderr) == (code, False)
