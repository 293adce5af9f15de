"""`context`, `init`, `grade --repo` and `diff`, in a real repository."""

import json
import os
from pathlib import Path

import pytest

from burden.core.digests import digest_bytes

from support.repositories import Repository

GOAL = "# Export orders\n\n- Orders download as CSV.\n- Invoices too.\n\n## Non-goals\n\n- PDF\n"
DECISIONS = """\
decisions:
  - {id: D1, subject: invoices, value: deferred, status: accepted, by: {kind: human, id: owner}}
candidateExclusions:
  - {id: X1, clauseRef: C2, decisionRef: D1, paths: [src/billing]}
ambiguities:
  - {id: A1, question: "Which delimiter?", impact: low, class: other}
"""
CONTEXT = ("plan", "context", "--goal", "goal.md", "-o", "context.json", "--force")
INPUTS = ("--decisions", "decisions.yaml", "--source", "docs/exports.md")
GRADE = ("plan", "grade", "plan.json", "--context", "context.json", "--repo", ".", "--json")
DIFF = ("plan", "diff", "plan.json", "--json")
BLANKS = {
    "risk": "low",
    "proofBoundary": "unit",
    "boundary": "unit",
    "directness": "direct",
    "check": "machine-checkable",
    "reversibility": "reversible",
    "paths": ["src/export"],
    "command": "python src/export/writer.py",
    "steps": ["Turn off the export flag."],
    "basis": "It says what a download holds.",
    "dependencyReason": "It needs only the orders table.",
    "expected": "The file has one line for each order.",
    "limitations": "No spreadsheet opens the file.",
    "trigger": "A download times out.",
    "verification": "The orders page has no download button.",
    "rationale": "Every spreadsheet reads commas.",
}


def filled(value, key=""):
    if value in ("", []):
        return BLANKS.get(key, value if value == [] else f"The {key} of the CSV export.")
    if isinstance(value, dict):
        row = {name: filled(child, name) for name, child in value.items()}
        return row | {"command": f"{row['command']} -k {row['id']}"} if value.get("command") == "" else row
    if isinstance(value, list):
        return [filled(child) for child in value]
    return "assumed-low" if key == "resolution" else value


def load(name):
    return json.loads(Path(name).read_text())


def edit(name, change):
    document = load(name)
    Path(name).write_text(json.dumps(change(document) or document))


@pytest.fixture
def repo(burden, tmp_path):
    repo = Repository(tmp_path)
    repo.write("goal.md", GOAL)
    repo.write("decisions.yaml", DECISIONS)
    return repo


@pytest.fixture
def planned(burden, repo):
    assert burden(*CONTEXT, *INPUTS).exit == 0
    assert burden("plan", "init", "--context", "context.json", "-o", "plan.json").exit == 0
    edit("plan.json", filled)
    return repo


def stale_places(result):
    assert (result.exit, result.json["outcome"]) == (1, "stale")
    return [finding["pointer"] for finding in result.findings("PLAN-STALE")]


@pytest.mark.parametrize("inputs", [(), INPUTS])
def test_a_skeleton_fails_until_its_blanks_are_filled_in(burden, repo, inputs):
    burden(*CONTEXT, *inputs)
    burden("plan", "init", "--context", "context.json", "-o", "plan.json")
    blank = burden(*GRADE)
    assert blank.exit == 1
    assert not blank.codes & {"PLAN-STALE", "REF-ORPHAN", "SOURCE-ORPHAN", "DEP-NODES"}
    edit("plan.json", filled)
    done = burden(*GRADE)
    assert (done.exit, done.json["score"], done.codes) == (0, 100, set())


def test_a_new_commit_is_stale_unless_it_holds_only_the_planning_files(burden, planned):
    planned.commit()
    assert burden(*GRADE).exit == 0
    assert stale_places(burden(*GRADE, "--rubric", "1.0.0")) == ["/repository/commit"]
    planned.write("src/export/writer.py")
    planned.commit()
    assert stale_places(burden(*GRADE)) == ["/repository/commit"]


@pytest.mark.parametrize(("name", "index"), [("docs/exports.md", 0), ("goal.md", 1)])
def test_an_edited_or_deleted_source_is_stale(burden, planned, name, index):
    path = planned.write(name)
    assert stale_places(burden(*GRADE)) == [f"/sources/{index}/digest"]
    path.unlink()
    assert stale_places(burden(*GRADE)) == [f"/sources/{index}/digest"]


def test_a_new_decision_gives_the_new_binding_and_leaves_the_plan_alone(burden, planned):
    planned.write("decisions.yaml", DECISIONS.replace("deferred", "dropped"))
    burden(*CONTEXT, *INPUTS)
    result = burden(*GRADE)
    assert stale_places(result) == ["/binding/decisionSetDigest"]
    digest = result.findings("PLAN-STALE")[0]["message"].split("`")[1]
    edit("plan.json", lambda plan: plan["binding"].update(decisionSetDigest=digest))
    assert burden(*GRADE).exit == 0


def test_only_regular_files_inside_the_repository_are_read(burden, planned):
    os.mkfifo("pipe")
    os.symlink("docs", "linked")
    os.symlink("docs/exports.md", "link.md")
    inside = "docs/exports.md"
    around = f"../{planned.root.name}/{inside}"
    for locator in ("pipe", "linked/exports.md", "link.md", around, os.path.abspath(inside), "a\0", ""):
        edit("context.json", lambda context, locator=locator: context["sources"][0].update(locator=locator))
        assert "was not read" in burden(*GRADE).findings("PLAN-STALE")[0]["message"]


@pytest.mark.parametrize(
    ("locator", "codes"), [("https://example.com/a", {"SOURCE-UNCHECKED"}), ("docs/exports.md#csv", set())]
)
def test_a_url_is_said_to_be_unchecked_and_an_anchor_is_checked(burden, planned, locator, codes):
    for name in ("context.json", "plan.json"):
        edit(name, lambda document: document["sources"][0].update(locator=locator))
    result = burden(*GRADE)
    assert (result.exit, result.codes) == (0, codes)


def test_sources_and_scope_are_written_from_the_root(burden, repo, monkeypatch):
    notes = repo.write("notes.md", "\ufeffa\r\n")
    monkeypatch.chdir("docs")
    flags = (
        "--source",
        "exports.md",
        "--supporting",
        "notes.md",
        "--allow",
        "./src/",
        "--forbid",
        "src/billing",
    )
    assert burden("plan", "context", "--goal", "../goal.md", "-o", "c.json", *flags).exit == 0
    context = load("c.json")
    assert [(row["locator"], row["authority"]) for row in context["sources"]] == [
        ("docs/exports.md", "authoritative"),
        ("notes.md", "supporting"),
        ("goal.md", "authoritative"),
    ]
    assert context["sources"][1]["digest"] == digest_bytes(notes.read_bytes())
    assert context["scope"] == {"allowed": ["src"], "forbidden": ["src/billing"]}
    assert context["origins"]["clauses/C1"] == "../goal.md:3"


def test_a_goal_outside_the_repository_can_still_be_cited(burden, tmp_path):
    Repository(tmp_path / "repo")
    Path("goal.md").write_text(GOAL)
    burden(*CONTEXT, "--repo", "repo")
    burden("plan", "init", "--context", "context.json", "-o", "plan.json")
    edit("plan.json", filled)
    result = burden(*GRADE, "--repo", "repo")
    assert (result.exit, result.codes) == (0, {"SOURCE-UNCHECKED"})
    assert "inside the repository" in burden(*CONTEXT, "--repo", "repo", "--source", "goal.md").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--source", "nothing.md"), "No such file"),
        (("--source", "docs"), "not a regular file"),
        (("--source", "goal.md", "--supporting", "goal.md"), "Pick one"),
        (("--forbid", "src/*"), "--forbid takes"),
        (("--allow", ""), "--allow takes"),
        (("-o", "goal.md"), "would replace"),
        (
            ("--decisions", "typo.yaml"),
            "At /0/subjct: Unknown key `subjct`. Did you mean `subject`?",
        ),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(burden, repo, flags, message):
    repo.write("typo.yaml", "- {id: D1, subjct: a}")
    result = burden(*CONTEXT, *flags)
    assert result.exit == 2
    assert message in result.err
    assert not Path("context.json").exists()
    assert Path("goal.md").read_text() == GOAL


def test_init_replaces_neither_a_plan_nor_the_context(burden, planned):
    init = ("plan", "init", "--context", "context.json", "-o")
    assert "--force" in burden(*init, "plan.json").err
    assert "would replace" in burden(*init, "context.json", "--force").err


def test_planned_work_and_the_planning_files_are_inside(burden, planned):
    planned.write("src/export/csv.py")
    result = burden(*DIFF, "--repo", "src")
    assert (result.exit, result.json["changed"]) == (0, ["src/export/csv.py"])
    planned.commit()
    assert burden(*DIFF).exit == 0


def test_other_changes_are_outside(burden, planned):
    planned.git("mv", "src/billing/invoice.py", "src/export/invoice.py")
    for name in ("src/export-old/a.py", "goal.md", os.fsdecode(b"\xff")):
        planned.write(name)
    planned.write("package.json", '{"contextVersion": 1}')
    planned.write("decisions.yaml", DECISIONS.replace("deferred", "dropped"))
    result = burden(*DIFF)
    assert result.exit == 1
    assert [finding["path"] for finding in result.findings("SCOPE-WRONG")] == [
        "decisions.yaml",
        "goal.md",
        "package.json",
        "src/billing/invoice.py",
        "src/export-old/a.py",
        "\\xff",
    ]


@pytest.mark.parametrize("commit", ["0" * 40, "HEAD", "--output=written"])
def test_an_unknown_commit_is_an_error(burden, planned, commit):
    edit("plan.json", lambda plan: plan["binding"].update(repositoryCommit=commit))
    result = burden(*DIFF)
    assert result.exit == 2
    assert "/binding/repositoryCommit" in result.json["error"]["message"]
    assert not Path("written").exists()
