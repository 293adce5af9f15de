import json
import os

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from support.candidates import FILES, MANIFEST, digest, not_passing


def test_captured_evidence_with_an_attestation_is_a_release(gate, candidate):
    result = gate(candidate)
    assert (result.exit, result.errors, not_passing(result)) == (0, set(), {})
    assert result.codes == {"VERDICT-DISPUTED"}  # One pair of outputs could not pass the exact test.
    assert result.json["passed"] is result.json["productionReady"] is True
    assert result.json["evidenceRoot"] == candidate.evidence_root()
    assert len(result.json["layers"]) == 8


@pytest.mark.parametrize(
    ("flags", "exit_code"),
    [
        (["--require", "checks"], 0),
        (["--require", "fixture"], 0),
        (["--fixture-demo"], 0),
        (["--require", "local"], 3),
        ([], 3),
    ],
)
def test_fixtures_are_no_release_even_when_attested(gate, fixture_candidate, flags, exit_code):
    result = gate(fixture_candidate, *flags)
    assert result.exit == exit_code
    assert result.json["fixturePassed"] is result.json["trustAnchorValid"] is True
    assert result.json["passed"] is result.json["localEvidenceReady"] is False
    assert ("EVIDENCE-FIXTURE" in result.codes) is (exit_code == 3)


@pytest.mark.parametrize(
    ("name", "key", "label"),
    [
        ("cases", "evaluationMode", "deterministic-fixture"),
        ("artifacts", "artifactMode", "fixture"),
        ("evidence", "evidenceMode", "deterministic-fixture"),
        ("hosts", "hostMode", "deterministic-fixture"),
    ],
)
def test_one_fixture_among_captured_files_stops_at_checks(gate, candidate, name, key, label):
    getattr(candidate, name)[key] = label
    result = gate(candidate)
    assert (result.exit, result.json["level"], result.json[key]) == (3, "checks", label)
    assert [finding["path"] for finding in result.findings("EVIDENCE-FIXTURE")] == [
        f"{candidate.root}/{FILES[name]}"
    ]


def test_captured_evidence_is_not_a_fixture_rehearsal(gate, candidate):
    result = gate(candidate, "--fixture-demo")
    assert (result.exit, result.errors) == (3, {"EVIDENCE-CAPTURED"})


def test_fixtures_relabelled_with_every_digest_recomputed_are_never_a_release(burden, fixture_candidate):
    fixture_candidate.write()
    anchor_of_the_fixtures = fixture_candidate.anchor()
    root = fixture_candidate.relabel_as_captured().write()

    alone = burden("skill", "gate", root, "--json")
    assert (alone.exit, alone.codes) == (3, {"ATTESTATION-MISSING", "VERDICT-DISPUTED"})
    assert (alone.json["localEvidenceReady"], alone.json["productionReady"]) == (True, False)

    replayed = burden("skill", "gate", root, "--json", *anchor_of_the_fixtures)
    assert (replayed.exit, replayed.errors, replayed.json["productionReady"]) == (
        1,
        {"ATTESTATION-INVALID"},
        False,
    )


@pytest.mark.parametrize(
    "change", [{"attestationVersion": 2}, {"attestationVersion": True}, {"evidenceRoot": digest(1)}]
)
def test_invalid_attestation_fails_at_any_level(burden, candidate, change):
    result = burden(
        "skill", "gate", candidate.write(), "--json", "--require", "checks", *candidate.anchor(**change)
    )
    assert (result.exit, result.errors, result.json["trustAnchorValid"]) == (
        1,
        {"ATTESTATION-INVALID"},
        False,
    )


def test_flipped_prediction_in_the_last_run_breaks_digest_and_stability(burden, candidate):
    candidate.write()
    candidate.cases["cases"][1]["observedPredictions"][-1] = False
    result = burden("skill", "gate", candidate.write(reseal=False), "--json", *candidate.anchor())
    assert (result.exit, result.errors) == (1, {"PROVENANCE-INVALID", "TRIGGER-UNSTABLE"})


@pytest.mark.parametrize("name", FILES)
def test_skill_edited_after_capture_is_stale_despite_a_rebuilt_manifest(gate, candidate, name):
    getattr(candidate, name)["provenance"]["subjectDigest"] = digest(
        candidate.digests({*FILES.values(), MANIFEST})
    )
    assert gate(candidate).exit == 0
    with (candidate.root / "SKILL.md").open("a") as body:
        body.write("\nOne more instruction.\n")
    result = gate(candidate, "--require", "checks")
    assert (result.exit, result.errors) == (1, {"EVIDENCE-STALE"})
    assert result.json["localEvidenceReady"] is result.json["checksPassed"] is False


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["no provenance", "blank source", "wrong digests"])
def test_captured_label_needs_a_source_and_matching_digests(burden, candidate, name, damage):
    candidate.write()
    document = getattr(candidate, name)
    document["provenance"] = {
        "no provenance": None,
        "blank source": document["provenance"] | {"source": " "},
        "wrong digests": dict.fromkeys(document["provenance"], digest(0)),
    }[damage]
    result = burden("skill", "gate", candidate.write(reseal=False), "--json", *candidate.anchor())
    assert (result.exit, result.errors, result.json["passed"]) == (1, {"PROVENANCE-INVALID"}, False)


def test_structure_alone_fails(gate, candidate):
    (candidate.root / "stray.txt").write_text("Nothing leads here.")
    result = gate(candidate)
    assert (result.exit, result.errors, not_passing(result)) == (
        1,
        {"FILE-UNREFERENCED"},
        {"structure": "FAIL"},
    )


def test_installed_tree_alone_fails(burden, candidate):
    root = candidate.write()
    with (root / "SKILL.md").open("a") as body:
        body.write("\nAdded on the way.\n")
    result = burden("skill", "gate", root, "--json", *candidate.anchor())
    assert (result.exit, not_passing(result)) == (1, {"installedTree": "FAIL"})
    assert result.json["installedTree"] == {"missing": [], "unexpected": [], "mismatched": ["SKILL.md"]}


@pytest.mark.parametrize("path", [*FILES.values(), MANIFEST])
def test_fifo_as_evidence_fails_the_preflight_and_nothing_is_judged(burden, candidate, path):
    root = candidate.write()
    (root / path).unlink()
    os.mkfifo(root / path)
    result = burden("skill", "gate", root, "--json")
    assert (result.exit, result.json["evidenceRoot"]) == (1, None)
    assert "TREE-SPECIAL" in result.errors
    assert "PASS" not in result.json["layers"].values()


def test_linked_root_is_refused(burden, candidate, tmp_path):
    (tmp_path / "link").symlink_to(candidate.write())
    result = burden("skill", "gate", "link", "--json")
    assert (result.exit, result.errors) == (1, {"TREE-SYMLINK"})


def test_first_line_gives_the_level_and_denies_a_release(burden, candidate):
    first_line = burden("skill", "gate", candidate.write()).out.splitlines()[0]
    assert (
        first_line == "NOT TESTED  good-skill reached level `local`, not `production`. This is not a release."
    )


def test_gate_writes_nothing_and_repeats_to_the_byte(burden, candidate):
    root = candidate.write()
    before = candidate.digests(())
    assert burden("skill", "gate", root, "--json") == burden("skill", "gate", root, "--json")
    assert candidate.digests(()) == before


def test_attest_prints_the_digest_that_gate_takes(burden, candidate):
    root = candidate.write()
    printed = burden("skill", "attest", root, "-o", "a.json").out.strip()
    assert (
        burden("skill", "gate", root, "--attestation", "a.json", "--trusted-attestation-sha256", printed).exit
        == 0
    )


def test_attest_refuses_a_candidate_below_local(burden, fixture_candidate, tmp_path):
    result = burden("skill", "attest", fixture_candidate.write(), "-o", "a.json")
    assert (result.exit, (tmp_path / "a.json").exists()) == (3, False)
    assert "Nothing was attested" in result.out


def test_attest_refuses_to_write_inside_the_bundle(burden, candidate):
    root = candidate.write()
    assert burden("skill", "attest", root, "-o", root / "a.json").exit == 2
    assert not (root / "a.json").exists()


def test_only_the_pinned_key_can_sign_a_release(burden, candidate, tmp_path):
    from cryptography.hazmat.primitives import serialization as pem

    root = candidate.write()
    for name in ("owner", "other"):
        key = Ed25519PrivateKey.generate()
        private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
        public = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
        (tmp_path / f"{name}.key").write_bytes(private)
        (tmp_path / f"{name}.pem").write_bytes(public)
    assert burden("skill", "attest", root, "-o", "a.json", "--key", "owner.key").exit == 0
    assert "signatures" in json.loads((tmp_path / "a.json").read_text())
    assert burden("skill", "gate", root, "--attestation", "a.json", "--trusted-key", "owner.pem").exit == 0
    result = burden("skill", "gate", root, "--attestation", "a.json", "--trusted-key", "other.pem", "--json")
    assert (result.exit, result.errors) == (1, {"ATTESTATION-INVALID"})


def test_a_bundle_that_was_not_read_claims_nothing(burden, candidate):
    (candidate.write() / "link").symlink_to("SKILL.md")
    result = burden("skill", "gate", candidate.root, "--json")
    assert result.exit == 1
    assert [key for key, value in result.json.items() if value is True] == []
