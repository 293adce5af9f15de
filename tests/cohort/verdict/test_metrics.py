import pytest
from msgspec.structs import replace

from burden.cohort.verdict.metrics import measure
from burden.cohort.verdict.outcomes import Outcome

from support.cohorts import sound
from support.pilots import outcome, pilot


@pytest.mark.parametrize("known", [{}, {"verified": True}, {"baseline_verified": True}])
def test_a_unit_adds_nothing_that_is_unknown(known):
    study = pilot()
    whole = outcome(study)
    partial = Outcome(whole.unit, seconds=1, baseline_seconds=1, **known)
    alone, both = (measure(study.frozen.study, each, intervals=False) for each in ([whole], [whole, partial]))
    assert [one.estimate for one in alone.metrics.values()] == [one.estimate for one in both.metrics.values()]


@pytest.mark.parametrize(("size", "has_spread"), [(9, True), (10, False)])
def test_small_strata_are_resampled_together(size, has_spread):
    frozen = sound(1).frozen
    outcomes = [Outcome(replace(frozen.units[0], stratum=str(score)), quality=score) for score in (0, 1)]
    _, lower, upper = measure(frozen.study, outcomes * size).metrics["changedLinesQuality"]
    assert (lower < upper) is has_spread
