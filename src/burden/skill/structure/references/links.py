"""Markdown and HTML links that lead to no bundled file."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from burden.skill.structure.references.bundle import (
    PathIndex,
    ends_with_plugin_variable,
    ends_with_skill_variable,
)

if TYPE_CHECKING:
    from burden.skill.structure.markdown import Piece

_INLINE = re.compile(r"\]\((?!https?:|#)(?:([^\s()<>\\&]++)\))?")
_DEFINITION = r"\]:\s*+(?!https?:|#)(?=<|[^\s./]{0,200}+[./]\S)"
_TAG = r"(?i)<(?:a|img|source|video|audio)\s"
_ATTRIBUTE = _TAG + (
    r"""(?:[^<>]{0,500}?\s)?(?:href|src)\s*=\s*"""
    r"""(?:"([^"<>]*+)"|'([^'<>]*+)'|([^\s"'<>]++))"""
)
_MACHINE_PATH = r"file:|~/|[A-Za-z]:[/\\]|/(?:Users|home|root|etc|usr|opt|var|tmp|mnt|Volumes)/"
_BARE_NAMES = ("..", "LICENSE", "LICENCE", "NOTICE", "Makefile", "Dockerfile")
_URL = r"[A-Za-z][\w+.-]*+:|/|www\.|[\w.-]+\.(?:com|org|net|io|dev|ai|edu|gov)(?:/|\Z)"
_PLACEHOLDER = r"(?i)[{}<>\[\]*$|…]|\.\.\.|path[/_-]to[/_-]|(?:^|/)(?:your|url|link)[_-](?:to|here|file)"
_PLACEHOLDER += r"|(?-i:YYYY|NNN|XXX)"


class Miss(NamedTuple):
    """`places` are where the path was looked for, the likeliest first."""

    written: str
    places: list[str]


def may_miss(bundle: PathIndex, source: str, text: str) -> bool:
    """False when every link is plainly good, which spares most files from being parsed."""
    if any(not link[1] or miss(bundle, source, link[1]) for link in _INLINE.finditer(text)):
        return True
    if "]:" in text:
        for definition in re.finditer(_DEFINITION, text):
            line = text[max(0, definition.start() - 1000) : definition.start()].rpartition("\n")[2]
            if line.lstrip(" \t>-*").startswith("[") or "[" not in line:
                return True
    if "<" not in text or not re.search(_TAG, text):
        return False
    return any(miss(bundle, source, target) for target, _ in _html_links(text))


def destinations(piece: "Piece") -> Iterator[tuple[str, int]]:
    """Each destination in a piece, and how many lines below the piece's first it stands."""
    if piece.kind == "link":
        yield piece.text, 0
    elif piece.kind == "html":
        from burden.skill.structure.markdown import without_comments

        yield from _html_links(without_comments(piece.text))


def miss(bundle: PathIndex, source: str, written: str) -> Miss | None:
    if written in bundle.paths:
        return None
    places = _missed_places(bundle, source, written.partition("#")[0])
    return Miss(written, places) if places else None


@lru_cache(maxsize=64)
def _missed_places(bundle: PathIndex, source: str, written: str) -> list[str] | None:
    """A document links to the same few files again and again."""
    path = _unquote(written.partition("?")[0].strip())
    head, slash, rest = path.partition("/")
    if slash and ends_with_plugin_variable(head):
        places = [bundle.in_plugin(rest)]
        return None if bundle.holds(places) or re.search(_PLACEHOLDER, rest) else places
    if slash and ends_with_skill_variable(head):
        path, source = bundle.after_own_folder(rest) or rest, ""
    places = bundle.places(path, source)
    if not path or bundle.holds(places) or re.search(_PLACEHOLDER, path):
        return None
    if own := bundle.after_own_folder(path):
        places = bundle.places(own, "")
        return None if bundle.holds(places) or "://" in path else places
    if re.match(_MACHINE_PATH, path):
        return [".."]
    return _relative_miss(bundle, source, path)


def _relative_miss(bundle: PathIndex, source: str, path: str) -> list[str] | None:
    path = re.sub(r"(\.\w+):\d+(?:[-:]\d+)?\Z", r"\1", path)
    places = bundle.places(path, source)
    if bundle.holds(places) or re.match(_URL, path):
        return None
    # `[text](url)` and `handlers[0](event.type, 1)` name no file.
    is_path = "/" in path or path in _BARE_NAMES or re.search(r"\.[A-Za-z0-9]{1,8}\Z", path)
    return places if is_path or bundle.respelled(places) else None


def _html_links(html: str) -> Iterator[tuple[str, int]]:
    if not any(attribute in html for attribute in ("href", "src", "HREF", "SRC")):
        return
    lines = offset = 0
    for tag in re.finditer(_ATTRIBUTE, html):
        lines += html.count("\n", offset, tag.end())
        offset = tag.end()
        yield (tag[1] or tag[2] or tag[3] or "").replace("&amp;", "&"), lines


def _unquote(path: str) -> str:
    if "%" not in path:
        return path
    from urllib.parse import unquote

    return unquote(path)
