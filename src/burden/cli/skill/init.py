"""`burden skill init` and `accept`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from burden.cli.parser import Arguments, Commands, add_command, add_force
from burden.cli.plain_lines import command_line, plain_lines
from burden.cli.proposer import add_proposer_options, proposer_of
from burden.cli.trials import add_agent_options, add_trial_options, plan_text, settings_of
from burden.core.errors import InputError, place
from burden.core.report import count

if TYPE_CHECKING:
    from burden.core.tree import Tree
    from burden.skill.suite.drafts import Drafted, Held

_FOR_GENERATE = (
    *("host", "model", "base_url", "model_script", "policy", "dry_run"),
    *("proposer_host", "proposer_model", "proposer_base_url"),
)


def register(commands: Commands) -> None:
    summary = "Write a starting evals/burden.yaml, taking in the skill's eval files."
    parser = add_command(commands, "init", _init, summary)
    parser.add_argument("skill", type=Path, metavar="DIR", help="the folder that holds SKILL.md")
    add_force(parser)
    parser.add_argument(
        "--generate", action="store_true", help="have a model add prompts and tasks, marked model-labelled"
    )
    parser.add_argument("--policy", type=Path, metavar="FILE", help="draft enough for its floors on cases")
    add_agent_options(parser)
    add_proposer_options(parser)
    add_trial_options(parser)

    accept = add_command(commands, "accept", _accept, "Accept all the cases that a model drafted.")
    accept.add_argument("skill", type=Path, metavar="DIR", help="the skill's folder, or its suite")


def _init(arguments: Arguments) -> str:
    from burden.capture.git.work_tree import ignored
    from burden.skill.suite.init import held_by, init_suite

    if not arguments.generate and (given := next(filter(vars(arguments).get, _FOR_GENERATE), None)):
        raise InputError("USAGE", f"--{given.replace('_', '-')} is for drafting. Add --generate.")
    if arguments.dry_run:
        return _plan(arguments, *held_by(arguments.skill, force=arguments.force, ignored=ignored))
    spent: list[str] = []
    draft = partial(_draft, arguments, spent) if arguments.generate else None
    started = init_suite(arguments.skill, force=arguments.force, ignored=ignored, draft=draft)
    lines = [*started.done, *spent]
    for finding in started.findings:
        heading = f"{finding.severity} {finding.code}  {place(finding.path, finding.line)}"
        lines += ["", heading, f"  {finding.message}", f"  Fix: {finding.fix}"]
    lines += ["", "Still to write:", *(f"  {item}" for item in started.to_do)]
    lines += ["", f"Next: {command_line('skill', 'run', started.root)}"]
    return plain_lines(lines)


def _draft(arguments: Arguments, spent: list[str], skill: "Tree", held: "Held") -> "Drafted":
    from burden.capture.runner import open_runner
    from burden.skill.policy_file import read_policy
    from burden.skill.run.drafting import draft

    agent, policy = proposer_of(arguments), read_policy(arguments.policy, skill.root)
    with open_runner(settings_of(arguments), ["drafts", str(skill.root.resolve()), agent]) as runner:
        drafted = draft(runner, agent, policy, skill, held)
    if isinstance(drafted, InputError):
        raise drafted
    usage, cost = runner.spent.usage, runner.spent.cost
    spent.append(
        f"Asked {count(runner.spent.attempts, 'question')}, with {runner.spent.reused} more on record: "
        f"{count(usage.input + usage.output, 'token')}, {'unpriced' if cost is None else f'${cost:.2f}'}."
    )
    return drafted


def _plan(arguments: Arguments, skill: "Tree", held: "Held") -> str:
    from burden.capture.runner import open_runner
    from burden.skill.policy_file import read_policy
    from burden.skill.run.drafting import planned

    agent, policy = proposer_of(arguments), read_policy(arguments.policy, skill.root)
    with open_runner(
        settings_of(arguments), ["drafts", str(skill.root.resolve()), agent], dry=True
    ) as runner:
        return plan_text([planned(runner, agent, policy, skill, held)], "text")


def _accept(arguments: Arguments) -> str:
    from burden.skill.layout import SUITE
    from burden.skill.suite.edits import accept_drafts

    path = arguments.skill / SUITE if arguments.skill.is_dir() else arguments.skill
    accepted = accept_drafts(path)
    return plain_lines(
        [f"Accepted {count(accepted, 'draft')} in {path}." if accepted else f"{path} marks no draft."]
    )
