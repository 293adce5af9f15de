"""Assertions on a text: an answer, a script's stdout, or a file."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Annotated, Any

from msgspec import Meta

from burden.core import js_patterns
from burden.core.documents import Document, Steps, parse_json, read_document
from burden.core.errors import InputError
from burden.core.frontmatter_markdown import headings
from burden.core.graders.base import Grader, Run, Source, Test, UnknownError
from burden.core.patterns import compile_pattern, compile_schema
from burden.core.typed import StrictModel, Text

# Thai, Lao, Khmer, Japanese and Chinese put no spaces between words, so any edge may end one.
_WORD_CHARACTER = r"[^\W\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
_UNALIKE = ("", "x", "7", " \x01?\n\N{SNOWMAN} Zz 9")
_KEYWORDS = (
    *("type", "enum", "const", "required", "properties", "additionalProperties", "patternProperties"),
    *(
        "items",
        "minItems",
        "maxItems",
        "uniqueItems",
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
        "pattern",
    ),
)
_FENCED = re.compile(r"```(?:json)?\r?\n(.*)```", re.DOTALL)


def _each(name: str, test: Callable[[str, Run], bool]) -> Callable[[list[str]], Iterable[tuple[str, Test]]]:
    return lambda values: [(f"{name} `{value}`", partial(test, value)) for value in values]


def _has_heading(required: str, run: Run) -> bool:
    # Through the same parser, so that markup in a required heading is read alike.
    return headings(f"# {required}")[0].text in {heading.text for heading in headings(run.text())}


@lru_cache(maxsize=4)
def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _has_term(term: str, run: Run) -> bool:
    term = _fold(term)
    before = f"(?<!{_WORD_CHARACTER})" if re.match(_WORD_CHARACTER, term[0]) else ""
    after = f"(?!{_WORD_CHARACTER})" if re.match(_WORD_CHARACTER, term[-1]) else ""
    return re.search(before + re.escape(term) + after, _fold(run.text())) is not None


def _read_forbidden(terms: list[str], source: Source, steps: Steps) -> list[str]:
    for index, term in enumerate(terms):
        if re.fullmatch(r"\w+(?:\|\w+)+", term):
            message = f"A term is no pattern, so `{term}` would never be found. List each word by itself."
            raise source.document.error((*steps, index), message)
    return terms


def _matches(pattern: str, run: Run) -> bool:
    return compile_pattern(pattern).search(run.text()) is not None


def _read_patterns(patterns: list[str], source: Source, steps: Steps) -> list[str]:
    for index, pattern in enumerate(patterns):
        try:
            compiled = compile_pattern(pattern)
        except InputError as error:
            raise source.document.error((*steps, index), error.message) from None
        if all(compiled.search(text) for text in _UNALIKE):
            message = f"`{pattern}` matches any text, even none, so it cannot fail. Make it more exact."
            raise source.document.error((*steps, index), message)
    return patterns


class Regex(StrictModel, omit_defaults=True):
    """A JavaScript pattern. It must be found, or found exactly `count` times."""

    pattern: Text
    flags: str = ""
    count: Annotated[int, Meta(ge=0, le=10_000)] | None = None

    def __str__(self) -> str:
        shown = f"`/{self.pattern}/{self.flags}`"
        times = "" if self.count is None else f" exactly {self.count} time{'s' * (self.count > 1)}"
        return f"has no match of {shown}" if self.count == 0 else f"matches {shown}{times}"

    def is_met_by(self, text: str) -> bool:
        if (met := js_patterns.search(self.pattern, self.flags, text, self.count)) is None:
            raise UnknownError("The pattern takes too many steps on this text. Anchor or simplify it.")
        return met

    def check(self) -> None:
        js_patterns.search(self.pattern, self.flags, "", self.count)
        may_ask_absence = re.search(r"\(\?<?!|\[\^", self.pattern)
        if not may_ask_absence and all(js_patterns.search(self.pattern, self.flags, one) for one in _UNALIKE):
            message = f"`{self.pattern}` matches any text, even none. Make it more exact."
            raise InputError("DOCUMENT-INVALID", message)


def read_regexes(regexes: list[Regex], source: Source, steps: Steps) -> list[Regex]:
    for index, regex in enumerate(regexes):
        try:
            regex.check()
        except InputError as error:
            raise source.document.error((*steps, index), error.message) from None
    return regexes


def _regex_tests(regexes: list[Regex]) -> Iterable[tuple[str, Test]]:
    return [(str(one), partial(lambda regex, run: regex.is_met_by(run.text()), one)) for one in regexes]


def _fits_schema(schema: dict[str, Any], run: Run) -> bool:
    fenced = _FENCED.fullmatch(run.text().strip())
    validator = compile_schema(schema)
    try:
        return validator.is_valid(parse_json(fenced[1] if fenced else run.text(), "output").value)
    except InputError:
        return False


def _read_schema(schema: Any, source: Source, steps: Steps) -> dict[str, Any]:
    document = source.document
    if isinstance(schema, str):
        document, steps = read_document(source.locate(schema, steps)), ()
        schema = document.value
    if not isinstance(schema, dict) or not schema:
        raise document.error(steps, "Expected a JSON Schema that asks for something, such as {type: object}.")
    _refuse_misspelt(document, steps, schema)
    try:
        compile_schema(schema)
    except InputError as error:
        raise document.error(steps, error.message) from None
    return schema


def _refuse_misspelt(document: Document, steps: Steps, schema: Any) -> None:
    """A validator passes over a keyword that it does not know."""
    for key, value in schema.items() if isinstance(schema, dict) else ():
        near = get_close_matches(key, _KEYWORDS, 1, 0.85)
        if near and key not in _KEYWORDS and key not in ("minProperties", "maxProperties"):
            raise document.error((*steps, key), f"`{key}` would check nothing. Did you mean `{near[0]}`?")
        if key == "items":
            _refuse_misspelt(document, (*steps, key), value)
        for name, part in value.items() if key == "properties" and isinstance(value, dict) else ():
            _refuse_misspelt(document, (*steps, key, name), part)


ON_TEXT = (
    Grader("required_headings", list[Text], _each("has the heading", _has_heading)),
    Grader("required_terms", list[Text], _each("has the term", _has_term)),
    Grader(
        "forbidden_terms",
        list[Text],
        _each("lacks the term", lambda *given: not _has_term(*given)),
        _read_forbidden,
    ),
    Grader("matches", list[Text], _each("matches", _matches), _read_patterns, stored=list[str]),
    Grader("regex", list[Regex], _regex_tests, read_regexes),
    Grader(
        "json_schema",
        dict[str, Any] | Text | None,
        lambda schema: [("is JSON that fits the schema", partial(_fits_schema, schema))],
        _read_schema,
        stored=dict[str, Any] | None,
    ),
)
