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
    r"|extract|split|move|copy|define|build|set ?up|initiali[sz]e|crear|nuevo)\b"
    r"|\b(?:implementar|definir|escribir)\b|新建|创建|新增|添加|实现|编写|定义|作成",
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
_UNDOING_HEADING = re.compile(r"(?i)[#\d. ]+(?:roll ?back|risks?\b|idempotence|recovery\s*$|回滚|风险)")
_UNDOING_LABEL = re.compile(r"(?i)\W*(?:roll ?back|fails when|mitigation|compensation)\**:")
_NEAR = 300


def intent_of(path: str, text: str) -> Intent:
    """A plan that says both is taken to make the file first."""
    found: set[str] = set()
    for match in re.finditer(rf"(?<![\w/.-])(?:\./)?{re.escape(path)}(?![\w-]|[./]\w)/?", text, re.ASCII):
        *above, before = text[max(0, match.start() - _NEAR) : match.start()].split("\n")
        after = text[match.end() : match.end() + _NEAR].partition("\n")[0]
        is_listing = above and above[-1].lstrip().startswith("```") and before.strip() in ("#", "//", "--")
        if is_listing or re.search(r"\bgit add ", before):
            found.add("written")
            continue
        if not re.search(r"\w", before):
            before = _lead_in(above)
        if _NEW_AFTER.match(after):
            return "makes"
        if _CHANGED_AFTER.match(after) or _BEFORE.search(before):
            found.add("makes" if _TARGET.search(before) or _HEDGE.search(before + after) else "changes")
        elif _MAKES.search(before):
            found.add("makes" if re.search(r"(?i)creat|new|新建|创建", before) else "")
    if "changes" in found and "makes" not in found:
        return "changes"
    # A task that gives a file's code, or commits it, makes it even if it does not list it.
    return "makes" if found & {"makes", "written"} else ""


def forward_lines(text: str) -> list[str]:
    """Blank where the plan speaks of undoing: a rollback that deletes a file does not need it to be there."""
    lines, depth = [], 0
    for line in text.split("\n"):
        if (heading := re.match(r"#+(?= )", line)) and (not depth or len(heading[0]) <= depth):
            depth = len(heading[0]) if _UNDOING_HEADING.match(line) else 0
        lines.append("" if depth or _UNDOING_LABEL.match(line) else line)
    return lines


def _lead_in(lines: list[str]) -> str:
    """The line above a list of bare paths, as `Modify:` or `### New files`."""
    line = next((line for line in reversed(lines) if line.strip() and not re.match(r"\s*[-*] `", line)), "")
    return line.strip("#*: \r") + ":" if line.startswith("#") or line.rstrip("* \r").endswith(":") else ""


def speaks_of_making(text: str) -> bool:
    return _MAKES.search(text) is not None


def only_changes(title: str) -> bool:
    return _OPENS_WITH_CHANGE.match(title) is not None and not speaks_of_making(title)
