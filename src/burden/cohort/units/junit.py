"""Named results, from JUnit XML that untrusted code may have written."""

from typing import Literal, NoReturn
from xml.parsers import expat

Result = Literal["passed", "skipped", "failed"]
_WORST_LAST: tuple[Result, ...] = ("passed", "skipped", "failed")
_MARKS: dict[str, Result] = {
    **dict.fromkeys(("failure", "error", "flakyFailure", "flakyError"), "failed"),
    "skipped": "skipped",
}
_NOT_RUN = ("notrun", "disabled", "skipped")


def read_results(data: bytes) -> dict[str, Result]:
    """Of tests with one name, the worst stands. A file that does not parse shows nothing."""
    results: dict[str, Result] = {}
    open_cases: list[str] = []

    def note(result: Result) -> None:
        name = open_cases[-1]
        results[name] = max(result, results.get(name, result), key=_WORST_LAST.index)

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag == "testcase":
            open_cases.append("::".join(filter(None, map(attributes.get, ("classname", "name")))))
            note("skipped" if attributes.get("status") in _NOT_RUN else "passed")
        elif open_cases and tag in _MARKS:
            note(_MARKS[tag])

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
