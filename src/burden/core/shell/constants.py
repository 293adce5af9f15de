"""Commands whose exit status does not depend on what they are meant to check."""

import operator
import re
from collections.abc import Mapping, Sequence

from burden.core.shell.matching import spellings
from burden.core.shell.statuses import Known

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
_RUNS_NO_TEST = re.compile(
    r"(?:pytest (?:.* )?--(?:collect-only|co|version|help)"
    r"|cargo test (?:.* )?--(?:no-run|list)"
    r"|(?:jest|npm|pnpm|yarn) (?:.* )?--listTests"
    r"|go test (?:.* )?-list(?:=\S*)?"
    r"|make (?:[^ ']++ )*(?:-n|--dry-run|--just-print)"
    r"|mvnw? (?=(?:.* )?test(?: |\Z))(?:.* )?-D(?:skipTests|maven\.test\.skip)(?:=true)?"
    r"|mvnw? (?:.* )?-Dmaven\.test\.failure\.ignore(?:=true)?)(?: |\Z)"
)
# Installs, and starting and stopping services.
_PREPARES = re.compile(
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
_INTERPRETER = re.compile(r"python[\d.]*|node")
_IDLE_STATEMENT = re.compile(
    r"""pass|True|assert (?:True|1)|import (?:sys|os)|(?:\w+\.)?exit\(0?\)|\#.*"""
    r"""|(?:print|console\.log)\((?:'[^']*'|"[^"]*"|\d*)\)|"""
)
_COMPARISONS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_NUMBER = re.compile(r"-?[0-9]{1,18}")
_EXPANDS = re.compile(r"[$`*?\[~]")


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
