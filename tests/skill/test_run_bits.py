import json
import zipfile
from pathlib import Path

import pytest

from support.folders import contents
from support.releases import write_release

SCRIPT = "scripts/tally.sh"


@pytest.mark.parametrize(("path", "mode"), [(SCRIPT, 0o644), ("SKILL.md", 0o755)])
@pytest.mark.parametrize("command", [["verify"], ["pack", "-o", "out.zip"], ["install", "--to", "skills"]])
def test_a_changed_run_bit_is_a_mismatch(burden, tmp_path, path, mode, command):
    (write_release(tmp_path) / path).chmod(mode)
    result = burden("skill", *command, "tally", "--json")
    assert (result.exit, result.json["installedTree"]["mismatched"]) == (1, [path])


def test_a_manifest_with_no_run_bits_checks_none(burden, tmp_path):
    (write_release(tmp_path, run_bits=False) / SCRIPT).chmod(0o644)
    result = burden("skill", "verify", "tally", "--json")
    assert (result.exit, result.codes) == (0, set())


def test_a_malformed_list_is_invalid(burden, tmp_path):
    path = write_release(tmp_path) / "assets/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"executable": SCRIPT}))
    assert burden("skill", "verify", "tally", "--json").errors == {"MANIFEST-INVALID"}


def test_where_every_file_has_the_bit_the_manifests_are_kept_packed_and_installed(burden, tmp_path):
    root = write_release(tmp_path)
    before = contents(root)
    for path in root.rglob("*"):
        path.chmod(0o777)
    result = burden("skill", "verify", root, "--json")
    assert (result.exit, result.codes) == (0, {"RUN-BITS-UNCHECKED"})
    burden("skill", "pack", root, "-o", "out.zip")
    for source, to in ((root, "a"), ("out.zip", "b")):
        assert burden("skill", "install", source, "--to", to).exit == 0
        assert contents(tmp_path / to / "tally") == before
    burden("skill", "manifest", root)
    assert json.loads((root / "assets/manifest.json").read_bytes())["executable"] == [SCRIPT]


def test_a_zip_made_on_windows_gets_its_run_bits_from_the_manifest(burden, tmp_path):
    before = contents(write_release(tmp_path))
    with zipfile.ZipFile("out.zip", "w") as archive:
        for path, (data, _) in before.items():
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = 0, 0x20
            archive.writestr(entry, data)
    assert burden("skill", "install", "out.zip", "--to", "skills").exit == 0
    assert contents(Path("skills/tally")) == before
