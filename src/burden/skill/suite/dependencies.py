"""What a skill says that it needs, and the command that installs it."""

import re

SCRIPT_BLOCK = re.compile(r"(?m)^# /// script\r?\n((?:#(?: .*)?\r?\n)+?)# ///\r?$")
"""PEP 723."""
