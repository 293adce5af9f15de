"""Agents' records, read into one event type, and written as ATIF."""

from burden.capture.transcripts.atif import to_atif
from burden.capture.transcripts.exchanges import Step, events_from_exchanges, with_printed_outcomes
from burden.capture.transcripts.formats import read_events

__all__ = ["Step", "events_from_exchanges", "read_events", "to_atif", "with_printed_outcomes"]
