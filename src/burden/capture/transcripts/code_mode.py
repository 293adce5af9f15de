"""Codex's code mode, in which the model calls its tools from JavaScript. Only plain literals are read."""

import re

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?>(?:[^`\\$]|\\.|\$(?!\{))*)`"""
_FIELD = rf"""["']?(\w++)["']?\s*+:\s*+({_STRING}|[\w.]++)\s*+(?:,\s*+|(?=\}}))"""
_CALL = rf"tools\.exec_command\(\s*+\{{\s*+((?>(?:{_FIELD})+))\}}\s*+\)"
_PRINTS_STATUS = (
    r"text\(await {}\)",
    r"text\(JSON\.stringify\(await {}\)\)",
    r"(?:const|let) (?P<r>\w++) ?= ?await {}[;\s]++text\((?:(?P=r)|JSON\.stringify\((?P=r)\))\)",
)
_WAITS = r"""tools\.write_stdin\(\s*+\{(?>(?:\s*+"?\w++"?\s*+:\s*+(?:\d++|""|'')\s*+,?)+)\s*+\}\s*+\)"""
_MAY_RUN = re.compile(r"exec_command|shell_command|write_stdin|spawn_agent|\btools\s*+\[")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}


def commands(script: str) -> list[str] | None:
    """None if the script may run a command that it does not spell out."""
    found = []
    for call in re.finditer(_CALL, script):
        literal = dict(re.findall(_FIELD, call[1] + "}")).get("cmd", "")
        if not literal.startswith(('"', "'", "`")):
            return None
        found.append(_value(literal))
    return None if _MAY_RUN.search(re.sub(f"{_CALL}|{_WAITS}", "", script)) else found


def strings(script: str) -> str:
    return "\n".join(map(_value, re.findall(rf"\\.|({_STRING})", script)))


def polled_session(script: str) -> str | None:
    """Of a script that only polls a running command, and prints the result."""
    found = re.search(r'write_stdin\([^)]*?\bsession_id"?\s*+:\s*+(\d+)', script.rpartition("await")[2])
    return found[1] if found and prints_status(script, _WAITS) else None


def prints_status(script: str, call: str = _CALL) -> bool:
    return any(
        re.fullmatch(rf"(?:// @exec:[^\r\n\u2028\u2029]*+)?\s*+{shape.format(call)}[;\s]*+", script)
        for shape in _PRINTS_STATUS
    )


def _value(literal: str) -> str:
    text = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", _unescaped, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else _ESCAPES.get(escape[2], escape[2])
