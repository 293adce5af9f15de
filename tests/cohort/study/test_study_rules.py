import pytest
from msgspec.structs import replace

from burden.cohort.study.model import Assessor, Lane, Stratum, Threshold
from burden.cohort.study.rules import broken, study_reasons

from support.cohorts import sound


@pytest.mark.parametrize(
    ("values", "pointer"),
    [
        (
            {"thresholds": {"verifiedSuccess": Threshold(target=0.85)}},
            "/study/thresholds/verifiedSuccess/target",
        ),
        ({"candidate": Lane("someone", "manual")}, "/study/candidate/kind"),
        ({"baseline": Lane("Made-Up-Agent", "manual")}, "/study/baseline/id"),
        ({"strata": [Stratum("bug-fix", 1)] * 2}, "/study/strata"),
        ({"strata": [Stratum("feature", 1)]}, "/study/strata"),
        ({"assessors": [Assessor("harness", "program")] * 2}, "/study/assessors"),
        ({"assessors": [Assessor("manual", "person")]}, "/study/assessors/0"),
        ({"assessors": [Assessor("made-up-agent", "model")]}, "/study/assessors/0"),
    ],
)
def test_a_study_that_no_result_can_mend(values, pointer):
    study = sound(1)
    assert broken(study.frozen) == []
    study.change_study(**values)
    assert [(one.severity, one.pointer) for one in broken(study.frozen)] == [("error", pointer)]


@pytest.mark.parametrize("shared", [("id",), ("base", "brief"), ("base", "oracle"), ("brief", "oracle")])
def test_a_unit_is_repeated_by_its_id_or_by_two_of_its_parts(shared):
    study = sound(2)
    first, second = study.frozen.units
    study.set_units([first, replace(second, **{key: getattr(first, key) for key in shared})])
    assert [one.code for one in broken(study.frozen)] == ["UNIT-REPEATED"]


def sizes(study):
    return {(one.finding.pointer, one.status) for one in study_reasons(study.frozen)}


@pytest.mark.parametrize(("reserves", "status"), [(0, "FAIL"), (1, "NOT TESTED")])
def test_only_a_pilot_may_lack_a_design_and_reserves_do_not_count(reserves, status):
    study = sound()
    study.frozen.design = None
    study.set_units([replace(one, reserve=n < reserves) for n, one in enumerate(study.frozen.units)])
    assert sizes(study) == {("/design", status), *[("/units", "NOT TESTED")] * reserves}


def test_a_small_design_does_not_lower_the_least_size():
    study = sound()
    study.frozen.design = replace(study.frozen.design, units=1)
    study.set_units(study.frozen.units[1:])
    assert sizes(study) == {("/units", "NOT TESTED")}


@pytest.mark.parametrize(("minimum", "expected"), [(200, set()), (201, {("/study/strata/0", "NOT TESTED")})])
def test_the_only_stratum_has_its_own_minimum(minimum, expected):
    study = sound()
    study.change_study(strata=[Stratum("all", minimum)])
    study.set_units([replace(one, stratum="all") for one in study.frozen.units])
    assert sizes(study) == expected
