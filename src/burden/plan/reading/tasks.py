"""Tasks, with the requirements and the paths that they name, from `tasks.md`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from burden.plan.reading.blocks import Block
from burden.plan.reading.feature import IMPORT_REF_UNKNOWN, THROUGH, IdIndex, ParsedFeature, Task, quote
from burden.plan.reading.requirements import REQUIREMENT, REQUIREMENT_ID, STORY

TASK_ID = r"T-?\d{1,9}(?>(?:\.\d{1,9})*)[a-z]?(?:-[A-Z]{2,8}\b)?(?![A-Za-z0-9])"
NUMBER = r"\d{1,9}(?>(?:\.\d{1,9})*)"

_BOX = re.compile(r"\[[ xX\-~/✓✅]?\](?!\()\*? ?")
_NAMED = re.compile(rf"[^\w~]{{0,4}}({TASK_ID})[\]`]?[:\uff1a.]? ?(?:[-\u2013\u2014] )?(.*)")
_NUMBERED = re.compile(rf"(?:Task )?({NUMBER}[a-z]?)(?:[.:)*]+ ?| )(.*)")
_UNBOXED = re.compile(
    rf"{TASK_ID} (?:\[P\]|\[US|[A-Z][a-z]+ )|\W{{0,8}}\[[^\]]?\] \W{{0,2}}T?\d|\| ?{TASK_ID} ?\|"
)
_TAGS = re.compile(r"(?:(?:\[(?:P|US[^\]]{1,20})\]|\(P\)) ?)*")
_STORIES = re.compile(rf"(?<![A-Za-z]){STORY}(\d{{1,9}}[a-z]?(?>(?: ?(?:[/,+&]|and) ?\d{{1,2}}\b)*))")
_STORY_TAG = re.compile(r"\[US[^\]]{1,40}\]")
_LABELLED = re.compile(rf"(?<![A-Za-z])({REQUIREMENT_ID})(?:{THROUGH}({REQUIREMENT_ID}))?")
_CITATION = re.compile(rf"(?:^|[_*(]|Validates: ){REQUIREMENT}(?:[:\uff1a]|(?= \d))[_* ]*+([^_]*)")
_CITED = re.compile(rf"(?<![A-Za-z\d.-])R?({NUMBER})(?:{THROUGH}({NUMBER}))?")
_PARENTHESES = re.compile(r"\([^()]*\)")
_EVERY = re.compile(r"(?i)(?:all(?: requirements)?|todos|全て|すべて|所有|全部)\W*")

_EXTENSIONS = frozenset(
    """astro bash bat c cc cfg cjs conf cpp cs csproj css csv dart env erb ex exs example gd go gradle
    graphql h hpp html ini ipynb java js json jsx kt kts lock lua md mdx mjs mod php plist png
    prisma properties proto ps1 py rb rs sass scala scss sh sln sol sql svelte svg swift tf toml ts
    tsx txt vue xaml xml yaml yml""".split()  # noqa: SIM905
)
_WELL_KNOWN = re.compile(r"Makefile|Dockerfile|Gemfile|LICENSE|\.[a-z]+ignore|\.env(?:\.\w+)?")
_PLANNING_FILES = frozenset(
    f"{name}.md"
    for name in ("spec", "plan", "tasks", "requirements", "design", "research", "data-model", "quickstart")
)
_CANDIDATE = re.compile(r"`([^`]*+)`|([A-Za-z0-9_./\\*@~$+:{}\[\]()\-\u00c0-\u024f]++)")
_SHAPE = re.compile(r"[\w./\\*@~$+{}\[\]()\-]+")
_LINE_NUMBER = re.compile(r"(?::|#L)\d[\d\-L]*$")
_HOST = re.compile(r"[\w-]+\.(?:com|org|net|io|dev|in)")
_WORKED_ON = re.compile(r"(?i)\b(?:in|into|to|at|under|create|update|edit|modify|delete|remove|files?:),? $")
_WORKED_IN = re.compile(r"(?i)\b(?:in|under|files?:) $")
_ONLY_READ = re.compile(
    r"(?i)\b(?:per|see|like|following|matching|mirroring|based on|similar to|same as|modell?ed (?:on|after)"
    r"|(?:existing pattern|same pattern|defined|described|specified|as) in|patterns? (?:from|of)):? $"
)
_LOOK_BACK = 24


class TaskEntry(NamedTuple):
    """A task as it is written."""

    id: str
    title: str
    blocks: list[Block]
    """Its own line, and then its details."""
    headings: list[Block]


def read_tasks(blocks: list[Block], parsed: ParsedFeature) -> list[TaskEntry]:
    entries = list(_entries(blocks, parsed))
    requirements = _RequirementIndex(parsed)
    for entry in entries:
        paths = [path for block in entry.blocks for path in paths_in(block.text)]
        parsed.tasks.append(
            Task(entry.id, entry.title, entry.blocks[0].location, requirements.named_by(entry), paths)
        )
    by_id = {task.id: task for task in parsed.tasks}
    # Task 2 consists of 2.1 and 2.2, so it has their requirements and paths.
    for task in reversed(parsed.tasks):
        if parent := by_id.get(task.id.rpartition(".")[0]):
            parent.requirements.extend(task.requirements)
            parent.paths.extend(task.paths)
    for block in blocks:
        opening = _opening(block._replace(kind="item", text=block.text[2:])) if block.kind == "code" else None
        if opening and opening[0] not in by_id:
            parsed.unplaced(block, "is inside a code block", "If it is no example, close the ``` above it.")
    return entries


def _entries(blocks: list[Block], parsed: ParsedFeature) -> Iterator[TaskEntry]:
    headings: list[Block] = []
    current: list[Block] = []
    for block in blocks:
        if block.kind == "code":
            continue
        if block.kind == "heading":
            headings = [*(above for above in headings if above.depth < block.depth), block]
        if opening := _opening(block):
            current = [block]
            yield TaskEntry(parsed.unique(opening[0], block.location), opening[1], current, headings)
        elif current and _is_detail(block, current[0]):
            current.append(block)
        else:
            current = []
            if not any("checklist" in heading.text.lower() for heading in headings[1:]):
                _report_if_lost(block, parsed)


def _opening(block: Block) -> tuple[str, str] | None:
    """The id and the title of the task that starts here."""
    box = _BOX.match(block.text)
    text = block.text[box.end() :] if box else block.text
    if not box and block.kind != "heading":
        return None
    if named := _NAMED.match(text):
        name, title = named[1], named[2]
    elif box and (numbered := _NUMBERED.match(text)):
        name, title = f"T{numbered[1]}", numbered[2]
    elif box and block.number is not None and block.depth == 0:
        name, title = f"T{block.number}", text
    else:
        return None
    return name, _TAGS.sub("", title, count=1)


def _is_detail(block: Block, task: Block) -> bool:
    if task.kind == "heading":
        return block.kind != "heading" or block.depth > task.depth
    return block.kind != "heading" and (block.depth > task.depth or _CITATION.match(block.text) is not None)


def _report_if_lost(block: Block, parsed: ParsedFeature) -> None:
    if _BOX.match(block.text):
        fix = "If it is a task, put an id after its box: `- [ ] T012 ...` or `- [ ] 3.2 ...`."
        parsed.unplaced(block, "has a box, and no task id after it", fix)
    elif _UNBOXED.match(block.text) and "parallel" not in block.text:
        parsed.unplaced(block, "does not start with a box", "If it is a task, start it with `- [ ] `.")


class _RequirementIndex:
    """Finds the requirements that a task names. A criterion stands for its requirement."""

    def __init__(self, parsed: ParsedFeature) -> None:
        self._parsed = parsed
        self._requirements = IdIndex(requirement.id for requirement in parsed.requirements)
        self._owners = {
            one.id: requirement.id for requirement in parsed.requirements for one in requirement.criteria
        }
        self._criteria = IdIndex(self._owners)

    def named_by(self, entry: TaskEntry) -> list[str]:
        tags = " ".join(_STORY_TAG.findall(entry.blocks[0].text))
        found = [name for story in _stories(tags) for name in self._find(story, story, entry.blocks[0])]
        for heading in () if tags else entry.headings:
            found += [
                name for story in _stories(heading.text) for name in self._requirements.between(story, story)
            ]
        for block in entry.blocks:
            for first, last in _LABELLED.findall(block.text):
                found += self._find(first, last or first, block)
            if citation := _CITATION.search(block.text):
                found += self._cited(citation[1].strip("* "), block)
        return found

    def _cited(self, text: str, block: Block) -> list[str]:
        listed = _PARENTHESES.sub("", text).strip()
        if _EVERY.fullmatch(listed):
            return [requirement.id for requirement in self._parsed.requirements]
        ranges = _CITED.findall(listed)
        if listed and not ranges and not _LABELLED.search(text):
            self._parsed.warn(
                IMPORT_REF_UNKNOWN, f"{quote(text)} names no requirement by its id.", block.location
            )
        return [
            name for first, last in ranges for name in self._find(f"R{first}", f"R{last or first}", block)
        ]

    def _find(self, first: str, last: str, block: Block) -> list[str]:
        found = self._requirements.between(first, last)
        found = found or [self._owners[name] for name in self._criteria.between(first, last)]
        if not found:
            name = first if first == last else f"{first} to {last}"
            self._parsed.warn(
                IMPORT_REF_UNKNOWN, f"There is no requirement or criterion {name}.", block.location
            )
        return found


def _stories(text: str) -> list[str]:
    return [f"US{number}" for listed in _STORIES.findall(text) for number in re.findall(r"\d+[a-z]?", listed)]


def paths_in(text: str) -> list[str]:
    found = []
    for match in _CANDIDATE.finditer(text):
        before = text[max(0, match.start() - _LOOK_BACK) : match.start()]
        word = _LINE_NUMBER.sub("", match[1] or _unwrapped(match[2] or ""))
        if word.endswith("/") and text[match.end() : match.end() + 1].isalpha():
            continue  # As in `JSON/テキスト`, the slash means "or".
        if _is_path(word, before, is_quoted=bool(match[1])) and not _ONLY_READ.search(before):
            found.append(word.removeprefix("./").rstrip("/") or ".")
    return found


def _unwrapped(word: str) -> str:
    """Without the sentence's punctuation. Brackets inside stay, as in `app/(shop)/[id]/page.tsx`."""
    word = word.rpartition("](")[2].rstrip(".:)]_")
    if word.count("(") > word.count(")"):
        word = word.rpartition("(")[2] if word.count("(") == 1 else word.removeprefix("(")
    return word


def _is_path(word: str, before: str, *, is_quoted: bool) -> bool:
    if not _SHAPE.fullmatch(word) or word.startswith(("@", "//")) or word in _PLANNING_FILES:
        return False
    *folders, name = re.split(r"[/\\]", word)
    if not folders:
        is_product = not is_quoted and name.endswith(".js") and name[0].isupper()
        return _is_file(name) and not is_product and _WORKED_ON.search(before) is not None
    if _HOST.fullmatch(folders[0]) or any(map(_is_file, folders)):
        return False
    if _is_file(name):
        return True
    # Without a file's name, `/api/users` is a route, and `read/write` and `net/http` are not folders.
    return folders[0] != "" and (name == "" or (is_quoted and _WORKED_IN.search(before) is not None))


def _is_file(name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    return bool(stem and extension in _EXTENSIONS) or _WELL_KNOWN.fullmatch(name) is not None
