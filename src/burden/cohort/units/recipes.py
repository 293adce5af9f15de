"""The prepare and test commands that a repository's own files suggest.

One recipe serves a whole history, so it asks only for what an older commit can do without.
"""

import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from burden.capture.trial import Blob
from burden.core.suite_results import is_test

_RESULTS = '"$BURDEN_RESULTS"'
_FOR_TESTS = (r"(?:unit-?)?test(?:s|ing)?", r"dev(?:elop(?:ment)?)?")
_REQUIREMENTS = r"(?:tests?/requirements|requirements[-_./](?:{0})|(?:{0})[-_]requirements)\.txt"
# A tree has no history to take a version from.
_INSTALL = "SETUPTOOLS_SCM_PRETEND_VERSION=9999 PDM_BUILD_SCM_VERSION=9999 pip install --quiet"
# Each run would compile the standard library anew. The project's own code stays out: it could hold a fix.
_GO_PREPARE = (
    'go mod download && GOCACHE="$BURDEN_ENV/go-cache" go build testing/internal/testdeps '
    "$(go list -e -deps -test -f '{{if .Standard}}{{.ImportPath}}{{end}}' ./... | grep -v ^vendor/)"
)
_GO_TEST = (
    'cp -rs --no-preserve=mode "$BURDEN_ENV/go-cache" /tmp; '
    f"GOCACHE=/tmp/go-cache go test -json -vet=off ./... > {_RESULTS}"
)
_JS_REPORTERS = {
    "vitest": f"--run --coverage.enabled=false --reporter=junit --outputFile={_RESULTS}",
    "jest": f"--ci --coverage=false --json --outputFile={_RESULTS}",
    "mocha": f"--reporter xunit --reporter-options output={_RESULTS}",
    "node": f"--test-reporter=junit --test-reporter-destination={_RESULTS}",
}
_JS_RUNNER = re.compile(r"(?:^|[\s/])_?(vitest|jest|mocha|node(?= (?:.* )?--test(?!\S)))(?:\.js)?(?!\S)(.*)")
_JS_OWN_REPORT = re.compile(
    r" (?:(?:-R|-O|--(?:test-)?reporters?(?:-options?|-destination)?|--outputFile\S*?)[ =]\S+"
    r"|(?:--(?:bail|ci|json|run|watch\w*|coverage|experimental-test-coverage|typecheck)(?:[=.]\S+)?|-b)(?!\S))"
)
_JS_SCRIPT = re.compile(r"(?:npm|pnpm|yarn)(?: run(?:-script)?)?(?: -s| --silent)? ([\w:.-]+)(?: --)?( .*)?")
_JS_BUILD = re.compile(r"(?:npm|pnpm|yarn)(?: run)? ((?:build|compile)[\w:-]*)|tsc(?!.*--noEmit)(?: .*)?")
_SUFFIXES = {
    "Python": (".py",),
    "JavaScript": (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx"),
    "Go": (".go",),
    "Rust": (".rs",),
}
Files = Mapping[str, Blob]


class Recipe(NamedTuple):
    language: str
    prepare: str
    test: str


def propose(files: Files) -> Recipe | None:
    """From the files of one revision, by path. Of several languages, the one with most files is taken."""
    recipes = filter(None, (write(files) for write in (_python, _javascript, _go, _rust)))
    return max(
        recipes, key=lambda one: sum(path.endswith(_SUFFIXES[one.language]) for path in files), default=None
    )


def _go(files: Files) -> Recipe | None:
    return Recipe("Go", _GO_PREPARE, _GO_TEST) if "go.mod" in files else None


def _rust(files: Files) -> Recipe | None:
    # A doctest is the lane's to edit, and its name holds a line number.
    test = f"cargo test --workspace --tests --no-fail-fast > {_RESULTS} 2>&1"
    return Recipe("Rust", "cargo fetch", test) if "Cargo.toml" in files else None


def _python(files: Files) -> Recipe | None:
    if not any(path.endswith(".py") and is_test(path) for path in files):
        return None
    settings = _parsed(files, "pyproject.toml", tomllib.loads)
    steps, wanted = ['python3 -m venv "$BURDEN_ENV"'], ["pytest", *_python_group(settings)]
    lists = [[path for path in files if re.fullmatch(_REQUIREMENTS.format(one), path)] for one in _FOR_TESTS]
    for path in sorted(files.keys() & {"requirements.txt"}) + sorted(next(filter(None, lists), [])):
        steps.append(f"if [ -f {path} ]; then {_INSTALL} -r {path}; fi")
    steps.append(f"pip install --quiet {shlex.join(dict.fromkeys(wanted))}")
    if "setup.py" in files or "project" in settings or "build-system" in settings:
        declared = _table(settings, "project", "optional-dependencies")
        # Those of setup.py cannot be read, and pip only warns of an extra that is not there.
        extras = _for_tests(declared) if "project" in settings else ["test", "tests", "testing"]
        project = shlex.quote(f".[{','.join(extras)}]" if extras else ".")
        steps.append(f"{_INSTALL} -e {project}")
    return Recipe("Python", " && ".join(steps), "python3 -m pytest")


def _python_group(settings: dict[str, Any]) -> Iterator[str]:
    """What the tests need, from a dependency group or from Poetry's."""
    groups, poetry = _table(settings, "dependency-groups"), _table(settings, "tool", "poetry")
    names = _for_tests(groups)
    for name in names:
        for entry in groups[name] if isinstance(groups.get(name), list) else ():
            if isinstance(entry, str):
                yield entry
            elif (included := _table(entry).get("include-group")) not in names and isinstance(included, str):
                names.append(included)
    for name in _for_tests(_table(poetry, "group")):
        yield from _table(poetry, "group", name, "dependencies")
    yield from _table(poetry, "dev-dependencies")


def _for_tests(names: Mapping[str, object]) -> list[str]:
    found = ([name for name in names if re.fullmatch(pattern, name)] for pattern in _FOR_TESTS)
    return next(filter(None, found), [])


def _javascript(files: Files) -> Recipe | None:
    package = _parsed(files, "package.json", json.loads)
    scripts = {name: line for name, line in _table(package, "scripts").items() if isinstance(line, str)}
    installed = _table(package, "devDependencies") | _table(package, "dependencies")
    builds = []
    for step in (*_steps("test", scripts, set()), *(name for name in _JS_REPORTERS if name in installed)):
        if build := _JS_BUILD.fullmatch(step):
            builds.append(f"npm run {build[1]}" if build[1] else step)
        elif found := _JS_RUNNER.search(step):
            variables = re.findall(r"""\b[A-Z_]+=(?:"[^"]*"|'[^']*'|\S+)""", step[: found.start(1)])
            own, report = _JS_OWN_REPORT.sub("", found[2]).strip(), _JS_REPORTERS[found[1]]
            # Node takes no option after a file, and Vitest no verb after an option.
            words = (report, own) if found[1] == "node" else (own, report)
            test = " ".join(filter(None, [*variables, found[1], *words]))
            return Recipe("JavaScript", _js_install(files, package), "; ".join([*builds, test]))
    return None


def _steps(name: str, scripts: dict[str, str], seen: set[str]) -> Iterator[str]:
    """The commands that a script runs, through those that it calls."""
    seen.add(name)
    for line in (scripts.get(f"pre{name}", ""), scripts.get(name, "")):
        for step in map(str.strip, re.findall(r"""(?:"[^"]*"|'[^']*'|[^&|;])+""", line)):
            called = _JS_SCRIPT.fullmatch(step)
            if called and called[1] in scripts.keys() - seen and not _JS_BUILD.fullmatch(step):
                yield from (inner + (called[2] or "") for inner in _steps(called[1], scripts, seen))
            else:
                yield step


def _js_install(files: Files, package: dict[str, Any]) -> str:
    """Install scripts are left out: they set up Git hooks and fetch browsers."""
    pinned = re.match(r"(pnpm|yarn)@(\d+\.\d+\.\d+)", str(package.get("packageManager")))
    manager, version = pinned.groups() if pinned else ("", "")
    get = 'npm install --global --prefix "$BURDEN_ENV"'
    if manager == "pnpm" or "pnpm-lock.yaml" in files:
        flags = "--ignore-scripts --no-frozen-lockfile --config.node-linker=hoisted"
        return f"{get} pnpm@{version or 10} && pnpm install {flags}"
    if manager == "yarn" or "yarn.lock" in files:
        if ".yarnrc.yml" not in files and version[:2] in ("", "1."):
            return f"{get} yarn@1 && yarn install --ignore-scripts --ignore-engines"
        settings = 'YARN_NODE_LINKER=node-modules YARN_NPM_REGISTRY_SERVER="$(npm config get registry)"'
        return f"{get} @yarnpkg/cli-dist@{version or 4} && {settings} yarn install --mode=skip-build"
    return "npm install --ignore-scripts --no-audit --no-fund"


def _parsed(files: Files, path: str, parse: Callable[[str], object]) -> dict[str, Any]:
    """A file that does not parse suggests nothing. The installer will say what is wrong with it."""
    try:
        return _table(parse(files[path].data.decode("utf-8-sig")))
    except (KeyError, ValueError, RecursionError):
        return {}


def _table(value: object, *keys: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {}
    return _table(value.get(keys[0]), *keys[1:]) if keys else value
