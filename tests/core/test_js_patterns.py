import json
import subprocess

import pytest

from burden.core.errors import InputError
from burden.core.js_patterns import search

PATTERNS = [
    (r"^(?:[^#\n]|#(?!#))*size\s*<\s*\d{2,}", "im", None),
    (r"^b$", "", None),
    (r"^b$", "m", None),
    (r"a.b", "", None),
    (r"a.b", "s", None),
    (r"\bb\b", "", None),
    (r"\w\d", "i", None),
    (r"(?<!not\s+)safe", "", None),
    (r"(?=.*a)(?=.*b)", "", None),
    (r"^.$", "", None),
    (r"^.$", "u", None),
    ("\N{GRINNING FACE}+", "", None),
    (r"^\p{L}b|\u{1F600}", "u", None),
    (r"[^]b|[]", "", None),
    (r"[\w-.]{2}|a{,2}|[[&&]", "", None),
    (r"""(['"])?b\1$""", "", None),
    (r"\s", "", 0),
    (r"a+?", "", 2),
    (r"^\w", "m", 2),
]
TEXTS = [
    *("", "b", "b\n", "a\nb", "a\r\nb\r\n", "a\rb", "a b", "aa", "aaa", "éb", "'b'", "'b\"", "&", "{,2}"),
    *("\N{KELVIN SIGN}1", "K1", "a\N{ARABIC-INDIC DIGIT ONE}", "\N{GRINNING FACE}", "\ufeff", "\x85"),
    *("not  safe", "is safe", "## size < 10", "x\n# SIZE<10"),
]


def test_patterns_match_as_they_do_in_node():
    cases = [(pattern, flags, text, count) for pattern, flags, count in PATTERNS for text in TEXTS]
    script = """const cases = JSON.parse(process.argv[1]);
    console.log(JSON.stringify(cases.map(([pattern, flags, text, count]) => {
        const found = [...text.matchAll(new RegExp(pattern, flags + "g"))].length;
        return count === null ? found > 0 : found === count })))"""
    said = subprocess.run(["node", "-e", script, json.dumps(cases)], capture_output=True, check=True).stdout
    assert {case: search(*case) for case in cases} == dict(zip(cases, json.loads(said), strict=True))


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"(?=a)(a+)+b", "a" * 60),
        (r"^(?:(?=.*x).)*y", "a" * 200_000 + "x"),
        (r"(?<=b\s*)x", " " * 1_000_000),
    ],
    ids=["exponential", "quadratic with no backtrack", "long lookbehind"],
)
def test_a_search_that_would_hang_is_unknown(pattern, text):
    assert search(pattern, "", text, 0) is None
    assert search(pattern, "", text[-12:], 0) is True


def test_a_pattern_with_no_lookaround_has_no_limit():
    assert search(r"(a+)+$", "", "a" * 100_000 + "b") is False


@pytest.mark.parametrize(
    ("pattern", "flags", "count"),
    [
        *((pattern, "", None) for pattern in ("(?i)a", "a++", "(a", "a)", "[a", "[b-a]", r"\Aa", r"\1(a)")),
        (r"(?:(a)|b)+\1", "", None),
        ("a", "y", None),
        ("a*", "", 2),
        ("(?=a)", "", 1),
    ],
)
def test_what_would_match_otherwise_than_in_javascript_is_refused(pattern, flags, count):
    with pytest.raises(InputError, match="no JavaScript pattern"):
        search(pattern, flags, "a", count)
