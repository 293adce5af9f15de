import pytest

from burden.core.status import Status
from burden.skill.readiness import Readiness, of_all

from support.candidates import FILES, outcome

CAPTURED = frozenset(FILES.values())


@pytest.mark.parametrize("level", ["checks", "fixture", "local", "production"])
def test_no_level_is_reached_with_a_layer_short_or_a_digest_broken(level):
    good = Readiness(Status.PASS, frozenset() if level == "fixture" else CAPTURED, True, Status.PASS)
    assert good.reaches(level)
    for bad in (good._replace(layers=Status.BLOCKED), good._replace(intact=False)):
        assert (bad.reaches(level), bad.level, bad.keys()["passed"]) == (False, None, False)


def test_fixtures_where_captures_are_needed_are_an_error(gate, fixture_candidate):
    assert outcome(gate(fixture_candidate)) == (3, {"EVIDENCE-FIXTURE"}, {})


def test_a_plugin_is_as_ready_as_the_least_of_its_skills():
    fixture = Readiness(Status.PASS, frozenset(), True, Status.PASS)
    assert of_all([fixture, fixture]).level == "fixture"
    assert of_all([fixture, fixture._replace(intact=False)]).level is None
    assert of_all([fixture, fixture._replace(captured=CAPTURED)]).level == "checks"
