import pytest

from burden.core.csv_table import csv_bytes, read_table
from burden.core.errors import InputError


def rows_of(tmp_path, data, *columns):
    path = tmp_path / "table.csv"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return list(read_table(path, dict.fromkeys(columns, ())))


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("id,n\na,12\nb,\nc,-0.5\nd,1e3\ne,.5\nf,$2.50", [12, None, -0.5, 1000, 0.5, 2.5]),
        ("id;n\na;1,5\nb;1.234,5\nc;1 234,5\nd;1,5E+03", [1.5, 1234.5, 1234.5, 1500]),
        ('id,n\na,"1,234.5"\nb,"1,234,567"\nc,"1,234"', [1234.5, 1234567, 1234]),
        ("id\tn\na\t1,234\nb\t0,125", [1.234, 0.125]),
        ("id;n\na;1.234\nb;2,5", [1234, 2.5]),
        ("id;other;n\na;0,5;1.234", [1234]),
        ("id;other;n\na;0,5;1.234\nb;1;2.5", [1.234, 2.5]),
        ("id,n\na,1.234", [1.234]),
    ],
)
def test_numbers_are_read_as_their_table_writes_them(tmp_path, table, expected):
    assert [row.number_in("n") for row in rows_of(tmp_path, table, "id", "n")] == expected


@pytest.mark.parametrize(
    "table", ["id;n\na;1,234", "id;n\na;1.234", 'id,n\na,"1,234"', "id;n\na;1,234\nb;1,5\nc;1.5"]
)
def test_an_ambiguous_number_is_refused_with_its_row_and_column(tmp_path, table):
    with pytest.raises(InputError, match=r"Row 2, column `n`: .* could be 1\.234 or 1234"):
        rows_of(tmp_path, table, "id", "n")[0].number_in("n")


@pytest.mark.parametrize("cell", ["NaN", "inf", "1e999", "1_000", "12 s", "1,2,3", "-", ".", "50%"])
def test_what_is_not_a_finite_number_is_refused(tmp_path, cell):
    with pytest.raises(InputError, match=r"Row 2, column `n`: .* is not a number"):
        rows_of(tmp_path, f"id;n\na;{cell}", "id", "n")[0].number_in("n")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-a", "@SUM(A1)", "'=1", "\t=1", "\uff1d1"])
def test_written_text_cannot_run_as_a_formula_and_reads_back(tmp_path, text):
    data = csv_bytes(["id", "n"], [[text, 1]])
    assert data.splitlines()[1].startswith(b"'")
    assert rows_of(tmp_path, data, "id", "n")[0].text("id") == text.strip()


def test_written_values_read_back(tmp_path):
    data = csv_bytes(["id", "n", "ok"], [["1,5", 1.234, True], ['\'a "b"\nc', -2, False], ["é", None, None]])
    rows = rows_of(tmp_path, data, "id", "n", "ok")
    assert [(row.text("id"), row.number_in("n"), row.boolean("ok")) for row in rows] == [
        ("1,5", 1.234, True),
        ('\'a "b"\nc', -2, False),
        ("é", None, None),
    ]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("id;n\na;12,345", 12345),
        ("id;n\na;1,000\nb;0,5", 1),
        ("id;n\na;1.234\nb;0,5", 1234),
        ("id;n\na;", None),
    ],
)
def test_a_whole_number_follows_the_same_rule_for_thousands(tmp_path, table, expected):
    assert rows_of(tmp_path, table, "id", "n")[0].whole_number_in("n") == expected


@pytest.mark.parametrize(
    ("table", "said"), [("id;n\na;1,000", "could be 1 or 1000"), ("id,n\na,1.234", "not a whole number")]
)
def test_a_whole_number_is_not_guessed(tmp_path, table, said):
    with pytest.raises(InputError, match=f"Row 2, column `n`: .*{said}"):
        rows_of(tmp_path, table, "id", "n")[0].whole_number_in("n")
