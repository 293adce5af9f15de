"""From a transcript's events to a scorecard, in one pass and in bounded memory."""

from burden.scorecard.derive.card import Derived, derive
from burden.scorecard.derive.timeline import TimelineEntry

__all__ = ["Derived", "TimelineEntry", "derive"]
