"""Signs that a path was written for some other place than the skill: a project, a report, a web site."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from burden.skill.structure.references.bundle import (
    CONVENTIONAL_FOLDERS,
    PLUGIN_ROOT,
    PathIndex,
    ends_with_plugin_variable,
    ends_with_skill_variable,
)

if TYPE_CHECKING:
    from burden.skill.structure.markdown import Document

_TEMPLATE_FILE = (
    r"template|\Aassets/|(?:example|sample)s?[-_/](?:output|report)|(?:output|report)[-_](?:example|sample)"
)
_SITE_KEY = (
    r"(?m)^(?:ms\.\w+|sidebar_\w+|permalink|slug|canonical\w*):|^(?:\w+_)?(?:url|source): *[\"']?https?://"
)
_CREDIT = r"(?im)^[\W_]{0,8}(?:(?:url )?source(?: url)?|(?:copied|fetched|scraped|mirrored) from)[\W_]{1,8}https?://"
_TEMPLATE_HEADING = (
    r"(?i)\btemplate\W*\Z|\b(?:output|report|response) (?:format|structure|example)"
    r"|\b(?:example|sample) (?:output|report|response)"
)
_SENDS_THE_READER = r"(?i)\b(?:see|read|follow|use|using|load|open|copy|fill|refer|consult|start from)\b"
_FROM_A_CHECKOUT = (
    r"(?i)\b(?:run|commands?)\b[^.\n]{0,40}\bfrom (?:the |your )?(?:repo|repository|project) root"
)
_OF_A_CHECKOUT = r"(?i)\bgit clone\b|\brepo(?:sitory)?\b|(?<![\w/.-])(?:src|tests|docs)/[\w/-]{1,200}\.\w"
_BELOW_A_VARIABLE = r"(\$\{[^{}\s]{1,100}\}|\$\w{1,100})\"?/([\w./-]{1,200})"


def is_template(path: str) -> bool:
    """Its paths are meant for wherever it is copied to."""
    return re.search(_TEMPLATE_FILE, path.lower()) is not None


def is_for_people(path: str) -> bool:
    return path.lower().startswith(("readme", "changelog", "contributing", "skill-card.", "skill_card."))


def is_copied_page(text: str) -> bool:
    """It has a site generator's frontmatter, or opens by saying where it was taken from."""
    frontmatter = text[:2000].partition("\n---")[0] if text.startswith("---") else ""
    opening = "\n".join(text[:1000].split("\n")[:6])
    return bool(re.search(_SITE_KEY, frontmatter) or re.search(_CREDIT, opening))


def names_own_folder(bundle: PathIndex, written: str) -> bool:
    """Such a link is the author's own, whatever stands around it."""
    head = re.sub(r"\A(?:\.\.?/)+", "", written).partition("/")[0]
    if ends_with_skill_variable(head) or ends_with_plugin_variable(head) or bundle.after_own_folder(written):
        return True
    return head in CONVENTIONAL_FOLDERS or head in bundle.folders or head == "SKILL.md"


def _may_have_template(source: bytes) -> bool:
    """False spares a second parse. An underlined heading may be any line, so it counts."""
    headings = b"\n".join(re.findall(rb"#[ \t].*", source)).lower()
    subjects = filter(re.compile(rb"output|report|response").search, headings.split(b"\n"))
    if b"template" in headings or re.search(rb"format|structure|[xs]ample", b"\n".join(subjects)):
        return True
    return re.search(rb"\n(?<!\n\n)[ \t>]*+[=-]++[ \t]*+(?:\n|\Z)", source) is not None


class OutputTemplates:
    """The sections of a document that show what the agent is to write."""

    def __init__(self, document: "Document") -> None:
        self._document = document

    def hold(self, line: int, written: str) -> bool:
        """Is this link a part of one? `Follow [this](format.md)` is an instruction, even there."""
        starts, inside = self._sections
        if not inside[bisect_right(starts, line) - 1] or "template" in written.lower():
            return False
        return not re.search(_SENDS_THE_READER, self._lines[line - 1][:1000])

    @cached_property
    def _lines(self) -> list[str]:
        return self._document.source.decode().split("\n")

    @cached_property
    def _sections(self) -> tuple[list[int], list[bool]]:
        starts, inside, level = [0], [False], 0
        for heading in self._document.headings() if _may_have_template(self._document.source) else ():
            if not level or heading.level <= level:
                # A title says what the whole skill is about.
                opens = heading.level > 1 and re.search(_TEMPLATE_HEADING, heading.text[:200])
                level = heading.level if opens else 0
            starts.append(heading.line)
            inside.append(bool(level))
        return starts, inside


class Checkout:
    """What a skill's text shows of a project that its commands are run in."""

    def __init__(self, bundle: PathIndex, markdown: Mapping[str, str]) -> None:
        self._bundle, self._markdown = bundle, markdown

    def may_hold(self, script: str) -> bool:
        """For a bare path that the skill lacks. With no sign of a project, it is the skill's."""
        bundle, folder = self._bundle, posixpath.dirname(script)
        if PLUGIN_ROOT + script in bundle.paths or bundle.namesake(script):
            return False
        if script in self._rooted_elsewhere or bundle.ends_several(script):
            return True
        if folder in bundle.folders:
            return False
        if "/" in folder:
            return self._speaks_of_one
        return folder in self._folders_elsewhere or self._runs_in_one

    @cached_property
    def _text(self) -> str:
        return "\n".join(text for path, text in self._markdown.items() if not is_for_people(path))

    @cached_property
    def _speaks_of_one(self) -> bool:
        return self._runs_in_one or re.search(_OF_A_CHECKOUT, self._text) is not None

    @cached_property
    def _runs_in_one(self) -> bool:
        return re.search(_FROM_A_CHECKOUT, self._text) is not None

    @cached_property
    def _rooted_elsewhere(self) -> set[str]:
        """Paths that are also written in full, as in `$TOOLKIT_HOME/scripts/build.py`."""
        return {
            path
            for variable, path in re.findall(_BELOW_A_VARIABLE, self._text)
            if not ends_with_skill_variable(variable) and not ends_with_plugin_variable(variable)
        }

    @cached_property
    def _folders_elsewhere(self) -> set[str]:
        nested = re.findall(r"(?<![\w/-])(?:\./)?(scripts)/[\w-]{1,100}/\w", self._text)
        return {*map(posixpath.dirname, self._rooted_elsewhere), *(nested if self._speaks_of_one else ())}
