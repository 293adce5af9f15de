"""`burden cohort add` and `mine`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from burden.cli.parser import Arguments, Commands, Parser, add_judging_command, day, number
from burden.core.report import Report

if TYPE_CHECKING:
    from burden.capture.settings import Settings
    from burden.cohort.units.adding import AddOptions


def register(commands: Commands) -> None:
    mine = add_judging_command(commands, "mine", _mine, "Find the commits that make units, and add them.")
    _add_shared(mine, needs_repo=True)
    add = mine.add_argument
    add("--units", type=number(int, 1, 10**6), metavar="N", help="stop when the study has N; default: go on")
    add("--since", type=day, metavar="DATE", help="leave out fixes written before it")
    parser = add_judging_command(commands, "add", _add, "Make units from commits, or Harbor tasks.")
    _add_shared(parser, needs_repo=False)
    add = parser.add_argument
    add("sources", nargs="+", metavar="COMMIT", help="a fix with its tests; with no --repo, a task's folder")
    add("--author", metavar="NAME", help="a pseudonym; default: one made for the commit's author")
    add("--brief", type=Path, metavar="FILE", help="default: the commit's message, without its links")


def _add_shared(parser: Parser, *, needs_repo: bool) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the study's folder")
    add("--repo", type=Path, required=needs_repo, help="the Git repository that has the commits")
    add(
        "--prepare",
        metavar="CMD",
        help="fills $BURDEN_ENV, once, with the network on; default: recipe.yaml's",
    )
    add("--test", metavar="CMD", help="writes JUnit XML to $BURDEN_JUNIT; default: recipe.yaml's, or pytest")
    add("--stratum", metavar="NAME", help="default: the study's only one")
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
    from burden.cohort.units.adding import add_units

    options = _options(arguments, arguments.sources)._replace(author=arguments.author, brief=arguments.brief)
    return add_units(arguments.folder, options, _settings(arguments))


def _mine(arguments: Arguments) -> Report:
    from burden.cohort.units.mining import mine_units

    options, settings = _options(arguments, []), _settings(arguments)
    return mine_units(arguments.folder, options, settings, arguments.units, arguments.since)


def _options(arguments: Arguments, sources: Sequence[str]) -> "AddOptions":
    from burden.cohort.units.adding import AddOptions

    return AddOptions(
        sources,
        arguments.repo,
        (arguments.prepare or "").strip() or None,
        (arguments.test or "").strip() or None,
        arguments.stratum,
        checks=arguments.check,
        reserve=arguments.reserve,
    )


def _settings(arguments: Arguments) -> "Settings":
    from burden.capture.settings import Settings

    return Settings(arguments.jobs or min(4, os.cpu_count() or 1), arguments.timeout, retries=1)
