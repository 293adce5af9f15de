"""What starts a script, and where it declares its dependencies."""

import re

INTERPRETERS = {
    ".py": "python3",
    **dict.fromkeys((".sh", ".bash"), "bash"),
    ".zsh": "zsh",
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts"), "node"),
    ".rb": "ruby",
    ".pl": "perl",
    ".r": "Rscript",
    ".ps1": "pwsh",
}
"""By suffix, what usually starts a script."""
SCRIPT_BLOCK = re.compile(r"(?m)^# /// script\r?\n((?:#(?: .*)?\r?\n)+?)# ///\r?$")
"""PEP 723."""
