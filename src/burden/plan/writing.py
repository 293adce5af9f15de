"""Writing the two documents, each with a schema beside it for editors, and a plan with blanks to fill in."""

from pathlib import Path

import msgspec
from msgspec.structs import astuple

from burden.core.documents import is_yaml, json_bytes
from burden.core.editor_schemas import schema_comment, write_with_schema
from burden.core.typed import schema_of
from burden.core.yaml_writing import yaml_text
from burden.plan.model import (
    STOP_CLASSES,
    Ambiguity,
    CitedSource,
    Clarification,
    Clause,
    Context,
    Criterion,
    Dependencies,
    NonGoal,
    Plan,
    Requirement,
    Rollback,
    Verification,
    WorkItem,
    binding_of,
)
from burden.plan.view import PlanIndex

PLAN_SCHEMA = "burden-plan.schema.json"
CONTEXT_SCHEMA = "burden-plan-context.schema.json"


def write_plan(path: Path, plan: Plan, *, force: bool) -> None:
    _write(path, plan, PLAN_SCHEMA, force)


def write_context(path: Path, context: Context, *, force: bool) -> None:
    _write(path, context, CONTEXT_SCHEMA, force)


def _write(path: Path, document: Plan | Context, schema_name: str, force: bool) -> None:
    value = msgspec.to_builtins(document)
    value.pop("$schema", None)
    if is_yaml(path):
        data = f"{schema_comment(schema_name)}\n{yaml_text(value)}".encode()
    else:
        data = json_bytes({"$schema": f"./{schema_name}", **value})
    write_with_schema(path, data, schema_name, schema_of(type(document)), force=force)


def skeleton(context: Context, plan_id: str) -> Plan:
    """Every row and link is in place, and every judgement is left blank."""
    questions = [
        Ambiguity(row.id, row.question, row.impact, row.class_, "open", "") for row in context.ambiguities
    ]
    plan = Plan(
        plan_version=1,
        id=plan_id,
        binding=binding_of(context),
        requirements=[],
        non_goals=[],
        sources=[],
        work_items=[],
        dependencies=Dependencies([], []),
        risks=[],
        verification=[],
        rollbacks=[],
        clarification=Clarification(list(STOP_CLASSES), questions),
    )
    in_force = PlanIndex(plan, context).with_authority
    excluded = {row.clause_ref: row for row in context.candidate_exclusions if row.decision_ref in in_force}
    for clause in context.goal.clauses:
        if clause.id in excluded:
            plan.non_goals.append(NonGoal(f"N{len(plan.non_goals) + 1}", excluded[clause.id].id, ""))
        elif clause.material:
            _add_stub(plan, clause, [source.id for source in context.sources])
    for source in context.sources:
        name, locator, digest, authority = astuple(source)
        cited_by = [row.id for row in plan.requirements]
        plan.sources.append(CitedSource(name, locator, digest, authority, "", cited_by))
    return plan


def _add_stub(plan: Plan, clause: Clause, sources: list[str]) -> None:
    number = len(plan.requirements) + 1
    requirement, work, proof, rollback = (f"{prefix}{number}" for prefix in ("R", "W", "V", "RB"))
    plan.requirements.append(
        Requirement(
            id=requirement,
            statement=clause.text,
            risk="",
            proof_boundary="",
            clause_refs=[clause.id],
            decision_refs=[],
            source_refs=sources,
            verification_refs=[proof],
            criteria=[Criterion(f"{requirement}.1", "", "")],
        )
    )
    plan.work_items.append(WorkItem(work, "", [requirement], [], [], "", [proof], rollback))
    plan.dependencies.nodes.append(work)
    plan.verification.append(
        Verification(proof, [requirement], [work], "", "", "", "", command="", negative_control="")
    )
    plan.rollbacks.append(Rollback(rollback, work, "", "", [], ""))
