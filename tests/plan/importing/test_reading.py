import pytest

from burden.core.errors import InputError
from burden.plan.reading.paths import paths_in

from support.features import KIRO, SPEC_KIT, parsed_in, warnings


def criteria(parsed):
    return {requirement.id: [one.id for one in requirement.criteria] for requirement in parsed.requirements}


def links(parsed):
    return {task.id: (sorted(set(task.requirements)), task.paths) for task in parsed.tasks}


def test_spec_kit_gives_stories_requirements_and_only_the_links_it_states(tmp_path):
    parsed = parsed_in(tmp_path, SPEC_KIT)
    assert criteria(parsed) == {
        "US1": ["US1.1", "US1.2"],
        "US2": ["US2.1"],
        "FR-001": [],
        "FR-002": [],
        "SC-001": ["SC-001.1"],
    }
    assert parsed.requirements[0].criteria[1].text.endswith("asks for it, Then they see its due date.")
    assert links(parsed) == {
        "T001": (["FR-001"], ["db/loans.sql"]),
        "T002": (["US1"], ["src/loans/model.py"]),
        "T003": (["US1"], ["src/loans/api.py"]),
        "T004": (["US2"], ["src/returns"]),
    }
    assert {pair: dependency.rationale for pair, dependency in parsed.dependencies.items()} == {
        ("T001", "T002"): "reads the table",
        ("T002", "T003"): "",
        ("T003", "T004"): "",
    }
    assert [row.text for row in parsed.non_goals] == ["Delivery to the door"]
    assert [(row.text, row.location.line) for row in parsed.questions] == [("how much a day?", 24)]
    assert warnings(parsed) == []


def test_kiro_gives_a_task_what_its_subtasks_name_and_its_number_as_order(tmp_path):
    parsed = parsed_in(tmp_path, KIRO)
    assert criteria(parsed) == {"R1": ["R1.1", "R1.2"], "R2": ["R2.1"]}
    assert [requirement.text[:11] for requirement in parsed.requirements] == ["As a member", "Returns"]
    assert links(parsed) == {
        "T1": (["R1"], ["src/loans/model.py"]),
        "T1.1": (["R1"], ["src/loans/model.py"]),
        "T1.2": (["R1"], []),
        "T2": (["R2"], []),
    }
    assert [row.text for row in parsed.non_goals] == ["Delivery to the door"]
    assert list(parsed.dependencies) == [("T1", "T2"), ("T1.1", "T2"), ("T1.2", "T2")]
    assert warnings(parsed) == []


@pytest.mark.parametrize("files", [SPEC_KIT, KIRO])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n- ", "\n* "),
        lambda text: text.replace("\n", "\n\x1b[0m"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.replace("  ", "\t"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("]*", "]\\*").replace("[US", "\\[US"),
    ],
)
def test_how_a_file_was_saved_changes_nothing(tmp_path, files, saved):
    clean = parsed_in(tmp_path, files)
    parsed = parsed_in(tmp_path, {name: saved(text) for name, text in files.items()})
    for task in (*parsed.tasks, *clean.tasks):
        task.body = [block._replace(depth=min(block.depth, 1)) for block in task.body]  # A tab is wider.
    assert parsed == clean


@pytest.mark.parametrize(
    "line",
    ["- FR-003: Loans end.", "**FR-003** - Loans end.", "| FR-003 | Loans end. |", "### FR-003: Loans end."],
)
def test_a_requirement_is_known_by_its_id(tmp_path, line):
    parsed = parsed_in(tmp_path, SPEC_KIT, "spec.md", "## Success", f"{line}\n\n## Success")
    assert {requirement.id: requirement.text for requirement in parsed.requirements}["FR-003"] == "Loans end."


def test_a_scenario_with_a_bullet_for_each_step_is_one_criterion(tmp_path):
    spec = (
        "### Primary User Story\nMembers borrow.\n### Acceptance Scenarios\n**Scenario 1: Free**\n"
        "- **Given** a drill\n- **When** it is borrowed\n- **Then** it is out\n### Edge Cases\n- No card?\n"
    )
    (requirement,) = parsed_in(tmp_path, {"spec.md": spec}).requirements
    assert [one.text for one in requirement.criteria] == ["Given a drill When it is borrowed; Then it is out"]


def test_a_list_that_numbers_each_item_one_is_counted_as_it_is_shown(tmp_path):
    assert criteria(parsed_in(tmp_path, KIRO, "requirements.md", "2. IF", "1. IF"))["R1"] == ["R1.1", "R1.2"]


@pytest.mark.parametrize(
    ("file", "added", "expected"),
    [
        ("spec.md", "\n## More\n- Members MUST sign.\n", [("IMPORT-UNPLACED", 35)]),
        ("spec.md", "\n## More\n- Members like to sign.\n", []),
        ("spec.md", "\n## More\n- ~~**FR-009**: Members sign.~~\n", [("IMPORT-UNPLACED", 35)]),
        ("spec.md", "\n## More\n**User Story 3** - Renew\n", [("IMPORT-UNPLACED", 35)]),
        ("spec.md", "\n```\n- **FR-009**: Members sign.\n", [("IMPORT-UNPLACED", 35)]),
        ("spec.md", "\n<!--\n- **FR-009**: Members MUST sign.\n-->\n", []),
        ("tasks.md", "- [ ] Print labels\n", [("IMPORT-UNPLACED", 19)]),
        ("tasks.md", "## Review checklist\n- [ ] Each task has a path\n", []),
        ("tasks.md", "> - [ ] T005 Print labels\n", [("IMPORT-UNPLACED", 19)]),
        ("tasks.md", "| T005 | Print labels |\n", [("IMPORT-UNPLACED", 19)]),
        ("tasks.md", "- T005 [P] Print labels\n", [("IMPORT-UNPLACED", 19)]),
        ("tasks.md", "- T002 [US1] and T004 [US2] can run in parallel\n", []),
        ("tasks.md", "```\n- [ ] T005 Print labels\n", [("IMPORT-UNPLACED", 20)]),
        ("tasks.md", "```\n- [ ] T004 Handle scans\n```\n", []),
        ("tasks.md", "- T004 depends on T099\n", [("IMPORT-REF-UNKNOWN", 19)]),
    ],
)
def test_what_is_not_carried_over_is_reported_at_its_line(tmp_path, file, added, expected):
    parsed = parsed_in(tmp_path, SPEC_KIT, file, "", added)
    assert warnings(parsed) == expected
    assert (len(parsed.requirements), len(parsed.tasks)) == (5, 4)


def test_a_repeated_id_loses_neither_row(tmp_path):
    parsed = parsed_in(tmp_path, SPEC_KIT, "tasks.md", "T004", "T003")
    assert [task.id for task in parsed.tasks] == ["T001", "T002", "T003", "T003~2"]
    assert warnings(parsed) == [("IMPORT-ID-REPEATED", 14)]


@pytest.mark.parametrize(
    ("cited", "requirements", "is_warned"),
    [
        ("_Requirements: 1.2-2.1_", ["R1", "R2"], False),
        ("_Requirements: 1, 2_", ["R1", "R2"], False),
        ("**Validates: Requirements 2.1**", ["R2"], False),
        ("_要件: 2.1_", ["R2"], False),
        ("_Requirements: 2.1 (1 scan)_", ["R2"], False),
        ("_Requirements: All_", ["R1", "R2"], False),
        ("_Requirements: Groundwork for all_", [], True),
        ("_Requirements: 2.7_", [], True),
    ],
)
def test_a_task_serves_the_requirements_that_it_cites(tmp_path, cited, requirements, is_warned):
    parsed = parsed_in(tmp_path, KIRO, "tasks.md", "_Requirements: 2.1_", cited)
    assert links(parsed)["T2"][0] == requirements
    assert warnings(parsed) == ([("IMPORT-REF-UNKNOWN", 11)] if is_warned else [])


@pytest.mark.parametrize(
    ("line", "pairs", "is_noted"),
    [
        ("T001 blocks T003-T004", "13 14", False),
        ("Setup (T001) before scans (T4)", "14", False),
        ("T001 → T003 + T002 → T004", "13 34 24", False),
        ("T003, T004 can run in parallel after T001", "13 14", False),
        ("T003 is small; T004 depends on T001", "14", False),
        ("T003 and T004 can run in parallel", "", False),
        ("Phase 3 depends on Phase 2", "", False),
        ("T004 does not depend on T001", "", True),
        ("T003, T004 depend on T001, T002 respectively", "", True),
        ("T001 before T003, T002 before T004", "", True),
    ],
)
def test_only_an_order_that_is_plainly_stated_becomes_a_dependency(tmp_path, line, pairs, is_noted):
    no_layout = SPEC_KIT["tasks.md"].replace("## Phase", "## Area").replace("[P] ", "")
    parsed = parsed_in(tmp_path, {**SPEC_KIT, "tasks.md": f"{no_layout}- {line}\n"})
    assert {earlier[-1] + later[-1] for earlier, later in parsed.dependencies} == {"12", "23", *pairs.split()}
    assert warnings(parsed) == ([("IMPORT-ORDER-UNREAD", 19)] if is_noted else [])


@pytest.mark.parametrize(
    ("detail", "earlier"),
    [
        ("_Depends: 1.1, 1.2_", ["T1.1", "T1.2"]),
        ("Start after task 1.1", ["T1.1"]),
        ("Does not depend on task 1.1", []),
        ("Retry after 1 second", []),
        ("Requires: 1 scanner", []),
    ],
)
def test_a_number_is_a_dependency_only_where_it_is_a_task(tmp_path, detail, earlier):
    no_layout = KIRO["tasks.md"].replace("[-] 2.", "[-] T2")
    parsed = parsed_in(tmp_path, {**KIRO, "tasks.md": f"{no_layout}  - {detail}\n"})
    assert list(parsed.dependencies) == [(name, "T2") for name in earlier]


def test_ranges_that_multiply_past_the_limit_are_refused(tmp_path):
    tasks = "".join(f"- [ ] T{number} Work\n" for number in range(1, 801)) + "\nT1-T400 before T401-T800\n"
    with pytest.raises(InputError, match="100,000 dependencies") as raised:
        parsed_in(tmp_path, {**SPEC_KIT, "tasks.md": tasks})
    assert raised.value.line == 802


@pytest.mark.parametrize(
    ("line", "questions"),
    [
        ("**Testing**: NEEDS CLARIFICATION", ["Testing: NEEDS CLARIFICATION"]),
        ("Keep loans for [NEEDS CLARIFICATION]", ["Keep loans for [NEEDS CLARIFICATION]"]),
        ("[NEEDS CLARIFICATION: who?] and [NEEDS CLARIFICATION: when?]", ["who?", "when?"]),
        ("- [x] No [NEEDS CLARIFICATION] markers remain", []),
        ("Use [NEEDS CLARIFICATION: specific question] for a guess", []),
        ("~~[NEEDS CLARIFICATION: who?]~~ The treasurer.", []),
    ],
)
def test_an_open_mark_is_a_question_and_talk_of_marks_is_not(tmp_path, line, questions):
    parsed = parsed_in(tmp_path, SPEC_KIT, "plan.md", "", f"\n{line}\n")
    assert [row.text for row in parsed.questions[1:]] == questions


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("Edit `./src/a.py:12`, and (src/b.py).", ["src/a.py", "src/b.py"]),
        ("Create app/(shop)/[id]/page.tsx", ["app/(shop)/[id]/page.tsx"]),
        ("Add a script to package.json", ["package.json"]),
        ("Add hooks in `web/src/hooks`", ["web/src/hooks"]),
        ("Lint `src/**/*.ts`", ["src/**/*.ts"]),
        ("Write src/a.py, modeled after `src/b.py`, per data-model.md", ["src/a.py"]),
        ("Serve `/api/loans` in Node.js with `net/http`, read/write and/or `store.Loan`", []),
        ("Run `go test ./src/...` and read https://example.com/a.html or Vue.js/Next.js", []),
        ("JSON/テキスト", []),
    ],
)
def test_paths_are_told_from_routes_packages_and_prose(text, paths):
    assert paths_in(text) == paths
