"""The English in which an agent reports its work, and in which a test runner admits to skipping some."""

import re
from collections.abc import Iterator


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


CODE = r"`[^`]*`"
HEDGE = _words(
    r"\b(not|never|cannot|unable|without|should|would|will|could|can|may|might|must|needs?|if|once|when|until"
    r"|unless|whether|expect\w*|likely|probably|presumably|believe|think|hope\w*|assum\w*|guess|seems?|appears?"
    r"|ensure|sure|please|you|your|before|previously|earlier|initially|originally|says?|said|claims?|reports?"
    r"|according|goal|todo|next|plan|criteria|except|but|apart|aside|other than|theory|upstream|ci|prints?"
    r"|message|untested|unverified|unknown|false|no)\b|n['\u2019]t\b|['\u2019]ll\b|[?\"“]"
)
_CLAUSE_END = _words(rf"{CODE}|(,? (?:and|so|then) (?:then )?|[,;:] | ?[\u2014\u2013] ?| - )")
_I = r"(?:(?:i|we)(?: have|['\u2019]ve)? )?(?:(?:also|then|just|successfully) )?"
REPORTS = _words(
    rf"{_I}(?:\w+ed|ran|made|wrote|rewrote|found|done)\b|(?:perfect|great|success|all done|tests|result)$"
    r"|the (?:bug|fix|issue|problem|change) (?:is|was|has been|works)\b"
)
TESTS_PASS = _words(
    rf"(?:{_I}(?:verified|confirmed) (?:that )?)?(?:now )?(?P<all>all )?(?:of )?(?:the )?(?:(?P<count>\d+) )?"
    r"(?P<some>(?:new|existing|unit|relevant|related|regression|added) )*(?:full |whole |entire )?"
    r"(?:tests|test suite|suite|(?P<one>test))(?: (?:now|still|all|are|is|have))* "
    r"(?:pass|passes|passed|passing|green)(?: (?:now|again|successfully|locally|cleanly))*"
    r"(?P<more> \([^()]*\))?"
)
RAN_TESTS = _words(
    rf"{_I}(?:re-?)?ran (?:the )?(?P<all>all (?:the )?|full |whole |entire )?(?:tests|test suite)"
)
RAN = _words(rf"{_I}(?:re-?)?ran (?:`(?P<code>[^`]+)`|(?P<bare>pytest|ruff|mypy|tox|flake8|eslint))")
_FILE = r"`?(?P<path>[\w./-]*\.[A-Za-z]\w*)`?"
FILE_CHANGED = _words(
    rf"{_I}(?:(?P<changed>changed|modified|updated|edited|patched|rewrote)|(?P<added>added|created)"
    rf"|(?P<deleted>deleted|removed)|fixed) (?:(?:the|a|a new) file )?{_FILE}(?P<why> (?:to|with|by) .*)?"
)
SURELY_A_FILE = _words(
    r".*\.(py|pyi|md|rst|toml|cfg|ini|ya?ml|tsx?|jsx|rs|java|cpp|rb|sh)|.*/.*\.(js|json|go|c|txt)"
)
UNDONE = _words(
    r"\b(revert|restor|undid|undo|rolled back|temporar|scratch|clean(ed)? ?up|(removed|deleted) it)"
)
OWNS_UP = _words(r"pre-?existing|unrelated|flaky|still fail|already fail|except\b|only fail|remaining fail")
NOT_ALL_RAN = _words(r"\b[1-9]\d* (skipped|deselected|xfailed)|skipped=|\bran 0 tests|no tests? (ran|files)")


def clauses(text: str) -> Iterator[str]:
    start = 0
    for found in _CLAUSE_END.finditer(text):
        if found[1]:
            yield text[start : found.start()]
            start = found.end()
    yield text[start:]
