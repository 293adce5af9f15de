"""From a feature's folder to a context and a plan. What the folder does not state stays empty."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from burden.core.digests import digest_bytes
from burden.core.errors import InputError
from burden.core.files import decode, read_bytes
from burden.core.findings import Rule
from burden.plan import model
from burden.plan.model import binding_of
from burden.plan.reading.blocks import Location, read_blocks
from burden.plan.reading.dependencies import read_dependencies
from burden.plan.reading.feature import ParsedFeature, Requirement, Statement, Task
from burden.plan.reading.requirements import read_non_goals, read_questions, read_requirements
from burden.plan.reading.tasks import read_tasks

IMPORT_EMPTY = Rule(
    "IMPORT-EMPTY",
    "The folder gave no requirement, or no task, and a plan needs both.",
    "Write them as the tool's template does.",
    "warning",
)

_LAYOUTS = {
    "Spec Kit": ("spec.md", "plan.md", "tasks.md"),
    "Kiro": ("requirements.md", "design.md", "tasks.md"),
}
_TITLE_LABEL = re.compile(r"(?i)feature specification: |requirements(?: document)?(?:$|: | - )")


class Feature(NamedTuple):
    tool: str
    name: str
    title: str
    digests: dict[Path, str]
    """Of the files that were read. The first holds the requirements."""
    parsed: ParsedFeature


def read_feature(folder: Path) -> Feature:
    tool, (goal, design, tasks) = _layout(folder)
    contents = {path: read_bytes(path) for path in (goal, design, tasks) if path.exists()}
    blocks = {path: read_blocks(decode(data, path), str(path)) for path, data in contents.items()}
    parsed = ParsedFeature()
    read_requirements(blocks[goal], parsed)
    listed = blocks.get(tasks, [])
    read_dependencies(listed, read_tasks(listed, parsed), parsed)
    for file_blocks in blocks.values():
        read_non_goals(file_blocks, parsed)
        read_questions(file_blocks, parsed)
    _check_not_empty(parsed, goal, tasks)
    heading = next((one.text for one in blocks[goal] if one.kind == "heading" and one.depth == 1), "")
    name = folder.resolve().name
    digests = {path: digest_bytes(data) for path, data in contents.items()}
    return Feature(tool, name, _TITLE_LABEL.sub("", heading) or name, digests, parsed)


def _layout(folder: Path) -> tuple[str, list[Path]]:
    if folder.is_file():
        raise InputError("USAGE", f"This is a file. Give its folder: {folder.parent}", folder)
    present = {path.name.lower(): path for path in sorted(folder.iterdir())}
    # Either tool's folder may hold a stray file of the other's, so the fuller set wins.
    for tool, names in sorted(_LAYOUTS.items(), key=lambda layout: -len(present.keys() & layout[1])):
        if names[0] in present:
            return tool, [present.get(name, folder / name) for name in names]
    below = (
        path.parent
        for start in ("*", "specs/*", ".kiro/specs/*")
        for names in _LAYOUTS.values()
        for path in sorted(folder.glob(f"{start}/{names[0]}"))
    )
    example = next(below, None)
    hint = f", such as {example}" if example else ""
    message = (
        f"There is no spec.md (Spec Kit) or requirements.md (Kiro) here. Give one feature's folder{hint}."
    )
    raise InputError("FILE-MISSING", message, folder)


def _check_not_empty(parsed: ParsedFeature, goal: Path, tasks: Path) -> None:
    forms = "`- **FR-001**: ...`, `### User Story 1` or `### Requirement 1`"
    if not parsed.requirements and not parsed.tasks:
        message = f"There is no requirement here, and no task beside it. Write each as {forms}."
        raise InputError("DOCUMENT-INVALID", message, goal)
    if not parsed.requirements:
        parsed.findings.append(IMPORT_EMPTY.finding(f"Nothing here is written as {forms}.", str(goal)))
    if not parsed.tasks:
        message = "No task was found here." if tasks.exists() else "This file does not exist yet."
        parsed.findings.append(IMPORT_EMPTY.finding(message, str(tasks)))


def context_of(feature: Feature, root: Path, commit: str, out: Path) -> model.Context:
    """`root` is where the sources' locators start."""
    parsed = feature.parsed
    sources = [
        model.Source(path.name, _relative(path.parent.resolve() / path.name, root), digest, "")
        for path, digest in feature.digests.items()
    ]
    clauses = [
        model.Clause(requirement.id, requirement.text, material=True) for requirement in parsed.requirements
    ]
    clauses += [model.Clause(row.id, row.text, material=False) for row in parsed.non_goals]
    return model.Context(
        context_version=1,
        goal=model.Goal(feature.name, feature.title, clauses),
        decisions=[],
        repository=model.Repository(commit),
        sources=sources,
        candidate_exclusions=[model.Exclusion(row.id, row.id, "", []) for row in parsed.non_goals],
        scope=model.Scope([], []),
        ambiguities=[model.Question(row.id, row.text, "", "") for row in parsed.questions],
        origins=_origins(
            out,
            clauses=_locations([*parsed.requirements, *parsed.non_goals]),
            ambiguities=_locations(parsed.questions),
        ),
    )


def plan_of(feature: Feature, context: model.Context, out: Path) -> model.Plan:
    parsed, source = feature.parsed, context.sources[0]
    names = [requirement.id for requirement in parsed.requirements]
    edges = [
        model.Edge(f"{earlier}-{later}", earlier, later, dependency.type, dependency.rationale)
        for (earlier, later), dependency in parsed.dependencies.items()
    ]
    questions = [model.Ambiguity(row.id, row.text, "", "", "open", None) for row in parsed.questions]
    return model.Plan(
        plan_version=1,
        id=feature.name,
        binding=binding_of(context),
        requirements=[_requirement(requirement, source.id) for requirement in parsed.requirements],
        non_goals=[model.NonGoal(row.id, row.id, row.text) for row in parsed.non_goals],
        sources=[model.CitedSource(source.id, source.locator, source.digest, "", "", names)],
        work_items=_work_items(parsed, edges),
        dependencies=model.Dependencies([task.id for task in parsed.tasks], edges),
        risks=[],
        verification=[],
        rollbacks=[],
        clarification=model.Clarification(list(model.STOP_CLASSES), questions),
        origins=_origins(
            out,
            requirements=_locations(parsed.requirements),
            criteria=_locations(one for requirement in parsed.requirements for one in requirement.criteria),
            nonGoals=_locations(parsed.non_goals),
            workItems=_locations(parsed.tasks),
            edges={edge.id: parsed.dependencies[edge.from_, edge.to].location for edge in edges},
            ambiguities=_locations(parsed.questions),
        ),
    )


def _requirement(requirement: Requirement, source: str) -> model.Requirement:
    return model.Requirement(
        requirement.id,
        requirement.text,
        risk="",
        proof_boundary="",
        clause_refs=[requirement.id],
        decision_refs=[],
        source_refs=[source],
        verification_refs=[],
        criteria=[model.Criterion(one.id, one.text, "") for one in requirement.criteria],
    )


def _work_items(parsed: ParsedFeature, edges: list[model.Edge]) -> list[model.WorkItem]:
    incoming: dict[str, list[str]] = {}
    for edge in edges:
        incoming.setdefault(edge.to, []).append(edge.id)
    return [
        model.WorkItem(
            task.id,
            task.title,
            requirement_refs=list(dict.fromkeys(task.requirements)),
            paths=list(dict.fromkeys(task.paths)),
            incoming_edges=incoming.get(task.id, []),
            dependency_reason="",
            verification_refs=[],
            rollback_ref=None,
        )
        for task in parsed.tasks
    ]


def _locations(rows: Iterable[Statement | Requirement | Task]) -> dict[str, Location]:
    return {row.id: row.location for row in rows}


def _origins(out: Path, **lists: dict[str, Location]) -> dict[str, str]:
    files = {location.file for locations in lists.values() for location in locations.values()}
    relative = {file: _relative(Path(file), out) for file in files}
    return {
        f"{key}/{name}": f"{relative[location.file]}:{location.line}"
        for key, locations in lists.items()
        for name, location in locations.items()
    }


def _relative(path: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return path.absolute().as_posix()
