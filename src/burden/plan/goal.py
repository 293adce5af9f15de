"""A Markdown goal as clauses. In doubt a clause is material, since the other mistake lets work be skipped."""

import re
from collections.abc import Iterator
from itertools import count, zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

from burden.core.digests import digest_bytes
from burden.core.errors import InputError
from burden.core.limits import check_markdown
from burden.core.markdown import TABLES_AND_TASK_LISTS, Block, Markdown, unix_newlines
from burden.plan.model import Clause, Goal, Question

Role = Literal["work", "non-goal", "optional", "background", "question"]

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:)(?:.+\n)+?---[ \t]*$", re.MULTILINE)
# As word processors and chat programs paste them.
_BULLET = re.compile(r"^([ \t]*)[•◦▪●‣][ \t]*", re.MULTILINE)
# A label is matched whole: "Optional login" and "Goals and non-goals" are work.
_LABELS: dict[Role, str] = {
    "non-goal": r"(?:explicit(?:ly)? )?(?:non ?goals?|non requirements?|out of scope|not in scope)"
    r"(?: for (?:now|v\d+|this \w+))?|not doing|wo(?:n t|nt) (?:do|have)|what we(?: are| re) not doing",
    "optional": r"nice to haves?|optional|stretch(?: goals?)?|could haves?|future work|later",
    "background": r"background|context|motivation|why|references|see also",
    "question": r"(?:open|unresolved) questions?",
    "work": r"goals?|requirements?|in scope|must haves?|acceptance criteria",
}
_IN_ENGLISH = {
    **dict.fromkeys(("背景", "contexto", "antecedentes"), "background"),
    **dict.fromkeys(("非目标", "不在范围内", "fuera de alcance", "fuera del alcance"), "non-goals"),
    **dict.fromkeys(("待确认问题", "preguntas abiertas"), "open questions"),
    **dict.fromkeys(("目标", "需求", "objetivo", "objetivos", "requisitos"), "goals"),
}
_JOINED = re.compile(r"/|&|\band\b|\bor\b")
_OBLIGATION = re.compile(r"(?i)\b(?:must|shall|should|needs? to|ha(?:s|ve) to|required|never|do not|don.t)\b")
_MARKED_OPTIONAL = re.compile(
    r"(?i)^~~[^~]+~~$|^\((?:optional|nice.to.have)\)|\((?:optional|nice.to.have)\)\.?$"
)
_NUMBER = r"\d+(?:\.\d+)*[a-z]?"
_USUAL = r"(?:N?FR|REQ|AC|SC|US)"
_GIVEN_ID = re.compile(
    rf"[\[_*]*(?:({_USUAL}-{_NUMBER})\b[\]_*]*(?:\s*[:.|\u2013\u2014-])?"
    rf"|((?:[A-Z]+(?:-[A-Z]+)*-|{_USUAL}|[RCG]){_NUMBER})[_*]*(?:\]:?|[:.)]|\s[|\u2013\u2014-]))[_*]*\s+"
)
_KIRO_HEADING = re.compile(r"(?m)^#+ \W*[^\W\d]+[ -]?\d")
_KIRO_PREFACE = re.compile(
    r"(?i)[\W\d]*(?:introdu\w+|gloss?[aá]r\w+|glossaire|简介|介绍|引言|术语表?|はじめに|用語集|소개|용어집)\W*"
)


class ParsedGoal(NamedTuple):
    goal: Goal
    questions: list[Question]
    lines: dict[str, int]
    """Where each clause and question stands, by its key in `origins`."""
    left_out: list[Block]
    """Prose that asks for nothing. The operator is shown it."""


class _Statement(NamedTuple):
    block: Block
    role: Role | None
    """None for prose that asks for nothing."""
    text: str
    given_id: str


def parse_goal(text: str, path: Path) -> ParsedGoal:
    text = unix_newlines(text)
    blocks = _with_code_attached(_read_blocks(text, str(path)))
    first = next((block for block in blocks if block.kind == "heading"), None)
    title = first if first and not _label(first.text) and not _GIVEN_ID.match(first.text) else None
    statements = list(_statements(blocks, title))
    if not any(one.role == "work" and one.block.kind != "paragraph" for one in statements):
        # With no list of work, the prose is the goal.
        statements = list(_statements(blocks, title, all_prose=True))
    if _KIRO_HEADING.search(text):
        statements = _as_kiro(statements, blocks, text, str(path))
    if not any(one.role == "work" for one in statements):
        raise InputError("DOCUMENT-INVALID", "The goal asks for nothing. List what must be done.", path)
    revision = "goal-" + digest_bytes(text.strip().encode()).removeprefix("sha256:")[:12]
    name = title or (first if first and first.depth == 1 else None)
    return _numbered(statements, Goal(revision, name.text if name else path.stem, []), path)


def _as_kiro(statements: list[_Statement], blocks: list[Block], text: str, path: str) -> list[_Statement]:
    """`### Requirement 1` over acceptance criteria has the ids and words that a Kiro plan gives it."""
    from burden.plan.reading.blocks import read_blocks
    from burden.plan.reading.feature import ParsedFeature
    from burden.plan.reading.requirements import read_requirements

    read_requirements(read_blocks(text, path), parsed := ParsedFeature())
    rows = [row for row in parsed.requirements if row.criteria and re.fullmatch(r"R\d+", row.id)]
    if not rows:
        return statements
    by_line = {block.line: block for block in blocks}
    found = {one.block.line: one for one in statements}
    depth = 0
    for block in blocks:
        if block.kind == "heading" and (not depth or block.depth <= depth):
            depth = block.depth if _KIRO_PREFACE.fullmatch(block.text) else 0
        elif depth and (said := found.get(block.line)) and said.role == "work" and not said.given_id:
            found[block.line] = said._replace(role=None)
    for row in rows:
        if not all(one.location.line in found for one in row.criteria) or row.location.line not in by_line:
            continue
        roles = [found[one.location.line].role for one in row.criteria]
        words = row.text
        for line in row.body:  # The story, and what is indented below a criterion, are in their words.
            words = next((one.text for one in row.criteria if one.location == line.location), words)
            if line.text in words or (
                words is row.text and words.endswith(line.text.partition(":")[2].strip() or "\n")
            ):
                found.pop(line.location.line, None)
        role = "work" if "work" in roles else roles[0]
        found[row.location.line] = _Statement(by_line[row.location.line], role, row.text or row.id, row.id)
        for one, role in zip(row.criteria, roles, strict=True):
            name = one.id.replace(".", ".AC")
            found[one.location.line] = _Statement(by_line[one.location.line], role, one.text, name)
    return [found[line] for line in sorted(found)]


def _read_blocks(text: str, path: str) -> list[Block]:
    check_markdown(text, path)
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    text = _BULLET.sub(r"\1- ", text.replace("\xa0", " "))
    Markdown(text).refuse_unclosed(path, fences=True)
    return Markdown(text, TABLES_AND_TASK_LISTS).blocks(path)


def _with_code_attached(blocks: list[Block]) -> list[Block]:
    """A code block shows what the text before it means."""
    kept: list[Block] = []
    examples: dict[int, list[str]] = {}
    for block in blocks:
        if block.kind == "code" and kept and kept[-1].kind != "heading":
            examples.setdefault(len(kept) - 1, []).append(f"`{block.text}`")
        else:
            kept.append(block)
    for index, texts in examples.items():
        kept[index] = kept[index]._replace(text=" ".join([kept[index].text, *texts]))
    return kept


def _statements(blocks: list[Block], title: Block | None, *, all_prose: bool = False) -> Iterator[_Statement]:
    sections: list[tuple[int, Role]] = []
    leads: list[tuple[int, Role, str]] = []
    """The paragraph and the items that lead in to this block: depth, role, and words to carry over."""
    is_opening = True
    for block, following in zip_longest(blocks, blocks[1:]):
        is_listed = block.kind in ("item", "row")
        leads = [lead for lead in leads if is_listed and lead[0] < block.depth]
        if block.kind == "heading":
            sections = [section for section in sections if section[0] < block.depth]
        around: Role = leads[-1][1] if leads else sections[-1][1] if sections else "work"
        depth = block.depth if is_listed else -1
        opens_list = bool(following and following.kind in ("item", "row") and following.depth > depth)
        label = _label(block.text)
        if block.kind == "heading":
            sections.append((block.depth, label or around))
            is_opening = block is title
            is_empty = not following or (following.kind == "heading" and following.depth <= block.depth)
            if block is not title and not label:
                yield from _heading(block, around, is_empty)
        elif label and label != "background" and (opens_list or not is_listed):
            leads.append((depth, label, ""))
        else:
            is_prose = not is_listed and (opens_list or (is_opening and not all_prose))
            statement = _statement(block, around, leads[-1][2] if leads else "", is_prose)
            # "The tool must not:" changes the meaning of each item under it.
            carried = (
                statement.text if block.text.endswith(":") and _OBLIGATION.search(statement.text) else ""
            )
            if opens_list:
                leads.append((depth, _role_under(statement, around), carried))
            if is_listed or not (opens_list and carried) or statement.given_id:
                yield statement
            is_opening = is_opening and not is_listed


def _role_under(lead: _Statement, around: Role) -> Role:
    """An item hands its role down. A paragraph may be about something else than the list after it."""
    if lead.block.kind == "item":
        return lead.role or around
    return "work" if around == "background" else around


def _heading(block: Block, around: Role, is_empty: bool) -> Iterator[_Statement]:
    statement = _statement(block, around, "", is_prose=True)
    if statement.role or is_empty:
        yield statement


def _statement(block: Block, around: Role, lead: str, is_prose: bool) -> _Statement:
    given = _GIVEN_ID.match(block.text)
    text = block.text[given.end() :] if given else block.text
    is_demand = bool(given or _OBLIGATION.search(lead + " " + text))
    opening, colon, _ = text.partition(":")
    own = _label(opening) if colon else None
    role: Role | None = around
    if own in ("non-goal", "optional", "question") or (own == "work" and not is_prose):
        role = own
    elif around == "work" and _MARKED_OPTIONAL.search(text):
        role = "optional"
    elif around == "background" and is_demand:
        role = "work"
    elif not is_demand and (is_prose or (around == "background" and block.kind == "paragraph")):
        role = None
    if role == "non-goal" and not own:
        lead = lead or "Non-goal:"
    return _Statement(block, role, f"{lead} {text}".lstrip(), (given[1] or given[2]) if given else "")


def _label(text: str) -> Role | None:
    """Numbering, emoji, punctuation and a remark in brackets make no difference."""
    if len(text) > 80:
        return None
    text = re.sub(r"(?<=\s)\(.*\)", "", text.lower())
    text = _IN_ENGLISH.get(" ".join(re.findall(r"[^\W\d_]+", text)), text)
    parts = (" ".join(re.findall(r"[a-z][a-z0-9]*", part)) for part in _JOINED.split(text))
    roles = [next((role for role in _LABELS if re.fullmatch(_LABELS[role], part)), None) for part in parts]
    return None if None in roles else "work" if "work" in roles else roles[0]


def _numbered(statements: list[_Statement], goal: Goal, path: Path) -> ParsedGoal:
    taken: dict[str, int] = {}
    for one in statements:
        if one.given_id in taken:
            message = f"The id {one.given_id} is also on line {taken[one.given_id]}. Give each its own."
            raise InputError("DOCUMENT-INVALID", message, path, one.block.line)
        if one.given_id:
            taken[one.given_id] = one.block.line
    clause_ids = (name for number in count(1) if (name := f"C{number}") not in taken)
    read = ParsedGoal(goal, [], {}, [])
    for block, role, text, given_id in statements:
        if role is None:
            read.left_out.append(block)
            continue
        if role == "question" or (role == "work" and "[NEEDS CLARIFICATION" in text):
            name = (role == "question" and given_id) or f"GOAL-Q{len(read.questions) + 1}"
            read.questions.append(Question(name, text, "material", "other"))
            read.lines[f"ambiguities/{name}"] = block.line
        if role != "question":
            name = given_id or next(clause_ids)
            goal.clauses.append(Clause(name, text, role == "work"))
            read.lines[f"clauses/{name}"] = block.line
    return read
