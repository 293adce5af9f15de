"""Which action changed a file."""

import pytest

from burden.core.matchers.actions import Action, Certainty
from burden.core.matchers.calls import ParsedCall
from burden.core.matchers.reader import from_file_change

SRC, FILE = ("src/**",), "src/a.py"
MAYBE, BY_NOW, SURELY = Certainty
WROTE, MAY_HAVE = {"writes": (FILE,), "done": True}, {"writes": (FILE,)}
SCRIPT, PROTOCOL_STEP, IDLE = {"opaque": True}, {"is_protocol_step": True}, {}


@pytest.mark.parametrize(
    ("parsed_calls", "levels"),
    [
        ([WROTE, IDLE], [SURELY, None, None]),
        ([SCRIPT, WROTE], [MAYBE, SURELY, None]),
        ([PROTOCOL_STEP, WROTE], [None, SURELY, None]),
        ([PROTOCOL_STEP | MAY_HAVE, WROTE], [MAYBE, SURELY, None]),
        ([{"writes": ("src/b.py",), "done": True}, PROTOCOL_STEP, WROTE], [MAYBE, None, SURELY, None]),
        ([PROTOCOL_STEP | {"writes": ("src/b.py",), "done": True}, WROTE], [MAYBE, SURELY, None]),
        ([IDLE], [MAYBE, BY_NOW]),
        ([MAY_HAVE | {"done": False}], [MAYBE, BY_NOW]),
        ([{"writes": ("notes.md",)}], [MAYBE, BY_NOW]),
        ([{"writes": ("notes.md", "src/*")}], [BY_NOW, None]),
        ([{"writes": ("src/a",), "done": True}], [BY_NOW, None]),
        ([MAY_HAVE], [SURELY, None]),
        ([PROTOCOL_STEP | MAY_HAVE], [SURELY, None]),
        ([PROTOCOL_STEP], [None, None]),
        ([SCRIPT, MAY_HAVE], [MAYBE, BY_NOW, None]),
        ([SCRIPT, PROTOCOL_STEP], [MAYBE, MAYBE, None]),
    ],
)
def test_a_changed_file_is_attributed_to_those_that_can_have_changed_it(parsed_calls, levels):
    """The last level is that of the change itself."""
    actions = [Action("command", 1, "", "", 2, index) for index in range(len(parsed_calls))]
    change = Action("change", 3, "", "", 3)
    from_file_change(
        [ParsedCall(action, **one) for action, one in zip(actions, parsed_calls, strict=True)],
        change,
        [FILE],
        SRC,
        "/w",
    )
    assert [action.wrote.get(SRC) for action in (*actions, change)] == levels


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
    action = Action("command", 1, "", "", 2)
    from_file_change([ParsedCall(action, (place,), True)], Action("change", 3, "", "", 3), [FILE], SRC, root)
    assert (action.wrote.get(SRC) is SURELY) is is_named


def test_a_folder_whose_name_looks_like_a_files_is_a_suspect():
    action, globs = Action("command", 1, "", "", 2), ("app.d/src/**",)
    from_file_change(
        [ParsedCall(action, ("app.d",))], Action("change", 3, "", "", 3), ["app.d/src/a.py"], globs, "/w"
    )
    assert action.wrote[globs] is SURELY


def test_a_tools_write_stands_although_it_was_undone():
    action = Action("tool", 1, "", "", 2)
    from_file_change([ParsedCall(action, **WROTE)], Action("change", 3, "", "", 3), ["notes.md"], SRC, "/w")
    assert action.wrote[SRC] is SURELY
