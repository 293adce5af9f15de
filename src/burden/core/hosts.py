"""The `host[:port]` entries with which a suite opens the network."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

Address = IPv4Address | IPv6Address
PACKAGE_INDEXES = "package-indexes"
"""An entry that stands for the public indexes and the machine's own mirrors of them."""
_FORM = "Write a host with an optional port, such as api.example.com, *.example.com:443 or [::1]:8080."


class Entry(NamedTuple):
    host: str
    """A name, an address, or a glob of either."""
    port: int | None
    """None is every port."""

    def covers(self, host: str, port: int | None) -> bool:
        """A name that is only looked up has no port."""
        return fnmatchcase(host, self.host) and (port is None or self.port in (None, port))


def address_of(host: str) -> Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def parse_entry(text: str) -> Entry:
    """With the host in its one spelling, so that an entry and a request compare."""
    found = re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,9})", text)
    host = (found[1] if found else text).lower().removesuffix(".")
    if host.startswith("[") and host.endswith("]"):
        host = host[1:-1]
    with suppress(UnicodeError):
        host = host if host.isascii() else host.encode("idna").decode()
    return Entry(str(address_of(host) or host), int(found[2]) if found else None)


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def entry_problem(entry: str) -> str | None:
    """What is wrong with it, and the fix."""
    host, port = parse_entry(entry)
    if not host.strip():
        return f"The entry names no host. {_FORM}"
    if re.fullmatch(r"[0-9a-f.:]+/\d+", host) and address_of(host.partition("/")[0]):
        return "A range of addresses cannot be opened. List each address."
    if "/" in entry:
        meant = re.split(r"[/?#]", entry.split("://", 1)[-1])[0].rpartition("@")[2]
        fix = _FORM if entry_problem(meant) else f"Write {meant}."
        return f"A whole host is opened, not a {'URL' if '://' in entry else 'path'}. {fix}"
    if host.count(":") == 1 or "]:" in host or (port is not None and not 0 < port < 65536):
        return "The port must be a number from 1 to 65535. Leave it out to open every port."
    if not re.fullmatch(r"[a-z0-9_*?!\[\]-]+(\.[a-z0-9_*?!\[\]-]+)*|[0-9a-f:.*?]*:[0-9a-f:.*?]*", host):
        return f"This is not a host's name or address. {_FORM}"
    return None
