"""Whether a command is the one that a user's pattern names, or may be though its words do not say so."""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from burden.core.errors import InputError
from burden.core.lazy import regex
from burden.core.patterns import compile_pattern
from burden.core.shell.flow import ExecutedCommand
from burden.core.shell.wrappers import SHELLS, WRAPPERS, Options, program

_DOES_NOTHING = ("--help", "-h", "--version", "--dry-run", "--dryrun")
_MAKES_NOTHING = ("-n", "--just-print", "--recon", "-q", "--question", "-t", "--touch", "-v")
_AROUND = {*WRAPPERS, *SHELLS, "eval"}
_MAX_RUNNERS = 4
_MAX_FOLDERS = 8
_SPACE = regex(r"\s")
_PYTHON = regex(r"python[\d.]*")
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

_LAUNCHERS = regex(
    r"xargs|parallel|watch|trap|ssh|su|sudo|doas|env|nice|timeout|setsid|flock|chroot|busybox|script|strace"
    r"|xvfb-run|docker|podman|tmux"
)
_LAUNCHES = regex(r"find .* -(?:exec|ok)|(?:uv|conda|poetry|coverage) (?:\S+ )*?run |npx -|git .*foreach")
_INTERPRETER = regex(r"(?:python[\d.]*|node|perl|ruby|php)(?: -\S*)*?(?: -[cer]? | -$|$)|awk ")
_STARTS_PROGRAMS = regex(r"subprocess|system|[pP]open|exec|spawn")
_TOKEN = regex(r"""[^\s'"`,;()\[\]&|]+""")
_PATH_AT_END = regex(r"(?>(?:/[\w.-]++)+)\Z")
_MOST_TOKENS = 4000
_WINDOW = 32
_UNKNOWN = "\0"
_ATOM = regex(
    r"(\(\?[^:)>]*[:)>]|\{\d+,?\d*\}|[()|*+?^])"
    r"|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\\[pPx]\{[^}]*\}|\\x..|\\[pP].|\\?.",
    re.DOTALL,
)


def is_command(ran: ExecutedCommand, pattern: re.Pattern[str]) -> bool:
    """The pattern must start at the program, or at what a runner runs, and end with a word.

    This says nothing of whether the command ran or succeeded.
    """
    idle = _DOES_NOTHING + _MAKES_NOTHING * (bool(ran.words) and program(ran.words[0]) == "make")
    if any(word.partition("=")[0] in idle and word not in pattern.pattern for word in ran.words):
        return False
    whole_words = _to_end_of_word(pattern.pattern)
    return any(map(whole_words.match, chain(spellings(ran.words), _from_wrappers(ran, pattern.pattern))))


def _from_wrappers(ran: ExecutedCommand, pattern: str) -> Iterator[str]:
    """The line from each wrapper or assignment that the pattern names, such as `sudo` or `CI=`."""
    for typed, leading in ran.wrapped:
        starts = (
            (at, name)
            for at, word in enumerate(typed[:leading])
            if (name := program(word.partition("=")[0])) in pattern and ("=" in word or name in _AROUND)
        )
        for at, name in islice(starts, _WINDOW):
            yield _joined((typed[at] if "=" in typed[at] else name, *typed[at + 1 :]))
            yield _joined(typed[at:])


def _joined(words: Sequence[str]) -> str:
    return " ".join(shlex.quote(word) if _SPACE.search(word) else word for word in words)


@lru_cache(maxsize=256)
def _to_end_of_word(pattern: str) -> re.Pattern[str]:
    is_open = pattern.endswith((" ", "/", "=", r"\s"))
    return compile_pattern(pattern if is_open else rf"(?:{pattern})(?: |\z)")


def spellings(words: Sequence[str]) -> Iterator[str]:
    for _ in range(_MAX_RUNNERS):
        if not words:
            return
        arguments = _joined(("", *words[1:]))
        yield _joined(words[:1]) + arguments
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


def runs_anything(ran: ExecutedCommand) -> bool:
    """A line that cannot be read, or a shell that is given its script as it runs."""
    if not ran.words:
        return ran.ran is None and ran.may_write
    name, rest = program(ran.words[0]), ran.words[1:]
    if name not in (*SHELLS, "source", ".") or "--version" in rest:
        return name == "eval"
    options = next((rest[:at] for at, word in enumerate(rest) if not re.match("[-+]|pipefail$", word)), rest)
    is_inline = any(re.fullmatch(r"-[a-z]*[cs][a-z]*", option) for option in options)
    return is_inline or options == rest or rest[len(options)].startswith(("<(", "/dev/"))


def may_be_command(ran: ExecutedCommand, line: str, pattern: re.Pattern[str]) -> bool:
    """What a program or a script file does by itself is no command of the agent's."""
    if runs_anything(ran):
        return True
    words = tuple(_masked(word) if word in ran.expanded else word for word in ran.words)
    # `-h` need not ask for help.
    if is_command(ran._replace(words=tuple(word for word in words if word != "-h")), pattern):
        return True
    if _may_start(words, pattern):
        return True
    masked = tuple(
        (tuple(_masked(word) if word in ran.expanded else word for word in typed), leading)
        for typed, leading in ran.wrapped
    )
    if any(
        _may_go_on(each, pattern) for each in _from_wrappers(ran._replace(wrapped=masked), pattern.pattern)
    ):
        return True
    tokens = _launched(words, line)
    return len(tokens) > _MOST_TOKENS or any(
        _may_start((*tokens[at : at + _WINDOW], _UNKNOWN), pattern) for at in range(len(tokens))
    )


def _masked(word: str) -> str:
    """Keeps what comes before an expansion, and the path after it."""
    if not (start := re.search("[$`{]", word)):
        return word
    path = _PATH_AT_END.search(word[-256:])
    return word[: start.start()] + _UNKNOWN + (path[0] if path else "")


def _launched(words: tuple[str, ...], line: str) -> list[str]:
    """The words among which a program may find another to start."""
    if not words:
        return []
    name = program(words[0])
    text = " ".join((name, *words[1:]))
    if _LAUNCHERS.fullmatch(name) or _LAUNCHES.match(text[:1024]):
        tokens = _TOKEN.findall(text)[1:]
        return [_UNKNOWN if program(token) in SHELLS else token for token in tokens]
    return _TOKEN.findall(line) if _INTERPRETER.match(text[:1024]) and _STARTS_PROGRAMS.search(line) else []


def _may_start(words: tuple[str, ...], pattern: re.Pattern[str]) -> bool:
    return any(_may_go_on(spelling, pattern) for spelling in spellings(words))


def _may_go_on(spelling: str, pattern: re.Pattern[str]) -> bool:
    known, unknown, _ = spelling.partition(_UNKNOWN)
    # Under an unknown folder, a program is still known by its name.
    is_open = bool(unknown) and not spelling.startswith(_UNKNOWN + "/")
    return is_open and bool(_beginnings(pattern.pattern).match(known))


@lru_cache(maxsize=256)
def _beginnings(pattern: str) -> re.Pattern[str]:
    """Matches any text that more text could make a match. RE2 has no partial matching."""
    partial = _ATOM.sub(lambda atom: atom[1] or rf"(?:{atom[0]}|\z)", pattern)
    end = "" if pattern.endswith((" ", "/", "=", r"\s")) else r"(?: |\z)"
    try:
        return compile_pattern("" if r"\Q" in pattern else f"(?:{partial}){end}")
    except InputError:
        return compile_pattern("")
