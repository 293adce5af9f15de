import json
from pathlib import Path

import jsonschema
import pytest
from cohort.study_folder import FROZEN_AT, HEADER, edit, frozen_study, set_clock, unit_row, write_small_study

from burden.cohort.ledger.receipts import Opened
from burden.cohort.ledger.run.recording import record_receipts
from burden.cohort.study.folder import read_cohort, read_design, read_study, write_study
from burden.cohort.study.freezing import build_preregistration
from burden.cohort.study.model import configuration_digest, digest_of_checks, inputs_digest
from burden.core.csv_table import read_table
from burden.core.digests import digest_bytes, digest_document
from burden.core.errors import InputError

GOLDEN = Path(__file__).parents[2] / "golden" / "cohort-v1"


@pytest.fixture
def study(tmp_path):
    return write_small_study(tmp_path / "study")


@pytest.fixture
def frozen(burden, tmp_path, monkeypatch):
    return frozen_study(burden, tmp_path / "study", monkeypatch)


def units_of(folder):
    return build_preregistration(folder, FROZEN_AT).units


def test_a_new_study_freezes_only_once_its_blanks_and_units_are_there(burden, tmp_path):
    folder = tmp_path / 'my "study": #1'
    assert burden("cohort", "init", folder).exit == 0
    refused = burden("cohort", "freeze", folder)
    assert refused.exit == 2
    assert "/candidate/host" in refused.err
    assert "/budgets/usd" in refused.err
    for value in ("codex", '"1.0"', "m", "1000", "2"):
        edit(folder / "study.yaml", "FILL-IN", value)
    assert read_study(folder).id == folder.name
    assert "no units" in burden("cohort", "freeze", folder).err
    with (folder / "units.csv").open("a") as table:
        for number in range(200):
            digests = ",".join(digest_bytes(b"%d %d" % (number, part)) for part in range(3))
            table.write(f"u{number},author,all,{digests},test\n")
    design = {"designVersion": 1, "method": "m", "units": 200, "chance": 0.9, "assumptions": {}, "seed": 1}
    (folder / "design.json").write_text(json.dumps(design))
    result = burden("cohort", "freeze", folder, "--json")
    assert (result.exit, result.codes) == (0, {"LIMIT-DEFAULTED"})
    assert result.json["limits"] == {"seconds": 3600, "tokens": 5000, "usd": 10}
    assert read_cohort(folder).preregistration.limits.seconds == 3600


def test_init_replaces_nothing_unasked_and_never_a_frozen_study(burden, study):
    before = (study / "study.yaml").read_text()
    assert "FILE-EXISTS" in burden("cohort", "init", study).err
    burden("cohort", "freeze", study)
    assert "FILE-EXISTS" in burden("cohort", "init", study, "--force").err
    assert (study / "study.yaml").read_text() == before


def test_freeze_prints_the_digest_and_warns_of_a_pilot(burden, study):
    result = burden("cohort", "freeze", study, "--json")
    assert (result.exit, result.codes) == (0, {"COHORT-UNDERSIZED"})
    digest = digest_document(json.loads((study / "preregistration.json").read_text()))
    assert result.json["preregistrationSha256"] == digest
    assert read_cohort(study)[1:6] == (digest, [], [], [], [])


def test_the_worksheet_has_each_lane_in_its_order(frozen):
    plan = read_cohort(frozen).preregistration
    columns = dict.fromkeys(("unit", "lane", "order", "inputs", "configuration", "oracle"), ())
    rows = [row.cells for row in read_table(frozen / "lanes.csv", columns)]
    assert {row["unit"]: row["lane"] for row in rows if row["order"] == "1"} == plan.first_lane
    assert [row["inputs"] for row in rows] == [inputs_digest(plan.study, u) for u in plan.units for _ in "ab"]
    assert {(row["lane"], row["configuration"]) for row in rows} == {
        ("candidate", configuration_digest(plan.study.candidate)),
        ("baseline", ""),
    }


def test_a_study_that_breaks_a_rule_is_not_frozen(burden, study):
    edit(study / "study.yaml", "seed: 7", "seed: 7\nwindowDays: 13")
    result = burden("cohort", "freeze", study, "--json")
    assert (result.exit, result.errors, result.json["preregistrationSha256"]) == (1, {"THRESHOLD-WEAK"}, None)
    (finding,) = result.json["findings"]
    assert (finding["path"], finding["pointer"]) == (str(study / "study.yaml"), "/windowDays")
    assert not (study / "ledger.jsonl").exists()
    with pytest.raises(InputError, match="cohort freeze"):
        read_cohort(study)


def test_force_freezes_again_only_until_the_first_receipt(burden, frozen):
    first = read_cohort(frozen).digest
    assert "--force" in burden("cohort", "freeze", frozen).err
    assert burden("cohort", "freeze", frozen, "--force").exit == 0
    assert read_cohort(frozen).digest != first
    record_receipts(frozen, [Opened(unit="task-1", by="p")])
    before = read_cohort(frozen)
    assert "has receipts" in burden("cohort", "freeze", frozen, "--force").err
    assert read_cohort(frozen) == before


@pytest.mark.parametrize("name", ["preregistration.json", "ledger.jsonl"])
def test_removing_one_file_does_not_unfreeze_a_study(burden, frozen, name):
    record_receipts(frozen, [Opened(unit="task-1", by="p")])
    (frozen / name).unlink()
    assert "FILE-EXISTS" in burden("cohort", "freeze", frozen, "--force").err


def test_a_freeze_that_was_cut_short_can_be_repeated(burden, frozen):
    (frozen / "preregistration.json").unlink()
    assert burden("cohort", "freeze", frozen).exit == 0
    assert not read_cohort(frozen).ledger_findings


def test_a_receipt_in_the_second_of_the_freeze_is_not_before_it(burden, study, monkeypatch):
    set_clock(monkeypatch, seconds=0.5)
    burden("cohort", "freeze", study)
    assert record_receipts(study, [Opened(unit="task-1", by="p", at=FROZEN_AT)]).added == 1


@pytest.mark.parametrize(
    "cell",
    ['"test, lint"', '"[""lint"", ""test""]"', "checks.txt", digest_of_checks(["lint", "test"])[7:].upper()],
)
def test_required_checks_have_one_digest_however_they_are_given(study, cell):
    (study / "checks.txt").write_bytes(b"\xef\xbb\xbftest\r\n\r\nlint \r\n")
    (study / "units.csv").write_text(HEADER + unit_row(1, cell))
    (unit,) = units_of(study)
    assert unit.required_checks == digest_of_checks(["lint", "test"])
    assert (unit.base, unit.brief) == (digest_bytes(b"a" * 40), digest_bytes(b"Do job 1.\n"))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("briefs/2.md", "briefs/9.md", "Row 3, column `brief`"),
        ("briefs/2.md", "../study/briefs/2.md", "not a path inside"),
        ("briefs/2.md", "outside", "not a path inside"),
        ("briefs/2.md", "x" * 5000, "Row 3, column `brief`"),
        ("a" * 40, "a" * 7, "full Git commit id"),
        ("author-2", "", "Row 3, column `author`"),
        ("lint; test", "missing.txt", "Row 2, column `requiredChecks`"),
        ("lint; test", "sha256:abc", "not a whole digest"),
        (",2,", ",0,", "Row 2, column `criteria`"),
        ("reserve", "reserved", "Did you mean `reserve`?"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_unit_is_named(burden, study, old, new, said):
    (study / "outside").symlink_to(study.parent)
    edit(study / "units.csv", old, new)
    result = burden("cohort", "freeze", study)
    assert result.exit == 2
    assert said in result.err


def test_a_folder_a_script_and_further_sources_are_sealed(burden, study):
    edit(
        study / "study.yaml", "model: m}", "model: m, modelScript: script.yaml}\nsources: [briefs, notes.md]"
    )
    for name in ("script.yaml", "notes.md"):
        (study / name).write_text("one")
    assert burden("cohort", "freeze", study).exit == 0
    (study / "briefs" / ".DS_Store").write_text("litter")
    assert read_cohort(study).changed_sources == []
    (study / "briefs" / "new.md").write_text("new")
    (study / "script.yaml").write_text("two")
    (study / "notes.md").unlink()
    assert read_cohort(study).changed_sources == ["briefs", "notes.md", "script.yaml"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("study.yaml", "usd: 2", "usd: 3"),
        ("study.yaml", "usd: 2", "usd: ["),
        ("design.json", '"units": 3', '"units": 2'),
        ("units.csv", "author-1", "author-9"),
        ("units.csv", unit_row(2), ""),
        ("briefs/1.md", "job", "task"),
    ],
)
def test_a_changed_source_is_named(frozen, name, old, new):
    edit(frozen / name, old, new)
    assert read_cohort(frozen)[4:6] == ([name], [])


def test_files_that_were_only_saved_again_have_not_changed(frozen):
    before = read_cohort(frozen)
    edit(frozen / "study.yaml", "usd: 2}", "usd: 2.0}  # a comment")
    (frozen / "units.csv").write_text(HEADER.upper() + "".join(map(unit_row, (3, 1, 2))))
    value = json.loads((frozen / "preregistration.json").read_text())
    (frozen / "preregistration.json").write_text(json.dumps(value, sort_keys=True))
    for name in ("study.yaml", "units.csv", "design.json", "preregistration.json"):
        (frozen / name).write_text((frozen / name).read_text(), "utf-8-sig", newline="\r\n")
    assert read_cohort(frozen) == before


@pytest.mark.parametrize("row", [unit_row(4), "task-4\n"])
def test_a_unit_added_after_the_freeze_is_seen(frozen, row):
    edit(frozen / "units.csv", HEADER, HEADER + row)
    assert read_cohort(frozen)[4:6] == (["units.csv"], ["task-4"])


def test_a_written_study_reads_back_the_same(study, tmp_path):
    edit(study / "study.yaml", "id: small", 'id: "1e3"\nquestion: "0o7 \\u2028 é"')
    edit(study / "units.csv", "task-1", "=1+1")
    parts = read_study(study), units_of(study), read_design(study)
    write_study(tmp_path / "copy", *parts)
    assert (
        read_study(tmp_path / "copy"),
        units_of(tmp_path / "copy"),
        read_design(tmp_path / "copy"),
    ) == parts


def test_the_first_version_of_every_file_still_opens(burden):
    cohort = read_cohort(GOLDEN)
    assert cohort[3:6] == ([], [], [])
    assert (read_study(GOLDEN), read_design(GOLDEN)) == (
        cohort.preregistration.study,
        cohort.preregistration.design,
    )
    assert len({type(entry.receipt) for entry in cohort.entries}) == 13
    lines = (GOLDEN / "ledger.jsonl").read_text().splitlines()[1:]
    for name, values in {
        "cohort-preregistration": [json.loads((GOLDEN / "preregistration.json").read_text())],
        "cohort-study": [json.loads((GOLDEN / "preregistration.json").read_text())["study"]],
        "cohort-design": [json.loads((GOLDEN / "design.json").read_text())],
        "cohort-receipt": [json.loads(line)["receipt"] for line in lines],
    }.items():
        validator = jsonschema.Draft202012Validator(burden("schema", name).json)
        assert all(map(validator.is_valid, values))
        assert not validator.is_valid({**values[0], "unknown": 1})
