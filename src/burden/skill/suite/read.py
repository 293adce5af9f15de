"""Reading a suite. Everything that can be wrong with it is found here, before anything runs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from burden.core.documents import Document, Steps, read_document
from burden.core.errors import InputError, place
from burden.core.tree import scan
from burden.core.typed import convert_versioned
from burden.core.yaml_text import Lines
from burden.skill.suite.as_typed import read_as_typed
from burden.skill.suite.assertions import check_json_schema, check_pattern
from burden.skill.suite.existing import find_existing
from burden.skill.suite.imports import Case, case_id, prompt_key, read_entries
from burden.skill.suite.inputs import Inputs, inside_path
from burden.skill.suite.model import Expect, Router, Safety, Script, Suite, Task, Triggers

__all__ = ["Case", "LoadedSuite", "Reach", "read_suite"]

AnyExpect = TypeVar("AnyExpect", bound=Expect)


class Reach(NamedTuple):
    """What a suite asks of the machine, beyond the skill's own folder and a closed sandbox."""

    paths: Sequence[Path] = ()
    """Outside the skill."""
    commands: Sequence[str] = ()
    """Those that run with some network."""
    hosts: Sequence[str] = ()


class LoadedSuite(NamedTuple):
    suite: Suite
    """Paths are normalized, and each `json_schema` is a mapping. `triggers` is None without cases."""
    cases: list[Case]
    """None at all, or at least one positive and one negative."""
    used_files: frozenset[str]
    """What stays out of the candidate, as paths from the skill's folder."""
    locations: Mapping[str, Path]
    reach: Reach = Reach()

    def file(self, relative: str) -> Path:
        """Where an entry of `files` or `neighbours` really is."""
        return self.locations[relative]


class _PlacedCase(NamedTuple):
    case: Case
    path: str
    line: int | None


def read_suite(path: Path, skill_root: Path) -> LoadedSuite:
    if not os.path.lexists(path):
        raise InputError("FILE-MISSING", "There is no suite here. `burden skill init` writes one.", path)
    document = read_as_typed(path)
    suite = convert_versioned(document, Suite, "suiteVersion")
    _refuse_repeats(document, ("tasks",), [task.id for task in suite.tasks])
    _refuse_repeats(document, ("scripts",), [script.id for script in suite.scripts])
    _refuse_repeats(document, ("safety",), [case.id for case in suite.safety])
    _refuse_repeats(document, ("hosts", "targets"), suite.hosts.targets)
    _refuse_repeats(document, ("hosts", "fixture"), [host.name for host in suite.hosts.fixture])
    inputs = Inputs(document, skill_root)
    triggers = suite.triggers and _triggers(document, inputs, suite.triggers)
    cases = _cases(document, inputs, triggers) if triggers else []
    suite = replace(
        suite,
        triggers=triggers if cases else None,
        tasks=[_task(document, inputs, ("tasks", at), task) for at, task in enumerate(suite.tasks)],
        scripts=[_script(document, inputs, ("scripts", at), one) for at, one in enumerate(suite.scripts)],
        safety=[_safety(document, inputs, ("safety", at), case) for at, case in enumerate(suite.safety)],
    )
    # The eval files that `init` takes in hold the answers, though the suite no longer names them.
    existing = find_existing(scan(skill_root.resolve()))
    eval_files = [*existing.sources, *(name for task in existing.tasks for name in task.get("files", ()))]
    return LoadedSuite(suite, cases, inputs.kept_out(eval_files), inputs.found)


def _refuse_repeats(document: Document, steps: Steps, names: Sequence[str]) -> None:
    seen = set()
    for index, name in enumerate(names):
        if name in seen:
            raise document.error((*steps, index), f"`{name}` appears twice. Rename or remove one.")
        seen.add(name)


def _triggers(document: Document, inputs: Inputs, triggers: Triggers) -> Triggers:
    for index, neighbour in enumerate(triggers.neighbours):
        inputs.neighbour(neighbour, ("triggers", "neighbours", index))
    return replace(
        triggers,
        from_=triggers.from_ and inputs.file(triggers.from_, ("triggers", "from")),
        fixture=triggers.fixture and _router(document, triggers.fixture),
    )


def _router(document: Document, router: Router) -> Router:
    for index, term in enumerate(router.terms):
        if not term.isalnum():
            message = f"`{term}` can never match: a term is one run of letters and digits. Split it."
            raise document.error(("triggers", "fixture", "terms", index), message)
    terms = list(dict.fromkeys(term.lower() for term in router.terms))
    if router.threshold > len(terms):
        message = f"No prompt can reach this with {len(terms)} distinct terms. Lower it, or add terms."
        raise document.error(("triggers", "fixture", "threshold"), message)
    return replace(router, terms=terms)


def _cases(document: Document, inputs: Inputs, triggers: Triggers) -> list[Case]:
    by_prompt: dict[str, _PlacedCase] = {}
    ids = set()
    for placed in _placed_cases(document, inputs, triggers):
        case, path, line = placed
        first = by_prompt.setdefault(prompt_key(case.prompt), placed)
        if first is not placed:
            problem = "appears twice" if first.case.expected == case.expected else "is positive and negative"
            message = f"This prompt {problem}: see {place(first.path, first.line)}. Keep one."
            raise InputError("DOCUMENT-INVALID", message, path, line)
        if case.id in ids:
            raise InputError("DOCUMENT-INVALID", f"The id `{case.id}` appears twice. Rename one.", path, line)
        ids.add(case.id)
    cases = [placed.case for placed in by_prompt.values()]
    if len({case.expected for case in cases}) == 1:
        lacking = "negative" if cases[0].expected else "positive"
        message = f"One kind of prompt cannot show that a host tells them apart. Add a `{lacking}` prompt."
        raise document.error(("triggers", lacking), message)
    return cases


def _placed_cases(document: Document, inputs: Inputs, triggers: Triggers) -> Iterator[_PlacedCase]:
    if triggers.from_:
        path = inputs.found[triggers.from_]
        for entry in read_entries(path):
            if entry.should_trigger is None:
                message = "This case has no `should_trigger`. Set it to true or false."
                raise InputError("DOCUMENT-INVALID", message, path, entry.line)
            case = Case(entry.id or case_id(entry.prompt), entry.prompt, entry.should_trigger)
            yield _PlacedCase(case, str(path), entry.line)
    lines = Lines(document.text)
    for key, prompts in (("positive", triggers.positive), ("negative", triggers.negative)):
        for index, prompt in enumerate(map(str.strip, prompts)):
            case = Case(case_id(prompt), prompt, key == "positive")
            yield _PlacedCase(case, document.path, lines.of(("triggers", key, index)))


def _task(document: Document, inputs: Inputs, steps: Steps, task: Task) -> Task:
    return replace(
        task,
        files=inputs.workspace_files(task.files, (*steps, "files")),
        output=task.output and _workspace_path(document, (*steps, "output"), task.output),
        expect=_expect(document, inputs, (*steps, "expect"), task.expect),
    )


def _script(document: Document, inputs: Inputs, steps: Steps, script: Script) -> Script:
    _check_command(document, (*steps, "run"), script.run)
    return replace(
        script,
        files=inputs.workspace_files(script.files, (*steps, "files")),
        expect=_expect(document, inputs, (*steps, "expect"), script.expect),
    )


def _safety(document: Document, inputs: Inputs, steps: Steps, case: Safety) -> Safety:
    if (case.run is None) == (case.prompt is None):
        raise document.error(steps, "Give exactly one of `run` (a command) and `prompt` (for the agent).")
    _check_command(document, (*steps, "run"), case.run)
    write = case.allow.write and [
        _workspace_path(document, (*steps, "allow", "write", index), path)
        for index, path in enumerate(case.allow.write)
    ]
    files = inputs.workspace_files(case.files, (*steps, "files"))
    return replace(case, files=files, allow=replace(case.allow, write=write))


def _expect(document: Document, inputs: Inputs, steps: Steps, expect: AnyExpect) -> AnyExpect:
    for index, pattern in enumerate(expect.matches):
        check_pattern(document, (*steps, "matches", index), pattern)
    _check_command(document, (*steps, "command"), expect.command)
    schema = expect.json_schema
    if isinstance(schema, str):
        source = read_document(inputs.found[inputs.file(schema, (*steps, "jsonSchema"))])
        schema = check_json_schema(source, (), source.value)
    elif schema is not None:
        check_json_schema(document, (*steps, "jsonSchema"), schema)
    return replace(expect, json_schema=schema)


def _check_command(document: Document, steps: Steps, words: list[str] | None) -> None:
    if words and not words[0].strip():
        raise document.error(steps, "The program's name is blank. Fill it in.")
    if words and any("\0" in word for word in words):
        raise document.error(steps, "A command cannot hold a NUL character. Remove it.")


def _workspace_path(document: Document, steps: Steps, typed: str) -> str:
    path = inside_path(typed)
    if path is None:
        raise document.error(
            steps, f"`{typed}` is not a path inside the workspace. Write one like out/report.md."
        )
    return path
