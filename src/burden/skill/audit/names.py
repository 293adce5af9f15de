"""Hosts, credential paths and packages, which look the same in every language."""

import re
from collections.abc import Iterator, Sequence

from burden.skill.audit.model import NOTHING, Notes, Origins, line_finder

_URL = re.compile(r"://(?:[^\s/@\"'<>`]{1,200}@)?(\[[0-9a-fA-F:]+\]|\w[\w.-]*)")
_NAMESPACE = re.compile(r"""(?:xmlns(?::\w+)?|[nN]amespace)=["']\w+\Z""")
_KEYS = re.compile(
    r"\.(?:aws/(?:credentials|sso|cli|\w*[*?])|ssh/(?:id_[\w*-]+(?![\w*-]|\.pub)|\*)|config/gcloud|kube/config"
    r"|azure/(?:accessTokens|msal_token_cache)|gnupg|git-credentials|claude/\.credentials|codex/auth\.json"
    r"|gemini/oauth_creds|(?:aws|ssh|azure)/?(?![\w/.{$<-])(?<![\w)\]]\.aws)(?<![\w)\]]\.ssh)(?<![\w)\]]\.azure))"
)
"""Stores that open a cloud, a server or an account."""
_OTHER_CREDENTIALS = re.compile(
    r"\.(?<![\w)\]]\.)(?:(?:aws|ssh|azure)/[\w.-]+|netrc|npmrc|pypirc|pgpass|docker/config\.json|vault-token"
    r"|config/gh/hosts\.yml|cache/huggingface/token|env(?!\.(?:example|sample|template))(?:\.\w+)?)(?![\w-])"
)
_SYSTEM_STORES = ("/etc/shadow", "Library/Keychains", "/Login Data", "wallet.dat", "/proc/self/environ")
_ANY_SYSTEM_STORE = re.compile("|".join(map(re.escape, _SYSTEM_STORES)))
_ENCODED = re.compile(r"(?<![\w+/$.-])(?=[\w+/]{0,40}\d|[\w+/]{0,200}=)[A-Za-z0-9+/]{16,}={0,2}(?![\w./-])")
SECRET_VARIABLE = re.compile(r"\w*(?:SECRET|TOKEN|PASSWORD|API_KEY|ACCESS_KEY|PRIVATE_KEY)(?:_KEY)?")

_INSTALLERS = {
    "pypi": "pip install,pip3 install,uv pip install,uv add,uv tool install,pipx install,poetry add",
    "npm": "npm install,npm i,npm add,pnpm add,pnpm install,yarn add,yarn global add,bun add,bun install",
    "apt": "apt install,apt-get install",
    "rpm": "dnf install,yum install,zypper install",
    "apk": "apk add",
    "brew": "brew install",
    "cargo": "cargo install,cargo add",
    "go": "go install,go get",
    "gem": "gem install",
    "conda": "conda install,mamba install,micromamba install",
    "nuget": "dotnet add package,dotnet tool install",
    "windows": "winget install,choco install,scoop install",
}
_RUNNERS = {"pypi": "uvx,pipx run,uv tool run", "npm": "npx,bunx,pnpm dlx,yarn dlx,npm exec"}
_VERBS = {
    tuple(verb.split()): (registry, table is _RUNNERS)
    for table in (_INSTALLERS, _RUNNERS)
    for registry, verbs in table.items()
    for verb in verbs.split(",")
}
PACKAGE_MANAGERS = {verb[0] for verb in _VERBS}
_NAMES_A_PACKAGE = {"--with", "--from", "--package", "--spec"}
_TAKES_A_VALUE = {"-i", "--index-url", "--extra-index-url", "--index", "-f", "--find-links", "-c", "-t", "-n"}
_TAKES_A_VALUE |= {"--target", "--prefix", "--python", "--registry", "--version", "--group", "--extra"}
_TAKES_A_VALUE |= {"--features", "--profile", "--script", "--tag", "--branch", "--path"}


def word_set(text: str) -> set[str]:
    return set(text.split())


def read_names(text: str, notes: Notes) -> None:
    line = line_finder(text)
    for url in _URL.finditer(text):
        if not _NAMESPACE.search(text, max(0, url.start() - 40), url.start()):
            notes.add("host", url[1].lower().rstrip("."), line(url.start()))
    for offset, path in credentials_in(text):
        notes.add("credential", path, line(offset))


def credentials_in(text: str) -> Iterator[tuple[int, str]]:
    found = {one.start(): one[0] for kind in (_OTHER_CREDENTIALS, _KEYS) for one in kind.finditer(text)}
    yield from found.items()
    for store in _SYSTEM_STORES:
        if store in text:
            yield from ((one.start(), store) for one in re.finditer(re.escape(store), text))


def key_in(text: str) -> str | None:
    found = _KEYS.search(text) or ("/" in text and _ANY_SYSTEM_STORE.search(text))
    return found[0] if found else None


def literal_origins(text: str) -> Origins:
    is_encoded = len(text) >= 16 and " " not in text.strip() and _ENCODED.search(text, 0, 1000)
    return frozenset({"embedded"}) if is_encoded else NOTHING


def packages_in(words: Sequence[str]) -> Iterator[str]:
    """Each as `registry:name`, from a command that installs it, or fetches it to run."""
    if words[0] not in PACKAGE_MANAGERS:
        return
    plain = [word for word in words if not word.startswith("-")]
    verb = next((tuple(plain[:n]) for n in (3, 2, 1) if tuple(plain[:n]) in _VERBS), None)
    if verb is None:
        if plain[:2] == ["uv", "run"]:
            yield from (f"pypi:{words[at + 1]}" for at, word in enumerate(words[:-1]) if word == "--with")
        return
    registry, runs_one = _VERBS[verb]
    rest, is_named = iter(words[words.index(verb[-1]) + 1 :]), False
    for word in rest:
        if word in ("-r", "--requirement"):
            yield f"{registry}:(all in {next(rest, '')})"
        elif word in _NAMES_A_PACKAGE:
            is_named |= word != "--with"
            yield f"{registry}:{next(rest, '')}"
        elif word in _TAKES_A_VALUE:
            next(rest, None)
        elif not word.startswith("-"):
            if not (runs_one and is_named):
                yield f"{registry}:{word}"
            if runs_one:
                return
