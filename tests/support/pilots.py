"""A pilot of a few units shows each reason to hold, alone: it exits 3 until something is broken."""

from datetime import timedelta

from msgspec.structs import replace

from burden.cohort.ledger.receipts import (
    Attempt,
    Defect,
    Exposure,
    unit_of,
)
from burden.cohort.study.model import Stratum
from burden.cohort.study.synthetic.selfcheck import FIRST, anchored_verdict
from burden.cohort.study.synthetic.simulate import OBSERVED_AT
from burden.core.digests import digest_bytes

from support.cohorts import said, sound

OTHER, SECOND, DAY = digest_bytes(b"other"), timedelta(seconds=1), timedelta(days=1)
EXPOSURE = Exposure(unit=FIRST, summary="The canary was in its answer.")
DEFECT = Defect(unit=FIRST, material=True, summary="It drops the last row.")
NOTHING_BROKEN = (3,)


def pilot(size=1):
    """With a baseline slow enough that no estimate misses its floor."""
    study = sound(size)
    for unit in study.frozen.units:
        study.change(study.find(Attempt, unit.id, "baseline"), seconds=10**5)
        study.change(study.find(Attempt, unit.id), input_tokens=1000, cached_tokens=0, output_tokens=100)
    return study


def held(study, days_late=None):
    """What is said, less what every pilot is told. `days_late` moves when some receipts were recorded."""
    cohort = study.cohort()
    late = {id(receipt): OBSERVED_AT + days * DAY for receipt, days in days_late or ()}
    entries = [one._replace(recorded=late.get(id(one.receipt), one.recorded)) for one in cohort.entries]
    words = said(anchored_verdict(cohort._replace(entries=entries)))
    return tuple(word for word in words if word not in ("COHORT-UNDERSIZED", "FLOOR-MISSED"))


def outcome(study):
    return study.verdict().outcomes[0]


def with_reserves(*names, size=3):
    """Of one stratum. The reserves have not been run."""
    study = pilot(size)
    study.change_study(strata=[Stratum("all", 1)])
    study.set_units([replace(one, stratum="all", reserve=one.id in names) for one in study.frozen.units])
    study.remove(*(one for one in study.receipts if unit_of(one) in names))
    return study
