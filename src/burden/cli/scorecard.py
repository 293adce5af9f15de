"""`burden scorecard`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, Parser, add_command, add_force, add_judging_command, number
from burden.cli.plain_lines import command_line, plain_lines
from burden.cli.trials import (
    add_agent_options,
    add_judge_options,
    add_trial_options,
    choice_of,
    judge_of,
    plan_text,
    settings_of,
)
from burden.core.errors import InputError
from burden.core.report import Report, count

_TEXTS = {
    "--model": ("model", "the model that answered"),
    "--git": ("git", "Git's availability, such as available or unavailable"),
    "--browser": ("browser", "a browser's availability"),
    "--network": ("network", "the network's restrictions"),
}
_SWITCHES = {
    "--fresh-conversation": ("fresh_conversation", "the conversation was new"),
    "--outside-workspace": ("outside_maintainer_workspace", "it ran outside the maintainer's workspace"),
    "--instructions-recorded": ("inherited_instructions_recorded", "you recorded what the agent inherited"),
    "--requirement-searched": (
        "searched_for_requirement",
        "the requirement was nowhere before its disclosure",
    ),
    "--scripted": ("scripted", "the model was scripted, so this is a fixture"),
}


def configure(parser: Parser) -> None:
    commands = parser.add_commands()
    _add_init_validate_compare(commands)
    _add_derive(commands)
    _add_run(commands)


def _add_init_validate_compare(commands: Commands) -> None:
    summary = "Draft a protocol from a README, or write a scorecard with everything NOT TESTED."
    init = add_command(commands, "init", _init, summary)
    init.add_argument("--from", dest="readme", type=Path, metavar="README", help="draft a protocol from this")
    init.add_argument("-o", "--output", type=Path, metavar="FILE", required=True, help="JSON or YAML")
    add_force(init)

    validate = add_judging_command(
        commands, "validate", _validate, "Check that a scorecard is complete and consistent with itself."
    )
    validate.add_argument("file", type=Path, metavar="FILE", help="JSON or YAML")

    compare = add_judging_command(
        commands, "compare", _compare, "Show what recurs across runs, what changed, and whose defect it is."
    )
    compare.add_argument("files", type=Path, nargs="+", metavar="FILE", help="cards or results, oldest first")

    for parser in (validate, compare):
        parser.add_argument(
            "--require-pass",
            action="store_true",
            help="exit 0 only if a real model in a clean room passed every dimension",
        )


def _init(arguments: Arguments) -> str:
    from burden.scorecard.documents import write_blank

    path = arguments.output
    if arguments.readme:
        return _draft(arguments.readme, path, force=arguments.force)
    write_blank(path, force=arguments.force)
    command = command_line("scorecard", "validate", path)
    lines = [f"Wrote {path}, with everything NOT TESTED. Fill it in from the transcript.", f"Next: {command}"]
    return plain_lines(lines)


def _draft(readme: Path, path: Path, *, force: bool) -> str:
    from burden.core.files import write_bytes
    from burden.scorecard.draft import draft_protocol

    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(
            "USAGE", "A draft has comments, so it is YAML. Give -o a name ending in .yaml.", path
        )
    draft = draft_protocol(readme, path)
    write_bytes(path, draft.text.encode(), force=force)
    command = command_line("scorecard", "run", path, "--literal", "--out", draft.out)
    steps, left_out = count(draft.steps, "step"), count(draft.left_out, "command")
    after = f"Next: {command}" if draft.steps else "Next: make a step of each command that a newcomer needs."
    return plain_lines([f"Wrote {path}: {steps}, and {left_out} left out, each with the reason.", after])


def _validate(arguments: Arguments) -> Report:
    from burden.scorecard.documents import validate_file
    from burden.scorecard.report import validation_report

    return validation_report(
        validate_file(arguments.file), arguments.file, require_pass=arguments.require_pass
    )


def _compare(arguments: Arguments) -> Report:
    from burden.scorecard.compare import compare_files

    return compare_files(arguments.files, require_pass=arguments.require_pass)


def _add_derive(commands: Commands) -> None:
    parser = add_judging_command(commands, "derive", _derive, "Fill a scorecard from a transcript.")
    parser.add_argument("transcript", type=Path, metavar="TRANSCRIPT", help="a host's record, or ATIF")
    parser.add_argument("--protocol", type=Path, metavar="FILE", required=True, help="how the steps look")
    parser.add_argument("-o", dest="card", type=Path, metavar="FILE", required=True, help="JSON or YAML")
    declared = parser.add_argument_group("what a bare transcript cannot show")
    for flag, (name, summary) in _TEXTS.items():
        declared.add_argument(flag, dest=name, metavar="TEXT", help=summary)
    for flag, (name, summary) in _SWITCHES.items():
        declared.add_argument(flag, dest=name, action="store_true", help=summary)
    declared.add_argument("--ended", action="store_true", help="this saved session holds the run's last turn")
    declared.add_argument("--workspace-root", metavar="DIR", help="the workspace's absolute path in the run")


def _derive(arguments: Arguments) -> Report:
    from burden.core.files import refuse_overwrite
    from burden.scorecard.documents import write_scorecard
    from burden.scorecard.report import scorecard_report
    from burden.scorecard.run.transcript import circumstances_path, derive_file

    root, path = arguments.workspace_root, arguments.card
    if root is not None and not root.startswith("/"):
        raise InputError("USAGE", "--workspace-root takes an absolute path, as the transcript spells it.")
    others = arguments.transcript, arguments.protocol, circumstances_path(arguments.transcript)
    if path.resolve() in [other.resolve() for other in others]:
        raise InputError("USAGE", "This command uses that file for something else. Give -o another.", path)
    refuse_overwrite(path, force=arguments.force)
    names = [name for name, _ in (*_TEXTS.values(), *_SWITCHES.values())]
    declared = {name: value for name in names if (value := getattr(arguments, name))}
    card, findings, timeline, steps, not_applicable = derive_file(
        arguments.transcript,
        arguments.protocol,
        declared=declared,
        workspace_root=root,
        ended=arguments.ended,
    )
    write_scorecard(path, card, force=arguments.force)
    report = scorecard_report(
        card, "scorecard.derive", path, findings, timeline, steps=steps, not_applicable=not_applicable
    )
    return report._replace(data={**report.data, "timeline": [moment._asdict() for moment in timeline]})


def _add_run(commands: Commands) -> None:
    run = add_judging_command(
        commands, "run", _run, "Run an agent in a clean room, and derive its scorecard."
    )
    run.add_argument("protocol_file", type=Path, metavar="PROTOCOL", help="the evaluation's protocol")
    run.add_argument("--out", type=Path, metavar="DIR", required=True, help="for transcripts and scorecards")
    run.add_argument("--runs", type=number(int, 1, 1000), default=1, metavar="N", help="default: 1")
    run.add_argument("--against", type=Path, metavar="RESULT", help="an earlier result.json to compare with")
    run.add_argument(
        "--literal", action="store_true", help="the control: run the steps as written, with no model"
    )
    add_agent_options(run)
    add_judge_options(run)
    add_trial_options(run)


def _run(arguments: Arguments) -> Report | str:
    from burden.scorecard.run.clean_room import Options, run

    choice, settings = choice_of(arguments), settings_of(arguments)
    options = Options(
        arguments.out, arguments.runs, choice, settings, arguments.force, against=arguments.against
    )
    options = options._replace(judge=judge_of(arguments))
    if arguments.literal and any(
        (choice.hosts, choice.model, choice.base_url, choice.model_script, choice.command)
    ):
        raise InputError(
            "USAGE", "--literal has no agent and no model. Leave out --host and the model's flags."
        )
    options = options._replace(literal=arguments.literal)
    result = run(arguments.protocol_file, options, dry=arguments.dry_run)
    return result if isinstance(result, Report) else plan_text(result, arguments.format)
