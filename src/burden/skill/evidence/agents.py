"""The hosts and models behind the evidence: the same throughout, and those that a policy asks for?"""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from burden.core.findings import Finding, Rule
from burden.core.typed import OpenModel
from burden.skill import layout
from burden.skill.bundle import joined
from burden.skill.evidence.digests import is_captured, provenance_of
from burden.skill.evidence.read import Evidence
from burden.skill.policy import RequiredAgent

EVIDENCE_MIXED = Rule(
    "EVIDENCE-MIXED",
    "Parts of the evidence come from different hosts or models, so none of those passed every layer.",
    "Capture it all in one `burden skill run`, with a --host for each host.",
)
AGENT_UNTESTED = Rule(
    "AGENT-UNTESTED",
    "The policy requires a host or a model that this evidence was not captured on.",
    "Capture it with `burden skill run --host HOST --model MODEL`.",
)


class Agent(OpenModel):
    """An entry of `provenance.hosts`."""

    host: str
    version: Any = None
    models: list[str] = []
    """All that answered."""
    model: str | None = None
    """The one that was asked for: empty for the host's default, None if that was not recorded."""

    @property
    def is_scripted(self) -> bool:
        return self.models == ["scripted"]

    @property
    def main_models(self) -> set[str]:
        """Without a small model that the host used on the side, as far as the names tell."""
        asked = self.model or ""
        if asked in self.models or not self.models:
            return {asked} - {""}
        return {name for name in self.models if asked in name} or {*self.models}

    @property
    def is_renamed(self) -> bool:
        """No answer bears the name that was asked for."""
        return bool(self.model) and not any(str(self.model) in name for name in self.main_models)

    @property
    def shown_models(self) -> str:
        if self.is_scripted:
            return "a scripted model"
        shown = ", ".join(sorted(self.main_models)) or "an unnamed model"
        others = ", ".join(sorted({*self.models} - self.main_models))
        return shown + f" (asked for as {self.model})" * self.is_renamed + (others and f" (also {others})")

    def agrees_with(self, other: "Agent", *, skill_picks_model: bool) -> bool:
        ours, theirs = self.main_models, other.main_models
        if self.model == other.model and (skill_picks_model or (self.model is not None and ours & theirs)):
            return True
        # A local server may answer under one name whatever it is asked for.
        if self.model != other.model and self.is_renamed and other.is_renamed:
            return False
        return ours <= theirs or theirs <= ours

    def meets(self, required: RequiredAgent) -> bool:
        names = self.main_models or {""}
        fits = all(fnmatchcase(name, required.model) for name in names)
        # Where several answered for an alias, the alias is all that says which was the main one.
        fits = fits or (len(names) > 1 and fnmatchcase(self.model or "", required.model))
        return fits and fnmatchcase(self.host, required.host)


def agents_of(value: Mapping[str, Any]) -> list[Agent]:
    """Another tool may keep something else under this key."""
    try:
        return msgspec.convert(provenance_of(value).get("hosts", []), list[Agent])
    except msgspec.ValidationError:
        return []


def mixed_agents(evidence: Mapping[str, Evidence]) -> Iterator[tuple[str, Finding]]:
    """With the skill's folder. A plugin is one release, so its skills are compared too."""
    seen: dict[str, tuple[list[Agent], bool]] = {}
    extensions = {name for one in evidence.values() for name in one.hosts.requirements.runtime_extensions}
    picks = not extensions.isdisjoint({"model", "agent"})
    for folder, one in evidence.items():
        for path in (layout.CASES, layout.ARTIFACTS, layout.CHECKS):
            value = one.values[path]
            if not is_captured(path, value) or not (agents := agents_of(value)):
                continue
            whole = not value.get("gaps")
            for other, (theirs, also_whole) in seen.items():
                # A host that is missing for a gap has been reported as that.
                if (whole and also_whole and {a.host for a in agents} != {b.host for b in theirs}) or any(
                    a.host == b.host and not a.agrees_with(b, skill_picks_model=picks)
                    for a in agents
                    for b in theirs
                ):
                    message = f"This was captured on {_named(agents)}, and {other} on {_named(theirs)}."
                    yield folder, EVIDENCE_MIXED.finding(message, path, pointer="/provenance/hosts")
                    break
            seen[joined(folder, path)] = agents, whole


def untested_agents(
    path: str, value: Mapping[str, Any], required: Sequence[RequiredAgent]
) -> Iterator[Finding]:
    agents = agents_of(value) if is_captured(path, value) else []
    for one in required:
        if not any(agent.meets(one) for agent in agents):
            found = f"was captured on {_named(agents)}" if agents else "names no real host and model"
            message = f"The policy requires the host `{one.host}` with the model `{one.model}`. This {found}."
            yield AGENT_UNTESTED.finding(message, path)


def _named(agents: Sequence[Agent]) -> str:
    return " and ".join(f"{agent.host} with {agent.shown_models}" for agent in agents)
