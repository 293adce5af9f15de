"""Requirements and their criteria, from Spec Kit's `spec.md` or Kiro's `requirements.md`.

Also non-goals and open questions, which may stand in any of the files.
"""

import re
from collections.abc import Iterable

from burden.core.lazy import regex
from burden.plan.reading.blocks import Block, under
from burden.plan.reading.feature import ParsedFeature, Requirement, Statement
from burden.plan.wording import is_missing

_COLON = ":\uff1a"
_GAP = rf"[\s{_COLON}.|\-\u2013\u2014]*+"
REQUIREMENT_ID = (
    r"(?!ADR|ERR)(?:N?FR|SC|REQ|RN?F|SEC|PERF|[A-Z]{1,3}R)(?:-[A-Z][A-Z\d]{0,7}(?=-\d)|-[A-Z]{1,8})?"
    r"-?\d{1,9}(?>(?:\.\d{1,9})*)[a-z]?(?![A-Za-z0-9])"
)
STORY = (
    r"(?i:(?:user )?stor(?:y|ies)|US|ユーザーストーリー|用户故事|用戶故事|使用者故事|사용자 스토리"
    r"|hist[oó]ria d[eo] usu[aá]rio|(?:histoire|récit) utilisateur|пользовательская история)[ -]?"
)
REQUIREMENT = (
    r"(?i:requirements?|req|requisitos?|requerimientos?|exigences?|anforderung|требовани[ея]|yêu cầu"
    r"|要件|要求|需求|요구 ?사항)"
)

_LABELLED = regex(rf"(?:\[.\] )?[^\w~]{{0,4}}({REQUIREMENT_ID})(?![,/]| and )[\]`]?{_GAP}(.*)")
_STORY = regex(rf"\W{{0,4}}{STORY}(\d{{1,9}}[a-z]?)(?![A-Za-z0-9]){_GAP}(.*)")
_STORY_TAG = regex(rf"[(\[\uff08]{STORY}(\d{{1,9}}(?>(?:[,/] ?(?:US)?\d{{1,9}})*))[)\]\uff09]")
_ANY_STORY = regex(rf"(?<![A-Za-z]){STORY}(\d{{1,9}})")
_DEFINED = regex(rf"(?:\[.\] )?[^\w|]{{0,4}}{REQUIREMENT_ID}[\]`]?(?: ?[(\[][^()\[\]]*+[)\]])? ?[{_COLON}]")
_OWN_TITLE = regex(rf"(?:{REQUIREMENT} ?[{_COLON}]|R?(\d{{1,9}}(?:\.\d{{1,9}})*))?{_GAP}(.*)")
_TOLD = regex(r"(?i)(?:user )?scenario (\d.*)")
_ONLY_STORY = regex(r"(?i)primary user story")
_NUMBERED = regex(rf"\W{{0,4}}{REQUIREMENT}[ -]?(\d{{1,9}}(?:\.\d{{1,9}})*){_GAP}(.*)")
_CRITERIA = regex(
    r"(?i)\W{0,4}(?:acceptance|.{0,40}\bscenarios\W*$|criterios de acep|critérios de aceit|critères d'accep"
    r"|akzeptanz|受け?入れ?|验收|驗收|수용|인수)"
)
_LABEL = regex(rf"[^{_COLON}]{{1,30}}[{_COLON}] ?")
_SCENARIO = regex(r"(?i)given\b.{0,2000}?\bthen\b")
_GIVEN = regex(r"(?i)given\b")
_LATER_STEP = regex(r"(?i)(?:when|then|and|but)\b")
_DEMAND = regex(r"\b(?:MUST|SHALL)\b")
_STRUCK_ID = regex(rf"~~\W{{0,4}}{REQUIREMENT_ID}")
_OWN_NUMBER = regex(r"\d{1,9}\.(\d{1,9})\.? ")

_HOW_TO_WRITE = (
    "If it is required, give it an id (`- **FR-012**: ...`), or list it under the acceptance criteria of a "
    "`### User Story 2` or a `### Requirement 2`."
)

_NON_GOALS = regex(
    r"(?i)[\W\d]{0,8}(?:explicit(?:ly)? )?"
    r"(?:non[- ]?goals?|out[- ]of[- ]scope|not in scope|fuera del? alcance|スコープ外|対象外|非目标)"
    r"(?: ?\([^()]*\)| for [\w .]{1,30})?\W{0,3}?(?:[:\uff1a] ?(.*))?"
)
_MARK = regex(
    r"(?i)\[NEEDS[ _]CLARIFICATION\b ?(?:[:\uff1a\-\u2013\u2014] ?((?>(?:[^\[\]]|\[[^\[\]]*\])*)))?"
)
_UNFILLED_FIELD = regex(r"[^:]{1,40}: .*NEEDS CLARIFICATION")
# The templates speak of the mark in their instructions and checklists.
_ABOUT_MARKS = regex(
    r"(?i)\b(?:no|all|any|each|scan for|zero)\W{1,3}"
    r"(?:(?:remaining|unresolved|open)\W{1,3})?NEEDS CLARIFICATION"
    r"|CLARIFICATION\W{1,3}(?:markers?|items?|tags?)\b"
)
_TEMPLATE_QUESTION = "specific question"
_STRUCK_TEXT = regex(r"~~[^~]*+~~")


def read_requirements(blocks: list[Block], parsed: ParsedFeature) -> None:
    blocks = _with_headings(blocks)
    placed = _mentions(blocks)
    stories: list[tuple[int, list[str]]] = []
    for index, block in enumerate(blocks):
        if block.kind == "heading":
            stories = [above for above in stories if above[0] < block.depth]
            stories.append((block.depth, _ANY_STORY.findall(block.text)))
        if block.kind == "heading" and (opened := _opening(block)):
            _read_section(block, *opened, _section(blocks, index), parsed, placed)
        elif block.kind != "code" and block not in placed and (match := _LABELLED.match(block.text)):
            details = _without_requirements(under(blocks, index))
            _read_labelled(block, match[1], match[2].rstrip(" |"), details, parsed)
            placed.update([block, *details])
            tagged = re.findall(r"\d+", " ".join(_STORY_TAG.findall(block.text)))
            for number in tagged or [number for _, numbers in stories for number in numbers]:
                parsed.stands_for.setdefault(f"US{number}", []).append(parsed.requirements[-1].id)
    for block in blocks:
        if block not in placed:
            _report_if_lost(block, parsed)


def _with_headings(blocks: list[Block]) -> list[Block]:
    """In a file that opens no requirement as its template does, a heading over criteria opens one."""
    if any(block.kind == "heading" and _opening(block) for block in blocks):
        return blocks
    found, heading, count = list(blocks), None, 0
    has_ids = any(block.kind != "code" and _LABELLED.match(block.text) for block in blocks)
    for index, block in enumerate(blocks):
        if block.kind == "heading" and not has_ids and not count and (told := _TOLD.match(block.text)):
            found[index], heading = block._replace(text=f"User Story {told[1]}"), None
        elif block.kind == "text" and (_STORY.match(block.text) or _NUMBERED.match(block.text)):
            found[index], heading = block._replace(kind="heading", depth=3), None
        elif block.kind in ("heading", "text") and _CRITERIA.match(block.text):
            is_below = heading is not None and (block.kind == "text" or block.depth > blocks[heading].depth)
            if heading is not None and is_below and (own := _OWN_TITLE.match(blocks[heading].text)):
                count += 1
                found[heading] = blocks[heading]._replace(text=f"Requirement {own[1] or count}: {own[2]}")
            heading = None
        elif block.kind == "heading":
            heading = index if block.depth > 2 or block.text[:1].isdigit() else None
    return found


def _mentions(blocks: list[Block]) -> set[Block]:
    """Lines that start with an id which another line defines, such as the rows of a coverage table."""
    rows = [
        (block, match[1])
        for block in blocks
        if block.kind != "code" and (match := _LABELLED.match(block.text))
    ]
    defining = {block for block, _ in rows if block.kind == "heading" or _DEFINED.match(block.text)}
    defined = {name for block, name in rows if block in defining}
    found = set()
    for block, name in rows:
        if block not in defining and name in defined:
            found.add(block)
        defined.add(name)
    return found


def _opening(heading: Block) -> tuple[str, str] | None:
    """The id and the title of the story or requirement that a heading opens."""
    if story := _STORY.match(heading.text):
        return f"US{story[1]}", story[2]
    if numbered := _NUMBERED.match(heading.text):
        return f"R{numbered[1]}", numbered[2]
    if labelled := _LABELLED.match(heading.text):
        return labelled[1], labelled[2]
    return ("US", "") if _ONLY_STORY.match(heading.text) else None


def _section(blocks: list[Block], index: int) -> list[Block]:
    """The headings of its criteria may stand at its own level."""
    body, depth = [], blocks[index].depth
    for at in range(index + 1, len(blocks)):
        block = blocks[at]
        if block.kind == "heading":
            is_own = block.depth > depth or (block.depth == depth and _CRITERIA.match(block.text))
            if not is_own or _opening(block):
                break
        body.append(block)
    return _without_requirements(body)


def _without_requirements(body: Iterable[Block]) -> list[Block]:
    return [block for block in body if block.kind != "code" and not _LABELLED.match(block.text)]


def _read_section(
    heading: Block, name: str, title: str, body: list[Block], parsed: ParsedFeature, placed: set[Block]
) -> None:
    name = parsed.unique(name, heading.location)
    story = body[0] if body and body[0].kind == "text" and not _CRITERIA.match(body[0].text) else None
    story_text = story.text if story else ""
    if not name.startswith("US") and (label := _LABEL.match(story_text)):
        story_text = story_text[label.end() :]
    criteria: list[Statement] = []
    number = 0
    for first, *rest in _criteria(body):
        own = _OWN_NUMBER.match(first.text)
        # A list whose items all say `1.` is shown, and so referred to, as 1, 2, 3.
        number = max(number + 1, int(own[1]) if own else first.number or 0)
        text = _joined(first.text[own.end() if own else 0 :], rest)
        criteria.append(Statement(f"{name}.{number}", text, first.location))
        placed.update([first, *rest])
    placed.update([heading, story or heading])
    parsed.requirements.append(
        Requirement(name, ": ".join(filter(None, (title, story_text))), heading.location, criteria, body)
    )


def _criteria(body: list[Block]) -> list[list[Block]]:
    """Each with what is indented below it."""
    found: list[list[Block]] = []
    listing: Block | None = None
    current: list[Block] = []
    for block in body:
        if current and block.kind != "heading" and _continues(current[0], block):
            current.append(block)
            continue
        current = []
        if block.kind != "item" and _CRITERIA.match(block.text):
            listing = block
        elif _is_criterion(block, is_listed=listing is not None):
            current = [block]
        elif listing and _ends_listing(listing, block):
            listing = None
        found += [current] if current else []
    return found


def _is_criterion(block: Block, *, is_listed: bool) -> bool:
    if block.kind == "item" and (is_listed or (block.number and _DEMAND.search(block.text))):
        return True
    return block.kind != "heading" and bool(_SCENARIO.match(block.text) or _OWN_NUMBER.match(block.text))


def _continues(first: Block, block: Block) -> bool:
    """It is indented, or is the next step of a scenario that has a bullet for each."""
    is_step = block.number is None and _LATER_STEP.match(block.text) is not None
    is_begun = _GIVEN.match(first.text) is not None and not _SCENARIO.match(first.text)
    return block.depth > first.depth or (is_step and is_begun)


def _ends_listing(listing: Block, block: Block) -> bool:
    if block.text.startswith("Scenario"):
        return False
    return listing.kind != "heading" or (block.kind == "heading" and block.depth <= listing.depth)


def _read_labelled(block: Block, name: str, text: str, details: list[Block], parsed: ParsedFeature) -> None:
    name, text = parsed.unique(name, block.location), _joined(text, details)
    # A success criterion is a criterion in its own words. A functional requirement comes with none.
    criteria = [Statement(f"{name}.1", text, block.location)] if name.startswith("SC") else []
    parsed.requirements.append(Requirement(name, text, block.location, criteria, details))


def _joined(text: str, details: list[Block]) -> str:
    return f"{text} {'; '.join(block.text for block in details)}".strip()


def _report_if_lost(block: Block, parsed: ParsedFeature) -> None:
    if _STRUCK_ID.match(block.text):
        parsed.unplaced(block, "is struck out, and is left out", "If it is still required, remove the `~~`.")
    elif block.kind == "code":
        if _LABELLED.match(block.text.lstrip("-* ")):
            parsed.unplaced(block, "is inside a code block", "If it is no example, close the ``` above it.")
    elif _STORY.match(block.text) or _NUMBERED.match(block.text):
        if block.kind == "text":
            parsed.unplaced(block, "is not a heading", "If it opens a requirement, start it with `### `.")
    elif _DEMAND.search(block.text) or (block.kind == "item" and _SCENARIO.match(block.text)):
        parsed.unplaced(block, "belongs to no requirement", _HOW_TO_WRITE)


def read_non_goals(blocks: list[Block], parsed: ParsedFeature) -> None:
    taken: set[Block] = set()
    for index, block in enumerate(blocks):
        if block.kind == "code" or block in taken or not (label := _NON_GOALS.fullmatch(block.text)):
            continue
        rows = [block._replace(text=label[1])] if label[1] else _listed(blocks, index)
        for row in rows:
            if row not in taken and not is_missing(row.text) and row.text.lower().rstrip(".") != "none":
                parsed.non_goals.append(Statement(f"NG{len(parsed.non_goals) + 1}", row.text, row.location))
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


def read_questions(blocks: list[Block], parsed: ParsedFeature) -> None:
    for block in blocks:
        text = _STRUCK_TEXT.sub("", block.text)
        if "CLAR" not in text.upper():
            continue
        marks = [(mark[1] or "").strip() for mark in _MARK.finditer(text)]
        questions = [mark for mark in marks if mark and mark != _TEMPLATE_QUESTION]
        is_bare = "" in marks or (not marks and _UNFILLED_FIELD.match(text))
        is_talk = _ABOUT_MARKS.search(text) and not re.match(REQUIREMENT_ID, text)
        if is_bare and block.kind != "code" and not is_talk:
            questions.append(text)
        for question in questions:
            parsed.questions.append(Statement(f"Q{len(parsed.questions) + 1}", question, block.location))
