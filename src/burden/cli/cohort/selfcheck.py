"""`burden cohort simulate` and `selfcheck`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_command, add_judging_command
from burden.cli.plain_lines import command_line, plain_lines
from burden.core.report import Report, count


def register(commands: Commands) -> None:
    add = add_command(commands, "simulate", _simulate, "Write a synthetic study, to learn with.").add_argument
    add("folder", type=Path, metavar="DIR", help="a new or empty folder")
    add("--units", type=int, default=200, metavar="N", help="default: 200")
    add("--seed", type=int, default=1, metavar="S", help="default: 1")
    add_judging_command(commands, "selfcheck", _selfcheck, "Break a sound study in known ways, and judge it.")


def _simulate(arguments: Arguments) -> str:

    from burden.cohort.study.synthetic.simulate import simulate

    folder = str(arguments.folder)
    digest = simulate(arguments.folder, arguments.units, arguments.seed)
    command = command_line("cohort", "evaluate", folder, "--trusted-preregistration-sha256", digest)
    lines = [
        f"Wrote a synthetic study of {count(arguments.units, 'unit')} in {folder}. It can only HOLD.",
        "",
        f"Next: {command}",
    ]
    return plain_lines(lines)


def _selfcheck(_: Arguments) -> Report:
    from burden.cohort.study.synthetic.selfcheck import selfcheck

    return selfcheck()
