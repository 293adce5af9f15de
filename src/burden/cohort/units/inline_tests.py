"""Rust keeps tests in the file of their code. The oracle holds those as files of their own."""

import re

from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.core.suite_results import is_test

_FOLDER = ".burden-verifier/inline/tests/"
_ATTRIBUTES = rb"(?:(?:\#\[|//)[^\n]*\n){0,20}"
# A brace in a comment, a string or a character closes nothing.
_TOKEN = re.compile(
    rb"(?P<module>^%b\#\[cfg\((?:test|all\(test,[^\n]*)\)\]\s*%b(?:pub(?:\(\w+\))? )?mod \w+\s*(?=[{;]))"
    rb"""|//[^\n]*|/\*.*?(?:\*/|\Z)|\b[bc]?r(?P<fence>\#*)".*?(?:"(?P=fence)|\Z)|"(?:\\.|[^"\\])*"?"""
    rb"|'(?:\\.|[^'\\])'|[{};]" % (_ATTRIBUTES, _ATTRIBUTES),
    re.MULTILINE | re.DOTALL,
)


def tests_apart(tree: Snapshot) -> Snapshot:
    """The tree, with each file's test modules moved to a path that is a test's."""
    moved: dict[str, Blob] = {}
    for path, blob in tree.files.items():
        if path.endswith(".rs") and not is_test(path):
            code, tests = _split(path, blob.data)
            if tests:
                moved |= {path: Blob(code, blob.executable), _FOLDER + path: Blob(tests)}
    return Snapshot(tree.files | moved, tree.links)


def tests_put_back(tree: Snapshot) -> Snapshot:
    """Those that are apart take the place of the file's own."""
    joined = {}
    for name, tests in tree.files.items():
        path = name.removeprefix(_FOLDER)
        if path != name and (path in tree.files or _is_all_tests(path)):
            code, _ = _split(path, tree.files.get(path, Blob(b"")).data)
            joined[path] = Blob(code + tests.data)
    return tree.under(Snapshot(joined)) if joined else tree


def _is_all_tests(path: str) -> bool:
    return path.endswith(("/tests.rs", "/test.rs"))


def _split(path: str, source: bytes) -> tuple[bytes, bytes]:
    if _is_all_tests(path):
        return b"", source
    code, tests = [], []
    depth, at, is_open = 0, 0, False
    for token in _TOKEN.finditer(source):
        depth += (token[0] == b"{") - (token[0] == b"}")
        if token["module"] and not depth:
            code.append(source[at : token.start()].rstrip())
            at, is_open = token.start(), True
        elif is_open and not depth and token[0] in (b"}", b";"):
            tests.append(source[at : token.end()] + b"\n")
            at, is_open = token.end(), False
    return b"".join([*code, source[at:]]).rstrip() + b"\n", b"".join(tests)
