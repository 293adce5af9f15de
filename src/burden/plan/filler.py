"""Text that fills a field and says nothing, in any language.

One text down one field is what a section's default gives, and may be true of every row. One text across
fields that ask different questions cannot answer them all.
"""

import re
import string
import unicodedata
from collections.abc import Iterator

from burden.core.findings import Rule
from burden.core.lazy import regex
from burden.plan.model import Plan
from burden.plan.wording import is_missing

TEXT_FILLER = Rule(
    "TEXT-FILLER",
    "One token, or one sentence in fields that ask different things, fills the plan and says nothing.",
    "Write what is true of this field. A counter or an id does not make a text different.",
)

# Each field, as the end of its pointer, and the groups of fields that can honestly hold the same words.
_WANTED, _ORDER, _SYMPTOM, _REMEDY, _CHECK, _HARM, _BASIS, _ASSUMED = (1 << bit for bit in range(8))
_TITLE, _LIMITS = "/workItems/{}/title", "/verification/{}/limitations"
_Text = tuple[str, int, int, str | None]
"""A pointer with a blank for the row's position, that position, the field's groups, and the text."""

# What is left of a counter, an id or the field's own name.
_TAGS = frozenset(string.ascii_lowercase).union(
    """ii iii iv vi vii viii ix st nd rd th no fr nfr sc us ac req rb bw id one two three four five six seven
    eight nine ten first second third for of task tasks item step steps row field number requirement criterion
    title basis reason rationale effect trigger mitigation expected limitations verification compensation uno
    dos tres cuatro cinco para de la tarea paso""".split()  # noqa: SIM905
)
_DUMMY = regex(r"(.)\1*|foo|bar|baz|qux|asdf\w*|qwerty?|abc|xyz|blah?|lorem|ipsum|stuff|filler|dummy")
# A promise to fill the field in, as its whole text.
_PUT_OFF = regex(
    r"(?i)\W*+(?:(?:(?:to|will) be|not yet) (?:decided|determined|defined|confirmed|written|added|filled in)"
    r"(?: later| soon| yet)?"
    r"|(?:(?:we|i) )?(?:will )?(?:fill|figure|work|decide)(?: this| it)?(?: in| out)? later"
    r"|not (?:sure|known)(?: yet)?|no idea|coming soon"
    r"|(?:pendiente de|por|a|sin) (?:definir|determinar|decidir|confirmar|completar)"
    r"|待(?:确认|确定|完善|填写)|(?:稍后|以后|后续)(?:补充|再说|确定)|略)\W*+"
)
_HOLLOW_TITLE = regex(
    r"(?i)\W*+(?:(?:do|finish|implement|fix) (?:it|everything|the (?:work|rest|thing))"
    r"|hacerlo|hacer el trabajo|完成工作)\W*+"
)
_SPACED = bytes(byte if chr(byte).isalpha() or not 0 < byte < 128 else 32 for byte in range(256))
_CHINESE_TAG = regex(r"任务|步骤|第?[\d一二三四五六七八九十]++[项条个步号]?")
_MOST_IN_A_TOKEN = 2
_MOST_IN_A_STOCK_PHRASE = 6
_IDEOGRAPHS = regex(rf"[\u0e00-\u0eff\u3040-\u9fff]{{{_MOST_IN_A_TOKEN + 1}}}")


def find_filler(plan: Plan) -> dict[str, list[tuple[str, str]]]:
    """By the plan's key that it lies under: the pointer and the message of each."""
    texts = [one for one in _texts(plan) if one[3]]
    said = _words([one[3] or "" for one in texts])
    has_repeats = len(set(said)) < len(said)
    alike: dict[frozenset[str], list[_Text]] = {}
    for one, words in zip(texts, said, strict=True):
        if has_repeats or len(words) <= _MOST_IN_A_STOCK_PHRASE:
            alike.setdefault(words, []).append(one)
    found: dict[str, list[tuple[str, str]]] = {}
    for words, group in alike.items():
        if len(group) > 1 or (len(words) <= _MOST_IN_A_STOCK_PHRASE and _may_be_empty(words, group[0])):
            for (pointer, index, _, text), why in _judged(plan, words, group):
                found.setdefault(pointer.split("/")[1], []).append(
                    (pointer.format(index), f'"{text}" {why}.')
                )
    return found


def _judged(plan: Plan, words: frozenset[str], group: list[_Text]) -> Iterator[tuple[_Text, str]]:
    group = [one for one in group if not is_missing(one[3])]  # Other rules report those.
    if all(map(_DUMMY.fullmatch, words)):
        yield from ((one, "says nothing") for one in group if words or not _may_be_a_tag(one))
        return
    if stock := [one for one in group if _is_stock_phrase(one)]:
        yield from ((one, "says nothing") for one in stock)
        return
    shared = -1
    for _, _, groups, text in group:
        # A criterion may quote the command that checks it: "Run tests: `pytest tests`".
        shared &= groups | _CHECK if groups == _WANTED and "`" in (text or "") else groups
    if not shared:
        fields = len({pointer for pointer, *_ in group})
        yield from ((one, f"stands in {fields} fields that ask different things") for one in group)
    elif len(words) == 1 and not _IDEOGRAPHS.search(min(words)):
        rows = [one for one in group if not _may_be_a_word(plan, one, group)]
        if len({index for _, index, _, _ in rows}) > 1:
            yield from ((one, "is one token, repeated") for one in rows)


def _may_be_empty(words: frozenset[str], one: _Text) -> bool:
    return all(map(_DUMMY.fullmatch, words)) or _is_stock_phrase(one)


def _is_stock_phrase(one: _Text) -> bool:
    pointer, _, _, text = one
    return bool(_PUT_OFF.fullmatch(text or "") or (pointer == _TITLE and _HOLLOW_TITLE.fullmatch(text or "")))


def _may_be_a_tag(one: _Text) -> bool:
    """`Expected: 200`, `After: W1` and the title "Verification" are short, and say something."""
    pointer, _, groups, text = one
    takes_one = groups == _ORDER or pointer.endswith(("/expected", "/text")) or pointer == _TITLE
    return takes_one and not re.fullmatch(r"\W*+(?:[a-z][\W\d]*+|[A-Z]\W*+)", text or "")


def _may_be_a_word(plan: Plan, one: _Text, group: list[_Text]) -> bool:
    """`Expected: PASS`, `make`, "Independent" and a recurring "Checkpoint" are whole answers."""
    pointer, _, groups, text = one
    if pointer == _TITLE:
        return sum(other[0] == _TITLE for other in group) < len(plan.work_items)
    if pointer.endswith("/negativeControl"):  # The `Expected: FAIL` of a run before the work.
        return (text or "").lower().strip(" .") in ("fail", "fails")
    if pointer == _LIMITS:  # Read from Markdown, this is how one default looks.
        return bool(plan.origins) and text == group[0][3]
    if pointer.endswith("/text"):  # A criterion can be its proof's `Expected:`.
        return any(other[0].endswith("/expected") for other in group)
    return groups == _ORDER or pointer.endswith(("/expected", "/command", "/verification"))


def _words(texts: list[str]) -> list[frozenset[str]]:
    """Each text's words, less case, order, marks and counters. One pass over all is several times quicker."""
    joined = "\0".join(texts)
    if not joined.isascii() or joined.count("\0") >= len(texts):
        joined = "\0".join(text.replace("\0", " ") if text.isascii() else _letters(text) for text in texts)
    joined = joined.lower().encode().translate(_SPACED).decode()
    said = [frozenset(text.split()) for text in joined.split("\0")] if texts else []
    return [words if words.isdisjoint(_TAGS) else words - _TAGS for words in said]


def _letters(text: str) -> str:
    text = _CHINESE_TAG.sub(" ", unicodedata.normalize("NFKC", text).casefold())
    kinds = ((char, unicodedata.category(char)) for char in text)
    letters = "".join(char if kind[0] in "LM" else " " for char, kind in kinds if kind != "Cf")
    return re.sub(r"(?<=[a-z])(?=[\u3040-\u9fff])|(?<=[\u3040-\u9fff])(?=[a-z])", " ", letters)


def _texts(plan: Plan) -> Iterator[_Text]:
    for at, requirement in enumerate(plan.requirements):
        yield "/requirements/{}/statement", at, _WANTED, requirement.statement
        for number, criterion in enumerate(requirement.criteria):
            yield f"/requirements/{{}}/criteria/{number}/text", at, _WANTED, criterion.text
    for at, source in enumerate(plan.sources):
        yield "/sources/{}/basis", at, _BASIS, source.basis
    for at, item in enumerate(plan.work_items):
        yield _TITLE, at, _WANTED | _CHECK, item.title
        yield "/workItems/{}/dependencyReason", at, _ORDER, item.dependency_reason
    for at, edge in enumerate(plan.dependencies.edges):
        yield "/dependencies/edges/{}/rationale", at, _ORDER, edge.rationale
    for at, risk in enumerate(plan.risks):
        yield "/risks/{}/effect", at, _SYMPTOM | _HARM, risk.effect
        yield "/risks/{}/trigger", at, _SYMPTOM, risk.trigger
        yield "/risks/{}/mitigation", at, _REMEDY | _CHECK, risk.mitigation
    for at, proof in enumerate(plan.verification):
        yield "/verification/{}/command", at, _CHECK, proof.command
        yield "/verification/{}/rubric", at, _WANTED | _CHECK, proof.rubric
        yield "/verification/{}/expected", at, _WANTED, proof.expected
        yield "/verification/{}/negativeControl", at, _HARM, proof.negative_control
        yield _LIMITS, at, _ASSUMED, proof.limitations
    for at, rollback in enumerate(plan.rollbacks):
        yield "/rollbacks/{}/trigger", at, _SYMPTOM, rollback.trigger
        for number, step in enumerate(rollback.steps):
            yield f"/rollbacks/{{}}/steps/{number}", at, _REMEDY, step
        yield "/rollbacks/{}/verification", at, _WANTED | _CHECK, rollback.verification
        yield "/rollbacks/{}/compensation", at, _REMEDY, rollback.compensation
    for at, ambiguity in enumerate(plan.clarification.ambiguities):
        yield "/clarification/ambiguities/{}/rationale", at, _ASSUMED | _BASIS, ambiguity.rationale
