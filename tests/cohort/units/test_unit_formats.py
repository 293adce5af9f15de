from pathlib import Path

import pytest

from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.cohort.units.drafts import brief_from
from burden.cohort.units.task import read_unit_file
from burden.core.errors import InputError
from burden.core.suite_results import read_results

from support.histories import tasks

GOLDEN = Path(__file__).parents[2] / "golden" / "cohort-unit-v1"


def test_a_version_1_unit_opens():
    (task,) = tasks(GOLDEN)
    assert task.hidden.fixed == ["tests.test_part1::test_adds_1"]
    assert task.solved.changed_from(task.base).paths == {"calc/part1.py", "tests/test_part1.py"}


def test_a_unit_whose_controls_run_apart_opens():
    hidden = read_unit_file(GOLDEN.with_name("cohort-unit-controls-apart.json"))
    assert (hidden.controls_apart, hidden.fixed, hidden.kept) == (True, ["adds", "other"], [])
    assert not tasks(GOLDEN)[0].hidden.controls_apart


@pytest.mark.parametrize(
    ("message", "brief"),
    [
        ("Fix #387: Handle None", "Handle None"),
        ("Handle None. This resolves #118. It crashed.", "Handle None. It crashed."),
        ("Handle None\n\nThis will fix https://example.com/i/1", "Handle None"),
        ("This fixes the crash on None.", "This fixes the crash on None."),
        ("Stop the crash in f() (#12)\n\nCloses org/repo#3.", "Stop the crash in f()"),
        ("Round up\n\nSigned-off-by: A <a@example.com>\n(cherry picked from commit 1a2b3c4d)", "Round up"),
        ("Undo 1a2b3c4d, as [the report](https://example.com/pull/1) asks", "Undo , as the report asks"),
        ("Merge pull request #4 from a/fix\n\nRound up\nhttps://example.com/c/1", "Round up"),
        (
            "Take 12345678, a defaced f([])\n\n    Note: 0x1f2e3d4c",
            "Take 12345678, a defaced f([])\n\n    Note: 0x1f2e3d4c",
        ),
    ],
)
def test_a_brief_has_nothing_that_leads_to_the_fix(message, brief):
    assert brief_from(message) == brief + "\n"


def test_of_tests_with_one_name_the_worst_stands():
    xml = b"""<testsuites><testsuite><testcase classname="a" name="b"><error/></testcase>
    <testcase classname="a" name="b"/><testcase name="c"><skipped/></testcase>
    <testcase name="d" status="notrun"/>
    <testcase name="e"><system-out>failure</system-out></testcase></testsuite></testsuites>"""
    assert read_results(xml) == {"a::b": "failed", "c": "skipped", "d": "skipped", "e": "passed"}


@pytest.mark.parametrize(
    "xml",
    [
        b'<testsuite><testcase name="a"/>',
        b'<!DOCTYPE t [<!ENTITY a "a">]><testsuite><testcase name="&a;"/></testsuite>',
        b'<?xml version="1.0" encoding="none"?><testcase name="a"/>',
    ],
)
def test_xml_that_is_torn_or_has_entities_shows_nothing(xml):
    assert read_results(xml) == {}


def test_equal_trees_have_equal_tars():
    files = {"b/é": Blob(b"1", executable=True), "a": Blob(b"")}
    tree = Snapshot(files, {"c": "/etc"})
    assert tree.to_tar() == Snapshot(dict(reversed(files.items())), tree.links).to_tar()
    assert Snapshot.from_tar(tree.to_tar("a comment")) == tree


@pytest.mark.parametrize("path", ["../a", "/a", ".git/config", "link/a"])
def test_a_tar_that_could_write_elsewhere_is_refused(path):
    with pytest.raises(InputError, match="not safe"):
        Snapshot.from_tar(Snapshot({path: Blob(b"")}, {"link": "/tmp"}).to_tar())
