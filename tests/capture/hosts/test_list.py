"""The one list of hosts."""

import subprocess
import sys

import pytest

from burden.capture import hosts


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("name", hosts.NAMES)
def test_host_is_listed_under_its_own_name(name):
    assert hosts.load(name).name == name


def test_names_are_read_without_loading_any_host():
    loaded = python("import sys, burden.cli.skill.release; print(*sys.modules)").split()
    assert {name for name in loaded if "capture" in name} == {"burden.capture", "burden.capture.hosts"}


def test_hosts_load_without_what_windows_lacks_since_install_asks_them_for_a_folder():
    program = """
import os, signal, socket, sys, tempfile
del socket.AF_UNIX, socket.MSG_DONTWAIT, signal.SIGKILL, os.getuid, os.killpg
sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios"]))
from burden.capture import hosts
print(*(hosts.load(name).name for name in hosts.PROGRAMS))
"""
    assert python(program).split() == list(hosts.PROGRAMS)
