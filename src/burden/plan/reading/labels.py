"""A plan's outline, with each line split at its labels."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct, field

from burden.core import limits
from burden.core.lazy import regex
from burden.plan.reading.blocks import Block, Location
from burden.plan.reading.outline import Node, outline

# Each label, and what authors write for it.
_SPELLINGS = {
    "for": "",
    "criterion": "",
    "risk": "risk level|riesgo|风险",
    "boundary": "",
    "covers": "",
    "sources": "",
    "decisions": "",
    "serves": "",
    "files": "",
    "after": "",
    "independent": "",
    "why here": "",
    "run": "command|ejecutar|运行|执行",
    "guard": "",
    "review": "manual test|manual check|manual verification",
    "verify": "verification|validation|validate|independent test|verificación|验证|验证入口|独立测试",
    "expected": "expect|expected result|expected output|expected outcome|esperado|预期|期望",
    "fails when": "fails if|negative control",
    "does not show": "doesn't show|doesn\u2019t show",
    "indirect": "",
    "when": "trigger",
    "impact": "",
    "mitigation": "mitigations|mitigación|缓解",
    "rollback": "roll back|回滚",
    "steps": "",
    "check": "",
    "irreversible": "",
    "compensation": "",
    "approved": "",
    "because": "",
    "class": "",
    "decided": "",
    "assumed": "answer|resolved|resolution",
    "excludes": "",
}
_NAMES = {word: name for name, others in _SPELLINGS.items() for word in (name, *others.split("|")) if word}
_LONGEST = max(len(word.split()) for word in _NAMES)
_COLON = regex(r"`[^`]*+`|([:\uff1a])(?![/:])")
_LAST_WORDS = regex(rf"(?<![\w'\u2019/-])[^\W_]++(?:[ '\u2019][^\W_]++){{0,{_LONGEST}}}(?=[_*]? ?$)")
_NO_WORDS = regex(r"(?:\[.?\])?[\W_]*+")
_IN_A_NAME = regex(r"(?<!\w)[A-Z][a-z]++ $")  # As in "Health Check:" and "Next Steps:".
_ANY_LABEL = regex(r"([A-Za-z][A-Za-z ]{2,16}): \S")
# Words that plans use as labels of their own, and that are one slip away from one of ours.
_NO_SLIPS = frozenset(
    """file source risks step checks cover covered server servers service decision class reviews
    reviewer reviewed resource resources assume assumes approve approver exclude excluded include
    includes dependent direct criteria guards commands validates validations verified verifies
    expects answers triggers impacts boundaries filter filters expired rollbacks fallback callback
    migration migrations cause classes evaluation preserves comment resolve resolver solution
    exported extracted""".split()  # noqa: SIM905
)
_FENCE = ("```", "~~~")
_TYPED = regex(r"[a-z$.][^ :]*(?: (?!\w+:)|$)")
_DEEPEST = 100
_LOOK_BACK = 40


class Field(NamedTuple):
    name: str
    value: str
    node: "Line"

    @property
    def location(self) -> Location:
        return self.node.block.location

    def values(self) -> list[str]:
        """What follows the label: the rest of its line, or else the list or the fence below it."""
        below = [node.lead for node in self.node.children if node.lead] + self.node.code
        is_last = any(self is one for one in self.node.fields[-1:])
        if not is_last or (self.value and not self.value.endswith(":")):
            return [self.value] if self.value else []
        return below or ([self.value] if self.value else [])

    def text(self) -> str:
        return "; ".join(self.values())


class Line(Struct, eq=False):
    block: Block
    lead: str = ""
    """Its text before any label."""
    fields: list[Field] = field(default_factory=list)
    children: list["Line"] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    """The lines of the code that follows it."""
    language: str = ""
    is_title: bool = False
    """A heading, or a short line that names the list below it."""
    level: int = 0

    def walk(self) -> Iterator["Line"]:
        waiting = [self]
        while waiting:
            yield (line := waiting.pop())
            waiting += line.children[::-1]


def lines_of(blocks: Iterable[Block], known: list[Node]) -> list[Line]:
    """The outermost lines of each file. A plan in one file has its outline `known`."""
    roots: list[Line] = []
    for _, group in groupby(blocks, key=lambda block: block.location.file):
        own = list(group)
        lines: dict[int, Line] = {}
        nodes = {node.index: node for node in known or outline(own)}
        above: Line | None = None
        for index, block in enumerate(own):
            if above and _is_code(block, above.block):
                if block.text.startswith(_FENCE):
                    above.language = above.language or block.text.lstrip("`~ ").lower()
                else:
                    above.code.append(block.text)
            elif node := nodes.get(index):
                above = lines[index] = _split(block)
                above.is_title = node.is_heading or (bool(node.topic) and bool(node.children))
                parent = lines.get(node.parent.index) if node.parent else None
                above.level = parent.level + 1 if parent else 0
                if above.level > _DEEPEST:
                    raise limits.exceeded(f"{_DEEPEST} levels of nesting in a plan", *block.location)
                (parent.children if parent else roots).append(above)
    return roots


def _is_code(block: Block, above: Block) -> bool:
    """An ExecPlan indents its commands, in place of a fence."""
    is_indented = block.kind == "text" and block.depth >= 4 + (above.depth if above.kind != "heading" else 0)
    return block.kind == "code" or (is_indented and _TYPED.match(block.text) is not None)


def _split(block: Block) -> Line:
    node, text = Line(block, block.text), block.text
    if block.kind == "heading" or text.startswith("|") or not (":" in text or "\uff1a" in text):
        return node
    marks = list(_labels(text))
    if marks:
        lead = text[: marks[0][1]]
        node.lead = "" if _NO_WORDS.fullmatch(lead) else lead.rstrip(" ;,(_*→>\u2013\u2014-")
    for at, (name, _, end) in enumerate(marks, 1):
        value = text[end : marks[at][1] if at < len(marks) else None]
        node.fields.append(Field(name, value.strip(" _;→"), node))
    return node


def _labels(text: str) -> Iterator[tuple[str, int, int]]:
    """Each label's name, start and end. Lines of a paragraph are joined, so one may follow a mere space."""
    for colon in _COLON.finditer(text):
        at = colon.start()
        if colon[1] and at < _LOOK_BACK and (name := _NAMES.get(text[:at].lower())):
            yield name, 0, colon.end()  # As most are, and the search below is slow.
            continue
        words = _LAST_WORDS.search(text, max(0, at - _LOOK_BACK), at) if colon[1] else None
        if not words:
            continue
        start, phrase = words.start(), words[0]
        while phrase and phrase.lower() not in _NAMES:
            phrase = phrase.partition(" ")[2]
            start = words.end() - len(phrase)
        if not phrase:
            continue
        name, before = _NAMES[phrase.lower()], text[max(0, start - 20) : start]
        opens = _NO_WORDS.fullmatch(text, 0, start) or before.endswith((". ", "; ", "。", "→ ", "` "))
        is_command = name in ("run", "guard") and text.startswith(" `", colon.end())
        # Chinese has no capital to mark a label, and "按 TDD 执行" is the end of a sentence.
        if name == "run" and not (opens or phrase.isascii() or "`" in text[colon.end() : colon.end() + 2]):
            continue
        if opens or (not phrase[0].islower() and (is_command or not _IN_A_NAME.search(before))):
            yield name, start, colon.end()


def misspelt(node: Line) -> tuple[str, str] | None:
    """The word that opens a line as a label would, and the label that it nearly is."""
    written = _ANY_LABEL.match(node.lead) if node.block.kind != "heading" else None
    meant = _nearest(written[1].lower()) if written else None
    return (written[1], meant.capitalize()) if written and meant else None


@lru_cache(maxsize=1024)
def _nearest(word: str) -> str | None:
    from difflib import get_close_matches

    if word in _NO_SLIPS:
        return None
    swapped = (name for name in _SPELLINGS if name[0] == word[0] and sorted(name) == sorted(word))
    close = get_close_matches(word, _SPELLINGS, n=1, cutoff=0.82)
    return next(swapped, close[0] if close and abs(len(close[0]) - len(word)) < 2 else None)
