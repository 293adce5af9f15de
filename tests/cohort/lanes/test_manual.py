import shutil
from pathlib import Path

import pytest

from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.cohort.lanes.manual.folder import from_patch
from burden.cohort.lanes.manual.timing import read_timer, timer_path
from burden.cohort.lanes.results import load_result
from burden.cohort.ledger.receipts import Attempt, Opened, Started, Verification

from support.people import BROKEN, FIXED, PART, People
from support.repositories import Repository

GOLDEN = Path(__file__).parents[2] / "golden/cohort-people-v1"
WORK = Path("work")
GIT = shutil.which("git")


@pytest.fixture
def people(tmp_path_factory, tmp_path, monkeypatch):
    return People(tmp_path_factory, tmp_path / "study", monkeypatch)


@pytest.fixture
def manual(burden, people):
    def step(verb, minute, *flags):
        people.set_clock(minutes=minute)
        flags = flags or (("--by", "p1", "--work", WORK) if verb == "start" else ())
        return burden("cohort", "manual", verb, people.folder, people.unit, *flags)

    return step


def test_a_lane_is_timed_paused_verified_and_locked(people, manual):
    assert manual("start", 1).exit == 0
    laid_out = {path.relative_to(WORK).as_posix() for path in WORK.rglob("*") if path.is_file()}
    assert laid_out == {*people.task.base.paths, "BURDEN-BRIEF.md"}
    assert "Add no dependency." in (WORK / "BURDEN-BRIEF.md").read_text()
    assert [manual(*step).exit for step in (("pause", 5), ("pause", 6), ("resume", 8))] == [0, 2, 0]
    work = Repository(WORK, {PART: FIXED})
    for junk in ("calc/__pycache__/a.pyc", "py/pyvenv.cfg", "py/lib/a.py", "out/.gitignore", "out/a.txt"):
        work.write(junk, "*\n")
    assert manual("stop", 11).exit == 0
    (attempt,), (verification,) = people.receipts(Attempt), people.receipts(Verification)
    assert (attempt.by, attempt.seconds, attempt.wait_seconds, attempt.final) == ("p1", 600, 180, True)
    assert (verification.accepted, verification.revision) == (True, attempt.revision)
    base = people.task.base
    tree = load_result(people.folder, people.unit, "baseline", attempt.revision, base).tree
    assert tree == base.under(Snapshot({PART: Blob(FIXED.encode())}))
    assert all("is locked" in manual(verb, 12).err for verb in ("start", "pause", "stop"))


def test_the_clock_starts_once_even_without_its_file(people, manual):
    manual("start", 1)
    timer_path(people.folder, people.unit).unlink()
    assert "starts once" in manual("start", 9, "--by", "p2", "--work", "other").err
    assert manual("stop", 11, "--work", WORK, "--give-up").exit == 1
    assert [(one.seconds, one.wait_seconds) for one in people.receipts(Attempt)] == [(600, None)]


def test_a_failed_stop_loses_nothing(people, manual, monkeypatch):
    manual("start", 1)
    assert "same as the base" in manual("stop", 2).err
    (WORK / PART).write_text(FIXED)
    Path("bad.patch").write_text("no patch\n")
    assert "does not apply" in manual("stop", 3, "--patch", "bad.patch").err
    assert people.receipts(Attempt) == []
    with monkeypatch.context() as without_a_sandbox:
        without_a_sandbox.setenv("PATH", str(Path("bin").absolute()))
        Path("bin").mkdir()
        Path("bin/git").symlink_to(GIT)
        assert manual("stop", 4).exit == 3
    (WORK / PART).write_text(BROKEN)
    assert manual("stop", 60).exit == 0
    assert [one.seconds for one in people.receipts(Attempt)] == [180]


def test_a_refused_start_leaves_no_trace(people, manual):
    assert "knows its answer" in manual("start", 1, "--by", people.task.unit.author.upper()).err
    assert "pseudonym" in manual("start", 1, "--by", "p@example.com", "--work", WORK).err
    assert "inside the study" in manual("start", 1, "--by", "p1", "--work", people.folder / "work").err
    assert "was not started" in manual("stop", 2).err
    assert (people.receipts(Started), WORK.exists()) == ([], False)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("saved", [b"\n", b"\r\n"])
@pytest.mark.parametrize("command", ["diff", "diff --no-prefix", "format-patch --stdout"])
def test_a_patch_is_taken_as_people_make_it(tmp_path, command, saved, ending):
    old, new = BROKEN.replace("\n", ending), FIXED.replace("\n", ending)
    work = Repository(tmp_path / "work", {PART: old})
    for text in (old + "pass" + ending, new):
        work.write(PART, text)
        work.commit()
    path = tmp_path / "fix.patch"
    path.write_bytes(work.git(*command.split(), work.first).encode() + ending.encode() * ("diff" in command))
    if saved == b"\r\n":
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", saved))
    assert from_patch(path, Snapshot({PART: Blob(old.encode())})).files == {PART: Blob(new.encode())}


def test_the_golden_timer_opens(tmp_path):
    timer_path(tmp_path, "task-1").parent.mkdir()
    shutil.copy(GOLDEN / "timer.json", timer_path(tmp_path, "task-1"))
    timer = read_timer(tmp_path, "task-1")
    assert (len(timer.waits), timer.is_paused) == (2, True)


def test_opening_first_is_refused_and_if_insisted_on_makes_the_baseline_late(burden, people):
    people.finish("candidate")
    command = ("cohort", "open", people.folder, people.unit, "--by", "p2")
    refused = burden(*command)
    assert (refused.exit, refused.out, people.receipts(Opened)) == (2, "", [])
    assert "+    return value + 1\n" in burden(*command, "--before-baseline").out
    people.finish("baseline")
    assert "BASELINE-LATE" in burden("cohort", "evaluate", people.folder, "--json").errors


def test_an_opened_result_is_a_patch_that_git_applies(burden, people, tmp_path):
    files = {PART: FIXED.encode(), "café menu.bin": b"\0\xff", "dos.txt": b"one\r\ntwo"}
    people.finish("candidate", files)
    people.finish("baseline")
    command = ("cohort", "open", people.folder, people.unit, "--by", "p2")
    assert burden(*command, "-o", "fix.patch").exit == 0
    assert [one.by for one in people.receipts(Opened)] == ["p2"]
    assert burden(*command).out.encode() == Path("fix.patch").read_bytes()
    project = Repository(tmp_path / "project", {PART: BROKEN})
    project.git("apply", tmp_path / "fix.patch")
    assert {name: (project.root / name).read_bytes() for name in files} == files
    assert "BASELINE-LATE" not in burden("cohort", "evaluate", people.folder, "--json").codes
