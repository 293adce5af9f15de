"""Advice on the size and the looks of a `better` or `no-worse` study. Nothing of it is sealed."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from burden.cohort.study.design.assumptions import CORRELATION, GAIN
from burden.cohort.study.design.paired_power import STUDIES, Power, correlation_of, power_of, rates_of
from burden.cohort.study.design.pilot import Pilot
from burden.cohort.study.design.sizing import FURTHER_ROWS, UNDERPOWERED, UNREACHABLE
from burden.core.findings import Finding, has_error
from burden.core.report import Report, Table, count
from burden.core.status import pass_if

SIZES = (10, 15, 20, 25, 30, 40, 50, 60, 80, 100, 125, 150, 200, 250, 300, 400, 500, 750, 1000, 1500, 2000)
# Before this, a look cannot decide `better` even if the candidate alone solves every unit.
_EARLIEST_LOOK = 10


class Question(NamedTuple):
    margin: float | None
    """None for `better`."""
    looks: Sequence[int]
    """The interim ones. A size has those below it."""
    stated: Mapping[str, float]
    pilot: Pilot | None
    power: float
    units: int | None
    seed: int
    study_units: int = 0
    """How many the study has so far."""

    @property
    def goal(self) -> str:
        return "BETTER" if self.margin is None else "NO-WORSE"


def advise(question: Question) -> Report:
    values, sources = _inputs(question)
    success, baseline = values["success"], values["baselineSuccess"]
    rates = rates_of(success, baseline, values["correlation"])
    values["correlation"] = correlation_of(success, baseline, success - rates.only_candidate)

    def at(units: int, looks: Sequence[int] = question.looks) -> Power:
        schedule = [*(look for look in looks if look < units), units]
        return power_of(rates, schedule, question.margin, question.seed)

    can_pass = round(success - baseline + (question.margin or 0), 12) > 0
    rows: list[Power] = []
    for units in [question.units] if question.units else SIZES if can_pass else SIZES[:1]:
        rows.append(at(units))
        if any(row.chance >= question.power for row in rows[:-FURTHER_ROWS]):
            break
    chosen = next((row for row in rows if row.chance >= question.power), rows[-1])
    units = chosen.looks[-1]
    own = at(question.study_units) if question.study_units and not question.units else None
    if own and own not in rows:
        rows = sorted([*rows, own], key=lambda row: row.looks[-1])
    schedules = [at(units, looks) for looks in _schedules(chosen)]

    findings = list(_findings(question, chosen, own, can_pass, baseline))
    found = not has_error(findings)
    basis = "at assumed rates"
    if pilot := question.pilot:
        basis = f"from a {'synthetic ' if pilot.synthetic else ''}pilot of {count(len(pilot.pairs), 'unit')}"
    answer = f"{count(units, 'unit')}, with a chance of {question.goal} of {chosen.chance:.1%}"
    data = {
        "simulation": True,
        "method": f"Simulation of {STUDIES:,} studies at each size, {basis}",
        "decides": question.goal.lower(),
        "margin": question.margin,
        "units": units if found else None,
        "chance": chosen.chance if found else None,
        "power": question.power,
        "seed": question.seed,
        "assumptions": values,
        "sources": sources,
        "sizes": [_as_data(row) for row in rows],
        "schedules": [_as_data(row) for row in schedules] if found else [],
    }
    inputs = [(key, f"{value:.4g}", sources[key]) for key, value in values.items()]
    tables = [_table(rows, question), _table(schedules, question)] if found else []
    tables.append(Table(("Input", "Value", "From"), inputs))
    headline = f"Simulation {basis}, not a result: {answer if found else 'no size is enough'}."
    return Report("cohort.design", pass_if(found), headline, findings, data, tables)


def _inputs(question: Question) -> tuple[dict[str, float], dict[str, str]]:
    """Each value in use, and where it comes from."""
    measured: dict[str, float] = {}
    if question.pilot:
        pairs = question.pilot.pairs
        success, baseline = map(fmean, zip(*pairs, strict=True))
        correlation = correlation_of(success, baseline, fmean(map(all, pairs)))
        measured = {"success": success, "baselineSuccess": baseline, "correlation": correlation}
    known = {**measured, **question.stated}
    gain = GAIN if question.margin is None else 0
    baseline = known.get("baselineSuccess", max(0, round(known.get("success", 0.5 + gain) - gain, 12)))
    defaults = {"success": min(1, round(baseline + gain, 12)), "baselineSuccess": baseline}
    values = defaults | {"correlation": CORRELATION} | known
    sources = dict.fromkeys(values, "default") | dict.fromkeys(measured, "pilot")
    return values, sources | dict.fromkeys(question.stated, "stated")


def _schedules(chosen: Power) -> list[tuple[int, ...]]:
    """The study's own interim looks, none, one halfway, and one each quarter."""
    *own, units = chosen.looks
    even = [
        tuple(look for part in range(1, parts) if (look := units * part // parts) >= _EARLIEST_LOOK)
        for parts in (1, 2, 4)
    ]
    return sorted({tuple(own), *even}, key=lambda looks: (len(looks), looks))


def _findings(
    question: Question, chosen: Power, own: Power | None, can_pass: bool, baseline: float
) -> Iterator[Finding]:
    def chance(row: Power) -> str:
        return f"{row.chance:.1%}, at {count(row.looks[-1], 'unit')}, and {question.power:.1%} is wanted."

    fix = "Check the rates. To go ahead at a lower chance, pass --units."
    if question.margin and baseline <= question.margin:
        message = "A candidate that solves nothing is within this margin, so the verdict holds such a study."
        yield UNREACHABLE.finding(message, fix="Use a margin under the baseline's success, or decide better.")
    elif not can_pass and not question.units:
        behind = "no better than the baseline" if question.margin is None else "behind by the margin or more"
        yield UNREACHABLE.finding(f"At these rates the candidate is {behind}. No size can help.", fix=fix)
    elif chosen.chance < question.power and question.units:
        yield UNDERPOWERED.finding(f"The chance is {chance(chosen)}")
    elif chosen.chance < question.power:
        yield UNREACHABLE.finding(f"The chance is still {chance(chosen)}", fix=fix)
    elif own and own.chance < question.power:
        fix = f"Use {chosen.looks[-1]:,} units, or accept this chance."
        yield UNDERPOWERED.finding(f"As the study is, the chance is {chance(own)}", fix=fix)


def _as_data(row: Power) -> dict[str, Any]:
    *looks, units = row.looks
    return {
        "units": units,
        "looks": looks,
        "chance": row.chance,
        "worse": row.worse,
        "meanUnits": row.mean_units,
    }


def _table(rows: Sequence[Power], question: Question) -> Table:
    cells = [
        (
            f"{row.looks[-1]:,}",
            ", ".join(map(str, row.looks[:-1])) or "none",
            f"{row.chance:.1%}",
            f"{row.worse:.1%}",
            f"{row.mean_units:,.0f}",
        )
        for row in rows
    ]
    return Table(("Units", "Looks", f"Chance of {question.goal}", "Of WORSE", "Mean units run"), cells)
