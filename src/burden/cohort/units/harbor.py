"""A unit before it is admitted, as read from a Harbor task.

Harbor gives a task a container, with its tests at /tests, its solution at /solution and its reward under
/logs. The sandbox has one folder to write in, so those paths are rewritten to lie within it.
"""

import posixpath
import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from burden.capture.environment import shell_trial
from burden.capture.runner import Runner
from burden.capture.sandbox import WORKSPACE
from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob, Job
from burden.capture.trial_files import read_files
from burden.cohort.study.sealing import digest_path
from burden.cohort.units.drafts import UNIT_UNSUITABLE, UnitRefusedError, UnvalidatedUnit
from burden.cohort.units.environments import output_tail, prepare, toolchains_for
from burden.cohort.units.harbor_setup import Setup, logical_lines
from burden.cohort.units.oracles import OWN_FOLDER, oracle_of
from burden.cohort.units.verifier import LOGS
from burden.core.errors import InputError
from burden.core.files import read_text
from burden.core.findings import Rule
from burden.core.tree import scan

_TESTS, _SOLUTION = f"{OWN_FOLDER}/tests", f"{OWN_FOLDER}/solution"
_RESULT = f"{OWN_FOLDER}/solved.tar"
_NEEDED = ("instruction.md", "tests/test.sh", "solution/solve.sh")
_UNSUPPORTED = {
    "environment": ("gpus", "tpu", "mcp_servers", "healthcheck", "skills_dir", "env"),
    "verifier": ("env", "environment", "collect"),
    "solution": ("env",),
}
_FIX = "Run it in Harbor, and bring the results in with `burden cohort record` or `burden cohort compare`."
# A script may start pytest several times. Through a pipe, each run's results follow the last's.
_RUN = f"""pipe=$(mktemp -u) && mkfifo "$pipe" || exit
cat "$pipe" > "$BURDEN_RESULTS" &
exec 9> "$pipe"
PYTEST_ADDOPTS+=" --junitxml=$pipe" bash {_TESTS}/test.sh 9>&-
status=$?
exec 9>&-
wait
# The code under test can leave a reward that the script is unable to replace.
find {LOGS}/verifier -name 'reward.*' ! -perm -u+w -delete
exit $status
"""
_IGNORED = ("FROM", "LABEL", "CMD", "EXPOSE")
_IDLE_VARIABLES = re.compile(
    r"(?:ENV|ARG)(?: (?:DEBIAN_FRONTEND|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|PIP_NO_CACHE_DIR)[ =]\w+)+"
)

UNIT_IMAGE_UNUSED = Rule(
    "UNIT-IMAGE-UNUSED",
    "No image is pulled and no system package is installed, so the lanes have this machine's programs.",
    "If the lanes need one of those to do the work, install it on this machine.",
    "warning",
)


class _Image(NamedTuple):
    workdir: str
    files: dict[str, Blob]
    """Those in the working folder."""
    setup: Setup


def from_task(folder: Path, command: str | None, test: str | None, runner: Runner) -> UnvalidatedUnit:
    tree = scan(folder)
    config, files = _config(folder / "task.toml"), read_files(tree)
    if tree.links or tree.special:
        raise _refusal(f"{[*tree.links, *tree.special][0]} is not a regular file.")
    if missing := [name for name in _NEEDED if name not in files]:
        raise _refusal(f"It has no {missing[0]}.")
    workdir, base, setup = _image(folder, _within(files, "environment"), config.get("environment", {}))
    for name in _NEEDED[1:]:
        script = setup.without_installs(files[name].data.decode(errors="surrogateescape"))
        files[name] = Blob(script.encode(errors="surrogateescape"), files[name].executable)
    is_own, command = not command, command or setup.prepare
    places = {workdir: "", "/tests": _TESTS, "/solution": _SOLUTION, "/logs": LOGS}

    def moved(part: dict[str, Blob], to: str = "") -> Snapshot:
        return Snapshot({posixpath.join(to, path): _rewritten(blob, places) for path, blob in part.items()})

    start = moved(base).checked(folder)
    try:
        solved = _solve(start, moved(_within(files, "solution"), _SOLUTION), command, runner)
    except InputError as error:
        if not is_own:
            raise
        raise _refusal(error.message) from None  # The other tasks install their own.
    test = test or f"bash {OWN_FOLDER}/run.sh"
    oracle = oracle_of(solved, test).under(moved(_within(files, "tests"), _TESTS))
    oracle = oracle.under(Snapshot({f"{OWN_FOLDER}/run.sh": Blob(_RUN.encode())}))
    system = ", ".join(dict.fromkeys(setup.system))
    warnings = [UNIT_IMAGE_UNUSED.finding(f"Its image would install {system}.")] if system else []
    brief = _rewritten(Blob(read_text(folder / "instruction.md").encode()), places).data.decode()
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", folder.resolve().name).strip("-") or "task"
    author = str(config.get("task", {}).get("authors") or config.get("metadata", {}).get("author_name", name))
    return UnvalidatedUnit(
        name, "harbor", digest_path(folder), author, brief, start, solved, oracle, test, warnings, command
    )


def _refusal(message: str) -> UnitRefusedError:
    return UnitRefusedError(UNIT_UNSUITABLE, message, _FIX)


def _config(path: Path) -> dict[str, Any]:
    try:
        config = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError("DOCUMENT-INVALID", f"This is not TOML: {error}.", path) from None
    for table in (*_UNSUPPORTED, "task", "metadata"):
        if not isinstance(config.get(table, {}), dict):
            raise InputError("DOCUMENT-INVALID", f"`{table}` must be a table, written [{table}].", path)
    if config.get("steps"):
        raise _refusal("It has several steps, and a unit has one brief.")
    for table, keys in _UNSUPPORTED.items():
        if key := next(filter(config.get(table, {}).get, keys), None):
            raise _refusal(f"It sets {table}.{key}, which the sandbox does not provide.")
    return config


def _within(files: dict[str, Blob], folder: str) -> dict[str, Blob]:
    prefix = "" if folder == "." else folder + "/"
    return {path.removeprefix(prefix): blob for path, blob in files.items() if path.startswith(prefix)}


def _image(folder: Path, context: dict[str, Blob], settings: dict[str, Any]) -> _Image:
    if any(re.fullmatch(r"[\w-]*compose\.ya?ml", path) for path in context):
        raise _refusal("Its environment is a set of containers.")
    current, stages = "/", 0
    placed: dict[str, Blob] = {}

    def read(path: str) -> str | None:
        blob = placed.get(posixpath.normpath(posixpath.join(current, path)))
        return blob.data.decode(errors="replace") if blob else None

    setup = Setup(read)
    if "Dockerfile" not in context:
        return _Image(str(settings.get("workdir") or "/app").rstrip("/"), context, setup)
    lines = read_text(folder / "environment" / "Dockerfile").splitlines()
    for number, line in logical_lines("\n".join(lines)):
        line = " ".join(line.replace("\\\n", " ").split())
        verb, *words = line.split() or ["#"]
        verb = verb.upper()
        stages += verb == "FROM"
        if verb == "WORKDIR" and len(words) == 1:
            current = posixpath.normpath(posixpath.join(current, words[0]))
        elif verb == "COPY" and len(words) > 1 and not re.search(r'--|[*?\[$"\\]', line):
            placed |= _copied(context, words[:-1], posixpath.join(current, words[-1]))
        elif (verb == "RUN" and setup.takes(" ".join(words))) or _IDLE_VARIABLES.fullmatch(line):
            continue
        elif not verb.startswith("#") and (verb not in _IGNORED or stages > 1):
            raise _refusal(
                f"Its environment needs an image build: line {number} of its Dockerfile is {line[:80]}"
            )
    workdir = str(settings.get("workdir") or current).rstrip("/") or "/app"
    if outside := [path for path in placed if not path.startswith(workdir + "/")]:
        raise _refusal(f"Its environment needs an image build: {outside[0]} is outside {workdir}.")
    return _Image(workdir, _within(placed, workdir), setup)


def _copied(context: dict[str, Blob], sources: list[str], target: str) -> dict[str, Blob]:
    placed: dict[str, Blob] = {}
    for source in map(posixpath.normpath, sources):
        if source in context:
            name = posixpath.basename(source) if target.endswith(("/", "/.")) else ""
            found = {name: context[source]}
        elif not (found := _within(context, source)):
            raise _refusal(f"Its Dockerfile copies {source}, which is not in its environment folder.")
        placed |= {posixpath.normpath(f"{target}/{path}"): blob for path, blob in found.items()}
    return placed


def _rewritten(blob: Blob, places: dict[str, str]) -> Blob:
    if b"\0" in blob.data:
        return blob
    pattern = rf"(?<![\w./}})*~-])(?:{'|'.join(map(re.escape, places))})(?![\w-]|\.\w)".encode()
    data = re.sub(
        pattern, lambda old: f"{WORKSPACE}/{places[old[0].decode()]}".rstrip("/").encode(), blob.data
    )
    return Blob(data, blob.executable)


def _solve(base: Snapshot, solution: Snapshot, command: str | None, runner: Runner) -> Snapshot:
    leave_out = f"--exclude=./{OWN_FOLDER} --exclude=.git"
    pack = f"tar --hard-dereference {leave_out} --transform='s,^[.]/,,S' -cf {_RESULT} ."
    job = Job(("bash", "-c", f"bash {_SOLUTION}/solve.sh && {pack}"), runner.settings.timeout, (_RESULT,))
    environment = prepare(command, base, runner, toolchains_for(command, "", base, runner))
    trial = shell_trial(base.under(solution), job, environment, "solution")
    record = runner.get_or_run(trial).record
    if record.exit_code != 0 or _RESULT not in record.files:
        raise _refusal(
            f"Its solution does not run in the sandbox, which has no network: {output_tail(record)}"
        )
    return Snapshot.from_tar(record.files[_RESULT].data)
