from pathlib import Path

import pytest

from burden.core.errors import InputError
from burden.plan.goal import parse_goal


def read(text):
    return parse_goal(text, Path("goal.md"))


def work(text):
    return [clause.text for clause in read(text).goal.clauses if clause.material]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- one\n  wrapped\n  - inner\n1. two", ["one wrapped", "inner", "two"]),
        ("- [ ] one\n- [x] two\n- [ ]\n", ["one", "two"]),
        ("#\xa0T\n1.\xa0one\n##\xa0Non-goals\n-\xa0no", ["one"]),
        ("• one\n• two", ["one", "two"]),
        ("- Run:\n  ```\n  - x\n  ```\n- two", ["Run: - x", "two"]),
        ("Print this:\n\n```\n# x\n- y\n```", ["Print this: `# x - y`"]),
        ("# T\n\nAdd exports.\n\nKeep them small.", ["Add exports.", "Keep them small."]),
        ("# T\n\nIt must be fast.\n\n- one\n\nAlso log it.", ["It must be fast.", "one", "Also log it."]),
        ("The tool must not:\n- log keys", ["The tool must not: log keys"]),
        ("- **Keep** __init__.py, `a*b`, List<T>, [it](u)", ["Keep __init__.py, `a*b`, List<T>, it (u)"]),
        ("---\ntags:\n- x\n---\n- one\n\n<!--\n- no\n-->\n", ["one"]),
        ("- one\n\n---\n- two\n---\n", ["one", "two"]),
        ("|Id|Need|\n|-|-|\n|FR-1|one|\n|x|two|", ["one", "x | two"]),
        ("# Optional login\n- one\n## Goals and non-goals\n- two", ["one", "two"]),
        ("- one\n- two (optional)\n- ~~three~~\n- Out of scope: four", ["one"]),
        ("Out of scope: billing.\n\n- one", ["one"]),
        ("# T\n## Context\nIt is slow. So:\n- one", ["one"]),
        ("- Non-goals:\n  - no\n- one", ["one"]),
        ("**Out of scope**\n- no\n\nAlso:\n- one", ["one"]),
        (
            "# T\n## Background\n- slow today\n- It must stay up\n## Work\nAdd it.",
            ["It must stay up", "Add it."],
        ),
    ],
)
def test_what_is_asked_for_becomes_material(text, expected):
    assert work(text) == expected


@pytest.mark.parametrize(
    "label",
    ["Non-goals", "3. Out of Scope (v1)", "✨ Nice-to-haves:", "Non-goals / future work", "Won't do"],
)
def test_a_section_that_asks_for_nothing_is_kept_but_is_not_work(label):
    text = f"# T\n- one\n## {label}\n- no\n### Detail\n- nor this\n## More\n- two"
    assert work(text) == ["one", "two"]
    assert len(read(text).goal.clauses) == 4


def test_given_ids_are_kept_and_others_avoid_them():
    clauses = read(
        "- **FR-001**: a\n- b\n- C1. c\n- **SC-2** d\n- S3: e\n- UTF-8 only\n## REQ-9: f"
    ).goal.clauses
    assert [row.id for row in clauses] == ["FR-001", "C2", "C1", "SC-2", "C3", "C4", "REQ-9"]
    assert [row.text for row in clauses] == ["a", "b", "c", "d", "S3: e", "UTF-8 only", "f"]


def test_prose_and_questions_are_accounted_for():
    found = read("# Café\n\nPeople ask often.\n\n- one\n\n## Open questions\n- Which zone?")
    assert found.goal.title == "Café"
    assert [(block.line, block.text) for block in found.left_out] == [(3, "People ask often.")]
    assert [(row.question, row.impact) for row in found.questions] == [("Which zone?", "material")]
    assert found.lines == {"clauses/C1": 5, "ambiguities/GOAL-Q1": 8}


def test_the_revision_follows_the_words_and_not_the_line_endings():
    assert read("# T\r\n- a\r\n").goal == read("# T\n- a").goal
    assert read("Why.\n- a").goal.revision_id != read("How.\n- a").goal.revision_id


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "asks for nothing"),
        ("# T\n## Non-goals\n- a", "asks for nothing"),
        ("- FR-1: a\n- FR-1: b", "goal.md:2: The id FR-1 is also on line 1"),
        ("- " * 200 + "a", "levels of nesting"),
    ],
)
def test_an_unusable_goal_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(("opener", "closer"), [("<!-- old", "-->"), ("```", "```"), ("~~~~sh", "~~~~")])
def test_comment_or_fence_left_open_is_refused_since_it_hides_the_rest(opener, closer):
    text = "- one\n\n## Non-goals\n- two\n\n{}\nexample\n{}\n\n## Requirements\n- three\n"
    assert work(text.format(opener, closer)) == ["one", "three"]
    with pytest.raises(InputError, match="never closed") as raised:
        read(text.format(opener, ""))
    assert raised.value.line == 6


def test_clause_that_needs_clarification_is_also_a_question():
    goal = read("- Keep logs for [NEEDS CLARIFICATION: how long?]\n- Show what needs clarification\n")
    assert [(one.question, one.impact) for one in goal.questions] == [
        ("Keep logs for [NEEDS CLARIFICATION: how long?]", "material")
    ]
    assert len(goal.goal.clauses) == 2
