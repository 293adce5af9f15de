"""The files and folders that a line of a plan says it works on."""

import re
from collections.abc import Iterable

from burden.core.lazy import regex

_EXTENSIONS = frozenset(
    """astro bash bat c cc cfg cjs conf cpp cs csproj css csv dart env erb ex exs example gd go gradle
    graphql h hpp html ini ipynb java js json jsx kt kts lock lua md mdx mjs mod php plist png
    prisma properties proto ps1 py rb rs sass scala scss sh sln sol sql svelte svg swift tf toml ts
    tsx txt vue xaml xml yaml yml""".split()  # noqa: SIM905
)
_WELL_KNOWN = regex(r"Makefile|Dockerfile|Gemfile|LICENSE|\.[a-z]+ignore|\.env(?:\.\w+)?")
_PLANNING_FILES = frozenset(
    f"{name}.md"
    for name in ("spec", "plan", "tasks", "requirements", "design", "research", "data-model", "quickstart")
)
_CANDIDATE = regex(r"`([^`]*+)`|([A-Za-z0-9_./\\*@~$+:{}\[\]()\-\u00c0-\u024f]++)")
_SHAPE = regex(r"[\w./\\*@~$+{}\[\]()\-]+")
_LINE_NUMBER = regex(r"(?::|#L)\d[\d\-L]*$")
_HOST = regex(r"(?:[\w-]+\.)+(?:com|org|net|io|dev|in|ai|co|cn|edu|gov)|localhost|[\d.]{7,15}")
_URL = regex(r"://[^\s`)]*+|\b(?:GET|POST|PUT|PATCH|DELETE|HEAD) `?/[^\s`]*+")
_SERVED = regex(
    r"/(?!(?:Users|home|etc|tmp|var|opt|usr|root|mnt|workspaces?)/)"
    r".*\.(?:css|csv|html|js|json|php|png|svg|txt|xml|ya?ml)"
)
# Any other bare name could be in any folder.
_AT_ROOT = regex(
    r"(?:README|CHANGELOG|CONTRIBUTING|CLAUDE|AGENTS|SECURITY)[\w.-]*\.md|package(?:-lock)?\.json"
    r"|(?:pyproject|Cargo)\.toml|go\.mod|pom\.xml|setup\.(?:py|cfg)|requirements[\w-]*\.txt"
    r"|tsconfig\.json"
    r"|(?:docker-)?compose[\w.-]*\.ya?ml|(?:vite|vitest|jest|next|tailwind|eslint|playwright)\.config\.\w+"
    rf"|{_WELL_KNOWN.pattern}"
)
_FILES_LABEL = regex(
    r"(?i)(?:files?|paths?|create|modify|edit|delete|test|archivos?|文件|ファイル) ?[:\uff1a]"
)
_WORKED_ON = regex(
    r"(?i)(?:\b(?:in|into|to|at|under|create|update|edit|modify|delete|remove|files?:"
    r"|en|em|crear|actualizar),? |(?:在|更新|修改|新增|创建) ?)$"
)
_WORKED_IN = regex(r"(?i)\b(?:in|under|files?:) $")
_ONLY_READ = regex(
    r"(?i)\b(?:per|see|like|following|matching|mirroring|based on|similar to|same as|modell?ed (?:on|after)"
    r"|(?:existing pattern|same pattern|defined|described|specified|as) in|patterns? (?:from|of)):? $"
)
_LOOK_BACK = 24


def by_name(paths: Iterable[str]) -> dict[str, str]:
    """The paths that their last segment alone tells apart."""
    named: dict[str, set[str]] = {}
    for path in paths:
        named.setdefault(path.rpartition("/")[2], set()).add(path)
    return {name: min(found) for name, found in named.items() if len(found) == 1}


def paths_in(text: str, known: dict[str, str] | None = None) -> list[str]:
    """`known` places a bare file name: see `by_name`."""
    found = []
    text, is_listed = _URL.sub(" ", text), _FILES_LABEL.match(text) is not None
    for match in _CANDIDATE.finditer(text):
        before = text[max(0, match.start() - _LOOK_BACK) : match.start()]
        word = _LINE_NUMBER.sub("", match[1] or _unwrapped(match[2] or ""))
        if word.endswith("/") and text[match.end() : match.end() + 1].isalpha():
            continue  # As in `JSON/テキスト`, the slash means "or".
        has_folder = "/" in word or "\\" in word
        if not (has_folder or _is_file(word)) or _ONLY_READ.search(before):
            continue
        if not _SHAPE.fullmatch(word) or word.startswith(("@", "//")) or word in _PLANNING_FILES:
            continue
        if has_folder:
            if _is_path(word, "in " if is_listed else before, is_quoted=bool(match[1])):
                found.append(word.removeprefix("./").rstrip("/") or ".")
        elif not match[1] and word.endswith(".js") and word[0].isupper():
            continue  # Node.js is a product.
        elif is_listed:
            found.append(word)
        elif _WORKED_ON.search(before) and (
            path := word if _AT_ROOT.fullmatch(word) else (known or {}).get(word)
        ):
            found.append(path)
    return found


def _unwrapped(word: str) -> str:
    """Without the sentence's punctuation. Brackets inside stay, as in `app/(shop)/[id]/page.tsx`."""
    word = word.rpartition("](")[2].rstrip(".:)]_")
    if word.count("(") > word.count(")"):
        word = word.rpartition("(")[2] if word.count("(") == 1 else word.removeprefix("(")
    return word


def _is_path(word: str, before: str, *, is_quoted: bool) -> bool:
    *folders, name = re.split(r"[/\\]", word)
    if _HOST.fullmatch(folders[0]) or _SERVED.fullmatch(word) or any(map(_is_file, folders)):
        return False
    if _is_file(name):
        return True
    # Without a file's name, `/api/users` is a route, and `read/write` and `net/http` are not folders.
    if folders[0] == "" or word.count(")") > word.count("("):
        return False
    if name == "":  # A bare `models/` could be in any folder too.
        return len(folders) > 1 or (folders[0] != "." and _WORKED_ON.search(before) is not None)
    return is_quoted and _WORKED_IN.search(before) is not None


def _is_file(name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    return bool(stem and extension in _EXTENSIONS) or _WELL_KNOWN.fullmatch(name) is not None
