"""The comparison's report. Its status says that the analysis ran, and nothing about which lane is better."""

from collections.abc import Iterator
from typing import Any

from burden.cohort.compare.analysis import Analysis, analyse, by_stratum
from burden.cohort.compare.conclusion import FEWEST_DRAWS, Conclusion, conclude
from burden.cohort.compare.grading import weigh_grading
from burden.cohort.compare.left_out import weigh_left_out
from burden.cohort.compare.model import MEASURES, Estimate, Request, shown
from burden.cohort.compare.read.lanes import Results, read_results
from burden.cohort.compare.units import gather
from burden.core.findings import Finding, Rule
from burden.core.report import Drawn, Figures, Report, Table, count
from burden.core.status import Status

INTERVAL_NARROW = Rule(
    "INTERVAL-NARROW",
    "A bootstrap over few independent draws, or over draws that all agree, is surer than it should be.",
    "Read the interval as the least doubt that there is, and add units or clusters.",
    "warning",
)

_AMPLE_DRAWS = 20
_NOTHING = Conclusion(False, None, "Nothing could be compared: no measure has results in both lanes.")


def compare_files(request: Request) -> Report:
    results = read_results(request)
    units = gather(results.baseline, results.candidate, unpaired=request.unpaired)
    design = {"unpaired": request.unpaired, "repeated": units.repeated}
    whole = analyse(units.observations, request.track, **design)
    strata = {
        name: analyse(part, request.track, **design) for name, part in by_stratum(units.observations).items()
    }
    conclusion = conclude(whole, whole.leading) if whole.leading else _NOTHING
    left_out, conclusion = weigh_left_out(results, whole, conclusion, unpaired=request.unpaired)
    regraded, conclusion = weigh_grading(results, whole, conclusion, unpaired=request.unpaired)
    data = {
        "exploratory": True,
        "paired": not request.unpaired,
        "lanes": {"baseline": results.baseline.name, "candidate": results.candidate.name},
        "columns": results.columns,
        **_statistics(whole),
        "distinguishable": conclusion.distinguishable,
        "unitsNeeded": conclusion.units_needed,
        "conclusion": conclusion.words,
        "leftOut": left_out._asdict(),
        "strata": {name: _statistics(analysis) for name, analysis in strata.items()},
    }

    def draw() -> Drawn:
        from burden.cohort.compare.figures import figures

        return figures(data)

    return Report(
        "cohort.compare",
        Status.PASS if whole.leading else Status.NOT_TESTED,
        f"An exploratory analysis{' ran' if whole.leading else ''}, not a verdict. {conclusion.words}",
        [*regraded, *results.findings, *units.findings, *_narrow_intervals(whole)],
        data,
        [_lanes_table(results, whole), _measures_table(results, whole), _strata_table(strata)],
        ["burden", "cohort", "init", "study"] if whole.leading else (),
        grouped=True,
        figures=Figures(draw),
    )


def _statistics(analysis: Analysis) -> dict[str, Any]:
    difference = analysis.difference
    return {
        "units": analysis.units[analysis.leading] if analysis.leading else 0,
        "measuredUnits": analysis.units,
        "success": {
            "baseline": analysis.rates[0]._asdict(),
            "candidate": analysis.rates[1]._asdict(),
            "difference": _difference(analysis)._asdict(),
            "pValue": difference and difference.p_value,
            "test": difference and difference.test,
        },
        **{f"{name}Ratio": ratio._asdict() for name, ratio in analysis.ratios.items()},
    }


def _difference(analysis: Analysis) -> Estimate:
    return Estimate(*analysis.difference[:3]) if analysis.difference else Estimate()


def _narrow_intervals(analysis: Analysis) -> Iterator[Finding]:
    ratios = {name: ratio for name, ratio in analysis.ratios.items() if ratio.lower is not None}
    for name in MEASURES:
        resampled = name in ratios or (name == "success" and analysis.resampled_rates)
        if resampled and analysis.draws[name] < _AMPLE_DRAWS:
            draws = count(analysis.draws[name], "independent draw")
            yield INTERVAL_NARROW.finding(f"The bootstrap of {name} rests on {draws}.")
        elif name in ratios and ratios[name].lower == ratios[name].upper:
            yield INTERVAL_NARROW.finding(f"The bootstrap of {name} has zero width.")


def _lanes_table(results: Results, analysis: Analysis) -> Table:
    lanes = (("Baseline", results.baseline), ("Candidate", results.candidate))
    rows = [
        (role, lane.name, f"{len(lane.attempts):,}", shown(rate, ".1%"))
        for (role, lane), rate in zip(lanes, analysis.rates, strict=True)
    ]
    return Table(("Lane", "Name", "Attempts", "Success (95% interval)"), rows)


def _measures_table(results: Results, analysis: Analysis) -> Table:
    rows = []
    if difference := analysis.difference:
        reading = f"p = {difference.p_value:.3g}, {difference.test} test"
        rows.append(("success", "Success difference", shown(_difference(analysis), "+.1%"), reading))
    for name, ratio in analysis.ratios.items():
        if analysis.units[name]:
            side = "lower" if (ratio.estimate or 0) < 1 else "higher"
            doubt = "too few to tell" if analysis.draws[name] < FEWEST_DRAWS else "cannot tell"
            reading = f"the candidate's is {side}" if conclude(analysis, name).distinguishable else doubt
            rows.append((name, f"{name.title()} ratio", shown(ratio, ".2f"), reading))
    return Table(
        ("Candidate to baseline", "From", "Units", "Estimate (95% interval)", "Reading"),
        [(title, results.columns[name], f"{analysis.units[name]:,}", *rest) for name, title, *rest in rows],
    )


def _strata_table(strata: dict[str, Analysis]) -> Table:
    rows = [
        (
            name,
            f"{max(analysis.units.values()):,}",
            shown(_difference(analysis), "+.1%"),
            *(shown(ratio, ".2f") for ratio in analysis.ratios.values()),
        )
        for name, analysis in strata.items()
    ]
    return Table(("Stratum", "Units", "Success difference", "Time ratio", "Cost ratio"), rows)
