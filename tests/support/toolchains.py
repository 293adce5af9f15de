"""The real Go, Rust and Vitest, which `make setup` installs beside the virtual environment."""

import sys
from pathlib import Path

TOOLS = Path(sys.prefix).resolve().parent / ".tools"
FOLDERS = (str(TOOLS / "compilers"), str(TOOLS / "vitest"))
EXPORTS = f"export PATH={TOOLS}/compilers/bin:{TOOLS}/vitest/node_modules/.bin:$PATH CGO_ENABLED=0"
