"""`command`: a program of the suite's, run in the workspace as it was left, with the output on stdin."""

from burden.core.documents import Steps
from burden.skill.graders.base import Grader, Source


def _read(argv: list[str], source: Source, steps: Steps) -> list[str]:
    source.command(argv, steps)
    return argv


COMMAND = Grader(
    "command",
    list[str] | None,
    lambda argv: [("the command succeeds", lambda run: run.command(argv))],
    _read,
    needs="workspace",
)
