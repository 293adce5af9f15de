import pytest

from burden.core.hosts import Entry, entry_problem, parse_entry


@pytest.mark.parametrize(
    ("text", "host", "port"),
    [
        ("API.Example.com.", "api.example.com", None),
        ("*.example.com:443", "*.example.com", 443),
        ("api[12].example.com", "api[12].example.com", None),
        ("*", "*", None),
        ("127.0.0.1:65535", "127.0.0.1", 65535),
        ("[0:0::1]:80", "::1", 80),
        ("::1", "::1", None),
        ("[::ffff:127.0.0.1]", "127.0.0.1", None),
        ("bücher.example", "xn--bcher-kva.example", None),
    ],
)
def test_good_entry_is_read_in_one_spelling(text, host, port):
    assert (parse_entry(text), entry_problem(text)) == (Entry(host, port), None)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("https://me:secret@api.example.com:8443/v1?a", "not a URL. Write api.example.com:8443."),
        ("api.example.com/v1", "not a path. Write api.example.com."),
        ("/run/a.sock", "not a path. Write a host"),
        ("10.0.0.0/8", "List each address"),
        ("", "names no host"),
        (" ", "names no host"),
        (":80", "names no host"),
        *((f"example.com:{port}", "1 to 65535") for port in ("0", "65536", "https", "*", "", "9" * 5000)),
        ("[::1]:x", "1 to 65535"),
        ("a.example, b.example", "not a host's name"),
        (".example.com", "*.example.com"),
        ("me@example.com", "not a host's name"),
    ],
)
def test_bad_entry_is_told_its_fix(text, said):
    assert said in entry_problem(text)


def test_entry_covers_its_own_hosts_and_port_alone():
    entry = parse_entry("*.example.com:443")
    assert entry.covers("a.example.com", 443)
    assert entry.covers("a.example.com", None)
    assert not entry.covers("a.example.com", 80)
    assert not entry.covers("example.com", 443)
    assert not entry.covers("a.example.com.test", 443)
