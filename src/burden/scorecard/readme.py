"""A README's shell commands, each with the reason why a clean room cannot run it, if there is one."""

import re
from bisect import bisect
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import NamedTuple

from burden.core.markdown import Heading, Markdown, Piece, unix_newlines
from burden.core.shell import commands_in
from burden.core.shell.lines import whole_commands
from burden.core.shell.matching import spellings

_SHELLS = {"sh", "bash", "zsh", "shell", "console", "terminal", "shell-session", "shellsession", "sh-session"}
_SHELLS |= {"shell-script", "shellscript", "commandline"}
_OTHER_SHELLS = {"powershell", "pwsh", "ps", "ps1", "bat", "batch", "cmd", "fish"}
_UNMARKED = {"", "text", "txt", "plain", "plaintext"}
_PROMPT = re.compile(r"(?:\([\w.-]+\) ?)?(?:[\w.-]+@[\w.:~/-]+ ?|~[\w/.-]* ?)?[$%] +(?=\S)")
_ARROW = re.compile(r"[>\u276f\u279c] +")
"""A prompt, or else the cursor of a menu."""
_SYSTEM = (
    r"brew|port|apt|apt-get|dnf|yum|zypper|pacman|yay|paru|apk|emerge|snap|flatpak|nix|nix-env|nix-shell|pkg"
    r"|pkg_add|pkgin|xbps-install|eopkg|guix|choco|scoop|winget|conda|mamba|micromamba|pixi|asdf|mise|nvm|vcpkg"
    r"|pyenv"
)
_PROGRAM = re.compile(
    rf"(?:[A-Z_]+=\S+ )*(?:{_SYSTEM}|sudo|git|cd|mkdir|cp|export|source|curl|wget|docker|docker-compose|make"
    r"|cmake|pip3?|pipx|python[\d.]*|uvx?|poetry|pytest|tox|npm|npx|node|yarn|pnpm|bun|deno|cargo|go|gem"
    r"|bundle|composer|mvn|gradle|dotnet|bash|sh|\./[\w./-]+)(?: |$)(?![=:(])"
)
_LINUX = re.compile(r"(?i)\b(?:linux|unix|ubuntu|debian|posix|wsl|bash)\b")
_PLATFORM = re.compile(
    r"(?i)\b(?:windows|powershell|mac ?os|os ?x|\w+bsd|android|termux|fedora|arch linux)\b"
)
_UPKEEP = re.compile(
    r"(?i)^\W*(?:releas(?:e|ing)|publish|deploy(?!.*(?:local|your (?:own )?(?:computer|machine)))|uninstall"
    r"|upgrad|updating|troubleshoot|benchmark)"
)
_PLACEHOLDER = re.compile(
    r"<[A-Za-z][^<>\n]*(?<! )>|(?i:path/to\b|\byour[-_]\w+|\bxxx+\b|\bexample\.com\b)|(?<![/.])\.\.\.|\u2026"
    r"|(?<= )\[-{0,2}[A-Za-z][\w .|=-]*\](?!\S)|(?<= )\{\{?[A-Za-z_-]+\}\}?|\bYOUR\w*"
    r"|(?<= )[a-z]+(?:\|[a-z:]+){2,}|[xX]\.[xyXY]\.[xzXZ]|(?<![\w.])/(?:Users|home)/\w+"
    r"|(?<= )(?:FILE|PATH|DIR|URL|NAME|COMMAND|OPTIONS)S?(?!\S)"
)
# Each is matched at the start of every simple command.
_REASONS = {
    rf"(?:{_SYSTEM}) ": "it needs another package manager. Put what it installs under `environment`",
    r"(?:docker|podman|docker-compose|kubectl|helm|systemctl) ": "the room has no containers or services",
    r"(?:curl|wget|ssh|scp|gh) |git (?:clone|pull|fetch|submodule update) |.*git\+(?:https|ssh)://": (
        "it needs a host beyond the package indexes"
    ),
    r"(?:npm|pnpm|yarn|cargo|poetry|uv) publish |twine |git (?:push|commit|tag) |\S+ (?:run )?deploy ": (
        "it publishes"
    ),
    r"(?:pip3?|pipx|npm|cargo|make) uninstall ": "it undoes the installation",
    r"(?:vim?|nano|emacs|code|open|xdg-open|less|man) |(?:python3?|node|ipython) $|\S+ (?:auth )?login "
    r"|(?:poetry|pipenv|hatch) shell |.* createsuperuser |npm init $"
    r"|openssl req (?=.*-(?:new|newkey|x509) )(?!.*-(?:subj|batch|config|in) )": "it waits for a person",
    r"(?!.* --(?:help|version) )(?:(?:uvicorn|gunicorn|nodemon|http\.server|http-server|jupyter|serve) "
    r"|(?:flask|streamlit) (?:.* )?run |(?:npm|pnpm|yarn|bun) (?:run )?start |vite $|tail -f "
    r"|make (?:run|start) |\S*/(?:dev|serve)\.sh "
    r"|(?!(?:cd|mkdir|git|ls|make dev) )\S+ (?:run |task |tauri )?(?:\S+:)?"
    r"(?:dev|serve|server|watch|preview)(?::\S+)? "
    r"|.* (?:runserver|--watch|--reload) |(?:python3?|node) \S*server\.\w+ )": "it serves, and never ends",
}
_INSTALLER = re.compile(
    r"(?:python3? -m )?(pip3?|pipx|uv pip|uv tool|uv|poetry|pdm|pipenv|npm|yarn global|yarn|pnpm|bun|deno"
    r"|cargo|go) (?:install|add|i|ci|get)(?: |$)(.*)|(yarn)$"
)
_NODE_SCRIPT = re.compile(r"(npm|yarn|pnpm|bun) (?:run |dlx )?(.+)|(npx|bunx) (.+)")
_NODE = ("npm", "npx", "yarn", "yarn global", "pnpm", "bun", "bunx", "deno")


class ReadmeCommand(NamedTuple):
    text: str
    line: int
    section: str
    left_out: str | None = None
    """Why."""
    block: int = 0
    """The line at which its block starts."""


def commands_of(text: str, path: str, names: Collection[str]) -> list[ReadmeCommand]:
    """`names` are those that the project goes by, in lower case."""
    text = unix_newlines(text)
    document, lines = Markdown(text), text.split("\n")
    document.refuse_unclosed(path, fences=False)
    headings, found = document.headings(), []
    for piece in document.pieces(spans=False):
        if piece.kind == "block" and piece.language in _SHELLS | _OTHER_SHELLS | _UNMARKED:
            line = document.line(piece.start)
            above = _headings_above(headings, line)
            lead = next((one for one in reversed(lines[max(0, line - 4) : line - 1]) if one.strip()), "")
            block, whole = list(_block_commands(piece, line, names)), None
            if not block and piece.language in _UNMARKED and (alone := _only_line(piece)):
                block = [(line + piece.is_fenced, alone, "")]
                whole = "its block names no language, and it starts with no known program"
            if all(re.fullmatch(r"\w+=(?:\S*|\".*\")(?:\s+#.*)?", command) for _, command, _ in block):
                whole = "it shows a file of settings"
            if re.search(r"(?m)^\s*\^D\s*$", piece.text):
                whole = "its block waits for a person"
            for number, command, comment in block:
                why = _why_elsewhere(piece.language, above, [lead, comment]) or _why_unfit(command) or whole
                found.append(ReadmeCommand(command, number, above[-1] if above else "", why, line))
                if re.match(r"wget [^|]*$|curl (?:.* )?-\w*[oO] ", command):
                    whole = f"it needs the download of line {number}"
                elif "git clone" in command:
                    whole = None
    return _without_alternatives(list(_without_own_clone(found, names)))


def _headings_above(headings: list[Heading], line: int) -> list[str]:
    chain: list[Heading] = []
    for heading in headings[: bisect(headings, line, key=lambda one: one.line)]:
        chain = [*(one for one in chain if one.level < heading.level), heading]
    return [one.text for one in chain]


def _block_commands(piece: Piece, first: int, names: Collection[str]) -> Iterator[tuple[int, str, str]]:
    """Each with its line, and the comment that stands above it."""
    lines = piece.text.rstrip().split("\n")
    if piece.is_fenced:
        is_closed = len(lines) > 1 and re.fullmatch(r"[\s>]*(?:```+|~~~+)", lines[-1])
        margin = lines[-1].rstrip("`~") if is_closed else ""
        lines = [line.removeprefix(margin) for line in lines[1 : -1 if is_closed else None]]
    first += piece.is_fenced
    lines = [line.replace("\u00a0", " ") for line in lines]
    starts = [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]
    prompt = _PROMPT if any(map(_PROMPT.match, starts)) else None
    if not prompt and starts and (arrow := _ARROW.match(starts[0])):
        prompt = _ARROW if _is_known(starts[0][arrow.end() :], names) else None
    if not prompt and piece.language in _UNMARKED and not (starts and _is_known(starts[0], names)):
        return
    if not prompt and starts and re.match(r"(?i)usage: \S", starts[0]):
        return
    comment = ""
    for index, command in whole_commands(lines, prompt):
        if command.startswith("#"):
            comment = command
        elif prompt or _is_known(command, names) or (piece.language not in _UNMARKED and _is_typed(command)):
            yield first + index, command, comment


def _only_line(piece: Piece) -> str | None:
    """If it may be a command, it must not vanish from the draft unseen."""
    text = piece.text.strip().strip("`~").removeprefix(piece.language).strip()
    return text if "\n" not in text and _is_typed(text) else None


def _is_known(line: str, names: Collection[str]) -> bool:
    return bool(_PROGRAM.match(line)) or (
        # A name that is nearly the project's may be a program that was renamed, or misspelt.
        bool(get_close_matches(line.partition(" ")[0][:80], list(names), cutoff=0.8))
        and not re.match(r"\S+ +[=:(-] |.*:$", line)
    )


def _is_typed(line: str) -> bool:
    """Not the output, the help or the tree of files that a block marked as shell often holds."""
    return bool(re.match(r"[A-Za-z_]\w*=|[a-z.~/$(][\w./~$\\{}(+-]*(?: |$)(?! {2})", line))


def _why_elsewhere(language: str, headings: list[str], labels: list[str]) -> str | None:
    if language in _OTHER_SHELLS:
        return f"it is for {language}"
    for label in reversed([*headings[1:], *labels]):
        if _LINUX.search(_PLATFORM.sub("", label)):
            break
        if platform := _PLATFORM.search(label):
            return f"it is for {platform[0]}"
    upkeep = next(filter(_UPKEEP.match, headings[1:]), None)
    return upkeep and f"`{upkeep}` is no part of a first run"


def _why_unfit(command: str) -> str | None:
    bare = re.sub(r"\s+#\s.*", "", command)
    if re.search(r"\\Scripts\\|\.(?:exe|ps1|bat)\b|^\.\\|^set \w+=|^copy ", bare):
        return "it is for Windows"
    if re.search(r"/Applications/|(?:~|HOME)/Library/", bare):
        return "it is for macOS"
    if placeholder := _PLACEHOLDER.search(bare.partition("<<")[0]):
        return f"`{placeholder[0]}` is a placeholder"
    if re.search(r"(?:^|[|&;] *)(?:\w+=\S* )*sudo ", bare):
        return "it needs sudo. Put what it installs under `environment`"
    ran = commands_in(command, None)
    if any(not one.words and one.ran is None and one.may_write for one in ran):
        return "it cannot be read as a shell command"
    spelled = [f"{spelling} " for one in ran for spelling in spellings(one.words)]
    return next(
        (why for start, why in _REASONS.items() if any(re.match(start, one) for one in spelled)), None
    )


def _without_own_clone(commands: list[ReadmeCommand], names: Collection[str]) -> Iterator[ReadmeCommand]:
    """The workspace is the clone already, and the room starts inside it."""
    folders, other = set(names), None
    for command in commands:
        text = command.text
        if other and other.block == command.block and not text.startswith("git clone"):
            yield command._replace(left_out=command.left_out or f"it needs the clone of line {other.line}")
            continue
        clone = re.match(r"(?:git|gh repo) clone ([^&;#\n]+)(?:(?:&&|;) *)?", text)
        if clone:
            words = [word.rstrip("/").rpartition("/")[2].removesuffix(".git") for word in clone[1].split()]
            if "<" in clone[1] or folders & {word.lower() for word in words}:
                folders.add(words[-1].lower())
                text, other = text[clone.end() :], None
            else:
                other = command
        move = re.match(r"cd (?:\./)?([^\s/;]+)(?:/(\S*))? *(?:(?:&&|;) *)?", text)
        if move and move[1].lower() in folders:
            text = f"cd {text[move.start(2) :]}" if move[2] else text[move.end() :]
        if text == command.text:
            yield command
        elif text and not text.startswith("#"):
            yield command._replace(text=text, left_out=_why_unfit(text))
        else:
            yield command._replace(left_out="the room starts inside a copy of this project")


def _without_alternatives(commands: list[ReadmeCommand]) -> list[ReadmeCommand]:
    """Of the ways to do one thing, pip's or npm's stays, or else the first."""
    jobs = {one: job for one in commands if not one.left_out and (job := _job(one.text))}
    kept: dict[tuple[str, ...], ReadmeCommand] = {}
    for one in sorted(jobs, key=lambda one: not re.match(r"(?:python3? -m )?pip3? |np[mx] ", one.text)):
        kept.setdefault(jobs[one], one)
    settled, folder = [], 0
    seen: dict[tuple[int, str], ReadmeCommand] = {}
    for one in commands:
        folder += not one.left_out and bool(re.search(r"\b(?:cd|source) ", one.text))
        chosen = kept[jobs[one]] if one in jobs else one
        if chosen.text.split()[:1] != one.text.split()[:1]:
            settled.append(one._replace(left_out=f"it is another way to do line {chosen.line}"))
        elif not one.left_out and (first := seen.setdefault((folder, one.text), one)) is not one:
            settled.append(one._replace(left_out=f"it repeats line {first.line}"))
        else:
            settled.append(one)
    return settled


def _job(command: str) -> tuple[str, ...] | None:
    """What a package manager is asked to do, in words that are the same for each of them."""
    command = re.sub(r"\s+#.*", "", command)
    if install := _INSTALLER.fullmatch(command):
        packages = [re.sub(r"^npm:|@latest$", "", word) for word in (install[2] or "").split()]
        packages = [word for word in packages if word[:1] != "-"]
        return ("install", *(packages or [str((install[1] or install[3]) in _NODE)]))
    script = _NODE_SCRIPT.fullmatch(command)
    return ("run", script[2] or script[4]) if script else None
