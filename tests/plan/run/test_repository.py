"""`grade --repo` and `diff` on a Markdown plan, in a real repository."""

from pathlib import Path

import pytest

from support.repositories import FILES, Repository

PROJECT = FILES | {
    ".gitignore": "dist/\n",
    "goal.md": "# Export\n\n- Orders download as CSV.\n",
    "Makefile": "include more.mk\nV := a:b\nlint check: deps\n\truff .\nrun-%:\n\t./run $*\n",
    "more.mk": "docs:\n\tmkdocs build\n",
    "web/package.json": '\ufeff{"scripts": {"test": "vitest"}, "devDependencies": {"rowlint": "1"}}',
    "web/src/cart.test.ts": "",
    "tests/test_writer.py": "",
    "ci/check": "",
}
FIRST = "Modify: `src/export/writer.py`"
CODES = ("PATH-MISSING", "COMMAND-MISSING")


@pytest.fixture
def repo(burden, tmp_path):
    return Repository(tmp_path, PROJECT)


def write_plan(first=FIRST, second="Modify: `docs/exports.md`", run="make check", ticks="  "):
    Path("plan.md").write_text(
        "# Export\n\n## Requirements\n- R1: Orders download as CSV.\n\n## Tasks\n"
        f"- [{ticks[0]}] 1. The rows\n  - {first}\n  - Run: `{run}`\n  - Expected: two rows\n"
        f"- [{ticks[1]}] 2. The page\n  - {second}\n"
    )


def held(burden, *flags):
    result = burden("plan", "grade", "plan.md", "--repo", ".", "--json", *flags)
    return [(one["code"], one["severity"]) for one in result.json["findings"] if one["code"] in CODES]


@pytest.mark.parametrize(
    ("first", "second", "severities"),
    [
        ("Modify: `src/export/csv.py`", FIRST, ["error"]),
        ("Files: `src/export/csv.py` (modify)", FIRST, ["error"]),
        ("Modify: `src/export/csv.py`", "Create: `src/export/csv.py`", ["error"]),
        ("Modify: `src/export/csv.py`", "Modify: `src/export/csv.py`", ["error", "error"]),
        ("Create: `src/export/csv.py`", "Modify: `src/export/csv.py`", []),
        ("Files: `src/export/csv.py` (new)", "Modify: `src/export/csv.py`", []),
        ("Files: `src/export/csv.py`", FIRST, ["warning"]),
        ("Files: `tests/test_csv.py`\n  - Rollback: delete `tests/test_csv.py`", FIRST, []),
        (FIRST, "Files: `tests/test_csv.py`\n\n## Rollback\n- Steps: delete `tests/test_csv.py`", []),
        ("Modify: `export/writer.py`", FIRST, ["warning"]),
        ("Modify: `dist/app.js`", FIRST, []),
    ],
)
def test_a_file_to_change_exists_or_is_made_in_time(burden, repo, first, second, severities):
    write_plan(first, second)
    assert held(burden) == [("PATH-MISSING", severity) for severity in severities]


def test_neither_a_ticked_item_nor_the_first_rubric_is_held_to_its_files(burden, repo):
    write_plan("Modify: `src/gone.py`")
    assert held(burden, "--rubric", "1.0.0") == []
    write_plan("Modify: `src/gone.py`", ticks="x ")
    assert held(burden) == []


@pytest.mark.parametrize(
    ("missing", "present"),
    [
        ("rowlintx src", "rowlint src"),
        ("npx vitest run test/cart", "npx vitest run tests/test_writer"),
        ("./ci/verify", "./ci/check"),
        ("./out/app", "./dist/app"),
        ("go build ./x && ./app", "go build -o app ./x && ./app"),
        ("uv run python tools/load.py", "uv run python src/export/writer.py tools/load.py"),
        ("python -m pytest tests/test_csv.py::test_a", "python -m pytest tests/test_writer.py::test_a"),
        ("pytest -q tests/slow", "pytest -q --ignore tests/slow"),
        ("go test ./api/...", "go test ./src/... ./..."),
        ("make test", "make -j 4 lint docs run-x V=1"),
        ("make deps", "make $TARGET"),
        ("cd web && npm run e2e", "cd web && npm test"),
        ("pnpm --filter web test:e2e", "pnpm --filter web test"),
        ("npm --prefix web test -- pay.test.ts", "npm --prefix web test -- cart.test.ts"),
    ],
)
def test_what_a_command_runs_must_be_there(burden, repo, missing, present):
    write_plan(run=missing)
    assert held(burden) == [("COMMAND-MISSING", "error")]
    write_plan(run=present)
    assert held(burden) == []


@pytest.mark.parametrize(
    ("run", "files"),
    [
        ("pytest tests/test_csv.py", "Create: `tests/test_csv.py`"),
        ("make csv", "Modify: `Makefile`"),
        ("pytest tests/test_csv.py", "Commit with `git add tests/test_csv.py`"),
    ],
)
def test_this_item_may_make_it_but_not_a_later_one(burden, repo, run, files):
    write_plan(first=files, run=run)
    assert held(burden) == []
    write_plan(second=files, run=run)
    assert held(burden) == [("COMMAND-MISSING", "error")]


def test_npx_runs_the_test_runner_that_the_project_has(burden, repo):
    repo.write("package.json", "{}")
    write_plan(run="npx vitest run")
    assert held(burden) == []
    write_plan(run="npx mocha")
    assert held(burden) == [("COMMAND-MISSING", "error")]


@pytest.mark.parametrize("is_hidden", [True, False])
def test_commits_of_the_branch_from_before_the_plan_are_said_to_be_unseen(burden, repo, is_hidden):
    repo.git("branch", "-M", "main")
    repo.git("checkout", "-b", "work")
    if is_hidden:
        repo.write("ci/check", "exit 0")
        repo.commit()
    write_plan()
    repo.write("src/export/writer.py", "rows = 2")
    repo.commit()
    assert ("BASE-ASSUMED" in burden("plan", "diff", "plan.md", "--json").codes) == is_hidden


def test_a_script_of_another_folder_is_a_warning(burden, repo):
    write_plan(run="npm test")
    assert held(burden) == [("COMMAND-MISSING", "warning")]


def make_context(burden, *flags):
    assert burden("plan", "context", "--goal", "goal.md", "-o", "context.yaml", *flags).exit == 0


def test_committing_and_ticking_the_plan_is_not_stale_but_work_is(burden, repo):
    grade = ("plan", "grade", "plan.md", "--context", "context.yaml", "--repo", ".", "--json")
    write_plan()
    make_context(burden, "--source", "plan.md")
    repo.commit()
    write_plan(ticks="x ")
    repo.commit()
    assert "PLAN-STALE" not in burden(*grade).codes
    assert "PLAN-STALE" in burden(*grade, "--rubric", "1.0.0").codes
    repo.write("src/export/writer.py")
    repo.commit()
    assert "PLAN-STALE" in burden(*grade).codes


def diff(burden, *flags):
    return burden("plan", "diff", "plan.md", "--json", *flags)


def test_no_work_is_not_a_pass_and_ticked_items_come_first(burden, repo):
    write_plan(ticks=" x")
    repo.commit()
    result = diff(burden)
    assert (result.exit, result.codes) == (1, {"WORK-NONE", "WORK-UNTOUCHED"})
    assert [(row["title"], row["ticked"]) for row in result.json["untouched"]] == [
        ("The page", True),
        ("The rows", False),
    ]
    repo.write("src/export/writer.py")
    assert (diff(burden).exit, diff(burden).codes) == (1, {"WORK-UNTOUCHED"})
    write_plan(ticks="x ")
    assert (diff(burden).exit, diff(burden).codes) == (0, {"WORK-UNTOUCHED"})


def test_the_base_is_before_the_plan_was_committed_or_as_given(burden, repo):
    write_plan(second=FIRST)
    repo.write("src/export/writer.py")
    assert diff(burden).codes == {"BASE-ASSUMED"}
    repo.commit()
    assert (diff(burden).codes, diff(burden).json["commit"]) == (set(), repo.first)
    assert diff(burden, "--repo", "src").json["commit"] == repo.first
    assert "WORK-NONE" in diff(burden, "--base", "main").codes
    assert diff(burden, "--base", "nowhere").exit == 2


@pytest.mark.parametrize("scope", [("--forbid", "src/billing"), ("--allow", "src/export")])
def test_a_plan_cannot_widen_itself_past_its_context(burden, repo, scope):
    make_context(burden, *scope)
    write_plan(second="Modify: `src/billing/invoice.py`")
    repo.write("src/export/writer.py")
    assert diff(burden, "--context", "context.yaml").exit == 0
    repo.write("src/billing/invoice.py")
    assert diff(burden).exit == 0
    result = diff(burden, "--context", "context.yaml")
    assert (result.exit, result.json["forbidden"]) == (1, ["src/billing/invoice.py"])
