"""`burden skill catalog`."""

import os
from pathlib import Path

from burden.cli.parser import Arguments, Commands, add_judging_command, number
from burden.cli.trials import add_agent_options, add_trial_options, choice_of, plan_text, settings_of
from burden.core.errors import InputError
from burden.core.report import Report


def register(commands: Commands) -> None:
    summary = "Show a library of skills: their hosts, what listing them costs, near copies and rivals."
    parser = add_judging_command(commands, "catalog", _catalog, summary)
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="a folder of skills")
    add("--policy", type=Path, metavar="FILE", help="as for `skill check`")
    add("--embeddings", action="store_true", help="also rank with MiniLM, from the Hugging Face hub")
    add("--embeddings-dir", type=Path, metavar="DIR", help="the same, with the model from this folder")
    add("--runs", type=number(int, 1, 1000), default=3, metavar="N", help="of a prompt on a host; default: 3")
    add_agent_options(parser)
    add_trial_options(parser)


def _catalog(arguments: Arguments) -> Report | str:
    # Before numpy loads. Between our small products, its other threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from burden.capture.agents import chosen_agents
    from burden.capture.embeddings import MiniLm
    from burden.capture.parallel import parallel_map
    from burden.skill.catalog.report import catalog_report
    from burden.skill.catalog.survey import survey

    agents = chosen_agents(choice_of(arguments), arguments.machine)
    if arguments.dry_run and not agents:
        raise InputError("USAGE", "--dry-run counts trials, and there are none without --host.")
    embed = MiniLm(arguments.embeddings_dir) if arguments.embeddings or arguments.embeddings_dir else None
    # A process that holds the model's threads must not fork.
    library = survey(arguments.path, arguments.policy, embed, map if embed else parallel_map)
    if not agents:
        return catalog_report(library)
    from burden.skill.run.rivals import confirm

    result = confirm(library, agents, settings_of(arguments), arguments.runs, dry=arguments.dry_run)
    return result if isinstance(result, Report) else plan_text(result, arguments.format)
