"""`burden cohort manual`, `open`, `assess`, `packet`, `watch` and `looked`."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from burden.cli.parser import (
    Arguments,
    Commands,
    Parser,
    add_command,
    add_force,
    add_judging_command,
    add_parser,
)
from burden.cli.plain_lines import command_line, plain_lines
from burden.cli.trials import add_trial_options, plan_text, settings_of
from burden.core.errors import InputError
from burden.core.report import Report


def register(commands: Commands) -> None:
    steps = add_parser(commands, "manual", "Time a person's lane, and take in their work.").add_commands()
    start = add_command(steps, "start", _start, "Lay out a working folder, and start the clock.")
    pause = add_command(
        steps, "pause", partial(_set_paused, paused=True), "Mark a wait for a decision. The clock runs on."
    )
    resume = add_command(steps, "resume", partial(_set_paused, paused=False), "End the wait.")
    stop = add_judging_command(steps, "stop", _stop, "Take in the work, lock the lane and verify it.")
    opened = add_command(commands, "open", _open, "Show the candidate's patch, and record who saw it.")
    assess = add_judging_command(commands, "assess", _assess, "Have the model assess reviews and claims.")
    packet = add_command(commands, "packet", _packet, "Write the reviews and claims that people must judge.")
    watch = add_judging_command(commands, "watch", _watch, "Follow merged results through their window.")
    looked = add_command(commands, "looked", _looked, "Record that a person has looked for defects.")
    for parser in (start, pause, resume, stop, opened, assess, packet, watch, looked):
        parser.add_argument("folder", type=Path, metavar="DIR", help="a frozen study")
    for parser in (start, pause, resume, stop, opened):
        parser.add_argument("unit", metavar="UNIT")
    for parser in (start, opened, looked):
        parser.add_argument("--by", required=True, metavar="PSEUDONYM", help="it stays in the ledger")
    start.add_argument("--work", type=Path, metavar="FOLDER", help="a new folder; default: work-UNIT")
    _add_stop_options(stop)
    opened.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the patch here")
    opened.add_argument("--before-baseline", action="store_true", help="even so; it gives BASELINE-LATE")
    add_force(opened)
    packet.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a new folder")
    packet.add_argument("--both-lanes", action="store_true", help="add the baseline's, to be blind to lane")
    assess.add_argument(
        "--fail-undecided",
        action="store_true",
        help="count `cannot tell` against the candidate",
    )
    add_trial_options(assess)
    watch.add_argument("--repo", type=Path, required=True, metavar="REPO", help="where results are merged")
    watch.add_argument("--branch", metavar="REF", help="default: origin's default, else the one checked out")
    looked.add_argument("--unit", metavar="UNIT", help="default: every merged unit")


def _add_stop_options(stop: Parser) -> None:
    source = stop.add_mutually_exclusive_group()
    source.add_argument("--work", type=Path, metavar="FOLDER", help="default: the one that `start` made")
    source.add_argument("--patch", type=Path, metavar="FILE", help="against the base")
    stop.add_argument("--give-up", action="store_true", help="lock the lane even if nothing was changed")


def _with_next_step(*lines: str, then: tuple[object, ...] = ()) -> str:
    closing = ["", f"Next: {command_line('cohort', *then)}"] if then else []
    return plain_lines([*lines, *closing])


def _start(arguments: Arguments) -> str:
    from burden.cohort.lanes.manual.timing import start

    folder, unit = arguments.folder, arguments.unit
    lines = start(folder, unit, arguments.by, arguments.work or Path(f"work-{unit}"))
    return _with_next_step(*lines, then=("manual", "stop", folder, unit))


def _set_paused(arguments: Arguments, *, paused: bool) -> str:
    from burden.cohort.lanes.manual.timing import set_paused

    folder, unit, then = arguments.folder, arguments.unit, "resume" if paused else "stop"
    return _with_next_step(set_paused(folder, unit, paused=paused), then=("manual", then, folder, unit))


def _stop(arguments: Arguments) -> Report:
    from burden.cohort.lanes.manual.timing import stop

    work, patch, give_up = arguments.work, arguments.patch, arguments.give_up
    return stop(arguments.folder, arguments.unit, work, patch, give_up=give_up)


def _open(arguments: Arguments) -> str:
    import sys

    from burden.cohort.ledger.run.review import open_result
    from burden.cohort.ledger.run.watch import TRAILER
    from burden.core.files import refuse_overwrite, write_bytes

    path, unit = arguments.output, arguments.unit
    if path:
        refuse_overwrite(path, force=arguments.force)
    patch = open_result(arguments.folder, unit, arguments.by, before_baseline=arguments.before_baseline)
    if path:
        write_bytes(path, patch, force=arguments.force)
        how = f"To merge it, `git apply` it and commit with the trailer `{TRAILER}: {unit}`."
        return _with_next_step(
            f"Wrote {path}. {how if patch else 'It is empty: the candidate changed nothing.'}"
        )
    if sys.stdout.isatty():
        lines = patch.decode(errors="backslashreplace").expandtabs().split("\n")[:-1]
        return plain_lines(lines)
    # A pipe gets the exact bytes. Their last line end is the one that follows every command's text.
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(patch.removesuffix(b"\n"))
    return ""


def _assess(arguments: Arguments) -> Report | str:
    from burden.cohort.ledger.run.assessing import assess

    if arguments.fresh:
        raise InputError("USAGE", "The assessor's first replies stand. Leave out --fresh.")
    settings, fails = settings_of(arguments), arguments.fail_undecided
    result = assess(arguments.folder, settings, dry=arguments.dry_run, fail_undecided=fails)
    return result if isinstance(result, Report) else plan_text(result, arguments.format)


def _packet(arguments: Arguments) -> str:
    from burden.cohort.ledger.run.review import write_packet
    from burden.render.html.review import render_review

    folder, output = arguments.folder, arguments.output
    page_of = partial(render_review, command="burden cohort record DIR FILE")
    wrote = write_packet(folder, output, page_of, both_lanes=arguments.both_lanes)
    how = f"{output / 'README.md'} tells reviewers how to use the pages, or the tables."
    return _with_next_step(wrote, how, then=("record", folder, output / "reviews.csv"))


def _watch(arguments: Arguments) -> Report:
    from burden.cohort.ledger.run.watch import watch

    return watch(arguments.folder, arguments.repo, arguments.branch)


def _looked(arguments: Arguments) -> str:
    from burden.cohort.ledger.run.watch import record_look

    folder = arguments.folder
    return _with_next_step(record_look(folder, arguments.by, arguments.unit), then=("status", folder))
