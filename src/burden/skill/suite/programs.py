"""A skill's scripts: how to start each, and whether asking one for `--help` is harmless."""

import ast
import sys
import warnings
from pathlib import PurePosixPath

from burden.core.tree import Tree
from burden.skill.contents import INTERPRETERS, entry_points


def script_commands(tree: Tree) -> dict[str, list[str]]:
    """Each script's path with the command that starts it. Those under `scripts/` come first."""
    commands = {}
    for relative in sorted(
        entry_points(tree), key=lambda path: (not path.startswith("scripts/"), path.count("/"))
    ):
        path = PurePosixPath(relative)
        interpreter = INTERPRETERS.get(path.suffix.lower())
        commands[relative] = [*filter(None, [interpreter]), f"{{skill}}/{relative}"]
    return commands


def answers_help(tree: Tree, path: str) -> bool:
    """It visibly uses argparse, and needs no package that this machine might lack."""
    module = _parse(tree, path) if path.endswith(".py") else None
    if module is None or "argparse" not in _imports(module):
        return False
    nodes = list(ast.walk(module))
    parses = any(isinstance(node, ast.Attribute) and node.attr == "parse_args" for node in nodes)
    hides_help = any(isinstance(node, ast.keyword) and node.arg == "add_help" for node in nodes)
    return parses and not hides_help and _needs_only_python(tree, path)


def python_imports(tree: Tree, path: str) -> set[str]:
    """Top-level names, less the standard library's."""
    module = _parse(tree, path)
    return _imports(module) - sys.stdlib_module_names - {"."} if module else set()


def _needs_only_python(tree: Tree, script: str) -> bool:
    seen, pending = {script}, [script]
    while pending:
        module = _parse(tree, pending.pop())
        if module is None:
            return False
        for name in _imports(module) - sys.stdlib_module_names:
            sibling = str(PurePosixPath(script).parent / f"{name}.py")
            if sibling not in tree.files:
                return False
            if sibling not in seen:
                seen.add(sibling)
                pending.append(sibling)
    return True


def _parse(tree: Tree, path: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(tree.read(path))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _imports(module: ast.Module) -> set[str]:
    names = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            names |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add("." if node.level else (node.module or "").partition(".")[0])
    return names
