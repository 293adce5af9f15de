"""The requirements of a one-file plan: its list of them, or else its goal."""

import re
from collections.abc import Iterator

from burden.core.lazy import regex
from burden.plan.reading.blocks import Block
from burden.plan.reading.feature import IMPORT_UNPLACED, ParsedFeature, Requirement, Statement
from burden.plan.reading.outline import COLON, Node, outline
from burden.plan.wording import is_missing

_REQUIREMENTS = regex(
    r"(?i)(?:(?:non-?)?functional |user |product |business |technical |key |core |feature )?requirements"
    r"(?: summary)?|requisitos(?: \w+){0,2}|requerimientos|exigences|anforderungen|требования"
    r"|(?:非?功能|用户|核心)?需求|(?:非?機能)?要件|요구 ?사항"
)
_GOAL = regex(
    r"(?i)(?:the |main |primary |project )?(?:goals?|objectives?|purpose)(?: ?(?:/|and|&) ?[\w ]{1,20})?"
    r"|big picture|objetivos?|objectifs?|ziele?|obiettivo|цел[ьи]|目标|目標|目的|ゴール|목표|목적|mục tiêu"
)
_ACCEPTANCE = regex(
    r"(?i)(?:final )?(?:acceptance(?: criteria| checklist)?|(?:success|evaluation|exit|completion) criteria"
    r"|definition of done|done when)"
    r"|crit[eé]rios de (?:aceptación|aceitação|aceite|éxito|sucesso)|critères d.acceptation"
    r"|akzeptanzkriterien|критерии (?:при[её]мки|готовности|успеха)|[验驗]收(?:标准|標準|条件|清单)?|成功标准"
    r"|受け?入れ?(?:基準|条件)|完了条件|(?:완료|수용|인수|성공) ?(?:기준|조건)"
)
_CONDITIONS = regex(r"(?i)validation (?:and|&|/) acceptance|global constraints|全局约束")
_SUMMARY = regex(r"(?i)overview|summary|tl;dr|resumen|resumo|résumé|обзор|概述|概要|개요|요약")
_OUTCOME = regex(r"(?i)(?:desired |intended |target )?outcome")
_LEAD = regex(rf"\W{{0,4}}([^:\uff1a]{{1,30}}?) ?{COLON} ?(.+)")
_ID = regex(
    r"\W{0,2}((?:R|N?FR|REQ|AC|SC|G|C)-?\d{1,4}(?:\.\d{1,4})?[a-z]?|(?i:requirement) \d{1,4})"
    r"(?![A-Za-z\d])[\s:\uff1a.)\]|`\-\u2013\u2014]*+(.*)"
)
_LABEL = regex(
    r"(?i)(?:risk|boundary|covers|sources?|decisions?|for|run|guard|review|expected|fails when|does not show"
    rf"|indirect|criterion|priority) ?{COLON}"
)
_NON_GOALS = regex(r"(?i)non[- ]?goals?|out[- ]of[- ]scope|非目标|(?:could|won.?t|nice[- ]to)[- ]have")
_LATE_GOAL = regex(r"[.!?] (?:Goal|Objective): (.+)")
_TABLE_RULE = regex(r"[|:\- ]+")


def read_single_requirements(
    blocks: list[Block], nodes: list[Node], tasks: list[Node], parsed: ParsedFeature
) -> None:
    # What a task or a phase says of itself is not said of the plan.
    inside = set(tasks)
    for node in nodes:
        if node.parent in inside or (node.word and node.is_heading) or node.block.kind == "item":
            inside.add(node)
    own = [node for node in nodes if node not in inside]
    listed, accepted = _rows(own, _REQUIREMENTS), _rows(own, _ACCEPTANCE)
    goals = _rows(own, _GOAL, is_goal=True)
    if listed or goals:
        _add_rows(listed or goals, accepted, blocks, parsed)
        return
    goal = _statement(own, _GOAL) or _late_goal(own)
    if not goal and not accepted:
        outcomes = list(_statements(own, _OUTCOME))
        if len(outcomes) > 1:
            _add_outcomes(outcomes, tasks, blocks, parsed)
            return
        goal = outcomes[0] if outcomes else _statement(own, _SUMMARY)
    if goal:
        node, text = goal
        spelt_out = [item for item in node.items() if not _is_left_out(item, node)]
        rows = list(dict.fromkeys([*spelt_out, *accepted, *_rows(own, _CONDITIONS)]))
        name, body = parsed.unique("R1", node.block.location), blocks[node.index + 1 : node.end]
        parsed.requirements.append(Requirement(name, text, node.block.location, _criteria(name, rows), body))
        for task in parsed.tasks:
            task.requirements.append(name)
    else:
        _add_rows([], accepted, blocks, parsed)


def read_unnumbered(blocks: list[Block], parsed: ParsedFeature) -> None:
    """A spec's lists of requirements and of success criteria, where no row of that kind has an id."""
    taken = {row.location for row in parsed.requirements}
    taken |= {block.location for row in parsed.requirements for block in row.body}
    free = [
        node
        for node in outline(blocks)
        if node.is_heading and taken.isdisjoint(one.block.location for one in (node, *node.below()))
    ]
    listed, accepted = (
        [] if any(row.id.startswith(prefixes) for row in parsed.requirements) else _rows(free, topic)
        for prefixes, topic in ((("F", "R"), _REQUIREMENTS), (("SC", "R"), _ACCEPTANCE))
    )
    _add_rows(listed, accepted, blocks, parsed)
    read = {one.block.location for row in (*listed, *accepted) for one in (row, *row.below())}
    parsed.findings = [
        one for one in parsed.findings if one.code != IMPORT_UNPLACED.code or (one.path, one.line) not in read
    ]


def _late_goal(own: list[Node]) -> tuple[Node, str] | None:
    """`Goal:` after another sentence of its paragraph."""
    found = ((node, _LATE_GOAL.search(node.block.text)) for node in own)
    return next(((node, goal[1]) for node, goal in found if goal and not is_missing(goal[1])), None)


def _rows(own: list[Node], topic: re.Pattern[str], *, is_goal: bool = False) -> list[Node]:
    """What the sections of a topic list: headings with an id, or else items, or else table rows."""
    found: list[Node] = []
    for section in own:
        if not topic.fullmatch(section.topic) or (is_goal and not _is_list(section)):
            continue
        below = [node for node in section.below() if not _is_left_out(node, section)]
        headings = [node for node in below if node.is_heading and _ID.match(node.block.text)]
        items = [node for node in below if node.is_outermost_item]
        lines = [node for node in below if node.block.kind == "text" and _ID.match(node.block.text)]
        table = [node for node in below if node.block.text.startswith("|")][1:]
        found += headings or lines or items or [row for row in table if not _TABLE_RULE.fullmatch(row.title)]
    return [row for row in dict.fromkeys(found) if not _LABEL.match(row.title) and not is_missing(row.title)]


def _is_list(section: Node) -> bool:
    """A goal in prose is one requirement, and a list below the prose only spells it out."""
    rows = [child for child in section.children if not _LABEL.match(child.title)]
    return bool(rows) and rows[0].block.kind == "item"


def _is_left_out(node: Node, section: Node) -> bool:
    """The superpowers template puts its `### Task 1` straight after `## Global Constraints`."""
    return any(
        (above.word and above.is_heading) or _NON_GOALS.match(above.topic)
        for above in (node, *node.above())
        if above.index > section.index
    )


def _add_outcomes(
    outcomes: list[tuple[Node, str]], tasks: list[Node], blocks: list[Block], parsed: ParsedFeature
) -> None:
    """A file of several plans has an outcome for each, which the tasks under the same heading serve."""
    names: dict[Node | None, list[str]] = {}
    for number, (node, text) in enumerate(outcomes, 1):
        name, body = parsed.unique(f"R{number}", node.block.location), blocks[node.index + 1 : node.end]
        criteria = _criteria(name, [item for item in node.items() if not _is_left_out(item, node)])
        parsed.requirements.append(Requirement(name, text, node.block.location, criteria, body))
        names.setdefault(node.parent, []).append(name)
    for node, task in zip(tasks, parsed.tasks, strict=True):
        task.requirements += next((names[above] for above in node.above() if above in names), [])


def _statement(own: list[Node], topic: re.Pattern[str]) -> tuple[Node, str] | None:
    return next(_statements(own, topic), None)


def _statements(own: list[Node], topic: re.Pattern[str]) -> Iterator[tuple[Node, str]]:
    """`Goal: ...` on one line, or the first paragraph of a section of that name."""
    for at, node in enumerate(own):
        lead = _LEAD.match(node.block.text)
        if lead and topic.fullmatch(lead[1]):
            text = lead[2]
        elif topic.fullmatch(node.topic):
            text = next((one.title for one in own[at + 1 : at + 2] if not one.is_heading), "")
        else:
            continue
        if not is_missing(text):
            yield node, text


def _add_rows(listed: list[Node], accepted: list[Node], blocks: list[Block], parsed: ParsedFeature) -> None:
    # Acceptance criteria under a requirement are that requirement's.
    accepted = [row for row in accepted if {row, *row.above()}.isdisjoint(listed)]
    rows = [(row, _ID.match(row.block.text) or _ID.match(row.title)) for row in (*listed, *accepted)]
    taken = {_name(named) for _, named in rows if named}
    free = (f"R{number}" for number in range(1, 2 * len(rows) + 1) if f"R{number}" not in taken)
    for at, (row, named) in enumerate(rows):
        name = parsed.unique(_name(named) if named else next(free), row.block.location)
        text = (named[2] if named else row.title).strip("| ")
        text = text or next((child.title for child in row.children), "")
        criteria = _criteria(name, row.items() if row.is_heading else row.children)
        if at >= len(listed) and not criteria:
            criteria = _criteria(name, [row])  # An acceptance criterion is one in its own words.
        body = blocks[row.index + 1 : row.end]
        parsed.requirements.append(Requirement(name, text, row.block.location, criteria, body))


def _name(named: re.Match[str]) -> str:
    return re.sub(r"(?i)requirement ", "R", named[1])


def _criteria(name: str, rows: list[Node]) -> list[Statement]:
    stated = [row for row in rows if row.block.kind == "item" and not _LABEL.match(row.title)]
    return [
        Statement(f"{name}.{number}", row.title, row.block.location) for number, row in enumerate(stated, 1)
    ]
