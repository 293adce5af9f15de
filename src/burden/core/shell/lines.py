"""Splits lines into what a person would type at a prompt, one whole command at a time."""

import re
from collections.abc import Iterator, Sequence

from burden.core.shell.script import UnreadableError
from burden.core.shell.syntax import parse

_MOST_LINES = 60
_OPENS = re.compile(r"""<<|['"({]|^(?:for|while|until|if|case)\b|(?:&&|\||\\)$""")


def whole_commands(lines: Sequence[str], prompt: re.Pattern[str] | None = None) -> Iterator[tuple[int, str]]:
    """Each command or comment, with the index of its first line. With a `prompt`, other lines are output."""
    end = 0
    for index, line in enumerate(map(str.strip, lines)):
        typed = prompt.match(line) if prompt else None
        if index < end or not line:
            continue
        if line.startswith("#"):
            yield index, line
        elif typed or not prompt:
            parts = [line[typed.end() :] if typed else line]
            for later in lines[index + 1 : index + _MOST_LINES] if _OPENS.search(parts[0]) else ():
                if _is_whole(parts) or (prompt and prompt.match(later) and not later.startswith(">")):
                    break
                parts.append(re.sub(r"^>(?: |$)", "", later) if prompt else later)
            if len(parts) > 1 and not _is_whole(parts):
                parts = parts[: 1 + next((at for at, one in enumerate(parts) if one[-1:] != "\\"), 0)]
            end = index + len(parts)
            yield index, "\n".join(parts)


def _is_whole(lines: list[str]) -> bool:
    try:
        parse("\n".join(lines))
    except UnreadableError:
        return False
    return not lines[-1].endswith("\\")
