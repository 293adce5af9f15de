"""`burden cohort status` and `evaluate`."""

import sys
from datetime import datetime
from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_judging_command
from burden.core.digests import parse_digest
from burden.core.errors import InputError
from burden.core.report import Report, count


def register(commands: Commands) -> None:
    status = add_judging_command(commands, "status", _status, "List the evidence that is still owed.")
    evaluate = add_judging_command(
        commands, "evaluate", _evaluate, "Give the verdict, such as BETTER, PROMOTE or HOLD."
    )
    for parser in (status, evaluate):
        parser.add_argument("folder", type=Path, metavar="DIR", help="a frozen study")
    add = evaluate.add_argument
    add("--as-of", metavar="TIME", help="leave out what was recorded later, such as 2026-03-01T12:00Z")
    add("--trusted-preregistration-sha256", metavar="DIGEST", help="as kept outside since the freeze")
    add("--trusted-ledger-sha256", metavar="DIGEST", help="the chain's head, which shows a cut tail")


def _status(arguments: Arguments) -> Report:
    from burden.cohort.study.folder import read_cohort
    from burden.cohort.verdict.report.status import status_report

    return status_report(read_cohort(arguments.folder), arguments.folder)


def _evaluate(arguments: Arguments) -> Report:
    from burden.cohort.verdict.evaluation import evaluate_folder

    preregistration = _digest(arguments.trusted_preregistration_sha256, "--trusted-preregistration-sha256")
    ledger = _digest(arguments.trusted_ledger_sha256, "--trusted-ledger-sha256")
    as_of = None if arguments.as_of is None else _moment(arguments.as_of)
    report, later = evaluate_folder(arguments.folder, preregistration, ledger, as_of)
    # The report stays what it was at that time, unless those receipts hold the study.
    if later:
        print(
            f"--as-of leaves out {count(later, 'later receipt')}. Today's verdict may differ.",
            file=sys.stderr,
        )
    return report


def _digest(text: str | None, flag: str) -> str | None:
    return None if text is None else parse_digest(text, flag)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise InputError("USAGE", "--as-of takes a time with its zone, such as 2026-03-01T12:00Z.")
    return moment
