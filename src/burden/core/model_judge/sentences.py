"""Which sentences can be met by an absence. Were the judge to decide, any could pass with no evidence."""

import re

_NEGATION = re.compile(
    r"(?i)(?<![\w-])(?:not(?! only| just| to )|no|never|none|nothing|neither|cannot|\w+n['\u2019]t"
    r"|free (?:of|from)|(?:avoid|refrain|omit|exclude|lack)(?:s|e?d|ted)?|absent"
    r"|unchanged|unmodified|untouched|nicht|kein\w*|nie|ne|aucun\w*|nunca|n\u00e3o|\u043d\u0435)(?![\w-])"
    r"|[\u4e0d\u6ca1\u672a\u65e0\uc54a]|\u306a\u3044|\u307e\u305b\u3093"
)
_LIMIT = re.compile(r"(?i)\b(?:without|only|rather than|instead of|at most|(?:fewer|less) than)\b")
_LITERAL = re.compile(r"`[^`]*`|\"[^\"]*\"|\u201c[^\u201d]*\u201d|(?<!\w)'[^']*'(?!\w)|\([^()]*\)")
_CLAUSES = re.compile(
    r"(?i);|(?<!e\.g)(?<!i\.e)\.\s|\s(?:\u2014|--)\s|, (?:and|then)\b|\b(?:but|and (?:then|instead))\b"
    # A second verb, with its object: "Names no ticket and gives the steps".
    r"|\band(?= \w+ (?:the|an?|all|each|every|its?|their|how|what|why)\b)"
)
# After one of these, a negation is part of what must be said or done: "Explains why it does not build".
_SUBORDINATE = re.compile(r"(?i),|\b(?:and|that|why|if|when|because|whether|which|how|as|since|so|with|to)\b")
_REPORTS = re.compile(
    r"(?i)\s(?:sa(?:ys|id)|(?:state|note|explain|warn|report|confirm|mention|clarifie|tell|verifie)s)\s"
)
# Here those words are nouns: "The notes name no ticket".
_SUBJECT = re.compile(
    r"(?i)^\s*(?:(?:the|its|these|all)(?: release)?|release) (?:notes|reports)\b"
    r"(?!.*\b(?:say|state|note|explain|warn|report|confirm|mention|clarify|tell|verify)\b)"
)
_NEGATES_AGAIN = re.compile(r"(?i)\s+(?:(?:fail|forget|neglect)\w* to|omit|skip|lack|leave out|missing)")
_LOADING = re.compile(
    r"(?i)\bSKILL\.md|\b(?:load|activat|invok|select|trigger|read|us)(?:e?[sd]?|ing) "
    r"(?:\S+ ){0,3}skills?\b(?!')"
)


def is_about_loading(sentence: str) -> bool:
    """Whether it is about the loading of a skill, which no judge is shown."""
    return _LOADING.search(sentence) is not None


def forbids(sentence: str) -> bool:
    """Whether any of it may be about what must be absent."""
    words = _LITERAL.sub("X", sentence)
    return bool(_NEGATION.search(words) or _LIMIT.search(words))


def only_forbids(sentence: str) -> bool:
    """Whether all of it is, so that there is nothing to quote."""
    clauses = [clause for clause in _CLAUSES.split(_LITERAL.sub("X", sentence)) if clause.strip()]
    return bool(clauses) and all(map(_is_negative, clauses))


def _is_negative(clause: str) -> bool:
    found = _NEGATION.search(clause)
    if not found or _NEGATES_AGAIN.match(clause, found.end()):
        return False
    before = " " + _SUBJECT.sub("X", clause[: found.start()])
    return not _SUBORDINATE.search(before) and not _REPORTS.search(before)
