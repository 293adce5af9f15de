"""From attempts to units. Repeats are attempts at one unit, and whatever is left out is listed."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from burden.cohort.compare.model import MEASURES, Attempt, Lane, Observation
from burden.cohort.verdict.conduct import LANE_UNPAIRED
from burden.core.errors import InputError
from burden.core.findings import Finding, Rule
from burden.core.report import count

VALUE_MISSING = Rule(
    "VALUE-MISSING",
    "A result is unknown. It is left out of that measure, and never taken for 0 or for a failure.",
    "Fill in the value. If the attempt crashed or timed out, record it as a failure.",
    "warning",
)
ATTEMPT_CRASHED = Rule(
    "ATTEMPT-CRASHED",
    "An attempt ended in an error, with no score. It counts as a failure.",
    "If the harness was at fault and not the agent, run the unit again.",
    "warning",
)
ATTEMPT_LEFT_OUT = Rule(
    "ATTEMPT-LEFT-OUT",
    "An attempt never started, or its harness disowned the score. It is neither a success nor a failure.",
    "Run the unit again.",
    "warning",
)
REPEATS_UNEVEN = Rule(
    "REPEATS-UNEVEN",
    "One lane has more attempts at a unit than the other. Every attempt adds to its time and cost.",
    "Remove rows that are copies, or give both lanes as many attempts. Real retries should stay.",
    "warning",
)
INPUTS_DIFFER = Rule(
    "INPUTS-DIFFER",
    "The harness recorded another task, another version of it, or other grading for each lane of a unit.",
    "Check that both lanes had the same tasks, and grade both in the same way.",
    "warning",
)
PAIRING_IGNORED = Rule(
    "PAIRING-IGNORED",
    "Units are in both lanes, and an unpaired analysis takes them for different units.",
    "If they are the same units, leave out --unpaired.",
    "warning",
)


class Unit(NamedTuple):
    name: str
    baseline: list[Attempt]
    candidate: list[Attempt]

    @property
    def attempts(self) -> list[Attempt]:
        return self.baseline + self.candidate


class Units(NamedTuple):
    observations: dict[str, list[Observation]]
    """For each measure, the units that have it."""
    repeated: bool
    findings: list[Finding]


def gather(baseline: Lane, candidate: Lane, *, unpaired: bool) -> Units:
    everything = by_name(baseline.attempts, candidate.attempts)
    units = compared(everything, unpaired=unpaired)
    if unpaired:
        both = len(units) - len(everything)
        findings = [PAIRING_IGNORED.finding(f"Both lanes have {count(both, 'unit')}.")] if both else []
    else:
        findings = [_unpaired_unit(unit) for unit in everything if not (unit.baseline and unit.candidate)]
        findings += [finding for unit in units for finding in _mismatches(unit)]
    attempts = [attempt for unit in units for attempt in unit.attempts]
    measured = [name for name in MEASURES if any(getattr(attempt, name) is not None for attempt in attempts)]
    findings += [finding for attempt in attempts for finding in _missing_values(attempt, measured)]
    return Units(observe(units, measured), are_repeated(units), findings)


def by_name(baseline: list[Attempt], candidate: list[Attempt]) -> list[Unit]:
    """Sorted, so that the order of the rows cannot move a bootstrap."""
    names = sorted({attempt.unit for attempt in baseline + candidate})
    units = {name: Unit(name, [], []) for name in names}
    for attempt in baseline:
        units[attempt.unit].baseline.append(attempt)
    for attempt in candidate:
        units[attempt.unit].candidate.append(attempt)
    return list(units.values())


def compared(units: list[Unit], *, unpaired: bool) -> list[Unit]:
    """The pairs, or else each lane's units by themselves."""
    if not unpaired:
        return [unit for unit in units if unit.baseline and unit.candidate]
    baseline = [Unit(unit.name, unit.baseline, []) for unit in units if unit.baseline]
    return baseline + [Unit(unit.name, [], unit.candidate) for unit in units if unit.candidate]


def are_repeated(units: list[Unit]) -> bool:
    return any(len(unit.baseline) > 1 or len(unit.candidate) > 1 for unit in units)


def _unpaired_unit(unit: Unit) -> Finding:
    first, absent = unit.attempts[0], "candidate" if unit.baseline else "baseline"
    return LANE_UNPAIRED.finding(
        f"`{unit.name}` has no {absent} result, and is left out.",
        first.path,
        first.line,
        fix="Add the other lane's result. If each unit was randomized to one lane, pass --unpaired.",
        severity="warning",
    )


def _mismatches(unit: Unit) -> Iterator[Finding]:
    last = unit.candidate[-1]
    if len(unit.baseline) != len(unit.candidate):
        message = (
            f"`{unit.name}` has {count(len(unit.baseline), 'attempt')} in the baseline, "
            f"and {len(unit.candidate):,} in the candidate."
        )
        yield REPEATS_UNEVEN.finding(message, last.path, last.line)
    if len(inputs := {attempt.inputs for attempt in unit.attempts if attempt.inputs}) > 1:
        yield INPUTS_DIFFER.finding(f"`{unit.name}` is from {' and '.join(sorted(inputs))}.", last.path)


def _missing_values(attempt: Attempt, measured: list[str]) -> Iterator[Finding]:
    if attempt.crashed:
        yield ATTEMPT_CRASHED.finding(f"`{attempt.unit}` crashed, and counts as a failure.", attempt.path)
    if attempt.fault:
        yield ATTEMPT_LEFT_OUT.finding(f"`{attempt.unit}` is left out: {attempt.fault}.", attempt.path)
    elif missing := [name for name in measured if getattr(attempt, name) is None]:
        message = f"`{attempt.unit}` has no {' and no '.join(missing)}."
        yield VALUE_MISSING.finding(message, attempt.path, attempt.line)


def observe(
    units: list[Unit], measures: list[str], unknown: tuple[float | None, float | None] = (None, None)
) -> dict[str, list[Observation]]:
    """`unknown` is what stands for an unknown value in each lane."""
    found: dict[str, list[Observation]] = {name: [] for name in MEASURES}
    for index, unit in enumerate(units):
        labels = None
        for measure in measures:
            old, new = _value(unit.baseline, measure, unknown[0]), _value(unit.candidate, measure, unknown[1])
            if (old is None and unit.baseline) or (new is None and unit.candidate):
                continue
            if labels is None:
                cluster = _label(unit, "cluster")
                labels = _label(unit, "stratum"), f"={cluster}" if cluster else str(index)
            found[measure].append(Observation(old, new, *labels))
    return found


def _value(attempts: list[Attempt], measure: str, unknown: float | None) -> float | None:
    if len(attempts) == 1:
        only: float | None = getattr(attempts[0], measure)
        return unknown if only is None else only
    known = [value for attempt in attempts if (value := getattr(attempt, measure)) is not None]
    if unknown is not None:
        known += [unknown] * (len(attempts) - len(known))
    if not known:
        return None
    if measure == "success":
        return math.fsum(known) / len(known)
    return math.fsum(known) if len(known) == len(attempts) else None


def _label(unit: Unit, role: str) -> str:
    label = ""
    for attempt in unit.attempts:
        found = getattr(attempt, role)
        if label and found and found != label:
            message = (
                f"The {role} of `{unit.name}` is `{found}` here, and `{label}` elsewhere. "
                f"A unit has one {role}. If these are different units, give them different names."
            )
            raise InputError("DOCUMENT-INVALID", message, attempt.path, attempt.line)
        label = label or found or ""
    return label
