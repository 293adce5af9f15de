"""Non-goals and open questions, which may stand in any of the files."""

import re

from burden.plan.importing.blocks import Block, under
from burden.plan.importing.needs import NEED_ID
from burden.plan.importing.stated import Line, Stated
from burden.plan.wording import is_missing

_NON_GOALS = re.compile(
    r"(?i)[\W\d]{0,8}(?:explicit(?:ly)? )?"
    r"(?:non[- ]?goals?|out[- ]of[- ]scope|not in scope|fuera del? alcance|スコープ外|対象外|非目标)"
    r"(?: ?\([^()]*\)| for [\w .]{1,30})?\W{0,3}?(?:[:\uff1a] ?(.*))?"
)
_MARK = re.compile(
    r"(?i)\[NEEDS[ _]CLARIFICATION\b ?(?:[:\uff1a\-\u2013\u2014] ?((?>(?:[^\[\]]|\[[^\[\]]*\])*)))?"
)
_UNFILLED_FIELD = re.compile(r"[^:]{1,40}: .*NEEDS CLARIFICATION")
# The templates speak of the mark in their instructions and checklists.
_ABOUT_MARKS = re.compile(
    r"(?i)\b(?:no|all|any|each|scan for|zero)\W{1,3}"
    r"(?:(?:remaining|unresolved|open)\W{1,3})?NEEDS CLARIFICATION"
    r"|CLARIFICATION\W{1,3}(?:markers?|items?|tags?)\b"
)
_OPEN_QUESTIONS = re.compile(r"(?i)[\W\d]{0,8}(?:open|unresolved) questions?\W{0,3}")
_TEMPLATE_QUESTION = "specific question"
_STRUCK = re.compile(r"~~[^~]*+~~")


def read_non_goals(blocks: list[Block], stated: Stated) -> None:
    taken: set[Block] = set()
    for index, block in enumerate(blocks):
        if block.kind == "code" or block in taken or not (label := _NON_GOALS.fullmatch(block.text)):
            continue
        rows = [block._replace(text=label[1])] if label[1] else _listed(blocks, index)
        for row in rows:
            if row not in taken and not is_missing(row.text) and row.text.lower().rstrip(".") != "none":
                stated.non_goals.append(Line(f"NG{len(stated.non_goals) + 1}", row.text, row.place))
        taken.update(rows)


def _listed(blocks: list[Block], index: int) -> list[Block]:
    """The outermost items below a label, or its paragraphs if it has no list."""
    body = list(under(blocks, index))
    if blocks[index].kind == "text":
        end = index + 1
        while end < len(blocks) and blocks[end].kind == "item":
            end += 1
        body = blocks[index + 1 : end]
    rows = [row for row in body if row.kind == "item"] or [row for row in body if row.kind == "text"]
    outermost = min((row.depth for row in rows), default=0)
    return [row for row in rows if row.depth == outermost]


def read_questions(blocks: list[Block], stated: Stated) -> None:
    for index, block in enumerate(blocks):
        if block.kind == "heading" and _OPEN_QUESTIONS.fullmatch(block.text):
            for row in _listed(blocks, index):
                if _STRUCK.sub("", row.text).endswith("?") and not _MARK.search(row.text):
                    fix = "If it is still open, write it as `[NEEDS CLARIFICATION: ...]`."
                    stated.unplaced(row, "is a question with no mark", fix)
        text = _STRUCK.sub("", block.text)
        marks = [(mark[1] or "").strip() for mark in _MARK.finditer(text)]
        questions = [mark for mark in marks if mark and mark != _TEMPLATE_QUESTION]
        is_bare = "" in marks or (not marks and _UNFILLED_FIELD.match(text))
        is_talk = _ABOUT_MARKS.search(text) and not re.match(NEED_ID, text)
        if is_bare and block.kind != "code" and not is_talk:
            questions.append(text)
        for question in questions:
            stated.questions.append(Line(f"Q{len(stated.questions) + 1}", question, block.place))
