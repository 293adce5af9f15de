"""`burden skill tune`."""

from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_judging_command, number
from burden.cli.proposer import add_proposer_options, proposer_of
from burden.cli.skill.gate import add_policy
from burden.cli.trials import add_agent_options, add_trial_options, choice_of, plan_text, settings_of
from burden.core.errors import InputError
from burden.core.report import Report


def register(commands: Commands) -> None:
    summary = "Have a model propose descriptions, and offer one that wins on held-out prompts."
    parser = add_judging_command(commands, "tune", _tune, summary)
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="a skill's or a plugin's folder")
    add("--skill", metavar="NAME", help="which of a plugin's skills")
    add("--suite", type=Path, metavar="FILE", help="default: DIR/evals/burden.yaml")
    add("--proposals", type=number(int, 1, 100), default=4, metavar="N", help="the most to try; default: 4")
    add("--patch", type=Path, metavar="FILE", help="where the patch goes; default: in .burden/tune")
    add("--apply", action="store_true", help="also write a description that wins into SKILL.md")
    add_agent_options(parser)
    add_proposer_options(parser)
    add_trial_options(parser)
    add_policy(parser)


def _tune(arguments: Arguments) -> Report | str:
    from burden.capture.agents import chosen_agents
    from burden.skill.policy_file import read_policy
    from burden.skill.run.tune import Options, tune

    agents = chosen_agents(choice_of(arguments), arguments.machine)
    if len(agents) != 1:
        raise InputError("USAGE", "Name the one host to tune on, with --host. `burden hosts` lists them.")
    if arguments.model_script:
        raise InputError("USAGE", "A model script reads no description. Name a model with --model.")
    options = Options(
        arguments.suite,
        arguments.skill,
        read_policy(arguments.policy, arguments.folder),
        agents[0],
        proposer_of(arguments),
        arguments.proposals,
        settings_of(arguments),
        arguments.patch,
        arguments.apply,
        arguments.force,
    )
    result = tune(arguments.folder, options, dry=arguments.dry_run)
    if isinstance(result, Report):
        return result
    return plan_text(result.plan, arguments.format, result.reach, result.warnings)
