"""Requirements from Kiro's `bugfix.md`: what must become true, and what must stay so."""

from collections.abc import Iterator

from burden.core.lazy import regex
from burden.plan.reading.blocks import Block, under
from burden.plan.reading.feature import ParsedFeature, Requirement, Statement
from burden.plan.reading.requirements import read_requirements

_SECTION = regex(
    r"(?i)[\W\d]{0,8}(?:(current behaviou?r|当前行为|現在の動作|comportamiento actual)"
    r"|(expected behaviou?r|[期预]望行为|预期行为|期待される動作|comportamiento esperado)"
    r"|(unchanged behaviou?r|regression prevention|不变行为|comportamiento sin cambios))"
)
_CLAUSE = regex(r"(\d{1,9})((?>(?:\.\d{1,9})+)[a-z]?)[.:]? (.*)")
_DEFECTS, _EXPECTED = 1, 2


def read_bugfix(blocks: list[Block], parsed: ParsedFeature) -> None:
    clauses = list(_clauses(blocks))
    if not clauses:
        read_requirements(blocks, parsed)
    defects = [name for section, name, _, _ in clauses if section == _DEFECTS]
    fixes = [name for section, name, _, _ in clauses if section == _EXPECTED]
    # Fix 2.3 answers defect 1.3 only where the two lists are numbered alike.
    are_paired = [name[2:] for name in defects] == [name[2:] for name in fixes]
    for at, name in enumerate(defects):
        parsed.stands_for[name] = [fixes[at]] if are_paired else []
    for section, written, text, index in clauses:
        if section != _DEFECTS:
            location = blocks[index].location
            name, body = parsed.unique(written, location), list(under(blocks, index))
            criteria = [Statement(f"{name}.1", text, location)]
            parsed.requirements.append(Requirement(name, text, location, criteria, body))


def _clauses(blocks: list[Block]) -> Iterator[tuple[int, str, str, int]]:
    """Each with its section, id, text and index. A section with no `2.1` has its outermost items."""
    places = {block: index for index, block in enumerate(blocks)}
    sections = [
        (label.lastindex or 0, list(under(blocks, index)))
        for index, block in enumerate(blocks)
        if block.kind == "heading" and (label := _SECTION.match(block.text))
    ]
    seen: set[Block] = set()
    counts = dict.fromkeys((1, 2, 3), 0)
    for section, body in sections or [(0, [block for block in blocks if block.kind != "code"])]:
        numbered = [(block, match) for block in body if (match := _CLAUSE.match(block.text))]
        for block, match in numbered:
            if block not in seen:
                yield section or int(match[1]), f"R{match[1]}{match[2]}", match[3], places[block]
        for block in body if section and not numbered else ():
            if block.kind == "item" and block.depth == 0 and block not in seen:
                counts[section] += 1
                yield section, f"R{section}.{counts[section]}", block.text, places[block]
        seen.update(body)
