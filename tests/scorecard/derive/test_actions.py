"""What a broken record leaves in doubt."""

import pytest

from burden.core.events import Event
from burden.core.matchers.actions import Certainty
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive import derive
from burden.scorecard.derive.actions import ProtocolActionReader

from support.derivation import protocol

SRC, FILE = ("src/**",), "src/a.py"
MAYBE, BY_NOW, SURELY = Certainty


def said(role, kind="message"):
    return {"role": role, "kind": kind}


def call(name, command="./make.sh"):
    return said("assistant", "tool-call") | {"call_id": name, "tool": "Bash", "command": command}


def result(name):
    return said("tool", "tool-result") | {"call_id": name, "ok": True}


def record(*rows):
    """None stands for an event that was lost."""
    return [Event(order, text="", source="", **row) for order, row in enumerate(rows, 1) if row]


def actions(*rows):
    """Each as its kind, its place, and whether it changed the product. Every change is watched for."""
    steps = ProtocolActionReader(protocol(), Circumstances(sees_file_changes=True), "/w")
    return [(action.kind, action.order, action.wrote.get(SRC)) for action in steps.actions(record(*rows))]


ANSWER, LOST = said("assistant"), said("harness", "gap")
CHANGED = said("harness", "file-change") | {"writes": (FILE,)}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([call("a"), result("a"), ANSWER], [("command", 1, None), ("says", 3, None)]),
        ([call("a"), result("a")], [("command", 1, MAYBE)]),
        ([call("a")], [("gap", 1, MAYBE), ("command", 1, MAYBE)]),
        (
            [call("a"), result("a"), None, ANSWER],
            [("command", 1, MAYBE), ("gap", 3, MAYBE), ("says", 4, None)],
        ),
        ([call("a"), LOST, result("a")], [("gap", 1, MAYBE), ("command", 1, MAYBE)]),
        ([call("a"), call("a"), result("a")], [("command", 1, MAYBE), ("command", 2, MAYBE)]),
        ([call("a"), CHANGED], [("command", 1, BY_NOW), ("change", 2, None)]),
        ([ANSWER, CHANGED], [("says", 1, None), ("change", 2, BY_NOW)]),
        (
            [call("a"), result("a"), call("b"), result("b"), CHANGED],
            [("command", 1, None), ("command", 3, BY_NOW), ("change", 5, None)],
        ),
    ],
)
def test_a_step_is_clean_only_if_its_end_is_in_the_record(rows, expected):
    assert actions(*rows) == expected


@pytest.mark.parametrize(("more", "level"), [(0, None), (1, MAYBE)])
def test_a_step_that_is_too_large_to_hold_stays_in_doubt(more, level):
    names = [str(number) for number in range(128 + more)]
    assert actions(*map(call, names), *map(result, names), ANSWER)[0] == ("command", 1, level)
    assert actions(call("a"), *[said("user")] * (1999 + more), result("a"), ANSWER)[0] == (
        "command",
        1,
        level,
    )


def test_after_a_gap_the_shell_may_be_in_any_folder():
    rows = record(LOST, call("a", "echo x > a.py"), result("a"), ANSWER)
    _, command, _ = ProtocolActionReader(protocol(), Circumstances(), "/w").actions(rows)
    assert command.wrote.get(SRC) is MAYBE


@pytest.mark.parametrize(
    ("rows", "completeness"),
    [
        ([said("harness", "unknown"), said("system")], "complete"),
        ([call("a"), result("a")], "partial"),
        ([call("a"), ANSWER, result("a")], "partial"),
        ([call("a") | {"tool": "Glob", "command": None}], "partial"),
    ],
)
def test_a_whole_record_ends_with_the_agents_answer(rows, completeness):
    card = derive(record(said("user"), ANSWER, *rows), protocol(), Circumstances()).card
    assert card.environment_fingerprint.transcript_completeness == completeness
