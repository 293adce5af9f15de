"""From what the Markdown states to the typed plan. What is mechanical is derived, and the rest stays empty.

Decisions, exclusions and sources are only looked up in the context, so a plan cannot give itself any.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, TypeVar

from msgspec.structs import replace

from burden.plan import model
from burden.plan.hazards import hazards_among
from burden.plan.reading.blocks import Location
from burden.plan.reading.feature import ParsedFeature, Proof, Requirement, Statement
from burden.plan.reading.folder import Feature
from burden.plan.reading.pin import pinned
from burden.plan.wording import same_words

T = TypeVar("T")
GOAL = "GOAL"
_BOUNDARIES: dict[model.Boundary, re.Pattern[str]] = {
    "end-to-end": re.compile(r"(?i)e2e|end.to.end|playwright|cypress"),
    "integration": re.compile(r"(?i)integration|\bcurl\b"),
    "unit": re.compile(r"(?i)test|spec\b|jest|mocha"),
    "static": re.compile(r"(?i)lint|\b(?:tsc|typecheck|mypy|ruff|clippy|vet|grep|rg|build)\b"),
}


def own_context(feature: Feature, sources: list[model.Source], commit: str) -> model.Context:
    """The plan's own words as a context. It holds no decision, and allows no path."""
    parsed = feature.parsed
    clauses = [model.Clause(row.id, row.text, material=True) for row in parsed.requirements]
    clauses += [model.Clause(row.id, row.text, material=False) for row in parsed.non_goals]
    return model.Context(
        context_version=1,
        goal=model.Goal(feature.name, feature.title, clauses),
        decisions=[],
        repository=model.Repository(commit),
        sources=sources,
        candidate_exclusions=[],
        scope=model.Scope([], []),
        ambiguities=[],
        origins=origins("clauses", [*parsed.requirements, *parsed.non_goals]),
    )


def on_its_own(feature: Feature) -> Feature:
    """Without its references to a goal and to sources that were not given, which would all dangle."""
    rows = [replace(row, covers=[], sources=[]) for row in feature.parsed.requirements]
    return feature._replace(
        parsed=replace(feature.parsed, requirements=rows, citations=[]),
        pin=feature.pin and feature.pin._replace(goal=""),
    )


def origins(key: str, rows: Iterable[Requirement | Statement]) -> dict[str, str]:
    return {f"{key}/{row.id}": "{}:{}".format(*row.location) for row in rows}


def bind(feature: Feature, context: model.Context, *, goal_source: str = "") -> model.Plan:
    """`goal_source` is the id of the source that holds the goal, if the context does not show it."""
    return _Binder(feature.parsed, context, goal_source).plan(feature)


class _Binder:
    def __init__(self, parsed: ParsedFeature, context: model.Context, goal_source: str) -> None:
        self._parsed, self._context = parsed, context
        self._origins: dict[str, str] = {}
        self._clauses = {same_words(row.text): row.id for row in reversed(context.goal.clauses)}
        self._texts = {row.id: row.text for row in context.goal.clauses}
        self._accepting = _inverted(
            {name: [name.partition(".AC")[0]] for name in self._texts if ".AC" in name}
        )
        governing = [row.id for row in context.sources if row.authority == "authoritative"]
        self._goal_source = goal_source or (
            GOAL if GOAL in governing else governing[0] if len(governing) == 1 else ""
        )
        self._sources = {name: row for row in context.sources for name in (row.locator, row.id)}
        self._non_goals = list(self._read_non_goals())
        excluded = {
            row.clause_ref
            for row in context.candidate_exclusions
            if any(one.exclusion_ref == row.id for one in self._non_goals)
        }
        self._requirements = [
            row for row in parsed.requirements if not (parsed.from_goal and row.id in excluded)
        ]
        self._names = [row.id for row in self._requirements]
        only = self._names if len(self._names) == 1 else []
        self._serves = {task.id: _once(task.requirements or only) for task in parsed.tasks}
        self._served_by = _inverted(self._serves)
        self._parts = _inverted({name: list(_ancestors(name)) for name in self._serves})

    def plan(self, feature: Feature) -> model.Plan:
        verification = [self._proof(f"V{at}", one) for at, one in enumerate(self._parsed.proofs, 1)]
        by_id = {row.id: row for row in verification}
        proving = _inverted({row.id: row.requirement_refs for row in verification})
        requirements = [
            self._requirement(row, [by_id[name] for name in proving.get(row.id, [])])
            for row in self._requirements
        ]
        edges, rollbacks = list(self._edges()), list(self._rollbacks())
        if feature.pin:
            self._origins["binding"] = "{}:{}".format(*feature.pin.location)
        return model.Plan(
            plan_version=1,
            id=feature.name,
            binding=pinned(model.binding_of(self._context), feature.pin),
            requirements=requirements,
            non_goals=self._non_goals,
            sources=list(self._cited(requirements)),
            work_items=list(self._work_items(edges, verification, rollbacks)),
            dependencies=model.Dependencies(list(self._serves), edges),
            risks=list(self._risks()),
            verification=verification,
            rollbacks=rollbacks,
            clarification=model.Clarification(list(model.STOP_CLASSES), list(self._ambiguities())),
            origins=self._origins,
        )

    def _spanned(self, name: str) -> list[str]:
        """`C1-C9` is the clauses from one to the other. Anything else is one id."""
        ids = [] if name in self._texts else list(self._texts)
        for dash in re.finditer(r"[-\u2013]", name[:80]):
            first, last = name[: dash.start()], name[dash.end() :]
            if first in ids and last in ids:
                return ids[ids.index(first) : ids.index(last) + 1] or [name]
        return [name]

    def _placed(self, key: str, name: str, location: Location) -> str:
        self._origins[f"{key}/{name}"] = f"{location.file}:{location.line}"
        return name

    def _requirement(self, row: Requirement, proofs: list[model.Verification]) -> model.Requirement:
        direct = [one for one in proofs if one.directness == "direct"]
        boundaries = _once(one.boundary for one in direct)
        check = _check_by(direct)
        criteria = [
            model.Criterion(
                self._placed("criteria", one.id, one.location),
                one.text,
                one.check or check,
            )
            for one in row.criteria
        ]
        # The narrowest proof says most about this requirement.
        expecting = sorted((one for one in direct if one.expected), key=lambda one: len(one.requirement_refs))
        if expecting and not criteria:
            criteria = [model.Criterion(f"{row.id}.1", expecting[0].expected, check)]
        clauses = _once(one for name in row.covers for one in self._spanned(name)) or self._clause_of(row)
        clauses = _once([*clauses, *self._criteria_of(row, clauses)])
        named = [*row.sources, *(one.name for one in self._parsed.citations if row.id in one.requirements)]
        named += [one.name for one in self._parsed.citations if not one.requirements]
        sources = [self._goal_source] if self._goal_source and clauses and not row.sources else []
        return model.Requirement(
            self._placed("requirements", row.id, row.location),
            row.text,
            risk=row.risk,
            proof_boundary=row.boundary or ("any" if boundaries[1:] else boundaries[0] if boundaries else ""),
            clause_refs=clauses,
            decision_refs=_once(row.decisions),
            source_refs=_once([*sources, *map(self._source_id, named)]),
            verification_refs=[one.id for one in proofs],
            criteria=criteria,
        )

    def _clause_of(self, row: Requirement) -> list[str]:
        # An id that only counts rows, as the third scenario's `R3`, does not name the goal's R3.
        if row.id in self._texts and (row.id in self._parsed.written_ids or self._texts[row.id] == row.text):
            return [row.id]
        return [name] if (name := self._clauses.get(same_words(row.text))) else []

    def _criteria_of(self, row: Requirement, clauses: list[str]) -> list[str]:
        """The goal's `R1.AC2` comes with its R1, unless the plan lists R1's criteria and leaves it out."""
        own = {same_words(one.text) for one in row.criteria}
        names = (name for clause in clauses for name in self._accepting.get(clause, []))
        return [name for name in names if row.covers or not own or same_words(self._texts[name]) in own]

    def _source_id(self, name: str) -> str:
        return self._sources[name].id if name in self._sources else name

    def _cited(self, requirements: list[model.Requirement]) -> Iterator[model.CitedSource]:
        given = {self._source_id(row.name): row for row in self._parsed.citations}
        for name, citing in _inverted({row.id: row.source_refs for row in requirements}).items():
            if (source := self._sources.get(name)) is None:
                continue  # The requirement's reference dangles, which is a finding.
            basis = ""
            if name in given:
                basis = given[name].basis
                self._placed("sources", name, given[name].location)
            elif name == self._goal_source and source.authority:
                basis = "The goal that these requirements cover rests on it."
            yield model.CitedSource(name, source.locator, source.digest, source.authority, basis, citing)

    def _read_non_goals(self) -> Iterator[model.NonGoal]:
        """One that leaves out nothing that the goal asks for is only a remark, and needs no leave."""
        offered = {
            name: row.id for row in self._context.candidate_exclusions for name in (row.clause_ref, row.id)
        }
        material = {row.id for row in self._context.goal.clauses if row.material}
        for row in self._parsed.non_goals:
            name = row.excludes or self._clauses.get(same_words(row.text), "")
            if row.excludes or name in offered or name in material:
                yield model.NonGoal(
                    self._placed("nonGoals", row.id, row.location), offered.get(name, ""), row.text
                )

    def _proof(self, name: str, proof: Proof) -> model.Verification:
        tasks, requirements = proof.tasks, proof.requirements
        if not (tasks or requirements):
            tasks, requirements = list(self._serves), self._names
        requirements = requirements or [one for task in tasks for one in self._serves.get(task, ())]
        tasks = tasks or [task for one in requirements for task in self._served_by.get(one, ())]
        # Task 2 consists of 2.1 and 2.2.
        wholes = [one for task in tasks for one in _ancestors(task) if one in self._serves]
        guessed = (
            key for key, pattern in _BOUNDARIES.items() if pattern.search(proof.command or proof.expected)
        )
        return model.Verification(
            self._placed("verification", name, proof.location),
            _once(requirements),
            _once([*self._with_parts(tasks), *wholes]),
            boundary=proof.boundary
            or ("human-review" if proof.rubric and not proof.command else next(guessed, "unit")),
            directness="indirect" if proof.indirect else "direct",
            expected=proof.expected,
            limitations=proof.does_not_show or None,
            command=proof.command or None,
            rubric=proof.rubric or None,
            negative_control=proof.fails_when or None,
            guard=proof.guard,
        )

    def _with_parts(self, tasks: list[str]) -> list[str]:
        return [one for task in tasks for one in (task, *self._parts.get(task, ()))]

    def _edges(self) -> Iterator[model.Edge]:
        for (earlier, later), (kind, rationale, location) in self._parsed.dependencies.items():
            name = self._placed("edges", f"{earlier}-{later}", location)
            stated = f"{os.path.basename(location.file)}:{location.line} puts {earlier} before {later}."
            yield model.Edge(name, earlier, later, kind, rationale or stated)

    def _work_items(
        self, edges: list[model.Edge], verification: list[model.Verification], rollbacks: list[model.Rollback]
    ) -> Iterator[model.WorkItem]:
        incoming = _inverted({edge.id: [edge.to] for edge in edges})
        proofs = _inverted({row.id: row.work_item_refs for row in verification})
        taken_back = {task: row.id for row in rollbacks for task in (row.work_item_ref, *row.shared_with)}
        places = {edge.from_: f"{edge.from_} comes before {edge.to}." for edge in reversed(edges)}
        places |= {edge.to: f"{edge.to} comes after {edge.from_}." for edge in edges}
        if len(self._serves) == 1:
            places = {name: f"{name} is the only task." for name in self._serves}
        stated = {task.id for task in self._parsed.tasks if task.reason} | places.keys()
        for task in self._parsed.tasks:
            kin = [one for one in (*_ancestors(task.id), *self._parts.get(task.id, ())) if one in stated]
            yield model.WorkItem(
                self._placed("workItems", task.id, task.location),
                task.title,
                requirement_refs=self._serves[task.id],
                paths=_once(task.paths),
                incoming_edges=incoming.get(task.id, []),
                dependency_reason=task.reason
                or places.get(task.id)
                or (f"{task.id} goes with {kin[0]}." if kin else ""),
                verification_refs=proofs.get(task.id, []),
                rollback_ref=taken_back.get(task.id),
                hazards=hazards_among([block.text for block in task.body])
                + (self._parsed.stray_hazards if task is self._parsed.tasks[-1] else []),
            )

    def _risks(self) -> Iterator[model.Risk]:
        for number, row in enumerate(self._parsed.risks, 1):
            named = [*row.requirements, *(one for task in row.tasks for one in self._serves.get(task, ()))]
            yield model.Risk(
                self._placed("risks", f"K{number}", row.location),
                _once(named) if row.tasks or row.requirements else self._names,
                row.effect,
                row.trigger,
                row.mitigation,
                "irreversible" if row.irreversible else "reversible",
                row.approved or None,
            )

    def _rollbacks(self) -> Iterator[model.Rollback]:
        """A task has one: its own before the plan's, and of two, the irreversible."""
        rows = self._parsed.rollbacks
        owners: dict[str, int] = {}
        for at in sorted(range(len(rows)), key=lambda at: (not rows[at].tasks, not rows[at].irreversible)):
            for task in self._with_parts(rows[at].tasks) or self._serves:
                owners.setdefault(task, at)
        for at, row in enumerate(rows):
            tasks = [task for task, owner in owners.items() if owner == at]
            if tasks or row.irreversible:  # What cannot be undone is never dropped for being one too many.
                first, *others = tasks or row.tasks or [""]
                yield model.Rollback(
                    self._placed("rollbacks", f"B{at + 1}", row.location),
                    first,
                    "irreversible" if row.irreversible else "reversible",
                    row.trigger,
                    row.steps,
                    row.check,
                    row.compensation or None,
                    row.approved or None,
                    others,
                )

    def _ambiguities(self) -> Iterator[model.Ambiguity]:
        by_id = {row.id: row for row in self._context.ambiguities}
        by_words = {same_words(row.question): row for row in self._context.ambiguities}
        rows = [(row, False) for row in self._parsed.questions]
        for row, is_assumption in (*rows, *((row, True) for row in self._parsed.assumptions)):
            # An assumption is numbered by its position, so its id does not name a question of the operator's.
            asked = by_words.get(same_words(row.text)) or (None if is_assumption else by_id.get(row.id))
            name = asked.id if asked else f"{row.id}~plan" if row.id in by_id else row.id
            is_assumed = is_assumption or bool(row.because)
            yield model.Ambiguity(
                self._placed("ambiguities", name, row.location),
                row.text,
                row.impact or (asked.impact if asked else "low" if is_assumed else ""),
                row.class_ or (asked.class_ if asked else "other" if is_assumed else ""),
                "clarified" if row.approved else "assumed-low" if is_assumed else "open",
                row.because or None,
                row.approved or None,
            )


def _check_by(proofs: list[model.Verification]) -> Literal["machine-checkable", "human-rubric", ""]:
    if any(one.command for one in proofs):
        return "machine-checkable"
    return "human-rubric" if any(one.rubric for one in proofs) else ""


def _once(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))


def _inverted(lists: Mapping[str, list[str]]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for key, values in lists.items():
        for value in values:
            found.setdefault(value, []).append(key)
    return found


def _ancestors(task: str) -> Iterator[str]:
    while task := task.rpartition(".")[0]:
        yield task
