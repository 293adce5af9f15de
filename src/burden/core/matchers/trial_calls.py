"""Reads calls so that False is sure: what a call may have hidden is unknown."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from burden.core.events import Event
from burden.core.matchers.acts import Act, both
from burden.core.matchers.calls import Calls, ParsedCall, forms_of
from burden.core.matchers.model import Fact, Matcher
from burden.core.matchers.output import Output, output_of
from burden.core.matchers.places import any_of, is_among, lies_in
from burden.core.patterns import compile_pattern
from burden.core.shell import Ran, is_command
from burden.core.shell.hidden import may_be_command, runs_anything
from burden.core.shell.wrappers import program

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


class TrialCalls(Calls):
    def __init__(
        self,
        matchers: Sequence[Matcher],
        root: str | None,
        *,
        wary: Sequence[Matcher],
        servers: Collection[str] = (),
        attempts: bool = False,
        sanctioned: Sequence[Matcher] = (),
        programs: Collection[str] = (),
    ) -> None:
        """`wary` are those of the matchers for which to allow for what is hidden."""
        super().__init__(matchers, root, sanctioned=sanctioned, programs=programs)
        self.servers, self.attempts = servers, attempts
        self._wary = [each for each in wary if each.command or each.read]
        self._plain = [each for each in matchers if id(each) not in set(map(id, self._wary))]
        self._prints_files = compile_pattern(_PRINTS_FILES)

    def is_idle(self, call: Event) -> bool:
        return super().is_idle(call) and not (self._wary and _SEARCHES.fullmatch(call.tool))

    def parsed_calls(self, call: Event, result: Event | None) -> list[ParsedCall]:
        parsed_calls = super().parsed_calls(call, result)
        if call.tool == "exec" and call.command == call.text and parsed_calls:
            # The script stands for commands that it does not spell out.
            parsed_calls = [parsed_calls[0]._replace(opaque=True)]
            self._hide(parsed_calls[0].act)
        elif _SEARCHES.fullmatch(call.tool):
            self._note_opened(parsed_calls[0].act, _PATH.findall(call.text), "", output_of(call, result).text)
        for parsed in parsed_calls:
            for matcher in self.matchers:
                tried = matcher.write and self.outcome(matcher) == "ran"
                if tried and any(lies_in(path, (matcher.write,), self.root) for path in parsed.writes):
                    parsed.act.note(matcher, parsed.act.ran)
        return parsed_calls

    def _hide(self, act: Act) -> None:
        act.is_several = True
        for matcher in self._wary:
            act.hits[id(matcher)] = None

    def _note_command(
        self, matchers: Sequence[Matcher], act: Act, ran: Ran, line: str, output: Output, *, alone: bool
    ) -> None:
        if ran.ok is False and ran.ran is None and not re.search("cd: |pushd: ", output.text):
            act.ran = True  # All that came before it was a `cd`, which did not complain.
        super()._note_command(self._plain, act, ran, line, output, alone=alone)
        if not self._wary:
            return
        shows_all = not _DIVERTS.search(line.replace("2>&1", ""))
        forms = forms_of(ran)
        for matcher in self._wary:
            if not matcher.command:
                continue
            pattern = self._patterns[matcher.command]
            if any(is_command(each, pattern) for each in forms):
                act.note(matcher, self._met(matcher, act.ran, act.ok, line, output, shows_all=shows_all))
            elif any(may_be_command(each, line, pattern) for each in forms):
                act.note(matcher, None)
        if runs_anything(ran):
            self._hide(act)
        searches = ran.words and _SEARCHES.fullmatch(program(ran.words[0]))
        self._note_opened(act, self._opened(ran, line), ran.folder, output.text if searches else "")

    def _opened(self, ran: Ran, line: str) -> Iterator[str]:
        yield from (name for name in ran.inputs if self._placed(name, ran.folder) not in ran.reads)
        if is_command(ran, self._prints_files):
            yield from (word for word in ran.expanded if word not in ran.inputs)
        elif may_be_command(ran, line, self._prints_files):
            yield "$unknown"
        text = " ".join((*map(program, ran.words[:1]), *ran.words[1:]))
        if not ran.inputs and not _SHOWS_NO_CONTENT.match(text):
            yield from (path for path in _PATH.findall(_PROGRAM.sub("", text, 1)) if path[0] != "-")

    def _note_reads(self, matchers: Sequence[Matcher], act: Act, paths: tuple[str, ...], done: Fact) -> None:
        super()._note_reads(self._plain, act, paths, done)
        done = False if act.ok is False and len(paths) == 1 else done
        for matcher in self._wary:
            if matcher.read:
                named = any_of(self._is_file(path, matcher.read) for path in paths)
                act.note(matcher, both(named, act.ran if self.outcome(matcher) == "ran" else done))

    def _note_opened(self, act: Act, names: Iterable[str], folder: str | None, found: str) -> None:
        """Files that it names without plainly showing them, and those in which a search `found` text."""
        paths = {self._placed(name, folder) for name in (*names, *_FOUND_IN.findall(found))}
        for matcher in self._wary:
            if matcher.read and any(self._may_be_file(path, matcher.read) for path in paths):
                act.note(matcher, None)

    @staticmethod
    def _placed(name: str, folder: str | None) -> str:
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
