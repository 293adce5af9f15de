"""The Markdown convention, and what authors write without it."""

import re
from pathlib import Path

import pytest

from burden import grade_plan
from burden.plan.reading.feature import ParsedFeature
from burden.plan.reading.folder import read_feature, read_text
from burden.plan.run.loading import load

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "plan"
HEAD = """# Export
## Requirements
- R1: A report can be saved as CSV.
- R2: The handbook explains the export.
## Tasks
### Task 1: Add the writer
- Serves: R1
### Task 2: Add the button
- Serves: R1
### Task 3: Explain it
- Serves: R2
"""


def read(text: str) -> ParsedFeature:
    return read_text(text.encode(), Path("plan.md")).parsed


def warnings(text: str) -> list[str]:
    return [f"{one.message} {one.fix}" for one in read(text).findings]


@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("  - ", "\t- ").replace("    1.", "\t\t1.").replace("    2.", "\t\t2."),
        lambda text: re.sub(r"- ([A-Z][a-z ]+):", r"- **\1:**", text),
    ],
)
def test_the_example_scores_100_as_its_yaml_does(saved):
    text = saved((EXAMPLE / "plan.md").read_text())
    loaded = load(Path("plan.md"), context=EXAMPLE / "context.yaml", text=text)
    typed = load(EXAMPLE / "plan.yaml", context=EXAMPLE / "context.yaml").plan
    assert grade_plan(loaded.plan, loaded.context).score == 100
    assert [one for one in loaded.warnings if one.severity != "note"] == []
    for rows, keys in {
        "requirements": "statement risk proof_boundary clause_refs decision_refs source_refs",
        "work_items": "title paths requirement_refs",
        "sources": "id basis requirement_refs",
        "risks": "requirement_refs effect trigger mitigation reversibility authorization_ref",
        "verification": "command rubric expected negative_control limitations boundary directness",
        "rollbacks": "trigger verification reversibility compensation authorization_ref",
    }.items():
        ours, theirs = (
            sorted(repr([getattr(row, key) for key in keys.split()]) for row in getattr(plan, rows))
            for plan in (loaded.plan, typed)
        )
        assert ours == theirs


def test_the_plan_on_the_page_passes(tmp_path):
    text = (ROOT / "docs/plan/markdown.md").read_text().split("```markdown\n")[1].split("```")[0]
    goal = tmp_path / "goal.md"
    goal.write_text("# Goal\n" + "".join(f"- {row.text}\n" for row in read(text).requirements))
    loaded = load(Path("plan.md"), goal=goal, text=text)
    assert grade_plan(loaded.plan, loaded.context).score == 100


ADDED = """
## Traceability
- For: all. Risk: low
- For: Task 1. Files: `src/csv.py`
## Verification
Does not show: that spreadsheets open it
- For: Task 1. Run: `pytest tests/test_csv.py`. Expected: quotes survive
## Rollback
- When: a saved report is empty
- Steps: remove the button
- Check: the menu has no export
"""
FORMS = {
    "speckit": {"spec.md": "- **FR-001**: It MUST save CSV.\n", "tasks.md": "- [ ] T001 Add the writer\n"},
    "kiro": {"requirements.md": "### Requirement 1: CSV\n", "tasks.md": "- [ ] 1. Add the writer\n"},
    "openspec": {
        "proposal.md": "## Why\nTo share.\n",
        "specs/csv/spec.md": "## ADDED Requirements\n### Requirement: CSV\nIt SHALL save CSV.\n",
        "tasks.md": "- [ ] 1. Add the writer\n",
    },
    "superpowers": {"plan.md": "# CSV\n**Goal:** Save CSV.\n\n**Tech Stack:** Python\n### Task 1: Add it\n"},
    "execplan": {
        "plan.md": "# CSV\n## Purpose\nSave CSV.\n## Progress\n- [ ] Add it\n"
        "## Decision Log\n## Plan of Work\n"
    },
    "markdown": {"plan.md": "# CSV\n## Goal\nSave CSV.\n## Steps\n1. Add the writer\n"},
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_lines_work_in_every_form(form, tmp_path):
    for name, text in FORMS[form].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + ADDED * (name in ("tasks.md", "plan.md")))
    feature = read_feature(tmp_path)
    parsed = feature.parsed
    (task,), (requirement,), (proof,), (back,) = (
        parsed.tasks,
        parsed.requirements,
        parsed.proofs,
        parsed.rollbacks,
    )
    assert (feature.form, requirement.risk, task.paths) == (form, "low", ["src/csv.py"])
    assert (proof.tasks, proof.command) == ([task.id], "pytest tests/test_csv.py")
    assert (proof.expected, proof.does_not_show) == ("quotes survive", "that spreadsheets open it")
    assert (back.trigger, back.steps) == ("a saved report is empty", ["remove the button"])
    assert parsed.findings == []


def test_a_default_yields_to_an_items_own_label():
    text = HEAD.replace("- R1", "Risk: low\n\n- R1").replace("CSV.\n", "CSV. Risk: high\n")
    first, second = read(text).requirements
    assert (first.text, first.risk, second.risk) == ("A report can be saved as CSV.", "high", "low")


def test_each_for_keeps_its_own_proof():
    parsed = read(
        HEAD + "## Verification\n- For: Tasks 1-2\n  - Run: `make csv`\n- For: R2\n  - Review: read it\n"
        "- Guard: `make old`\n  - For: Task 3\n"
    )
    assert [(one.tasks, one.requirements, one.guard) for one in parsed.proofs] == [
        (["T1", "T2"], [], False),
        ([], ["R2"], False),
        (["T3"], [], True),
    ]


def test_a_failing_step_is_the_control_and_a_commit_is_no_proof():
    (proof,) = read(
        HEAD + "- [ ] **Step 1: Run it**\n\nRun: `pytest a.py::test_b -v`\nExpected: FAIL with no module\n\n"
        "- [ ] **Step 2: Again**\n\nRun:\n\n```bash\npytest a.py\n```\n\nExpected: PASS\n\n"
        "Run: `git add a.py && git commit -m x`\nExpected: one commit\n"
    ).proofs
    assert (proof.command, proof.expected, proof.fails_when) == ("pytest a.py", "PASS", "FAIL with no module")


def test_a_failing_step_alone_expects_nothing():
    (proof,) = read(HEAD + "Run: `pytest a.py`\nExpected: FAIL\n").proofs
    assert (proof.expected, proof.fails_when) == ("", "FAIL")


@pytest.mark.parametrize(
    ("section", "command", "rubric", "expected"),
    [
        ("```bash\n# all\nnpm test -- 'a/**'\nmake e2e\n```", "npm test -- 'a/**' && make e2e", "", ""),
        ("From the root:\n\n    go vet ./...\n    go test ./...", "go vet ./... && go test ./...", "", ""),
        ("```console\n$ pytest\n3 passed\n```", "pytest", "", ""),
        ("- `npm test` passes, with `Writer`", "npm test", "", "passes, with `Writer`"),
        ("- Click Save and see a file", "", "Click Save and see a file", "see a file"),
        ("- Empty reports\n- Long reports", "", "", "Empty reports; Long reports"),
    ],
)
def test_a_test_section_gives_what_it_has(section, command, rubric, expected):
    (proof,) = read(f"{HEAD}## Testing\n{section}\n").proofs
    assert (proof.command, proof.rubric, proof.expected) == (command, rubric, expected)


@pytest.mark.parametrize(
    "section",
    [
        "## Testing\n```python\nassert save()\n```",
        "## Design\n- `npm test` passes",
        "## Validation rules\n- a",
    ],
)
def test_other_text_is_no_proof(section):
    assert read(f"{HEAD}{section}\n").proofs == []


def test_a_linter_in_prose_proves_no_behaviour():
    lint, test = read(HEAD + "## Verification\n- `npm run lint` passes\n- `npm test` passes\n").proofs
    assert (lint.indirect, test.indirect) == (True, False)


def test_half_a_proof_stays_until_a_whole_one_covers_its_task():
    text = HEAD + "### Task 4: Write unit tests for the writer\n## Verification\n"
    other = "- For: Task 1. Run: `pytest`. Expected: it passes\n"
    assert [one.tasks for one in read(text + other).proofs] == [["T4"], ["T1"]]
    assert [one.command for one in read(text + other.replace("1", "4")).proofs] == ["pytest"]


@pytest.mark.parametrize(
    "section",
    [
        "- Memory runs out → stream the rows",
        "- [Memory runs out] → Mitigation: stream the rows",
        "| Risk | Impact | Mitigation |\n|---|---|---|\n| Memory runs out | High | stream the rows |",
        "### Risk: Memory runs out\n**Mitigation**:\n- stream the rows",
        "- Risk: Memory runs out\n- Mitigation: stream the rows",
    ],
)
def test_risks_as_authors_list_them(section):
    (risk,) = read(f"{HEAD}## Risks / Trade-offs\n{section}\n").risks
    assert (risk.effect.strip("[]"), risk.trigger, risk.mitigation) == (
        "Memory runs out",
        "",
        "stream the rows",
    )


@pytest.mark.parametrize(
    "section",
    [
        "## Rollback Plan\nIf exports hang:\n1. revert the writer.",
        "## Idempotence and Recovery\nAll steps can be repeated. If exports hang, revert the writer.",
        "## Migration Plan\n1. Deploy.\n2. Rollback: If exports hang, revert the writer.",
    ],
)
def test_rollbacks_as_authors_write_them(section):
    (back,) = read(f"{HEAD}{section}\n").rollbacks
    assert (back.tasks, back.trigger, back.steps, back.check) == (
        [],
        "exports hang",
        ["revert the writer."],
        "",
    )


def test_going_forward_is_no_rollback_and_none_is_no_row():
    parsed = read(
        HEAD + "## Migration Plan\n1. Deploy.\n## Risks\nNone.\n## Open Questions\nNone - all clear.\n"
    )
    assert (parsed.rollbacks, parsed.risks, parsed.questions) == ([], [], [])


def test_irreversible_counts_with_no_rollback_beside_it():
    (back,) = read(HEAD + "- Irreversible: old reports are deleted\n").rollbacks
    assert (back.tasks, back.irreversible) == (["T3"], True)
    assert read(HEAD + "- Irreversible: no\n").rollbacks == []


def test_questions_are_open_until_answered():
    parsed = read(HEAD + "## Open questions\n- Which encoding?\n- Which separator?\n  - Answer: a comma\n")
    assert [(one.text, one.because) for one in parsed.questions] == [
        ("Which encoding?", ""),
        ("Which separator?", "a comma"),
    ]
    assert parsed.findings == []


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("- Expcted: a file", "Did you mean `Expected:`?"),
        ("- Fail when: it is off", "Did you mean `Fails when:`?"),
        ("- Rnu: `make`", "Did you mean `Run:`?"),
        ("- Risk: hihg", "Did you mean `high`?"),
        ("- After: Task 9", '"Task 9", which is no task'),
        ("- After: the writer", "names no task"),
        ("- Serves: R7", '"R7", which is no task or requirement'),
        ("- Does not show: speed", "belongs to nothing"),
        ("## Notes\nSome.\n\n- Risk: high", "belongs to nothing"),
        ("## Notes\n- For: R1. Files: `a.py`", "belongs to nothing"),
    ],
)
def test_a_label_that_cannot_be_used_gets_a_warning(lines, said):
    assert any(said in one for one in warnings(f"{HEAD}{lines}\n"))


def test_ordinary_labels_get_none():
    assert (
        warnings(HEAD + "- File: `a.py`\n- Server: any\n- Before: slow\n- After: fast\n- Health Check: /up\n")
        == []
    )


def test_a_row_for_an_unknown_task_does_not_cover_the_plan():
    parsed = read(HEAD + "## Rollback\n- For: Task 9. Steps: undo\n## Verification\n- For: R9. Run: `make`\n")
    assert (parsed.rollbacks, parsed.proofs, len(parsed.findings)) == ([], [], 2)
