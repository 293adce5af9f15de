"""An OpenSpec change: requirements from the files under `specs`, and tasks from `tasks.md`."""

import re
from pathlib import PurePath

from burden.core.lazy import regex
from burden.plan.reading.blocks import Block, under
from burden.plan.reading.dependencies import read_dependencies
from burden.plan.reading.feature import ParsedFeature, Requirement, Statement
from burden.plan.reading.requirements import REQUIREMENT, read_requirements
from burden.plan.reading.tasks import read_tasks

_REQUIREMENT = regex(rf"(?i:(?:added|modified|removed) )?{REQUIREMENT}(?: [\w.-]{{1,20}})? ?[:\uff1a] ?(.+)")
_REMOVED = regex(r"(?i)removed\b|移除|删除")
_REMOVED_ITEM = regex(r"`?### ?Requirement: ?([^`]+)`?")
_SCENARIO = regex(r"(?i)(?:scenario|escenario|cenário|scénario|场景|場景|シナリオ)[ \d.]{0,8}[:\uff1a] ?")


def read_openspec(specs: list[list[Block]], tasks: list[Block], parsed: ParsedFeature) -> None:
    """`specs` has the blocks of each capability's file."""
    capabilities: dict[str, list[str]] = {}
    names: dict[str, list[str]] = {}
    # Beside a spec.md, a file of another name may be notes, which only mention requirements.
    has_specs = any(blocks[0].location.file.endswith("spec.md") for blocks in specs if blocks)
    for blocks in filter(None, specs):
        start = len(parsed.requirements)
        _read_delta(blocks, parsed, names)
        if len(parsed.requirements) == start and (
            not has_specs or blocks[0].location.file.endswith("spec.md")
        ):
            read_requirements(blocks, parsed)
        for requirement in parsed.requirements[start:]:
            file = PurePath(requirement.location.file)
            capability = file.stem if file.parent.name == "specs" else file.parent.name
            capabilities.setdefault(capability, []).append(requirement.id)
    entries = read_tasks(tasks, parsed, every_box=True)
    for task in parsed.tasks:
        groups = _words(" | ".join(heading.text for heading in task.headings if heading.depth > 1))
        own = " | ".join([task.title, *(block.text for block in task.body)])
        words = f"{groups}|{_words(own)}"
        # One word, such as "Search", is in too many sentences to be a reference.
        served = [
            name for title, ids in names.items() if _is_phrase(title) and title in words for name in ids
        ]
        for capability, ids in capabilities.items():
            if not served and (
                _words(capability) in groups or f"`{capability}`" in own or f"specs/{capability}/" in own
            ):
                task.requirements += ids
        task.requirements += served
    read_dependencies(tasks, entries, parsed)


def _read_delta(blocks: list[Block], parsed: ParsedFeature, names: dict[str, list[str]]) -> None:
    is_removed = False
    for index, block in enumerate(blocks):
        is_heading = block.kind == "heading"
        opened = _REQUIREMENT.match(block.text) if is_heading else None
        if is_heading and not opened and block.depth <= 2:
            is_removed = _REMOVED.match(block.text) is not None
        if is_removed and block.kind == "item":
            opened = _REMOVED_ITEM.fullmatch(block.text)
        if not opened:
            continue
        name = parsed.unique(f"R{len(parsed.requirements) + 1}", block.location)
        body = list(under(blocks, index))
        statement = body[0].text if body and body[0].kind == "text" else ""
        text = ": ".join(filter(None, ("Remove" if is_removed else "", opened[1], statement)))
        criteria = _scenarios(name, body)
        if is_removed and not criteria:
            criteria = [Statement(f"{name}.1", text, block.location)]  # A removal needs no scenario.
        parsed.requirements.append(Requirement(name, text, block.location, criteria, body))
        names.setdefault(_words(opened[1]), []).append(name)


def _scenarios(name: str, body: list[Block]) -> list[Statement]:
    found: list[list[Block]] = []
    for block in body:
        if block.kind == "heading" or _SCENARIO.match(block.text):
            found.append([block])
        elif found:
            found[-1].append(block)
    return [
        Statement(
            f"{name}.{number}",
            f"{_SCENARIO.sub('', first.text)}: {'; '.join(step.text for step in steps)}".strip(": "),
            first.location,
        )
        for number, (first, *steps) in enumerate(found, 1)
    ]


def _words(text: str) -> str:
    """Padded, so that `in` matches whole words."""
    return " " + " ".join(re.findall(r"[^\W_]+|\|", text.casefold())) + " "


def _is_phrase(words: str) -> bool:
    return len(words.split()) > 1 or not words.isascii()
