"""What would make a run worthless, and can be known before it spends anything."""

from collections.abc import Iterator, Mapping

from burden.capture.trial import Agent
from burden.cohort.lanes.agents import other_version
from burden.cohort.lanes.attempts import marks_in
from burden.cohort.lanes.claims.joining import ASSESSOR
from burden.cohort.ledger.index import LedgerIndex
from burden.cohort.ledger.receipts import Cohort
from burden.cohort.study.model import LaneName
from burden.cohort.study.rules import same_name
from burden.cohort.verdict.conduct import ASSESSOR_UNREGISTERED, CONFIGURATION_CHANGED
from burden.cohort.verdict.integrity import Anchors, open_prerequisites, seal_reasons
from burden.cohort.verdict.reasons import Reason, of_study
from burden.core.status import Status


def study_refusals(cohort: Cohort, ledger_index: LedgerIndex) -> Iterator[Reason]:
    yield from (one for one in seal_reasons(cohort, Anchors(cohort.digest)) if one.status is not Status.PASS)
    yield from open_prerequisites(ledger_index)
    if not any(same_name(ASSESSOR, assessor.id) for assessor in ledger_index.study.assessors):
        message = f"{ASSESSOR} verifies what it runs, and is not one of the study's assessors."
        fix = f"Add `{{id: {ASSESSOR}, kind: program}}` to `assessors`, and freeze again with --force."
        yield _with_fix(of_study(ASSESSOR_UNREGISTERED, message, "/study/assessors"), fix)


def version_refusals(cohort: Cohort, agents: Mapping[LaneName, Agent]) -> Iterator[Reason]:
    for lane, agent in agents.items():
        # Only a result pins it: a program that could not start may yet be mended.
        used = {mark.version for one, mark in marks_in(cohort.entries) if one.lane == lane and one.final}
        if difference := other_version(cohort.preregistration.study.lane(lane), agent, used):
            reason = of_study(CONFIGURATION_CHANGED, f"The {lane} {difference}.", f"/study/{lane}/version")
            yield _with_fix(reason, "Put that version back, and run the same command again.")


def _with_fix(reason: Reason, fix: str) -> Reason:
    return reason._replace(finding=reason.finding._replace(fix=fix))
