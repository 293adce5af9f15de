"""`skill compare`: the trials of `skill run` for two versions on one suite, paired by case."""

import copy
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec.structs import replace

from burden.capture.agents import Choice, chosen_agents
from burden.capture.model_judge import ModelJudge
from burden.capture.runner import Planned, Result, Runner, open_runner
from burden.capture.settings import Settings
from burden.capture.trial import Agent, Trial
from burden.core.findings import Finding, Rule
from burden.core.model_judge.model import JudgeId
from burden.core.report import Report, count
from burden.core.status import Status
from burden.skill import contents, layout
from burden.skill.bundle import beneath, subtree
from burden.skill.compare.judge import COMPARE_UNCOVERED, judge, runs_wanted
from burden.skill.compare.model import Case, Evidence, Gap, Kind, Run, Script, Subject
from burden.skill.compare.report import compare_report
from burden.skill.evidence import model as stored
from burden.skill.evidence.gaps import TRIAL_INCOMPLETE, untested
from burden.skill.graders import asserts_anything
from burden.skill.invocation import is_called_by_name
from burden.skill.layers.artifact import ASSERTION_UNKNOWN, score
from burden.skill.layers.rubric import rubric_gap
from burden.skill.model_labelled import ModelLabelled, with_model_labels
from burden.skill.policy import Policy
from burden.skill.run.agent_trials import AgentTrials, Provenance
from burden.skill.run.judging import Judging, add_votes
from burden.skill.run.probes import why_blocked
from burden.skill.run.release import DryRun, reach_of
from burden.skill.run.scripts import names_path, script_checks
from burden.skill.run.tasks import contract_of, graded_run, suite_gaps, task_of, task_trials
from burden.skill.run.tested_skill import Blocked, InstalledPlugin, TestedSkill
from burden.skill.run.transcripts import stored_transcript
from burden.skill.run.triggers import explain_miss, suite_cases
from burden.skill.run.versions import (
    COMPARE_SUITES_DIFFER,
    Version,
    Versions,
    changed_files,
    read_versions,
    suite_changes,
)
from burden.skill.structure.frontmatter import read_skill_file
from burden.skill.structure.references.reach import Reach
from burden.skill.suite import model as suite
from burden.skill.suite.forbidden import refuse_forbidden

COMPARE_MODELS_DIFFER = Rule(
    "COMPARE-MODELS-DIFFER",
    "The two versions were answered by different models, so a change may be the model's.",
    "Pass --fresh, to run both now, or name a dated model with --model.",
)
COMPARE_REPEATED = Rule(
    "COMPARE-REPEATED",
    "The error rates are for one comparison. Repeating it until it passes makes a false pass likelier.",
    "Say so where you show this result, or settle it once with a higher --runs.",
    "warning",
)


class Options(NamedTuple):
    suite: Path | None
    margin: float
    runs: int | None
    policy: Policy
    choice: Choice
    settings: Settings
    judging: Judging


class _Skill(NamedTuple):
    """One skill in both versions."""

    label: str
    """Empty unless it is a plugin's."""
    old: AgentTrials
    new: AgentTrials
    owner: AgentTrials


class _Pair(NamedTuple):
    """One case on one host."""

    case: Case
    skill: _Skill
    trials: dict[str, Trial]
    """By arm, the first."""
    task: suite.Task | None = None


def compare(old: str, new: str, options: Options, *, dry: bool = False) -> Report | DryRun:
    with TemporaryDirectory(prefix="burden-") as scratch:
        versions = read_versions(old, new, options.suite, Path(scratch).resolve())
        owner, subject = versions.owner, _subject(versions, options.suite)
        if not subject.changed:
            if dry:
                return DryRun([], reach_of(owner.suites.values()), list(subject.warnings))
            evidence = Evidence(identical=True)
            return compare_report(subject, evidence, judge(evidence), options.margin)
        for loaded in owner.suites.values():
            refuse_forbidden(
                loaded, options.policy, options.suite or Path(owner.label), owner.source.tree.root
            )
        agents = chosen_agents(options.choice, options.settings.machine)
        digests = [one.tried.digests() for one in versions[:2]]
        with open_runner(options.settings, [digests, agents], dry=dry) as runner:
            skills = list(_skills(versions, runner, agents, dry=dry))
            asking = [one.owner for one in skills if one.owner.tested.loaded.cases or one.owner.suite.tasks]
            runs = options.runs or max((one.triggers.runs for one in asking), default=0)
            capture = _Capture(runner, options.judging, runs)
            pairs = [pair for one in skills for agent in agents for pair in capture.pairs(one, agent)]
            if dry:
                return DryRun(capture.plan(pairs), reach_of(owner.suites.values()), list(subject.warnings))
            # What is free comes first.
            is_more = any(posixpath.basename(path) != layout.SKILL_FILE for path in subject.changed)
            scripts = [script for one in skills for script in _scripts(one)] if is_more else []
            cases = capture.cases(pairs)
            gaps = capture.gaps or [*_uncovered(versions, skills, subject.changed, capture.commands)]
        is_fixture = any(agent.script for agent in agents) or any(one.is_fixture for one in capture.judges)
        evidence = Evidence(cases, runs, scripts, [*dict.fromkeys(gaps)], is_fixture)
    provenance = capture.provenance.as_json()
    again = f"Some of these trials were captured {count(provenance['earlierCaptures'], 'time')} before."
    repeated = [COMPARE_REPEATED.finding(again)] * bool(provenance["earlierCaptures"])
    subject = subject._replace(
        same_routing=capture.has_same_routing and all(case.kind == "success" for case in cases),
        hosts=provenance["hosts"],
        judges=sorted(one.model for one in capture.judges),
        warnings=[*subject.warnings, *dict.fromkeys(capture.undecided), *repeated],
    )
    judgement = judge(evidence, options.margin)
    report = compare_report(subject, evidence, judgement, options.margin, stored_transcript)
    drafts = [loaded.model_labelled for loaded in owner.suites.values()]
    labelled = ModelLabelled(
        [name for one in drafts for name in one.prompts], [name for one in drafts for name in one.tasks]
    )
    return runner.spent.added_to(with_model_labels(report, labelled))


def _subject(versions: Versions, given: Path | None) -> Subject:
    old, new, owner = versions
    used = str(given) if given else f"the suite of {owner.label}"
    changes = list(suite_changes(old, new))
    warnings = [
        # A checkout's paths are gone by the time that they are read.
        one._replace(path=None, line=None) if owner.label.startswith("git:") else one
        for loaded in owner.suites.values()
        for one in loaded.warnings
    ]
    if changes:
        message = f"The suite of {new.label} {'; '.join(changes)}. This comparison goes by {used}."
        warnings.insert(0, COMPARE_SUITES_DIFFER.finding(message))
    changed = sorted({*changed_files(old.tried, new.tried), *old.withheld, *new.withheld})
    return Subject(old.label, new.label, changed, used, changes, warnings=warnings)


def _skills(versions: Versions, runner: Runner, agents: Sequence[Agent], *, dry: bool) -> Iterator[_Skill]:
    def harness(version: Version, folder: str) -> AgentTrials:
        bundle, tried = version.source.bundle, version.tried
        name = next(name for name, place in bundle.folders.items() if place == folder)
        plugin = InstalledPlugin(bundle.name, tried, bundle.folders) if bundle.is_plugin else None
        tested = TestedSkill(
            runner.sandbox, name, subtree(tried, folder), versions.owner.suites[folder], plugin
        )
        return AgentTrials(tested, runner, agents, dry=dry)

    for folder in sorted(versions.old.suites.keys() & versions.new.suites.keys()):
        old, new = harness(versions.old, folder), harness(versions.new, folder)
        yield _Skill(
            old.name if old.tested.plugin else "", old, new, new if versions.owner is versions.new else old
        )


class _Capture:
    def __init__(self, runner: Runner, judging: Judging, runs: int) -> None:
        self._runner, self._judging, self._runs = runner, judging, runs
        self._models: dict[tuple[str, str], set[str]] = {}
        self.gaps: list[Gap] = []
        self.undecided: list[Finding] = []
        self.provenance = Provenance()
        self.judges: set[JudgeId] = set()
        self.commands: set[str] = set()
        """What the new version's agents ran."""
        self.has_same_routing = False

    def pairs(self, skill: _Skill, agent: Agent) -> list[_Pair]:
        group = ", ".join(filter(None, [skill.label, agent.host * (len(skill.old.agents) > 1)]))
        try:
            return [*self._prompts(skill, agent, group), *self._tasks(skill, agent, group)]
        except Blocked as reason:
            self.gaps.append(_gap(reason.gap("artifact")))
            return []

    def _prompts(self, skill: _Skill, agent: Agent, group: str) -> Iterator[_Pair]:
        # A prompt that names the skill shows nothing about routing, and would hide a fall in the others.
        for one in (one for one in suite_cases(skill.owner) if not one.named):
            old, new = (
                arm.routing_trial(agent, one.prompt, called=one.called) for arm in (skill.old, skill.new)
            )
            kind: Kind = "recall" if one.expected else "nearMisses"
            self.has_same_routing |= old == new
            if old != new:
                yield _Pair(
                    Case(kind, one.id, (), (), (), group, one.prompt), skill, {"old": old, "new": new}
                )

    def _tasks(self, skill: _Skill, agent: Agent, group: str) -> Iterator[_Pair]:
        for task in filter(_can_fail, skill.owner.suite.tasks):
            old, new = task_trials(skill.old, agent, task), task_trials(skill.new, agent, task)
            trials = {"none": old[len(old) // 2], "old": old[0], "new": new[0]}
            yield _Pair(Case("success", task.id, (), (), (), group, task.prompt), skill, trials, task)

    def _planned(self, pair: _Pair, *arms: str) -> list[Trial]:
        firsts = [pair.trials[arm] for arm in arms]
        return [replace(first, repeat=first.repeat + run) for first in firsts for run in range(self._runs)]

    def plan(self, pairs: Sequence[_Pair]) -> list[Planned]:
        rows: dict[tuple[str, str], list[Trial]] = {}
        for pair in pairs:
            for arm, first in pair.trials.items():
                kind = f"{'task' if pair.task else 'trigger'}, {arm}"
                rows.setdefault((first.agent.host, kind), []).extend(self._planned(pair, arm))
        plan = [
            Planned(*key, len(trials), sum(map(self._runner.is_on_record, trials)), trials[0].agent)
            for key, trials in rows.items()
        ]
        # At most: every sentence of each run. Which votes are on record is known only once the runs are made.
        votes = sum(len(pair.task.expect.rubric) * 3 * self._runs for pair in pairs if pair.task)
        if votes and self._judging.agent:
            plan.append(ModelJudge(self._runner, self._judging.agent).planned([], votes))
        return plan

    def cases(self, pairs: Sequence[_Pair]) -> list[Case]:
        """None is paid for unless both versions can be."""
        for pair in pairs:
            for harness, arms in ((pair.skill.old, pair.trials.keys() - {"new"}), (pair.skill.new, {"new"})):
                if gap := why_blocked(
                    harness, pair.trials["old"].agent, self._planned(pair, *arms), "artifact"
                ):
                    which = "old" if harness is pair.skill.old else "new"
                    self.gaps.append(_gap(replace(gap, message=f"The {which} version: {gap.message}")))
                    return []
        cases = self._run(pairs, [range(self._runs)] * len(pairs), "trials")
        more = [range(self._runs, wanted) for wanted in runs_wanted(cases, self._runs)]
        if any(more) and not self.gaps:
            cases = [
                case._replace(old=[*case.old, *again.old], new=[*case.new, *again.new])
                for case, again in zip(
                    cases, self._run(pairs, more, "trials of cases that fell"), strict=True
                )
            ]
        for host in sorted({host for host, _ in self._models}):
            old, new = self._models.get((host, "old")), self._models.get((host, "new"))
            if old and new and old.isdisjoint(new):
                message = f"On {host}, {min(old)} answered for the old version, and {min(new)} for the new."
                self.gaps.append(Gap(Status.NOT_TESTED, COMPARE_MODELS_DIFFER.finding(message)))
        return cases

    def _run(self, pairs: Sequence[_Pair], repeats: Sequence[range], label: str) -> list[Case]:
        # The arms take turns, so that an endpoint that drifts or fails meets them alike.
        batch = [
            (index, arm, replace(first, repeat=first.repeat + repeat))
            for index, pair in enumerate(pairs)
            for repeat in repeats[index]
            for arm, first in pair.trials.items()
            if arm != "none" or repeat < self._runs
        ]
        if not batch:
            return []
        timed = [(trial, task.timeout if (task := pairs[index].task) else None) for index, _, trial in batch]
        made: list[list[tuple[str, Trial, Result]]] = [[] for _ in pairs]
        reasons = []
        for (index, arm, trial), result in zip(batch, pairs[0].skill.old.run(timed, label), strict=True):
            made[index].append((arm, trial, result))
            record = result.record
            self.provenance.add(trial.agent, result)
            self._models.setdefault((trial.agent.host, arm), set()).update(record.answered_by)
            self.commands.update(one.command for one in record.events if one.command and arm == "new")
            reasons += [record.reason] * (record.ended != "completed")
        if reasons:
            message = f"{len(reasons):,} of {count(len(batch), 'trial')} did not complete. {reasons[0]}"
            self.gaps.append(Gap(Status.BLOCKED, TRIAL_INCOMPLETE.finding(message)))
        return [self._case(pair, own) for pair, own in zip(pairs, made, strict=True)]

    def _case(self, pair: _Pair, made: Sequence[tuple[str, Trial, Result]]) -> Case:
        done = [one for one in made if one[2].record.ended == "completed"]
        outcomes = iter(self._graded(pair, pair.task, done) if pair.task else _routed(pair, done))
        arms: dict[str, list[Run]] = {"none": [], "old": [], "new": []}
        for arm, _, (record, transcript, _) in made:
            if record.ended == "completed":
                passed, note = next(outcomes)
                tokens, seconds = record.usage.input + record.usage.output, record.seconds - record.waited
                arms[arm].append(Run(passed, transcript, note, tokens, round(seconds, 3)))
            else:
                arms[arm].append(Run(None, transcript, record.reason))
        return pair.case._replace(old=arms["old"], new=arms["new"], none=arms["none"])

    def _graded(
        self, pair: _Pair, task: suite.Task, done: Sequence[tuple[str, Trial, Result]]
    ) -> list[tuple[bool | None, str]]:
        """As one task of `skill run`, so that both versions meet the same judge and controls."""
        skill = pair.skill
        if all(arm == "none" for arm, _, _ in done):
            return [(None, "")] * len(done)
        # A version must not bring its own grader, such as an edited scripts/check.py.
        graders = {"none": copy.copy(skill.old), "old": copy.copy(skill.old), "new": copy.copy(skill.new)}
        for grader in graders.values():
            grader.commands = skill.owner.commands
        arms: tuple[list[stored.TaskRun], list[stored.TaskRun]] = [], []
        try:
            for arm, trial, result in done:
                arms[arm == "none"].append(graded_run(graders[arm], task, trial, result))
        except Blocked as reason:
            self.gaps.append(_gap(reason.gap("artifact", task.id)))
            return [(None, str(reason))] * len(done)
        whole = replace(task_of(skill.owner, task, *arms), observed_on=pair.trials["old"].agent.host)
        add_votes([whole], self._runner, self._judging)
        self.judges.update([whole.judge] if whole.judge else ())
        strict, hopeful = score(whole, ""), score(whole, "", hopeful=True)
        if gap := rubric_gap(whole, ""):
            fix = "Run again with --judge-model NAME." if not self._judging.agent else gap[1].fix
            self.gaps.append(Gap(gap[0], gap[1]._replace(path=None, pointer=None, fix=fix)))
        elif undecided := strict.with_skill.undecided:
            message = f"Task `{task.id}` is not known to meet: {undecided[0].name}. {undecided[0].detail}"
            self.undecided.append(ASSERTION_UNKNOWN.finding(message, severity="warning"))
        # The baseline's undecided runs count the other way round.
        results = [
            iter(zip(worst.causes, best.failures, strict=True))
            for worst, best in ((strict.with_skill, hopeful.with_skill), (hopeful.baseline, strict.baseline))
        ]
        return [
            (False if unmet else None if cause else True, cause and f"Not met: {cause}.")
            for cause, unmet in (next(results[arm == "none"]) for arm, _, _ in done)
        ]


def _routed(pair: _Pair, done: Sequence[tuple[str, Trial, Result]]) -> Iterator[tuple[bool | None, str]]:
    for arm, _, (record, _, _) in done:
        harness = pair.skill.new if arm == "new" else pair.skill.old
        by_name = is_called_by_name(harness.tested.installed)
        picked = "body" in record.seen if by_name else harness.name in record.picked
        if picked is (pair.case.kind == "recall"):
            yield True, ""
        else:
            yield False, f"The agent {'picked the skill' if picked else explain_miss(record)}."


def _can_fail(task: suite.Task) -> bool:
    return asserts_anything(contract_of(task))


def _gap(gap: stored.Gap) -> Gap:
    return Gap(Status(gap.status), Finding(gap.code, "error", gap.message, gap.fix))


def _scripts(skill: _Skill) -> Iterator[Script]:
    if skill.owner.suite.scripts:
        checks = (script_checks(one.commands)[0] for one in (skill.old, skill.new))
        for old, new in zip(*checks, strict=True):
            name = f"{skill.label}/{old.id}" if skill.label else old.id
            before, after = (None if one.blocked else one.passed for one in (old, new))
            yield Script(name, before, after, new.evidence)


def _uncovered(
    versions: Versions, skills: Sequence[_Skill], changed: Sequence[str], commands: set[str]
) -> Iterator[Gap]:
    """Each part of the change needs a case that could have caught it."""
    old, new = versions.old.suites.keys(), versions.new.suites.keys()
    messages = [f"{folder} is in only one version, so it was not compared." for folder in sorted(old ^ new)]
    for folder, skill in zip(sorted(old & new), skills, strict=True):
        own = beneath([folder], changed)
        messages += [f"{skill.label}: " * bool(skill.label) + one for one in _untried(skill, own, commands)]
        tasks, unchecked = skill.owner.suite.tasks, skill.owner.triggers.unchecked
        if own and tasks:
            yield from map(_gap, suite_gaps(tasks))
        if skill.old.routing_skill != skill.new.routing_skill:
            yield from (_gap(untested("triggering", line, COMPARE_UNCOVERED.fix)) for line in unchecked)
    shared = [path for path in changed if not beneath(old | new, [path])]
    if shared and not any(skill.owner.suite.tasks for skill in skills):
        messages.append(f"{shared[0]} changed, and no skill of the plugin has a task.")
    checked = {" ".join(one.run) for skill in skills for one in skill.owner.suite.scripts}
    for path in sorted({*shared} & {*contents.entry_points(versions.new.tried)}):
        if not _is_run(path, commands | checked):
            messages.append(f"{path} changed, and no script check or task ran it.")
    yield from (Gap(Status.NOT_TESTED, COMPARE_UNCOVERED.finding(message)) for message in messages)
    for version in versions[:2]:
        for path in version.withheld:
            message = f"Only {version.label} ships {path}. The suite uses that file, so it was not compared."
            fix = "Name a suite that does not use it with --suite, or give the suite a copy under evals/."
            yield Gap(Status.NOT_TESTED, COMPARE_UNCOVERED.finding(message, fix=fix))
    suites = [skill.owner.suite for skill in skills]
    is_routed = any(one.old.routing_skill != one.new.routing_skill for one in skills)
    if skills and not skills[0].old.agents and (is_routed or any(one.tasks for one in suites)):
        yield _gap(untested("artifact", "There is no model to try the two versions on.", "Pass --host."))


def _untried(skill: _Skill, changed: Sequence[str], commands: set[str]) -> Iterator[str]:
    old, new = skill.old.tested.installed, skill.new.tested.installed
    if skill.old.routing_skill != skill.new.routing_skill:
        kinds = {case.expected for case in suite_cases(skill.owner) if not case.named}
        if len(kinds) < 2:
            yield "The frontmatter changed, and the suite lacks positive prompts or near misses to route."
    scripts = contents.scripts(new)
    rest = [path for path in changed if path not in scripts and path != layout.SKILL_FILE]
    before, after = read_skill_file(old), read_skill_file(new)
    routing = {"description": ""}
    if (before.body, {**before.fields, **routing}) != (after.body, {**after.fields, **routing}):
        rest.insert(0, layout.SKILL_FILE)
    if rest and not skill.owner.suite.tasks:
        yield f"{rest[0]} changed, and the suite has no task."
    for task in skill.owner.suite.tasks if changed else ():
        if not _can_fail(task):
            yield f"The task `{task.id}` has no assertion, so it was left out."
    ran = commands | {" ".join(one.run) for one in skill.owner.suite.scripts}
    reached = Reach(new).walk(
        [path for path in scripts if _is_run(path, ran)],
        lambda path: new.read(path).decode(errors="replace") if path in scripts else None,
    )
    for path in changed:
        # No import names such a file, though each one runs it.
        is_met = path in reached or (reached and posixpath.basename(path) == "__init__.py")
        if path in scripts and not is_met and not contents.is_test(path):
            yield f"{path} changed, and no script check or task ran it."


def _is_run(path: str, commands: set[str]) -> bool:
    return any(names_path(command, posixpath.basename(path)) for command in commands)
