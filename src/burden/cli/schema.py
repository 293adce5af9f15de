"""`burden schema`."""

import json
from pkgutil import resolve_name

from burden.cli.parser import Arguments, Parser
from burden.core.errors import InputError
from burden.core.typed import schema_of, suggest

TYPES = {
    "plan": "burden.plan.model:Plan",
    "plan-record": "burden.plan.selfcheck.record:Record",
    "plan-proofs": "burden.plan.proofs.record:ProofRecord",
    "plan-context": "burden.plan.model:Context",
    "model-script": "burden.capture.scripted:Script",
    "judge-labels": "burden.core.model_judge.model:Labels",
    "judge-calibration": "burden.core.model_judge.calibration:Calibration",
    "skill-suite": "burden.skill.suite.model:Suite",
    "skill-policy": "burden.skill.policy_file:PolicyFile",
    "skill-baseline": "burden.skill.baseline:BaselineFile",
    "skill-cases": "burden.skill.evidence.model:Cases",
    "skill-artifacts": "burden.skill.evidence.model:Artifacts",
    "skill-evidence": "burden.skill.evidence.model:Checks",
    "skill-hosts": "burden.skill.evidence.model:Hosts",
    "skill-manifest": "burden.skill.manifest:Manifest",
    "skill-attestation": "burden.skill.attestation:Attestation",
    "scorecard": "burden.scorecard.model:Scorecard",
    "scorecard-protocol": "burden.scorecard.protocol:Protocol",
    "scorecard-circumstances": "burden.scorecard.circumstances:Circumstances",
    "scorecard-result": "burden.scorecard.result:Result",
    "cohort-study": "burden.cohort.study.model:Study",
    "cohort-unit": "burden.cohort.units.unit_file:UnitFile",
    "cohort-recipe": "burden.cohort.units.recipe_file:RecipeFile",
    "cohort-design": "burden.cohort.study.model:Design",
    "cohort-preregistration": "burden.cohort.study.model:Preregistration",
    "cohort-result": "burden.cohort.lanes.results:KeptResult",
    "cohort-timer": "burden.cohort.lanes.manual.timing:Timer",
    "cohort-aliases": "burden.cohort.ledger.aliases:Aliases",
    "cohort-receipt": "burden.cohort.ledger.receipts:Receipt",
}


def configure(parser: Parser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="leave it out to list the names")
    parser.set_defaults(handler=schema)


def schema(arguments: Arguments) -> str:
    if arguments.name is None:
        return "\n".join(TYPES)
    if arguments.name not in TYPES:
        raise InputError(
            "USAGE", f"There is no schema `{arguments.name}`. {suggest(arguments.name, [*TYPES])}"
        )
    if arguments.name == "skill-suite":
        from burden.skill.suite.as_typed import editor_schema

        return json.dumps(editor_schema(), indent=2)
    if arguments.name == "scorecard":
        from burden.scorecard.schema import scorecard_schema

        return json.dumps(scorecard_schema(), indent=2)
    return json.dumps(schema_of(resolve_name(TYPES[arguments.name])), indent=2)
