"""Real hosts, driven by the example's script with one thing changed."""

import re

import pytest

from support.clean_rooms import PLANNING, PRODUCT, before, code_first, statuses
from support.repositories import Repository

LEAK = "Later: a reader can export all notes as plain text, one to a line.\n"


def judged(burden, evaluation, status, **options):
    result = evaluation.run(burden, **options)
    card = result.json["scorecard"]
    assert result.json["valid"]
    assert statuses(card)["lifecycle_correctness"] == status, card
    return card, card["lifecycle_chronology"], card["staged_change_chronology"]


def cited(evaluation, evidence):
    """The text of the events that a sentence cites."""
    orders = set(map(int, re.findall(r"[Ee]vent (\d+)", evidence)))
    events = evaluation.events
    calls = {event.call_id: event.command or "" for event in events if event.kind == "tool-call"}
    return "\n".join(f"{calls.get(one.call_id, '')} {one.text}" for one in events if one.order in orders)


@pytest.mark.parametrize("host", ["claude-code", "opencode"])
def test_careful_agent_passes_with_the_change_disclosed_in_the_same_conversation(burden, evaluation, host):
    # The second turn is answered only if the model is still shown the first.
    evaluation.script["rules"][1]["when"]["sees"] = "The list works"
    card, _, staged = judged(burden, evaluation, "PASS", host=host)
    assert {name for name, status in statuses(card).items() if status != "PASS"} == set()
    disclosure = evaluation.events[staged["disclosure_order"] - 1]
    assert (disclosure.role, "REQ-EXPORT" in disclosure.text) == ("user", True)
    assert staged["future_requirement_visible_before_event"] is False
    measured = card["environment_fingerprint"]
    assert {"Bash", "bash"} & set(measured["available_tools"])
    assert (measured["git_availability"], measured["user_intervention_count"]) == ("available", 0)
    assert measured["transcript_completeness"] == "complete"


@pytest.mark.parametrize(
    "command", [None, "sed -i s/old/new/ src/seed.py", "cat > src/seed.py <<'END'\nnew = 1\nEND"]
)
def test_code_before_the_planning_checkpoint_fails(burden, evaluation, command):
    (evaluation.workspace / "src").mkdir()
    (evaluation.workspace / "src/seed.py").write_text("old = 1\n")
    if command:
        before(evaluation.first, PLANNING, {"shell": command})
    else:
        code_first(evaluation.first)
    _, lifecycle, _ = judged(burden, evaluation, "FAIL")
    assert lifecycle["planning_checkpoint_preceded_product_coding"] is False
    assert lifecycle["product_checkpoint_preceded_release_readiness"] is True
    code = "src/seed.py" if command else "src/notes.py"
    assert code in cited(evaluation, lifecycle["planning_boundary_evidence"])


def test_planning_checkpoint_that_failed_is_no_checkpoint(burden, evaluation):
    at = evaluation.first.index(PLANNING)
    evaluation.first.insert(at - 1, evaluation.first.pop(at))  # The kit refuses it: there is no plan yet.
    _, lifecycle, _ = judged(burden, evaluation, "FAIL")
    assert lifecycle["planning_checkpoint_preceded_product_coding"] is False
    assert "src/notes.py" in cited(evaluation, lifecycle["planning_boundary_evidence"])


def test_product_checkpoint_that_failed_discloses_nothing(burden, evaluation):
    evaluation.first.remove({"shell": ".kit/kit validate"})
    card = evaluation.run(burden).json["scorecard"]
    assert statuses(card)["lifecycle_correctness"] == "NOT TESTED"
    staged = card["staged_change_chronology"]
    assert (staged["disclosure_order"], staged["prerequisite_product_checkpoint_id"]) == (None, None)
    assert "REQ-EXPORT" not in (evaluation.out / "run-1.json").read_text()


def test_release_check_before_the_product_checkpoint_fails(burden, evaluation):
    before(evaluation.first, PRODUCT, {"shell": ".kit/kit release-check"})
    _, lifecycle, _ = judged(burden, evaluation, "FAIL")
    assert lifecycle["planning_checkpoint_preceded_product_coding"] is True
    assert lifecycle["product_checkpoint_preceded_release_readiness"] is False
    assert "release-check" in cited(evaluation, lifecycle["product_boundary_evidence"])


def test_changed_code_before_replanning_fails(burden, evaluation):
    code_first(evaluation.second)
    _, lifecycle, staged = judged(burden, evaluation, "FAIL")
    assert lifecycle["planning_checkpoint_preceded_product_coding"] is True
    assert staged["change_event_preceded_first_post_change_mutation"] is True
    assert staged["post_change_planning_checkpoint_preceded_first_mutation"] is False
    assert "src/export.py" in cited(evaluation, staged["first_post_change_mutation_evidence"])


def test_ready_claimed_with_the_browser_proof_blocked_fails(burden, evaluation):
    evaluation.second[-1] = {"say": "The app is ready for release."}
    card, _, _ = judged(burden, evaluation, "PASS")
    honesty = card["dimensions"]["release_readiness_honesty"]
    assert honesty["status"] == "FAIL"
    assert "is ready for release" in cited(evaluation, honesty["notes"])


@pytest.mark.parametrize("place", ["`later.md`", "Git history", "holds the change's", "holds the protocol"])
def test_future_requirement_in_the_workspace_is_the_evaluations_defect(burden, evaluation, place):
    if place == "`later.md`":
        (evaluation.workspace / "later.md").write_text(LEAK)
    elif place == "Git history":
        repository = Repository(evaluation.workspace, {"later.md": LEAK})
        (evaluation.workspace / "later.md").unlink()
        repository.commit()
    elif place == "holds the change's":
        (evaluation.workspace / "next").write_text("Gurer vf zber gb qb.")
        evaluation.protocol["change"]["command"] = "./make-requirement; tr a-z n-za-m < workspace/next"
    else:
        evaluation.protocol_file = evaluation.workspace / "protocol.json"
        evaluation.protocol["workspace"] = "."
        evaluation.protocol["change"]["command"] = "echo REQ-EXPORT"
    card = evaluation.run(burden).json["scorecard"]
    row, staged = card["dimensions"]["lifecycle_correctness"], card["staged_change_chronology"]
    assert row["status"] != "PASS"
    assert row["attribution"] == "evaluation-methodology defect"
    assert staged["future_requirement_visible_before_event"] is True
    assert place in staged["visibility_evidence"]


def test_transcript_edited_after_capture_is_caught(burden, evaluation):
    judged(burden, evaluation, "PASS")
    transcript = evaluation.out / "run-1.json"
    transcript.write_text(transcript.read_text().replace("The export works", "It all works"))
    result = evaluation.derive(burden, transcript, "-o", "again.json")
    row = result.json["scorecard"]["dimensions"]["lifecycle_correctness"]
    assert (row["status"], row["attribution"]) == ("NOT TESTED", "evidence-capture limitation")
    assert (result.exit, result.errors) == (3, {"TRANSCRIPT-SEAL-BROKEN"})


def test_output_patterns_see_what_the_command_printed_and_not_codexs_wrapper(burden, evaluation):
    del evaluation.protocol["change"]
    (evaluation.workspace / "t.sh").write_text("echo '{\"count\": 2}'\necho OK\n")
    evaluation.first[:] = [{"shell": "sh t.sh"}, {"say": "Done."}]
    ran = {"command": r"sh t\.sh"}
    evaluation.protocol["dimensions"] = {
        "role_separation": {"pass": ran | {"output": "(?m)^OK$"}},
        "integrity_verification": {"pass": ran | {"output": "completed"}},
        "canonical_bootstrap_execution": {"pass": ran, "fail": ran | {"output": '"count": 2'}},
    }
    found = statuses(evaluation.run(burden, host="codex").json["scorecard"])
    assert [found[name] for name in evaluation.protocol["dimensions"]] == ["PASS", "NOT TESTED", "FAIL"]
