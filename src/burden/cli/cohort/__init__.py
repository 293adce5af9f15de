"""`burden cohort`."""

from burden.cli.cohort import add, compare, design, evaluate, init, lanes, people, selfcheck, study
from burden.cli.parser import Parser


def configure(parser: Parser) -> None:
    commands = parser.add_commands()
    for module in (init, study, add, design, lanes, people, evaluate, compare, selfcheck):
        module.register(commands)
