import json
import shutil
from pathlib import Path

import pytest
from msgspec import convert, to_builtins
from msgspec.structs import replace

import burden as package
from burden.core.digests import digest_document
from burden.plan.judge import grade_plan
from burden.plan.selfcheck.controls import CONTROLS, record_bytes
from burden.plan.selfcheck.record import Latency, Measurement, Record, latency_of, record_of, source_digest

MS, MIB = 10**6, 2**20
MADE_UP = Measurement("CPython 3.11.0", "Linux x86_64", 50, [4 * MS] * 200, MIB)


@pytest.fixture
def verify(burden, tmp_path):
    def run(record):
        (tmp_path / "record.json").write_bytes(record_bytes(record))
        return burden("plan", "verify", "record.json", "--json")

    return run


def test_six_red_controls_fail_and_then_the_untouched_record_passes(verify):
    record, seen = record_of(MADE_UP), []
    for control in CONTROLS:
        forged = control.forge(record)
        for part in (forged.rubric, *forged.schemas.values()):
            assert part.digest == digest_document(part.document)
        result = verify(forged)
        seen.append((result.exit, *(result.json["findings"][0][key] for key in ("code", "pointer"))))
    assert seen == [
        (1, "RECORD-RUBRIC", "/rubric/document/dimensions/rollback"),
        (1, "RECORD-RUBRIC", "/rubric/document/thresholds/score"),
        (1, "RECORD-SCHEMA", "/schemas/plan/document/$defs/Plan/additionalProperties"),
        (1, "RECORD-STALE", "/sourceDigest"),
        (1, "RECORD-FIGURES", "/floors/p95Ms/met"),
        (1, "RECORD-CLAIM", "/claims/authenticatesPeople"),
    ]
    result = verify(record)
    assert (result.exit, result.codes) == (0, set())


@pytest.mark.parametrize(
    ("pointer", "value", "code"),
    [
        ("/burdenVersion", "0.0.1", "RECORD-STALE"),
        ("/rubric/digest", "sha256:" + "0" * 64, "RECORD-RUBRIC"),
        ("/rubric/document/thresholds/score", 10**30, "RECORD-RUBRIC"),
        ("/schemas/plan-context/document/$defs/Goal/additionalProperties", 0, "RECORD-SCHEMA"),
        ("/schemas/plan", None, "RECORD-SCHEMA"),
        ("/cases/3/outcome", "pass", "RECORD-CASES"),
        ("/cases/7", None, "RECORD-CASES"),
        ("/latencyMs/p99", 1, "RECORD-FIGURES"),
        ("/floors/p95Ms/limit", 250, "RECORD-FIGURES"),
        ("/claims/provesTheWorkWasDone", True, "RECORD-CLAIM"),
        ("/claims/shipsWork", None, "RECORD-CLAIM"),
    ],
)
def test_each_kind_of_lie_has_its_code_and_place(verify, pointer, value, code):
    node = record = to_builtins(record_of(MADE_UP))
    *way, last = (int(step) if step.isdigit() else step for step in pointer.split("/")[1:])
    for step in way:
        node = node[step]
    if value is None:
        del node[last]
    else:
        node[last] = value
    result = verify(record)
    assert result.exit == 1
    assert [(one["code"], one["pointer"]) for one in result.json["findings"]] == [(code, pointer)]


@pytest.mark.parametrize(
    ("change", "status", "codes"),
    [
        ({"batch_nanoseconds": [25 * MS - 1] * 200}, 0, set()),
        ({"batch_nanoseconds": [25 * MS] * 200}, 1, {"FLOOR-MISSED"}),
        ({"batch_nanoseconds": [99 * MS] * 10 + [MS] * 190}, 0, set()),
        ({"batch_nanoseconds": [99 * MS] * 11 + [MS] * 189}, 1, {"FLOOR-MISSED"}),
        ({"rss_growth_bytes": 64 * MIB}, 0, set()),
        ({"rss_growth_bytes": 64 * MIB + 1}, 1, {"FLOOR-MISSED"}),
        ({"rss_growth_bytes": None}, 3, {"FLOOR-UNMEASURED"}),
        ({"batch_nanoseconds": [MS] * 199}, 1, {"RECORD-FIGURES"}),
        ({"batch_size": 1}, 1, {"RECORD-FIGURES"}),
    ],
)
def test_honest_record_passes_only_with_a_whole_measurement_within_the_floors(verify, change, status, codes):
    result = verify(record_of(replace(MADE_UP, **change)))
    assert (result.exit, result.codes) == (status, codes)


def test_honest_record_of_a_broken_grader_fails(verify, monkeypatch):
    monkeypatch.setattr(package, "grade_plan", lambda *pair: replace(grade_plan(*pair), outcome="pass"))
    result = verify(record_of(MADE_UP))
    assert (result.exit, result.codes) == (1, {"SELFCHECK-FAILED"})


@pytest.mark.parametrize("nanoseconds", [[], [0], [-1], [10**400], ["1"]])
def test_impossible_timings_are_unusable_input(verify, nanoseconds):
    record = record_of(MADE_UP)
    record.measurement = replace(MADE_UP, batch_nanoseconds=nanoseconds)
    assert verify(record).json["error"]["code"] == "DOCUMENT-INVALID"


def test_newer_record_asks_for_an_upgrade(verify):
    assert verify({"recordVersion": 2}).json["error"]["code"] == "VERSION-NEWER"


def test_record_saved_again_by_another_tool_still_passes(burden, tmp_path):
    text = json.dumps(to_builtins(record_of(MADE_UP)), indent="\t", sort_keys=True).replace(".0,", ",")
    (tmp_path / "record.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert burden("plan", "verify", "record.json").exit == 0


def test_record_of_an_earlier_grader_opens_and_is_stale(burden):
    result = burden("plan", "verify", Path(__file__).parents[2] / "golden/plan-record-v1.json", "--json")
    assert result.exit == 1
    assert "/sourceDigest" in [finding["pointer"] for finding in result.findings("RECORD-STALE")]
    assert not result.codes & {"RECORD-FIGURES", "RECORD-RUBRIC", "RECORD-CLAIM"}


def test_percentiles_are_by_nearest_rank():
    assert latency_of([number * MS for number in range(200, 0, -1)]) == Latency(1, 100, 190, 198, 200)


def test_source_digest_follows_the_graders_files_wherever_they_lie(tmp_path):
    copy = shutil.copytree(
        Path(package.__file__).parent, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")
    )
    digest = source_digest.__wrapped__
    seen = {digest(copy), digest(shutil.copytree(copy, tmp_path / "elsewhere"))}
    assert len(seen) == 1
    for name in ("__init__.py", "core/typed.py", "plan/rules/risks.py", "plan/sample/plan.yaml"):
        (copy / name).write_bytes((copy / name).read_bytes() + b"\n")
        seen.add(digest(copy))
    assert len(seen) == 5


def test_record_of_the_first_release_passes_and_its_forgeries_do_not(verify):
    golden = Path(__file__).parents[2] / "golden/plan-record-v1-rubric-1.0.0.json"
    record = convert(json.loads(golden.read_text()), Record)
    assert verify(record).exit == 0
    for control in CONTROLS:
        assert verify(control.forge(record)).codes - {"FLOOR-MISSED"} == {control.rule.code}
