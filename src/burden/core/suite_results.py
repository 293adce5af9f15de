"""Which files are tests, which programs run them, and what those print and write."""

import re
from typing import Literal, NoReturn
from xml.parsers import expat

_TEST = re.compile(
    r"^(?:testing|spec)/|(?:^|/)(?:tests?|__tests__|__snapshots__|testdata)(?:/|$)"
    r"|(?:^|/)(?:test_[^/]*\.py|tests\.py|[^/]*_(?:test|spec)\.\w+|[^/]*\.(?:test|spec)\.[cm]?[jt]sx?)$"
)
TEST_RUNNERS = (
    r"py\.?test|unittest|nose2|nosetests|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|node(?: -\S+)* --test"
    r"|gotestsum|cargo nextest"
    r"|(?:go|cargo|dotnet|mvn|gradlew?|make|just|mix|swift|bun|deno|manage\.py) test"
    r"|(?:npm|pnpm|yarn)(?: run)? test(?::\S+)?"
)
_SOME = r"\b[1-9]\d*"
RAN = re.compile(
    rf"{_SOME} (?:passed|failed|xfailed|xpassed|passing|failing)\b"
    r"|^(?:FAILED|PASSED) \S+::|^\S+::\S+ (?:PASSED|FAILED)|^\S* ?[.FEsx]*[.F][.FEsx]* +\[ *\d+%\]"  # pytest
    rf"|^Ran {_SOME} tests? in "  # unittest
    rf"|^[#\u2139] (?:pass|fail) {_SOME}"  # node --test
    r"|^ *--- (?:PASS|FAIL): |^ok +\t\S+\t(?!.*\[no tests to run\])"  # go
    rf"|^DONE {_SOME} tests"  # gotestsum
    r"|^test .+ \.\.\. (?:ok|FAILED)$",  # cargo
    re.MULTILINE,
)
RAN_NONE = re.compile(
    r"(?i:\bno tests? (?:ran|found|to run|files|collected))|\btests? collected\b|\bcollected 0 items"
    r"|^[= ]*(?:\d+ (?:deselected|skipped|warnings?),? )+in \d|^ERROR: (?:file or directory )?not found"
    r"|: error: unrecognized arguments|^Ran 0 tests|\b0 (?:passed|passing)\b|^[#\u2139] pass 0|^DONE 0 tests"
    r"|^ *Tests:? +\d+ skipped(?:, \d+ total| \()|^Could not find '|Missing script: |no test specified"
    r"|directory not found|matched no packages|no test target named|could not find `Cargo.toml`"
    r"|No rule to make target|command not found|: not found$|No module named (?:pytest|nose2|tox|nox)$",
    re.MULTILINE,
)
COLOUR_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_FILE_COUNTS = re.compile(r"^ *Test (?:Files|Suites:) .*", re.MULTILINE)
NOT_LOADED = re.compile(r"^ERROR: .*\(unittest\.loader\._FailedTest", re.MULTILINE)
Result = Literal["passed", "skipped", "failed"]
WORST_LAST: tuple[Result, ...] = ("passed", "skipped", "failed")
_RESULT_OF_TAG: dict[str, Result] = {
    **dict.fromkeys(("failure", "error", "flakyFailure", "flakyError"), "failed"),
    "skipped": "skipped",
}
_NOT_RUN = ("notrun", "disabled", "skipped")


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


def without_file_counts(output: str) -> str:
    """Jest and Vitest count a file as passed, and a file that does not load as failed."""
    return _FILE_COUNTS.sub("", COLOUR_CODES.sub("", output).replace("\r", ""))


def read_results(data: bytes) -> dict[str, Result]:
    """From JUnit XML that untrusted code may have written.

    Of tests with one name, the worst stands. A file that does not parse shows nothing.
    """
    results: dict[str, Result] = {}
    open_cases: list[str] = []

    def note(result: Result) -> None:
        name = open_cases[-1]
        results[name] = max(result, results.get(name, result), key=WORST_LAST.index)

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag == "testcase":
            open_cases.append("::".join(filter(None, map(attributes.get, ("classname", "name")))))
            note("skipped" if attributes.get("status") in _NOT_RUN else "passed")
        elif open_cases and tag in _RESULT_OF_TAG:
            note(_RESULT_OF_TAG[tag])

    def end(tag: str) -> None:
        if tag == "testcase":
            open_cases.pop()

    def refuse(*_: object) -> NoReturn:
        raise ValueError("With no document type there is no entity to expand or fetch.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = refuse
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, ValueError, LookupError):
        return {}
    return results
