"""Reads one tool call, with its result, or one message, against some matchers."""

import math
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import msgspec

from burden.core import js_patterns
from burden.core.events import Event
from burden.core.matchers.actions import Action, any_of, both, clipped
from burden.core.matchers.model import Fact, Matcher
from burden.core.matchers.paths import Links, is_among, lies_in
from burden.core.matchers.tools import Output, is_tool, output_of, use_of
from burden.core.patterns import compile_pattern
from burden.core.shell import ExecutedCommand, commands_in, folder_after, is_command
from burden.core.shell.matching import may_be_command, runs_anything
from burden.core.shell.wrappers import Options, program

# Tools that change no file themselves. A subagent's steps are events of their own, or a gap.
_HARMLESS = re.compile(
    r"(?i)read|read_file|read_many_files|notebookread|view_image|glob|grep|grep_search|search_file_content|ls"
    r"|list|list_dir|list_directory|web_?(?:fetch|search)|google_web_search|codesearch|toolsearch|lsp"
    r"|todo_?(?:write|read|list)|write_todos|update_plan|update_topic|(?:enter|exit)_?plan_?mode"
    r"|task(?:create|update|list|get|output)?|bashoutput|agent|workflow|(?:spawn|invoke|delegate_to|wait)_agent"
    r"|generalist|skill|activate_skill|askuserquestion|ask_user|question|write_stdin|wait"
)
_KEEPS_ITS_FOLDER = ("Bash", "execute_bash", "bash_command", "PowerShell")
_WORKDIR_OR_STRING = re.compile(
    r"""[{,]\s*+"?workdir"?\s*+:\s*+"([^"\\]++)"\s*+[,}]"""
    r"""|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?"""
)
_GIT = Options("--no-pager -P --no-optional-locks", "-C -c --git-dir --work-tree")
_READ_ONLY = re.compile(
    r"(?:ls|cat|head|tail|less|[ef]?grep|rg|find|tree|test|\[\[?|stat|file|wc|diff|cmp|sed -n|jq|which|type"
    r"|command -v|cd|pwd|echo|printf|true|false|sleep|git (?:status|log|diff|show|branch|rev-parse))(?: |$)"
    r"|.* --(?:help|version)$"
)
_LONGEST_PATH = 4096
_COMPLAINT = re.compile(r"No such file|Permission denied|Read-only file|not found|Directory nonexistent")

_SEARCHES = re.compile(r"(?i)[ef]?grep|rg|grep_search|search_file_content|read_many_files")
_SHOWS_NO_CONTENT = re.compile(
    r"(?:ls|find|tree|stat|file|wc|du|test|\[|echo|printf|cd|mkdir|touch|rm|mv|tee|chmod|realpath|dirname|basename"
    r"|git (?:add|commit|status|rm|mv|check-ignore|ls-files))(?: |$)"
)
_PRINTS_FILES = "cat|head|tail|sed|awk|[ef]?grep|rg|jq|sort|cut|diff|base64|od|xxd|strings|cp"
# To run a script is not to read it.
_PROGRAM = re.compile(r"(?:(?:python[\d.]*|node|(?:ba)?sh|uv run) )*\S*")
_PATH = re.compile(r"[\w./*?~@+-]++")
_FOUND_IN = re.compile(r"(?m)^(?:File: |--- )?([^\s:]++)(?::|$| ---)")
_DIVERTS = re.compile(r"[`>]|\$\(|(?<!\|)\|(?!\|)")


class ParsedCall(NamedTuple):
    """An action, with what it may have done to files."""

    action: Action
    writes: tuple[str, ...] = ()
    done: Fact = None
    """Whether those writes took place."""
    opaque: bool = False
    """It may write files that it does not name."""
    is_protocol_step: bool = False
    """The protocol names it as a step to take, so what it writes is the project's doing."""
    is_protocol_program: bool = False
    """Another command of a marker's program."""


class _FolderArguments(msgspec.Struct):
    workdir: str | None = None
    dir_path: str | None = None
    directory: str | None = None


class CallParser:
    def __init__(
        self,
        matchers: Sequence[Matcher],
        root: str | None,
        *,
        conservative: Sequence[Matcher],
        servers: Collection[str] = (),
        attempts: bool = False,
        protocol_steps: Sequence[Matcher] = (),
        programs: Collection[str] = (),
    ) -> None:
        """For the `conservative` matchers False is sure: what a call may have hidden is unknown.

        With `attempts`, what failed or was refused counts, unless a matcher states an outcome.
        What one of `protocol_steps` writes is not the agent's doing, and what `programs` write may not be.
        """
        self.matchers = matchers
        self.root = root
        self._patterns = {
            pattern: compile_pattern(pattern)
            for each in self.matchers
            for pattern in (each.command, each.output, each.says)
            if pattern
        }
        self._servers, self._attempts = servers, attempts
        self._conservative = [each for each in conservative if each.command or each.read]
        self._plain = [each for each in matchers if id(each) not in set(map(id, self._conservative))]
        self._prints_files = compile_pattern(_PRINTS_FILES)
        self._protocol_steps = set(map(id, protocol_steps))
        self._programs = programs
        self._called: dict[int, Fact] = {}
        self._folder: str | None = ""
        self._links = Links(root)

    def outcome(self, matcher: Matcher) -> str:
        return matcher.outcome or ("ran" if self._attempts else "succeeded")

    def is_idle(self, call: Event) -> bool:
        if call.command is not None or call.reads or call.writes or not _HARMLESS.fullmatch(call.tool):
            return False
        if self._conservative and _SEARCHES.fullmatch(call.tool):
            return False
        return all(is_tool(call.tool, each.tool) is False for each in self.matchers if each.tool)

    def note_gap(self) -> None:
        self._folder = None
        self._called = {id(each): self._called.get(id(each)) or None for each in self.matchers if each.first}

    def said(self, event: Event) -> Action:
        action = Action("says", event.order, event.source, clipped(event.text), event.order)
        for matcher in self.matchers:
            if matcher.says and self._patterns[matcher.says].search(event.text):
                action.hits[id(matcher)] = True
        return action

    def parsed_calls(self, call: Event, result: Event | None) -> list[ParsedCall]:
        ok, end = (result.ok, result.order) if result else (None, math.inf)
        parsed_calls = self._commands(call, ok, end, result) if call.command is not None else []
        if call.command is None or call.writes:
            text = clipped(" ".join((call.tool, *call.writes, *call.reads)))
            action = Action("tool", call.order, call.source, text, end, ok=ok)
            self._note_reads(action, call.reads, ok)
            # A patch inside a command line stands where its command does.
            patcher = next((each for each in parsed_calls if "apply_patch" in each.action.text), None)
            writes, unsure = self._links.followed(call.writes)
            if patcher:
                parsed_calls[parsed_calls.index(patcher)] = patcher._replace(writes=writes, opaque=unsure)
            else:
                opaque = unsure or not (writes or _HARMLESS.fullmatch(call.tool))
                parsed_calls.insert(
                    0, ParsedCall(action, writes, (ok or None) if parsed_calls else ok, opaque)
                )
        if parsed_calls:
            self._note_tools(parsed_calls[0].action, call, result)
            parsed_calls[-1].action.may_change = ok is not False and any(
                each.writes or each.opaque for each in parsed_calls
            )
        return self._with_hidden(parsed_calls, call, result)

    def _with_hidden(
        self, parsed_calls: list[ParsedCall], call: Event, result: Event | None
    ) -> list[ParsedCall]:
        if call.tool == "exec" and call.command == call.text and parsed_calls:
            # The script stands for commands that it does not spell out.
            parsed_calls = [parsed_calls[0]._replace(opaque=True)]
            self._mark_unknown(parsed_calls[0].action)
        elif _SEARCHES.fullmatch(call.tool):
            self._note_opened(
                parsed_calls[0].action, _PATH.findall(call.text), "", output_of(call, result).text
            )
        for parsed in parsed_calls:
            for matcher in self.matchers:
                tried = matcher.write and self.outcome(matcher) == "ran"
                if tried and any(lies_in(path, (matcher.write,), self.root) for path in parsed.writes):
                    parsed.action.note(matcher, parsed.action.ran)
        return parsed_calls

    def _mark_unknown(self, action: Action) -> None:
        action.is_several = True
        for matcher in self._conservative:
            action.hits[id(matcher)] = None

    def _commands(self, call: Event, ok: Fact, end: float, result: Event | None) -> list[ParsedCall]:
        line, output = call.command or "", output_of(call, result)
        keeps = call.tool in _KEEPS_ITS_FOLDER
        folder = self._folder if keeps else _folder_asked_for(call)
        commands = commands_in(line, ok, folder)
        parsed_calls = []
        for index, ran in enumerate(commands):
            if ran.ran is False:
                continue
            action = Action(
                "command", call.order, call.source, clipped(" ".join(ran.words) or line), end, index
            )
            action.ran, action.ok = both(ran.ran, True if result else None), ran.ok
            self._note_command(action, ran, line, output, alone=len(commands) == 1)
            # The status of all but a line's last command is lost, so a complaint is the sign of failure.
            done = (
                action.ran and (ran.ok or (ran.ok is None and not _COMPLAINT.search(output.text)))
            ) or None
            self._note_reads(action, ran.reads, done)
            name = ran.words[0].rpartition("/")[2] if ran.words else ""
            if ran.writes and not any(path in action.text for path in ran.writes):
                action.text = clipped(f"{action.text[:40]} > {' '.join(ran.writes)}")
            is_protocol_step = not self._protocol_steps.isdisjoint(action.commands)
            writes, unsure = self._links.written_by(ran, done)
            parsed_calls.append(
                ParsedCall(
                    action, writes, done, ran.may_write or unsure, is_protocol_step, name in self._programs
                )
            )
        if keeps:
            was_reset = result and "\nShell cwd was reset to " in "\n" + result.text[-500:]
            after = "" if was_reset else folder_after(line, ok, folder)
            self._folder = after if len(after or "") < _LONGEST_PATH else None
        if parsed_calls:
            last = parsed_calls[-1].action
            last.line, last.line_ok, last.line_text = hash(line.strip()), ok, clipped(line)
            last.line_is_read_only = all(
                _READ_ONLY.match(each.action.text) and not each.action.commands for each in parsed_calls
            )
        return parsed_calls

    def _note_command(
        self, action: Action, ran: ExecutedCommand, line: str, output: Output, *, alone: bool
    ) -> None:
        if ran.ok is False and ran.ran is None and not re.search("cd: |pushd: |mkdir: ", output.text):
            action.ran = True  # All that came before it was a `cd` or `mkdir`, which did not complain.
        forms = _git_forms(ran)
        met = [
            each
            for each in self._plain
            if each.command and any(is_command(form, self._patterns[each.command]) for form in forms)
        ]
        action.commands = frozenset(map(id, met))
        for matcher in met:
            shows_all = alone and ">" not in line
            action.note(matcher, self._met(matcher, action.ran, action.ok, line, output, shows_all=shows_all))
        if not self._conservative:
            return
        shows_all = not _DIVERTS.search(line.replace("2>&1", ""))
        for matcher in self._conservative:
            if not matcher.command:
                continue
            pattern = self._patterns[matcher.command]
            if any(is_command(each, pattern) for each in forms):
                action.note(
                    matcher, self._met(matcher, action.ran, action.ok, line, output, shows_all=shows_all)
                )
            elif any(may_be_command(each, line, pattern) for each in forms):
                action.note(matcher, None)
        if runs_anything(ran):
            self._mark_unknown(action)
        searches = ran.words and _SEARCHES.fullmatch(program(ran.words[0]))
        self._note_opened(action, self._opened(ran, line), ran.folder, output.text if searches else "")

    def _opened(self, ran: ExecutedCommand, line: str) -> Iterator[str]:
        yield from (name for name in ran.inputs if self._resolved(name, ran.folder) not in ran.reads)
        if is_command(ran, self._prints_files):
            yield from (word for word in ran.expanded if word not in ran.inputs)
        elif may_be_command(ran, line, self._prints_files):
            yield "$unknown"
        text = " ".join((*map(program, ran.words[:1]), *ran.words[1:]))
        if not ran.inputs and not _SHOWS_NO_CONTENT.match(text):
            yield from (path for path in _PATH.findall(_PROGRAM.sub("", text, 1)) if path[0] != "-")

    def _note_tools(self, action: Action, call: Event, result: Event | None) -> None:
        for matcher in self.matchers:
            if matcher.tool:
                used, ok = use_of(call, result, matcher.tool, self._servers)
                if used is not False and matcher.input:
                    used = both(used, _has_input(call, matcher.input))
                if matcher.first:
                    before = self._called.get(id(matcher), False)
                    self._called[id(matcher)] = any_of((before, used))
                    used = both(used, None if before is None else not before)
                if used is not False:
                    met = self._met(matcher, used, ok, call.text, output_of(call, result), shows_all=True)
                    action.note(matcher, both(used, met))
                    action.is_several |= call.tool == "exec" and call.text.count("tools") > 1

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

    def _note_reads(self, action: Action, paths: tuple[str, ...], done: Fact) -> None:
        for matcher in self._plain if paths and done is not False else ():
            if matcher.read:
                action.note(
                    matcher, both(done, any_of(lies_in(path, (matcher.read,), self.root) for path in paths))
                )
        done = False if action.ok is False and len(paths) == 1 else done
        for matcher in self._conservative:
            if matcher.read:
                named = any_of(self._is_file(path, matcher.read) for path in paths)
                action.note(matcher, both(named, action.ran if self.outcome(matcher) == "ran" else done))

    def _note_opened(self, action: Action, names: Iterable[str], folder: str | None, found: str) -> None:
        """Files that it names without plainly showing them, and those in which a search `found` text."""
        paths = {self._resolved(name, folder) for name in (*names, *_FOUND_IN.findall(found))}
        for matcher in self._conservative:
            if matcher.read and any(self._may_be_file(path, matcher.read) for path in paths):
                action.note(matcher, None)

    @staticmethod
    def _resolved(name: str, folder: str | None) -> str:
        """What the shell has yet to fill in becomes a wildcard."""
        if re.search("[$`{]", name):
            return "**/" + (last if _PATH.fullmatch(last := posixpath.basename(name)) else "*")
        start = "" if name.startswith("~") else "**" if folder is None else folder
        return posixpath.normpath(posixpath.join(start, name))

    def _is_file(self, path: str, glob: str) -> Fact:
        # A host may keep a skill's files outside the workspace.
        if glob.startswith("**/"):
            return is_among(path.removeprefix(f"{self.root}/"), (glob,))
        return lies_in(path, (glob,), self.root)

    def _may_be_file(self, path: str, glob: str) -> bool:
        if not re.search(r"[*?\[]", path):
            return bool(self._is_file(path, glob))
        name, wanted = posixpath.basename(path), posixpath.basename(glob)
        names_fit = "." not in wanted or fnmatchcase(wanted, name) or fnmatchcase(name, wanted)
        return names_fit and lies_in(path, (glob,), self.root) is not False


def _has_input(call: Event, pattern: str) -> Fact:
    """Unknown where the record holds something else than the arguments, such as a script."""
    try:
        arguments = msgspec.json.encode(msgspec.json.decode(call.text, type=dict))
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
    return js_patterns.search(pattern, "", arguments.decode())


def _git_forms(ran: ExecutedCommand) -> list[ExecutedCommand]:
    """Git's own options stand between it and the verb that a pattern names."""
    verb = _GIT.end(ran.words, 1) if ran.words and program(ran.words[0]) == "git" else None
    return [ran, ran._replace(words=("git", *ran.words[verb:]))] if verb else [ran]


def _folder_asked_for(call: Event) -> str | None:
    try:
        where = msgspec.json.decode(call.text, type=_FolderArguments)
    except (msgspec.DecodeError, RecursionError):
        where = _FolderArguments()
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
