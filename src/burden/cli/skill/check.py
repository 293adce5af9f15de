"""`burden skill check`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_judging_command
from burden.core.report import Report
from burden.skill.layout import HOST_NAMES


def register(commands: Commands) -> None:
    summary = "Check the structure of one skill, or of every skill under a folder."
    parser = add_judging_command(commands, "check", _check, summary)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a skill, or a folder of skills")
    parser.add_argument(
        "--profile",
        choices=("spec", "release"),
        default="spec",
        help="spec (default): is it well formed; release: what the gate asks",
    )
    parser.add_argument(
        "--host",
        action="append",
        choices=HOST_NAMES,
        metavar="NAME",
        help=f"fail on what this host would refuse, cut or break; repeatable: {', '.join(HOST_NAMES)}",
    )
    parser.add_argument("--policy", type=Path, metavar="FILE", help="limits, severities and ignored paths")


def _check(arguments: Arguments) -> Report:
    from burden.capture.parallel import parallel_map
    from burden.skill.check import check

    return check(
        arguments.paths,
        arguments.profile,
        arguments.policy,
        hosts=arguments.host or (),
        map_skills=parallel_map,
    )
