import json
from pathlib import Path

import pytest
import yaml

from support.plans import REMOVE, SOFT_FAULTS, pair

GOLDEN = Path(__file__).parents[1] / "golden"
FAULTY = {
    "/rollbacks/0/steps": [],
    "/sources/1/basis": "",
    "/clarification/ambiguities/0/resolution": "open",
    "context:/goal/title": "借书 reminders",
}
WRITERS = {
    "json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    "yaml": lambda value: yaml.safe_dump(value, allow_unicode=True),
}


@pytest.fixture
def grade(burden):
    def run(edits=None, *flags, kind="json", saved=lambda text: text, rebound=True):
        for name, value in zip(("plan", "context"), pair(edits, rebound=rebound), strict=True):
            Path(f"{name}.{kind}").write_bytes(saved(WRITERS[kind](value)).encode())
        return burden("plan", "grade", f"plan.{kind}", "--context", f"context.{kind}", *flags)

    return run


def test_first_version_of_both_documents_still_passes(burden):
    result = burden(
        "plan", "grade", GOLDEN / "plan-v1.json", "--context", GOLDEN / "plan-context-v1.json", "--json"
    )
    assert (result.exit, result.json["score"]) == (0, 100)


def test_json_report_has_the_verdict_and_the_frozen_rubric(grade):
    report = grade(SOFT_FAULTS["requirements"], "--json").json
    expected = {
        "gate": "plan.grade",
        "status": "PASS",
        "outcome": "pass",
        "passed": True,
        "score": 95,
        "open": ["R1"],
        "questions": [],
    }
    assert {key: report[key] for key in expected} == expected
    assert report["dimensions"]["requirements"] == {"weight": 20, "score": 3, "coverage": 1}
    assert [row["id"] for row in report["assumptions"]] == ["A2"]
    assert report["rubric"]["version"] == "1.1.0"
    assert report["rubric"]["digest"].startswith("sha256:")


@pytest.mark.parametrize(
    ("pointer", "outcome"),
    [
        ("/binding/goalDigest", "stale"),
        ("/clarification/ambiguities/0/resolution", "clarify"),
        ("/rollbacks/0/trigger", "revise"),
    ],
)
def test_every_other_outcome_fails_with_exit_1(grade, pointer, outcome):
    result = grade({pointer: ""}, "--json", rebound=False)
    assert (result.exit, result.json["status"], result.json["outcome"]) == (1, "FAIL", outcome)


def test_wrong_shape_is_exit_2_and_names_the_file_and_the_key(grade):
    result = grade({"/workItems/1/paths": REMOVE})
    assert result.exit == 2
    assert "plan.json" in result.err
    assert "paths" in result.err


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n")],
    ids=["plain", "bom", "crlf"],
)
def test_how_the_files_are_saved_changes_nothing(grade, kind, saved):
    def unplaced(report):
        return report | {"findings": [one | {"path": "", "line": 0} for one in report["findings"]]}

    report = grade(FAULTY, "--json", kind=kind, saved=saved).json
    (basis,) = (one for one in report["findings"] if one["code"] == "SOURCE-BASIS-MISSING")
    assert "basis" in Path(basis["path"]).read_text(encoding="utf-8").splitlines()[basis["line"] - 1]
    assert unplaced(report) == unplaced(grade(FAULTY, "--json").json)


def test_finding_on_the_context_points_at_that_file(grade):
    (finding,) = grade({"/nonGoals": []}, "--json").findings("REQ-UNCOVERED")
    assert (finding["path"], finding["pointer"]) == ("context.json", "/goal/clauses/3")


def test_finding_on_an_imported_row_points_at_its_markdown(grade):
    edits = {
        "/origins": {"workItems/W2": "specs/tasks.md:14"},
        "/workItems/1/paths": [],
        "/workItems/2/paths": [],
    }
    imported, other = grade(edits, "--json").findings("SCOPE-WRONG")
    assert (imported["path"], imported["line"], other["path"]) == ("specs/tasks.md", 14, "plan.json")


def test_like_findings_read_as_one_thing_to_do(grade):
    out = grade({"/rollbacks": [], **{f"/workItems/{at}/rollbackRef": None for at in range(3)}}).out
    assert out.count("error ROLLBACK-MISSING") == out.count("Fix: ") == 1
    assert "in 3 places" in out


def test_text_shows_what_is_assumed_and_what_to_ask(grade):
    assert "plain text or HTML?" in grade().out
    assert "fine is still unpaid?" in grade(FAULTY).out.partition("Ask the operator\n")[2].splitlines()[0]
