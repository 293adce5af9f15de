"""Findings in the words of the Markdown convention, since its author has never seen the YAML keys."""

import re

from burden.core.findings import Finding
from burden.plan.model import Context, binding_of
from burden.plan.reading.pin import pin_line

_PROOF = (
    "Under the task, add `Run:` with a command that fails before the work, or `Review:` for a person, "
    "and then `Expected:`."
)
_CRITERION = "List what must be true below the requirement, or give its proof an `Expected:`."
_ROLLBACK = "Add a `## Rollback` section with `When:`, `Steps:` and `Check:`. One can cover every task."
_APPROVED = "Ask the operator. Once their decision is in --decisions or the context, name it in `Approved:`."
_DECIDED = (
    "Ask the operator. Once their decision is in --decisions or the context, name it in `Decided:` under the "
    "question. If it is of low impact, write `Assumed:` and `Because:`."
)
# By a part of the fix for YAML. The first that is found holds.
_FIXES = {
    "Add a requirement whose": "Under `## Requirements`, add one as `- R1: ...`. If it words the goal's "
    "clause differently, name the clause below it: `Covers: C1`.",
    "clause in `clauseRefs`": "Below the requirement, name the goal's clause that it is for: `Covers: C1`.",
    "a criterion: `id`": _CRITERION,
    "in a work item's `requirementRefs`": "Under a task that does this work, name the requirement: "
    "`Serves: R1`.",
    "the work item serves": "Under the task, name its requirement: `Serves: R1`. For several tasks at once: "
    "`For: Tasks 1-4. Serves: R1`.",
    "Set `exclusionRef`": "Plan the work, or ask the operator to exclude it, and name their exclusion in "
    "`Excludes:`.",
    "each work item changes": "Under the task, list what it changes: `Files:`, and each path in backquotes.",
    "on at least one criterion": _PROOF,
    "set `check` to": "If a command or a person can settle it, give the requirement a `Run:` or a `Review:`.",
    "Set each `proofBoundary`": _PROOF,
    "Add a `verification` row": "Give the requirement a `Run:` or a `Review:` that is not `Indirect:`. "
    "If the requirement has a `Boundary:`, give the proof the same.",
    "Link the work item": _PROOF,
    "Give a `command`": "Give `Run:` a command whose exit status depends on the result, or write `Review:`.",
    "in `negativeControl`": "Below its `Run:`, say how the proof is seen to fail: `Fails when:`.",
    "in `limitations`": "Below the proof, say what it leaves out: `Does not show:`.",
    "Rate the requirement": "Write `Risk: low`, `medium`, `high` or `critical` below the requirement, or "
    "before the first of them for all.",
    "Add a row to `risks`": "Under `## Risks`, say what could go wrong, with `For: R1`, `When:` and "
    "`Mitigation:`.",
    "Fill in the risk": "Say what could go wrong, and below it `When:` and `Mitigation:`.",
    "Add a row to `rollbacks`": _ROLLBACK,
    "Fill in the rollback": "Give the rollback a `When:`, its `Steps:` and a `Check:`.",
    "in `dependencyReason`": "Under the task, write `After: Task 1, because ...`, or `Independent:` and why.",
    "the edge's `rationale`": "Say what the later task needs: `After: Task 1, because ...`.",
    "Remove an edge": "Remove one `After:` of the cycle, or split one of its tasks.",
    "particular to each edge": "After each `because`, say what is particular to that pair of tasks.",
    "in `sourceRefs`": "Below the requirement, name the goal's clause in `Covers:`, or one of the context's "
    "authoritative sources in `Sources:`.",
    "Say in `basis`": "Under `## Sources`, write the source's id, a colon, and what it settles.",
    "Copy `id`, `locator`": "Name only the context's sources, by id or path.",
    "Give each cited source": "Name the source's requirements in `For:`, or take it out of `## Sources`.",
    "name it in `authorizationRef`": _APPROVED,
    "name it in `decisionRef`": _DECIDED,
    "Copy it into `clarification": "List it under `## Open questions`, starting with its id. " + _DECIDED,
    "Mark it `assumed-low`": "End the assumption with `because` and its reason, or have the operator decide.",
}
_LABELS = {
    "command": "Run:",
    "rubric": "Review:",
    "expected": "Expected:",
    "negativeControl": "Fails when:",
    "limitations": "Does not show:",
    "guard": "Guard:",
    "guard: true": "Guard:",
    "paths": "Files:",
    "requirementRefs": "Serves:",
    "trigger": "When:",
    "steps": "Steps:",
    "mitigation": "Mitigation:",
    "compensation": "Compensation:",
    "reversibility": "Irreversible:",
    "authorizationRef": "Approved:",
    "impact": "Impact:",
}
_FLAGS = {"scope.allowed": "--allow", "scope.forbidden": "--forbid"}
_KEY = re.compile(r"`([\w.: ]+)`")
# The reader numbers these rows itself. A finding's line says which one it means.
_ROWS = {"rollbacks": ("B", "rollback"), "risks": ("K", "risk"), "verification": ("V", "proof")}
_PARTS = {
    "trigger": "`When:`",
    "steps": "`Steps:`",
    "verification": "`Check:`",
    "mitigation": "`Mitigation:`",
    "compensation": "`Compensation:`",
}


def _as_written(finding: Finding) -> str:
    """Only the message's own words change, and none that it quotes."""
    rows = (finding.pointer or "/").split("/")[1]
    if rows not in _ROWS:
        return finding.message
    letter, noun = _ROWS[rows]
    found = re.match(rf"(The \w+ of )?{letter}\d+( .*)", finding.message, re.DOTALL)
    if not found:
        return finding.message
    start, rest = found[1] or "", found[2]
    if rest.startswith(" has no "):
        rest = re.sub(r"\w+", lambda word: _PARTS.get(word[0], word[0]), rest)
    rest = re.sub(r'(?<=" as its )\w+(?=, which would fit any plan\.$)', lambda key: _PARTS[key[0]], rest)
    rest = re.sub(r"^( has the same mitigation as )K\d+", r"\1an earlier one", rest)
    rest = rest.replace(" has no command or rubric.", " has no `Run:` or `Review:`.")
    return f"{start.replace('verification', '`Check:`')}{'this' if start else 'This'} {noun}{rest}"


def in_markdown(finding: Finding, context: Context, *, stored_context: bool) -> Finding:
    if (finding.pointer or "").startswith("/binding/"):
        what = "commit" if finding.pointer == "/binding/repositoryCommit" else "goal"
        fix = f"Review what changed, and update the plan. Then write `{pin_line(binding_of(context))}`."
        return finding._replace(message=f"The plan is pinned to another {what}.", fix=fix)
    names = _LABELS if stored_context else _LABELS | _FLAGS
    fix = next((new for old, new in _FIXES.items() if old in finding.fix), "")
    fix = fix or _KEY.sub(lambda key: f"`{names.get(key[1], key[1])}`", finding.fix)
    message = _as_written(finding).replace("has no boundary.", "has no proof.").replace(" at any.", ".")
    if not stored_context:
        message = message.replace("`scope.allowed`", "`--allow`")
    return finding._replace(message=message, fix=fix.replace("work item", "task"))
