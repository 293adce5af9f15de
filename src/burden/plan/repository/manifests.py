"""The targets of a Makefile, and the scripts of a package.json."""

import json
import posixpath
import re

from burden.plan.repository.tree import Tree

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"^([^\s#:=][^\n#:=]*):(?!:?=)", re.MULTILINE)
_INCLUDE = re.compile(r"^ *[-s]?include +([^\n#]+)", re.MULTILINE)


def has_target(tree: Tree, makefile: str, target: str) -> bool:
    """True also where only make could tell, as when a variable names the targets."""
    folder = posixpath.dirname(makefile)
    if not target or tree.exists(posixpath.join(folder, target)):
        return True
    files = [makefile]
    for file in files:
        text = re.sub(r"\\\r?\n", " ", tree.read(file))
        for name in " ".join(_RULE.findall(text)).split():
            start, stem, end = re.sub(r"\$[({].*[)}]", "%", name).partition("%")
            if name in (target, ".DEFAULT") or (stem and target.startswith(start) and target.endswith(end)):
                return True
        for name in " ".join(_INCLUDE.findall(text)).split():
            path = posixpath.normpath(posixpath.join(folder, name))
            if re.search(r"[$*]|^/|^\.\./", path):
                return True
            if path not in files:
                files.append(path)
    return False


def has_script(tree: Tree, manifest: str, script: str) -> bool:
    try:
        return script in json.loads(tree.read(manifest))["scripts"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
