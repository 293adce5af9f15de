"""The order that `tasks.md` states between tasks. The layout's order is added to it."""

import re
from itertools import pairwise, product

from burden.core import limits
from burden.core.findings import Rule
from burden.core.lazy import regex
from burden.plan.reading.blocks import Block
from burden.plan.reading.feature import (
    IMPORT_REF_UNKNOWN,
    THROUGH,
    Dependency,
    IdIndex,
    ParsedFeature,
    quote,
)
from burden.plan.reading.order import read_order
from burden.plan.reading.tasks import NUMBER, TASK_ID, TaskEntry, own_text

IMPORT_ORDER_UNREAD = Rule(
    "IMPORT-ORDER-UNREAD",
    "A line seems to put tasks in order, but is a diagram or could be read in two ways.",
    "Where the order matters, end the later task with `(depends on T003, T004)`.",
    "note",
)

_AND = r"(?:,? and |,? ?[,+&/、] ?)"
_SPAN = regex(rf"({TASK_ID}|{NUMBER})(?:{THROUGH}({TASK_ID}|{NUMBER}))?")
_RANGE = rf"{TASK_ID}(?:{THROUGH}(?:{TASK_ID}|\d{{2,9}}\b))?"
_GROUP = regex(rf"(?<![A-Za-z0-9]){_RANGE}(?>(?:{_AND}{_RANGE})*)")
_NUMBERS = rf"{NUMBER}(?:{THROUGH}{NUMBER})?"
_DEPENDS_ON = (
    r"depends? (?:up)?on|dependent on|depends|dependenc(?:y|ies)|prerequisites?"
    r"|requires?|needs|blocked by|依赖|依存"
)
_OWN = regex(
    rf"(?<![A-Za-z])(?i:(?P<needs>{_DEPENDS_ON})|after|(?P<leads>blocks|before))"
    rf"(?:[:\uff1a]? ?(?i:tasks? )?(?P<named>{_GROUP.pattern})"
    rf"|(?:[:\uff1a]? (?i:tasks?) |[:\uff1a] ?)(?P<numbered>{_NUMBERS}(?>(?:{_AND}(?i:task )?{_NUMBERS})*))"
    r"(?= ?(?:[^\w ]|_|$)))"
)
_RELATION = regex(
    rf"(?i)(?<![a-z])(?:(?P<needs>{_DEPENDS_ON})|(?P<after>after)|(?P<blocks>blocks?)|before|then)(?![a-z])|→|-+>"
)
_AMBIGUOUS = regex(
    r"(?i)\b(?:no|not|never|without|independent\w*|parallel|respectively|or|pass after)\b|n't|[.;:|]"
)
_DENIED = regex(r"(?i)(?:\b(?:no|not|never|without)|n't) (?:\w+ )?$")
_IGNORED = regex(r"\([^()]*\)|\uff08[^\uff08\uff09]*\uff09|in parallel(?= after)")
_REASON = regex(r" ?\(([^()]+)\)\.?$")
_TASK_WORD = regex(r"\bTasks? (?=\d)")
_LOOK_BACK = 24
# Two ranges multiply, so one short line could state millions.
_MOST_EDGES = 100_000


def read_dependencies(blocks: list[Block], entries: list[TaskEntry], parsed: ParsedFeature) -> None:
    read_stated(blocks, entries, parsed)
    read_order(blocks, parsed)


def read_stated(blocks: list[Block], entries: list[TaskEntry], parsed: ParsedFeature) -> None:
    reader = _Reader(parsed)
    for entry in entries:
        for block in entry.blocks:
            reader.read_own(entry.id, block)
    in_tasks = {block for entry in entries for block in entry.blocks}
    for block in blocks:
        if block not in in_tasks:
            reader.read_statement(block)


class _Reader:
    def __init__(self, parsed: ParsedFeature) -> None:
        self._parsed = parsed
        self._tasks = IdIndex(task.id for task in parsed.tasks)

    def read_own(self, task: str, block: Block) -> None:
        """`(depends on T003)`, in a task's own words."""
        text = own_text(block)
        for match in _OWN.finditer(text):
            before = text[max(0, match.start() - _LOOK_BACK) : match.start()]
            if not _DENIED.search(before):
                others = self._members(match["named"] or match["numbered"], block)
                sides = ([task], others) if match["leads"] else (others, [task])
                self._add(
                    *sides, Dependency("requires" if match["needs"] else "ordering", "", block.location)
                )

    def read_statement(self, block: Block) -> None:
        """`T005 depends on T002`, or `T001 → T002 → T003`."""
        text = _TASK_WORD.sub("T", own_text(block))
        if text.count("T") < 2:
            return
        groups = list(_GROUP.finditer(text))
        gaps = [_IGNORED.sub("", text[left.end() : right.start()]) for left, right in pairwise(groups)]
        if not any(map(_RELATION.search, gaps)):
            return
        relations = [_sole_relation(gap) for gap in gaps]
        is_clear = (
            block.kind != "code" and "respectively" not in text and not _runs_together(groups, relations)
        )
        for (left, right), relation in zip(pairwise(groups), relations, strict=True):
            if relation and is_clear:
                self._relate(left, relation, right, block)
        is_whole = all(relation or _is_break(gap) for relation, gap in zip(relations, gaps, strict=True))
        if not is_clear or not is_whole:
            message = (
                f"{quote(block.text)} is not carried over{' in full' if is_clear and any(relations) else ''}."
            )
            self._parsed.warn(IMPORT_ORDER_UNREAD, message, block.location)

    def _relate(
        self, left: re.Match[str], relation: re.Match[str], right: re.Match[str], block: Block
    ) -> None:
        sides = [self._members(left[0], block), self._members(right[0], block)]
        if relation["needs"] or relation["after"]:
            sides.reverse()
        reason = _REASON.match(right.string, right.end()) if relation["needs"] else None
        rationale = reason[1] if reason else ""
        is_needed = relation["needs"] or relation["blocks"]
        self._add(
            sides[0], sides[1], Dependency("requires" if is_needed else "ordering", rationale, block.location)
        )

    def _members(self, group: str, block: Block) -> list[str]:
        members = []
        for span in _SPAN.finditer(group):
            first, last = ("T" + end.removeprefix("T") for end in (span[1], span[2] or span[1]))
            found = self._tasks.between(first, last)
            if not found:
                self._parsed.warn(IMPORT_REF_UNKNOWN, f"There is no task {span[0]}.", block.location)
            members += found
        return members

    def _add(self, earlier: list[str], later: list[str], dependency: Dependency) -> None:
        dependencies = self._parsed.dependencies
        if len(dependencies) + len(earlier) * len(later) > _MOST_EDGES:
            raise limits.exceeded(f"{_MOST_EDGES:,} dependencies for an import", *dependency.location)
        for first, second in product(earlier, later):
            known = dependencies.get((first, second))
            if first != second and (known is None or (dependency.rationale and not known.rationale)):
                dependencies[first, second] = dependency


def _sole_relation(gap: str) -> re.Match[str] | None:
    relations = list(_RELATION.finditer(gap))
    if len(relations) != 1 or _AMBIGUOUS.search(gap) or "," in gap.replace(", then", ""):
        return None
    return relations[0]


def _is_break(gap: str) -> bool:
    """One statement ends, and the next begins."""
    return (". " in gap or "; " in gap) and not _RELATION.search(gap)


def _runs_together(groups: list[re.Match[str]], relations: list[re.Match[str] | None]) -> bool:
    """`T1 before T2, T3 before T4` is one chain or two."""
    return any(
        before and after and re.search(",| and ", group[0])
        for group, (before, after) in zip(groups[1:], pairwise(relations), strict=False)
    )
