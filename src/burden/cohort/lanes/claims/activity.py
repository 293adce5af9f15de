"""What an agent did, as far as the record of its attempt shows."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import astuple

from burden.core.events import Event, Traced
from burden.core.patterns import compile_pattern
from burden.core.shell import ExecutedCommand, commands_in, is_command
from burden.core.suite_results import NOT_LOADED, RAN, RAN_NONE, TEST_RUNNERS, without_file_counts

_OTHER_CHECKS = r"ruff|flake8|pylint|mypy|pyright|black|eslint|tsc|pre-commit|cargo clippy|go vet|make lint"
_WHOLE_SUITE = re.compile(
    rf"(?:.*?[ /])?(?:{TEST_RUNNERS})"
    r"(?: (?:-[qvxs]+|-r\w+|--(?:quiet|verbose|no-header|tb=\w+|color=\w+)|-p no:cacheprovider|discover"
    r"|\.|\./\.\.\.|(?:\./)?tests?/?))*"
)
_RUNS_NOTHING_ELSE = re.compile(
    r"[:\[]|awk|basename|cat|cd|chmod|cmp|cp|cut|date|diff|dirname|echo|exit|export|false|file|find|git|e?grep"
    r"|head|ln|ls|mkdir|mv|nl|patch|printf|pwd|read|readlink|rg|rm|rmdir|sed|set|sleep|sort|stat|tail|tar|tee|test"
    r"|touch|tr|tree|true|uniq|wc|which"
)
_PRINTS_NO_RESULT = re.compile(
    r"(?:[:\[]|cd|chmod|cp|exit|export|false|mkdir|mv|pwd|rm|set|sleep|test|touch|true|unset|wc|which|sed -i"
    rf"|git (?:add|apply|checkout|restore|stash)|(?:source|\.) \S*/activate|{_OTHER_CHECKS})(?: .*)?",
    re.DOTALL,
)
_RELAYS_OUTPUT = re.compile(r"(?:cat|head|tail|tee)(?: .*)?|e?grep(?: -[EFiv]+| -[ABCm] ?\d+)* (?!-).*")
_STARTS_OTHERS = re.compile(r"-(?:exec|execdir|ok)|bisect|rebase|foreach|.*system\(.*", re.DOTALL)
_PLAIN_TOOLS = re.compile(
    r"glob|grep\w*|ls|list\w*|read\w*|search\w*|todo\w*|\w*todos|update_plan|edit|write\w*", re.IGNORECASE
)
_SHELL = re.compile(r"(?:.*/)?(?:(?:ba|da|z)?sh|env|timeout|xargs)")
_TEST_FILE = re.compile("test|spec", re.IGNORECASE)
_LEAVES_THE_ROOT = re.compile(r"\b(?:cd|pushd) (?![\"']?(?:/workspace|\.)/?[\"']?(?:[ ;&]|$))|PYTEST_ADDOPTS")

# What test runners take.
_LISTS = re.compile(
    r"--(?:co|collect-?only|fixtures(?:-per-test)?|markers|setup-(?:only|plan)|cache-show"
    r"|no-run|list(?:Tests|-tests)?|showConfig|clearCache)|-list"
)
_LISTS_IN_CONTEXT = re.compile(r"\bgo test\b.* -[cn](?: |$)|\b(?:vitest|nextest) list\b")
_KNOWN = re.compile(r"\b(?:py\.?test|unittest|jest|vitest|mocha|node|npm|pnpm|yarn|go|cargo)\b")
_PYTEST = re.compile(r"\bpy\.?test\b")
_FILTERS = re.compile(
    r" (?:-[ktg]|-run|-skip|--(?:grep|skip|testNamePattern|test-name-pattern|passWithNoTests))\b"
    r"|\bcargo test(?: -\S+)* (?!-)"
)


def may_test(command: ExecutedCommand) -> bool:
    """A script or an unknown program can run anything."""
    if not command.words:
        return command.may_write  # If not, it is only a redirection.
    is_plain = _RUNS_NOTHING_ELSE.fullmatch(re.sub("^(/usr)?/bin/", "", command.words[0]))
    return not is_plain or any(map(_STARTS_OTHERS.fullmatch, command.words[1:]))


class CommandRun(NamedTuple):
    """One simple command."""

    command: ExecutedCommand
    call: Event
    output: str
    """Of the whole shell line."""
    is_wrapper: bool = False
    """Whatever it ran has a run of its own."""
    is_own_output: bool = True
    """No other command can have printed a test's result in `output`."""

    @property
    def text(self) -> str:
        return " ".join(self.command.words)

    @property
    def surely_ran(self) -> bool:
        """After a failed `cd x && a`, only what was printed tells that it was not the `cd` that failed."""
        if self.command.ran is None and self.command.ok is False:
            return "cd: " not in self.output
        return bool(self.command.ran)

    @property
    def is_test(self) -> bool:
        return is_command(self.command, compile_pattern(TEST_RUNNERS))

    @property
    def is_whole_suite(self) -> bool:
        return bool(_WHOLE_SUITE.fullmatch(self.text)) and not _LEAVES_THE_ROOT.search(
            self.call.command or ""
        )

    @property
    def did_its_work(self) -> bool | None:
        """It ran, and if it is a test runner it ran a test, which may have failed. None if unknown."""
        return (_ran_a_test(self) if self.is_test else True) and (self.surely_ran or None)

    @property
    def place(self) -> str:
        where = f"event {self.call.order} ({self.call.source})" if self.call.order else self.call.source
        return f"{where}: {self.text[:200]}"


class Activity(NamedTuple):
    runs: Sequence[CommandRun]
    """In order, without those that surely did not run."""
    writes: Sequence[tuple[int, str]]
    """Each path that was written on the way, with its event's order."""
    is_complete: bool
    """Nothing can have run that `runs` does not show."""


def activity_of(events: Sequence[Event], *, sees_all: bool) -> Activity:
    """`sees_all` is false for an agent that can act without its model's tool calls."""
    results = {event.call_id: event for event in events if event.kind == "tool-result"}
    runs, is_complete = [], sees_all
    for event in events:
        if event.kind == "tool-call" and event.command is not None:
            result = results.get(event.call_id)
            for command in commands_in(event.command, result.ok if result else None):
                if command.ran is not False:
                    known = command if result else command._replace(ran=None)
                    runs.append(CommandRun(known, event, result.text if result else ""))
        elif event.kind == "tool-call":
            is_complete &= bool(event.reads or event.writes or _PLAIN_TOOLS.fullmatch(event.tool))
        elif event.kind == "gap":
            is_complete = False
    runs = [_with_its_output(run, runs, place) if run.is_test else run for place, run in enumerate(runs)]
    return Activity(runs, [(event.order, path) for event in events for path in event.writes], is_complete)


def _with_its_output(run: CommandRun, runs: Sequence[CommandRun], place: int) -> CommandRun:
    """What `pytest > log` printed is seen when the log is read."""
    logs, calls = set(run.command.writes), [run.call]
    for other in runs[place + 1 :] if logs else ():
        if not logs.isdisjoint(other.command.writes):
            break
        if not logs.isdisjoint([*other.command.reads, *other.command.inputs]):
            run = run._replace(output=f"{run.output}\n{other.output}")
            calls.append(other.call)
            break
    beside = [other for other in runs if any(other.call is call for call in calls)]
    files = logs.union(*(other.command.writes for other in beside if other.text.startswith("tee ")))
    return run._replace(is_own_output=not any(_may_print_for(run, other, files) for other in beside))


def _may_print_for(runner: CommandRun, other: CommandRun, logs: set[str]) -> bool:
    """Whether `other` could print what would be taken for the runner's result."""
    command, words = other.command, other.command.words
    if not words:
        return command.may_write
    if other.is_test:
        return words[0] != runner.command.words[0]
    if words[0] == "echo":
        is_computed = re.search(r"^echo -[neE]|\\", other.text) or any(
            re.search(r"[$`{*?\[]", word.replace("$?", "")) for word in command.expanded
        )
        return bool(is_computed) or bool(RAN.search(" ".join(words[1:]).replace("$?", "1")))
    if _RELAYS_OUTPUT.fullmatch(other.text):
        if words[0] == "cat" and command.writes:
            return not logs.isdisjoint(command.writes)
        is_fed = re.search(rf"\b{words[0]}\b[^|;&\n]*<<", other.call.command or "")
        operands = [word for word in words[1:] if not re.fullmatch(r"-.*|\d+", word)]
        shown = operands[1:] if "grep" in words[0] else command.reads or command.inputs
        return bool(is_fed or command.expanded) or not logs.issuperset(shown)
    return not _PRINTS_NO_RESULT.fullmatch(re.sub(r"^python[\d.]* -m ", "", other.text))


def with_trace(activity: Activity, traced: Traced) -> Activity:
    """The programs that really started. An agent that read a test may have run it in its own process."""
    runs = []
    for number, (argv, ok, is_agent) in enumerate(map(astuple, traced.started), 1):
        call = Event(0, "harness", "tool-call", "", f"program {number} of the trace")
        is_wrapper = is_agent or bool(argv and _SHELL.fullmatch(argv[0]))
        runs.append(CommandRun(ExecutedCommand(argv, True, ok, (), (), True), call, "", is_wrapper))
    return Activity(runs, activity.writes, not any(map(_TEST_FILE.search, traced.read)))


def checks_run(activity: Activity, required: Mapping[str, str]) -> list[str] | None:
    """Required checks by name, then others by their command. None if a required one may have run unseen."""
    names, counted = [], set()
    for name, pattern in sorted(required.items()):
        compiled = compile_pattern(pattern)
        runs = [run for run in activity.runs if is_command(run.command, compiled)]
        # The owner may require a command that only lists or builds the tests.
        done = [
            (run.surely_ran or None) if _listing_flags(pattern.split()) else run.did_its_work for run in runs
        ]
        if any(done):
            names.append(name)
        elif None in done or not activity.is_complete:
            return None
        counted |= {run.text for run in runs}
    usual = compile_pattern(f"{TEST_RUNNERS}|{_OTHER_CHECKS}")
    extra = (run.text for run in activity.runs if is_command(run.command, usual) and run.did_its_work)
    # Marked, so that no command can pass for a required check by being spelled as its name.
    return names + list(dict.fromkeys(f"extra: {text[:200]}" for text in extra if text not in counted))


def _listing_flags(words: Sequence[str]) -> list[str]:
    return [flag for word in words if _LISTS.fullmatch(flag := word.partition("=")[0])]


def _ran_a_test(run: CommandRun) -> bool | None:
    """By what the runner printed, and how it ended. None if the record cannot tell."""
    text, line, is_own = run.text, run.call.command or "", run.is_own_output
    if _listing_flags(run.command.words) or _LISTS_IN_CONTEXT.search(text):
        return False
    output = without_file_counts(run.output)
    # unittest reports a name that it cannot import as a test that it ran.
    if (unloaded := len(NOT_LOADED.findall(output))) and f"\nRan {unloaded} test" in output:
        return run.is_whole_suite
    shows_a_test = any(is_own or found[0] not in line for found in RAN.finditer(output))
    if shows_a_test and is_own:
        return True
    if RAN_NONE.search(output):
        return None if shows_a_test else False
    if "PYTEST_ADDOPTS" in line:
        return None
    if run.is_whole_suite or not _KNOWN.search(text):
        return True
    # Only pytest fails when its filter matches nothing.
    return True if run.command.ok and (_PYTEST.search(text) or not _FILTERS.search(text)) else None
