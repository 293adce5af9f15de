"""How much of a plan is there, from 0 to 1. It ranks plans, and never decides a pass.

A mean over tasks would rise when the weak ones are deleted. So shares are of the requirements, which stay,
and a task, an edge, a proof or a rollback can only add. What a reader falls back on when one is missing
must never be worth more than what it stands in for.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, reduce
from typing import NamedTuple

from msgspec import to_builtins

from burden.core.shell.can_fail import can_fail
from burden.plan import rubric
from burden.plan.filler import find_filler
from burden.plan.model import Edge, Plan, Verification, WorkItem
from burden.plan.paths import ROOT, ForbiddenPaths, is_inside, is_plan_path
from burden.plan.rules.requirements import excluded_clauses
from burden.plan.view import PlanIndex
from burden.plan.wording import as_typed, is_missing, says_nothing

_HALF_BREADTH = 5
"""The number of different entries at which a part's breadth is one half."""
_MOST_FOR_ONE_PROOF = 2
"""In a plan with more requirements, a proof of them all is traced to none."""
_FOR_HALF_PROOFS = 0.015
"""Less than any whole proof earns: the Markdown reader drops the halves that a whole one covers."""
_FOR_ONLY_REQUIREMENT = 0.9
"""Everything serves a plan's only requirement unasked, which would leave no room for breadth."""
_PATH = re.compile(r"\w[/.]\w")
_WORD = re.compile(r"[^\W\d_]+")
_VAGUE = frozenset(("stuff", "thing", "given", "more", "some", "other", "item", "step", "priority", "p"))
_RESTATED_ORDER = re.compile(
    r"\S+ (?:comes before|comes after|goes with) \S+|\S+ consists of its subtasks, .*"
    r"|.+:\d+ puts .+ before .+|\S+ is the only task\."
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
    content = _Content(view, own_context)
    shares = {
        "requirements": content.share(_requirements(content)),
        "sources": 0.0 if own_context else content.share(_sources(content)),
        "dependencies": content.share(_dependencies(content)),
        "risks": content.share(_risks(content)),
        "verification": max(content.share(_verification(content)), _half_proofs(content)),
        "rollback": content.share(_rollback(content)),
        "clarification": _clarification(content),
    }
    overall = sum(share * rubric.DIMENSIONS[key].weight for key, share in shares.items()) / 100
    return Coverage(round(overall, 4), {key: round(share, 4) for key, share in shares.items()})


class _Content:
    """A plan without its filler."""

    def __init__(self, view: PlanIndex, own_context: bool) -> None:
        self.view, self.plan = view, view.plan
        self.filler, self._words = _filler(view.plan), cache(_words_of)
        self.requirements = {
            row.id: row
            for row in view.plan.requirements
            if self.said(row.statement) or any(self.said(one.text) for one in row.criteria)
        }
        self.tasks = {item.id: item for item in view.plan.work_items if self.said(item.title)}
        self.proofs = [row for row in view.plan.verification if row.expected and self.method(row)]
        handled = view.required_clauses | excluded_clauses(view)
        dropped = sum(one.material and one.id not in handled for one in view.context.goal.clauses)
        self._asked = max(len(view.plan.requirements) + dropped, 1)
        self._worth = _FOR_ONLY_REQUIREMENT if own_context and self._asked == 1 else 1

    def said(self, text: str | None) -> str:
        """Its words, or nothing if it is filler."""
        return "" if not text or text in self.filler else self._words(text)

    def method(self, row: Verification) -> str:
        command = "" if is_missing(row.command) else as_typed(row.command or "")
        is_command = command and row.command not in self.filler and can_fail(command)
        return command if is_command else self.said(row.rubric)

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
            traced.append(self._worth * len(met) / self._asked)
            breadth.append(_breadth(text for text, _ in entries))
        return _mean(traced) + (1 - _mean(traced)) * _mean(breadth) / 2


def _breadth(texts: Iterable[str]) -> float:
    different = len(set(texts) - {""})
    return different / (different + _HALF_BREADTH)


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
    return "" if is_empty or _is_vague(text) else " ".join(words)


def _is_vague(text: str) -> bool:
    """A path does not rescue "Do the stuff in src/a.py"."""
    if _VAGUE.isdisjoint(text.casefold().split()):
        return False
    words = set(_WORD.findall(" ".join(one for one in text.casefold().split() if not _PATH.search(one))))
    return says_nothing(" ".join(words - _VAGUE))


def _filler(plan: Plan) -> set[object]:
    """The texts that the rubric finds to be filler."""
    paths = [pointer.split("/")[1:] for found in find_filler(plan).values() for pointer, _ in found]
    plain = to_builtins(plan) if paths else {}
    return {reduce(lambda node, key: node[int(key) if key.isdigit() else key], path, plain) for path in paths}


def _requirements(content: _Content) -> Parts:
    rows, tasks, scope = content.requirements.values(), content.tasks.values(), content.view.context.scope
    allowed, fence = set(scope.allowed), ForbiddenPaths(scope.forbidden)
    # In Markdown, a requirement with no criterion is given what one of its proofs expects. Which one
    # changes as proofs are deleted, so all of them count.
    origins = content.plan.origins
    borrowing = {
        row.id
        for row in rows
        if f"requirements/{row.id}" in origins
        if not any(f"criteria/{one.id}" in origins for one in row.criteria)
    }
    borrowed = [
        (content.said(row.expected), names)
        for row in content.proofs
        if row.directness == "direct" and (names := borrowing.intersection(content.proved_by(row)))
    ]
    own = [
        (content.said(one.text), [row.id])
        for row in rows
        for one in row.criteria
        if one.check != "not-machine-checkable" and row.id not in borrowing
    ]
    return (
        [(content.said(row.statement), [row.id] if row.clause_refs else []) for row in rows],
        [*own, *borrowed],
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
    stated = {*_statements_of_order(content.plan, [edge for edge in edges if edge.to in tasks])}
    stated |= {*reasons.values()}
    served = {ref for text, refs in placed if text for ref in refs}
    return (
        placed,
        [(line, () if at else served) for at, line in enumerate(stated)],
        [(reasons.get(name, ""), item.requirement_refs) for name, item in tasks.items()],
    )


def _statements_of_order(plan: Plan, edges: list[Edge]) -> Iterator[str]:
    """Headings are one statement however many: without its phases, a plan is ordered by their subheadings."""
    task_lines = {line for key, line in plan.origins.items() if key.startswith("workItems/")}
    for edge in edges:
        line, task = plan.origins.get(f"edges/{edge.id}"), plan.origins.get(f"workItems/{edge.to}")
        if edge.type != "ordering" or not line or not task:
            yield line or edge.id
        elif line not in task_lines:  # That would only be the order of a list.
            yield "headings" if _is_above(line, task) else line


def _is_above(one: str, other: str) -> bool:
    (file, _, line), (other_file, _, other_line) = one.rpartition(":"), other.rpartition(":")
    return file == other_file and (len(line), line) < (len(other_line), other_line)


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


def _half_proofs(content: _Content) -> float:
    rows = content.plan.verification
    return _FOR_HALF_PROOFS * _breadth(content.method(row) or content.said(row.expected) for row in rows)


def _verification(content: _Content) -> Parts:
    rows = [(content.method(row), row) for row in content.proofs]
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
