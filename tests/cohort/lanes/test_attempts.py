"""Which of a lane's stored attempts the ledger has already."""

from datetime import UTC, datetime, timedelta

import pytest

from burden.capture.runner import AttemptSummary
from burden.cohort.lanes.attempts import unrecorded
from burden.cohort.ledger.receipts import Attempt

FROZEN = datetime(2031, 1, 1, tzinfo=UTC)


def time(seconds):
    return None if seconds is None else FROZEN + timedelta(seconds=seconds)


def stored(started, seconds):
    return AttemptSummary(None, "", time(started), seconds, None, None)


def receipt(at, seconds, ended="crashed"):
    return Attempt(unit="u", lane="candidate", by="a", inputs="", at=time(at), seconds=seconds, ended=ended)


@pytest.mark.parametrize(
    ("history", "receipts", "missing"),
    [
        pytest.param([stored(10, 2.5), stored(13, 2.5)], [receipt(12.5, 2.5)], [1], id="first of two"),
        pytest.param([stored(10, 2.5), stored(13, 2.5)], [receipt(15.5, 2.5)], [0], id="second of two"),
        pytest.param([stored(20, 2.5)], [receipt(12.5, 2.5)], [0], id="of a store that was deleted"),
        pytest.param([stored(10, 2)], [receipt(12, None, "lost")], [], id="lost after a while"),
        pytest.param([stored(10, None)], [receipt(10, None, "lost")], [], id="lost at once"),
        pytest.param([stored(10, None)], [receipt(12.345, 2.345)], [], id="record damaged since"),
        pytest.param([stored(10, 5)], [receipt(14, 5)], [], id="moved back from the future"),
        pytest.param([stored(-9, 1), stored(-5, 1)], [receipt(0, 1)], [1], id="moved up to the freeze"),
        pytest.param([stored(None, None)] * 2, [receipt(None, None, "lost")], [1], id="no start"),
        pytest.param([stored(None, None), stored(10, 2)], [receipt(None, 2)], [0, 1], id="by hand, undated"),
        pytest.param([stored(10, 2)], [receipt(50, 1e15)], [0], id="by hand, at another time"),
    ],
)
def test_a_receipt_answers_for_the_one_attempt_that_has_its_time(history, receipts, missing):
    assert [position for position, _ in unrecorded(history, receipts, FROZEN)] == missing
