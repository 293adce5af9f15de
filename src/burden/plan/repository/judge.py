"""Is each thing that a plan changes or runs in the repository, or made by the plan in time?"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache

from burden.core.findings import Finding, Rule, Severity
from burden.plan.model import Plan, WorkItem
from burden.plan.paths import ROOT, is_inside, is_plan_path
from burden.plan.repository.intent import intent_of, only_changes, speaks_of_making
from burden.plan.repository.manifests import MAKEFILES, has_script, has_target
from burden.plan.repository.needs import TEST_PATH, Need, needs_of
from burden.plan.repository.tree import Tree, ending_in, named

PATH_MISSING = Rule(
    "PATH-MISSING",
    "A work item changes a file that is not in the repository, and that no earlier item makes.",
    "Correct the path. If the file is new, say so in the item that makes it: Create `path`.",
)
COMMAND_MISSING = Rule(
    "COMMAND-MISSING",
    "A proof runs a program, script, target or test file that is not there, so it can never pass.",
    "Correct the command, or list the file that it needs in the work item that makes it.",
)
_FROM_ROOT = "Write each path from the repository's root, or start the command with `cd FOLDER &&`."

# The machine that grades need not be the one that does the work, so it need not have these.
_COMMON_PROGRAM = re.compile(
    r"\.|:|\[|cd|pushd|popd|source|export|set|unset|exit|return|eval|read|wait|trap|local|command|type|alias"
    r"|shopt|ulimit|umask|python[\d.]*|py|pip3?|pytest|uvx?|poetry|tox|ruff|mypy|node|np[mx]|pnpm|yarn|bunx?|deno"
    r"|go|gofmt|cargo|rustc|make|cmake|ctest|java|mvn|gradle|dotnet|swift|xcodebuild|flutter|dart|ruby|bundle"
    r"|php|composer|mix|git|gh|docker|docker-compose|kubectl|helm|terraform|curl|wget|jq|rg|psql|sqlite3|open"
)
_INSTALLED = re.compile(r"(?:^|/)(?:\.?venv|node_modules|vendor/bin)/")
_DEPENDENCIES = ("package.json", "pyproject.toml", "setup.py", "requirements.txt", "Cargo.toml", "go.mod")


def repository_findings(
    plan: Plan, tree: Tree, texts: Mapping[str, str], ticked: Collection[str] = ()
) -> list[Finding]:
    """`texts` has each work item's own words by its id, and under `""` those of the rest of the plan."""
    work = _Work(plan, texts)
    return [*_missing_paths(work, tree, ticked), *_missing_needs(work, tree)]


class _Work:
    def __init__(self, plan: Plan, texts: Mapping[str, str]) -> None:
        self.plan, self.texts = plan, texts
        self.position = {item.id: index for index, item in enumerate(plan.work_items)}
        self.waits_for: dict[str, list[str]] = {}
        self.precedes: dict[str, list[str]] = {}
        for edge in plan.dependencies.edges:
            self.waits_for.setdefault(edge.to, []).append(edge.from_)
            self.precedes.setdefault(edge.from_, []).append(edge.to)

    def text(self, item: WorkItem) -> str:
        return self.texts.get(item.id, item.title)

    def up_to(self, ids: Collection[str]) -> list[WorkItem]:
        """These, what they wait for, and what is listed above them and does not wait for them."""
        known = [name for name in ids if name in self.position]
        if not known:
            return self.plan.work_items
        last = max(known, key=self.position.__getitem__)
        before, after = _reached(known, self.waits_for), _reached([last], self.precedes)
        return [
            item
            for index, item in enumerate(self.plan.work_items)
            if item.id in before or (index < self.position[last] and item.id not in after)
        ]

    def makes(self, items: list[WorkItem], path: str) -> bool:
        """An item that lists a file makes it, unless it says that the file is there already."""
        for item in items:
            text = self.text(item)
            intent = intent_of(path, text) if path in text else ""
            if intent == "makes" or (
                not intent and any(f"{own}/".startswith(f"{path}/") for own in item.paths)
            ):
                return True
        return False


def _reached(starts: list[str], links: Mapping[str, list[str]]) -> set[str]:
    found, pending = set(starts), list(starts)
    while pending:
        new = set(links.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def _missing_paths(work: _Work, tree: Tree, ticked: Collection[str]) -> Iterator[Finding]:
    for index, item in enumerate(work.plan.work_items):
        paths = [path for path in item.paths if is_plan_path(path)]
        missing = [path for path in paths if not tree.exists(path)]
        # A ticked item may have deleted or moved its files.
        for path in missing if item.id not in ticked else ():
            text = work.text(item)
            intent = intent_of(path, text) or intent_of(path, work.texts.get("", ""))
            is_change = intent == "changes" or (only_changes(item.title) and missing == paths)
            if intent == "makes" or (not is_change and (speaks_of_making(text) or TEST_PATH.search(path))):
                continue
            earlier = [one for one in work.up_to([item.id]) if one is not item]
            if work.makes(earlier, path) or tree.is_ignored(path):
                continue
            pointer = f"/workItems/{index}/paths/{item.paths.index(path)}"
            if found := ending_in(path, tree.files):
                message = f"{item.id} names `{path}`, which is not at the root. There is `{found}`."
                yield PATH_MISSING.finding(
                    message, "plan", pointer=pointer, fix=_FROM_ROOT, severity="warning"
                )
                continue
            severity: Severity = "error" if is_change else "warning"
            message = (
                f"{item.id} {'changes' if is_change else 'names'} `{path}`, which is not in the repository, "
                "and no item up to it says that it makes it."
            )
            yield PATH_MISSING.finding(message, "plan", pointer=pointer, severity=severity)


def _missing_needs(work: _Work, tree: Tree) -> Iterator[Finding]:
    needs, is_there = (
        cache(lambda line: [*dict.fromkeys(needs_of(line))]),
        cache(lambda n: _is_there(n, tree)),
    )
    for index, row in enumerate(work.plan.verification):
        for need in needs(row.command) if row.command else ():
            if is_there(need) or _is_planned(need, work, work.up_to(row.work_item_refs), tree):
                continue
            pointer = f"/verification/{index}/command"
            what = f"the {need.kind.replace('filter', 'file')} `{need.name or 'all'}`"
            if found := _elsewhere(need, work, tree):
                message = f"{row.id} runs {what}, which is not where the command looks. There is `{found}`."
                yield COMMAND_MISSING.finding(
                    message, "plan", pointer=pointer, fix=_FROM_ROOT, severity="warning"
                )
                continue
            where = f"`{need.manifest}`" if need.manifest else "the repository"
            absent = "not installed, nor named in" if need.kind == "program" else "not in"
            message = f"{row.id} runs {what}, which is {absent} {where}, and no item up to it makes it."
            yield COMMAND_MISSING.finding(message, "plan", pointer=pointer)


def _manifests(need: Need) -> list[str]:
    folder, name = posixpath.split(need.manifest)
    return [posixpath.join(folder, one) for one in (MAKEFILES if name == "Makefile" else [name])]


def _is_there(need: Need, tree: Tree) -> bool:
    match need.kind:
        case "program":
            if need.manifest and not tree.exists(need.manifest):
                return True
            return bool(_COMMON_PROGRAM.fullmatch(need.name)) or tree.has_program(need.name)
        case "test filter":
            return any(need.name in path for path in tree.files)
        case "make target":
            makefile = next(filter(tree.exists, _manifests(need)), None)
            return has_target(tree, makefile, need.name) if makefile else tree.is_ignored(need.manifest)
        case "package script":
            manifests = [need.manifest] if need.manifest else named(["package.json"], tree.files)
            return any(has_script(tree, manifest, need.name) for manifest in manifests)
    return tree.exists(need.name) or bool(_INSTALLED.search(need.name)) or tree.is_ignored(need.name)


def _is_planned(need: Need, work: _Work, items: list[WorkItem], tree: Tree) -> bool:
    paths = {path for item in items for path in item.paths} - {ROOT}
    if need.kind == "program":
        # A change to the dependencies may bring it, if the item speaks of it outside a command.
        word = re.compile(rf"(?<![\w-])(?<!Run: `){re.escape(need.name)}(?![\w-])", re.IGNORECASE)
        installs = (item for item in items if named(_DEPENDENCIES, item.paths))
        return any(word.search(work.text(item)) for item in installs) or bool(named([need.name], paths))
    if need.kind in ("make target", "package script"):
        if not need.manifest:
            return bool(named(["package.json"], paths))
        is_new = not any(map(tree.exists, _manifests(need)))
        return any(one in paths or (is_new and is_inside(one, paths)) for one in _manifests(need))
    if need.kind == "test filter" and any(need.name in path for path in paths):
        return True
    return (
        is_inside(need.name, paths - {need.name})
        or work.makes(items, need.name)
        or intent_of(need.name, work.texts.get("", "")) == "makes"
    )


def _elsewhere(need: Need, work: _Work, tree: Tree) -> str | None:
    """A plan often says only once, in prose, which folder its commands run in."""
    planned = {path for item in work.plan.work_items for path in item.paths}
    if need.kind in ("script", "test file"):
        return ending_in(need.name, [*tree.files, *planned])
    if not need.manifest or any(map(tree.exists, _manifests(need))):
        return None
    names = [posixpath.basename(one) for one in _manifests(need)]
    others = (one for one in named(names, tree.files) if _is_there(need._replace(manifest=one), tree))
    return next(others, None) or next(iter(named(names, planned - {*_manifests(need)})), None)
