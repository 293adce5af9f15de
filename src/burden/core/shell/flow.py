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
    only_prepares,
    path_of,
    run_builtin,
    set_options,
    statuses_from_result,
)
from burden.core.shell.syntax import parse
from burden.core.shell.wrappers import inline_script, unwrapped

_DEVICES = ("/dev/null", "/dev/std", "/dev/tty", "/dev/fd/")


class ExecutedCommand(NamedTuple):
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
    wrapped: tuple[tuple[tuple[str, ...], int], ...] = ()
    """What was typed around it, as in `sudo ...` or `bash -c ...`, and how many of those words lead to it."""


class _Context(NamedTuple):
    ran: Known
    ok: Known
    """The status here, if it ran."""
    tested: bool
    """Bash ignores `set -e` in anything whose status is being tested."""
    depth: int = 0

    def inside(self) -> "_Context":
        if self.depth > MAX_DEPTH:
            raise UnreadableError
        return self._replace(depth=self.depth + 1)


def commands_in(
    line: str, ok: bool | None, folder: str | None = "", *, heeds_set_e: bool = False
) -> list[ExecutedCommand]:
    """The line's simple commands in order, given whether the line succeeded.

    `folder` is where it starts, None if unknown. Claude Code runs a line inside an `&&` list, where
    `set -e` does nothing. So outside a `bash -c` it proves success only with `heeds_set_e`.
    """
    return _follow(line, ok, folder, heeds_set_e)[0]


def folder_after(line: str, ok: bool | None, folder: str | None = "") -> str | None:
    """Where the line leaves a shell that was in `folder`. None if unknown."""
    return _follow(line, ok, folder, False)[1] if re.search("cd|pushd|popd", line) else folder


def _follow(
    line: str, ok: Known, folder: str | None, heeds_set_e: bool
) -> tuple[list[ExecutedCommand], str | None]:
    walk, shell = _Walk(finished=ok is not None), Shell(ok, folder)
    try:
        walk.script(parse(line), shell, _Context(True, ok, not heeds_set_e))
    except UnreadableError:
        return [ExecutedCommand((), None, None, (), (), True)], None
    if ok is False and shell.folder != folder and len(walk.found) == 1:
        return walk.found, folder
    return walk.found, shell.folder


class _Walk:
    def __init__(self, finished: bool) -> None:
        self.finished = finished
        self.found: list[ExecutedCommand] = []

    def script(self, script: Script, shell: Shell, context: _Context) -> None:
        context = context.inside()
        for index, statement in enumerate(script, 1):
            if statement.background:
                self.statement(statement, replace(shell, ok=None), context._replace(ok=None))
            else:
                self.statement(
                    statement, shell, context if index == len(script) else context._replace(ok=None)
                )
            may_stop = not self.finished or (shell.may_abort and not shell.succeeds)
            if may_stop and index < len(script):
                shell.alive = both(shell.alive, None)

    def statement(self, statement: Statement, shell: Shell, context: _Context) -> None:
        pipelines = statement.pipelines
        results = statuses_from_result(pipelines, None if shell.trapped else context.ok, shell.succeeds)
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
            tested = context.tested or pipeline.negated or index < len(pipelines) - 1
            folder = shell.folder
            own = _Context(both(context.ran, runs), results[index] if runs else None, tested, context.depth)
            self.pipeline(pipeline, shell, own)
            unsure |= runs is None and shell.folder != folder
            if runs is not False:
                fixed = None if shell.redefined else constant(pipeline)
                before = fixed if runs or fixed == (pipeline.after == "||") else None
        if unsure:
            shell.folder = None
        if (
            context.ok is False
            and context.ran
            and shell.alive
            and not shell.trapped
            and only_prepares(pipelines)
        ):
            self.found[-1] = self.found[-1]._replace(ok=False)

    def pipeline(self, pipeline: Pipeline, shell: Shell, context: _Context) -> None:
        *feeders, last = pipeline.stages
        ok = None if pipeline.negated or shell.trapped else context.ok
        stops_shell = (
            shell.errexit and not context.tested and (feeders or last.kind in ("simple", "subshell"))
        )
        if stops_shell and shell.succeeds:
            ok = True
        if not feeders:
            self.command(last, shell, context._replace(ok=ok))
            return
        fed = True if ok and shell.pipefail else None
        for stage in feeders:
            self.command(stage, replace(shell, ok=fed), context._replace(ok=fed))
        ok = ok if ok or shell.pipefail is False else None
        self.command(last, replace(shell, ok=ok), context._replace(ok=ok))

    def command(self, command: Command, shell: Shell, context: _Context) -> None:
        ran = both(context.ran, shell.alive)
        context = context._replace(ran=ran, ok=context.ok if ran else None)
        for script in command.substitutions:
            # `x=$(a)` has the status of `a`. Elsewhere a substitution may be skipped, as in `${x:-$(a)}`.
            ok = context.ok if command.is_capture else None
            inner = replace(shell, ok=ok, errexit=None if shell.errexit else shell.errexit)
            reached = ran if command.expands_all else both(ran, None)
            self.script(script, inner, context._replace(ran=reached, ok=ok))
        if command.kind == "simple":
            self.simple(command, shell, context)
            return
        self.redirections(command, shell, context)
        if command.kind == "group":
            self.script(command.bodies[0], shell, context)
        elif command.kind == "subshell":
            self.script(command.bodies[0], replace(shell, ok=context.ok), context)
        else:
            if command.kind == "function":
                shell.redefined.add(command.words[0].text)
            folder = shell.folder
            for index, body in enumerate(command.bodies):
                certain = command.kind == "branch" and not index
                self.script(
                    body, shell, _Context(ran if certain else both(ran, None), None, True, context.depth)
                )
                if shell.folder != folder:
                    shell.folder = None

    def redirections(self, command: Command, shell: Shell, context: _Context) -> None:
        if command.outputs:
            self.add((), Effects(writes=command.outputs), shell, context)

    def simple(self, command: Command, shell: Shell, context: _Context) -> None:
        words, wrappers = unwrapped(command.words)
        if not words:
            self.redirections(command, shell, context)
            return
        name = words[0].text
        if not shell.redefined.isdisjoint({name, *wrappers}):
            self.add((), Effects((), command.outputs, True), shell, context)
            shell.errexit = shell.pipefail = None
            return
        if "exec" in wrappers:
            context = context._replace(ok=shell.ok if context.ran and not shell.trapped else None)
        first, leading = len(self.found), len(command.words) - len(words)
        if inline := inline_script(words):
            leading += 1
            self.redirections(command, shell, context)
            inner = Shell(context.ok, shell.folder, redefined=shell.redefined)
            set_options(inline[1], inner, True)
            self.script(parse(inline[0], context.depth), inner, context._replace(tested=False))
        elif name == "eval" and (script := joined(words[1:], " ")).literal:
            leading += 1
            self.redirections(command, shell, context)
            self.script(parse(script.text, context.depth), shell, context)
        else:
            reads, writes, may_write = effects_of(words)
            inputs = tuple(word.text for word in (*reads, *command.inputs))
            if name == "cat":
                reads = [*reads, *command.inputs]
            shown = () if command.hides_output else reads
            self.add(words, Effects(shown, [*writes, *command.outputs], may_write), shell, context)
            expanded = tuple(word.text for word in words if not word.literal)
            self.found[-1] = self.found[-1]._replace(expanded=expanded, inputs=inputs, folder=shell.folder)
            if context.ran is not False and wrappers <= {"builtin", "command", "time"}:
                run_builtin(name, words[1:], shell, context.ran)
        if leading and first < len(self.found):
            # A script's first command is the one that runs whenever its wrapper does.
            inside, typed = self.found[first], tuple(word.text for word in command.words)
            self.found[first] = inside._replace(wrapped=((typed, leading), *inside.wrapped))
        if "exec" in wrappers and context.ran is not False:
            shell.alive = False if context.ran else both(shell.alive, None)

    def add(self, words: Sequence[Word], effects: Effects, shell: Shell, context: _Context) -> None:
        if context.ran is False:
            effects = Effects()
        reads = [path_of(word, shell.folder) for word in effects.reads]
        writes = [
            path_of(word, shell.folder) for word in effects.writes if not word.text.startswith(_DEVICES)
        ]
        texts = tuple(word.text for word in words)
        named = tuple(filter(None, reads)), tuple(filter(None, writes))
        self.found.append(
            ExecutedCommand(texts, context.ran, context.ok, *named, effects.may_write or None in writes)
        )
