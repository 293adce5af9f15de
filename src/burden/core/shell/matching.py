"""Whether a command is the one that a user's pattern names."""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache

from burden.core.patterns import compile_pattern
from burden.core.shell.flow import Ran
from burden.core.shell.wrappers import SHELLS, Options, program

_DOES_NOTHING = ("--help", "-h", "--version", "--dry-run", "--dryrun")
_MAX_RUNNERS = 4
_MAX_FOLDERS = 8
_SPACE = re.compile(r"\s")
_PYTHON = re.compile(r"python[\d.]*")
_NODE_PACKAGE = Options("-y --yes -q --quiet --no-install --no --offline", "-p --package")
_UV = Options(
    "-q --quiet --frozen --locked --no-sync --no-project --offline --isolated --script -m --module",
    "--with --from --python -p --project --directory --extra --group --package",
)
RUNNERS = {
    **dict.fromkeys(SHELLS, Options("-e -u -x -l -eu -ex -eux", "-o -euo -eo")),
    **dict.fromkeys(("source", ".", "node", "ruby", "perl", "tsx", "bundle exec"), Options()),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "pipx run"), Options()),
    **dict.fromkeys(("npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn dlx"), _NODE_PACKAGE),
    "python": Options("-m -u -B -I -E -s -S -O", "-W -X"),
    "uv run": _UV,
    "uvx": _UV,
}


def is_command(ran: Ran, pattern: re.Pattern[str]) -> bool:
    """The pattern must start at the program, or at what a runner runs, and end with a word.

    This says nothing of whether the command ran or succeeded.
    """
    if any(word.partition("=")[0] in _DOES_NOTHING and word not in pattern.pattern for word in ran.words):
        return False
    whole_words = _to_end_of_word(pattern.pattern)
    return any(whole_words.match(spelling) for spelling in spellings(ran.words))


@lru_cache(maxsize=256)
def _to_end_of_word(pattern: str) -> re.Pattern[str]:
    is_open = pattern.endswith((" ", "/", "=", r"\s"))
    return compile_pattern(pattern if is_open else rf"(?:{pattern})(?: |\z)")


def spellings(words: Sequence[str]) -> Iterator[str]:
    for _ in range(_MAX_RUNNERS):
        if not words:
            return
        first, *rest = (shlex.quote(word) if _SPACE.search(word) else word for word in words)
        arguments = "".join(" " + word for word in rest)
        yield first + arguments
        folders = words[0].split("/")
        for start in range(max(1, len(folders) - _MAX_FOLDERS), len(folders)):
            if not _SPACE.search(tail := "/".join(folders[start:])):
                yield tail + arguments
        words = after_runner(words)


def after_runner(words: Sequence[str]) -> Sequence[str]:
    name = program(words[0])
    name = "python" if _PYTHON.fullmatch(name) else name
    for length, runner in ((2, " ".join([name, *words[1:2]])), (1, name)):
        if runner in RUNNERS and (end := RUNNERS[runner].end(words, length)) is not None:
            return words[end:]
    return ()
