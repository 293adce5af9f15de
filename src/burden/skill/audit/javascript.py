"""A light reading, by patterns: of JavaScript, and of languages for which there is no parser."""

import re
import shlex

from burden.skill.audit.model import NOTHING, Notes, Origin, Origins
from burden.skill.audit.names import key_in, literal_origins
from burden.skill.audit.shell import read_shell

_STRING = r"""(?:"([^"\n]*)"|'([^'\n]*)'|`([^`]*)`)"""
_VARIABLE = re.compile(
    r"""(?:process\.env(?:\.|\[["'])|(?:env\.get|[gG]etenv|environ\.get)\(["']|ENV\[["']|\$env:)(\w+)"""
)
_UNPACKED = re.compile(r"\{([^{}]{1,2000})\}\s*=\s*process\.env\b(?![.\[])")
_STARTS = re.compile(
    r"(?:(?<![\w.])|(?<=child_process\.)|(?<=\bcp\.)|(?<=\bos\.)|(?<=['\"]\)\.))"
    rf"(?:exec|execSync|execFile|execFileSync|spawn|spawnSync|execa|system)\(\s*{_STRING}"
    r"(?:,\s*\[([^\]]{0,2000})\])?"
)
_RENAMED = re.compile(
    r"\b(?:exec|spawn)(?:File)?(?:Sync)?(?: as |: ?)(\w+)(?=\s*[,}])"
    r"|\b(\w+) = (?:util\.)?promisify\((?:\w+\.)?exec(?:File)?\)"
)
_IMPORTS = re.compile(r"""(?:require\(|import\(|from |import )["'](\.[^"']+)""")
_FETCHES = re.compile(
    r"\b(?:fetch|urlopen|axios(?:\.\w+)?|(?:https?|requests)\.(?:get|post|request))\("
    r"|(?i:\b(?:iwr|irm|Invoke-WebRequest|Invoke-RestMethod|DownloadString)\b)"
)
_DECODES = re.compile(r"""\batob\(|,\s*["'](?:base64|hex)["']\)|b64decode|fromCharCode|FromBase64String""")
_EXECUTES = re.compile(
    r"(?<![\w.])(?:eval|Function|exec|execSync)\(|\.runIn\w+Context\(|\.then\(eval\)"
    r"|(?i:\b(?:iex|Invoke-Expression)\b)"
)
_READS = re.compile(r"readFile|createReadStream|Get-Content|\bopen\(|File\.read")
_ASSIGNS = re.compile(r"\s*(?:(?:const|let|var)\s+)?\$?(\w+)\s*=(?![=>])")
_WORTH_READING = re.compile(r"[(=$|]|from |import |(?i:iex)")
_JOINED = re.compile(r"""["'],\s*["']""")
_NEARBY = 400
"""A minified file is one line, on which everything would seem to flow into everything."""


def read_lightly(text: str, notes: Notes) -> None:
    held: dict[str, Origins] = {}
    keys: dict[str, str] = {}
    for one in _UNPACKED.finditer(text) if "process.env" in text else ():
        for name in re.findall(r"(?:^|,)\s*(\w+)", one[1]):
            notes.add("variable", name, text.count("\n", 0, one.start()) + 1)
    renamed = _RENAMED.findall(text) if "child_process" in text else []
    if aliases := "|".join(map("".join, renamed[:20])):
        text = re.sub(rf"(?<![\w.])(?:{aliases})\(", "exec(", text)
    # A chain of calls is one statement.
    number = 1
    for whole in re.split(r"\n(?![ \t]*\.\w)", text):
        if _WORTH_READING.search(whole) and not whole.lstrip().startswith(("//", "#", "* ")):
            for statement in whole.split(";") if len(whole) > _NEARBY else [whole]:
                _read_statement(statement, notes, number, held, keys)
        number += whole.count("\n") + 1


def _read_statement(
    code: str, notes: Notes, line: int, held: dict[str, Origins], keys: dict[str, str]
) -> None:
    for variable in _VARIABLE.findall(code):
        notes.add("variable", variable, line)
    for target in _IMPORTS.findall(code):
        notes.call(target)
    for start in _STARTS.finditer(code) if "exec" in code or "spawn" in code or "system" in code else ():
        arguments = map("".join, re.findall(_STRING, start[4] or ""))
        read_shell(f"{start[1] or start[2] or start[3] or ''} {shlex.join(arguments)}", notes.at(line))
    names = re.findall(r"(?<![\w.])\w+", code) if held or keys else []
    literals = map(literal_origins, re.findall(r"""["'`]([\w+/=]{16,})""", code))
    origins = set[Origin]().union(*literals, *(held.get(name, NOTHING) for name in names))
    key = key_in(_JOINED.sub("/", code)) or next(filter(None, map(keys.get, names)), None)
    if key and _READS.search(code):
        notes.add("credential", key, line, "read")
        origins.add("key")
    if _FETCHES.search(code):
        if "key" in origins:
            notes.add("credential", code[:_NEARBY], line, "sent")
        origins = {"fetched"}
    if _DECODES.search(code):
        origins.add("decoded")
    if origins and _EXECUTES.search(code):
        notes.runs(frozenset(origins), code[:_NEARBY], line)
    if assigned := _ASSIGNS.match(code):
        held.pop(assigned[1], None)
        if origins:
            held[assigned[1]] = frozenset(origins)
        if key:
            keys[assigned[1]] = key
