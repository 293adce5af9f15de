"""The decision alone: nothing here makes a connection."""

from ipaddress import ip_address

import pytest

from burden.capture.sandbox.addresses import opens
from burden.core.hosts import parse_entry

PUBLIC = ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]
PRIVATE = ["10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "fd12::1", "64:ff9b::a00:1", "192.0.2.7"]
GUARDED = [
    *("127.0.0.1", "127.8.8.8", "::1", "0.0.0.0", "::", "169.254.169.254", "fe80::1", "fec0::1", "224.0.0.1"),
    *("fd00:ec2::254", "100.100.100.200", "168.63.129.16", "::7f00:1", "64:ff9b::a9fe:a9fe", "2002:7f00:1::"),
]


def opened(entries, host, port=443):
    entries = [parse_entry(entry) for entry in entries]
    return [
        one for one in (*PUBLIC, *PRIVATE, *GUARDED) if opens(entries, host or one, port, ip_address(one))
    ]


@pytest.mark.parametrize("entry", ["*", "*.example.com", "ap?.example.com:443"])
def test_wildcard_opens_public_addresses_alone(entry):
    assert opened([entry], "api.example.com") == PUBLIC


def test_wildcard_opens_no_other_address_that_is_asked_for_outright():
    assert opened(["*", "127.*", "10.*", "169.254.*"], None) == PUBLIC
    assert not opens([parse_entry("*")], "localhost", 80, ip_address("127.0.0.1"))
    assert not opens([parse_entry("*")], "a.example", 80, ip_address("::ffff:127.0.0.1"))


def test_full_name_also_opens_private_addresses_on_its_own_port():
    assert opened(["api.example.com"], "api.example.com") == PUBLIC + PRIVATE
    assert opened(["*", "api.example.com:80"], "api.example.com") == PUBLIC


@pytest.mark.parametrize("address", [*PRIVATE, *GUARDED])
def test_entry_that_is_an_address_opens_just_that(address):
    assert opened([address], None) == [address]


def test_localhost_is_both_loopback_addresses_on_its_port():
    assert opened(["localhost:443"], None) == ["127.0.0.1", "::1"]
    assert opened(["localhost:443"], None, 80) == []


def test_name_that_no_entry_covers_opens_nothing():
    assert opened(["api.example.com", "127.0.0.1"], "other.example.com") == []
