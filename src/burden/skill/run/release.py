"""From an author's folder to a judged release candidate."""

import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from burden.capture.agents import Choice, chosen_agents
from burden.capture.runner import Planned, open_runner
from burden.capture.settings import Settings
from burden.capture.trial import Agent
from burden.core.errors import InputError
from burden.core.folders import is_within, staged_folder
from burden.core.report import Report
from burden.core.state import STATE_FOLDER, state_folder
from burden.core.tree import Tree, scan
from burden.skill.attestation import Anchor
from burden.skill.bundle import joined, subtree
from burden.skill.evidence.digests import subject_digest
from burden.skill.exclusion import keeping
from burden.skill.gate import read_candidate
from burden.skill.judge import judge, refuse
from burden.skill.policy import Policy
from burden.skill.readiness import Level
from burden.skill.report import gate_report
from burden.skill.run.agent_trials import AgentTrials, open_trials
from burden.skill.run.candidate import is_untouched_candidate, write_evidence
from burden.skill.run.evidence import gather_evidence, planned_trials
from burden.skill.run.source import load_suites, own_files, read_source, source_faults
from burden.skill.run.tested_skill import InPlugin
from burden.skill.run.transcripts import stored_transcript
from burden.skill.suite.forbidden import refuse_forbidden
from burden.skill.suite.read import LoadedSuite, Reach
from burden.skill.unpack import copy_tree


class Options(NamedTuple):
    suite: Path | None
    out: Path | None
    required: Level | None
    policy: Policy
    choice: Choice
    settings: Settings
    force: bool


class DryRun(NamedTuple):
    plan: list[Planned]
    reach: Reach


def run(folder: Path, options: Options, *, dry: bool = False) -> Report | DryRun:
    has_model = options.choice.hosts and not options.choice.model_script
    required = options.required or ("local" if has_model else "checks")
    source = read_source(folder, options.suite)
    bundle = source.bundle
    if findings := source_faults(source):
        return gate_report(refuse(bundle, findings + source.warnings, required), "skill.run", str(folder))
    suites = load_suites(source)
    for place in sorted(suites.keys() & source.suites.keys()):
        refuse_forbidden(suites[place], options.policy, source.suites[place], folder)
    shipped, held = own_files(source, suites)
    agents = chosen_agents(options.choice, options.settings.machine)
    with TemporaryDirectory(prefix="burden-") as scratch:
        # All that follows is about one snapshot, even if the author goes on editing.
        own = _copy(shipped, Path(scratch, "own", bundle.name))
        tried = _copy(keeping(own, bundle.is_visible_to_agents), Path(scratch, "tried", bundle.name))
        plugin = InPlugin(bundle.name, tried, bundle.folders) if bundle.is_plugin else None
        digests = own.digests()
        with open_runner(options.settings, [subject_digest(digests, bundle), agents], dry=dry) as runner:
            harnesses = {
                place: open_trials(
                    runner, agents, name, subtree(tried, place), suites[place], plugin, dry=dry
                )
                for name, place in bundle.folders.items()
            }
            if dry:
                return DryRun(_plan(harnesses.values()), _reach(suites.values()))
            destination = _destination(folder, bundle.name, options)
            evidence: dict[str, bytes] = {}
            for place, harness in harnesses.items():
                files = gather_evidence(harness, subtree(held, place), subject_digest(digests, bundle, place))
                evidence |= {joined(place, path): content for path, content in files.items()}
        with staged_folder(destination) as staged:
            copy_tree(own, staged)
            write_evidence(staged, evidence)
            # Not from the destination, which another run may be replacing.
            clean = _copy(scan(staged), Path(scratch, "installed", bundle.name))
        left_out = source.left_out_of(clean)
        candidate = read_candidate(clean, bundle, options.policy, str(destination), str(folder), left_out)
        judgement = judge(candidate, options.policy, Anchor(), required)
    warnings = source.warnings + [one for loaded in suites.values() for one in loaded.warnings]
    judgement = judgement._replace(findings=judgement.findings + warnings)
    report = runner.spent.added_to(gate_report(judgement, "skill.run", str(destination), stored_transcript))
    lacking = [place for place in suites if place not in source.suites]
    if lacking and options.suite is None and not report.data["checksPassed"]:
        return report._replace(next_command=("burden", "skill", "init", str(folder / lacking[0])))
    if report.data["checksPassed"] and not report.data["localEvidenceReady"] and not has_model:
        suite = ("--suite", str(options.suite)) if options.suite else ()
        return report._replace(
            next_command=("burden", "skill", "run", str(folder), *suite, "--host", "claude-code")
        )
    return report


def _plan(harnesses: Iterable[AgentTrials]) -> list[Planned]:
    on_record: dict[tuple[str, str], list[bool]] = {}
    agents: dict[str, Agent] = {}
    for harness in harnesses:
        agents |= {agent.host: agent for agent in harness.agents}
        for host, kind, trials in planned_trials(harness):
            on_record.setdefault((host, kind), []).extend(map(harness.runner.is_on_record, trials))
    return [Planned(*key, len(each), sum(each), agents[key[0]]) for key, each in on_record.items() if each]


def _reach(suites: Iterable[LoadedSuite]) -> Reach:
    by_kind = zip(*(loaded.reach for loaded in suites), strict=True)
    return Reach(*([*dict.fromkeys(chain(*lists))] for lists in by_kind))


def _destination(folder: Path, name: str, options: Options) -> Path:
    destination = (options.out or state_folder() / "release") / name
    in_skill = is_within(destination, folder) and not is_within(destination, folder / STATE_FOLDER)
    if in_skill or is_within(folder, destination):
        message = "The candidate would overlap the skill's own folder. Pass --out with another folder."
        raise InputError("USAGE", message, destination)
    ours = options.out is None or not os.path.lexists(destination) or is_untouched_candidate(destination)
    if not ours and not options.force:
        message = "This exists, and is not an untouched earlier candidate. Pass --force to replace it."
        raise InputError("FILE-EXISTS", message, destination)
    return destination


def _copy(tree: Tree, target: Path) -> Tree:
    copy_tree(tree, target)
    return scan(target)
