"""Tasks, with the requirements and the paths that they name, from `tasks.md`."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from burden.core.lazy import regex
from burden.plan.reading.blocks import Block
from burden.plan.reading.feature import IMPORT_REF_UNKNOWN, THROUGH, IdIndex, ParsedFeature, Task, quote
from burden.plan.reading.paths import by_name, paths_in
from burden.plan.reading.requirements import REQUIREMENT, REQUIREMENT_ID, STORY

TASK_ID = (
    r"T(?:-?[A-Z]{1,8}[-.]|-[A-Z]|-)?\d{1,9}(?>(?:\.\d{1,9})*)"
    r"(?:[a-z]\d?|[A-Z])?(?:-[A-Z]{2,8}\b)?(?![A-Za-z0-9])"
)
NUMBER = r"\d{1,9}(?>(?:\.\d{1,9})*)"

_BOX = regex(r"\[ ?[^\]\dP]? ?\](?!\()\*? ?")
_TICK = regex("[xX✓✔✅]")
_NAMED = regex(rf"[^\w~]{{0,4}}({TASK_ID})[\]`]?[:\uff1a.]? ?(?:[-\u2013\u2014] )?(.*)")
_OWN_ID = regex(
    rf"(?!{REQUIREMENT_ID}|CHK|AC|US)"
    rf"([A-Z]{{1,8}}-?\d{{3}}[a-z]?|[A-Z]{{1,2}}\d{{0,2}}\.{NUMBER})[:\uff1a.]? (.*)"
)
_AFTER_NUMBER = r"(?:[.:\uff1a)*、]+ ?| |$)(?:[-\u2013\u2014] )?(.*)"
_NUMBERED = regex(rf"({NUMBER}[a-z]?){_AFTER_NUMBER}")
_DOTTED = regex(rf"(\d{{1,9}}\.{NUMBER}){_AFTER_NUMBER}")
_WORDED = regex(
    rf"[^\w~]{{0,4}}(?i:task|tarea|tarefa|tâche|aufgabe|задача|任务|任務|タスク|작업)"
    rf" ?#?T?({NUMBER}[a-z]?){_AFTER_NUMBER}"
)
_UNBOXED = regex(
    rf"{TASK_ID} (?:\[P\]|\[US|[A-Z][a-z]+ )|\W{{0,8}}\[[^\]]?\] \W{{0,2}}T?\d|\| ?{TASK_ID} ?\|"
)
_TAGS = regex(r"(?:(?:\[(?:P|US[^\]]{1,20})\]|\(P\)) ?)*")
_STORIES = regex(rf"(?<![A-Za-z]){STORY}(\d{{1,9}}[a-z]?(?>(?: ?(?:[/,+&]|and) ?\d{{1,2}}\b)*))")
_STORY_TAG = regex(r"\[US[^\]]{1,40}\]")
_LABELLED = regex(rf"(?<![A-Za-z])({REQUIREMENT_ID})(?:{THROUGH}({REQUIREMENT_ID}))?")
_CITATION = regex(rf"(?:^|[_*(]|Validates: ){REQUIREMENT}(?:[:\uff1a]|(?= \d))[_* ]*+([^_]*)")
_CITED = regex(rf"(?<![A-Za-z\d.-])R?({NUMBER})(?:{THROUGH}({NUMBER}))?")
# As in `spec 003's FR-012` and `003-search/FR-012, FR-013`.
_OF_FEATURE = regex(
    r"(?:(?i:feature|spec)s?[ /#-]?(\d{3})|(?<![\w.,/\u2013~-])(?<!\d, )(0\d\d))"
    r"(?:-[a-z][a-z\d-]*+)?(?:/\w+\.md)?`?"
    rf"(?:['\u2019]s| ?的)?[ :/(-]{{0,2}}(?>(?:(?:{REQUIREMENT_ID}|{TASK_ID})[ ,/、\u2013-]{{0,2}})+)"
    rf"|(?:{REQUIREMENT_ID}|{TASK_ID}) (?:of|from|in) (?i:feature |spec )(\d{{3}})"
)
_FEATURE_NUMBER = regex(r"(?<![A-Z\d])(?<![A-Z]-)\d{3}")
_PADDED_NUMBER = regex(r"0\d\d")
_PARENTHESES = regex(r"\([^()]*\)")
_EVERY = regex(r"(?i)(?:all(?: requirements)?|todos|全て|すべて|(?:所有|全部)(?:需求)?)\W*")


class TaskEntry(NamedTuple):
    """A task as it is written."""

    id: str
    title: str
    blocks: list[Block]
    """Its own line, and then its details."""
    headings: list[Block]


class _Opening(NamedTuple):
    id: str
    title: str


def read_tasks(blocks: list[Block], parsed: ParsedFeature, *, every_box: bool = False) -> list[TaskEntry]:
    """`every_box` is OpenSpec's rule: a checkbox needs no id to be a task."""
    entries = list(_entries(blocks, _openings(blocks, every_box=every_box), parsed))
    requirements = _RequirementIndex(parsed)
    known = by_name(path for entry in entries for block in entry.blocks for path in paths_in(block.text))
    for entry in entries:
        first, *body = entry.blocks
        paths = [path for block in entry.blocks for path in paths_in(block.text, known)]
        named = requirements.named_by(entry)
        parsed.tasks.append(
            Task(entry.id, entry.title, first.location, named, paths, _is_ticked(entry), body, entry.headings)
        )
    by_id = {task.id: task for task in parsed.tasks}
    # Task 2 consists of 2.1 and 2.2, so it has their requirements and paths.
    for task in reversed(parsed.tasks):
        if parent := by_id.get(task.id.rpartition(".")[0]):
            parent.requirements.extend(task.requirements)
            parent.paths.extend(task.paths)
            parent.reason = f"{parent.id} consists of its subtasks, and stands where they do."
    for block in blocks:
        opening = _opening(block._replace(kind="item", text=block.text[2:])) if block.kind == "code" else None
        if opening and opening.id not in by_id:
            parsed.unplaced(block, "is inside a code block", "If it is no example, close the ``` above it.")
    return entries


def _is_ticked(entry: TaskEntry) -> bool:
    """A heading has no box of its own, so its mark or the boxes below it tell."""
    first = entry.blocks[0]
    if box := _BOX.match(first.text):
        return _TICK.search(box[0]) is not None
    boxes = [box[0] for block in entry.blocks if (box := _BOX.match(block.text))]
    return "✅" in first.text or (bool(boxes) and all(map(_TICK.search, boxes)))


def _outline(blocks: list[Block]) -> Iterator[tuple[Block, list[Block]]]:
    """Each block outside code, with the headings that enclose it. A heading encloses itself."""
    headings: list[Block] = []
    for block in blocks:
        if block.kind == "heading":
            headings = [*(above for above in headings if above.depth < block.depth), block]
        if block.kind != "code":
            yield block, headings


def _openings(blocks: list[Block], *, every_box: bool) -> dict[Block, _Opening]:
    """Where tasks start: at ids, or failing those at checkboxes, or failing those at a plain list."""
    outline = list(_outline(blocks))
    found = {block: opening for block, _ in outline if (opening := _opening(block))}
    for block, headings in outline:
        for heading in headings:
            if heading != block and block in found and heading in found:
                # A box that repeats its heading's id is that task. Other tasks below make it a group.
                if found[heading].id == found[block].id:
                    del found[block]
                elif not (block.number and block.kind == "item"):
                    del found[heading]
                else:
                    del found[block]  # Its numbered steps.
    if every_box or not found:
        found |= _plain_boxes(outline, found, every_box=every_box)
    return found or _without_boxes(outline)


def _plain_boxes(
    outline: list[tuple[Block, list[Block]]], named: dict[Block, _Opening], *, every_box: bool
) -> dict[Block, _Opening]:
    found: dict[Block, _Opening] = {}
    above: list[tuple[int, str]] = []
    parts = Counter[str]()
    taken = {opening.id for opening in named.values()}
    for block, headings in outline:
        box = _BOX.match(block.text)
        above = [one for one in above if block.kind != "heading" and one[0] < block.depth]
        if block in named:
            above += [(block.depth, named[block].id)] if block.kind != "heading" else []
        elif box and not any(map(named.get, headings)) and (every_box or not _is_checklist(headings)):
            stem = f"{above[-1][1]}." if above else "X" if named else "T"
            parts[stem] += 1
            while f"{stem}{parts[stem]}" in taken:
                parts[stem] += 1
            found[block] = _Opening(f"{stem}{parts[stem]}", _TAGS.sub("", block.text[box.end() :], count=1))
            above.append((block.depth, found[block].id))
    return found


def _without_boxes(outline: list[tuple[Block, list[Block]]]) -> dict[Block, _Opening]:
    """The first of these that the file has: ids, `1.1`, a numbered list, numbered headings."""
    for pattern in (_NAMED, _DOTTED):
        found: dict[str, tuple[Block, _Opening]] = {}
        for block, _ in outline:
            if match := pattern.match(block.text):
                name = match[1] if pattern is _NAMED else f"T{match[1]}"
                found.setdefault(name, (block, _Opening(name, _TAGS.sub("", match[2].strip("| "), count=1))))
        if found:
            return dict(found.values())
    listed = [block for block, _ in outline if block.number is not None and block.depth == 0]
    listed = listed or [block for block, _ in outline if block.kind == "heading" and block.text[:1].isdigit()]
    return {block: _Opening(f"T{number}", block.text) for number, block in enumerate(listed, 1)}


def _entries(
    blocks: list[Block], openings: dict[Block, _Opening], parsed: ParsedFeature
) -> Iterator[TaskEntry]:
    current: list[Block] = []
    seen: dict[_Opening, list[Block]] = {}
    for block, headings in _outline(blocks):
        opening = openings.get(block)
        if opening in seen:
            current = seen[opening]  # Kiro at times leaves a line twice when it ticks it.
        elif opening:
            current = seen[opening] = [block]
            yield TaskEntry(parsed.unique(opening.id, block.location), opening.title, current, headings)
        elif current and _is_detail(block, current[0]):
            current.append(block)
        else:
            current = []
            if not _is_checklist(headings):
                _report_if_lost(block, parsed)


def _is_checklist(headings: list[Block]) -> bool:
    return any("checklist" in heading.text.lower() for heading in headings[1:])


def _opening(block: Block) -> _Opening | None:
    """The id and the title of the task that starts here."""
    box = _BOX.match(block.text)
    if not box and block.kind != "heading":
        return None
    text = _TAGS.sub("", block.text[box.end() :] if box else block.text, count=1)
    if named := _NAMED.match(text) or (box and _OWN_ID.match(text)):
        name, title = named[1], named[2]
    elif numbered := _WORDED.match(text) or (box and _NUMBERED.match(text)):
        name, title = f"T{numbered[1]}", numbered[2]
    elif box and block.number is not None and block.depth == 0:
        name, title = f"T{block.number}", text
    else:
        return None
    return _Opening(name, _TAGS.sub("", title, count=1))


def _is_detail(block: Block, task: Block) -> bool:
    if task.kind == "heading":
        return block.kind != "heading" or block.depth > task.depth
    return block.kind != "heading" and (block.depth > task.depth or _CITATION.match(block.text) is not None)


def _report_if_lost(block: Block, parsed: ParsedFeature) -> None:
    if _BOX.match(block.text):
        fix = "If it is a task, put an id after its box: `- [ ] T012 ...` or `- [ ] 3.2 ...`."
        parsed.unplaced(block, "has a box, and no task id after it", fix)
    elif _UNBOXED.match(block.text) and "parallel" not in block.text:
        parsed.unplaced(block, "does not start with a box", "If it is a task, start it with `- [ ] `.")


class _RequirementIndex:
    """Finds the requirements that a task names. A criterion stands for its requirement."""

    def __init__(self, parsed: ParsedFeature) -> None:
        self._parsed = parsed
        self._requirements = IdIndex(requirement.id for requirement in parsed.requirements)
        self._owners = {
            one.id: requirement.id for requirement in parsed.requirements for one in requirement.criteria
        }
        self._criteria = IdIndex(self._owners)
        self._aliases = IdIndex(parsed.stands_for)

    def named_by(self, entry: TaskEntry) -> list[str]:
        tags = " ".join(_STORY_TAG.findall(entry.blocks[0].text))
        found = [name for story in _stories(tags) for name in self._find(story, story, entry.blocks[0])]
        for heading in () if tags else entry.headings:
            found += [
                name for story in _stories(heading.text) for name in self._requirements.between(story, story)
            ]
        for block in entry.blocks:
            for first, last in _LABELLED.findall(own_text(block)):
                # `PR-12` is a pull request, unless the plan has such a requirement.
                if first.startswith(("FR", "NFR", "SC", "REQ")) or self._requirements.between(first, first):
                    found += self._find(first, last or first, block)
            if citation := _CITATION.search(block.text):
                found += self._cited(citation[1].strip("* "), block)
        return [*found, *(part for name in found for part in self._parsed.stands_for.get(name, []))]

    def _cited(self, text: str, block: Block) -> list[str]:
        listed = _PARENTHESES.sub("", text).strip()
        if _EVERY.fullmatch(listed):
            return [requirement.id for requirement in self._parsed.requirements]
        ranges = _CITED.findall(listed)
        if listed and not ranges and not _LABELLED.search(text):
            self._parsed.warn(
                IMPORT_REF_UNKNOWN, f"{quote(text)} names no requirement by its id.", block.location
            )
        return [
            name for first, last in ranges for name in self._find(f"R{first}", f"R{last or first}", block)
        ]

    def _find(self, first: str, last: str, block: Block) -> list[str]:
        found = self._requirements.between(first, last)
        found = found or [self._owners[name] for name in self._criteria.between(first, last)]
        if not found and first in self._parsed.stands_for:
            return [
                part for name in self._aliases.between(first, last) for part in self._parsed.stands_for[name]
            ]
        if not found:
            name = first if first == last else f"{first} to {last}"
            self._parsed.warn(
                IMPORT_REF_UNKNOWN, f"There is no requirement or criterion {name}.", block.location
            )
        return found


def own_text(block: Block) -> str:
    """Without the ids that it gives to another feature. Spec Kit numbers each feature's folder."""
    folded = block.text.casefold()
    may_name_one = "spec" in folded or "feature" in folded or _PADDED_NUMBER.search(folded)
    if not may_name_one or not _FEATURE_NUMBER.search(block.text):
        return block.text
    folder = PurePath(block.location.file).parent.name
    return _OF_FEATURE.sub(lambda ids: ids[0] if (ids[1] or ids[2] or ids[3]) in folder else "", block.text)


def _stories(text: str) -> list[str]:
    return [f"US{number}" for listed in _STORIES.findall(text) for number in re.findall(r"\d+[a-z]?", listed)]
