"""The red controls: each breaks a sound study in one way, and goes through the real evaluator."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from burden.cohort.ledger.index import R
from burden.cohort.ledger.receipts import (
    Attempt,
    Claim,
    Closure,
    Cohort,
    Entry,
    Exposure,
    Figure,
    Opened,
    Receipt,
    Review,
    Verification,
    unit_of,
)
from burden.cohort.ledger.store import receipt_id
from burden.cohort.study.layout import STUDY_FILE
from burden.cohort.study.limits import limits_of
from burden.cohort.study.model import (
    LaneName,
    MetricKey,
    Preregistration,
    Prerequisite,
    StatedLimits,
    Threshold,
    Unit,
)
from burden.cohort.study.order import draw_first_lanes
from burden.cohort.study.synthetic.simulate import (
    CHECKS,
    FROZEN_AT,
    NO_FAULTS,
    OBSERVED_AT,
    synthetic_receipts,
    synthetic_study,
)
from burden.cohort.study.thresholds import LEAST_UNITS
from burden.cohort.verdict import judge
from burden.cohort.verdict.integrity import Anchors
from burden.core.digests import digest_bytes
from burden.core.findings import Finding, Rule
from burden.core.report import Report, Table
from burden.core.status import pass_if

SELFCHECK_FAILED = Rule(
    "SELFCHECK-FAILED",
    "The evaluator misjudged a study whose answer is known, so no PROMOTE of its can be trusted.",
    "Install Burden again. If this stays, report it with the output of `burden cohort selfcheck --json`.",
)

FIRST = "task-001"


@dataclass
class SampleStudy:
    """A study in memory, and the means to change one thing in it. It is never written or reported."""

    frozen: Preregistration
    receipts: list[Receipt]
    changed_sources: list[str] = field(default_factory=list)
    added_units: list[str] = field(default_factory=list)

    def copy(self) -> "SampleStudy":
        """Its parts are shared, so every change below replaces what it changes."""
        return SampleStudy(copy(self.frozen), list(self.receipts))

    def find(self, kind: type[R], unit: str | None = FIRST, lane: LaneName = "candidate") -> R:
        return next(
            one
            for one in self.receipts
            if isinstance(one, kind) and unit_of(one) == unit and getattr(one, "lane", lane) == lane
        )

    def change(self, receipt: Receipt, **values: Any) -> None:
        self.receipts = [replace(one, **values) if one is receipt else one for one in self.receipts]

    def remove(self, *receipts: Receipt) -> None:
        gone = set(map(id, receipts))
        self.receipts = [one for one in self.receipts if id(one) not in gone]

    def change_study(self, **values: Any) -> None:
        self.frozen.study = replace(self.frozen.study, **values)
        self.frozen.limits = limits_of(self.frozen.study)

    def set_units(self, units: list[Unit]) -> None:
        """As if they had been frozen so. A unit that goes takes its receipts with it."""
        self.frozen.units, self.frozen.first_lane = units, draw_first_lanes(self.frozen.study.seed, units)
        kept = {None, *self.frozen.first_lane}
        self.receipts = [one for one in self.receipts if unit_of(one) in kept]

    def cohort(self) -> Cohort:
        entries = [
            Entry(one, name := receipt_id(one), line, max(OBSERVED_AT, one.at or OBSERVED_AT), name)
            for line, one in enumerate(self.receipts, 2)
        ]
        digest = digest_bytes(msgspec.json.encode(self.frozen))
        return Cohort(self.frozen, digest, entries, (), self.changed_sources, self.added_units)

    def verdict(self) -> judge.Verdict:
        return anchored_verdict(self.cohort())


def anchored_verdict(cohort: Cohort) -> judge.Verdict:
    return judge.evaluate(cohort, Anchors(cohort.digest))


def sound_sample(size: int = LEAST_UNITS) -> SampleStudy:
    study, units, design = synthetic_study(size, 1)
    study.synthetic = False
    first_lanes = draw_first_lanes(study.seed, units)
    frozen = Preregistration(1, FROZEN_AT, study, design, units, first_lanes, {}, limits_of(study))
    return SampleStudy(frozen, list(synthetic_receipts(frozen, NO_FAULTS)))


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
    Fault("time-limit-loose", "WORST-CASE-MISSED", _study(limits=StatedLimits(seconds=1e6))),
    Fault("time-limit-ignored", "LIMIT-EXCEEDED", _study(limits=StatedLimits(seconds=1))),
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


def selfcheck() -> Report:
    """The untouched study is judged again after each control."""
    sound = sound_sample()
    untouched = sound.cohort()
    findings: list[Finding] = []
    cases, rows = [], []
    for name, code, change in FAULTS:
        sample = sound.copy()
        change(sample)
        broken, after = sample.verdict(), anchored_verdict(untouched)
        codes = _errors(broken)
        is_caught = broken.outcome == "HOLD" and codes == [code]
        is_clean = after.outcome == "PROMOTE" and not _errors(after)
        if not is_caught:
            findings.append(_misjudged(f"The case {name}", broken, f"HOLD, with only {code}"))
        if not is_clean:
            findings.append(_misjudged(f"After {name}, the sound study", after, "PROMOTE"))
        is_right = is_caught and is_clean
        case = {"name": name, "outcome": broken.outcome, "codes": codes}
        cases.append(case | {"cleanAfter": is_clean, "asExpected": is_right})
        rows.append(
            (pass_if(is_right), name, broken.outcome, ", ".join(codes), "clean" if is_clean else "held")
        )
    right = sum(case["asExpected"] is True for case in cases)
    headline = f"The evaluator judged {right} of {len(cases)} faults in a made-up study rightly."
    table = Table(("Status", "Fault", "Outcome", "Code", "Sound study after"), rows)
    return Report("cohort.selfcheck", pass_if(not findings), headline, findings, {"cases": cases}, [table])


def _errors(verdict: judge.Verdict) -> list[str]:
    return sorted({finding.code for finding in verdict.findings if finding.severity == "error"})


def _misjudged(what: str, verdict: judge.Verdict, wanted: str) -> Finding:
    found = ", ".join(_errors(verdict)) or "no error"
    return SELFCHECK_FAILED.finding(f"{what} gave {verdict.outcome}, with {found}. It must give {wanted}.")
