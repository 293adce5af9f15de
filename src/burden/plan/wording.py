"""When text says nothing."""

import re
from itertools import product
from string import ascii_lowercase

from burden.core.lazy import regex

_PLACEHOLDERS = frozenset(
    ("todo", "to do", "to-do", "tbd", "t.b.d", "tba", "tbc", "fixme", "xxx", "placeholder", "fill in")
).union(
    ("n/a", "na", "n.a", "none", "null", "unknown", "not applicable", "待定", "待补充", "无", "暂无"),
    ("to be determined", "to be decided", "to be defined"),
)
_EDGES = " \t\r\n\xa0\u200b\u2060\u3000\ufeff.。…-–—_*~?!:;,[](){}<>`'\"“”#/"  # noqa: RUF001
_MARKED = regex(
    r"\W*+(?:(?i:todo|tbd|fixme)(?:\(\w*+\))?\s*+[:\]]|(?:TODO|FIXME)\s++[-\u2013\u2014(])"
    r"|\W*+(?:TBD\b|NEEDS CLARIFICATION)"
    r"|\s*+<[^<>]*+>\s*+\Z"
)
_SUSPECT_STARTS = frozenset(text[:2] for text in (*_PLACEHOLDERS, "needs clarification"))
_PROSE_STARTS = frozenset(
    written
    for start in map("".join, product(ascii_lowercase, ascii_lowercase + " "))
    if start not in _SUSPECT_STARTS
    for written in (start, start.capitalize())
)

_EMPTY_WORDS = frozenset(
    """0 1 a again all an and any anything applicable appropriate are arise arises as back bad be before
    blocked break breaks broken by can canceled cancelled case change changes check close closed code
    command commit commits complete completed confirm do done ensure error errors ever everything exit
    exited exits expected fail failed fails failure fine fix flag for git go goes good happen happens
    has have head if in is issue issues it item its just label last later looks make manually mark
    marked move necessary need needed no non none nonzero normal not nothing occur occurs of ok okay
    on open or out pending plan pr previous problem problems rc reopen required reset restore return
    returned returns revert reverted reverting rewrite roll rollback rolled s same see set should
    simply something state status still succeeds success successful successfully sure task that the
    them then there these things this ticket to todo undo undone update verify was we went when
    whenever will with work working works wrong zero""".split()  # noqa: SIM905
)
_WORD = regex(r"[^\W_]+")
# An exit code, and the id of a work item or a task.
_EMPTY_NUMBERS = regex(r"\b(?:exit(?:s|ed)?|rc|return code)\b[a-z :=]{0,20}\d++|\b[wt]-?\d++\b")

_ALSO_EMPTY = _EMPTY_WORDS.union(
    """cleanly echo ends finishes process program script terminates algo cambio cambios caso código comando
    con cero de deshacer devuelve el en error es estado falla fallo haga falta hace la los necesario proceso
    revertir sale salida si termina todo funciona accordingly action actions corrective measures proper
    steps take adecuadas bien correctamente las mal medidas necesarias problemas hay tomar""".split()  # noqa: SIM905
)
_EMPTY_CHINESE = regex(
    "(?>(?:如果?|若|有|需要|必要|时|则|就|回滚|撤销|更改|修改|进程|程序|命令|脚本|退出|返回值?|状态|码|为|是|零|正常|成功|出?问题|出错"
    "|出现|一切|采取|适当的?|相应的?|措施)+)"
)
_STATUS_REWRITE = (
    r"(?:(?:mark|set|move|change|update|flip|label|tag|close|reopen|transition|put|rewrite|flag|record)\b"
    r".{0,60}?\b(?:(?:ticket|jira|trello|kanban|work item|tracker)s?\b"
    r"|(?:task|issue|card|story|epic|pr|plan|status|state|it|release|deployment)s?\b.{0,40}?"
    r"(?:\b(?:as|to|in)|[=:]) ?\W?(?:rolled.?back|reverted|failed|blocked|cancell?ed|to.?do|open|undone"
    r"|not done|backlog|pending|abandoned|aborted|incomplete|done)\b)"
    r"|(?:marcar?|cambiar?|actualizar?|cerrar|mover|poner)\b.{0,40}?\b(?:ticket|tarea|estado|incidencia)\b"
    r"|.{0,12}(?:工单|任务|状态).{0,8}(?:标记|改|设|更新)|(?:标记|更新|修改|关闭).{0,8}(?:工单|任务|状态))"
)
_STATUS_WORDS = frozenset(
    """mark set move change update flip label tag close reopen transition put rewrite flag record marcar marca
    cambiar cambia actualizar actualiza cerrar mover poner""".split()  # noqa: SIM905
)
# A status in the product's own data or settings is real work.
_PRODUCT = regex(
    r"\b(?:table|column|rows?|where|sql|config\w*|feature flag|webhook|service)\b|[a-z]_[a-z]{3,}[ .=]|\w/\w"
)
_CLAUSE_END = regex(r"[,;.](?:\s++|\Z)|\b(?:and|then|y)\b|[\uff0c\uff1b。并]")


def is_missing(text: str | None) -> bool:
    """Blank, or only a placeholder."""
    if not text:
        return True
    if text[:2] in _PROSE_STARTS:  # Most texts are settled here.
        return False
    start = text[:2].lower()
    if start not in _SUSPECT_STARTS and start.isascii() and start[0].isalpha():
        return False
    core = text.strip(_EDGES)
    return core.lower() in _PLACEHOLDERS or not _WORD.search(core) or _MARKED.match(text) is not None


def says_nothing(text: str, empty: frozenset[str] = _EMPTY_WORDS) -> bool:
    """English that would fit any plan: "revert if needed", a bare exit code, a status rewrite."""
    text = text.lower()
    return _are_empty(text, text.split(), empty)


def _are_empty(text: str, words: list[str], empty: frozenset[str]) -> bool:
    for word in words:
        if word not in empty and word.isalpha():
            return False
    return empty.issuperset(_WORD.findall(_EMPTY_NUMBERS.sub(" ", text)))


def undoes_nothing(text: str) -> bool:
    """As `says_nothing`, and also in a tracker's or a process's words, in Spanish and in Chinese."""
    text = text.lower()
    words = text.split()
    if text.isascii() and _STATUS_WORDS.isdisjoint(words):
        return _are_empty(text, words, _ALSO_EMPTY)
    return all(
        says_nothing(_EMPTY_CHINESE.sub(" ", clause), _ALSO_EMPTY)
        or (re.match(_STATUS_REWRITE, clause.strip()) and not _PRODUCT.search(clause))
        for clause in _CLAUSE_END.split(text)
    )


def same_words(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")


def as_typed(command: str) -> str:
    """Without the prompt or the Markdown backquotes that it may be shown with."""
    command = command.strip()
    if command.startswith("`") and "`" not in command.strip("`") and command.endswith("`"):
        command = command.strip("`")
    return command.removeprefix("$ ")
