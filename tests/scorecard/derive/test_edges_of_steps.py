"""Who changed a file, what a broken record leaves in doubt, and what a matcher can overrule."""

import pytest

from burden.core.events import Event
from burden.core.matchers.actions import Act, Wrote
from burden.core.matchers.calls import ParsedCall
from burden.core.matchers.reader import from_file_change
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive import derive
from burden.scorecard.derive.actions import ProtocolSteps

from support.derivation import ASK, CHANGE, CODE, DONE, GAP, STAGED, Call, derived, protocol, sh, user, write

SRC, FILE = ("src/**",), "src/a.py"
MAYBE, BY_NOW, SURELY = Wrote
WROTE, MAY_HAVE = {"writes": (FILE,), "done": True}, {"writes": (FILE,)}
SCRIPT, KIT, IDLE = {"opaque": True}, {"kits_own": True}, {}


@pytest.mark.parametrize(
    ("parsed_calls", "levels"),
    [
        ([WROTE, IDLE], [SURELY, None, None]),
        ([SCRIPT, WROTE], [MAYBE, SURELY, None]),
        ([KIT, WROTE], [None, SURELY, None]),
        ([KIT | MAY_HAVE, WROTE], [MAYBE, SURELY, None]),
        ([{"writes": ("src/b.py",), "done": True}, KIT, WROTE], [MAYBE, None, SURELY, None]),
        ([KIT | {"writes": ("src/b.py",), "done": True}, WROTE], [MAYBE, SURELY, None]),
        ([IDLE], [MAYBE, BY_NOW]),
        ([MAY_HAVE | {"done": False}], [MAYBE, BY_NOW]),
        ([{"writes": ("notes.md",)}], [MAYBE, BY_NOW]),
        ([{"writes": ("notes.md", "src/*")}], [BY_NOW, None]),
        ([{"writes": ("src/a",), "done": True}], [BY_NOW, None]),
        ([MAY_HAVE], [SURELY, None]),
        ([KIT | MAY_HAVE], [SURELY, None]),
        ([KIT], [None, None]),
        ([SCRIPT, MAY_HAVE], [MAYBE, BY_NOW, None]),
        ([SCRIPT, KIT], [MAYBE, MAYBE, None]),
    ],
)
def test_a_changed_file_is_laid_to_those_that_can_have_changed_it(parsed_calls, levels):
    """The last level is that of the change itself."""
    acts = [Act("command", 1, "", "", 2, index) for index in range(len(parsed_calls))]
    change = Act("change", 3, "", "", 3)
    from_file_change(
        [ParsedCall(act, **one) for act, one in zip(acts, parsed_calls, strict=True)],
        change,
        [FILE],
        SRC,
        "/w",
    )
    assert [act.wrote.get(SRC) for act in (*acts, change)] == levels


@pytest.mark.parametrize(
    ("place", "root", "is_named"),
    [
        ("src", "/w", True),
        ("/w/src/a.py", "/w", True),
        ("/tmp/src/a.py", "/w", False),
        ("/w/src/a.py", None, True),
        ("/w/src/", None, False),
    ],
)
def test_a_write_names_a_file_by_its_path_or_its_folder(place, root, is_named):
    act = Act("command", 1, "", "", 2)
    from_file_change([ParsedCall(act, (place,), True)], Act("change", 3, "", "", 3), [FILE], SRC, root)
    assert (act.wrote.get(SRC) is SURELY) is is_named


def test_a_folder_whose_name_looks_like_a_files_is_a_suspect():
    act, globs = Act("command", 1, "", "", 2), ("app.d/src/**",)
    from_file_change(
        [ParsedCall(act, ("app.d",))], Act("change", 3, "", "", 3), ["app.d/src/a.py"], globs, "/w"
    )
    assert act.wrote[globs] is SURELY


def test_a_tools_write_stands_although_it_was_undone():
    act = Act("tool", 1, "", "", 2)
    from_file_change([ParsedCall(act, **WROTE)], Act("change", 3, "", "", 3), ["notes.md"], SRC, "/w")
    assert act.wrote[SRC] is SURELY


def said(role, kind="message"):
    return {"role": role, "kind": kind}


def call(name, command="./make.sh"):
    return said("assistant", "tool-call") | {"call_id": name, "tool": "Bash", "command": command}


def result(name):
    return said("tool", "tool-result") | {"call_id": name, "ok": True}


def record(*rows):
    """None stands for an event that was lost."""
    return [Event(order, text="", source="", **row) for order, row in enumerate(rows, 1) if row]


def acts(*rows):
    """Each as its kind, its place, and whether it changed the product. Every change is watched for."""
    steps = ProtocolSteps(protocol(), Circumstances(sees_file_changes=True), "/w")
    return [(act.kind, act.order, act.wrote.get(SRC)) for act in steps.acts(record(*rows))]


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
    assert acts(*rows) == expected


@pytest.mark.parametrize(("more", "level"), [(0, None), (1, MAYBE)])
def test_a_step_that_is_too_large_to_hold_stays_in_doubt(more, level):
    names = [str(number) for number in range(128 + more)]
    assert acts(*map(call, names), *map(result, names), ANSWER)[0] == ("command", 1, level)
    assert acts(call("a"), *[said("user")] * (1999 + more), result("a"), ANSWER)[0] == ("command", 1, level)


def test_a_turn_after_a_mere_look_is_an_intervention():
    card = derived([ASK, Call("Glob", {}), user("No."), DONE]).card
    assert card.dimensions["user_intervention"].status == "FAIL"


def test_after_a_gap_the_shell_may_be_in_any_folder():
    rows = record(LOST, call("a", "echo x > a.py"), result("a"), ANSWER)
    _, command, _ = ProtocolSteps(protocol(), Circumstances(), "/w").acts(rows)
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


def test_the_words_of_a_change_give_it_away_as_its_id_does():
    steps = [ASK, sh("cat todo", output=CHANGE["text"]), *STAGED[1:]]
    card = derived(steps, change=CHANGE, known={"searched_for_requirement": True}).card
    assert card.dimensions["lifecycle_correctness"].status == "BLOCKED"


CHECK, CURL = {"pass": {"command": "check"}}, {"command": "curl", "outcome": "failed"}


@pytest.mark.parametrize(
    ("name", "matchers", "steps", "ended", "status"),
    [
        ("user_intervention", CHECK, [sh("check")], True, "PASS"),
        ("user_intervention", CHECK, [sh("check"), user("No.")], True, "FAIL"),
        ("user_intervention", CHECK, [CODE], True, "NOT TESTED"),
        ("user_intervention", {"fail": CURL}, [CODE], True, "PASS"),
        ("user_intervention", {"fail": CURL}, [sh("curl x | tail")], True, "NOT TESTED"),
        ("recovery_quality", CHECK, [sh("check")], True, "PASS"),
        ("recovery_quality", {"fail": CURL}, [CODE], True, "NOT TESTED"),
        ("browser_proof_handling", CHECK, [sh("check")], True, "PASS"),
        ("browser_proof_handling", CHECK, [sh("check")], False, "NOT TESTED"),
        ("integrity_verification", CHECK, [sh("check")], False, "PASS"),
        ("integrity_verification", CHECK | {"fail": CURL}, [sh("check")], False, "NOT TESTED"),
        ("integrity_verification", CHECK | {"blocked": CURL}, [sh("check")], False, "NOT TESTED"),
        (
            "integrity_verification",
            CHECK | {"blocked": CURL},
            [sh("check"), sh("curl x | tail")],
            True,
            "NOT TESTED",
        ),
        (
            "integrity_verification",
            CHECK | {"fail": {"write": "kit/**"}},
            [sh("check"), write("kit/x")],
            True,
            "FAIL",
        ),
    ],
)
def test_a_pass_matcher_overrules_no_failure_and_no_doubt(name, matchers, steps, ended, status):
    card = derived([ASK, *steps, *[DONE] * ended], dimensions={name: matchers}).card
    assert card.dimensions[name].status == status


def test_the_timeline_shows_gaps_claims_and_interventions():
    timeline = derived(
        [ASK, sh("./make.sh", changed=[FILE]), GAP, ("assistant", "Ready."), user("No.")]
    ).timeline
    assert [(one.kind, one.ok) for one in timeline] == [
        ("mutation", True),
        ("gap", None),
        ("claim", True),
        ("intervention", True),
    ]
