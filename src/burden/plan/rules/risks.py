"""Is what could go badly wrong written down, and is nothing irreversible done without leave?"""

from collections.abc import Iterator

from burden.core.findings import Rule
from burden.plan.rules.clarification import unauthorized
from burden.plan.rules.links import bad_ids, dangling
from burden.plan.view import Fault, PlanIndex
from burden.plan.wording import is_missing, same_words

RISK_MISSING = Rule(
    "RISK-MISSING",
    "A requirement is rated high or critical and has no risk row, or is not rated at all.",
    "Add a row to `risks` whose `requirementRefs` names the requirement.",
)
RISK_INCOMPLETE = Rule(
    "RISK-INCOMPLETE",
    "A risk that lacks its effect, trigger or mitigation cannot be watched for or answered.",
    "Fill in the risk's `requirementRefs`, `effect`, `trigger`, `mitigation` and `reversibility`.",
)
RISK_BOILERPLATE = Rule(
    "RISK-BOILERPLATE",
    "Two risks have the same mitigation word for word, which suggests that neither was thought about.",
    "Say what answers each risk in particular.",
    "warning",
)


def covered(view: PlanIndex) -> Iterator[Fault]:
    plan = view.plan
    named = {ref for risk in plan.risks for ref in risk.requirement_refs}
    for index, row in enumerate(plan.requirements):
        if not row.risk:
            fix = "Rate the requirement's `risk`: low, medium, high or critical."
            yield Fault(RISK_MISSING, f"/requirements/{index}/risk", f"{row.id} is not rated.", fix)
        elif row.risk in ("high", "critical") and row.id not in named:
            yield Fault(
                RISK_MISSING, f"/requirements/{index}/risk", f"{row.id} is {row.risk}, and has no risk row."
            )
    yield from bad_ids(plan.risks, "/risks")
    yield from dangling(plan.risks, "/risks", "requirement_refs", view.requirements, "requirement")
    yield from dangling(plan.risks, "/risks", "authorization_ref", view.decisions, "decision")


def complete(view: PlanIndex) -> Iterator[Fault]:
    yield from view.filler("risks")
    for index, risk in enumerate(view.plan.risks):
        lacking = [
            key
            for key in ("effect", "trigger", "mitigation", "reversibility")
            if is_missing(getattr(risk, key))
        ]
        lacking += [] if risk.requirement_refs else ["requirement"]
        if lacking:
            yield Fault(RISK_INCOMPLETE, f"/risks/{index}", f"{risk.id} has no {', '.join(lacking)}.")


def authorized(view: PlanIndex) -> Iterator[Fault]:
    for index, risk in enumerate(view.plan.risks):
        if risk.reversibility == "irreversible" and risk.authorization_ref not in view.with_authority:
            question = f"Do you accept this risk, which cannot be undone? {risk.effect}"
            yield unauthorized(view, f"/risks/{index}", risk.id, risk.authorization_ref, question)


def distinct(view: PlanIndex) -> Iterator[Fault]:
    rows, first = view.plan.risks, dict[str, int]()
    for index, risk in enumerate(rows):
        earlier = first.setdefault(same_words(risk.mitigation), index)
        if earlier != index and not is_missing(risk.mitigation):
            message = f"{risk.id} has the same mitigation as {rows[earlier].id}."
            yield Fault(RISK_BOILERPLATE, f"/risks/{index}/mitigation", message)
