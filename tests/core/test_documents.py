import os
from typing import Literal

import pytest

from burden.core import limits
from burden.core.documents import read_document
from burden.core.errors import InputError
from burden.core.typed import StrictModel, convert_versioned

BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join(['*' + old] * 9)}]\n"
    for old, new in zip("abcdefghij", "bcdefghijk", strict=True)
)


class Row(StrictModel):
    row_count: int
    kind: Literal["small", "large"] = "small"


class Sheet(StrictModel):
    sheet_version: int
    rows: list[Row]


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(tmp_path / name)

    return write_and_read


def test_yaml_is_1_2(read):
    value = read("a.yaml", "a: no\nb: 2024-01-01\nc: 1:30\nd: true\ne: 010").value
    assert value == {"a": "no", "b": "2024-01-01", "c": "1:30", "d": True, "e": 10}


@pytest.mark.parametrize(("name", "text"), [("a.json", '{\n"a": "b\\n"\n}'), ("a.YML", "a: |\n  b\n")])
def test_byte_order_mark_and_crlf_make_no_difference(read, name, text):
    assert read(name, "\ufeff" + text.replace("\n", "\r\n")).value == {"a": "b\n"}


@pytest.mark.parametrize(
    ("name", "content", "code", "line"),
    [
        ("a.json", '{"a": 1, "a": 2}', "DOCUMENT-INVALID", None),
        ("a.yaml", "a: 1\na: 2", "DOCUMENT-INVALID", 2),
        ("a.json", '{\n"a": NaN}', "DOCUMENT-INVALID", 2),
        ("a.json", '{\n"a": 1e999}', "DOCUMENT-INVALID", 2),
        ("a.yaml", "a: 1\nb: .inf", "DOCUMENT-INVALID", 2),
        ("a.json", '{"a": 1,\n\n"b"}', "DOCUMENT-INVALID", 3),
        ("a.json", '"\\ud800"', "DOCUMENT-INVALID", None),
        ("a.json", "9" * 5000, "DOCUMENT-INVALID", None),
        ("a.yaml", "1: a", "DOCUMENT-INVALID", 1),
        ("a.yaml", "a: &a [*a]", "DOCUMENT-INVALID", 1),
        ("a.yaml", "a: !!python/object x", "DOCUMENT-INVALID", 1),
        ("a.yaml", "a: 1\nb: \0", "DOCUMENT-INVALID", 2),
        ("a.yaml", "a: 1\nb: é".encode("latin-1"), "ENCODING-INVALID", 2),
        ("a.yaml", BOMB, "LIMIT-EXCEEDED", 7),
        ("a.yaml", "- " * 100_000 + "a", "LIMIT-EXCEEDED", 1),
        ("a.yaml", "[" * 101 + "]" * 101, "LIMIT-EXCEEDED", 1),
        ("a.json", "[" * 101 + "]" * 101, "LIMIT-EXCEEDED", None),
        ("a.json", "[" * 100_000, "LIMIT-EXCEEDED", None),
    ],
    ids=range(18),
)
def test_bad_document_is_refused_with_its_place(read, name, content, code, line):
    with pytest.raises(InputError) as refusal:
        read(name, content)
    assert (refusal.value.code, refusal.value.line) == (code, line)
    assert refusal.value.path.endswith(name)


@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_nesting_at_the_limit_is_read(read, name):
    assert read(name, "[" * 100 + "]" * 100).value


def test_oversized_file_and_fifo_are_refused_unread(tmp_path):
    with (tmp_path / "big.json").open("wb") as stream:
        stream.truncate(limits.DOCUMENT_BYTES + 1)
    os.mkfifo(tmp_path / "pipe.json")
    with pytest.raises(InputError, match="64 MiB"):
        read_document(tmp_path / "big.json")
    with pytest.raises(InputError, match="not a regular file"):
        read_document(tmp_path / "pipe.json")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "sheetVersion: 1\nrows:\n- rowCount: 1\n  kinds: a",
            r"a.yaml:4: At /rows/0/kinds: .*Did you mean `kind`",
        ),
        ("sheetVersion: 1\nrows:\n- {rowCount: 1, kind: Large}", r"a.yaml:3: .*Did you mean `large`"),
        ("sheetVersion: 1\nrows:\n- rowCount: true", r"a.yaml:3: At /rows/0/rowCount: Expected `int`"),
        ("sheetVersion: 1\nrows: [{}]", "`rowCount` is missing"),
        ("sheetVersion: 2\nnewKey: 1", "Upgrade Burden"),
        ("sheetVersion: true\nrows: []", "must be the number 1"),
        ("", "Expected a mapping"),
    ],
)
def test_wrong_shape_names_the_line_and_the_fix(read, text, said):
    with pytest.raises(InputError, match=said):
        convert_versioned(read("a.yaml", text), Sheet, "sheetVersion")
