"""Why a `better` or `no-worse` study is not yet, or will never be, what it set out to show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.ledger.receipts import Attempt
from burden.cohort.study.design import paired
from burden.cohort.study.kinds import margin_of
from burden.cohort.study.model import LANES
from burden.cohort.verdict.looks import (
    Comparison,
    Look,
    complete_looks,
    counts_of,
    is_vacuous,
    shown_by,
)
from burden.cohort.verdict.missing_evidence import missing_by_kind
from burden.cohort.verdict.pairs import Pair
from burden.cohort.verdict.reasons import Reason, remark, some_of
from burden.core.findings import Rule
from burden.core.report import count
from burden.core.status import Status

_KEEP = "Keep the baseline. Another candidate is a new study."

LOOK_INCOMPLETE = Rule(
    "LOOK-INCOMPLETE",
    "A look counts only when each of its units is complete, or the choice of units could decide it.",
    "Run `burden cohort run`, or record the receipts that `burden cohort status` lists.",
)
CANDIDATE_WORSE = Rule(
    "CANDIDATE-WORSE", "The candidate solves fewer units, by more than chance and any margin allow.", _KEEP
)
STUDY_UNDECIDED = Rule(
    "STUDY-UNDECIDED",
    "The last look shows neither outcome. That is no evidence that the lanes are equal.",
    "Size a new study with `burden cohort design`. Adding units to this one would break its error rate.",
)
MARGIN_VACUOUS = Rule(
    "MARGIN-VACUOUS",
    "The baseline solves so little that a candidate that does nothing would be within the margin too.",
    "Check that the lanes and the oracles work. A new study needs easier units or a smaller margin.",
)
CONDITION_MISSED = Rule(
    "CONDITION-MISSED", "A solved unit costs or takes more than the study allows, beyond noise.", _KEEP
)
CONDITION_UNPROVEN = Rule(
    "CONDITION-UNPROVEN",
    "A condition must hold with noise allowed for, and with one more unit that fails at the study's limit.",
    "A new study needs more units, or `limits` nearer to what a unit takes.",
)
RESULT_DOUBTED = Rule(
    "RESULT-DOUBTED",
    "A lane did not have one fair try within the limits, so its result counts against any outcome.",
    "Give each lane one uninterrupted attempt at a unit, under the study's `limits`.",
    "warning",
)
AFTER_THE_STOP = Rule(
    "RESULTS-AFTER-STOP",
    "Units were run after a look had decided the study. They can hold its outcome, and never make one.",
    "Read their figures before you act on the outcome.",
    "warning",
)
LANE_IDLE = Rule(
    "LANE-IDLE",
    "A command that fails to start and still exits 0 cannot be told from an agent that does nothing.",
    "Run its command by hand before you act on the outcome. A pipe hides a program's exit status.",
    "warning",
)


def comparison_reasons(index: LedgerIndex, comparison: Comparison) -> Iterator[Reason]:
    look = comparison.last
    if comparison.next_size is not None:
        yield from _incomplete(comparison)
    elif look:
        yield from _of_success(look, margin_of(index.study))
        yield from _of_conditions(look)
        yield from _after_the_stop(index, comparison, look)
    yield from _doubts(comparison.needed)
    for name in LANES if look else ():
        sides = [pair.sides[name] for pair in comparison.needed if pair.sides]
        if all(not side.solved and side.spent["tokensPerSolved"] == 0 for side in sides):
            yield remark(
                LANE_IDLE, f"The {name} asked no model and solved nothing, on {count(len(sides), 'unit')}."
            )


def _incomplete(comparison: Comparison) -> Iterator[Reason]:
    look = f"The look at {count(len(comparison.needed), 'unit')}"
    for item, names in missing_by_kind(comparison.needed).items():
        message = f"{look} lacks {item.words}, on {len(names):,}: {some_of(names)}."
        yield Reason(Status.NOT_TESTED, LOOK_INCOMPLETE.finding(message))


def _split(pairs: Sequence[Pair]) -> str:
    units, wins, losses = counts_of(pairs, None)
    return f"{count(units, 'unit')}, only the candidate solved {wins:,} and only the baseline {losses:,}"


def _of_success(look: Look, margin: float | None) -> Iterator[Reason]:
    said = f"Of {_split(look.pairs)}."
    if look.shows == "WORSE":
        yield Reason(Status.FAIL, CANDIDATE_WORSE.finding(said))
    if look.shows != "HOLD" or look.status is Status.FAIL:
        return
    recorded = paired.outcome_at(counts_of(look.pairs, None), look.level, margin)
    if recorded == "NO-WORSE" and is_vacuous(look.pairs, look.level, margin):
        solved = sum(pair.sides["baseline"].at_worst for pair in look.pairs)
        message = f"The baseline solved {solved:,} of {count(len(look.pairs), 'unit')} beyond doubt."
        yield Reason(Status.NOT_TESTED, MARGIN_VACUOUS.finding(message))
        return
    said += (
        "" if recorded == "HOLD" else " That would decide it, but only with the results that are in doubt."
    )
    yield Reason(Status.NOT_TESTED, STUDY_UNDECIDED.finding(said))


def _of_conditions(look: Look) -> Iterator[Reason]:
    for key, one in look.conditions.items():
        allowed = f"times the baseline's, and the study allows {one.at_most:g}."
        if one.status is Status.FAIL:
            yield Reason(one.status, CONDITION_MISSED.finding(f"{key} is at least {one.lower:.4g} {allowed}"))
        elif one.status is not Status.PASS and look.status is not Status.FAIL:
            bound = "any number of" if one.upper is None else f"{one.upper:.4g}"
            finding = CONDITION_UNPROVEN.finding(f"{key} may be {bound} {allowed}")
            if not any(pair.sides["baseline"].own[key] for pair in look.pairs):
                finding = finding._replace(
                    fix="The baseline's is 0. A new study needs prices, or no such condition."
                )
            yield Reason(one.status, finding)


def _after_the_stop(index: LedgerIndex, comparison: Comparison, look: Look) -> Iterator[Reason]:
    later = comparison.pairs[len(look.pairs) :]
    begun = [
        one for one in later if any(index.by_unit[one.unit.id].lane(name).all(Attempt) for name in LANES)
    ]
    if not begun:
        return
    judged = [pair for pair in begun if pair.sides]
    message = f"The study stopped at {count(len(look.pairs), 'unit')}."
    message += f" Of a further {_split(judged)}." if judged else ""
    if unfinished := [pair.unit.id for pair in begun if not pair.sides]:
        message += f" Begun, and not finished: {some_of(unfinished)}."
    if look.status is Status.PASS and _contradict(judged, index, comparison, look):
        finding = AFTER_THE_STOP.finding(f"{message} They contradict the look.", severity="error", fix=_KEEP)
        yield Reason(Status.FAIL, finding)
    else:
        yield remark(AFTER_THE_STOP, message)


def _contradict(later: Sequence[Pair], index: LedgerIndex, comparison: Comparison, look: Look) -> bool:
    margin = margin_of(index.study)
    units, wins, losses = counts_of([*look.pairs, *later], None)
    further = complete_looks(index, comparison, len(comparison.taken))
    return (
        (wins - losses) / units <= (-margin if margin and look.shows == "NO-WORSE" else 0)
        or shown_by(later, paired.LEVEL, margin) == "WORSE"
        or any(one.status is Status.FAIL for one in further)
    )


def _doubts(pairs: Sequence[Pair]) -> Iterator[Reason]:
    doubted = defaultdict(list)
    for pair in pairs:
        for name, side in pair.sides.items():
            if side.doubt:
                doubted[name, side.doubt].append(pair.unit.id)
    for (name, doubt), names in doubted.items():
        yield remark(RESULT_DOUBTED, f"The {name} {doubt}, on {count(len(names), 'unit')}: {some_of(names)}.")
