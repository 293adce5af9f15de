"""What `promptfoo eval --output` writes, as JSON or JSON Lines. Each column of its table is a lane."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from burden.cohort.compare.model import Attempt, Request, Source, lane_key
from burden.cohort.compare.read import harness
from burden.core.documents import Document
from burden.core.report import count
from burden.core.typed import convert

# The values of `failureReason`.
_ASSERTION, _ERROR = 1, 2
_LONGEST_NAME = 60
# The options that choose the grader, or change what it sees. Others, such as `prefix`, are under test.
_GRADING_OPTIONS = ("provider", "rubricPrompt", "factuality", "transform", "postprocess")


class _Grade(msgspec.Struct, rename="camel"):
    passed: bool = msgspec.field(name="pass")
    reason: Any = None
    metadata: dict[str, Any] | None = None
    component_results: "list[_Grade] | None" = None

    def failures(self) -> Iterator[bool]:
        """For each assertion that did not pass, whether it was its grader that broke."""
        if self.passed:
            return
        if not self.component_results:
            yield (self.metadata or {}).get("graderError") is True
        for part in self.component_results or ():
            yield from part.failures()


class _Test(msgspec.Struct, rename="camel"):
    description: Any = None
    vars: Any = None
    assertions: Any = msgspec.field(name="assert", default=None)
    threshold: Any = None
    assert_scoring_function: Any = None
    provider_output: Any = None
    options: dict[str, Any] | None = None
    providers: Any = None
    prompts: Any = None

    def name(self) -> str:
        """`testIdx` is another for each repeat, and moves when tests are added, so the content names it."""
        content = json.dumps([self.description, self.vars or {}, self.assertions or []], sort_keys=True)
        title = self.description or json.dumps(self.vars or {}, sort_keys=True, ensure_ascii=False)
        return f"{_first_line(str(title))} {hashlib.sha256(content.encode()).hexdigest()[:12]}"

    def grading(self, scored: "list[_Test] | None") -> dict[str, str]:
        """promptfoo has merged `defaultTest` in. The assertions are in the name."""
        settings = {f"options.{key}": _portable((self.options or {}).get(key)) for key in _GRADING_OPTIONS}
        settings |= {"threshold": self.threshold, "providerOutput": self.provider_output}
        if scored is not None:
            found = (test.assert_scoring_function for test in (self, *scored) if self.is_from(test))
            settings["assertScoringFunction"] = next(filter(None, found), None)
        return harness.grading(settings)

    def is_from(self, written: "_Test") -> bool:
        """A list among the variables stands for one test for each of its items."""
        own, given = (one.vars if isinstance(one.vars, dict) else {} for one in (self, written))
        return written.description in (None, self.description) and all(
            own.get(key) == value or (isinstance(value, list) and own.get(key) in value)
            for key, value in given.items()
        )


def _portable(value: Any) -> Any:
    """A grader's `basePath` says only where the project was checked out."""
    if not isinstance(value, dict):
        return value
    return {key: _portable(part) for key, part in value.items() if key != "basePath"}


class _Provider(msgspec.Struct):
    id: str = ""
    label: str | None = None


class _Prompt(msgspec.Struct):
    label: str = ""


class _Response(msgspec.Struct, rename="camel"):
    cached: bool | None = None
    cost: harness.Amount | None = None
    latency_ms: harness.Amount | None = None


class _Row(msgspec.Struct, rename="camel"):
    prompt_idx: Annotated[int, msgspec.Meta(ge=0)]
    test_idx: int
    test_case: _Test
    provider: _Provider
    prompt: _Prompt
    success: bool
    failure_reason: int | None = None
    error: Any = None
    grading_result: _Grade | None = None
    response: _Response | None = None
    latency_ms: harness.Amount | None = None

    def fault(self) -> str | None:
        """`error` holds a failed assertion's reason too. Older files have no `failureReason`."""
        if self.success:
            return None
        if self.failure_reason == _ERROR or not (self.grading_result or self.failure_reason == _ASSERTION):
            return f"promptfoo recorded an error ({_first_line(str(self.error or 'no output'))})"
        broken = list(self.grading_result.failures()) if self.grading_result else []
        # Without a threshold, one assertion that truly failed settles the test.
        if any(broken) and (all(broken) or self.test_case.threshold is not None):
            return "its grader gave no verdict"
        return None

    def attempt(self, unit: str, grading: dict[str, str], lane: str, path: str) -> Attempt:
        grade, response = self.grading_result, self.response or _Response()
        unchecked = grade and grade.reason == "No assertions" and not grade.component_results
        # A cached row's own latency is the cache's. A row's own cost is 0 when nobody knows it.
        latency = response.latency_ms if response.cached else self.latency_ms
        return Attempt(
            unit,
            path,
            lane=lane,
            success=None if unchecked else float(self.success),
            time=None if latency is None else latency / 1000,
            cost=None if response.cached and not response.cost else response.cost,
            grading=grading,
        ).left_out(self.fault())


class _Summary(msgspec.Struct):
    results: list[_Row]


class _Output(msgspec.Struct):
    results: _Summary


def is_promptfoo(value: Any) -> bool:
    """A whole output, the summary within it, or only its rows."""
    rows = _rows(value)
    return isinstance(rows, list) and any(
        isinstance(row, dict) and {"promptIdx", "testIdx"} <= row.keys() for row in rows
    )


def is_empty_output(value: Any) -> bool:
    """With no row to tell it by, it would be taken for a table that lacks its columns."""
    return bool(_rows(value) == [])


def _rows(value: Any) -> Any:
    for _ in range(2):
        value = value.get("results") if isinstance(value, dict) else value
    return value


def read_promptfoo(document: Document, request: Request) -> Source:
    harness.refuse_other_columns(request, (), "promptfoo results", document.path)
    if isinstance(document.value, list):
        rows = convert(document, list[_Row])
    elif isinstance(document.value["results"], list):
        rows = convert(document, _Summary).results
    else:
        rows = convert(document, _Output).results.results
    rows.sort(key=lambda row: row.prompt_idx)
    lanes = _lane_names({row.prompt_idx: row for row in rows})
    # A run can write into a test's variables, so one column names the test for all of them.
    tests = {row.test_idx: row.test_case for row in reversed(rows)}
    scored = _scored_tests(document.value)
    units = {index: (test.name(), test.grading(scored)) for index, test in tests.items()}
    attempts = [row.attempt(*units[row.test_idx], lanes[row.prompt_idx], document.path) for row in rows]
    columns = {"unit": "testCase", "success": "success", "time": "latencyMs", "cost": "response.cost"}
    # A test that names its providers or prompts is not meant to fill every column.
    filled = Counter(row.test_idx for row in rows)
    short = sum(filled[at] < len(lanes) for at, test in tests.items() if not (test.providers or test.prompts))
    message = f"A column has no result for {count(short, 'test')}."
    findings = [harness.RUN_INCOMPLETE.finding(message, document.path)] if short else []
    return Source(attempts, columns, findings, ordered=True)


def _scored_tests(output: Any) -> list[_Test] | None:
    """A row loses its scoring function, so that is read from the configuration. None is unknown."""
    config = output.get("config") if isinstance(output, dict) else None
    if not isinstance(config, dict):
        return None
    tests, default, key = config.get("tests"), config.get("defaultTest"), "assertScoringFunction"
    written = [
        *(tests if isinstance(tests, list) else ()),
        {key: default.get(key)} if isinstance(default, dict) else None,
    ]
    return [
        _Test(test.get("description"), test.get("vars"), assert_scoring_function=test[key])
        for test in written
        if isinstance(test, dict) and test.get(key)
    ]


def _lane_names(columns: dict[int, _Row]) -> dict[int, str]:
    """By what differs among the columns: the provider, the prompt, or both."""
    providers = {index: row.provider.label or row.provider.id for index, row in columns.items()}
    labels = list(dict.fromkeys(row.prompt.label for row in columns.values()))
    prompts = {label: _prompt_name(label, number) for number, label in enumerate(labels, 1)}
    names = providers
    if len(labels) > 1:
        names = {index: prompts[row.prompt.label] for index, row in columns.items()}
        if len(set(providers.values())) > 1:
            names = {index: f"[{providers[index]}] {name}" for index, name in names.items()}
    uses = Counter(map(lane_key, names.values()))
    return {
        index: name if name and uses[lane_key(name)] == 1 else f"{name} #{index + 1}".strip()
        for index, name in names.items()
    }


def _prompt_name(label: str, number: int) -> str:
    """A prompt with no label has its text for one, after its file's name if it has a file."""
    file = label.partition(": ")[0]
    if "." in file and file.split() == [file]:
        return file
    return label if label == _first_line(label) else f"prompt {number}"


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:_LONGEST_NAME]
