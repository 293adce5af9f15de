"""`plan diff`: did the work stay inside the plan's paths, and which items did it leave alone?"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from burden.capture.git.command import run_git
from burden.capture.git.work_tree import (
    changed_files,
    commit_before,
    find_commit,
    fork_point,
    head_commit,
    repository_root,
)
from burden.core.findings import Finding, Rule, has_error
from burden.core.report import Report, count
from burden.core.status import pass_if
from burden.plan.loaded import LoadedPlan
from burden.plan.model import WorkItem
from burden.plan.paths import ForbiddenPaths, is_inside
from burden.plan.rules.requirements import SCOPE_WRONG
from burden.plan.run.loading import NO_COMMIT
from burden.plan.run.planning_files import planning_files

WORK_NONE = Rule(
    "WORK-NONE",
    "Nothing in the plan's paths has changed, so there is no work to accept.",
    "Do the work first. If it is already committed, give the commit that it started from with --base.",
)
WORK_UNTOUCHED = Rule(
    "WORK-UNTOUCHED",
    "None of a work item's files has changed. If the item is ticked, the plan claims work that is not there.",
    "Do the item or untick it, or correct its files.",
)
BASE_ASSUMED = Rule(
    "BASE-ASSUMED",
    "The plan names no commit, so work that was committed before the plan was not seen.",
    "Give the commit or branch that the work started from with --base.",
    "warning",
)
_UNPLANNED_FIX = "Take the change back, or add the path to a work item and grade the plan again."
_FORBIDDEN_FIX = "Take the change back. Only the operator can widen the scope."


def diff_report(loaded: LoadedPlan, repo: Path, base: str | None, command: Sequence[str]) -> Report:
    root = repository_root(repo)
    known = fork_point(root, base) if base else _base_of(loaded, root)
    commit = known or head_commit(root)
    planned = {path for item in loaded.plan.work_items for path in item.paths}
    changed = changed_files(root, commit)
    own = planning_files(loaded, root, changed)
    work = [name for name in changed if name not in own]
    forbidden = _forbidden(loaded, work)
    outside = [name for name in work if name in forbidden or not is_inside(name, planned)]
    # An item may well be to edit a source, or a page of the plan's own folder.
    untouched = _untouched(loaded, changed)
    findings = [
        SCOPE_WRONG.finding(
            f"{_shown(name)} changed, and " + forbidden.get(name, "is in no work item's paths."),
            _shown(name),
            fix=_FORBIDDEN_FIX if name in forbidden else _UNPLANNED_FIX,
        )
        for name in outside
    ]
    if not any(is_inside(name, planned) for name in work):
        findings.append(WORK_NONE.finding(f"No file in the plan's paths has changed since {commit[:12]}."))
    findings += _untouched_findings(loaded, untouched)
    if not known:
        findings.append(BASE_ASSUMED.finding("Only uncommitted changes were compared with the plan."))
    elif not base and loaded.context.repository.commit == NO_COMMIT and (trunk := _left_before(root, commit)):
        findings.append(BASE_ASSUMED.finding(f"Commits after {trunk} and before the plan were not seen."))
    headline = (
        f"{count(len(work), 'file')} changed since {commit[:12]}, {len(outside):,} outside the plan's paths."
    )
    data = {
        "commit": commit,
        "changed": [*map(_shown, work)],
        "outside": [*map(_shown, outside)],
        "forbidden": [*map(_shown, forbidden)],
        "planningFiles": sorted(map(_shown, own)),
        "untouched": [
            {"id": item.id, "title": item.title, "ticked": item.id in loaded.ticked, "paths": item.paths}
            for item in untouched.values()
        ],
    }
    return Report(
        "plan.diff",
        pass_if(not has_error(findings)),
        headline + (f" {count(len(untouched), 'work item')} untouched." if untouched else ""),
        findings,
        data,
        next_command=command if has_error(findings) else (),
        grouped=True,
    )


def _base_of(loaded: LoadedPlan, root: Path) -> str | None:
    """The context's commit comes first, since a plan could move its own past the work."""
    written = loaded.context.repository.commit
    if loaded.stored_context:
        document, steps = loaded.documents["context"], ("repository", "commit")
    else:
        document, steps = loaded.documents["plan"], ("binding", "repositoryCommit")
        if loaded.is_markdown and written == NO_COMMIT:
            return commit_before(root, loaded.files[0])
    if commit := find_commit(root, written):
        return commit
    message = (
        f"`{written}` is not the id of a commit in {root}. "
        "Check --repo, or give --base; in a shallow clone, run `git fetch --unshallow`."
    )
    raise document.error(steps, message, "USAGE")


def _left_before(root: Path, commit: str) -> str | None:
    """The main branch, if this one had left it before the commit."""
    for trunk in ("main", "master", "origin/HEAD"):
        ahead = run_git(root, "rev-list", "-1", commit, "--not", trunk, "--")
        if ahead.returncode == 0:
            return trunk if ahead.stdout else None
    return None


def _forbidden(loaded: LoadedPlan, names: list[str]) -> dict[str, str]:
    """By file, why the operator rules it out."""
    context = loaded.context
    covered = {ref for row in loaded.plan.requirements for ref in row.clause_refs}
    taken = {row.exclusion_ref for row in loaded.plan.non_goals}
    excluded = [
        row for row in context.candidate_exclusions if row.id in taken or row.clause_ref not in covered
    ]
    ruled_out = ForbiddenPaths([*context.scope.forbidden, *(path for row in excluded for path in row.paths)])
    reasons = {}
    for name in names:
        if path := ruled_out.overlap(name):
            reasons[name] = f"the context rules out `{path}`."
        elif not is_inside(name, context.scope.allowed):
            reasons[name] = "is outside the paths that the context allows."
    return reasons


def _untouched(loaded: LoadedPlan, changed: list[str]) -> dict[int, WorkItem]:
    """By position in the plan, ticked ones first."""
    touched = {".", *changed} if changed else set()
    touched.update(folder.as_posix() for name in changed for folder in Path(name).parents)
    found = [
        row for row in enumerate(loaded.plan.work_items) if row[1].paths and touched.isdisjoint(row[1].paths)
    ]
    return dict(sorted(found, key=lambda row: row[1].id not in loaded.ticked))


def _untouched_findings(loaded: LoadedPlan, untouched: dict[int, WorkItem]) -> Iterator[Finding]:
    for index, item in untouched.items():
        is_ticked = item.id in loaded.ticked
        paths = ", ".join(f"`{path}`" for path in item.paths)
        finding = WORK_UNTOUCHED.finding(
            f"{item.id} is {'ticked, but' if is_ticked else 'not begun:'} nothing changed in {paths}.",
            "plan",
            pointer=f"/workItems/{index}",
            fix=None if is_ticked else "Do the item, or take it out of the plan.",
            severity="error" if is_ticked else "warning",
        )
        yield loaded.locate(finding)


def _shown(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
