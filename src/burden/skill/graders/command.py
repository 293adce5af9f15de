"""`command`: a program of the suite's, run in the workspace as it was left, with the output on stdin."""

from burden.core.documents import Steps
from burden.core.graders.base import Grader, Run, Source, UnknownError


def _read(argv: list[str], source: Source, steps: Steps) -> list[str]:
    source.command(argv, steps)
    return argv


def _on_messages(argv: list[str], run: Run) -> tuple[bool, str]:
    events, _, _ = run.events()
    if any(event.kind == "gap" for event in events):
        raise UnknownError("Steps are missing from the transcript.")
    said = (event.text for event in events if (event.kind, event.role) == ("message", "assistant"))
    return run.command(argv, "".join(said))


COMMAND = Grader(
    "command",
    list[str] | None,
    lambda argv: [("the command succeeds", lambda run: run.command(argv))],
    _read,
    needs="workspace",
)
COMMAND_ON_MESSAGES = Grader(
    "command_on_messages",
    list[str] | None,
    lambda argv: [("the command succeeds on all messages", lambda run: _on_messages(argv, run))],
    _read,
    needs="agent",
)
