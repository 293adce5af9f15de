"""What a machine has installed, as its sandbox shows it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from burden.capture.sandbox import Command, Sandbox
from burden.core.digests import digest_bytes

# A package's metadata folder is named for it and its version, and listing folders is quick.
_PROBE = r"""
node --version
python3 -c '
import os, sys
print(sys.version, os.path.realpath(sys.executable), os.uname().machine, "\npackages:")
names = (name for folder in sys.path if os.path.isdir(folder) for name in os.listdir(folder))
print(sorted(name for name in names if name.endswith((".dist-info", ".egg-info", ".egg-link", ".egg"))))
'
"""


class Installed(NamedTuple):
    """Each is a digest, fit for `Trial.packages`."""

    interpreters: str
    packages: str
    """Covers the interpreters too."""


def installed_in(sandbox: Sandbox) -> Installed:
    with TemporaryDirectory(prefix="burden-") as folder:
        found = sandbox.run(Command(["sh", "-c", _PROBE], Path(folder))).stdout.encode()
    return Installed(digest_bytes(found.partition(b"packages:")[0]), digest_bytes(found))
