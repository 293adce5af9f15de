"""What a skill says that it needs, and the commands that install it."""

import json
import re
import shlex
import tomllib
from pathlib import PurePosixPath
from typing import NamedTuple

from burden.core.scripts import SCRIPT_BLOCK as SCRIPT_BLOCK
from burden.core.tree import Tree
from burden.skill.contents import INTERPRETERS, is_test, scripts
from burden.skill.suite.programs import python_imports

_OF_OTHERS = re.compile(
    r"(?:^|/)(?:evals|tests?|fixtures|assets|templates?|examples?|references?|node_modules|\.?venv)/"
)
_REQUIREMENTS = re.compile(r"requirements(?![-_.](?:dev|test))[\w.-]*\.txt")
_NODE_IMPORT = re.compile(
    r"""(?m)(?:\b(?:require|import)\(|^(?:import|export|\})[^'"\n]*\bfrom |^import )"""
    r"""["']((?:@[\w.-]+/)?\w[\w.-]*)["'/]"""
)
_NODE_OWN = re.compile(
    "assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns|events|fs|http[s2]?"
    "|inspector|module|net|os|path|perf_hooks|process|punycode|querystring|readline|repl|stream"
    "|string_decoder|timers|tls|tty|url|util|v8|vm|worker_threads|zlib"
)
_PACKAGE_OF = {
    "PIL": "pillow",
    "yaml": "pyyaml",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "fitz": "pymupdf",
    "sklearn": "scikit-learn",
    **{name: f"python-{name}" for name in ("docx", "pptx", "dateutil", "dotenv")},
}


class Needs(NamedTuple):
    declared: list[str]
    """Commands."""
    modules: list[str]
    """Those that scripts import, and nothing declares."""
    guessed: list[str]
    """Commands that may install those."""


def needs_of(tree: Tree) -> Needs:
    shipped = [path for path in scripts(tree) if not is_test(path) and not _OF_OTHERS.search(path)]
    projects = [command for path in tree.files if (command := _install(tree, PurePosixPath(path)))]
    blocks = {path: found[1] for path in shipped if (found := SCRIPT_BLOCK.search(_text(tree, path)))}
    inline = [
        f"uv sync --script {_quoted(path)}"
        for path, block in blocks.items()
        if re.search(r"""(?m)^# dependencies *= *\[[^\]]*["']""", block)
    ]
    python: set[str] = set()
    node: set[str] = set()
    for path in shipped:
        if path.endswith(".py") and path not in blocks:
            python |= python_imports(tree, path)
        elif INTERPRETERS.get(PurePosixPath(path).suffix) == "node":
            node |= {
                name for name in _NODE_IMPORT.findall(_text(tree, path)) if not _NODE_OWN.fullmatch(name)
            }
    python -= {
        part.removesuffix(".py") for path in tree.files if path.endswith(".py") for part in path.split("/")
    }
    if any(command.startswith(("pip", "uv")) for command in projects):
        python.clear()
    if not all(command.startswith(("pip", "uv")) for command in projects):
        node.clear()
    packages = {"pip": sorted(_PACKAGE_OF.get(name, name) for name in python), "npm": sorted(node)}
    guessed = [shlex.join([installer, "install", *names]) for installer, names in packages.items() if names]
    # A lock file's versions go in first, and what follows keeps them where it can.
    return Needs([*sorted(projects, reverse=True), *inline], sorted(python | node), guessed)


def _install(tree: Tree, path: PurePosixPath) -> str | None:
    if _OF_OTHERS.search(str(path)):
        return None
    folder = _quoted(str(path.parent))
    if _REQUIREMENTS.fullmatch(path.name):
        return f"pip install -r {_quoted(str(path))}"
    try:
        if path.name == "pyproject.toml":
            project = tomllib.loads(_text(tree, str(path))).get("project", {})
            if project.get("dependencies") or "dependencies" in project.get("dynamic", ()):
                return f"uv sync --project {folder}"
        if path.name == "package.json":
            package = json.loads(_text(tree, str(path)))
            if package.get("dependencies") or package.get("devDependencies"):
                command = (
                    "npm ci" if str(path.with_name("package-lock.json")) in tree.files else "npm install"
                )
                return command if folder == "." else f"(cd {folder} && {command})"
    except (ValueError, AttributeError, TypeError, RecursionError):
        pass  # It declares nothing that an installer could read, so the imports are named instead.
    return None


def _quoted(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def _text(tree: Tree, path: str) -> str:
    return tree.read(path).decode("utf-8-sig", errors="replace")
