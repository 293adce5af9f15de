"""A verdict as a report."""

from pathlib import Path
from typing import Any

import msgspec

from burden.cohort.study.model import MetricKey
from burden.cohort.study.rules import is_pilot
from burden.cohort.study.unseen import cutoff_of, may_be_seen
from burden.cohort.verdict.floors import Judged, Scope, shown
from burden.cohort.verdict.integrity import head_of, is_synthetic
from burden.cohort.verdict.judge import SUPERSEDED, Verdict
from burden.cohort.verdict.metrics import BOOTSTRAPPED, rate
from burden.cohort.verdict.outcomes import Outcome
from burden.cohort.verdict.reasons import placed
from burden.cohort.verdict.report.comparison import comparison_report
from burden.cohort.verdict.report.secondary_metrics import secondary_metrics_of, secondary_metrics_table
from burden.core.report import Drawn, Figures, Report, Table, count
from burden.core.status import Status


def verdict_report(verdict: Verdict, folder: Path) -> Report:
    if verdict.comparison:
        return comparison_report(verdict, verdict.comparison, folder)
    cohort, study, synthetic = verdict.cohort, verdict.ledger_index.study, is_synthetic(verdict.cohort)
    complete = sum(not outcome.missing for outcome in verdict.outcomes)
    strata, secondary_metrics = _strata(verdict), secondary_metrics_of(verdict.ledger_index, verdict.outcomes)
    data = {
        "outcome": verdict.outcome,
        "study": study.id,
        "units": len(verdict.outcomes),
        "completeUnits": complete,
        "pilot": is_pilot(cohort.preregistration),
        "synthetic": synthetic,
        "limits": msgspec.to_builtins(cohort.preregistration.limits),
        "metrics": _metrics(verdict.whole),
        "strata": strata,
        "retired": verdict.ledger_index.replacements,
        "alongside": secondary_metrics,
        "preregistrationSha256": cohort.digest,
        "ledgerSha256": head_of(cohort),
    }
    if cutoff_of(study):
        data["seen"] = [one.unit.id for one in verdict.outcomes if may_be_seen(study, one.unit)]
    labels = [name for name in ("synthetic", "pilot") if data[name]]
    headline = (
        f"{verdict.outcome}: {study.candidate.id} against {study.baseline.id}, with {complete:,} of "
        f"{count(len(verdict.outcomes), 'unit')} complete."
        + (f" This is a {' '.join(labels)}{'' if data['pilot'] else ' study'}." if labels else "")
    )
    if any(one.code == SUPERSEDED.code for one in verdict.findings):
        headline += " These are earlier figures, and later receipts hold the study."
    tables = [_metrics_table("Metric (synthetic)" if synthetic else "Metric", verdict.whole)]
    if len(strata) > 1:
        tables += [_metrics_table(f"Metric in {name}", scope) for name, scope in verdict.primaries.items()]
        tables.append(_strata_table(strata))
    if data.get("seen"):
        tables.append(_seen_table(verdict))
    tables.append(secondary_metrics_table(secondary_metrics))
    tables.append(Table(("Ledger", "Head"), [(count(len(cohort.entries), "receipt"), head_of(cohort))]))
    findings = placed(folder, verdict.findings)
    lacks_evidence = complete < len(verdict.outcomes) and verdict.status is not Status.FAIL
    next_command = ("burden", "cohort", "status", str(folder)) if lacks_evidence else ()

    def draw() -> Drawn:
        from burden.cohort.verdict.report.figures import figures

        parts = {f"Metrics in {name}": scope for name, scope in verdict.primaries.items() if len(strata) > 1}
        return figures({"Metrics (synthetic)" if synthetic else "Metrics": verdict.whole, **parts}, tables)

    report = Report("cohort.evaluate", verdict.status, headline, findings, data, tables, next_command, True)
    return report._replace(figures=Figures(draw))


def _metrics(scope: Scope) -> dict[MetricKey, dict[str, Any]]:
    metrics = {
        key: {
            "status": one.status,
            **one.measure._asdict(),
            "worstCase": one.worst_case,
            "target": one.threshold.target,
            "floor": one.threshold.floor,
            "targetMet": one.target_met,
            "higherIsBetter": one.threshold.higher_is_better,
            "zeroWidth": key in BOOTSTRAPPED and None is not one.measure.lower == one.measure.upper,
        }
        for key, one in scope.metrics.items()
    }
    parts = {"tokens": scope.measures.tokens._asdict(), "usd": scope.measures.dollars._asdict()}
    metrics["tokensAndCost"] |= parts
    return metrics


def _strata(verdict: Verdict) -> dict[str, dict[str, Any]]:
    members: dict[str, list[Outcome]] = {}
    for outcome in verdict.outcomes:
        members.setdefault(outcome.unit.stratum, []).append(outcome)
    return {
        stratum.id: {
            "units": len(members.get(stratum.id, ())),
            "minimum": stratum.minimum,
            "primary": stratum.primary,
            "verifiedSuccess": rate(one.succeeded for one in members.get(stratum.id, ()))._asdict(),
            "metrics": _metrics(verdict.primaries[stratum.id]) if stratum.primary else None,
        }
        for stratum in verdict.ledger_index.study.strata
    }


def _metrics_table(title: str, scope: Scope) -> Table:
    rows = [_metric_row(key, judged) for key, judged in scope.metrics.items()]
    header = (title, "Status", "Estimate", "95% interval", "Floor", "Target")
    bounds = [shown(key, judged.worst_case) for key, judged in scope.metrics.items()]
    if set(bounds) == {"-"}:
        return Table(header, rows)
    rows = [(*row[:4], bound, *row[4:]) for row, bound in zip(rows, bounds, strict=True)]
    return Table((*header[:4], "Worst case", *header[4:]), rows)


def _metric_row(key: MetricKey, judged: Judged) -> tuple[str, ...]:
    (estimate, lower, upper), threshold = judged.measure, judged.threshold
    sign = ">=" if threshold.higher_is_better else "<="
    met = {True: " met", False: " missed", None: ""}[judged.target_met]
    return (
        key,
        judged.status,
        shown(key, estimate),
        "-" if lower is None else f"{shown(key, lower)} to {shown(key, upper)}",
        "hard lock" if threshold.floor is None else f"{sign} {shown(key, threshold.floor)}",
        f"{sign} {shown(key, threshold.target)}{met}",
    )


def _seen_table(verdict: Verdict) -> Table:
    rows = []
    for title, is_seen in (
        ("Dated after the training cutoff", False),
        ("May have been seen in training", True),
    ):
        own = [
            one for one in verdict.outcomes if may_be_seen(verdict.ledger_index.study, one.unit) is is_seen
        ]
        rows.append(
            (title, f"{len(own):,}", shown("verifiedSuccess", rate(one.succeeded for one in own).estimate))
        )
    return Table(("Apart", "Units", "Verified"), rows)


def _strata_table(strata: dict[str, dict[str, Any]]) -> Table:
    rows = [
        (
            name + (" (primary)" if one["primary"] else ""),
            f"{one['units']:,}",
            f"{one['minimum']:,}",
            shown("verifiedSuccess", one["verifiedSuccess"]["estimate"]),
        )
        for name, one in strata.items()
    ]
    return Table(("Stratum", "Units", "Minimum", "Verified"), rows)
