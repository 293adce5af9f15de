"""The inventory of a folder or an archive, by skill."""

import hashlib
import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from burden.core.errors import InputError
from burden.core.tree import Tree, scan
from burden.skill.audit.files import read_file, read_scripts
from burden.skill.audit.model import AUTOMATIC, KINDS, Call, Context, Item, Notes
from burden.skill.layout import SKILL_FILE
from burden.skill.plugin import MANIFESTS
from burden.skill.unpack import unzip

ROOT = "."
Inventory = dict[str, list[Item]]
"""By the folder of each skill or plugin. Files that belong to none are under the root."""

_ENDINGS = ("", ".py", "/__init__.py", ".js", ".mjs", ".ts", "/index.js")
_CLOSEST_FIRST = ("on-load", "hook", "hidden", "script", "text")


def inventory_at(path: Path, digests: bool = False) -> tuple[Inventory, Path]:
    """Also returns what its paths are relative to."""
    if path.name.lower() == SKILL_FILE.lower() and path.is_file():
        path = path.parent
    if path.is_dir():
        return inventory_of(scan(path), digests), path
    with tempfile.TemporaryDirectory() as folder:
        unzip(path, Path(folder))
        return inventory_of(scan(Path(folder)), digests), path


def inventory_of(tree: Tree, digests: bool = False) -> Inventory:
    owners = _owners(tree)
    read = {path: _read(tree, path) for path in tree.files}
    _follow(tree, read)
    items = [item for notes in read.values() for item in notes.items]
    if digests:
        items = [_with_digest(item, tree) if item.detail == "code" else item for item in items]
    for paths, why in ((tree.links, "a link, which was not followed"), (tree.special, "a pipe or a device")):
        items += [Item("unread", why, path, None, "script", "code") for path in paths]
    if (tree.root / ".git").exists():
        items.append(Item("unread", "git's own data, which is never installed", ".git", None, "text"))
    inventory: Inventory = {owner: [] for owner in sorted(owners)}
    for item in _once_each(items):
        owner = next((folder for folder in _folders_above(item.path) if folder in owners), ROOT)
        inventory.setdefault(owner, []).append(item)
    return inventory


def _with_digest(item: Item, tree: Tree) -> Item:
    """Of unread code, a comparison can tell only whether it changed."""
    with suppress(InputError):
        digest = hashlib.sha256(tree.read(item.path)).hexdigest()
        return item._replace(value=f"{item.value} (sha256 {digest[:32]})")
    return item


def _owners(tree: Tree) -> set[str]:
    """A SKILL.md within a skill is a part of that skill."""
    paths = [*tree.files, *tree.links]
    skills = {
        posixpath.dirname(p) or ROOT for p in paths if p.rpartition("/")[2].lower() == SKILL_FILE.lower()
    }
    plugins = {
        p.removesuffix(m).rstrip("/") or ROOT for p in paths for m in MANIFESTS if f"/{p}".endswith(f"/{m}")
    }
    if not skills and not plugins:
        message = f"There is no {SKILL_FILE} or plugin here or in any folder below. Check the path."
        raise InputError("SKILL-NOT-FOUND", message, tree.root)
    return {one for one in skills | plugins if one == ROOT or skills.isdisjoint(_folders_above(one))}


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path
    yield ROOT


def _read(tree: Tree, path: str, context: Context = "script", script: str | None = None) -> Notes:
    try:
        data = tree.read(path)
        return read_file(path, data, context) if script is None else read_scripts(path, data, context, script)
    except InputError as error:
        notes = Notes(path, "script")
        notes.unread(f"could not be read: {error.message}", None)
        return notes


def _follow(tree: Tree, read: dict[str, Notes]) -> None:
    """What a script does is as automatic as whatever starts it."""
    calls = [call for notes in read.values() for call in notes.calls if call.context in AUTOMATIC]
    reached: set[tuple[str, Context, str | None]] = set()
    while calls:
        call = calls.pop()
        path = _called(call, tree)
        if path and (path, call.context, call.script) not in reached:
            reached.add((path, call.context, call.script))
            notes = _read(tree, path, call.context, call.script)
            read[path].items.extend(item._replace(context=call.context) for item in notes.items)
            calls += [one._replace(context=call.context) for one in notes.calls]


def _called(call: Call, tree: Tree) -> str | None:
    """A variable or a substitution that opens the path may stand for any folder above the caller."""
    target = re.sub(r"^.*(?:[})`]|\$\w+)\"?/", "", call.target)
    for folder in _folders_above(call.path) if target else ():
        for ending in _ENDINGS:
            if (path := posixpath.normpath(posixpath.join(folder, target + ending))) in tree.files:
                return path
    return None


def _once_each(items: list[Item]) -> list[Item]:
    """Readers overlap. Of one thing at one place, keep the account that says the most."""
    kept: dict[tuple[object, ...], Item] = {}
    for item in sorted(items, key=lambda item: (_CLOSEST_FIRST.index(item.context), not item.detail)):
        kept.setdefault(item[:4], item)
    return sorted(
        kept.values(), key=lambda item: (KINDS.index(item.kind), item.path, item.line or 0, item.value)
    )
