"""The verdict on a `better` or `no-worse` study, as a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from burden.cohort.study.design import paired
from burden.cohort.study.kinds import margin_of
from burden.cohort.study.limits import as_json
from burden.cohort.study.model import LANES, LaneName, Study
from burden.cohort.study.unseen import cutoff_of, may_be_seen
from burden.cohort.verdict.integrity import head_of, is_synthetic
from burden.cohort.verdict.judge import SUPERSEDED, Verdict
from burden.cohort.verdict.looks import Comparison, Look, counts_of
from burden.cohort.verdict.outcomes import total_of
from burden.cohort.verdict.pairs import METERS, Pair
from burden.cohort.verdict.reasons import placed
from burden.core.report import Closing, Drawn, Figures, Report, Table, count
from burden.core.status import Status

_LANE_ROWS = {
    "solved": ("Solved", "{:,}"),
    "doubted": ("Results in doubt", "{:,}"),
    "timedOut": ("Stopped at a limit", "{:,}"),
    "crashed": ("Crashed", "{:,}"),
    "timePerSolved": ("Seconds per solved unit", "{:,.1f}"),
    "costPerSolved": ("Cost per solved unit", "${:,.4f}"),
    "modelCostPerSolved": ("  the model's part", "${:,.4f}"),
    "tokensPerSolved": ("Tokens per solved unit", "{:,.0f}"),
}
_PARTS = {
    "unseen": "Dated after the training cutoff",
    "seen": "May have been seen in training",
    "afterLook": "After the last look",
}


def comparison_report(verdict: Verdict, comparison: Comparison, folder: Path) -> Report:
    cohort, study, look = verdict.cohort, verdict.ledger_index.study, comparison.last
    judged = [pair for pair in comparison.pairs if pair.sides]
    counted = look.pairs if look else judged
    lanes, parts = {name: _lane(counted, name) for name in LANES}, _parts(study, counted, judged)
    looks, synthetic = [_look(one) for one in comparison.taken], is_synthetic(cohort)
    data = {
        "outcome": verdict.outcome,
        "decides": study.decides,
        "margin": margin_of(study),
        "study": study.id,
        "units": len(comparison.pairs),
        "completeUnits": sum(not pair.missing for pair in comparison.pairs),
        "synthetic": synthetic,
        "limits": as_json(cohort.preregistration),
        "looks": looks,
        "nextLook": comparison.next_size,
        "lanes": lanes,
        "apart": parts,
        "seen": [pair.unit.id for pair in comparison.pairs if may_be_seen(study, pair.unit)],
        "retired": verdict.ledger_index.replacements,
        "preregistrationSha256": cohort.digest,
        "ledgerSha256": head_of(cohort),
    }
    headline = f"{verdict.outcome}: {study.candidate.id} against {study.baseline.id}, {_how_far(comparison)}."
    headline += f" The margin is {100 * study.margin:g} points." if study.margin else ""
    headline += " This is a synthetic study." if synthetic else ""
    if any(one.code == SUPERSEDED.code for one in verdict.findings):
        headline += " These are earlier figures, and later receipts hold the study."
    tables = [
        _looks_table(looks, synthetic),
        _conditions_table(looks[-1]["conditions"] if looks else {}),
        _lanes_table(lanes, len(counted)),
        _parts_table(parts),
        Table(("Ledger", "Head"), [(count(len(cohort.entries), "receipt"), head_of(cohort))]),
    ]
    lacks_evidence = comparison.next_size is not None and verdict.status is not Status.FAIL

    def draw() -> Drawn:
        from burden.cohort.verdict.report.figures import look_figures

        return look_figures(looks, margin_of(study), synthetic)

    return Report(
        "cohort.evaluate",
        verdict.status,
        headline,
        placed(folder, verdict.findings),
        data,
        tables,
        ("burden", "cohort", "status", str(folder)) if lacks_evidence else (),
        grouped=True,
        closing=Closing("notShown", "What this does not show", _not_shown(study, comparison)),
        figures=Figures(draw),
    )


def _points(value: float) -> str:
    return f"{100 * value:+.1f}"


def _how_far(comparison: Comparison) -> str:
    whole = count(len(comparison.pairs), "unit")
    if comparison.next_size is not None:
        complete = sum(not pair.missing for pair in comparison.needed)
        return f"with {complete:,} of the next look's {count(comparison.next_size, 'unit')} complete"
    size = len(comparison.needed)
    return f"on {whole}" if size == len(comparison.pairs) else f"stopped early at {size:,} of {whole}"


def _look(look: Look) -> dict[str, Any]:
    units, wins, losses = counts_of(look.pairs, None)
    lanes = [_lane(look.pairs, name) for name in LANES]
    conditions = {
        key: {
            "status": one.status,
            "estimate": lanes[0][key] / lanes[1][key]
            if lanes[0][key] is not None and lanes[1][key]
            else None,
            "lower": one.lower,
            "upper": one.upper,
            "atMost": one.at_most,
        }
        for key, one in look.conditions.items()
    }
    return {
        "units": units,
        "onlyCandidate": wins,
        "onlyBaseline": losses,
        "difference": (wins - losses) / units,
        "lower": paired.lower_bound(counts_of(look.pairs, "candidate"), look.level),
        "upper": 0.0 - paired.lower_bound(counts_of(look.pairs, "baseline").swapped, look.level),
        "level": look.level,
        "shows": look.shows,
        "conditions": conditions,
    }


def _lane(pairs: Sequence[Pair], name: LaneName) -> dict[str, Any]:
    """The baseline is not charged for faults. None is unknown, or no unit was solved."""
    sides = [pair.sides[name] for pair in pairs]
    solved = sum(side.solved for side in sides)
    used = [side.spent if name == "candidate" else side.own for side in sides]
    totals = {key: total_of(one[key] for one in used) for key in METERS}
    return {
        "units": len(sides),
        "solved": solved,
        "doubted": sum(bool(side.doubt) for side in sides),
        "timedOut": sum(side.ended == "timed-out" for side in sides),
        "crashed": sum(side.ended == "crashed" for side in sides),
        **{key: total / solved if solved and total is not None else None for key, total in totals.items()},
    }


def _parts(study: Study, counted: Sequence[Pair], judged: Sequence[Pair]) -> dict[str, dict[str, int]]:
    parts: dict[str, Sequence[Pair]] = {}
    if cutoff_of(study):
        parts["unseen"] = [pair for pair in counted if not may_be_seen(study, pair.unit)]
        parts["seen"] = [pair for pair in counted if may_be_seen(study, pair.unit)]
    if later := judged[len(counted) :]:
        parts["afterLook"] = later
    if len(strata := sorted({pair.unit.stratum for pair in counted})) > 1:
        parts |= {f"stratum {name}": [one for one in counted if one.unit.stratum == name] for name in strata}
    return {
        key: {"units": len(pairs), **{name: sum(one.sides[name].solved for one in pairs) for name in LANES}}
        for key, pairs in parts.items()
    }


def _looks_table(looks: Sequence[dict[str, Any]], synthetic: bool) -> Table:
    rows = [
        (
            count(one["units"], "unit"),
            f"{one['onlyCandidate']:,}",
            f"{one['onlyBaseline']:,}",
            _points(one["difference"]),
            f"{_points(one['lower'])} to {_points(one['upper'])} ({100 - 200 * one['level']:.4g}%)",
        )
        for one in looks
    ]
    title = "Look (synthetic)" if synthetic else "Look"
    return Table((title, "Only the candidate", "Only the baseline", "Difference, points", "Interval"), rows)


def _conditions_table(conditions: dict[str, dict[str, Any]]) -> Table:
    figures = ("estimate", "lower", "upper", "atMost")
    rows = [
        (key, one["status"], *("-" if one[name] is None else f"{one[name]:.3f}" for name in figures))
        for key, one in conditions.items()
    ]
    return Table(("Condition", "Status", "Over the baseline's", "From", "To", "Allowed"), rows)


def _lanes_table(lanes: dict[LaneName, dict[str, Any]], units: int) -> Table:
    always = ("solved", "timePerSolved", "costPerSolved")
    rows = [
        (title, *("-" if lanes[name][key] is None else form.format(lanes[name][key]) for name in LANES))
        for key, (title, form) in _LANE_ROWS.items()
        if units and (key in always or any(lanes[name][key] for name in LANES))
    ]
    return Table((f"On {count(units, 'unit')}", "Candidate", "Baseline"), rows)


def _parts_table(parts: dict[str, dict[str, int]]) -> Table:
    rows = [
        (_PARTS.get(key, f"In the {key}"), *(f"{number:,}" for number in one.values()))
        for key, one in parts.items()
    ]
    return Table(("Apart", "Units", "Candidate solved", "Baseline solved"), rows)


def _not_shown(study: Study, comparison: Comparison) -> list[str]:
    lines = [
        "That the candidate can replace a person. Solved means that a unit's hidden tests pass: no review, "
        "claim, merge, revert or later defect had to be checked.",
        "How either lane does on other work, or with other limits.",
    ]
    if margin := margin_of(study):
        lines.append(f"That the lanes are equal. No worse allows a shortfall of {100 * margin:g} points.")
    stated = study.conditions
    free = [] if stated and stated.cost_per_solved else ["cheaper"]
    free += [] if stated and stated.time_per_solved else ["faster"]
    if free:
        lines.append(f"That it is {' or '.join(free)}. Only a figure with a condition is tested.")
    if not all(study.lane(name).training_cutoff for name in LANES if study.lane(name).kind == "agent"):
        lines.append("That the units were new to the models. Not every lane states a `trainingCutoff`.")
    elif any(may_be_seen(study, pair.unit) for pair in comparison.needed):
        lines.append("That the outcome holds on unseen units alone. It counts those that may have been seen.")
    if comparison.next_size is None and len(comparison.needed) < len(comparison.pairs):
        lines.append("How large the difference is. A study that stops early tends to overstate it.")
    return lines
