"""Programs that run another command and pass on its exit status."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from burden.core.shell.script import Word

SHELLS = {"bash", "sh", "zsh", "dash", "ksh"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")


class Options(NamedTuple):
    """The options known to leave a command running. Any other, such as `command -v`, may not."""

    flags: str = ""
    valued: str = ""

    def end(self, words: Sequence[str], at: int) -> int | None:
        """Where the options that start at `at` end. None if one is unknown."""
        flags, valued = self.flags.split(), self.valued.split()
        while at < len(words) and words[at].startswith("-"):
            word = words[at]
            if word == "--":
                return at + 1
            if word in valued:
                at += 2
            elif word in flags or word.partition("=")[0] in valued or word[:2] in valued:
                at += 1
            else:
                return None
        return at


WRAPPERS = {
    "builtin": Options(),
    "command": Options("-p"),
    "env": Options("-i - --ignore-environment", "-u --unset"),
    "exec": Options("-c -l", "-a"),
    "nice": Options("", "-n --adjustment"),
    "nohup": Options(),
    "stdbuf": Options("", "-i -o -e"),
    "sudo": Options("-E -H -n -S", "-u -g --user"),
    "time": Options("-p -v", "-f"),
    "timeout": Options("--foreground --preserve-status -v", "-k -s --kill-after --signal"),
}


def program(word: str) -> str:
    return word.rpartition("/")[2]


def unwrapped(words: list[Word]) -> tuple[list[Word], set[str]]:
    """The command itself, and the wrappers that stood before it."""
    texts = [word.text for word in words]
    at, wrappers = 0, set()
    while at < len(texts):
        name = program(texts[at])
        if _ASSIGNMENT.match(texts[at]):
            at += 1
            continue
        end = WRAPPERS[name].end(texts, at + 1) if name in WRAPPERS else None
        if end is None or (end := end + (name == "timeout")) >= len(texts):
            break
        wrappers.add(name)
        at = end
    return words[at:], wrappers


def inline_script(words: list[Word]) -> tuple[str, list[str]] | None:
    """The script of a `bash -c`, and the options before it."""
    if program(words[0].text) not in SHELLS:
        return None
    options: list[str] = []
    has_script = False
    for word in words[1:]:
        if re.fullmatch(r"-[celuxo]+|--login|--noprofile|--norc|pipefail|errexit|nounset", word.text):
            has_script |= bool(re.fullmatch(r"-\w*c\w*", word.text))
            options.append(word.text)
        else:
            return (word.text, options) if has_script and word.literal and word.text[:1] not in "-+" else None
    return None
