"""Is there enough evidence for a release, and how many tries did it take?"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from burden.core.findings import Finding, Rule
from burden.core.report import count
from burden.skill.evidence.digests import is_captured, provenance_of
from burden.skill.evidence.model import DECISION_RULE, Case, Task
from burden.skill.evidence.read import Evidence
from burden.skill.invocation import names_skill
from burden.skill.layout import ARTIFACTS, CASES
from burden.skill.policy import Policy
from burden.skill.statistics import LEVEL

EVIDENCE_THIN = Rule(
    "EVIDENCE-THIN",
    "The suite has fewer prompts or tasks than a release needs. A perfect score on a few says little.",
    "Add cases to evals/burden.yaml and run again. A repeat, or a prompt that names the skill, is not one.",
)
DECISION_RULE_REQUIRED = Rule(
    "DECISION-RULE-REQUIRED",
    "The policy accepts only evidence that was captured under a rule with known error rates.",
    "Capture it with `burden skill run --host NAME`.",
)
TRIES_EXCEEDED = Rule(
    "TRIES-EXCEEDED",
    "These trials were tried more often than the policy allows. Enough tries pass any skill.",
    "Improve the skill, and plan enough runs before the first look: `--dry-run` says what they can detect.",
)


class Size(NamedTuple):
    """Cases that count towards the floors."""

    positive_prompts: int
    negative_prompts: int
    tasks: int


class Shortfall(NamedTuple):
    path: str
    noun: str
    found: int
    floor: int

    def __str__(self) -> str:
        return f"{count(self.found, self.noun)} of the {self.floor} needed"


def floors_of(policy: Policy) -> Size:
    return Size(policy.minimum_positive_prompts, policy.minimum_negative_prompts, policy.minimum_tasks)


def distinct_prompts(cases: Iterable[Case], name: str, *, expected: bool) -> int:
    """Case, spacing and punctuation make no new prompt. A skill that is only ever called must be named."""
    return len(
        {
            tuple(re.findall(r"[^\W_]+", case.prompt.casefold()))
            for case in cases
            if case.expected is expected
            and (case.called or not (case.named or names_skill(case.prompt, name)))
        }
    )


def shortfalls(size: Size, policy: Policy) -> list[Shortfall]:
    kinds = ((CASES, "positive prompt"), (CASES, "negative prompt"), (ARTIFACTS, "task"))
    return [
        Shortfall(*kind, found, floor)
        for kind, found, floor in zip(kinds, size, floors_of(policy), strict=True)
        if found < floor
    ]


def thin_evidence(evidence: Evidence, name: str, policy: Policy) -> Iterator[Finding]:
    """Evidence from before the floors keeps its verdict. Each host must meet them by itself."""
    cases, tasks = evidence.cases.cases, evidence.artifacts.tasks or []
    by_host = [[one for one in cases if one.observed_on == host] for host in {c.observed_on for c in cases}]
    size = Size(
        min((distinct_prompts(group, name, expected=True) for group in by_host), default=0),
        min((distinct_prompts(group, name, expected=False) for group in by_host), default=0),
        min((_distinct_tasks(tasks, host) for host in {task.observed_on for task in tasks}), default=0),
    )
    for path, file in ((CASES, evidence.cases), (ARTIFACTS, evidence.artifacts)):
        short = [str(one) for one in shortfalls(size, policy) if one.path == path]
        # A file with a gap has said why its cases are missing.
        if short and file.decision_rule and not file.gaps and is_captured(path, evidence.values[path]):
            yield EVIDENCE_THIN.finding(f"Too thin for a release: {' and '.join(short)}.", path)


def tries_of(value: dict[str, object]) -> int:
    """Of one evidence file: how often its trials were judged, after a new capture or with other `runs`."""
    provenance = provenance_of(value)
    earlier, tries = provenance.get("earlierCaptures"), provenance.get("tries")
    return max(1, earlier + 1 if type(earlier) is int else 1, tries if type(tries) is int else 1)


def chance_after(tries: int) -> float:
    """The most that one of them passes by luck. A sum, since tries that share runs are not independent."""
    return 1.0 if tries * LEVEL > 1 else float(tries * LEVEL)


def unmet_demands(path: str, evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    """What the policy asks of this file's capture. A fixture reaches no release anyway."""
    value = evidence.values[path]
    file = {CASES: evidence.cases, ARTIFACTS: evidence.artifacts}.get(path)
    if not is_captured(path, value):
        return
    if file and policy.decision_rule and getattr(file, "decision_rule", None) != policy.decision_rule:
        message = f"The policy asks for the rule `{DECISION_RULE}`, and this evidence does not name it."
        yield DECISION_RULE_REQUIRED.finding(message, path)
    if policy.max_tries and (tries := tries_of(value)) > policy.max_tries:
        message = f"This is try {tries}, and the policy allows {policy.max_tries}."
        yield TRIES_EXCEEDED.finding(message, path, pointer="/provenance")


def _distinct_tasks(tasks: list[Task], host: str) -> int:
    """Tasks that differ only in their assertions are one case, as are those with the same transcript."""
    own = [task for task in tasks if task.observed_on == host and not task.twin]
    return len({task.with_skill[0].transcript_digest or task.id for task in own})
