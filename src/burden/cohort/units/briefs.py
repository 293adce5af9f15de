"""Whether a brief gives its fix away, or says too little to find it. Only its words are compared."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from burden.capture.snapshots import Snapshot
from burden.core.findings import Finding, Rule
from burden.core.suite_results import is_test

BRIEF_REVEALING = Rule(
    "BRIEF-REVEALING",
    "A brief that holds the fix tests copying, and hides a difference between the lanes.",
    "Before the freeze, rewrite it to state only the problem, or delete the unit's row.",
    "warning",
)
BRIEF_THIN = Rule(
    "BRIEF-THIN",
    "If a brief does not say what the hidden tests want, both lanes fail, and the unit shows nothing.",
    "Before the freeze, add what is wrong and what should happen, or delete the unit's row.",
    "warning",
)

_NOT_CODE = re.compile(
    r"(?:^|/)(?:docs?|examples?|\.[^/]+)/|(?:^|/)(?:\.[^/]*|[A-Z_-]+)$|\.(?:md|rst|txt|adoc|lock|sum)$"
    r"|(?:^|/)(?:package(?:-lock)?\.json|pyproject\.toml|setup\.cfg|tox\.ini)$"
)
_COMMENT = re.compile(r'"""[\s\S]*?"""|^\s*/\*[\s\S]*?\*/|(?:^|\s)(?:#|//).*', re.MULTILINE)
_TOKEN = re.compile(r"\w+|[^\w\s`]")
_CODE_NAME = re.compile(r"\w*(?:_[a-zA-Z]|[a-z][A-Z])\w*")
_SWAP = re.compile(
    r"(\S+) (?:instead of|rather than|in place of) (\S+)"
    r"|(?:replace|change|switch from) (\S+) (?:with|by|to) (\S+)",
    re.IGNORECASE,
)
_DEFINED = re.compile(r"\b(?:def|class|func(?: \([^)]*\))?|function|fn|struct|type) +(\w{4,})")
_PROPERTY = re.compile(r"\w\.(\w{4,})")
_KEY = re.compile(r"(?:^|[{,] ?)(\w+)(?= ?[:,}]|$)", re.MULTILINE)
_FILLER = re.compile(
    r"fix(?:e[sd]|ing)?|bug(?:fix)?|issues?|add(?:ed|s)?|tests?|update[sd]?|minor|small|some|more|wip|chore|feat"
    r"|a|an|and|the|of|for|in|on|to|with|it|this|(?:issue)?_?\d+",
    re.IGNORECASE,
)
# The subject that GitHub gives to the fix of a security advisory.
_STOCK = re.compile(r"^Merge (?:commit from fork|pull request from GHSA\S+)")
# Chinese and Japanese have no spaces, and about a word in every two characters.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\u3040-\u9fff]+")
_LEAST_WORDS = 3
_QUOTED_TOKENS = 6


class _Edit(NamedTuple):
    """The changed files of one kind, before and after, without their comments."""

    old: str
    new: str

    @property
    def added(self) -> str:
        return _only_in(self.new, self.old)

    @property
    def removed(self) -> str:
        return _only_in(self.old, self.new)


def is_code(path: str) -> bool:
    return not is_test(path) and _NOT_CODE.search(path) is None


def brief_faults(brief: str, base: Snapshot, solved: Snapshot) -> Iterator[Finding]:
    changed = sorted(solved.changed_from(base).paths)
    code, tests = (
        _Edit(_text(base, filter(kind, changed)), _text(solved, filter(kind, changed)))
        for kind in (is_code, is_test)
    )
    known = _words(_text(base, filter(is_code, base.files)))
    if how := next(_revelations(brief, code, tests.new, known), None):
        yield BRIEF_REVEALING.finding(f"The brief {how}.")
    # What the tests themselves define, or take from elsewhere, they did before too.
    needed = set(_DEFINED.findall(code.added)) & _words(tests.added)
    # An option: the tests set it in an object, and the fix reads it.
    needed |= set(_PROPERTY.findall(code.added)) & set(_KEY.findall(tests.added))
    needed -= known | _words(tests.old) | set(_DEFINED.findall(tests.new))
    if unsaid := sorted(name for name in needed if name.lower() not in brief.lower()):
        yield BRIEF_THIN.finding(f"The hidden tests use `{unsaid[0]}`, which is new and not in the brief.")
    elif sum(not _FILLER.fullmatch(word) for word in _WORD.findall(_STOCK.sub("", brief))) < _LEAST_WORDS:
        yield BRIEF_THIN.finding(f"The brief says only: {' '.join(brief.split())}")


def _revelations(brief: str, code: _Edit, tests: str, known: set[str]) -> Iterator[str]:
    """What the tests hold too is no secret: the brief has to state that."""
    added = code.added
    quoted = (_runs(brief) & _runs(added)) - _runs(code.old) - _runs(tests)
    # Without an operator or a bracket it is a message, or prose.
    for run in sorted(run for run in quoted if not set(run).isdisjoint("=([{<>|&+*")):
        line = next(line for line in added.splitlines() if run in _runs(line))
        yield f"quotes a line of the fix: {line[:100]}"
    for name in sorted((_words(brief) & _words(added)) - known):
        # An exception's name is the symptom.
        if _CODE_NAME.fullmatch(name) and name not in tests and not name.endswith(("Error", "Exception")):
            yield f"names `{name}`, which only the fix has"
    new, old = (set(_TOKEN.findall(lines)) for lines in (added, code.removed))
    for swap in _SWAP.finditer(brief):
        this, that = (set(_TOKEN.findall(part.rstrip(".,"))) for part in swap.groups() if part)
        this, that = (this, that) if swap[1] else (that, this)
        if this & (new - old) and this <= new and that & (old - new):
            yield f"states the edit: {swap[0]}"


def _text(tree: Snapshot, paths: Iterable[str]) -> str:
    texts = (tree.files[path].data.decode(errors="replace") for path in paths if path in tree.files)
    return "\n".join(_COMMENT.sub("", text) for text in texts if "\0" not in text)


def _only_in(text: str, other: str) -> str:
    known = {line.strip() for line in other.splitlines()}
    return "\n".join(line for line in map(str.strip, text.splitlines()) if line not in known)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _runs(text: str) -> set[tuple[str, ...]]:
    lines = map(_TOKEN.findall, text.splitlines())
    return {
        tuple(line[at : at + _QUOTED_TOKENS])
        for line in lines
        for at in range(len(line) - _QUOTED_TOKENS + 1)
    }
