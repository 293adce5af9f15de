"""What a shell remembers between commands, and what the status of an `&&` or `||` list says of its parts."""

import posixpath
import re
from dataclasses import dataclass, field

from burden.core.shell.script import Pipeline, Word
from burden.core.shell.wrappers import inline_script, unwrapped

_MAX_PATH = 4096

Known = bool | None


@dataclass(slots=True)
class Shell:
    """One shell process, as far as the line has been followed."""

    ok: Known
    """The status that it ends with."""
    folder: str | None
    alive: Known = True
    errexit: Known = False
    pipefail: Known = False
    may_abort: bool = False
    """An unset variable or a failure may end it."""
    trapped: bool = False
    """A trap may replace its status."""
    redefined: set[str] = field(default_factory=set)

    @property
    def succeeds(self) -> bool:
        """So no `exit 1` ran, and `set -e` stopped nothing."""
        return bool(self.ok) and not self.trapped and "exit" not in self.redefined


def path_of(word: Word, folder: str | None) -> str | None:
    if word.text.startswith(("/", "~")):
        folder = ""
    if not word.literal or folder is None or len(folder) > _MAX_PATH:
        return None
    return posixpath.normpath(posixpath.join(folder, word.text)) if word.text else ""


def run_builtin(name: str, arguments: list[Word], shell: Shell, ran: Known) -> None:
    texts = [word.text for word in arguments]
    if name in ("cd", "pushd", "popd"):
        targets = [word for word in arguments if word.text not in ("-P", "-L", "--")]
        is_named = name != "popd" and len(targets) == 1 and targets[0].text[:1] not in "-+"
        shell.folder = path_of(targets[0], shell.folder) if is_named else None
    elif name == "set":
        set_options(texts, shell, ran)
    elif name == "alias":
        shell.redefined.update(text.partition("=")[0].strip("'\"") for text in texts)
    elif name == "trap":
        handler = texts[0] if texts else ""
        runs_function = not shell.redefined.isdisjoint(re.findall(r"[\w-]+", handler))
        shell.trapped |= runs_function or bool(re.search(r"exit|exec|^\$|^\w+$", handler))
        if shell.trapped and not {"EXIT", "0", "INT", "TERM"}.issuperset(texts[1:]):
            shell.alive = both(shell.alive, None)
    elif name == "exit" and ran:
        shell.alive = False
    elif name in ("exit", "return", "logout", "break", "continue"):
        is_ruled_out = shell.succeeds and re.fullmatch(r"[1-9]\d?", "".join(texts))
        if name != "exit" or not is_ruled_out:
            shell.alive = both(shell.alive, None)


def set_options(options: list[str], shell: Shell, ran: Known) -> None:
    letters = {"errexit": "e", "nounset": "u", "noexec": "n", "onecmd": "t", "pipefail": "|"}
    sign = ""
    for option in options:
        if option == "--":
            return
        if option.startswith("--"):
            continue
        if option.startswith(("-", "+")):
            sign, named = option[0], option[1:]
        else:
            named = letters.get(option, "") if sign else ""
        value = sign == "-" if ran else None
        if "e" in named:
            shell.errexit = value
        if "|" in named:
            shell.pipefail = value
        if sign == "-":
            shell.may_abort |= "e" in named or "u" in named
            if "n" in named or "t" in named:
                shell.alive = both(shell.alive, None)


def both(first: Known, second: Known) -> Known:
    return False if first is False or second is False else first and second


def statuses_from_result(pipelines: list[Pipeline], ok: Known, shell_succeeded: bool) -> list[Known]:
    """The list's status after each pipeline."""
    results = []
    for pipeline in reversed(pipelines):
        results.append(ok)
        if pipeline.after == "||" and shell_succeeded and exits_with_failure(pipeline):
            ok = True
        elif ok != (pipeline.after == "&&"):
            ok = None
    return results[::-1]


def constant(pipeline: Pipeline) -> Known:
    return {"true": True, ":": True, "false": False}.get(_text(pipeline))


def exits_with_failure(pipeline: Pipeline) -> bool:
    """The end of `a || exit 1`, or of `a || { echo no; exit 1; }`."""
    command = pipeline.stages[0]
    if command.kind != "group" or len(pipeline.stages) > 1 or command.outputs or command.inputs:
        return bool(re.fullmatch(r"exit( [1-9]\d?| \$\?)?", _text(pipeline)))
    steps = [
        _text(step.pipelines[0]) if len(step.pipelines) == 1 and not step.background else ""
        for step in command.bodies[0]
    ]
    return bool(steps and re.fullmatch(r"exit [1-9]\d?", steps[-1])) and all(
        step.startswith("echo ") for step in steps[:-1]
    )


def only_prepares(pipelines: list[Pipeline]) -> bool:
    """Whether the list is like `mkdir x && cd x && a`, for one plain command `a`."""
    *moves, last = pipelines
    if not moves or not _text(last) or any(pipeline.after == "||" for pipeline in pipelines):
        return False
    words = unwrapped(last.stages[0].words)[0]
    is_plain = bool(words) and words[0].text != "eval" and not inline_script(words)
    return is_plain and all(_text(move).startswith(("cd ", "mkdir ")) for move in moves)


def _text(pipeline: Pipeline) -> str:
    command = pipeline.stages[0]
    if pipeline.negated or len(pipeline.stages) > 1 or command.kind != "simple":
        return ""
    return " ".join(word.text for word in command.words)
