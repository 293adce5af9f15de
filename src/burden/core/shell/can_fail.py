"""Whether a line could exit with anything but 0. It is never run: every way through it is followed.

`flow` answers the opposite question: given the status that a line did end with, which of its commands ran.
"""

import ast
import operator
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from burden.core.lazy import regex
from burden.core.shell.matching import RUNNERS, after_runner, spellings
from burden.core.shell.script import MAX_DEPTH, Command, Pipeline, Script, Statement, UnreadableError, Word
from burden.core.shell.state import Known, Shell, set_options
from burden.core.shell.syntax import parse
from burden.core.shell.wrappers import SHELLS, WRAPPERS, program, unwrapped

_MOST_STEPS = 20_000
_ONE_PROGRAM = regex(r"(?>(?:[\w.-]*+/)*)([\w.-]++)( [^;|&\n]*+|)")
_LAUNCHERS = {name.removesuffix(" run") for name in RUNNERS if name.endswith(" run")}
_CONTAINERS = {"docker", "docker-compose", "podman", "kubectl"}
_JUMPS = {"exit", "return", "break", "continue"}
_FOLLOWED = {*SHELLS, *WRAPPERS, *_LAUNCHERS, *_CONTAINERS, *_JUMPS, "eval", "coproc"}
_ASSIGNMENT = regex(r"(\w+)=\"?([\w$?{}]+)\"?")
_SETS_VARIABLES = {"let", "read", "export", "local", "declare", "typeset", "unset", "source", ".", "printf"}

# Each program, and the arguments with which it exits 0. A step that only prepares, as `cd` does, is taken to
# work: that it could fail shows nothing of the check after it.
_SUCCEEDS = {
    **dict.fromkeys(("true", ":", "echo", "printf", "pwd", "sleep", "date", "whoami", "uname"), ".*"),
    **dict.fromkeys(("set", "shopt", "trap", "export", "local", "declare", "readonly", "unset"), ".*"),
    **dict.fromkeys(("cd", "pushd", "popd", "mkdir", "touch"), ".*"),
    **dict.fromkeys(("wait", "env", "printenv", "time", "exec", "cat"), ""),
    **dict.fromkeys(("source", "."), r"\S*/activate"),
    "ls": r"(?:(?:-\S++|\./?)(?: |\Z))*",
    "rm": r"-[a-z]*f.*",
    "find": r"(?!.* \+(?: |\Z))(?:\.(?: .*)?|.* -exec(?:dir)? .*)",
    "git": r"(?:status|diff)(?!.* --(?:exit-code|quiet|check))(?: .*)?",
}
# A test runner that is told not to run its tests, or not to report them.
_RUNS_NO_TEST = regex(
    r"(?:pytest (?:.* )?--(?:collect-only|co|version|help)"
    r"|cargo test (?:.* )?--(?:no-run|list)"
    r"|(?:jest|npm|pnpm|yarn) (?:.* )?--listTests"
    r"|go test (?:.* )?-list(?:=\S*)?"
    r"|make (?:[^ ']++ )*(?:-n|--dry-run|--just-print)"
    r"|mvnw? (?=(?:.* )?test(?: |\Z))(?:.* )?-D(?:skipTests|maven\.test\.skip)(?:=true)?"
    r"|mvnw? (?:.* )?-Dmaven\.test\.failure\.ignore(?:=true)?)(?: |\Z)"
)
# Installs, and starting and stopping services.
_PREPARES = regex(
    r"(?:(?:npm|pnpm|yarn|bun) (?:ci|install|i)|yarn\Z|playwright install|uv (?:sync|venv|pip install)|venv"
    r"|(?:pip[\d.]*|poetry|pipenv|pdm|bundle|composer|apt|apt-get|brew) install|apt(?:-get)? update"
    r"|go mod download|cargo fetch|dotnet restore|deactivate|p?kill(?! -0)"
    r"|(?:docker|podman)(?:[ -]compose(?: -\S++(?: [^-]\S*+)?)*)?"
    r" (?:down|stop|rm|pull|logs|up(?: .*)? (?:-d|--detach)))(?: |\Z)"
)
# At the end of a pipeline these hide the status of what came before, unless told to check something.
_FILTERS = {
    **dict.fromkeys(("cat", "tee", "head", "tail", "wc", "uniq", "less", "more", "tr", "cut"), "(?!)"),
    "sort": r"(?:^| )(?:-\w*[cC]|--check)",
    "sed": r"[qQ] ?\d|-f",
    "awk": r"exit|-f",
}
_JQ_CHECKS = regex(r"(?:^| )(?:-[a-zA-Z]*[ef]|--exit-status|--from-file)|\b(?:halt_)?error\b(?<![.\"]error)")
_SUM = regex(r"\$\(\(([\d ()+*-]{1,80})\)\)")
_INTERPRETER = regex(r"python[\d.]*|node")
_IDLE_STATEMENT = regex(
    r"""pass|True|assert (?:True|1)|import (?:sys|os)|(?:\w+\.)?exit\(0?\)|\#.*"""
    r"""|(?:print|console\.log)\((?:'[^']*'|"[^"]*"|\d*)\)|"""
)
_COMPARISONS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_SIGNS: dict[type, Callable[[int, int], int]] = {
    **dict.fromkeys((ast.Add, ast.UAdd), operator.add),
    **dict.fromkeys((ast.Sub, ast.USub), operator.sub),
    ast.Mult: operator.mul,
}
_NUMBER = regex(r"-?[0-9]{1,18}")
_EXPANDS = regex(r"[$`*?\[~]")


class _State(NamedTuple):
    """A shell, on one way through the line."""

    ok: bool = True
    jump: str = ""
    """The `exit`, `return`, `break` or `continue` that it is carrying out."""
    errexit: bool = False
    pipefail: bool = False
    on_exit: str = ""
    on_error: str = ""
    before_trap: Known = None
    """In a trap, a bare `exit` gives this status."""
    functions: frozenset[tuple[str, int]] = frozenset()
    zero: frozenset[tuple[str, bool]] = frozenset()
    """The variables that are known to hold 0, or not to."""
    pytest_options: str = ""
    """What `PYTEST_ADDOPTS` was exported as."""

    def ending(self, ok: Known, jump: str = "") -> set["_State"]:
        return {self._replace(ok=one, jump=jump) for one in (True, False) if ok in (None, one)}

    def values(self) -> dict[str, bool]:
        return {**dict(self.zero), "?": self.ok}


class _Context(NamedTuple):
    tested: bool = False
    """`set -e` and an ERR trap ignore anything whose status is being tested."""
    piped: bool = False
    depth: int = 0


def can_fail(line: str, *, first_edition: bool = False) -> Known:
    """None if the line cannot be read. A program that is not known here can end either way.

    `first_edition` keeps the answers that a frozen rubric gave: it knows no `jq`, sum or `PYTEST_ADDOPTS`.
    """
    plain = _ONE_PROGRAM.fullmatch(line)
    if plain and plain[1] not in _FOLLOWED and not may_be_constant(plain[1], plain[2]):
        return True
    try:
        script, walk = parse(line), _Walk(True, first_edition)
        if False in walk.process(script, _State(), _Context()):
            return True
        # With no other check in the line, that an install works is what it sets out to show.
        return not walk.has_check and False in _Walk(None, first_edition).process(
            script, _State(), _Context()
        )
    except (UnreadableError, RecursionError):
        return None


class _Walk:
    """Each method takes one construct and the state before it, and gives every state that can follow."""

    def __init__(self, prepared: Known, first_edition: bool) -> None:
        self.first_edition = first_edition
        self.prepared = prepared
        """How an install or a teardown is taken to end."""
        self.has_check = False
        self.steps = 0
        self.functions: dict[int, Script] = {}

    def process(self, script: Script, state: _State, context: _Context) -> set[bool]:
        """The statuses of a new shell, which has none of its parent's traps."""
        statuses = set()
        for end in self.script(script, {state._replace(on_exit="", on_error="", before_trap=None)}, context):
            statuses |= {one.ok for one in self.trap(end.on_exit, end, context)}
        return statuses

    def trap(self, handler: str, state: _State, context: _Context) -> set[_State]:
        if not handler:
            return {state}
        start = state._replace(jump="", on_error="", before_trap=state.ok)
        ends = self.script(parse(handler), {start}, context)
        return {end._replace(before_trap=None) if end.jump == "exit" else state for end in ends}

    def script(self, script: Script, states: set[_State], context: _Context) -> set[_State]:
        if context.depth > MAX_DEPTH:
            raise UnreadableError
        context = context._replace(depth=context.depth + 1)
        for pipelines, background in script:
            if background:
                states = {one if one.jump else one._replace(ok=True) for one in states}
                continue
            for pipeline in pipelines:
                tested = context.tested or pipeline.negated or pipeline is not pipelines[-1]
                skips = {"&&": False, "||": True}.get(pipeline.after)
                running = {one for one in states if not one.jump and one.ok != skips}
                states = (states - running).union(
                    *(self.pipeline(pipeline, one, context._replace(tested=tested)) for one in running)
                )
        return states

    def pipeline(self, pipeline: Pipeline, state: _State, context: _Context) -> set[_State]:
        self.steps += len(pipeline.stages)
        if self.steps > _MOST_STEPS:
            raise UnreadableError
        first, *rest = pipeline.stages
        if rest:
            statuses = {True}
            for stage in pipeline.stages:
                alone = [Statement([Pipeline("", stages=[stage])], False)]
                own = self.process(
                    alone, state, context._replace(piped=stage is not first and stage.kind == "simple")
                )
                statuses = {a and b for a in statuses for b in own} if state.pipefail else own
            ends = {state._replace(ok=ok) for ok in statuses}
        else:
            ends = self.command(first, state, context)
        if pipeline.negated:
            return {end if end.jump else end._replace(ok=not end.ok) for end in ends}
        if context.tested or not (rest or first.kind in ("simple", "subshell")):
            return ends
        failed = {end for end in ends if not end.ok and not end.jump}
        return (ends - failed) | {
            one._replace(jump="exit") if one.errexit else one
            for end in failed
            for one in self.trap(end.on_error and state.on_error, end, context)
        }

    def command(self, command: Command, state: _State, context: _Context) -> set[_State]:
        if command.kind == "group":
            return self.script(command.bodies[0], {state}, context)
        if command.kind == "subshell":
            return {state._replace(ok=ok) for ok in self.process(command.bodies[0], state, context)}
        if command.kind == "function":
            self.functions[id(command)] = command.bodies[0]
            functions = {**dict(state.functions), command.words[0].text: id(command)}
            return state._replace(functions=frozenset(functions.items())).ending(True)
        if command.kind == "branch":
            return self.branch(command, state, context)
        if not command.words:
            return self.wordless(command, state, context)
        words = command.words
        if not self.first_edition:
            words, state = _with_pytest_options([*map(_summed, words)], command.assignments, state)
        ends = self.simple(words, command.stdin, state, context)
        if any(not word.literal and re.search(r"\$\{\w++:?\?", word.text) for word in command.words):
            ends |= state.ending(False, "exit")
        return ends

    def branch(self, command: Command, state: _State, context: _Context) -> set[_State]:
        bodies, tested = command.bodies, context._replace(tested=True)
        if command.source == "case":
            return state.ending(True).union(*(self.script(body, {state}, context) for body in bodies[2:]))
        ends: set[_State] = set()
        waiting = {state}
        if command.source == "if":
            for condition, body in zip(bodies[::2], bodies[1::2], strict=False):
                after = self.script(condition, waiting, tested)
                waiting = {one for one in after if not one.ok and not one.jump}
                ends |= self.script(body, after - waiting, context)
            return ends | (
                self.script(bodies[-1], waiting, context) if len(bodies) % 2 else _succeeding(waiting)
            )
        # A loop has the status of its last round, or 0 if it had none.
        rounds, seen = {(state, True)}, set[tuple[_State, bool]]()
        while rounds := rounds - seen:
            start, status = rounds.pop()
            seen.add((start, status))
            is_counted = command.source not in ("while", "until")
            for one in self.script(bodies[0], {start}, tested):
                stops = one.ok == (command.source == "until")
                if not one.jump and (is_counted or stops):
                    ends.add(one._replace(ok=status))
                for end in (
                    self.script(bodies[-1], {one}, context) if one.jump or is_counted or not stops else ()
                ):
                    if end.jump in ("", "continue"):
                        rounds.add((end._replace(jump=""), end.ok))
                    else:
                        ends.add(end._replace(jump="") if end.jump == "break" else end)
        return ends

    def wordless(self, command: Command, state: _State, context: _Context) -> set[_State]:
        source = command.source
        if source.startswith("["):
            try:
                terms = shlex.split(source)[1:-1]
            except ValueError:
                return state.ending(None)
            return state.ending(constant_status("test", terms, None, False, state.values()))
        assigned = _ASSIGNMENT.fullmatch(source)
        written = source.partition("=")[0] if command.is_capture else source
        zero = {name: value for name, value in state.zero if not re.search(rf"\b{name}\b", written)}
        if assigned and (value := is_zero(assigned[2], state.values())) is not None:
            zero[assigned[1]] = value
        after = state._replace(zero=frozenset(zero.items()))
        if source.startswith("(("):
            return after.ending(True if re.fullmatch(r"[1-9][0-9]*", source.strip("() ")) else None)
        if not command.substitutions:
            return after.ending(True)
        statuses = self.process(command.substitutions[-1], state._replace(errexit=False), context)
        return {after._replace(ok=ok) for ok in statuses}

    def simple(self, given: list[Word], stdin: str | None, state: _State, context: _Context) -> set[_State]:
        if body := dict(state.functions).get(given[0].text):
            ends = self.script(self.functions[body], {state._replace(on_error="")}, context)
            return {
                end._replace(jump=end.jump.replace("return", ""), on_error=end.on_error or state.on_error)
                for end in ends
            }
        words, wrappers = _launched(given)
        name, *arguments = [word.text for word in words] or [":"]
        name = program(name)
        if name in _JUMPS:
            return state.ending(_jump_status(name, arguments, state), name)
        if name == "eval":
            return (
                self.script(parse(" ".join(arguments)), {state}, context)
                if any(arguments)
                else state.ending(True)
            )
        if name == "set":
            return {_with_options(arguments, state)}
        if name == "trap":
            return {_with_trap(arguments, state)}
        if name in _SETS_VARIABLES or "$((" in "".join(arguments):
            state = state._replace(zero=frozenset())
        if name in SHELLS and (inline := _script_of(arguments, stdin)):
            start = _with_options(inline[1], _State(functions=state.functions))
            statuses = self.process(parse(inline[0]), start, context._replace(tested=False))
            if "timeout" in wrappers and re.search(r"\b(?:while|until)\b", inline[0]):
                statuses.add(False)
            ends = {state._replace(ok=ok) for ok in statuses}
        elif prepares([name, *arguments]):
            ends = state.ending(self.prepared)
        else:
            status = constant_status(name, arguments, stdin, context.piped, state.values())
            if name in ("jq", "yq") and context.piped and not self.first_edition:
                status = not _JQ_CHECKS.search(" ".join(arguments)) or None
            self.has_check |= status is None
            ends = state.ending(runs_no_test([name, *arguments]) or status)
        return {end._replace(jump="exit", on_exit="") for end in ends} if "exec" in wrappers else ends


def _succeeding(states: Iterable[_State]) -> set[_State]:
    return {state._replace(ok=True) for state in states}


def _summed(word: Word) -> Word:
    """`$((1 - 1))` is the word `0`."""
    found = _SUM.fullmatch(word.text)
    try:
        return Word(str(_value(ast.parse(found[1].strip(), mode="eval").body))) if found else word
    except (SyntaxError, KeyError):
        return word


def _value(node: ast.expr) -> int:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(sign, operand):
            return _SIGNS[type(sign)](0, _value(operand))
        case ast.BinOp(left, sign, right):
            return _SIGNS[type(sign)](_value(left), _value(right))
    raise SyntaxError


def _with_pytest_options(
    words: list[Word], assignments: list[Word], state: _State
) -> tuple[list[Word], _State]:
    """pytest takes `PYTEST_ADDOPTS` as further arguments."""
    options = state.pytest_options
    for word in (*assignments, *words):
        if word.text.startswith("PYTEST_ADDOPTS="):
            options = re.sub("[\"']", "", word.text.partition("=")[2])
    if words[0].text == "export":
        return words, state._replace(pytest_options=options)
    if words[0].text == "unset" and Word("PYTEST_ADDOPTS") in words:
        return words, state._replace(pytest_options="")
    runs_pytest = any(program(word.text) == "pytest" for word in words)
    return [*words, *map(Word, options.split() if runs_pytest else ())], state


def _launched(words: list[Word]) -> tuple[list[Word], set[str]]:
    """Also looks through `uv run`, and for a shell that is started in a container."""
    words, wrappers = unwrapped(words)
    texts = [program(word.text) for word in words]
    if texts and texts[0] in _LAUNCHERS and (rest := after_runner([word.text for word in words])):
        return unwrapped(words[-len(rest) :])[0], wrappers
    if texts and texts[0] in _LAUNCHERS | _CONTAINERS:
        return words[next((at for at, text in enumerate(texts) if text in SHELLS), 0) :], wrappers
    return words, wrappers


def _script_of(arguments: list[str], stdin: str | None) -> tuple[str, list[str]] | None:
    """What a shell is given with `-c` or as a here-document, and its options."""
    options = list(takewhile(re.compile(r"[-+][\w-]*|pipefail|errexit|nounset").fullmatch, arguments))
    rest = arguments[len(options) :]
    if rest and any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in options):
        return rest[0], options
    return (stdin, options) if stdin is not None and (not rest or "-s" in options) else None


def _jump_status(name: str, arguments: list[str], state: _State) -> Known:
    if name in ("break", "continue"):
        return True
    if not arguments:
        return state.ok if state.before_trap is None else state.before_trap
    if re.fullmatch("[0-9]{1,18}", arguments[0]):
        return int(arguments[0]) % 256 == 0
    return is_zero(arguments[0], state.values())


def _with_options(options: list[str], state: _State) -> _State:
    shell = Shell(None, None, errexit=state.errexit, pipefail=state.pipefail)
    set_options(options, shell, True)
    jump = "" if shell.alive else "exit"  # After `set -n`, nothing runs.
    return state._replace(ok=True, jump=jump, errexit=bool(shell.errexit), pipefail=bool(shell.pipefail))


def _with_trap(arguments: list[str], state: _State) -> _State:
    handler, *signals = [word for word in arguments if word != "--"] or [""]
    named = {signal.upper() for signal in signals or [handler]}
    handler = handler if signals and handler != "-" else ""
    if handler and named & {"DEBUG", "RETURN"}:
        raise UnreadableError
    return state._replace(
        ok=True,
        on_exit=handler if named & {"EXIT", "0"} else state.on_exit,
        on_error=handler if "ERR" in named else state.on_error,
    )


def may_be_constant(name: str, arguments: str) -> bool:
    """A quick look, so that most commands need no parsing."""
    if name == "pytest" or _INTERPRETER.fullmatch(name):
        return bool(re.search(r"-[ce]|--[vh]|<", arguments))
    if name in _SUCCEEDS or name in ("false", "test") or "--exit-zero" in arguments:
        return True
    return "-" in arguments and runs_no_test([name, *arguments.split()])


def runs_no_test(words: Sequence[str]) -> bool:
    return any(map(_RUNS_NO_TEST.match, spellings(words)))


def prepares(words: Sequence[str]) -> bool:
    return any(map(_PREPARES.match, spellings(words)))


def constant_status(
    name: str, arguments: Sequence[str], stdin: str | None, is_piped: bool, zero: Mapping[str, bool]
) -> Known:
    """Whether it exits 0, or None if that depends. `zero` says of some variables whether they hold 0."""
    text = " ".join(arguments)
    if name == "false":
        return False
    if name == "test":
        return _test(arguments, zero)
    if "--exit-zero" in arguments or (name in _SUCCEEDS and re.fullmatch(_SUCCEEDS[name], text, re.DOTALL)):
        return True
    if name in _FILTERS:
        return (is_piped and not re.search(_FILTERS[name], text)) or None
    if not _INTERPRETER.fullmatch(name):
        return None
    script = text[3:] if text.startswith(("-c ", "-e ")) else stdin if text in ("", "-") else None
    if script is None:
        return None
    return all(_IDLE_STATEMENT.fullmatch(one.strip()) for one in re.split("[;\n]", script)) or None


def is_zero(word: str, zero: Mapping[str, bool]) -> Known:
    if _NUMBER.fullmatch(word):
        return int(word) == 0
    return zero.get(word[1:].strip("{}")) if word.startswith("$") else None


def _test(terms: Sequence[str], zero: Mapping[str, bool]) -> Known:
    match terms:
        case [one] | ["-n", one]:
            # Without spaces, `"$(a)"=b` is one word, and never empty.
            return bool(one) if not _EXPANDS.search(one) or re.search(r"=\w*\Z", one) else None
        case ["-d" | "-e", "." | "/"]:
            return True
        case [left, "=" | "==" | "-eq", right] if left == right:
            return True
        case [left, sign, right] if sign in _COMPARISONS and all(map(_NUMBER.fullmatch, (left, right))):
            return bool(_COMPARISONS[sign](int(left), int(right)))
        case [left, "=" | "==" | "-eq" | "!=" | "-ne" as sign, "0"]:
            known = is_zero(left, zero)
            return None if known is None else known != (sign in ("!=", "-ne"))
        case [left, "=" | "==" | "!=" as sign, right] if not _EXPANDS.search(left + right):
            return (left == right) != (sign == "!=")
    return None
