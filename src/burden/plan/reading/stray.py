"""What a plan orders outside its tasks, as under Deployment. Whoever follows the plan does that too."""

import re
from pathlib import PurePath

from burden.core.lazy import regex
from burden.plan.hazards import hazards_among
from burden.plan.reading.blocks import Block
from burden.plan.reading.feature import Task

_WORK = regex(
    r"(?i)\b(?:deploy\w*|roll.?out|release|cut.?over|clean.?up|migration|after\w*"
    r"|tasks|steps|to.?do|despliegue)\b"
    r"|部署|上线"
)
_NOT_WORK = regex(
    r"(?i)roll.?back|revert|recovery|\bdown\b|risk|alternative|rejected"
    r"|non.?goal|out of scope|future|test|回滚"
)


def stray_hazards(blocks: list[Block], tasks: list[Task]) -> list[str]:
    """Each with its place, since it is reported at a task that stands elsewhere."""
    placed = {task.location for task in tasks} | {one.location for task in tasks for one in task.body}
    above: list[Block] = []
    is_work, stray = False, []
    for block in blocks:
        if block.kind == "heading":
            above = [*(one for one in above if one.depth < block.depth), block]
            sections = " / ".join(one.text for one in above if one.depth > 1)
            is_work = bool(_WORK.search(sections)) and not _NOT_WORK.search(sections)
        elif is_work and block.location not in placed:
            stray.append((block.location, re.sub(r"^\[[ xX]\] ", "", block.text)))
    orders = set(hazards_among([text for _, text in stray]))
    return [
        f"Outside the tasks, at {PurePath(place.file).name}:{place.line}. {line}"
        for place, text in stray
        for line in map(str.strip, text.splitlines())
        if line in orders
    ]
