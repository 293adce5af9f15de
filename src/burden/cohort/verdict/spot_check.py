"""The sample of a model assessor's work that people check, and what their disagreement holds."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from burden.cohort.ledger.index import LedgerIndex, UnitReceipts
from burden.cohort.ledger.receipts import Claim, Review
from burden.cohort.study.assessors import judges_of, spot_check_of
from burden.cohort.study.model import LaneName, MetricKey, Study
from burden.cohort.study.rules import same_name
from burden.cohort.verdict.floors import Scope
from burden.cohort.verdict.outcomes import mean_score
from burden.cohort.verdict.reasons import Reason, some_of
from burden.core.findings import Rule
from burden.core.report import count
from burden.core.status import Status

MISSING = Rule(
    "SPOT-CHECK-MISSING",
    "A model's reviews and verdicts count only once people have checked a sample of them.",
    "Run `burden cohort packet`, have a person among the study's `assessors` fill it in, and record it.",
)
DISAGREES = Rule(
    "SPOT-CHECK-DISAGREES",
    "People failed too much of what the model passed, so its unchecked work cannot be trusted.",
    "Keep the baseline. A new cohort needs a better judge, or people for every review and claim.",
)

MOST_OVERRATED: dict[MetricKey, float] = {"changedLinesQuality": 0.10, "explanationFidelity": 0.05}
_NOUNS = ("review", "claim")


class Item(NamedTuple):
    """One row of an assessor's work: the review of a result, or one of its claims."""

    receipts: UnitReceipts
    lane: LaneName
    claim: str | None
    """Its text. None for the review."""
    given: Sequence[Review | Claim]
    """What assessors have said of it."""

    @property
    def key(self) -> tuple[str, LaneName, str | None]:
        return self.receipts.unit.id, self.lane, self.claim

    def given_by(self, kind: str, study: Study) -> list[Review | Claim]:
        names = [one.id for one in study.assessors if one.kind == kind]
        return [one for one in self.given if any(same_name(_assessor(one), name) for name in names)]


class Sampled(NamedTuple):
    item: Item
    weight: float
    """How many of its unit's items it stands for."""


def items_of(receipts: UnitReceipts, lane: LaneName = "candidate") -> list[Item]:
    """The review first. A unit has none until it is paired, since its result is sealed."""
    own = receipts.lane(lane)
    revision = own.result.revision if own.result and receipts.is_paired else None
    if revision is None:
        return []
    claims: dict[str, list[Claim]] = {}
    for claim in own.all(Claim):
        given = claims.setdefault(" ".join(claim.text.split()), [])
        given += [claim] if claim.assessor and claim.verdict != "unreviewed" else []
    review = Item(receipts, lane, None, [one for one in own.all(Review) if one.revision == revision])
    return [review, *(Item(receipts, lane, text, given) for text, given in claims.items())]


def in_drawn_order(index: LedgerIndex) -> list[UnitReceipts]:
    return sorted(index.active, key=lambda one: _rank(index, one.unit.id))


def _rank(index: LedgerIndex, *names: str) -> bytes:
    """Nothing that is recorded after the freeze goes into a unit's."""
    drawn_from = ["spot check", str(index.study.seed), index.preregistration.frozen_at.isoformat(), *names]
    return hashlib.sha256("\n".join(drawn_from).encode()).digest()


def samples_of(index: LedgerIndex) -> dict[MetricKey, list[Sampled]]:
    """The first units of the draw, whatever the model said of them.

    If it assessed fewer than half of those, the next ones that it did assess make up the half.
    """
    study, samples = index.study, {key: list[Sampled]() for key in MOST_OVERRATED}
    if (check := spot_check_of(study)) is None:
        return samples
    useful = dict.fromkeys(samples, 0)
    for place, receipts in enumerate(in_drawn_order(index)):
        if place >= check.units and 2 * min(useful.values()) >= check.units:
            break
        items = items_of(receipts)
        claims = [one for one in items[1:] if not one.given_by("program", study)]
        claims.sort(key=lambda one: _rank(index, one.receipts.unit.id, one.claim or ""))
        for key, all_of_them, most in zip(samples, (items[:1], claims), (1, check.claims), strict=True):
            drawn = all_of_them[:most]
            is_useful = not receipts.is_paired or any(one.given_by("model", study) for one in drawn)
            if place < check.units or (is_useful and 2 * useful[key] < check.units):
                samples[key] += [Sampled(one, len(all_of_them) / len(drawn)) for one in drawn]
                useful[key] += is_useful
    return samples


def unchecked(index: LedgerIndex) -> list[Item]:
    """The sampled items that a model has assessed, and no person."""
    return [one for sample in samples_of(index).values() for one in _unchecked(sample, index.study)]


def _unchecked(sample: Iterable[Sampled], study: Study) -> list[Item]:
    return [one for one, _ in sample if one.given_by("model", study) and not one.given_by("person", study)]


def is_unassessed(index: LedgerIndex) -> bool:
    """Does the study have a judge that has assessed nothing yet?"""
    items = (one for receipts in index.active for one in items_of(receipts))
    return bool(judges_of(index.study)) and not any(one.given_by("model", index.study) for one in items)


def unchecked_reasons(index: LedgerIndex) -> Iterator[Reason]:
    return _owed(samples_of(index), index.study)


def _owed(samples: dict[MetricKey, list[Sampled]], study: Study) -> Iterator[Reason]:
    for sample, noun in zip(samples.values(), _NOUNS, strict=True):
        if owed := _unchecked(sample, study):
            units = some_of(list(dict.fromkeys(one.receipts.unit.id for one in owed)))
            message = f"No person has checked {count(len(owed), f'sampled {noun}')}, of {units}."
            yield Reason(Status.NOT_TESTED, MISSING.finding(message))


def spot_check_reasons(index: LedgerIndex, scopes: Sequence[Scope]) -> Iterator[Reason]:
    """No figure is given while a check is owed, so that none hints at the model's answers."""
    study, samples = index.study, samples_of(index)
    yield from _owed(samples, study)
    for (key, sample), noun in zip(samples.items(), _NOUNS, strict=True):
        compared = [one for one in sample if one.item.given_by("model", study)]
        if compared and not _unchecked(sample, study):
            # What people find immaterial must not thin out what they failed.
            material = [
                one for one in compared if _overrated(one.item, study) or not _is_immaterial(one.item, study)
            ]
            gap = _mean(material, lambda item: _overrated(item, study))
            padding = _padding(index, compared)
            seen = f"On {count(len(material), f'sampled {noun}')}, the model overrated {key} by {gap:.3f}."
            is_whole = all(one.is_paired for one in index.active)
            if is_whole and gap > MOST_OVERRATED[key]:
                yield Reason(Status.FAIL, DISAGREES.finding(f"{seen} The most is {MOST_OVERRATED[key]:g}."))
            elif gap and any(_passes_by_less(scope, key, gap) for scope in scopes):
                yield Reason(Status.FAIL, DISAGREES.finding(f"{seen} It meets its floor by less than that."))
            elif padding and any(_passes_by_less(scope, key, gap, padding) for scope in scopes):
                message = (
                    f"By the sample, people find {padding:.0%} of the supported claims immaterial. "
                    f"Without those, {key} misses its floor."
                )
                yield Reason(Status.FAIL, DISAGREES.finding(message))


def _mean(sample: Sequence[Sampled], value: Callable[[Item], float]) -> float:
    total = math.fsum(weight * value(item) for item, weight in sample)
    return round(total / math.fsum(weight for _, weight in sample), 12) if sample else 0.0


def _says(given: Iterable[Review | Claim], verdict: str) -> bool:
    return any(isinstance(one, Claim) and one.verdict == verdict for one in given)


def _is_immaterial(item: Item, study: Study) -> bool:
    return _says(item.given_by("person", study), "immaterial")


def _padding(index: LedgerIndex, compared: Sequence[Sampled]) -> float:
    """The share of all supported claims that the model supported, and people would call immaterial."""
    study = index.study

    def is_models(item: Item) -> bool:
        return _says(item.given_by("model", study), "supported")

    share = _mean([one for one in compared if is_models(one.item)], lambda item: _is_immaterial(item, study))
    if not share:
        return 0.0
    supported = [one for unit in index.active for one in items_of(unit) if _says(one.given, "supported")]
    return share * sum(map(is_models, supported)) / len(supported)


def _overrated(item: Item, study: Study) -> float:
    """A model that is harsher than people only counts against the candidate, and makes up for nothing."""
    model = max(_score(one, study) for one in item.given_by("model", study))
    return max(0.0, model - min(_score(one, study) for one in item.given_by("person", study)))


def _score(given: Review | Claim, study: Study) -> float:
    if isinstance(given, Claim):
        return float(given.verdict == "immaterial" or bool(given.verdict == "supported" and given.evidence))
    return mean_score([given], study.review_weights)


def _passes_by_less(scope: Scope, key: MetricKey, gap: float, padding: float = 0) -> bool:
    judged = scope.metrics[key]
    bounds = [one for one in (judged.measure.lower, judged.worst_case) if one is not None]
    bound, estimate = min(bounds, default=1), judged.measure.estimate or 0
    if estimate < 1:  # Without the padding, the same unsupported claims are a larger share.
        bound = 1 - (1 - bound) / (1 - padding * estimate) if padding else bound
    return judged.status is Status.PASS and bound - gap < (judged.threshold.floor or 0)


def _assessor(given: Review | Claim) -> str:
    return given.reviewer if isinstance(given, Review) else given.assessor or ""
