"""The commands in a skill's instructions: those run on loading, and those that start a bundled script."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from burden.core.tree import Tree
from burden.skill.layout import SKILL_FILE

if TYPE_CHECKING:
    from burden.skill.structure.markdown import Piece

_MOST = 200
_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "shell-session", "!")
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_COMMAND_START = (
    r"(?:^[ \t]*(?:\$ )?|(?P<span>`)|&& |\$\(|\| )(?:[A-Z_]+=\S* )*\"?"
    r"(?P<root>\./|(?:\$?\{\w+\}|\$\w+|<[\w-]+>)\"?/)?\Z"
)
_EVERYDAY = (
    r"(?:git|gh|cat|ls|echo|printf|date|pwd|find|grep|rg|head|tail|wc|jq|test|which|command -v|uname|cd|if"
    r"|for|bash|sh|python3?|uv|node|npm|npx|bun)(?:\s|\Z)|\"?(?:\$|\./|\[ |scripts/)|\w+="
)


class LoadCommand(NamedTuple):
    command: str
    line: int
    is_example: bool


class PathVariable(NamedTuple):
    name: str
    written: str
    """With the path after it."""
    path: str
    line: int

    @property
    def is_filled_by_claude_code(self) -> bool:
        return self.path == SKILL_FILE and self.written.startswith("${CLAUDE_SKILL_DIR}")


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def load_matches(text: str, most: int | None = None) -> Iterator[re.Match[str]]:
    """As Claude Code finds them. It blanks a code span in single backticks, and knows no other Markdown."""
    if "!" not in text or ("!`" not in text and "```!" not in text):
        return

    def blank(span: re.Match[str]) -> str:
        return span[0] if text[span.start() - 1] in "!`" else f"`{' ' * (len(span[0]) - 2)}`"

    inline = re.finditer(r"(?<!\S)!`([^`]+)`", re.sub(r"`[^`\n]+`", blank, text))
    yield from islice(inline, most)
    yield from islice(re.finditer(r"(?s)```!(.*?)```", text), most)


def load_commands(text: str, body_line: int) -> Iterator[LoadCommand]:
    pieces = None
    for found in load_matches(text, _MOST):
        command, line = found[1].strip(), line_at(text, found.start())
        if command and line >= body_line:
            pieces = _code(text) if pieces is None else pieces
            around = _around(pieces, text, found.start())
            yield LoadCommand(command.partition("\n")[0], line, _is_example(command, around))


def _is_example(command: str, around: "Piece | None") -> bool:
    if around is None or around.language == "!":
        return False
    is_quoted = around.kind == "span" or around.language in ("markdown", "md", "yaml")
    # Authors also fence a command in order to fence what it prints.
    return is_quoted or not re.match(_EVERYDAY, command)


def path_variables(tree: Tree, markdown: Mapping[str, str]) -> Iterator[PathVariable]:
    """Each use of a variable that leads to a bundled file, and that nothing defines."""
    instructions = markdown.get(SKILL_FILE, "")
    for path, text in markdown.items():
        if "$" not in text or "SKILL_" not in text or not (path == SKILL_FILE or path in instructions):
            continue
        is_defined: dict[str, bool] = {}
        line, counted = 1, 0
        for use in re.finditer(r"\$(\{)?((?:[A-Z]+_)?SKILL_(?:DIR|ROOT|PATH|HOME))\}?\"?/([\w./-]*\w)", text):
            if not (use[3] in tree.files or use[3] in tree.folders):
                continue
            # An assignment names it with no path after it, and so does a sentence that says what it means.
            defined = rf"{use[2]}(?<!\w{use[2]})\b(?!\}}?\"?/)"
            if use[2] not in is_defined:
                is_defined[use[2]] = any(re.search(defined, one) for one in (text, instructions))
            if not is_defined[use[2]]:
                line, counted = line + text.count("\n", counted, use.start()), use.start()
                yield PathVariable(use[2], use[0], path, line)


def named_scripts(tree: Tree, text: str) -> list[str]:
    return [
        path
        for path in tree.files
        if (path.endswith(_SCRIPTS) or ("." not in path and path.startswith(("scripts/", "bin/"))))
        and path in text
    ]


def started_scripts(scripts: list[str], text: str) -> dict[str, int]:
    """Each bundled script that is run with no interpreter before it, and the first line that does so."""
    started: dict[str, int] = {}
    pieces = None
    for path in scripts:
        end = 0
        while path not in started and (at := text.find(path, end)) >= 0:
            end, line_start = at + len(path), text.rfind("\n", 0, at) + 1
            after = re.match(r"\"?(?:( [-<\[\"'$./\w])(?<! -(?= ))|(?=[`\s)]|\Z))", text[end : end + 4])
            # With no arguments and no root, it is as likely a file's name as a command.
            if not after or not (after[1] or text[at - 1] == "/"):
                continue
            before = text[max(line_start, at - 200) : at]
            start = re.search(_COMMAND_START, before)
            if not start or not (after[1] or start["root"]) or text.endswith("\\\n", 0, line_start):
                continue
            # In a sentence or a table, `scripts/x.py --all` is shorthand, whatever starts it.
            is_told = start["root"] == "./" and re.search(r"(?i)\b(?:run|execute):? `[^`]*\Z", before)
            if start["span"] and not (is_told or (after[1] and start["root"])):
                continue
            pieces = _code(text) if pieces is None else pieces
            around = _around(pieces, text, at)
            if around and (around.kind == "span" or (around.language in _SHELLS and not start["span"])):
                started[path] = line_at(text, at)
    return started


def _code(text: str) -> list["Piece"]:
    from burden.core.markdown import Markdown

    return [piece for piece in Markdown(text).pieces() if piece.kind in ("span", "block")]


def _around(pieces: list["Piece"], text: str, offset: int) -> "Piece | None":
    at = len(text[:offset].encode())
    return next((piece for piece in pieces if piece.start <= at < piece.end), None)
