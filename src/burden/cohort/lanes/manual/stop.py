"""Ending a person's lane: it is locked first, so a verifier that cannot run costs them no time."""

from pathlib import Path

from burden.capture.runner import open_runner
from burden.capture.settings import Settings
from burden.cohort.lanes.manual.timing import lock
from burden.cohort.lanes.results import load_result
from burden.cohort.ledger.receipts import Attempt, Started, Verification
from burden.cohort.ledger.run.locked_ledger import locked_ledger, receipts_of_unit
from burden.cohort.ledger.run.recording import Recorder
from burden.cohort.study.freezing import status_command
from burden.cohort.units import verifier
from burden.cohort.units.environments import environment_of
from burden.cohort.units.material import open_material
from burden.core.report import Report
from burden.core.state import STATE_FOLDER
from burden.core.status import Status


def stop(folder: Path, unit_id: str, work: Path | None, patch: Path | None, *, give_up: bool) -> Report:
    with locked_ledger(folder) as ledger_index:
        unit_receipts = receipts_of_unit(ledger_index, unit_id)
    attempt = unit_receipts.baseline.result
    awaits_verifier = unit_receipts.other.all(Started) and not unit_receipts.baseline.all(Verification)
    if attempt is None or not awaits_verifier:
        return _verify(folder, lock(folder, unit_id, work, patch, give_up=give_up), "is locked")
    return _verify(folder, attempt, "was already locked, so no new work was taken in,")


def _verify(folder: Path, attempt: Attempt, state: str) -> Report:
    recorder, unit_id, revision = Recorder(folder), attempt.unit, attempt.revision or ""
    material = open_material(folder, next(one for one in recorder.preregistration.units if one.id == unit_id))
    tree = load_result(folder, unit_id, "baseline", revision, material.base).tree
    waited = f", {attempt.wait_seconds:,.0f} s of it waiting for a decision" if attempt.wait_seconds else ""
    headline = f"The baseline of {unit_id} {state} at {attempt.seconds or 0:,.0f} s{waited}."
    data = {"seconds": attempt.seconds, "waitSeconds": attempt.wait_seconds, "revision": revision}
    with open_runner(Settings(), recorder.digest, root=folder.resolve() / STATE_FOLDER) as runner:
        unjudged = runner.sandbox.unavailable
        if not unjudged:
            scope = f"{recorder.digest} {unit_id} baseline"
            verified = verifier.verify(material, environment_of(material, runner), tree, runner, scope)
            unjudged = verified.unjudged
    if unjudged:
        again = ["burden", "cohort", "manual", "stop", str(folder), unit_id]
        headline += f" It is kept, and not yet verified: {unjudged}"
        return Report(
            "cohort.manual", Status.BLOCKED, headline, [], data | {"accepted": None}, next_command=again
        )
    recorder.record([verifier.receipt(material, verified, "baseline", revision)])
    headline += f" It passed {len(verified.passed)} of {len(material.criteria)} criteria. {verified.note}"
    status = Status.PASS if verified.accepted else Status.FAIL
    data["accepted"] = verified.accepted
    return Report("cohort.manual", status, headline.strip(), [], data, next_command=status_command(folder))
