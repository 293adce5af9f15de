"""Any plan, in YAML, JSON or Markdown, with the context that its operator gave, or else with its own."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from burden.core.documents import YAML_SUFFIXES, Document, read_document
from burden.core.errors import InputError
from burden.core.files import decode, read_bytes
from burden.plan import model
from burden.plan.comments import cut_values
from burden.plan.documents import as_context, as_plan, read_decisions
from burden.plan.loaded import TYPED, LoadedPlan
from burden.plan.paths import ROOT

if TYPE_CHECKING:
    from burden.plan.reading.feature import Requirement

__all__ = ["LoadedPlan", "load"]

# A context must name a commit, and without a repository there is none to name.
NO_COMMIT = "unversioned"


class _Given(NamedTuple):
    """The operator's side."""

    context: Path | None
    goal: Path | None
    repo: Path | None
    decisions: Path | None
    allowed: Sequence[str]
    forbidden: Sequence[str]


def load(
    plan: Path,
    *,
    context: Path | None = None,
    goal: Path | None = None,
    repo: Path | None = None,
    decisions: Path | None = None,
    allowed: Sequence[str] = (),
    forbidden: Sequence[str] = (),
    text: str | None = None,
) -> LoadedPlan:
    """With `text`, that is the plan in Markdown, and `plan` only names it."""
    if context and (goal or decisions or allowed or forbidden):
        message = "A context holds the goal, decisions and scope. Give --context, or the others, not both."
        raise InputError("USAGE", message)
    given = _Given(context, goal, repo, decisions, allowed, forbidden)
    loaded = _typed(plan, given) if text is None and _is_typed(plan) else _markdown(plan, given, text)
    loaded.files += filter(None, (context, goal, decisions))
    loaded.stored_context = context is not None
    for document in (*loaded.documents.values(), *map(read_document, filter(None, [decisions]))):
        loaded.warnings += cut_values(document)
    return loaded


def _is_typed(plan: Path) -> bool:
    suffix = plan.suffix.lower()
    if plan.is_dir() or suffix in (".md", ".markdown"):
        return False
    # A pipe can be read only once, so it is not looked into.
    is_known = suffix in (*YAML_SUFFIXES, ".json") or not plan.is_file()
    return is_known or decode(read_bytes(plan), plan).lstrip().startswith("{")


def _typed(path: Path, given: _Given) -> LoadedPlan:
    document = read_document(path)
    plan = as_plan(document)
    # It cites the goal by its path in the repository, as `plan context` does.
    context, source = _operators(
        given._replace(repo=given.repo or (given.goal and given.goal.parent)), [path]
    )
    is_own = context is None
    commit = plan.binding.repository_commit
    if context is None:
        clauses = {
            ref: model.Clause(ref, row.statement, True)
            for row in plan.requirements
            for ref in row.clause_refs
        }
        sources = [model.Source(row.id, row.locator, row.digest, row.authority) for row in plan.sources]
        context = _bare(model.Goal(plan.id or path.name, plan.id, list(clauses.values())), sources)
    if source is None:
        context = _completed(context, given, commit)
    if is_own:
        plan = replace(plan, binding=model.binding_of(context))
    documents = {"plan": document, "context": source or _derived(context, given, path, is_own)}
    return LoadedPlan(plan, context, is_own, TYPED, path, [path], documents)


def _markdown(path: Path, given: _Given, text: str | None) -> LoadedPlan:
    from burden.plan.reading.binding import GOAL, bind, on_its_own, own_context
    from burden.plan.reading.folder import plan_files, read_feature, read_text

    context, source = _operators(given, plan_files(path)[1] if text is None else [path], text)
    clauses = _as_requirements(context, source, given) if context else []
    feature = (
        read_feature(path, clauses)
        if text is None
        else read_text(text.encode(errors="replace"), path, clauses)
    )
    files, is_own = list(feature.digests), context is None
    if context is None:
        stated = model.Source(GOAL, f"urn:burden:{feature.name}", feature.digests[files[0]], "authoritative")
        context = own_context(feature, [stated], "")
    pin = feature.pin
    if source is None:
        context = _completed(context, given, pin.commit if pin else "")
    plan = bind(on_its_own(feature) if is_own else feature, context)
    documents = {
        "plan": Document(msgspec.to_builtins(plan), str(files[0])),
        "context": source or _derived(context, given, files[0], is_own),
    }
    ticked = frozenset(task.id for task in feature.parsed.tasks if task.ticked)
    warnings = list(dict.fromkeys(feature.parsed.findings))
    return LoadedPlan(plan, context, is_own, feature.form, path, files, documents, ticked, warnings)


def _operators(
    given: _Given, own_files: list[Path], text: str | None = None
) -> tuple[model.Context | None, Document | None]:
    """The operator's context, and its document if it was stored. A goal that is part of the plan is none."""
    if given.context:
        document = read_document(given.context)
        return as_context(document), document
    if given.goal is None:
        return None, None
    goal, data = given.goal, read_bytes(given.goal)
    if any(os.path.exists(file) and os.path.samefile(file, goal) for file in own_files):
        return None, None
    if text is None and own_files[-1].is_file():
        text = decode(read_bytes(own_files[-1]), own_files[-1])
    if text is not None and text.split() == decode(data, goal).split():  # A copy of it.
        return None, None
    from burden.capture.git.work_tree import repository_of
    from burden.plan.goal import parse_goal
    from burden.plan.run.context import goal_source

    read = parse_goal(decode(data, goal), goal)
    root = given.repo and repository_of(given.repo)
    context = _bare(read.goal, [goal_source(goal, data, read.goal.revision_id, root)])
    origins = {key: f"{goal}:{line}" for key, line in read.lines.items()}
    return replace(context, ambiguities=read.questions, origins=origins), None


def _bare(goal: model.Goal, sources: list[model.Source]) -> model.Context:
    return model.Context(1, goal, [], model.Repository(""), sources, [], model.Scope([], []), [])


def _completed(context: model.Context, given: _Given, planned_at: str) -> model.Context:
    """It is for the commit that the plan names, which a look at the repository then checks."""
    scope = model.Scope([ROOT], [])
    if given.repo or given.allowed or given.forbidden:  # These imports are a tenth of a plain grade's time.
        from burden.capture.git.work_tree import head_commit
        from burden.plan.run.context import scope_of

        scope = scope_of(given.allowed, given.forbidden)
        planned_at = planned_at or (head_commit(given.repo) if given.repo else "")
    decisions, exclusions, questions = read_decisions(given.decisions) if given.decisions else ([], [], [])
    return replace(
        context,
        decisions=decisions,
        repository=model.Repository(planned_at or NO_COMMIT),
        candidate_exclusions=exclusions,
        scope=scope,
        ambiguities=questions + context.ambiguities,
    )


def _derived(context: model.Context, given: _Given, plan: Path, is_own: bool) -> Document:
    """What has no line of the goal's came from the decisions."""
    path = given.decisions or (plan if is_own else given.goal)
    return Document(msgspec.to_builtins(context), str(path))


def _as_requirements(context: model.Context, source: Document | None, given: _Given) -> "list[Requirement]":
    from burden.plan.reading.blocks import Location
    from burden.plan.reading.feature import Requirement

    clauses = context.goal.clauses
    if source:
        from burden.core.yaml_text import Lines

        found = Lines(source.text)
        lines = [found.of(("goal", "clauses", at)) or 1 for at in range(len(clauses))]
    else:
        lines = [int(context.origins[f"clauses/{row.id}"].rpartition(":")[2]) for row in clauses]
    return [
        Requirement(row.id, row.text, Location(str(given.context or given.goal), line), [])
        for row, line in zip(clauses, lines, strict=True)
        if row.material
    ]
