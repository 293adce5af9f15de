"""Paths in prose and code that point into the bundle and find nothing there.

`scripts/build.py` may be the skill's or the user's, so the words around a path count as much as the path.
Every look around a path is bounded, which keeps the time linear.
"""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from burden.skill.plugin import ROOT_VARIABLE
from burden.skill.structure.references.bundle import (
    CONVENTIONAL_FOLDERS,
    PLUGIN_ROOT,
    PathIndex,
    ends_with_plugin_variable,
    ends_with_skill_variable,
    leaves,
)

_FROM_FIRST_SLASH = re.compile(rb"/(?:/[\w./@+-]*+|[\w/@+-]*+(\.[\w./@+-]++)|[\w./@+-]++)")
"""The group matches where the path may be a file's: it has a dot, and is no URL."""
_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_NAMES_IN_EVERY_PROJECT = ("skill.md", "readme.md", "agents.md", "claude.md", "changelog.md")
_SHELLS = ("bash", "sh", "shell", "zsh", "console", "powershell")
_PLUGIN_ENDINGS = tuple(f"{ROOT_VARIABLE}{close}".encode() for close in ("", "}", '"', '}"'))
_LINE_REACH = 200
_SECTION_REACH = 1000

_PLACEHOLDER = (
    r"(?i)\.\.\.|path/to/|xxx|/(?:(?:my|your|some)[_-][\w-]+|foo|bar|baz|xyz|[xn]|name|file|filename"
    r"|example|script|\w+[_-]name)\.\w+\Z"
)
_RUNNER = (
    r"(?:^|[\s`(;|&/\"'])(?:python[\d.]*|node|bash|sh|zsh|ruby|perl|php|Rscript|pwsh|tsx|ts-node|bun"
    r"|(?:uv|deno|bun|go) run)(?>(?: +--with +\S++| +-[\w=.-]++)*) +[\"']?\Z"
)
_COMMAND_START = r"(?:^\s*(?:\$ )?|&& )(?:source +|\. +)?[\"']?\Z"
_WRITES = (
    r"(?i)(?:\b(?:creat|writ|sav|generat|export|stor)(?:e|es|ed|ing|s|ten)?"
    r"(?: [\w ]{0,40}\b(?:to|as|in|into|at))?(?: (?:an?|the|new|file|script|called|named)){0,4}:?"
    r"|\S ?>>?|\s-o|--out[\w-]*|\btouch|\btee|\boutputs?:)[ =]+[`*\"']*\Z"
)
_ILLUSTRATES = r"(?i)\be\.g\.|\bexamples?\b|\bsuch as\b|\bfor instance\b|\b(?:might|could|would)\b"
_IN_A_PROJECT = (
    r"(?i)\b(?:your|user's|their|target|current) (?:own )?(?:project|repo|repository|codebase|app)\b"
    r"|\b(?:project|repo|repository)(?:'s| root)|\bgit clone\b"
)
_IN_A_SKILL = r"(?<![\w-])([\w-]++)([`*]*+) skill('s)?\b"


class Mention(NamedTuple):
    """`is_anchored`: a variable or the skill's own folder name says that the path is the skill's."""

    written: str
    places: list[str]
    start: int
    is_anchored: bool
    before: str
    after: str

    @property
    def is_output(self) -> bool:
        return re.search(_WRITES, self.before[-80:]) is not None

    @property
    def is_illustration(self) -> bool:
        return re.search(_ILLUSTRATES, f"{self.before} {self.after}") is not None

    def is_run(self, language: str | None) -> bool:
        """`language` is that of the code block around the path, and None outside one."""
        if self.before.lstrip().startswith(("# ", "// ")):
            return False
        if re.search(_RUNNER, self.before):
            return True
        is_script = self.written.endswith((".sh", ".py", ".js", ".mjs", ".ts", ".rb"))
        is_script |= self.written.startswith(f"{PLUGIN_ROOT}bin/")
        # A block with no language may be a listing of files.
        in_shell = language in _SHELLS or (language == "" and (self.is_anchored or self.written[:2] == "./"))
        is_told = re.search(r"(?i)\b(?:run|execute):? +`\Z", self.before)
        return is_script and bool(is_told or (in_shell and re.search(_COMMAND_START, self.before)))


def missing_paths(
    bundle: PathIndex, source: str, text: bytes, is_in_link: Callable[[int], bool] = lambda _: False
) -> Iterator[Mention]:
    yield from _miscased_names(bundle, source, text)
    may_name_plugin = ROOT_VARIABLE.encode() in text
    for match in _FROM_FIRST_SLASH.finditer(text):
        if not (match.lastindex or may_name_plugin):
            continue
        tail = match[0].rstrip(b".")
        stem, dot, extension = tail.rpartition(b".")
        is_file = dot and extension.isalnum() and not extension.isdigit() and tail[1:2] != b"/"
        if not is_file and not (may_name_plugin and text.endswith(_PLUGIN_ENDINGS, 0, match.start())):
            continue
        if stem.endswith(b"/") or text[match.end() : match.end() + 1] in (b"{", b"<", b"$"):
            continue
        lead = text[max(0, match.start() - _LINE_REACH) : match.start()].rpartition(b"\n")[2]
        before = lead.rstrip(_NAME_BYTES)
        if before.endswith(b"](") and is_in_link(match.start()):
            continue
        written = (lead[len(before) :] + tail).decode()
        words = before.decode(errors="ignore")
        found = _locate(bundle, source, written, words)
        if found and not bundle.holds(found[0]) and not re.search(_PLACEHOLDER, written):
            places, is_anchored = found
            if is_anchored:
                words = re.sub(r"(?:<[^<>]*+>|(?<![^\s`])[^\s`]*+)\Z", "", words, count=1)
                written = written if leaves(places[0]) and bundle.plugin else places[0]
            after = text[match.end() : match.end() + _LINE_REACH].partition(b"\n")[0].decode(errors="ignore")
            yield Mention(written, places, match.start(), is_anchored, words, after)


def _miscased_names(bundle: PathIndex, source: str, text: bytes) -> Iterator[Mention]:
    """`FORMS.md` for `forms.md`. Any other bare name may be the user's."""
    for match in re.finditer(rb"\.md\b", text):
        lead = text[max(0, match.start() - _LINE_REACH) : match.start()]
        before = lead.rstrip(_NAME_BYTES)
        if before.endswith(b"/"):
            continue
        name = lead[len(before) :].decode() + ".md"
        if name in bundle.paths or name.lower() in _NAMES_IN_EVERY_PROJECT:
            continue
        places = bundle.places(name, source)
        if not bundle.holds(places) and bundle.respelled(places):
            yield Mention(name, places, match.start(), False, "", "")


def other_owner(bundle: PathIndex, mention: Mention, text: bytes) -> Literal["user", "skill"] | None:
    """Whose the path is, if its section speaks of the user's project or of another skill."""
    section = text[max(0, mention.start - _SECTION_REACH) : mention.start].decode(errors="ignore")
    section = section.rpartition("\n##")[2] + " " + mention.after
    own_words = (bundle.name.lower(), "skill", "basedir")
    folders = re.findall(r"cd(?<!\wcd) +(\S+)", section)
    if folders and not any(word in folders[-1].lower() for word in own_words):
        return "user"
    lowered = section.lower()
    if any(word in lowered for word in ("project", "repo", "code", "app", "clone")) and re.search(
        _IN_A_PROJECT, section
    ):
        return "user"
    for name, marked, owns in re.findall(_IN_A_SKILL, section) if " skill" in section else ():
        if name.lower() not in (*own_words, "this", "the", "a") and (marked or owns or "-" in name):
            return "skill"
    return None


def _locate(bundle: PathIndex, source: str, written: str, before: str) -> tuple[list[str], bool] | None:
    """Where a path would be, and whether it is anchored. None if it does not point into the bundle."""
    if before.endswith((":", "=")) and written.startswith("/"):
        return None
    head, _, rest = written.partition("/")
    if (not head or head == ROOT_VARIABLE) and ends_with_plugin_variable(before + head):
        return [bundle.in_plugin(rest)], True
    if own := bundle.after_own_folder(written):
        return bundle.places(own, ""), True
    if (not head or before.endswith(("$", "%"))) and ends_with_skill_variable(before + head):
        return bundle.places(rest, "") + bundle.places(rest, source), True
    if before.endswith(("/", "}", "$", "*/", "\\")) or not head:
        return None
    steps = written.removeprefix("./").split("/")
    if leaves(written):
        # Other paths above the working directory are the user's.
        is_of_a_skill = steps[-1] == "SKILL.md" or any(step in CONVENTIONAL_FOLDERS[:2] for step in steps)
        return (bundle.places(written, source), False) if is_of_a_skill else None
    is_ours = steps[0] in bundle.folders or steps[0].lower() in CONVENTIONAL_FOLDERS
    is_ours = is_ours or bundle.is_left_out(written.removeprefix("./"))
    return (bundle.places(written, source)[::-1], False) if is_ours and len(steps) > 1 else None
