"""A plan in one file: superpowers, an ExecPlan, or the free Markdown of an agent's plan mode."""

from typing import Literal

from burden.plan.reading.blocks import Block
from burden.plan.reading.feature import ParsedFeature
from burden.plan.reading.outline import Node, outline
from burden.plan.reading.single_requirements import read_single_requirements
from burden.plan.reading.single_tasks import read_single_tasks, warn_of_loose_boxes

SingleForm = Literal["superpowers", "execplan", "markdown"]

_EXECPLAN_SECTIONS = (
    "progress",
    "surprises",
    "decision log",
    "outcomes",
    "plan of work",
    "concrete steps",
    "idempotence",
)
_ENOUGH_SECTIONS = 3


def read_single(blocks: list[Block], parsed: ParsedFeature) -> SingleForm:
    """Read the requirements, tasks, files and order from what `single_blocks` gives."""
    nodes = parsed.outline = outline(blocks)
    form = _form(nodes)
    tasks = read_single_tasks(blocks, nodes, parsed, form)
    read_single_requirements(blocks, nodes, tasks, parsed)
    warn_of_loose_boxes(nodes, tasks, parsed)
    return form


def _form(nodes: list[Node]) -> SingleForm:
    topics = [node.topic.lower() for node in nodes if node.is_heading]
    if (
        sum(any(topic.startswith(name) for topic in topics) for name in _EXECPLAN_SECTIONS)
        >= _ENOUGH_SECTIONS
    ):
        return "execplan"
    header = " ".join(node.block.text for node in nodes if node.block.kind == "text" and not node.parent)
    is_superpowers = "superpowers:" in header or all(label in header for label in ("Goal:", "Tech Stack:"))
    return "superpowers" if is_superpowers else "markdown"
