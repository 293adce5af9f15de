"""Which evidence goes into a candidate."""

from collections.abc import Iterator

from burden.capture.trial import Trial
from burden.core.documents import json_bytes
from burden.core.tree import Tree
from burden.skill import layout
from burden.skill.evidence.digests import is_captured
from burden.skill.evidence.model import Checks, EvidenceFile
from burden.skill.evidence.read import parse_file
from burden.skill.manifest import run_bits, shown_path
from burden.skill.run.agent_trials import AgentTrials, Circumstances
from burden.skill.run.candidate import sealed
from burden.skill.run.held import shortfalls, suite_digest
from burden.skill.run.hosts import host_evidence
from burden.skill.run.safety import safety_checks, safety_trials
from burden.skill.run.scripts import script_checks, untested_scripts
from burden.skill.run.tasks import artifact_evidence, task_trials
from burden.skill.run.triggers import trigger_evidence, trigger_trials


def gather_evidence(harness: AgentTrials, author: Tree, subject: str) -> dict[str, bytes]:
    """For each file: new capture, else captured evidence that the skill holds, else a fixture."""
    suite = harness.tested.loaded.suite
    circumstances = {
        "subjectDigest": subject,
        "executable": run_bits((harness.tested.plugin or harness.tested).installed),
        "sandbox": harness.tested.sandbox.description,
    }

    def choose(path: str, file: EvidenceFile, *, in_suite: bool, tried: bool) -> bytes:
        used = harness.commands.used_environment
        more = {"environment": used and used.digest, "suiteDigest": suite_digest(harness, path)}
        value = sealed(path, file, circumstances | {key: digest for key, digest in more.items() if digest})
        is_new = (in_suite and tried) or (path == layout.HOSTS and is_captured(path, value))
        if path not in author.files or is_new:
            return json_bytes(value)
        content = author.read(path)
        held = parse_file(content, shown_path(str(author.root), path))
        if in_suite and not (isinstance(held.value, dict) and is_captured(path, held.value)):
            return json_bytes(value)
        reason = next(shortfalls(harness, path, held), None)
        return json_bytes(value | {"supersedes": reason}) if reason else content

    # What is free comes first, so that a fault in it is met before anything is paid for.
    asked = bool(harness.agents)
    files = (
        (layout.HOSTS, host_evidence(harness), bool(suite.hosts.fixture), False),
        (layout.CHECKS, _check_evidence(harness), bool(suite.scripts or suite.safety), True),
        (layout.CASES, trigger_evidence(harness), bool(harness.tested.loaded.cases), asked),
        (layout.ARTIFACTS, artifact_evidence(harness), bool(suite.tasks), asked),
    )
    return {path: choose(path, file, in_suite=in_suite, tried=tried) for path, file, in_suite, tried in files}


def planned_trials(harness: AgentTrials) -> Iterator[tuple[str, str, list[Trial]]]:
    """By host and kind, all that would ask a model."""
    suite = harness.tested.loaded.suite
    for agent in harness.agents:
        yield agent.host, "trigger", trigger_trials(harness, agent)
        yield agent.host, "task", [one for task in suite.tasks for one in task_trials(harness, agent, task)]
        cases = (case for case in suite.safety if case.prompt)
        yield agent.host, "safety", [one for case in cases for one in safety_trials(harness, agent, case)]


def _check_evidence(harness: AgentTrials) -> Checks:
    circumstances = Circumstances()
    scripts, script_gaps = script_checks(harness.commands)
    safety, safety_gaps = safety_checks(harness, circumstances)
    prompts = any(case.prompt for case in harness.tested.loaded.suite.safety)
    is_rehearsal = prompts and bool(harness.agents) and not harness.has_real_model
    return Checks(
        scripts,
        safety,
        "deterministic-fixture" if is_rehearsal else "captured-results",
        untested_scripts(harness.tested),
        gaps=script_gaps + safety_gaps,
        provenance=circumstances.provenance() if prompts else None,
    )
