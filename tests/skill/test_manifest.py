import json
import os
from pathlib import Path

import pytest

from burden.core.digests import digest_bytes
from burden.skill.layout import MANIFEST

from support.releases import write_release

GOLDEN = Path(__file__).parents[1] / "golden/manifest-run-bits.json"
DIGEST = digest_bytes(b"")


@pytest.fixture
def bundle(tmp_path):
    return write_release(tmp_path)


def edit(bundle, **keys):
    (bundle / MANIFEST).write_text(json.dumps(json.loads((bundle / MANIFEST).read_bytes()) | keys))


def test_manifest_is_the_golden_file_and_prints_its_digest(burden, bundle):
    (bundle / MANIFEST).write_text("<<<<<<< a merge conflict")
    (bundle / ".git").mkdir()
    (bundle / ".git/HEAD").touch()
    assert burden("skill", "manifest", bundle).out == digest_bytes(GOLDEN.read_bytes()) + "\n"
    assert (bundle / MANIFEST).read_bytes() == GOLDEN.read_bytes()


def test_another_tools_keys_verify_and_survive_a_rebuild(burden, bundle):
    edit(bundle, generator="other")
    assert burden("skill", "verify", bundle).exit == 0
    burden("skill", "manifest", bundle)
    assert json.loads((bundle / MANIFEST).read_bytes())["generator"] == "other"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda root: (root / "link").symlink_to("SKILL.md"),
        lambda root: os.mkfifo(root / "pipe"),
        lambda root: (root / "a\\b").touch(),
        lambda root: (root / "SKILL.md").unlink(),
    ],
)
def test_manifest_refuses_what_it_cannot_list(burden, bundle, spoil):
    spoil(bundle)
    assert burden("skill", "manifest", bundle).exit == 2
    assert (bundle / MANIFEST).read_bytes() == GOLDEN.read_bytes()


def test_verify_names_each_difference(burden, bundle):
    (bundle / "references/café.md").unlink()
    (bundle / "extra").touch()
    (bundle / "scripts/tally.sh").write_text("changed")
    result = burden("skill", "verify", "tally", "--json")
    assert (result.exit, result.errors) == (1, {"MANIFEST-MISMATCH"})
    assert result.json["findings"][0]["path"] == "tally/scripts/tally.sh"
    assert result.json["installedTree"] == {
        "missing": ["references/café.md"],
        "unexpected": ["extra"],
        "mismatched": ["scripts/tally.sh"],
    }


@pytest.mark.parametrize(
    ("keys", "pointer"),
    [
        *[({"manifestVersion": version}, "/manifestVersion") for version in (True, 1.0, "1", 2)],
        ({"algorithm": "md5"}, "/algorithm"),
        ({"files": []}, "/files"),
        ({"files": {MANIFEST: DIGEST}}, "/files/assets~1manifest.json"),
        ({"files": {"../x": DIGEST}}, "/files/..~1x"),
        ({"files": {"x": DIGEST + "\n"}}, "/files/x"),
    ],
)
def test_malformed_manifest_fails(burden, bundle, keys, pointer):
    edit(bundle, **keys)
    result = burden("skill", "verify", bundle, "--json")
    assert result.exit == 1
    assert [finding["pointer"] for finding in result.findings("MANIFEST-INVALID")] == [pointer]


def test_only_a_pin_catches_a_rebuilt_manifest(burden, bundle):
    pin = ("--manifest-sha256", burden("skill", "manifest", bundle).out.removeprefix("sha256:").upper())
    assert burden("skill", "verify", bundle, *pin).exit == 0
    (bundle / "extra").touch()
    burden("skill", "manifest", bundle)
    assert burden("skill", "verify", bundle).exit == 0
    assert burden("skill", "verify", bundle, *pin, "--json").errors == {"MANIFEST-MISMATCH"}


def test_an_empty_pin_is_not_taken_for_none(burden, bundle):
    assert burden("skill", "verify", bundle, "--manifest-sha256", "").exit == 2


def test_verify_refuses_a_linked_root_and_a_missing_manifest(burden, bundle, tmp_path):
    (tmp_path / "link").symlink_to(bundle)
    assert burden("skill", "verify", "link", "--json").errors == {"TREE-SYMLINK"}
    (bundle / MANIFEST).unlink()
    assert burden("skill", "verify", bundle, "--json").errors == {"TREE-MISSING"}
