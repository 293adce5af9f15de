"""The shared good cohort: made up, but claiming to be real, so that PROMOTE can be reached."""

from functools import cache

from msgspec.structs import replace

from burden.cohort.ledger.receipts import Merge, Verification
from burden.cohort.ledger.store import receipt_id
from burden.cohort.study.synthetic.selfcheck import sound_sample

_sound = cache(sound_sample)


def sound(size=200):
    return _sound(size).copy()


def names(sample, number=None, stratum=None):
    return [unit.id for unit in sample.frozen.units if stratum in (None, unit.stratum)][:number]


def change_all(sample, kind, lane="candidate", **values):
    sample.receipts = [
        replace(one, **values) if isinstance(one, kind) and one.lane == lane else one
        for one in sample.receipts
    ]


def fail(sample, unit):
    sample.change(sample.find(Verification, unit), accepted=False)
    sample.remove(sample.find(Merge, unit))


def correct(sample, receipt, **values):
    correction = replace(receipt, corrects=receipt_id(receipt), note="It was mistyped.", **values)
    sample.receipts.append(correction)
    return correction


def said(verdict):
    """The exit code, and the code of each error."""
    errors = {finding.code for finding in verdict.findings if finding.severity == "error"}
    assert (verdict.outcome == "PROMOTE") == (not errors)
    return verdict.status.exit_code, *sorted(errors)


def found(verdict, code):
    return [finding for finding in verdict.findings if finding.code == code]


PROMOTE = (0,)
