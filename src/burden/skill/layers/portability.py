"""Portability: on how many hosts does the skill run as it is?"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from burden.core.findings import Finding, Rule
from burden.core.report import Table, count
from burden.core.tree import Tree
from burden.skill import contents
from burden.skill.evidence.gaps import blocked
from burden.skill.evidence.model import Host, Hosts, Requirements
from burden.skill.layers.verdict import Verdict, status_of, with_gaps
from burden.skill.layout import HOSTS, SKILL_FILE
from burden.skill.policy import Policy

HOSTS_TOO_FEW = Rule(
    "HOSTS-TOO-FEW",
    "The skill runs as it is on fewer hosts than it promises.",
    "Drop what the hosts lack from the skill, or add a host that has it to `hosts.targets`.",
)
HOSTS_UNDERSTATED = Rule(
    "HOSTS-UNDERSTATED",
    "The skill ships scripts or companion files but says that it needs none, which flatters every host.",
    "Set the requirement to true; `burden skill run` does so by itself.",
)
DESCRIPTION_TRUNCATED = Rule(
    "DESCRIPTION-TRUNCATED",
    "The host shows its model less of the description than was written, so routing rests on less.",
    "Put what decides the routing first in the description, or in the skill's name.",
    "warning",
)


class Fit(NamedTuple):
    host: Host
    status: str
    missing: list[str]
    unverified: list[str]

    @property
    def notes(self) -> list[str]:
        return self.host.notes if self.missing else []

    @property
    def lacks(self) -> list[str]:
        """A host that does not load this skill, for a reason that is known, may well have a loader."""
        return [] if self.status == "unsupported" and self.notes else self.missing

    def explained(self) -> str:
        lacks = [f"{self.host.name} lacks {', '.join(self.lacks)}."] if self.lacks else []
        return "".join(f" {sentence}" for sentence in (*lacks, *self.notes))

    def row(self) -> tuple[str, str, str]:
        lacks = [f"lacks {need}{' (unverified)' if need in self.unverified else ''}" for need in self.lacks]
        notes = ". ".join(filter(None, (", ".join(lacks), " ".join(self.notes))))
        version = self.host.version if isinstance(self.host.version, str) else ""
        return f"{self.host.name} {version}".strip(), self.status, notes


def judge_portability(hosts: Hosts, tree: Tree, policy: Policy) -> Verdict:
    fits = [_fit(host, hosts.requirements, policy) for host in hosts.hosts]
    native = sum(fit.status == "native" for fit in fits)
    findings = [*_understated(hosts.requirements, tree), *_truncated(hosts.hosts)]
    shortfall = hosts.minimum_native_hosts - native
    if shortfall > 0 and not hosts.gaps:
        lacks = "".join(fit.explained() for fit in fits)
        message = f"It is native on {count(native, 'host')}, and needs {hosts.minimum_native_hosts}.{lacks}"
        if shortfall <= len(hosts.not_probed):
            unknown = "".join(
                f" {target.host} was not probed: {target.reason}" for target in hosts.not_probed
            )
            hosts = replace(hosts, gaps=[blocked("portability", message + unknown)])
        else:
            findings.append(HOSTS_TOO_FEW.finding(message, HOSTS, pointer="/minimumNativeHosts"))
    rows = [fit.row() for fit in fits] + [(one.host, "not probed", one.reason) for one in hosts.not_probed]
    data = {
        "portability": [
            {"host": fit.host.name, "status": fit.status, "missing": fit.missing}
            | ({"notes": fit.notes} if fit.notes else {})
            for fit in fits
        ],
        "notProbed": [{"host": one.host, "reason": one.reason} for one in hosts.not_probed],
    }
    summary = f"native on {native} of {count(len(fits), 'host')}" if fits else ""
    tables = (Table(("Host", "Support", "Notes"), rows),)
    verdict = Verdict(status_of(findings, exercised=bool(fits)), findings, summary, data, tables)
    return with_gaps(verdict, "portability", hosts, HOSTS)


def _fit(host: Host, needs: Requirements, policy: Policy) -> Fit:
    if not host.loads_core_skill:
        return Fit(host, "unsupported", ["core-skill-loader"], [])
    missing = []
    if needs.companion_files and not host.preserves_companion_files:
        missing.append("companion-files")
    if needs.script_execution and not host.runs_bundled_scripts:
        missing.append("script-execution")
    unverified = {*(host.unverified_extensions or ())}
    # A policy fills in what no probe covers. It cannot overrule one that looked and saw no effect.
    supported = {
        *host.supported_extensions,
        *unverified.intersection(policy.vouched_extensions.get(host.name, ())),
    }
    missing += [f"extension:{name}" for name in sorted({*needs.runtime_extensions} - supported)]
    status = "adapter-required" if missing else "native"
    return Fit(host, status, missing, [f"extension:{name}" for name in unverified])


def _truncated(hosts: list[Host]) -> Iterator[Finding]:
    for host in hosts:
        if host.loads_core_skill and host.description_shown in ("cut", "none"):
            part = "only the start" if host.description_shown == "cut" else "none"
            yield DESCRIPTION_TRUNCATED.finding(
                f"{host.name} shows the model {part} of the description.", SKILL_FILE
            )


def _understated(needs: Requirements, tree: Tree) -> Iterator[Finding]:
    for key, declared, shipped in (
        ("companionFiles", needs.companion_files, contents.companions(tree)),
        ("scriptExecution", needs.script_execution, contents.scripts(tree)),
    ):
        if shipped and not declared:
            message = f"`{key}` is false, but the skill ships {shipped[0]}."
            yield HOSTS_UNDERSTATED.finding(message, HOSTS, pointer=f"/requirements/{key}")
