"""A unit's prepared environment, and the jobs that run in it."""

import io
import tarfile

from burden.capture.causes import cause_of
from burden.capture.environment import (
    DEPENDENCY_FILE,
    ENVIRONMENT,
    PREPARED,
    Environment,
    build_job,
    built_once,
    fit_to_show,
    shell_trial,
)
from burden.capture.runner import Runner
from burden.capture.sandbox import WORKSPACE
from burden.capture.snapshots import Snapshot, folders_of
from burden.capture.trial import Record
from burden.cohort.units.oracles import IMPORT_ROOTS, words_of
from burden.cohort.units.task import Task
from burden.core.errors import InputError

_VARIABLES = {"PYTHONPATH": ":".join(f"{WORKSPACE}/{root}".rstrip("/") for root in IMPORT_ROOTS)}
_NOT_SOURCE = (".git", "node_modules", ".venv", "venv", "target", "__pycache__", "*.egg-info")


def environment_of(task: Task, runner: Runner) -> Environment:
    return prepare(task.hidden.prepare, task.base, runner)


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


def generated_by(command: str, base: Snapshot, runner: Runner) -> Snapshot:
    """The files that the prepare command adds to this base. Another base's could hold the fix."""
    leave_out = " ".join(f"--exclude='{name}'" for name in _NOT_SOURCE)
    # Kept as an environment is, so that it is searched for passwords too.
    keep = f"tar --hard-dereference {leave_out} --transform='s,^[.]/,,S' -cf {ENVIRONMENT}/tree.tar ."
    built = _build(f"(\n{command}\n)\nfind {ENVIRONMENT} -mindepth 1 -delete\n{keep}", base, runner)
    with tarfile.open(fileobj=io.BytesIO(runner.store.get(built) or b"")) as tar:
        stream = tar.extractfile(next(member for member in tar if member.isfile()))
        assert stream
        tree = Snapshot.from_tar(stream.read(), "what --prepare generates")
    known = base.paths
    return Snapshot(tree.files).only(lambda path: path not in known)


def copies_in(environment: Environment, paths: set[str], runner: Runner) -> list[str]:
    """Those of the project's files of which the environment has an installed copy."""
    installed: set[str] = set()
    for digest in environment.shared.values():
        with tarfile.open(fileobj=io.BytesIO(runner.store.get(digest) or b"")) as tar:
            installed |= {name.partition("/site-packages/")[2] for name in tar.getnames()}
    return sorted(path for path in paths if {path.removeprefix(root) for root in IMPORT_ROOTS} & installed)


def output_tail(record: Record) -> str:
    """The end of each stream, after the cause, which a runner's summary often pushes out of it."""
    out, err = map(fit_to_show, (record.stdout, record.stderr))
    end = " ".join(f"{out[-400:]} {err[-400:]} {record.reason}".split())
    cause = cause_of(f"{out}\n{err}")
    return end if cause in end else f"{cause} … {end}"


def _build(command: str, base: Snapshot, runner: Runner) -> str:
    record = runner.get_or_run(
        shell_trial(base, build_job(command), Environment({}, PREPARED), "prepare")
    ).record
    if record.built is None:
        message = f"The prepare command failed. It can write to $BURDEN_ENV. It ended: {output_tail(record)}"
        raise InputError("USAGE", message)
    return record.built
