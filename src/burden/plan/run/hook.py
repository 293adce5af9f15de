"""`plan hook`: grades the plan as Claude Code leaves plan mode.

No reply says `allow`, which would approve the plan in the person's place.
"""

import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from burden.core.errors import InputError, place
from burden.core.files import read_text, write_bytes
from burden.core.findings import has_error
from burden.core.report import Report, count

EVENT, TOOL = "PreToolUse", "ExitPlanMode"
Reply = dict[str, Any]

_LONGEST_FINDINGS = 8000  # Claude Code cuts a hook's text at 10,000 characters.
_REVISE = """\
Revise the plan, then leave plan mode again. Write only what is true. What only the user can decide, ask them.
Burden reads these labels, each at the start of a line or a list item:
- `## Requirements`, as `- R1: ...`, each with `Risk:` low, medium, high or critical
- `## Tasks`, as `### Task 1: ...`, each with `Serves: R1`, `Files:`, `After: Task 1, because ...` or \
`Independent:`, `Run:`, `Expected:`, `Does not show:`, and for a high risk `Fails when:`
- `## Risks`, each with `For:`, `When:` and `Mitigation:`
- `## Rollback`, with `When:`, `Steps:` and `Check:`"""


class _ToolInput(msgspec.Struct, rename="camel"):
    plan: str = ""
    plan_file_path: str = ""


class _Event(msgspec.Struct):
    session_id: str = ""
    cwd: str = "."
    tool_name: str = TOOL
    tool_input: _ToolInput = msgspec.field(default_factory=_ToolInput)


class Hook(NamedTuple):
    blocks: bool
    rounds: int
    grade: Callable[[str, Path, Path], Report]
    """From the plan's text, its file and the project's folder."""
    render: Callable[[Report], str]


def reply_to(payload: bytes, hook: Hook) -> Reply:
    """Never raises: Claude Code takes exit 2 for a refusal, and the agent could not mend the cause."""
    try:
        event = msgspec.json.decode(payload, type=_Event)
        return _reply(event, hook) if event.tool_name == TOOL else {}
    except InputError as error:
        cause = f"{place(error.path, error.line)} {error.message}".strip()
    except msgspec.DecodeError as error:
        cause = f"Its input is not Claude Code's {EVENT} event: {error}."
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
    return _to_person(f"Burden's hook failed, so this plan was NOT graded. {cause}")


def _reply(event: _Event, hook: Hook) -> Reply:
    file = Path(event.tool_input.plan_file_path or "plan.md")
    text = event.tool_input.plan or (read_text(file) if event.tool_input.plan_file_path else "")
    if not text.strip():
        raise InputError("USAGE", "Claude Code gave it no plan.")
    # `cwd` follows the agent's `cd`.
    report = hook.grade(text, file, Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd))
    verdict = f"{report.status}. {report.headline}"
    tally = _tally_of(event.session_id)
    if not has_error(report.findings):
        if tally.exists():
            tally.unlink()
        return {"systemMessage": f"Burden found no blocker. {verdict}"}
    findings = _cut(hook.render(report._replace(next_command=())))
    if not hook.blocks:
        advice = f"Burden's advice on the plan:\n\n{findings}"
        return _to_person(advice, additionalContext=advice)
    done = int(read_text(tally)) if tally.exists() else 0
    if done >= hook.rounds:
        return _to_person(f"Burden gave up after {count(done, 'round')}. Blockers remain.\n\n{findings}")
    write_bytes(tally, b"%d" % (done + 1), force=True)
    sent = f"Burden sent the plan back (round {done + 1} of {hook.rounds})."
    reason = f"{sent}\n\n{findings}\n{_REVISE}"
    return _output(f"{sent} {verdict}", permissionDecision="deny", permissionDecisionReason=reason)


def _to_person(message: str, **more: str) -> Reply:
    """A `systemMessage` alone comes after the person's answer. The reason for an `ask` comes before."""
    return _output(message, permissionDecision="ask", permissionDecisionReason=message, **more)


def _output(message: str, **keys: str) -> Reply:
    return {"systemMessage": message, "hookSpecificOutput": {"hookEventName": EVENT, **keys}}


def _cut(text: str) -> str:
    if len(text) <= _LONGEST_FINDINGS:
        return text
    return text[:_LONGEST_FINDINGS].rpartition("\n")[0] + "\n... `burden plan grade` lists the rest.\n"


def _tally_of(session: str) -> Path:
    """Holds how often the session's plan has been sent back."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    return state / "burden/plan-hook" / sha256(session.encode()).hexdigest()[:32]
