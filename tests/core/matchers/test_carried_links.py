import pytest

from burden.core.matchers.paths import Links
from burden.core.shell import commands_in


def last_write(lines):
    links = Links("/w")
    return [links.written_by(ran, True) for line in lines.split("; ") for ran in commands_in(line, True, "")][
        -1
    ]


@pytest.mark.parametrize(
    ("steps", "path"),
    [
        ("cp -P d/s t", "t/a"),
        ("cp -a d/s e/", "e/s/a"),
        ("cp -r d e", "e/s/a"),
        ("cp -r d e", "e/d/s/a"),
        ("cp -a -t e d/s", "e/s/a"),
        ("cp -a d/* e", "e/s/a"),
        ("cp -a . /tmp/e", "/tmp/e/d/s/a"),
        ("ln -s d l; cp -a l/. e", "e/s/a"),
        ("mv d e", "e/s/a"),
        ("git mv d e", "e/s/a"),
        ("mv d/s e", "e/s/a"),
        ("mv d e; cd e && mv s t", "e/t/a"),
    ],
)
def test_a_write_through_a_copied_or_moved_link_may_reach_anything(steps, path):
    assert last_write(f"ln -s ../src d/s; {steps}; echo x > {path}")[1]


@pytest.mark.parametrize(
    ("steps", "path"),
    [("cp d/s t", "t"), ("cp -rL d e", "e/s/a"), ("mv d e", "e/a"), ("cp -a docs e", "e/s/a")],
)
def test_a_write_that_passes_no_carried_link_stays_known(steps, path):
    assert last_write(f"ln -s ../src d/s; {steps}; echo x > {path}") == ((path,), False)
