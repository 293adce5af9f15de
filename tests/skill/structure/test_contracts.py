import pytest

from burden.skill.structure.contracts import missing_contract


@pytest.mark.parametrize(
    ("output", "failure", "missing"),
    [
        ("3. OUTPUTS", "Failure behaviour", 0),
        ("Output requirements", "Error recovery", 0),
        ("Requirements for outputs", "Handling errors", 0),
        ("Output", "Common failures", 0),
        ("Output folder", "Error handling", 1),
        ("Output", "Heart failure", 1),
    ],
)
def test_contract_sections_are_known_by_their_common_titles(output, failure, missing):
    assert len(list(missing_contract(f"# {output}\nText.\n# {failure}\nText.\n", 1))) == missing
