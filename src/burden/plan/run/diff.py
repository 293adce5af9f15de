"""`plan diff`: did the work stay inside the plan's paths?"""

import os
from contextlib import suppress
from pathlib import Path

from burden.capture.git.work_tree import changed_files, find_commit, repository_root
from burden.core import limits
from burden.core.documents import YAML_SUFFIXES, read_document
from burden.core.errors import InputError
from burden.core.files import read_bytes
from burden.core.report import Report, count
from burden.core.status import pass_if
from burden.plan.documents import as_plan, read_context, read_decisions
from burden.plan.model import Context, Plan, binding_of
from burden.plan.paths import is_inside
from burden.plan.rules.requirements import SCOPE_WRONG
from burden.plan.run.live import is_plain_file, source_problem
from burden.plan.writing import CONTEXT_SCHEMA, PLAN_SCHEMA

_FIX = "Take the change back, or add the path to a work item and grade the plan again."
_LARGEST_PLANNING_FILE = 8 * limits.MIB


def diff_report(plan_path: Path, repo: Path) -> Report:
    document = read_document(plan_path)
    plan, root = as_plan(document), repository_root(repo)
    commit = find_commit(root, plan.binding.repository_commit)
    if commit is None:
        message = (
            f"`{plan.binding.repository_commit}` is not the id of a commit in {root}. "
            "Check --repo; in a shallow clone, run `git fetch --unshallow`."
        )
        raise document.error(("binding", "repositoryCommit"), message, "USAGE")
    planned = {path for item in plan.work_items for path in item.paths}
    changed = changed_files(root, commit)
    unplanned = [name for name in changed if not is_inside(name, planned)]
    own = _planning_files(plan, plan_path.resolve(), root, unplanned)
    work = [_shown(name) for name in changed if name not in own]
    outside = [_shown(name) for name in unplanned if name not in own]
    findings = [
        SCOPE_WRONG.finding(f"{name} changed, and is in no work item's paths.", name, fix=_FIX)
        for name in outside
    ]
    return Report(
        "plan.diff",
        pass_if(not outside),
        f"{count(len(work), 'file')} changed since {commit[:12]}, {len(outside):,} outside the plan's paths.",
        findings,
        {"commit": commit, "changed": work, "outside": outside, "planningFiles": sorted(map(_shown, own))},
        next_command=("burden", "plan", "diff", str(plan_path), "--repo", str(repo)) if outside else (),
        grouped=True,
    )


def _planning_files(plan: Plan, plan_path: Path, root: Path, names: list[str]) -> set[str]:
    """The plan, its context, their schemas, and the decisions and sources as the plan knew them."""
    documents = [
        root / name
        for name in names
        if name.lower().endswith((".json", *YAML_SUFFIXES)) and is_plain_file(root / name)
    ]
    contexts = {
        path: context
        for path in {*documents, *_documents_beside(plan_path)}
        if (context := _context_in(path)) and binding_of(context) == plan.binding
    }
    own = {plan_path, plan_path.with_name(PLAN_SCHEMA)}
    own.update(path for path in documents if path.parent == plan_path.parent and _context_in(path))
    for path, context in contexts.items():
        own.update(one for one in documents if _holds_decisions(one, context))
        own.add(path)
    own.update([path.with_name(CONTEXT_SCHEMA) for path in own])
    sources = [*plan.sources, *(source for context in contexts.values() for source in context.sources)]
    own.update(root / row.locator for row in sources if not source_problem(root, row.locator, row.digest))
    return {name for name in names if root / name in own}


def _documents_beside(path: Path) -> list[Path]:
    suffixes = (".json", *YAML_SUFFIXES)
    return [one for one in path.parent.iterdir() if one.suffix.lower() in suffixes and is_plain_file(one)]


def _context_in(path: Path) -> Context | None:
    with suppress(InputError):
        if _mentions(path, b"contextVersion"):
            return read_context(path)
    return None


def _holds_decisions(path: Path, context: Context) -> bool:
    with suppress(InputError):
        if context.decisions and _mentions(path, b"subject"):
            return read_decisions(path)[0] == context.decisions
    return False


def _mentions(path: Path, key: bytes) -> bool:
    """Spares parsing every data file that the work added."""
    return path.stat().st_size <= _LARGEST_PLANNING_FILE and key in read_bytes(path)


def _shown(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
