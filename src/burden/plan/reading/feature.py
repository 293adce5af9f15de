"""What a feature's Markdown states, the lines that could not be carried over, and the summary of both."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct, field

from burden.core.errors import place
from burden.core.findings import Finding, Rule, by_severity, like_with_like
from burden.core.report import count
from burden.plan.model import Boundary, StopClass
from burden.plan.reading.blocks import Block, Location
from burden.plan.reading.outline import Node

IMPORT_UNPLACED = Rule(
    "IMPORT-UNPLACED",
    "A line looks like a requirement, a criterion, a task or an open question, and is not in the plan.",
    "If it is one, write it as the others are written.",
    "warning",
)
IMPORT_ID_REPEATED = Rule(
    "IMPORT-ID-REPEATED",
    "Two rows have one id. Both are kept, and references to the id mean the first.",
    "Give each an id of its own.",
    "warning",
)
IMPORT_REF_UNKNOWN = Rule(
    "IMPORT-REF-UNKNOWN",
    "A reference names nothing in the folder, so the plan lacks that link.",
    "Name requirements and tasks by their ids.",
    "warning",
)
_LONGEST_QUOTE = 70

THROUGH = r" ?(?:[-\u2013\u2014~\u301c]|\.\.\.?|through) ?"


class Statement(NamedTuple):
    """A criterion, a non-goal, an open question or an assumption."""

    id: str
    text: str
    location: Location
    approved: str = ""
    """The operator's decision that allows a non-goal, or answers a question."""
    because: str = ""
    """Why an assumption is safe to make. A question that has one is assumed."""
    check: Literal["machine-checkable", "human-rubric", "not-machine-checkable", ""] = ""
    """Of a criterion. Left empty, it follows from the requirement's proofs."""
    impact: Literal["material", "low", ""] = ""
    """Of a question or an assumption. Left empty, a question is material and an assumption low."""
    class_: Literal[StopClass, "other", ""] = ""
    excludes: str = ""
    """The context's exclusion or clause that a non-goal leaves out."""


class Citation(NamedTuple):
    """A source of the context, by id or path, and why it governs. With no `requirements`, it is for all."""

    name: str
    basis: str
    location: Location
    requirements: list[str]


class Requirement(Struct):
    """A requirement, a user story or a success criterion."""

    id: str
    text: str
    location: Location
    criteria: list[Statement]
    body: list[Block] = field(default_factory=list)
    """The blocks that belong to it, after its own line."""
    risk: Literal["low", "medium", "high", "critical", ""] = ""
    boundary: Boundary = ""
    covers: list[str] = field(default_factory=list)
    """Clauses of the goal, by id."""
    decisions: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    """Sources of the context, by id or path."""


class Task(Struct):
    id: str
    title: str
    location: Location
    requirements: list[str]
    paths: list[str]
    ticked: bool = False
    body: list[Block] = field(default_factory=list)
    """The blocks that belong to it, after its own line."""
    headings: list[Block] = field(default_factory=list)
    """The sections that enclose it, outermost first."""
    reason: str = ""
    """For its place in the order. Left empty, it follows from the order that the plan states."""


class Proof(Struct):
    """With no `requirements` it proves those of its tasks, and with no `tasks`, those of its requirements.

    With neither, it is for the whole plan.
    """

    location: Location
    tasks: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    command: str = ""
    rubric: str = ""
    expected: str = ""
    fails_when: str = ""
    does_not_show: str = ""
    guard: bool = False
    boundary: Boundary = ""
    indirect: bool = False


class Risk(Struct):
    """It is for its requirements and those of its tasks. With neither, it is for the whole plan."""

    location: Location
    effect: str = ""
    tasks: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    trigger: str = ""
    mitigation: str = ""
    irreversible: bool = False
    approved: str = ""


class Rollback(Struct):
    """With no `tasks`, it is for every task that has none of its own."""

    location: Location
    tasks: list[str] = field(default_factory=list)
    trigger: str = ""
    steps: list[str] = field(default_factory=list)
    check: str = ""
    irreversible: bool = False
    compensation: str = ""
    approved: str = ""


class Dependency(NamedTuple):
    type: Literal["requires", "data", "ordering"]
    rationale: str
    """Left empty, it is the place that states the order."""
    location: Location


class ParsedFeature(Struct):
    requirements: list[Requirement] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    dependencies: dict[tuple[str, str], Dependency] = field(default_factory=dict)
    """By the earlier task and the later."""
    non_goals: list[Statement] = field(default_factory=list)
    questions: list[Statement] = field(default_factory=list)
    assumptions: list[Statement] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)
    proofs: list[Proof] = field(default_factory=list)
    risks: list[Risk] = field(default_factory=list)
    rollbacks: list[Rollback] = field(default_factory=list)
    stands_for: dict[str, list[str]] = field(default_factory=dict)
    """The requirements that a story, a defect or a capability brings to a task that names it."""
    written_ids: set[str] = field(default_factory=set)
    """Of the requirements whose author numbered them."""
    stray_hazards: list[str] = field(default_factory=list)
    """Orders that cannot be undone, and that stand in no task."""
    from_goal: bool = False
    """It states no requirement, and these are the goal's clauses."""
    findings: list[Finding] = field(default_factory=list)
    outline: list[Node] = field(default_factory=list)
    """Of a plan in one file."""
    _uses: Counter[str] = field(default_factory=Counter)

    def unique(self, name: str, location: Location) -> str:
        self._uses[name] += 1
        if self._uses[name] == 1:
            return name
        renamed = f"{name}~{self._uses[name]}"
        self.warn(IMPORT_ID_REPEATED, f"{name} is used again here, and is read as {renamed}.", location)
        return renamed

    def warn(self, rule: Rule, message: str, location: Location, fix: str | None = None) -> None:
        self.findings.append(rule.finding(message, location.file, location.line, fix=fix))

    def unplaced(self, block: Block, why: str, fix: str) -> None:
        self.warn(IMPORT_UNPLACED, f"{quote(block.text)} {why}.", block.location, fix)


def quote(text: str) -> str:
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:_LONGEST_QUOTE].rstrip()}..."'


_PADDING = re.compile(r"(?<!\d)0+(?=\d)|-")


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
    return _PADDING.sub("", name) if "0" in name or "-" in name else name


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
