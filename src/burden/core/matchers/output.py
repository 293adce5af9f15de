"""What a call printed, without the words that its host put around it."""

import re
from typing import NamedTuple

import msgspec

from burden.core.events import Event

_CODEX = (
    r"(?:Chunk ID: .*\n)?(?:Exit code: .*\n)?Wall time:? .*\n(?:(?:Process|Original|Total) .*\n)*Output:\n?"
)
_FRAMES = {
    "Bash": r"\AExit code \d+\n?|\A\(Bash completed with no output\)\Z|\n?Shell cwd was reset to .*\Z",
    "bash": r"\A\(no output\)\Z",
    "shell": rf"\A{_CODEX}|\AExit code: .*\n",
    "run_shell_command": (
        r"\A(?:Command: (?s:.*?)\n)?Output: (?:\(empty\))?"
        r"|(?:\n(?:Exit Code|Signal|Background PIDs): .*){0,3}\nProcess Group PGID: .*\Z"
    ),
    "exec": rf"\AScript .*\n{_CODEX}\n?",
}
_UNTRUSTED = re.compile(r"<untrusted_context>\n(.*)\n</untrusted_context>", re.DOTALL)
_CUT = re.compile(
    r"Output too large|\.\.\.output truncated\.\.\.|\d (?:tokens|chars|characters|lines|bytes) "
    r"(?:truncated|omitted|left out)"
)


class Output(NamedTuple):
    text: str
    is_whole: bool


class _Part(msgspec.Struct):
    text: str = ""


class _Result(msgspec.Struct):
    """As Codex gives a script the result of a command, or of an MCP tool."""

    output: str | None = None
    content: list[_Part] | None = None
    wall_time_seconds: float | None = None


def output_of(call: Event, result: Event | None) -> Output:
    if result is None:
        return Output("", False)
    text = found[1] if (found := _UNTRUSTED.fullmatch(result.text)) else result.text
    text = re.sub(_FRAMES.get(call.tool, rf"\A{_CODEX}"), "", text)
    if call.tool == "exec":
        text = "\n".join(map(_unpacked, text.split("\n")))
    # Some hosts keep the last newline, and some do not.
    return Output(text.rstrip("\n"), not _CUT.search(result.text))


def _unpacked(line: str) -> str:
    if not line.startswith('{"'):
        return line
    try:
        result = msgspec.json.decode(line, type=_Result)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return line
    if result.output is not None and result.wall_time_seconds is not None:
        return result.output.removesuffix("\n")
    return "\n".join(part.text for part in result.content) if result.content else line
