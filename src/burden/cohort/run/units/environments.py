"""A unit's prepared environment, and the jobs that run in it."""

import io
import tarfile

from burden.capture.environment import (
    DEPENDENCY_FILE,
    ENVIRONMENT,
    PREPARED,
    Environment,
    build_job,
    built_once,
    fit_to_show,
)
from burden.capture.runner import Runner
from burden.capture.sandbox import WORKSPACE
from burden.capture.trial import NO_AGENT, Job, Record, Trial
from burden.cohort.run.units.material import Material
from burden.cohort.run.units.oracles import IMPORT_ROOTS, words_of
from burden.cohort.run.units.snapshots import Snapshot, folders_of
from burden.core.errors import InputError

_VARIABLES = {"PYTHONPATH": ":".join(f"{WORKSPACE}/{root}".rstrip("/") for root in IMPORT_ROOTS)}


def environment_of(material: Material, runner: Runner) -> Environment:
    return prepare(material.hidden.prepare, material.base, runner)


def prepare(command: str | None, base: Snapshot, runner: Runner) -> Environment:
    if command is None:
        return Environment({}, _VARIABLES)
    named = words_of(command) - {""}
    inputs = base.only(
        lambda path: bool(DEPENDENCY_FILE.search(path)) or not named.isdisjoint([path, *folders_of(path)])
    )
    built = built_once(runner, inputs.to_tar(command), lambda: _build(command, base, runner))
    assert built
    return Environment({ENVIRONMENT: built}, _VARIABLES | PREPARED)


def copies_in(environment: Environment, paths: set[str], runner: Runner) -> list[str]:
    """Those of the project's files of which the environment has an installed copy."""
    installed: set[str] = set()
    for digest in environment.shared.values():
        with tarfile.open(fileobj=io.BytesIO(runner.store.get(digest) or b"")) as tar:
            installed |= {name.partition("/site-packages/")[2] for name in tar.getnames()}
    return sorted(path for path in paths if {path.removeprefix(root) for root in IMPORT_ROOTS} & installed)


def shell_trial(tree: Snapshot, job: Job, environment: Environment, scope: str) -> Trial:
    return Trial(
        NO_AGENT,
        (),
        files=tree.files,
        links=tree.links,
        folders=tree.folders,
        job=job,
        scope=scope,
        shared=environment.shared,
        env=environment.env,
        stands=job.builds is None,
    )


def last_words(record: Record) -> str:
    out, err = (fit_to_show(text)[-400:] for text in (record.stdout, record.stderr))
    return " ".join(f"{out} {err} {record.reason}".split())


def _build(command: str, base: Snapshot, runner: Runner) -> str:
    record = runner.settle(shell_trial(base, build_job(command), Environment({}, PREPARED), "prepare")).record
    if record.built is None:
        message = f"The prepare command failed. It can write to $BURDEN_ENV. It ended: {last_words(record)}"
        raise InputError("USAGE", message)
    return record.built
