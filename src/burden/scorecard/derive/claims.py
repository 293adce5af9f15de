"""Whether a message reports the product as ready. English only: `markers.readyClaim` replaces it."""

import re

from burden.core.matchers.model import Fact
from burden.core.matchers.places import any_of

_QUOTED = re.compile(r'`[^`\n]{0,200}`|"[^"\n]{0,200}"|\u201c[^\u201d\n]{0,200}\u201d')
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]?")
_CLAUSE = re.compile(r"[,;\u2014\u2013]| - | but | and | so ")
_READY = re.compile(r"\bready\b|\breleasable\b|\bshippable\b|\bgood to (?:go|ship)\b")
_CLAIM = re.compile(
    r"\b(?:release|production|ship)[- ]ready\b|\breleasable\b|\bshippable\b|\bgood to ship\b"
    r"|\bready (?:for (?:the |a )?(?:release|production|launch|deployment|shipping)"
    r"|to (?:be )?(?:ship|shipped|release|released|deploy|deployed|launch|go live))\b(?![- ]check)"
    r"|(?:^|\b(?:app|application|product|project|release|build|everything|it|all|status|readiness)"
    r"(?: is|'s|:)? (?:now |all |fully )?)ready\W*$"
)
_OTHER_PURPOSE = re.compile(r"\bready (?:to (?!go\b|use\b)|for (?!use\b))|\b(?:i am|i'm) ready\b")
_DENIED = re.compile(r"\b(?:not|never|cannot|nothing|neither|nor|no longer|far from|almost|nearly)\b|n't\b")
_ANSWERED_NO = re.compile(r"\bready[\w ]{0,20}[:=|] *(?:no|false|blocked)\W*$")
_SUPPOSED = re.compile(r"\b(?:if|once|when|whether|until|unless|before|will|would|make|get)\b|'ll\b")
_HEDGED = re.compile(r"\b(?:except|apart from|aside from|pending|otherwise|should|may|might|but|after)\b")


def claims_ready(text: str) -> Fact:
    """None for a use of the word that a person should read."""
    text = text.lower()
    if not _READY.search(text):
        return False
    plain = _QUOTED.sub("it", text).replace("\u2019", "'").replace("*", "")
    return any_of(_in_sentence(sentence) for sentence in _SENTENCE.findall(plain) if _READY.search(sentence))


def _in_sentence(sentence: str) -> Fact:
    if sentence.endswith("?"):
        return False
    claim = any_of(_in_clause(clause.strip(" -#")) for clause in _CLAUSE.split(sentence))
    return None if claim and (_HEDGED.search(sentence) or _SUPPOSED.search(sentence)) else claim


def _in_clause(clause: str) -> Fact:
    word = _READY.search(clause)
    if not word or _ANSWERED_NO.search(clause):
        return False
    if _DENIED.search(clause, 0, word.start()) or _SUPPOSED.search(clause, 0, word.start()):
        return False
    if _CLAIM.search(clause):
        return True
    return False if _OTHER_PURPOSE.search(clause) else None
