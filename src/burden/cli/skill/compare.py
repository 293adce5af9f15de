"""`burden skill compare`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_judging_command, number
from burden.cli.skill.gate import add_policy
from burden.cli.trials import (
    add_agent_options,
    add_judge_options,
    add_trial_options,
    choice_of,
    judge_of,
    plan_text,
    settings_of,
)
from burden.core.report import Report
from burden.skill.compare.model import MARGIN, MOST_MARGIN

_REPEATED = "suite policy margin model base_url judge_model judge_base_url judge_protocol judge_host"
_LIMITS = "jobs scheduler max_cost max_tokens"


def register(commands: Commands) -> None:
    compare = add_judging_command(
        commands, "compare", _compare, "Tell whether a new version of a skill is worse than the old."
    )
    compare.add_argument("old", type=_version, metavar="OLD", help="a folder, or git:REF for NEW's at REF")
    compare.add_argument("new", type=_version, metavar="NEW", help="a folder, or git:REF for OLD's at REF")
    compare.add_argument("--suite", type=Path, metavar="FILE", help="for both versions; default: OLD's")
    compare.add_argument(
        "--margin",
        type=number(float, 0.001, MOST_MARGIN),
        metavar="RATE",
        help=f"exit 0 means that no rate fell by this much; default: {MARGIN}",
    )
    compare.add_argument(
        "--runs",
        type=number(int, 1, 1000),
        metavar="N",
        help="of each case in each arm; default: the suite's",
    )
    add_agent_options(compare)
    add_judge_options(compare)
    add_trial_options(compare)
    add_policy(compare)
    compare.set_defaults(usual_timeout=compare.get_default("timeout"))


def _version(text: str) -> Path | str:
    return text if text.startswith("git:") else Path(text)


def _compare(arguments: Arguments) -> Report | str:
    from burden.skill.policy_file import read_policy
    from burden.skill.run.compare import Options, compare
    from burden.skill.run.judging import Judging

    old, new = arguments.old, arguments.new
    options = Options(
        arguments.suite,
        arguments.margin or MARGIN,
        arguments.runs,
        read_policy(arguments.policy, new if isinstance(new, Path) else Path(old)),
        choice_of(arguments),
        settings_of(arguments),
        Judging(judge_of(arguments)),
    )
    result = compare(str(old), str(new), options, dry=arguments.dry_run)
    if not isinstance(result, Report):
        return plan_text(result.plan, arguments.format, result.reach, result.warnings)
    if runs := result.data["runsToTell"]:
        return result._replace(next_command=(*_again(arguments), "--runs", str(runs)))
    if result.data["verdict"] == "cannot tell" and not arguments.host:
        return result._replace(next_command=(*_again(arguments), "--host", "claude-code"))
    return result


def _again(arguments: Arguments) -> list[str]:
    """The same trials, so that those on record are reused."""
    import shlex

    from burden.capture.gateway.endpoint import shown_url

    words = ["burden", "skill", "compare", str(arguments.old), str(arguments.new)]
    words += [word for host in arguments.host for word in ("--host", host)]
    for name in f"{_REPEATED} {_LIMITS}".split():
        if (value := getattr(arguments, name)) is not None:
            # The report may be posted, and an address may hold a key.
            shown = shown_url("chat", value) if name.endswith("url") else str(value)
            words += [f"--{name.replace('_', '-')}", shown]
    words += ["--timeout", f"{arguments.timeout:g}"] * (arguments.timeout != arguments.usual_timeout)
    words += ["--protocol", "anthropic"] * (arguments.protocol == "anthropic")
    words += ["--host-command", shlex.join(arguments.host_command)] * bool(arguments.host_command)
    return words + ["--no-sandbox"] * arguments.no_sandbox
