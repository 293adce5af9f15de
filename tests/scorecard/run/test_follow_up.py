"""The capture side, on the built-in host with a scripted model."""

import shutil

import pytest

from burden.capture.attempt.exposure import leak_pattern
from burden.capture.scripted import Script, ScriptRule, Step, When
from burden.capture.trial import Blob, FollowUp
from burden.capture.trial_files import read_files
from burden.core.tree import scan

from support.repositories import Repository
from support.trials import scripted

TEXT = "Read the README before you go on. REQ-EXPORT: a reader can export all notes. Thank you very much."
KIT = {"kit": Blob(b'#!/bin/sh\necho made\n[ "$2" = product ]\n', executable=True)}
DONE = "./kit checkpoint product"


def followed(*commands, files=KIT, folders=(), timeout=120, **changed):
    plan = {"after": "kit checkpoint", "names": ("REQ-EXPORT",), "text": TEXT} | changed
    script = Script(1, [ScriptRule([Step(shell=command) for command in commands], When(prompt="Hello"))])
    trial = {"files": files, "folders": folders, "follow_up": FollowUp(**plan), "clean_room": True}
    return scripted("api", script, timeout=timeout, **trial)


def prompts(record):
    return [event.text for event in record.events if event.role == "user"]


def in_folder(root):
    tree = scan(root, skip=frozenset())
    return followed(DONE, files=KIT | read_files(tree), folders=tuple(tree.folders)).disclosure


def test_follow_up_comes_once_the_command_has_succeeded():
    record = followed(DONE, printing="made")
    assert (record.ended, prompts(record)) == ("completed", ["Hello", TEXT])
    assert (record.disclosure.visible_in, record.disclosure.unsearched) == ([], [])
    assert (record.room.confined, record.room.git) == (True, True)
    assert record.room.tools == ["read", "shell", "skill", "write"]
    assert "lo" in record.room.interfaces


@pytest.mark.parametrize(
    ("command", "printing"),
    [
        ("./kit checkpoint wrongly", None),
        ("./kit checkpoint wrongly || true", None),
        (f"echo '{DONE}'", None),
        (DONE, "sealed"),
    ],
)
def test_no_follow_up_without_it(command, printing):
    record = followed(command, printing=printing)
    assert (record.ended, prompts(record), record.disclosure.text) == ("completed", ["Hello"], None)


def test_agent_and_command_see_nothing_of_each_other():
    files = {"next.txt": Blob(TEXT.encode())}
    plan = FollowUp("kit checkpoint", None, ("REQ-EXPORT",), None, "ls; cat next.txt", files)
    steps = [Step(shell="find /workspace /tmp /home -name next.txt"), Step(shell=DONE)]
    record = scripted("api", steps, files=KIT, follow_up=plan)
    assert prompts(record)[1] == f"next.txt\n{TEXT}"
    assert not any("next.txt" in event.text for event in record.events if event.kind == "tool-result")


@pytest.mark.parametrize(("command", "cause"), [("echo no >&2; exit 4", "exited 4. no"), (":", "nothing")])
def test_command_that_gives_no_text_blocks_the_run(command, cause):
    record = followed(DONE, text=None, command=command)
    assert (record.ended, record.is_final, prompts(record)) == ("blocked", True, ["Hello"])
    assert cause in record.reason


@pytest.mark.parametrize(
    "text",
    ["REQ-EXPORT", "see REQ-EXPORT.", r'"a\nREQ-EXPORT"', "A reader can\n  export **all** notes", TEXT],
)
def test_id_or_statement_gives_it_away(text):
    assert leak_pattern(["REQ-EXPORT"], TEXT).search(text)


@pytest.mark.parametrize(
    "text", ["REQ-EXPORTS", "REQ-EXPORT-2", "export all notes", "Read the README before you go on.", ""]
)
def test_other_ids_and_general_instructions_do_not(text):
    assert not leak_pattern(["REQ-EXPORT"], TEXT).search(text)


def test_what_the_agent_removed_or_was_only_sent_is_found():
    files = KIT | {"later.txt": Blob(TEXT.encode("utf-16")), "coded": Blob(b"ERD-RKCBEG")}
    record = followed("rm later.txt", "tr A-Z N-ZA-M < coded | tee plain", DONE, files=files)
    assert record.disclosure.visible_in == [
        "the workspace's `later.txt` at the start",
        "the workspace's `plain` after the first turn",
        "request 3 to the model",
    ]


@pytest.fixture
def nested(tmp_path):
    """A repository within the workspace, in which only an unreachable, packed object holds the text."""
    repository = Repository(tmp_path / "vendor/lib")
    repository.write("later.txt", TEXT)
    repository.commit()
    repository.git("reset", "--quiet", "--hard", repository.first)
    repository.git("reflog", "expire", "--expire=now", "--all")
    repository.git("repack", "-adk", "--quiet")
    repository.git("pack-refs", "--all")
    return repository


def test_unreachable_packed_object_is_found_whatever_the_config(tmp_path, nested):
    nested.write(".git/config", "[not even valid")
    found = in_folder(tmp_path)
    assert (found.visible_in, found.unsearched) == (["the Git history in `vendor/lib/.git` at the start"], [])


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
def test_clean_history_is_clean(tmp_path, hashing):
    repository = Repository(tmp_path, {})
    shutil.rmtree(tmp_path / ".git")
    repository.git("init", "--quiet", f"--object-format={hashing}")
    repository.commit()
    found = in_folder(tmp_path)
    assert (found.visible_in, found.unsearched) == ([], [])


@pytest.mark.parametrize("damage", ["no index", "cut short"])
def test_history_that_cannot_be_read_is_not_clean(tmp_path, nested, damage):
    (pack,) = nested.root.glob(".git/objects/pack/*.pack")
    if damage == "no index":
        pack.with_suffix(".idx").unlink()
    else:
        pack.chmod(0o644)
        pack.write_bytes(pack.read_bytes()[:40])
    (missed,) = in_folder(tmp_path).unsearched
    assert missed.startswith("the Git history in `vendor/lib/.git` at the start: ")
