"""How much of a plan is there, from 0 to 1. It ranks plans, and never decides a pass.

A mean over tasks would rise when the weak ones are deleted. So shares are of the requirements, which stay,
and a task, an edge, a proof or a rollback can only add.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, reduce
from typing import NamedTuple

from msgspec import to_builtins

from burden.core.shell.can_fail import can_fail
from burden.plan import rubric
from burden.plan.filler import find_filler
from burden.plan.model import Plan, Verification, WorkItem
from burden.plan.paths import ROOT, ForbiddenPaths, is_inside, is_plan_path
from burden.plan.rules.requirements import excluded_clauses
from burden.plan.view import PlanIndex
from burden.plan.wording import as_typed, is_missing, says_nothing

_HALF_BREADTH = 5
"""The number of different entries at which a part's breadth is one half."""
_MOST_FOR_ONE_PROOF = 2
"""In a plan with more requirements, a proof of them all is traced to none."""
_WORD = re.compile(r"[^\W\d_]+")
_VAGUE = frozenset(("stuff", "thing", "given", "more", "some", "other", "item", "step", "priority", "p"))
_RESTATED_ORDER = re.compile(
    r"\S+ (?:comes before|comes after|goes with) \S+|\S+ consists of its subtasks, .*"
    r"|.+:\d+ puts .+ before .+"
)
"""What stands for a reason that a Markdown plan does not give."""

Entry = tuple[str, Iterable[str]]
"""What a plan says for one part of a dimension, and the requirements for which it says it."""
Parts = Sequence[Iterable[Entry]]


class Coverage(NamedTuple):
    overall: float
    dimensions: dict[str, float]


def coverage_of(view: PlanIndex, *, own_context: bool = False) -> Coverage:
    """With `own_context`, the context was made from the plan, which is no source for itself."""
    content = _Content(view)
    shares = {
        "requirements": content.share(_requirements(content)),
        "sources": 0.0 if own_context else content.share(_sources(content)),
        "dependencies": content.share(_dependencies(content)),
        "risks": content.share(_risks(content)),
        "verification": content.share(_verification(content)),
        "rollback": content.share(_rollback(content)),
        "clarification": _clarification(content),
    }
    overall = sum(share * rubric.DIMENSIONS[key].weight for key, share in shares.items()) / 100
    return Coverage(round(overall, 4), {key: round(share, 4) for key, share in shares.items()})


class _Content:
    """A plan without its filler."""

    def __init__(self, view: PlanIndex) -> None:
        self.view, self.plan = view, view.plan
        self.filler, self._words = _filler(view.plan), cache(_words_of)
        self.requirements = {
            row.id: row
            for row in view.plan.requirements
            if self.said(row.statement) or any(self.said(one.text) for one in row.criteria)
        }
        self.tasks = {item.id: item for item in view.plan.work_items if self.said(item.title)}
        handled = view.required_clauses | excluded_clauses(view)
        dropped = sum(one.material and one.id not in handled for one in view.context.goal.clauses)
        self._asked = max(len(view.plan.requirements) + dropped, 1)

    def said(self, text: str | None) -> str:
        """Its words, or nothing if it is filler."""
        return "" if not text or text in self.filler else self._words(text)

    def proved_by(self, row: Verification) -> list[str]:
        is_blanket = len(row.requirement_refs) >= len(self.plan.requirements) > _MOST_FOR_ONE_PROOF
        return [] if is_blanket else row.requirement_refs

    def of_task(self, item: WorkItem, is_met: object = True) -> Entry:
        return self.said(item.title) if is_met else "", item.requirement_refs

    def share(self, parts: Parts) -> float:
        """The share of requirements that have each part. Breadth earns up to half of the rest."""
        traced, breadth = [], []
        for part in parts:
            entries = [entry for entry in part if entry[0]]
            met = self.requirements.keys() & {ref for _, refs in entries for ref in refs}
            different = len({text for text, _ in entries})
            traced.append(len(met) / self._asked)
            breadth.append(different / (different + _HALF_BREADTH))
        return _mean(traced) + (1 - _mean(traced)) * _mean(breadth) / 2


def _mean(values: Collection[float]) -> float:
    return sum(values) / max(len(values), 1)


def _words_of(text: str) -> str:
    """Without numbers, so that "Step 1" and "Step 2" are one entry. A single word says nothing."""
    words = _WORD.findall(text.casefold())
    if not text.isascii():  # Thai, Chinese and Japanese have no spaces, and a word is a character or two.
        words = [
            one for word in words for one in (re.findall("..?", word) if max(word) >= "\u0e00" else [word])
        ]
    is_empty = len(set(words)) < 2 or is_missing(text) or says_nothing(" ".join(set(words) - _VAGUE))
    return "" if is_empty else " ".join(words)


def _filler(plan: Plan) -> set[object]:
    """The texts that the rubric finds to be filler."""
    paths = [pointer.split("/")[1:] for found in find_filler(plan).values() for pointer, _ in found]
    plain = to_builtins(plan) if paths else {}
    return {reduce(lambda node, key: node[int(key) if key.isdigit() else key], path, plain) for path in paths}


def _requirements(content: _Content) -> Parts:
    rows, tasks, scope = content.requirements.values(), content.tasks.values(), content.view.context.scope
    allowed, fence = set(scope.allowed), ForbiddenPaths(scope.forbidden)
    # A requirement with no criterion of its own is given what its proof expects.
    borrowed = {
        row.expected
        for row in content.plan.verification
        if row.requirement_refs and not content.proved_by(row)
    }
    return (
        [(content.said(row.statement), [row.id] if row.clause_refs else []) for row in rows],
        [
            (content.said(one.text), [row.id])
            for row in rows
            for one in row.criteria
            if one.check != "not-machine-checkable" and one.text not in borrowed
        ],
        [content.of_task(item) for item in tasks],
        [
            (path, item.requirement_refs)
            for item in tasks
            for path in item.paths
            if path != ROOT and is_plan_path(path) and not is_missing(path)
            if (not allowed or is_inside(path, allowed)) and not fence.overlap(path)
        ],
    )


def _sources(content: _Content) -> Parts:
    known = content.view.known_sources
    governing = {name for name, row in known.items() if row.authority == "authoritative"}
    rows = [
        row
        for row in content.plan.sources
        if row.id in governing and row.digest == known[row.id].digest
        if not content.requirements.keys().isdisjoint(row.requirement_refs)
    ]
    return (
        [(row.id, row.requirement_refs) for row in rows],
        [(content.said(row.basis), row.requirement_refs) for row in rows],
    )


def _dependencies(content: _Content) -> Parts:
    tasks, known = content.tasks, content.view.work_items
    edges = [
        edge
        for edge in content.plan.dependencies.edges
        if edge.from_ != edge.to and edge.from_ in known and edge.to in known
    ]

    def reason(text: str) -> str:
        return "" if _RESTATED_ORDER.fullmatch(text) else content.said(text)

    joined = {end for edge in edges for end in (edge.from_, edge.to)}
    reasons = {
        end: text for edge in edges if (text := reason(edge.rationale)) for end in (edge.from_, edge.to)
    }
    reasons |= {name: text for name, item in tasks.items() if (text := reason(item.dependency_reason))}
    placed = [content.of_task(item, name in joined or name in reasons) for name, item in tasks.items()]
    # An edge that only follows the order of a list has the line of a task as its origin.
    origins = content.plan.origins
    task_lines = {line for key, line in origins.items() if key.startswith("workItems/")}
    lines = {(origins.get(f"edges/{edge.id}", edge.id), edge.type) for edge in edges if edge.to in tasks}
    stated = {line for line, kind in lines if kind != "ordering" or line not in task_lines} | {
        *reasons.values()
    }
    served = {ref for text, refs in placed if text for ref in refs}
    return (
        placed,
        [(line, () if at else served) for at, line in enumerate(stated)],
        [(reasons.get(name, ""), item.requirement_refs) for name, item in tasks.items()],
    )


def _risks(content: _Content) -> Parts:
    rows = [row for row in content.plan.risks if content.said(row.effect) or content.said(row.mitigation)]
    if not rows:
        return ([],)
    rated = [row for row in content.requirements.values() if row.risk]
    mild = [row.id for row in rated if row.risk in ("low", "medium")]

    def part(text_of: Callable[..., str]) -> list[Entry]:
        """What is rated low or medium needs no row of its own."""
        entries: list[Entry] = [(text, row.requirement_refs) for row in rows if (text := text_of(row))]
        return [*entries, *((text, mild) for text, _ in entries[:1])]

    return (
        [(row.id, [row.id]) for row in rated],
        part(lambda row: content.said(row.effect)),
        part(lambda row: content.said(row.trigger)),
        part(
            lambda row: (
                content.said(row.mitigation)
                if _is_allowed(content, row.reversibility, row.authorization_ref)
                else ""
            )
        ),
    )


def _verification(content: _Content) -> Parts:
    def method(row: Verification) -> str:
        command = "" if is_missing(row.command) else as_typed(row.command or "")
        is_command = command and row.command not in content.filler and can_fail(command)
        return command if is_command else content.said(row.rubric)

    rows = [(method(row), row) for row in content.plan.verification]
    direct = {id(row): text for text, row in rows if text}
    proofs = [
        (direct[id(row)], row, requirement.risk, [name] if content.proved_by(row) else [])
        for name, requirement in content.requirements.items()
        for row in content.view.proof.get(name, ())
        if id(row) in direct
    ]
    return (
        [(text, content.proved_by(row)) for text, row in rows],
        [(content.said(row.expected), content.proved_by(row)) for _, row in rows],
        [(text, refs) for text, _, _, refs in proofs],
        [
            (text, refs)
            for text, row, risk, refs in proofs
            if risk in ("low", "medium") or content.said(row.negative_control)
        ],
        [(content.said(row.limitations), content.proved_by(row)) for _, row in rows],
    )


def _rollback(content: _Content) -> Parts:
    covered: dict[str | None, list[WorkItem]] = {}
    for item in content.tasks.values():
        covered.setdefault(item.rollback_ref, []).append(item)
    parts: tuple[list[Entry], ...] = ([], [], [])
    for row in content.plan.rollbacks:
        steps = "".join(map(content.said, row.steps))
        if not _is_allowed(content, row.reversibility, row.authorization_ref):
            steps = ""
        for part, text in zip(
            parts, (content.said(row.trigger), steps, content.said(row.verification)), strict=True
        ):
            if text:
                part += [(text, ()), *map(content.of_task, covered.get(row.id, ()))]
    return parts


def _is_allowed(content: _Content, reversibility: str, authorization: str | None) -> bool:
    return reversibility != "irreversible" or authorization in content.view.with_authority


def _clarification(content: _Content) -> float:
    """Half for each question that the plan states, and half for settling it."""
    view, earned = content.view, dict.fromkeys((row.id for row in content.view.context.ambiguities), 0.0)
    for _, row, given in view.ambiguities:
        is_low = row.impact == given.impact == "low" and row.class_ == given.class_ == "other"
        is_assumed = is_low and row.resolution == "assumed-low" and content.said(row.rationale)
        is_decided = row.resolution == "clarified" and row.decision_ref in view.with_authority
        earned[row.id] = (1.0 if is_assumed or is_decided else 0.5) if content.said(row.question) else 0.0
    return _mean(earned.values())
