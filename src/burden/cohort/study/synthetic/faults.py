"""The red controls: each breaks a sound study in one way."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from burden.cohort.ledger.receipts import (
    Attempt,
    Claim,
    Closure,
    Exposure,
    Figure,
    Opened,
    Receipt,
    Review,
    Verification,
)
from burden.cohort.study.layout import STUDY_FILE
from burden.cohort.study.model import LaneName, MetricKey, Prerequisite, Threshold
from burden.cohort.study.synthetic.made_up import CHECKS, FROZEN_AT
from burden.cohort.study.synthetic.sample import FIRST, SampleStudy
from burden.core.digests import digest_bytes

Change = Callable[[SampleStudy], None]


class Fault(NamedTuple):
    name: str
    code: str
    change: Change


def _study(**values: Any) -> Change:
    return lambda sample: sample.change_study(**values)


def _threshold(key: MetricKey, **values: float) -> Change:
    return _study(thresholds={key: Threshold(**values)})


def _receipt(kind: type[Receipt], lane: LaneName = "candidate", **values: Any) -> Change:
    return lambda sample: sample.change(sample.find(kind, lane=lane), **values)


def _without(kind: type[Receipt], lane: LaneName = "candidate") -> Change:
    return lambda sample: sample.remove(sample.find(kind, lane=lane))


def _with(receipt: Receipt) -> Change:
    return lambda sample: sample.receipts.append(receipt)


def _repeat_a_task(sample: SampleStudy) -> None:
    *others, last = sample.frozen.units
    sample.set_units([*others, last, replace(last, id="renamed", reserve=True)])


def _skip_the_design(sample: SampleStudy) -> None:
    sample.frozen.design = None


def _outgrow_a_stratum(sample: SampleStudy) -> None:
    first, *others = sample.frozen.study.strata
    held = sum(unit.stratum == first.id for unit in sample.frozen.units)
    sample.change_study(strata=[replace(first, minimum=held + 1), *others])


def _run_an_extra_unit(sample: SampleStudy) -> None:
    sample.receipts.append(replace(sample.find(Attempt), unit="latecomer"))


def _verify_own_work(sample: SampleStudy) -> None:
    sample.change(sample.find(Verification), verifier=sample.find(Attempt).by)


_OPEN = Prerequisite("oracles-hidden", "Neither lane can reach an oracle.", "open")

FAULTS = (
    Fault("metric-missing", "METRIC-MISSING", _without(Review)),
    Fault(
        "figure-without-receipts", "MEASUREMENT-FABRICATED", _with(Figure(metric="elapsedTime", value=0.1))
    ),
    Fault("prerequisite-bypassed", "PREREQUISITE-OPEN", _study(prerequisites=[_OPEN])),
    Fault("closure-claimed", "PREREQUISITE-OPEN", _with(Closure(prerequisite=_OPEN.id))),
    Fault("task-repeated", "UNIT-REPEATED", _repeat_a_task),
    Fault("answer-exposed", "ANSWER-EXPOSED", _with(Exposure(unit=FIRST, summary="It read the oracle."))),
    Fault("no-partner", "LANE-UNPAIRED", _without(Attempt, "baseline")),
    Fault("other-inputs", "LANE-UNPAIRED", _receipt(Attempt, "baseline", inputs=digest_bytes(b"a hint"))),
    Fault("baseline-late", "BASELINE-LATE", _with(Opened(at=FROZEN_AT, unit=FIRST, by="engineer-1"))),
    Fault("success-floor-lowered", "THRESHOLD-WEAK", _threshold("verifiedSuccess", floor=0.79)),
    Fault("intervention-floor-loosened", "THRESHOLD-WEAK", _threshold("humanInterventions", floor=0.21)),
    Fault("time-floor-loosened", "THRESHOLD-WEAK", _threshold("elapsedTime", floor=1.01)),
    Fault("escaped-defect-permitted", "THRESHOLD-WEAK", _threshold("escapedDefects", target=1)),
    Fault("critical-defect-permitted", "THRESHOLD-WEAK", _study(critical_regressions_allowed=1)),
    Fault("window-shortened", "THRESHOLD-WEAK", _study(window_days=13)),
    Fault("leg-unpriced", "LEG-UNPRICED", _receipt(Attempt, model="unlisted-model")),
    Fault("check-missed", "CHECK-MISSED", _receipt(Attempt, checks=[*CHECKS[1:], "an-extra-check"])),
    Fault("claim-fabricated", "CLAIM-FABRICATED", _receipt(Claim, verdict="fabricated")),
    Fault("design-skipped", "DESIGN-MISSING", _skip_the_design),
    Fault("cohort-undersized", "COHORT-UNDERSIZED", lambda one: one.set_units(one.frozen.units[:-1])),
    Fault("stratum-undersized", "COHORT-UNDERSIZED", _outgrow_a_stratum),
    Fault(
        "strata-pooled", "COHORT-UNDERSIZED", lambda one: one.change_study(strata=one.frozen.study.strata[1:])
    ),
    Fault("unit-listed-late", "SAMPLE-EXPANDED", lambda one: one.added_units.append("latecomer")),
    Fault("extra-unit-run", "SAMPLE-EXPANDED", _run_an_extra_unit),
    Fault("synthetic-claimed-real", "RESULT-SYNTHETIC", _receipt(Attempt, origin="synthetic")),
    Fault("source-changed", "SOURCE-STALE", lambda one: one.changed_sources.append(STUDY_FILE)),
    Fault("oracle-changed", "SOURCE-STALE", _receipt(Verification, oracle=digest_bytes(b"an easier one"))),
    Fault("verifier-is-author", "VERIFIER-NOT-DISTINCT", _verify_own_work),
)
