"""Whether a test runner's command ran a test, by what it printed and how it ended."""

import re
from collections.abc import Sequence

_LISTS = re.compile(
    r"--(?:co|collect-?only|fixtures(?:-per-test)?|markers|setup-(?:only|plan)|cache-show"
    r"|no-run|list(?:Tests|-tests)?|showConfig|clearCache)|-list"
)
_LISTS_IN_CONTEXT = re.compile(r"\bgo test\b.* -[cn](?: |$)|\b(?:vitest|nextest) list\b")
_SOME = r"\b[1-9]\d*"
_RAN = re.compile(
    rf"{_SOME} (?:passed|failed|xfailed|xpassed|passing|failing)\b"
    r"|^(?:FAILED|PASSED) \S+::|^\S+::\S+ (?:PASSED|FAILED)|^\S* ?[.FEsx]*[.F][.FEsx]* +\[ *\d+%\]"  # pytest
    rf"|^Ran {_SOME} tests? in "  # unittest
    rf"|^[#\u2139] (?:pass|fail) {_SOME}"  # node --test
    r"|^ *--- (?:PASS|FAIL): |^ok +\t\S+\t(?!.*\[no tests to run\])"  # go
    rf"|^DONE {_SOME} tests"  # gotestsum
    r"|^test .+ \.\.\. (?:ok|FAILED)$",  # cargo
    re.MULTILINE,
)
_RAN_NONE = re.compile(
    r"(?i:\bno tests? (?:ran|found|to run|files|collected))|\btests? collected\b|\bcollected 0 items"
    r"|^[= ]*(?:\d+ (?:deselected|skipped|warnings?),? )+in \d|^ERROR: (?:file or directory )?not found"
    r"|: error: unrecognized arguments|^Ran 0 tests|\b0 (?:passed|passing)\b|^[#\u2139] pass 0|^DONE 0 tests"
    r"|^ *Tests:? +\d+ skipped(?:, \d+ total| \()|^Could not find '|Missing script: |no test specified"
    r"|directory not found|matched no packages|no test target named|could not find `Cargo.toml`"
    r"|No rule to make target|command not found|: not found$|No module named (?:pytest|nose2|tox|nox)$",
    re.MULTILINE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m|\r")
# Jest and Vitest count a file as passed, and a file that does not load as failed.
_FILE_COUNTS = re.compile(r"^ *Test (?:Files|Suites:) .*", re.MULTILINE)
_NOT_LOADED = re.compile(r"^ERROR: .*\(unittest\.loader\._FailedTest", re.MULTILINE)
_KNOWN = re.compile(r"\b(?:py\.?test|unittest|jest|vitest|mocha|node|npm|pnpm|yarn|go|cargo)\b")
_PYTEST = re.compile(r"\bpy\.?test\b")
_FILTERS = re.compile(
    r" (?:-[ktg]|-run|-skip|--(?:grep|skip|testNamePattern|test-name-pattern|passWithNoTests))\b"
    r"|\bcargo test(?: -\S+)* (?!-)"
)


def listing_flags(words: Sequence[str]) -> list[str]:
    return [flag for word in words if _LISTS.fullmatch(flag := word.partition("=")[0])]


def reads_as_a_result(text: str) -> bool:
    return bool(_RAN.search(text))


def ran_a_test(
    words: Sequence[str], ok: bool | None, line: str, output: str, *, is_whole_suite: bool, is_own: bool
) -> bool | None:
    """None if the record cannot tell.

    `output` is of the whole shell `line`. `is_own` says that only the runner can have printed a result in it.
    """
    text = " ".join(words)
    if listing_flags(words) or _LISTS_IN_CONTEXT.search(text):
        return False
    output = _FILE_COUNTS.sub("", _COLOUR.sub("", output))
    # unittest reports a name that it cannot import as a test that it ran.
    if (unloaded := len(_NOT_LOADED.findall(output))) and f"\nRan {unloaded} test" in output:
        return is_whole_suite
    shows_a_test = any(is_own or found[0] not in line for found in _RAN.finditer(output))
    if shows_a_test and is_own:
        return True
    if _RAN_NONE.search(output):
        return None if shows_a_test else False
    if "PYTEST_ADDOPTS" in line:
        return None
    if is_whole_suite or not _KNOWN.search(text):
        return True
    # Only pytest fails when its filter matches nothing.
    return True if ok and (_PYTEST.search(text) or not _FILTERS.search(text)) else None
