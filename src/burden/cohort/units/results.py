"""Each test's result, from what its runner writes by itself. Untrusted code may have written it."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

import msgspec
from msgspec import Struct

from burden.capture.sandbox import WORKSPACE
from burden.core.suite_results import COLOUR_CODES, WORST_LAST, Result, read_results

_RESULT: dict[str, Result] = {
    **dict.fromkeys(("pass", "passed", "ok"), "passed"),
    **dict.fromkeys(("fail", "failed", "FAILED"), "failed"),
    **dict.fromkeys(("skip", "ignored"), "skipped"),
}
_Report = TypeVar("_Report")
_CARGO = re.compile(
    r"^ +(?:Running (?:unittests )?(\S+) \(\S*/(\w+)-\w+\)|(Doc-tests) \S+)$"
    r"|^test (\S+)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b",
    re.MULTILINE,
)


class _GoEvent(Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""


class _JestTest(Struct, rename="camel"):
    full_name: str
    status: str


class _JestFile(Struct, rename="camel"):
    name: str
    assertion_results: list[_JestTest]
    message: str = ""


class _JestRun(Struct, rename="camel"):
    test_results: list[_JestFile]


def read_report(data: bytes) -> tuple[dict[str, Result], str]:
    """The results, and what the runner said there in place of printing it. Of one name, the worst stands."""
    text = COLOUR_CODES.sub("", data.decode(errors="replace"))
    if text.lstrip("\ufeff \t\r\n").startswith("<"):
        # One document for each run of the runner.
        documents = re.split(rb"(?<=</testsuites>)\s*(?=<\?xml )", data)
        return _worst(one for document in documents for one in read_results(document).items()), ""
    if run := _decoded(text, _JestRun):
        tests = (
            (f"{file.name.removeprefix(WORKSPACE + '/')}::{test.full_name}", test.status)
            for file in run.test_results
            for test in file.assertion_results
        )
        return _worst(tests), "\n".join(file.message for file in run.test_results)
    if events := [event for line in text.split("\n") if (event := _decoded(line, _GoEvent))]:
        ended = (one for one in events if one.test and one.action in _RESULT)
        said = "".join(one.output for one in events)
        return _worst((f"{one.package}::{one.test}", one.action) for one in ended), said
    return _worst(_cargo(text)), text


def _cargo(text: str) -> Iterator[tuple[str, str]]:
    target = ""
    for path, binary, docs, name, result in _CARGO.findall(text):
        if not name:
            target = "" if docs else f"{binary} {path}"
        elif target:
            yield f"{target}::{name}", result


def _worst(tests: Iterable[tuple[str, str]]) -> dict[str, Result]:
    found = ((name, _RESULT.get(word, "skipped")) for name, word in tests)
    return dict(sorted(found, key=lambda test: WORST_LAST.index(test[1])))


def _decoded(text: str, kind: type[_Report]) -> _Report | None:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError):
        return None


def is_full_reward(name: str, data: bytes) -> bool:
    """Harbor's reward.txt holds a number. Its reward.json holds `reward`, or else one for each measure."""
    try:
        rewards = (
            msgspec.json.decode(data, type=dict[str, float])
            if name.endswith(".json")
            else {"reward": float(data)}
        )
    except (msgspec.DecodeError, ValueError):
        return False
    return rewards["reward"] == 1 if "reward" in rewards else set(rewards.values()) == {1}
