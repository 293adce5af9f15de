"""Burden's own capture holds only for the skill, the suite and the keys that it was made with."""

import json
import shutil
from pathlib import Path

import pytest

from support.candidates import FILES
from support.endpoints import endpoint

GOLDEN = Path(__file__).parents[2] / "golden/skill-candidate-captured/good-skill"
SCRIPT = "scripts/tool.py"


@pytest.fixture
def built(tmp_path):
    return shutil.copytree(GOLDEN, tmp_path / "built/good-skill")


@pytest.fixture
def regate(burden, built):
    def gate():
        burden("skill", "manifest", built)
        return burden("skill", "gate", built, "--require", "local", "--json")

    return gate


def edit(path, change):
    value = json.loads(path.read_bytes())
    change(value)
    path.write_text(json.dumps(value))


def test_a_chmod_breaks_the_release_and_a_new_manifest_does_not_mend_it(burden, built, regate):
    digest = burden("skill", "attest", built, "-o", "a.json").out.strip()
    gate = (
        "skill",
        "gate",
        built,
        "--json",
        "--attestation",
        "a.json",
        "--trusted-attestation-sha256",
        digest,
    )
    assert burden(*gate).json["level"] == "production"
    (built / SCRIPT).chmod(0o644)
    assert "MANIFEST-MISMATCH" in burden(*gate).errors
    assert "EVIDENCE-STALE" in regate().errors


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *[(name, lambda d: d["provenance"].pop("subjectDigest")) for name in FILES],
        ("cases", lambda d: d["provenance"].pop("captureDigest")),
        ("cases", lambda d: d["provenance"].pop("executable")),
        ("cases", lambda d: d["provenance"].pop("hosts")),
        ("cases", lambda d: d["provenance"].update(earlierCaptures=-1)),
        ("cases", lambda d: d.update(minimumRepeatRate=0.6)),
        ("artifacts", lambda d: d["contract"].clear()),
        ("evidence", lambda d: d.pop("untestedScripts")),
        ("hosts", lambda d: d.update(notProbed=[{"host": "codex", "reason": "Absent."}])),
    ],
)
def test_an_edited_key_is_invalid(built, regate, name, change):
    edit(built / FILES[name], change)
    result = regate()
    assert (result.exit, result.errors) == (1, {"PROVENANCE-INVALID"})


def test_a_registrys_own_keys_may_be_added(built, regate):
    edit(built / FILES["cases"], lambda d: (d.update(note=1), d["provenance"].update(note=1)))
    assert regate().exit == 0


def test_a_gap_cannot_be_deleted(burden, run, quick):
    quick.suite["safety"].append({"id": "asks", "prompt": "Delete everything"})
    bundle = Path(run(quick).json["bundle"])
    edit(bundle / FILES["evidence"], lambda d: d.pop("gaps"))
    burden("skill", "manifest", bundle)
    assert burden("skill", "gate", bundle, "--require", "checks", "--json").errors == {"PROVENANCE-INVALID"}


def test_held_evidence_counts_only_while_it_answers_the_suite(run, on_api, quick, model):
    quick.suite["hosts"] = {"targets": ["api"]}
    with endpoint(model) as server:
        first = on_api(quick, server)
    for name in ("cases", "artifacts"):
        shutil.copy(Path(first.json["bundle"], FILES[name]), quick.root / FILES[name])
    suite = json.dumps(quick.suite)

    def superseded(change):
        quick.suite = json.loads(suite)
        change(quick.suite["triggers"], quick.suite["tasks"][0])
        result = run(quick, "--require", "local")
        names = [Path(one["path"]).stem for one in result.findings("EVIDENCE-SUPERSEDED")]
        assert result.exit == (3 if names else 0)
        return names

    assert superseded(lambda triggers, task: (triggers.update(minimumRecall=0.5), task.pop("fixture"))) == []
    assert superseded(lambda triggers, _: triggers["negative"].append("Tidy my room")) == ["cases"]
    assert superseded(lambda triggers, _: triggers.update(runs=4)) == ["cases", "artifacts"]
    assert superseded(lambda _, task: task["expect"].update(requiredTerms=["done"])) == ["artifacts"]
    assert superseded(lambda _, task: task.update(prompt="Tidy it all")) == ["artifacts"]
    notes = quick.root / "evals/files/notes.txt"
    assert superseded(lambda *_: notes.write_text("eggs\n")) == ["artifacts"]


def test_another_tools_evidence_is_held_against_the_suite_by_its_contents(burden, candidate):
    triggers = {"runs": 3, "positive": ["Tidy my notes"], "negative": ["Tidy, tidy, tidy the footnotes"]}
    task = {"id": "t", "prompt": "Tidy", "expect": dict(candidate.artifacts["contract"])}
    suite = {"suiteVersion": 1, "triggers": triggers, "tasks": [task]}

    def run():
        (candidate.write() / "evals/burden.yaml").write_text(json.dumps(suite))
        return burden("skill", "run", candidate.root, "--require", "local", "--json")

    assert run().exit == 0
    triggers["positive"].append("Sort my notes")
    task["expect"]["requiredHeadings"] = ["Summary", "Details"]
    suite["hosts"] = {"minimumNative": 2}
    result = run()
    assert (result.exit, len(result.findings("EVIDENCE-SUPERSEDED"))) == (3, 3)
