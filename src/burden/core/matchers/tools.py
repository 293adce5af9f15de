"""Which tools a call used, under each host's names, and what it printed, without the host's own words."""

import re
from collections.abc import Collection
from typing import NamedTuple

import msgspec

from burden.core.events import Event
from burden.core.matchers.model import Fact

_JOINED = re.compile(r"mcp__(.+?)(?:(?:__)?\.|__)(.+)")
_BUILT_IN = re.compile(
    r"(?:read|write)_(?:file|many_files|stdin|todos)|(?:list|read)_(?:mcp|background)_\w+|list_dir(?:ectory)?"
    r"|(?:exec|shell|run_shell)_command|apply_patch|view_image|(?:google_)?web_(?:search|fetch)|grep_search"
    r"|tool_search|update_(?:plan|topic)|(?:enter|exit)_plan_mode|(?:spawn|invoke|wait|close)_agent"
    r"|activate_skill|ask_user|save_memory|request_user_input"
)
_INERT = re.compile(
    r"""tools\s*+\[\s*+["'](\w++)["']\s*+\]"""
    r"""|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`((?:[^`\\]|\\.)*+)`?|//[^\n]*+|/\*.*?(?:\*/|\Z)""",
    re.DOTALL,
)
_SPELLED = re.compile(r"\btools\s*+\.\s*+(\w++)\s*+\(")
_UNSPELLED = re.compile(r"\b(?:tools|eval|Function|globalThis)\b")
_BRANCHES = re.compile(r"\b(?:if|for|while|switch|function|try|exit|return)\b|=>|&&|\|\||\?")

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


class Script(NamedTuple):
    """The JavaScript from which Codex's newer models call their tools."""

    tools: list[str]
    may_call_others: bool
    is_straight: bool
    """It makes every call, unless it fails."""


def read_script(text: str) -> Script:
    code = _INERT.sub(_live_part, text)
    return Script(
        _SPELLED.findall(code), bool(_UNSPELLED.search(_SPELLED.sub("", code))), not _BRANCHES.search(code)
    )


def _live_part(found: re.Match[str]) -> str:
    if found[1]:
        return f"tools.{found[1]}"
    _, opening, rest = (found[2] or "").partition("${")
    return f" {opening}{rest[: rest.rfind('}') + 1]} "


def is_tool(name: str, wanted: str, servers: Collection[str] = ()) -> Fact:
    """OpenCode and Gemini join a server to its tool with one `_`. `servers` say where to part them."""
    if name == wanted:
        return True
    server, tool = found.groups() if (found := _JOINED.fullmatch(wanted)) else wanted.rpartition("/")[::2]
    if found := _JOINED.fullmatch(name):
        readings = [(found[1], found[2])]
    elif _BUILT_IN.fullmatch(name):
        return False
    else:
        readings = [
            (each[:at], each[at + 1 :])
            for each in {name.removeprefix("mcp_"), *([name] if servers else [])}
            for at, letter in enumerate(each[:256])
            if letter == "_"
        ]
        known = set(map(plain, servers))
        readings = [each for each in readings if not known or plain(each[0]) in known]
    fits = [plain(its_tool) == plain(tool) and _is_server(its, server) for its, its_tool in readings]
    return any(fits) and (all(fits) or (bool(server) and not servers) or None)


def _is_server(name: str, wanted: str) -> bool:
    """Claude Code puts a plugin's name before its server's."""
    return not wanted or bool(re.fullmatch(rf"(?:plugin_\w+_)?{plain(wanted)}", plain(name)))


def plain(name: str) -> str:
    """Hosts differ in which marks they keep in a name."""
    return re.sub(r"\W", "_", name)


def use_of(call: Event, result: Event | None, wanted: str, servers: Collection[str]) -> tuple[Fact, Fact]:
    """Whether the call used that tool, and whether the tool succeeded."""
    ok = result.ok if result else None
    if call.tool != "exec" or wanted == "exec":
        return is_tool(call.tool, wanted, servers), ok
    script = read_script(call.text)
    if not any(is_tool(name, wanted, servers) for name in script.tools):
        return None if script.may_call_others else False, None
    # With a command in the script, the outcome is that command's.
    ok = ok if len(script.tools) == 1 or (ok and call.command is None) else None
    completed = result is not None and result.text.startswith("Script completed")
    return ok is not None or (script.is_straight and completed) or None, ok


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
