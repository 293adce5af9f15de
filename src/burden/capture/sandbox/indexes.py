"""What `package-indexes` opens: the public indexes, and the mirrors that this machine is configured for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec.structs import replace

from burden.capture.sandbox import online
from burden.capture.sandbox.model import Command
from burden.core.hosts import PACKAGE_INDEXES, host_and_port

_PUBLIC = (
    *("pypi.org", "files.pythonhosted.org"),
    *("registry.npmjs.org", "registry.yarnpkg.com"),
    *("index.crates.io", "static.crates.io"),
    *("proxy.golang.org", "sum.golang.org"),
    *("rubygems.org", "index.rubygems.org"),
    *("repo.maven.apache.org", "repo1.maven.org"),
)
# By whole names, since such as UV_INDEX_NAME_PASSWORD lie close by.
_SETTING = re.compile(
    r"(?i)PIP_((EXTRA_)?INDEX_URL|FIND_LINKS|NO_INDEX|TRUSTED_HOST)|NPM_CONFIG_(@[\w.-]+:)?REGISTRY|GOPROXY"
    r"|UV_(DEFAULT_INDEX|INDEX|(EXTRA_)?INDEX_URL|FIND_LINKS|INSECURE_HOST)"
)
_URL = re.compile(r"(?i)https?://(?:(?![,|](?:https?:|direct$|off$))\S)+")


def settings() -> dict[str, str]:
    """Where the package managers look, with no user, password or query in any address."""
    given = online.variables(for_agent=True)
    return {name: _URL.sub(_public_part, value) for name, value in given.items() if _SETTING.fullmatch(name)}


def _public_part(url: re.Match[str]) -> str:
    """A password may hold `@` and `/`. An `@` after a `/` starts a scope's name."""
    return re.sub(r"://.*(?<!/)@", "://", url[0]).partition("?")[0]


def opened_by(entries: Sequence[str]) -> list[str]:
    """The entries, with the word spelled out."""
    hosts = [entry for entry in entries if entry != PACKAGE_INDEXES]
    if PACKAGE_INDEXES in entries:
        hosts += [*(f"{host}:443" for host in _PUBLIC), *_mirrors()]
    return list(dict.fromkeys(hosts))


def _mirrors() -> Iterator[str]:
    for url in _URL.findall(" ".join(settings().values())):
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.hostname:
                yield host_and_port(parts.hostname, parts.port or (80 if parts.scheme == "http" else 443))


def with_indexes(command: Command) -> Command:
    if PACKAGE_INDEXES not in command.hosts:
        return command
    given, watch = settings(), command.watch
    return replace(
        command,
        hosts=opened_by(command.hosts),
        watch=watch and replace(watch, network=opened_by(watch.network)),
        env={**given, **command.env},
        read_only={**online.local_indexes(given), **command.read_only},
    )
