"""What a command prints when it judges nothing."""

import shlex
from collections.abc import Iterable

from burden.render.text import printable


def plain_lines(lines: Iterable[str]) -> str:
    """Users' names and paths stay text, in a terminal and in a CI log."""
    return "\n".join(map(printable, lines))


def command_line(*words: object) -> str:
    return shlex.join(["burden", *map(str, words)])
