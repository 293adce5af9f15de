"""`maxToolCalls`: how many tools the agent may call on its way."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from burden.core.graders.base import Grader, Run, UnknownError


def _test(most: int, run: Run) -> tuple[bool, str]:
    events, _, _ = run.events()
    calls = sum(event.kind == "tool-call" for event in events)
    if calls <= most and any(event.kind == "gap" for event in events):
        raise UnknownError("Steps are missing from the transcript.")
    return calls <= most, f"It made {calls}."


MAX_TOOL_CALLS = Grader(
    "max_tool_calls",
    Annotated[int, Meta(ge=0)] | None,
    lambda most: [(f"keeps to a limit of {most} on tool calls", partial(_test, most))],
    needs="agent",
)
