import os
from pathlib import Path

import pytest

from support.folders import contents
from support.releases import FILES, write_release

GOLDEN = Path(__file__).parents[1] / "golden/packed.skill"


def test_same_bytes_whatever_the_times_umask_and_order(burden, tmp_path):
    umask = os.umask(0o077)
    try:
        other = write_release(tmp_path / "other", dict(reversed(FILES.items())), run_bits=False)
    finally:
        os.umask(umask)
    for path in other.rglob("*"):
        os.utime(path, (1e9, 1e9))
    for bundle in (write_release(tmp_path, run_bits=False), other.rename(other.with_name("renamed"))):
        assert burden("skill", "pack", bundle, "-o", "out.zip", "--force").exit == 0
        assert Path("out.zip").read_bytes() == GOLDEN.read_bytes()


def test_the_golden_archive_installs_with_its_run_bits(burden, tmp_path):
    assert burden("skill", "install", GOLDEN, "--to", "skills").exit == 0
    assert contents(tmp_path / "skills/tally") == contents(write_release(tmp_path, run_bits=False))


def test_a_tree_that_differs_from_its_manifest_is_not_packed(burden, tmp_path):
    (write_release(tmp_path) / "extra").touch()
    result = burden("skill", "pack", "tally", "-o", "out.zip", "--json")
    assert (result.exit, result.errors) == (1, {"MANIFEST-MISMATCH"})
    assert os.listdir() == ["tally"]


def test_output_inside_the_bundle_is_refused(burden, tmp_path):
    (tmp_path / "link").symlink_to(write_release(tmp_path))
    for output in ("tally/out.zip", "link/dist/out.zip"):
        result = burden("skill", "pack", "tally", "-o", output)
        assert (result.exit, "inside the bundle" in result.err) == (2, True)


def test_an_existing_file_is_kept(burden, tmp_path):
    Path("out.zip").write_text("mine")
    assert burden("skill", "pack", write_release(tmp_path), "-o", "out.zip").exit == 2
    assert Path("out.zip").read_text() == "mine"


def packed(burden, root, *flags):
    result = burden("skill", "pack", root, "-o", "out.zip", "--json", *flags)
    assert Path("out.zip").exists() == (result.exit == 0)
    return result


@pytest.mark.parametrize(
    "files",
    [
        {".env": "PASSWORD=hunter2\n"},
        {".envrc": "A=b\n"},
        {".pgpass": "a:b\n"},
        {"scripts/.env.staging": "A=b\n"},
        {"notes.txt": "ghp_" + "q7Zk3xW9Lm2Rt8Vb4Nc6Hd1Jf5Gs0PyAeU3i"},
    ],
)
def test_a_secret_is_packed_only_when_asked(burden, tmp_path, files):
    root = write_release(tmp_path, FILES | files)
    assert packed(burden, root, "--allow-failed").errors == {"SECRET-FOUND"}
    asked = packed(burden, root, "--allow-secrets")
    assert (asked.exit, asked.errors, asked.codes) == (0, set(), {"SECRET-FOUND"})


def test_an_example_of_settings_is_no_secret_and_a_plain_bundle_has_no_level(burden, tmp_path):
    files = {".env.example": "API_KEY=YOUR_API_KEY\n", "evals/cases.json": "[]"}
    result = packed(burden, write_release(tmp_path, FILES | files))
    assert (result.exit, result.codes, result.json["level"]) == (0, set(), None)


def test_a_failed_candidate_is_packed_only_when_asked(burden, candidate):
    candidate.evidence["safetyChecks"][0]["passed"] = False
    refused = packed(burden, candidate.write())
    assert (refused.exit, refused.errors, refused.json["passed"]) == (1, {"SAFETY-ESCAPE"}, False)
    asked = burden("skill", "pack", candidate.root, "-o", "out.zip", "--allow-failed")
    assert (asked.exit, "no level" in asked.out) == (0, True)


def test_a_candidate_with_an_evidence_file_removed_is_no_plain_bundle(burden, candidate):
    (candidate.write() / "evals/evidence.json").unlink()
    burden("skill", "manifest", candidate.root)
    assert packed(burden, candidate.root).exit == 1


def test_pack_says_the_level(burden, fixture_candidate):
    candidate = fixture_candidate
    assert "level `fixture`" in burden("skill", "pack", candidate.write(), "-o", "out.zip").out
    root = candidate.relabel_as_captured().write()
    assert packed(burden, root, "--force").json["level"] == "local"
    assert packed(burden, root, "--force", *candidate.anchor()).json["level"] == "production"
