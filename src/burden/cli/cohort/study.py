"""`burden cohort freeze`, `record` and `mend`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_command, add_judging_command
from burden.cli.plain_lines import plain_lines
from burden.core.report import Report


def register(commands: Commands) -> None:
    freeze = add_judging_command(
        commands, "freeze", _freeze, "Seal the preregistration and print its digest."
    )
    record = add_judging_command(commands, "record", _record, "Add a file of receipts to the ledger.")
    mend = add_command(commands, "mend", _mend, "Go on without the receipts that a torn ledger lost.")
    mend.add_argument(
        "--by", action="append", required=True, metavar="ASSESSOR", help="who agrees; repeatable"
    )
    mend.add_argument("--note", required=True, metavar="TEXT", help="what happened; it stays in the ledger")
    for parser in (freeze, record, mend):
        parser.add_argument("folder", type=Path, metavar="DIR", help="the study's folder")
    record.add_argument("file", type=Path, metavar="FILE", help="JSON Lines, or a table named .csv or .tsv")
    record.add_argument("--kind", help="of every receipt, such as review; default: as the file says or shows")
    record.add_argument("--timezone", metavar="ZONE", help="of times with none, such as UTC or Europe/Berlin")


def _freeze(arguments: Arguments) -> Report:
    from burden.cohort.study.freezing import freeze_report
    from burden.cohort.study.run import freeze

    return freeze_report(arguments.folder, freeze(arguments.folder, force=arguments.force))


def _mend(arguments: Arguments) -> str:
    from burden.cohort.ledger.run.mending import mend

    return plain_lines([mend(arguments.folder, arguments.by, arguments.note)])


def _record(arguments: Arguments) -> Report:
    from burden.cohort.ledger.run.recording import record_file

    return record_file(arguments.folder, arguments.file, arguments.kind, arguments.timezone)
