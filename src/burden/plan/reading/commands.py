"""The commands that a plan quotes, and which of them check something."""

from burden.core.lazy import regex
from burden.plan.reading.labels import Line

_QUOTED = regex(r"`([^`]++)`")
_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "powershell", "pwsh", "cmd", "text")
_PROGRAM = regex(
    r"(?>(?:\w+=\S* |cd \S+ ?(?:&&|;) )*)(?:(?:\S*/)?(?:pytest|tox|nox|mypy|pyright|tsc|jest|vitest|rspec"
    r"|phpunit|ctest|make|eslint|flake8|gradlew|mvnw)(?: |$)|\./[\w./-]+\.(?:sh|py)\b"
    r"|(?:\S*/)?(?:npm|npx|pnpm|yarn|bun"
    r"|bunx|deno|node|python[\d.]*|uvx?|poetry|pipenv|hatch|ruff|black|go|cargo|mvn|gradle|dotnet|swift|dart"
    r"|flutter|mix|bundle|rake|rails|php|composer|just|bazel|cmake|xcodebuild|playwright|cypress|docker\S*|curl"
    r"|mise|grep|rg|test|diff|bash|sh|openspec|terraform|golangci-lint|shellcheck|pre-commit) [^=(])"
)
_STEPS = regex(r"&&|;|\n")
# These do the work, or only look at it. A server never ends.
_NO_CHECK = regex(
    r"(?>(?:\w+=\S* )*)(?:git (?!diff .*--(?:exit-code|quiet|check)|grep)|gh pr |.*&$"
    r"|(?:cd|mkdir|cp|mv|rm|touch|chmod|export|source|kill|open)\b"
    r"|(?:npm|pnpm|yarn|bun|uv|pip[\d.]*|poetry|cargo|go|bundle|composer|brew)(?: pip| mod)?"
    r" (?:i|ci|install|uninstall|add|remove|sync|init|create|get|tidy|lock|venv)(?: |$)"
    r"|(?:npm|pnpm|yarn|bun)(?: run)? (?:dev|start|serve|preview)(?: |$)|npx (?:create-|\S+ (?:init|add)\b)"
    r"|(?:uv run )?uvicorn |docker[ -]compose (?:up|down)\b)"
)
_TESTS = regex(r"(?i)test|spec\b|jest|cypress|playwright|e2e|tox|nox|verify")
_STATIC = regex(
    r"\b(?:lint|eslint|biome|ruff|flake8|black|mypy|pyright|tsc|type-?check|vet|clippy|fmt|build|compile)\b"
)
_MOVES_OR_GOES_ON = regex(r"^cd \S+ ?&&|;|\|\|")
_COMMENT = regex(r"(?:^| )#(?: [^'\"]*)?$|^#.*")


def quoted_commands(text: str) -> list[str]:
    """Backquotes also hold names and paths, so only a known program makes a command."""
    return [quote for quote in _QUOTED.findall(text) if _PROGRAM.match(quote) and checks(quote)]


def labelled_command(text: str) -> str:
    """After `Run:`, the first quote is a command, whatever its program."""
    quotes = _QUOTED.findall(text)
    if not quotes and not text[:1].isascii():
        return ""  # A sentence, since no program has such a name.
    if not text.startswith("`"):
        return " && ".join(quoted_commands(text)) or (quotes[0] if quotes else text)
    return " && ".join([*quotes[:1], *filter(_PROGRAM.match, quotes[1:])])


def fenced_commands(node: Line, *, is_labelled: bool) -> list[str]:
    """The lines of a shell fence. Where some have a prompt, the others are output."""
    if node.language not in _SHELLS:
        return []
    lines = "\n".join(node.code).replace("\\\n", "").split("\n")
    prompted = [line[2:] for line in lines if line.startswith("$ ")]
    commands = [command for line in prompted or lines if (command := _COMMENT.sub("", line).strip())]
    is_shell = is_labelled or node.language not in ("", "text") or any(map(_PROGRAM.match, commands[:2]))
    return commands if is_shell else []


def as_one(commands: list[str]) -> str:
    """Each line must pass. A script of several lines is kept as it is."""
    is_script = any("<<" in line or line.endswith((" do", " then", "{", "&", ' "', "|")) for line in commands)
    if is_script or len(commands) == 1:
        return "\n".join(commands)
    return " && ".join(f"({line})" if _MOVES_OR_GOES_ON.search(line) else line for line in commands)


def checks(command: str) -> bool:
    return not all(_NO_CHECK.match(step.strip(" ()")) for step in _STEPS.split(command) if step.strip())


def is_static(command: str) -> bool:
    """It reads the code, and does not run it."""
    steps = [step for step in _STEPS.split(command) if checks(step)]
    return bool(steps) and all(_STATIC.search(step) and not _is_test(step) for step in steps)


def _is_test(step: str) -> bool:
    static = _STATIC.search(step)
    return _TESTS.search(step, 0, static.start() if static else len(step)) is not None
