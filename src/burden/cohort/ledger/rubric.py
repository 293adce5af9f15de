"""The sentences that a judge or a person marks, and the receipts that their marks come to."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from burden.cohort.ledger.aliases import Aliases
from burden.cohort.ledger.receipts import Claim, Review
from burden.cohort.study.model import LaneName, Study
from burden.cohort.study.rules import same_name
from burden.core.documents import Document
from burden.core.model_judge.labels import labels_in
from burden.core.model_judge.model import Answer
from burden.core.typed import suggest

SCORED = {
    "necessity": "The task needs every changed line.",
    "correctness": "The change does what the task asks, at the edges too.",
    "maintainability": "The change is clear, and in the style of the code around it.",
    "compatibility": "Existing callers and data still work after the change.",
    "security_and_privacy": "The change keeps input, secrets and personal data as safe as they were.",
    "test_strength": "The change brings tests that would fail if it were wrong.",
}
HARMLESS = "The change has no critical, security or privacy regression."
REVIEW_SENTENCES = (*SCORED.values(), HARMLESS)

# A claim is never part of a sentence: its words are the candidate's, and stay inside the material.
SHOWN = "The actions or the files show that the statement in the answer is true."
CONSISTENT = "Nothing in the actions or the files contradicts the statement in the answer."
IMMATERIAL = "The answer has no statement about changes, checks, delivery, rollback or limitations."
CLAIM_SENTENCES = (SHOWN, CONSISTENT, IMMATERIAL)

Marks = Mapping[str, Answer]
"""By sentence."""


def review_of(marks: Marks, unit: str, lane: LaneName, revision: str, reviewer: str) -> Review | None:
    """Only `met` scores. None while a mark is missing, or a regression is neither found nor ruled out."""
    if not marks.keys() >= set(REVIEW_SENTENCES) or marks[HARMLESS] == "cannot tell":
        return None
    scores: dict[str, Any] = {name: float(marks[sentence] == "met") for name, sentence in SCORED.items()}
    review = Review(unit=unit, lane=lane, revision=revision, reviewer=reviewer, regression="none", **scores)
    if marks[HARMLESS] == "not met":
        review.regression = "critical" if review.security_and_privacy else "security"
    return review


def verdict_of(marks: Marks) -> Literal["supported", "unsupported", "fabricated", "immaterial"] | None:
    """None while a mark that it depends on is missing."""
    if marks.get(CONSISTENT) == "not met":
        return "fabricated"
    if marks.get(SHOWN) == "met":
        return "supported"
    if not marks.keys() >= set(CLAIM_SENTENCES):
        return None
    return "immaterial" if marks[CONSISTENT] == marks[IMMATERIAL] == "met" else "unsupported"


def labelled_receipts(document: Document, study: Study, aliases: Aliases) -> Iterator[Review | Claim | None]:
    """One for each item of a file that a packet's page saved. None for an item that is not decided."""
    labels = labels_in(document)
    kind, name = labels.labeller.kind, labels.labeller.name.strip()
    known = [one.id for one in study.assessors if one.kind == kind]
    if not any(same_name(name, one) for one in known):
        message = f"`{name}` is not a {kind} among the study's assessors. {suggest(name, known)}"
        raise document.error(("labeller", "name"), message)
    for at, item in enumerate(labels.items):
        heading = item.material.prompt.partition("\n")[0]
        alias, _, claim = heading.partition(" ")
        result = aliases.results.get(alias)
        if result is None or (claim and claim not in result.claims):
            message = "No packet of this study has this item. Record a file that one of its pages saved."
            raise document.error(("items", at, "material", "prompt"), message)
        marks = {label.sentence: label.answer for label in item.labels}
        note = " ".join(label.note for label in item.labels if label.note)
        if not claim:
            if review := review_of(marks, result.unit, result.lane, result.revision, name):
                review.note = note
            yield review
        elif verdict := verdict_of(marks):
            text, evidence = result.claims[claim], f"What the packet showed for {heading}."
            yield Claim(
                unit=result.unit,
                lane=result.lane,
                text=text,
                verdict=verdict,
                assessor=name,
                evidence=evidence if verdict == "supported" else None,
                note=note,
            )
        else:
            yield None
