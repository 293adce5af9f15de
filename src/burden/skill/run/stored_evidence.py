"""Does evidence that a skill holds still answer all that its suite asks?"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from burden.core.digests import digest_stream
from burden.core.documents import Document
from burden.core.files import open_regular
from burden.skill import layout
from burden.skill.evidence.digests import capture_digest, digest_value, provenance_of
from burden.skill.evidence.model import Artifacts, Cases, Hosts, TaskContract
from burden.skill.evidence.read import parse_held
from burden.skill.layers.artifact import score_all
from burden.skill.layers.verdict import excerpt
from burden.skill.run.agent_trials import AgentTrials
from burden.skill.run.judging import Judging, judged_otherwise
from burden.skill.run.tasks import contract_of
from burden.skill.run.triggers import suite_cases


def suite_digest(harness: AgentTrials, path: str) -> str | None:
    """Of what shapes this file's trials and cannot be read back from it, with the files that it names."""
    loaded, suite, triggers = harness.tested.loaded, harness.suite, harness.triggers
    if path == layout.CASES and loaded.cases:
        asked: list[Any] = [triggers.neighbours, triggers.max_turns]
    elif path == layout.ARTIFACTS and suite.tasks:
        tasks = {
            task.id: replace(task, fixture=None, timeout=None, model_labelled=None) for task in suite.tasks
        }
        asked = [tasks, suite.with_, suite.environment]
    else:
        return None
    settings = _without_blanks(msgspec.to_builtins([*asked, suite.mcp_servers]))
    text = json.dumps(settings, ensure_ascii=False)
    named = {name for name in (*loaded.locations, *loaded.skills) if name in text}
    named |= {beside for name in named for beside in loaded.named.get(name, ())}
    # Escaped, since a file's name need not be UTF-8.
    contents = json.dumps({name: _contents(harness, name) for name in named}, sort_keys=True)
    return digest_value([settings, contents])


def reasons_outdated(harness: AgentTrials, path: str, document: Document, judging: Judging) -> Iterator[str]:
    stored = parse_held(path, document)
    if isinstance(stored, Cases) and harness.tested.loaded.cases:
        yield from _outdated_cases(harness, stored)
    elif isinstance(stored, Artifacts):
        yield from _outdated_tasks(harness, stored)
        yield from judged_otherwise(stored, provenance_of(document.value), judging)
    elif isinstance(stored, Hosts):
        yield from _outdated_hosts(harness, stored)
    now = suite_digest(harness, path)
    if now and provenance_of(document.value).get("suiteDigest", now) != now:
        yield "the suite, or a file that it uses, has changed since."


def model_labels(harness: AgentTrials, path: str, earlier: Sequence[str] = ()) -> list[str]:
    """As the suite has them now. To delete a draft does not accept it, so an `earlier` mark on one stays."""
    loaded = harness.tested.loaded
    if path == layout.CASES:
        marked, known = loaded.model_labelled.prompts, {case.id for case in loaded.cases}
    elif path == layout.ARTIFACTS:
        marked, known = loaded.model_labelled.tasks, {task.id for task in loaded.suite.tasks}
    else:
        marked, known = [], set()
    return [*marked, *(name for name in earlier if name not in known)]


def relabelled(harness: AgentTrials, path: str, document: Document) -> dict[str, Any] | None:
    """Held evidence with the suite's marks, if they differ: accepting a draft repeats no trial."""
    earlier = parse_held(path, document).model_labelled
    now = model_labels(harness, path, earlier)
    if set(now) == set(earlier):
        return None
    held, provenance = document.value, provenance_of(document.value)
    value: dict[str, Any] = held | {"modelLabelled": now}
    if not now:
        del value["modelLabelled"]
    if "captureDigest" in provenance:
        # A new digest must not vouch for a file that had been edited.
        if provenance["captureDigest"] != capture_digest(path, held):
            return None
        value["provenance"] = provenance | {"captureDigest": capture_digest(path, value)}
    return value


def _outdated_cases(harness: AgentTrials, stored: Cases) -> Iterator[str]:
    tried = {(case.prompt, case.expected) for case in stored.cases}
    for case in suite_cases(harness):
        if (case.prompt, case.expected) not in tried:
            yield f'it lacks the prompt "{excerpt(case.prompt)}".'
    for key in ("runs", "minimum_precision", "minimum_recall", "minimum_repeat_rate"):
        if getattr(stored, key) < (asked := getattr(harness.triggers, key)):
            yield f"its {key.replace('_', ' ')} is {getattr(stored, key)}, and the suite asks for {asked}."


def _outdated_tasks(harness: AgentTrials, stored: Artifacts) -> Iterator[str]:
    done = [scored.task for scored in score_all(stored)]
    if stored.tasks is None and len(harness.suite.tasks) > 1:
        yield "it has one pair of outputs, and the suite has several tasks."
    for task in harness.suite.tasks:
        same = [
            one for one in done if stored.tasks is None or one.id in (task.id, f"{one.observed_on}/{task.id}")
        ]
        if not same:
            yield f"it lacks the task `{task.id}`."
        elif any(_assertions(one.contract) != _assertions(contract_of(task)) for one in same) or (
            task.unchecked and not stored.gaps
        ):
            yield f"the task `{task.id}` now has other assertions."
        elif stored.tasks and any(
            min(len(one.with_skill), len(one.baseline)) < harness.triggers.runs for one in same
        ):
            yield f"the task `{task.id}` now has more runs."


def _assertions(contract: TaskContract) -> dict[str, Any]:
    """Earlier releases stored the keys that were not set, too."""
    return {key: value for key, value in msgspec.to_builtins(contract).items() if value}


def _outdated_hosts(harness: AgentTrials, stored: Hosts) -> Iterator[str]:
    suite = harness.suite
    if stored.minimum_native_hosts < suite.hosts.minimum_native:
        yield f"the suite now asks for {suite.hosts.minimum_native} native hosts."
    for name in suite.hosts.extensions:
        if name not in stored.requirements.runtime_extensions:
            yield f"it lacks the extension `{name}`."
    known = {host.name for host in stored.hosts} | {one.host for one in stored.not_probed}
    for name in suite.hosts.targets if stored.host_mode == "captured-capabilities" else ():
        if name not in known:
            yield f"it lacks the host `{name}`."
    for section, heading in msgspec.to_builtins(suite.contracts).items():
        if heading and stored.contracts.get(section) != heading:
            yield f"the suite now names another heading for the {section} contract."


def _contents(harness: AgentTrials, name: str) -> object:
    loaded = harness.tested.loaded
    if name in loaded.skills:
        return [
            {path: digest for path, digest in tree.digests().items() if layout.is_visible_to_agents(path)}
            for tree in loaded.skills[name]
        ]
    if name in loaded.trees:
        # The evidence itself may have been copied into such a folder since.
        digests = loaded.trees[name].digests()
        return {path: digest for path, digest in digests.items() if not path.endswith(layout.EVIDENCE_FILES)}
    if name not in loaded.locations or not loaded.locations[name].is_file():
        return None
    with open_regular(loaded.locations[name]) as stream:
        return digest_stream(stream)


def _without_blanks(value: Any) -> Any:
    """So that a key which suites gain later, and this one does not set, leaves the digest as it is."""
    if isinstance(value, dict):
        return {key: _without_blanks(one) for key, one in value.items() if one not in (None, [], (), {})}
    return [*map(_without_blanks, value)] if isinstance(value, list | tuple) else value
