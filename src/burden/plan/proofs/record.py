"""What a plan's commands did before the work and after it. It holds no verdict."""

from typing import Literal

from burden.core.suite_results import Result
from burden.core.typed import StrictModel
from burden.plan.model import Plan


class Proof(StrictModel):
    """One of the plan's verifications. A `guard` protects what already works."""

    id: str
    command: str
    guard: bool


class Run(StrictModel):
    """One command, on a fresh copy of the tree. `tests` is from its JUnit XML, if it wrote any."""

    ended: Literal["completed", "timed-out", "crashed", "blocked"]
    exit_code: int | None
    output: str
    reason: str = ""
    tests: dict[str, Result] | None = None


class Capture(StrictModel):
    """`tree` is the digest of the files that every command started from, and `runs` is by command.

    `toAdd` are the files, other than tests, that the work will add. `toChange` are those that it will change.
    `testFiles` has the digest of each test file.
    """

    commit: str
    tree: str
    tests_from: str | None
    prepare: str | None
    sandbox: str
    to_add: list[str]
    to_change: list[str]
    proofs: list[Proof]
    runs: dict[str, Run]
    test_files: dict[str, str] | None = None


class ProofRecord(StrictModel):
    proofs_version: Literal[1]
    before: Capture | None
    after: Capture | None


def proofs_of(plan: Plan) -> list[Proof]:
    rows = [(row, (row.command or "").strip()) for row in plan.verification]
    return [Proof(row.id, command, row.guard) for row, command in rows if command]
