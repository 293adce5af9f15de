import os
import subprocess
from datetime import timedelta

import pytest

from burden.capture.git.branch import Branch
from burden.cohort.ledger.receipts import Merge, Observation, Revert
from burden.cohort.ledger.run.fingerprints import Fingerprint
from burden.cohort.ledger.run.watch import Merged, find_revert

from support.people import BROKEN, FIXED, PART, START, People
from support.repositories import Repository


class Project(Repository):
    """Its commits are dated `day` days after the freeze."""

    day = 1

    def git(self, *words):
        date = (START + timedelta(days=self.day)).isoformat()
        variables = {"PATH": os.environ["PATH"], "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, words)]
        done = subprocess.run(command, cwd=self.root, env=variables, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def change(self, text, path=PART):
        self.write(path, text)
        return self.commit()


@pytest.fixture
def people(tmp_path_factory, tmp_path, monkeypatch):
    people = People(tmp_path_factory, tmp_path / "study", monkeypatch)
    people.finish("baseline")
    people.finish("candidate")
    return people


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", {PART: BROKEN})


@pytest.fixture
def watch(burden, people, project):
    def on(day, *flags, repo=project.root):
        people.set_clock(days=day)
        return burden("cohort", "watch", people.folder, "--repo", repo, "--json", *flags)

    return on


def state(result):
    return result.json["windows"][0]["state"]


def revert_rate(burden, people):
    return burden("cohort", "evaluate", people.folder, "--json").json["metrics"]["revertRate"]["estimate"]


def test_a_13_day_window_stays_open_and_daily_runs_record_each_thing_once(burden, people, project, watch):
    assert state(watch(1)) == "unmerged"
    commit = project.change(FIXED)
    assert [state(watch(day)) for day in (1, 2, 14, 14.99)] == ["open"] * 4
    assert revert_rate(burden, people) is None
    assert [state(watch(day)) for day in (15, 16)] == ["closed"] * 2
    assert revert_rate(burden, people) == 0
    assert [merge.commit for merge in people.receipts(Merge)] == [commit]
    assert [one.looked_for for one in people.receipts(Observation)] == [["reverts"]]


def test_the_look_for_defects_is_a_persons(burden, people, project, watch):
    def defects():
        return burden("cohort", "evaluate", people.folder, "--json").json["metrics"]["escapedDefects"]

    project.change(FIXED)
    watch(1)
    assert "burden cohort looked" in watch(15).out
    assert defects()["estimate"] is None
    assert burden("cohort", "looked", people.folder, "--by", "p1").exit == 0
    assert defects()["estimate"] == 0


@pytest.mark.parametrize("how", ["--no-ff", "--squash", "--ff-only"])
def test_a_git_revert_is_found_however_the_result_was_merged(burden, people, project, watch, how):
    project.git("switch", "-c", "topic")
    project.change("notes\n", "NOTES")
    project.change(FIXED)
    project.git("switch", "main")
    project.git("merge", how, "topic")
    merge = project.commit() if how == "--squash" else project.git("rev-parse", "HEAD")
    watch(1)
    project.day = 5
    project.git("revert", "--no-edit", *(["-m", "1"] if how == "--no-ff" else []), merge)
    assert [state(watch(day)) for day in (30, 31)] == ["reverted"] * 2
    assert [one.commit for one in people.receipts(Merge)] == [merge]
    assert [one.commit for one in people.receipts(Revert)] == [project.git("rev-parse", "HEAD")]
    assert revert_rate(burden, people) == 1


@pytest.mark.parametrize("text", [BROKEN, f"import os\n\n\n{BROKEN}\n\nLIMIT = 3\n"])
def test_a_hand_made_revert_is_found_after_a_rename_and_stands_if_redone(people, project, watch, text):
    project.change(FIXED)
    project.git("mv", PART, "calc/sums.py")
    project.commit()
    revert = project.change(text, "calc/sums.py")
    project.change(FIXED, "calc/sums.py")
    assert state(watch(2)) == "reverted"
    assert [one.commit for one in people.receipts(Revert)] == [revert]


def test_a_reformat_an_edit_and_a_rename_are_no_revert(people, project, watch):
    project.change(FIXED)
    watch(1)
    project.change("def add_1(value):\r\n\treturn (\r\n\t\tvalue+1\r\n\t)\r\n")
    project.change("def add_1(number):\n    return number + 1\n")
    project.git("mv", PART, "calc/sums.py")
    project.commit()
    result = watch(15)
    assert (state(result), result.codes, people.receipts(Revert)) == ("closed", set(), [])


def test_lines_that_move_to_another_file_are_followed(project, watch):
    project.change(FIXED)
    project.write(PART, "from calc.sums import add_1\n")
    project.change(f"import os\n{FIXED}", "calc/sums.py")
    assert (state(watch(1)), watch(1).codes) == ("open", set())
    project.change(f"import os\n{BROKEN}", "calc/sums.py")
    assert state(watch(2)) == "reverted"


def test_a_revert_inside_a_rename_is_found(project, watch):
    project.change(FIXED)
    project.git("rm", PART)
    project.change(BROKEN + "LIMIT = 3\n" * 20, "calc/sums.py")
    assert state(watch(1)) == "reverted"


def test_a_merge_receipt_for_an_unrelated_commit_closes_nothing(people, project, watch):
    people.record(Merge(at=START, unit=people.unit, commit=project.change("notes\n", "NOTES")))
    assert watch(20).errors == {"MERGE-UNSEEN"}


def test_a_revert_after_the_window_is_recorded_and_does_not_count(burden, people, project, watch):
    project.change(FIXED)
    watch(1)
    project.day = 20
    project.change(BROKEN)
    assert state(watch(21)) == "closed"
    assert (len(people.receipts(Revert)), revert_rate(burden, people)) == (1, 0)


def test_a_partial_revert_waits_for_a_person(project, watch):
    project.change(FIXED)
    watch(1)
    project.change(FIXED.replace("    return", "    if OLD:\n        return value - 1\n    return"))
    result = watch(15)
    assert (result.exit, state(result), result.errors) == (3, "open", {"REVERT-POSSIBLE"})


def test_a_trailer_finds_a_result_that_was_changed_on_its_way_in(people, project, watch):
    project.write(PART, FIXED.replace("value + 1", "1 + value"))
    project.git("commit", "-am", f"Add\n\nBurden-Unit: {people.unit}")
    assert state(watch(1)) == "open"
    project.change(BROKEN)
    assert state(watch(2)) == "reverted"


def test_the_fix_from_before_the_freeze_is_not_the_merge(project, watch):
    project.day = -100
    project.change(FIXED)
    assert state(watch(30)) == "unmerged"


def test_a_commits_date_never_shortens_a_window(people, project, watch):
    project.change(FIXED)
    assert state(watch(30)) == "open"
    assert people.receipts(Merge)[0].at == START + timedelta(days=30)


def test_a_merge_receipt_older_than_its_commit_does_not_shorten_it(people, project, watch):
    project.day = 10
    people.record(Merge(at=START, unit=people.unit, commit=project.change(FIXED)[:8]))
    assert [state(watch(day)) for day in (15, 24)] == ["open", "closed"]


def test_a_commit_that_is_not_on_the_branch_closes_nothing(people, project, watch):
    project.git("switch", "-c", "topic")
    people.record(Merge(at=START, unit=people.unit, commit=project.change(FIXED)))
    result = watch(20, "--branch", "main")
    assert (result.exit, state(result), result.errors) == (3, "open", {"MERGE-UNSEEN"})
    assert state(watch(20, "--branch", "topic")) == "closed"


def test_a_shallow_clone_closes_nothing(project, watch, tmp_path):
    project.commit()
    project.change(FIXED)
    watch(1)
    project.git("clone", "--depth=2", project.root.as_uri(), tmp_path / "clone")
    project.git("-C", tmp_path / "clone", "remote", "remove", "origin")
    result = watch(15, repo=tmp_path / "clone")
    assert (result.exit, state(result), result.errors) == (3, "open", {"HISTORY-INCOMPLETE"})


def test_a_clone_closes_a_window_only_with_what_it_fetched_after_it(project, watch, tmp_path):
    def fetch(day):
        project.git("-C", clone, "fetch")
        os.utime(clone / ".git/FETCH_HEAD", ((START + timedelta(days=day)).timestamp(),) * 2)

    clone = tmp_path / "clone"
    project.change(FIXED)
    project.git("clone", project.root, clone)
    assert watch(1, repo=clone).exit == 0
    assert watch(15, repo=clone).errors == {"HISTORY-INCOMPLETE"}
    project.commit()
    fetch(14)
    assert watch(15, repo=clone).errors == {"HISTORY-INCOMPLETE"}
    fetch(15)
    assert watch(15, "--branch", "main", repo=clone).errors == {"HISTORY-INCOMPLETE"}
    assert state(watch(15, repo=clone)) == "closed"


def test_a_branch_is_never_an_option(watch):
    assert "There is no branch" in watch(1, "--branch=--all").json["error"]["message"]


PLAIN = "def mean(xs):\n    total = sum(xs)\n    return total / len(xs)\n"
GUARDED = PLAIN.replace("    total =", "    if not xs:\n        return 'none'\n    total =")
INSIDE, OUTSIDE = "for x in xs:\n    add(x)\n    save()\n", "for x in xs:\n    add(x)\nsave()\n"


@pytest.mark.parametrize(
    ("before", "after", "later", "state"),
    [
        (PLAIN, GUARDED, PLAIN, "undone"),
        (PLAIN, GUARDED, PLAIN + "LIMIT = 3\n", "undone"),
        (PLAIN, GUARDED, GUARDED.replace("'", '"'), "stands"),
        (PLAIN, GUARDED, GUARDED.replace("xs", "values").replace("none", "None"), "stands"),
        (PLAIN, GUARDED, PLAIN.replace("total = sum(xs)", "total = math.fsum(xs)"), "doubtful"),
        (GUARDED, PLAIN, GUARDED, "undone"),
        (INSIDE, OUTSIDE, INSIDE, "undone"),
        (INSIDE, OUTSIDE, OUTSIDE + "log()\n", "stands"),
        ("a\nb\n", "b\na\n", "a\nb\n", "undone"),
        ("f(x)\n", "f(x + 1)\n", "f(x + 2)\n", "stands"),
        ("f(x, 1)\n", "f(x, 2)\n", "f(\n    x,\n    1,\n)\n", "undone"),
        (None, PLAIN, None, "undone"),
        (PLAIN, None, PLAIN, "undone"),
    ],
)
def test_whether_each_shape_of_change_still_stands(before, after, later, state):
    before, after, later = (text and text.encode() for text in (before, after, later))
    fingerprint = Fingerprint(before, after)
    assert (fingerprint.is_in(before), fingerprint.is_in(after), fingerprint.state(after, later)) == (
        False,
        True,
        state,
    )


GUARD = "    if not xs:\n        return 'none'\n"
REST = "\n\ndef first(xs):\n    return xs[0]\n\n\ndef last(xs):\n    return xs[-1]\n"
NEW = "\n\ndef span(xs):\n    return max(xs) - min(xs)\n"
LATE = PLAIN.replace("    return", "    total += 0\n" + GUARD + "    return")
FSUM = PLAIN.replace("sum(", "fsum(")


def guard_as(text):
    return GUARDED.replace(GUARD, text)


def search(tmp_path, fixed, commits, base=PLAIN + REST):
    project = Project(tmp_path / "project", {"a.py": base})
    project.change(fixed, "a.py")
    for files in commits:
        for path, text in files.items():
            project.git("rm", path) if text is None else project.write(path, text)
        project.commit()
    branch, fingerprint = Branch(project.root, None), Fingerprint(base.encode(), fixed.encode())
    return find_revert(branch, Merged(1, [branch.line[1]], {"a.py": fingerprint}))


@pytest.mark.parametrize(
    ("fixed", "commits"),
    [
        (GUARDED + REST, [{"a.py": PLAIN + REST, "a.py.bak": GUARDED + REST}]),
        (GUARDED + REST, [{"a.py": PLAIN + REST, "attic/a.py": GUARDED + REST}]),
        (GUARDED + REST, [{"a.py": PLAIN + REST, "b.py": f"def other(xs):\n{GUARD}"}]),
        (GUARDED + REST, [{"a.py": FSUM + REST, "b.py": GUARDED + REST}]),
        (GUARDED + REST, [{"a.py": None, "b.py": GUARDED + REST}, {"a.py": PLAIN + REST}]),
        (GUARDED + REST, [{"a.py": None, "a.py.bak": GUARDED + REST}]),
        (GUARDED + REST, [{"a.py": f"{PLAIN}{REST}def other(xs):\n{GUARD}"}]),
        (GUARDED + REST, [{"a.py": guard_as("    # if not xs:\n    #     return 'none'\n") + REST}]),
        (GUARDED + REST, [{"a.py": guard_as("    if not xs:\n        pass  # return 'none'\n") + REST}]),
        (GUARDED + REST, [{"a.py": guard_as(f'    """\n{GUARD}    """\n') + REST}]),
        (GUARDED + REST, [{"a.py": guard_as(f"    /*\n{GUARD}    */\n") + REST}]),
        (FSUM + REST, [{"a.py": FSUM.replace("total =", "// total =") + REST}]),
        (PLAIN + REST + NEW, [{"a.py": PLAIN + REST, "b.py": PLAIN + REST + NEW}]),
        (PLAIN + REST + NEW, [{"a.py": f"{PLAIN}{REST}'''{NEW}'''\n"}]),
    ],
)
def test_the_same_lines_elsewhere_or_out_of_the_code_wait_for_a_person(tmp_path, fixed, commits):
    found = search(tmp_path, fixed, commits)
    assert (found.revert, bool(found.partial)) == (None, True)


def test_a_copy_of_the_function_under_another_name_does_not_hide_a_revert(tmp_path):
    base = LATE.replace(GUARD, "")
    assert search(tmp_path, LATE, [{"a.py": base + LATE.replace("mean", "old_mean")}], base).partial


@pytest.mark.parametrize(
    ("fixed", "files"),
    [
        (GUARDED + REST, {"a.py": None, "lib/b.py": GUARDED + REST}),
        (GUARDED + REST, {"a.py": "from b import *\n", "b.py": GUARDED + REST}),
        (GUARDED + REST, {"a.py": REST, "b.py": GUARDED}),
        (GUARDED + REST, {"a.py": REST + GUARDED}),
        (GUARDED + REST, {"a.py.bak": GUARDED + REST}),
        (GUARDED + REST, {"a.py": (GUARDED + REST).replace("    ", "\t").replace("'", '"')}),
        (GUARDED + REST, {"a.py": guard_as(f'    """Like:\n{GUARD}    """\n{GUARD}    log(xs)\n') + REST}),
        (GUARDED + REST, {"a.py": guard_as(GUARD.replace(":\n", ":  # Empty.\n")) + REST}),
        (GUARDED + REST, {"a.py": GUARDED + REST + PLAIN.replace("mean", "average")}),
        (PLAIN + REST + NEW, {"a.py": PLAIN + NEW + REST}),
        (PLAIN + REST + NEW, {"a.py": PLAIN + REST, "b.py": NEW}),
        ("import os\n" + PLAIN + REST, {"a.py": PLAIN + "import os\n" + REST}),
    ],
)
def test_a_rename_a_moved_function_and_an_edit_nearby_stay_quiet(tmp_path, fixed, files):
    assert search(tmp_path, fixed, [files]) == (None, None)


@pytest.fixture
def people_with_output(tmp_path_factory, tmp_path, monkeypatch):
    def finish(files):
        people = People(tmp_path_factory, tmp_path / "study", monkeypatch)
        people.finish("baseline")
        people.finish("candidate", {PART: FIXED.encode(), **files})
        people.set_clock(days=2)
        return people

    return finish


@pytest.mark.parametrize(("ignored", "expected"), [("gen.txt\n", "open"), ("other.txt\n", "unmerged")])
@pytest.mark.parametrize("rules", [".gitignore", "out/.gitignore", ".git/info/exclude"])
def test_a_merge_need_not_carry_what_git_ignores(
    burden, people_with_output, project, rules, ignored, expected
):
    people = people_with_output({"out/gen.txt": b"build output\n"})
    project.write(rules, ignored)
    project.change(FIXED)
    assert state(burden("cohort", "watch", people.folder, "--repo", project.root, "--json")) == expected


@pytest.mark.parametrize("since", ["bare", "other branch", "rule dropped", "link"])
def test_what_git_ignored_does_not_depend_on_the_checkout(
    burden, people_with_output, project, tmp_path, since
):
    people, repo = people_with_output({"out/gen.txt": b"build output\n"}), project.root
    project.write(".gitignore", "out/\n")
    project.change(FIXED)
    if since == "bare":
        project.git("clone", "--bare", ".", repo := tmp_path / "bare.git")
    elif since == "other branch":
        project.git("checkout", "-b", "old", project.first)
    elif since == "rule dropped":
        project.change("", ".gitignore")
    else:
        (repo / "out").symlink_to(tmp_path)
    assert (
        state(burden("cohort", "watch", people.folder, "--repo", repo, "--branch=main", "--json")) == "open"
    )


def test_a_folder_that_ignores_itself_is_no_part_of_a_merge(burden, people_with_output, project):
    people = people_with_output({".venv/.gitignore": b"*\n", ".venv/pyvenv.cfg": b"home = /usr\n"})
    project.change(FIXED)
    assert state(burden("cohort", "watch", people.folder, "--repo", project.root, "--json")) == "open"


def test_a_generated_file_of_the_base_is_no_part_of_a_merge(burden, people_with_output, project):
    people = people_with_output({"calc/__init__.py": b"NAME = 'built again'\n"})
    project.write(".gitignore", "__init__.py\n")
    project.change(FIXED)
    assert state(burden("cohort", "watch", people.folder, "--repo", project.root, "--json")) == "open"


def test_a_later_rule_does_not_hide_that_a_merged_file_was_removed(burden, people_with_output, project):
    people = people_with_output({"calc/extra.py": b"LIMIT = 3\n"})
    project.write("calc/extra.py", "LIMIT = 3\n")
    project.change(FIXED)
    project.git("rm", "calc/extra.py")
    project.change("extra.py\n", ".gitignore")
    result = burden("cohort", "watch", people.folder, "--repo", project.root, "--json")
    assert result.errors == {"REVERT-POSSIBLE"}
