"""What a registry or a team asks of a skill."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Profile = Literal["spec", "release"]
Level = Literal["error", "warning", "note", "off"]


class RequiredAgent(NamedTuple):
    host: str
    model: str


class Exemption(NamedTuple):
    """With `skill`, `path` starts at that skill's folder. Without, at the repository's root."""

    rule: str
    reason: str
    skill: str | None = None
    path: str | None = None

    @property
    def subject(self) -> str:
        return "/".join(filter(None, (self.skill, self.path)))


class Policy(NamedTuple):
    max_body_lines: int = 500
    max_file_bytes: int = 5_000_000
    max_bundle_bytes: int = 30_000_000
    severities: Mapping[str, Level] = {}
    ignore: tuple[str, ...] = ()
    minimum_runs: int = 3
    minimum_precision: float = 0.8
    minimum_recall: float = 0.8
    minimum_repeat_rate: float = 0.6
    vouched_extensions: Mapping[str, tuple[str, ...]] = {}
    """By host: extensions that count as supported although no probe shows them."""
    minimum_positive_prompts: int = 5
    """The fewest on which a perfect recall's interval lies well above one half."""
    minimum_negative_prompts: int = 5
    minimum_tasks: int = 1
    decision_rule: str | None = None
    max_tries: int | None = None
    max_judge_wrong_passes: float = 0.2
    """On the upper bound of the rate."""
    required_agents: tuple[RequiredAgent, ...] = ()
    allows_prepare: bool = True
    allows_outside_paths: bool = True
    allowed_hosts: tuple[str, ...] = ("*",)
    checked_hosts: tuple[str, ...] = ()
    """Those of `check --host`. What is predicted for them is an error, and the others are left out."""
    exemptions: tuple[Exemption, ...] = ()
    audit_forbid: tuple[str, ...] = ()
    audit_allow: tuple[str, ...] = ()
