"""Each case runs in a process of its own, since the test runner has threads and so would never fork."""

import subprocess
import sys

import pytest

PRELUDE = """
import os, signal
from burden.capture.parallel import parallel_map
os.sched_getaffinity = lambda _: {0, 1, 2}
parent, (heard, tell) = os.getpid(), os.pipe()
waited = []

def in_worker():
    '''The parent goes on only when a worker has begun.'''
    if os.getpid() != parent:
        os.write(tell, b'.')
    elif not waited:
        waited.append(os.read(heard, 1))
    return os.getpid() != parent

def has_children():
    try:
        return bool(os.waitpid(-1, os.WNOHANG))
    except ChildProcessError:
        return False
"""


def printed(code):
    done = subprocess.run([sys.executable, "-c", PRELUDE + code], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_results_come_in_order_from_several_processes():
    code = """
results = parallel_map(lambda n: (n, in_worker()), range(1000))
print([n for n, _ in results] == list(range(1000)), any(there for _, there in results), has_children())
"""
    assert printed(code) == "True True False"


@pytest.mark.parametrize("fault", ["os.kill(os.getpid(), signal.SIGKILL)", "1 / 0", "lambda: 'no pickle'"])
def test_what_a_worker_does_not_hand_back_is_done_again(fault):
    code = f"print(parallel_map(lambda n: ({fault}) if in_worker() else n, range(99)) == list(range(99)))"
    assert printed(code) == "True"


def test_the_first_error_is_raised():
    code = """
try:
    parallel_map(lambda n: {}[n] if n > 40 else n, range(99))
except KeyError as error:
    print(error, has_children())
"""
    assert printed(code) == "41 False"


def test_an_interrupt_leaves_no_child():
    code = """
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    parallel_map(lambda n: signal.pause() if in_worker() else signal.raise_signal(signal.SIGINT), range(99))
except KeyboardInterrupt:
    print(has_children())
"""
    assert printed(code) == "False"


def test_few_items_or_another_thread_mean_no_fork():
    code = """
import threading
os.fork = None
few = parallel_map(str, range(3))
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(few, len(parallel_map(str, range(99))))
"""
    assert printed(code) == "['0', '1', '2'] 99"
