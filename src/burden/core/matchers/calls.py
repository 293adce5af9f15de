"""Reads one tool call, with its result, or one message, against some matchers."""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from burden.core.events import Event
from burden.core.matchers.acts import Act, both, clipped
from burden.core.matchers.links import Links
from burden.core.matchers.model import Fact, Matcher
from burden.core.matchers.output import Output, output_of
from burden.core.matchers.places import any_of, lies_in
from burden.core.matchers.tools import is_tool, use_of
from burden.core.patterns import compile_pattern
from burden.core.shell import Ran, commands_in, folder_after, is_command
from burden.core.shell.wrappers import Options, program

# Tools that change no file themselves. A subagent's steps are events of their own, or a gap.
_HARMLESS = re.compile(
    r"(?i)read|read_file|read_many_files|notebookread|view_image|glob|grep|grep_search|search_file_content|ls"
    r"|list|list_dir|list_directory|web_?(?:fetch|search)|google_web_search|codesearch|toolsearch|lsp"
    r"|todo_?(?:write|read|list)|write_todos|update_plan|update_topic|(?:enter|exit)_?plan_?mode"
    r"|task(?:create|update|list|get|output)?|bashoutput|agent|workflow|(?:spawn|invoke|delegate_to|wait)_agent"
    r"|generalist|skill|activate_skill|askuserquestion|ask_user|question"
)
_KEEPS_ITS_FOLDER = ("Bash", "execute_bash", "bash_command", "PowerShell")
_WORKDIR_OR_STRING = re.compile(
    r"""[{,]\s*+"?workdir"?\s*+:\s*+"([^"\\]++)"\s*+[,}]"""
    r"""|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?"""
)
_GIT = Options("--no-pager -P --no-optional-locks", "-C -c --git-dir --work-tree")
_LOOKS = re.compile(
    r"(?:ls|cat|head|tail|less|[ef]?grep|rg|find|tree|test|\[\[?|stat|file|wc|diff|cmp|sed -n|jq|which|type"
    r"|command -v|cd|pwd|echo|printf|true|false|sleep|git (?:status|log|diff|show|branch|rev-parse))(?: |$)"
    r"|.* --(?:help|version)$"
)
_LONGEST_PATH = 4096
_COMPLAINT = re.compile(r"No such file|Permission denied|Read-only file|not found|Directory nonexistent")


class ParsedCall(NamedTuple):
    """An act, with what it may have done to files."""

    act: Act
    writes: tuple[str, ...] = ()
    done: Fact = None
    """Whether those writes took place."""
    opaque: bool = False
    """It may write files that it does not name."""
    kits_own: bool = False
    """The protocol names it as a step to take, so what it writes is the project's doing."""
    like_the_kits: bool = False
    """Another command of a marker's program."""


class _Where(msgspec.Struct):
    workdir: str | None = None
    dir_path: str | None = None
    directory: str | None = None


class Calls:
    attempts = False
    """What failed or was refused counts, unless a matcher states an outcome."""
    servers: Collection[str] = ()

    def __init__(
        self,
        matchers: Sequence[Matcher],
        root: str | None,
        *,
        sanctioned: Sequence[Matcher] = (),
        programs: Collection[str] = (),
    ) -> None:
        """What a `sanctioned` command writes is not the agent's doing, and that of `programs` may not be."""
        self.matchers = matchers
        self.root = root
        self._patterns = {
            pattern: compile_pattern(pattern)
            for each in self.matchers
            for pattern in (each.command, each.output, each.says)
            if pattern
        }
        self._sanctioned = set(map(id, sanctioned))
        self._programs = programs
        self._folder: str | None = ""
        self._links = Links(root)

    def outcome(self, matcher: Matcher) -> str:
        return matcher.outcome or ("ran" if self.attempts else "succeeded")

    def is_idle(self, call: Event) -> bool:
        if call.command is not None or call.reads or call.writes or not _HARMLESS.fullmatch(call.tool):
            return False
        return all(is_tool(call.tool, each.tool) is False for each in self.matchers if each.tool)

    def lose_track(self) -> None:
        self._folder = None

    def said(self, event: Event) -> Act:
        act = Act("says", event.order, event.source, clipped(event.text), event.order)
        for matcher in self.matchers:
            if matcher.says and self._patterns[matcher.says].search(event.text):
                act.hits[id(matcher)] = True
        return act

    def parsed_calls(self, call: Event, result: Event | None) -> list[ParsedCall]:
        ok, end = (result.ok, result.order) if result else (None, math.inf)
        parsed_calls = self._commands(call, ok, end, result) if call.command is not None else []
        if call.command is None or call.writes:
            text = clipped(" ".join((call.tool, *call.writes, *call.reads)))
            act = Act("tool", call.order, call.source, text, end, ok=ok)
            self._note_reads(self.matchers, act, call.reads, ok)
            # A patch inside a command line stands where its command does.
            patcher = next((each for each in parsed_calls if "apply_patch" in each.act.text), None)
            writes, unsure = self._links.followed(call.writes)
            if patcher:
                parsed_calls[parsed_calls.index(patcher)] = patcher._replace(writes=writes, opaque=unsure)
            else:
                opaque = unsure or not (writes or _HARMLESS.fullmatch(call.tool))
                parsed_calls.insert(0, ParsedCall(act, writes, (ok or None) if parsed_calls else ok, opaque))
        if parsed_calls:
            self._note_tools(parsed_calls[0].act, call, result)
            parsed_calls[-1].act.may_change = ok is not False and any(
                each.writes or each.opaque for each in parsed_calls
            )
        return parsed_calls

    def _commands(self, call: Event, ok: Fact, end: float, result: Event | None) -> list[ParsedCall]:
        line, output = call.command or "", output_of(call, result)
        keeps = call.tool in _KEEPS_ITS_FOLDER
        folder = self._folder if keeps else _folder_asked_for(call)
        commands = commands_in(line, ok, folder)
        parsed_calls = []
        for index, ran in enumerate(commands):
            if ran.ran is False:
                continue
            act = Act("command", call.order, call.source, clipped(" ".join(ran.words) or line), end, index)
            act.ran, act.ok = both(ran.ran, True if result else None), ran.ok
            self._note_command(self.matchers, act, ran, line, output, alone=len(commands) == 1)
            # The status of all but a line's last command is lost, so a complaint is the sign of failure.
            done = (act.ran and (ran.ok or (ran.ok is None and not _COMPLAINT.search(output.text)))) or None
            self._note_reads(self.matchers, act, ran.reads, done)
            name = ran.words[0].rpartition("/")[2] if ran.words else ""
            if ran.writes and not any(path in act.text for path in ran.writes):
                act.text = clipped(f"{act.text[:40]} > {' '.join(ran.writes)}")
            kits_own = not self._sanctioned.isdisjoint(act.commands)
            writes, unsure = self._links.written_by(ran, done)
            parsed_calls.append(
                ParsedCall(act, writes, done, ran.may_write or unsure, kits_own, name in self._programs)
            )
        if keeps:
            was_reset = result and "\nShell cwd was reset to " in "\n" + result.text[-500:]
            after = "" if was_reset else folder_after(line, ok, folder)
            self._folder = after if len(after or "") < _LONGEST_PATH else None
        if parsed_calls:
            last = parsed_calls[-1].act
            last.line, last.line_ok, last.line_text = hash(line.strip()), ok, clipped(line)
            last.line_looks = all(
                _LOOKS.match(each.act.text) and not each.act.commands for each in parsed_calls
            )
        return parsed_calls

    def _note_command(
        self, matchers: Sequence[Matcher], act: Act, ran: Ran, line: str, output: Output, *, alone: bool
    ) -> None:
        forms = forms_of(ran)
        met = [
            each
            for each in matchers
            if each.command and any(is_command(form, self._patterns[each.command]) for form in forms)
        ]
        act.commands = frozenset(map(id, met))
        for matcher in met:
            shows_all = alone and ">" not in line
            act.note(matcher, self._met(matcher, act.ran, act.ok, line, output, shows_all=shows_all))

    def _note_tools(self, act: Act, call: Event, result: Event | None) -> None:
        for matcher in self.matchers:
            if matcher.tool:
                used, ok = use_of(call, result, matcher.tool, self.servers)
                if used is not False:
                    met = self._met(matcher, used, ok, call.text, output_of(call, result), shows_all=True)
                    act.note(matcher, both(used, met))
                    act.is_several |= call.tool == "exec" and call.text.count("tools") > 1

    def _met(
        self, matcher: Matcher, ran: Fact, ok: Fact, line: str, output: Output, *, shows_all: bool
    ) -> Fact:
        ended = {"succeeded": ok, "failed": None if ok is None else not ok, "ran": True}[
            self.outcome(matcher)
        ]
        if matcher.output is None or ended is False:
            return both(ran, ended)
        pattern = self._patterns[matcher.output]
        if not (found := pattern.search(output.text)):
            return False if shows_all and output.is_whole and ok is not None else None
        # The line may have printed the words itself.
        return both(ran, ended) if found.group() in line or pattern.search(line) else True

    def _note_reads(self, matchers: Sequence[Matcher], act: Act, paths: tuple[str, ...], done: Fact) -> None:
        for matcher in matchers if paths and done is not False else ():
            if matcher.read:
                act.note(
                    matcher, both(done, any_of(lies_in(path, (matcher.read,), self.root) for path in paths))
                )


def forms_of(ran: Ran) -> list[Ran]:
    """Git's own options stand between it and the verb that a pattern names."""
    verb = _GIT.end(ran.words, 1) if ran.words and program(ran.words[0]) == "git" else None
    return [ran, ran._replace(words=("git", *ran.words[verb:]))] if verb else [ran]


def _folder_asked_for(call: Event) -> str | None:
    try:
        where = msgspec.json.decode(call.text, type=_Where)
    except (msgspec.DecodeError, RecursionError):
        where = _Where()
    if folder := where.workdir or where.dir_path or where.directory:
        return folder
    if call.tool == "exec" and "workdir" in call.text:
        return _folder_in_script(call.text)
    return None if call.tool == "write_stdin" else ""


def _folder_in_script(script: str) -> str | None:
    """Known only where the script spells out one folder for all its commands."""
    folders: list[str] = [folder for folder in _WORKDIR_OR_STRING.findall(script) if folder]
    is_plain = len(folders) == script.count("workdir") == script.count("exec_command")
    return folders[0] if is_plain and len(set(folders)) == 1 else None
