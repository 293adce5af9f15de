import pytest

from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.cohort.units.briefs import brief_faults

OLD = "def mean(values):\n    return round(sum(values) / len(values))\n"
NEW = """def mean(values):
    # A half goes down, as the specification (section 3) says.
    return floor(sum(values) / safe_length(values, 1))


def safe_length(values, least):
    return max(len(values), least)
"""
TESTS = "def test_mean():\n    assert mean([]) == 0\n"


def faults(brief, tests=TESTS):
    base = Snapshot({"calc.py": Blob(OLD.encode())})
    files = {"calc.py": NEW, "tests/test_calc.py": tests, "CHANGELOG.md": brief}
    solved = Snapshot({path: Blob(text.encode()) for path, text in files.items()})
    return [(one.code, one.message) for one in brief_faults(brief, base, solved)]


@pytest.mark.parametrize(
    ("brief", "code", "part"),
    [
        ("The mean needs `max( len(values), least )`", "BRIEF-REVEALING", "max(len(values), least)"),
        ("Divide by a new safe_length in mean", "BRIEF-REVEALING", "safe_length"),
        ("Use floor instead of round for the mean", "BRIEF-REVEALING", "floor instead of round"),
        ("Replace round() with floor().", "BRIEF-REVEALING", "round() with floor()"),
        ("Fix a bug in mean, and add tests", "BRIEF-THIN", "says only"),
        ("Merge commit from fork", "BRIEF-THIN", "says only"),
        ("Merge pull request from GHSA-abcd-efgh-ijkl", "BRIEF-THIN", "says only"),
    ],
)
def test_a_brief_is_flagged(brief, code, part):
    ((found, message),) = faults(brief)
    assert (found, part in message) == (code, True)


@pytest.mark.parametrize(
    "brief",
    [
        "mean([]) raises ZeroDivisionError at round(sum(values) / len(values))",
        "Return 0 instead of crashing on an empty list",
        "A half goes down, as the specification (section 3) says.",
        "Merge commit from fork\n\nThe mean of an empty list crashes",
        "空のリストで平均が落ちる",
    ],
)
def test_a_brief_that_states_the_problem_is_not(brief):
    assert faults(brief) == []


def test_a_new_name_that_the_tests_call_must_be_in_the_brief():
    tests = "def test_length():\n    assert safe_length([], 1) == 1\n"
    assert [code for code, _ in faults("The mean of an empty list crashes", tests)] == ["BRIEF-THIN"]
    assert faults("Add safe_length, which is never under its least", tests) == []


@pytest.mark.parametrize("option", [b"onOpenTag: record", b"onOpenTag"])
def test_a_new_option_that_the_tests_set_must_be_in_the_brief(option):
    base = Snapshot({"index.js": Blob(b"parse(html, options.strict);\n")})
    files = {
        "index.js": b"parse(html, options.strict, options.onOpenTag);\n",
        "test/test.js": b"clean('<p>', { strict: true, %s, comment: 1 });\n" % option,
    }
    solved = Snapshot({path: Blob(data) for path, data in files.items()})
    (thin,) = brief_faults("Add an event for a tag that opens", base, solved)
    assert (thin.code, "`onOpenTag`" in thin.message) == ("BRIEF-THIN", True)
    assert list(brief_faults("Call onOpenTag when a tag opens", base, solved)) == []
