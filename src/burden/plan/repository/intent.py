"""Whether a plan's words say that a file is new, or that it is there to be changed."""

import re
from typing import Literal

Intent = Literal["makes", "changes", ""]

_CHANGES = (
    r"(?:\b(?:modif(?:y|ies|ied)|updated?|edit(?:ed)?|changed?|deleted?|removed?|fix|refactor|extend|rename"
    r"|rewrite|existing|modificar|actualizar|editar|eliminar)\b|修改|删除|更新)"
)
_MAKES = re.compile(
    r"\b(?:creat(?:e[sd]?|ing)|new|add(?:s|ed)?|writ(?:e|es|ing)|implement|generate[sd]?|scaffold|introduce"
    r"|extract|split|move|copy|define|build|set ?up|initiali[sz]e|crear|nuevo)\b|新建|创建|新增|作成",
    re.IGNORECASE,
)
# `Update a.py`, or anywhere in the list after `Modify:`.
_BEFORE = re.compile(
    rf"{_CHANGES}(?: the| file)*[\s*`\"'\[]*$|^[\W\d]*(?:files? (?:to )?)?{_CHANGES}(?: files?)?\**[:\uff1a]",
    re.IGNORECASE,
)
_MARK = r"[:\d`*\"'\]-]*\s*[(\uff08\[|#\u2013\u2014-]\s*\**"
_CHANGED_AFTER = re.compile(rf"{_MARK}{_CHANGES}\**\s*[)\uff09\]|]", re.IGNORECASE)
_NEW_AFTER = re.compile(rf"{_MARK}(?:new\b|created?\b|新建|创建|新文件)", re.IGNORECASE)
_HEDGE = re.compile(
    r"\bif\b|\bor (?:create|add)\b|\b(?:create|add)(?: or |/)|/create\b|\boptional|如果|若", re.IGNORECASE
)
_TARGET = re.compile(r"(?:\b(?:to|into|as)|->|→)[\s`]*$", re.IGNORECASE)
_OPENS_WITH_CHANGE = re.compile(rf"\W*{_CHANGES}", re.IGNORECASE)
_NEAR = 300


def intent_of(path: str, text: str) -> Intent:
    """A plan that says both is taken to make the file first."""
    found: set[Intent] = set()
    for match in re.finditer(rf"(?<![\w/.-])(?:\./)?{re.escape(path)}(?![\w-]|[./]\w)/?", text, re.ASCII):
        *above, before = text[max(0, match.start() - _NEAR) : match.start()].split("\n")
        after = text[match.end() : match.end() + _NEAR].partition("\n")[0]
        if not re.search(r"\w", before):
            before = _lead_in(above)
        if _NEW_AFTER.match(after):
            return "makes"
        if _CHANGED_AFTER.match(after) or _BEFORE.search(before):
            found.add("makes" if _TARGET.search(before) or _HEDGE.search(before + after) else "changes")
        elif _MAKES.search(before) and not re.match(r"\W*git\b", before):
            found.add("makes" if re.search(r"(?i)creat|new|新建|创建", before) else "")
    return "makes" if "makes" in found else "changes" if "changes" in found else ""


def _lead_in(lines: list[str]) -> str:
    """The line above a list of bare paths, as `Modify:` or `### New files`."""
    line = next((line for line in reversed(lines) if line.strip() and not re.match(r"\s*[-*] `", line)), "")
    return line.strip("#*: \r") + ":" if line.startswith("#") or line.rstrip("* \r").endswith(":") else ""


def speaks_of_making(text: str) -> bool:
    return _MAKES.search(text) is not None


def only_changes(title: str) -> bool:
    return _OPENS_WITH_CHANGE.match(title) is not None and not speaks_of_making(title)
