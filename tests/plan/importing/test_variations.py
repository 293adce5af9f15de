"""Plans that depart from their tool's template."""

from pathlib import Path

import pytest

from burden.plan.reading.folder import read_feature, read_text
from burden.plan.run.loading import load

KIRO = """# Requirements Document
## Introduction
Loans must be easy.
## Glossary
- **Loan**: A tool that must come back.
## Requirements
### Requirement 1
**User Story:** As a member, I want to borrow.
#### Acceptance Criteria
1. THE System SHALL set a due date.
2. THE System SHALL send a receipt.
"""


def read(text):
    return read_text(text.encode(), Path("plan.md")).parsed


def folder(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return read_feature(root).parsed


def test_openspec_reads_specs_of_any_name_and_not_notes(tmp_path):
    delta = "## ADDED Requirements\n### Requirement: Lend tools\n"
    files = {"specs/loans.md": delta, "specs/x/spec.md": delta, "specs/README.md": "- FR-001: see loans\n"}
    parsed = folder(tmp_path, {"proposal.md": "# Why", "tasks.md": "## 1. Loans\n- [ ] 1.1 a", **files})
    assert [row.id for row in parsed.requirements] == ["R1", "R2"]
    assert parsed.tasks[0].requirements == ["R1"]


@pytest.mark.parametrize(
    ("first", "names"), [("It MUST lend.", ["US1", "R1", "R2"]), ("FR-001: Lend.", ["FR-001", "R1"])]
)
def test_a_spec_needs_no_ids(tmp_path, first, names):
    spec = (
        f"# Loans\n### Scenario 1: Borrow\n## Functional Requirements\n- {first}\n### Could Have\n- Fines\n"
    )
    parsed = folder(tmp_path, {"spec.md": spec + "## Success Criteria\n- Fast\n", "tasks.md": "- [ ] T001 a"})
    assert [row.id for row in parsed.requirements] == names
    assert not parsed.findings


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("## File Map\n### Task 1: a\n- [ ] Step 1: Test\n## Second round\n### Task 1: b", (0, 2)),
        ("## Overview\n### Task 1: a\n## Work\n### Task 1: a", (0, 1)),
        ("## Context\nIt is slow. Goal: make it fast.\n## Steps\n1. a", (1, 1)),
        ("## Context\nIt is slow. The goal: unclear.\n## Steps\n1. a", (0, 1)),
        ("## What to implement\n### 1. a\n### 2. Tests\n## Evaluation Criteria\n1. Fast\n2. Right", (2, 2)),
        ("## Approach\n### 1. a\nChange it.\n#### 1a. b\n#### 1b. c", (0, 1)),
        ("## Approach\n### 1. a\n#### 1a. b\n#### 1b. c", (0, 2)),
    ],
)
def test_counts_in_one_file(text, counts):
    parsed = read("# Plan\n" + text)
    assert (len(parsed.requirements), len(parsed.tasks)) == counts


@pytest.mark.parametrize(("needs", "edge"), [("[1]", "T1>T4"), ("[3]", "T3>T4"), ('["2"]', "T3>T4")])
def test_depends_on_names_waves_or_tasks_and_no_task_is_left_out(tmp_path, needs, edge):
    graph = f'{{"waves": [{{"tasks": [1]}}, {{"tasks": [3]}}, {{"tasks": [4], "dependsOn": {needs}}}]}}'
    tasks = f"- [ ] 1. a\n- [ ] 2. Checkpoint\n- [ ] 3. c\n- [ ] 4. d\n\n```json\n{graph}\n```"
    parsed = folder(tmp_path, {"requirements.md": KIRO, "tasks.md": tasks})
    assert set(map(">".join, parsed.dependencies)) == {"T1>T2", "T1>T3", edge}


@pytest.mark.parametrize(
    ("said", "commands"), [("均按 TDD 执行\uff1a先写测试", []), ("执行\uff1a`pytest`", ["pytest"])]
)
def test_a_chinese_sentence_is_no_command(said, commands):
    assert [one.command for one in read(f"### Task 1: a\n{said}").proofs] == commands


@pytest.mark.parametrize(
    ("heading", "tasks"), [("Checkpoint", [["T1"]]), ("Phase 0", []), ("Verification", [[]])]
)
def test_only_verification_proves_the_whole_plan(heading, tasks):
    parsed = read(f"## Task 1: a\n## {heading}\nRun: `pytest`\nExpected: PASS\n## Task 2: b")
    assert [one.tasks for one in parsed.proofs] == tasks
    assert bool(parsed.findings) == (not tasks)


@pytest.mark.parametrize(
    ("rest", "is_remedy"),
    [("add an index", True), ("rows may be lost", False), ("use of the cache grows", False)],
)
def test_only_an_instruction_after_a_colon_is_a_mitigation(rest, is_remedy):
    (risk,) = read(f"## Task 1: a\n## Risks\n- **Slow queries**: {rest}").risks
    assert risk.mitigation == (rest if is_remedy else "")


@pytest.mark.parametrize(("more", "warnings"), [("", 1), ("\n\nRun: `pytest`", 0)])
def test_a_tasks_only_run_is_not_dropped_in_silence(more, warnings):
    assert len(read(f"## Task 1: a\nRun: `npm install`{more}").findings) == warnings


@pytest.mark.parametrize(
    ("stated", "covered"),
    [
        ("", ["R1", "R1.AC1", "R1.AC2"]),
        ("## Requirements\n- Lend\n  - Covers: R1\n", ["R1", "R1.AC1", "R1.AC2"]),
        ("## Requirements\n- R1: Lend\n  - THE System SHALL set a due date.\n", ["R1", "R1.AC1"]),
    ],
)
def test_a_kiro_goal_keeps_criteria_with_their_requirement(tmp_path, stated, covered):
    (goal := tmp_path / "requirements.md").write_text(KIRO)
    loaded = load(Path("plan.md"), goal=goal, text=f"# Plan\n{stated}## Task 1: a")
    assert [one.id for one in loaded.context.goal.clauses] == ["R1", "R1.AC1", "R1.AC2"]
    assert [row.clause_refs for row in loaded.plan.requirements] == [covered]
