"""`burden skill audit`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_judging_command
from burden.core.report import Report


def register(commands: Commands) -> None:
    parser = add_judging_command(commands, "audit", _audit, "List what a skill can do, and run nothing.")
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="a skill, a plugin, a folder of skills, a .zip or a .skill"
    )
    parser.add_argument("--against", type=Path, metavar="OLD", help="show what PATH gains over this version")
    parser.add_argument("--policy", type=Path, metavar="FILE", help="capabilities that are forbidden")


def _audit(arguments: Arguments) -> Report:
    from burden.skill.audit.judge import audit
    from burden.skill.policy_file import read_policy

    return audit(arguments.path, arguments.against, read_policy(arguments.policy, arguments.path))
