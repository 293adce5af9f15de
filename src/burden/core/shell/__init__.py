"""What a shell command line ran, what succeeded, and what it changed."""

from burden.core.shell.flow import ExecutedCommand, commands_in, folder_after
from burden.core.shell.matching import is_command

__all__ = ["ExecutedCommand", "commands_in", "folder_after", "is_command"]
