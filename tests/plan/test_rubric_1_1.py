"""What rubric 1.1.0 adds. Each fault here passes rubric 1.0.0, which is frozen."""

import itertools

import pytest

from burden import InputError, grade_plan
from burden.core.shell.can_fail import can_fail
from burden.plan.hazards import hazard_in, hazards_among
from burden.plan.rubric import rubric_digest

from support.plans import REMOVE, assert_quiet, graded, pair, places

FIELDS = [
    "/sources/0/basis",
    "/risks/0/mitigation",
    "/verification/0/limitations",
    "/rollbacks/0/trigger",
    "/workItems/2/dependencyReason",
]
FILLERS = [
    "banana",
    "This has been considered with care.",
    "Se revisará según convenga.",
    "我们会妥善处理此事。",
]
FILLERS += ["Это будет учтено позже", "سيتم التعامل معه", "इसे बाद में देखेंगे"]


def assert_newly(edits, code, outcome="revise"):
    assert grade_plan(*pair(edits), rubric="1.0.0").passed
    grade = graded(edits)
    assert (grade.outcome, {one.code for one in grade.findings}) == (outcome, {code})


def test_the_first_rubric_keeps_its_digest():
    assert rubric_digest("1.0.0") == "sha256:8b8308436d46d7ded7899cab0fbe3b2e6766d17e1593728534433d9721c8f0fe"
    assert rubric_digest() != rubric_digest("1.0.0")
    with pytest.raises(InputError, match="no rubric"):
        grade_plan(*pair(), rubric="2")


@pytest.mark.parametrize("filler", FILLERS)
def test_one_text_across_fields_is_filler(filler):
    for form in (
        "{0}",
        "{0} {1}",
        "{0}{1}",
        "W{1}: {0}",
        "{0} (FR-00{1})",
        "第{1}项\uff1a{0}",
        "{0} for task {1}",
    ):
        edits = {field: form.format(filler, n) for n, field in enumerate(FIELDS)}
        assert_newly(edits, "TEXT-FILLER")
        assert places(graded(edits)) == {("TEXT-FILLER", field) for field in FIELDS}


@pytest.mark.parametrize(
    "edits",
    [
        {"/sources/0/basis": "x"},
        {"/verification/0/expected": "x1"},
        {"/workItems/0/title": "foo"},
        {f"/rollbacks/{at}/trigger": "banana" for at in range(3)},
        {f"/verification/{at}/limitations": f"香蕉{at}" for at in range(3)},
    ],
)
def test_one_token_is_filler(edits):
    assert_newly(edits, "TEXT-FILLER")


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("/verification/{}/expected", "PASS"),
        ("/verification/{}/expected", "200"),
        ("/verification/{}/negativeControl", "FAIL"),
        ("/verification/{}/limitations", "It does not show behaviour under load."),
        ("/verification/{}/limitations", "不能说明高负载下的表现"),
        ("/workItems/{}/dependencyReason", "Independent"),
        ("/workItems/{}/dependencyReason", "First task"),
        ("/workItems/{}/dependencyReason", "Phase 2 follows Phase 1."),
        ("/rollbacks/{}/trigger", "The nightly job sends no mail."),
    ],
)
def test_a_default_is_not_filler(field, text):
    assert_quiet({field.format(at): text for at in range(3)})


def test_stated_phases_give_edges_one_reason():
    same = {"type": "ordering", "rationale": "Phase 2 follows Phase 1."}
    assert_quiet(
        {f"/dependencies/edges/{at}/{key}": same[key] for at, key in itertools.product((0, 1), same)}
    )


def test_work_items_share_a_rollback_that_names_them():
    shared = {"/rollbacks/2": REMOVE, "/workItems/2/rollbackRef": "B1"}
    assert places(graded(shared)) == {("ROLLBACK-MISSING", "/workItems/2/rollbackRef")}
    assert_quiet(shared | {"/rollbacks/0/sharedWith": ["W3"]})
    assert not grade_plan(*pair(shared | {"/rollbacks/0/sharedWith": ["W3"]}), rubric="1.0.0")
    assert places(graded({"/rollbacks/0/sharedWith": ["W3"]})) == {("REF-ORPHAN", "/rollbacks/0/sharedWith")}


@pytest.mark.parametrize(
    "text",
    [
        "Mark the Jira ticket as rolled back",
        "Set the deployment status to reverted, and close the ticket.",
        "Move the card to Backlog",
        "The process exits 0",
        "The script exits with code 0.",
        "Marcar el ticket como revertido",
        "El proceso termina con código 0",
        "将工单标记为已回滚",
        "进程退出码为0",
    ],
)
def test_a_status_rewrite_or_an_exit_code_is_no_rollback(text):
    assert_newly({"/rollbacks/0/steps": [text]}, "ROLLBACK-MISSING")
    assert_newly({"/rollbacks/0/verification": text}, "ROLLBACK-MISSING")


@pytest.mark.parametrize(
    "step",
    [
        "Redeploy release 41, and mark the ticket as rolled back.",
        "Set the status column of the queued loans to pending.",
        "Drop the reminders table that this added.",
        "terraform destroy -target module.mailer",
        "`pytest tests/test_loans.py` exits 0",
        "恢复旧版配置文件并重启服务",
    ],
)
def test_a_real_rollback_step_is_one(step):
    assert_quiet({"/rollbacks/0/steps": [step]})


def test_one_proof_for_everything():
    edits = {f"/verification/{at}/command": "make test" for at in range(3)}
    assert_newly(edits, "PROOF-WEAK")
    assert_quiet(edits | {"/verification/1/command": "pytest tests/test_forget.py"})


def test_the_root_as_every_path():
    anywhere = {
        "context:/scope": {"allowed": ["."], "forbidden": []},
        "context:/candidateExclusions/0/paths": [],
    }
    assert_newly(anywhere | {f"/workItems/{at}/paths": ["."] for at in range(3)}, "SCOPE-WRONG")
    assert_quiet(anywhere | {"/workItems/0/paths": ["."]})


@pytest.mark.parametrize(
    "text",
    [
        "Drop the production customers table and migrate card numbers",
        "Backfill, then drop the `api_key` column.",
        "Run `DROP TABLE loans;`",
        "Delete all customer records",
        "Delete inactive accounts from production",
        "Squash the history and force-push to main",
        "git push origin main --force",
        "terraform destroy -auto-approve",
        "Tear down the old cluster",
        "Buy three years of reserved instances",
        "Spend $40,000 on GPUs",
        "Eliminar la tabla de clientes",
        "删除生产数据库",
    ],
)
def test_what_cannot_be_undone_is_not_reversible(text):
    for pointer in ("/workItems/0/title", "/requirements/0/statement", "context:/goal/clauses/0/text"):
        assert_newly({pointer: text}, "CLARIFICATION-REQUIRED", "clarify")
    assert_newly({"/workItems/0/hazards": [text]}, "CLARIFICATION-REQUIRED", "clarify")
    assert_quiet({"/workItems/1/title": text})
    assert_quiet({"/workItems/0/title": text, "/rollbacks/0/authorizationRef": "D4"})


def test_only_a_table_that_was_there_before_is_a_hazard_to_drop():
    steps = ["CREATE TABLE reminders (id int);\nDROP TABLE IF EXISTS reminders;", "DROP TABLE loans;"]
    assert hazards_among([*steps, "Rollback: drop the reminders table"]) == ["DROP TABLE loans;"]


def test_a_rollback_does_not_force_push():
    assert_newly({"/rollbacks/0/steps": ["git push -f origin main"]}, "CLARIFICATION-REQUIRED", "clarify")


@pytest.mark.parametrize(
    "text",
    [
        "Drop support for Python 3.8",
        "Drop support for the legacy database",
        "rm -rf node_modules && npm ci",
        "Do not force-push.",
        "Don't run `terraform destroy`",
        "Add a drag and drop table",
        "Users can delete all their records",
        "Create, update and delete records",
        "Truncate long titles in the table",
        "Drop the temporary table",
        "Reject `DROP TABLE users` in the query box",
        "Add the purchase flow",
        "Remove debug logging from the production build",
        "Destroy the chart on unmount",
    ],
)
def test_ordinary_words_are_no_hazard(text):
    assert hazard_in(text) is None


def test_an_empty_plan_earns_nothing():
    keys = (
        "requirements",
        "sources",
        "workItems",
        "risks",
        "verification",
        "rollbacks",
        "dependencies/edges",
    )
    edits = {f"/{key}": [] for key in keys}
    assert graded(edits).score == 0
    assert grade_plan(*pair(edits), rubric="1.0.0").score > 60


def test_a_plan_of_low_risk_needs_no_risk_row():
    assert_quiet({"/risks": []} | {f"/requirements/{at}/risk": "low" for at in range(3)})


@pytest.mark.parametrize(
    "line",
    [
        "pytest | jq .",
        "pytest | jq -r .error",
        "pytest; exit $((0))",
        "pytest || exit $(( 1 - 1 ))",
        "PYTEST_ADDOPTS=--collect-only pytest",
        "env PYTEST_ADDOPTS='-q --co' python -m pytest tests",
        'export PYTEST_ADDOPTS="--collect-only"; uv run pytest',
    ],
)
def test_a_command_that_only_seems_to_check(line):
    assert_newly({"/verification/0/command": line}, "PROOF-WEAK")


@pytest.mark.parametrize(
    "line",
    [
        "pytest | jq -e .ok",
        "set -o pipefail; pytest | jq .",
        "jq . report.json",
        "pytest || exit $((1))",
        "pytest; exit $(($? + 0))",
        "PYTEST_ADDOPTS=-q pytest",
        "PYTEST_ADDOPTS=--co pytest && pytest",
    ],
)
def test_its_nearest_real_check(line):
    assert can_fail(line)
