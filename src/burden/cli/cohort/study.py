"""`burden cohort init`, `freeze`, `record` and `mend`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_command, add_force, add_judging_command
from burden.cli.plain_lines import command_line, plain_lines
from burden.core.report import Report


def register(commands: Commands) -> None:
    init = add_command(commands, "init", _init, "Start a study, with blanks to fill in.")
    freeze = add_judging_command(
        commands, "freeze", _freeze, "Seal the preregistration and print its digest."
    )
    record = add_judging_command(commands, "record", _record, "Add a file of receipts to the ledger.")
    mend = add_command(commands, "mend", _mend, "Go on without the receipts that a torn ledger lost.")
    mend.add_argument(
        "--by", action="append", required=True, metavar="ASSESSOR", help="who agrees; repeatable"
    )
    mend.add_argument("--note", required=True, metavar="TEXT", help="what happened; it stays in the ledger")
    for parser in (init, freeze, record, mend):
        parser.add_argument("folder", type=Path, metavar="DIR", help="the study's folder")
    add_force(init)
    record.add_argument("file", type=Path, metavar="FILE", help="JSON Lines, or a table named .csv or .tsv")
    record.add_argument("--kind", help="of every receipt, such as review; default: as the file says or shows")
    record.add_argument("--timezone", metavar="ZONE", help="of times with none, such as UTC or Europe/Berlin")


def _init(arguments: Arguments) -> str:
    import os

    from burden.cohort.study.folder import write_files
    from burden.cohort.study.layout import STUDY_FILE, UNITS_FILE
    from burden.cohort.study.template import BLANK, starting_files

    folder = arguments.folder
    files = starting_files(folder.resolve().name, seed=int.from_bytes(os.urandom(3)))
    write_files(folder, files, force=arguments.force)
    lines = [
        f"Started a study in {folder}.",
        "",
        "Still to write:",
        f"  {STUDY_FILE}: replace each {BLANK}, and check the rest.",
        f"  {UNITS_FILE}: a row for each unit. Base, brief and oracle are digests, or paths from here.",
        "",
        f"Next: {command_line('cohort', 'design', folder)}",
        f"Then: {command_line('cohort', 'freeze', folder)}",
    ]
    return plain_lines(lines)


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
