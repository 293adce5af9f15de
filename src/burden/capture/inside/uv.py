#!/usr/bin/env python3
"""Stands in for uv in a trial. uv itself needs its index, and writes beside the project that it runs."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, NoReturn

SCRIPT_BLOCK = re.compile(r"(?m)^# /// script\r?\n((?:#(?: .*)?\r?\n)+?)# ///\r?$")
"""PEP 723."""
_TAKES_A_VALUE = re.compile(
    r"-[pwfiPC]|--(with(-requirements|-editable)?|project|directory|python(-preference|-platform)?|from|package"
    r"|(no-|only-)?(extra|group)|(env|config)-file|(default-)?index|(extra-)?index-url|index-strategy|find-links"
    r"|exclude-newer|cache-dir|color|link-mode|prerelease|resolution|(upgrade|refresh|reinstall)-package)"
)
Options = dict[str, list[str]]


def main(words: list[str]) -> None:
    options: Options = {}
    words = _after_options(["tool", "run", *words] if sys.argv[0].endswith("uvx") else words, options)
    if words[:1] in (["run"], ["sync"]):
        _run(_after_options(words[1:], options), options, starts=words[0] == "run")
    elif words[:1] == ["pip"]:
        _start([sys.executable, "-m", "pip", *(word for word in words[1:] if word != "--system")])
    elif words[:2] in (["tool", "run"], ["tool", "install"]) and (tool := _after_options(words[2:], options)):
        name = re.split(r"[@=<>\[]", tool[0])[0]
        if not shutil.which(name):
            _provide(options.get("--from", [name]), [], isolate=False)
        if words[1] == "run":
            _start([name, *tool[1:]])
    elif options.keys() & {"--version", "-V"}:
        print("uv (Burden's stand-in)")
    else:
        sys.exit(f"error: a trial's uv has only run, sync, pip and tool, not `{' '.join(words)}`.")


def _after_options(words: list[str], options: Options) -> list[str]:
    words = list(words)
    while words and words[0].startswith("-") and words[0] != "-":
        name, has_value, value = words.pop(0).partition("=")
        if name == "--":
            break
        if not has_value and words and _TAKES_A_VALUE.fullmatch(name):
            value = words.pop(0)
        options.setdefault(name, []).append(value)
    return words


def _run(words: list[str], options: Options, *, starts: bool) -> None:
    os.chdir(options.get("--directory", ["."])[-1])
    target = Path(words[0] if words else "")
    is_script = words[:1] == ["-"] or target.suffix == ".py" or bool(options.keys() & {"--script", "-s"})
    block = _block_of(target) if is_script or (words and "/" in words[0]) else None
    wanted = [
        one
        for key in ("--with", "-w")
        for value in options.get(key, [])
        for one in re.split(r",\s*(?=[A-Za-z])(?![^[]*\])", value)
    ]
    for file in map(Path, options.get("--with-requirements", [])):
        lines = re.findall(r"(?m)^[A-Za-z0-9][^#\\\n]*", file.read_text())
        wanted += (_block_of(file) or {"dependencies": lines}).get("dependencies", [])
    optional: list[str] = []
    project = None if block is not None or "--no-project" in options else _project_of(target, options)
    if project:
        document = _toml((project / "pyproject.toml").read_text())
        block = document["project"]
        groups = [
            *document.get("dependency-groups", {}).values(),
            *block.get("optional-dependencies", {}).values(),
        ]
        groups.append(document.get("tool", {}).get("uv", {}).get("dev-dependencies", []))
        optional = [one for group in groups for one in group if isinstance(one, str)]
        if (
            "build-system" in document
        ):  # Its own code is not in the environment, where an edit would not reach.
            _put_first("PYTHONPATH", project, project / "src")
        if entry := block.get("scripts", {}).get(str(target)):
            module, _, function = entry.partition(":")
            words = ["python3", "-c", f"import sys, {module} as m; sys.exit(m.{function}())", *words[1:]]
    _provide([*wanted, *(block or {}).get("dependencies", [])], optional, isolate=block is not None)
    for file in map(Path, options.get("--env-file", [])):
        for name, value in re.findall(r"""(?m)^(?:export )?(\w+)=["']?(.*?)["']?$""", file.read_text()):
            os.environ.setdefault(name, value)
    if options.keys() & {"-m", "--module"}:
        words = ["python3", "-m", *words]
    elif is_script or words[:1] == ["python"] or (block is not None and not project):
        words = ["python3", *words[words[:1] == ["python"] :]]
    if starts:
        _start(words or ["python3"])


def _block_of(script: Path) -> dict[str, Any] | None:
    found = SCRIPT_BLOCK.search(script.read_text(errors="replace")) if script.is_file() else None
    return _toml(re.sub(r"(?m)^# ?", "", found[1])) if found else None


def _project_of(target: Path, options: Options) -> Path | None:
    starts = [*options.get("--project", []), *([str(target.parent)] if target.is_file() else []), "."]
    files = (folder / "pyproject.toml" for start in starts for folder in Path(start, "_").resolve().parents)
    return next(
        (file.parent for file in files if file.is_file() and "project" in _toml(file.read_text())), None
    )


def _provide(wanted: list[str], optional: list[str], *, isolate: bool) -> None:
    found, missing = _closure(wanted)
    if missing:
        # uv would ask its index now, and the watcher must see that.
        folder = Path(tempfile.mkdtemp())
        pip = [sys.executable, "-m", "pip", "install", "-q", "--retries=0", f"--target={folder}", *missing]
        if subprocess.run(pip, capture_output=True, check=False).returncode:
            sys.exit(f"error: {', '.join(missing)} is not installed. Install it in environment.prepare.")
        _put_first("PYTHONPATH", folder)
        _put_first("PATH", folder / "bin")
    found += _closure(optional)[0]
    if isolate and all(package.files for package in found):
        # As under uv, an import that is not declared must fail.
        root = Path(tempfile.mkdtemp())
        venv.create(root, symlinks=True)
        site = next(root.glob("lib/*/site-packages"))
        tops = {file.parts[0]: package for package in found for file in package.files or ()}
        for name in tops.keys() - {"..", "__pycache__"}:
            (site / name).symlink_to(str(tops[name].locate_file(name)))
        _put_first("PATH", root / "bin")


def _closure(wanted: list[str]) -> tuple[list[metadata.Distribution], list[str]]:
    """The installed packages that these need, and the requirements that none meets."""
    found, missing, seen = [], [], set()
    pending = [(text, "") for text in wanted]
    while pending:
        text, extra = item = pending.pop()
        one = _library("packaging.requirements", "pip._vendor.packaging.requirements").Requirement(text)
        if item in seen or (one.marker and not one.marker.evaluate({"extra": extra})):
            continue
        seen.add(item)
        package = next(iter(metadata.distributions(name=one.name)), None)
        if package and one.specifier.contains(package.version, prereleases=True):
            found.append(package)
            pending += [(needed, extra) for needed in package.requires or () for extra in ("", *one.extras)]
        else:
            missing.append(text.partition(";")[0].strip())
    return found, missing


def _library(*names: str) -> Any:
    for name in names:
        try:
            return import_module(name)
        except ImportError:
            continue
    sys.exit("error: `uv run` needs pip here, and this python3 has none. Install pip, or python3-venv.")


def _toml(text: str) -> dict[str, Any]:
    return dict(_library("tomllib", "pip._vendor.tomli").loads(text))


def _put_first(variable: str, *folders: Path) -> None:
    os.environ[variable] = ":".join(filter(None, [*map(str, folders), os.environ.get(variable)]))


def _start(words: list[str]) -> NoReturn:
    os.execvp(words[0], words)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (OSError, ValueError) as error:
        sys.exit(f"error: uv {' '.join(sys.argv[1:])}: {error}")
