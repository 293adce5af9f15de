from msgspec.structs import replace

from burden.cohort.study.model import Threshold
from burden.cohort.study.thresholds import STANDARD, thresholds_of, window_days

from support.cohorts import sound


def test_the_standard_is_the_documented_one():
    assert {key: threshold[1:] for key, threshold in STANDARD.items()} == {
        "verifiedSuccess": (True, 0.9, 0.8),
        "humanInterventions": (False, 0.1, 0.2),
        "escapedDefects": (False, 0, None),
        "revertRate": (False, 0.01, 0.05),
        "changedLinesQuality": (True, 0.9, 0.8),
        "elapsedTime": (False, 0.75, 1),
        "tokensAndCost": (False, 0.8, 1),
        "testSelection": (True, 1, None),
        "explanationFidelity": (True, 0.98, 0.95),
    }


def test_a_loosened_setting_is_not_used():
    loose = {"thresholds": {"verifiedSuccess": Threshold(0.5, 0.5)}, "window_days": 1}
    study = replace(sound(1).frozen.study, **loose)
    assert (thresholds_of(study), window_days(study)) == (STANDARD, 14)
