"""What a command line needs from the repository: programs, scripts, test files and named tasks."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from burden.core.shell import ExecutedCommand, commands_in
from burden.core.shell.matching import after_runner
from burden.core.shell.wrappers import program

_SCRIPT = re.compile(r".+\.(?:py|sh|bash|[cm]?[jt]sx?|rb|pl|php|bats|exs)")
TEST_PATH = re.compile(r"(?:^|[/._-])(?:tests?|specs?|e2e)(?:$|[/._-])|(?:Test|Spec)s?\.")
_TAKES_PATHS = {"pytest", "py.test", "rspec", "phpunit", "bats", "mocha", "unittest"}
_TAKES_FILTERS = {"vitest", "jest", "playwright", "cypress"}
_PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
_USUAL_SCRIPT = re.compile(r"test|build|lint|dev|start|check|typecheck|e2e|.+:.+")
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_WORKSPACE_OPTIONS = ("-w", "--workspace", "--filter", "-F", "workspace")
_ANY_WORKSPACE = {*_WORKSPACE_OPTIONS, "--workspaces", "-ws", "-r", "--recursive"}
_VALUED = re.compile(
    r"-[kmocp]|--(?:ignore.*|deselect|exclude|.*(?:temp|dir|xml|[fF]ile|report|output|out)|cov|grep|html)"
    r"|-t|-g|-run|-coverprofile|--test-?[nN]ame.*"
)


class Need(NamedTuple):
    kind: Literal["program", "script", "test file", "test filter", "make target", "package script"]
    name: str
    """Of a script or a test file, its path from the root."""
    manifest: str = ""
    """The file that defines a target or a package script. Empty if it may be any workspace's."""


def needs_of(line: str) -> Iterator[Need]:
    """Nothing that the shell expands, that lies outside the repository, or that the line itself makes."""
    named: set[str] = set()
    for command in commands_in(line, True):
        for need in _needs(command) if command.words else ():
            if posixpath.basename(need.name) not in named and not re.search(
                r"[$*?`{<\[]|\.\.\.|…", need.name
            ):
                yield need
        named.update(map(posixpath.basename, command.writes))
        if {"-o", "install", "add"}.intersection(command.words):
            named.update(map(posixpath.basename, command.words))


def _needs(command: ExecutedCommand) -> Iterator[Need]:
    words: Sequence[str] = command.words
    if re.fullmatch(r"[\w.+-]+", words[0], re.ASCII) and not _SCRIPT.fullmatch(words[0]):
        yield Need("program", words[0])
    folder = command.folder
    while words and folder is not None:
        name, rest = program(words[0]), words[1:]
        if _SCRIPT.fullmatch(words[0]) or ("/" in words[0] and len(words) == len(command.words)):
            yield from _path("script", folder, words[0])
        if name in ("make", "gmake"):
            yield from _targets(rest, folder)
        elif name in _PACKAGE_MANAGERS and not after_runner(words):
            yield from _package_script(name, rest, folder)
        else:
            yield from _tests(name, rest, folder)
        if name in ("jest", "vitest", "mocha") and len(words) < len(command.words):
            yield Need("program", name, "package.json")  # npx would fetch one that the project does not use.
        inner = after_runner(words)
        folder = posixpath.join(folder, _value(words[: len(words) - len(inner)], ("--directory",)))
        words = inner


def _tests(runner: str, words: Sequence[str], folder: str) -> Iterator[Need]:
    if runner in _TAKES_FILTERS:
        yield from _filters(words)
    elif runner == "go" and "test" in words[:1] and "-C" not in words:
        for word in _operands(words):
            if word.startswith("./"):
                yield from _path("test file", folder, word.removesuffix("..."))
    elif runner in _TAKES_PATHS or (runner == "node" and "--test" in words):
        for word in _operands(words):
            path = word.partition(":")[0]
            if _SCRIPT.fullmatch(path) or "/" in path or path in ("test", "tests", "spec"):
                yield from _path("test file", folder, path)


def _path(kind: Literal["script", "test file"], folder: str, word: str) -> Iterator[Need]:
    path = posixpath.normpath(posixpath.join(folder, word.replace("\\", "/")))
    if path != "." and not re.match(r"[/~]|\.\.|\w:", path):
        yield Need(kind, path)


def _operands(words: Sequence[str]) -> list[str]:
    return [word for last, word in pairwise(["", *words]) if word[:1] != "-" and not _VALUED.fullmatch(last)]


def _filters(words: Sequence[str]) -> Iterator[Need]:
    """Jest and its like take any part of a test's path."""
    for word in _operands(words):
        path = word.partition(":")[0].removeprefix("./")
        is_path = _SCRIPT.fullmatch(path) or re.fullmatch(r"[\w-]+(?:/[\w-]+)+/?", path)
        if is_path and TEST_PATH.search(path) and not re.search(r"[|\\^]|config", path):
            yield Need("test filter", path.removesuffix("/"))


def _value(words: Sequence[str], options: Sequence[str]) -> str:
    for word, following in pairwise([*words, ""]):
        name, _, value = word.partition("=")
        if name in options:
            return value or following
    return ""


def _bare(words: Sequence[str], valued: Sequence[str]) -> list[str]:
    return [
        word
        for last, word in pairwise(["", *words])
        if word[:1] != "-" and "=" not in word and last not in valued and word not in valued
    ]


def _targets(words: Sequence[str], folder: str) -> Iterator[Need]:
    file = _value(words, ("-f", "--file")) or "Makefile"
    for makefile in _path("script", posixpath.join(folder, _value(words, _FOLDER_OPTIONS)), file):
        targets = [word for word in _bare(words, (*_FOLDER_OPTIONS, "-f", "--file")) if not word.isdigit()]
        yield from (Need("make target", target, makefile.name) for target in targets or [""])


def _package_script(manager: str, words: Sequence[str], folder: str) -> Iterator[Need]:
    verb, *rest = _bare(words, (*_FOLDER_OPTIONS, *_WORKSPACE_OPTIONS)) or [""]
    if verb in ("run", "run-script") and rest:
        script = rest[0]
    else:
        is_script = verb in ("test", "start") if manager == "npm" else _USUAL_SCRIPT.fullmatch(verb)
        script = verb if is_script and manager != "bun" else ""
    folder = posixpath.join(folder, _value(words, _FOLDER_OPTIONS))
    if _SCRIPT.fullmatch(script):
        yield from _path("script", folder, script)
    # All but npm also run an installed program by its name.
    elif script and "--if-present" not in words and (manager == "npm" or _USUAL_SCRIPT.fullmatch(script)):
        is_any = any(word.partition("=")[0] in _ANY_WORKSPACE for word in words)
        for manifest in _path("script", folder, "package.json"):
            yield Need("package script", script, "" if is_any else manifest.name)
    if "test" in script or verb in ("test", *_TAKES_FILTERS):
        yield from _filters(words)
