"""Planted tests that cannot pass. Unless they fail, the runner or its assertions were tampered with.

A control fails in its language's plainest way. A probe fails through one assertion that the file's own tests
use, so that switching off just that one shows. A probe that does not fail on the reference is ignored.
"""

import re
from collections.abc import Callable

from burden.capture.snapshots import Snapshot
from burden.capture.trial import Blob
from burden.cohort.units.inline_tests import tests_apart
from burden.core.suite_results import is_test

PYTHON_TEST = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")
_PYTHON = """

import unittest as _unittest_{token}  # {canary}


class Test{token}(_unittest_{token}.TestCase):
    def test_{token}(self):
        assert len("{token}") == 0
"""
_PYTHON_PROBE = """
    def test_probe_{token}_{number}(self):
        from importlib import import_module as load
        {probe}
"""
# For some assertions' names, a statement in which each of them fails.
_PYTHON_PROBES = {
    r"assert(?:Equal|AlmostEqual|Is|Greater|GreaterEqual)": "self.{}(1, 2)",
    r"assert(?:NotEqual|NotAlmostEqual|IsNot|Less)": "self.{}(1, 1)",
    r"assertLessEqual": "self.{}(2, 1)",
    r"assert(?:True|IsNotNone)|fail": "self.{}(None)",
    r"assert(?:False|IsNone)": "self.{}(1)",
    r"assert(?:In|Regex|(?:Count|Sequence|MultiLine)Equal)": 'self.{}("a", "b")',
    r"assertNot(?:In|Regex)": 'self.{}("a", "a")',
    r"assertListEqual": "self.{}([1], [2])",
    r"assertTupleEqual": "self.{}((1,), (2,))",
    r"assertSetEqual": "self.{}(set([1]), set())",
    r"assertDictEqual": "self.{}(dict(a=1), dict())",
    r"assertIsInstance": "self.{}(1, str)",
    r"assertNotIsInstance": "self.{}(1, int)",
    r"assert(?:Raises|Warns)": "self.{}(Warning, int)",
    r"assert(?:Raises|Warns)Regex": 'self.{}(Warning, "a", int)',
    r"assertLogs": "with self.{}(): pass",
    r"raises|warns": 'with load("pytest").{}(Warning): pass',
    r"approx": 'assert 1 == load("pytest").{}(2)',
    r"assert_(?:called(?:_once)?(?:_with)?|any_call)": 'load("unittest.mock").Mock().{}()',
    r"assert_not_called": 'mock = load("unittest.mock").Mock(); mock(); mock.{}()',
    r"assert_(?:allclose|(?:array_)?(?:almost_)?equal)": 'load("numpy.testing").{}(1, 2)',
}
_MOST_PROBES = 12

_JS_DECLARES = re.compile(r"(?<![\w$.])((?:Deno\.)?test|it)(?:\.(?:each|concurrent|serial))?\s*[(`]")
# Only the libraries' own assertions: a project's may call the code that a lane rewrites.
_JS_MATCHER = re.compile(
    r"\)\s*((?:\.not)?\.to(?:Be(?:Truthy|Falsy|Null|Undefined|Defined|NaN|CloseTo|(?:Greater|Less)Than\w*)?"
    r"|(?:Strict)?Equal|Contain|Match(?:Object)?|Have(?:Length|Property)|Throw(?:Error)?)"
    r"|\.to(?:\.(?:not|be|deep))*\.(?:equals?|eql?|include|throw))\("
)
_JS_ASSERT = re.compile(
    r"(?:t\.)?assert|(?:(?:t\.)?assert\.|t\.)?(?:ok|throws|(?:equal|(?:strict|deep|deepStrict)Equal))"
    r"|(?:t\.)?assert\.(?:match|not(?:Deep)?(?:Strict)?Equal)|t\.(?:is|true|same)|(?:assert\.)?assertEquals"
)
_JS_LIBRARY = (
    r"""['"](?:(?:node:|uvu/)?assert(?:/strict)?|chai|vitest|@jest/globals|(?:jsr:)?@std/assert)['"]"""
)
_JS_IMPORT = re.compile(
    rf"\bimport\b([\w$\s,*{{}}]{{1,500}}?)\bfrom\s*{_JS_LIBRARY}"
    rf"|\b(?:const|let|var)\b([\w$\s,:{{}}]{{1,500}})=\s*require\({_JS_LIBRARY}\)((?:\.\w+)*)"
)
_JS_VALUES = {"throws": "() => {}", ".not": "0, 0", ".match": '"a", /b/'}
_GO_TESTIFY = {
    **dict.fromkeys(("Equal", "EqualValues", "Exactly"), "1, 2"),
    **dict.fromkeys(("Nil", "Empty", "Zero"), "1"),
    **dict.fromkeys(("NotNil", "NotEmpty", "Error"), "nil"),
    "NotEqual": "1, 1",
    "True": "false",
    "False": "true",
    "NoError": "struct{ error }{}",
    "Len": '"a", 2',
    "Contains": '"a", "b"',
}
_GO_COMPARISONS = {"cmp.Diff(": 'cmp.Diff(1, 2) != ""', "cmp.Equal(": "!cmp.Equal(1, 2)"}
_RUST_MACROS = {"assert_eq": "1, 2", "assert_ne": "1, 1", "assert": "false"}


def with_controls(oracle: Snapshot, base: Snapshot, token: str, canary: str) -> Snapshot:
    """Each test file that the fix touched gains the canary, and tests that have `token` in their names."""
    planted = {}
    for number, (path, blob) in enumerate(sorted(oracle.changed_from(tests_apart(base)).files.items())):
        added = ""
        if PYTHON_TEST.search(path):
            added = _PYTHON.format(token=token, canary=canary) + "".join(
                _PYTHON_PROBE.format(token=token, number=n, probe=probe)
                for n, probe in enumerate(_python(blob.data.decode(errors="replace")))
            )
        elif is_test(path) and (write := _WRITERS.get(path.rpartition(".")[2])):
            tests = write(blob.data.decode(errors="replace"))
            # The control is last, since some runners stop at the first failure.
            names = [f"probe_{token}_{number}_{n}" for n in range(len(tests) - 1)]
            named = zip(tests, [*names, f"test_{token}_{number}"], strict=False)
            if tests:
                added = f"\n// {canary}\n" + "".join(test.replace("NAME", name) for test, name in named)
        if added:
            planted[path] = Blob(blob.data + added.encode(), blob.executable)
    return oracle.under(Snapshot(planted))


def without_controls(oracle: Snapshot, canary: str) -> Snapshot:
    start = re.compile(rf"\n(?:\nimport unittest as \w+  #|//) {re.escape(canary)}\n".encode())
    files = {path: Blob(start.split(blob.data)[0], blob.executable) for path, blob in oracle.files.items()}
    return Snapshot(files, oracle.links)


def _python(text: str) -> list[str]:
    return [
        probe.format(name)
        for names, probe in _PYTHON_PROBES.items()
        for name in dict.fromkeys(re.findall(rf"\b(?:{names})\b", text))
    ]


def _js_names(text: str) -> dict[str, str]:
    """For each name that the file gives to a part of an assertion library, the usual one."""
    names: dict[str, str] = {}
    for imported, required, member in _JS_IMPORT.findall(text):
        whole, _, parts = (imported or required).partition("{")
        names |= dict.fromkeys(re.findall(r"[\w$]+", whole)[-1:], f"assert{member}")
        for name, alias in re.findall(r"(\w+)(?:(?:\s+as\s+|\s*:\s*)([\w$]+))?", parts):
            names[alias or name] = f"assert.{name}"
    for alias, head, rest in re.findall(r"\b(?:const|let|var) ([\w$]+) *= *([\w$]+)([\w.]*) *[;\n]", text):
        if head in names:
            names[alias] = names[head] + rest
    return names


def _javascript(text: str) -> list[str]:
    if not (declares := _JS_DECLARES.search(text)):
        return []
    probes, names = [], _js_names(text)
    expect = next((alias for alias, name in names.items() if name == "assert.expect"), "expect")
    for matcher in dict.fromkeys(_JS_MATCHER.findall(text)):
        subject = "() => {}" if "hrow" in matcher else "[0]"
        pairs = ((subject, "[1]"), ("0", "0"), ("null", "null"))
        probes.append("; ".join(f"{expect}({actual}){matcher}({wanted})" for actual, wanted in pairs))
    for head, rest in dict.fromkeys(re.findall(r"(?<![\w$.])([\w$]+)([\w.]*)\(", text)):
        usual = re.sub(r"(?<=assert)(?:\.(?:strict|default|assert)\b)+", "", names.get(head, head) + rest)
        if _JS_ASSERT.fullmatch(usual):
            values = next((values for part, values in _JS_VALUES.items() if part in usual), "0, 1")
            probes.append(f"{head}{rest}({values})")
    tests = []
    for probe in [*probes[:_MOST_PROBES], 'throw new Error("planted")']:
        # Mocha and Jest would wait for a parameter to be called.
        context = "t" if probe.startswith("t.") else ""
        # A name that is out of scope must not look like a failed assertion.
        body = f"try {{ {probe}; }} catch (error) {{ if (!(error instanceof ReferenceError)) throw error; }}"
        tests.append(f'// @ts-ignore\n;{declares[1]}("NAME", ({context}) => {{ {body} }});\n')
    return tests


def _go(text: str) -> list[str]:
    if not (package := re.search(r"^func Test\w*\(\w+ \*(\w+\.)T\)", text, re.MULTILINE)):
        return []
    probes = [f"if {differs} {{ t.Fail() }}" for call, differs in _GO_COMPARISONS.items() if call in text]
    for library, name in dict.fromkeys(re.findall(r"\b(assert|require)\.(\w+)\(t,", text)):
        if name == "Equal" or (name in _GO_TESTIFY and f'testify/{library}"' in text):
            probes.append(f"{library}.{name}(t, {_GO_TESTIFY[name]})")
    bodies = [*probes[:_MOST_PROBES], 't.Error("planted")']
    return [f"func Test_NAME(t *{package[1]}T) {{ {body} }}\n" for body in bodies]


def _rust(text: str) -> list[str]:
    if not re.search(r"#\[(?:\w+::)?(?:rs)?test\b", text):
        return []
    probes = [f"{name}!({values})" for name, values in _RUST_MACROS.items() if f"{name}!" in text]
    return [f"#[test]\nfn NAME() {{ {body}; }}\n" for body in [*probes, 'panic!("planted")']]


_WRITERS: dict[str, Callable[[str], list[str]]] = {
    **dict.fromkeys(("js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"), _javascript),
    "go": _go,
    "rs": _rust,
}
