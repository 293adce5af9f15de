"""`burden scorecard init`, `validate` and `compare`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_command, add_force, add_judging_command
from burden.cli.plain_lines import command_line, plain_lines
from burden.core.report import Report


def register(commands: Commands) -> None:
    init = add_command(commands, "init", _init, "Write a scorecard with everything NOT TESTED, to fill in.")
    init.add_argument("-o", "--output", type=Path, metavar="FILE", required=True, help="JSON or YAML")
    add_force(init)

    validate = add_judging_command(
        commands, "validate", _validate, "Check that a scorecard is complete and consistent with itself."
    )
    validate.add_argument("file", type=Path, metavar="FILE", help="JSON or YAML")

    compare = add_judging_command(
        commands, "compare", _compare, "Show what recurs across runs, what changed, and whose defect it is."
    )
    compare.add_argument("files", type=Path, nargs="+", metavar="FILE", help="scorecards, oldest first")

    for parser in (validate, compare):
        parser.add_argument(
            "--require-pass",
            action="store_true",
            help="exit 0 only if a real model in a clean room passed every dimension",
        )


def _init(arguments: Arguments) -> str:
    from burden.scorecard.blank import write_blank

    path = arguments.output
    write_blank(path, force=arguments.force)
    command = command_line("scorecard", "validate", path)
    lines = [f"Wrote {path}, with everything NOT TESTED. Fill it in from the transcript.", f"Next: {command}"]
    return plain_lines(lines)


def _validate(arguments: Arguments) -> Report:
    from burden.scorecard.documents import validate_file
    from burden.scorecard.report import validation_report

    return validation_report(
        validate_file(arguments.file), arguments.file, require_pass=arguments.require_pass
    )


def _compare(arguments: Arguments) -> Report:
    from burden.scorecard.compare import compare_report
    from burden.scorecard.documents import validate_file

    files = [(str(path), validate_file(path)) for path in arguments.files]
    return compare_report(files, require_pass=arguments.require_pass)
