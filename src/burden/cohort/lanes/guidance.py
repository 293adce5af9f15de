"""The skills and instructions that a lane is given. They are never part of its result."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from burden.capture import hosts
from burden.capture.instruction_files import instructs_any_agent
from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob, Skill, Trial
from burden.capture.trial_files import Workspace
from burden.cohort.study.lane_files import instruction_text, skill_tree
from burden.cohort.study.layout import STUDY_FILE
from burden.cohort.study.model import Lane, LaneName
from burden.core.errors import InputError
from burden.core.tree import Tree

SkillReader = Callable[[Tree], tuple[str, Skill]]
"""Gives a skill with its name. The command passes in the skill gate's, since no gate imports another."""


class Guidance(NamedTuple):
    host: str
    skills: dict[str, Skill]
    instructions: str | None
    replaces_instructions: bool
    """The base's own instruction files are left out."""

    def given_to(self, trial: Trial) -> Trial:
        start = self.start_from(Snapshot(trial.files, trial.links))
        first, *rest = trial.prompts
        if self.instructions and not hosts.load(self.host).instruction_file:
            first = f"{self.instructions.rstrip()}\n\n{first}"
        return replace(
            trial, prompts=(first, *rest), files=start.files, links=start.links, skills=self.skills
        )

    def start_from(self, base: Snapshot) -> Snapshot:
        """The lane's workspace, before its skills are installed."""
        start = base.only(lambda path: not (self.replaces_instructions and instructs_any_agent(path)))
        folders = self._skill_folders(start)
        start = start.only(lambda path: not path.startswith(folders))
        name = hosts.load(self.host).instruction_file
        if name and self.instructions is not None:
            return start.under(Snapshot({name: Blob(self.instructions.encode())}))
        return start

    def result_of(self, left: Snapshot, base: Snapshot) -> Snapshot:
        """What was given to the lane or kept from it is as the base has it, even if the agent edited it."""
        start = self.start_from(base)
        folders = self._skill_folders(start)
        swapped = base.paths - start.paths
        if self.instructions is not None and (name := hosts.load(self.host).instruction_file):
            swapped.add(name)

        def is_guidance(path: str) -> bool:
            return path in swapped or f"{path}/".startswith(folders)

        return left.only(lambda path: not is_guidance(path)).under(base.only(is_guidance))

    def _skill_folders(self, start: Snapshot) -> tuple[str, ...]:
        """Where they really are: a repository often links .claude/skills to .agents/skills."""
        host, workspace = hosts.load(self.host), Workspace(links=start.links)
        return tuple(f"{at}/" for name in self.skills if (at := workspace.resolve(host.skill_folder(name))))


def guidance_of(lane: Lane, name: LaneName, folder: Path, read_skill: SkillReader) -> Guidance:
    skills: dict[str, Skill] = {}
    for text in lane.skills:
        called, skill = read_skill(skill_tree(folder, text))
        if called in skills:
            message = f"The {name} has two skills named `{called}`. Keep one, and freeze again with --force."
            raise InputError("DOCUMENT-INVALID", message, folder / STUDY_FILE)
        skills[called] = skill
    return Guidance(lane.host or "", skills, instruction_text(lane, folder), lane.instructions is not None)
