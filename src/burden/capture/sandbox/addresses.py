"""Which addresses a suite's entries open. The suite may be a stranger's."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_network

from burden.core.hosts import Address, Entry, address_of

LOCALHOST: tuple[Address, ...] = (IPv4Address("127.0.0.1"), IPv6Address("::1"))
_PRIVATE: tuple[str, ...] = (
    "10.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "100.64.0.0/10",
    "198.18.0.0/15",
    "fc00::/7",
)
# Kept for examples, so routed nowhere, and in use by local networks for that reason.
_PRIVATE += ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")
# Those of AWS, Google, Alibaba and Azure that are not link-local.
_METADATA = ("fd00:ec2::/32", "fd20:ce::254", "100.100.100.200", "168.63.129.16")
_NAT64 = ip_network("64:ff9b::/96")


def literal_addresses(host: str) -> Sequence[Address]:
    """Those that a host stands for without a lookup."""
    address = address_of(host)
    return LOCALHOST if host == "localhost" else [address] if address else []


def is_named(entries: Sequence[Entry], host: str, port: int) -> bool:
    """In full, and not by a wildcard."""
    return Entry(host, port) in entries or Entry(host, None) in entries


def is_covered(entries: Sequence[Entry], host: str, port: int) -> bool:
    """No other name is even looked up, since a lookup can carry data out."""
    return any(entry.covers(host, port) for entry in entries) or any(
        _is_spelled_out(entries, address, port) for address in literal_addresses(host)
    )


def opens(entries: Sequence[Entry], host: str, port: int, address: Address) -> bool:
    """Whether `host`, found at `address`, may be reached."""
    if not is_covered(entries, host, port):
        return False
    if _is_spelled_out(entries, address, port):
        return True
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if _is_in(address, _METADATA):
        return False
    if _is_in(address, _PRIVATE):
        return is_named(entries, host, port)
    is_special = address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    return address.is_global and not is_special


def _is_spelled_out(entries: Sequence[Entry], address: Address, port: int) -> bool:
    return any(address in literal_addresses(entry.host) and entry.port in (None, port) for entry in entries)


def _is_in(address: Address, networks: Sequence[str]) -> bool:
    return any(address in ip_network(network) for network in networks)
