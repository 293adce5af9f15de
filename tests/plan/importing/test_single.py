"""Plans in one file: what counts as a task, a requirement, a file and an order."""

import pytest

from burden.core.errors import InputError
from burden.plan.reading.feature import ParsedFeature
from burden.plan.reading.single import read_single
from burden.plan.reading.single_text import single_blocks

SUPERPOWERS = """# Loans Implementation Plan

**Goal:** Remind borrowers.
**Tech Stack:** Python

## Global Constraints
- No new dependency

### Task 1: Column
**Files:**
- Create: `src/schema.py`
- Modify: `setup.py:12-14` (as in `src/other.py`)

- [x] **Step 1: Write the page**

```markdown
### Task 9: A sample
```bash
make
```
- [ ] A sample box
```

### Task 2: Email
- [x] **Step 1: Test**
- [ ] **Step 2: Commit**

## Self-Review
- [ ] Task 1 is covered
"""
EXECPLAN = """# Loans
## Purpose / Big Picture
Borrowers are reminded.
## Progress
- [x] (2026-01-02 10:00Z) Milestone 1: Column
  - [x] A detail
- [ ] Milestone 2: Email
## Decision Log
## Plan of Work
### Milestone 1: Column
Edit `src/schema.py`.
## Validation and Acceptance
- [ ] One email arrives.
"""
CURSOR = """---
name: Loans
overview: Remind borrowers.
todos:
  - id: column
    content: "Add the column: `src/schema.py`"
    status: completed
  - id: dropped
    content: Send a letter
    status: cancelled
  - id: email
    content: Send the email
    status: pending
    dependencies: [column]
---
# Loans
## Steps
1. Told again
"""


def read(text):
    parsed = ParsedFeature()
    return read_single(single_blocks(text, "plan.md"), parsed), parsed


def tasks(parsed):
    return [(task.id, task.ticked, task.paths) for task in parsed.tasks]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("text", "form", "paths", "criteria"),
    [
        (SUPERPOWERS, "superpowers", ["src/schema.py", "setup.py"], ["No new dependency"]),
        (EXECPLAN, "execplan", ["src/schema.py"], ["One email arrives."]),
        (f"```md\n{EXECPLAN}```\n", "execplan", ["src/schema.py"], ["One email arrives."]),
        (CURSOR, "markdown", ["src/schema.py"], []),
    ],
)
def test_each_form_gives_its_goal_tasks_files_and_order(text, form, paths, criteria, saved):
    found, parsed = read(saved(text))
    assert found == form
    assert tasks(parsed) == [("T1", True, paths), ("T2", False, [])]
    assert list(parsed.dependencies) == [("T1", "T2")]
    (goal,) = parsed.requirements
    assert [criterion.text for criterion in goal.criteria] == criteria
    assert all(task.requirements == [goal.id] for task in parsed.tasks)


def test_a_todo_points_at_its_line():
    assert [task.location.line for task in read(CURSOR)[1].tasks] == [5, 11]


def test_broken_frontmatter_is_refused_only_if_it_holds_todos():
    with pytest.raises(InputError):
        read("---\nname: a: b\ntodos:\n  - content: A\n---\n")
    assert len(read("---\nname: a: b\n---\n1. A\n")[1].tasks) == 1


@pytest.mark.parametrize(
    "body",
    [
        "## Steps\n1. A\n   1. Detail\n2. B\n## Verification\n1. No\n- [ ] No",
        "## Approach\n1. No\n## Implementation steps\n1. A\n2. B",
        "## Changes\n### 1. A\n1. No\n### 2. B\n## Risks\n### 1. No",
        "## Step 1: A\n- [ ] No\n### 1. No\n## Step 2: B",
        "## Phase 1: P\n### 1.1 A\n## Phase 2: B\n**Success criteria:**\n- [ ] No",
        "## Phase 1: P\n- [ ] A\n## Phase 2: Q\n- [ ] B",
        "## 1. Context\n## 2. A\nChanges:\n- No\n## 3. B\n## 4. Out of scope",
        "## Plan\n**Step 1: A**\n\nStep 2 is not this line.\n\n**Step 2: B**",
        "## Critical files to modify\n### 1. A\n### 2. B",
        "## Changes\n### A\n- No\n### B",
        "## Steps\n1. No\n## Notes\n### To-dos\n- [ ] A\n- [ ] B",
        "## Tasks\n- [ ] A\n\n```\n- [ ] No\n## Task 1\n```\n- [ ] B",
        "## Pasos\n1. A\n2. B\n## Verificación\n1. No",
        "## 任务一\uff1aA\n## 任务二\uff1aB",
        "## 第一步\uff1aA\n## 第二步\uff1aB\n## 验证\n- [ ] No",
        "1. A\n2. B",
    ],
)
def test_the_work_is_counted_once(body):
    assert [task.title for task in read(f"# Phase 7: A plan\n{body}\n")[1].tasks] == ["A", "B"]


def test_prose_and_side_sections_give_nothing():
    parsed = read("# Plan\n## Context\n1. It is slow.\n## Goal\nTBD\n## Testing\n- [ ] Try it\n")[1]
    assert (parsed.tasks, parsed.requirements) == ([], [])


def test_a_task_lost_in_a_fence_is_reported():
    parsed = read("### Task 1: A\n```python\nx\n### Task 2: B\n```\n")[1]
    assert [finding.code for finding in parsed.findings] == ["IMPORT-UNPLACED"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("## Requirements\nRisk: low\n- R2: A\n  - C\n  - Risk: high\n- B", [("R2", ["C"]), ("R1", [])]),
        ("## Requirements\n### R1: A\nAcceptance:\n- C\n### R2: B", [("R1", ["C"]), ("R2", [])]),
        ("## Goals\n- A\n### Non-goals\n- No\n## Success criteria\n- B", [("R1", []), ("R2", ["B"])]),
        ("Goal: A\n## Acceptance criteria\n- B\n- C", [("R1", ["B", "C"])]),
        ("## Summary\nNo\n## Acceptance criteria\n- [ ] B", [("R1", ["B"])]),
        ("## Requisitos\n| Id | Texto |\n|---|---|\n| FR-1 | A |", [("FR-1", [])]),
        ("## Task 1: A\nGoal: No\n\nRequirements:\n- No", []),
    ],
)
def test_requirements(body, expected):
    found = read(body)[1].requirements
    assert [(one.id, [criterion.text for criterion in one.criteria]) for one in found] == expected


@pytest.mark.parametrize(
    ("body", "edges"),
    [
        ("- [ ] A\n- [ ] B", []),
        ("1. A\n2. B\n   - Independent: it is prose\n3. C", [("T2", "T3")]),
        ("1. A\n   - After: Task 3\n2. B\n3. C", [("T3", "T1"), ("T1", "T2")]),
        ("### Phase 1\n- [ ] A\n### Phase 2\n- [ ] B\n- [ ] C", [("T1", "T2"), ("T1", "T3")]),
    ],
)
def test_numbers_give_an_order_unless_the_plan_gives_its_own(body, edges):
    assert list(read(f"## Tasks\n{body}")[1].dependencies) == edges


def test_a_bare_name_is_a_file_only_if_the_plan_gives_it_one_path():
    parsed = read("## Steps\n1. a.py: sort\n2. b.py: sort\n## Files\n- `x/a.py`\n- `x/b.py`\n- `y/b.py`")[1]
    assert [task.paths for task in parsed.tasks] == [["x/a.py"], []]
