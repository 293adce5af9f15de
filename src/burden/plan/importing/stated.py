"""What a folder's Markdown states, and the lines that could not be carried over."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from burden.core.findings import Finding, Rule
from burden.plan.importing.blocks import Block, Place

IMPORT_UNPLACED = Rule(
    "IMPORT-UNPLACED",
    "A line looks like a requirement, a criterion, a task or an open question, and is not in the plan.",
    "If it is one, write it as the others are written, and import again with --force.",
    "warning",
)
IMPORT_ID_REPEATED = Rule(
    "IMPORT-ID-REPEATED",
    "Two rows have one id. Both are kept, and references to the id mean the first.",
    "Give each an id of its own, and import again with --force.",
    "warning",
)
IMPORT_REF_UNKNOWN = Rule(
    "IMPORT-REF-UNKNOWN",
    "A reference names nothing in the folder, so the plan lacks that link.",
    "Name requirements and tasks by their ids, and import again with --force.",
    "warning",
)
_LONGEST_QUOTE = 70


class Line(NamedTuple):
    id: str
    text: str
    place: Place


class Need(NamedTuple):
    """A requirement, a user story or a success criterion."""

    id: str
    text: str
    place: Place
    criteria: list[Line]


class Task(NamedTuple):
    id: str
    title: str
    place: Place
    requirements: list[str]
    paths: list[str]


class Order(NamedTuple):
    type: Literal["requires", "ordering"]
    rationale: str
    place: Place


@dataclass
class Stated:
    needs: list[Need] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    orders: dict[tuple[str, str], Order] = field(default_factory=dict)
    """By the earlier task and the later."""
    non_goals: list[Line] = field(default_factory=list)
    questions: list[Line] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    _uses: Counter[str] = field(default_factory=Counter)

    def unique(self, name: str, place: Place) -> str:
        self._uses[name] += 1
        if self._uses[name] == 1:
            return name
        renamed = f"{name}~{self._uses[name]}"
        self.warn(IMPORT_ID_REPEATED, f"{name} is used again here, and is imported as {renamed}.", place)
        return renamed

    def warn(self, rule: Rule, message: str, place: Place, fix: str | None = None) -> None:
        self.findings.append(rule.finding(message, place.file, place.line, fix=fix))

    def unplaced(self, block: Block, why: str, fix: str) -> None:
        self.warn(IMPORT_UNPLACED, f"{quote(block.text)} {why}.", block.place, fix)


def quote(text: str) -> str:
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:_LONGEST_QUOTE].rstrip()}..."'
