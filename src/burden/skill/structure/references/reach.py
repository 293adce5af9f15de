"""Which files a file leads to: those that it names, those in a folder that it names, and its imports."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from burden.core.tree import Tree

WORD = r"[\w./@+%-]+"
_QUOTED_NAME = r"""["'`(]([\w.-]++)["'`)]"""
_PYTHON_IMPORT = (
    r"(?m)^[ \t>]*+(?:from +([\w.]++) +import *(\([^()]*+\)|[\w ,*]++)|import +([\w., ]++))|-m +([\w.]++)"
)
_JAVASCRIPT_IMPORT = r"""\b(?:from|import|require)[ (]{1,3}["'](\.[^"'\n]{0,200}+)["']"""
_WILDCARD = r"(?:\*|<[\w-]{1,40}>|\{\w{1,40}\})([\w-]{0,40}\.\w[\w.]{0,20})"
_MOST_PATTERNS = 100
_JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts")


class Reach:
    def __init__(self, tree: Tree) -> None:
        self._files = tree.files
        self._sorted = sorted(tree.files)
        self._paths = {*tree.files, *tree.folders}
        # Every way to end a path: `a/b/c.md` is found by itself, by `b/c.md` and by `c.md`.
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._spaced: dict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            steps = path.split("/")
            for index in range(len(steps)):
                self._by_ending["/".join(steps[index:])].append(path)
            if path in tree.files:
                self._by_stem[posixpath.splitext(path)[0]].append(path)
            words = re.findall(WORD, steps[-1])
            if words and words != [steps[-1]]:
                self._spaced[max(words, key=len).rstrip(".")].append(path)
        self._by_lower_name = {name.lower(): name for name in map(posixpath.basename, self._sorted)}
        self._followed: set[str] = set()

    def walk(self, starts: Iterable[str], read_text: Callable[[str], str | None]) -> set[str]:
        pending = [path for path in starts if path in self._paths]
        seen = set(pending)
        unseen_files = len(self._files.keys() - seen)
        while pending and unseen_files:
            path = pending.pop()
            is_file = path in self._files
            for found in self._leads(path, read_text(path) or "") if is_file else self._inside(path):
                if found not in seen:
                    seen.add(found)
                    pending.append(found)
                    unseen_files -= found in self._files
        return seen & self._files.keys()

    def imports(self, source: str, text: str) -> Iterator[str]:
        """The Python and JavaScript files that a text imports, which is less than all that it names."""
        yield from self._python_leads(source, re.sub(r"-m +[\w.]+", "", text))
        for written in set(re.findall(_JAVASCRIPT_IMPORT, text)):
            for folder in (posixpath.dirname(source), ""):
                stem = re.sub(r"\.[cm]?[jt]s\Z", "", _join(folder, written))
                if found := self._by_stem.get(stem) or self._by_stem.get(f"{stem}/index"):
                    yield from (path for path in found if path.endswith(_JAVASCRIPT))
                    break

    def _inside(self, folder: str) -> list[str]:
        # "0" is the character after "/".
        return self._sorted[bisect_left(self._sorted, folder + "/") : bisect_left(self._sorted, folder + "0")]

    def _leads(self, source: str, text: str) -> Iterator[str]:
        folder = posixpath.dirname(source)
        text = text.replace("\\", "/") if source.endswith(".md") else text
        words = set(re.findall(WORD, text))
        if not text.isascii():  # Chinese and Japanese put no space around a path.
            words.update(re.findall(WORD, text, re.ASCII))
        for word in words:
            if "." in word or "/" in word:
                yield from self._named(word, folder)
            elif word in self._by_ending:
                yield from (path for path in self._find(word, folder) if path in self._files)
        for word in self._spaced.keys() & {word.rstrip("./").rpartition("/")[2] for word in words}:
            yield from (path for path in self._spaced[word] if posixpath.basename(path) in text)
        # A folder's bare name is often an ordinary word, so it counts only in quotes.
        for name in set(re.findall(_QUOTED_NAME, text)) & self._by_ending.keys():
            yield from self._find(name, folder)
        yield from self._python_leads(source, text)
        if source.endswith(".md"):
            yield from self._fitting(text, folder)

    def _fitting(self, text: str, folder: str) -> Iterator[str]:
        """`spec_*.yaml` and `spec_<action>.yaml`. A bare `*.yaml` could be anybody's files."""
        for wildcard in islice(re.finditer(_WILDCARD, text), _MOST_PATTERNS):
            lead = text[max(0, wildcard.start() - 200) : wildcard.start()]
            parent, slash, start = re.split(r"[^\w./-]", lead)[-1].rpartition("/")
            for name in self._by_lower_name.values() if len(start) > 2 else ():
                if name.startswith(start) and name.endswith(wildcard[1].rstrip(".")):
                    yield from self._find(parent + slash + name, folder)

    def _python_leads(self, source: str, text: str) -> Iterator[str]:
        folder = posixpath.dirname(source)
        if "import" in text or "-m " in text:
            for module in set(_python_modules(text)):
                yield from self._imported(module, folder)
        while source.endswith(".py") and f"{folder}/__init__.py" in self._files:
            yield f"{folder}/__init__.py"
            folder = posixpath.dirname(folder)

    def _named(self, word: str, folder: str) -> list[str]:
        if "%" in word:
            from urllib.parse import unquote

            word = unquote(word)
        path = word.rstrip(".").strip("/").removeprefix("@")
        if path in ("", ".", "..") or word.startswith("//"):
            return []
        parent, slash, name = path.rpartition("/")
        if name in self._by_ending:
            return self._find(path, folder)
        # `FORMS.md` leads a reader to `forms.md`. REF-BROKEN tells of the spelling.
        if "." in name and (right := self._by_lower_name.get(name.lower())):
            return self._find(parent + slash + right, folder)
        if "/" not in path:
            return []
        # JavaScript leaves the extension out, and TypeScript writes `.js` for `.ts`.
        stem = path.removesuffix(".js")
        return self._by_stem.get(_join(folder, stem)) or self._by_stem.get(_join("", stem), [])

    def _find(self, path: str, folder: str) -> list[str]:
        exact = [place for place in (_join(folder, path), _join("", path)) if place in self._paths]
        if exact:
            return exact
        steps = [step for step in path.split("/")[-64:] if step not in (".", "..")]
        ending = "/".join(steps)
        if ending in self._by_ending:
            return self._once(ending)
        # What stands before the bundle's own path is where the skill is installed, or a variable.
        return [rest for index in range(1, len(steps)) if (rest := "/".join(steps[index:])) in self._paths][
            :1
        ]

    def _imported(self, module: str, folder: str) -> Iterator[str]:
        name = module.lstrip(".")
        dots = len(module) - len(name)
        stem = "../" * (dots - 1) + name.replace(".", "/")
        for path in (f"{stem}.py", f"{stem}/__init__.py", f"{stem}/__main__.py"):
            if _join(folder, path) in self._files:
                yield _join(folder, path)
            elif not dots and path in self._by_ending:
                yield from self._once(path)

    def _once(self, ending: str) -> list[str]:
        """Many files may share a name, and many may say it: listing them again would be quadratic."""
        if ending in self._followed:
            return []
        self._followed.add(ending)
        return self._by_ending[ending]


def _python_modules(text: str) -> Iterator[str]:
    for package, members, modules, main in re.findall(_PYTHON_IMPORT, text):
        if package:
            yield package
            prefix = package[:200].removesuffix(".") + "."
            yield from (prefix + member for member in re.findall(r"\w+", members))
        else:
            yield from (module.split()[0] for module in (modules or main).split(",") if module.strip())


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
