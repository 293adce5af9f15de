"""What `skill tune` says."""

from collections.abc import Sequence
from typing import Any

from burden.core.findings import Finding, Rule
from burden.core.report import Report, Table, count
from burden.core.status import Status
from burden.skill.statistics import LEVEL
from burden.skill.suite.imports import Case
from burden.skill.tune.search import FEWEST_TO_WIN, Outcome, Score, Split, p_value, trade_off

GATE = "skill.tune"
_ADD_PROMPTS = (
    "Add prompts under `triggers:` in evals/burden.yaml, most of all of the kind that is routed wrongly. "
    "Ten `positive` and ten `negative` are a good start."
)
TUNE_TOO_FEW_PROMPTS = Rule(
    "TUNE-TOO-FEW-PROMPTS",
    f"A description wins only by doing better on at least {FEWEST_TO_WIN} held-out prompts.",
    _ADD_PROMPTS,
)
TUNE_NO_MISSES = Rule(
    "TUNE-NO-MISSES",
    "The proposer works from misses, and the description has none on the prompts that it may see.",
    "Keep the description, or add prompts that it routes wrongly.",
)
TUNE_NO_BETTER = Rule(
    "TUNE-NO-BETTER",
    "No proposal did better than the current description without giving up precision or recall.",
    "Keep the description, or try a stronger --proposer-model or more --proposals.",
)
TUNE_NOT_SHOWN = Rule(
    "TUNE-NOT-SHOWN",
    "The best of several proposals looks good on the prompts that chose it, even if it is no better.",
    _ADD_PROMPTS,
)
TUNE_BLOCKED = Rule(
    "TUNE-BLOCKED",
    "A trial or a proposal could not be had, and the rest could be the lucky ones.",
    "Mend the cause and run again. What is on record is not paid for twice.",
)
TUNE_REPEATED = Rule(
    "TUNE-REPEATED",
    "Each test on the same held-out prompts is another chance for a description that is no better.",
    "Write new prompts, and confirm the description on them with `burden skill compare`.",
    "warning",
)


def refusal(status: Status, findings: Sequence[Finding]) -> Report:
    return Report(GATE, status, "No patch: the description could not be tuned.", findings, {"patch": None})


def too_few_prompts(prompts: Split) -> Finding:
    return TUNE_TOO_FEW_PROMPTS.finding(
        f"The proposer would see {_kinds(prompts.seen)}, and {_kinds(prompts.held_out)} would be held out. "
        f"Each part needs both kinds, and at least {FEWEST_TO_WIN} must be held out. "
        "Near copies of a prompt count once."
    )


def repeated(earlier: int) -> list[Finding]:
    message = (
        f"These held-out prompts were in {count(earlier, 'earlier test')}. With one more, the chance that "
        f"a patch is no better is up to {min(1.0, float(LEVEL) * (earlier + 1)):.0%}, not {float(LEVEL):.0%}."
    )
    return [TUNE_REPEATED.finding(message)] if earlier else []


def tune_report(name: str, prompts: Split, outcome: Outcome, earlier: int) -> Report:
    """`earlier` counts the other tests that these held-out prompts were in."""
    status, headline, findings = _verdict(prompts, outcome)
    if earlier and outcome.after:
        headline += f" This is test {earlier + 1} on these held-out prompts."
        findings += repeated(earlier)
    before, after, chosen = outcome.before, outcome.after, outcome.chosen
    data = {
        "skill": name,
        "outcome": outcome.verdict,
        "seen": [case.id for case in prompts.seen],
        "heldOut": [case.id for case in prompts.held_out],
        "descriptions": [
            {"description": one.description, "seen": _as_json(one.score), "fault": one.fault or None}
            for one in outcome.proposals
        ],
        "chosen": chosen and chosen.description,
        "test": before
        and after
        and {"current": _as_json(before), "chosen": _as_json(after), "p": float(p_value(before, after))},
        "earlierTests": earlier,
        "patch": None,
    }
    return Report(GATE, status, headline, findings, data, _tables(outcome))


def _verdict(prompts: Split, outcome: Outcome) -> tuple[Status, str, list[Finding]]:
    before, after = outcome.before, outcome.after
    if outcome.verdict == "too-few-prompts":
        return Status.NOT_TESTED, "No patch: too few prompts. Nothing was run.", [too_few_prompts(prompts)]
    if before is None:
        finding = TUNE_NO_MISSES.finding(f"It routed {_kinds(prompts.seen)} rightly in every run.")
        return Status.NOT_TESTED, "No patch: there are no misses to work from.", [finding]
    if outcome.verdict == "too-few-misses":
        finding = TUNE_TOO_FEW_PROMPTS.finding(
            f"The description misses on {before.missed} of {len(before.cases)} held-out prompts, so no other "
            f"could do better on {FEWEST_TO_WIN}. The proposer was not asked."
        )
        return Status.NOT_TESTED, "No patch: too few misses for a proposal to win.", [finding]
    if after is None:
        tried = count(len(outcome.proposals) - 1, "proposal")
        finding = TUNE_NO_BETTER.finding(f"Of {tried}, none won on the seen prompts.")
        return Status.FAIL, "No patch: no proposal did better.", [finding]
    if outcome.verdict == "trades-off":
        finding = TUNE_NO_BETTER.finding(f"On the held-out prompts, the best one {trade_off(before, after)}.")
        return Status.FAIL, "No patch: the best proposal trades one kind of miss for the other.", [finding]
    changes = [new - old for old, new in zip(before.right, after.right, strict=True)]
    result = (
        f"better on {sum(one > 0 for one in changes)} of {len(changes)} held-out prompts and worse on "
        f"{sum(one < 0 for one in changes)} (p = {float(p_value(before, after)):.2g})"
    )
    if outcome.verdict == "wins":
        return Status.PASS, f"A new description wins: it did {result}.", []
    finding = TUNE_NOT_SHOWN.finding(f"It did {result}. A win needs p of at most {float(LEVEL)}.")
    return Status.NOT_TESTED, "No patch: the best proposal is not shown to be better.", [finding]


def _tables(outcome: Outcome) -> list[Table]:
    columns = ("Fired on positive", "Fired on negative")
    seen = [
        (
            (f"proposal {number}" if number else "current") + ", chosen" * (one is outcome.chosen),
            *_cells(one.score),
            f"(It {one.fault}.) {one.description[:200]}" if one.fault else one.description,
        )
        for number, one in enumerate(outcome.proposals)
    ]
    arms = (("current", outcome.before), ("chosen", outcome.after))
    held_out = [(label, *_cells(score)) for label, score in arms if score]
    tables = [Table(("Seen", *columns, "Description"), seen), Table(("Held out", *columns), held_out)]
    return [table for table in tables if table.rows]


def _fired(score: Score, *, expected: bool) -> tuple[int, int]:
    right = score.of(expected=expected)
    runs = score.runs * len(right)
    return sum(right) if expected else runs - sum(right), runs


def _cells(score: Score | None) -> list[str]:
    return ["{} of {}".format(*_fired(score, expected=one)) if score else "-" for one in (True, False)]


def _as_json(score: Score | None) -> dict[str, Any] | None:
    if score is None:
        return None
    right = {case.id: right for case, right in zip(score.cases, score.right, strict=True)}
    return {"runs": score.runs, "right": right}


def _kinds(cases: Sequence[Case]) -> str:
    positive = sum(case.expected for case in cases)
    return f"{positive} positive and {count(len(cases) - positive, 'negative prompt')}"
