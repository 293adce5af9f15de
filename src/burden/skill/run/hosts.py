"""The evidence for portability."""

from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec.structs import replace

from burden.capture import hosts
from burden.capture.agents import Choice, agent_for
from burden.capture.trial import Agent
from burden.skill import contents
from burden.skill.evidence.gaps import untested
from burden.skill.evidence.model import Host, Hosts, NotProbed, Requirements
from burden.skill.run.bench import Blocked
from burden.skill.run.lab import Lab
from burden.skill.run.probes import probe_trials, read_probes


def host_evidence(lab: Lab) -> Hosts:
    """Probes if any target can be probed, else the suite's fixture."""
    results = list(_probe_targets(lab))
    probed = [result for result in results if isinstance(result, Host)]
    wanted, installed = lab.bench.loaded.suite.hosts, lab.bench.installed
    # Read off the skill's files, so that its author cannot understate them.
    needs = Requirements(
        bool(contents.companions(installed)), bool(contents.scripts(installed)), wanted.extensions
    )
    not_probed = [result for result in results if isinstance(result, NotProbed)]
    headings = msgspec.to_builtins(lab.bench.loaded.suite.contracts)
    contracts = {section: heading for section, heading in headings.items() if heading}
    file = Hosts(needs, wanted.minimum_native, probed, not_probed=not_probed, contracts=contracts)
    if probed:
        return replace(file, host_mode="captured-capabilities")
    if wanted.fixture:
        return replace(file, hosts=msgspec.convert(msgspec.to_builtins(wanted.fixture), list[Host]))
    fix = "List an installed host under `hosts.targets` in evals/burden.yaml; `burden hosts` shows them."
    return replace(file, gaps=[untested("portability", "No host was probed.", fix)])


def _probe_targets(lab: Lab) -> Iterator[Host | NotProbed]:
    chosen = {agent.host: agent for agent in lab.agents}
    ready: list[Agent] = []
    for name in lab.bench.loaded.suite.hosts.targets or chosen:
        if name not in hosts.NAMES or (name == "command" and name not in chosen):
            yield NotProbed(name, "Burden cannot drive this host; `burden hosts` lists those that it can.")
            continue
        agent = chosen.get(name) or agent_for(name, Choice())
        if reason := lab.bench.sandbox.unavailable if agent.version else "It is not installed.":
            yield NotProbed(name, reason)
        else:
            ready.append(agent)
    plans = [probe_trials(lab, agent) for agent in ready]
    results = lab.runner.run([trial for plan in plans for trial in plan], "host probes", reuse=False)
    records = iter([result.record for result in results])
    for agent, plan in zip(ready, plans, strict=True):
        try:
            yield read_probes(lab, agent, list(islice(records, len(plan))))
        except Blocked as reason:
            yield NotProbed(agent.host, str(reason))
