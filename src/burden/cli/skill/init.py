"""`burden skill init`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_command, add_force
from burden.cli.plain_lines import command_line, plain_lines


def register(commands: Commands) -> None:
    summary = "Write a starting evals/burden.yaml, taking in the skill's eval files."
    parser = add_command(commands, "init", _init, summary)
    parser.add_argument("skill", type=Path, metavar="DIR", help="the folder that holds SKILL.md")
    add_force(parser)


def _init(arguments: Arguments) -> str:

    from burden.capture.git.work_tree import ignored
    from burden.core.errors import place
    from burden.skill.suite.init import init_suite

    started = init_suite(arguments.skill, force=arguments.force, ignored=ignored)
    lines = list(started.done)
    for finding in started.findings:
        heading = f"{finding.severity} {finding.code}  {place(finding.path, finding.line)}"
        lines += ["", heading, f"  {finding.message}", f"  Fix: {finding.fix}"]
    lines += ["", "Still to write:", *(f"  {item}" for item in started.to_do)]
    lines += ["", f"Next: {command_line('skill', 'run', started.root)}"]
    return plain_lines(lines)
