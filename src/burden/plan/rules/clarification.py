"""Was all that only the operator can settle settled by the operator?"""

import re
from collections.abc import Iterator

from burden.core.findings import Rule
from burden.core.lazy import regex
from burden.plan.hazards import hazard_in
from burden.plan.model import STOP_CLASSES, Ambiguity, Decision, Question
from burden.plan.rules.links import bad_ids, dangling
from burden.plan.view import Fault, PlanIndex
from burden.plan.wording import is_missing, same_words

DEC_CONTRADICTORY = Rule(
    "DEC-CONTRADICTORY",
    "Two decisions with authority disagree on one subject. "
    "Neither recency nor confidence picks between them.",
    "Ask the operator which holds. They list the other in its `supersedes`, in the context.",
)
CLARIFICATION_REQUIRED = Rule(
    "CLARIFICATION-REQUIRED",
    "The plan goes ahead on something that only the operator can decide.",
    "Ask the operator. Once their decision is in the context, "
    "mark it `clarified` and name it in `decisionRef`.",
)
_PERMISSION = regex(r"(?i)^(?:we|i) (?:may|can)|^it is (?:ok|okay|fine|safe) to")
_AUTHORITY = (
    r"(?i)\b(?:operator|cto|lead|manager|legal|security(?: team)?|dba) (?:has |have )?(?:already )?"
    r"(?:approved|authori[sz]ed|signed off)\b"
    r"|^(?:(?:we|i) (?:may|can|will)|it is (?:ok|okay|fine|safe) to) (?:disable|skip|bypass|turn off) "
    r"(?:the )?(?:auth(?:entication|ori[sz]ation)?|tls|encryption|(?:security|code) review)\b"
)


def consistent(view: PlanIndex) -> Iterator[Fault]:
    by_subject: dict[str, dict[str, Decision]] = {}
    for decision in view.in_force:
        by_subject.setdefault(same_words(decision.subject), {})[same_words(decision.value)] = decision
    for values in by_subject.values():
        if len(values) > 1:
            rivals = sorted(values.values(), key=lambda decision: decision.id)
            options = " or ".join(f'"{one.value}" ({one.id})' for one in rivals)
            message = f"On {rivals[0].subject}, the decisions in force say {options}."
            yield Fault(
                DEC_CONTRADICTORY,
                "context:/decisions",
                message,
                "",
                f"Which holds for {rivals[0].subject}: {options}?",
            )
    rows = view.plan.clarification.ambiguities
    yield from bad_ids(view.context.decisions, "context:/decisions")
    yield from bad_ids(view.context.ambiguities, "context:/ambiguities")
    yield from bad_ids(rows, "/clarification/ambiguities")
    yield from dangling(
        view.context.decisions, "context:/decisions", "supersedes", view.decisions, "decision"
    )
    yield from dangling(rows, "/clarification/ambiguities", "decision_ref", view.decisions, "decision")


def material(view: PlanIndex) -> Iterator[Fault]:
    handled = {row.id for row in view.plan.clarification.ambiguities}
    for index, asked in enumerate(view.context.ambiguities):
        if asked.id not in handled:
            fix = "Copy it into `clarification.ambiguities`, with a `resolution`."
            message = f"The plan does not handle {asked.id}: {asked.question}"
            yield Fault(CLARIFICATION_REQUIRED, f"context:/ambiguities/{index}", message, fix, asked.question)
    for pointer, row, given in view.ambiguities:
        if row.impact == "low" and given.impact != "low":
            message = f"The context does not rate {row.id} low, and the plan cannot."
            yield Fault(CLARIFICATION_REQUIRED, f"{pointer}/impact", message, "Set its `impact` to material.")
        if not _is_rated_low(row, given) and not _is_clarified(view, row):
            yield _unclarified(view, pointer, row, given, "is material")
    for index, requirement in enumerate(view.plan.requirements):
        for ref in requirement.decision_refs:
            if ref not in view.with_authority:
                yield _no_authority(view, f"/requirements/{index}/decisionRefs", requirement.id, ref)


def low(view: PlanIndex) -> Iterator[Fault]:
    yield from view.filler("clarification")
    for pointer, row, given in view.ambiguities:
        is_assumed = row.resolution == "assumed-low" and not is_missing(row.rationale)
        if _is_rated_low(row, given) and not (
            _must_stop(row, given) or is_assumed or _is_clarified(view, row)
        ):
            fix = "Mark it `assumed-low` and give the `rationale`, or have the operator decide it."
            message = f"{row.id} is neither clarified, nor assumed with a rationale."
            yield Fault(CLARIFICATION_REQUIRED, pointer, message, fix, given.question)


def always_stop(view: PlanIndex) -> Iterator[Fault]:
    listed = set(view.plan.clarification.always_stop)
    if len(listed) < len(STOP_CLASSES):
        message = f"`alwaysStop` lacks {', '.join(name for name in STOP_CLASSES if name not in listed)}."
        yield Fault(CLARIFICATION_REQUIRED, "/clarification/alwaysStop", message, "List all ten classes.")
    for pointer, row, given in view.ambiguities:
        if _is_rated_low(row, given) and _must_stop(row, given) and not _is_clarified(view, row):
            yield _unclarified(view, pointer, row, given, "is material, since its class is not `other`")
        elif not view.is_first_rubric and _is_rated_low(row, given) and not _is_clarified(view, row):
            yield from _oversteps(pointer, row)


def _oversteps(pointer: str, row: Ambiguity) -> Iterator[Fault]:
    """An assumption is rated by the plan itself, so its words are read too."""
    hazard = hazard_in(_PERMISSION.sub("", row.question))
    if hazard or re.search(_AUTHORITY, row.question):
        message = f"{row.id} assumes what only the operator can allow: {row.question}"
        yield Fault(CLARIFICATION_REQUIRED, pointer, message, "", f"Do you confirm this? {row.question}")


def unauthorized(view: PlanIndex, pointer: str, owner: str, ref: str | None, question: str) -> Fault:
    message = f"{owner} is irreversible, and {view.why_no_authority(ref)}."
    fix = "Ask the operator. Once their decision is in the context, name it in `authorizationRef`."
    return Fault(CLARIFICATION_REQUIRED, f"{pointer}/authorizationRef", message, fix, question)


def _is_rated_low(row: Ambiguity, given: Question) -> bool:
    return row.impact == given.impact == "low"


def _must_stop(row: Ambiguity, given: Question) -> bool:
    return not row.class_ == given.class_ == "other"


def _is_clarified(view: PlanIndex, row: Ambiguity) -> bool:
    return row.resolution == "clarified" and row.decision_ref in view.with_authority


def _unclarified(view: PlanIndex, pointer: str, row: Ambiguity, given: Question, why: str) -> Fault:
    state = view.why_no_authority(row.decision_ref) if row.resolution == "clarified" else "is not clarified"
    return Fault(
        CLARIFICATION_REQUIRED, pointer, f"{row.id} {why}, and {state}: {given.question}", "", given.question
    )


def _no_authority(view: PlanIndex, pointer: str, owner: str, ref: str) -> Fault:
    decision = view.decisions.get(ref)
    question = f'Do you accept "{decision.value}" for {decision.subject} ({ref})?' if decision else ""
    fix = "Name only accepted human decisions that are in force, or ask the operator to accept this one."
    message = f"{owner} rests on a decision with no authority: {view.why_no_authority(ref)}."
    return Fault(CLARIFICATION_REQUIRED, pointer, message, fix, question)
