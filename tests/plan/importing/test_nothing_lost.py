import pytest

from burden.core.errors import InputError
from burden.plan.reading.folder import read_feature


def parsed(folder, more):
    (folder / "spec.md").write_text(f"# Logs\n- **FR-001**: It MUST log.\n\n{more}\n")
    (folder / "tasks.md").write_text("- [ ] T001 Do FR-001\n")
    return read_feature(folder).parsed


def test_comment_left_open_is_refused_since_it_hides_the_rest(tmp_path):
    later = "\n\n- **FR-002**: It MUST rotate."
    assert [requirement.id for requirement in parsed(tmp_path, "<!-- old -->" + later).requirements] == [
        "FR-001",
        "FR-002",
    ]
    with pytest.raises(InputError, match="never closed") as raised:
        parsed(tmp_path, "<!-- old" + later)
    assert raised.value.line == 4


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("The system MUST rotate.", [4]),
        ("| Logs | The system MUST rotate |", [4]),
        ("### Requirement 1\nAs an operator\n\nTHE system SHALL rotate", [7]),
        ("Operators must read logs daily.", []),
        ("### Requirement 1\nTHE system SHALL rotate", []),
        ("## Open Questions\n- None", []),
        ("## Open Questions\n- [NEEDS CLARIFICATION: which disk?]", []),
    ],
)
def test_demand_or_question_that_is_not_carried_over_is_named(tmp_path, text, lines):
    found = parsed(tmp_path, text).findings
    assert [(one.code, one.line) for one in found] == [("IMPORT-UNPLACED", line) for line in lines]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("- **FR-002**: Keep all [NEEDS CLARIFICATION]", 1),
        ("- **FR-002**: Keep [NEEDS CLARIFICATION] items", 1),
        ("- [ ] No [NEEDS CLARIFICATION] markers remain", 0),
    ],
)
def test_mark_in_a_requirement_is_never_taken_for_the_templates_talk_of_marks(tmp_path, text, count):
    assert len(parsed(tmp_path, text).questions) == count


def test_a_question_with_no_mark_is_carried_over(tmp_path):
    found = parsed(tmp_path, "## Open Questions\n- Which disk?")
    assert ([(row.text, row.location.line) for row in found.questions], found.findings) == (
        [("Which disk?", 5)],
        [],
    )
