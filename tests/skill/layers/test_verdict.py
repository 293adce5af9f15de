import pytest

from burden.core.status import Status
from burden.skill.evidence.gaps import blocked_checks
from burden.skill.evidence.model import Check
from burden.skill.layers.verdict import status_of

from support.candidates import gap, outcome


def test_a_layer_that_nothing_exercised_is_not_tested():
    assert (status_of([]), status_of([], exercised=False)) == (Status.PASS, Status.NOT_TESTED)


@pytest.mark.parametrize("status", ["BLOCKED", "NOT TESTED"])
@pytest.mark.parametrize(
    ("file", "layers"),
    [
        ("cases", ["triggering", "stability"]),
        ("artifacts", ["artifact"]),
        ("evidence", ["scripts"]),
        ("evidence", ["safety"]),
        ("hosts", ["portability"]),
    ],
)
def test_a_gap_holds_its_layer_however_good_the_rest(gate, candidate, file, layers, status):
    getattr(candidate, file)["gaps"] = [gap(layers[0], status)]
    assert outcome(gate(candidate)) == (3, {"CAPTURE-BLOCKED"}, dict.fromkeys(layers, status))


def test_a_blocked_check_becomes_a_gap():
    checks = [Check("ran", True, "Exit 0."), Check("stuck", False, "No node.", blocked=True)]
    [found] = blocked_checks("scripts", checks)
    assert (found.status, found.message) == ("BLOCKED", "`stuck`: No node.")
