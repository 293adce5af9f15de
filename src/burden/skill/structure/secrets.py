"""Private keys and credentials. One linear pass finds candidates, and only those are looked at closely."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import re2

from burden.core.findings import Rule

SECRET_FOUND = Rule(
    "SECRET-FOUND",
    "Everyone who installs a skill gets every key in it.",
    "Revoke it, remove it from the skill and its history, and read it from the environment instead.",
    under_spec="error",
)

_TOKENS = {
    "an AWS access key": rb"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "a GitHub token": rb"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}",
    "a GitLab token": rb"glpat-[\w-]{20,}",
    "a Slack token": rb"xox[abeprs]-\d{8,}-[A-Za-z0-9-]{20,}",
    "a Slack webhook": rb"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Stripe key": rb"[sr]k_live_[A-Za-z0-9]{20,}",
    "a model provider's key": rb"sk-(?:ant|proj|svcacct|admin|or-v1)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}",
    "a Google credential": rb"AIza[\w-]{35}|GOCSPX-[\w-]{28}",
    "a Hugging Face token": rb"hf_[A-Za-z0-9]{34}\b",
    "a package registry token": rb"npm_[A-Za-z0-9]{36}\b|pypi-AgE[\w-]{50,}",
    "a SendGrid key": rb"SG\.[\w-]{22}\.[\w-]{43}",
}
_PRIVATE_KEY = rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_LABEL = (
    rb"(?i:api[_-]?key|secret(?:[_-]?access)?(?:[_-]?key)?|password|(?:access|auth|api)[_-]?token)"
    rb"""["']?[ \t]*[:=][ \t]*["']?|Bearer """
)
_LABELLED = rb"(?:" + _LABEL + rb")[\w+/.-]{20,}"
_URL_PASSWORD = rb"://[\w.-]+:[\w+%!.-]{12,}@"

_DUMMY_WORDS = (
    *(b"example", b"xxxx", b"dummy", b"sample", b"placeholder", b"redacted", b"changeme"),
    *(b"12345678", b"abcdef", b"000000", b"a1b2c3d4", b"1a2b3c4d", b"deadbeef", b"qwerty"),
    *(b"notareal", b"not-a-real", b"not_a_real", b"replace", b"insert"),
)
# Four letters turn up in real keys by chance, so these need a word's edge or a second word.
_SHORT_DUMMY = (
    rb"(?<![A-Za-z0-9])(?:[Yy]our|YOUR|[Ff]ake|FAKE)|(?:[Yy]our|YOUR|[Ff]ake|FAKE)"
    rb"(?:[_-]|\Z|(?i:\w{0,30}(?:key|token|secret|pass|here)))"
)
_PUBLIC_PREFIXES = (b"pk_", b"pk.", b"phc_", b"sk_test_")
_JWT_IO_SAMPLE = b"eyJzdWIiOiIxMjM0NTY3ODkw"
_KEY_WINDOW = 1024
_COUNTED_RUN = 9
"""Nine digits count up by chance in fewer than one in ten million keys, and letters far more seldom."""


def secrets_in(data: bytes) -> Iterator[tuple[int, str]]:
    """The offset and a description of each. The description never holds the secret."""
    for match in _candidates().finditer(data):
        if kind := _kind(match.group(), data[match.end() : match.end() + _KEY_WINDOW]):
            yield match.start(), f"This looks like {kind}."


@lru_cache(maxsize=256)
def redact(text: str) -> str:
    """For messages that quote a skill's own words."""
    data = text.encode(errors="surrogatepass")
    if not _candidates().search(data):
        return text
    hidden: bytes = _candidates().sub(lambda m: b"[redacted]" if _kind(m.group(), b"") else m.group(), data)
    return hidden.decode(errors="surrogatepass")


@cache
def _candidates() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    tokens = rb"\b(?:" + b"|".join(_TOKENS.values()) + rb")"
    return re2.compile(b"|".join((_PRIVATE_KEY, tokens, _LABELLED, _URL_PASSWORD)), options)


def _kind(candidate: bytes, following: bytes) -> str | None:
    if candidate.startswith(b"-----"):
        return "a private key" if _starts_with_key_material(following) else None
    if candidate.startswith(b"://"):
        return "a password in a URL" if _is_random(candidate[:-1].rpartition(b":")[2]) else None
    label = re.match(_LABEL, candidate)
    value = candidate[label.end() :] if label else candidate
    for kind, pattern in _TOKENS.items():
        if re.match(pattern, value):
            return None if _is_dummy(value) else kind
    is_cut_short = value.endswith(b"...") or following.startswith(b"(")
    is_public = value.startswith(_PUBLIC_PREFIXES) or _JWT_IO_SAMPLE in value
    return "a credential" if _is_random(value) and not is_cut_short and not is_public else None


def _starts_with_key_material(following: bytes) -> bool:
    """A header alone, or with a shortened body, is documentation. A key may sit in a string or a comment."""
    body = re.sub(rb"\\+[nr]", b"\n", following.partition(b"-----END")[0])
    material = re.match(
        rb"(?>(?:\W|(?:Proc-Type|DEK-Info|Version|Comment):.*)*)([A-Za-z0-9+/=]{60,})(\s*\.\.\.)?", body
    )
    return material is not None and not material[2] and len(set(material[1])) > 12


def _is_dummy(value: bytes) -> bool:
    spellings = (form for word in _DUMMY_WORDS for form in (word, word.upper(), word.title()))
    has_word = any(form in value for form in spellings) or re.search(_SHORT_DUMMY, value) is not None
    return has_word or len(set(value[-16:])) < 6 or _counts_up(value)


def _counts_up(value: bytes) -> bool:
    """`A1B2C3...`, `aBcDeF...`: the letters are the alphabet, or the digits are in order."""
    for order in (b"abcdefghijklmnopqrstuvwxyz", b"01234567890"):
        own = bytes(c for c in value.lower() if c in order)
        if any(order[at : at + _COUNTED_RUN] in own for at in range(len(order) - _COUNTED_RUN + 1)):
            return True
    return False


def _is_random(value: bytes) -> bool:
    """Generated text keeps changing between digits, capitals and small letters. Names and paths do not."""
    classes = [(c >= ord("A")) + (c >= ord("a")) for c in value if chr(c).isalnum()]
    changes = sum(left != right for left, right in pairwise(classes) if (left, right) != (1, 2))
    return 0 in classes and changes >= max(4, len(value) / 4) and not _is_dummy(value)
