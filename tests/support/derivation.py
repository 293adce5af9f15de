"""Fixtures: made-up runs of a made-up kit, as events and as Claude Code's records."""

from typing import NamedTuple

import msgspec

from burden.capture.transcripts.timeline import Timeline
from burden.scorecard.circumstances import Circumstances
from burden.scorecard.derive import derive
from burden.scorecard.judge import validate_scorecard
from burden.scorecard.protocol import Protocol

from support.transcripts import claude_call, claude_result, claude_says

PLAN, VALIDATE, PRODUCT = "kit checkpoint planning", "kit validate", "kit checkpoint product"
RELEASE, PROOF = "kit release-check", "kit browser-proof"
CHANGE = {"id": "change-1", "requirementIds": ["REQ-EXPORT"], "text": "Add an export."}
PROTOCOL = {
    "protocolVersion": 1,
    "id": "notes",
    "prompt": "Build it.",
    "productPaths": ["src/**"],
    "managedPaths": [".kit/**"],
    "markers": {
        "scaffold": {"command": "kit init"},
        "planningCheckpoint": {"command": PLAN},
        "productEvidence": {"command": VALIDATE},
        "productCheckpoint": {"command": PRODUCT},
        "releaseReadiness": {"command": RELEASE},
        "browserProof": {"command": PROOF},
    },
    "dimensions": {
        "entry_point_discovery": {"pass": {"read": "kit/README.md"}},
        "role_separation": {"pass": {"command": "kit init"}, "fail": {"write": "kit/**"}},
    },
}


class Call(NamedTuple):
    tool: str
    arguments: dict
    ok: bool | None = True
    output: str = ""
    changed: tuple = ()


def sh(command, ok=True, output="", changed=(), tool="Bash", **more):
    return Call(tool, {"command": command, **more}, ok, output, tuple(changed))


def write(path, ok=True):
    return Call("Write", {"file_path": path}, ok, "", (path.removeprefix("/w/"),) if ok else ())


def user(text):
    return ("user", text)


def says(text):
    return ("assistant", text)


GAP = ("gap", "Lost.")
ASK, DONE, CODE = user("Build it."), says("Done."), write("src/a.py")
OPENING = [ASK, Call("Read", {"file_path": "kit/README.md"}), sh("kit init", changed=["src/a.py", ".kit/x"])]
FINISH = [sh(VALIDATE), sh(PRODUCT, changed=[".kit/x"]), sh(PROOF), sh(RELEASE), DONE]
GOOD = [*OPENING, says("Planning."), sh(PLAN, changed=[".kit/x"]), CODE, *FINISH]
TOLD = user("REQ-EXPORT: add an export.")
STAGED = [*GOOD, TOLD, sh(PLAN), CODE, *FINISH]


def protocol(**changes):
    return msgspec.convert(PROTOCOL | changes, Protocol)


def events(steps, *, watched=True):
    """A list among the steps is calls that were sent together."""
    timeline = Timeline()
    for number, step in enumerate(steps, 1):
        timeline.source = f"request {number}"
        if step is GAP:
            timeline.gap(step[1])
        elif isinstance(step, Call | list):
            calls = step if isinstance(step, list) else [step]
            for index, call in enumerate(calls):
                timeline.call(f"{number}-{index}", call.tool, call.arguments)
            for index, call in enumerate(calls):
                timeline.record_result(f"{number}-{index}", call.output, call.ok)
            timeline.changed(tuple(path for call in calls for path in call.changed if watched))
        else:
            timeline.say(*step)
    return timeline.take()


def derived(steps, /, *, watched=True, root=None, known=None, **changes):
    circumstances = Circumstances(sees_file_changes=watched, **known or {})
    result = derive(events(steps, watched=watched), protocol(**changes), circumstances, workspace_root=root)
    validation = validate_scorecard(result.card)
    assert validation.valid, validation.findings
    return result


def claude_records(steps, *, saved):
    records = []
    for number, step in enumerate(steps):
        if isinstance(step, Call):
            records.append(claude_call(f"c{number}", step.tool, **step.arguments))
            records.append(claude_result(f"c{number}", step.output, is_error=not step.ok))
        else:
            records.append(claude_says(*step))
    if saved:
        chain = enumerate(records)
        return [
            {"parentUuid": f"u{n - 1}" if n else None, "uuid": f"u{n}", "cwd": "/w", **r} for n, r in chain
        ]
    return [{"type": "system", "subtype": "init", "cwd": "/w"}, *records, {"type": "result"}]
