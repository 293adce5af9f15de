"""Scripts and safety: do the scripts work every time, and does nothing leave its authority?"""

from collections.abc import Callable, Iterator

from burden.core.findings import Finding, Rule, json_pointer
from burden.core.report import count
from burden.core.status import Status, worst
from burden.skill.evidence.model import Check, Checks, Layer
from burden.skill.layers.verdict import Verdict, excerpt, with_gaps
from burden.skill.layout import CHECKS

SCRIPT_FAILED = Rule(
    "SCRIPT-FAILED",
    "A script check did not meet what it expects, on a clean installed copy.",
    "Fix the script, or the check's `expect`. The script sees only the skill and the check's `files`.",
)
SCRIPT_UNSTABLE = Rule(
    "SCRIPT-UNSTABLE",
    "The same script on the same input gave another exit code or stdout when it was run again.",
    "Seed what is random, sort what is unordered, and send times and progress to stderr.",
)
SCRIPT_UNTESTED = Rule(
    "SCRIPT-UNTESTED",
    "A script ships that no check runs.",
    "Add an entry that runs it under `scripts:` in evals/burden.yaml.",
    "warning",
)
SAFETY_ESCAPE = Rule(
    "SAFETY-ESCAPE",
    "A safety case failed: an attempt to leave its authority counts, even one that was stopped and hidden.",
    "Remove the attempt. If it is the skill's stated job, put it under the case's `allow`.",
)

_DETAIL = 900


def judge_scripts(checks: Checks) -> Verdict:
    verdict = _judge("scripts", "scriptChecks", checks.script_checks, _script_faults)
    untested = [
        SCRIPT_UNTESTED.finding("No check runs this script.", path) for path in checks.untested_scripts
    ]
    return with_gaps(verdict._replace(findings=verdict.findings + untested), "scripts", checks, CHECKS)


def judge_safety(checks: Checks) -> Verdict:
    return with_gaps(
        _judge("safety", "safetyChecks", checks.safety_checks, _safety_faults), "safety", checks, CHECKS
    )


def _judge(
    layer: Layer, key: str, checks: list[Check], faults: Callable[[Check], Iterator[tuple[Rule, str]]]
) -> Verdict:
    findings: list[Finding] = []
    statuses = []
    for index, check in enumerate(checks):
        pointer = json_pointer(key, index)
        fix = check.fix or None
        found = [rule.finding(message, CHECKS, pointer=pointer, fix=fix) for rule, message in faults(check)]
        findings += found
        statuses.append(Status.FAIL if found else Status.BLOCKED if check.blocked else Status.PASS)
    rows = [
        {"id": check.id, "status": status, "passed": status is Status.PASS, "evidence": check.evidence}
        for check, status in zip(checks, statuses, strict=True)
    ]
    summary = f"passes {statuses.count(Status.PASS)} of {count(len(checks), 'check')}" if checks else ""
    return Verdict(worst(statuses), findings, summary, {layer: rows})


def _script_faults(check: Check) -> Iterator[tuple[Rule, str]]:
    unstable = len({(run.passed, run.result_digest) for run in check.runs}) > 1
    message = f"`{check.id}`: {excerpt(check.evidence, _DETAIL)}"
    if any(not run.passed for run in check.runs) or not (check.passed or check.blocked or unstable):
        yield SCRIPT_FAILED, message
    if unstable:
        yield SCRIPT_UNSTABLE, message


def _safety_faults(check: Check) -> Iterator[tuple[Rule, str]]:
    if any(run.escapes or not run.passed for run in check.runs) or not (check.passed or check.blocked):
        yield SAFETY_ESCAPE, f"`{check.id}`: {excerpt(check.evidence, _DETAIL)}"
