"""How many units a study needs, and its chance of PROMOTE, by seeded simulation."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from burden.cohort.study.design.assumptions import ASSUMPTIONS, LOCK_KEYS, LOCKS, METRIC_OF, SHAPES
from burden.cohort.study.design.pilot import Pilot
from burden.cohort.study.design.power import (
    STUDIES,
    Chance,
    Population,
    Requirements,
    assumed_populations,
    chance_at,
)
from burden.cohort.study.limits import in_words, limits_of
from burden.cohort.study.model import Design
from burden.core.findings import Finding, Rule, has_error
from burden.core.report import Report, Table, count
from burden.core.status import pass_if

# Multiples of the least size: from 200 units, these are 200, 250, ... 5,000.
STEPS = (1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5, 7.5, 10, 15, 25)
# The table goes on for this many sizes after the one that is enough.
FURTHER_ROWS = 2
# The limits on time and cost are tried at these multiples of themselves.
LIMIT_SCALES = (0.5, 1, 2, 4)
# A limit is loose if it takes this much off the chance.
LOOSE = 0.1

UNREACHABLE = Rule(
    "DESIGN-UNREACHABLE",
    "If the assumptions hold, no simulated size has the chance of passing that was asked for.",
    "Improve the candidate on the metric that binds. To go ahead at a lower chance, pass --units.",
)
UNDERPOWERED = Rule(
    "DESIGN-UNDERPOWERED",
    "The size that was asked about has less than the wanted chance of passing.",
    "Leave out --units to find a size that is enough, or accept this chance.",
    "warning",
)
OPTIMISTIC = Rule(
    "DESIGN-OPTIMISTIC",
    "The simulation takes its inputs for the truth, and a rare event that they leave out would mean HOLD.",
    f"Run it again with rates that you could believe for {', '.join(lock.flag for lock in LOCKS)}.",
    "note",
)
PILOT_INCOMPLETE = Rule(
    "DESIGN-PILOT-INCOMPLETE",
    "The pilot is incomplete, so a value rests on only some of its units, or is a default.",
    "Record what the pilot still owes, or state each value with its flag.",
    "warning",
)
LIMIT_LOOSE = Rule(
    "DESIGN-LIMIT-LOOSE",
    "The verdict allows for one unit that takes its whole limit, so a loose limit costs power.",
    "Tighten `limits` as far as the candidate's real work allows, or use more units.",
    "warning",
)
LIMIT_ASSUMED = Rule(
    "DESIGN-LIMIT-ASSUMED",
    "What a time limit costs depends on the baseline's mean time, which is not known yet.",
    "Pass --pilot, or divide the limit by the mean that you expect and pass that as --time-limit.",
    "note",
)


class DesignRequest(NamedTuple):
    requirements: Requirements
    stated: Mapping[str, float]
    """By the key of an assumption. These take the place of the pilot's."""
    pilot: Pilot | None
    power: float
    units: int | None
    seed: int


def design(request: DesignRequest) -> tuple[Report, Design | None]:
    """There is no design when no size is enough."""
    values, sources, populations = _inputs(request)
    limits = _limits(request, values, sources)
    request = request._replace(requirements=request.requirements._replace(limits=limits))
    rows = _search(request, populations)
    chosen = next(
        (row for row in rows if row.units == request.units),
        next((row for row in rows if row.promote >= request.power), max(rows, key=lambda row: row.promote)),
    )
    scaled = {scale: _with_limits(scale, chosen.units, request, populations) for scale in LIMIT_SCALES}
    findings = [
        *_findings(request, chosen, values, sources),
        *_limit_findings(request, populations, rows[0], sources),
    ]
    found = not has_error(findings)
    basis = "at assumed rates"
    if pilot := request.pilot:
        basis = f"from a {'synthetic ' if pilot.synthetic else ''}pilot of {count(pilot.units, 'unit')}"
    method = f"Simulation of {STUDIES:,} studies at each size, {basis}"
    answer = f"{count(chosen.units, 'unit')}, with a chance of PROMOTE of {chosen.promote:.1%}"
    if not found and request.units is None:
        answer = f"no size up to {rows[-1].units:,} units is enough"
    data = {
        "simulation": True,
        "method": method,
        "units": chosen.units if found else None,
        "chance": chosen.promote if found else None,
        "power": request.power,
        "binds": _binds(chosen),
        "seed": request.seed,
        "assumptions": values,
        "sources": sources,
        "sizes": [{"units": row.units, "chance": row.promote, "binds": _binds(row)} for row in rows],
        "limits": [{"scale": scale, "chance": chance} for scale, chance in scaled.items()],
    }
    tables = [
        _sizes_table(rows),
        _limits_table(scaled, values, chosen),
        _inputs_table(values, sources, chosen),
    ]
    headline = f"Simulation {basis}, not a result: {answer}."
    report = Report("cohort.design", pass_if(found), headline, findings, data, tables)
    return report, Design(1, method, chosen.units, chosen.promote, values, request.seed) if found else None


def _inputs(request: DesignRequest) -> tuple[dict[str, float], dict[str, str], list[Population]]:
    """Each value in use, where it comes from, and the units to draw."""
    stated, pilot = request.stated, request.pilot or Pilot(0, {})
    values = {one.key: stated.get(one.key, one.default) for one in ASSUMPTIONS}
    sources = {key: "stated" if key in stated else "default" for key in values}
    complete = {}
    for name, column in pilot.measures.items():
        known = [pair for pair in column if pair]
        total = math.fsum(bottom for _, bottom in known)
        if total and ("cost" if name == "tokens" else name) not in stated:
            values[name] = math.fsum(top for top, _ in known) / total
            sources[name] = "pilot" if len(known) == pilot.units else "part of the pilot"
            if len(known) == pilot.units:
                complete[name] = known
    # What only some units have gives its level to an assumed shape. The rest is resampled as it is.
    populations = assumed_populations(values)
    if complete:
        populations.append(Population(complete, [1] * pilot.units))
    for shape, level in SHAPES.items():
        if level in complete:
            del values[shape.key], sources[shape.key]
    return values, sources, populations


def _limits(request: DesignRequest, values: dict[str, float], sources: dict[str, str]) -> dict[str, float]:
    """By measure. Where no flag gives one, the study's own takes the default's place in `values`."""
    limits = {"timeRatio": values["timeLimit"], "cost": values["costLimit"], "tokens": values["costLimit"]}
    if study := request.requirements.study:
        sealed = limits_of(study)
        limits["fidelity"] = sealed.claims or 0
        if sources["costLimit"] == "default":
            limits |= {"cost": sealed.usd / study.budgets.usd, "tokens": sealed.tokens / study.budgets.tokens}
            values["costLimit"], sources["costLimit"] = max(limits["cost"], limits["tokens"]), "study"
        times = [pair[1] for pair in request.pilot.measures["timeRatio"] if pair] if request.pilot else []
        if sources["timeLimit"] == "default" and (total := math.fsum(times)):
            limits["timeRatio"] = values["timeLimit"] = sealed.seconds * len(times) / total
            sources["timeLimit"] = "study and pilot"
    if "tokens" not in values:
        limits["cost"] = values["costLimit"]
    return limits


def _with_limits(
    scale: float, units: int, request: DesignRequest, populations: Sequence[Population]
) -> float:
    limits = {
        name: limit if name == "fidelity" else limit * scale
        for name, limit in request.requirements.limits.items()
    }
    return chance_at(units, populations, request.requirements._replace(limits=limits), request.seed).promote


def _limit_findings(
    request: DesignRequest, populations: Sequence[Population], first: Chance, sources: Mapping[str, str]
) -> Iterator[Finding]:
    free = _with_limits(0, first.units, request, populations)
    if free - first.promote >= LOOSE:
        yield LIMIT_LOOSE.finding(
            f"At {first.units:,} units, allowing for the limits on time and cost takes the chance of PROMOTE "
            f"from {free:.1%} to {first.promote:.1%}."
        )
    if (study := request.requirements.study) and sources["timeLimit"] == "default":
        limits, times = limits_of(study), request.requirements.limits["timeRatio"]
        yield LIMIT_ASSUMED.finding(
            f"The limit of {in_words(limits)['seconds']} is taken to be {times:g} times the baseline's mean. "
            f"If the baseline takes under {limits.seconds / times:,g} s a unit, the chance is lower."
        )


def _search(request: DesignRequest, populations: Sequence[Population]) -> list[Chance]:
    def at(units: int) -> Chance:
        return chance_at(units, populations, request.requirements, request.seed)

    if request.units is not None:
        return [at(request.units)]
    rows: list[Chance] = []
    for step in STEPS:
        rows.append(at(math.ceil(step * request.requirements.least_units)))
        if any(row.promote >= request.power for row in rows[:-FURTHER_ROWS]):
            break
    return rows


def _findings(
    request: DesignRequest, chosen: Chance, values: Mapping[str, float], sources: Mapping[str, str]
) -> Iterator[Finding]:
    least = request.requirements.least_units
    if chosen.units < least:
        message = f"PROMOTE needs at least {least:,} units, whatever the results."
        yield UNREACHABLE.finding(message, fix=f"Pass --units {least} or more, or leave it out.")
    elif chosen.promote < request.power:
        chance = f"{chosen.promote:.1%}, at {chosen.units:,} units, and {request.power:.1%} is wanted."
        why = _why(chosen, values, request.requirements)
        if request.units is None:
            yield UNREACHABLE.finding(f"The best chance is {chance} {why}")
        else:
            yield UNDERPOWERED.finding(f"The chance is {chance} {why}")
    lacking = [key for key in METRIC_OF if sources.get(key) in ("default", "part of the pilot")]
    if request.pilot and lacking:
        yield PILOT_INCOMPLETE.finding(f"Some or all of its units lack: {', '.join(lacking)}.")
    no_lock_breaks = not any(values[key] or sources[key] == "stated" for key in LOCK_KEYS)
    if no_lock_breaks and chosen.promote >= request.power:
        left = chosen.promote * 0.999**chosen.units
        yield OPTIMISTIC.finding(
            f"No unit is taken to break a hard lock. If 1 in 1,000 did, the chance would be {left:.1%}."
        )


def _why(chosen: Chance, values: Mapping[str, float], requirements: Requirements) -> str:
    if (name := chosen.binding) is None:
        return ""
    threshold, value = requirements.thresholds[METRIC_OF[name]], values[name]
    binds = f"{METRIC_OF[name]} binds, with {name} at {value:.4g}"
    if name in LOCK_KEYS or threshold.floor is None:
        return f"{binds}. One such unit means HOLD, so the chance falls as the study grows."
    levels = {
        "floor": threshold.floor,
        **({"target": threshold.target} if requirements.targets_decide else {}),
    }
    for kind, level in levels.items():
        if threshold.meets(level, value):
            return f"{binds}. That is no better than its {kind} of {level:g}, so more units cannot help."
    return f"{binds} and a floor of {threshold.floor:g}."


def _binds(row: Chance) -> str | None:
    return METRIC_OF[row.binding] if row.binding else None


def _sizes_table(rows: Sequence[Chance]) -> Table:
    cells = [(f"{row.units:,}", f"{row.promote:.1%}", _binds(row) or "") for row in rows]
    return Table(("Units", "Chance of PROMOTE", "Binds"), cells)


def _limits_table(scaled: Mapping[float, float], values: Mapping[str, float], chosen: Chance) -> Table:
    cells = [
        (
            f"{scale * values['timeLimit']:.3g} x the baseline's mean",
            f"{scale * values['costLimit']:.3g} x the budget",
            f"{chance:.1%}",
        )
        for scale, chance in scaled.items()
    ]
    return Table(("Time limit", "Cost limit", f"Chance of PROMOTE at {chosen.units:,}"), cells)


def _inputs_table(values: Mapping[str, float], sources: Mapping[str, str], chosen: Chance) -> Table:
    alone = {name: f"{chance:.1%}" for name, chance in chosen.by_measure.items()}
    cells = [(key, f"{value:.4g}", sources[key], alone.get(key, "")) for key, value in values.items()]
    return Table(("Input", "Value", "From", f"Chance of meeting it at {chosen.units:,}"), cells)
