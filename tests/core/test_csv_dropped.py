"""No row or cell of a table is dropped in silence."""

import pytest

from burden.core.csv_table import read_table
from burden.core.errors import InputError
from burden.skill.suite.imports import read_entries


def read(folder, text):
    (folder / "t.csv").write_bytes(text.encode())
    return [row.text("unit") for row in read_table(folder / "t.csv", {"unit": ()}, {"kind": ()})]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("defect,u1,material\nkind,unit,severity\nreview,u2,\n", 1, "above the header"),
        ("Title;;\nsearch;;x\nkind;unit;note\nreview;u2;\n", 2, "above the header"),
        ("defect, u1\nkind, unit, by, note\nx, u2\n", 1, "above the header"),
        ("defect, u1, yes\nkind,unit,material,note\nx,u2\n", 1, "above the header"),
        ("defect,u1\nkind,unit,by,note\nx,u2\n", 1, "above the header"),
        ("u1;TRUE;Data loss\nunit,material,summary\nu2,FALSE,x\n", 1, "above the header"),
        ('"u1,high,Data loss"\nunit,severity,summary\nu2,low,x\n', 1, "above the header"),
        ("u1, TRUE\nunit,material,summary\nu2,FALSE,x\n", 1, "above the header"),
        ('unit,material,summary\nu2,FALSE,"x\nu1,TRUE,Loss\nu3,FALSE,5 inch"\n', 2, "stray quotes"),
        ("a1\nunit\nz9\n", 1, "above the header"),
        ("kind,unit\nreview,u1\nunit,kind\nu2,review\n", 3, "another order"),
        ("kind,,unit\ndefect,material,u1\n", 2, "column 2, which has no name"),
    ],
)
def test_what_would_be_dropped_is_refused(tmp_path, text, line, words):
    with pytest.raises(InputError) as caught:
        read(tmp_path, text)
    assert (caught.value.code, caught.value.line) == ("CSV-INVALID", line)
    assert words in caught.value.message


@pytest.mark.parametrize(
    "text",
    [
        '"Defects, by unit",\n,Week 2\n\nkind,unit\nx,u1\nx,u2\n',
        "Reviews, March\nkind,unit,by,note\nx,u1\nx,u2\n",
        "Results, March\nkind,unit,by\nx,u1\nx,u2\n",
        '"Results, March 3, 2025",,\nkind,unit,by\nx,u1\nx,u2\n',
        'kind,unit,note\nx,u1,"Two lines:\nred, green, blue"\nx,u2,"a\nf(a,b)"\n',
        "sep=;\nkind;unit\nx;u1\nx;u2\n",
        "sep=,\nunit\nu1\nu2\n",
        "kind,unit\nx,u1\n\ufeffKind,Unit,\nx,u2\n",
        ",kind,,unit\n0,x,,u1\n1,x,,u2\n",
    ],
)
def test_titles_joined_files_and_row_numbers_are_read(tmp_path, text):
    assert read(tmp_path, text) == ["u1", "u2"]


def test_sorted_trigger_cases_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text("fix a bug,no\nprompt,should_trigger\nwrite notes,yes\n")
    with pytest.raises(InputError, match="above the header"):
        read_entries(tmp_path / "t.csv")


def test_a_misspelt_label_does_not_turn_a_trigger_case_into_a_task(tmp_path):
    (tmp_path / "t.json").write_text('[{"query": "fix a bug", "should_triger": false}]')
    with pytest.raises(InputError, match="should_triger"):
        read_entries(tmp_path / "t.json")
    (tmp_path / "t.json").write_text('[{"query": "fix a bug", "trigger_note": "x"}]')
    assert read_entries(tmp_path / "t.json")[0].should_trigger is None
