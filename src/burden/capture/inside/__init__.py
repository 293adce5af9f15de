"""Programs that run in the sandbox, where there is no Burden to import.

`prepare` and `uv` run on the machine's `python3`, which may be as old as 3.9. The rest run on Burden's own.
"""

import os
import sys
from pathlib import Path


def own_python() -> str:
    return os.path.realpath(sys.executable)


def source(name: str) -> bytes:
    return Path(__file__).with_name(name).read_bytes()
