"""What a preregistration must be, whatever the results. `freeze` and `evaluate` both hold it to these."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from burden.cohort.study.assessors import judge_problems
from burden.cohort.study.kinds import could_pass, misused_keys
from burden.cohort.study.model import LANES, Preregistration, Study, Unit
from burden.cohort.study.order import draw_first_lanes
from burden.cohort.study.thresholds import LEAST_UNITS, LEAST_WINDOW_DAYS, STANDARD
from burden.cohort.verdict.reasons import Reason, of_study
from burden.core.findings import Finding, Rule
from burden.core.report import count
from burden.core.status import Status

THRESHOLD_WEAK = Rule(
    "THRESHOLD-WEAK",
    "A study may tighten a threshold, but one that loosens it can be made to promote anything.",
    "Remove the setting, or make it stricter than the standard.",
)
UNIT_REPEATED = Rule(
    "UNIT-REPEATED",
    "A seed, retry or copy of a task is no new evidence, whatever its id.",
    "Keep one, and write another task in the place of the copy.",
)
COHORT_UNDERSIZED = Rule(
    "COHORT-UNDERSIZED",
    f"To promote takes {LEAST_UNITS} units and all that the design asks for. Each stratum needs its minimum.",
    "Treat this study as a pilot. `burden cohort design --pilot` sizes a new one, which needs fresh units.",
)
DESIGN_MISSING = Rule(
    "DESIGN-MISSING",
    "A study whose size was never worked out cannot say what it was able to show.",
    "Run `burden cohort design DIR` before the freeze.",
)
STUDY_INVALID = Rule(
    "STUDY-INVALID",
    "The study does not agree with itself, so its lanes, strata or order cannot be told apart.",
    "Correct the study, and freeze it as a new cohort.",
)
VERIFIER_NOT_DISTINCT = Rule(
    "VERIFIER-NOT-DISTINCT",
    "Nobody can verify or review work that they had a hand in.",
    "Have another of the study's assessors judge it, and record that as a correction.",
)


def broken(preregistration: Preregistration) -> list[Finding]:
    """What no result can mend. A pilot is not among it."""
    return [reason.finding for reason in study_reasons(preregistration) if reason.status is Status.FAIL]


def study_reasons(preregistration: Preregistration) -> Iterator[Reason]:
    yield from _weak_thresholds(preregistration.study)
    yield from _repeated_units(preregistration.units)
    yield from _inconsistencies(preregistration)
    yield from _size(preregistration)


def is_pilot(preregistration: Preregistration) -> bool:
    size = sum(not unit.reserve for unit in preregistration.units)
    return preregistration.study.promotes and size < LEAST_UNITS


def same_name(one: str, other: str) -> bool:
    return one.strip().casefold() == other.strip().casefold()


def _weak_thresholds(study: Study) -> Iterator[Reason]:
    for key, asked in study.thresholds.items():
        threshold = STANDARD[key]
        floor = threshold.target if threshold.floor is None else threshold.floor
        for name, value, standard in (
            ("target", asked.target, threshold.target),
            ("floor", asked.floor, floor),
        ):
            if value is not None and not threshold.meets(value, standard):
                message = f"The {name} of {key} is {value:g}, which is looser than {standard:g}."
                yield of_study(THRESHOLD_WEAK, message, f"/study/thresholds/{key}/{name}")
    if study.window_days < LEAST_WINDOW_DAYS:
        message = f"The window is {count(study.window_days, 'day')}, not {LEAST_WINDOW_DAYS}."
        yield of_study(THRESHOLD_WEAK, message, "/study/windowDays")
    if study.critical_regressions_allowed:
        message = "The study allows a critical regression."
        yield of_study(THRESHOLD_WEAK, message, "/study/criticalRegressionsAllowed")


def _repeated_units(units: list[Unit]) -> Iterator[Reason]:
    """Tasks may share a base, a stock brief or a general oracle, but not two of them."""
    first: dict[tuple[str, ...], Unit] = {}
    for index, unit in enumerate(units):
        parts = (("base", unit.base), ("brief", unit.brief), ("oracle", unit.oracle))
        marks = [("id", unit.id), *((f"{a} and {b}", x, y) for (a, x), (b, y) in combinations(parts, 2))]
        if mark := next((mark for mark in marks if mark in first), None):
            message = f"{unit.id} has the same {mark[0]} as {first[mark].id}."
            yield of_study(UNIT_REPEATED, message, f"/units/{index}")
        first |= {mark: unit for mark in marks if mark not in first}


def _inconsistencies(preregistration: Preregistration) -> Iterator[Reason]:
    study = preregistration.study
    if study.candidate.kind != "agent":
        yield of_study(STUDY_INVALID, "The candidate must be an agent.", "/study/candidate/kind")
    if same_name(study.candidate.id, study.baseline.id):
        yield of_study(STUDY_INVALID, "Both lanes have the same id.", "/study/baseline/id")
    for key, rows in (("strata", study.strata), ("assessors", study.assessors)):
        for name, times in Counter(row.id for row in rows).items():
            if times > 1:
                yield of_study(STUDY_INVALID, f"`{key}` lists {name} twice.", f"/study/{key}")
    for index, assessor in enumerate(study.assessors):
        if any(same_name(assessor.id, study.lane(name).id) for name in LANES):
            message = f"{assessor.id} is both a lane and an assessor."
            yield of_study(VERIFIER_NOT_DISTINCT, message, f"/study/assessors/{index}")
    for key, message in misused_keys(study, sum(not unit.reserve for unit in preregistration.units)):
        yield of_study(STUDY_INVALID, message, f"/study/{key}")
    for message, pointer in judge_problems(study):
        yield of_study(STUDY_INVALID, message, f"/study{pointer}")
    if preregistration.first_lane != draw_first_lanes(study.seed, preregistration.units):
        yield of_study(STUDY_INVALID, "The lanes' order is not the one that the seed draws.", "/firstLane")


def _size(preregistration: Preregistration) -> Iterator[Reason]:
    study, design = preregistration.study, preregistration.design
    sizes = Counter(unit.stratum for unit in preregistration.units if not unit.reserve)
    total, declared = sizes.total(), {stratum.id for stratum in study.strata}
    for name in sorted({unit.stratum for unit in preregistration.units} - declared if declared else ()):
        message = f"Units of `{name}` are pooled with the rest: it is not one of the study's strata."
        finding = of_study(COHORT_UNDERSIZED, message, "/study/strata").finding
        yield Reason(Status.FAIL, finding._replace(fix="List it in `strata`, with its own minimum."))
    needed = max(LEAST_UNITS, design.units if design else 0) if study.promotes else 0
    if not study.promotes and not could_pass(study, total):
        message = f"With {count(total, 'unit')}, not even a candidate that alone solves them all can pass."
        finding = of_study(COHORT_UNDERSIZED, message, "/units").finding
        yield Reason(
            Status.NOT_TESTED, finding._replace(fix="Treat it as a pilot. A new study needs more units.")
        )
    if total < needed:
        message = f"The cohort has {count(total, 'unit')}, and needs {needed:,}."
        yield of_study(COHORT_UNDERSIZED, message, "/units", Status.NOT_TESTED)
    for index, stratum in enumerate(study.strata):
        minimum = max(stratum.minimum, LEAST_UNITS if stratum.primary else 0)
        if sizes[stratum.id] < minimum and not (len(study.strata) == 1 and total < needed):
            message = f"`{stratum.id}` has {count(sizes[stratum.id], 'unit')}, and needs {minimum:,}."
            yield of_study(COHORT_UNDERSIZED, message, f"/study/strata/{index}", Status.NOT_TESTED)
    if design is None and study.promotes:
        # A pilot is how the design gets its rates.
        status = Status.NOT_TESTED if is_pilot(preregistration) else Status.FAIL
        yield of_study(DESIGN_MISSING, "The study has no sample-size design.", "/design", status)
