"""`burden cohort add`."""

import os
from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_judging_command, number
from burden.core.report import Report


def register(commands: Commands) -> None:
    add = add_judging_command(commands, "add", _add, "Make units from commits, or Harbor tasks.").add_argument
    add("folder", type=Path, metavar="DIR", help="the study's folder")
    add("sources", nargs="+", metavar="COMMIT", help="a fix with its tests; with no --repo, a task's folder")
    add("--repo", type=Path, metavar="REPO", help="the Git repository that has the commits")
    add("--prepare", metavar="CMD", help="fills $BURDEN_ENV, once, with the network on")
    add("--test", metavar="CMD", help="writes JUnit XML to $BURDEN_JUNIT; default: python3 -m pytest")
    add("--stratum", metavar="NAME", help="default: the study's only one")
    add("--author", metavar="NAME", help="a pseudonym; default: one made for the commit's author")
    add("--brief", type=Path, metavar="FILE", help="default: the commit's message, without its links")
    add(
        "--check",
        action="append",
        default=[],
        metavar="NAME=PATTERN",
        help="a lane should run it; default: tests",
    )
    add("--reserve", action="store_true", help="count only in the place of an exposed unit")
    add("--jobs", type=number(int, 1, 1024), metavar="N", help="units at a time; default: up to 4")
    add("--timeout", type=number(float, 0.001, 86_400), default=600, metavar="SECONDS", help="default: 600")


def _add(arguments: Arguments) -> Report:
    from burden.capture.settings import Settings
    from burden.cohort.units.adding import AddOptions, add_units

    add_options = AddOptions(
        arguments.sources,
        arguments.repo,
        (arguments.prepare or "").strip() or None,
        (arguments.test or "").strip() or None,
        arguments.stratum,
        arguments.author,
        arguments.brief,
        arguments.check,
        arguments.reserve,
    )
    settings = Settings(arguments.jobs or min(4, os.cpu_count() or 1), arguments.timeout, retries=1)
    return add_units(arguments.folder, add_options, settings)
