"""Which commands of a line ran and succeeded, worked back from the line's own exit status.

The shell is taken to start with default options, and a sourced file to neither exit nor redefine a command.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from burden.core.shell.effects import Effects, effects_of
from burden.core.shell.script import (
    MAX_DEPTH,
    Command,
    Pipeline,
    Script,
    Statement,
    UnreadableError,
    Word,
    joined,
)
from burden.core.shell.state import (
    Known,
    Shell,
    both,
    constant,
    exits_with_failure,
    only_moves,
    path_of,
    run_builtin,
    set_options,
    worked_back,
)
from burden.core.shell.syntax import parse
from burden.core.shell.wrappers import inline_script, unwrapped

_DEVICES = ("/dev/null", "/dev/std", "/dev/tty", "/dev/fd/")


class Ran(NamedTuple):
    words: tuple[str, ...]
    """Unquoted, without assignments and wrappers. Empty where the program is not known."""
    ran: bool | None
    """None where the record cannot show it."""
    ok: bool | None
    """Whether this command itself exited 0. After a failed `cd x && a`, it is False though `ran` is None."""
    reads: tuple[str, ...]
    """Files that it plainly shows, joined to any earlier `cd`."""
    writes: tuple[str, ...]
    """Files and folders that it plainly changes, likewise."""
    may_write: bool
    """It could change files that `writes` does not name."""
    expanded: tuple[str, ...] = ()
    """Those of its words that the shell expands."""
    inputs: tuple[str, ...] = ()
    """As they were typed, the files that it views or takes as input, shown or not."""
    folder: str | None = None


class _Place(NamedTuple):
    ran: Known
    ok: Known
    """The status here, if it ran."""
    tested: bool
    """Bash ignores `set -e` in anything whose status is being tested."""
    depth: int = 0

    def inside(self) -> "_Place":
        if self.depth > MAX_DEPTH:
            raise UnreadableError
        return self._replace(depth=self.depth + 1)


def commands_in(
    line: str, ok: bool | None, folder: str | None = "", *, heeds_set_e: bool = False
) -> list[Ran]:
    """The line's simple commands in order, given whether the line succeeded.

    `folder` is where it starts, None if unknown. Claude Code runs a line inside an `&&` list, where
    `set -e` does nothing. So outside a `bash -c` it proves success only with `heeds_set_e`.
    """
    return _follow(line, ok, folder, heeds_set_e)[0]


def folder_after(line: str, ok: bool | None, folder: str | None = "") -> str | None:
    """Where the line leaves a shell that was in `folder`. None if unknown."""
    return _follow(line, ok, folder, False)[1] if re.search("cd|pushd|popd", line) else folder


def _follow(line: str, ok: Known, folder: str | None, heeds_set_e: bool) -> tuple[list[Ran], str | None]:
    walk, shell = _Walk(finished=ok is not None), Shell(ok, folder)
    try:
        walk.script(parse(line), shell, _Place(True, ok, not heeds_set_e))
    except UnreadableError:
        return [Ran((), None, None, (), (), True)], None
    if ok is False and shell.folder != folder and len(walk.found) == 1:
        return walk.found, folder
    return walk.found, shell.folder


class _Walk:
    def __init__(self, finished: bool) -> None:
        self.finished = finished
        self.found: list[Ran] = []

    def script(self, script: Script, shell: Shell, place: _Place) -> None:
        place = place.inside()
        for index, statement in enumerate(script, 1):
            if statement.background:
                self.statement(statement, replace(shell, ok=None), place._replace(ok=None))
            else:
                self.statement(statement, shell, place if index == len(script) else place._replace(ok=None))
            may_stop = not self.finished or (shell.may_abort and not shell.succeeds)
            if may_stop and index < len(script):
                shell.alive = both(shell.alive, None)

    def statement(self, statement: Statement, shell: Shell, place: _Place) -> None:
        pipelines = statement.pipelines
        results = worked_back(pipelines, None if shell.trapped else place.ok, shell.succeeds)
        before: Known = None
        start, unsure = shell.folder, False
        for index, pipeline in enumerate(pipelines):
            if not index:
                runs: Known = True
            else:
                before = results[index - 1] if before is None and not shell.trapped else before
                runs = None if before is None else before == (pipeline.after == "&&")
                if pipeline.after == "||" and shell.folder != start and not exits_with_failure(pipeline):
                    shell.folder = None
            tested = place.tested or pipeline.negated or index < len(pipelines) - 1
            folder = shell.folder
            own = _Place(both(place.ran, runs), results[index] if runs else None, tested, place.depth)
            self.pipeline(pipeline, shell, own)
            unsure |= runs is None and shell.folder != folder
            if runs is not False:
                fixed = None if shell.redefined else constant(pipeline)
                before = fixed if runs or fixed == (pipeline.after == "||") else None
        if unsure:
            shell.folder = None
        if place.ok is False and place.ran and shell.alive and not shell.trapped and only_moves(pipelines):
            self.found[-1] = self.found[-1]._replace(ok=False)

    def pipeline(self, pipeline: Pipeline, shell: Shell, place: _Place) -> None:
        *feeders, last = pipeline.stages
        ok = None if pipeline.negated or shell.trapped else place.ok
        stops_shell = shell.errexit and not place.tested and (feeders or last.kind in ("simple", "subshell"))
        if stops_shell and shell.succeeds:
            ok = True
        if not feeders:
            self.command(last, shell, place._replace(ok=ok))
            return
        fed = True if ok and shell.pipefail else None
        for stage in feeders:
            self.command(stage, replace(shell, ok=fed), place._replace(ok=fed))
        ok = ok if ok or shell.pipefail is False else None
        self.command(last, replace(shell, ok=ok), place._replace(ok=ok))

    def command(self, command: Command, shell: Shell, place: _Place) -> None:
        ran = both(place.ran, shell.alive)
        place = place._replace(ran=ran, ok=place.ok if ran else None)
        for script in command.substitutions:
            # `x=$(a)` has the status of `a`. Elsewhere a substitution may be skipped, as in `${x:-$(a)}`.
            ok = place.ok if command.is_capture else None
            inner = replace(shell, ok=ok, errexit=None if shell.errexit else shell.errexit)
            reached = ran if command.expands_all else both(ran, None)
            self.script(script, inner, place._replace(ran=reached, ok=ok))
        if command.kind == "simple":
            self.simple(command, shell, place)
            return
        self.redirections(command, shell, place)
        if command.kind == "group":
            self.script(command.bodies[0], shell, place)
        elif command.kind == "subshell":
            self.script(command.bodies[0], replace(shell, ok=place.ok), place)
        else:
            if command.kind == "function":
                shell.redefined.add(command.words[0].text)
            folder = shell.folder
            for index, body in enumerate(command.bodies):
                certain = command.kind == "branch" and not index
                self.script(body, shell, _Place(ran if certain else both(ran, None), None, True, place.depth))
                if shell.folder != folder:
                    shell.folder = None

    def redirections(self, command: Command, shell: Shell, place: _Place) -> None:
        if command.outputs:
            self.add((), Effects(writes=command.outputs), shell, place)

    def simple(self, command: Command, shell: Shell, place: _Place) -> None:
        words, wrappers = unwrapped(command.words)
        if not words:
            self.redirections(command, shell, place)
            return
        name = words[0].text
        if not shell.redefined.isdisjoint({name, *wrappers}):
            self.add((), Effects((), command.outputs, True), shell, place)
            shell.errexit = shell.pipefail = None
            return
        if "exec" in wrappers:
            place = place._replace(ok=shell.ok if place.ran and not shell.trapped else None)
        if inline := inline_script(words):
            self.redirections(command, shell, place)
            inner = Shell(place.ok, shell.folder, redefined=shell.redefined)
            set_options(inline[1], inner, True)
            self.script(parse(inline[0], place.depth), inner, place._replace(tested=False))
        elif name == "eval" and (script := joined(words[1:], " ")).literal:
            self.redirections(command, shell, place)
            self.script(parse(script.text, place.depth), shell, place)
        else:
            reads, writes, may_write = effects_of(words)
            inputs = tuple(word.text for word in (*reads, *command.inputs))
            if name == "cat":
                reads = [*reads, *command.inputs]
            shown = () if command.hides_output else reads
            self.add(words, Effects(shown, [*writes, *command.outputs], may_write), shell, place)
            expanded = tuple(word.text for word in words if not word.literal)
            self.found[-1] = self.found[-1]._replace(expanded=expanded, inputs=inputs, folder=shell.folder)
            if place.ran is not False and wrappers <= {"builtin", "command", "time"}:
                run_builtin(name, words[1:], shell, place.ran)
        if "exec" in wrappers and place.ran is not False:
            shell.alive = False if place.ran else both(shell.alive, None)

    def add(self, words: Sequence[Word], effects: Effects, shell: Shell, place: _Place) -> None:
        if place.ran is False:
            effects = Effects()
        reads = [path_of(word, shell.folder) for word in effects.reads]
        writes = [
            path_of(word, shell.folder) for word in effects.writes if not word.text.startswith(_DEVICES)
        ]
        texts = tuple(word.text for word in words)
        named = tuple(filter(None, reads)), tuple(filter(None, writes))
        self.found.append(Ran(texts, place.ran, place.ok, *named, effects.may_write or None in writes))
