"""`cohort add`: from commits and Harbor tasks to a study's units."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from burden.capture.git.commits import read_commit
from burden.capture.runner import Runner, open_runner
from burden.capture.settings import Settings
from burden.cohort.lanes.prices import unpriced
from burden.cohort.study.folder import read_study
from burden.cohort.study.layout import DESIGN_FILE, PREREGISTRATION_FILE, STUDY_FILE
from burden.cohort.study.model import Study
from burden.cohort.units.default_check import default_check
from burden.cohort.units.drafts import DEFAULT_TEST, UNIT_UNSUITABLE, Draft, UnitRefusedError, from_commit
from burden.cohort.units.environments import generated_by
from burden.cohort.units.harbor import from_task
from burden.cohort.units.oracles import oracle_of
from burden.cohort.units.proving import UNIT_UNPROVEN, Proven, prove
from burden.cohort.units.roster import Roster
from burden.core.digests import digest_bytes
from burden.core.errors import InputError
from burden.core.files import read_text
from burden.core.findings import Finding
from burden.core.patterns import compile_pattern
from burden.core.report import Report, Table, count
from burden.core.state import STATE_FOLDER
from burden.core.status import Status
from burden.core.typed import suggest


class Request(NamedTuple):
    sources: Sequence[str]
    """Commits of `repo`. With no repository, folders of Harbor tasks."""
    repo: Path | None = None
    prepare: str | None = None
    test: str | None = None
    stratum: str | None = None
    author: str | None = None
    brief: Path | None = None
    checks: Sequence[str] = ()
    reserve: bool = False


def add_units(folder: Path, request: Request, settings: Settings) -> Report:
    study = read_study(folder)
    if (folder / PREREGISTRATION_FILE).exists():
        message = "This study is frozen, so its units are fixed. Add new ones to a new study."
        raise InputError("FILE-EXISTS", message, folder / PREREGISTRATION_FILE)
    stratum, checks, brief = _stratum(folder, study, request.stratum), _checks(request), _brief(request)
    if request.author is not None and ("@" in request.author or not request.author.strip()):
        raise InputError("USAGE", "--author takes a pseudonym, such as author-1, and never an email address.")
    for source in request.sources:
        _check_source(source, request)
    roster = Roster(folder)

    def attempt(source: str) -> tuple[Draft, Proven] | Finding:
        try:
            draft = _draft(source, request, brief, runner)
            roster.refuse_repeat(draft)
            return _proven(draft, request.prepare, checks, runner)
        except UnitRefusedError as refused:
            return refused.finding

    findings: list[Finding] = []
    added = []
    with open_runner(settings, "cohort add", root=folder / STATE_FOLDER) as runner:
        if reason := runner.sandbox.unavailable:
            return Report("cohort.add", Status.BLOCKED, f"No unit was added. {reason}", [], {"added": []})
        for source, outcome in zip(
            request.sources, runner.each(request.sources, attempt, "Units"), strict=True
        ):
            try:
                if isinstance(outcome, Finding):
                    found = [outcome]
                else:
                    draft, proven = outcome
                    author = request.author or _pseudonym(study, draft.author)
                    roster.enter(draft, proven, author, stratum, reserve=request.reserve)
                    found = [*draft.warnings, *proven.warnings]
                    added.append((draft.id, source, len(proven.hidden.fixed), len(proven.hidden.kept)))
            except UnitRefusedError as refused:
                found = [refused.finding]
            findings += [one._replace(message=f"{source}: {one.message}") for one in found]
    # After the freeze, the only cure is a correction of every attempt.
    fix = "Set it in study.yaml before the freeze, to 0 if it is free."
    findings += [one._replace(path=(folder / STUDY_FILE).as_posix(), fix=fix) for one in unpriced(study)]
    return _report(folder, added, len(request.sources) - len(added), findings)


def _proven(
    draft: Draft, prepare: str | None, checks: dict[str, str], runner: Runner
) -> tuple[Draft, Proven]:
    """If the tests need files that the prepare command generates, those become part of the base."""
    try:
        return draft, prove(draft, prepare, checks, runner)
    except UnitRefusedError as refused:
        if not prepare or draft.kind != "commit" or refused.finding.code != UNIT_UNPROVEN.code:
            raise
        generated = generated_by(prepare, draft.base, runner)
        if not generated.paths:
            raise
    base, solved = generated.under(draft.base), generated.under(draft.solved)
    draft = draft._replace(base=base, solved=solved, oracle=oracle_of(solved, draft.test))
    return draft, prove(draft, prepare, checks, runner)


def _report(
    folder: Path, added: list[tuple[str, str, int, int]], refused: int, findings: list[Finding]
) -> Report:
    headline = f"Added {count(len(added), 'unit')}" + (f", and refused {refused:,}." if refused else ".")
    rows = [dict(zip(("id", "source", "fixed", "kept"), row, strict=True)) for row in added]
    table = Table(("Unit", "From", "Tests to fix", "Tests to keep"), [tuple(map(str, row)) for row in added])
    status, data = Status.FAIL if refused else Status.PASS, {"added": rows, "refused": refused}
    if not added:
        return Report("cohort.add", status, headline, findings, data)
    headline += " Read each brief.md before the freeze: it must state the problem, and not the fix."
    step = "freeze" if (folder / DESIGN_FILE).exists() else "design"
    return Report(
        "cohort.add", status, headline, findings, data, [table], ["burden", "cohort", step, str(folder)]
    )


def _check_source(source: str, request: Request) -> None:
    """A mistyped one stops the command before any is run."""
    if request.repo:
        read_commit(request.repo, source)
    elif not Path(source, "task.toml").is_file():
        message = f"`{source}` is not a Harbor task's folder. For a commit, name its repository with --repo."
        raise InputError("USAGE", message)


def _draft(source: str, request: Request, brief: str | None, runner: Runner) -> Draft:
    if request.repo:
        draft = from_commit(request.repo, source, request.test)
    else:
        draft = from_task(Path(source), request.prepare, request.test, runner)
    if not (brief or draft.brief.strip()):
        message = "It has no words to make a brief of."
        raise UnitRefusedError(UNIT_UNSUITABLE, message, "Write one, and pass it with --brief.")
    return draft._replace(brief=brief or draft.brief)


def _stratum(folder: Path, study: Study, name: str | None) -> str:
    known = [stratum.id for stratum in study.strata]
    if name is None and len(known) > 1:
        raise InputError("USAGE", f"Name the units' stratum with --stratum: {', '.join(known)}.")
    if name is not None and name not in known:
        raise InputError(
            "USAGE", f"The study has no stratum `{name}`. {suggest(name, known)}", folder / STUDY_FILE
        )
    return name or known[0]


def _checks(request: Request) -> dict[str, str]:
    checks: dict[str, str] = {}
    for text in request.checks:
        name, _, pattern = (part.strip() for part in text.partition("="))
        if not re.fullmatch(r"\w[\w .-]*", name) or not pattern or name in checks:
            raise InputError("USAGE", f"--check takes NAME=PATTERN, each name once, and got `{text}`.")
        compile_pattern(pattern)
        checks[name] = pattern
    if checks:
        return checks
    if usual := default_check(request.test or DEFAULT_TEST):
        return {"tests": usual}
    message = "--test does not show which command a lane should run. Name it with --check tests=PATTERN."
    raise InputError("USAGE", message)


def _brief(request: Request) -> str | None:
    if request.brief is None:
        return None
    if len(request.sources) > 1:
        raise InputError("USAGE", "--brief is one unit's. Add the units one at a time.")
    text = "\n".join(read_text(request.brief).splitlines()).strip()
    if not text:
        raise InputError("USAGE", "The brief is empty. Say what the lanes are to do.", request.brief)
    return text + "\n"


def _pseudonym(study: Study, author: str) -> str:
    return "author-" + digest_bytes(f"{study.seed} {author.lower()}".encode())[-8:]
