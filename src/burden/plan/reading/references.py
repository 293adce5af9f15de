"""The tasks and requirements that a label names: `R1, Tasks 1-4 and 7`."""

from typing import NamedTuple

from burden.core.lazy import regex
from burden.plan.reading.feature import IMPORT_REF_UNKNOWN, THROUGH, IdIndex, ParsedFeature, quote
from burden.plan.reading.labels import Field

_TASK = r"tasks?|steps?|milestones?|phases?|tareas?|任务"
_REQUIREMENT = r"requirements?|requisitos?|需求"
_ID = r"(?:[A-Za-z]{1,4}(?:-[A-Z]{1,8})?-?)?\d{1,9}(?>(?:\.\d{1,9})*)[a-z]?"
_NAME = regex(
    rf"(?i:(?P<task>{_TASK})|(?P<requirement>{_REQUIREMENT})|(?P<story>user stor(?:y|ies)))? ?"
    rf"(?P<first>{_ID})(?:(?:{THROUGH}| to )(?i:(?:{_TASK}) )?(?P<last>{_ID}))?"
)
_EVERY = regex(rf"(?i)(?:all|every)(?:thing| (?:(?P<task>{_TASK})|(?P<requirement>{_REQUIREMENT})))?")
_BETWEEN = regex(r",? and |[,;、\uff0c&]")
_ASIDE = regex(r"\([^()]*\)|`")
_NUMBER = regex(r"\d")


class Targets(NamedTuple):
    tasks: list[str]
    requirements: list[str]

    @property
    def is_empty(self) -> bool:
        return not self.tasks and not self.requirements


def names_in(text: str) -> list[str]:
    return [name for part in _BETWEEN.split(_ASIDE.sub("", text)) if (name := part.strip().rstrip(". "))]


class References:
    def __init__(self, parsed: ParsedFeature) -> None:
        self._parsed = parsed
        self._ids = Targets([task.id for task in parsed.tasks], [row.id for row in parsed.requirements])
        self._tasks, self._requirements = map(IdIndex, self._ids)
        self._prefixes = [list(dict.fromkeys(map(_prefix, ids))) for ids in self._ids]
        self._parts: dict[str, list[str]] = {}
        for name in self._ids.tasks:
            whole = name
            while whole := whole.rpartition(".")[0]:
                self._parts.setdefault(whole, []).append(name)
        self._criteria = {one.id: row.id for row in parsed.requirements for one in row.criteria}

    def named(self, field: Field, text: str | None = None, *, kind: str = "task") -> Targets:
        """A bare number is of the last kind that was named. What names nothing gets a warning."""
        found = Targets([], [])
        for name in names_in(field.text() if text is None else text):
            if every := _EVERY.fullmatch(name):
                more = Targets(
                    [] if every["requirement"] else self._ids.tasks,
                    [] if every["task"] else self._ids.requirements,
                )
            elif match := _NAME.fullmatch(name):
                kind = next((word for word in ("task", "requirement", "story") if match[word]), kind)
                more = self._span(match["first"], match["last"] or match["first"], kind)
            else:
                more = Targets([], [name] if name in self._ids.requirements else [])
            if more.is_empty:
                message = (
                    f"`{field.name.capitalize()}:` names {quote(name)}, which is no task or requirement."
                )
                self._parsed.warn(IMPORT_REF_UNKNOWN, message, field.location)
            found.tasks.extend(more.tasks)
            found.requirements.extend(more.requirements)
        return found

    def _span(self, first: str, last: str, kind: str) -> Targets:
        own = _prefix(first)
        first, last = first[len(own) :], last[len(_prefix(last)) :]
        of_tasks, of_requirements = self._prefixes
        for prefix in [own.upper()] if own else of_tasks if kind == "task" else []:
            if tasks := self._tasks.between(prefix + first, prefix + last):
                return Targets(self._with_parts(tasks), [])
        for prefix in [own.upper()] if own else {"story": ["US"], "task": []}.get(kind, of_requirements):
            ends = (self._criteria.get(prefix + end, prefix + end) for end in (first, last))
            if requirements := self._requirements.between(*ends):
                return Targets([], requirements)
        return Targets([], [])

    def _with_parts(self, tasks: list[str]) -> list[str]:
        """Task 4 consists of 4.1 and 4.2."""
        return [*tasks, *self._parts.get(tasks[-1], ())]


def _prefix(name: str) -> str:
    return _NUMBER.split(name, maxsplit=1)[0]
