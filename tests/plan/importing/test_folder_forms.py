import pytest

from burden.plan.reading.blocks import read_blocks
from burden.plan.reading.bugfix import read_bugfix
from burden.plan.reading.dependencies import read_dependencies
from burden.plan.reading.feature import ParsedFeature
from burden.plan.reading.openspec import read_openspec
from burden.plan.reading.paths import paths_in
from burden.plan.reading.requirements import read_requirements
from burden.plan.reading.tasks import read_tasks

BUGFIX = """\
### Current Behavior (Defect)
1.1 WHEN it is December THEN the date is past
### Expected Behavior (Correct)
2.1 WHEN it is December THEN the date SHALL be in January
### Unchanged Behavior (Regression Prevention)
3.1 WHEN it is June THEN it SHALL CONTINUE TO add 21 days
3.2 WHEN a book is held THEN it SHALL CONTINUE TO refuse
"""
DELTA = """\
## ADDED Requirements
### Requirement: Late fees
A late loan SHALL cost a fee.
#### Scenario: One day late
- **WHEN** it is a day late
- **THEN** it costs 1
### Requirement: Search
## REMOVED Requirements
- `### Requirement: Paper slips`
## RENAMED Requirements
- FROM: `### Requirement: Find`
"""


def read(tasks="", spec="", reader=read_requirements):
    parsed, blocks = ParsedFeature(), read_blocks(tasks, "specs/007-loans/tasks.md")
    reader(read_blocks(spec, "spec.md"), parsed)
    read_dependencies(blocks, read_tasks(blocks, parsed), parsed)
    return parsed


def ids(rows):
    return " ".join(row.id for row in rows)


def edges(parsed):
    return {f"{earlier[1:]}>{later[1:]}" for earlier, later in parsed.dependencies}


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ("- [ ] [P] T001 a\n- [~] TASK-002 b\n- [x] B003 c\n- [ ] SC-001 holds", "T001 TASK-002 B003"),
        ("### Task 1.1: a\n- [ ] step\n### Tarea 1.2: b\n1. [ ] step", "T1.1 T1.2"),
        ("### Task 1: a\n- [ ] 1.1 b\n- [ ] 1.2 c", "T1.1 T1.2"),
        ("### T1: a\n- [x] **T1**: a\n- more", "T1"),
        ("- [x] 4. a\n- [ ] 4. a\n  - [ ] 4.1 b", "T4 T4.1"),
        ("# Tasks\n- [ ] a\n  - [ ] b\n- [ ] c\n- [A](a.md)\n## Checklist\n- [ ] d", "T1 T1.1 T2"),
        ("| T001 | a |\n| T002 | b |\n\n- T001 is first", "T001 T002"),
        ("## Work\n1. a\n   1. step\n2. b", "T1 T2"),
    ],
)
def test_what_counts_as_a_task(tasks, expected):
    assert ids(read(tasks).tasks) == expected


def test_a_task_is_ticked_by_its_box_or_by_all_its_steps():
    tasks = "- [X] T1 a\n- [-] T2 b\n### T3 c\n- [x] one\n### T4 d\n- [x] one\n- [ ] two\n### T5 e"
    assert ids(task for task in read(tasks).tasks if task.ticked) == "T1 T3"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("- **FR-001**: a\n- ADR-002: b\n\n| FR-001 | US1 |", "FR-001"),
        ("### 1. Renew\n#### Acceptance Criteria\n1. a\n### Notes\n- b", "R1"),
        ("**Requirement 2: Renew**\n\n**Acceptance Criteria:**\n1. a", "R2"),
        ("### História de Usuário 1 - Renovar\n- **RF-001**: a", "US1 RF-001"),
    ],
)
def test_what_counts_as_a_requirement(spec, expected):
    assert ids(read(spec=spec).requirements) == expected


@pytest.mark.parametrize(
    ("task", "served"),
    [
        ("[US1] a", ["US1", "FR-001", "FR-003"]),
        ("as in spec 003's FR-002, and in PR-12", []),
        ("as in 003-search/FR-001, FR-002", []),
        ("meet spec 007's FR-002", ["FR-002"]),
        ("return 404 (FR-002)", ["FR-002"]),
    ],
)
def test_a_story_brings_its_requirements_and_another_feature_brings_none(task, served):
    spec = "### User Story 1\n- **FR-001**: a\n## Requirements\n- **FR-002**: b\n- **FR-003**: c (US1)"
    parsed = read(f"- [ ] T001 {task}", spec)
    assert (parsed.tasks[0].requirements, parsed.findings) == (served, [])


@pytest.mark.parametrize(("more", "served"), [("", ["R2.1"]), ("\n1.2 WHEN it rains THEN it leaks", [])])
def test_a_defect_is_no_requirement_and_stands_for_the_fix_numbered_like_it(more, served):
    parsed = read("- [ ] 1. a\n  - _Requirements: 1.1_", BUGFIX.replace("past", f"past{more}"), read_bugfix)
    assert ids(parsed.requirements) == "R2.1 R3.1 R3.2"
    assert (parsed.tasks[0].requirements, parsed.findings) == (served, [])


def test_openspec_links_a_task_only_to_what_it_or_its_group_names():
    tasks = "## 1. Loan rules\n- [ ] 1.1 a\n- [ ] 1.2 Charge late fees\n## 2. Rest\n- [ ] Search docs"
    parsed = ParsedFeature()
    read_openspec([read_blocks(DELTA, "specs/loan-rules/spec.md")], read_blocks(tasks, "tasks.md"), parsed)
    assert [row.text for row in parsed.requirements][1:] == ["Search", "Remove: Paper slips"]
    assert parsed.requirements[0].criteria[0].text == "One day late: WHEN it is a day late; THEN it costs 1"
    assert [task.requirements for task in parsed.tasks] == [["R1", "R2", "R3"], ["R1"], []]
    assert edges(parsed) == {"1.1>1", "1.2>1"}


def test_waves_replace_the_order_of_numbers():
    graph = '```json\n{"waves": [{"tasks": [3]},\n{"id": 1, "tasks": ["1", "2", "9"],},]}\n```'
    parsed = read(f"- [ ] 1. a\n- [ ] 2. b\n- [ ] 3. c\n\n{graph}")
    assert edges(parsed) == {"3>1", "3>2"}
    assert [finding.message for finding in parsed.findings] == ["There is no task 9."]


@pytest.mark.parametrize(
    ("said", "more"), [("", set()), ("Depends on US1", {"4>5"}), ("Independent of US1", set())]
)
def test_stories_follow_the_shared_phase_and_not_each_other(said, more):
    tasks = (
        "## Phase 1: Setup\n- [ ] T1 a\n- [ ] T2 [P] b\n- [ ] T3 [P] c\n"
        "## Phase 2: User Story 1\n- [ ] T4 d\n"
        "## Phase 3: User Story 2\n- [ ] T5 e\n## Phase 4: Polish\n- [ ] T6 f\n"
        f"## Dependencies\n- **User Story 2 (P2)**: {said}"
    )
    assert edges(read(tasks)) == {"1>2", "1>3", "2>4", "3>4", "2>5", "3>5", "4>6", "5>6", *more}


def test_a_stated_order_wins_over_the_layout():
    assert edges(read("## Phase 1\n- [ ] T1 a (depends on T2)\n## Phase 2\n- [ ] T2 b")) == {"2>1"}


def test_two_phases_give_each_task_an_edge_and_not_each_pair():
    tasks = "".join(f"## {k}. Part\n" + "".join(f"- [ ] {k}.{n} a\n" for n in range(50)) for k in (1, 2))
    pairs = read(tasks).dependencies
    assert (len(pairs), len({name for pair in pairs for name in pair})) == (99, 100)


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("Serve GET /api/report.md, `/openapi.json` and docs.example.com/a.html", []),
        ("Open https://example.com/?file=src/a.py", []),
        ("Add a helper to `utils.py`, with `models/` and GET/ POST", []),
        ("Add a helper to `loans.py` in `src/`", ["src/loans.py", "src"]),
        ("Files: `main.py`, `web/hooks`", ["main.py", "web/hooks"]),
        ("Edit /etc/app/config.json", ["/etc/app/config.json"]),
    ],
)
def test_a_url_or_a_name_that_could_be_anywhere_is_no_path(text, paths):
    assert paths_in(text, {"loans.py": "src/loans.py"}) == paths
