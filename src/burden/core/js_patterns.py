"""JavaScript's patterns, as other tools' suites have them, rewritten for an engine that counts its steps.

The engine is fancy-regex, inside jsonschema-rs. Its limit counts backtracks, not time, so `gate` agrees
with `run`.
"""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from burden.core.errors import InputError

if TYPE_CHECKING:
    import jsonschema_rs

MOST_STEPS = 10_000_000
_MOST_CHARACTERS_READ = 2_000_000_000
# The engine does not count a loop that goes well, so `(?:(?=.*x).)*` could take hours. This fails once.
_STEP = "(?:(?!)|)"
_ANY = r"[\s\S]"
_WORD, _LINE_END = "0-9A-Za-z_", r"\n\r\x{2028}\x{2029}"
_SPACE = r"\t-\r\x20\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}"
_CLASSES = {"d": "0-9", "w": _WORD, "s": _SPACE}
_CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "b": 8}
_LOOKS = ("(?=", "(?!", "(?<=", "(?<!")
_EDGES = {
    r"\b": f"(?:(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}]))",
    r"\B": f"(?:(?<=[{_WORD}])(?=[{_WORD}])|(?<![{_WORD}])(?![{_WORD}]))",
}
# Without `u`, JavaScript sees UTF-16 units, and folds none of these letters (such as the Kelvin sign) to
# another. The engine can do neither, so they move to a private plane, in the text and the pattern alike.
_MOVED = re.compile("[\ud800-\udfff\u017f\u03f4\u1e9e\u2126\u212a\u212b]")
_PLANE = 0xF0000
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|c[A-Za-z]|0[0-7]{0,2}|%s.)"
_UNICODE_ESCAPES = r"u(?i:d[89ab])\w\w\\u(?i:d[c-f])\w\w|[upP]\{[\w=]+\}|"
_SYNTAX = (
    r"(?P<set>\[(?:\\.|[^\]\\])*\])|(?P<open>\((?:\?(?:[:=!]|<[=!]|<\w+>))?)"
    r"|(?P<repeat>(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\??)|(?P<again>\\[1-9][0-9]*|\\k<\w+>)"
)


class _Rewritten(NamedTuple):
    source: str
    has_long_steps: bool
    """A backreference, or a loop in a lookbehind, may read the whole text in one step."""


def search(pattern: str, flags: str, text: str, count: int | None = None) -> bool | None:
    """Whether it is found, or found exactly `count` times. None if that takes too many steps to tell."""
    try:
        source, has_long_steps = _rewrite(pattern, flags, counted=bool(count))
        if count:
            source = rf"\A(?>{_ANY}*?{source}){{{count}}}(?!{_ANY}*?{source})"
        long_steps = _MOST_CHARACTERS_READ >> len(text).bit_length() if has_long_steps else MOST_STEPS
        validator = _compile(source, min(long_steps, MOST_STEPS))
    except ValueError as error:
        problem = str(error) if type(error) is ValueError else "the engine refuses it"
        message = f"`/{pattern}/{flags}` is no JavaScript pattern that Burden can run: {problem}. Rewrite it."
        raise InputError("DOCUMENT-INVALID", message) from None
    text = text.encode(errors="replace").decode() if "u" in flags else _MOVED.sub(_move, _units(text))
    failure = next(validator.iter_errors(text), None)
    if failure and type(failure.kind).__name__ != "Pattern":
        return None
    return (failure is None) != (count == 0)


@lru_cache(maxsize=256)
def _compile(source: str, steps: int) -> "jsonschema_rs.Validator":
    import jsonschema_rs

    options = jsonschema_rs.FancyRegexOptions(backtrack_limit=steps, syntax="engine")
    return jsonschema_rs.validator_for({"pattern": source}, pattern_options=options)


def _move(found: re.Match[str]) -> str:
    return chr(_PLANE + ord(found[0]))


def _units(text: str) -> str:
    def pair(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return re.sub("[\U00010000-\U0010ffff]", pair, text)


@lru_cache(maxsize=256)
def _rewrite(pattern: str, flags: str, *, counted: bool) -> _Rewritten:
    if set(flags) - set("dgimsu") or len(set(flags)) < len(flags):
        raise ValueError("its flags may be `d`, `g`, `i`, `m`, `s` and `u`, once each")
    unicode = "u" in flags
    letter = _ESCAPE % (_UNICODE_ESCAPES if unicode else "") + "|."
    tokens = list(re.finditer(f"{_SYNTAX}|{letter}", pattern if unicode else _units(pattern), re.DOTALL))
    edges = _EDGES | {"^": r"\A", "$": r"\z", "|": "|"}
    edges |= {"^": f"(?<![^{_LINE_END}])", "$": f"(?![^{_LINE_END}])"} if "m" in flags else {}
    # With none of these, the engine runs in linear time and needs no count.
    backtracks = counted or any(
        one["again"] or one[0] in _LOOKS or "(" in edges.get(one[0], "") for one in tokens
    )
    parts: list[str] = []
    opened: list[tuple[str, int]] = []
    groups: list[str] = []
    can_repeat = has_long_steps = False
    for token in tokens:
        text = token[0]
        if token["repeat"]:
            if not can_repeat:
                raise ValueError(f"`{text}` follows nothing that can repeat (write `(?i)` as the flag `i`)")
            behind = any(opening in ("(?<=", "(?<!") for opening, _ in opened)
            loops = text[0] != "?"
            has_long_steps |= behind and loops
            parts[-1] = f"(?:{_STEP if backtracks and loops and not behind else ''}{parts[-1]}){text}"
        elif token["open"]:
            opened.append((text, len(parts)))
            captures = text == "(" or text.endswith(">")
            groups += [text[3:-1]] if captures else []
            parts.append("(" if captures else text)
        elif text == ")":
            if not opened:
                raise ValueError("a `)` closes nothing")
            start = opened.pop()[1]
            parts[start:] = ["".join(parts[start:]) + ")"]
        elif token["again"]:
            parts.append(_backreference(text, groups, tokens, counted=counted))
            has_long_steps = True
        else:
            parts.append(edges.get(text) or _character(text, letter, flags))
        can_repeat = not (token["repeat"] or token["open"] or text in edges)
    if opened:
        raise ValueError("a `(` is left open")
    source = f"(?{'i' if 'i' in flags else ''}:{''.join(parts)})"
    if counted:  # JavaScript steps over an empty match, which a pattern cannot do.
        _refuse_empty_matches(tokens)
    return _Rewritten(source, has_long_steps)


def _refuse_empty_matches(tokens: list[re.Match[str]]) -> None:
    """Tried on the pattern's outline, in which an assertion is nothing and any character is `x`."""
    from burden.core.patterns import compile_pattern

    def outline(token: re.Match[str]) -> str:
        if token["open"]:
            return "(?:|x" if token[0] in _LOOKS else "(?:"
        if token["repeat"]:
            return "?" if re.match(r"[*?]|\{0+\b", token[0]) else ""
        return token[0] if token[0] in "|)" else "" if token[0] in (*_EDGES, "^", "$") else "x"

    if compile_pattern("".join(map(outline, tokens))).search(""):
        raise ValueError("it may match empty text, so its matches cannot be counted")


def _backreference(text: str, groups: list[str], tokens: list[re.Match[str]], *, counted: bool) -> str:
    name = text[3:-1]
    number = int(text[1:]) if text[1] != "k" else groups.index(name) + 1 if name in groups else 0
    # JavaScript empties a group at each turn of a loop around it, and matches a lookbehind backwards.
    outline = "".join(one[0] if one["open"] or one["repeat"] or one[0] == ")" else "x" for one in tokens)
    if counted or not 0 < number <= len(groups) or re.search(r"\)[*+{]|\(\?<[=!]", outline):
        raise ValueError(f"`{text}` needs an earlier group, and no count, lookbehind or repeated group")
    return rf"(?:(?({number})\{number}|))"


def _character(text: str, letter: str, flags: str) -> str:
    """Any token that matches one character."""
    if text in ("[", "\\"):
        raise ValueError(f"a `{text}` is left open")
    if text == ".":
        return _ANY if "s" in flags else f"[^{_LINE_END}]"
    if text[0] == "[":
        return _set(text[1:-1], letter, unicode="u" in flags)
    return f"[{_member(_letter(text), unicode='u' in flags)}]"


def _letter(text: str) -> int | str:
    """A character's number, or a class as the engine writes it."""
    kind, rest = text[1:2], text[2:]
    if not kind:
        return ord(text)
    if kind.lower() in _CLASSES:
        return f"[{'^' if kind.isupper() else ''}{_CLASSES[kind.lower()]}]"
    if kind in "pP" and rest:
        return text
    if kind in "xu" and rest:
        first, *second = (int(part.strip("{}"), 16) for part in rest.split("\\u"))
        return 0x10000 + (first - 0xD800) * 0x400 + second[0] - 0xDC00 if second else first
    if kind == "c" and rest:
        return ord(rest) % 32
    if kind in "AZzpP":
        raise ValueError(f"`{text}` is another dialect's, and here would match a plain `{kind}`")
    if kind in "c1234567":
        raise ValueError(f"`{text}` is an obsolete escape")
    return int(text[1:], 8) if kind == "0" else _CONTROLS.get(kind, ord(kind))


def _member(low: int | str, high: int | None = None, *, unicode: bool) -> str:
    if isinstance(low, str):
        return low
    high = low if high is None else high
    if low > high:
        raise ValueError("a range is out of order")
    spans = [(low, min(high, 0xD7FF)), (max(low, 0xE000), high)]
    if not unicode and (low < high or _MOVED.match(chr(low))):
        spans = [*(spans if low < high else ()), (_PLANE + low, _PLANE + high)]
    return "".join(rf"\x{{{first:x}}}-\x{{{last:x}}}" for first, last in spans if first <= last)


def _set(inside: str, letter: str, *, unicode: bool) -> str:
    negated, members = inside.startswith("^"), []
    for first, last in re.findall(f"({letter})(?:-({letter}))?", inside.removeprefix("^"), re.DOTALL):
        low, high = _letter(first), _letter(last or first)
        if isinstance(low, int) and isinstance(high, int):
            members.append(_member(low, high, unicode=unicode))
        else:
            members += [_member(one, unicode=unicode) for one in ((low, ord("-"), high) if last else (low,))]
    if not members:
        return _ANY if negated else r"[^\s\S]"
    return f"[{'^' if negated else ''}{''.join(members)}]"
