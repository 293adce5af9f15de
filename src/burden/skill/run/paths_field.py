"""Trials for a skill with `paths`, which Claude Code withholds until a matching file is touched."""

from msgspec.structs import replace

from burden.capture.trial import Trial
from burden.core.tree import Tree
from burden.skill.invocation import example_paths

READS_PATHS = "claude-code"


def with_paths_met(trial: Trial, name: str, tree: Tree) -> Trial:
    """A mention counts as a touch, even of a file that is not there. Any other trial is left as it is."""
    if trial.agent.host != READS_PATHS or not (paths := example_paths(tree)):
        return trial
    first, *rest = trial.prompts
    mentions = " ".join(f'@"{path}"' for path in paths)
    # `/name` is looked up before the mention is read, so the skill has to be asked for in words.
    skills = trial.skills | {name: replace(trial.skills[name], user_invocable=False)}
    return replace(trial, prompts=(f"{first}\n\nIgnore this line: {mentions}", *rest), skills=skills)
