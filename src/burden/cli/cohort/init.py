"""`burden cohort init`."""

import shlex
from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_command, add_force, day, number
from burden.cli.plain_lines import command_line, plain_lines


def register(commands: Commands) -> None:
    parser = add_command(commands, "init", _init, "Start a study. Without flags, it has blanks to fill in.")
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the study's folder")
    add_force(parser)
    add("--repo", type=Path, help="propose a recipe for this Git repository")
    add("--prepare", metavar="CMD", help="in place of the proposed one")
    add("--test", metavar="CMD", help="in place of the proposed one")
    add("--decides", choices=("promote", "better", "no-worse"), help="default: promote")
    add("--margin", type=number(float, 0.001, 0.4), metavar="RATE", help="for no-worse, such as 0.1")
    add("--looks", type=number(int, 1, 10**6), action="append", metavar="N", help="may stop at N; repeatable")
    for lane in ("", "candidate", "baseline"):
        add = parser.add_argument_group(f"the {lane}" if lane else "both lanes").add_argument
        flag = f"--{lane}-" if lane else "--"
        add(f"{flag}host", metavar="NAME", help="`burden hosts` lists them")
        add(f"{flag}command", type=shlex.split, metavar="LINE", help="your own agent, in place of a host")
        add(f"{flag}model", metavar="NAME")
        add(f"{flag}base-url", metavar="URL", help="the model's endpoint")
        add(f"{flag}protocol", choices=("openai", "anthropic"), help="of a command; default: openai")
        add(f"{flag}skill", type=Path, action="append", metavar="DIR", help="copied in; repeatable")
        add(f"{flag}instructions", type=Path, metavar="FILE", help="such as AGENTS.md; copied in")
        add(f"{flag}cutoff", type=day, metavar="DATE", help="the model's training cutoff")


def _init(arguments: Arguments) -> str:
    import os

    from burden.cohort.study.layout import RECIPE_FILE, STUDY_FILE, UNITS_FILE
    from burden.cohort.study.template import BLANK
    from burden.cohort.study.thresholds import LEAST_UNITS
    from burden.cohort.units.starting import LaneFlags, StartOptions, start_study

    def flags(prefix: str) -> LaneFlags:
        return LaneFlags(*(getattr(arguments, prefix + name) for name in LaneFlags._fields))

    folder, repo = arguments.folder, arguments.repo
    options = StartOptions(
        flags("candidate_").over(flags("")),
        flags("baseline_").over(flags("")),
        **{name: getattr(arguments, name) for name in StartOptions._fields[2:]},
    )
    lanes, recipe = start_study(folder, int.from_bytes(os.urandom(3)), options, force=arguments.force)
    lines = [f"Started a study in {folder}.", ""]
    lines += [f"  {name}: {words}" for name, words in lanes.items()] + [""] * bool(lanes)
    if recipe:
        lines.append(f"The recipe, in {RECIPE_FILE}:")
        for name, command in (("prepare", recipe.prepare), ("test", recipe.test)):
            lines += [f"  {name}:", *(f"    {line}" for line in (command or "none").splitlines())]
        lines.append("")
    owed = [f"  {STUDY_FILE}: replace each {BLANK}, and check the rest."] * (not lanes)
    if not repo:
        owed.append(
            f"  {UNITS_FILE}: a row for each unit. Base, brief and oracle are digests, or paths from here."
        )
    lines += ["Still to write:", *owed, ""] if owed else []
    # With no number, `mine` proves the whole history, which can take hours.
    units = LEAST_UNITS if options.promotes else max([40, *(2 * look for look in arguments.looks or ())])
    steps: list[tuple[object, ...]] = [("mine", folder, "--repo", repo, "--units", units)] * bool(repo)
    steps += [("design", folder)] * options.promotes + [("freeze", folder)]
    lines += [f"{'Then' if at else 'Next'}: {command_line('cohort', *step)}" for at, step in enumerate(steps)]
    return plain_lines(lines)
