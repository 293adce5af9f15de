"""What a feature's Markdown states, the lines that could not be carried over, and the summary of both."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from burden.core.errors import place
from burden.core.findings import Finding, Rule, by_severity, like_with_like
from burden.core.report import count
from burden.plan.reading.blocks import Block, Location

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

THROUGH = r" ?(?:[-\u2013\u2014~\u301c]|\.\.\.?|through) ?"


class Statement(NamedTuple):
    id: str
    text: str
    location: Location


class Requirement(NamedTuple):
    """A requirement, a user story or a success criterion."""

    id: str
    text: str
    location: Location
    criteria: list[Statement]


class Task(NamedTuple):
    id: str
    title: str
    location: Location
    requirements: list[str]
    paths: list[str]


class Dependency(NamedTuple):
    type: Literal["requires", "ordering"]
    rationale: str
    location: Location


@dataclass
class ParsedFeature:
    requirements: list[Requirement] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    dependencies: dict[tuple[str, str], Dependency] = field(default_factory=dict)
    """By the earlier task and the later."""
    non_goals: list[Statement] = field(default_factory=list)
    questions: list[Statement] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    _uses: Counter[str] = field(default_factory=Counter)

    def unique(self, name: str, location: Location) -> str:
        self._uses[name] += 1
        if self._uses[name] == 1:
            return name
        renamed = f"{name}~{self._uses[name]}"
        self.warn(IMPORT_ID_REPEATED, f"{name} is used again here, and is imported as {renamed}.", location)
        return renamed

    def warn(self, rule: Rule, message: str, location: Location, fix: str | None = None) -> None:
        self.findings.append(rule.finding(message, location.file, location.line, fix=fix))

    def unplaced(self, block: Block, why: str, fix: str) -> None:
        self.warn(IMPORT_UNPLACED, f"{quote(block.text)} {why}.", block.location, fix)


def quote(text: str) -> str:
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:_LONGEST_QUOTE].rstrip()}..."'


class IdIndex:
    """The ids of one kind, in the order of their file. `T14` finds `T014`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._positions = {_key(name): at for at, name in reversed(list(enumerate(self._names)))}

    def between(self, first: str, last: str) -> list[str]:
        """Empty unless both ends are known, and in order."""
        start, end = self._positions.get(_key(first)), self._positions.get(_key(last))
        return [] if start is None or end is None else self._names[start : end + 1]


def _key(name: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)|-", "", name)


def counts(parsed: ParsedFeature) -> str:
    *most, last = (
        count(len(parsed.requirements), "requirement"),
        count(sum(len(requirement.criteria) for requirement in parsed.requirements), "criterion", "criteria"),
        count(len(parsed.tasks), "task"),
        count(len({path for task in parsed.tasks for path in task.paths}), "path"),
        count(len(parsed.dependencies), "dependency", "dependencies"),
        count(len(parsed.non_goals), "non-goal"),
        count(len(parsed.questions), "open question"),
    )
    return f"{', '.join(most)} and {last}"


def warning_lines(parsed: ParsedFeature) -> Iterator[str]:
    """All of them, since no later command knows what was left out."""
    for group in like_with_like(by_severity(dict.fromkeys(parsed.findings))):
        yield f"{group[0].severity} {group[0].code}"
        yield from (f"  {place(finding.path, finding.line)}  {finding.message}" for finding in group)
        yield f"  Fix: {group[0].fix}"
        yield ""
