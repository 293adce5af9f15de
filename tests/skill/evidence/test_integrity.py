from burden.core.digests import digest_bytes

from support.candidates import not_passing


def test_stale_evidence_keeps_its_failure_and_spoils_no_other_file(gate, candidate):
    candidate.evidence["provenance"]["subjectDigest"] = digest_bytes(b"an earlier skill")
    candidate.evidence["safetyChecks"][0]["passed"] = False
    candidate.hosts["provenance"]["earlierCaptures"] = 1
    result = gate(candidate)
    assert not_passing(result) == {"scripts": "NOT TESTED", "safety": "FAIL"}
    assert [one["severity"] for one in result.findings("CAPTURE-REPEATED")] == ["warning"]


def test_a_first_capture_is_not_a_repeat(gate, candidate):
    candidate.hosts["provenance"]["earlierCaptures"] = 0
    assert gate(candidate).codes == {"VERDICT-DISPUTED"}
