"""What a Harbor task installs, read from its Dockerfile and its scripts, to be installed once and ahead."""

import re
import shlex
from collections.abc import Callable

_WORD = r"""(?:[\w.,:@/=+~!\[\]-]|"[^"$`\n]*"|'[^'\n]*')+"""
_QUIET = re.compile(r"\s*(?:[12&]?> ?/dev/null|2>&1)")
_APT = r"(?:DEBIAN_FRONTEND=\w+ )?apt(?:-get)?(?: -\S+)*"
_PIP = r"(?:(?:uv |python3? -m )?pip3? install|uv add)"
_NEEDLESS = re.compile(
    rf"{_APT} (?:update|clean)(?: -\S+)*|rm -rf /var/lib/apt/lists/\*|uv (?:init|venv)(?: {_WORD})*"
    r"|curl -\w+ https://astral\.sh/uv/(?:[\d.]+/)?install\.sh \| (?:ba)?sh"
    r"""|(?:source|\.) "?(?:(?:\$HOME|~|/root)/\.local/bin/env|\.[\w-]+/bin/activate)"?"""
)
_PIP_FLAG = re.compile(r"-[qU]+|--(?:quiet|upgrade|system|no-cache(?:-dir)?|break-system-packages)")
_REQUIREMENT = re.compile(r"\w[\w.-]*(?:\[[\w,-]+\])?(?:[<>=!~][<>=!~,\w.*+]+)?")
_STEP = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|[<>]&|[^&])+""")
_UV_RUN = re.compile(
    rf"^(\s*)(?:uvx|uv run)((?:\s+(?:--with|-w|--python|-p)[ =]{_WORD})*)\s+(?=pytest\s|python3?\s)"
)


def logical_lines(text: str) -> list[tuple[int, str]]:
    """Each with the lines that a backslash continues it on, and the number of its first."""
    lines, number = [], 1
    for line in re.split(r"(?<!\\)\n", text):
        lines.append((number, line))
        number += line.count("\n") + 1
    return lines


class Setup:
    def __init__(self, read: Callable[[str], str | None]) -> None:
        """`read` gives the text of a file that the image would hold."""
        self._read = read
        self.python: list[str] = []
        self.system: list[str] = []

    @property
    def prepare(self) -> str | None:
        wanted = shlex.join(dict.fromkeys(self.python))
        return f'python3 -m venv "$BURDEN_ENV" && pip install --quiet {wanted}' if wanted else None

    def takes(self, line: str) -> bool:
        """If the line does nothing but install, its packages are noted."""
        python: list[str] = []
        system: list[str] = []
        for step in _QUIET.sub("", line.replace("\\\n", " ")).split("&&"):
            step = " ".join(step.split())
            if found := re.fullmatch(rf"{_APT} install((?: {_WORD})+)", step):
                system += [word for word in shlex.split(found[1]) if not word.startswith("-")]
            elif (found := re.fullmatch(rf"{_PIP}((?: {_WORD})+)", step)) and (
                wanted := self._requirements(shlex.split(found[1]))
            ):
                python += wanted
            elif not _NEEDLESS.fullmatch(step):
                return False
        self.python += python
        self.system += system
        return True

    def rest_of(self, line: str) -> str:
        """A line that does more than install, with each step that installs taken out."""
        return _STEP.sub(lambda step: " : " if self.takes(step[0]) else step[0], line)

    def without_installs(self, script: str) -> str:
        """The script, fit to run with no network once its packages are there."""
        lines, closing = [], None
        for _, line in logical_lines(script):
            if closing is not None:  # A here-document is data.
                closing = None if line.strip() == closing else closing
            elif self.takes(line):
                line = ":"
            else:
                closing = next(iter(re.findall(r"""(?<!<)<<-? *["']?([A-Za-z_]\w*)""", line)), None)
                line = self._without_uv(line)
            lines.append(line)
        return "\n".join(lines)

    def _without_uv(self, line: str) -> str:
        joined = line.replace("\\\n", " ")
        if not (found := _UV_RUN.match(joined)):
            return line
        self.python += shlex.split(" ".join(re.findall(rf"(?:--with|-w)[ =]({_WORD})", found[2])))
        command = joined[found.end() :]
        self.python += ["pytest"] * command.startswith("pytest")
        return found[1] + command

    def _requirements(self, words: list[str]) -> list[str] | None:
        """None unless each is a package of an index."""
        wanted, rest = [], iter(words)
        for word in rest:
            if word == "-r" and (text := self._read(next(rest, ""))) is not None:
                wanted += ["".join(line.partition("#")[0].split()) for line in text.splitlines()]
            elif not _PIP_FLAG.fullmatch(word):
                wanted.append(word)
        wanted = list(filter(None, wanted))
        return wanted if all(map(_REQUIREMENT.fullmatch, wanted)) else None
